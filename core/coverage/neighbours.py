"""Evidence that needs no roads: a visit lies between the visits before and after it.

No visit has a say in its own place, so a cell cannot confirm a fault of the table.
"""

import math

import numpy as np

from ..base.arrays import Floats, Ints, starts_of
from ..base.kernels import kernel
from .visits import PRIVATE_M, Areas, CellVisits, Evidence, trust

_SPEED_M_PER_S = 5.0  # the spread of town traffic's velocity along each axis, stops included
_MEMORY_S = 80.0  # the time over which a drive forgets its heading


def evidence_between(visits: CellVisits, areas: Areas) -> Evidence:
    """Place each inner visit on the smooth curve through its trip's other visits."""
    error_m = np.hypot(areas.sigma_m, areas.doubt_m)[visits.cell]
    start = starts_of(np.bincount(visits.trip))
    xy, error_m2 = areas.xy[visits.cell], error_m**2
    inner = ~visits.in_end_cells()
    news, trusted = visits.news(), np.ones(len(xy))
    for _ in range(2):  # the second time, a stray record no longer bends the curve
        noise_m2 = error_m2 / (trusted * news)
        guess, variance_m2 = _left_out(start, visits.time_s, xy, noise_m2)
        miss = ((guess - xy) ** 2).sum(axis=1) / (error_m2 + variance_m2)
        trusted = trust(miss)
    east = np.broadcast_to([1.0, 0.0], xy.shape)  # the error is round, so any heading will do
    found = Evidence(
        visits.cell, visits.trip, guess, east, variance_m2, variance_m2, trusted * news
    )
    for end in (start[visits.trip], start[visits.trip + 1] - 1):
        inner &= np.hypot(*(guess - xy[end]).T) >= PRIVATE_M
    return found.take(inner)


@kernel
def _left_out(start: Ints, time_s: Floats, xy: Floats, noise_m2: Floats) -> tuple[Floats, Floats]:
    """Return the mean (n, 2) and variance of each visit's place, given its trip's other visits.

    Velocity is an Ornstein-Uhlenbeck process. One Kalman filter and one pass back give every
    leave-one-out residual (de Jong 1989, "Smoothing and interpolation with the state-space model").
    """
    guess, variance_m2 = xy.copy(), np.empty(len(xy))
    surprise, steps = np.empty_like(xy), np.empty((len(xy), 5))
    for trip in range(len(start) - 1):
        first, end = start[trip], start[trip + 1]
        if end > first:
            _filter(time_s[first:end], xy[first:end], noise_m2[first:end], surprise, steps)
        pull_p, pull_v = np.zeros(2), np.zeros(2)  # of later visits, on position and velocity
        pp = pv = vv = 0.0  # and its variance
        for i in range(end - 1, first - 1, -1):
            total_m2, gain_p, gain_v, reach_s, fade = steps[i - first]
            precision = 1 / total_m2 + gain_p**2 * pp + 2 * gain_p * gain_v * pv + gain_v**2 * vv
            variance_m2[i] = max(1 / precision - noise_m2[i], 1.0)
            for axis in range(2):
                own = surprise[i - first, axis] / total_m2
                own -= gain_p * pull_p[axis] + gain_v * pull_v[axis]
                guess[i, axis] -= own / precision
                pull_v[axis] = reach_s * pull_p[axis] + fade * pull_v[axis]
                pull_p[axis] += own
            kept = 1 - gain_p
            pp, pv, vv = (
                1 / total_m2 + kept**2 * pp - 2 * kept * gain_v * pv + gain_v**2 * vv,
                reach_s * (kept * pp - gain_v * pv) + fade * (kept * pv - gain_v * vv),
                reach_s**2 * pp + 2 * reach_s * fade * pv + fade**2 * vv,
            )
    return guess, variance_m2


@kernel
def _filter(time_s: Floats, xy: Floats, noise_m2: Floats, surprise: Floats, steps: Floats) -> None:
    """Note each visit's innovation, and its variance, gains and transition to the next visit."""
    at, velocity, speed2 = xy[0].copy(), np.zeros(2), _SPEED_M_PER_S**2
    pp, pv, vv = 1e12, 0.0, speed2  # the covariance of position and velocity, alike on both axes
    for i in range(len(xy)):
        gap_s = time_s[min(i + 1, len(xy) - 1)] - time_s[i]
        fade = math.exp(-gap_s / _MEMORY_S)
        reach_s, total_m2 = _MEMORY_S * (1 - fade), pp + noise_m2[i]
        gain_p, gain_v = pp / total_m2, pv / total_m2
        for axis in range(2):
            surprise[i, axis] = xy[i, axis] - at[axis]
            velocity[axis] += gain_v * surprise[i, axis]
            at[axis] += gain_p * surprise[i, axis] + reach_s * velocity[axis]
            velocity[axis] *= fade
        steps[i] = total_m2, gain_p + reach_s * gain_v, fade * gain_v, reach_s, fade
        pp, pv, vv = pp * (1 - gain_p), pv * (1 - gain_p), vv - gain_v * pv
        pp += 2 * reach_s * pv + reach_s**2 * vv
        pp += speed2 * (2 * _MEMORY_S * (gap_s - reach_s) - reach_s**2)
        pv = fade * (pv + reach_s * vv) + speed2 * reach_s * (1 - fade)
        vv = fade**2 * vv + speed2 * (1 - fade**2)
