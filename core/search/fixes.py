"""Fixes: the observations of the model, each made of one or more records in a row.

Records close in time share most of their error. Taken one by one, a burst of them would outweigh
the roads and pull the route into a detour, so they are merged and weighed by the time they cover.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.arrays import Floats, Ints
from ..base.kernels import inlined, kernel
from .nearby import has_road_near

FIX = np.dtype(
    [
        ("time_s", "f8"),
        ("x", "f4"),
        ("y", "f4"),
        ("sigma_m", "f4"),
        ("weight", "f4"),  # as a number of independent records
        ("first", "i4"),  # its range of records
        ("end", "i4"),
    ]
)
Fixes = NDArray[np.void]

REACH_SIGMAS = 3.0
LOST_RUN = 3  # so many fixes in a row, far from the roads or from a path, are no strays
_MERGE_S = 15.0
_SHARED_ERROR_S = 20.0  # the time over which a record's error fades
_SAME_CELL = 0.5  # the same cell again repeats the same bias
_HEAVIEST = 2.0  # more records from one cell say little more about where in it the phone was
END_SIGMAS = 0.5  # least cost pulls both ends of a route inwards by about this much


class Sightings(NamedTuple):
    """Records as the search sees them, on the network's map."""

    time_s: Floats
    x: Floats
    y: Floats
    sigma_m: Floats


@kernel
def make_fixes(seen: Sightings, first: int, end: int) -> Fixes:
    """Merge a trip's records. Its first and last share a fix only with their own cell."""
    fixes = np.empty(end - first, FIX)
    count, i, news = 0, first, 1.0
    while i < end:
        j = i + 1
        while j < end and (
            _repeats(seen, j)
            or (seen.time_s[j] - seen.time_s[i] <= _MERGE_S and i > first and j < end - 1)
        ):
            j += 1
        fix = fixes[count]
        fix.first, fix.end = i, j
        time_s = x = y = sigma_m = weight = 0.0
        for k in range(i, j):
            time_s, sigma_m = time_s + seen.time_s[k], sigma_m + seen.sigma_m[k]
            x, y = x + seen.x[k], y + seen.y[k]
            news_before, news = news, _news(seen, k + 1, end)
            weight += (news_before + news) / 2
        fix.time_s, fix.sigma_m = time_s / (j - i), sigma_m / (j - i)
        fix.x, fix.y = x / (j - i), y / (j - i)
        fix.weight = min(weight, _HEAVIEST)
        count, i = count + 1, j
    return fixes[:count]


@kernel
def on_the_map(fixes: Fixes, square: Ints) -> tuple[Fixes, Ints]:
    """Return the fixes that roads pass near, and where each stretch of them ends.

    A stretch goes on past one or two fixes without roads, which are left out as strays.
    """
    near, ends = np.empty(len(fixes), FIX), np.empty(len(fixes), np.int64)
    count, stretches, away = 0, 0, LOST_RUN
    for fix in fixes:
        if has_road_near(square, fix.x, fix.y, REACH_SIGMAS * fix.sigma_m):
            stretches += away >= LOST_RUN
            near[count], ends[stretches - 1] = fix, count + 1
            count, away = count + 1, 0
        else:
            away += 1
    return near[:count], ends[:stretches]


@kernel
def with_ends_pushed_out(fixes: Fixes) -> Fixes:
    """Move the two end fixes away from their neighbours; less so if those are close."""
    pushed = fixes.copy()
    for end, neighbour in ((pushed[0], fixes[1]), (pushed[-1], fixes[-2])):
        east, north = end.x - neighbour.x, end.y - neighbour.y
        share = END_SIGMAS * end.sigma_m / (math.hypot(east, north) + end.sigma_m)
        end.x += share * east
        end.y += share * north
    return pushed


@inlined
def _repeats(seen: Sightings, i: int) -> bool:
    return bool(seen.x[i] == seen.x[i - 1] and seen.y[i] == seen.y[i - 1])


@inlined
def _news(seen: Sightings, i: int, end: int) -> float:
    """Return how independent record `i` is of the one before it, from 0 to 1."""
    if i == end:
        return 1.0
    gap_s = seen.time_s[i] - seen.time_s[i - 1] + 1  # clocks tick in whole seconds
    return (1 - math.exp(-gap_s / _SHARED_ERROR_S)) * (_SAME_CELL if _repeats(seen, i) else 1.0)
