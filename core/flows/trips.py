"""A result as flows need it: who travelled when, from where, to where and why."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..base.arrays import Bools, Floats, Ints
from ..base.projection import Projection
from ..base.shares import Shares
from ..parameters import PURPOSES, ROUTED
from ..parameters.modes import MODES
from ..storage.columns import milliseconds
from ..storage.parquet import read_parquet
from ..storage.reader import ResultReader
from .presence import SeenPeriods
from .protection import Secret
from .slots import by_quarter
from .tally import Hashes, People, hash_numbers, hash_texts

ON_THE_WAY = ["trip_id", "stay_id", "time"]  # the records' columns that time a trip
LAST_PART = 63  # of a route, that has a bit of its own

_TIMED_GAP_S = 120.0  # between records. In a longer gap, a stop cannot be told from a slow road
_MOVING_GAP_S = 600.0  # the same on the way, where a long stop would have shown as a stay
_ROUTES_AT_ONCE = 200_000
_STATIONS = ["board_station", "alight_station"]
_KINDS, _ENDS = ["from_kind", "to_kind"], ["from_lon", "from_lat", "to_lon", "to_lat"]
_COLUMNS = ["trip_id", "user_id", "start", "end", "longest_gap_s", *_KINDS, *_ENDS]


class TripTable(NamedTuple):
    """One entry for each trip of some whole people, in the result's order; and those people."""

    trip_id: pa.Array
    person: Ints
    is_counted: Bools
    start_ms: Ints
    end_ms: Ints
    purpose: Ints  # twice its place in `PURPOSES`, plus 1 if to the home. 0 without stays
    mode: Ints  # a place in `MODES`
    is_timed: Bools  # whether its records are close enough to bear the whole trip's time
    moving_ms: Ints  # (trips, 2): from when to when its legs' times are taken for driving
    is_estimated: Bools  # whether its route is only the likeliest one
    ends: Floats  # (trips, 2, 2): longitude and latitude, of the origin and the destination
    factor: Floats  # on its person's weight, from a fit to counts
    reason: pd.Categorical  # why it has no route, or else `ROUTED`
    stations: Ints  # (trips, 2): where it boards and alights, as rows of `stations`, or -1
    row: Ints  # among all trips of its share
    slot: Ints  # of its start and purpose, once there is a calendar
    zone: Ints  # (trips, 2), once there are zones
    people: People

    def take(self, which: Ints) -> "TripTable":
        """Return some of them."""
        columns = (own[which] for own in self[1:-1])
        return TripTable._make([self.trip_id.take(which), *columns, self.people])

    def where(self, is_kept: Bools) -> "TripTable":
        """Return some of them."""
        return self if is_kept.all() else self.take(np.flatnonzero(is_kept))

    def without_others(self) -> "TripTable":
        """Return them with only their own people."""
        own, person = np.unique(self.person, return_inverse=True)
        return self._replace(person=person, people=People._make(each[own] for each in self.people))

    def joined(self, other: "TripTable") -> "TripTable":
        """Append the trips of other people."""
        both = self, other._replace(person=other.person + len(self.people.name))
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(own, name) for own in both])
            for name in self._fields[1:-1]
        }
        columns["reason"] = pd.Categorical(columns["reason"])
        return self._replace(
            **columns,
            trip_id=pa.concat_arrays([self.trip_id, other.trip_id]),
            people=People._make(map(np.concatenate, zip(self.people, other.people, strict=True))),
        )

    @property
    def weight(self) -> Floats:
        """That of each trip's person."""
        return np.asarray(self.people.weight[self.person])

    def names(self, which: Ints | Bools | slice = slice(None)) -> Hashes:
        """Return a hash of each trip, or of some."""
        start_ms = self.start_ms[which].astype(np.uint64)
        return hash_numbers(self.people.name[self.person[which]] + start_ms)

    def digest(self, which: Ints | Bools | slice = slice(None)) -> int:
        """Return the sum of those."""
        return int(self.names(which).sum())

    def ends_m(self, projection: Projection) -> Floats:
        """Return the ends on a map, shaped like `ends`."""
        return projection.to_metres(*self.ends.reshape(-1, 2).T).reshape(-1, 2, 2)

    def lengths_km(self, projection: Projection) -> Floats:
        """Return the distances between the ends."""
        return np.asarray(np.hypot(*np.diff(self.ends_m(projection), axis=1)[:, 0].T) / 1000)


