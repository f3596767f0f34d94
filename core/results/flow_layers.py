"""The layers of flows. They are made of published bins alone, and name no user or trip."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from ..arrays import Bools, Floats, Ints, Shapes
from ..flows.disclosure import Published
from ..flows.matrices import Matrices
from ..flows.slots import DAY, DAYS, HOURS, PARTS, PURPOSE, TIME, Calendar
from ..parameters import PURPOSES
from .columns import AREAS, LINE, POINT, lines, numbers, points

_SAMPLED, _EXPANDED = 0, 1
_TIMED_PERIODS = {"": "day", "am_peak_": "am_peak", "pm_peak_": "pm_peak"}


def volume_layers(
    links: pa.Table, volumes: Published, speeds: Published, calendar: Calendar
) -> dict[str, pa.Table]:
    """Return `link_volumes`, and the bins that they are sums of."""
    shown = links.take(volumes.things).rename_columns({"speed_kmh": "free_speed_kmh"})
    kmh = {
        f"{prefix}speed_kmh": numbers(3.6 * _ratios(speeds, 1, 2, own, volumes.things), 1)
        for prefix, own in _timed_bins(speeds, calendar).items()
    }
    columns = dict(zip(shown.column_names, shown.columns, strict=True))
    line = columns.pop("geometry")
    link_id = shown["link_id"].take(volumes.row)
    return {
        "link_volumes": pa.table({**columns, **_figures(volumes, calendar), **kmh, LINE: line}),
        "link_periods": pa.table({"link_id": link_id, **_bins(volumes, calendar)}),
    }


def pairs_table(matrices: Matrices, calendar: Calendar) -> pa.Table:
    """One row for each pair of zones, and one more for each purpose that it has."""
    tables, counted, timed = [], matrices.trips, matrices.times
    for code, name in ((None, "all"), *enumerate(PURPOSES)):
        own, own_timed = (_of_purpose(figures, code) for figures in (counted, timed))
        origin, destination = (matrices.zone_id.take(end) for end in matrices.ends(own.things))
        minutes = {
            f"{prefix}minutes": numbers(_ratios(own_timed, 1, _SAMPLED, bins, own.things), 1)
            for prefix, bins in _timed_bins(own_timed, calendar).items()
        }
        keys = {
            "origin": origin,
            "destination": destination,
            "purpose": pa.repeat(name, len(origin)),
        }
        tables.append(pa.table({**keys, **_figures(own, calendar), **minutes}))
    return pa.concat_tables(tables)


def matrix_layers(matrices: Matrices, pairs: pa.Table, calendar: Calendar) -> dict[str, pa.Table]:
    """Return `od`, `desire_lines` and `zones`, given the table of pairs."""
    counted, zone_id = matrices.trips, matrices.zone_id
    origin, destination = matrices.ends(counted.things)
    od = {
        "origin": zone_id.take(origin[counted.row]),
        "destination": zone_id.take(destination[counted.row]),
        "purpose": pa.array([*PURPOSES, "any"]).take(PURPOSE[counted.slot]),
        **_bins(counted, calendar),
    }
    trips, outlines = counted.totals(_EXPANDED), shapely.to_wkb(_as_multi(matrices.shape))
    zones = {
        "zone_id": zone_id,
        "origins": numbers(np.bincount(origin, trips, len(zone_id)).astype(float), 2),
        "destinations": numbers(np.bincount(destination, trips, len(zone_id)).astype(float), 2),
        AREAS: pa.array(outlines, pa.binary()),
    }
    return {
        "od": pa.table(od),
        "desire_lines": _desire_lines(matrices, pairs),
        "zones": pa.table(zones),
    }


def counts_layer(rows: pd.DataFrame) -> pa.Table:
    """One point for each traffic count."""
    figures = ("count", "persons", "vehicles", "geh", "geh_hourly")
    texts = rows[["count_id", "period", "link_id"]].astype("string")
    return pa.table(
        {
            **{name: pa.array(own, pa.string()) for name, own in texts.items()},
            **{name: numbers(rows[name].to_numpy(float), 2) for name in figures},
            POINT: points(*rows[["lon", "lat"]].to_numpy().T),
        }
    )


def visits_layer(pois: pa.Table, visits: Published, calendar: Calendar) -> pa.Table:
    """One point for each POI that enough people visited."""
    shown, figures = pois.take(visits.things), _figures(visits, calendar)
    return pa.table(
        {
            **{name: shown[name] for name in ("poi_id", "poi_name", "category")},
            "visits": figures.pop("trips"),
            **figures,
            POINT: points(shown["poi_lon"].to_numpy(), shown["poi_lat"].to_numpy()),
        }
    )


def _figures(published: Published, calendar: Calendar) -> dict[str, pa.Array]:
    things, row, slot, sums, _ = published
    averages = calendar.averages(row, slot, sums[:, _EXPANDED], len(things))
    return {
        "trips": numbers(published.totals(_EXPANDED), 2),
        "sampled": pa.array(published.totals(_SAMPLED).astype(np.int64)),
        **{period: numbers(average, 2) for period, average in averages.items()},
    }


def _bins(published: Published, calendar: Calendar) -> dict[str, pa.Array]:
    time = TIME[published.slot]
    parts = pa.array([*[None] * HOURS, *PARTS, "any"])
    return {
        "days": pa.array([*DAYS, "any"]).take(DAY[published.slot]),
        "part": parts.take(calendar.part_of_time[time]),
        "hour": pa.array(time.astype(np.int32), mask=time >= HOURS),
        "trips": numbers(published.sums[:, _EXPANDED], 2),
        "sampled": pa.array(published.sums[:, _SAMPLED].astype(np.int64)),
    }


def _timed_bins(timed: Published, calendar: Calendar) -> dict[str, Bools]:
    return {name: calendar.within(period)[timed.slot] for name, period in _TIMED_PERIODS.items()}


def _ratios(timed: Published, above: int, below: int, bins: Bools, things: Ints) -> Floats:
    """Return the ratio of two figures over some bins, for these things, or else NaN."""
    sums = pd.DataFrame(timed.sums[bins]).groupby(timed.things[timed.row[bins]]).sum()
    return (sums[above] / sums[below].where(sums[below] > 0)).reindex(things).to_numpy(float)


def _of_purpose(published: Published, purpose: int | None) -> Published:
    if purpose is None:
        return published
    own = PURPOSE[published.slot] == purpose
    things, row = np.unique(published.things[published.row[own]], return_inverse=True)
    return Published(things, row, published.slot[own], published.sums[own], {})


def _desire_lines(matrices: Matrices, pairs: pa.Table) -> pa.Table:
    centre = shapely.bounds(shapely.point_on_surface(matrices.shape))[:, :2]
    origin, destination = (
        pc.index_in(pairs[end], matrices.zone_id).to_numpy() for end in ("origin", "destination")
    )
    ends = np.stack([centre[origin], centre[destination]], axis=1)
    is_drawn = (origin != destination) & ~np.isnan(ends).any(axis=(1, 2))
    drawn = lines(2 * np.arange(is_drawn.sum() + 1), ends[is_drawn].reshape(-1, 2))
    return pairs.filter(is_drawn).append_column(LINE, drawn)


def _as_multi(shapes: Shapes) -> Shapes:
    parts, owner = shapely.get_parts(shapes, return_index=True)
    return np.asarray(shapely.multipolygons(parts, indices=owner, out=np.full(len(shapes), None)))
