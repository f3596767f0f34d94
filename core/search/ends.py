"""Drawing a route's two ends afresh, as far as they were likely driven.

The cheapest route stops short: every metre towards a cell costs driving, and no fix beyond repays
it. The true end is one of hundreds of places, each unlikely, but many lie along the same road. So
each end is grown into a tree of ways on, and follows the branch that holds most of them.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import uint32 as u4

from ..base.arrays import Floats, Ints, Rows, owners_of, starts_of
from ..base.kernels import inlined, kernel
from ..roads.pieces import Pieces
from ..roads.turns import Turn
from ..tracks.footprints import GPS_SIGMA_M
from .fixes import Fixes, Sightings
from .lattice import NONE
from .legs import driven_m, make_schedule, move_between
from .nearby import nearest_on
from .paths import RoadPath

_REDRAWN_SIGMAS = 5.0  # of each end: no nearer than this does the end fix bend a route
# Road is kept while it has this chance of having been driven. Wrong road then makes up for the
# road that is missed, so lengths come out right; F1 is flat from here to 0.4.
_LIKELY = 0.2
_COST_PER_S = 0.015  # of effort. Less than on the way: going further is no detour, but turning is
_SIZE = 0.75  # a fix's sigma is padded for errors that it shares with its neighbours
_TAIL = 4  # of both errors: a whole power needs no logarithm
_STOPS_S2_PER_S = 5.0  # how fast stops blur a trip's progress: a wait of 20 s every minute or so
_PACE_SPREAD = 0.15  # between the parts of one trip
_M_PER_S = 10.0  # turns the error of the fix before into time
_FREE_FLOW_S = 120.0  # a trip's pace is pulled to free flow by so much of it, for short trips
_BEAM = 0.03  # as in the sweep: places under this share of the best one's chance lead no further
_HOOK_SIGMAS = 0.5  # a last corner with less road than this behind it is one that no record shows
_CORNER = 0.7  # the cosine of 45 degrees
_LEAST_M = 1.0  # ends that meet would leave no route
_BRANCHES = 1500  # a bound on the work, where cells are huge
_WAYS = 4096  # into branches. In the heap, each is its effort in milliseconds and then its number

_BRANCH = np.dtype(
    [("piece", "i4"), ("parent", "i4"), ("heir", "i4"), ("own", "f8"), ("beyond", "f8")], align=True
)
_WAY = np.dtype([("piece", "i4"), ("parent", "i4"), ("effort_s", "f4"), ("drive_s", "f4")])


class Moves(NamedTuple):
    """The flat layout of each piece's moves, with time running one way or the other."""

    start: Ints
    move: Rows


class _End(NamedTuple):
    """What the records say of an end."""

    x: float
    y: float
    sigma_m: float
    drive_s: float  # in free flow, from the middle of the piece where the tree starts
    drive_s2: float  # its variance


def both_ways(pieces: Pieces) -> tuple[Moves, Moves]:
    """Return the moves out of each piece, and those into it with `to` naming their source."""
    start = starts_of(pieces.piece["end_move"] - pieces.piece["first_move"])
    order = np.argsort(pieces.move["to"], kind="stable")
    back = pieces.move.take(order)
    back["to"] = owners_of(start)[order]
    sizes = np.bincount(pieces.move["to"], minlength=len(pieces.piece))
    return Moves(start, pieces.move), Moves(starts_of(sizes), back)


@kernel
def with_likely_ends(
    pieces: Pieces,
    moves: tuple[Moves, Moves],
    turn_s: Floats,
    seen: Sightings,
    path: RoadPath,
    fixes: Fixes,
    slot: Ints,
) -> tuple[RoadPath, Fixes]:
    """Return the path with its ends redrawn, and its fixes with the outer two moved onto them."""
    if max(fixes[0].sigma_m, fixes[-1].sigma_m) <= GPS_SIGMA_M:
        return path, fixes
    schedule = make_schedule(pieces, path, fixes, seen.time_s)
    fix_s, time_s = schedule.fix_s, schedule.time_s
    pace = (fix_s[-1] - fix_s[0] + _FREE_FLOW_S) / (time_s[-1] - time_s[0] + _FREE_FLOW_S)
    placed, piece, at_fix = fixes.copy(), path.piece, path.at_fix.copy()
    middle = len(piece) // 2
    for way, (outer, inner) in enumerate(((-1, -2), (0, 1))):  # the end, then the start
        fix, step = placed[outer], 1 - 2 * way
        root, length_m = at_fix[outer], 0.0
        while (
            min(step * (root - at_fix[inner]), step * (root - middle)) > 0
            and length_m < _REDRAWN_SIGMAS * fix.sigma_m
        ):
            source, target = piece[root - 1 + way], piece[root + way]
            if move_between(pieces.piece, pieces.move, source, target).turn >= Turn.U_TURN.value:
                break  # the records called for it, and the tree has none
            root, length_m = root - step, length_m + pieces.piece[piece[root]].length_m
        gap_s = abs(time_s[outer] - fixes[inner].time_s)
        root_s = (schedule.piece_s[root] + schedule.piece_s[root + 1]) / 2
        end = _End(
            seen.x[fix.first : fix.end].mean(),  # as it was before it was pushed out
            seen.y[fix.first : fix.end].mean(),
            _SIZE * fix.sigma_m,
            pace * gap_s - step * (root_s - fix_s[inner]),
            _STOPS_S2_PER_S * gap_s
            + (_PACE_SPREAD * gap_s) ** 2
            + (fixes[inner].sigma_m / _M_PER_S) ** 2,
        )
        branch, share = _likely_branch(_tree(pieces, moves[way], turn_s, piece[root], end, slot))
        branch, share = _without_hook(pieces.piece, branch, share, _HOOK_SIGMAS * fix.sigma_m)
        if way:
            piece, share = np.concatenate((branch[::-1], piece[root + 1 :])), 1 - share
            at_fix[1:] += len(branch) - 1 - root
            at_fix[0] = 0
        else:
            piece = np.concatenate((piece[:root], branch))
            at_fix[-1] = len(piece) - 1
        last = pieces.piece[branch[-1]]
        fix.x, fix.y = last.x + share * last.dx, last.y + share * last.dy
    redrawn = RoadPath(piece, at_fix)
    return (redrawn, placed) if driven_m(pieces, redrawn, placed) > _LEAST_M else (path, fixes)


