"""The two matchers that are compared, their routes, and other routes that a case could take."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
from numpy.random import Generator

from ..base.arrays import Floats, Ints, Rows, starts_of
from ..base.kernels import kernel
from ..base.options import MatchOptions
from ..dmm.factory import build_matcher
from ..dmm.graphs import Graphs, Paths, Rivals, best_paths
from ..dmm.model_file import SHIPPED, read_model
from ..dmm.proposer import Proposal, Proposer
from ..dmm.rewards import add_terms, observed_in, terms_of
from ..parameters import SEARCH
from ..roads.network import Network
from ..roads.pieces import Pieces
from ..search.fixes import Fixes
from ..search.legs import make_legs, make_schedule
from ..search.matcher import BEAM
from ..search.paths import path_of
from ..search.routes import Matches
from ..tracks.footprints import Coverage
from ..tracks.trips import Trips

if TYPE_CHECKING:
    from ..dmm.matcher import Dmm  # which imports torch
    from ..dmm.paper.matcher import PaperDmm

_MOST = 12  # for each case
_DRAWS = 40
_SHAKE = 0.4  # the spread of what is added to an arc's cost
# What each term adds to the cost: offset, offset by speed, a turn and a U-turn.
_LEANINGS = np.array(
    [
        [0, 0, 0, 0],
        [8, 0, 0, 0],
        [8, -0.8, 0, 0],
        [0, 0, 3, 3],
        [0, 0, 0, 20],
        [2, -0.16, 1, 4],
        [0, 0, -0.4, 0],
        [0, 0, 0, -2],
    ]
)


class CaseRoutes(NamedTuple):
    """Some routes of the cases: any number for each."""

    trip: Ints
    sizes: Ints  # in legs
    legs: Rows
    terms: Floats  # (routes, 4)
    observed: Floats  # (routes, 3)

    @classmethod
    def joined(cls, parts: Iterable["CaseRoutes"]) -> "CaseRoutes":
        """Put routes one after the other."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def start(self) -> Ints:
        """The flat layout of the legs."""
        return starts_of(self.sizes)


class Side:
    """The search, or DMM with a model."""

    def __init__(
        self, model: Path | str | None, network: Network, coverage: Coverage, options: MatchOptions
    ) -> None:
        """`model` is as the parameter gives it."""
        stored = None if model == SEARCH else read_model(Path(model or SHIPPED))
        self.matcher = build_matcher(network, stored, coverage, options)[0]
        self._choose: Callable[[Graphs], Paths] = _only_paths
        self._is_paper = bool(stored and stored.architecture == "paper")
        if stored and not self._is_paper:
            dmm = cast("Dmm", self.matcher)
            self._proposer = dmm.proposer
            self._choose = lambda graphs: dmm.policy.predict(graphs).paths
        else:
            one_path = Rivals(paths=1, beam=BEAM.width)  # a graph of the search's own route
            self._proposer = Proposer(network, coverage.cells, coverage.used, options, one_path)

    def routes(self, trips: Trips, matches: Matches) -> CaseRoutes:
        """Measure the routes that this side has found for the trips."""
        trip, sizes = matches.routes["trip"], matches.routes["legs"]
        if self._is_paper:
            return CaseRoutes(
                trip, sizes, matches.legs, *cast("PaperDmm", self.matcher).measure(trips)[1:]
            )
        graphs = add_terms(self._proposer.network, Proposal.joined(self._proposer.propose(trips)))
        terms = terms_of(graphs, self._choose(graphs))
        return CaseRoutes(trip, sizes, matches.legs, terms, observed_in(graphs))


def _only_paths(graphs: Graphs) -> Paths:
    return best_paths(graphs.wiring(), np.zeros(len(graphs.arc_pieces)), np.zeros(len(graphs.arcs)))


def alternatives(proposer: Proposer, trips: Trips, known: CaseRoutes, rng: Generator) -> CaseRoutes:
    """Return routes that differ from each other and from those known, in more than their ends.

    They are paths through the trip's choice graph, for the panel to rank by any weights. Each is
    the cheapest once the search's costs lean towards one reward, or are shaken at random.
    """
    proposal = Proposal.joined(proposer.propose(trips))
    graphs, pieces = add_terms(proposer.network, proposal), proposer.network.pieces
    wiring, observed = graphs.wiring(), observed_in(graphs)
    fixes = np.split(proposal.fixes, graphs.start("fixes")[1:-1])
    seen: list[set[bytes]] = [set() for _ in trips.outcome]
    for trip, first, size in zip(known.trip, known.start, known.sizes, strict=False):
        seen[trip].add(_middle(known.legs[first : first + size]))
    room = np.full(len(seen), _MOST)
    is_whole = np.isin(proposal.trip, np.flatnonzero(np.bincount(proposal.trip) == 1))

    found = [CaseRoutes._make(values[:0] for values in known)]
    for cost in _costs(graphs, rng):
        paths = best_paths(wiring, np.zeros(len(graphs.arc_pieces)), -cost)
        terms, (start, arc_piece) = terms_of(graphs, paths), paths.arc_pieces(wiring)
        for n in np.flatnonzero(is_whole & (room[proposal.trip] > 0)):
            steps, trip = graphs.arc_pieces[arc_piece[start[n] : start[n + 1]]], proposal.trip[n]
            legs = _legs(pieces, steps, fixes[n], trips.time_s)
            if len(legs) and _middle(legs) not in seen[trip]:
                seen[trip].add(_middle(legs))
                room[trip] -= 1
                sizes = np.array([len(legs)])
                found.append(CaseRoutes(trip[None], sizes, legs, terms[[n]], observed[[n]]))
    return CaseRoutes.joined(found)


def _costs(graphs: Graphs, rng: Generator) -> Iterator[Floats]:
    cost, terms = graphs.arcs["cost"], graphs.arcs["terms"]
    for draw in range(_DRAWS):
        shaken = rng.normal(cost, _SHAKE * (draw >= len(_LEANINGS)))
        yield shaken + terms @ _LEANINGS[draw % len(_LEANINGS)]


def _middle(legs: Rows) -> bytes:
    return legs["link"][1:-1].tobytes()


@kernel
def _legs(pieces: Pieces, steps: Rows, fixes: Fixes, time_s: Floats) -> Rows:
    path, none = path_of(steps), np.zeros(len(steps))
    return make_legs(pieces, path, make_schedule(pieces, path, fixes, time_s), none, none)
