"""DMM as jobs use it: the network chooses among the paths that the search proposes."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats, Ints, Rows
from ..base.buffers import appended
from ..base.kernels import borrowed, kernel
from ..base.progress import Report
from ..inputs.towers import Cells
from ..learning.devices import CPU, torch_threads
from ..search.ends import with_likely_ends
from ..search.lattice import Workspace
from ..search.legs import driven_m, shortest_m
from ..search.paths import first_path, path_of
from ..search.routes import LEG, Matches
from ..search.trip import Found, Task, lay_route
from ..tracks.trips import Trips
from .cell_vectors import look_up
from .graphs import Graphs
from .model_file import Model
from .policy import Policy
from .proposer import Proposer

_NEW_END = 0.35  # the chance that road was driven which only the redrawn ends have


class _ChosenPaths(NamedTuple):
    """The flat layout of the chosen paths' arc pieces, and the confidence in each."""

    start: Ints
    steps: Rows
    confidence: Floats


class Dmm:
    """Matches trips to one network, with one model."""

    def __init__(self, proposer: Proposer, model: Model, cells: Cells, used: Bools) -> None:
        vectors, self.cell_counts = look_up(model.cells, cells, used)
        self.proposer, self.policy = proposer, Policy(model, vectors, CPU)
        self._redraws_ends = model.redraws_ends
        with torch_threads(1):  # a batch of no trips, which loads the other kernels, skips these
            self.policy.predict(Graphs.smallest())

    def match(self, trips: Trips, report: Report = lambda share: None) -> Matches:
        """Match the trips that are drives. `report` is told the share of them that is done."""

        def choose(task: Task, found: Found, work: Workspace) -> tuple[Rows, Rows]:
            graphs = self.proposer.graphs(trips, task, found, work)
            prediction = self.policy.predict(graphs)
            paths = _ChosenPaths(prediction.start, prediction.pieces, prediction.confidence)
            return found.routes, _follow_paths(task, found, paths, self._redraws_ends, work.slot)

        with torch_threads(1):  # each of our own threads has a batch, which scales better
            return self.proposer.match(trips, report, choose)


@kernel
def _follow_paths(
    task: Task, found: Found, paths: _ChosenPaths, redraws_ends: bool, slot: Ints
) -> Rows:
    """Make a route of each chosen path, or of the search's if that is too short. Return the legs.

    The search's paths all stop short, so the ends are drawn afresh, as those of its own route are.
    """
    task, legs = borrowed(task), np.empty(0, LEG)
    count = first_fix = first_step = len(legs)
    for n, route in enumerate(found.routes):
        fixes = found.fixes[first_fix : first_fix + route.fixes]
        first, end = paths.start[n], paths.start[n + 1]
        short, sure = path_of(paths.steps[first:end]), paths.confidence[first:end]
        if driven_m(task.pieces, short, fixes) < shortest_m(fixes):
            chosen, short = short.piece, first_path(found.steps[first_step:], len(fixes))
            sure = _carried_over(sure, chosen, short.piece, slot)
        path, placed = short, fixes
        if redraws_ends:
            path, placed = with_likely_ends(
                task.pieces, task.moves, task.turn_s, task.seen, short, fixes, slot
            )
            sure = _carried_over(sure, short.piece, path.piece, slot)
        legs, count = appended(legs, count, lay_route(task, path, placed, fixes, sure, route))
        first_fix, first_step = first_fix + route.fixes, first_step + route.steps
    return legs[:count]


@kernel
def _carried_over(confidence: Floats, old: Ints, new: Ints, slot: Ints) -> Floats:
    """Return the confidence in each piece of a new path, given that in an old one's."""
    for position, piece in enumerate(old):
        slot[piece] = position
    carried = np.full(len(new), _NEW_END)
    for n, piece in enumerate(new):
        if slot[piece] < len(old) and old[slot[piece]] == piece:
            carried[n] = confidence[slot[piece]]
    return carried
