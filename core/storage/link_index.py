"""The index beside a large result: which legs are on a link, and which legs a route has.

Parquet gives nothing less than a page of rows, and one link's routes are spread over all pages. So
the legs are kept again as plain numbers, which are read in place. A result is whole without them.

| File | One entry for | Holds |
|---|---|---|
| `routes.parquet` | Each route | Its trip's row, its part, its first time, its number of legs, a checksum |
| `legs.bin` | Each leg, route by route | Its link's row in `links.parquet`, and the ms since that first time |
| `links.parquet` | Each link of each block of routes | Its id, its number of legs there, a checksum |
| `passing.bin` | Each leg, link by link | Its place in `legs.bin`, less its place here |
"""  # noqa: E501

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..base.arrays import Bools, Ints, ranges_of, starts_of
from ..base.errors import InputError
from .columns import milliseconds
from .damage import crc32
from .parquet import read_parquet, write_parquet

INDEX_VERSION = 1
LEG_IDS = ["trip_id", "link_id"]
LEG_COLUMNS = [*LEG_IDS, "entered", "part"]

_ROUTES, _LINKS, _LEGS, _PASSING = "routes.parquet", "links.parquet", "legs.bin", "passing.bin"
_LEG = np.dtype([("link", "<i4"), ("after_ms", "<i4")])
_BLOCK_LEGS = 1_500_000  # are sorted by link at once, so that memory stays flat


class Routes(NamedTuple):
    """Routes, and their legs in one flat layout."""

    trip: Ints  # a row of the trips, or -1 if they lack it
    part: Ints
    size: Ints  # in legs
    link: Ints
    entered_ms: Ints

    @classmethod
    def of(cls, legs: pa.Table, trip_id: pa.Array, rows_of: Callable[[pa.Array], Ints]) -> "Routes":
        """Take rows of `route_links`. `rows_of` numbers the distinct ids of their links."""
        trip, link = (coded(legs[name]) for name in LEG_IDS)
        of_trip, of_link = trip.indices.to_numpy(), link.indices.to_numpy()
        part = legs["part"].to_numpy()
        is_first = np.ones(len(part), bool)
        is_first[1:] = (of_trip[1:] != of_trip[:-1]) | (part[1:] != part[:-1])
        first, used = np.flatnonzero(is_first), np.flatnonzero(np.bincount(of_link))
        trip_row = pc.index_in(trip.dictionary, trip_id).fill_null(-1).to_numpy()
        link_row = np.zeros(len(link.dictionary), np.int32)
        link_row[used] = rows_of(link.dictionary.take(used))
        size, entered_ms = np.diff(first, append=len(part)), milliseconds(legs["entered"])
        return cls(trip_row[of_trip[first]], part[first], size, link_row[of_link], entered_ms)

    def only(self, kept: Bools) -> "Routes":
        """Return some of the routes."""
        if kept.all():
            return self
        legs = np.repeat(kept, self.size)
        return Routes._make([*(own[kept] for own in self[:3]), *(own[legs] for own in self[3:])])

    def have(self, is_wanted: Bools) -> Bools:
        """Say which routes have any of some legs."""
        return np.asarray(np.logical_or.reduceat(is_wanted, starts_of(self.size)[:-1]))


def coded(ids: pa.ChunkedArray) -> pa.DictionaryArray:
    """Return a column of ids as numbers, with the distinct ids."""
    return (ids.chunk(0) if ids.num_chunks == 1 else ids.combine_chunks()).dictionary_encode()


