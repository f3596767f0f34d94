import numpy as np
import pytest


def test_lengths_leave_out_the_way_between_lines(draw):
    lines = draw([[(0, 0), (3, 4), (3, 10)], []], [[(50, 50)], [(0, 0), (0, 2)]])
    assert lines.lengths_m().tolist() == [11, 0, 0, 2]


def test_a_line_is_cut_by_weight_and_keeps_its_corners(draw):
    lines = draw([[(9, 9), (9, 20)]], [[(0, 0), (100, 0), (100, 100)]])
    parts = lines.cut(np.array([1, 1]), np.array([1.0, 3.0]))
    assert (parts.owner.tolist(), parts.start.tolist()) == ([1, 1], [0, 2, 5])
    assert parts.xy.tolist() == [[0, 0], [50, 0], [50, 0], [100, 0], [100, 100]]


@pytest.mark.parametrize("seed", range(5))
def test_parts_are_as_long_as_their_weights_say(draw, seed):
    rng = np.random.default_rng(seed)
    lines = draw(*([rng.integers(0, 3, (rng.integers(2, 9), 2)) * 70.1] for _ in range(30)))
    line, weight = np.sort(rng.integers(30, size=90)), rng.integers(0, 4, 90) * 0.1
    share = weight / np.maximum(np.bincount(line, weight)[line], 1e-9)
    expected_m = share * lines.lengths_m()[line]
    assert lines.cut(line, weight).lengths_m() == pytest.approx(expected_m, abs=1e-6)
