"""DMM as jobs use it: the network chooses among the paths that the search proposes."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats, Ints, Rows
from ..base.buffers import appended
from ..base.kernels import kernel
from ..base.progress import Report
from ..inputs.towers import Cells
from ..learning.devices import CPU, torch_threads
from ..search.ends import with_likely_ends
from ..search.lattice import Workspace
from ..search.legs import doubts, lengths_m, make_legs, make_schedule, shortest_m, snap_records
from ..search.paths import path_of
from ..search.routes import LEG, Matches
from ..search.trip import Found, Task
from ..tracks.trips import Trips
from .cell_vectors import look_up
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
    """Put each chosen path in place of the search's route, and return the legs.

    The search's paths all stop short, so the ends are drawn afresh, as those of its own route are.
    """
    pieces, time_s, legs = task.pieces, task.seen.time_s, np.empty(0, LEG)
    count = first_fix = first_leg = len(legs)
    for n, route in enumerate(found.routes):
        fixes = found.fixes[first_fix : first_fix + route.fixes]
        own = found.legs[first_leg : first_leg + route.legs]
        first_fix, first_leg = first_fix + route.fixes, first_leg + route.legs
        first, end = paths.start[n], paths.start[n + 1]
        path, placed, sure = path_of(paths.steps[first:end]), fixes, paths.confidence[first:end]
        if redraws_ends:
            short = path.piece
            path, placed = with_likely_ends(
                pieces, task.moves, task.turn_s, task.seen, path, fixes, slot
            )
            sure = _carried_over(sure, short, path.piece, slot)
        schedule = make_schedule(pieces, path, placed, time_s)
        chosen = make_legs(pieces, path, schedule, sure, doubts(pieces, path, fixes, time_s))
        length_m, right_m = lengths_m(chosen)
        if length_m >= shortest_m(fixes):
            own, route.legs, route.confidence = chosen, len(chosen), right_m / length_m
            snap_records(pieces, path, schedule, fixes, time_s, task.snaps)
        legs, count = appended(legs, count, own)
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
