"""On how many days people are seen, also where the operator gives them new ids as time goes by."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base.arrays import Floats, Ints, ranges_of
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

    def presence(self, people: int, timezone: str) -> Floats:
        """Return the share of all days that each id spans.

        Ids that do not overlap in time may be one person's. Their shares then add up to one at
        most, so a sum of shares is a number of people that is not too high.
        """
        everyone = self._replace(person=np.zeros(len(self.person), np.int64))
        first_ms, last_ms = self._lives(people)
        spans, days = _spans(first_ms, last_ms), everyone._days(1, timezone)[0]
        if len(renewals_ms := _renewals_ms(first_ms, last_ms)):
            term = np.searchsorted(renewals_ms, first_ms, "right")
            days = max(days, _longest(term, self._days(people, timezone)).sum())
        return np.minimum(spans / max(days, 1), 1)

    def on_average_day(self, people: int, timezone: str, trip_ms: Ints, per_day: float) -> Floats:
        """Return the share of the days on which each is seen. A trip adds `per_day` to a day.

        Ids that are renewed at another zone's midnight leave a few hours at an end of the records.
        The ids of so short a term are not counted, and nor is that term.
        """
        days, (first_ms, last_ms) = self._days(people, timezone), self._lives(people)
        if len(renewals_ms := _renewals_ms(first_ms, last_ms)):
            term = np.searchsorted(renewals_ms, first_ms, "right")
            of_trip = np.searchsorted(renewals_ms, trip_ms, "right")
            trips = np.bincount(of_trip, minlength=len(renewals_ms) + 1)
            least = min(_LEAST_TERM * per_day * len(trip_ms), trips.max())
            days = days * (trips >= least)[term]
            per_day = 1 / _longest(term, days).sum()
        return np.asarray(np.minimum(days * per_day, 1))

    def _lives(self, people: int) -> tuple[Ints, Ints]:
        """Return each one's first sighting, and the last."""
        first_ms = np.full(people, self.end_ms.max(initial=0))
        last_ms = np.full(people, self.start_ms.min(initial=0))
        np.minimum.at(first_ms, self.person, self.start_ms)
        np.maximum.at(last_ms, self.person, self.end_ms)
        return first_ms, last_ms

    def _days(self, people: int, timezone: str) -> Floats:
        """Return on how many days each was seen."""
        date = local_dates(np.r_[self.start_ms, self.end_ms], timezone)
        first, last = (date - date.min(initial=0)).reshape(2, -1)
        dates = np.maximum(last - first, 0) + 1
        seen = pd.unique(ranges_of((self.person.astype(np.int64) << 32) + first, dates))
        spans = _spans(*self._lives(people))
        return np.asarray(np.minimum(np.bincount(seen >> 32, minlength=people), spans))


def _spans(first_ms: Ints, last_ms: Ints) -> Floats:
    """Return days, rounded up. Dates would not do, as ids may change at any time of the day."""
    return np.asarray(np.maximum(np.ceil((last_ms - first_ms) / DAY_MS), 1))


def _renewals_ms(first_ms: Ints, last_ms: Ints) -> Ints:
    """Return the moments that no id outlives, though many last to just before and from just after.

    They cut the records into terms.
    """
    first, last = first_ms // QUARTER_MS, last_ms // QUARTER_MS
    if (is_lasting := last - first >= _LASTING).sum() < 2 * _RENEWED_IDS:
        return first[:0]
    origin, quarters = first.min(), last.max() - first.min() + 2

    def alive(first: Ints, last: Ints) -> Ints:  # at the start of each quarter hour
        begun, ended = (np.bincount(own + 1 - origin, minlength=quarters) for own in (first, last))
        return np.cumsum(begun - ended)

    every, lasting = (alive(first[own], last[own]) for own in (first <= last, is_lasting))
    beside = np.minimum(lasting[: -2 * _BESIDE], lasting[2 * _BESIDE :])
    is_renewal = (every[_BESIDE:-_BESIDE] == 0) & (beside >= _RENEWED_IDS)
    return np.asarray((origin + _BESIDE + np.flatnonzero(is_renewal)) * QUARTER_MS)


def _longest(term: Ints, days: Floats) -> Floats:
    """Return the most days that any id of each term has."""
    longest = np.zeros(term.max() + 1)
    np.maximum.at(longest, term, days)
    return longest
