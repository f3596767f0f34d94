"""From trips to their choice graphs."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..base.arrays import Bools, Ints
from ..base.buffers import appended
from ..base.kernels import borrowed, kernel
from ..base.options import MatchOptions
from ..inputs.towers import Cells
from ..roads.classes import RANKS
from ..roads.network import Network
from ..search.fixes import Fixes, Sightings
from ..search.lattice import Workspace
from ..search.matcher import Search
from ..search.model import Beam
from ..search.paths import Sampling
from ..search.trip import Found, Task
from ..tracks.footprints import Coverage, aims_deg
from ..tracks.trips import Trips
from .features import (
    RankedPieces,
    RecordCells,
    contexts_of,
    describe_arcs,
    describe_fixes,
    sites_of,
)
from .graph_builder import build_graph
from .graphs import ARC, ARC_PIECE, FIX_INPUT, FORK, PASSING, STRETCH, Graphs, Rivals

_TEMPERATURE = 0.75
_USUAL = Rivals()
_CHUNK = 192  # trips. Each call of the network costs milliseconds, and larger ones miss the cache


class Proposal(NamedTuple):
    """Some routes' graphs, with the trip of each and the fixes of all."""

    trip: Ints
    graphs: Graphs
    fixes: Fixes

    @classmethod
    def joined(cls, parts: Iterable["Proposal"]) -> "Proposal":
        """Put proposals one after the other."""
        trip, graphs, fixes = zip(*parts, strict=True)
        return cls(np.concatenate(trip), Graphs.joined(graphs), np.concatenate(fixes))


def towers_as_served(coverage: Coverage) -> Cells:
    """Return the towers that the network is shown: a learned cell's is amid its footprint.

    The network knows that a phone is near its mast, and would pull such a cell back there. A cell
    with an azimuth keeps its mast, since learning moves it little and the aim still tells much.
    """
    has_no_aim = np.isnan(aims_deg(coverage.table))
    return coverage.centred(coverage.was_lost | (coverage.is_learned & has_no_aim))


class Proposer(Search):
    """A search that keeps the alternatives to each route."""

    def __init__(
        self,
        network: Network,
        cells: Cells,
        used: Bools,
        options: MatchOptions,
        rivals: Rivals = _USUAL,
    ) -> None:
        beam, sampling = Beam(rivals.beam, rate=1.0), Sampling(rivals.paths, _TEMPERATURE)
        super().__init__(network, options, beam, sampling)
        self._at_merges = rivals.forks_at_merges
        rank = RANKS[network.links.road_class]
        self._roads = RankedPieces(network.pieces, self._turn_s, rank)
        self._sites = sites_of(cells, used, network.projection)

    def propose(self, trips: Trips) -> Iterator[Proposal]:
        """Yield the graphs of the trips' routes, a chunk at a time."""

        def finish(task: Task, found: Found, work: Workspace) -> Proposal:
            graphs = self.graphs(trips, task, found, work)
            return Proposal(found.routes["trip"], graphs, found.fixes)

        return self._each(self._task(trips), self._chunks(trips), finish)

    def graphs(self, trips: Trips, task: Task, found: Found, work: Workspace) -> Graphs:
        """Join and describe the paths that were drawn for a chunk."""
        cells = RecordCells(trips.cell.astype(np.int64, copy=False), self._sites)
        return _make_graphs(self._roads, task.seen, cells, found, work.slot, self._at_merges)

    def _chunk_count(self, drives: int) -> int:
        # Not by the number of threads: a batch's size can change the last bit of a sum.
        return -(-drives // _CHUNK)


@kernel
def _make_graphs(
    roads: RankedPieces,
    seen: Sightings,
    cells: RecordCells,
    found: Found,
    slot: Ints,
    at_merges: bool,
) -> Graphs:
    roads, seen, cells = borrowed(roads), borrowed(seen), borrowed(cells)
    sizes = np.empty((len(found.routes), 6), np.int64)
    fix_inputs, forks, arcs = np.empty(0, FIX_INPUT), np.empty(0, FORK), np.empty(0, ARC)
    arc_pieces = np.empty(0, ARC_PIECE)
    stretches = np.empty(0, STRETCH)
    passings = np.empty(0, PASSING)
    used, first_step = np.zeros(6, np.int64), 0
    for number, route in enumerate(found.routes):
        fixes = found.fixes[used[0] : used[0] + route.fixes]
        steps = found.steps[first_step : first_step + route.steps]
        graph = build_graph(roads.pieces, fixes, steps, slot, at_merges)
        contexts = contexts_of(fixes, cells.cell)
        described = describe_fixes(fixes, contexts, seen, cells.sites)
        own_stretches, own_passings = describe_arcs(roads, fixes, contexts, cells.sites, graph)
        before, first_step = used.copy(), first_step + route.steps
        fix_inputs, used[0] = appended(fix_inputs, used[0], described)
        forks, used[1] = appended(forks, used[1], graph.forks)
        arcs, used[2] = appended(arcs, used[2], graph.arcs)
        arc_pieces, used[3] = appended(arc_pieces, used[3], graph.arc_pieces)
        stretches, used[4] = appended(stretches, used[4], own_stretches)
        passings, used[5] = appended(passings, used[5], own_passings)
        for table in range(6):
            sizes[number, table] = used[table] - before[table]
    return Graphs(
        sizes,
        fix_inputs[: used[0]],
        forks[: used[1]],
        arcs[: used[2]],
        arc_pieces[: used[3]],
        stretches[: used[4]],
        passings[: used[5]],
    )
