import numpy as np
import pyarrow as pa
import pytest

from celltrail.core.evaluation.scores import f1_interval, gain_interval, groups_of, totals


def test_f1_is_that_of_the_means():
    assert totals((np.array([1.0, 0.5]), np.array([0.0, 0.5]))) == (0.75, 0.25, 0.375)
    assert totals((np.zeros(2), np.zeros(2))) == (0, 0, 0)


def test_trips_of_no_user_are_groups_of_their_own():
    a, none, b, a_again, none_again = groups_of(pa.array(["a", None, "b", "a", None]))
    assert a == a_again
    assert len({a, b, none, none_again}) == 4


def test_copies_of_a_users_trip_do_not_narrow_the_interval():
    score, user = np.linspace(0.2, 1, 12), np.arange(12)
    copies = np.repeat(score, 50)
    once = f1_interval((score, score), user)
    assert f1_interval((copies, copies), np.repeat(user, 50)) == pytest.approx(once)


def test_too_few_groups_give_no_interval():
    score = np.linspace(0, 1, 400)
    assert f1_interval((score, score), np.arange(400) % 4) is None


def test_pairing_finds_a_gain_that_is_small_beside_the_spread():
    before, trip = np.linspace(0.1, 0.9, 20), np.arange(20)
    after = before + 0.01
    assert gain_interval((before, before), (after, after), trip) == pytest.approx((0.01, 0.01))


def test_intervals_of_few_groups_hold_the_true_value_19_times_in_20():
    samples = np.random.default_rng(1).normal(0.6, 0.1, (150, 8))
    intervals = [f1_interval((score, score), np.arange(8)) for score in samples]
    assert 0.91 < np.mean([low < 0.6 < high for low, high in intervals]) < 0.99
