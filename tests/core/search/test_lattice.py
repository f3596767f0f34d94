import numpy as np
import pytest

from celltrail.core.search import ends, lattice, matcher, nearby
from celltrail.core.search.fixes import FIX
from celltrail.core.search.model import emission, least_emission


@pytest.mark.parametrize("sigma_m", [5.0, 140.0, 1600.0])
def test_the_quick_logarithms_give_the_cost_of_a_fix_and_a_floor_for_it(sigma_m):
    fix = np.zeros(1, FIX)[0]
    fix["sigma_m"], fix["weight"] = sigma_m, 1.5
    distances_m = np.r_[0, np.geomspace(0.1, 1e7, 500)]
    exact = 1.5 * 4 * np.log1p((distances_m / sigma_m) ** 2 / 8)
    assert [emission(fix, each) for each in distances_m] == pytest.approx(exact, abs=1e-4)
    short = exact - [least_emission(fix, each) for each in distances_m]
    assert short.min() > -1e-4
    assert short.max() < 0.4


@pytest.mark.parametrize("costs", [(1.0, 0.5, 1.5), (np.inf, 2.0, 2.3), (0.0, 0.2, np.inf)])
def test_ways_in_are_drawn_by_their_probability(costs):
    label, noise = np.zeros(1, lattice.LABEL)[0], lattice.new_noise(0)
    label["way_in"] = 0, 1, 2
    label["stayed_cost"], label["best_cost"], label["second_cost"] = costs
    drawn = [lattice.random_way_in(label, noise, n, 0.75) for n in range(lattice.DRAWS)]
    odds = np.exp(-np.array(costs) / 0.75)
    shares = np.bincount(drawn, minlength=3) / len(drawn)
    assert shares == pytest.approx(odds / odds.sum(), abs=0.03)
    assert lattice.random_way_in(label, noise, 0, 0.0) == np.argmin(costs)


def test_the_heap_gives_keys_back_in_order():
    keys, heap = np.random.default_rng(0).integers(0, 50, 99), np.empty(99, np.int64)
    for size, key in enumerate(keys):
        ends._push(heap, size, key)
    assert [ends._pop(heap, size) for size in range(99, 0, -1)] == sorted(keys)


def test_squares_are_found_as_numpy_finds_them():
    rng = np.random.default_rng(0)
    for size in range(40):
        square, keys = np.sort(rng.integers(-9, 9, size)), range(-10, 11)
        assert [nearby._first_from(square, k) for k in keys] == list(square.searchsorted(keys))


def test_records_at_one_place_mostly_share_it_and_others_never_do():
    rng = np.random.default_rng(0)
    places = rng.normal(0, 1e6, (50, 3))
    places[1, 0] = places[0, 0]
    point = places[rng.integers(0, 50, 2000)]
    first, which = matcher._places(point)
    assert (point[first][which] == point).all()
    assert len(first) < 200
