"""The classes of road that cars use, and how fast they are driven."""

import math
import re
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints

KMH_PER_MPH = 1.609344
_SHARE_OF_LIMIT = 0.8  # junctions and other traffic keep the mean speed below the limit
_LIMIT = re.compile(r"\s*(\d+(?:[.,]\d+)?)\s*(mph)?", re.IGNORECASE)


class RoadClass(NamedTuple):
    """A class, named as in OpenStreetMap."""

    name: str
    usual_kmh: float  # in light traffic, junctions included


CLASSES = (
    RoadClass("motorway", 90),
    RoadClass("trunk", 70),
    RoadClass("primary", 50),
    RoadClass("secondary", 45),
    RoadClass("tertiary", 35),
    RoadClass("unclassified", 25),
    RoadClass("residential", 22),
    RoadClass("living_street", 10),
    RoadClass("service", 12),
    RoadClass("motorway_link", 55),
    RoadClass("trunk_link", 45),
    RoadClass("primary_link", 40),
    RoadClass("secondary_link", 35),
    RoadClass("tertiary_link", 30),
    RoadClass("road", 25),  # of unknown class
)
CLASS_NUMBER = {road_class.name: number for number, road_class in enumerate(CLASSES)}


def limit_kmh(text: str | None) -> float:
    """Read a speed limit such as `50` or `30 mph`. Anything else, such as `none`, is NaN."""
    found = _LIMIT.match(text or "")
    if not found:
        return math.nan
    return float(found[1].replace(",", ".")) * (KMH_PER_MPH if found[2] else 1) or math.nan


def free_flow_kmh(road_class: Ints, limit: Floats) -> Floats:
    """Return the speed in light traffic, from the class and from the limit where it is known.

    Maps give limits for few roads. Blending in the class keeps a signed back street from looking
    faster than the unsigned main road beside it.
    """
    usual = np.array([entry.usual_kmh for entry in CLASSES], dtype=float)[road_class]
    signed = _SHARE_OF_LIMIT * limit
    blended = np.where(road_class == CLASS_NUMBER["road"], signed, np.sqrt(usual * signed))
    return np.where(np.isnan(limit), usual, np.minimum(blended, limit))
