"""Counting the legs of routes by link and slot, a chunk of the result at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Event, Lock
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..base.arrays import Bools, Floats, Ints, starts_of
from ..base.errors import InputError
from ..base.progress import Report
from ..base.threads import thread_count, thread_map
from ..storage.link_index import LEG_COLUMNS, LEG_IDS, Routes
from ..storage.parquet import read_parquet
from .slots import Calendar
from .tally import Hashes, Observations, People, Sums, Tally, merge_sums
from .trips import LAST_PART, TripTable

_MOST_THREADS = 4  # each holds a tally of its own


class Chunk(NamedTuple):
    """The routes of whole trips, or where to read them; and a run of the trips that has those."""

    legs: Routes | Path | Callable[[], Routes]
    trips: TripTable
    first: int
    kept: Hashes  # see `kept_routes`
    is_whole: Bools | None = None  # for each trip, whether all its person's legs are here


class Passages(NamedTuple):
    """Legs in the order of their routes."""

    trip: Ints
    route: Ints  # a number that the legs of one route share
    link: Ints
    entered_ms: Ints
    duration_ms: Ints  # 0 if it is not known
    trips: TripTable  # that `trip` is a row of

    @classmethod
    def along(cls, parts: Iterable[Sequence[Ints]], trips: TripTable) -> "Passages":
        """Put parts, each with the first five fields, one after the other."""
        columns = zip([np.zeros(0, np.int32)] * 5, *parts, strict=True)
        return cls._make([*map(np.concatenate, columns), trips])

    def take(self, which: Ints | Bools) -> "Passages":
        """Return some of them."""
        return Passages._make([*(values[which] for values in self[:5]), self.trips])

    def without_others(self) -> "Passages":
        """Return them with only their own trips and people."""
        own, trip = np.unique(self.trip, return_inverse=True)
        return self._replace(trip=trip, trips=self.trips.take(own).without_others())

    def joined(self, other: "Passages") -> "Passages":
        """Append the passages of other people."""
        trips, routes = len(self.trips.person), self.route.max(initial=-1) + 1
        later = other._replace(trip=other.trip + trips, route=other.route + routes)
        return Passages.along([self[:5], later[:5]], self.trips.joined(other.trips))


class Legs(NamedTuple):
    """Legs as they are counted."""

    link: Ints
    slot: Ints
    person: Ints
    duration_ms: Ints  # 0 if it is not known
    factor: Floats

    def take(self, which: Ints | Bools) -> "Legs":
        """Return some of them."""
        return Legs._make(values[which] for values in self)


class LegTotals(NamedTuple):
    """What some chunks hold."""

    volumes: Sums
    times: Sums
    waiting: list[Legs]  # of people who are in other chunks too
    selected: Ints  # the trips that use the selected link
    deleted: int  # routes
    estimated_m: float  # weighted, on routes that are only the likeliest

    def estimated_share(self, length_m: Floats) -> float:
        """Return the share of the distance that is on such routes."""
        whole = self.volumes.take(self.volumes.column == 0)
        return float(self.estimated_m / (whole.rows["total"] @ length_m[whole.entity] or 1))


def are_kept(kept: Hashes, trip: Ints, part: Ints) -> Bools:
    """Say which routes the user has not deleted."""
    return np.asarray(kept[trip] >> np.minimum(part, LAST_PART).astype(np.uint64) & 1 > 0)


def passages_of(routes: Routes, trips: TripTable, timed: bool) -> Passages:
    """Return all legs of some routes, with their durations if they are to be `timed`."""
    route = np.repeat(np.arange(len(routes.size), dtype=np.int32), routes.size)
    durations = _durations_ms(routes, trips) if timed else np.zeros_like(route)
    return Passages(routes.trip[route], route, routes.link, routes.entered_ms, durations, trips)


def _durations_ms(routes: Routes, trips: TripTable) -> Ints:
    entered_ms, start = routes.entered_ms, starts_of(routes.size)
    duration_ms, moving_ms = np.zeros(len(entered_ms), np.int32), trips.moving_ms[routes.trip]
    if np.diff(moving_ms).any():
        from_ms, to_ms = (np.repeat(own, routes.size)[:-1] for own in moving_ms.T)
        is_timed = (entered_ms[:-1] >= from_ms) & (entered_ms[1:] <= to_ms)
        duration_ms[:-1] = is_timed * np.maximum(np.diff(entered_ms), 1)
        duration_ms[start[:-1]] = duration_ms[start[1:] - 1] = 0  # these are driven only in part
    return duration_ms


@dataclass(frozen=True)
class LegReader:
    """Reads chunks, and numbers their links as the result does."""

    name: str  # of the result, for messages
    link_id: pa.Array

    def rows_of(self, link_id: pa.Array) -> Ints:
        """Return the numbers of some links."""
        if ((row := self._links.get_indexer(link_id.to_pylist())) < 0).any():
            raise InputError(f"{self.name} has route_links of links that it lacks. Match again.")
        return np.asarray(row)

    def stored(self, chunk: Chunk) -> Routes:
        """Return all of a chunk's routes."""
        if isinstance(chunk.legs, Path):
            legs = read_parquet(chunk.legs, LEG_COLUMNS, LEG_IDS)
            return Routes.of(legs, chunk.trips.trip_id, self.rows_of)
        return chunk.legs if isinstance(chunk.legs, Routes) else chunk.legs()

    def read(self, chunk: Chunk, link: int | None = None) -> tuple[Routes, int]:
        """Return the counted routes, and how many the user has deleted, alone or with their trip.

        With a `link`, both are only of the trips that use it.
        """
        routes = self.stored(chunk)
        trip = routes.trip
        is_kept = (trip >= 0) & are_kept(chunk.kept, trip, routes.part)
        is_used, is_deleted = is_kept & chunk.trips.is_counted[trip], ~is_kept
        if link is not None:
            passes = routes.have(routes.link == link)
            is_deleted &= passes | (np.isin(trip, trip[passes]) & (trip >= 0))
            is_used &= np.isin(trip, trip[passes & is_used])  # the link may lie on a deleted part
        return routes.only(is_used), int(is_deleted.sum())

    @cached_property
    def _links(self) -> Any:
        """Unlike Arrow's look-up, this builds its hash table only once."""
        return pd.Index(self.link_id.to_pylist(), dtype=object)


