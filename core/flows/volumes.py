"""Counting the legs of routes by link and slot, a piece of the result at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Floats, Ints
from ..errors import InputError
from ..results.columns import milliseconds
from ..results.parquet import count_rows, read_parquet
from ..results.stored import Stored
from .slots import SLOTS, Calendar
from .tally import Bins, Tally, tallied
from .travellers import Travellers

_IDS = ["trip_id", "link_id"]
_COLUMNS = [*_IDS, "entered", "part"]


class Piece(NamedTuple):
    """The legs of whole trips, or their file; and a run of the result's trips that has those."""

    legs: pa.Table | Path
    trips: Travellers
    first: int


class Passes(NamedTuple):
    """What some pieces hold."""

    volumes: Bins  # sampled, and expanded
    speeds: Bins  # of the legs that are timed: sampled, metres and seconds
    selected: Ints  # the trips that use the selected link


def pieces_of(result: Stored, trips: Travellers) -> Iterator[Piece]:
    """Cut a result's legs into pieces that can be counted apart."""
    if files := result.files("route_links"):
        first = 0
        for legs, own in zip(files, map(count_rows, result.files("trips")), strict=True):
            yield Piece(legs, trips.take(np.arange(first, first + own)), first)
            first += own
        return
    held = None
    for batch in result.batches("route_links", _COLUMNS):
        legs = pa.concat_tables([held, batch]) if held else batch
        if legs:  # its last trip may go on in the next batch
            cut = pc.index(legs["trip_id"], legs["trip_id"][-1]).as_py()
            held = legs[cut:]
            yield Piece(legs[:cut], trips, 0)
    if held:
        yield Piece(held, trips, 0)


@dataclass
class LegCounter:
    """All that is the same for every piece."""

    name: str  # of the result, for messages
    link_id: pa.Array
    length_m: Floats
    calendar: Calendar
    fewest: int
    select_link: str | None

    def count(self, pieces: Iterable[Piece]) -> Passes:
        """Tally some pieces."""
        volumes, speeds = Tally(1, self.fewest), Tally(2, self.fewest)
        selected: list[Ints] = [np.zeros(0, np.int64)]
        for piece in pieces:
            legs, trips = self._legs(piece.legs), piece.trips
            trip, link = self._rows(legs, trips)
            entered_ms, person = milliseconds(legs["entered"]), trips.person[trip]
            key, weight = link * SLOTS + self.calendar.slots(entered_ms), trips.weight[trip]
            passes = Bins.of(key, person, weight)
            volumes.add(passes if weight.all() else passes.take(weight > 0))
            if self.select_link:
                selected.append(piece.first + np.unique(trip))
                continue
            # A route's first and last link are driven only in part.
            goes_on = (np.diff(trip) == 0) & (np.diff(legs["part"].to_numpy()) == 0)
            timed = 1 + np.flatnonzero(goes_on[:-1] & goes_on[1:] & trips.is_timed[trip[1:-1]])
            seconds = (entered_ms[timed + 1] - entered_ms[timed]) / 1000
            speeds.add(Bins.of(key[timed], person[timed], self.length_m[link[timed]], seconds))
        return Passes(volumes.bins(), speeds.bins(), np.concatenate(selected))

    def merged(self, shares: list[Passes]) -> Passes:
        """Put together what was counted apart."""
        volumes, speeds, selected = zip(*shares, strict=True)
        return Passes(
            tallied(self.fewest, *volumes),
            tallied(self.fewest, *speeds),
            np.sort(np.concatenate(selected)),
        )

    def _legs(self, legs: pa.Table | Path) -> pa.Table:
        if isinstance(legs, Path):
            legs = read_parquet(legs, _COLUMNS[:3] if self.select_link else _COLUMNS, coded=_IDS)
        legs = legs.combine_chunks()
        if not (self.select_link and legs):
            return legs
        trip, link = (_coded(legs[name]) for name in _IDS)
        is_selected, number = np.zeros(len(trip.dictionary), bool), trip.indices.to_numpy()
        wanted = link.dictionary.index(self.select_link).as_py()
        is_selected[number[link.indices.to_numpy() == wanted]] = True
        return legs.filter(is_selected[number])

    def _rows(self, legs: pa.Table, trips: Travellers) -> tuple[Ints, Ints]:
        """Return each leg's place among the trips, and among the links."""
        trip, link = (_coded(legs[name]) for name in _IDS)
        trip_row = pc.index_in(trip.dictionary, trips.trip_id).fill_null(-1).to_numpy()
        used = np.flatnonzero(np.bincount(link.indices.to_numpy()))
        link_row = np.zeros(len(link.dictionary), np.int64)
        link_row[used] = self._links.get_indexer(link.dictionary.take(used).to_pylist())
        if (trip_row < 0).any() or (link_row < 0).any():
            raise InputError(
                f"{self.name} has route_links of trips or links that it lacks. Match again, or"
                " remove rows from all its layers alike."
            )
        return trip_row[trip.indices.to_numpy()], link_row[link.indices.to_numpy()]

    @cached_property
    def _links(self) -> Any:
        """Unlike Arrow's look-up, this builds its hash table only once."""
        return pd.Index(self.link_id.to_pylist(), dtype=object)


def _coded(ids: pa.ChunkedArray) -> pa.DictionaryArray:
    return (ids.chunk(0) if ids.num_chunks == 1 else ids.combine_chunks()).dictionary_encode()
