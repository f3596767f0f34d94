"""How likely a trip's records are for someone who moves freely over the ground.

A traveller changes between a few gaits, each with a speed and a heading that drifts. One Kalman
filter for each gait, mixed at each record, sums over all ways that they may have gone.
"""

import math
from typing import Any

import numpy as np

from ..base.arrays import Rows
from ..base.kernels import inlined, kernel

GAIT = np.dtype(
    [
        ("m_per_s", "f8"),
        ("straight_s", "f8"),  # the time over which a heading is forgotten
        ("lasts_s", "f8"),
        ("share", "f8"),  # of the spells of any gait
    ]
)
SIGHTING = np.dtype(
    [
        ("clock_s", "f8"),
        ("time_s", "f8"),  # since the trip's start, less what was likely spent at rest
        ("x", "f8"),
        ("y", "f8"),
        ("sigma_m", "f8"),
        ("leak", "f8"),  # how well its cell serves the street: 1, unless it is known to be indoors
        ("indoors", "?"),  # its cell may be in a station or tunnel
    ],
    align=True,
)
# Where the traveller is, and their velocity in units of the gait's. Both axes share one covariance.
BELIEF = np.dtype(
    [(name, "f8") for name in ("x", "y", "u", "v", "place_var", "covar", "heading_var", "weight")]
)

WIDE_SHARE, WIDE_VAR = 0.1, 5.0  # some records are off by more than their cell's usual error
_STRAY_SHARE, _STRAY_M = 0.01, 2500.0  # and a few by kilometres
_WINDING_S = 8.0  # streets lead to either side of a heading, by so many seconds of travel


@kernel
def follow(gaits: Rows, seen: Rows) -> Rows:
    """Return the belief after each record. Its `weight` is the log-likelihood up to there."""
    after, now = np.zeros(len(seen), BELIEF), np.zeros(len(gaits), BELIEF)
    mixed, kept = np.zeros(len(gaits) + 1, BELIEF), np.empty(len(gaits))
    for g in range(len(gaits)):
        _start(now[g], seen[0], gaits[g].share)
    log_likelihood = 0.0
    for k in range(len(seen)):
        total = 1.0
        if k:
            elapsed_s, total = abs(seen[k].time_s - seen[k - 1].time_s), 0.0
            _clear(mixed[-1])  # for all who take up a new gait
            for g in range(len(gaits)):
                kept[g] = 1 / (1 + elapsed_s / gaits[g].lasts_s)
                _add(mixed[-1], now[g], now[g].weight * (1 - kept[g]))
            for g in range(len(gaits)):
                _take_share(mixed[g], mixed[-1], gaits[g].share)
                _add(mixed[g], now[g], now[g].weight * kept[g])
                _settle(mixed[g])
                advance(mixed[g], gaits[g], elapsed_s)
            for g in range(len(gaits)):
                _observe(mixed[g], seen[k], now[g])
                total += now[g].weight
        for g in range(len(gaits)):
            now[g].weight /= total
            _add(after[k], now[g], now[g].weight)
        _settle(after[k])
        log_likelihood += math.log(total * seen[k].leak)
        after[k].weight = log_likelihood
    return after


@inlined
def advance(belief: Any, gait: Any, elapsed_s: float) -> None:
    """Move a belief on in time: the velocity is an Ornstein-Uhlenbeck process."""
    speed, time_s = gait.m_per_s / math.sqrt(2.0), gait.straight_s
    lost = 1 - math.exp(-elapsed_s / time_s)
    reach_m = speed * time_s * lost
    new_var = (speed * time_s) ** 2 * (2 * elapsed_s / time_s - 2 * lost - lost**2)
    new_var += speed**2 * _WINDING_S * elapsed_s
    belief.x += reach_m * belief.u
    belief.y += reach_m * belief.v
    belief.u *= 1 - lost
    belief.v *= 1 - lost
    belief.place_var += reach_m * (2 * belief.covar + reach_m * belief.heading_var) + new_var
    belief.covar = (1 - lost) * (belief.covar + reach_m * belief.heading_var) + reach_m * lost
    belief.heading_var = 1 - (1 - lost) ** 2 * (1 - belief.heading_var)


