"""Journey times between two points, by direction and period."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from shapely.ops import substring

from ..base.arrays import Floats, Ints, Shapes, ranges_of
from ..base.errors import InputError
from ..base.projection import Projection
from ..storage.columns import LINE, numbers
from .layers import periods_of_all
from .legs import Passages
from .protection import Protection, TableKey
from .questions import REACH_M, Traffic, no_road
from .tally import WHOLE, Observations, hash_texts, tally_all

_PERCENTILES = (15, 50, 85, 95)
_GATE_M = 50.0  # around a point on a road, which takes in its other carriageway
_DETOUR = 1.25  # times the median distance. A longer way is not along the corridor


class Gate(NamedTuple):
    """The links that pass one end of the corridor."""

    lonlat: Floats
    link: Ints
    share: Floats  # of each link's length, at which it comes nearest
    name: int  # a hash of the link that was picked


class Journeys(NamedTuple):
    """Stretches of routes, from a leg at one gate to a leg at the other."""

    first: Ints
    last: Ints
    start_ms: Floats
    duration_ms: Floats  # NaN if the records do not tell it


def time_corridor(traffic: Traffic, clicks: Floats) -> tuple[pa.Table, dict[str, int]]:
    """Return a row for each direction and period, and how many journeys each direction timed."""
    around = [traffic.around(click, REACH_M + _GATE_M) for click in clicks]
    seen = traffic.passages(np.concatenate([own[1] for own in around]), whole=True)
    gates = [
        _gate(traffic, seen, *own, place)
        for own, place in zip(around, ("the corridor's start", "the corridor's end"), strict=True)
    ]
    if np.hypot(*around[0][0].to_metres(*np.array([gates[1].lonlat]).T)[0]) < REACH_M + _GATE_M:
        raise InputError(f"The corridor's points must be {REACH_M + _GATE_M:.0f} m apart or more.")
    tables, timed = [], {}
    for direction, (start, end) in (("forward", gates), ("backward", gates[::-1])):
        journeys = _journeys(seen, traffic.links["length_m"].to_numpy(), start, end)
        times = _times(traffic, seen, journeys, start, end)
        tables.append(times.add_column(0, "direction", pa.repeat(direction, len(times))))
        timed[direction] = int(np.isfinite(journeys.duration_ms).sum())
    return pa.concat_tables(tables), timed


def _gate(
    traffic: Traffic,
    seen: Passages,
    projection: Projection,
    near: Ints,
    shapes: Shapes,
    place: str,
) -> Gate:
    is_busy, click = traffic.are_busy(seen, near), shapely.Point(0, 0)
    away_m = np.where(is_busy, shapely.distance(shapes, click).round(2), np.inf)
    if away_m.min(initial=np.inf) > REACH_M:
        raise no_road(place)
    nearest = away_m.argmin()
    point = shapely.get_point(shapely.shortest_line(shapes[nearest], click), 0)
    own = (shapely.distance(shapes, point) <= _GATE_M) & is_busy
    share = shapely.line_locate_point(shapes[own], point, normalized=True)
    [lonlat] = projection.to_degrees(shapely.get_coordinates(point))
    return Gate(lonlat, near[own], share, int(traffic.names[near[nearest]]))


def _journeys(seen: Passages, length_m: Floats, start: Gate, end: Gate) -> Journeys:
    """Find the routes that pass one gate and then the other, with no detour."""
    leg_m = length_m[seen.link]
    (at_start, start_share), (at_end, end_share) = (
        _visits(seen, leg_m, own) for own in (start, end)
    )
    # Both gates may lie on one link, so a place on a route is a leg and a share of it.
    before = np.searchsorted(2 * at_start + start_share, 2 * at_end + end_share) - 1
    own = np.flatnonzero((before >= 0) & (np.diff(before, prepend=-1) > 0))
    own = own[seen.route[at_start[before[own]]] == seen.route[at_end[own]]]
    leg = np.array([at_start[before[own]], at_end[own]])
    share = np.array([start_share[before[own]], end_share[own]])
    [distance_m] = np.diff(_driven_m(leg_m, leg, share), axis=0)
    time_ms = seen.entered_ms[leg] + share * seen.duration_ms[leg]
    untimed = np.cumsum(seen.duration_ms == 0)
    is_timed = (seen.duration_ms[leg[0]] > 0) & (untimed[leg[0]] == untimed[leg[1]])
    duration_ms = np.where(is_timed, np.maximum(time_ms[1] - time_ms[0], 1), np.nan)
    is_direct = distance_m <= _DETOUR * np.median(distance_m if len(own) else 0)
    return Journeys(*(own[is_direct] for own in (*leg, time_ms[0], duration_ms)))


def _driven_m(leg_m: Floats, leg: Ints, share: Floats) -> Floats:
    return np.asarray(np.cumsum(leg_m)[leg] - (1 - share) * leg_m[leg])


def _visits(seen: Passages, leg_m: Floats, gate: Gate) -> tuple[Ints, Floats]:
    """Return one leg for each time that a route passes a gate, and where on it that is."""
    leg = np.flatnonzero(np.isin(seen.link, gate.link))
    share = gate.share[np.searchsorted(gate.link, seen.link[leg])]
    goes_on = np.diff(_driven_m(leg_m, leg, share), prepend=0) <= 2 * _GATE_M
    goes_on &= np.diff(seen.route[leg], prepend=-1) == 0
    # Of the links in a row, the nearest is the first that does not only lead towards the gate.
    best = pd.Series(share >= 1).groupby(np.cumsum(~goes_on)).idxmin().to_numpy(int)
    return leg[best], share[best]


def _times(
    traffic: Traffic, seen: Passages, journeys: Journeys, start: Gate, end: Gate
) -> pa.Table:
    calendar, people = traffic.calendar, seen.trips.people
    protection = traffic.protection((start.lonlat.round(6).tolist(), end.lonlat.round(6).tolist()))
    name = hash_texts([(start.name, end.name)])
    entered = seen.take(journeys.first)._replace(entered_ms=journeys.start_ms.astype(np.int64))
    figures = traffic.count("journeys", entered, 0 * journeys.first, name, protection)
    periods = list(calendar.titles)
    [counted] = pa.table(periods_of_all(figures, 1, calendar, protection)).to_pylist()
    trips = np.array([counted[own] for own in periods], float)
    estimated = counted["estimated_periods"] or ""

    within = np.array([calendar.within(period) for period in periods])
    period, journey = np.nonzero(
        within[:, calendar.slots(entered.entered_ms)] & np.isfinite(journeys.duration_ms)
    )
    person = seen.trips.person[entered.trip[journey]]
    observed = Observations(period, 0 * period, person, journeys.duration_ms[journey])
    sums = tally_all(observed, len(periods), WHOLE, people.unweighted())
    table = TableKey.of("journey times", name + calendar.names_of(within), sums)
    minutes = {"mean": protection.means(sums, table).totals(len(periods)) / 60_000}
    shares = np.array(_PERCENTILES) / 100
    for percent, own in zip(
        _PERCENTILES, protection.percentiles(observed, sums, table, shares).T, strict=True
    ):
        minutes[f"p{percent}"] = own / 60_000

    legs = ranges_of(journeys.first, journeys.last - journeys.first + 1)
    line, length_m = _usual_way(traffic, seen.take(legs), protection, start, end)
    return pa.table(
        {
            "period": periods,
            "trips": numbers(trips, 2),
            "estimated": [period in estimated.split() for period in periods],
            "length_m": numbers(np.full(len(periods), length_m), 0),
            **{f"{label}_minutes": numbers(own, 2) for label, own in minutes.items()},
            "speed_kmh": numbers(0.06 * length_m / minutes["mean"], 1),
            LINE: pa.array([shapely.to_wkb(line)] * len(periods), pa.binary()),
        }
    ).filter(trips > 0)


def _usual_way(
    traffic: Traffic, seen: Passages, protection: Protection, start: Gate, end: Gate
) -> tuple[shapely.Geometry, float]:
    """Return the most used way and its length, on links that enough of the journeys share.

    If there is none, the line is straight and the length unknown.
    """
    link, trips = traffic.volumes(seen, protection)
    links = traffic.links.take(link)
    come, go = (links[name].to_numpy() for name in ("from_node", "to_node"))
    joins = (
        pd.DataFrame({"node": go})
        .reset_index()
        .merge(pd.DataFrame({"node": come}).reset_index(), on="node")
    )
    before, after = joins["index_x"].to_numpy(), joins["index_y"].to_numpy()
    length_m = links["length_m"].to_numpy()
    cost = (length_m[after] + 1) / trips[after] ** 2
    graph = csr_array((cost, (before, after)), shape=(len(link),) * 2)
    firsts, lasts = (np.flatnonzero(np.isin(link, gate.link)) for gate in (start, end))
    if len(firsts) and len(lasts):
        first, last = (own[trips[own].argmax()] for own in (firsts, lasts))
        costs, previous = dijkstra(graph, indices=first, return_predecessors=True)
        if np.isfinite(costs[last]):
            path = [last]
            while path[-1] != first:
                path.append(previous[path[-1]])
            return _cut(traffic.lines[link[path[::-1]]], start, end)
    return shapely.LineString([start.lonlat, end.lonlat]), np.nan


def _cut(links: Shapes, start: Gate, end: Gate) -> tuple[shapely.Geometry, float]:
    """Join links into a line from gate to gate, and return its length in metres too."""
    projection = Projection(*map(float, start.lonlat))
    line = shapely.LineString(projection.to_metres(*shapely.get_coordinates(links).T))
    gates = shapely.points(projection.to_metres(*np.array([start.lonlat, end.lonlat]).T))
    from_m, to_m = np.asarray(shapely.line_locate_point(line, gates))
    cut = substring(line, from_m, to_m)
    return shapely.transform(cut, projection.to_degrees), cut.length
