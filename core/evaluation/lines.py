"""Many trips' lines in flat arrays: the form in which routes are compared."""

from typing import NamedTuple, Self

import numpy as np

from ..base.arrays import Floats, Ints, owners_of, ranges_of, starts_of
from ..base.projection import Projection
from ..roads.links import Links
from ..search.routes import Matches


class Lines(NamedTuple):
    """Directed lines. A trip may have none, one or several."""

    owner: Ints  # for each line, the number of its trip; sorted
    start: Ints  # the flat layout of the vertices
    xy: Floats  # (vertices, 2), metres

    @classmethod
    def from_degrees(cls, owner: Ints, start: Ints, lonlat: Floats, projection: Projection) -> Self:
        """Put lines in longitude and latitude on a map."""
        return cls(owner, start, projection.to_metres(*lonlat.T))

    @classmethod
    def of_routes(cls, matches: Matches, links: Links, projection: Projection) -> Self:
        """Put a matcher's routes on a map."""
        legs = (matches.legs[name] for name in ("link", "from_m", "to_m"))
        start, lonlat = links.lines(matches.leg_start, *legs)
        return cls.from_degrees(matches.routes["trip"], start, lonlat, projection)

    @classmethod
    def none(cls) -> Self:
        """Return no lines."""
        return cls(np.zeros(0, np.int64), np.zeros(1, np.int64), np.zeros((0, 2)))

    def take(self, which: Ints) -> "Lines":
        """Return the lines with these numbers."""
        sizes = np.diff(self.start)[which]
        vertices = ranges_of(self.start[which], sizes)
        return Lines(self.owner[which], starts_of(sizes), self.xy[vertices])

    def of_owners(self, owner: Ints) -> "Lines":
        """Return the lines of each of these owners in turn, numbered by their place in the list."""
        first, end = (np.searchsorted(self.owner, owner, side) for side in ("left", "right"))
        taken = self.take(ranges_of(first, end - first))
        return taken._replace(owner=owners_of(starts_of(end - first)))

    def steps_m(self) -> Floats:
        """Return each vertex's distance from the one before it in its line: 0 for the first."""
        steps_m: Floats = np.hypot(*np.diff(self.xy, axis=0, prepend=self.xy[:1]).T)
        steps_m[self.start[:-1][np.diff(self.start) > 0]] = 0
        return steps_m

    def totals(self, values: Floats) -> Floats:
        """Add up, for each line, values that belong to its vertices."""
        return np.bincount(owners_of(self.start), values, len(self.owner)).astype(float)

    def lengths_m(self) -> Floats:
        """Return the length of each line."""
        return self.totals(self.steps_m())