class Users(NamedTuple):
    """Those who made some trips."""

    ids: "pd.Index[str]"  # none if each trip has to count as a person
    seen: SeenPeriods


def map_of(trips: Shares[TripTable]) -> Projection:
    """Return the map that is centred on the trips' ends."""

    def sums(own: TripTable) -> tuple[complex, float, int]:
        lon, lat = own.ends.reshape(-1, 2).T
        return np.exp(1j * np.radians(lon)).sum(), lat.sum(), len(lat)

    east, lat, ends = trips.total(sums)
    return Projection.around(np.angle([east], deg=True), np.array([lat / max(ends, 1)]))


def read_trips(result: ResultReader, has_users: bool) -> tuple[TripTable, Users]:
    """Return the trips, and who made them. Their people have no presence or weight yet."""
    # Results of `stays` and of release 0.1.0 have no estimated routes, and count as by road.
    possible = ("estimated", "mode", "reason", *_STATIONS * ("stations" in result.layers))
    optional = [name for name in possible if name in result.columns("trips")]
    trips = result.table("trips", _COLUMNS + optional)
    person, ids = _persons_of(trips["user_id"], has_users)
    name = hash_texts((trips["trip_id"] if ids.empty else pa.array(ids)).to_pylist())
    ends = np.column_stack([trips[name].to_numpy() for name in _ENDS])
    is_estimated = np.zeros(len(trips), bool)
    mode = np.zeros(len(trips), np.int8)
    if "mode" in optional:
        mode = (
            pc.index_in(trips["mode"], pa.array(MODES)).fill_null(MODES.index("unknown")).to_numpy()
        )
    if "estimated" in optional:
        is_estimated = np.asarray(trips["estimated"].cast(pa.bool_()).fill_null(False))
    reason = trips["reason"] if "reason" in optional else pa.nulls(len(trips))
    reason = reason.cast(pa.string()).fill_null(ROUTED)  # a frame with no reason has no type for it
    start_ms, end_ms = milliseconds(trips["start"]), milliseconds(trips["end"])
    gap_s = np.where(is_estimated, np.inf, trips["longest_gap_s"].to_numpy())
    most_gap_s = _TIMED_GAP_S if "stays" in result.layers else _MOVING_GAP_S
    trip_table = TripTable(
        trips["trip_id"].combine_chunks(),
        person,
        ~np.isnan(ends[:, 0]),
        start_ms,
        end_ms,
        _purposes(trips) if "stays" in result.layers else np.zeros(len(trips), np.int64),
        mode,
        gap_s <= _TIMED_GAP_S,
        np.column_stack([start_ms, np.where(gap_s <= most_gap_s, end_ms, start_ms)]),
        is_estimated,
        ends.reshape(-1, 2, 2),
        np.ones(len(trips)),
        pd.Categorical(reason.to_pandas()),
        _stations(result, trips),
        np.arange(len(trips), dtype=np.int32),
        np.zeros(len(trips), np.int32),
        np.zeros((len(trips), 2), np.int32),
        People(name, np.ones(len(name)), np.ones(len(name))),
    )
    times_ms = (trip_table.start_ms, trip_table.end_ms)
    seen = SeenPeriods._make(own[trip_table.is_counted] for own in (person, *times_ms))
    if has_column(result, "stays", "start") and not ids.empty:
        stays = result.table("stays", ["user_id", "start", "end"])
        user = ids.get_indexer(pd.Index(stays["user_id"].to_pandas()))
        more = (own[user >= 0] for own in (user, *map(milliseconds, stays.columns[1:])))
        seen = SeenPeriods._make(map(np.concatenate, zip(seen, more, strict=True)))
    return trip_table, Users(ids, seen)


def record_columns(result: ResultReader) -> list[str]:
    """Return the columns that tell when and where a record is."""
    return ["time", "cell_id" if "towers" in result.layers else "geometry"]


