"""Slots: the purposes, kinds of day and times of day that trips are counted by.

A slot may stand for `any` purpose, day or time. Trips too few for their own slot are counted there.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints
from ..errors import InputError
from ..parameters import PERIODS, PURPOSES
from ..settings import Settings

DAYS = ("weekday", "weekend")
PARTS = ("am_peak", "pm_peak", "off_peak")
HOURS = 24
ANY_PURPOSE, ANY_DAY, ANY_TIME = len(PURPOSES), len(DAYS), HOURS + len(PARTS)
_SHAPE = (ANY_PURPOSE + 1, ANY_DAY + 1, ANY_TIME + 1)
SLOTS = int(np.prod(_SHAPE))
PURPOSE, DAY, TIME = np.unravel_index(np.arange(SLOTS), _SHAPE)
"""Of each slot. Times are the hours, then the parts of the day, then any."""

_QUARTER_MS = 900_000  # clocks change on a quarter hour
_LEAST_DAY = 0.2  # of the busiest date's trips. Fewer are strays, as after the last midnight


class Calendar(NamedTuple):
    """The local clock over some trips' time, and how many days they cover."""

    first_quarter: int
    slot_of_quarter: Ints  # with the first purpose
    part_of_time: Ints  # for each time, its part of the day, or `ANY_TIME`
    days: tuple[int, int]  # weekdays, and weekend days

    def slots(self, time_ms: Ints, purpose: Ints | int = ANY_PURPOSE) -> Ints:
        """Return the finest slots of some times."""
        quarter = time_ms // _QUARTER_MS - self.first_quarter
        return self.slot_of_quarter.take(quarter, mode="clip") + purpose * (SLOTS // _SHAPE[0])

    def widenings(self) -> list[Ints]:
        """Return, from narrow to wide, the slot that takes in each slot."""
        wider = (
            (PURPOSE, DAY, self.part_of_time[TIME]),
            (PURPOSE, DAY, ANY_TIME),
            (ANY_PURPOSE, DAY, ANY_TIME),
            (np.full(SLOTS, ANY_PURPOSE), ANY_DAY, ANY_TIME),
        )
        return [np.asarray(np.ravel_multi_index(slot, _SHAPE)) for slot in wider]

    def within(self, period: str) -> Bools:
        """Say which slots lie wholly in one of `PERIODS`."""
        inside: Bools
        if period in DAYS:
            inside = np.equal(DAY, DAYS.index(period))
        elif period in PARTS:
            inside = (DAY == 0) & (self.part_of_time[TIME] == HOURS + PARTS.index(period))
        else:
            inside = np.ones(SLOTS, bool) if period == "day" else np.equal(TIME, int(period[1:]))
        return inside

    def hours(self, period: str) -> int:
        """Return how long a period lasts."""
        return len(set(TIME[self.within(period) & (TIME < HOURS)]))

    def averages(self, row: Ints, slot: Ints, trips: Floats, rows: int) -> dict[str, Floats]:
        """Add up trips by row, for each period of one day. NaN where there are none."""
        days = dict.fromkeys(PARTS, self.days[0]) | dict(zip(DAYS, self.days, strict=True))
        averages = {}
        for period in PERIODS:
            inside = self.within(period)[slot]
            total = np.bincount(row[inside], trips[inside], rows)
            averages[period] = np.where(total, total, np.nan) / (
                days.get(period, sum(self.days)) or np.nan
            )
        return averages


def calendar_of(start_ms: Ints, end_ms: Ints, timezone: str, settings: Settings) -> Calendar:
    """Fit the calendar to some trips."""
    first, last = int(start_ms.min()) // _QUARTER_MS, int(end_ms.max()) // _QUARTER_MS
    moments = pd.to_datetime(np.arange(first, last + 1) * _QUARTER_MS, unit="ms", utc=True)
    clock = moments.tz_convert(timezone).tz_localize(None)
    is_weekend = np.asarray(clock.day_of_week >= 5)
    slot = np.ravel_multi_index((0, is_weekend.astype(int), clock.hour.to_numpy()), _SHAPE)

    by_quarter = pd.Series(np.bincount(start_ms // _QUARTER_MS - first, minlength=len(clock)))
    by_date = by_quarter.groupby(clock.normalize()).sum()
    weekend = (
        pd.DatetimeIndex(by_date.index[by_date >= _LEAST_DAY * by_date.max()]).day_of_week >= 5
    )
    days = int((~weekend).sum()), int(weekend.sum())
    return Calendar(first, np.asarray(slot), _parts_of_times(settings), days)


def _parts_of_times(settings: Settings) -> Ints:
    off_peak = HOURS + PARTS.index("off_peak")
    part = np.r_[np.full(HOURS, off_peak), HOURS : ANY_TIME + 1]
    for number, name in enumerate(PARTS[:2], HOURS):
        given = re.fullmatch(r" *(\d\d?)(?::00)? *- *(\d\d?)(?::00)? *", getattr(settings, name))
        first, end = map(int, given.groups()) if given else (0, 0)
        if not first < end <= HOURS or (part[first:end] != off_peak).any():
            raise InputError(f"{name} must be whole hours such as 7-10, outside the other peak.")
        part[first:end] = number
    return np.asarray(part)
