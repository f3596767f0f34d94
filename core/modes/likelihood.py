"""The modes of travel, and how likely a trip's records are under each.

Every likelihood is a density of the same records, summed over all ways that the mode allows. That
is what makes them comparable. The cost of the search's best route is not: the more roads there are
to choose from, the lower it gets.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats, Ints, Rows
from ..base.kernels import borrowed, kernel
from ..tracks.drives import THIN_GAP_S
from .ground import SIGHTING, follow
from .lines import Lines
from .riding import Riders, ride
from .roadside import MainRoads, roadside_gain

ROAD, RAIL, WALK, UNKNOWN = range(4)  # as in `parameters.MODES`

_APART_S = 20.0  # records that are closer in time share their error
_SPIKE_SIGMAS, _CELL_SIGMA_M = 6.0, 100.0
_USUAL_M_PER_S = 8.0  # what a long gap holds beyond travel at this speed was spent at rest
_CONTESTED = 3.0  # the lead in log-likelihood at which roads need no further credit


class Mode(NamedTuple):
    """A way to travel: its speeds over the ground, and any network that it keeps to."""

    gaits: Rows  # with lines, those on the way to a station and from it
    roads: MainRoads
    lines: Lines


class Judged(NamedTuple):
    """What all threads share. Each writes only its own trips' rows of the last two."""

    start: Ints  # the flat layout of the records
    records: Rows
    is_on_map: Bools
    log_likelihood: Floats  # (trips, modes)
    rides: Rows


@kernel
def weigh_modes(
    modes: tuple[Mode, ...], judged: Judged, chunk: Ints, work: tuple[Riders, Riders]
) -> None:
    """Work out the log-likelihoods of some trips, which have two records or more.

    The first mode is the yardstick for pruning, and any that keep to roads share its roads.
    """
    modes, judged, work = borrowed(modes), borrowed(judged), borrowed(work)
    for trip in chunk:
        seen = _sightings(judged, judged.start[trip], judged.start[trip + 1])
        fits, best = judged.log_likelihood[trip], judged.rides[trip]
        rival, ridden = follow(modes[0].gaits, seen), -np.inf
        for number, mode in enumerate(modes):
            if mode.lines.stations:
                fits[number] = ridden = ride(mode.lines, mode.gaits, seen, rival, work, best)
            else:
                fits[number] = (follow(mode.gaits, seen) if number else rival)[-1].weight
        if ridden > fits.max() - _CONTESTED:
            gain = roadside_gain(modes[0].roads, seen)
            for number, mode in enumerate(modes):
                fits[number] += gain * (len(mode.roads.square) > 0)
        best.board_s, best.alight_s = _clock_s(seen, best.board_s), _clock_s(seen, best.alight_s)


@kernel
def _sightings(judged: Judged, first: int, end: int) -> Rows:
    """Return a trip's records on the map, without those that add nothing or are plainly false."""
    records, on_map = judged.records, first + np.flatnonzero(judged.is_on_map[first:end])
    if len(on_map) > 1:
        first, end = on_map[0], on_map[-1] + 1
    seen, count = np.empty(end - first, SIGHTING), 1
    seen[0] = records[first]
    for i in range(first + 1, end):
        before, record = seen[count - 1], records[i]
        gap_s = record.clock_s - before.clock_s
        if i == end - 1 or (gap_s >= _APART_S and not _is_spike(before, record, records[i + 1])):
            travel_s = max(THIN_GAP_S, _apart_m(before, record) / _USUAL_M_PER_S)
            seen[count] = record
            seen[count].time_s = before.time_s + min(gap_s, travel_s)
            count += 1
    return seen[:count]


@kernel
def _is_spike(before: Any, record: Any, after: Any) -> bool:
    """Tell whether a far cell served the phone for a moment."""
    out_m = min(_apart_m(before, record), _apart_m(record, after)) - _apart_m(before, after)
    is_brief = after.clock_s - before.clock_s < THIN_GAP_S
    return bool(is_brief and out_m > _SPIKE_SIGMAS * max(record.sigma_m, _CELL_SIGMA_M))


@kernel
def _clock_s(seen: Rows, time_s: float) -> float:
    """Return the clock at a time of the trip. Rest comes first in the first gap, else last."""
    k = 1
    while k + 1 < len(seen) and seen[k + 1].time_s <= time_s:
        k += 1
    return float(
        min(max(seen[k].clock_s + time_s - seen[k].time_s, seen[0].clock_s), seen[-1].clock_s)
    )


@kernel
def _apart_m(one: Any, other: Any) -> float:
    return math.sqrt((one.x - other.x) ** 2 + (one.y - other.y) ** 2)
