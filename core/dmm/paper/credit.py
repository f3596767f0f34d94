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
from .decoding import Aligned, Drawn, Routes
from .policy import keys_of

_ENDED = -1  # in the place of the junction that a choice leads to


class CreditedForks(NamedTuple):
    """The choices to learn from: the start of each route, and then those where routes part."""

    junction: Ints  # of the latter, among the routes' links
    sequence: Ints
    fork: Ints  # a number that the choices at one fork share
    sums: Floats  # along the mean of the trip's routes, if this choice were made


def credit_forks(pieces: Pieces, drawn: Drawn, aligned: Aligned, shares: Floats) -> CreditedForks:
    """Find the forks of some routes, given what each of their aligned pieces adds to the sums."""
    routes = drawn.routes
    count, links = len(routes.sequence), len(routes.entry)
    sequence = routes.sequence[np.r_[:count, owners_of(routes.start)]]
    state = np.r_[2 * routes.sequence, 2 * drawn.visit + _is_again(routes)]
    _, first, state = np.unique(state, return_index=True, return_inverse=True)
    leads_to = np.r_[routes.start[:-1], 1 : links + 1]
    leads_to[count + routes.start[1:] - 1] = _ENDED

    # A choice earns the link behind it, since to end there cuts that link, and the next value.
    earned = _by_group(count + _links_of(pieces, routes, aligned), count + links) @ shares
    onward = _by_group(state[count:][leads_to], len(first)).T
    onward = sparse.diags_array(1.0 * (leads_to != _ENDED)) @ onward
    mean = sparse.diags_array(1 / np.bincount(state)) @ _by_group(state, len(first))
    value = splu((sparse.eye_array(len(first)) - mean @ onward).tocsc()).solve(mean @ earned)
    whole = value[state[np.searchsorted(routes.sequence, sequence)]]
    sums = whole + earned + onward @ value - value[state]

    choice = np.r_[drawn.first_choice, drawn.choice]
    is_fork = np.bincount(state, choice != choice[first][state]) > 0
    junction = np.flatnonzero(is_fork[state[count:]])
    kept = np.r_[:count, count + junction]
    fork = np.unique(state[kept], return_inverse=True)[1]
    return CreditedForks(junction, sequence[kept], fork, sums[kept])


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


def _is_again(routes: Routes) -> Ints:
    """Return 1 for each second pass of a link. Were it the same state, a loop would earn twice."""
    is_again = np.ones(len(routes.entry), np.int64)
    is_again[np.unique(keys_of(owners_of(routes.start), routes.entry), return_index=True)[1]] = 0
    return is_again
