"""A result's routes and their links, read only as far as a count needs them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from ..base.arrays import Bools, Floats, Ints, Shapes, ranges_of, starts_of
from ..base.threads import thread_map
from ..parameters.modes import RAIL_CLASSES
from ..storage.link_index import LEG_COLUMNS, LinkIndex, Routes
from ..storage.parquet import count_rows
from ..storage.reader import ResultReader
from .legs import Chunk, LegReader, Passages, are_kept, passages_of
from .tally import Hashes, hash_numbers, hash_texts
from .trips import TripTable
from .volumes import used_links

_CHUNK_LEGS = 250_000  # from the index: few enough to stay in the processor's cache
_THREADS = 2  # more would only wait for each other's Python


@dataclass(frozen=True)
class StoredLinks:
    """The links that a result's routes use."""

    result: ResultReader

    @cached_property
    def table(self) -> pa.Table:
        """A row for each."""
        return used_links(self.result)

    @cached_property
    def is_rail(self) -> Bools:
        """Which links are the railway's."""
        return np.asarray(pc.is_in(self.table["road_class"], pa.array(RAIL_CLASSES)))

    @cached_property
    def lines(self) -> Shapes:
        """The links, in longitude and latitude."""
        return np.asarray(shapely.from_wkb(self.table["geometry"].to_numpy()))

    @cached_property
    def names(self) -> Hashes:
        """A hash of each link."""
        return hash_texts(self.table["link_id"].to_pylist())

    @cached_property
    def reader(self) -> LegReader:
        """What reads a chunk."""
        has_routes = "route_links" in self.result.layers
        link_id = self.table["link_id"].combine_chunks() if has_routes else pa.array([])
        return LegReader(self.result.name, link_id)

    def digest(self, totals: Floats) -> int:
        """Return a number that changes with any link's total."""
        amounts = np.round(1024 * totals).astype(np.uint64)
        return int(hash_numbers(self.names + amounts)[totals > 0].sum())


@dataclass(frozen=True)
class StoredRoutes:
    """Reads through a result's index if it has one, and gives the same without."""

    result: ResultReader
    reader: LegReader
    trip_id: pa.Array  # of all its trips
    kept: Hashes  # see `kept_routes`

    @cached_property
    def index(self) -> LinkIndex | None:
        """The result's index, if it has one."""
        return self.result.link_index(self.reader.rows_of)

    def chunks(self, trips: TripTable, is_wanted: Bools | None = None) -> list[Chunk]:
        """Cut the legs into chunks, with at least all trips that use any of the wanted links."""
        if is_wanted is not None and (index := self.index):
            trip = np.unique(index.trip[index.passing(is_wanted)[0]])
            first, end = np.searchsorted(index.trip, [trip, trip + 1])
            route = ranges_of(first, end - first)
            person = trips.person[index.trip[route]]
            order = np.argsort(person, kind="stable")
            return self._from_index(index, trips, route[order], person[order])
        if self.result.files("route_links"):
            return list(self._from_files(trips))
        return [Chunk(self._held, trips, 0, self.kept)]

    def passages(self, trips: TripTable, is_wanted: Bools, whole: bool = False) -> Passages:
        """Return the counted legs on some links, or else the `whole` of their routes, timed."""
        if index := self.index:
            route, link, entered_ms = index.passing(is_wanted)
            trip = index.trip[route]
            own = are_kept(self.kept, trip, index.part[route]) & trips.is_counted[trip]
            if not whole:
                seen = Passages(trip, route, link, entered_ms, np.zeros_like(link), trips)
                return seen if own.all() else seen.take(own)
            route = np.unique(route[own])
            chunks = self._from_index(index, trips, route, route)
        else:
            chunks = self.chunks(trips)
        found, before = [], 0
        for chunk in chunks:
            routes = self.reader.read(chunk)[0]
            routes = routes.only(routes.have(is_wanted[routes.link]))
            seen = passages_of(routes, chunk.trips, whole)
            seen = seen if whole else seen.take(is_wanted[seen.link])
            found.append((seen.trip + chunk.first, seen.route + before, *seen[2:5]))
            before += len(routes.trip)
        return Passages.along(found, trips)

    def totals(self, trips: TripTable) -> Floats:
        """Return each link's weighted trips."""
        weighted, plain = np.zeros((2, len(self.reader.link_id)))
        weight = trips.weight * trips.factor
        if index := self.index:
            # It knows how many legs each link has, so only the routes that do not count once
            # are read.
            plain[: len(index.legs_by_link)] = index.legs_by_link
            is_plain = are_kept(self.kept, index.trip, index.part)
            is_plain &= (trips.is_counted & (weight == 1))[index.trip]
            route = np.flatnonzero(~is_plain)
            chunks = self._from_index(index, trips, route, route)
        else:
            chunks = self.chunks(trips)

        def changes(chunk: Chunk) -> tuple[Any, Ints | int]:
            every = self.reader.stored(chunk)
            routes = self.reader.read(chunk._replace(legs=every))[0]
            amount = np.repeat(weight[routes.trip + chunk.first], routes.size)
            known = np.bincount(every.link, minlength=len(plain)) if index else 0
            return np.bincount(routes.link, amount, len(plain)), known

        for amounts, known in thread_map(changes, chunks, _THREADS):
            weighted += amounts
            plain -= known
        return np.asarray(plain + weighted)

    def _from_index(
        self, index: LinkIndex, trips: TripTable, route: Ints, group: Ints
    ) -> list[Chunk]:
        """Cut some routes into chunks, only where their sorted `group` changes."""
        block = starts_of(index.size[route])[np.searchsorted(group, group)] // _CHUNK_LEGS
        pieces = np.split(route, np.flatnonzero(np.diff(block)) + 1)
        return [Chunk(partial(index.routes, own), trips, 0, self.kept) for own in pieces]

    def _from_files(self, trips: TripTable) -> Iterator[Chunk]:
        first, every, files = 0, np.bincount(trips.person), self.result.files
        for legs, size in zip(files("route_links"), map(count_rows, files("trips")), strict=True):
            own = trips.take(np.arange(first, first + size))
            _, which, here = np.unique(own.person, return_inverse=True, return_counts=True)
            is_whole = here[which] == every[own.person]
            yield Chunk(legs, own, first, self.kept[first : first + size], is_whole)
            first += size

    @cached_property
    def _held(self) -> Routes:
        """All routes of a result that is small enough to have them in its GeoPackage."""
        legs = self.result.table("route_links", LEG_COLUMNS)
        return Routes.of(legs, self.trip_id, self.reader.rows_of)
