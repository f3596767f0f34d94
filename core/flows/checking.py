"""Checking link volumes against traffic counts."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from ..arrays import Floats
from ..errors import InputError
from ..projection import Projection
from ..tables.counts import CountTable
from .slots import Calendar

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_REACH_M = 30.0  # from a count to its road
_OPPOSITE_M = 60.0  # and to the other carriageway
_OPPOSITE_DEG = 150.0
_M_PER_DEG_OFF = 0.3  # at a junction, a road that heads the right way beats a nearer one
_GOOD_GEH = 5.0


def check_counts(
    counts: CountTable, links: pa.Table, volumes: pa.Table, calendar: Calendar, per_person: float
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the counts beside the published `volumes`, and the figures of their agreement."""
    rows, snapped = counts.rows, _snap(counts.rows, links)
    if snapped.empty:
        raise InputError(
            f"No count in {counts.name} is within {_REACH_M:.0f} m of a road that a route uses."
            " Check their CRS, and that longitude and latitude are not swapped."
        )
    published = volumes.select(["link_id", *rows["period"].unique()]).to_pandas()
    by_period = published.melt("link_id", var_name="period", value_name="persons").dropna()
    found = snapped.join(rows["period"], on="row").merge(by_period).groupby("row")
    rows = rows.assign(link_id=found["link_id"].agg(" ".join), persons=found["persons"].sum())
    vehicles, counted = rows["persons"].to_numpy() * per_person, rows["count"].to_numpy()
    hours = rows["period"].map({name: calendar.hours(name) for name in set(rows["period"])})
    geh = np.sqrt(2 * (vehicles - counted) ** 2 / (vehicles + counted))
    rows = rows.assign(vehicles=vehicles, geh=geh, geh_hourly=geh / np.sqrt(hours))

    compared, near = rows.dropna(subset="vehicles"), snapped["row"].nunique()
    unused = {"no road nearby": len(rows) - near, "no published volume": near - len(compared)}
    return rows, {
        "compared": len(compared),
        **_agreement(compared),
        "not_compared": {reason: number for reason, number in unused.items() if number},
        "set_aside": counts.set_aside,
    }


def plot_counts(rows: pd.DataFrame, figures: dict[str, Any]) -> "Figure":
    """Plot the vehicles from the records against those counted."""
    from ..evaluation.plots import BLUE, ORANGE, new_figure

    title = f"{figures['compared']:,} counts"
    if figures["r2"] is not None:
        title += f": R² {figures['r2']:.2f}, slope {figures['slope']:.2f}"
    figure, [axes] = new_figure(title, 1, 1)
    is_good, is_bad = rows["geh_hourly"] < _GOOD_GEH, rows["geh_hourly"] >= _GOOD_GEH
    for own, colour, label in ((is_good, BLUE, "under"), (is_bad, ORANGE, "from")):
        points = rows["count"][own], rows["vehicles"][own]
        axes.scatter(*points, s=16, color=colour, label=f"Hourly GEH {label} {_GOOD_GEH:g}")
    axes.axline((0, 0), slope=1, color="0.4", linestyle="--", linewidth=1, label="Equal")
    most = 1.05 * max(*rows[["count", "vehicles"]].max().dropna(), 1)
    axes.set(xlabel="Vehicles counted", ylabel="From the records", xlim=(0, most), ylim=(0, most))
    axes.legend(loc="upper left", fontsize="small")
    return figure


def _agreement(rows: pd.DataFrame) -> dict[str, float | None]:
    counted, vehicles = rows["count"].to_numpy(), rows["vehicles"].to_numpy()
    varies = len(rows) > 2 and np.ptp(counted) > 0 and np.ptp(vehicles) > 0
    figures = {
        "r2": np.corrcoef(counted, vehicles)[0, 1] ** 2 if varies else None,
        "slope": counted @ vehicles / (counted @ counted) if counted.any() else None,
        "geh_under_5": (rows["geh_hourly"] < _GOOD_GEH).mean() if len(rows) else None,
    }
    return {name: value and round(float(value), 4) for name, value in figures.items()}


def _snap(counts: pd.DataFrame, links: pa.Table) -> pd.DataFrame:
    """Return `row` and `link_id`: one link for a count with a heading, or else one each way."""
    near = _near_links(counts, links)
    off_deg = _angle_deg(near["link_deg"], counts["heading_deg"].to_numpy()[near["row"]])
    near["cost"] = near["distance_m"] + _M_PER_DEG_OFF * np.nan_to_num(off_deg)
    near["both_ways"] = np.isnan(off_deg)
    near = near.sort_values(["cost", "link_id"])
    first = near[(near["distance_m"] <= _REACH_M) & ~(off_deg >= 90)[near.index]]
    first = first.drop_duplicates("row")
    pairs = near[near["both_ways"]].merge(first, on=["row", "road_class"], suffixes=("", "_first"))
    opposite = pairs[_angle_deg(pairs["link_deg"], pairs["link_deg_first"]) >= _OPPOSITE_DEG]
    return pd.concat([first, opposite.drop_duplicates("row")])[["row", "link_id"]]


def _near_links(counts: pd.DataFrame, links: pa.Table) -> pd.DataFrame:
    lon, lat = counts[["lon", "lat"]].to_numpy().T
    projection = Projection.around(lon, lat)
    points = np.asarray(shapely.points(projection.to_metres(lon, lat)))
    lines = shapely.from_wkb(links["geometry"].to_numpy())
    lines = shapely.transform(lines, lambda lonlat: projection.to_metres(*lonlat.T))
    row, link = shapely.STRtree(lines).query(points, "dwithin", _OPPOSITE_M)
    along_m = shapely.line_locate_point(lines[link], points[row])
    before, after = (
        shapely.get_coordinates(shapely.line_interpolate_point(lines[link], at_m))
        for at_m in (np.maximum(along_m - 5, 0), along_m + 5)
    )
    near: pd.DataFrame = links.select(["link_id", "road_class"]).take(link).to_pandas()
    return near.assign(
        row=row,
        distance_m=shapely.distance(lines[link], points[row]).round(2),
        link_deg=np.degrees(np.arctan2(*(after - before).T)),
    )


def _angle_deg(first: Any, second: Any) -> Floats:
    return np.asarray(np.abs((first - second + 180) % 360 - 180))
