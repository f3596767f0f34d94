"""Turning a path of pieces into a route: its legs, their times, and doubts about them.

The only road round a lake has no rival, and is still wrong for a phone that took the boat.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats, Rows
from ..base.kernels import inlined, kernel
from ..roads.pieces import Pieces
from ..tracks.cleaning import FASTEST_M_PER_S
from ..tracks.drives import THIN_GAP_S
from .fixes import REACH_SIGMAS, Fixes
from .nearby import nearest_on
from .paths import RoadPath
from .routes import LEG

SLIVER_M = 0.01
_OUTLIER_SIGMAS = 5.0

_WINDING = 2.0  # times the straight line: what roads between two fixes usually keep within
_RAMPS_M = 500.0  # and what an interchange or a one-way system adds
_FAR_DETOUR_M = 3000.0  # less may come of a cell that is listed in the wrong place
_UNSEEN = 0.2  # the doubt across a long gap, which leaves time for any stop or way


class Schedule(NamedTuple):
    """How a trip advances along its path, measured in free-flow seconds from the path's start."""

    piece_s: Floats  # at the start of each piece, and at the end of the last
    fix_s: Floats  # at each fix
    time_s: Floats  # the clock at each fix


@kernel
def make_schedule(pieces: Pieces, path: RoadPath, fixes: Fixes, time_s: Floats) -> Schedule:
    """Tie the path to the clock. Between fixes, time is shared out as in free flow."""
    piece_s = np.zeros(len(path.piece) + 1)
    for n, piece in enumerate(path.piece):
        piece_s[n + 1] = piece_s[n] + pieces.piece[piece].drive_s
    fix_s, clock_s = np.empty(len(fixes)), np.empty(len(fixes))
    reached_s = 0.0
    for k, n in enumerate(path.at_fix):
        share = nearest_on(pieces.piece[path.piece[n]], fixes[k].x, fixes[k].y)[0]
        reached_s = max(reached_s, piece_s[n] + share * (piece_s[n + 1] - piece_s[n]))
        fix_s[k], clock_s[k] = reached_s, fixes[k].time_s
    clock_s[0], clock_s[-1] = time_s[fixes[0].first], time_s[fixes[-1].end - 1]
    return Schedule(piece_s, fix_s, clock_s)


@kernel
def make_legs(
    pieces: Pieces, path: RoadPath, schedule: Schedule, agreed: Floats, doubt: Floats
) -> Rows:
    """Join the pieces between the first and the last fix into one leg for each link.

    `agreed` is the confidence in each piece against its rivals, and `doubt` what it loses of that.
    """
    legs, doubted_m = np.zeros(len(path.piece), LEG), np.zeros(len(path.piece))
    count, after = 0, min(len(legs), 1)  # a literal would compile `_between` twice
    for n, piece in enumerate(path.piece):
        from_m = _offset_m(pieces, path, schedule, n, schedule.fix_s[0])
        to_m = _offset_m(pieces, path, schedule, n, schedule.fix_s[-1])
        is_inner = schedule.fix_s[0] < schedule.piece_s[n] and n + 1 < len(path.piece)
        if to_m - from_m < SLIVER_M and not is_inner:
            continue
        if count == 0 or pieces.from_m[piece] == 0:
            leg = legs[count]
            leg.link, leg.from_m = pieces.link[piece], from_m
            leg.entered_s = schedule.time_s[0]
            if count:
                leg.entered_s, after = _between(
                    schedule.piece_s[n], schedule.fix_s, schedule.time_s, after
                )
                leg.turn = move_between(pieces.piece, pieces.move, path.piece[n - 1], piece).turn
            count += 1
        legs[count - 1].to_m = to_m
        legs[count - 1].confidence = max(legs[count - 1].confidence, agreed[n])
        doubted_m[count - 1] += doubt[n] * (to_m - from_m)
    for n, leg in enumerate(legs[:count]):
        leg.confidence *= max(1 - doubted_m[n] / max(leg.to_m - leg.from_m, SLIVER_M), 0.0)
    return legs[:count]


@inlined
def lengths_m(legs: Rows) -> tuple[float, float]:
    """Return a route's length, and how much of that is expected to be right."""
    length_m = right_m = 0.0
    for leg in legs:
        length_m += leg.to_m - leg.from_m
        right_m += leg.confidence * (leg.to_m - leg.from_m)
    return length_m, right_m


@inlined
def driven_m(pieces: Pieces, path: RoadPath, fixes: Fixes) -> float:
    """Return the length of a path from its first fix to its last."""
    piece, length_m = pieces.piece, 0.0
    for number in path.piece[:-1]:
        length_m += piece[number].length_m
    first, last = piece[path.piece[0]], piece[path.piece[-1]]
    length_m -= first.length_m * nearest_on(first, fixes[0].x, fixes[0].y)[0]
    return float(length_m + last.length_m * nearest_on(last, fixes[-1].x, fixes[-1].y)[0])


