"""Visits, and the evidence that they give of where their cells serve."""

from typing import NamedTuple, Self

import numpy as np

from ..base.arrays import Bools, Floats, Ints, owners_of, starts_of
from ..inputs.records import Batch

_SHARED_ERROR_S = 20.0  # as in the search: the time over which a record's error fades
_LEAST_NEWS = 0.05  # records of one second still count for something
_TAIL = 8.0  # in squared sigmas: the search's own heavy tail
PRIVATE_M = 300.0  # trips end at people's doors, so nothing this near an end is evidence


class CellVisits(NamedTuple):
    """Runs of a trip's records at one cell, in order. More of one cell repeat the same error."""

    trip: Ints
    cell: Ints
    time_s: Floats  # the mean of the run's records

    @classmethod
    def of(cls, batch: Batch) -> Self:
        """Return the visits of a batch whose tracks are trips."""
        trip = owners_of(batch.start)
        is_new = (np.diff(trip, prepend=-1) != 0) | (np.diff(batch.cell, prepend=-1) != 0)
        visit = np.cumsum(is_new) - 1
        time_s = np.bincount(visit, batch.time_s) / np.bincount(visit)
        return cls(trip[is_new], batch.cell[is_new], time_s)

    def in_end_cells(self) -> Bools:
        """Tell which are at a cell where their trip begins or ends. Those are never evidence."""
        start = starts_of(np.bincount(self.trip))
        first, last = self.cell[start[self.trip]], self.cell[start[self.trip + 1] - 1]
        in_end_cells: Bools = (self.cell == first) | (self.cell == last)
        return in_end_cells

    def news(self) -> Floats:
        """Return how independent each is of the two beside it, up to 1."""
        gap_s = np.where(np.diff(self.trip) == 0, np.diff(self.time_s), np.inf)
        shared = np.exp(-np.r_[np.inf, gap_s, np.inf] / _SHARED_ERROR_S)
        news: Floats = np.maximum(1 - (shared[:-1] + shared[1:]) / 2, _LEAST_NEWS)
        return news[: len(self.cell)]  # with no visits, there is still one gap


class Evidence(NamedTuple):
    """Places where a phone was while a cell served it, in the map's metres."""

    cell: Ints
    trip: Ints
    xy: Floats  # (n, 2)
    heading: Floats  # (n, 2), of length 1
    along_m2: Floats  # the variance of `xy` along the heading
    across_m2: Floats
    weight: Floats  # as a number of independent visits

    def take(self, which: Bools) -> "Evidence":
        """Return some of it."""
        rows = np.flatnonzero(which)
        return Evidence._make(column.take(rows, axis=0) for column in self)

    @staticmethod
    def joined(parts: list["Evidence"]) -> "Evidence":
        """Return all the parts as one."""
        return Evidence(*map(np.concatenate, zip(*parts, strict=True)))


class Areas(NamedTuple):
    """What is believed of each cell, in the map's metres. NaN where it has no place."""

    xy: Floats  # (cells, 2): the centre of the ground that it serves
    sigma_m: Floats  # how far phones are from the centre, along each axis
    doubt_m: Floats  # the standard error of the centre, along each axis

    def copy(self) -> "Areas":
        """Return areas that may be changed."""
        return Areas(*(column.copy() for column in self))


def trust(miss: Floats) -> Floats:
    """Return the weight of visits that miss their cell by so many squared sigmas (Student's t)."""
    return 1 / (1 + miss / _TAIL)
