from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import torch

from celltrail.core.dmm.training.initial_model import fit_vectors, neighbours, seen_by_many


def trips(*cells):
    return SimpleNamespace(start=np.cumsum([0, *map(len, cells)]), cell=np.concatenate(cells))


def test_neighbours_are_other_cells_within_the_window_of_one_trip():
    pairs = {tuple(pair) for pair in neighbours(trips([1, 2, 2, 3], [8, 9]), 2).tolist()}
    assert pairs == {(1, 2), (2, 1), (2, 3), (3, 2), (8, 9), (9, 8)}


def test_a_model_lists_only_cells_of_three_users():
    drives = SimpleNamespace(
        trips=trips([0, 1], [0, 1], [0, 1], [1, 2]), user_id=pa.array(["a", "a", "b", "c"])
    )
    assert seen_by_many(drives, 4).tolist() == [False, True, False, False]


def test_cells_along_a_road_get_vectors_that_are_most_alike_nearby():
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    drives = (first + rng.integers(1, 4, 8).cumsum() for first in rng.integers(80, size=600))
    cells, vectors = fit_vectors(trips(*drives), 2, 300, rng)
    likeness = vectors @ vectors.T - 2 * np.eye(len(cells))
    assert np.quantile(abs(cells[likeness.argmax(1)] - cells), 0.9) <= 5
