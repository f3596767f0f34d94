"""One pass over the records: reading them in batches, counting them, and storing the result."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from ..base.errors import InputError
from ..base.memo import forget
from ..base.options import CoverageOptions, RecordSource, StayOptions, Target
from ..base.progress import Progress, Report
from ..base.threads import thread_count
from ..coverage.choice import choose_coverage
from ..coverage.layers import cells_layer, describe_coverage
from ..inputs.records import Batch, RecordCounts, Records, open_records
from ..storage.files import keep_if_stopped
from ..storage.parts import Parts
from ..storage.writer import ResultWriter, open_writer
from ..tracks.drives import Outcome
from ..tracks.footprints import Coverage
from ..tracks.layers import towers_layer
from ..tracks.segmentation import TripSegmenter
from .batches import BatchProcessor
from .counts import Counts

if TYPE_CHECKING:
    from ..modes.choice import ModeFit
    from ..roads.links import Links
    from ..roads.network import Network
    from ..roads.railway import Railway

BATCH_RECORDS = 50_000  # two are in memory at once, each with some 130 MB of routes and layers
_LARGE_RECORDS = 1_000_000  # beyond this, a GeoPackage of all rows is slow to write and to read
BULKY = ("route_links", "records")
_FIRST_BATCH_AT, _LAST_BATCH_AT = 0.15, 0.95  # on the progress bar


class Pipeline(ABC):
    """What a pass has in common, wherever its batches are worked on."""

    def __init__(self, records: RecordCounts, store: ResultWriter, progress: Progress) -> None:
        self.records, self.store, self._progress = records, store, progress
        self.counts = Counts()
        self._parts: list[int] = []
        self._coverage: Coverage | None = None

    def cover(
        self, options: CoverageOptions, network: "Network | None", railway: "Railway | None" = None
    ) -> Coverage | None:
        """Settle where the cells serve. The result will show what was learned."""
        self._coverage = choose_coverage(
            self.records, options, network, self._progress, 0.07, railway
        )
        return self._coverage

    def fit_modes(
        self, stays: StayOptions, network: "Network", railway: "Railway | None", threads: int
    ) -> "ModeFit":
        """Learn the modes' shares and the indoor cells, once the coverage is settled."""
        from ..modes.road_trips import fit_to_sample  # which `stays` does not load otherwise

        with self._progress.phase("modes"):
            sample, coverage = self.records.sample, self._coverage
            segmenter = TripSegmenter(self.records.info, stays, coverage)
            return fit_to_sample(sample, segmenter, network, railway, coverage, threads)

    @abstractmethod
    def run(self, processor: BatchProcessor, only: list[str] | None, message: str) -> None:
        """Make the layers of all records, or `only` of those with these ids."""

    def check_on_map(self, links: "Links") -> None:
        """Refuse a result that is empty because records and roads are in different places."""
        counts = self.counts
        far = counts.trips(Outcome.NO_ROADS_NEARBY)
        if not counts.trips(Outcome.MATCHED) and 2 * far > counts.outcomes.total():
            lon, lat = links.lonlat[len(links.lonlat) // 2]
            raise InputError(
                f"The trips in {self.records.name} are far from the roads, which lie around"
                f" longitude {lon:.2f}, latitude {lat:.2f}. Choose the roads of the records' area,"
                " and check the CRS and that longitude and latitude are not swapped."
            )

    def finish(self) -> dict[str, Any]:
        """Complete the result, and return the counts."""
        records, info, totals = self.records, self.records.info, self.counts.totals
        coverage = self._coverage
        set_aside = self.counts.set_aside.copy()
        set_aside.update(records.set_aside)
        self._report(1, "Writing")
        with self._progress.phase("write"):
            if info.cells and info.cells.id:
                self.store.add(towers=towers_layer(info.cells, records.cell_records))
            if coverage and (learned := coverage.is_learned & coverage.named).any():
                self.store.add(cells=cells_layer(coverage, learned))
            self.store.note(timezone=info.timezone, records=str(records.rows))
            self.store.note(records_set_aside=json.dumps(set_aside))
            where = self.store.finish(self._parts, *self._layout())
        return {
            "records": records.rows,
            "records_kept": totals["kept"],
            "records_not_chosen": records.rows - totals["kept"] - set_aside.total(),
            **({"records_resumed": totals["resumed"]} if totals["resumed"] else {}),
            "set_aside": dict(set_aside),
            "towers_set_aside": records.towers_set_aside,
            **({"coverage": describe_coverage(coverage)} if coverage else {}),
            "timezone": info.timezone,
            "trips": self.counts.outcomes.total(),
            **({} if info.cut else {"stays": totals["stays"]}),
            **where,
        }

    def _layout(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the layers to keep as Parquet, and those to leave out of the GeoPackage."""
        is_large = self.counts.totals["kept"] > _LARGE_RECORDS
        return (("trips", *BULKY), BULKY) if is_large else ((), ())

    def _report(self, share: float, message: str) -> None:
        self._progress.report(_FIRST_BATCH_AT + share * (_LAST_BATCH_AT - _FIRST_BATCH_AT), message)


class LocalPipeline(Pipeline):
    """A pass on this machine."""

    records: Records

    def run(self, processor: BatchProcessor, only: list[str] | None, message: str) -> None:
        """Make the layers of all records, or `only` of those with these ids."""
        if parts := self.store.parts:
            self._store_all(processor, parts, self.batches(message, only), not only)
            return
        for batch, report in self.batches(message, only):
            tables, counts = processor.make(batch, self._progress, report)
            self.store.add(**tables)
            self.counts.add(counts)

    def _store_all(
        self,
        processor: BatchProcessor,
        parts: Parts,
        batches: Iterator[tuple[Batch, Report]],
        is_all: bool,
    ) -> None:
        """Write each batch while the next is worked on, unless there is to be only one thread."""
        progress, is_large = self._progress, self.records.kept > _LARGE_RECORDS
        overlaps = thread_count(processor.matching.threads) > 1
        is_ahead = overlaps and is_large and is_all and processor.network
        with ExitStack() as stack:
            append = stack.enter_context(self.store.writing_ahead()) if is_ahead else None
            pool = stack.enter_context(ThreadPoolExecutor(1))

            def write(number: int, step: Callable[[], Counts]) -> None:
                self.counts.add(step())
                self._parts.append(number)
                if append:
                    append(number)
                if is_large:
                    keep_if_stopped(parts.folder)

            writing: Future[None] = pool.submit(lambda: None)
            for number, (batch, report) in enumerate(batches):
                step = processor.begin(parts, number, batch, progress, report)
                with progress.phase("write"):
                    writing.result()  # so that no more than one batch waits in memory
                    writing = pool.submit(write, number, step)
                    del step
                    if not overlaps:
                        writing.result()
            with progress.phase("write"):
                writing.result()
                stack.close()

    def batches(
        self, message: str, only: list[str] | None = None
    ) -> Iterator[tuple[Batch, Report]]:
        """Yield each batch, with the function that tells the user what share of it is done."""
        batches, done, size = self.records.batches(BATCH_RECORDS, only), 0, 0

        def report(share: float) -> None:
            self._report((done + share * size) / max(self.records.kept, 1), message)

        while True:
            with self._progress.phase("read"):
                batch = next(batches, None)
            if batch is None:
                return
            done, size = done + size, len(batch.time_s)
            report(0)
            yield batch, report


@contextmanager
def open_local(source: RecordSource, target: Target, progress: Progress) -> Iterator[LocalPipeline]:
    """Read a job's records on this machine."""
    forget()  # this job needs the memory
    with ExitStack() as stack:
        store = stack.enter_context(open_writer(target))
        progress.report(0, "Reading the records")
        with progress.phase("read"):
            records = stack.enter_context(open_records(source, store.work))
            _ = records.cell_records, records.info  # both read on first use
        yield LocalPipeline(records, store, progress)
