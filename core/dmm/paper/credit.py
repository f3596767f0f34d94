"""What each of the decoder's choices did for a route's reward.

One reward for a whole route would blame each of a hundred choices for the mistakes of all the
others. But a trip's routes part and meet again, and so make a graph. A choice is followed by the
mean of the routes in that graph, so whatever happens after they have met cancels out.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ...base.arrays import Floats, Ints, owners_of
from ...roads.pieces import Pieces
from .decoding import Aligned, Routes
from .policy import keys_of

_ENDED = -1  # in the place of the junction that a choice leads to


class Forks(NamedTuple):
    """The choices to learn from: the start of each route, and then those where routes part."""

    junction: Ints  # of the latter, among the routes' links
    sequence: Ints
    state: Ints  # a number that the choices at one fork share
    sums: Floats  # along the mean of the trip's routes, if this choice were made


def credit_forks(pieces: Pieces, routes: Routes, aligned: Aligned, shares: Floats) -> Forks:
    """Find the forks of some routes, given what each of their aligned pieces adds to the sums."""
    count, links = len(routes.sequence), len(routes.entry)
    on_link = _links_of(pieces, routes, aligned)
    sequence = routes.sequence[np.r_[:count, owners_of(routes.start)]]
    state = np.r_[routes.sequence, len(sequence) + _states(pieces, routes, aligned, on_link)]
    _, first, state = np.unique(state, return_index=True, return_inverse=True)
    leads_to = np.r_[routes.start[:-1], 1 : links + 1]
    leads_to[count + routes.start[1:] - 1] = _ENDED
    goes_on = leads_to != _ENDED

    # A state's value is the mean, over its choices, of the next link's sums and the next value.
    gained = (_by_group(on_link, links) @ shares)[leads_to] * goes_on[:, None]
    onward = sparse.diags_array(goes_on * 1.0) @ _by_group(state[count:][leads_to], len(first)).T
    mean = sparse.diags_array(1 / np.bincount(state)) @ _by_group(state, len(first))
    value = splu((sparse.eye_array(len(first)) - mean @ onward).tocsc()).solve(mean @ gained)
    whole = value[state[np.searchsorted(routes.sequence, sequence)]]
    sums = whole + gained + onward @ value - value[state]

    taken = np.where(goes_on, routes.entry[leads_to], _ENDED)
    is_fork = np.bincount(state, taken != taken[first][state]) > 0
    junction = np.flatnonzero(is_fork[state[count:]])
    kept = np.r_[:count, count + junction]
    return Forks(junction, sequence[kept], np.unique(state[kept], False, True)[1], sums[kept])


def _by_group(group: Ints, count: int) -> sparse.csr_array:
    """Return the matrix that adds up values by their groups, of which there are so many."""
    places = group, np.arange(len(group))
    return sparse.csr_array((np.ones(len(group)), places), (count, len(group)))


def _links_of(pieces: Pieces, routes: Routes, aligned: Aligned) -> Ints:
    """Return each aligned piece's place among the routes' links, which may begin earlier."""
    piece, begins, route = aligned.pieces["piece"], aligned.start[:-1], owners_of(aligned.start)
    is_same = pieces.link[routes.entry] == pieces.link[piece[begins]][owners_of(routes.start)]
    first = np.flatnonzero(is_same)
    first = first[np.searchsorted(first, routes.start[:-1])]
    entered = np.cumsum(pieces.from_m[piece] == 0)
    return np.asarray(entered + (first - entered[begins])[route])


def _states(pieces: Pieces, routes: Routes, aligned: Aligned, on_link: Ints) -> Ints:
    """Number the junctions. Routes meet at the end of one link, with the same fixes behind them.

    A second pass is another state, or a loop would earn the same road twice.
    """
    route, link = owners_of(routes.start), pieces.link[routes.entry]
    seen = np.zeros(len(link), np.int64)
    np.maximum.at(seen, on_link, aligned.pieces["seen"])
    passed = np.maximum.accumulate(keys_of(route, seen)) - (route << 32)
    is_again = np.ones(len(link), np.int64)
    is_again[np.unique(keys_of(route, link), return_index=True)[1]] = 0
    stage = np.unique(keys_of(routes.sequence[route], 2 * passed + is_again), False, True)[1]
    return np.unique(keys_of(stage, link), return_inverse=True)[1]
