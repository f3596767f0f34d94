"""Stays in GPS-grade records, by Definition 2 of the NCF paper.

A run of records is a stay if all lie within a radius of their mean, no gap between them is too
long, and they span long enough. As in the paper, each record in turn starts the longest stay that
it can, and the search goes on after that stay.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..kernels import kernel
from .globe import distance_m

_MEAN, _CHECKED = 0, 1  # rows of the scratch array: the mean now, and at the last full check


@kernel
def gps_stays(
    start: Ints, time_s: Floats, point: Floats, radius_m: float, span_s: float, gap_s: float
) -> Ints:
    """Return the first and last record of every stay, shaped (stays, 2)."""
    stays, count = np.empty((len(time_s) // 2, 2), np.int64), 0
    centres = np.empty((2, 3))
    for track in range(len(start) - 1):
        i = spanned = end = start[track]
        while i < start[track + 1]:
            if i == end:  # on to the next stretch without a silence
                end += 1
                while end < start[track + 1] and time_s[end] - time_s[end - 1] <= gap_s:
                    end += 1
            spanned = max(spanned, i)
            while spanned < end and time_s[spanned] - time_s[i] < span_s:
                spanned += 1
            last = i
            if spanned < end and distance_m(point, i, point, spanned) <= 2 * radius_m:
                last = _longest(point, i, spanned, end, radius_m, centres)
            if last > i:
                stays[count, 0], stays[count, 1] = i, last
                count += 1
            i = last + 1
    return stays[:count]


@kernel
def _longest(
    point: Floats, i: int, spanned: int, end: int, radius_m: float, centres: Floats
) -> int:
    """Return the last record from `spanned` on that ends a run around its mean; else `i`.

    Two shortcuts spare nearly every full check. The record that was farthest at the last one is
    likely still outside. And none is farther now than it was then, plus the mean's drift since.
    """
    last, farthest, reach_m = i, i, np.inf
    centres[:] = 0.0
    for j in range(i, end):
        if distance_m(point, i, point, j) > 2 * radius_m:
            break
        for axis in range(3):
            centres[_MEAN, axis] += (point[j, axis] - centres[_MEAN, axis]) / (j + 1 - i)
        if j < spanned:
            continue
        reach_m = max(reach_m, distance_m(point, j, centres, _CHECKED))
        if distance_m(point, farthest, centres, _MEAN) > radius_m:
            continue
        if reach_m + distance_m(centres, _MEAN, centres, _CHECKED) > radius_m:
            farthest, reach_m = _check(point, i, j, centres)
        if reach_m <= radius_m:
            last = j
    return last


@kernel
def _check(point: Floats, i: int, j: int, centres: Floats) -> tuple[int, float]:
    """Return the record that is farthest from the mean, and how far it is."""
    farthest, reach_m = i, 0.0
    for k in range(i, j + 1):
        away_m = distance_m(point, k, centres, _MEAN)
        if away_m > reach_m:
            farthest, reach_m = k, away_m
    for axis in range(3):
        centres[_CHECKED, axis] = centres[_MEAN, axis]
    return farthest, reach_m
