"""Turning one batch of records into rows of a result. One machine and a cluster both do it here."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ..base.digests import digest_of
from ..base.options import MatchOptions, StayOptions
from ..base.progress import Progress, Report
from ..inputs.records import Batch, InputInfo
from ..parameters import VERSION
from ..storage.parts import Parts
from ..tracks.footprints import Coverage
from ..tracks.layers import travel_layers
from ..tracks.segmentation import TripSegmenter
from .counts import Counts

if TYPE_CHECKING:
    from ..dmm.model_file import Model
    from ..modes.choice import ModeFit
    from ..roads.network import Network
    from ..roads.railway import Railway
    from .routing import BatchRouter

_log = logging.getLogger(__name__)

Tables = dict[str, pa.Table]


@dataclass(frozen=True)
class BatchProcessor:
    """All that is the same for every batch. Without a network, it stops at stays and trips."""

    info: InputInfo
    coverage: Coverage | None  # None for GPS
    stays: StayOptions
    matching: MatchOptions = field(default_factory=MatchOptions)
    network: "Network | None" = None
    model: "Model | None" = None
    railway: "Railway | None" = None
    fit: "ModeFit | None" = None  # needed with a network

    def warm_up(self) -> dict[str, Any]:
        """Load or compile the kernels. Return what the summary says of the matcher."""
        self.make(Batch.empty(), Progress())
        return self._router.about if self._router else {}

    def make(
        self, batch: Batch, progress: Progress, report: Report = lambda share: None
    ) -> tuple[Tables, Counts]:
        """Return a batch's layers. `report` is told the share of it that is done."""
        describe = self._work_on(batch, progress, report)
        with progress.phase("write"):
            return describe()

    def store(
        self,
        parts: Parts,
        number: int,
        batch: Batch,
        progress: Progress,
        report: Report = lambda share: None,
    ) -> Counts:
        """Make a batch's part, unless a run on the same inputs has left it there."""
        return self.begin(parts, number, batch, progress, report)()

    def begin(
        self, parts: Parts, number: int, batch: Batch, progress: Progress, report: Report
    ) -> Callable[[], Counts]:
        """Do the same, but return the step that writes the part, which any thread may run."""
        with progress.phase("write"):
            digest, receipt = digest_of(self._digest, batch), parts.receipt(number)
        if receipt.get("digest") == digest:
            _log.info("Batch %d is taken from the stopped run", number)
            resumed = Counts.from_json(receipt)
            resumed.totals["resumed"] = len(batch.time_s)
            return lambda: resumed
        _log.debug("Batch %d has %d records", number, len(batch.time_s))
        describe = self._work_on(batch, progress, report)

        def write() -> Counts:
            tables, counts = describe()
            parts.write(number, tables, {"digest": digest, **counts.to_json()})
            return counts

        return write

    def _work_on(
        self, batch: Batch, progress: Progress, report: Report
    ) -> Callable[[], tuple[Tables, Counts]]:
        """Find a batch's stays, trips and routes. Return the step that makes layers of them."""
        with progress.phase("match" if self.network else "stays"):
            travel = self._segmenter.segment(batch)
            if self._router:
                return self._router.match(travel, report)
        return lambda: (travel_layers(travel, self.info.cells), Counts.of(travel))

    @cached_property
    def _digest(self) -> str:
        return digest_of(VERSION, self)  # so of every field, and every field of its options

    @cached_property
    def _segmenter(self) -> TripSegmenter:
        return TripSegmenter(self.info, self.stays, self.coverage)

    @cached_property
    def _router(self) -> "BatchRouter | None":
        if self.network is None or self.fit is None:
            return None
        from .routing import BatchRouter

        return BatchRouter(
            self.network, self.model, self.railway, self.fit, self.coverage, self.matching
        )
