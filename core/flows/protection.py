"""The one way from exact sums to figures that may be published: a cap, noise and a threshold.

The noise is the sum of three draws, each fixed by the secret and by something else:

- What is asked: the entity and the column. Matching or editing the routes again leaves it as it is.
- Who is in the figure. Asking for the same people in other words leaves it as it is.
- All that the table holds. Any change in that draws it anew for every figure, so the figures that
  differ between two tables do not trace the trip that differs. So does another wording of a
  question about a place, or an unchanged answer would tell that nobody passes what was added.

Figures of the trips that pass one place get the first and the third draw anew if any route changes,
whether it passes there or not. Otherwise the size of their change would tell which it does.

Whatever is computed from these figures alone gives nothing more away.
"""

import hashlib
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.shares import Distribution
from .tally import Hashes, Observations, Rows, Sums, hash_numbers

_VARIANCES = {"what": 0.25, "who": 0.25, "table": 0.5}
_NOISE_PER_CAP = 1.1  # the standard deviation, in the most that one person may add
LEAST_NOISE = 3.0  # in trips of a usual weight
_SELECTION_NOISE = 1.5  # times as much, since selections overlap and there are thousands
_USUAL = 0.95  # the share of people whom the cap never touches
_HEAVY = 2.0  # times the usual cap
_REGULAR = 5 / 7  # the share of days on which a person repeats a trip under a new id
_THRESHOLD_SD, _MOST_THRESHOLD = 2.0, 4  # people, above the fewest
_MEAN_NOISE, _DOMINANT = 0.5, 0.5  # of a mean: per share of its largest person, and the most of it
_TAIL = 2.0  # times its largest person's share must lie beyond a percentile
_HEAVY_WEIGHTS = 5  # the largest weight is one that so many people have


class Secret(NamedTuple):
    """A digest of the personal data itself. It is never stored, and every rerun arrives at it."""

    lanes: tuple[int, ...] = (0,) * 4  # sums, so that no order or batching of the rows matters

    @classmethod
    def of(cls, *columns: Ints) -> "Secret":
        """Digest rows of numbers."""
        row = np.zeros(len(columns[0]), np.uint64)
        for column in columns:
            row = hash_numbers(row ^ column.astype(np.uint64))
        square = row * row
        return cls(tuple(int(own.sum()) for own in (row, square, row >> 32, square >> 32)))

    def joined(self, other: "Secret") -> "Secret":
        """Return the secret of the rows of both."""
        return Secret(tuple((a + b) % 2**64 for a, b in zip(self.lanes, other.lanes, strict=True)))

    def __repr__(self) -> str:
        return "Secret()"


class TableKey(NamedTuple):
    """What a set of sums is about."""

    subject: str
    name: Hashes  # of each entity: the same in every run
    content: int  # a digest of its figures

    @classmethod
    def of(cls, subject: str, name: Hashes, sums: Sums) -> "TableKey":
        """Describe the whole of some sums."""
        whole = sums.take(sums.column == 0)
        amount = hash_numbers(np.round(1024 * whole.rows["total"]).astype(np.int64))
        content = hash_numbers(hash_numbers(name[whole.entity] + whole.rows["who"]) + amount)
        return cls(subject, name, int(content.sum()))


class ProtectedSums(NamedTuple):
    """The figures that may be published. Any other is thin: of few people, or of none."""

    entity: Ints
    column: Ints
    value: Floats
    noise: Floats  # the usual standard deviation, for each level

    @property
    def entities(self) -> Ints:
        """The entities whose total is among them."""
        return np.asarray(self.entity[self.column == 0])

    def totals(self, entities: int) -> Floats:
        """Return the total of each of so many entities, or NaN."""
        total = np.full(entities, np.nan)
        total[self.entities] = self.value[self.column == 0]
        return total


class Weighting(NamedTuple):
    """How weights are put in units. To protect people, the very largest are trimmed."""

    largest: float = np.inf
    usual: float = 1.0
    unit: float = 1.0  # what the usual weight stands for, so that trimming keeps the sum
    mean: float = 1.0  # in units

    @classmethod
    def of(cls, weights: Distribution, fewest: int) -> "Weighting":
        """Go by all weights that are above 0."""
        if not weights.size:
            return cls()
        largest = np.inf if fewest == 1 else weights.ranked(max(weights.size - _HEAVY_WEIGHTS, 0))
        trimmed = weights._replace(value=np.minimum(weights.value, largest))
        usual = trimmed.quantile(0.5)
        return cls(largest, usual, usual * weights.mean() / trimmed.mean(), trimmed.mean() / usual)

    def in_units(self, weight: Floats) -> Floats:
        """Return the weights that are counted with."""
        return np.asarray(np.minimum(weight, self.largest) / self.usual)


