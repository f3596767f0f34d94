"""Making the shipped weights, from invented towns alone: `make pretrain`."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ....models.dmm.representer import CELL_SIZE
from ...base.options import MatchOptions
from ...base.progress import Figures, Progress
from ...learning.devices import find_device
from ...learning.training import TrainOptions
from ...simulation.random_towns import (
    invented_roads,
    random_scenario,
    random_town,
    with_random_coverage,
)
from ...simulation.scenarios import simulate
from ..graphs import Graphs, Rivals
from ..model_file import SHIPPED, Model, write_model
from ..policy import Policy
from ..proposer import Proposer, towers_as_served
from .examples import Examples, make_examples
from .guided import SupervisedLearner
from .trainer import DmmTrainer, StepOptions, ValidationSets

_STEPS = StepOptions(batch_size=256, learning_rate=0.006)
# Real drives are like no simulation, so the network overrules the search only where it is sure. A
# decoder would double the network's time, and adds no accuracy.
MODEL = Model(48, without=["decoder"], search_share=0.3)
_SCENARIOS_PER_TOWN, _DRIVES_PER_SCENARIO = 16, 128
_HELD_OUT_TOWNS, _HELD_OUT_STRIDE = 2, 2


def invent(towns: int) -> list[Examples]:
    """Make the examples of so many towns, on all cores."""
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        make = partial(invented_examples, scenarios=_SCENARIOS_PER_TOWN, rivals=MODEL.rivals)
        return list(pool.map(make, np.random.default_rng(0).spawn(towns)))


def pretrain(model: Model, towns: list[Examples], minutes: float, device: str, out: Path) -> None:
    """Learn all towns but those that are held out, and write. The list is emptied."""
    settings = {"towns": len(towns), "minutes": minutes, **_STEPS._asdict(), "dropout": 0.0}
    options = TrainOptions("train", settings, out, timedelta(minutes=minutes), find_device(device))
    held_out = Examples.joined(towns[:_HELD_OUT_TOWNS])
    held_out = held_out.take(np.arange(0, len(held_out.true_m), _HELD_OUT_STRIDE))
    graphs = Graphs.joined([own.usable() for own in towns[_HELD_OUT_TOWNS:]])
    towns.clear()
    with options.session(options.seed):
        no_vector = np.zeros((1, CELL_SIZE), np.float32)
        learner = SupervisedLearner(model, Policy(model, no_vector, options.device), dropout=0.0)
        trainer = DmmTrainer(learner, _STEPS, options.duration, Progress(_show), lambda model: None)
        sets, rng = ValidationSets(held_out, held_out), np.random.default_rng(options.seed)
        done = trainer.run({"invented towns": iter([graphs])}, sets, rng)
    write_model(trainer.best.finished(options.provenance(done)), out)


def invented_examples(rng: Generator, scenarios: int, rivals: Rivals) -> Examples:
    """Invent a town, and drive in it under so many phone networks, each with its own coverage."""
    town, parts = random_town(invented_roads(rng), rng), []
    for _ in range(scenarios):
        scenario = with_random_coverage(random_scenario(town, rng), town, rng)
        towers, used = towers_as_served(scenario.coverage), scenario.coverage.used
        proposer = Proposer(town.mapped, towers, used, MatchOptions(threads=1), rivals)
        parts.append(make_examples(proposer, simulate(scenario, rng, _DRIVES_PER_SCENARIO)))
    examples = Examples.joined(parts)
    examples.graphs.fixes["cell"] = 0  # no cell has a vector
    return examples


def _show(done: float, message: str, figures: Figures) -> None:
    if "validation_f1" in figures:
        print(f"{done:4.0%}  F1 {figures['validation_f1']:.4f}", file=sys.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--towns", type=int, default=36)
    parser.add_argument("--minutes", type=float, default=5.0)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--out", type=Path, default=SHIPPED)
    given = parser.parse_args()
    pretrain(MODEL, invent(given.towns), given.minutes, given.device, given.out)
