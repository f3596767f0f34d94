"""Candidates with the factors that need no embedding: the paper's (section 3.3), and ours.

Each of ours is the logarithm of a count or a ratio. A stored model depends on them and on their
order, so a change is a new model format.
"""

import math
from collections import namedtuple
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ..base.arrays import Floats, Ints, Rows
from ..base.kernels import kernel
from .candidates import NEAREST, SHORTLISTED, odds_of, shortlists
from .dataset import PoiDataset
from .stays import UNKNOWN, Listing, PoiStays, activeness, slot_counts, slots_of
from .visit_stats import LISTING_ERROR_M, VisitStats, visit_stats

# Each name starts with the group that an explanation adds it to.
CountFactors = namedtuple(
    "CountFactors",
    "distance_to_visitors distance_to_listing distance_east distance_north distance_error"
    " distance_scatter distance_to_crowd distance_density distance_chance time_slot_share"
    " time_own_share time_to_own_visit time_to_any_visit popularity_visits popularity_visitors"
    " popularity_crowd popularity_appeal habit_visits habit_has_visited habit_guessed habit_labels"
    " habit_at_hour habit_days_since",
)
_COUNT = len(CountFactors._fields)
_NEVER_S = 3e7

# What a factor is about, for the user: the groups that an explanation adds up.
GROUPS = ("distance", "time", "popularity", "habit", "preference", "transition")
PAPERS_GROUPS = [0, 1, 2]  # of its three factors: nearness, activeness and popularity
OUR_GROUPS = [GROUPS.index(name.partition("_")[0]) for name in CountFactors._fields]
_DECAY_PER_M = 0.005  # the paper's phi
_RATED = 10  # candidates that the network sees
_PLAUSIBLE_SIGMAS = 6.0
_TOWER_SIGMA_M = 60.0  # such stays at one place share their cells' error, so more say no more
_NO_REST = -3.0  # the log-odds of any other place, before the network has learned them

Reals = NDArray[np.float32]


class _Seen(NamedTuple):
    """What is known of one stay and one candidate."""

    sigma_m: float
    to_listing_m: float
    radius_m: float
    to_visitors_m: tuple[float, float]  # east and north
    variance_m2: float
    scatter: float
    crowd: float  # the chances of all unlabelled stays
    to_crowd_m: tuple[float, float]  # the sum of the ways to those, by their chances
    visits: float
    visitors: float
    at_slot: float  # visits
    any_gap_s: float  # to anyone's visit
    labels: int  # of the user
    own: tuple[float, float]  # see `_own_visits`


@kernel
def crowd_of(stays: PoiStays, rows: Rows, pois: int) -> Floats:
    """Add up, for each POI, some stays' places by their chances, and the chances."""
    crowd = np.zeros((pois + 1, 3))
    for n in range(len(rows)):
        for row in rows[n]:
            crowd[row.poi, 0] += row.chance * stays.xy[n, 0]
            crowd[row.poi, 1] += row.chance * stays.xy[n, 1]
            crowd[row.poi, 2] += row.chance
    return crowd


@kernel
def count_factors(
    stays: PoiStays, rows: Rows, at_slot: Floats, crowd: Floats, listing: Listing, stats: VisitStats
) -> NDArray[np.float32]:
    """Return (stays, candidates, factors). The first two are of the distance in sigmas, plus 1."""
    factors = np.zeros((len(rows), rows.shape[1], _COUNT), np.float32)
    # Arrays are read here alone, since handing a tuple of them on costs more than the factors.
    for n, user in enumerate(stays.user):
        x, y, time_s = stays.xy[n, 0], stays.xy[n, 1], stays.time_s[n]
        by_user, own = stats.by_user, slice(stats.user_start[user], stats.user_start[user + 1])
        labels, hours, times_s = by_user.poi[own], by_user.hour[own], by_user.time_s[own]
        for k, row in enumerate(rows[n]):
            poi = row.poi
            if poi == UNKNOWN:
                break
            first = 0
            if row.own:
                first = np.searchsorted(labels, poi)
            end = first + int(row.own)
            anyones_s = stats.by_poi.time_s[stats.poi_start[poi] : stats.poi_start[poi + 1]]
            seen = _Seen(
                stays.sigma_m[n],
                math.hypot(x - listing.xy[poi, 0], y - listing.xy[poi, 1]),
                listing.radius_m[poi],
                (stats.xy[poi, 0] - x, stats.xy[poi, 1] - y),
                stats.variance_m2[poi],
                stats.scatter[poi],
                crowd[poi, 2],
                (crowd[poi, 0] - crowd[poi, 2] * x, crowd[poi, 1] - crowd[poi, 2] * y),
                stats.visits[poi],
                stats.visitors[poi],
                at_slot[n, k],
                _nearest_visit_s(time_s, anyones_s),
                len(labels),
                _own_visits(stays.hour[n], time_s, hours[first:end], times_s[first:end]),
            )
            for number, value in enumerate(_factors(row, seen)):
                factors[n, k, number] = math.log(value)
    return factors


