"""Finding the cells that the table has kilometres wrong, or lacks.

Each visit votes for the point between the visits before and after it. Medians and majorities
decide, since one record in a hundred names a far cell even where the table is right.
"""

import numpy as np
from scipy.spatial import KDTree

from ..base.arrays import Bools, Floats, Ints, starts_of
from .visits import PRIVATE_M, Areas, CellVisits, Evidence

_WANDER_M_PER_S = 4.0  # how fast a drive leaves the straight line between two places
_LONGEST_GAP_S = 300.0  # by then it may be over a kilometre from that line
_FASTEST_M_PER_S = 55.0  # as in cleaning: if the two neighbours need more, one of them is false
_AGREE_SIGMAS = 2.5  # holds 96% of a round Gaussian
FAR_SIGMAS = 7.0  # a sound cell without an azimuth can serve 5 sigmas from its tower
_TRIPS_TO_MOVE = 3  # two strays can agree by chance
_TRIPS_TO_PLACE = 2  # one trip would learn nothing from its own guess
_AGREEING = 0.75  # of a missing cell's votes
_FOUND_DOUBT = 1.5  # in sigmas: the median of a few votes is no better


def with_lost_cells_found(visits: CellVisits, table: Areas, may_move: Bools) -> tuple[Areas, Bools]:
    """Put far-off and missing cells where most trips agree that they are. Also tell which."""
    areas, is_found = table, np.zeros(len(table.xy), bool)
    known = np.flatnonzero(np.isfinite(table.sigma_m))
    tree = KDTree(table.xy[known])
    # A far-off cell makes its neighbours on a road look far off too. So the suspects are first
    # only left out, then judged by the sound cells, and last by all as they were mended.
    for is_first in (True, False, False):
        votes = _votes(visits, areas)
        cells, group = np.unique(votes.cell, return_inverse=True)
        weight = votes.weight / votes.along_m2
        middle = np.column_stack([medians(group, axis, weight) for axis in votes.xy.T])
        sigma_m = table.sigma_m[known[tree.query(middle)[1]]]  # as large as the cells there
        near_m = _AGREE_SIGMAS * np.sqrt(sigma_m[group] ** 2 + votes.along_m2)
        agrees = np.hypot(*(votes.xy - middle[group]).T) <= near_m
        fits_table = np.hypot(*(votes.xy - table.xy[votes.cell]).T) <= near_m
        lead = np.bincount(group, np.where(agrees & ~fits_table, weight, -weight))
        voters = np.unique((group << 32 | votes.trip)[agrees])
        trips = np.bincount(voters >> 32, minlength=len(cells))
        off_m = np.hypot(*(middle - table.xy[cells]).T)
        is_far = (off_m > FAR_SIGMAS * sigma_m) & (trips >= _TRIPS_TO_MOVE)
        # A stand-in such as "?" is seen all over, and only some of its votes agree by chance.
        is_one_place = np.bincount(group, agrees) >= _AGREEING * np.bincount(group)
        is_missing = np.isnan(off_m) & (trips >= _TRIPS_TO_PLACE) & is_one_place
        lost = (lead > 0) & (is_far | is_missing) & may_move[cells]

        areas, is_found = table.copy(), np.zeros_like(is_found)
        cells, sigma_m = cells[lost], sigma_m[lost]
        areas.xy[cells], areas.sigma_m[cells] = middle[lost], sigma_m
        areas.doubt_m[cells], is_found[cells] = _FOUND_DOUBT * sigma_m, True
        if is_first:
            areas.sigma_m[cells] = np.nan
    return areas, is_found


def _votes(visits: CellVisits, areas: Areas) -> Evidence:
    """Place each inner visit by the clock, between the nearest visits whose cells have a place."""
    placed = np.flatnonzero(np.isfinite(areas.sigma_m[visits.cell]))
    trip, time_s = visits.trip, visits.time_s
    i = np.arange(len(trip))
    before, after = np.searchsorted(placed, i) - 1, np.searchsorted(placed, i, "right")
    inner = (before >= 0) & (after < len(placed)) & ~visits.in_end_cells()
    i, before, after = i[inner], placed[before[inner]], placed[after[inner]]
    in_one_trip = trip[before] == trip[after]
    i, before, after = i[in_one_trip], before[in_one_trip], after[in_one_trip]
    xy, sigma_m = areas.xy[visits.cell], np.hypot(areas.sigma_m, areas.doubt_m)[visits.cell]

    since_s, until_s = time_s[i] - time_s[before] + 1, time_s[after] - time_s[i] + 1
    share, step = since_s / (since_s + until_s), xy[after] - xy[before]
    guess = xy[before] + share[:, None] * step
    variance_m2 = ((1 - share) * sigma_m[before]) ** 2 + (share * sigma_m[after]) ** 2
    variance_m2 += (_WANDER_M_PER_S * share * until_s) ** 2
    reach_m = _FASTEST_M_PER_S * (since_s + until_s) + 2 * (sigma_m[before] + sigma_m[after])
    usable = np.hypot(*step.T) <= reach_m
    usable &= share * until_s <= _LONGEST_GAP_S
    start = starts_of(np.bincount(trip[placed]))
    for end in (placed[start[trip[before]]], placed[start[trip[before] + 1] - 1]):
        usable &= np.hypot(*(guess - xy[end]).T) >= PRIVATE_M
    east = np.broadcast_to([1.0, 0.0], guess.shape)
    found = Evidence(
        visits.cell[i], trip[i], guess, east, variance_m2, variance_m2, visits.news()[i]
    )
    return found.take(usable)


def medians(group: Ints, values: Floats, weight: Floats) -> Floats:
    """Return the weighted median of each group. The groups are numbered without gaps."""
    order, start = np.lexsort((values, group)), starts_of(np.bincount(group))
    total = np.r_[0, weight[order].cumsum()]
    half = (total[start[:-1]] + total[start[1:]]) / 2
    middle: Floats = values[order[np.searchsorted(total, half) - 1]]
    return middle
