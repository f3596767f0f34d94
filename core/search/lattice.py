"""The lattice of all that a trip may have done, and the Viterbi pass that fills it.

A transition costs what its route costs, so one search from all of a fix's labels at once finds the
best way to every place near the next fix. It heads for that fix, as A* does, and stops where no
place can come within the beam of the best.

This is where matching spends its time. So costs are single floats (`f4`), indices are unsigned
(`u4`), which spares the test for a negative one, and lists are filtered without branches: each item
is written, and the count moves on only past those that are kept.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f4
from numpy import uint32 as u4
from numpy.typing import NDArray

from ..base.arrays import Floats, Ints, Rows
from ..base.buffers import reserved
from ..base.kernels import inlined, kernel, prefetch
from ..roads.pieces import SQUARE_M, Pieces
from .fixes import END_SIGMAS, REACH_SIGMAS, Fixes
from .model import Beam, cost_per_s, emission, least_emission, pace
from .nearby import nearest_on, pieces_in_row

NONE = -1
DRAWS = 2048  # of noise, which are used in turn, over and over
_LABELS = 4_000_000  # for one trip; a day's drive needs under a million

# A label is a piece of road on the way to one fix. There are three ways into it: by being there at
# the fix before, and by the best and the second best move. Each is a label and the cost so far.
STAYED, BEST, SECOND = range(3)
LABEL = np.dtype(
    [
        ("piece", "i4"),
        ("way_in", "i4", 3),
        ("stayed_cost", "f4"),
        ("best_cost", "f4"),
        ("second_cost", "f4"),
        ("drive_s", "f4"),  # since the fix before, by the cheapest way in
        ("least_emission", "f4"),
        ("ahead", "f4"),  # about the least that is still to pay for this fix
        ("total", "f4"),  # the cost of being here at the fix; infinite if out of the beam
        ("is_waiting", "i4"),  # for its moves to be tried
    ]
)
Labels = NDArray[np.void]

_CARRIED_BEAMS = 1.25  # a label that lags at one fix may lead at the next, so more are kept
_GOAL_M_PER_S = 12.0  # the speed at which the rest of the way to a fix is reckoned
_TURN_ROUND_M = 500.0  # added to that way for a piece that heads straight away from the fix
_SAME_KIND_M = 600.0  # for so much of that way, the road is taken to be as fast as the piece
_ROUND_COST = 1.2  # labels whose outlooks are this close are taken in any order
# A route starts on a piece whose middle is within so many sigmas and half a square of a point.
_START_SIGMAS, _LEAST_START_M = 2.0, 325.0  # the least is for precise fixes beside the road
_MOVES = 64  # room kept for one label's moves


class Workspace(NamedTuple):
    """One thread's memory, reused for every trip. Only the pages that are touched take room."""

    labels: Labels
    slot: Ints  # by piece. Never cleared: a reader checks that what it names is that piece
    label_of: Ints  # by piece, within one sweep; otherwise 0
    soon: Ints  # the labels that wait in this round; between sweeps, those in the beam
    later: Ints  # and those that wait for another


def new_workspace(pieces: int) -> Workspace:
    """Reserve a thread's memory for a network of so many pieces."""
    by_piece = reserved(pieces, np.int32), reserved(pieces, u4)
    return Workspace(
        reserved(_LABELS, LABEL), *by_piece, reserved(_LABELS, u4), reserved(_LABELS, u4)
    )


def new_noise(seed: int) -> Floats:
    """Return the noise for `random_way_in`."""
    return np.random.default_rng(seed % 2**32).gumbel(size=3 * DRAWS).astype(np.float32)


@inlined
def _reset(label: Any, piece: int) -> None:
    """Make a label that has no way in yet."""
    label.piece, label.drive_s, label.is_waiting = piece, 0, False
    label.way_in[STAYED] = label.way_in[BEST] = label.way_in[SECOND] = NONE
    label.stayed_cost = label.best_cost = label.second_cost = label.total = np.inf


