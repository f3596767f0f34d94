"""The records: checked, counted, sorted and served in batches of whole tracks.

A track is a trip where the records are cut into trips, and otherwise a user.
"""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..base import limits
from ..base.arrays import Bools, Floats, Ints, Rows, ranges_of, starts_of
from ..base.errors import InputError
from ..base.options import RecordSource
from ..tables.calls import by_phone
from ..tables.database import open_database, private_folder
from ..tables.positions import Positions
from ..tables.readings import note_positions
from ..tables.roles import Roles, assign, file_is_user, missing
from ..tables.sources import open_table
from ..tables.table import FILE_COLUMN, Table
from ..tables.times import Times, check_clock, to_utc, zone, zone_at
from ..tables.values import identifier
from .cell_keys import Key
from .record_locations import OUT_OF_SERVICE, UNKNOWN_CELL, OwnPositions, TowerCells, choose_locator
from .sorted_rows import SortedRows
from .towers import Cells

_log = logging.getLogger(__name__)

# Numbers within ids are padded, so that 2 comes before 10.
_NATURAL = r"""regexp_replace(regexp_replace(track_id, '\d+', '0000000000\0', 'g'),
    '0*(\d{10,})', '\1', 'g')"""
NIGHT_S = 2 * 3600  # a longer silence across midnight is no part of one trip
_DRAWN_RECORDS = 100_000  # are read at once, from all over the file
_IDS = 10_000  # are held as Python's texts at once
_OF_CELLS = [("time_s", "f8"), ("cell", "i4")]
_OF_GPS = [("time_s", "f8"), ("lon", "f8"), ("lat", "f8")]
_SAMPLE_PER_CELL = 200  # records: more teach a cell next to nothing
_SAMPLE_RECORDS = 500_000, 4_000_000  # at least and at most


@dataclass(frozen=True)
class Batch:
    """Whole tracks. Each one's records are in order of time, then of cell and position."""

    track_id: pa.Array  # text, one for each track
    user_id: pa.Array  # text, one for each track; null if the records name no user
    start: Ints  # the flat layout of the arrays below; a track may have no records left
    time_s: Floats  # since 1970, UTC
    cell: Ints  # an index into `Records.cells`; -1 if there are none
    lon: Floats
    lat: Floats

    @classmethod
    def empty(cls) -> "Batch":
        """Return a batch of no tracks."""
        ids, none = pa.array([], pa.string()), np.zeros(0)
        return cls(ids, ids, np.zeros(1, np.int64), none, np.zeros(0, np.int32), none, none)

    @classmethod
    def joined(cls, parts: Sequence["Batch"]) -> "Batch":
        """Put batches one after the other."""
        parts = [cls.empty(), *parts]
        return cls(
            pa.concat_arrays([part.track_id for part in parts]),
            pa.concat_arrays([part.user_id for part in parts]),
            starts_of(np.concatenate([np.diff(part.start) for part in parts])),
            *map(np.concatenate, zip(*(part._columns for part in parts), strict=True)),
        )

    def take(self, track: Ints) -> "Batch":
        """Return these tracks, in this order."""
        return self.stretches(track, self.start[track], self.start[track + 1])

    def stretches(self, track: Ints, first: Ints, end: Ints) -> "Batch":
        """Return a track for each range of records, with the ids of the one that holds it."""
        ids, rows = (self.track_id, self.user_id), ranges_of(first, end - first)
        columns = (column[rows] for column in self._columns)
        return Batch(ids[0].take(track), ids[1].take(track), starts_of(end - first), *columns)

    def only(self, kept: Bools) -> "Batch":
        """Return the same tracks with only some of their records."""
        start = starts_of(kept.astype(np.int64))[self.start]
        return Batch(self.track_id, self.user_id, start, *(c[kept] for c in self._columns))

    @property
    def _columns(self) -> tuple[Any, ...]:
        return self.time_s, self.cell, self.lon, self.lat