@inlined
def shortest_m(fixes: Fixes) -> float:
    """Return the least length of a route that is more than the error of its ends."""
    return float(fixes[0].sigma_m + fixes[-1].sigma_m) / 2


@kernel
def missed_fixes(pieces: Pieces, path: RoadPath, fixes: Fixes) -> Bools:
    """Tell which fixes lie too far from a path for it to explain them."""
    missed = np.empty(len(fixes), np.bool_)
    for k in range(len(fixes)):
        piece, fix = pieces.piece[path.piece[path.at_fix[k]]], fixes[k]
        missed[k] = nearest_on(piece, fix.x, fix.y)[1] > _OUTLIER_SIGMAS * fix.sigma_m
    return missed


@kernel
def snap_records(
    pieces: Pieces, path: RoadPath, schedule: Schedule, fixes: Fixes, time_s: Floats, snaps: Rows
) -> None:
    """Note where on the path the trip was at each of its records."""
    missed, k, n, after = missed_fixes(pieces, path, fixes), 0, 0, min(len(fixes), 1)
    for i in range(fixes[0].first, fixes[-1].end):
        k += i >= fixes[k].end
        reached_s, after = _between(time_s[i], schedule.time_s, schedule.fix_s, after)
        while n + 1 < len(path.piece) and schedule.piece_s[n + 1] <= reached_s:
            n += 1
        snap = snaps[i]
        snap.link = pieces.link[path.piece[n]]
        snap.offset_m = _offset_m(pieces, path, schedule, n, reached_s)
        snap.outlier = missed[k] or i < fixes[k].first


@inlined
def _offset_m(
    pieces: Pieces, path: RoadPath, schedule: Schedule, n: int, reached_s: float
) -> float:
    """Return the place on piece `n` that is nearest to a point of the schedule."""
    piece: Any = pieces.piece[path.piece[n]]
    share = (reached_s - schedule.piece_s[n]) / max(piece.drive_s, 1e-9)
    return float(pieces.from_m[path.piece[n]] + min(max(share, 0.0), 1.0) * piece.length_m)


@inlined
def _between(x: float, known_x: Floats, known_y: Floats, after: int) -> tuple[float, int]:
    """Interpolate one of some rising values. Also return the known one to look on from."""
    while after + 1 < len(known_x) and known_x[after] < x:
        after += 1
    share = (x - known_x[after - 1]) / max(known_x[after] - known_x[after - 1], 1e-9)
    rise = known_y[after] - known_y[after - 1]
    return float(known_y[after - 1] + min(max(share, 0.0), 1.0) * rise), after


@inlined
def move_between(piece: Rows, move: Rows, source: int, target: int) -> Any:
    """Return the move from a piece to one that follows it."""
    m = piece[source].first_move
    while move[m].to != target:
        m += 1
    return move[m]


@kernel
def doubts(pieces: Pieces, path: RoadPath, fixes: Fixes, time_s: Floats) -> Floats:
    """Return, for each piece of a path, the share of its confidence that it loses."""
    doubt, way_m = np.zeros(len(path.piece)), _ways_m(pieces, path)
    for k in range(1, len(fixes)):
        length_m, usual_m = way_m[k], _usual_m(fixes[k - 1], fixes[k])
        trust = min(usual_m / max(length_m, 1.0), 1.0) ** 2
        if time_s[fixes[k].first] - time_s[fixes[k - 1].end - 1] > THIN_GAP_S:
            trust *= 1 - _UNSEEN
        if trust < 1:
            doubt[path.at_fix[k - 1] + 1 : path.at_fix[k] + 1] = 1 - trust
    return doubt


@kernel
def drivable(pieces: Pieces, path: RoadPath, fixes: Fixes) -> int:
    """Return how many fixes come before a far detour that no car could make in the time."""
    way_m = _ways_m(pieces, path)
    for k in range(1, len(fixes)):
        length_m, usual_m = way_m[k], _usual_m(fixes[k - 1], fixes[k])
        most_m = FASTEST_M_PER_S * (fixes[k].time_s - fixes[k - 1].time_s)
        if length_m > max(usual_m, most_m) + _FAR_DETOUR_M:
            return k
    return len(fixes)


@kernel
def _ways_m(pieces: Pieces, path: RoadPath) -> Floats:
    """Return the length of a path to each fix from the one before."""
    piece, way_m = pieces.piece, np.zeros(len(path.at_fix))
    for k in range(1, len(way_m)):
        for n in range(path.at_fix[k - 1] + 1, path.at_fix[k] + 1):
            way_m[k] += piece[path.piece[n]].length_m
    return way_m


@kernel
def _usual_m(before: Any, fix: Any) -> float:
    """Return the longest way between two fixes that is no detour."""
    straight_m = math.sqrt((fix.x - before.x) ** 2 + (fix.y - before.y) ** 2)
    return float(_WINDING * straight_m + REACH_SIGMAS * (before.sigma_m + fix.sigma_m) + _RAMPS_M)
