"""Each stay's likeliest POIs, by a model that needs no training.

A POI's odds are its nearness, times the user's visits to it plus its appeal to anyone. The user's
other stays count as visits too, each by its own odds: a place that is seen again is seen better.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..base.arrays import Bools, Floats, Ints, Rows
from ..base.kernels import kernel
from ..base.threads import thread_map
from .stays import SLOTS, UNKNOWN, Listing, PoiStays
from .visit_stats import LISTING_ERROR_M, VisitStats

NEAREST = 100  # the paper's candidates
_FEW = 20  # are enough, if the farthest is out of reach
_REACH_SIGMAS = 2.5
SHORTLISTED = 20
_TAIL = 4.0  # the degrees of freedom of the position's error
_NOT_MOVED = 0.05  # the chance that a POI's labelled stays mislead
_UNLISTED_PER_M2 = 3e-6  # places that the table lacks
_ROUNDS = 3
_GUESSED = 0.5  # what a guessed visit counts for, beside a labelled one
_CHUNK = 4096

CANDIDATE = np.dtype(
    [
        ("poi", "i4"),  # `UNKNOWN` fills the list up
        ("nearness", "f4"),  # a density, per square metre
        ("appeal", "f4"),  # at this time of day
        ("own", "f4"),  # the user's labelled visits
        ("guessed", "f4"),  # the user's other stays
        ("chance", "f4"),
    ]
)
# What rating reads of a POI, side by side in memory: its listed position, and its visitors'.
_PLACE = np.dtype(
    [(name, "f8") for name in ("x", "y", "variance_m2", "moved_x", "moved_y", "moved_m2", "appeal")]
)


class Shortlists(NamedTuple):
    """The candidates of each stay, (stays, kept), and the odds of all other places together."""

    rows: Rows
    rest: Floats


def shortlists(
    stays: PoiStays, tells: Bools, listing: Listing, stats: VisitStats, threads: int
) -> Shortlists:
    """Rate the POIs around stays, which are sorted by user. Those that `tell` inform the others."""
    visited = np.flatnonzero(stats.visits)
    trees = [(KDTree(listing.xy, balanced_tree=False), np.arange(len(listing.xy)))]
    trees += [(KDTree(stats.xy[visited]), visited)] if len(visited) else []
    rows, rest = np.zeros((len(stays.user), SHORTLISTED), CANDIDATE), np.zeros(len(stays.user))
    usual, places = float(np.median(stats.appeal)), _places(listing, stats)

    def rate(first: int) -> None:
        part = slice(first, first + _CHUNK)
        own = PoiStays._make(values[part] for values in stays)
        near, far_m = zip(*(_around(tree, poi, own) for tree, poi in trees), strict=True)
        # Beyond the farthest that was looked at, POIs are taken to be as dense as within.
        per_m2 = (near[0] >= 0).sum(axis=1) / (np.pi * far_m[0] ** 2 + 1)
        beyond = (1 + far_m[0] ** 2 / _TAIL / (own.sigma_m**2 + LISTING_ERROR_M**2)) ** (-_TAIL / 2)
        rest[part] = usual * (per_m2 * beyond + _UNLISTED_PER_M2)
        _rate(own, np.hstack(near), places, listing.activity, stats, rows[part], rest[part])

    list(thread_map(rate, range(0, len(rest), _CHUNK), threads))
    _guess(stays, tells, rows, rest, len(listing.xy))
    return Shortlists(rows, rest)


def odds_of(rows: Rows) -> Floats:
    """Return the candidates' odds, on the scale of `rest`."""
    odds: Floats = rows["nearness"] * (rows["appeal"] + rows["own"] + _GUESSED * rows["guessed"])
    return odds


def _places(listing: Listing, stats: VisitStats) -> Rows:
    variance_m2 = LISTING_ERROR_M**2 + listing.radius_m**2 / 4
    columns = listing.xy, variance_m2, stats.xy, stats.variance_m2, stats.appeal
    return np.ascontiguousarray(np.column_stack(columns)).view(_PLACE).ravel()