class IndexWriter:
    """Makes the index from a result's parts, in their order."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(exist_ok=True)
        for name in (_LEGS, _PASSING):
            (folder / name).write_bytes(b"")
        self._trips = self._entries = 0  # so far, in the result and in `links.parquet`
        self._link_id = pa.array([], pa.string())  # of the open block
        self._block: list[Any] = []
        self._tables: dict[str, list[pa.Table]] = {_ROUTES: [], _LINKS: []}
        self._fits = True

    def add(self, legs: Path, trips: Path) -> None:
        """Append a part, given its files of `route_links` and `trips`."""
        trip_id = read_parquet(trips, ["trip_id"])["trip_id"].combine_chunks()
        routes = Routes.of(read_parquet(legs, LEG_COLUMNS, LEG_IDS), trip_id, self._rows_of)
        first = starts_of(routes.size)[:-1]
        start_ms = routes.entered_ms[first]
        after_ms = routes.entered_ms - np.repeat(start_ms, routes.size)
        packed = np.empty(len(after_ms), _LEG)
        packed["link"], packed["after_ms"] = routes.link, after_ms
        self._fits &= bool((packed["after_ms"] == after_ms).all())  # unless one takes 24 days
        columns = {"trip": routes.trip + self._trips, "part": routes.part, "start_ms": start_ms}
        sums = _sums(packed.view("<i8"), routes.size)
        self._tables[_ROUTES].append(pa.table(columns | {"legs": routes.size, "checksum": sums}))
        self._trips += len(trip_id)
        self._block.append(packed)
        if sum(map(len, self._block)) >= _BLOCK_LEGS:
            self._close_block()

    def finish(self) -> dict[str, int] | None:
        """Complete the files, and return what ties them to their result, if they are of use."""
        self._close_block()
        if not (self._fits and self._entries):
            return None
        for name, tables in self._tables.items():
            write_parquet(pa.concat_tables(tables), self.folder / name)
        return _identity(self.folder)

    def _rows_of(self, link_id: pa.Array) -> Ints:
        is_new = pc.invert(pc.is_in(link_id, self._link_id))
        self._link_id = pa.concat_arrays([self._link_id, link_id.filter(is_new)])
        return np.asarray(pc.index_in(link_id, self._link_id).to_numpy() + self._entries)

    def _close_block(self) -> None:
        if len(self._link_id):
            legs = np.concatenate(self._block)
            link = (legs["link"] - self._entries).astype(np.min_scalar_type(len(self._link_id)))
            order, size = np.argsort(link, kind="stable"), np.bincount(link)
            shift = (order - np.arange(len(order))).astype("<i4")
            sums = _sums(legs.view("<i8")[order] + shift, size)
            links = {"link_id": self._link_id, "legs": size, "checksum": sums}
            self._tables[_LINKS].append(pa.table(links))
            for name, values in ((_LEGS, legs), (_PASSING, shift)):
                with (self.folder / name).open("ab") as file:
                    file.write(values.data)
        self._entries += len(self._link_id)
        self._link_id, self._block = self._link_id[:0], []


class LinkIndex:
    """An index that is open. It holds no file between calls, which on Windows would lock it."""

    def __init__(self, folder: Path, rows_of: Callable[[pa.Array], Ints]) -> None:
        """`rows_of` gives the numbers by which links go in all calls."""
        self._folder = folder
        routes = (column.to_numpy() for column in read_parquet(folder / _ROUTES).columns)
        self.trip, self.part, self._start_ms, self.size, self._route_sums = routes
        links = read_parquet(folder / _LINKS, coded=["link_id"])
        link_id = coded(links["link_id"])
        self._link = rows_of(link_id.dictionary).astype(np.int32)[link_id.indices.to_numpy()]
        self._link_size, self._link_sums = (column.to_numpy() for column in links.columns[1:])
        self._start, self._link_start = starts_of(self.size), starts_of(self._link_size)

    @staticmethod
    def is_at(folder: Path, noted: dict[str, int]) -> bool:
        """Say whether a folder holds the index that `IndexWriter.finish` has described."""
        with suppress(OSError):
            return _identity(folder) == noted
        return False

    @cached_property
    def legs_by_link(self) -> Ints:
        """How many legs each link has, up to the last that has any."""
        return np.bincount(self._link, self._link_size).astype(np.int64)

    def routes(self, route: Ints) -> Routes:
        """Return some routes, by their numbers."""
        size = self.size[route]
        legs = self._read(_LEGS, "<i8", ranges_of(self._start[route], size))
        self._check(legs, size, self._route_sums[route])
        legs = legs.view(_LEG)
        entered_ms = np.repeat(self._start_ms[route], size) + legs["after_ms"]
        link = self._link.take(legs["link"], mode="clip")
        return Routes(self.trip[route], self.part[route], size, link, entered_ms)

    def passing(self, is_wanted: Bools) -> tuple[Ints, Ints, Ints]:
        """Return the route, the link and the time of each leg on some links, route by route."""
        entry = np.flatnonzero(is_wanted[self._link])
        size = self._link_size[entry]
        shift = self._read(_PASSING, "<i4", at := ranges_of(self._link_start[entry], size))
        legs = self._read(_LEGS, "<i8", at := at + shift)
        self._check(legs + shift, size, self._link_sums[entry])
        order = np.argsort(at, kind="stable")
        route, legs = np.searchsorted(self._start, at[order], "right") - 1, legs[order].view(_LEG)
        return route, self._link[legs["link"]], self._start_ms[route] + legs["after_ms"]

    def _read(self, name: str, kind: str, at: Ints) -> NDArray[Any]:
        return np.asarray(np.memmap(self._folder / name, kind, "r")).take(at, mode="clip")

    def _check(self, values: Ints, size: Ints, sums: Ints) -> None:
        if (_sums(values, size) != sums).any():
            raise InputError(
                f"{self._folder} is damaged. Copy it again from its source, or delete it: the"
                " result gives the same answers without it, only more slowly."
            )


def _sums(values: Ints, size: Ints) -> Ints:
    """Return a checksum for each list of a flat layout, none of which is empty."""
    return np.asarray(np.add.reduceat(values, starts_of(size)[:-1]))


def _identity(folder: Path) -> dict[str, int]:
    checksums = {name: crc32(folder / name) for name in (_ROUTES, _LINKS)}
    sizes = {name: (folder / name).stat().st_size for name in (_LEGS, _PASSING)}
    return {"format_version": INDEX_VERSION, **checksums, **sizes}


def holds_index(folder: Path) -> bool:
    """Say whether a path is a folder with files of an index, and with nothing else."""
    names = {file.name for file in folder.iterdir()} if folder.is_dir() else set()
    return bool(names) and names <= {_ROUTES, _LINKS, _LEGS, _PASSING}
