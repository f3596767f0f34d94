"""Fitting DMM to a user's data, by labels or by rewards, and judging it on held-out users."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from ...base.errors import InputError
from ...base.notices import warn
from ...base.options import CoverageOptions, MatchOptions, RailSource, RecordSource, RoadSource
from ...base.progress import Progress
from ...coverage.choice import choose_coverage, with_unplaced
from ...coverage.layers import describe_coverage
from ...evaluation.labelled import LabelledTrips
from ...evaluation.lines import Lines
from ...evaluation.overlap import overlap
from ...evaluation.scores import Interval, Scores, gain_interval, groups_of, totals
from ...evaluation.truth import read_truth
from ...inputs.records import open_records
from ...learning.training import TrainOptions
from ...modes.road_trips import RoadTrips
from ...roads.network import Network
from ...roads.sources import load_railway, load_roads
from ...search.matcher import Matcher, Search
from ...simulation.spots import Spots
from ...tracks.footprints import Coverage
from ...tracks.segmentation import TripSegmenter
from ..factory import build_matcher
from ..model_file import SHIPPED, Model, read_model, write_model
from ..proposer import Proposer, towers_as_served
from .datasets import Datasets, Simulator, Sources, read_splits
from .guided import GuidedTraining
from .initial_model import NetOptions, initial_model
from .learner import Learner, Objective
from .paper import PaperTraining
from .trainer import DmmTrainer, StepOptions, TrainingState, ValidationSets

_DECIMALS = 4
_NOTHING_BETTER = (
    "Refining found nothing clearly better than the starting model, so no model was written. Keep"
    " that one, or try more minutes, other weights or less restraint."
)


@dataclass(frozen=True)
class DmmInputs:
    """What DMM is fitted to."""

    records: RecordSource
    roads: RoadSource
    coverage: CoverageOptions  # with the stays' options
    truth: Any  # a table, or None
    model: Path | None  # to start from, in place of the shipped one


class Fitting:
    """One run. It reads its inputs, and then does `train` or `refine`, which return the summary."""

    def __init__(
        self, inputs: DmmInputs, options: TrainOptions, steps: StepOptions, progress: Progress
    ) -> None:
        self._options, self._steps, self._progress = options, steps, progress
        self._stopped = read_model(options.out) if options.resume else None
        if self._stopped and not self._stopped.unfinished:
            raise InputError(
                f"{options.out} is finished. To train it further, make it the starting model."
            )
        self._start = read_model(inputs.model or SHIPPED)
        self._truth = ["truth"] * (inputs.truth is not None)
        steps_done = TrainingState.of(self._stopped or self._start).steps
        self._rng = np.random.default_rng([options.seed, steps_done])
        progress.report(0, "Preparing the roads")
        with progress.phase("roads"):
            roads = load_roads(inputs.roads)
            network, self._credit = roads.network, roads.credit
            railway = load_railway(RailSource(), roads)
        progress.report(0, "Reading the records")
        with ExitStack() as stack:
            with progress.phase("read"):
                records = stack.enter_context(open_records(inputs.records))
            records.needed_cells()
            coverage = cast(
                Coverage, choose_coverage(records, inputs.coverage, network, progress, 0, railway)
            )
            self._coverage, self._cells = coverage, (coverage.cells, coverage.used)
            stack.enter_context(progress.phase("read"))
            segmenter = TripSegmenter(records.info, inputs.coverage.stays, coverage)
            reading = inputs.records.reading.in_timezone(records.timezone)  # the truth's too
            truth = None if inputs.truth is None else read_truth(inputs.truth, reading, records.cut)
            by_road = RoadTrips(
                records.sample, segmenter, network, railway, coverage, options.threads
            )
            splits = read_splits(records, by_road, truth, network)
            self._counts = {
                "records": records.rows,
                "set_aside": with_unplaced(records, coverage),
                "coverage": describe_coverage(coverage),
                "towers_set_aside": records.towers_set_aside,
                "truth_set_aside": truth.set_aside if truth else {},
            }
        progress.report(0, "Preparing the held-out trips")
        with progress.phase("prepare"):
            towers, how = towers_as_served(coverage), MatchOptions(threads=options.threads)
            self._new_proposer = partial(Proposer, network, towers, coverage.used, how)
            self._network, search = network, Search(network, how)
            simulator = Simulator(Spots(network), coverage, records.cut)
            fixed = np.random.default_rng(options.seed)  # a resumed run holds out the same trips
            self._datasets = Datasets(splits, search, simulator, options.duration, fixed)
            self._drives = splits.train

    def train(self, labels: Sequence[str], net: NetOptions) -> dict[str, Any]:
        """Learn from these sources of labels. If none is named, from the architecture's own."""
        options, datasets = self._options, self._datasets
        with self._session():
            with self._progress.phase("prepare"):
                first = self._stopped or initial_model(
                    self._start, self._drives, self._coverage, net, options.duration, self._rng
                )
                training = self._training(first)
                labels = labels or [training.source, *self._truth]
                self._steps = StepOptions(
                    self._steps.batch_size or training.steps.batch_size,
                    self._steps.learning_rate or training.steps.learning_rate,
                )
                sets = datasets.validation(training.held_out, labels)
                learner = training.supervised(first, net.dropout)
            sources = datasets.examples(training.examples, labels, self._rng)
            return self._finish(*self._fit(learner, sources, sets, labels))

    def refine(self, objective: Objective) -> dict[str, Any]:
        """Learn from rewards, with the starting model as the reference."""
        start, datasets = self._start, self._datasets
        labels = ["records"] * any(objective.weights[:3])
        if objective.overlap_weight:
            # The search labels the user's own records, which then earn all four rewards at once.
            own = ["search"] if start.architecture == "paper" else labels
            labels = [*own, "simulator", *self._truth]
        with self._session():
            with self._progress.phase("prepare"):
                first, training = (
                    self._stopped or replace(start, unfinished={}),
                    self._training(start),
                )
                if (
                    first.architecture != start.architecture
                    or first.hidden_size != start.hidden_size
                ):
                    raise InputError(f"To resume {self._options.out}, give its starting model.")
                learner = training.reinforce(first, start, objective)
                sets = datasets.reward_validation(training.rewarded, training.held_out, labels)
            sources = datasets.examples(training.rewarded, labels, self._rng)
            best, done = self._fit(learner, sources, sets, ["simulator"])
        if all(np.array_equal(own, start.weights[name]) for name, own in best.weights.items()):
            self._options.out.unlink()  # our own checkpoint
            warn(_NOTHING_BETTER)
            return {**done, "verdict": "nothing better", **self._counts}
        return self._finish(best, done)

    def _fit(
        self,
        learner: Learner[Any, Any],
        sources: Sources,
        sets: ValidationSets,
        labels: Sequence[str],
    ) -> tuple[Model, dict[str, Any]]:
        """Learn for the given time. Return the best model, and how it compares with the start."""
        options, progress, network = self._options, self._progress, self._network
        with progress.phase("prepare"):
            test = self._datasets.test(labels)
        save = partial(write_model, path=options.out)
        trainer = DmmTrainer(learner, self._steps, options.duration, progress, save)
        with progress.phase("train"):
            done = {"device": options.device.type, **trainer.run(sources, sets, self._rng)}
        progress.report(1, "Comparing the models")
        with progress.phase("compare"):
            how = MatchOptions(threads=options.threads)
            models = {"before": self._start, "after": trainer.best, "search": None}
            matchers = {
                name: build_matcher(network, model, self._coverage, how)[0]
                for name, model in models.items()
            }
            done |= compare_models(matchers, *test, network) | self._credit
        return trainer.best, {"architecture": trainer.best.architecture, **done}

    def _finish(self, best: Model, done: dict[str, Any]) -> dict[str, Any]:
        note = self._options.provenance(done)
        note["settings"] |= self._steps._asdict()
        write_model(best.finished(note), self._options.out)
        return {"out": str(self._options.out), **done, **self._counts}

    def _training(self, model: Model) -> GuidedTraining | PaperTraining:
        kind = PaperTraining if model.architecture == "paper" else GuidedTraining
        return kind(self._new_proposer(model.rivals), *self._cells, self._options.device)

    def _session(self) -> AbstractContextManager[None]:
        return self._options.session(int(self._rng.integers(2**31)))


