"""On how many days people are seen, also where the operator gives them new ids as time goes by."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base.arrays import Floats, Ints, ranges_of
from ..base.shares import Distribution, Shares
from .slots import QUARTER_MS, local_dates

DAY_MS = 86_400_000

_BESIDE, _LASTING = 4, 8  # quarter hours: either side of a renewal, and of an id that is no trip
_RENEWED_IDS = 5  # fewer could end and begin around one moment by chance
_LEAST_TERM = 0.5  # of a day's trips: in a shorter term, most residents do not travel


class SeenPeriods(NamedTuple):
    """When people were seen: on trips or at stays."""

    person: Ints
    start_ms: Ints
    end_ms: Ints

    def presence(self, people: int, terms: "Terms") -> Floats:
        """Return the share of all days that each id spans.

        Ids that do not overlap in time may be one person's. Their shares then add up to one at
        most, so a sum of shares is a number of people that is not too high.
        """
        return np.minimum(_spans(*self._lives(people)) / max(terms.days, terms.longest.sum(), 1), 1)

    def on_average_day(self, people: int, terms: "Terms", per_day: Floats) -> Floats:
        """Return the share of the days on which each is seen, given `Terms.per_day`."""
        term = np.searchsorted(terms.renewals_ms, self._lives(people)[0], "right")
        return np.asarray(np.minimum(self._days(people, terms.timezone) * per_day[term], 1))

    def _longest(self, renewals_ms: Ints, timezone: str) -> Floats:
        """Return the most days that any id of each term has."""
        people, longest = self._people, np.zeros(len(renewals_ms) + 1)
        term = np.searchsorted(renewals_ms, self._lives(people)[0], "right")
        np.maximum.at(longest, term, self._days(people, timezone))
        return longest

    def _survey(self, timezone: str) -> "_Survey":
        first_ms, last_ms = (own[np.unique(self.person)] for own in self._lives(self._people))
        lives = np.array([first_ms, last_ms]) // QUARTER_MS
        is_any, is_lasting = (lives[1] - lives[0] >= least for least in (0, _LASTING))
        every, lasting = (
            tuple(map(Distribution.of, lives[:, own])) for own in (is_any, is_lasting)
        )
        ends_ms = {int(first_ms.min()), int(last_ms.max())} if len(first_ms) else set()
        return _Survey(every, lasting, ends_ms, set(pd.unique(self._dates(timezone)[1]).tolist()))

    @property
    def _people(self) -> int:
        return int(self.person.max(initial=-1)) + 1

    def _lives(self, people: int) -> tuple[Ints, Ints]:
        """Return each one's first sighting, and the last."""
        first_ms = np.full(people, self.end_ms.max(initial=0))
        last_ms = np.full(people, self.start_ms.min(initial=0))
        np.minimum.at(first_ms, self.person, self.start_ms)
        np.maximum.at(last_ms, self.person, self.end_ms)
        return first_ms, last_ms

    def _days(self, people: int, timezone: str) -> Floats:
        """Return on how many days each was seen."""
        person, date = self._dates(timezone)
        seen = pd.unique((person.astype(np.int64) << 32) + date - date.min(initial=0))
        spans = _spans(*self._lives(people))
        return np.asarray(np.minimum(np.bincount(seen >> 32, minlength=people), spans))

    def _dates(self, timezone: str) -> tuple[Ints, Ints]:
        """Return the person and the date, for each date that each period touches."""
        first, last = local_dates(np.r_[self.start_ms, self.end_ms], timezone).reshape(2, -1)
        dates = np.maximum(last - first, 0) + 1
        return np.repeat(self.person, dates), ranges_of(first, dates)


class _Survey(NamedTuple):
    """What adds up over shares of the people."""

    every: tuple[Distribution, ...]  # the quarter hours in which ids are first seen, and last
    lasting: tuple[Distribution, ...]  # the same, of the ids that are more than a trip
    ends_ms: set[int]  # of each share's time
    dates: set[int]


class Terms(NamedTuple):
    """The time in which anyone was seen, cut wherever all ids are renewed."""

    timezone: str
    days: float
    renewals_ms: Ints
    longest: Floats  # for each term, the most days that any of its ids has. 0 without renewals

    @classmethod
    def of(cls, seen: Shares[SeenPeriods], timezone: str) -> "Terms":
        """Go by everyone."""
        found = seen.total(lambda own: own._survey(timezone))
        ends_ms, renewals_ms = np.array(sorted(found.ends_ms) or [0]), _renewals_ms(found)
        days, longest = min(len(found.dates), _spans(ends_ms[:1], ends_ms[-1:])[0]), np.zeros(1)
        if len(renewals_ms):
            longest = seen.total(lambda own: own._longest(renewals_ms, timezone), join=np.maximum)
        return cls(timezone, days, renewals_ms, longest)

    def per_day(self, quarters: Distribution, per_trip: float) -> Floats:
        """Return what a day of each term adds to an average day, to which a trip adds `per_trip`.

        `quarters` are those in which the trips start. Ids that are renewed at another zone's
        midnight leave a few hours at an end of the records. So short a term is not counted.
        """
        if not len(self.renewals_ms):
            return np.array([per_trip])
        term = np.searchsorted(self.renewals_ms, quarters.value * QUARTER_MS, "right")
        trips = np.bincount(term, quarters.times, len(self.longest))
        is_counted = trips >= min(_LEAST_TERM * per_trip * quarters.size, trips.max())
        return np.asarray(is_counted / self.longest[is_counted].sum())


def _spans(first_ms: Ints, last_ms: Ints) -> Floats:
    """Return days, rounded up. Dates would not do, as ids may change at any time of the day."""
    return np.asarray(np.maximum(np.ceil((last_ms - first_ms) / DAY_MS), 1))


def _renewals_ms(found: _Survey) -> Ints:
    """Return the moments that no id outlives, though many last to just before and from just after.

    They cut the records into terms.
    """
    if found.lasting[0].size < 2 * _RENEWED_IDS:
        return np.zeros(0, np.int64)
    origin = int(found.every[0].value[0])
    quarters = int(found.every[1].value[-1]) - origin + 2

    def alive(lives: tuple[Distribution, ...]) -> Floats:  # at the start of each quarter hour
        begun, ended = (np.bincount(own.value + 1 - origin, own.times, quarters) for own in lives)
        return np.cumsum(begun - ended)

    every, lasting = alive(found.every), alive(found.lasting)
    beside = np.minimum(lasting[: -2 * _BESIDE], lasting[2 * _BESIDE :])
    is_renewal = (every[_BESIDE:-_BESIDE] == 0) & (beside >= _RENEWED_IDS)
    return np.asarray((origin + _BESIDE + np.flatnonzero(is_renewal)) * QUARTER_MS)