def _around(tree: KDTree, poi: Ints, stays: PoiStays) -> tuple[Ints, Floats]:
    """Return each stay's nearest POIs, filled up with `UNKNOWN`, and how far the last is."""
    near, far_m = np.full((len(stays.user), NEAREST), UNKNOWN, np.int32), np.zeros(len(stays.user))
    for count in (_FEW, NEAREST):
        wanting = np.flatnonzero(far_m < _REACH_SIGMAS * stays.sigma_m)
        distance_m, found = map(np.asarray, tree.query(stays.xy[wanting], count))
        near[wanting, :count] = np.where(found < len(poi), poi.take(found, mode="clip"), UNKNOWN)
        far_m[wanting] = distance_m[:, -1]
    return near, far_m


@kernel
def _rate(
    stays: PoiStays,
    near: Ints,
    places: Rows,
    activity: Floats,
    stats: VisitStats,
    rows: Rows,
    rest: Floats,
) -> None:
    """Keep each stay's best candidates, best first: of those near, and of the user's own."""
    looked_at, odds = np.full(len(places), UNKNOWN, np.int32), np.empty(SHORTLISTED)
    for n, user in enumerate(stays.user):
        own = stats.by_user.poi[stats.user_start[user] : stats.user_start[user + 1]]
        kept, slot, k, odds[:] = rows[n], int(stays.hour[n] * SLOTS / 24), 0, 0.0
        x, y, error_m2 = stays.xy[n, 0], stays.xy[n, 1], stays.sigma_m[n] ** 2
        for row in kept:
            row.poi = UNKNOWN
        while k < len(own) + near.shape[1]:
            poi = own[k] if k < len(own) else near[n, k - len(own)]
            visits = np.searchsorted(own, poi, "right") - k if k < len(own) else 0
            k += max(visits, 1)
            if poi == UNKNOWN or looked_at[poi] == n:
                continue
            looked_at[poi] = n
            nearness, appeal = _nearness(x, y, error_m2, places[poi]), places[poi].appeal
            if len(activity):
                appeal *= math.exp(activity[poi, slot] - 0.5)
            score, place = nearness * (appeal + visits), SHORTLISTED - 1
            rest[n] += min(score, odds[place])
            if score > odds[place]:
                while place and score > odds[place - 1]:
                    kept[place], odds[place], place = kept[place - 1], odds[place - 1], place - 1
                row, odds[place] = kept[place], score
                row.poi, row.nearness, row.appeal, row.own = poi, nearness, appeal, visits


@kernel
def _nearness(x: float, y: float, error_m2: float, place: Any) -> float:
    listed = _density(x - place.x, y - place.y, error_m2 + place.variance_m2)
    moved = _density(x - place.moved_x, y - place.moved_y, error_m2 + place.moved_m2)
    return _NOT_MOVED * listed + (1 - _NOT_MOVED) * moved


@kernel
def _density(east: float, north: float, variance_m2: float) -> float:
    """Return Student's t in the plane."""
    spread_m2 = variance_m2 + (east**2 + north**2) * (1 / _TAIL)
    return variance_m2**2 / (2 * np.pi * spread_m2**3)


@kernel
def _guess(stays: PoiStays, tells: Bools, rows: Rows, rest: Floats, pois: int) -> None:
    """Let each user's unlabelled stays tell each other where they were."""
    guessed, first = np.zeros(pois + 1), 0
    for end in range(1, len(rest) + 1):
        if end < len(rest) and stays.user[end] == stays.user[first]:
            continue
        for round_ in range(_ROUNDS):
            for n in range(first, end):
                _weigh(rows[n], rest[n], guessed, round_ > 0, tells[n])
        for n in range(first, end):
            for row in rows[n]:
                guessed[row.poi] = 0
        first = end


@kernel
def _weigh(rows: Rows, rest: float, guessed: Floats, listens: bool, tells: bool) -> None:
    row: Any
    total = rest
    for row in rows:
        guessed[row.poi] -= row.chance * tells
        row.guessed = max(guessed[row.poi], 0) * listens
        row.chance = row.nearness * (row.appeal + row.own + _GUESSED * row.guessed)
        total += row.chance
    for row in rows:
        row.chance /= total
        guessed[row.poi] += row.chance * tells