def read_records(result: ResultReader) -> tuple[Secret, "pd.Series[int]"]:
    """Return the secret of a result's records, and their number `by_quarter`.

    No setting of `match` changes the records.
    """
    secret, quarters = Secret(), [by_quarter(np.zeros(0, np.int64))]
    if "records" in result.layers:
        files, columns = result.files("records"), record_columns(result)
        chunks = (read_parquet(file, columns, coded=["cell_id"]) for file in files)
        for records in filter(len, chunks if files else result.batches("records", columns)):
            time_ms, where = milliseconds(records["time"]), records.columns[1]
            secret = secret.joined(Secret.of(time_ms, _location_hashes(where, columns[1])))
            quarters.append(by_quarter(time_ms))
    return secret, pd.concat(quarters).groupby(level=0).sum()


def as_records(trips: TripTable) -> tuple[Secret, "pd.Series[int]"]:
    """Return the same of the trips' ends, for a result that lacks its records."""
    trips = trips.where(trips.is_counted)
    ends = np.round(1e6 * np.nan_to_num(trips.ends)).astype(np.int64).reshape(-1, 4)
    times_ms = np.r_[trips.start_ms, trips.end_ms]
    return Secret.of(trips.start_ms, trips.end_ms, *ends.T), by_quarter(times_ms)


def on_the_way(records: pa.Table) -> pa.Table:
    """Return the records that are of a trip, and of no stay at its ends."""
    return records.filter(pc.and_(records["trip_id"].is_valid(), records["stay_id"].is_null()))


def with_moving_spans(result: ResultReader, trips: TripTable) -> TripTable:
    """Time the trips of sparse records too, between their first and last record on the way.

    The gap after a stay, or before one, is mostly rest.
    """
    is_sparse = ~trips.is_timed & ~trips.is_estimated
    if not (is_sparse.any() and has_column(result, "records", "stay_id")):
        return trips
    pieces, moving_ms = [], trips.moving_ms.copy()
    for own in map(on_the_way, result.batches("records", ON_THE_WAY)):
        times = dict.fromkeys(("first", "last"), milliseconds(own["time"]))
        pieces.append(_spans(pd.DataFrame({"trip_id": own["trip_id"].to_pandas(), **times}), 0))
    spans = pd.concat(pieces, ignore_index=True)  # a trip may lie in two batches
    spans = _spans(spans, spans["gap_ms"])
    trip = pd.Index(trips.trip_id.to_pandas()).get_indexer(pd.Index(spans["trip_id"]))
    is_used = (trip >= 0) & is_sparse[trip] & (spans["gap_ms"] <= 1000 * _MOVING_GAP_S)
    moving_ms[trip[is_used]] = spans[["first", "last"]][is_used]
    return trips._replace(moving_ms=moving_ms)


def _spans(rows: pd.DataFrame, gap_ms: "pd.Series[float] | int") -> pd.DataFrame:
    """Join each trip's spans, which are in order and have gaps of their own."""
    between_ms = rows["first"] - rows.groupby("trip_id", sort=False)["last"].shift()
    joined = rows.assign(gap_ms=np.fmax(between_ms, gap_ms)).groupby("trip_id", sort=False)
    return joined.agg({"first": "min", "last": "max", "gap_ms": "max"}).reset_index()


def kept_routes(result: ResultReader, trips: TripTable) -> Hashes:
    """Return, for each trip, a bit for each part of its route that the user has not deleted."""
    if (batches := edited_routes(result)) is None:
        return np.full(len(trips.person), ~np.uint64(0))
    routes = pa.concat_tables(own.select(["trip_id", "part"]) for own in batches).drop_null()
    trip = pc.index_in(routes["trip_id"], trips.trip_id).fill_null(-1).to_numpy()
    part = np.minimum(routes["part"].to_numpy(), LAST_PART).astype(np.uint64)
    kept = np.zeros(len(trips.person), np.uint64)
    np.bitwise_or.at(kept, trip[trip >= 0], np.uint64(1) << part[trip >= 0])
    return kept


