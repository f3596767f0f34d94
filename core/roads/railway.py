"""The railway as passengers use it: stations, and one link each way between neighbouring ones.

Records cannot tell parallel tracks apart, and planners count riders between stations. So the
tracks only give each link its shape, and those that join no two stations are left out.
"""

import heapq
import math
from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..base.arrays import Bools, Floats, Ints, owners_of, ranges_of, starts_of
from ..base.projection import Projection
from .classes import CLASS_NUMBER
from .network import Network, build_network
from .ways import Ways

# The usual top speed on each kind of track, named as in OpenStreetMap.
TRACK_KMH = {
    "rail": 90.0,
    "subway": 70.0,
    "light_rail": 60.0,
    "monorail": 60.0,
    "narrow_gauge": 50.0,
    "tram": 30.0,
    "funicular": 20.0,
}
STOP_KINDS = ("station", "halt", "stop", "tram_stop")
PASSAGE_KMH = 4.0
_BRAKING_M_PER_S2 = 0.8  # and gathering speed
_STEP_M = 40.0  # between the points of a track that a station can claim
_ONE_STATION_M = 100.0  # stops this close are one station
_SAME_NAME_M = 500.0  # and so are those this close that have one name
_PLATFORM_M = 100.0  # a station serves the tracks that pass this close to one of its stops
_PASSAGE_M = 400.0  # the farthest that people walk to change lines
_SHARPEST = math.cos(math.radians(70))  # a train cannot reverse at a switch


class Rails(NamedTuple):
    """Lines that join where they share a node: one entry for each, then their vertices."""

    top_kmh: Floats
    is_through: Bools  # a line for passengers, which ends only at a station
    start: Ints
    node: Ints
    lon: Floats
    lat: Floats


class Stops(NamedTuple):
    """Stations as their source drew them, often with a point for each platform."""

    name: list[str]
    lon: Floats
    lat: Floats


class Stations(NamedTuple):
    """One entry for each station. Its number is its node in the railway's links."""

    name: NDArray[np.str_]  # no two are alike
    lonlat: Floats
    xy: Floats


class Railway(NamedTuple):
    """Links between stations. Those at `PASSAGE_KMH` are walked, to change lines."""

    network: Network
    stations: Stations

    @property
    def is_passage(self) -> Bools:
        """For each link, whether it is walked."""
        return np.asarray(self.network.links.speed_kmh == PASSAGE_KMH)


class _Points(NamedTuple):
    """Points along the tracks, and the flat layout of the steps from each to its neighbours."""

    xy: Floats
    start: Ints
    to: Ints
    kmh: Floats


def build_railway(tracks: Rails, stops: Stops, projection: Projection) -> Railway | None:
    """Return the railway of these tracks and stops, or None if no track joins two stations."""
    if not len(stops.name) or not len(tracks.lon):
        return None
    stop_xy, points = projection.to_metres(stops.lon, stops.lat), _points_of(tracks, projection)
    cut_off = _cut_off_ends(tracks, points, stop_xy)
    stop_names, stop_xy = stops.name + [""] * len(cut_off), np.vstack([stop_xy, cut_off])
    station = _stations_of(stop_names, stop_xy)
    drawn = set(station[: len(stops.name)].tolist())
    xy = np.column_stack([np.bincount(station, axis) / np.bincount(station) for axis in stop_xy.T])
    served_by = _claims(points, stop_xy, station)
    lines = {
        (a, b): (np.vstack([xy[a], points.xy[path], xy[b]]), top_kmh)
        for a, b, path, top_kmh in _runs(points, served_by)
        if a in drawn or b in drawn
    }
    if not lines:
        return None
    served = np.unique(list(lines))
    for a, b in served[KDTree(xy[served]).query_pairs(_PASSAGE_M, output_type="ndarray")].tolist():
        lines.setdefault((a, b), (xy[[a, b]], 0.0))
    given = [""] * len(xy)
    for number, name in zip(station, stop_names, strict=True):
        given[number] = given[number] or name
    names = _distinct(given[n] or ("Station" if n in drawn else "Edge of the map") for n in served)
    stations = Stations(np.array(names), projection.to_degrees(xy[served]), xy[served])
    numbered = {tuple(np.searchsorted(served, pair)): line for pair, line in sorted(lines.items())}
    ways = _ways_of(numbered, names, projection)
    return Railway(build_network(ways, projection, keep_islands=True), stations)


def _distinct(names: Iterable[str]) -> list[str]:
    """Number the second and later of names that are alike."""
    taken: dict[str, None] = {}
    for name in names:
        choices = chain([name], (f"{name} {number}" for number in count(2)))
        taken[next(choice for choice in choices if choice not in taken)] = None
    return list(taken)


def _stations_of(names: list[str], xy: Floats) -> Ints:
    """Number the station of each stop."""
    a, b = KDTree(xy).query_pairs(_SAME_NAME_M, output_type="ndarray").T
    name = np.array([name.casefold() for name in names])
    same = (np.hypot(*(xy[a] - xy[b]).T) < _ONE_STATION_M) | (name[a] == name[b]) & (name[a] != "")
    pairs = coo_array((np.ones(same.sum()), (a[same], b[same])), shape=(len(xy),) * 2)
    return np.asarray(connected_components(pairs, directed=False)[1])


