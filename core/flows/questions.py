"""What the questions about one place share: the traffic there, and the protection of answers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from ..base.arrays import Bools, Floats, Ints, Shapes
from ..base.errors import InputError
from ..base.projection import Projection
from ..base.shares import Shares
from .estimation import Estimates, fill_in
from .legs import Passages
from .matrices import TripCounter
from .protection import Protection, TableKey
from .routes import StoredRoutes
from .slots import Calendar
from .study import Study
from .tally import WHOLE, Hashes, Observations, Sums, tally_all
from .trips import TripTable

REACH_M = 200.0  # from a click to the road that it means


@dataclass
class Traffic:
    """The routes of the counted trips, read only where a question needs them."""

    study: Study
    is_asked: Bools  # for each link: a question is of the roads or of the railway
    counter: TripCounter

    @property
    def links(self) -> pa.Table:
        """The links that routes use."""
        return self.study.links.table

    @property
    def names(self) -> Hashes:
        """A hash of each link."""
        return self.study.links.names

    @property
    def calendar(self) -> Calendar:
        """The slots, without purposes."""
        return self.study.calendar

    @cached_property
    def lines(self) -> Shapes:
        """The links, in longitude and latitude, or None for those of the other network."""
        lines = self.study.links.lines.copy()
        lines[~self.is_asked] = None
        return lines

    def around(self, lonlat: Floats, reach_m: float) -> tuple[Projection, Ints, Shapes]:
        """Return a map centred on a position, and the links within reach with their lines on it."""
        projection = Projection(*map(float, lonlat))
        corners = projection.to_degrees(1.1 * reach_m * np.array([[-1, -1], [1, 1]]))
        link = np.flatnonzero(shapely.intersects(self.lines, shapely.box(*corners.ravel())))
        lines = shapely.transform(self.lines[link], lambda own: projection.to_metres(*own.T))
        is_near = shapely.distance(lines, shapely.Point(0, 0)) <= reach_m
        return projection, link[is_near], lines[is_near]

    def passages(self, link: Ints, whole: bool = False) -> Passages:
        """Return the legs on some links, or the `whole` of their routes, of `counter`'s trips.

        Of a cluster's trips, only those that pass come to this machine.
        """
        shares = self.shared_passages(link, whole)
        return shares.total((lambda seen: seen) if shares.is_here else Passages.without_others)

    def shared_passages(self, link: Ints, whole: bool = False) -> Shares[Passages]:
        """Return the same, each share with all its counted trips."""
        study, is_wanted = self.study, np.isin(np.arange(len(self.links)), link)

        def passing(routes: StoredRoutes, every: TripTable, counted: TripTable) -> Passages:
            seen = routes.passages(every, is_wanted, whole)._replace(trips=counted)
            if len(counted.row) == len(every.row):
                return seen
            place = np.searchsorted(counted.row, seen.trip)
            return seen._replace(trip=place).take(np.r_[counted.row, -1][place] == seen.trip)

        every = study.timed_trips if whole else study.trips
        return study.routes.map(passing, every, self.counter.trips)

    def protection(self, wording: object, picked: Passages | None = None) -> Protection:
        """Return the protection of an answer, which may be a breakdown of some picked trips.

        A change to any route draws its noise anew. Otherwise the answers that stay would tell
        where that route does not go.
        """
        protection = self.counter.protection
        if picked is not None:
            protection = protection.selecting(picked.trips.digest(pd.unique(picked.trip)))
        return replace(protection, wording=repr(wording), routes=self.study.routes_digest)

    def volumes(self, seen: Passages, protection: Protection) -> tuple[Ints, Floats]:
        """Return the links that have enough people, and their protected totals."""
        entity, link = pd.factorize(seen.link, sort=True)
        sums = tally_passages(seen, entity, len(link), None)
        counted = protection.counts(sums, TableKey.of("links", self.names[link], sums))
        return link[counted.entity], counted.value

    def are_busy(self, seen: Passages, link: Ints) -> Bools:
        """Say which of some links have enough people. An answer may show or snap to no other."""
        own = seen.take(np.isin(seen.link, link))
        return np.isin(link, self.volumes(own, self.protection(link.tolist()))[0])

    def count(
        self, subject: str, seen: Passages, entity: Ints, name: Hashes, protection: Protection
    ) -> Estimates:
        """Count passages by entity and period."""
        sums = tally_passages(seen, entity, len(name), self.calendar)
        counted = protection.counts(sums, TableKey.of(subject, name, sums))
        return fill_in(protection, sums, counted, self.counter.daily_profile)


def tally_passages(seen: Passages, entity: Ints, entities: int, calendar: Calendar | None) -> Sums:
    """Return the exact sums, by slot if there is a calendar."""
    trips = seen.trips
    slot = calendar.slots(seen.entered_ms) if calendar else np.zeros(len(entity), np.int32)
    observed = Observations(entity, slot, trips.person[seen.trip], trips.factor[seen.trip])
    return tally_all(observed, entities, calendar.breakdown if calendar else WHOLE, trips.people)


def read_positions(name: str, text: str, count: int) -> Floats:
    """Read so many positions as `lon,lat`."""
    try:
        lonlat = np.array(text.replace(";", ",").split(","), float).reshape(count, 2)
    except ValueError:
        lonlat = np.full((count, 2), np.nan)
    if not (np.abs(lonlat) <= (180, 89)).all():
        raise InputError(f"{name} must be {','.join(['lon,lat'] * count)} in degrees.")
    return lonlat


def no_road(place: str) -> InputError:
    """Return the error for a click in the void. It is the same where only a few people pass."""
    return InputError(
        f"No road that enough people use is within {REACH_M:.0f} m of {place}. Pick a point on a"
        " road that has a volume."
    )
