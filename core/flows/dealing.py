"""A result in shares of whole people, each of which is read like a small result of its own."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..base.arrays import Ints
from ..base.pieces import cut_up, pack, unpack
from ..base.shares import Cluster, OneShare, Shares
from ..storage.columns import geometry_column
from ..storage.link_index import LEG_COLUMNS
from ..storage.parquet import count_rows, read_parquet
from ..storage.reader import ResultReader
from .tally import hash_texts
from .trips import ON_THE_WAY, edited_routes, has_column, on_the_way, record_columns

_SHARE_TRIPS = 50_000  # whose legs take about 200 MB
_STAYS = ["user_id", "start", "end", "kind", "geometry"]

Files = dict[str, list[Path]]  # of some parts, by layer
Piece = tuple[str, bytes]  # rows of a layer


class DealtResult(NamedTuple):
    """One result, cut up in two ways."""

    whole: ResultReader
    by_people: Shares[ResultReader]  # with their trips, legs and stays
    by_parts: Shares[ResultReader]  # with the records
    has_users: bool = False  # True if it is known to, which one share alone may not show

    @classmethod
    def here(cls, result: ResultReader) -> Self:
        """Leave a result whole."""
        return cls(result, OneShare(result), OneShare(result))

    @classmethod
    def on(cls, cluster: Cluster, result: ResultReader) -> Self:
        """Deal out a result whose trips lie beside it as Parquet. The executors read its files."""
        groups, trips = _groups(result)
        parts, count = cluster.spread(groups), max(-(-trips // _SHARE_TRIPS), cluster.cores)
        has_users = bool(parts.total(_users_named))
        dealer = _Dealer.of(result, has_users, count)
        # What only the GeoPackage has is one more task, which reads it a batch at a time.
        dealt = cluster.deal(cluster.spread([*groups, {}]), dealer.pieces, count)
        by_parts = parts.map(dealer.with_records, keep=False)
        return cls(result, dealt.map(dealer.share, keep=False), by_parts, has_users)


class _Dealer(NamedTuple):
    """What an executor needs to cut parts up, and to put a share together."""

    result: ResultReader
    key: str  # the column that tells people apart
    shares: int
    layers: dict[str, pa.Table]  # that every share has: the small ones whole, the others empty

    @classmethod
    def of(cls, result: ResultReader, has_users: bool, count: int) -> Self:
        columns = {"trips": None, "route_links": LEG_COLUMNS, "stays": _STAYS}
        columns |= {"records": ON_THE_WAY} if has_column(result, "records", "stay_id") else {}
        layers = {
            layer: next(result.batches(layer, own)).schema.empty_table()
            for layer, own in columns.items()
            if layer in result.layers
        }
        if (routes := edited_routes(result)) is not None:
            layers["routes"] = next(routes).schema.empty_table()
        if "stations" in result.layers:
            layers["stations"] = result.table("stations", ["station"])
        return cls(result, "user_id" if has_users else "trip_id", count, layers)

    def pieces(self, files: Files) -> Iterator[tuple[int, Piece]]:
        for layer, rows, share in self._of_parts(files) if files else self._of_geopackage():
            yield from ((n, (layer, pack(own))) for n, own in cut_up(rows, share))

    def share(self, pieces: list[Piece]) -> ResultReader:
        tables = {layer: [start] for layer, start in self.layers.items()}
        for layer, packed in pieces:
            tables[layer].append(unpack(packed))
        return self._reader({layer: pa.concat_tables(own) for layer, own in tables.items()})

    def with_records(self, files: Files) -> ResultReader:
        layers = {"towers": pa.table({})} if "towers" in self.result.layers else {}
        if "records" in files:
            layers["records"] = self._read(files["records"], record_columns(self.result))
        return self._reader(layers)

    def _of_parts(self, files: Files) -> Iterator[tuple[str, pa.Table, Ints]]:
        trips = self._read(files["trips"], None)
        share = self._shares_of(trips)
        yield "trips", trips, share
        if "stays" in files:
            yield "stays", (stays := self._read(files["stays"], _STAYS)), self._shares_of(stays)
        for layer in {"route_links", "records"} & files.keys() & self.layers.keys():
            rows = self._read(files[layer], self.layers[layer].column_names)
            rows = on_the_way(rows) if layer == "records" else rows
            yield layer, rows, share[pc.index_in(rows["trip_id"], trips["trip_id"]).to_numpy()]

    def _of_geopackage(self) -> Iterator[tuple[str, pa.Table, Ints]]:
        if "stays" in self.layers and not self.result.files("stays"):
            for stays in self.result.batches("stays", _STAYS):
                yield "stays", stays, self._shares_of(stays)
        if "routes" in self.layers:
            for routes in edited_routes(self.result) or ():
                yield "routes", routes, self._shares_of(routes)

    def _shares_of(self, rows: pa.Table) -> Ints:
        return np.asarray(hash_texts(rows[self.key].to_pylist()) % self.shares, np.int64)

    def _read(self, files: list[Path], columns: list[str] | None) -> pa.Table:
        rows = pa.concat_tables(read_parquet(file, columns) for file in files)
        return rows.rename_columns({kind: "geometry"}) if (kind := geometry_column(rows)) else rows

    def _reader(self, layers: Mapping[str, pa.Table]) -> ResultReader:
        facts = self.result.facts
        run = pa.table({"key": list(facts), "value": list(facts.values())})
        reader = ResultReader({**layers, "run": run}, "match")
        reader.name = self.result.name
        return reader


def _groups(result: ResultReader) -> tuple[list[Files], int]:
    """Return the parts in groups of about a share's trips, and the number of all trips."""
    files = {layer: result.files(layer) for layer in ("trips", "route_links", "records", "stays")}
    trips = np.cumsum([count_rows(file) for file in files["trips"]])
    groups = np.split(np.arange(len(trips)), 1 + np.flatnonzero(np.diff(trips // _SHARE_TRIPS)))
    chosen = [
        {n: [own[part] for part in parts] for n, own in files.items() if own} for parts in groups
    ]
    return chosen, int(trips[-1])


def _users_named(files: Files) -> int:
    tables = map(partial(read_parquet, columns=["user_id"]), files["trips"])
    return sum(len(own) - own["user_id"].null_count for own in tables)
