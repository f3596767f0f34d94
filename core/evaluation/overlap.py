"""How much of one set of lines lies along another: precision and recall by length.

Lines are broken into dashes of a few metres. Comparing dashes needs no road graph, so truth may
come from any map, or from none.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Floats, Ints, Rows
from ..base.kernels import kernel
from .lines import Lines

TOLERANCE_M = 15.0  # wider than a road, narrower than a block
_DASH_M = 5.0
_SQUARE_M = 2 * TOLERANCE_M  # so that all dashes near a place are in four squares
_MOST_DASHES = 1e6  # in one line, so that a wild coordinate cannot fill the memory

# A dash's middle, and its heading as a vector of length TOLERANCE_M. Over these four numbers, a
# turn of 60 degrees is as far as a step of TOLERANCE_M to the side.
_DASH = np.dtype(
    [
        *((name, "f8") for name in ("x", "y", "east", "north", "length_m")),
        *((name, "i4") for name in ("has_previous", "has_next")),  # in its line
    ]
)
# How other dashes come by a dash. `latest` is the last of them that was found near, or -2.
_PASSING = np.dtype([(name, "i4") for name in ("arrivals", "departures", "latest")])


class Stretches(NamedTuple):
    """Parts of lines, in the order of the lines. Their ends are shares of the line's length."""

    line: Ints
    start: Floats
    end: Floats

    @classmethod
    def in_proportion(cls, line: Ints, weight: Floats) -> "Stretches":
        """Cut lines into parts as long as their weights. `line` is sorted."""
        before = np.r_[0, np.cumsum(weight)]
        low, high = (before[np.searchsorted(line, line, side)] for side in ("left", "right"))
        ends = (np.stack([before[:-1], before[1:]]) - low) / np.maximum(high - low, 1e-9)
        return cls(np.array(line, np.int64), *ends)


class Overlap(NamedTuple):
    """Each trip's scores, and the shares that the truth passes, however often."""

    precision: Floats
    recall: Floats
    of_lines: Floats
    of_stretches: Floats


def overlap(found: Lines, true: Lines, count: int) -> tuple[Floats, Floats]:
    """Return the precision and the recall of each of `count` trips.

    Road driven twice must be driven twice. A trip that lacks either kind of line scores zero.
    """
    whole = Stretches.in_proportion(np.zeros(0, np.int64), np.zeros(0))
    return overlap_in_detail(found, true, count, whole)[:2]


def overlap_in_detail(found: Lines, true: Lines, count: int, stretches: Stretches) -> Overlap:
    """Return those scores, and how much is right of each found line and of some stretches."""
    sizes = count, count, len(found.owner), len(stretches.line)
    scores = Overlap._make(map(np.zeros, sizes))
    _overlap(_as_arrays(found), _as_arrays(true), stretches, scores)
    return scores


def shares_on(lines: Lines, other: Lines) -> Floats:
    """Return the share of each line's length that its owner's other lines pass, however often.

    It is zero for a line without length.
    """
    return _shares_on(_as_arrays(lines), _as_arrays(other))


def _as_arrays(lines: Lines) -> Lines:
    """Give the arrays the one layout that the kernels are compiled for."""
    kinds = (np.int64, np.int64, np.float64)
    return Lines(*(np.require(a, kind, ["C", "W"]) for a, kind in zip(lines, kinds, strict=True)))


@kernel
def _overlap(found: Lines, true: Lines, stretches: Stretches, scores: Overlap) -> None:
    line = stretch = 0
    for trip in range(len(scores.precision)):
        (ours, start), theirs = _dashes_of(found, trip), _dashes_of(true, trip)[0]
        by_theirs, by_ours = _passes(ours, theirs, np.False_)
        scores.precision[trip] = _share_matched(ours, by_theirs)
        scores.recall[trip] = _share_matched(theirs, by_ours)
        for i in range(len(start) - 1):
            passed = by_theirs[start[i] : start[i + 1]]
            scores.of_lines[line] = _share_passed(passed, 0.0, 1.0)
            while stretch < len(stretches.line) and stretches.line[stretch] == line:
                ends = stretches.start[stretch], stretches.end[stretch]
                scores.of_stretches[stretch] = _share_passed(passed, *ends)
                stretch += 1
            line += 1


