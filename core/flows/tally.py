"""Adding up exact figures person by person, with all that protecting them takes.

A figure belongs to an entity, such as a link, and a column, which is a set of slots. Nothing here
may be published before it has passed through `protection`.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..base.arrays import Bools, Floats, Ints
from ..base.kernels import kernel
from ..base.shares import Distribution, add

Hashes = NDArray[np.uint64]
Rows = NDArray[Any]

ROW = np.dtype(
    [
        ("total", "f8"),  # weighted
        ("squares", "f8"),  # of what each person adds
        ("sampled", "f8"),
        ("people", "f8"),  # at least so many
        ("who", "u8"),  # the sum of their hashes
        ("largest", "f8", 3),  # what the three who add most add, in falling order
        ("open", "f8"),  # of the person at hand
    ]
)


def hash_numbers(values: Ints) -> Hashes:
    """Hash numbers."""
    return pd.util.hash_array(values.astype(np.uint64).ravel()).reshape(values.shape)


def hash_texts(texts: Iterable[object]) -> Hashes:
    """Hash names, to the same numbers in every run."""
    return pd.util.hash_array(np.array(list(map(str, texts)), object), categorize=False)


class People(NamedTuple):
    """One entry for each user, or for each trip where the records name no users."""

    name: Hashes
    presence: Floats  # the share of a person that the id is sure to be: see `SeenPeriods.presence`
    weight: Floats  # in units of `Protection.unit`, so that an expansion factor changes no noise

    def unweighted(self) -> "People":
        """Return them with a weight of 1, but for those who are left out by a weight of 0."""
        return self._replace(weight=(self.weight > 0).astype(float))


class Observations(NamedTuple):
    """What is counted, such as passages of links. Each person's lie together."""

    entity: Ints
    slot: Ints
    person: Ints
    size: Floats  # a trip's factor, a probability or a duration. Those of 0 are left out
    are_chances: bool = False  # whether a size under 1 is less than a whole observation


class Breakdown(NamedTuple):
    """Levels that cut the slots into ever smaller columns. Column 0 is the whole."""

    column: Ints  # (slots, levels). To be filled in, the last level needs one for each slot
    level: Ints  # of each column
    name: Hashes  # of each column. It depends only on the slots that it holds

    @classmethod
    def of(cls, slots: Hashes, *cuts: Ints) -> "Breakdown":
        """Nest the cuts, each of which labels every slot. `slots` has their distinct names."""
        groups = [np.zeros(len(slots), np.int64)]
        for cut in cuts:
            groups.append(np.unique(groups[-1] * (cut.max() + 1) + cut, return_inverse=True)[1])
        level = np.repeat(np.arange(len(groups)), [group.max() + 1 for group in groups])
        column = np.column_stack(groups) + np.searchsorted(level, np.arange(len(groups)))
        name = np.zeros(len(level), np.uint64)
        np.add.at(name, column, slots[:, None])
        name[0] = 0  # the whole is the same question however it is cut
        return cls(np.ascontiguousarray(column), level, name)


WHOLE = Breakdown.of(hash_texts(["all"]))


class Sums(NamedTuple):
    """The figures that anyone is in, by entity and then column."""

    entity: Ints
    column: Ints
    rows: Rows
    peak: tuple[Distribution, ...]  # for each level: the most that each person adds to one figure
    breakdown: Breakdown

    def take(self, which: Ints | Bools) -> "Sums":
        """Return some of the figures."""
        return self._replace(
            entity=self.entity[which], column=self.column[which], rows=self.rows[which]
        )

    def joined(self, other: "Sums") -> "Sums":
        """Add the sums of other people."""
        return merge_sums([self, other])

    def by_slot(self, field: str, entities: Ints) -> Floats:
        """Return a field of the finest figures, shaped (entities, slots)."""
        finest = self.breakdown.column[:, -1]
        slot = np.full(len(self.breakdown.level), -1)
        slot[finest] = np.arange(len(finest))
        row = pd.Index(entities).get_indexer(pd.Index(self.entity))
        own = (row >= 0) & (slot[self.column] >= 0)
        cells = np.zeros((len(entities), len(finest)))
        cells[row[own], slot[self.column[own]]] = self.rows[field][own]
        return cells

    def grouped(self, entity: Ints, group: Ints) -> "Sums":
        """Add entities up into groups, of which an entity may be in several."""
        members = pd.DataFrame({"entity": entity, "group": group})
        found = members.merge(pd.DataFrame({"entity": self.entity}).reset_index())
        own = self.take(found["index"].to_numpy())._replace(entity=found["group"].to_numpy())
        sums, into = _by_figure(own)
        sums.rows["people"] = 0  # the same people may be in all of a group's entities
        np.maximum.at(sums.rows["people"], into, own.rows["people"])
        return sums


