"""The context factors that need no embedding: the paper's three (section 3.3), and ours."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ..arrays import Floats, Ints
from ..kernels import kernel
from ..routes import Rows
from .candidates import NEAREST, odds_of, shortlists
from .habits import LISTING_ERROR_M, Habits, habits_of
from .scene import Scene
from .visits import UNKNOWN, Listing, Visits, activeness, slot_counts, slots_of

# What a factor is about, for the user: the groups that an explanation adds up.
GROUPS = ("distance", "time", "popularity", "habit", "preference", "transition")
_DISTANCE, _TIME, _POPULARITY, _HABIT = range(4)
PAPERS_GROUPS = (_DISTANCE, _TIME, _POPULARITY)
OUR_GROUPS = (*[_DISTANCE] * 9, *[_TIME] * 4, *[_POPULARITY] * 4, *[_HABIT] * 6)
_OURS = len(OUR_GROUPS)
_DECAY_PER_M = 0.005  # the paper's phi
_RATED = 10  # candidates that the network sees
_PLAUSIBLE_SIGMAS = 6.0
_TOWER_SIGMA_M = 60.0  # such stays at one place share their cells' error, so more say no more
_NEVER_S = 3e7
_NO_REST = -3.0  # the log-odds of any other place, before the network has learned them

Reals = NDArray[np.float32]


class Lineup(NamedTuple):
    """Some stays' candidates, filled up with `UNKNOWN`, and what is known of them."""

    poi: Ints  # (stays, candidates)
    factors: Reals  # (stays, candidates, factors)
    prior: Reals  # (stays, candidates, 4): terms of the log-odds, by the first four groups
    rest: Reals  # (stays,): the log-odds of all other places
    is_plausible: NDArray[np.bool_]  # (stays,): whether any candidate is within reach


class Context:
    """The factors of some stays, given some labels. `plain` keeps to the paper."""

    def __init__(
        self, scene: Scene, stays: Visits, known: Visits, plain: bool, threads: int
    ) -> None:
        """`stays` are sorted by user. Those with a POI must be among the `known`."""
        self._listing = listing = scene.listing
        self._stays, self._plain = stays, plain
        users = 1 + int(max(stays.user.max(initial=0), known.user.max(initial=0)))
        self.habits = habits = habits_of(known, listing, users)
        # Without a log or columns, popularity and activity come from the labels.
        seen, own = np.unique(known.poi, return_inverse=True)
        self._by_slot = np.pad(slot_counts(own, known.hour, len(seen)), ((0, 1), (0, 0)))
        self._slot_row = np.full(len(listing.xy), len(seen))
        self._slot_row[seen] = np.arange(len(seen))
        self._activeness = activeness(self._by_slot)
        self._popularity = np.log1p(
            listing.popularity if len(listing.popularity) else habits.visits
        )
        if plain:
            self._tree = KDTree(listing.xy, balanced_tree=False)
        else:
            errs_alike = scene.has_uncertainty & (stays.sigma_m > _TOWER_SIGMA_M)
            tells = (stays.poi == UNKNOWN) & ~errs_alike
            self._lists = shortlists(stays, tells, listing, habits, threads)
            self._crowd = _crowd(stays, self._lists.rows, len(listing.xy))

    def lineup(self, which: Ints) -> Lineup:
        """Describe the stays with these numbers."""
        stays = self._stays.take(which)
        if self._plain:
            distance_m, poi = map(np.asarray, self._tree.query(stays.xy, NEAREST))
            poi = np.where(np.isfinite(distance_m), poi, UNKNOWN)
            prior, rest = (
                np.zeros((*poi.shape, 4), np.float32),
                np.full(len(poi), _NO_REST, np.float32),
            )
            is_near = distance_m[:, 0] < _PLAUSIBLE_SIGMAS * np.hypot(stays.sigma_m, 50)
            return Lineup(poi, self._papers(stays, poi), prior, rest, is_near)

        rows = self._lists.rows[which]
        odds = odds_of(rows)
        order = np.argsort(-odds, axis=1, kind="stable")
        rest = self._lists.rest[which] + np.take_along_axis(odds, order[:, _RATED:], 1).sum(axis=1)
        total = self._lists.rest[which] + odds.sum(axis=1)
        rows = np.take_along_axis(rows, order[:, :_RATED], 1)
        odds = odds_of(rows)
        poi, slot = rows["poi"], slots_of(stays.hour)[:, None]
        at_slot = self._by_slot[self._slot_row[poi], slot]
        ours = _ours(stays, rows, at_slot, self._crowd, self._listing, self.habits)
        appeal = self.habits.appeal[poi]
        terms = (
            rows["nearness"] / total[:, None],
            rows["appeal"] / appeal,
            appeal,
            odds / (rows["nearness"] * rows["appeal"] + 1e-38),
        )
        prior = np.log(np.stack(terms, axis=2).astype(np.float32) + 1e-30)
        is_near = (
            (np.expm1(ours[..., :2].min(axis=2)) < _PLAUSIBLE_SIGMAS) & (poi != UNKNOWN)
        ).any(axis=1)
        factors = np.concatenate([self._papers(stays, poi), ours], axis=2)
        return Lineup(poi, factors, prior, np.log(rest / total).astype(np.float32), is_near)

    def _papers(self, stays: Visits, poi: Ints) -> Reals:
        distance_m = np.hypot(*(self._listing.xy[poi] - stays.xy[:, None]).T).T
        slot, listed = slots_of(stays.hour)[:, None], self._listing.activity
        active = listed[poi, slot] if len(listed) else self._activeness[self._slot_row[poi], slot]
        factors = np.exp(-_DECAY_PER_M * distance_m), np.exp(active), self._popularity[poi]
        return np.stack(factors, axis=2, dtype=np.float32)