def _points_of(tracks: Rails, projection: Projection) -> _Points:
    """Put points along the tracks, `_STEP_M` apart at most."""
    xy, way = projection.to_metres(tracks.lon, tracks.lat), owners_of(tracks.start)
    _, once, node = np.unique(tracks.node, return_index=True, return_inverse=True)
    first = np.flatnonzero((way[:-1] == way[1:]) & (node[:-1] != node[1:]))
    parts = (np.hypot(*(xy[first + 1] - xy[first]).T) // _STEP_M).astype(np.int64) + 1
    vertex, part = np.repeat(first, parts), ranges_of(np.zeros_like(parts), parts)
    share = part / np.repeat(parts, parts)
    added = (xy[vertex] + share[:, None] * (xy[vertex + 1] - xy[vertex]))[part > 0]
    tail = np.where(part > 0, len(once) + np.cumsum(part > 0) - 1, node[vertex])
    head = np.where(np.roll(part, -1) > 0, np.roll(tail, -1), node[vertex + 1])
    source, kmh = np.r_[tail, head], np.tile(tracks.top_kmh[way[vertex]], 2)
    order, points = np.argsort(source, kind="stable"), np.vstack([xy[once], added])
    start = starts_of(np.bincount(source, minlength=len(points)))
    return _Points(points, start, np.r_[head, tail][order], kmh[order])


def _cut_off_ends(tracks: Rails, points: _Points, stop_xy: Floats) -> Floats:
    """Return where a line ends far from any stop. The map ends there, and riders go on."""
    nodes = np.unique(tracks.node)  # which are the first points
    is_through = np.isin(nodes, tracks.node[tracks.is_through[owners_of(tracks.start)]])
    xy = points.xy[: len(nodes)][is_through & (np.diff(points.start)[: len(nodes)] == 1)]
    return np.asarray(xy[KDTree(stop_xy).query(xy)[0] > _PASSAGE_M])


def _claims(points: _Points, stop_xy: Floats, station: Ints) -> Ints:
    """Return the station that serves each point, or -1.

    The end of a track is served from farther off: maps often lack its last stretch.
    """
    distance_m, stop = KDTree(stop_xy).query(points.xy)
    reach_m = np.where(np.diff(points.start) == 1, _PASSAGE_M, _PLATFORM_M)
    return np.where(distance_m <= reach_m, station[stop], -1)


def _runs(points: _Points, served_by: Ints) -> Iterator[tuple[int, int, list[int], float]]:
    """Yield each pair of neighbouring stations, the points between them, and the top speed."""
    source = owners_of(points.start)
    step = points.xy[points.to] - points.xy[source]
    length_m = np.hypot(*step.T).clip(1e-6)
    heading, metres = (step @ [1, 1j] / length_m).tolist(), length_m.tolist()
    start, to, owner = points.start.tolist(), points.to.tolist(), served_by.tolist()
    leaving: dict[int, list[int]] = {}
    leaves = (served_by[source] >= 0) & (served_by[source] != served_by[points.to])
    for n in np.flatnonzero(leaves).tolist():
        leaving.setdefault(owner[source[n]], []).append(n)

    for station, first_steps in leaving.items():
        queue, reached = [(0.0, n, -1) for n in first_steps], {-1, station}
        before: dict[int, int] = {}
        while queue:
            so_far_m, n, previous = heapq.heappop(queue)
            if n in before:
                continue
            before[n], other = previous, owner[to[n]]
            if other < 0:
                for m in range(start[to[n]], start[to[n] + 1]):
                    if (heading[m] * heading[n].conjugate()).real > _SHARPEST:
                        heapq.heappush(queue, (so_far_m + metres[m], m, n))
            elif other > station and other not in reached:
                reached.add(other)
                steps = [n]
                while before[steps[-1]] >= 0:
                    steps.append(before[steps[-1]])
                top_kmh = length_m[steps].sum() / (length_m[steps] / points.kmh[steps]).sum()
                yield station, other, [source[steps[-1]], *points.to[steps[::-1]]], top_kmh


def _ways_of(
    lines: dict[tuple[int, ...], tuple[Floats, float]], names: list[str], projection: Projection
) -> Ways:
    """Make two-way lines that meet only at stations, with their speeds from stop to stop."""
    shapes, top_kmh = zip(*lines.values(), strict=True)
    ends, start = np.array(list(lines)), starts_of(np.array([len(xy) for xy in shapes]))
    node = ends.max() + 1 + np.arange(start[-1])
    node[start[:-1]], node[start[1:] - 1] = ends.T
    length_m = np.array([np.hypot(*np.diff(xy, axis=0).T).sum() for xy in shapes])
    top = np.minimum(np.array(top_kmh) / 3.6, np.sqrt(_BRAKING_M_PER_S2 * length_m))
    kmh = 3.6 * top * length_m / (length_m + top**2 / _BRAKING_M_PER_S2)
    kmh[top == 0] = PASSAGE_KMH
    lon, lat = projection.to_degrees(np.vstack(shapes)).T
    return Ways(
        source_id=(between := pa.array([f"{names[a]} - {names[b]}" for a, b in ends])),
        name=between,
        first_vertex=np.zeros(len(ends), np.int64),
        road_class=np.full(len(ends), CLASS_NUMBER["road"], np.uint8),
        forward_kmh=kmh,
        backward_kmh=kmh,
        roundabout=np.zeros(len(ends), bool),
        start=start,
        node=node,
        lon=lon,
        lat=lat,
        are_free_speeds=True,
    )