@kernel
def _without_hook(piece: Rows, branch: Ints, share: float, least_m: float) -> tuple[Ints, float]:
    """End a branch at its last corner, be that a junction or a bend, if little lies beyond."""
    beyond_m = (share - 1) * piece[branch[-1]].length_m
    for n in range(len(branch) - 1, 0, -1):
        before, after = piece[branch[n - 1]], piece[branch[n]]
        beyond_m += after.length_m
        if beyond_m >= least_m:
            break
        if before.dx * after.dx + before.dy * after.dy < _CORNER * before.length_m * after.length_m:
            return branch[:n], 1.0
    return branch, share


@kernel
def _tree(pieces: Pieces, moves: Moves, turn_s: Floats, root: int, end: _End, slot: Ints) -> Rows:
    """Return the easiest ways on from a piece, parents first, and how likely each is the end."""
    tree, ways = np.empty(_BRANCHES, _BRANCH), np.empty(_WAYS, _WAY)
    heap, (start, onward), every_piece = np.empty(_WAYS, np.int64), moves, pieces.piece
    ways[0].piece, ways[0].parent, ways[0].effort_s, ways[0].drive_s = root, NONE, 0, 0
    count = min(root, 0)  # a literal 0 would compile the helpers twice
    heap[0], waiting, found, most = 0, count + 1, 1, 0.0
    while waiting and count < _BRANCHES:
        way, waiting = ways[u4(_pop(heap, waiting) % _WAYS)], waiting - 1
        if _has(tree, count, slot, way.piece):
            continue
        number, branch = u4(way.piece), tree[count]
        piece = every_piece[number]
        chance = math.exp(-_COST_PER_S * way.effort_s) * _fit_of_ending(piece, way.drive_s, end)
        branch.piece, branch.parent, branch.heir = number, way.parent, NONE
        branch.own = branch.beyond = chance * piece.length_m
        slot[number], most = count, max(most, chance)
        if chance >= _BEAM * most:
            for m in range(u4(start[number]), u4(start[number + 1])):
                move = onward[m]
                # With U-turns, spare time would be spent turning.
                if (
                    move.turn >= Turn.U_TURN.value
                    or found == _WAYS
                    or _has(tree, count, slot, move.to)
                ):
                    continue
                further = ways[found]
                further.piece, further.parent = move.to, count
                further.effort_s = way.effort_s + move.effort_s + turn_s[u4(move.turn)]
                further.drive_s = way.drive_s + move.drive_s
                _push(heap, waiting, int(1000 * further.effort_s) * _WAYS + found)
                waiting, found = waiting + 1, found + 1
        count += 1
    return tree[:count]


@inlined
def _has(tree: Rows, count: int, slot: Ints, piece: int) -> bool:
    return bool(slot[u4(piece)] < count and tree[u4(slot[u4(piece)])].piece == piece)


@inlined
def _push(heap: Ints, size: int, key: int) -> None:
    """Add a key to a binary heap of this size. `heapq` is several times slower in a kernel."""
    while size and heap[u4((size - 1) >> 1)] > key:
        heap[u4(size)], size = heap[u4((size - 1) >> 1)], (size - 1) >> 1
    heap[u4(size)] = key


@inlined
def _pop(heap: Ints, size: int) -> int:
    """Take the least key from a binary heap of this size."""
    least, hole = heap[0], 0
    while 2 * hole + 2 < size:
        child = 2 * hole + 1 + (heap[u4(2 * hole + 2)] < heap[u4(2 * hole + 1)])
        heap[u4(hole)], hole = heap[u4(child)], child
    _push(heap, hole, heap[u4(size - 1)])
    return int(least)


@inlined
def _fit_of_ending(piece: Any, drive_s: float, end: _End) -> float:
    """Return how well ending on a piece fits the end's cell, and the time that it had."""
    away = (nearest_on(piece, end.x, end.y)[1] / end.sigma_m) ** 2
    late = (drive_s - end.drive_s) ** 2 / end.drive_s2
    return ((1 + away / (2 * _TAIL)) * (1 + late / (_TAIL + 1))) ** -_TAIL


@kernel
def _likely_branch(tree: Rows) -> tuple[Ints, float]:
    """Return the pieces that were likely driven, from the root, and how much of the last one."""
    for n in range(len(tree) - 1, 0, -1):
        parent = tree[tree[n].parent]
        parent.beyond += tree[n].beyond
        if parent.heir == NONE or tree[n].beyond > tree[parent.heir].beyond:
            parent.heir = n
    enough, here = _LIKELY * tree[0].beyond, tree[0]
    pieces, count = np.empty(len(tree), np.int32), 1
    pieces[0] = here.piece
    while here.heir != NONE and tree[here.heir].beyond > enough:
        here = tree[here.heir]
        pieces[count], count = here.piece, count + 1
    return pieces[:count], min((here.beyond - enough) / max(here.own, 1e-300), 1.0)
