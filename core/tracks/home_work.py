"""The locations that a user comes back to, and which of them are home and work."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from ..base.arrays import Floats, Ints
from ..base.globe import distance_m
from ..base.kernels import kernel
from ..parameters import DAYS_OF_WEEK

KINDS = ("other", "home", "work")
OTHER, HOME, WORK = range(3)

_HOUR_S, _DAY_S = 3600.0, 86400.0
_NIGHT = ((0, 7), (20, 24))  # local hours
_OFFICE = ((9, 17),)
_SLEEP, _MIDDAY = ((0, 5),), ((11, 15),)
_NIGHT_OFF_S = 4 * _HOUR_S  # of the hours of sleep
_HOME_PER_SHIFT = 1.5  # hours at home for each at work. With less, it may be a day worker on call
_UNSEEN_S = 1800.0  # a phone is at a stay for a while before its first record and after its last
_LEAST_NIGHT_S = 1 * _HOUR_S
_LEAST_WORK_S = 3 * _HOUR_S
_LEAST_WORK_SHARE = 0.25  # of the office hours in which the user is at any stay

# The time zones of the countries whose days of rest are not Saturday and Sunday.
_ZONES = {
    "fri sat": (
        "Africa/Algiers Africa/Cairo Africa/Khartoum Africa/Tripoli Asia/Aden Asia/Amman"
        " Asia/Baghdad Asia/Bahrain Asia/Dacca Asia/Damascus Asia/Dhaka Asia/Gaza Asia/Hebron"
        " Asia/Jerusalem Asia/Kuwait Asia/Muscat Asia/Qatar Asia/Riyadh Asia/Tel_Aviv"
        " Indian/Maldives Egypt Israel Libya"
    ),
    "thu fri": "Asia/Kabul",
    "fri": "Asia/Tehran Iran",
    "fri sun": "Asia/Brunei",
    "sat": "Asia/Kathmandu Asia/Katmandu",
    "sun": "Africa/Kampala Asia/Calcutta Asia/Kolkata",
}


@kernel
def group_into_locations(start: Ints, order: Ints, point: Floats, reach_m: Floats) -> Ints:
    """Return, for each stay, the stay that stands for its location.

    `order` lists each user's stays, best seen first. A stay joins the nearest location within
    reach, and otherwise founds one, so locations cannot creep along a chain of stays.
    """
    location, founders = np.arange(len(order)), np.empty(len(order), np.int64)
    for user in range(len(start) - 1):
        count = 0
        for stay in order[start[user] : start[user + 1]]:
            nearest_m = np.inf
            for founder in founders[:count]:
                apart_m = distance_m(point, stay, point, founder)
                if apart_m <= min(max(reach_m[stay], reach_m[founder]), nearest_m):
                    location[stay], nearest_m = founder, apart_m
            if location[stay] == stay:
                founders[count] = stay
                count += 1
    return location


def stay_kinds(
    user: Ints,
    location: Ints,
    start_s: Floats,
    end_s: Floats,
    zone: ZoneInfo,
    weekend: tuple[int, ...],
) -> Ints:
    """Return `HOME`, `WORK` or `OTHER` for each stay.

    Home is where a user spends the most night hours. Work is the other location with the most
    office hours outside the weekend. A user who is seen too little at those times has none.

    The two change places for a night worker, who is known by a night off. It is spent where the
    days are, while no day is ever spent where the other nights are.
    """
    from_s, to_s = _on_the_clock(start_s - _UNSEEN_S, zone), _on_the_clock(end_s + _UNSEEN_S, zone)

    def by_location(hours: tuple[tuple[int, int], ...], but: tuple[int, ...]) -> Floats:
        within_s = _elapsed_s(to_s, hours, but) - _elapsed_s(from_s, hours, but)
        return np.bincount(location, within_s, len(location)).astype(float)

    night_s, office_s = by_location(_NIGHT, ()), by_location(_OFFICE, weekend)
    kind = np.full(len(location), OTHER)
    kind[_best_of_each(user, night_s * (night_s >= _LEAST_NIGHT_S))] = HOME
    enough_s = np.maximum(_LEAST_WORK_S, _LEAST_WORK_SHARE * np.bincount(user, office_s)[user])
    kind[_best_of_each(user, office_s * (office_s >= enough_s) * (kind != HOME))] = WORK

    def at(own: int, time_s: Floats) -> Floats:  # for each stay, of its user's home or work
        return np.bincount(user, time_s * (kind == own)).astype(float)[user]

    every_s, sleep_s, midday_s = (by_location(own, ()) for own in (((0, 24),), _SLEEP, _MIDDAY))
    works_nights = (at(WORK, sleep_s) >= _NIGHT_OFF_S) & (at(HOME, midday_s) == 0)
    works_nights &= at(HOME, sleep_s) >= _NIGHT_OFF_S
    works_nights &= at(WORK, every_s) > _HOME_PER_SHIFT * at(HOME, every_s)
    return np.where(works_nights & (kind != OTHER), HOME + WORK - kind, kind)[location]


def _on_the_clock(time_s: Floats, zone: ZoneInfo) -> Floats:
    """Return what local clocks showed, in seconds since a Monday's midnight."""
    quarters, which = np.unique(time_s // 900, return_inverse=True)  # clocks change on the quarter
    offsets = (datetime.fromtimestamp(900 * quarter, zone).utcoffset() for quarter in quarters)
    offset_s: Floats = np.array([offset.total_seconds() if offset else 0.0 for offset in offsets])
    return time_s + offset_s[which] + 3 * _DAY_S  # 1970 began on a Thursday


def _elapsed_s(clock_s: Floats, hours: tuple[tuple[int, int], ...], but: tuple[int, ...]) -> Floats:
    """Return how much time has passed within these hours, on all days of the week `but` some."""
    day, time_of_day_s = np.divmod(clock_s, _DAY_S)
    counts, today = ~np.isin(np.arange(7), but), (day % 7).astype(int)
    whole_days = day // 7 * counts.sum() + (np.cumsum(counts) - counts)[today]
    total_s = np.zeros(len(clock_s))
    for begin, end in hours:
        length_s = (end - begin) * _HOUR_S
        today_s = np.clip(time_of_day_s - begin * _HOUR_S, 0, length_s) * counts[today]
        total_s += whole_days * length_s + today_s
    return total_s


def _best_of_each(user: Ints, score: Floats) -> Ints:
    """Return the index of each user's highest score, unless that is 0."""
    order = np.lexsort((-score, user))
    best = order[np.unique(user[order], return_index=True)[1]]
    return best[score[best] > 0]


def weekend_of(timezone: str, chosen: Sequence[str] | None = None) -> tuple[int, ...]:
    """Return the chosen days, or else those of the time zone's country. Monday is 0."""
    usual = next((days for days, zones in _ZONES.items() if timezone in zones.split()), "sat sun")
    return tuple(DAYS_OF_WEEK.index(day) for day in chosen or usual.split())
