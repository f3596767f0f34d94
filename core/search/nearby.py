"""Finding the pieces of road near a position."""

import math
from typing import Any

import numpy as np

from ..base.arrays import Ints
from ..base.kernels import inlined, kernel
from ..roads.pieces import SQUARE_M, SQUARES_PER_ROW


@inlined
def nearest_on(piece: Any, x: float, y: float) -> tuple[float, float]:
    """Return how far along a piece its nearest point is, from 0 to 1, and the distance to it."""
    east, north = np.float32(x - piece.x), np.float32(y - piece.y)
    chord_m2 = piece.dx * piece.dx + piece.dy * piece.dy + np.float32(1e-6)
    along = (east * piece.dx + north * piece.dy) / chord_m2
    share = min(max(along, np.float32(0)), np.float32(1))
    east, north = east - share * piece.dx, north - share * piece.dy
    return float(share), math.sqrt(east * east + north * north)


@kernel
def squares_within(radius_m: float) -> int:
    """Return how many squares to each side must be looked at to cover a radius."""
    return math.ceil(radius_m / SQUARE_M + 0.5)  # a piece reaches half a square past its own


@kernel
def pieces_in_row(square: Ints, x: float, y: float, row: int, reach: int) -> tuple[int, int]:
    """Return the range of the pieces that are `row` squares north and `reach` east or west."""
    middle = _square_of(x, y, row)
    first = end = _first_from(square, middle - reach)
    while end < len(square) and square[end] <= middle + reach:
        end += 1
    return int(first), int(end)


@kernel
def has_road_near(square: Ints, x: float, y: float, radius_m: float) -> bool:
    """Tell whether any road passes within about this distance."""
    reach = squares_within(radius_m)
    for step in range(2 * reach + 1):
        row = (step + 1) // 2 * (1 if step % 2 else -1)  # outwards, as the first mostly settles it
        middle = _square_of(x, y, row)
        first = _first_from(square, middle - reach)
        if first < len(square) and square[first] <= middle + reach:
            return True
    return False


@inlined
def _square_of(x: float, y: float, rows_north: int) -> int:
    return (math.floor(y / SQUARE_M) + rows_north) * SQUARES_PER_ROW + math.floor(x / SQUARE_M)


@inlined
def _first_from(square: Ints, lowest: int) -> int:
    """Do as `np.searchsorted`, but without its branches, of which half are mispredicted."""
    first, size = 0, len(square)
    while size:
        half = size >> 1
        first += (size - half) & ((square[np.uint64(first + half)] - lowest) >> 63)  # if below
        size = half
    return first
