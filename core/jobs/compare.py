"""The `compare` job: the same records through two matchers."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any, cast

import numpy as np

from ..base.errors import InputError
from ..base.options import MatchOptions
from ..base.progress import Progress, Report
from ..compare import layers
from ..compare.changes import SIDES, ChangeTotals
from ..compare.sides import Side
from ..compare.sweep import sample_of
from ..dmm.proposer import Proposer
from ..evaluation.labelled import LabelledTrips, Labeller
from ..evaluation.truth import read_truth
from ..modes.road_trips import RoadTrips
from ..parameters import SEARCH
from ..parameters.summaries import CompareSummary
from ..pipeline.counts import Counts
from ..pipeline.passes import LocalPipeline, open_local
from ..roads.sources import load_railway, load_roads
from ..search.layers import network_layer
from ..search.routes import Matches
from ..tracks.drives import Outcome
from ..tracks.footprints import Coverage
from ..tracks.segmentation import TripSegmenter
from ..tracks.trips import Trips
from .settings import Settings


class Trial:
    """The roads, cells and road trips on which matchers are tried, with any truth."""

    def __init__(self, settings: Settings, pipeline: LocalPipeline, progress: Progress) -> None:
        self._settings, self._pipeline, self._progress = settings, pipeline, progress
        records = pipeline.records
        records.needed_cells()
        progress.report(0.05, "Preparing the roads")
        with progress.phase("roads"):
            roads = load_roads(settings.road_source)
            railway = load_railway(settings.rail_source, roads)
        self.network, self._credit = roads.network, roads.credit
        self.coverage = cast(
            Coverage, pipeline.cover(settings.coverage_options, self.network, railway)
        )
        segmenter = TripSegmenter(records.info, settings.stay_options, self.coverage)
        with progress.phase("modes"):
            self._segmenter = RoadTrips(
                records.sample, segmenter, self.network, railway, self.coverage, settings.threads
            )
        self._not_by_road = 0
        with progress.phase("read"):
            reading = settings.reading.in_timezone(records.timezone)  # the truth's too
            self._truth = (
                None if settings.truth is None else read_truth(settings.truth, reading, records.cut)
            )

    def batches(self) -> Iterator[tuple[LabelledTrips, Report]]:
        """Yield all trips in batches, or else the sample as one, with what reports on each."""
        if not self._settings.sample:
            yield from self._every_trip("Matching")
            return
        every = (trips for trips, _ in self._every_trip("Drawing the sample"))
        sample = sample_of(every, self._settings.sample, self._settings.seed)
        yield sample, lambda share: self._progress.report(0.15 + 0.8 * share, "Matching the sample")

    def count(self, matches: Matches) -> None:
        """Count what became of a batch's trips."""
        outcomes = Counter(Outcome(code).name for code in matches.trips["outcome"].tolist())
        self._pipeline.counts.add(Counts(outcomes=outcomes))

    def check(self, totals: Mapping[str, float]) -> None:
        """Refuse roads or truth that are of other trips, and trips of which none is by road."""
        self._pipeline.check_on_map(self.network.links)
        if self._not_by_road and not self._pipeline.counts.outcomes.total():
            raise InputError(
                f"{self._pipeline.records.name} has only rides and walks. Give trips by road."
            )
        if self._truth and "f1" not in totals:
            raise InputError(self._truth.mismatch(self._pipeline.records.name))

    def finish(self) -> dict[str, Any]:
        """Complete the result, and return the counts."""
        self._pipeline.store.note(**self._credit)
        unused = self._truth.set_aside if self._truth else {}
        own = {"not_by_road": self._not_by_road, "truth_set_aside": unused}
        return self._pipeline.finish() | self._credit | own

    def _every_trip(self, message: str) -> Iterator[tuple[LabelledTrips, Report]]:
        labeller = Labeller(self._truth, self.network)
        for batch, report in self._pipeline.batches(message):
            with self._progress.phase("read"):
                travel = self._segmenter.segment(batch)
                trips = labeller.label(travel)
            self._pipeline.counts.add(replace(Counts.of(travel), outcomes=Counter()))
            is_other = np.isin(trips.trips.outcome, (Outcome.WALKED, Outcome.MODE_UNKNOWN))
            self._not_by_road += int(is_other.sum())
            yield trips.take(np.flatnonzero(~is_other)), report


def run(settings: Settings, progress: Progress) -> CompareSummary:
    """Match the trips twice, and write the totals and the cases."""
    chosen = [_choice(settings, side) for side in SIDES]
    if chosen[0] == chosen[1]:
        raise InputError(
            f"Before and after are the same matcher. Choose another model, {SEARCH}, or other"
            " penalties for one of them."
        )
    with open_local(settings.covered_source, settings.target, progress) as pipeline:
        trial = Trial(settings, pipeline, progress)
        network, coverage = trial.network, trial.coverage
        progress.report(0.1, "Preparing the matchers")
        with progress.phase("kernels"):
            sides = [Side(model, network, coverage, own) for model, own in chosen]
        changes = ChangeTotals(network, settings.cases)
        for trips, report in trial.batches():
            with progress.phase("compare"):
                found = _match_both(sides, trips.trips, report)
                changes.add(trips, found)
            trial.count(found[1])
        totals, cases = changes.totals(), changes.cases()
        trial.check(totals["after"])

        progress.report(0.95, "Finding the cases' alternatives")
        with progress.phase("cases"):
            proposer = Proposer(network, coverage.cells, coverage.used, settings.match_options)
            pipeline.store.add(
                **layers.case_layers(cases, sides, proposer, coverage.cells, settings.seed),
                link_changes=layers.link_changes_layer(network.links, changes.passes),
                network=network_layer(network.links, changes.passes.sum(axis=0).nonzero()[0]),
                totals=layers.totals_layer(totals),
            )
        summary = trial.finish() | {
            "matchers": {
                side: {
                    "model": model and str(model),
                    "turn_s": own.turn_penalty.total_seconds(),
                    "u_turn_s": own.u_turn_penalty.total_seconds(),
                }
                for side, (model, own) in zip(SIDES, chosen, strict=True)
            },
            "is_sample": bool(settings.sample),
            "totals": totals,
            "changed": dict(changes.changed),
            "cases": len(cases.user_id),
        }
    return cast(CompareSummary, summary)


def _match_both(sides: list[Side], trips: Trips, report: Report) -> list[Matches]:
    before = sides[0].matcher.match(trips, lambda share: report(share / 2))
    return [before, sides[1].matcher.match(trips, lambda share: report((1 + share) / 2))]


def _choice(settings: Settings, side: str) -> tuple[str | None, MatchOptions]:
    turn, u_turn = (
        timedelta(seconds=settings.values[f"{side}_{n}turn_penalty"]) for n in ("", "u_")
    )
    options = replace(settings.match_options, turn_penalty=turn, u_turn_penalty=u_turn)
    return settings.values[side], options