@kernel
def _crowd(stays: Visits, rows: Rows, pois: int) -> Floats:
    """Add up, for each POI, the chances of all unlabelled stays, and their places by those."""
    crowd = np.zeros((pois + 1, 3))
    for n in np.flatnonzero(stays.poi == UNKNOWN):
        for row in rows[n]:
            crowd[row.poi, 0] += row.chance * stays.xy[n, 0]
            crowd[row.poi, 1] += row.chance * stays.xy[n, 1]
            crowd[row.poi, 2] += row.chance
    return crowd


@kernel
def _ours(
    stays: Visits, rows: Rows, at_slot: Floats, crowd: Floats, listing: Listing, habits: Habits
) -> Reals:
    factors, own = np.zeros((len(rows), rows.shape[1], _OURS), np.float32), habits.by_user
    for n, user in enumerate(stays.user):
        x, y, sigma_m, time_s = stays.xy[n, 0], stays.xy[n, 1], stays.sigma_m[n], stays.time_s[n]
        first, end = habits.user_start[user], habits.user_start[user + 1]
        for k, row in enumerate(rows[n]):
            poi = row.poi
            if poi == UNKNOWN:
                break
            east, north = abs(x - habits.xy[poi, 0]), abs(y - habits.xy[poi, 1])
            moved_m = math.sqrt(sigma_m**2 + habits.variance_m2[poi])
            listed_m = math.sqrt((x - listing.xy[poi, 0]) ** 2 + (y - listing.xy[poi, 1]) ** 2)
            others = max(crowd[poi, 2] - row.chance, 0.0)
            to_crowd_m = math.sqrt(
                (crowd[poi, 0] - crowd[poi, 2] * x + habits.xy[poi, 0] - x) ** 2
                + (crowd[poi, 1] - crowd[poi, 2] * y + habits.xy[poi, 1] - y) ** 2
            ) / (others + 1)
            at_hour, own_gap_s, start = 0.0, _NEVER_S, first
            if row.own:
                start += np.searchsorted(own.poi[first:end], poi)
            for v in range(start, start + int(row.own)):
                hours = abs(own.hour[v] - stays.hour[n])
                at_hour += 1 / (1 + min(hours, 24 - hours) ** 2)
                own_gap_s = min(own_gap_s, abs(own.time_s[v] - time_s))
            times_s = habits.by_poi.time_s[habits.poi_start[poi] : habits.poi_start[poi + 1]]
            after, gap_s = np.searchsorted(times_s, time_s), _NEVER_S
            for other_s in times_s[max(after - 1, 0) : after + 1]:
                gap_s = min(gap_s, abs(other_s - time_s))
            values = (
                1 + math.sqrt(east**2 + north**2) / moved_m,
                1
                + listed_m
                / math.sqrt(sigma_m**2 + LISTING_ERROR_M**2 + listing.radius_m[poi] ** 2 / 4),
                1 + east / moved_m,
                1 + north / moved_m,
                moved_m / sigma_m,
                habits.scatter[poi],
                1 + to_crowd_m / sigma_m,
                row.nearness * sigma_m**2 + 1e-6,
                row.chance + 1e-4,
                (at_slot[n, k] + 0.25) / (habits.visits[poi] + 3),
                (at_hour + 0.12) / (row.own + 1),
                1 + own_gap_s / 600,
                1 + gap_s / 600,
                1 + habits.visits[poi],
                1 + habits.visitors[poi],
                1 + others,
                row.appeal + 1e-6,
                1.0 + row.own,
                1.0 + (row.own > 0),
                0.05 + row.guessed,
                1.0 + end - first,
                1 + at_hour,
                1 + min(own_gap_s, 1e6) / 86400,
            )
            for number, value in enumerate(values):
                factors[n, k, number] = math.log(value)
    return factors