@kernel
def _shares_on(lines: Lines, other: Lines) -> Floats:
    shares, line = np.zeros(len(lines.owner)), 0
    while line < len(shares):
        ours, start = _dashes_of(lines, lines.owner[line])
        passed = _passes(ours, _dashes_of(other, lines.owner[line])[0], np.False_)[0]
        for i in range(len(start) - 1):
            shares[line] = _share_passed(passed[start[i] : start[i + 1]], 0.0, 1.0)
            line += 1
    return shares


@kernel
def _share_matched(dashes: Rows, by_others: Ints) -> float:
    """Return the share of the length that other lines pass as often as these themselves do."""
    by_own, right_m, whole_m = _passes(dashes, dashes, np.True_)[0], 0.0, 0.0
    for i, dash in enumerate(dashes):
        whole_m += dash.length_m
        right_m += dash.length_m * min(by_others[i] / by_own[i], 1.0)
    return right_m / whole_m if whole_m else 0.0


@kernel
def _share_passed(passes: Ints, start: float, end: float) -> float:
    """Return the share of a stretch that is passed, given the passes of its line's dashes."""
    first, last, right = start * len(passes), end * len(passes), 0.0
    for i in range(int(first), min(math.ceil(last), len(passes))):
        right += (min(i + 1, last) - max(i, first)) * (passes[i] > 0)
    return right / (last - first) if last > first else 0.0


@kernel
def _dashes_of(lines: Lines, trip: int) -> tuple[Rows, Ints]:
    """Break up a trip's lines. Also return the flat layout of the dashes."""
    first, end = np.searchsorted(lines.owner, np.array([trip, trip + 1]))
    at = np.zeros(end - first + 1, np.int64)
    for i in range(end - first):
        length_m = _length_m(lines, first + i)
        at[i + 1] = at[i] + (math.ceil(min(length_m / _DASH_M, _MOST_DASHES)) if length_m else 0)
    dashes = np.empty(at[-1], _DASH)
    for i in range(end - first):
        _break_up(lines, first + i, dashes[at[i] : at[i + 1]])
    return dashes, at


