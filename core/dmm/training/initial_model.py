"""The model that a training starts from, with the location representer's cell vectors."""

from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from ....models.dmm.representer import CELL_SIZE, Representer
from ...base.arrays import Bools, Ints, owners_of
from ...coverage.privacy import FEWEST_PEOPLE
from ...evaluation.labelled import LabelledTrips
from ...evaluation.scores import groups_of
from ...tracks.footprints import Coverage
from ...tracks.trips import Trips
from ..cell_vectors import look_up, places_of
from ..model_file import CellVectors, Model

_CELL_WEIGHTS = ("encoder.cell.weight", "scorer.pull.weight")
_REPRESENTER_STEPS_PER_MINUTE = 400  # about a fiftieth of the time
_NEW_SIZE = 64  # of a network of another architecture than the starting one
_PAIRS = 256  # in a step
_EPOCHS = 8
_RATE = 0.02


class NetOptions(NamedTuple):
    """How the network is built and regularized."""

    hidden_size: int  # of a new network, or 0 to keep the starting one
    without: tuple[str, ...]  # the parts to leave out
    window: int  # the representer's, in records
    dropout: float
    architecture: str | None = None  # that of the starting model if none


def initial_model(
    start: Model,
    drives: LabelledTrips,
    coverage: Coverage,
    net: NetOptions,
    duration: timedelta,
    rng: Generator,
) -> Model:
    """Return the starting model, or a new one, with vectors for these cells."""
    architecture, model = net.architecture or start.architecture, replace(start, unfinished={})
    if net.hidden_size or architecture != start.architecture:
        model = Model(net.hidden_size or _NEW_SIZE, architecture)
    model = replace(model, without=sorted({*model.without, *net.without}))
    if "representer" in model.without:
        return replace(model, cells=None)
    # A model is handed on, so it lists no cell that would show one person's way.
    cells, kept = coverage.cells, seen_by_many(drives, len(coverage.used)) & ~coverage.was_lost
    if 2 * look_up(model.cells, cells, kept).counts["known"] > kept.sum():
        return model  # its weights have learned to read these very vectors
    steps = 1 + int(_REPRESENTER_STEPS_PER_MINUTE * (duration / timedelta(minutes=1)))
    cell, vectors = fit_vectors(drives.trips, net.window, steps, rng)
    cell, vectors = cell[kept[cell]], vectors[kept[cell]]
    weights = {name: values * (name not in _CELL_WEIGHTS) for name, values in model.weights.items()}
    places = places_of(cells, np.isin(np.arange(len(kept)), cell))
    fitted = CellVectors(*places, vectors) if len(cell) else None
    return replace(model, weights=weights, cells=fitted)


def seen_by_many(drives: LabelledTrips, cells: int) -> Bools:
    """Tell which cells have records of enough users. A trip of no user counts as one."""
    user = groups_of(drives.user_id)[owners_of(drives.trips.start)]
    cell = np.unique(user.astype(np.int64) * cells + drives.trips.cell) % cells
    return np.bincount(cell, minlength=cells) >= FEWEST_PEOPLE


def fit_vectors(
    trips: Trips, window: int, most_steps: int, rng: Generator
) -> tuple[Ints, NDArray[np.float32]]:
    """Return the cells with a neighbour within `window` records, and their unit vectors (Eq. 1)."""
    pairs = neighbours(trips, window)
    cells, pairs = np.unique(pairs, return_inverse=True)
    if not len(cells):
        return cells, np.zeros((0, CELL_SIZE), np.float32)
    representer = Representer(len(cells))
    optimizer: torch.optim.Optimizer = torch.optim.SparseAdam(list(representer.parameters()), _RATE)
    steps = min(_EPOCHS * (len(pairs) // _PAIRS + _EPOCHS), most_steps)
    for step in range(steps):
        optimizer.zero_grad()
        optimizer.param_groups[0]["lr"] = _RATE * (1 - step / steps)
        representer(*torch.from_numpy(rng.choice(pairs, _PAIRS)).T).backward()
        optimizer.step()
    return cells, torch.nn.functional.normalize(representer.vectors.weight.detach()).numpy()


def neighbours(trips: Trips, window: int) -> Ints:
    """Return the pairs of different cells that are within so many records in a trip, both ways."""
    trip, pairs = owners_of(trips.start), []
    for gap in range(1, window + 1):
        pair = np.column_stack([trips.cell[:-gap], trips.cell[gap:]])
        pair = pair[(trip[:-gap] == trip[gap:]) & (pair[:, 0] != pair[:, 1])]
        pairs += [pair, pair[:, ::-1]]
    return np.concatenate(pairs)
