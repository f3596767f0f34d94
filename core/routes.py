"""Routes as a matcher returns them."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Bools, Floats, Ints

# A leg is one visit to a link. Only a route's first and last leg can be part of one.
LEG = np.dtype(
    [
        ("from_m", "f8"),
        ("to_m", "f8"),
        ("entered_s", "f8"),
        ("confidence", "f8"),
        ("link", "i4"),
        ("turn", "i4"),  # the `turns.Turn` into it
    ]
)


class Outcome(IntEnum):
    """Whether a trip has a route. The other names, as words, are the reasons that users read."""

    MATCHED = 0
    NO_USABLE_RECORDS = 1
    ONE_RECORD = 2
    SEEN_IN_ONE_PLACE = 3
    NO_ROADS_NEARBY = 4
    NO_ROUTE_FITS_THE_RECORDS = 5
    TOO_SHORT = 6
    TOO_LONG = 7
    TOO_SLOW = 8
    TOO_THINLY_SEEN = 9

    @property
    def reason(self) -> str:
        """The name as a phrase."""
        return self.name.lower().replace("_", " ")


class Routes(NamedTuple):
    """What became of some trips, and of their records."""

    outcome: Ints  # by trip, like the next three
    confidence: Floats
    leaves_map: Bools
    start: Ints  # the flat layout of `legs`; a trip without a route has none
    legs: NDArray[np.void]
    link: Ints  # by record, like the next two: where the phone was then, or -1
    offset_m: Floats
    outlier: Bools

    @classmethod
    def blank(cls, outcome: Ints, records: int) -> "Routes":
        """Return room for the routes of trips, given what is already known of their outcome."""
        trips = len(outcome)
        return cls(
            outcome.copy(),
            np.zeros(trips),
            np.zeros(trips, bool),
            np.zeros(trips + 1, np.int64),
            np.empty(0, LEG),
            np.full(records, -1),
            np.zeros(records),
            np.zeros(records, bool),
        )
