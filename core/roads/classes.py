"""The classes of road that cars use, and how fast they are driven."""

import math
import re
from typing import NamedTuple

KMH_PER_MPH = 1.609344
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
