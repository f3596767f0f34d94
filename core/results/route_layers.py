"""The layers that describe trips and their routes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Floats, Ints, owners_of, ranges_of, starts_of
from ..roads.classes import CLASSES
from ..roads.links import Links
from ..roads.turns import TURNS, U_TURNS
from ..routes import Outcome, Routes
from ..tables.towers import Cells
from ..tracks.tracks import Tracks
from ..tracks.trips import Trips
from .columns import LINE, POINT, lines, numbers, points, times

_REASONS = pa.array([outcome.reason for outcome in Outcome])


def routes_layer(links: Links, tracks: Tracks, trips: Trips, routes: Routes) -> pa.Table:
    """One line for each trip that has a route."""
    matched = np.flatnonzero(routes.outcome == Outcome.MATCHED)
    legs, start = routes.legs, np.r_[routes.start[matched], len(routes.legs)]

    def totals(values: Floats | Ints) -> Floats:
        return np.bincount(owners_of(start), values, len(matched)).astype(float)

    start_s, end_s = _periods(tracks, trips)
    return pa.table(
        {
            "trip_id": trips.trip_id.take(matched),
            "user_id": trips.user_id.take(matched),
            "start": times(start_s[matched]),
            "end": times(end_s[matched]),
            "length_m": numbers(totals(legs["to_m"] - legs["from_m"]), 1),
            "turns": totals(TURNS[legs["turn"]]).astype(np.int32),
            "u_turns": totals(U_TURNS[legs["turn"]]).astype(np.int32),
            "confidence": numbers(routes.confidence[matched], 3),
            "leaves_map": routes.leaves_map[matched],
            LINE: lines(*links.lines(start, legs["link"], legs["from_m"], legs["to_m"])),
        }
    )


def route_links_layer(links: Links, trips: Trips, routes: Routes) -> pa.Table:
    """One row for each leg of each route."""
    legs, sizes = routes.legs, np.diff(routes.start)
    used, which = np.unique(legs["link"], return_inverse=True)
    return pa.table(
        {
            "trip_id": trips.trip_id.take(owners_of(routes.start)),
            "seq": ranges_of(np.ones_like(sizes), sizes).astype(np.int32),
            "link_id": links.ids(used).take(which),
            "entered": times(legs["entered_s"]),
            "length_m": numbers(legs["to_m"] - legs["from_m"], 1),
            "confidence": numbers(legs["confidence"], 3),
        }
    )


def unmatched_layer(trips: Trips, routes: Routes) -> pa.Table:
    """One row for each trip that has no route."""
    failed = np.flatnonzero(routes.outcome != Outcome.MATCHED)
    return pa.table(
        {"trip_id": trips.trip_id.take(failed), "reason": _REASONS.take(routes.outcome[failed])}
    )


def trips_layer(tracks: Tracks, trips: Trips) -> pa.Table:
    """One row for each trip."""
    start_s, end_s = _periods(tracks, trips)
    return pa.table(
        {
            "trip_id": trips.trip_id,
            "user_id": trips.user_id,
            "start": times(start_s),
            "end": times(end_s),
            "records": np.diff(trips.spans).ravel().astype(np.int32),
        }
    )


def records_layer(
    links: Links, cells: Cells | None, tracks: Tracks, trips: Trips, routes: Routes
) -> pa.Table:
    """One point for each record that was kept, with its place on its trip's route."""
    sizes = np.diff(trips.spans).ravel()
    record, trip = ranges_of(trips.spans[:, 0], sizes), owners_of(starts_of(sizes))
    place = np.full((len(record), 2), np.nan)
    placed = routes.link[record] >= 0
    chainage_m = links.chainage_of(routes.link[record[placed]], routes.offset_m[record[placed]])
    place[placed] = links.interpolate(links.lonlat, chainage_m)
    named = cells is not None and cells.id is not None
    return pa.table(
        {
            "trip_id": trips.trip_id.take(trip),
            "user_id": trips.user_id.take(trip),
            "seq": ranges_of(np.ones_like(sizes), sizes).astype(np.int32),
            "time": times(tracks.time_s[record]),
            "cell_id": (
                pc.take(cells.id, tracks.cell[record])
                if cells and named
                else pa.nulls(len(record), pa.string())
            ),
            "route_lon": numbers(place[:, 0], 7),
            "route_lat": numbers(place[:, 1], 7),
            "outlier": routes.outlier[record],
            POINT: points(tracks.lon[record], tracks.lat[record]),
        }
    )


def links_layer(links: Links, used: Ints) -> pa.Table:
    """One line for each link that a route uses."""
    length_m = links.length_m[used]
    shapes = links.lines(np.arange(len(used) + 1), used, np.zeros(len(used)), length_m)
    return pa.table(
        {
            "link_id": links.ids(used),
            "source_id": links.source_ids(used),
            "from_node": pa.array(links.from_node[used]).cast(pa.string()),
            "to_node": pa.array(links.to_node[used]).cast(pa.string()),
            "road_class": pa.array([entry.name for entry in CLASSES]).take(links.road_class[used]),
            "speed_kmh": numbers(links.speed_kmh[used], 1),
            "length_m": numbers(length_m, 1),
            LINE: lines(*shapes),
        }
    )


def towers_layer(cells: Cells, records: Ints) -> pa.Table:
    """One point for each cell of the tower table."""
    return pa.table(
        {
            "cell_id": cells.id,
            "azimuth": numbers(cells.azimuth_deg, 1),
            "records": records,
            POINT: points(cells.lon, cells.lat),
        }
    )


def _periods(tracks: Tracks, trips: Trips) -> tuple[Floats, Floats]:
    """Return the times of each trip's first and last record: NaN if it has none."""
    first, end = trips.spans.T
    time_s = np.r_[tracks.time_s, np.nan]
    return time_s[np.where(end > first, first, -1)], time_s[np.where(end > first, end - 1, -1)]
