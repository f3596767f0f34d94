"""The model: what a route costs. A cost is minus the natural logarithm of a probability.

Between two fixes a route pays for its driving and its turns, for how badly its driving time fits
the time that passed, and for how far it ends from the second fix.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f4

from ..base.arrays import Floats
from ..base.kernels import inlined, kernel
from ..base.options import MatchOptions

_COST_PER_S = 0.035  # of effort: a way that is 20 s longer is half as likely
# Driving costs less where cells are large or records far apart. At the full rate, ignoring such
# records would be cheaper than driving to them, and routes would shrink.
_FULL_RATE_SIGMA_M = 220.0
_FULL_RATE_GAP_M = 3000.0
_MEDIAN_SHARE = 0.6  # of the U-turn penalty: an opening in a median is made for turning round

_TAIL = 4.0  # the lower, the more often a far cell serves

_FASTEST = 1.1  # free-flow seconds that a driver can cover in a second
_SLACK_S = 20.0  # because a fix is placed only roughly along the road
_HURRY_COST_PER_S = 0.15
_HURRY_TAIL = 2.0  # the cost levels off, because a map's speeds can be far too low
_USUAL = 0.5  # free-flow seconds that traffic covers in a second, stops included
_IDLE_SHARE = 0.4  # of the cost of driving, paid for time that no driving explains

_BITS_OF_ONE, _BITS_OF_ROOT_HALF = np.array([1, math.sqrt(0.5)], f4).view(np.int32).tolist()


def turn_costs_s(options: MatchOptions) -> Floats:
    """Return the penalty for each `turns.Turn`."""
    turn_s, u_turn_s = options.turn_penalty.total_seconds(), options.u_turn_penalty.total_seconds()
    return np.array([0.0, turn_s, u_turn_s, max(_MEDIAN_SHARE * u_turn_s - turn_s, 0.0)])


class Beam(NamedTuple):
    """How hard one try at a trip looks."""

    width: float  # places that cost this much more than the best are dropped
    rate: float  # a factor on the costs of driving and of its pace


@kernel
def cost_per_s(before: Any, fix: Any) -> float:
    """Return the cost of a second's effort on the way from one fix to the next."""
    gap_m = math.sqrt((fix.x - before.x) ** 2 + (fix.y - before.y) ** 2)
    sigma_m = (before.sigma_m + fix.sigma_m) / 2
    return float(_COST_PER_S / max(1.0, sigma_m / _FULL_RATE_SIGMA_M, gap_m / _FULL_RATE_GAP_M))


@inlined
def emission(fix: Any, distance_m: float) -> float:
    """Return the cost of being this far from a fix: Gaussian near it, with a heavy tail."""
    return float(fix.weight * f4(_TAIL) * _log(_spread(fix, distance_m)))


@inlined
def least_emission(fix: Any, distance_m: float) -> float:
    """Return a little less than `emission`, for a fraction of the work."""
    bits = f4(_spread(fix, distance_m)).view(np.int32)  # nearly a logarithm, as they stand
    return float(fix.weight * f4(_TAIL * math.log(2) / 2**23) * f4(bits - _BITS_OF_ONE))


@inlined
def _spread(fix: Any, distance_m: float) -> Any:
    return f4(1) + f4(distance_m) * f4(distance_m) * (f4(0.5 / _TAIL) / (fix.sigma_m * fix.sigma_m))


@inlined
def _log(value: float) -> Any:
    """Return the logarithm to five decimals. Calling the C library's would take twice as long."""
    bits = f4(value).view(np.int32)
    power = (bits - _BITS_OF_ROOT_HALF) >> 23
    rest = np.int32(bits - (power << 23)).view(np.float32)  # within a factor √2 of 1
    s = (rest - f4(1)) / (rest + f4(1))
    return f4(power) * f4(math.log(2)) + s * (f4(2) + s * s * (f4(2 / 3) + s * s * f4(2 / 5)))


@inlined
def pace(drive_s: float, elapsed_s: float, per_s: float) -> float:
    """Return the cost of covering so much free-flow time in the time that passed."""
    hurry_s = max(drive_s - _FASTEST * elapsed_s - _SLACK_S, 0.0)
    if hurry_s:
        return _HURRY_TAIL * math.log(1 + _HURRY_COST_PER_S / _HURRY_TAIL * hurry_s)
    return _IDLE_SHARE * per_s * max(_USUAL * elapsed_s - drive_s, 0.0)
