"""Working memory for kernels: arrays that are reserved, and arrays that grow."""

import mmap
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .arrays import Rows
from .kernels import kernel


def reserved(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return zeros that take memory only where they are touched.

    numpy would ask Linux for huge pages, each of which can take milliseconds at its first touch.
    """
    return np.frombuffer(mmap.mmap(-1, max(size, 1) * np.dtype(dtype).itemsize), dtype, size)


@kernel
def with_room(rows: Rows, size: int) -> Rows:
    """Return the rows in an array of at least this size: their own if it is large enough."""
    if size <= len(rows):
        return rows
    larger = np.empty(2 * size, rows.dtype)
    for i in range(len(rows)):
        larger[i] = rows[i]
    return larger


@kernel
def appended(rows: Rows, count: int, more: Rows) -> tuple[Rows, int]:
    """Put more rows after the first `count`. Return the array that holds them, and the count."""
    rows = with_room(rows, count + len(more))
    for i in range(len(more)):
        rows[count + i] = more[i]
    return rows, count + len(more)
