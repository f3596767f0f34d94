"""Reading the best path out of the lattice, and how far its rivals agree with it."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..kernels import kernel
from .lattice import NONE, Labels, Workspace, cheapest_way_in, random_way_in

_RIVALS = 16
_TEMPERATURE = 0.6  # below 1, because the lattice counts near copies of a route as separate routes


class Path(NamedTuple):
    """Pieces in the order driven, and which of them the trip was on at each fix."""

    piece: Ints
    at_fix: Ints


@kernel
def best_path(labels: Labels, first: int, end: int, fixes: int) -> Path:
    """Follow the cheapest ways back from the best of the last fix's labels, `first:end`."""
    i, count = NONE, 0
    for j in range(first, end):
        if i == NONE or labels[j].total < labels[i].total:
            i = j
    backwards, from_end = np.empty(end, np.int32), np.zeros(fixes, np.int64)
    while i != NONE:
        before = cheapest_way_in(labels[i])
        if before != NONE and before == labels[i].stayed:
            fixes -= 1
            from_end[fixes - 1] = count
        else:
            backwards[count] = labels[i].piece
            count += 1
        i = before
    return Path(backwards[:count][::-1], count - 1 - from_end)


@kernel
def agreement(path: Path, work: Workspace, first: int, end: int) -> Floats:
    """Return, for each piece of the path, the share of randomly drawn routes that use it."""
    labels, slot = work.labels, work.slot
    for position, piece in enumerate(path.piece):
        slot[piece] = position
    votes, last_voter = np.zeros(len(path.piece)), np.full(len(path.piece), NONE)
    totals = _totals(labels, first, end)
    likelihood = np.cumsum(np.exp((totals.min() - totals) / _TEMPERATURE))
    for rival in range(_RIVALS):
        i = first + int(np.searchsorted(likelihood, (rival + 0.5) / _RIVALS * likelihood[-1]))
        while i != NONE:
            piece = labels[i].piece
            position = slot[piece]
            if position < len(votes) and path.piece[position] == piece:
                votes[position] += last_voter[position] != rival
                last_voter[position] = rival
            i = random_way_in(labels[i], _TEMPERATURE)
    shares: Floats = votes[slot[path.piece]] / _RIVALS
    return shares


@kernel
def _totals(labels: Labels, first: int, end: int) -> Floats:
    totals = np.empty(end - first)
    for i in range(first, end):
        totals[i - first] = labels[i].total
    return totals