@kernel
def _factors(row: Any, seen: _Seen) -> CountFactors:
    sigma_m, (east, north), (at_hour, own_gap_s) = seen.sigma_m, seen.to_visitors_m, seen.own
    moved_m = math.sqrt(sigma_m**2 + seen.variance_m2)
    listed_m = math.sqrt(sigma_m**2 + LISTING_ERROR_M**2 + seen.radius_m**2 / 4)
    to_crowd_m = math.hypot(seen.to_crowd_m[0] + east, seen.to_crowd_m[1] + north)
    others = max(seen.crowd - row.chance, 0.0)
    return CountFactors(
        distance_to_visitors=1 + math.hypot(east, north) / moved_m,
        distance_to_listing=1 + seen.to_listing_m / listed_m,
        distance_east=1 + abs(east) / moved_m,
        distance_north=1 + abs(north) / moved_m,
        distance_error=moved_m / sigma_m,
        distance_scatter=seen.scatter,
        distance_to_crowd=1 + to_crowd_m / (others + 1) / sigma_m,
        distance_density=row.nearness * sigma_m**2 + 1e-6,
        distance_chance=row.chance + 1e-4,
        time_slot_share=(seen.at_slot + 0.25) / (seen.visits + 3),
        time_own_share=(at_hour + 0.12) / (row.own + 1),
        time_to_own_visit=1 + own_gap_s / 600,
        time_to_any_visit=1 + seen.any_gap_s / 600,
        popularity_visits=1 + seen.visits,
        popularity_visitors=1 + seen.visitors,
        popularity_crowd=1 + others,
        popularity_appeal=row.appeal + 1e-6,
        habit_visits=1.0 + row.own,
        habit_has_visited=1.0 + (row.own > 0),
        habit_guessed=0.05 + row.guessed,
        habit_labels=1.0 + seen.labels,
        habit_at_hour=1 + at_hour,
        habit_days_since=1 + min(own_gap_s, 1e6) / 86400,
    )


@kernel
def _own_visits(hour: float, time_s: float, hours: Floats, times_s: Floats) -> tuple[float, float]:
    """Return how many of some visits are at about this hour, and the time to the nearest."""
    at_hour, gap_s = 0.0, _NEVER_S
    for visit in range(len(hours)):
        apart = abs(hours[visit] - hour)
        at_hour += 1 / (1 + min(apart, 24 - apart) ** 2)
        gap_s = min(gap_s, abs(times_s[visit] - time_s))
    return at_hour, gap_s


@kernel
def _nearest_visit_s(time_s: float, times_s: Floats) -> float:
    after, gap_s = int(np.searchsorted(times_s, time_s)), _NEVER_S
    for other_s in times_s[max(after - 1, 0) : after + 1]:
        gap_s = min(gap_s, abs(other_s - time_s))
    return gap_s


class Candidates(NamedTuple):
    """Some stays' candidates, filled up with `UNKNOWN`, and what is known of them."""

    poi: Ints  # (stays, candidates)
    factors: Reals  # (stays, candidates, factors)
    prior: Reals  # (stays, candidates, 4): terms of the log-odds, by the first four groups
    rest: Reals  # (stays,): the log-odds of all other places
    is_plausible: NDArray[np.bool_]  # (stays,): whether any candidate is within reach
    shortlist: Ints  # (stays, shortlisted): the likeliest POIs, some beyond the candidates
    chance: Floats  # of each of those, without a model