@dataclass(frozen=True)
class Protection:
    """How the figures of some people are published. With `fewest` at 1 they stay exact."""

    secret: Secret = field(repr=False)
    fewest: int
    ids_per_person: float  # how many ids one person usually has, if they are short-lived
    unit: float = 1.0  # see `Weighting`
    mean_weight: float = 1.0
    selection: int = 0  # a digest of the trips that were picked out, if any were
    wording: str = ""  # of a question about a place: what exactly was drawn or picked
    routes: int = 0  # a digest of all routes, where a figure is of only those that pass a place

    @classmethod
    def of(
        cls, secret: Secret, fewest: int, presence: Distribution, weighting: Weighting | None = None
    ) -> "Protection":
        """Protect people of whom `People.presence` has this distribution."""
        ids_per_person = 1 / presence.quantile(0.5) if presence.size else 1.0
        return cls(secret, fewest, ids_per_person, *(weighting or Weighting())[2:])

    @property
    def is_exact(self) -> bool:
        """Whether nothing is protected, so that the figures are personal data."""
        return self.fewest == 1

    def selecting(self, trips: int) -> "Protection":
        """Return the protection for the trips that have this digest, however they were picked."""
        return replace(self, selection=trips % 2**64 | 1)

    def counts(self, sums: Sums, table: TableKey, withhold: bool = True) -> ProtectedSums:
        """Protect totals. Without `withhold`, thin ones stay too: use those only in bulk."""
        unit = self.unit
        if self.is_exact:
            no_noise = np.zeros(len(sums.peak))
            return ProtectedSums(sums.entity, sums.column, unit * sums.rows["total"], no_noise)
        sums = sums.take(self._has_fewest(sums)) if withhold else sums
        usual = np.array([self._usual_cap(peak) for peak in sums.peak])
        capped, cap = self._capped(sums.rows, usual[sums.breakdown.level[sums.column]])
        noise, is_shown = self._draw(sums, table, cap)
        value = np.maximum(capped + noise * self._deviation(cap), 1 if withhold else 0)
        own = is_shown | (not withhold)
        return ProtectedSums(
            sums.entity[own], sums.column[own], unit * value[own], unit * self._deviation(usual)
        )

    def means(self, sums: Sums, table: TableKey) -> ProtectedSums:
        """Protect the mean sizes of observations, which were tallied without weights."""
        sums = sums if self.is_exact else sums.take(self._has_fewest(sums))
        mean, no_noise = sums.rows["total"] / sums.rows["sampled"], np.zeros(0)
        if self.is_exact:
            return ProtectedSums(sums.entity, sums.column, mean, no_noise)
        share = sums.rows["largest"][:, 0] / sums.rows["total"]
        noise, is_shown = self._draw(sums, table, np.zeros(len(mean)))
        deviation = _MEAN_NOISE * np.minimum(share * self._repeats, _DOMINANT)
        mean *= np.exp(deviation * noise - deviation**2 / 2)
        own = is_shown & (share <= _DOMINANT)
        return ProtectedSums(sums.entity[own], sums.column[own], mean[own], no_noise)

    def percentiles(self, seen: Observations, sums: Sums, table: TableKey, share: Floats) -> Floats:
        """Protect percentiles of the sizes that were tallied as a whole, shaped (entities, shares).

        A percentile is one person's own figure, so both its rank and its value get noise.
        """
        found = np.full((len(table.name), len(share)), np.nan)
        sums = sums if self.is_exact else sums.take(self._has_fewest(sums))
        names = [table._replace(subject=f"{table.subject} {own}") for own in (*share, *-share)]
        noises = np.array([self._draw(sums, own, np.zeros(len(sums.entity)))[0] for own in names])
        for row, entity in enumerate(sums.entity):
            size, person = (own[seen.entity == entity] for own in (seen.size, seen.person))
            largest = np.bincount(person).max() / len(person) * self._repeats * (not self.is_exact)
            of_rank, of_value = largest * noises[:, row].reshape(2, -1)
            rank = np.clip(
                share + _NOISE_PER_CAP * of_rank, min(largest, 0.5), max(1 - largest, 0.5)
            )
            value = np.quantile(size, rank) * np.exp(_MEAN_NOISE * of_value)
            is_shown = np.minimum(share, 1 - share) >= _TAIL * largest
            found[entity, is_shown] = np.sort(value[is_shown])
        return found

    def dispersion(self, sums: Sums) -> Floats:
        """Return, for each level, a figure's variance from one sample to the next, per trip.

        It is one rounded ratio for the whole table, and no heavy traveller can raise it.
        """
        sums, levels = sums.take(self._has_fewest(sums) | self.is_exact), len(sums.peak)
        level = sums.breakdown.level[sums.column]
        squares, total = (np.bincount(level, sums.rows[of], levels) for of in ("squares", "total"))
        most = [np.inf if self.is_exact else self._usual_cap(peak) for peak in sums.peak]
        ratio = np.maximum(np.minimum(squares / np.maximum(total, 1e-9), most), 1)
        return np.asarray(self.unit * self._repeats * np.ceil(4 * ratio - 1e-6) / 4)

    @property
    def most_thin(self) -> int:
        """The most people that a figure can have and still be thin."""
        return 0 if self.is_exact else self.fewest + _MOST_THRESHOLD

    def likely_shown(self, sums: Sums) -> Bools:
        """Say which figures have enough people to pass the threshold more often than not."""
        return self._has_fewest(sums, 0 if self.is_exact else 1) | self.is_exact

    def _has_fewest(self, sums: Sums, more: Floats | int = 0) -> Bools:
        return np.asarray(sums.rows["people"] + 1e-6 >= self.fewest + more)

    @property
    def _repeats(self) -> float:
        return max(1.0, _REGULAR * self.ids_per_person)

    def _usual_cap(self, peak: Distribution) -> float:
        """Return what most ids keep within, in every figure. No one or two people can raise it."""
        rank = min(int(_USUAL * peak.size), peak.size - 1 - round(2 * self.ids_per_person))
        return peak.ranked(rank) if rank >= 0 else 1.0

    def _capped(self, rows: Rows, usual: Floats) -> tuple[Floats, Floats]:
        """Return totals in which the two who add most are cut down to a cap, and the caps."""
        third, ids = rows["largest"][:, 2], self.ids_per_person
        # With short-lived ids all three may be one heavy traveller, who has more ids further down.
        is_suspect = (third > _HEAVY * usual) & (ids > 2)
        cap = np.where(is_suspect, usual, np.maximum(usual, third))
        capped = rows["total"] - np.maximum(rows["largest"] - cap[:, None], 0).sum(axis=1)
        least = np.minimum(rows["people"] * ids, capped)  # a trip for each id
        cut = np.maximum(capped - max(ids - 3, 0) * (third - usual), least)
        return np.where(is_suspect, cut, capped), cap

    def _deviation(self, cap: Floats) -> Floats:
        deviation: Floats = np.maximum(_NOISE_PER_CAP * self._repeats * cap, LEAST_NOISE)
        return deviation * (_SELECTION_NOISE if self.selection else 1)

    def _draw(self, sums: Sums, table: TableKey, cap: Floats) -> tuple[Floats, Bools]:
        """Return standard normal noise, and which figures pass a threshold of other noise."""
        what = hash_numbers(table.name[sums.entity]) + sums.breakdown.name[sums.column]
        # One draw at two scales could be solved for the figure.
        scale = np.round(1024 * self._deviation(cap)).astype(np.uint64)
        content = (table.content, *filter(None, [self.wording, self.routes]))
        selection = self.selection and self.selection + self.routes
        draws = {
            "what": self._normals(what, table.subject, "what", selection),
            "who": self._normals(sums.rows["who"], table.subject, "who"),
            "table": self._normals(what ^ hash_numbers(scale), table.subject, *content),
        }
        noise, other = np.sum([_VARIANCES[by] ** 0.5 * own for by, own in draws.items()], axis=0)
        more = np.minimum(np.floor(_THRESHOLD_SD * np.abs(other)), _MOST_THRESHOLD)
        return noise, self._has_fewest(sums, more)

    def _normals(self, seeds: Hashes, *purpose: object) -> Floats:
        """Return two standard normal numbers for each seed, by the Box-Muller transform."""
        digest = hashlib.sha256(repr((self.secret.lanes, purpose)).encode()).digest()
        for key in np.frombuffer(digest, "<u8")[:3]:
            seeds = hash_numbers(seeds ^ key)
        radius = np.sqrt(-2 * np.log(((seeds >> 32) + 0.5) / 2**32))
        angle = (seeds & 0xFFFFFFFF) * (2 * np.pi / 2**32)
        return np.asarray(radius * np.array([np.cos(angle), np.sin(angle)]))
