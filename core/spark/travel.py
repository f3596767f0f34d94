"""Stays and routes on a cluster: each task takes a share of the users through the pipeline."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import RDD

from ..base.arrays import Ints
from ..base.errors import InputError
from ..base.options import RecordSource, Target
from ..base.pieces import pack, unpack
from ..base.progress import Progress
from ..inputs.record_locations import TowerCells, choose_locator
from ..inputs.records import Batch, InputInfo, Records, located_roles, sample_keys, sample_share
from ..pipeline.batches import BatchProcessor
from ..pipeline.counts import Counts
from ..pipeline.passes import BATCH_RECORDS, BULKY, Pipeline
from ..storage.files import keep_if_stopped
from ..storage.parts import Parts
from ..storage.writer import open_writer
from ..tables.calls import by_phone, is_rewritten
from ..tables.readings import note_positions
from ..tables.roles import Roles
from ..tables.values import identifier
from .frames import InputSchema, SparkInput, one_of_each, open_input, portable, rows_in
from .session import attempt, check_shared, kept, on_each_share, open_context

_SHARE_RECORDS = 1_000_000
_BATCHES_PER_SHARE = 1000  # at most, for numbering the parts
_MOST_POSITIONS = 2_000_000  # more distinct ones are no towers'
_MOST_MAPPED_RECORDS = 50_000_000  # the driver alone writes the GeoPackage
_LAYERS = (*BULKY, "routes", "unmatched", "trips", "stays")


class _Tally(NamedTuple):
    """What became of a share's rows."""

    rows: int
    set_aside: dict[str, int]
    cell_records: Ints


class _Share(NamedTuple):
    """A share's records: checked, sorted and in batches."""

    tally: _Tally
    batches: list[Batch]


class SparkRecords:
    """Records on a cluster. Their counts are complete once the shares have been worked on."""

    def __init__(
        self, spark_input: SparkInput, source: RecordSource, until_done: ExitStack
    ) -> None:
        self._input, self.name = spark_input, spark_input.schema.name
        towers = None if source.towers is None else portable(source.towers, "towers")
        source = replace(source, records=self.name, towers=towers)  # which executors can be sent
        with spark_input.schema.open(spark_input.head) as table:
            self._roles = roles = located_roles(table, source)
            head = Records(by_phone(table, roles), roles, source)
            info = head.info._replace(cells=None, used=np.zeros(0, bool))
        reading = replace(source.reading, timezone=info.timezone, date_order=head.date_order)
        self._source = replace(source, positions=info.positions, reading=reading)
        note_positions(info.positions)
        if is_rewritten(roles):  # before the rows are dealt out by their user
            self._input = spark_input.through(partial(by_phone, roles=roles))
        self._given_rows, info = self._with_cells(info)
        may_share = head.cut and "user_id" in roles
        self.info = info._replace(per_user=info.per_user or (may_share and self._share_trip_ids()))
        self.shares = until_done.enter_context(kept(self._read_shares()))
        self.rows, self.towers_set_aside = 0, head.towers_set_aside
        self.set_aside: dict[str, int] = {}
        self.cell_records: Ints = np.zeros(len(self.info.used), np.int64)

    @cached_property
    def sample(self) -> Batch:
        """The tracks that one machine would draw."""
        share = sample_share(self._given_rows, self.info.used)
        return Batch.joined(on_each_share(self.shares, share, _drawn, None))

    def count(self, tally: _Tally) -> None:
        """Add a share's counts."""
        self.rows += tally.rows
        self.set_aside = dict(Counter(self.set_aside) + Counter(tally.set_aside))
        self.cell_records += tally.cell_records

    def _read_shares(self) -> "RDD[Any]":
        """Deal the rows out so that each track is whole, and read each share once."""
        role = "trip_id" if self.info.cut and not self.info.per_user else "user_id"
        key = partial(identifier, columns=self._roles[role])
        dealt = self._input.shares(key, self._given_rows / _SHARE_RECORDS)
        sent = dealt.context.broadcast((self._input.schema, self._roles, self._source, self.info))
        return dealt.map(lambda share: attempt(_read_share, share, *sent.value))

    def _share_trip_ids(self) -> bool:
        """Say whether any trip's id has two users."""
        schema, roles = self._input.schema, self._roles
        columns = self._fields(roles["trip_id"] + roles["user_id"])
        pairs = self._input.mapped(partial(one_of_each, columns=columns))
        key = partial(identifier, columns=roles["trip_id"])
        shares = pairs.shares(key, self._given_rows / _SHARE_RECORDS)
        return any(on_each_share(shares, (schema, roles), _has_shared_id, None))

    def _with_cells(self, info: InputInfo) -> tuple[int, InputInfo]:
        """Count the rows, and find the cells from one row of each place."""
        if info.positions == "gps":
            return self._input.total(len), info
        schema, roles, names = self._input.schema, self._roles, self._input.head.column_names
        by_name = "cell_id" in roles and self._source.towers is not None
        chosen = roles["cell_id"] if by_name else roles.get("lon", []) + roles.get("lat", [])
        columns = self._fields(chosen) or names[len(schema.columns) :] or names
        most = None if by_name else _MOST_POSITIONS

        def places(rows: pa.Table) -> tuple[int, bytes]:
            return len(rows), pack(one_of_each(rows, columns)[:most])

        def join(one: tuple[int, bytes], other: tuple[int, bytes]) -> tuple[int, bytes]:
            return one[0] + other[0], places(rows_in([one[1], other[1]]))[1]

        count, packed = self._input.total(places, join)
        if len(rows := unpack(packed)) == most:
            raise InputError(
                f"{self.name} has {_MOST_POSITIONS:,} positions or more, which are too many for"
                " towers. Set positions to gps, or give cell ids with a table of towers."
            )
        with schema.open(rows) as table:
            locator = choose_locator(table, roles, self._source, info.key)
            table.query(
                f"CREATE TABLE given AS SELECT {locator.fields} FROM {locator.rows(table.rows)}"  # nosec B608
            )
            located = locator.locate("NULL")
            if self._source.keeps_unlisted and isinstance(locator, TowerCells):
                locator.with_unlisted(located)
            return count, info._replace(cells=locator.cells, used=locator.used())

    def _fields(self, columns: list[str]) -> list[str]:
        return list(dict.fromkeys(f"c{self._input.schema.columns.index(own)}" for own in columns))


