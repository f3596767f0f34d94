"""The layers that describe routes."""

import numpy as np
import pyarrow as pa

from ..arrays import Floats, Ints, owners_of, ranges_of
from ..roads.classes import CLASSES
from ..roads.links import Links
from ..roads.turns import TURNS, U_TURNS
from ..routes import Outcome, Routes
from ..tracks.tracks import Tracks
from ..tracks.trips import Trips
from .columns import LINE, lines, numbers, reasons, times


def routes_layer(links: Links, tracks: Tracks, trips: Trips, routes: Routes) -> pa.Table:
    """One line for each trip that has a route."""
    matched = np.flatnonzero(routes.outcome == Outcome.MATCHED)
    legs, start = routes.legs, np.r_[routes.start[matched], len(routes.legs)]

    def totals(values: Floats | Ints) -> Floats:
        return np.bincount(owners_of(start), values, len(matched)).astype(float)

    start_s, end_s = trips.periods_s()
    return pa.table(
        {
            "trip_id": trips.trip_id.take(matched),
            "user_id": tracks.user_id.take(trips.track[matched]),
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
        {"trip_id": trips.trip_id.take(failed), "reason": reasons(routes.outcome[failed])}
    )


def record_places(
    links: Links, tracks: Tracks, trips: Trips, routes: Routes
) -> dict[str, pa.Array]:
    """The columns that tie each of the tracks' records to its trip's route."""
    place, outlier = np.full((len(tracks.time_s), 2), np.nan), np.zeros(len(tracks.time_s), bool)
    placed = routes.link >= 0
    chainage_m = links.chainage_of(routes.link[placed], routes.offset_m[placed])
    place[trips.record[placed]] = links.interpolate(links.lonlat, chainage_m)
    outlier[trips.record] = routes.outlier
    lon, lat = (numbers(axis, 7) for axis in place.T)
    return {"route_lon": lon, "route_lat": lat, "outlier": pa.array(outlier)}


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
