"""Stays in tower records.

A phone at rest flickers between cells that can be a kilometre apart, so no radius tells rest from
slow traffic. Coming back does: a phone is at rest between two sightings of the same spot, a good
while apart, unless it went away in between. Every distance is in sigmas, and so grows with cells.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..kernels import kernel
from .footprints import Footprints
from .globe import distance_m

_SAME_SPOT = 1.5
_DRIFT_M_PER_S = 0.3  # slower than any travel: sightings far apart in time may differ more
_SAME_STAY = 5.0  # the widest that the cells of one place spread
_AWAY = 7.0
_STRAY = 14.0  # a single cell up to this far is a freak of the radio, however long the gap
_STRAY_S = 1800.0  # and at any distance, if the phone is back this soon
_CRAWL_S_PER_M = 2.5  # for each metre of sigma: the time that a jam can keep a car in one cell
_ALONE_S = 1800.0

_SILENCE_GAPS = 30.0  # times a phone's median gap
_LONGEST_SILENCE_S = 12 * 3600.0


@kernel
def silences_s(start: Ints, time_s: Floats, gap_s: float) -> Floats:
    """Return, for each track, the gap that is a silence: longer for phones that are seldom seen."""
    silence_s = np.full(len(start) - 1, gap_s)
    for track in range(len(start) - 1):
        first, end = start[track], start[track + 1]
        if end - first > 1:
            gaps_s = np.sort(time_s[first + 1 : end] - time_s[first : end - 1])
            usual_s = gaps_s[(len(gaps_s) - 1) // 2]
            silence_s[track] = max(gap_s, min(_SILENCE_GAPS * usual_s, _LONGEST_SILENCE_S))
    return silence_s


@kernel
def cell_stays(
    start: Ints, time_s: Floats, seen: Footprints, span_s: float, silence_s: Floats
) -> Ints:
    """Return the first and last record of every stay, shaped (stays, 2).

    A record with no other near it in time is returned as a stay of its own. It may be one, or a
    glimpse of a trip: only the user's other stays can tell.
    """
    stays, count = np.empty((len(time_s), 2), np.int64), 0
    for track in range(len(start) - 1):
        first = start[track]
        for end in range(first + 1, start[track + 1] + 1):
            if end == start[track + 1] or time_s[end] - time_s[end - 1] > silence_s[track]:
                found = stays[count:]
                rests = _rests(time_s, seen, first, end, span_s, found)
                rests = _joined(time_s, seen, found, rests)
                _widen(seen, first, end, found[:rests])
                count, first = count + rests, end
    return stays[:count]


@kernel
def _rests(time_s: Floats, seen: Footprints, first: int, end: int, span_s: float, out: Ints) -> int:
    """Fill `out` with the runs that overlapping returns cover, and return their number."""
    count = 0
    for i in range(first, end):
        j = _return_to(time_s, seen, i, end, span_s)
        is_alone = (i == first or time_s[i] - time_s[i - 1] > _ALONE_S) and (
            i == end - 1 or time_s[i + 1] - time_s[i] > _ALONE_S
        )
        if count and i <= out[count - 1, 1]:
            out[count - 1, 1] = max(out[count - 1, 1], j)
        elif j > i or is_alone:
            out[count, 0], out[count, 1] = i, j
            count += 1
    return count


@kernel
def _return_to(time_s: Floats, seen: Footprints, i: int, end: int, span_s: float) -> int:
    """Return the first record that finds the phone still at record `i`'s spot; else `i`."""
    for j in range(i + 1, end):
        if _is_away(time_s, seen, j, end, seen.point, i, seen.sigma_m[i]):
            break
        elapsed_s, sigma_m = time_s[j] - time_s[i], (seen.sigma_m[i] + seen.sigma_m[j]) / 2
        near_m = min(_SAME_SPOT * sigma_m + _DRIFT_M_PER_S * elapsed_s, _SAME_STAY * sigma_m)
        long_enough = elapsed_s >= span_s + _CRAWL_S_PER_M * sigma_m
        if long_enough and distance_m(seen.point, i, seen.point, j) <= near_m:
            return j
    return i


@kernel
def _is_away(
    time_s: Floats, seen: Footprints, j: int, end: int, places: Floats, place: int, sigma_m: float
) -> bool:
    """Tell whether record `j` shows the phone to have left a place, and is no mere stray."""
    sigma_m = max(sigma_m, seen.sigma_m[j])
    away_m = distance_m(seen.point, j, places, place)
    if away_m <= _AWAY * sigma_m:
        return False
    back = j + 1
    while back < end and distance_m(seen.point, back, seen.point, j) == 0:
        back += 1
    if back == end or distance_m(seen.point, back, places, place) > _AWAY * sigma_m:
        return True
    is_brief = time_s[back] - time_s[j - 1] <= _STRAY_S
    return not (
        is_brief or (away_m <= _STRAY * sigma_m and time_s[back - 1] - time_s[j] <= _STRAY_S)
    )


@kernel
def _joined(time_s: Floats, seen: Footprints, runs: Ints, count: int) -> int:
    """Join runs at one place that no trip lies between, and return how many are left."""
    centres, kept = np.empty((2, 3)), min(count, 1)
    for n in range(1, count):
        last, first = runs[kept - 1, 1], runs[n, 0]
        sigma_m = max(_centre(seen, runs[kept - 1], centres, 0), _centre(seen, runs[n], centres, 1))
        joins = distance_m(centres, 0, centres, 1) <= _SAME_STAY * sigma_m
        for j in range(last + 1, first):
            joins = joins and not _is_away(time_s, seen, j, first + 1, centres, 0, sigma_m)
        if not joins:
            runs[kept, 0] = first
            kept += 1
        runs[kept - 1, 1] = runs[n, 1]
    return kept


@kernel
def _widen(seen: Footprints, first: int, end: int, runs: Ints) -> None:
    """Add the records just before and after each run that come from one of its own cells."""
    for n in range(len(runs)):
        low, high = runs[n, 0], runs[n, 1]
        floor = runs[n - 1, 1] + 1 if n else first
        ceiling = runs[n + 1, 0] if n + 1 < len(runs) else end
        while runs[n, 0] > floor and _is_among(seen.point, runs[n, 0] - 1, low, high):
            runs[n, 0] -= 1
        while runs[n, 1] + 1 < ceiling and _is_among(seen.point, runs[n, 1] + 1, low, high):
            runs[n, 1] += 1


@kernel
def _is_among(point: Floats, i: int, low: int, high: int) -> bool:
    while low <= high and distance_m(point, i, point, low) > 0:
        low += 1
    return low <= high


@kernel
def _centre(seen: Footprints, run: Ints, centres: Floats, row: int) -> float:
    """Put a run's mean point into a row of `centres`, and return its mean sigma."""
    for axis in range(3):
        centres[row, axis] = seen.point[run[0] : run[1] + 1, axis].mean()
    return float(seen.sigma_m[run[0] : run[1] + 1].mean())