def _has_shared_id(task: tuple[InputSchema, Roles], number: int, share: list[bytes]) -> bool:
    schema, roles = task
    if not share:
        return False
    with schema.open(rows_in(share)) as table:
        trip, user = (identifier(table, roles[role]) for role in ("trip_id", "user_id"))
        shared = f"""SELECT 1 FROM {table.rows} WHERE ({trip}) IS NOT NULL
            GROUP BY {trip} HAVING min({user}) != max({user}) LIMIT 1"""  # nosec B608
        return bool(table.query(shared))


def _read_share(
    share: list[bytes], schema: InputSchema, roles: Roles, source: RecordSource, info: InputInfo
) -> _Share | None:
    if not share:
        return None
    with schema.open(rows_in(share)) as table:
        records = Records(table, roles, source, info)
        tally = _Tally(records.rows, records.set_aside, records.cell_records)
        return _Share(tally, list(records.batches(BATCH_RECORDS)))


def _drawn(part: float, number: int, share: _Share | None) -> Batch:
    batches = share.batches if share else []
    return Batch.joined([b.take(np.flatnonzero(sample_keys(b.track_id) < part)) for b in batches])


class _Task(NamedTuple):
    """All that an executor needs, which it is sent once."""

    processor: BatchProcessor
    only: list[str] | None
    parts: Parts

    def do(self, number: int, share: _Share | None) -> tuple[_Tally, list[int], Counts] | None:
        if share is None:
            return None
        check_shared(self.parts.folder)
        counts, parts = Counts(), []
        for part, batch in enumerate(self._chosen(share.batches), number * _BATCHES_PER_SHARE):
            counts.add(self.processor.store(self.parts, part, batch, Progress()))
            parts.append(part)
        return share.tally, parts, counts

    def _chosen(self, batches: list[Batch]) -> list[Batch]:
        if not self.only:
            return batches
        only = pa.array(self.only, pa.string())
        chosen = (own.take(np.flatnonzero(pc.is_in(own.track_id, only))) for own in batches)
        return [own for own in chosen if len(own.track_id)]


class SparkPipeline(Pipeline):
    """A pass on a cluster."""

    records: SparkRecords

    def run(self, processor: BatchProcessor, only: list[str] | None, message: str) -> None:
        """Make the layers of all records, or `only` of those with these ids."""
        records, parts = self.records, self.store.shared_parts()
        keep_if_stopped(parts.folder)
        one_core = replace(processor, matching=replace(processor.matching, threads=1))
        with self._progress.phase("cluster"):
            task, report = _Task(one_core, only, parts), partial(self._report, message=message)
            done = on_each_share(records.shares, task, _Task.do, report)
        for tally, numbers, counts in filter(None, done):
            records.count(tally)
            self.counts.add(counts)
            self._parts += numbers
        if not self._parts:
            raise InputError(f"{records.name} has none of the chosen ids. Check only.")

    def _layout(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        is_vast = self.counts.totals["kept"] > _MOST_MAPPED_RECORDS
        return _LAYERS, _LAYERS if is_vast else super()._layout()[1]


@contextmanager
def open_cluster(
    master: str | None, source: RecordSource, target: Target, progress: Progress
) -> Iterator[SparkPipeline]:
    """Put a job's records on the cluster, and find what only all of them can tell."""
    with ExitStack() as stack:
        store = stack.enter_context(open_writer(target))
        store.shared_parts()  # which refuses a result in memory before Spark starts
        progress.report(0, "Starting Spark")
        with progress.phase("start"):
            context = stack.enter_context(open_context(master, source.records))
        progress.report(0.02, "Reading the records")
        with progress.phase("read"):
            opened = open_input(context, source.records, "records", source.reading.columns)
            records = SparkRecords(stack.enter_context(opened), source, stack)
        yield SparkPipeline(records, store, progress)
