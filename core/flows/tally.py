"""Adding up figures by key, and telling whether enough distinct people are behind each.

A bin remembers only its first few people. That is enough to know whether it has so many, also after
bins are merged, so shares of the work can be tallied apart.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..kernels import kernel

_SCATTER = 0x2545F4914F6CDD1D  # odd, with its bits well mixed


class Bins(NamedTuple):
    """Sums by key."""

    key: Ints
    sums: Floats  # (bins, figures). The first counts what was added
    people: Ints  # (bins, at most the fewest that may be shown), numbered from 1, then zeros

    @classmethod
    def of(cls, key: Ints, person: Ints, *figures: Floats) -> "Bins":
        """Make a bin of each observation."""
        sums = np.column_stack([np.ones(len(key)), *figures])
        return cls(key.astype(np.int64, copy=False), sums, person.astype(np.int32)[:, None])

    def take(self, which: Ints | Bools) -> "Bins":
        """Return some of them."""
        return Bins._make(values[which] for values in self)

    @property
    def is_full(self) -> Bools:
        """Whether each bin of a tally has enough people."""
        return self.people[:, -1] > 0


class Tally:
    """A hash table of bins."""

    def __init__(self, figures: int, fewest: int) -> None:
        self._bins = Bins(
            np.zeros(0, np.int64), np.zeros((0, 1 + figures)), np.zeros((0, fewest), np.int32)
        )
        self._row, self._count = np.zeros(0, np.int32), 0

    def add(self, bins: Bins) -> None:
        """Merge bins into those of the same key."""
        if (needed := self._count + len(bins.key)) > len(self._bins.key):
            held, room = self._held(), 1 << needed.bit_length()
            self._bins = Bins._make(np.zeros((room, *v.shape[1:]), v.dtype) for v in held)
            self._row = np.zeros(2 * room, np.int32)
            _merge(held, self._bins, self._row, 0)
        self._count = _merge(bins, self._bins, self._row, self._count)

    def bins(self) -> Bins:
        """Return the bins in the order of their keys."""
        return self._held().take(np.argsort(self._held().key))

    def _held(self) -> Bins:
        return Bins._make(values[: self._count] for values in self._bins)


def tallied(fewest: int, *more: Bins) -> Bins:
    """Merge bins by key."""
    tally = Tally(more[0].sums.shape[1] - 1, fewest)
    for bins in more:
        tally.add(bins)
    return tally.bins()


@kernel
def _merge(more: Bins, bins: Bins, row_at: Ints, count: int) -> int:
    """`row_at` holds rows counted from 1, and its size is a power of two. Return the new count."""
    for n, key in enumerate(more.key):
        at = (key * _SCATTER >> 24) & (len(row_at) - 1)
        while row_at[at] and bins.key[row_at[at] - 1] != key:
            at = (at + 1) & (len(row_at) - 1)
        if not row_at[at]:
            bins.key[count] = key
            count += 1
            row_at[at] = count
        row = row_at[at] - 1
        for figure in range(more.sums.shape[1]):
            bins.sums[row, figure] += more.sums[n, figure]
        for k in range(more.people.shape[1]):
            person = more.people[n, k]
            for place in range(bins.people.shape[1]):
                if not bins.people[row, place] or bins.people[row, place] == person:
                    bins.people[row, place] = person
                    break
    return count
