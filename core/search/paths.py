"""Reading the best path out of the lattice, and how far its rivals agree with it."""

import math
from typing import NamedTuple

import numpy as np

from ..base.arrays import Floats, Ints, Rows
from ..base.buffers import with_room
from ..base.kernels import inlined, kernel
from .lattice import NONE, STAYED, Labels, Workspace, cheapest_way_in, random_way_in

# A piece of a path, and how many fixes the trip has passed by its end. Only a path's last step has
# passed them all, so one array can hold many paths.
STEP = np.dtype([("piece", "i4"), ("seen", "i4")])

_RIVALS = 16
_NEGLIGIBLE = 7.0  # a cost that leaves a chance in a thousand
_TEMPERATURE = 0.6  # below 1, because the lattice counts near copies of a route as separate routes


class RoadPath(NamedTuple):
    """Pieces in the order driven, and which of them the trip was on at each fix."""

    piece: Ints
    at_fix: Ints


class Sampling(NamedTuple):
    """How many paths to draw from a lattice for another matcher, and how far they may stray."""

    paths: int
    temperature: float


class Chance(NamedTuple):
    """The noise that paths are drawn with, and where in it one route starts."""

    noise: Floats
    draw: int


@kernel
def best_path(labels: Labels, first: int, end: int, fixes: int) -> RoadPath:
    """Follow the cheapest ways back from the best of the last fix's labels, `first:end`."""
    i, count = _best_end(labels, first, end), 0
    backwards, from_end = np.empty(end, np.int32), np.zeros(fixes, np.int64)
    while i != NONE:
        before = cheapest_way_in(labels[i])
        if before != NONE and before == labels[i].way_in[STAYED]:
            fixes -= 1
            from_end[fixes - 1] = count
        else:
            backwards[count] = labels[i].piece
            count += 1
        i = before
    return RoadPath(backwards[:count][::-1].copy(), count - 1 - from_end)


@kernel
def agreement(path: RoadPath, work: Workspace, first: int, end: int, chance: Chance) -> Floats:
    """Return, for each piece of the path, the share of randomly drawn routes that use it."""
    labels, voters, (noise, draw) = work.labels, work.slot, chance  # a bit for each rival
    for piece in path.piece:
        voters[piece] = 0
    rivals, walking = _drawn_ends(labels, first, end, _RIVALS, _TEMPERATURE), True
    while walking:  # side by side, so that the processor need not wait for each step
        walking = False
        for rival in range(_RIVALS):
            if rivals[rival] >= 0:
                label = labels[rivals[rival]]
                voters[np.uint32(label.piece)] |= 1 << rival
                rivals[rival] = random_way_in(label, noise, draw, _TEMPERATURE)
                draw, walking = draw + 1, True
    shares = np.zeros(len(path.piece))
    for n, piece in enumerate(path.piece):
        votes = 0
        for rival in range(_RIVALS):
            votes += voters[piece] >> rival & 1
        shares[n] = votes / _RIVALS
    return shares


@kernel
def draw_paths(
    labels: Labels, first: int, end: int, fixes: int, how: Sampling, chance: Chance
) -> Rows:
    """Return the steps of the best path and of random ones, each from its end to its start."""
    starts = _drawn_ends(labels, first, end, how.paths, how.temperature)
    starts[0] = _best_end(labels, first, end)
    steps, count, number = np.empty(128 * how.paths, STEP), min(fixes, 0), 0
    while number < how.paths:
        temperature = how.temperature if number else 0.0
        size = _walk(
            labels,
            starts[number],
            fixes,
            temperature,
            chance.noise,
            chance.draw + count,
            steps[count:],
        )
        if size:
            count, number = count + size, number + 1
        else:
            steps = with_room(steps, len(steps) + 1)
    return steps[:count]


@inlined
def _walk(
    labels: Labels, i: int, fixes: int, temperature: float, noise: Floats, draw: int, steps: Rows
) -> int:
    """Write down one way back from a label. Return its steps, or 0 if there is no room for them."""
    count, seen, is_new = 0, fixes, True
    while i >= 0:
        if count == len(steps):
            return 0
        label, step = labels[i], steps[count]
        step.piece, step.seen = label.piece, seen  # written over, unless the piece is new
        count, seen = count + is_new, min(seen, fixes - 1)
        i, draw = random_way_in(label, noise, draw, temperature), draw + 1
        is_new = i != label.way_in[STAYED]
        seen -= not is_new
    return count


@kernel
def path_of(steps: Rows) -> RoadPath:
    """Return the path of these steps, which are in the order driven."""
    piece, at_fix = np.empty(len(steps), np.int32), np.empty(steps[-1].seen, np.int64)
    passed = 0
    for n, step in enumerate(steps):
        piece[n] = step.piece
        at_fix[passed : step.seen], passed = n, step.seen
    return RoadPath(piece, at_fix)


@kernel
def first_path(steps: Rows, fixes: int) -> RoadPath:
    """Return the first of some drawn paths, which is the best."""
    end = 1
    while end < len(steps) and steps[end].seen < fixes:
        end += 1
    return path_of(steps[:end][::-1])


@inlined
def _best_end(labels: Labels, first: int, end: int) -> int:
    best, least = first, labels[first].total
    for i in range(first, end):
        if labels[i].total < least:
            best, least = i, labels[i].total
    return best


@kernel
def _drawn_ends(labels: Labels, first: int, end: int, count: int, temperature: float) -> Ints:
    """Choose labels of the last fix by their probability, evenly rather than at random."""
    least, likelihood = labels[_best_end(labels, first, end)].total, np.zeros(end - first + 1)
    for n in range(end - first):
        excess = (labels[first + n].total - least) / temperature
        likelihood[n + 1] = likelihood[n] + (math.exp(-excess) if excess < _NEGLIGIBLE else 0.0)
    ends, n = np.empty(count, np.int64), 0
    for drawn in range(count):
        while likelihood[n + 1] < (drawn + 0.5) / count * likelihood[-1]:
            n += 1
        ends[drawn] = first + n
    return ends
