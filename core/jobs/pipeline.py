"""What `match` and `stays` share: reading records in batches, counting them, storing the result."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import pyarrow as pa

from ..errors import InputError
from ..parameters import Job
from ..progress import Progress
from ..results.stores import Store, open_store
from ..results.travel_layers import towers_layer, travel_layers
from ..roads.links import Links
from ..routes import Outcome
from ..settings import Settings
from ..tables.records import Records, open_records
from ..tracks.batches import Cutter, Travel
from . import Summary

_BATCH_RECORDS = 100_000
_FIRST_BATCH_AT, _LAST_BATCH_AT = 0.15, 0.95  # on the progress bar


class Pipeline:
    """One pass over the records. The time spent on them goes to the phase `work`."""

    def __init__(
        self, records: Records, store: Store, settings: Settings, progress: Progress, work: str
    ) -> None:
        self.records, self.store = records, store
        self._settings, self._progress, self._work = settings, progress, work
        self._set_aside = Counter(records.set_aside)
        self._kept = self._stays = self._done = self._in_hand = 0
        self.outcomes: Counter[int] = Counter()
        with progress.phase(work):
            self.cutter = Cutter(records, settings)

    def travels(self, only: list[str] | None = None) -> Iterator[Travel]:
        """Yield each batch, cut into stays and trips."""
        batches = self.records.batches(_BATCH_RECORDS, only)
        while True:
            with self._progress.phase("read"):
                batch = next(batches, None)
            if batch is None:
                return
            self._done, self._in_hand = self._done + self._in_hand, len(batch.time_s)
            with self._progress.phase(self._work):
                travel = self.cutter.cut(batch)
            yield travel

    def report(self, share_of_batch: float, message: str) -> None:
        """Tell the user how far the job is."""
        share = (self._done + share_of_batch * self._in_hand) / max(self.records.kept, 1)
        self._progress.report(_FIRST_BATCH_AT + share * (_LAST_BATCH_AT - _FIRST_BATCH_AT), message)

    def keep(self, travel: Travel, **record_columns: pa.Array) -> None:
        """Store and count a batch."""
        self.store.add(**travel_layers(travel, self.records.cells, **record_columns))
        self.count(travel)

    def count(self, travel: Travel) -> None:
        """Count a batch."""
        self._set_aside += travel.set_aside
        self._kept += len(travel.tracks.time_s)
        self.outcomes.update(travel.trips.outcome.tolist())
        self._stays += len(travel.stays.kind) if travel.stays else 0

    def check_on_map(self, links: Links) -> None:
        """Refuse a result that is empty because records and roads are in different places."""
        outcomes = self.outcomes
        if (
            not outcomes[Outcome.MATCHED]
            and 2 * outcomes[Outcome.NO_ROADS_NEARBY] > outcomes.total()
        ):
            lon, lat = links.lonlat[len(links.lonlat) // 2]
            raise InputError(
                f"The trips in {self.records.name} are far from the roads, which lie around"
                f" longitude {lon:.2f}, latitude {lat:.2f}. Choose the roads of the records' area,"
                " and check the CRS and that longitude and latitude are not swapped."
            )

    def finish(self) -> Summary:
        """Complete the result, and return the counts."""
        records, out = self.records, self._settings.out
        self._progress.report(_LAST_BATCH_AT, "Writing")
        with self._progress.phase("write"):
            if records.cells and records.cells.id:
                self.store.add(towers=towers_layer(records.cells, records.cell_records))
            self.store.note(timezone=records.timezone)
            self.store.finish()
        summary: Summary = {
            "records": records.rows,
            "records_kept": self._kept,
            "records_not_chosen": records.rows - self._kept - self._set_aside.total(),
            "set_aside": dict(self._set_aside),
            "towers_set_aside": records.towers_set_aside,
            "timezone": records.timezone,
            "trips": self.outcomes.total(),
        }
        if not records.cut:
            summary["stays"] = self._stays
        return summary | ({"out": str(out)} if out else {"tables": self.store.tables()})

    def reasons(self) -> dict[str, int]:
        """Count the trips that get no route, by reason."""
        return {Outcome(code).reason: n for code, n in sorted(self.outcomes.items()) if code}


@contextmanager
def open_pipeline(job: Job, settings: Settings, progress: Progress) -> Iterator[Pipeline]:
    """Read a job's records. Its result appears when the block ends."""
    with ExitStack() as stack:
        store = stack.enter_context(open_store(job, settings))
        progress.report(0, "Reading the records")
        with progress.phase("read"):
            records = stack.enter_context(open_records(settings))
            _ = records.cell_records, records.timezone  # both read on first use
        yield Pipeline(records, store, settings, progress, job.name)
