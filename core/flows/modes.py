"""Flows that only one mode has: its own matrices, and the boardings at stations."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from ..base.arrays import Bools
from ..parameters.modes import MODES
from ..storage.reader import ResultReader
from .estimation import Estimates, fill_in
from .layers import pairs_table
from .matrices import TripCounter, Zoning, count_matrices
from .tally import hash_texts
from .trips import TripTable

RAIL = MODES.index("rail")


def is_of(mode: str) -> Callable[[TripTable], Bools]:
    """Return the test for trips of one mode."""
    return lambda trips: trips.mode == MODES.index(mode)


def pairs_by_mode(zoning: Zoning) -> dict[str, pa.Table]:
    """Return the pairs of zones for each mode, with the figures that it would get on its own."""
    return {
        mode: pairs_table(count_matrices(zoning.only(is_of(mode))), zoning.counter.calendar)
        for mode in (MODES[number] for number in np.flatnonzero(zoning.counter.by_mode))
    }


def count_stations(result: ResultReader, counter: TripCounter) -> tuple[pa.Table, list[Estimates]]:
    """Return the stations, and the protected figures of those who board and who alight there."""
    stations = result.table("stations", ["station", "geometry"]).combine_chunks()
    names = hash_texts(stations["station"].to_pylist())
    riders = counter.only(lambda trips: (trips.mode == RAIL) & (trips.stations >= 0).all(axis=1))

    def figures(subject: str, end: int) -> Estimates:
        sums, counted = riders.count(subject, lambda trips: trips.stations[:, end], names)
        return fill_in(riders.protection, sums, counted, riders.profile)

    return stations, [figures("boardings", 0), figures("alightings", 1)]