def edited_routes(result: ResultReader) -> Iterator[pa.Table] | None:
    """Return the trips and parts of the routes in one or more batches, unless none is deleted."""
    if "routes" not in result.layers:
        return None
    if not (result.path and result.files("trips")):
        return result.batches("routes", ["trip_id", "part"])
    return None if _has_all_routes(result) else _on_the_map(result)


def _has_all_routes(result: ResultReader) -> bool:
    """Say from the indexes alone that a large result lacks none: its lines take gigabytes."""
    query = """SELECT (SELECT count(*) FROM routes) = seq,
        (SELECT count(*) FROM (SELECT DISTINCT trip_id FROM routes))
        FROM sqlite_sequence WHERE name = 'routes'"""
    with closing(sqlite3.connect(str(result.path))) as file:
        if not file.execute("SELECT 1 FROM gpkg_contents WHERE table_name = 'routes'").fetchone():
            return True  # they are too many for the map
        found = file.execute(query).fetchone()
    routed = sum(own["reason"].null_count for own in result.batches("trips", ["reason"]))
    return bool(found == (True, routed))


def _on_the_map(result: ResultReader) -> Iterator[pa.Table]:
    """Yield the routes of the GeoPackage, which users edit, and not those of any copy beside it."""
    result.files("routes")  # which checks them for damage
    schema = pa.schema({"trip_id": pa.string(), "user_id": pa.string(), "part": pa.int32()})
    yield schema.empty_table()
    with closing(sqlite3.connect(str(result.path))) as file:
        cursor = file.execute("SELECT trip_id, user_id, part FROM routes")
        while rows := cursor.fetchmany(_ROUTES_AT_ONCE):
            yield pa.table(list(zip(*rows, strict=True)), schema)


def _persons_of(user_id: pa.ChunkedArray, has_users: bool) -> tuple[Ints, "pd.Index[str]"]:
    """Number the users. If only some rows lack a user, those may all be one person's."""
    if user_id.null_count == len(user_id) and not has_users:
        return np.arange(len(user_id)), pd.Index([], dtype=str)
    coded = user_id.combine_chunks().dictionary_encode("encode")
    return coded.indices.to_numpy(), pd.Index(coded.dictionary.to_pandas())


def _stations(result: ResultReader, trips: pa.Table) -> Ints:
    if not set(_STATIONS) <= set(trips.column_names):
        return np.full((len(trips), 2), -1, np.int32)
    names = result.table("stations", ["station"])["station"].combine_chunks()
    rows = (pc.index_in(trips[end].cast(names.type), names, skip_nulls=True) for end in _STATIONS)
    return np.column_stack([own.fill_null(-1).to_numpy() for own in rows])


def has_column(result: ResultReader, layer: str, column: str) -> bool:
    """Say whether a result has a layer with this column."""
    return layer in result.layers and column in result.columns(layer)


def _location_hashes(column: pa.ChunkedArray, name: str) -> Hashes:
    """Return a number for each record's cell or point."""
    if name == "geometry":
        lon = pc.binary_slice(column.cast(pa.binary()).fill_null(bytes(21)), 5, 13)  # in WKB
        return np.asarray(lon.cast(pa.binary(8)).combine_chunks().view(pa.uint64()))
    cell = column.combine_chunks().dictionary_encode()
    names: Hashes = hash_texts([*cell.dictionary.to_pylist(), None])
    return np.asarray(names[cell.indices.fill_null(-1).to_numpy()])


def _purposes(trips: pa.Table) -> Ints:
    def has(kind: str) -> Bools:
        origin, destination = (pc.is_in(trips[end], pa.array([kind])) for end in _KINDS)
        return np.asarray(pc.or_(origin, destination))

    tests = {"home-work": has("home") & has("work"), "home-other": has("home")}
    codes = [PURPOSES.index(name) for name in tests]
    purpose = np.select(list(tests.values()), codes, PURPOSES.index("other"))
    is_from_home = np.asarray(pc.is_in(trips["from_kind"], pa.array(["home"])))
    return np.asarray(2 * purpose + (has("home") & ~is_from_home))
