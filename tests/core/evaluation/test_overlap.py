from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from celltrail.core.evaluation.overlap import Stretches, overlap, overlap_in_detail, shares_on

EAST = [(0, 0), (2000, 0)]
BLOCK = [(0, 0), (1000, 0), (1000, 1000), (0, 1000)]


@pytest.mark.parametrize(
    ("found", "true", "precision", "recall"),
    [
        pytest.param([[(0, 0), (1000, 0)]], [EAST], 1, 0.5, id="half"),
        pytest.param([EAST[::-1]], [EAST], 0, 0, id="wrong way"),
        pytest.param([[(0, 12), (2000, 12)]], [EAST], 1, 1, id="next lane"),
        pytest.param([[(0, 18), (2000, 18)]], [EAST], 0, 0, id="next road"),
        pytest.param([[(900, -500), (900, 500)]], [EAST], 0, 0, id="crossing"),
        pytest.param([EAST + EAST[:1]], [EAST], 0.5, 1, id="there and back"),
        pytest.param([BLOCK * 2], [BLOCK], 3 / 7, 1, id="one lap too many"),
        pytest.param([EAST], [EAST, EAST], 1, 0.5, id="driven twice"),
        pytest.param([], [EAST], 0, 0, id="no route"),
        pytest.param([[(5, 0), (5, 0)], [(5, 0)], []], [EAST], 0, 0, id="no length"),
        pytest.param([[(0, 0), (np.inf, 0)]], [EAST], 0, 0, id="off the map"),
    ],
)
def test_a_trip_is_scored_by_length(draw, found, true, precision, recall):
    scores = np.ravel(overlap(draw(found), draw(true), 1))
    assert scores == pytest.approx([precision, recall], abs=0.01)


def test_a_route_in_shuffled_pieces_is_the_same_route(draw):
    pieces = [[(x, 0), (x + 100, 0)] for x in (300, 0, 200, 100)]
    assert np.ravel(overlap(draw([[(0, 0), (400, 0)]]), draw(pieces), 1)).tolist() == [1, 1]


def test_trips_are_compared_only_with_their_own_truth(draw):
    precision, _ = overlap(draw([EAST], [], [EAST]), draw([], [EAST], [EAST]), 4)
    assert precision.tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize("seed", range(5))
def test_walks_on_a_grid_score_as_their_shared_blocks_count(draw, seed):
    rng = np.random.default_rng(seed)
    steps = 400 * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
    walks = [np.cumsum(rng.choice(steps, size), axis=0) for size in (60, 90)]
    found, true = (Counter(pairwise(map(tuple, walk))) for walk in walks)
    shared = (found & true).total()

    angle, origin = rng.uniform(0, 7), rng.uniform(-1e5, 1e5, 2)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    scores = overlap(*(draw([walk @ turn + origin]) for walk in walks), 1)
    assert np.ravel(scores) == pytest.approx([shared / 59, shared / 89], abs=0.015)


def test_shares_are_by_line_and_ignore_how_often(draw):
    lines = draw([EAST, EAST, [(1000, 0), (3000, 0)], EAST[::-1], [(9, 0), (9, 0)]], [EAST])
    assert shares_on(lines, draw([EAST], [])) == pytest.approx([1, 1, 0.5, 0, 0, 0], abs=0.01)


def test_a_line_is_cut_by_weight_and_each_stretch_has_its_share(draw):
    found, true = draw([EAST], [], [EAST[::-1], EAST]), draw([], [EAST], [[(0, 0), (1000, 0)]])
    stretches = Stretches.in_proportion(np.array([0, 2, 2, 2, 2]), np.array([9.0, 1, 0, 2, 1]))
    scores = overlap_in_detail(found, true, 3, stretches)
    assert stretches.end.tolist() == [1, 0.25, 0.25, 0.75, 1]
    assert scores.of_lines == pytest.approx([0, 0, 0.5], abs=0.01)
    assert scores.of_stretches == pytest.approx([0, 1, 0, 0.5, 0], abs=0.02)