class FactorBuilder:
    """The factors of some stays, given some labels. `paper_only` keeps to the paper."""

    def __init__(
        self, dataset: PoiDataset, stays: PoiStays, known: PoiStays, paper_only: bool, threads: int
    ) -> None:
        """`stays` are sorted by user. Those with a POI must be among the `known`."""
        self._listing = listing = dataset.listing
        self._stays, self._paper_only = stays, paper_only
        users = 1 + int(max(stays.user.max(initial=0), known.user.max(initial=0)))
        self.stats = stats = visit_stats(known, listing, users)
        # Without a log or columns, popularity and activity come from the labels.
        seen, own = np.unique(known.poi, return_inverse=True)
        self._by_slot = np.pad(slot_counts(own, known.hour, len(seen)), ((0, 1), (0, 0)))
        self._slot_row = np.full(len(listing.xy), len(seen))
        self._slot_row[seen] = np.arange(len(seen))
        self._activeness = activeness(self._by_slot)
        self._popularity = np.log1p(listing.popularity if len(listing.popularity) else stats.visits)
        if paper_only:
            self._tree = KDTree(listing.xy, balanced_tree=False)
        else:
            # A labelled stay is never ranked, and tells the others through its label.
            self._open = np.flatnonzero(stays.poi == UNKNOWN)
            unlabelled = stays.take(self._open)
            errs_alike = dataset.has_uncertainty & (unlabelled.sigma_m > _TOWER_SIGMA_M)
            self._lists = shortlists(unlabelled, ~errs_alike, listing, stats, threads)
            self.crowd = crowd_of(unlabelled, self._lists.rows, len(listing.xy))

    def candidates(self, which: Ints) -> Candidates:
        """Describe the stays with these numbers, which have no label."""
        stays = self._stays.take(which)
        return self._nearest(stays) if self._paper_only else self._likeliest(stays, which)

    def _nearest(self, stays: PoiStays) -> Candidates:
        distance_m, poi = map(np.asarray, self._tree.query(stays.xy, NEAREST))
        poi = np.where(np.isfinite(distance_m), poi, UNKNOWN)
        prior = np.zeros((*poi.shape, len(set(OUR_GROUPS))), np.float32)
        is_near = distance_m[:, 0] < _PLAUSIBLE_SIGMAS * np.hypot(stays.sigma_m, LISTING_ERROR_M)
        rest = np.full(len(poi), _NO_REST, np.float32)
        factors = self._papers(stays, poi)
        odds = np.where(poi == UNKNOWN, 0, factors[..., 0].astype(float) + 1e-300)
        chance = (odds / odds.sum(axis=1, keepdims=True))[:, :SHORTLISTED]
        return Candidates(poi, factors, prior, rest, is_near, poi[:, :SHORTLISTED], chance)

    def _likeliest(self, stays: PoiStays, which: Ints) -> Candidates:
        which = np.searchsorted(self._open, which)
        rows = self._lists.rows[which]
        rows = np.take_along_axis(rows, np.argsort(-odds_of(rows), axis=1, kind="stable"), 1)
        rest = self._lists.rest[which] + odds_of(rows[:, _RATED:]).sum(axis=1)
        shortlist, rows = rows, rows[:, :_RATED].copy()
        poi, total = rows["poi"], rest + odds_of(rows).sum(axis=1)
        appeal = self.stats.appeal[poi]
        habit = odds_of(rows) / (rows["nearness"] * rows["appeal"] + 1e-38)
        terms = rows["nearness"] / total[:, None], rows["appeal"] / appeal, appeal, habit
        prior = np.log(np.stack(terms, axis=2, dtype=np.float32) + 1e-30)

        at_slot = self._by_slot[self._slot_row[poi], slots_of(stays.hour)[:, None]]
        ours = count_factors(stays, rows, at_slot, self.crowd, self._listing, self.stats)
        is_near = (np.expm1(ours[..., :2].min(axis=2)) < _PLAUSIBLE_SIGMAS) & (poi != UNKNOWN)
        factors = np.concatenate([self._papers(stays, poi), ours], axis=2)
        rest, chance = np.log(rest / total).astype(np.float32), odds_of(shortlist) / total[:, None]
        return Candidates(poi, factors, prior, rest, is_near.any(1), shortlist["poi"], chance)

    def _papers(self, stays: PoiStays, poi: Ints) -> Reals:
        distance_m = np.hypot(*(self._listing.xy[poi] - stays.xy[:, None]).T).T
        slot, listed = slots_of(stays.hour)[:, None], self._listing.activity
        active = listed[poi, slot] if len(listed) else self._activeness[self._slot_row[poi], slot]
        factors = np.exp(-_DECAY_PER_M * distance_m), np.exp(active), self._popularity[poi]
        return np.stack(factors, axis=2, dtype=np.float32)
