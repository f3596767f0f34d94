"""Trips: the ranges of records that are matched to roads."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..arrays import Ints
from .tracks import Tracks


class Trips(NamedTuple):
    """One entry for each trip."""

    trip_id: pa.Array
    user_id: pa.Array
    spans: Ints  # (trips, 2): its range of the tracks' records


def given_trips(tracks: Tracks) -> Trips:
    """Return the trips of records that came already cut."""
    spans = np.column_stack([tracks.start[:-1], tracks.start[1:]])
    return Trips(tracks.track_id, tracks.user_id, spans)
