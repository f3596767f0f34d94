"""How much likelier fast travel is for keeping to the main roads.

A train is credited with following its line. Without the same credit, a car on the motorway beside
that line would be taken for one.
"""

import math
from typing import NamedTuple

import numpy as np

from ..base.arrays import Floats, Ints, Rows
from ..base.kernels import inlined, kernel
from ..roads.network import Network
from ..roads.pieces import PIECE
from ..search.nearby import nearest_on, pieces_in_row, squares_within
from .ground import normal

_MAIN_KMH = 30.0
_ELSEWHERE = 0.3  # the share of fast travel on other roads, or on none that the map has
_FAST_M_PER_S, _SURE_SIGMAS = 3.0, 3.0
_SWERVE = 0.4  # how far to the side free travel strays, as a share of the way
_WIDEST_M = 600.0


class MainRoads(NamedTuple):
    """Some of a network's pieces, each with a weight for its traffic."""

    piece: Rows
    square: Ints
    traffic: Floats


NO_ROADS = MainRoads(np.empty(0, PIECE), np.empty(0, np.int64), np.empty(0))


def main_roads(network: Network) -> MainRoads:
    """Return the pieces of the faster roads. Traffic grows about as the square of their speed."""
    pieces = network.pieces
    kmh = network.links.speed_kmh[pieces.link]
    main = kmh >= _MAIN_KMH
    traffic = pieces.piece["length_m"] * kmh**2
    return MainRoads(pieces.piece[main], pieces.square[main], traffic[main])


@kernel
def roadside_gain(roads: MainRoads, seen: Rows) -> float:
    """Return the logarithm of the traffic at the records, over that where they might have been."""
    gain = 0.0
    for k in range(1, len(seen)):
        before, record = seen[k - 1], seen[k]
        step_m = math.hypot(record.x - before.x, record.y - before.y)
        fast_m = _FAST_M_PER_S * (record.time_s - before.time_s)
        if step_m < max(fast_m, _SURE_SIGMAS * record.sigma_m):
            continue
        wide_m = math.hypot(record.sigma_m, min(_SWERVE * step_m, _WIDEST_M))
        here, around, reach = 0.0, 0.0, squares_within(2 * wide_m)
        for row in range(-reach, reach + 1):
            first, end = pieces_in_row(roads.square, record.x, record.y, row, reach)
            for i in range(first, end):
                square_m2 = nearest_on(roads.piece[i], record.x, record.y)[1] ** 2
                here += roads.traffic[i] * _along(
                    square_m2, record.sigma_m, roads.piece[i].length_m
                )
                around += roads.traffic[i] * _along(square_m2, wide_m, roads.piece[i].length_m)
        if around:
            gain += math.log(_ELSEWHERE + (1 - _ELSEWHERE) * here / around)
    return gain


@inlined
def _along(square_m2: float, sigma_m: float, length_m: float) -> float:
    """Return the density of records from anywhere on a piece, at a distance from it."""
    if square_m2 > (3 * sigma_m) ** 2:
        return 0.0
    return normal(square_m2, sigma_m**2) / (1 + length_m / (math.sqrt(2 * math.pi) * sigma_m))