@kernel
def _passes(ours: Rows, theirs: Rows, are_same: np.bool_) -> tuple[Ints, Ints]:
    """Return how often their lines come near each of our dashes, heading its way, and ours theirs.

    Arrivals and departures are counted, and not lines: one that goes on from another is no second
    pass. Each near dash counts as both, unless its neighbour in the line is near too.
    """
    at_theirs = _unpassed(len(theirs))
    at_ours = at_theirs if are_same else _unpassed(len(ours))
    # A hash table of their squares: each slot's last dash, and each dash's earlier one in its slot.
    slots, listed = 1 << math.ceil(math.log2(len(theirs) + 64)), 0
    last, earlier = np.full(slots, -1, np.int32), np.empty(len(theirs), np.int32)
    around, count, held = np.empty(len(theirs), np.uint32), 0, (0, 0)  # those of four squares
    for i in range(len(ours)):
        while listed < (i + 1 if are_same else len(theirs)):  # so that each pair is seen once
            slot = _slot(_square(theirs[listed].x), _square(theirs[listed].y), slots)
            earlier[listed], last[slot] = last[slot], listed
            listed += 1
        own, arrivals, departures, latest = ours[i], 0, 0, -2
        west, south = _square(own.x - TOLERANCE_M), _square(own.y - TOLERANCE_M)
        if not i or held != (west, south):
            count, held = 0, (west, south)
            for corner in range(4):
                found = last[_slot(west + corner % 2, south + corner // 2, slots)]
                while found >= 0:
                    around[count], count, found = found, count + 1, earlier[found]
        elif are_same:
            around[count], count = i, count + 1
        for k in range(count):
            j = around[k]
            other, there = theirs[j], at_theirs[j]
            if _is_near(other, own):
                joins = other.has_previous * (at_theirs[j - other.has_previous].latest == i)
                joins += other.has_next * (at_theirs[j + other.has_next].latest == i)
                arrivals += other.has_previous - joins
                departures += other.has_next - joins
                joins = own.has_previous * (there.latest == i - 1)
                there.arrivals += own.has_previous - joins
                there.departures += own.has_next - joins
                there.latest, latest = i, i
        here = at_ours[i]
        here.arrivals, here.departures, here.latest = arrivals, departures, latest
    return _counted(at_ours), _counted(at_theirs)


@kernel
def _unpassed(count: int) -> Rows:
    own: Any
    passings = np.empty(count, _PASSING)
    for own in passings:
        own.arrivals, own.departures, own.latest = 0, 0, -2
    return passings


@kernel
def _counted(passings: Rows) -> Ints:
    passes = np.empty(len(passings), np.int32)
    for i, own in enumerate(passings):
        passes[i] = max(own.latest >= 0, own.arrivals, own.departures)
    return passes


@kernel
def _is_near(dash: Any, place: Any) -> bool:
    apart = (dash.x - place.x) ** 2 + (dash.y - place.y) ** 2
    askew = (dash.east - place.east) ** 2 + (dash.north - place.north) ** 2
    return bool(apart + askew <= TOLERANCE_M**2)


@kernel
def _square(metres: float) -> int:
    return math.floor(metres * (1 / _SQUARE_M))


@kernel
def _slot(column: int, row: int, slots: int) -> int:
    """Hash a square. Four that touch never share a slot, so no dash is seen twice."""
    return (column * 2 + row * 40_503) & (slots - 1)


@kernel
def _step_m(xy: Floats, vertex: int) -> float:
    return math.sqrt(
        (xy[vertex, 0] - xy[vertex - 1, 0]) ** 2 + (xy[vertex, 1] - xy[vertex - 1, 1]) ** 2
    )


@kernel
def _length_m(lines: Lines, line: int) -> float:
    """Return a line's length, or 0 if the map cannot show it."""
    length_m = 0.0
    for vertex in range(lines.start[line] + 1, lines.start[line + 1]):
        length_m += _step_m(lines.xy, vertex)
    return length_m if math.isfinite(length_m) else 0.0


@kernel
def _break_up(lines: Lines, line: int, rows: Rows) -> None:
    """Fill the rows with equal dashes along a line."""
    if not len(rows):
        return
    xy, vertex, end = lines.xy, lines.start[line], lines.start[line + 1]
    dash_m, reached_m, step_m = _length_m(lines, line) / len(rows), 0.0, 0.0
    x, y = xy[vertex, 0], xy[vertex, 1]
    for i in range(len(rows)):
        while reached_m < (i + 1) * dash_m and vertex + 1 < end:
            vertex += 1
            step_m = _step_m(xy, vertex)
            reached_m += step_m
        back = (reached_m - (i + 1) * dash_m) / step_m if step_m else 0.0
        east = xy[vertex, 0] - back * (xy[vertex, 0] - xy[vertex - 1, 0]) - x
        north = xy[vertex, 1] - back * (xy[vertex, 1] - xy[vertex - 1, 1]) - y
        scale = TOLERANCE_M / max(math.sqrt(east**2 + north**2), 1e-9)
        dash = rows[i]
        dash.x, dash.y = x + east / 2, y + north / 2
        dash.east, dash.north = scale * east, scale * north
        dash.length_m, dash.has_previous, dash.has_next = dash_m, i > 0, i + 1 < len(rows)
        x, y = x + east, y + north
