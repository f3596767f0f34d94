"""Sequences: the fixes that the paper's model reads, and in training its label."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...base.arrays import Bools, Ints, Rows, ranges_of, starts_of
from ...base.buffers import appended
from ...base.kernels import kernel
from ...inputs.towers import Cells
from ...roads.network import Network
from ...search.fixes import FIX, Fixes, Sightings, make_fixes, on_the_map, with_ends_pushed_out
from ...search.matcher import sightings_of
from ...search.routes import TRIP
from ...tracks.drives import Outcome
from ...tracks.trips import Trips
from ..features import RecordCells, contexts_of, describe_fixes, sites_of
from ..graphs import FIX_INPUT


class Sequences(NamedTuple):
    """Stretches of trips, each of two or more fixes. The tables are flat layouts."""

    sizes: Ints  # (sequences, 2): of the fixes and their inputs, and of the label
    trip: Ints
    fixes: Fixes
    inputs: Rows
    label: NDArray[Any]  # its pieces in the order driven; or, to refine on, its line's vertices

    @classmethod
    def joined(cls, parts: Sequence["Sequences"]) -> "Sequences":
        """Put sequences one after the other."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def fix_start(self) -> Ints:
        """Return the flat layout of the fixes."""
        return starts_of(self.sizes[:, 0])

    def label_start(self) -> Ints:
        """Return the flat layout of the labels."""
        return starts_of(self.sizes[:, 1])

    def take(self, which: Ints, skipped: Ints | int = 0) -> "Sequences":
        """Return the sequences with these numbers, less so many of their first fixes."""
        sizes = self.sizes[which]
        sizes[:, 0] -= skipped
        fix = ranges_of(self.fix_start()[which] + skipped, sizes[:, 0])
        label = self.label[ranges_of(self.label_start()[which], sizes[:, 1])]
        return Sequences(
            sizes, self.trip[which], self.fixes.take(fix), self.inputs.take(fix), label
        )


class SequenceReader:
    """Turns trips into sequences on one network's map."""

    def __init__(self, network: Network, cells: Cells, used: Bools) -> None:
        self._network, self._sites = network, sites_of(cells, used, network.projection)

    def read(self, trips: Trips) -> tuple[Sequences, Rows]:
        """Return the drives' sequences, and what becomes of each trip if it gets no route."""
        results = np.zeros(len(trips.outcome), TRIP)
        results["outcome"] = trips.outcome
        cells = RecordCells(trips.cell.astype(np.int64, copy=False), self._sites)
        seen, square = sightings_of(trips, self._network), self._network.pieces.square
        trip, size, fixes, inputs = _read(trips.start, seen, cells, square, results)
        sizes = np.column_stack([size, np.zeros_like(size)])
        return Sequences(sizes, trip, fixes, inputs, np.zeros(0, np.int64)), results


@kernel
def _read(
    start: Ints, seen: Sightings, cells: RecordCells, square: Ints, results: Rows
) -> tuple[Ints, Ints, Fixes, Rows]:
    trips, sizes = np.empty(start[-1], np.int64), np.empty(start[-1], np.int64)
    all_fixes, inputs = np.empty(0, FIX), np.empty(0, FIX_INPUT)
    count = used = len(inputs)
    for number, trip in enumerate(results):
        first, end = start[number], start[number + 1]
        if trip.outcome != Outcome.MATCHED.value:
            continue
        if end - first < 2:
            trip.outcome = (Outcome.ONE_RECORD if end > first else Outcome.NO_USABLE_RECORDS).value
            continue
        every_fix = make_fixes(seen, first, end)
        fixes, stretch_ends = on_the_map(every_fix, square)
        at_rest = len(every_fix) == len(fixes) == 1
        trip.outcome = (Outcome.SEEN_IN_ONE_PLACE if at_rest else Outcome.NO_ROADS_NEARBY).value
        trip.leaves_map = len(stretch_ends) != 1 or fixes[0].first > first or fixes[-1].end < end
        begin = 0
        for stretch_end in stretch_ends:
            if stretch_end - begin > 1:
                own = with_ends_pushed_out(fixes[begin:stretch_end])
                described = describe_fixes(own, contexts_of(own, cells.cell), seen, cells.sites)
                inputs, _ = appended(inputs, used, described)
                all_fixes, used = appended(all_fixes, used, own)
                trips[count], sizes[count], count = number, len(own), count + 1
            begin = stretch_end
    return trips[:count], sizes[:count], all_fixes[:used], inputs[:used]