def sample_keys(track_id: pa.Array) -> Floats:
    """Return a number from 0 to 1 for each id: the first 52 bits of its MD5."""
    slices = (track_id[at : at + _IDS].to_pylist() for at in range(0, len(track_id), _IDS))
    texts = (text.encode() for own in slices for text in own)
    digests = (hashlib.md5(text, usedforsecurity=False).hexdigest() for text in texts)
    return np.fromiter((int(digest[:13], 16) / 2**52 for digest in digests), float, len(track_id))


def sample_share(rows: int, used: Bools) -> float:
    """Return the share of an input's tracks that what adapts to the input is fitted to."""
    return float(np.clip(_SAMPLE_PER_CELL * used.sum(), *_SAMPLE_RECORDS)) / max(rows, 1)


class InputInfo(NamedTuple):
    """What only all of an input can tell, and the work on any share of it must go by."""

    cut: bool  # whether the records name their trips
    per_user: bool  # whether users number their trips alike, so that a trip's id needs both
    cells: Cells | None  # None for GPS
    used: Bools  # the cells that any row names
    timezone: str
    positions: str | None  # gps or towers, if the records carry positions
    key: Key | None  # how cell ids are joined to the towers, if they are


class RecordCounts(Protocol):
    """What a result says of its records, wherever they were read."""

    name: str
    rows: int
    set_aside: dict[str, int]
    towers_set_aside: dict[str, int]

    @property
    def info(self) -> InputInfo:
        """What is fitted once."""

    @property
    def cell_records(self) -> Ints:
        """How many kept records name each cell."""

    @property
    def sample(self) -> Batch:
        """The tracks that things are fitted to. Their order may differ between machines."""


@contextmanager
def open_records(source: RecordSource, scratch: Path | None = None) -> Iterator["Records"]:
    """Read records with their towers. Any copy on disk ends with the block."""
    with open_database(scratch) as database:
        table = open_table(database, source.records, "records")
        table = table.with_file_names() if file_is_user(table, source.reading.columns) else table
        roles = located_roles(table, source)
        records = Records(by_phone(table, roles), roles, source)
        note_positions(records.positions)
        _log.info(
            "Kept %d of %d records; set aside %s", records.kept, records.rows, records.set_aside
        )
        if records.is_large:
            _ = records.info  # which is the last to need the database
            database.close()  # so that its memory is free for the work on the records
        yield records


def located_roles(table: Table, source: RecordSource) -> Roles:
    """Return the roles of records that a job must be able to put on the map."""
    roles = assign(table, "records", source.reading.columns)
    if "cell_id" in roles and source.towers is None and not Positions.exist(table, roles):
        raise InputError(f"{table.name} names cells but not their positions. Give the towers.")
    return roles