@inlined
def _cost_so_far(label: Any) -> float:
    """Return the cost of the cheapest way in."""
    return float(min(label.stayed_cost, label.best_cost))


@inlined
def cheapest_way_in(label: Any) -> int:
    """Return the label before this one on its best route, or `NONE` at the trip's start."""
    return int(label.way_in[STAYED if label.stayed_cost <= label.best_cost else BEST])


@inlined
def random_way_in(label: Any, noise: Floats, draw: int, temperature: float) -> int:
    """Draw the label before this one, by the probability of each way in.

    The cheapest way after Gumbel noise is such a draw, and needs no exponential.
    """
    first, scale = 3 * (draw & (DRAWS - 1)), np.float32(temperature)
    stayed = label.stayed_cost - scale * noise[first]
    best = label.best_cost - scale * noise[first + 1]
    second = label.second_cost - scale * noise[first + 2]
    return int(label.way_in[u4((min(best, second) < stayed) << (second < best))])  # no branch


class _Goal(NamedTuple):
    """The fix that a sweep heads for, and what a second and a metre on the way there cost."""

    x: Any
    y: Any
    sigma_m: Any
    weight: Any
    per_s: Any
    per_m: Any


@kernel
def fill_lattice(
    pieces: Pieces, fixes: Fixes, turn_s: Floats, how: Beam, work: Workspace
) -> tuple[int, int, int]:
    """Label the fixes in turn. Return how many there was room for, and the last one's labels.

    That is none if no route can start near the first.
    """
    end = count = _label_start(pieces, fixes[0], fixes[1], work)
    first = min(end, 0)  # a literal 0 would make numba compile the sweep twice
    if not end:
        return 0, first, end
    for k in range(1, len(fixes)):
        new_end, count = _label_fix(pieces, fixes[k - 1], fixes[k], turn_s, how, work, count, end)
        if not count:
            return k, first, end
        first, end = end, new_end
    return len(fixes), first, end


@kernel
def _label_start(pieces: Pieces, fix: Any, after: Any, work: Workspace) -> int:
    """Label the pieces near the first fix, and return how many there are.

    A start far behind the fix pays for its distance twice, so the circle lies towards the next fix.
    """
    east, north = after.x - fix.x, after.y - fix.y
    share = fix.sigma_m / max(math.sqrt(east * east + north * north), fix.sigma_m)
    x, y = fix.x + share * east, fix.y + share * north
    labels, piece = work.labels, pieces.piece
    radius_m = max(_START_SIGMAS * fix.sigma_m + SQUARE_M / 2, _LEAST_START_M)
    count = _gather(pieces, x, y, radius_m, labels)
    if not count:
        radius_m = (REACH_SIGMAS + END_SIGMAS) * fix.sigma_m + _LEAST_START_M
        count = _gather(pieces, fix.x, fix.y, radius_m, labels)
    for i in range(u4(count)):
        label, work.soon[i] = labels[i], i
        _reset(label, label.piece)
        label.total = emission(fix, nearest_on(piece[u4(label.piece)], fix.x, fix.y)[1])
    return count


