"""What tells one route from another, and the causes of a change that follow from it."""

from typing import NamedTuple, Self

import numpy as np

from ..arrays import Bools, Floats, Ints, owners_of
from ..roads.classes import CLASS_NUMBER, CLASSES, RANKS
from ..roads.links import Links
from ..roads.turns import TURNS, U_TURNS
from ..routes import Matches, Rows

_LEAST_MAJOR = CLASSES[CLASS_NUMBER["secondary"]].rank
_MORE_MAJOR = 0.05  # of a route's length: less is an accident of where it starts and ends


class Traits(NamedTuple):
    """Sums over the legs of each of some routes or trips."""

    length_m: Floats
    major_m: Floats
    turns: Floats
    u_turns: Floats

    @classmethod
    def of(cls, links: Links, legs: Rows, owner: Ints, count: int) -> Self:
        """Add up legs by their owners."""
        length_m, turn = legs["to_m"] - legs["from_m"], legs["turn"]
        is_major = RANKS[links.road_class[legs["link"]]] <= _LEAST_MAJOR
        parts = length_m, length_m * is_major, TURNS[turn], U_TURNS[turn]
        return cls(*(np.bincount(owner, part, count).astype(float) for part in parts))

    @classmethod
    def of_trips(cls, links: Links, matches: Matches) -> Self:
        """Add up each trip's routes."""
        trip = matches.routes["trip"][owners_of(matches.leg_start)]
        return cls.of(links, matches.legs, trip, len(matches.trips))

    def major_share(self) -> Floats:
        """Return the share of the length that is on secondary roads or better."""
        return self.major_m / np.maximum(self.length_m, 1)


def causes(before: Traits, after: Traits) -> dict[str, Bools]:
    """Tell, for each of the paper's three causes, which trips' changes show it."""
    return {
        "major_road": after.major_share() - before.major_share() >= _MORE_MAJOR,
        "fewer_turns": after.turns < before.turns,
        "u_turn_removed": after.u_turns < before.u_turns,
    }
