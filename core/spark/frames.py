"""An input on the cluster: pieces of Arrow, which Spark only carries and our own reader reads."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from pyspark import RDD, SparkContext

from ..base.errors import InputError
from ..base.pieces import cut_up, pack, unpack
from ..base.shares import add
from ..tables.database import open_database
from ..tables.folders import align_columns, file_names, files_of
from ..tables.layers import Layer, from_frame
from ..tables.roles import file_is_user
from ..tables.sources import open_table, result_files, split_layer
from ..tables.table import Table
from .session import attempt, attempt_each, deal_out, is_spark_frame, kept, total_of

Made = TypeVar("Made")

HEAD_ROWS = 100_000  # that are checked as a whole file would be, and that set the time zone
_PIECE_ROWS = 500_000
_TASK_BYTES = 1 << 26  # of small files, that one task reads
_FEWEST_SHARES_PER_CORE = 2


class InputSchema(NamedTuple):
    """What a share needs, beside its rows, to be read as its input is."""

    what: str
    name: str
    columns: list[str]  # in the rows they are c0, c1 and so on, and any WKB comes last
    crs: Any

    def layer(self, rows: pa.Table) -> Layer:
        """Return some rows as a source."""
        data = rows.add_column(len(self.columns), "fid", pa.nulls(len(rows), pa.int64()))
        return Layer(self.columns, data, self.crs, "row")

    @contextmanager
    def open(self, rows: pa.Table) -> Iterator[Table]:
        """Yield some rows as a table."""
        with open_database() as database:
            name = f"A share of {self.name}"
            yield open_table(database, self.layer(rows)._replace(name=name), self.what)


class SparkInput(NamedTuple):
    """An input on the cluster, and its first rows."""

    pieces: "RDD[Any]"  # packed rows, or an error of ours
    schema: InputSchema
    head: pa.Table

    def mapped(self, change: Callable[[pa.Table], pa.Table]) -> "SparkInput":
        """Return the input with each piece changed."""
        changed = partial(attempt, lambda packed: pack(change(unpack(packed))))
        return self._replace(pieces=self.pieces.map(changed))

    def through(self, rewrite: Callable[[Table], Table]) -> "SparkInput":
        """Return the rows as a function of our own reader changes them."""
        schema = self.schema

        def rewritten(rows: pa.Table) -> pa.Table:
            with schema.open(rows) as table:
                return table.arrow(_as_text(rewrite(table), table))

        return self.mapped(rewritten)

    def total(
        self, work: Callable[[pa.Table], Made], join: Callable[[Made, Made], Made] = add
    ) -> Made:
        """Join what becomes of each piece."""
        made = self.pieces.map(partial(attempt, lambda packed: work(unpack(packed))))
        total: Made = total_of(made, join)
        return total

    def shares(self, key: Callable[[Table], str], shares: float) -> "RDD[Any]":
        """Deal the rows out by an SQL expression, into at least so many shares: see `rows_in`."""
        schema, cores = self.schema, self.pieces.context.defaultParallelism
        count = max(int(np.ceil(shares)), _FEWEST_SHARES_PER_CORE * cores)

        def pieces(packed: bytes) -> Iterator[tuple[int, bytes]]:
            with schema.open(rows := unpack(packed)) as table:
                share = table.arrow(f"SELECT hash({key(table)}) % {count} FROM {table.view}")  # nosec B608
            yield from ((n, pack(own)) for n, own in cut_up(rows, share[0].to_numpy()))

        return deal_out(self.pieces, pieces, count)


@contextmanager
def open_input(
    context: SparkContext, source: Any, what: str, choices: Mapping[str, str] | None = None
) -> Iterator[SparkInput]:
    """Yield a data frame or files, which the executors read once."""
    if is_spark_frame(source):
        spark_input = _read_frame(source, what)
    elif isinstance(source, str):
        spark_input = _read_files(context, source, what, choices)
    else:
        raise InputError(f"On a cluster, give the {what} as files or as a Spark DataFrame.")
    with kept(spark_input.pieces):
        yield spark_input


def rows_in(share: list[bytes]) -> pa.Table:
    """Return the rows of a share that has any."""
    return pa.concat_tables(map(unpack, share), promote_options="default")


def one_of_each(rows: pa.Table, columns: list[str]) -> pa.Table:
    """Return one row for each value of some columns."""
    numbered = rows.select(columns).append_column("row", pa.array(np.arange(len(rows))))
    firsts = numbered.group_by(columns, use_threads=False).aggregate([("row", "min")])
    return rows.take(firsts["row_min"])


def portable(source: Any, what: str) -> Layer:
    """Read a small table here, into a form that can be sent to the executors."""
    if is_spark_frame(source):
        return from_frame(source.toArrow())
    with open_database() as database:
        table = open_table(database, source, what)
        rows = table.arrow(_as_text(table, table))
        return (
            InputSchema(what, table.name, table.columns, table.crs)
            .layer(rows)
            ._replace(name=table.name)
        )


def _read_frame(source: Any, what: str) -> SparkInput:
    def packed(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (pa.record_batch({"rows": [pack(own)]}) for own in _in_pieces(batches, _PIECE_ROWS))

    frame = source.toDF(*(f"c{i}" for i in range(len(source.columns))))
    pieces = frame.mapInArrow(packed, "rows binary").rdd.map(lambda row: bytes(row[0]))
    schema = InputSchema(what, f"the {what} frame", source.columns, None)
    return SparkInput(pieces, schema, frame.limit(HEAD_ROWS).toArrow())


class _FileReader(NamedTuple):
    """Reads files as text, with the columns of the first."""

    what: str
    first: dict[str, Any]  # the fields of that table that the others are held against
    is_named: bool  # whether each file is one user's

    def batches(self, files: Iterable[tuple[str, str]]) -> Generator[pa.RecordBatch, None, None]:
        """Read files, each given with its name."""
        for path, name in files:
            with open_database() as database:
                table = open_table(database, path, self.what)
                table = table.with_file_names(name) if self.is_named else table
                yield from table.stream(_as_text(table, replace(table, **self.first)))

    def pieces(self, files: list[tuple[str, str]]) -> Iterator[bytes]:
        return map(pack, _in_pieces(self.batches(files), _PIECE_ROWS))


def _read_files(
    context: SparkContext, source: str, what: str, choices: Mapping[str, str] | None
) -> SparkInput:
    path = split_layer(source)[0]
    files = (result_files(path, what) if path.is_file() else files_of(source)) or [Path(source)]
    named = list(zip((str(file.absolute()) for file in files), file_names(files), strict=True))
    with open_database() as database:
        first = open_table(database, named[0][0], what)
        is_named = what == "records" and file_is_user(first, choices, [own[1] for own in named])
        first = first.with_file_names() if is_named else first
        no_rows = first.arrow(f"{_as_text(first, first)} LIMIT 0")
    about = {name: getattr(first, name) for name in ("name", "columns", "has_geometry", "crs")}
    reader = _FileReader(what, about, is_named)
    with closing(reader.batches(named)) as batches:
        head = next(_in_pieces(batches, HEAD_ROWS), no_rows)[:HEAD_ROWS]
    size = sum(file.stat().st_size for file in files if file.exists())
    tasks = max(size // _TASK_BYTES, _FEWEST_SHARES_PER_CORE * context.defaultParallelism)
    groups = [named[n::tasks] for n in range(min(tasks, len(named)))]
    pieces = context.parallelize(groups, len(groups)).flatMap(partial(attempt_each, reader.pieces))
    return SparkInput(pieces, InputSchema(what, path.name, first.columns, first.crs), head)


def _in_pieces(batches: Iterable[pa.RecordBatch], least_rows: int) -> Iterator[pa.Table]:
    held, rows = [], 0
    for batch in batches:
        held.append(batch)
        if (rows := rows + len(batch)) >= least_rows:
            yield pa.Table.from_batches(held)
            held, rows = [], 0
    if rows:
        yield pa.Table.from_batches(held)


def _as_text(table: Table, model: Table) -> str:
    """Return the query for a table's rows, with the columns of another."""
    geometry = ", ST_AsWKB(geometry::GEOMETRY) AS wkb" * model.has_geometry
    return f"SELECT {align_columns(table, model)} {geometry} FROM {table.rows}"  # nosec B608