@dataclass
class LegCounter:
    """All that is the same for every chunk."""

    reader: LegReader
    length_m: Floats
    calendar: Calendar
    people: People
    selected: int | None  # the link whose trips alone are counted

    def count(self, chunks: Iterable[Chunk]) -> LegTotals:
        """Tally some chunks."""
        tallies, waiting, deleted, estimated_m = self._tallies(), [], 0, 0.0
        selected: list[Ints] = [np.zeros(0, np.int64)]
        for chunk in chunks:
            routes, dropped = self.reader.read(chunk, self.selected)
            trips, deleted = chunk.trips, deleted + dropped
            guessed = routes.only(trips.is_estimated[routes.trip])
            weight = self.people.weight[trips.person[guessed.trip]] * trips.factor[guessed.trip]
            estimated_m += float(self.length_m[guessed.link] @ np.repeat(weight, guessed.size))
            if self.selected is not None:
                selected.append(chunk.first + np.unique(routes.trip))
            if chunk.is_whole is not None and not (is_whole := chunk.is_whole[routes.trip]).all():
                waiting.append(self._legs(routes.only(~is_whole), trips))
                routes = routes.only(is_whole)
            _add(self._legs(routes, trips), *tallies)
        volumes, times = (tally.sums() for tally in tallies)
        return LegTotals(volumes, times, waiting, np.concatenate(selected), deleted, estimated_m)

    def count_in_threads(self, chunks: Sequence[Chunk], threads: int, report: Report) -> LegTotals:
        """Tally all chunks. `report` is told the share that is done."""
        turn, stop, left = Lock(), Event(), list(reversed(chunks))

        def take() -> Chunk | None:
            with turn:
                report(1 - len(left) / len(chunks))
                return left.pop() if left and not stop.is_set() else None

        threads = min(thread_count(threads), _MOST_THREADS, len(chunks))
        shares: list[Iterator[Chunk]] = [iter(take, None) for _ in range(threads)]
        return self.merge(list(thread_map(self.count, shares, threads, stop.set)))

    def merge(self, shares: list[LegTotals]) -> LegTotals:
        """Put together what was counted apart, and count what had to wait for that."""
        volumes, times, waiting, selected, deleted, estimated_m = zip(*shares, strict=True)
        tallies = self._tallies()
        if chunks := [legs for own in waiting for legs in own]:
            _add(Legs._make(map(np.concatenate, zip(*chunks, strict=True))), *tallies)
        return LegTotals(
            merge_sums([*volumes, tallies[0].sums()]),
            merge_sums([*times, tallies[1].sums()]),
            [],
            np.sort(np.concatenate(selected)),
            sum(deleted),
            sum(estimated_m),
        )

    def _tallies(self) -> tuple[Tally, Tally]:
        links, calendar = len(self.length_m), self.calendar
        return (
            Tally(links, calendar.breakdown, self.people),
            Tally(links, calendar.peaks, self.people.unweighted()),
        )

    def _legs(self, routes: Routes, trips: TripTable) -> Legs:
        person = np.repeat(trips.person[routes.trip].astype(np.int32), routes.size)
        # A selected link gives no speeds.
        durations = _durations_ms(routes, trips) if self.selected is None else np.zeros_like(person)
        factor = np.repeat(trips.factor[routes.trip], routes.size)
        return Legs(routes.link, self.calendar.slots(routes.entered_ms), person, durations, factor)


def _add(legs: Legs, volumes: Tally, times: Tally) -> None:
    """Tally all the legs of some people."""
    runs = np.r_[legs.person[:1], legs.person[1:][legs.person[1:] != legs.person[:-1]]]
    if len(np.unique(runs)) < len(runs):
        legs = legs.take(np.argsort(legs.person, kind="stable"))
    volumes.add(Observations(*legs[:3], legs.factor))
    if legs.duration_ms.any():
        times.add(Observations(*legs[:3], legs.duration_ms.astype(float)))
