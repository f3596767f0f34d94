"""The layers that describe routes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from ..base.arrays import Bools, Floats, Ints, Rows, numbers_within, owners_of
from ..roads.classes import CLASSES
from ..roads.links import Links
from ..roads.turns import Turn
from ..storage.columns import LINE, lines, numbers, times
from ..tracks.layers import reasons
from ..tracks.tracks import Tracks
from ..tracks.trips import Trips
from .routes import Matches
from .turning import count_turns

_SURROUNDINGS_M = 5000.0


def routes_layer(
    links: Links, tracks: Tracks, trips: Trips, matches: Matches, estimated: Bools
) -> pa.Table:
    """One line for each route. `estimated` has a flag for each trip."""
    routes, legs, start = matches.routes, matches.legs, matches.leg_start
    turn = count_turns(links, start, legs)

    def totals(values: Floats | Bools) -> Floats:
        return np.bincount(owners_of(start), values, len(routes)).astype(float)

    return pa.table(
        {
            "trip_id": trips.trip_id.take(routes["trip"]),
            "user_id": tracks.user_id.take(trips.track[routes["trip"]]),
            "part": numbers_within(routes["trip"]),
            "start": times(routes["start_s"]),
            "end": times(routes["end_s"]),
            "length_m": numbers(totals(legs["to_m"] - legs["from_m"]), 1),
            "turns": totals(turn == Turn.TURN).astype(np.int32),
            "u_turns": totals(turn == Turn.U_TURN).astype(np.int32),
            "confidence": numbers(routes["confidence"], 3),
            "leaves_map": matches.trips["leaves_map"][routes["trip"]],
            "estimated": estimated[routes["trip"]],
            LINE: lines(*links.lines(start, legs["link"], legs["from_m"], legs["to_m"])),
        }
    )


def route_links_layer(links: Links, trips: Trips, matches: Matches) -> pa.Table:
    """One row for each leg of each route."""
    legs, route = matches.legs, owners_of(matches.leg_start)
    trip = matches.routes["trip"]
    which, used = pd.factorize(legs["link"])
    trip_start = matches.leg_start[np.searchsorted(trip, trip)].astype(np.int32)
    return pa.table(
        {
            "trip_id": trips.trip_id.take(trip[route]),
            "part": numbers_within(trip)[route],
            "seq": np.arange(1, len(legs) + 1, dtype=np.int32) - trip_start[route],
            "link_id": links.ids(used).take(which),
            "entered": times(legs["entered_s"]),
            "length_m": numbers(legs["to_m"] - legs["from_m"], 1),
            "confidence": numbers(legs["confidence"], 3),
        }
    )


def unmatched_layer(trips: Trips) -> pa.Table:
    """One row for each trip that has no route."""
    every = pa.table({"trip_id": trips.trip_id, "reason": reasons(trips.outcome)})
    return every.drop_null()


def snap_columns(
    snapped: Iterable[tuple[Links, Rows]], record: Ints, count: int
) -> dict[str, pa.Array]:
    """The columns that tie `count` records to routes on any network. `record` names each snap's."""
    lonlat, outlier = np.full((count, 2), np.nan), np.zeros(count, bool)
    for links, snaps in snapped:
        placed = snaps["link"] >= 0
        chainage_m = links.chainage_of(snaps["link"][placed], snaps["offset_m"][placed])
        lonlat[record[placed]] = links.interpolate(links.lonlat, chainage_m)
        outlier[record] |= snaps["outlier"]
    lon, lat = (numbers(axis, 7) for axis in lonlat.T)
    return {"route_lon": lon, "route_lat": lat, "outlier": pa.array(outlier)}


def links_layer(links: Links, used: Ints) -> pa.Table:
    """One line for each link that a route uses."""
    length_m = links.length_m[used]
    shapes = links.lines(np.arange(len(used) + 1), used, np.zeros(len(used)), length_m)
    return pa.table(
        {
            "link_id": links.ids(used),
            "source_id": links.source_ids(used),
            "name": links.names(used),
            "from_node": pa.array(links.from_node[used]).cast(pa.string()),
            "to_node": pa.array(links.to_node[used]).cast(pa.string()),
            "road_class": _classes(links, used),
            "speed_kmh": numbers(links.speed_kmh[used], 1),
            "length_m": numbers(length_m, 1),
            LINE: lines(*shapes),
        }
    )


def network_layer(links: Links, used: Ints) -> pa.Table:
    """One line for each road in and around the area of the `used` links, as a map's background."""
    drawn = np.flatnonzero((links.twin < 0) | (links.twin > np.arange(len(links.twin))))
    if len(used):
        tails, area = links.xy[links.start[drawn]], links.xy[links.start[used]]
        reach_m = np.ptp(area, axis=0).max() / 2 + _SURROUNDINGS_M
        is_near = (tails > area.min(axis=0) - reach_m) & (tails < area.max(axis=0) + reach_m)
        is_used = np.isin(drawn, np.r_[used, links.twin[used]])  # a long road may start far away
        drawn = drawn[is_near.all(axis=1) | is_used]
    before, after = drawn[:-1], drawn[1:]
    goes_on = (links.source_id[before] == links.source_id[after]) & (
        links.to_vertex[before] == links.from_vertex[after]
    )
    start = np.flatnonzero(np.r_[True, ~goes_on, True])
    first = drawn[start[:-1]]
    return pa.table(
        {
            "name": links.names(first),
            "road_class": _classes(links, first),
            LINE: lines(*links.lines(start, drawn, np.zeros(len(drawn)), links.length_m[drawn])),
        }
    )


def _classes(links: Links, link: Ints) -> pa.Array:
    return pa.array([entry.name for entry in CLASSES]).take(links.road_class[link])