def compare_models(
    matchers: Mapping[str, Matcher], test: LabelledTrips, labels: str, network: Network
) -> dict[str, Any]:
    """Score `before`, `after` and `search`. Return the new model's gains, and what they show."""

    def score(matcher: Matcher) -> Scores:
        found = Lines.of_routes(matcher.match(test.trips), network.links, network.projection)
        return overlap(found, test.true, len(test.user_id))

    scores, user = {name: score(own) for name, own in matchers.items()}, groups_of(test.user_id)
    held_out: dict[str, Any] = {"labels": labels, "users": len(set(user)), "trips": len(user)}
    for name, own in scores.items():
        held_out[name] = {key: round(n, _DECIMALS) for key, n in totals(own)._asdict().items()}
    verdicts = {}
    for rival, suffix in (("before", ""), ("search", "_against_search")):
        gain = totals(scores["after"]).f1 - totals(scores[rival]).f1
        interval = gain_interval(scores[rival], scores["after"], user)
        held_out[f"gain{suffix}"] = round(gain, _DECIMALS)
        held_out[f"interval{suffix}"] = interval and [round(end, _DECIMALS) for end in interval]
        verdicts[f"verdict{suffix}"] = verdict(labels, interval)
    return {"held_out": held_out, **verdicts}


def verdict(labels: str, interval: Interval | None) -> str:
    """Only real truth can show a gain. Other labels show how well they were imitated."""
    if labels != "truth" or interval is None:
        return "unverified"
    return "better" if interval.low > 0 else "worse" if interval.high < 0 else "no clear difference"
