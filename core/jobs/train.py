"""The `train` job: DMM fitted to the user's roads, towers and records."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from ..arrays import Bools
from ..dmm.cell_vectors import Vectors, look_up
from ..dmm.devices import CPU, find_device, torch_threads
from ..dmm.matcher import Dmm
from ..dmm.model_file import SHIPPED, Model, read_model, write_model
from ..dmm.policy import Policy
from ..dmm.proposer import Proposer
from ..errors import InputError
from ..evaluation.truth import read_truth
from ..outputs import check_target
from ..parameters import TRAIN
from ..progress import Progress
from ..roads.network import Network
from ..roads.sources import load_network
from ..search.model import Penalties
from ..settings import Settings
from ..simulation.spots import Spots
from ..tables.records import open_records
from ..tables.towers import Cells
from ..tracks.batches import Cutter
from ..training.course import Course, Plan, Standing
from ..training.curriculum import Curriculum
from ..training.judging import judge
from ..training.sample import Folds, read_folds
from ..training.sources import Simulator
from ..training.starting import first_model, noted
from ..training.student import Student
from . import Summary


class _Data(NamedTuple):
    """What was read, and the counts of what was not used."""

    folds: Folds
    cells: Cells
    used: Bools
    is_cut: bool
    counts: Summary


def run(settings: Settings, progress: Progress) -> Summary:
    """Train for the given time, write the best model, and compare it with the starting one."""
    labels, device, stopped = _labels(settings), find_device(settings.device), _stopped(settings)
    start = read_model(settings.model or SHIPPED)
    progress.report(0, "Preparing the roads")
    with progress.phase("roads"):
        network = load_network(settings)[0]
    progress.report(0, "Reading the records")
    with progress.phase("read"):
        folds, cells, used, is_cut, counts = _read(settings, network)

    def vectors(model: Model) -> Vectors:
        return look_up(model.cells, cells, used).values

    with torch.random.fork_rng([]), torch_threads(settings.threads):
        progress.report(0, "Preparing the held-out trips (slow only the first time)")
        with progress.phase("prepare"):
            rng = np.random.default_rng([settings.seed, Standing.of(stopped or start).steps])
            torch.manual_seed(rng.integers(2**31))
            proposer = Proposer(network, cells, used, Penalties.usual(), settings.threads, 0)
            simulator = Simulator(Spots(network), cells, used, is_cut)
            fixed = np.random.default_rng(settings.seed)  # a resumed run sits the same exams
            curriculum = Curriculum(folds, proposer, simulator, settings.minutes, fixed)
            exams, test = curriculum.exams(labels), curriculum.test(labels)
            first = stopped or first_model(start, folds.learn.trips, cells, used, settings, rng)
            student = Student(first, vectors(first), device, settings.dropout)
        plan = Plan(60 * settings.minutes, settings.batch_size, settings.learning_rate)
        course = Course(student, plan, progress, partial(write_model, path=settings.out))
        with progress.phase("train"):
            course.run(curriculum.lessons(labels, rng), exams, rng)

    progress.report(1, "Comparing the models")
    with progress.phase("compare"):
        old, new = (
            Dmm(proposer, Policy(model, vectors(model), CPU)) for model in (start, course.best)
        )
        done = {"device": device.type, "steps": course.standing.steps}
        done |= {"trips": course.standing.trips, **judge(old, new, *test, network)}
    write_model(noted(course.best, settings, done), settings.out)
    return {"out": str(settings.out), **done, **counts}


def _labels(settings: Settings) -> list[str]:
    labels: list[str] = (
        settings.labels or ["simulator", "truth"][: 1 + (settings.truth is not None)]
    )
    if "truth" in labels and settings.truth is None:
        raise InputError("labels names the truth, but none is given. Give true routes or GPS.")
    return labels


def _stopped(settings: Settings) -> Model | None:
    """Check the place of the new model, and return the training to resume."""
    out = settings.out
    check_target(TRAIN, settings, ".safetensors", settings.overwrite or settings.resume)
    if not settings.resume:
        return None
    if not (stopped := read_model(out)).unfinished:
        raise InputError(f"{out} is finished. To train it further, make it the starting model.")
    return stopped


def _read(settings: Settings, network: Network) -> _Data:
    with open_records(settings) as records:
        if records.cells is None:
            raise InputError(
                f"{records.name} holds GPS positions, which the search matches with no model."
                " Choose records of cells. GPS can be their truth."
            )
        settings.timezone = records.timezone  # the truth's too
        truth = None if settings.truth is None else read_truth(settings, records.cut)
        folds = read_folds(records, Cutter(records, settings), truth, network)
        counts = {
            "records": records.rows,
            "set_aside": records.set_aside,
            "towers_set_aside": records.towers_set_aside,
            "truth_set_aside": truth.set_aside if truth else {},
        }
        return _Data(folds, records.cells, records.cell_records > 0, records.cut, counts)
