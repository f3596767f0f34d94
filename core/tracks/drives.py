"""Telling the trips that can be put on roads from those that cannot."""

import numpy as np

from ..arrays import Floats, Ints
from ..kernels import kernel
from ..routes import Outcome
from .footprints import Footprints
from .globe import distance_m

THIN_GAP_S = 900.0  # in this time a car can take any of many routes
_SHORTEST_M = 300.0
_SHORTEST_SIGMAS = 4.0
_SLOWEST_M_PER_S = 2.0  # a brisk walk


@kernel
def judge_trips(start: Ints, time_s: Floats, seen: Footprints) -> Ints:
    """Return why each trip is no drive that can be matched, or `Outcome.MATCHED` if it may be."""
    outcome = np.zeros(len(start) - 1, np.int64)
    for trip in range(len(start) - 1):
        first, end = start[trip], start[trip + 1]
        reach_m = seen_m = unseen_m = 0.0
        for i in range(first + 1, end):
            reach_m = max(reach_m, distance_m(seen.point, first, seen.point, i))
            step_m = distance_m(seen.point, i - 1, seen.point, i)
            if time_s[i] - time_s[i - 1] > THIN_GAP_S:
                unseen_m += step_m
            else:
                seen_m += step_m
        if reach_m < max(_SHORTEST_M, _SHORTEST_SIGMAS * seen.sigma_m[first]):
            outcome[trip] = Outcome.TOO_SHORT.value
        elif unseen_m > seen_m:
            outcome[trip] = Outcome.TOO_THINLY_SEEN.value
        elif not _outruns_a_walk(time_s, seen, first, end):
            outcome[trip] = Outcome.TOO_SLOW.value
    return outcome


@kernel
def _outruns_a_walk(time_s: Floats, seen: Footprints, first: int, end: int) -> bool:
    """Tell whether any stretch, too long for the records' error to fake, was covered fast."""
    for i in range(first, end):
        j = i + 1
        while j < end:
            sigma_m = (seen.sigma_m[i] + seen.sigma_m[j]) / 2
            sure_m = distance_m(seen.point, i, seen.point, j) - _SHORTEST_SIGMAS * sigma_m / 2
            far_enough = sure_m >= max(_SHORTEST_M / 2, _SHORTEST_SIGMAS * sigma_m)
            if far_enough and sure_m > _SLOWEST_M_PER_S * (time_s[j] - time_s[i]):
                return True
            j += 1 + (j - i) // 4  # ever longer strides, so that long trips stay cheap
    return False
