import numpy as np
import pandas as pd
import pytest

from tlenvs import metrics
from tlenvs.metrics import Curves

nan, inf = np.nan, np.inf
CURVES = Curves([0, 10, 40], [[1, 3, 5], [-2, 8, 2]])


def test_each_metric_has_its_worked_value():
    assert metrics.jumpstart(CURVES).tolist() == [1, -2]
    assert metrics.asymptotic(CURVES).tolist() == [5, 2]
    assert metrics.accumulated(CURVES).tolist() == [20 + 120, 30 + 150]
    assert metrics.at_step(CURVES, 25).tolist() == [4, 5]
    assert metrics.at_step(CURVES, 0).tolist() == [1, -2]
    assert metrics.time_to_threshold(CURVES, 5).tolist() == [40, 10]
    assert metrics.time_to_threshold(CURVES, 6).tolist() == [inf, 10]


@pytest.mark.parametrize(("tail", "mean"), [(0, 100), (0.1, 95.5), (0.07, 97), (1, 50)])
def test_asymptotic_averages_the_tail(tail, mean):
    assert metrics.asymptotic(Curves(range(101), range(101)), tail) == mean


@pytest.mark.parametrize("bad", [nan, inf, -inf])
def test_a_diverged_seed_spoils_only_what_rests_on_it(bad):
    curves = Curves([0, 10, 20], [[1, 2, bad]], seeds=[7])
    assert curves.diverged == {7: 20}
    assert metrics.at_step(curves, 10) == 2
    assert metrics.time_to_threshold(curves, 2) == 10
    assert metrics.time_to_threshold(curves, 3) == inf
    spoiled = metrics.asymptotic(curves), metrics.accumulated(curves), metrics.at_step(curves, 11)
    assert np.isnan(spoiled).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Curves([0, 1, 2], np.zeros((3, 2))), "one row per seed"),
        (lambda: Curves([0, 1], np.zeros((0, 2))), "one row per seed"),
        (lambda: Curves([0, 1], [[1, 2], [3]]), "equal length"),
        (lambda: Curves([1, 1], [1, 2]), "rising"),
        (lambda: Curves([0, nan], [1, 2]), "finite"),
        (lambda: Curves([0], [[1], [2]], seeds=[3, 3]), "different"),
        (lambda: CURVES.select([5]), "unknown seed"),
        (lambda: metrics.at_step(CURVES, 41), "from 0 to 40"),
        (lambda: metrics.time_to_threshold(CURVES, nan), "finite"),
        (lambda: metrics.jumpstart(Curves([], np.zeros((2, 0)))), "no evaluations"),
    ],
)
def test_bad_input_is_refused_with_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_curves_copy_their_input():
    returns = np.array([[1.0, inf]])
    curves = Curves([0, 1], returns)
    returns[0, 0] = 9
    assert returns[0, 1] == inf
    assert curves == Curves([0, 1], [1, nan])


def test_select_keeps_labels():
    assert CURVES.select([1]) == Curves(CURVES.steps, [-2, 8, 2], seeds=[1])


def test_the_csv_is_exact_and_names_stay_text(tmp_path):
    curves = Curves([0, 5], [[1 / 3, nan]], seeds=[4])
    metrics.write_curves(tmp_path / "curves.csv", {'a,"b"\nc': curves, "=1+1": curves})
    frame = pd.read_csv(tmp_path / "curves.csv")
    assert list(frame) == ["arm", "seed", "step", "return"]
    assert frame.iloc[0].tolist() == ['a,"b"\nc', 4, 0, pytest.approx(1 / 3, rel=1e-15)]
    assert frame.arm[2] == "'=1+1"
    assert frame["return"].isna().tolist() == [False, True, False, True]