class Tally:
    """Sums that grow by whole people at a time."""

    def __init__(self, entities: int, breakdown: Breakdown, people: People) -> None:
        self._breakdown, self._people = breakdown, people
        self._row = np.zeros((entities, len(breakdown.level)), np.int32)  # counted from 1
        self._rows, self._count = np.zeros(1, ROW), 0
        self._peak = (Distribution.of(np.zeros(0)),) * breakdown.column.shape[1]

    def add(self, seen: Observations) -> None:
        """Add all the observations of some people."""
        most = min(self._count + len(seen.size) * len(self._peak), self._row.size)
        if most >= len(self._rows):
            held, self._rows = self._rows, np.zeros(min(2 * most, self._row.size) + 1, ROW)
            self._rows[: self._count + 1] = held[: self._count + 1]
        entity, slot, person = (np.require(own, np.int32, ["C", "W"]) for own in seen[:3])
        size = np.require(seen.size, float, ["C", "W"])
        seen = Observations(entity, slot, person, size, seen.are_chances)
        peak = np.zeros((1 + np.count_nonzero(np.diff(person)), len(self._peak)), np.float32)
        own = self._row, self._rows, peak
        self._count = _add(seen, self._people, self._breakdown.column, own, self._count)
        self._peak = add(self._peak, tuple(map(_rounded, peak.T)))

    def sums(self) -> Sums:
        """Return what has been added."""
        entity, column = np.nonzero(self._row)
        rows = self._rows[self._row[entity, column]]
        return Sums(entity, column, rows, self._peak, self._breakdown)


def tally_all(seen: Observations, entities: int, breakdown: Breakdown, people: People) -> Sums:
    """Add up observations that are in any order."""
    order, tally = np.argsort(seen.person, kind="stable"), Tally(entities, breakdown, people)
    tally.add(Observations._make([*(values[order] for values in seen[:4]), seen.are_chances]))
    return tally.sums()


def tally_by_key(seen: Observations, breakdown: Breakdown, people: People) -> Sums:
    """Do the same where the entities are any numbers that are not negative, and few are in use."""
    entity, key = pd.factorize(seen.entity, sort=True)
    sums = tally_all(seen._replace(entity=entity), len(key), breakdown, people)
    return sums._replace(entity=key[sums.entity])


def merge_sums(shares: Sequence[Sums]) -> Sums:
    """Put together the sums of different people."""
    if len(filled := [share for share in shares if len(share.entity)]) < 2:
        return (filled or shares)[0]
    entity, column, rows, peaks, breakdowns = zip(*filled, strict=True)
    every = (np.concatenate(own) for own in (entity, column, rows))
    return _by_figure(Sums._make([*every, reduce(add, peaks), breakdowns[0]]))[0]


def _rounded(peak: NDArray[np.float32]) -> Distribution:
    """Keep 11 bits, so that few values remain. Whole numbers up to 2,048 stay exact."""
    bits = (peak[peak > 0].view(np.int32) + (1 << 12)) >> 13 << 13
    return Distribution.of(bits.view(np.float32).astype(float))


def _by_figure(sums: Sums) -> tuple[Sums, Ints]:
    """Merge the rows of each figure. Also return where each row went."""
    columns = len(sums.breakdown.level)
    key = sums.entity.astype(np.int64) * columns + sums.column
    order = np.argsort(key, kind="stable")  # which is quick for runs that are sorted already
    is_first = np.diff(key[order], prepend=-1) > 0
    into, figure = np.empty(len(key), np.int64), key[order][is_first]
    into[order] = np.cumsum(is_first) - 1
    rows = np.zeros(len(figure), ROW)
    _merge(sums.rows, into, rows)
    return sums._replace(entity=figure // columns, column=figure % columns, rows=rows), into


@kernel
def _add(
    seen: Observations, people: People, column: Ints, held: tuple[Ints, Rows, Any], count: int
) -> int:
    """Return the new count of rows."""
    row_of, rows, peak = held
    opened, first, done = np.empty(len(seen.size), np.int32), 0, 0
    while first < len(seen.size):
        person, end = seen.person[first], first
        while end < len(seen.size) and seen.person[end] == person:
            end += 1
        name, presence, weight = people.name[person], people.presence[person], people.weight[person]
        for level in range(column.shape[1] if weight else 0):
            touched, most = 0, 0.0
            for n in range(first, end):
                if not seen.size[n]:
                    continue
                entity, own = seen.entity[n], column[seen.slot[n], level]
                if not row_of[entity, own]:
                    count += 1
                    row_of[entity, own] = count
                row = rows[row_of[entity, own]]
                if not row["open"]:
                    opened[touched] = row_of[entity, own]
                    touched += 1
                row["open"] += seen.size[n]
                row["sampled"] += min(seen.size[n], 1.0) if seen.are_chances else 1.0
            for n in range(touched):
                row = rows[opened[n]]
                amount = weight * row["open"]
                row["total"] += amount
                row["squares"] += amount**2
                row["people"] += presence * (min(row["open"], 1.0) if seen.are_chances else 1.0)
                row["who"] += name
                row["open"], most = 0.0, max(most, amount)
                _rank(row, amount)
            peak[done, level] = most
        first, done = end, done + 1
    return count


@kernel
def _merge(more: Rows, into: Ints, rows: Rows) -> None:
    for n in range(len(more)):
        row, other = rows[into[n]], more[n]
        row["total"] += other["total"]
        row["squares"] += other["squares"]
        row["sampled"] += other["sampled"]
        row["people"] += other["people"]
        row["who"] += other["who"]
        for amount in other["largest"]:
            _rank(row, amount)


@kernel
def _rank(row: Any, amount: float) -> None:
    largest = row["largest"]
    if amount > largest[2]:
        largest[2] = min(amount, largest[1])
        largest[1] = max(largest[1], min(amount, largest[0]))
        largest[0] = max(largest[0], amount)