@inlined
def normal(square_m2: float, variance: float) -> float:
    """Return the density of a round Gaussian, for each square metre."""
    return math.exp(-square_m2 / (2 * variance)) / (2 * math.pi * variance)


@inlined
def stray(square_m2: float) -> float:
    """Return the density of records that have nothing to do with where the phone is."""
    return _STRAY_SHARE / (math.pi * _STRAY_M**2 * (1 + square_m2 / _STRAY_M**2) ** 2)


@inlined
def _observe(before: Any, record: Any, belief: Any) -> None:
    """Update a belief by a record. After a stray one it starts afresh, as either may be wrong."""
    east, north = record.x - before.x, record.y - before.y
    square_m2 = east**2 + north**2
    near_var = before.place_var + record.sigma_m**2
    wide_var = before.place_var + WIDE_VAR * record.sigma_m**2
    near = (1 - WIDE_SHARE) * normal(square_m2, near_var)
    wide, lost = WIDE_SHARE * normal(square_m2, wide_var), stray(square_m2)
    if lost > near + wide:
        _start(belief, record, before.weight * (near + wide + lost))
        return
    gain = (near / near_var + wide / wide_var) / (near + wide)
    # Not knowing which of the two errors it was leaves the belief a little wider.
    doubt = near * wide * ((1 / near_var - 1 / wide_var) / (near + wide)) ** 2 * square_m2 / 2
    belief.x = before.x + gain * before.place_var * east
    belief.y = before.y + gain * before.place_var * north
    belief.u = before.u + gain * before.covar * east
    belief.v = before.v + gain * before.covar * north
    belief.place_var = before.place_var - (gain - doubt) * before.place_var**2
    belief.covar = before.covar - (gain - doubt) * before.place_var * before.covar
    belief.heading_var = before.heading_var - (gain - doubt) * before.covar**2
    belief.weight = before.weight * (near + wide + lost)


@inlined
def _start(belief: Any, record: Any, weight: float) -> None:
    _clear(belief)
    belief.x, belief.y, belief.weight, belief.heading_var = record.x, record.y, weight, 1.0
    belief.place_var = (1 + WIDE_SHARE * (WIDE_VAR - 1)) * record.sigma_m**2


@inlined
def _clear(belief: Any) -> None:
    belief.x = belief.y = belief.u = belief.v = belief.weight = 0.0
    belief.place_var = belief.covar = belief.heading_var = 0.0


@inlined
def _add(sums: Any, belief: Any, weight: float) -> None:
    """Add a belief's moments to those of a mixture."""
    sums.weight += weight
    sums.x += weight * belief.x
    sums.y += weight * belief.y
    sums.u += weight * belief.u
    sums.v += weight * belief.v
    sums.place_var += weight * (belief.place_var + (belief.x**2 + belief.y**2) / 2)
    sums.covar += weight * (belief.covar + (belief.x * belief.u + belief.y * belief.v) / 2)
    sums.heading_var += weight * (belief.heading_var + (belief.u**2 + belief.v**2) / 2)


@inlined
def _take_share(sums: Any, whole: Any, share: float) -> None:
    """Start a mixture with a share of another's moments."""
    sums.x, sums.y, sums.u, sums.v = (
        share * whole.x,
        share * whole.y,
        share * whole.u,
        share * whole.v,
    )
    sums.place_var, sums.covar = share * whole.place_var, share * whole.covar
    sums.heading_var, sums.weight = share * whole.heading_var, share * whole.weight


@inlined
def _settle(sums: Any) -> None:
    """Turn summed moments into one belief."""
    share = 1 / sums.weight
    sums.x, sums.y, sums.u, sums.v = share * sums.x, share * sums.y, share * sums.u, share * sums.v
    sums.place_var = share * sums.place_var - (sums.x**2 + sums.y**2) / 2
    sums.covar = share * sums.covar - (sums.x * sums.u + sums.y * sums.v) / 2
    sums.heading_var = share * sums.heading_var - (sums.u**2 + sums.v**2) / 2
