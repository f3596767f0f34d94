"""A result's trips as flows need them: who, when, from where, to where and why."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Bools, Floats, Ints
from ..parameters import PURPOSES
from ..results.columns import milliseconds
from ..results.stored import Stored
from .slots import ANY_PURPOSE

_TIMED_GAP_S = 120.0  # between records. In a longer gap, a stop cannot be told from a slow road
_COLUMNS = [
    *("trip_id", "user_id", "start", "end", "from_kind", "to_kind"),
    *("from_lon", "from_lat", "to_lon", "to_lat", "longest_gap_s"),
]


class Travellers(NamedTuple):
    """One entry for each trip, in the result's order."""

    trip_id: pa.Array
    person: Ints  # from 1
    weight: Floats  # 0 for a trip that is not to be counted
    start_ms: Ints
    end_ms: Ints
    purpose: Ints
    is_timed: Bools  # whether its records are close enough to bear times
    ends: Floats  # (trips, 2, 2): longitude and latitude, of the origin and the destination

    def take(self, which: Ints) -> "Travellers":
        """Return some of them."""
        return Travellers._make([self.trip_id.take(which), *(own[which] for own in self[1:])])


def read_travellers(result: Stored) -> tuple[Travellers, "pd.Index[str]"]:
    """Return the trips, and the ids of their persons: none if each trip has to count as one."""
    trips = result.table("trips", _COLUMNS)
    person, users = persons_of(trips["user_id"])
    ends = np.column_stack([trips[name].to_numpy() for name in _COLUMNS[6:10]])
    has_records = ~np.isnan(ends[:, 0])
    return Travellers(
        trips["trip_id"].combine_chunks(),
        person,
        has_records.astype(float),
        milliseconds(trips["start"]),
        milliseconds(trips["end"]),
        _purposes(trips) if "stays" in result.layers else np.full(len(trips), ANY_PURPOSE),
        trips["longest_gap_s"].to_numpy() <= _TIMED_GAP_S,
        ends.reshape(-1, 2, 2),
    ), users


def persons_of(user_id: pa.ChunkedArray) -> tuple[Ints, "pd.Index[str]"]:
    """Number users from 1. If only some rows lack a user, those may all be one person's."""
    if user_id.null_count == len(user_id):
        return np.arange(1, len(user_id) + 1), pd.Index([], dtype=str)
    coded = user_id.combine_chunks().dictionary_encode("encode")
    return coded.indices.to_numpy() + 1, pd.Index(coded.dictionary.to_pandas())


def _purposes(trips: pa.Table) -> Ints:
    def has(kind: str) -> Bools:
        origin, destination = (pc.is_in(trips[end], pa.array([kind])) for end in _COLUMNS[4:6])
        return np.asarray(pc.or_(origin, destination))

    tests = {"home-work": has("home") & has("work"), "home-other": has("home")}
    codes = [PURPOSES.index(name) for name in tests]
    return np.select(list(tests.values()), codes, PURPOSES.index("other"))