@kernel
def _gather(pieces: Pieces, x: float, y: float, radius_m: float, labels: Labels) -> int:
    """Give a label to each piece within a radius that a route can start on. Count them."""
    piece, can_start = pieces.piece, pieces.can_start
    count, reach, most_m2 = 0, math.ceil(radius_m / SQUARE_M), f4(radius_m**2)
    for row in range(-reach, reach + 1):
        first, end = pieces_in_row(pieces.square, x, y, row, reach)
        for number in range(u4(first), u4(min(end, first + len(labels) // 2 - count))):
            east, north = _from_middle(piece[number], x, y)
            labels[u4(count)].piece = number
            count += (east * east + north * north < most_m2) & can_start[number]
    return count


@inlined
def _label_fix(
    pieces: Pieces,
    before: Any,
    fix: Any,
    turn_s: Floats,
    how: Beam,
    work: Workspace,
    count: int,
    first: int,
) -> tuple[int, int]:
    """Label one fix, from `first` on, given how many labels of the fix before are in the beam.

    Return the new end, and how many of the new labels are in the beam: none if memory ran out.
    """
    labels, _, label_of, likely, _ = work
    if first + count + _MOVES > len(labels):
        return first, 0
    per_s, elapsed_s = cost_per_s(before, fix), fix.time_s - before.time_s
    rate = how.rate * per_s
    goal = _Goal(fix.x, fix.y, fix.sigma_m, fix.weight, f4(rate), f4(rate / _GOAL_M_PER_S))
    end, floor = _carry_over(pieces.piece, goal, how.width, work, count, first)
    end, least, drive_s = _sweep(pieces, goal, turn_s, f4(how.width), work, first, end, floor)

    # The best place may be too far for the time. Then those that ignore the fix must be kept.
    least += how.rate * pace(drive_s, elapsed_s, per_s)
    count, most = 0, f4(least + _CARRIED_BEAMS * how.width)
    for i in range(u4(first), u4(end)):
        label = labels[i]
        label_of[u4(label.piece)], likely[u4(count)] = 0, i
        count += (label.is_waiting == 0) & (_cost_so_far(label) + label.least_emission <= most)
    for n in range(u4(count)):
        label = labels[likely[n]]
        label.total = nearest_on(pieces.piece[u4(label.piece)], goal.x, goal.y)[1]
    for n in range(u4(count)):  # two short loops overlap better than one long one
        label = labels[likely[n]]
        label.total = _cost_so_far(label) + emission(goal, label.total)
    for n in range(u4(count)):
        label = labels[likely[n]]
        label.total += how.rate * pace(label.drive_s, elapsed_s, per_s)
    return end, count


@inlined
def _carry_over(
    piece: Rows, goal: _Goal, beam: float, work: Workspace, count: int, first: int
) -> tuple[int, float]:
    """Open a label at each place that the fix before left likely. Also return the best outlook."""
    labels, _, label_of, likely, waiting = work
    least = f4(np.inf)
    for n in range(count):
        least = min(least, labels[likely[n]].total)
    kept, most = 0, least + f4(_CARRIED_BEAMS * beam)
    for n in range(count):
        i = likely[u4(kept)] = likely[n]
        kept += labels[i].total <= most
    floor = f4(np.inf)
    for n in range(kept):
        old, new = labels[likely[n]], labels[u4(first + n)]
        _open(new, old.piece, piece[u4(old.piece)], goal)
        new.way_in[STAYED] = likely[n]
        new.stayed_cost = old.total - least  # small costs stay precise
        label_of[u4(old.piece)] = waiting[n] = first + n
        new.is_waiting, floor = True, min(floor, new.stayed_cost + new.ahead)
    return first + kept, float(floor)


@inlined
def _sweep(
    pieces: Pieces,
    goal: _Goal,
    turn_s: Floats,
    beam: Any,
    work: Workspace,
    first: int,
    end: int,
    limit: Any,
) -> tuple[int, Any, Any]:
    """Spread from `first:end`. Return the new end, the least cost at the fix, and its driving time.

    Each round takes the labels whose outlook is within a rising limit, as they come. Few are
    reached again by a cheaper way, so that is quicker than a priority queue. Where memory runs
    out, the cost is minus infinity, which no label comes near.
    """
    labels, _, label_of, soon, later = work
    piece, move = pieces.piece, pieces.move
    least: Any = f4(np.inf)
    drive_s: Any = f4(0)
    later_count = end - first
    while later_count:
        limit = min(limit + f4(_ROUND_COST), least + beam)
        soon_count, later_count = _split(work, later_count, limit)
        if not soon_count and not limit < least + beam:
            break
        n = 0
        while n < soon_count:
            if max(end, soon_count) + _MOVES > len(labels):
                return end, f4(-np.inf), drive_s
            i, n = soon[u4(n)], n + 1
            here = labels[i]
            here.is_waiting, so_far, road = False, _cost_so_far(here), piece[u4(here.piece)]
            if so_far + here.least_emission < least:
                at_fix = so_far + emission(goal, nearest_on(road, goal.x, goal.y)[1])
                least, drive_s = min(least, at_fix), here.drive_s if at_fix < least else drive_s

            for m in range(u4(road.first_move), u4(road.end_move)):
                step, to = move[m], u4(move[m].to)
                cost = so_far + goal.per_s * (step.effort_s + f4(turn_s[u4(step.turn)]))
                j = label_of[to]
                if not j:
                    label_of[to] = j = u4(end)
                    _open(labels[j], to, piece[to], goal)
                    prefetch(move[u4(piece[to].first_move)])
                    labels[j].way_in[BEST], labels[j].best_cost, end = i, cost, end + 1
                elif not _offer(labels[j], i, cost):
                    continue
                there = labels[j]
                is_idle, is_soon = there.is_waiting == 0, cost + there.ahead <= limit
                there.drive_s, there.is_waiting = here.drive_s + step.drive_s, True
                soon[u4(soon_count)] = later[u4(later_count)] = j
                soon_count += is_idle & is_soon
                later_count += is_idle & (not is_soon)
    return end, least, drive_s


@inlined
def _split(work: Workspace, waiting: int, limit: float) -> tuple[int, int]:
    """Move the labels that are within a limit from `later` to `soon`. Return both counts."""
    labels, _, _, soon, later = work
    soon_count = later_count = 0
    for n in range(u4(waiting)):
        i = soon[u4(soon_count)] = later[u4(later_count)] = later[n]
        is_soon = _cost_so_far(labels[i]) + labels[i].ahead <= limit
        soon_count, later_count = soon_count + is_soon, later_count + (not is_soon)
    return soon_count, later_count


@inlined
def _open(label: Any, number: Any, piece: Any, goal: _Goal) -> None:
    """Start a piece's label. Ahead of it lies the way to the fix, or the cost of stopping short."""
    east, north = _from_middle(piece, goal.x, goal.y)
    middle_m = f4(math.sqrt(east * east + north * north))
    least_m = max(middle_m - piece.length_m / f4(2), f4(0))
    per_length = f4(1) / (piece.length_m + f4(1e-3))
    heading = (east * piece.dx + north * piece.dy) * per_length / (middle_m + f4(1))  # a cosine
    slower = min(max(piece.drive_s * per_length * f4(_GOAL_M_PER_S), f4(0.5)), f4(2)) - f4(1)
    way_m = least_m + slower * min(least_m, f4(_SAME_KIND_M))
    way_m += f4(_TURN_ROUND_M / 2) * (f4(1) - heading)
    _reset(label, number)
    label.least_emission = least_emission(goal, float(least_m))
    label.ahead = min(label.least_emission, goal.per_m * way_m)


@inlined
def _from_middle(piece: Any, x: float, y: float) -> tuple[Any, Any]:
    return f4(x) - piece.x - piece.dx / f4(2), f4(y) - piece.y - piece.dy / f4(2)


@inlined
def _offer(label: Any, before: int, cost: float) -> bool:
    """Note a move into a label, and tell whether it is now the cheapest way in."""
    if cost < label.best_cost:
        if before != label.way_in[BEST]:
            label.way_in[SECOND], label.second_cost = label.way_in[BEST], label.best_cost
        label.way_in[BEST], label.best_cost = before, cost
        return bool(cost < label.stayed_cost)
    if cost < label.second_cost and before != label.way_in[BEST]:
        label.way_in[SECOND], label.second_cost = before, cost
    return False