class Records:
    """An input's usable records, and a count of the rest: `rows` is `kept` plus `set_aside`."""

    def __init__(
        self, table: Table, roles: Roles, source: RecordSource, share_of: InputInfo | None = None
    ) -> None:
        """A table that is a `share_of` a larger input is not judged by most of its own rows."""
        options = source.reading
        if "time" not in roles:
            raise missing(table, "records", "the time", "time")
        if "trip_id" not in roles and "user_id" not in roles:
            by_user = options.columns.get("records.trip_id") == ""
            needed = "the user" if by_user else "the user or the trip"
            error = missing(table, "records", needed, "user_id")
            by_file = f" If each file is one phone's, choose {FILE_COLUMN!r} as the user_id."
            raise InputError(f"{error}{by_file * bool(table.files)}")
        self.name = table.name
        self.cut = "trip_id" in roles
        self._table, self._database = table, table.database
        self._share_of = share_of
        self._given_timezone = options.timezone and zone(options.timezone).key
        locator = self._locator = choose_locator(table, roles, source, share_of and share_of.key)
        times = Times(table, roles["time"], options)
        trip, user = (identifier(table, roles.get(role)) for role in ("trip_id", "user_id"))

        [(self.rows, any_local)] = table.query(f"""
            CREATE TABLE given AS SELECT {trip if self.cut else user} AS track_id,
                {user} AS user_id, stamp IS NOT NULL AS has_time, day_first, month_first, is_local,
                {locator.fields}
            FROM {times.rows(locator.rows(table.rows))};
            SELECT count(*), bool_or(is_local) FROM given""")  # nosec B608
        if not self.rows and not share_of:
            raise InputError(f"{table.name} has no rows. Choose a table of records.")
        seconds, self.date_order = times.settle_order("given"), times.order
        if share_of and isinstance(locator, OwnPositions):
            self._located = locator.locate_among(share_of.cells)
        else:
            self._located = locator.locate(seconds)
        if source.keeps_unlisted and isinstance(locator, TowerCells):
            self._located = locator.with_unlisted(self._located, share_of and share_of.cells)
        rows = f"(SELECT *, {seconds} AS clock_s, clock_s AS time_s FROM {self._located})"  # nosec B608
        self.cells: Cells | None = locator.cells
        self.set_aside = self._keep(
            to_utc(self._database, rows, options.file_timezone or self.timezone)
            if any_local
            else rows
        )
        self.kept: int = self._sorted.kept
        self.towers_set_aside, self.positions = locator.set_aside, locator.positions

        def most(*reasons: str, rows: int = 0) -> bool:
            rows += sum(self.set_aside.get(reason, 0) for reason in reasons)
            return bool(rows > self.rows / 2 and not share_of)

        if most("no id"):
            role = "trip_id" if self.cut else "user_id"
            table.refuse(
                f"({trip if self.cut else user}) IS NULL OR {self._per_user} AND ({user}) IS NULL",
                f"has no id, like most rows. Choose the {role} in columns.",
            )
        if most("no time", "unreadable time"):
            times.refuse()
        if most(locator.lack):
            locator.refuse()
        if isinstance(locator, TowerCells) and most(UNKNOWN_CELL, rows=locator.unlisted_rows):
            locator.refuse_unknown()
        if most(OUT_OF_SERVICE):
            raise InputError(
                f"Most rows of {self.name} name a cell outside its dates of service. Choose the"
                " towers of the records' time, or give towers.valid_from= towers.valid_to= in"
                " columns to do without these dates."
            )
        if self.cut:
            self._part_days()
        is_doubtful = not options.file_timezone and not share_of
        if options.timezone and is_doubtful and self._busiest and self.period_s:
            check_clock(options.timezone, *self._busiest, self.period_s[0])

    def needed_cells(self) -> Cells:
        """Return the cells, for a job that is about models."""
        if self.cells is None:
            raise InputError(
                f"{self.name} holds GPS positions, which the search matches with no model."
                " Choose records of cells, of which GPS can be the truth. If these positions are"
                " towers', set positions to towers."
            )
        return self.cells

    def _keep(self, rows: str) -> dict[str, int]:
        """Sort the usable rows into their tracks, and count the others by reason."""
        query = self._table.query
        query("CREATE TABLE ids AS SELECT DISTINCT track_id, user_id FROM given")
        shared = """SELECT 1 FROM ids WHERE track_id IS NOT NULL
            GROUP BY track_id HAVING count(user_id) > 1 LIMIT 1"""
        share_of = self._share_of
        self._per_user = share_of.per_user if share_of else self.cut and bool(query(shared))
        track_id = "user_id || '/' || track_id" if self._per_user else "track_id"
        query(f"""
            CREATE TABLE tracks AS SELECT track_id, user_id,
                (row_number() OVER (ORDER BY {_NATURAL}, track_id) - 1)::INTEGER AS track
            FROM (SELECT {track_id} AS track_id, min(user_id) AS user_id FROM ids GROUP BY 1)
            WHERE track_id IS NOT NULL;
            DROP TABLE ids;

            CREATE VIEW judged AS SELECT track_id, time_s, cell::INTEGER AS cell, lon, lat, CASE
                WHEN track_id IS NULL THEN 'no id'
                WHEN NOT has_time THEN 'no time'
                WHEN clock_s IS NULL THEN 'unreadable time'
                WHEN time_s IS NULL THEN 'time repeated or skipped by a clock change'
                ELSE unplaced END AS reason
            FROM (SELECT * REPLACE ({track_id} AS track_id) FROM {rows})""")  # nosec B608
        tracks = self._table.arrow("SELECT track_id, user_id FROM tracks ORDER BY track")
        # A cell has one position, so only GPS needs its own.
        kind = np.dtype(_OF_GPS if self._locator.positions == "gps" else _OF_CELLS)
        fields = ", ".join(kind.names or ())
        stream = self._table.stream(f"""SELECT track, {fields}
            FROM judged JOIN tracks USING (track_id) WHERE reason IS NULL ORDER BY ALL""")  # nosec B608
        file = private_folder(self._database) / "records"
        self._sorted = kept = SortedRows(stream, kind, len(tracks), NIGHT_S, file)
        self._tracks = _with_rows(tracks, starts_of(kept.sizes)[:-1], kept.sizes)
        counts = {"duplicate": kept.streamed - kept.kept}
        if kept.streamed < self.rows:
            counts |= query("SELECT reason, count(*) FROM judged WHERE reason NOT NULL GROUP BY 1")
        return {reason: count for reason, count in sorted(counts.items()) if count}

    def _part_days(self) -> None:
        """Where a trip's id is used again on a later day, make a trip of each, named id/day.

        A trip that runs through midnight stays whole, and a lone stray record makes no trip.
        """
        if not len(late := self._sorted.after_silence):
            return
        start = starts_of(self._sorted.sizes)
        cuts = late[self._days(late) != self._days(late - 1)]
        owners = np.searchsorted(start, cuts, "right") - 1
        first = np.union1d(cuts, start[owners])
        track = np.searchsorted(start, first, "right") - 1
        size = np.minimum(np.r_[first[1:], start[-1:]][: len(first)], start[track + 1]) - first
        is_parted = np.bincount(track[size > 1], minlength=len(self._tracks)) > 1
        if not (own := is_parted[track]).any():
            return
        ids, day = self._tracks.take(track[own]), pa.array(self._days(first[own])).cast(pa.string())
        ids = ids.set_column(0, "track_id", pc.binary_join_element_wise(ids["track_id"], day, "/"))
        days = _with_rows(ids, first[own], size[own])
        self._database.register("parted", pa.concat_tables([self._tracks.filter(~is_parted), days]))
        self._tracks = self._table.arrow(f"FROM parted ORDER BY {_NATURAL}, track_id, first")

    def _days(self, row: Ints) -> NDArray[np.datetime64]:
        """Return the local dates of some of the sorted rows."""
        moments = pd.to_datetime(self._sorted.take(row)["time_s"], unit="s", utc=True)
        return moments.tz_convert(self.timezone).tz_localize(None).to_numpy().astype("M8[D]")

    @cached_property
    def info(self) -> InputInfo:
        """What is fitted once."""
        used, key = self._locator.used(), self._locator.key
        return InputInfo(
            self.cut, self._per_user, self.cells, used, self.timezone, self.positions, key
        )

    @cached_property
    def timezone(self) -> str:
        """The given time zone, or else that of the busiest place. UTC if there is neither."""
        if self._given_timezone:
            return str(self._given_timezone)
        return zone_at(*self._busiest) if self._busiest else "UTC"

    @cached_property
    def _busiest(self) -> tuple[float, float] | None:
        busiest = self._table.query(f"""
            SELECT min(lon), min(lat) FROM {self._located} WHERE lon IS NOT NULL
            GROUP BY round(lon, 2), round(lat, 2) ORDER BY count(*) DESC, 1, 2 LIMIT 1""")  # nosec B608
        return busiest[0] if busiest else None

    @cached_property
    def cell_records(self) -> Ints:
        """How many kept records name each cell."""
        if self.cells is None:
            return np.zeros(0, np.int64)
        counts = np.zeros(len(self.cells.lon), np.int64)
        for first in range(0, self.kept, _DRAWN_RECORDS):
            rows = self._sorted.take(np.arange(first, min(first + _DRAWN_RECORDS, self.kept)))
            counts += np.bincount(rows["cell"], minlength=len(counts))
        return counts

    @property
    def is_large(self) -> bool:
        """Whether the records are too many to be held in memory."""
        return self._sorted.is_on_disk

    @property
    def tracks(self) -> int:
        """How many tracks there are."""
        return len(self._tracks)

    @property
    def period_s(self) -> tuple[float, float] | None:
        """The times of the first and the last record kept."""
        return self._sorted.period_s if self.kept else None

    @cached_property
    def sample(self) -> Batch:
        """The tracks that things are fitted to."""
        return self.drawn(sample_share(self.rows, self.info.used))

    def drawn(self, share: float) -> Batch:
        """Return the tracks whose `sample_keys` are below a share."""
        drawn = self._tracks.filter(sample_keys(self._tracks["track_id"]) < share)
        return Batch.joined(list(self._batches(drawn, _DRAWN_RECORDS)))

    def batches(self, max_records: int, only: list[str] | None = None) -> Iterator[Batch]:
        """Yield all tracks, or `only` those with these ids, in the natural order of their ids.

        A batch has at most `max_records` records, unless one track alone has more.
        """
        tracks = self._tracks
        if only:
            tracks = tracks.filter(pc.is_in(tracks["track_id"], pa.array(only, pa.string())))
        yield from self._batches(tracks, max_records)
        if not (tracks or self._share_of):
            noun = "trips" if self.cut else "users"
            form = " Here a trip's id is user/trip." if self._per_user else ""
            raise InputError(f"{self.name} has none of the chosen {noun}. Check only.{form}")

    def _batches(self, tracks: pa.Table, max_records: int) -> Iterator[Batch]:
        first_row, sizes = tracks["first"].to_numpy(), tracks["size"].to_numpy()
        limits.check_limit(
            f"One {'trip' if self.cut else 'user'} of {self.name}",
            sizes.max(initial=0),
            limits.TRACK_RECORDS,
            "records",
            "Check which column is taken for its id, or split the records by month.",
        )
        start, first = starts_of(sizes), 0
        while first < len(tracks):
            fitting = int(np.searchsorted(start, start[first] + max_records, "right")) - 1
            own = slice(first, first := max(first + 1, fitting))
            ids = (tracks[name][own].combine_chunks() for name in ("track_id", "user_id"))
            rows = self._sorted.take(ranges_of(first_row[own], sizes[own]))
            yield Batch(next(ids), next(ids), starts_of(sizes[own]), *self._columns(rows))

    def _columns(self, rows: Rows) -> tuple[Floats, Ints, Floats, Floats]:
        time_s = rows["time_s"].copy()
        if self.positions == "gps":
            return time_s, np.full(len(rows), -1, np.int32), rows["lon"].copy(), rows["lat"].copy()
        cell, cells = rows["cell"].copy(), self.cells
        lon, lat = (cells.lon[cell], cells.lat[cell]) if cells else np.full((2, len(cell)), np.nan)
        return time_s, cell, lon, lat


def _with_rows(ids: pa.Table, first: Ints, size: Ints) -> pa.Table:
    """Return tracks: their ids, and where their records lie among the sorted ones."""
    return pa.table({**{n: ids[n] for n in ("track_id", "user_id")}, "first": first, "size": size})
