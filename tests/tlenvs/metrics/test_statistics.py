import numpy as np
import pytest
from scipy import stats

from tlenvs import metrics


@pytest.mark.parametrize("seeds", [1, 3, 4, 5, 10, 11])
def test_iqm_is_the_quarter_trimmed_mean(seeds):
    values = np.random.default_rng(seeds).lognormal(size=(seeds, 3))
    np.testing.assert_allclose(metrics.iqm(values), stats.trim_mean(values, 0.25))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_trimming_does_not_hide_a_diverged_seed(bad):
    assert np.isnan(metrics.estimate([1, 2, 3, 4, 5, 6, 7, bad])).all()


def test_no_interval_below_five_seeds():
    assert not metrics.estimate([1, 2, 3, 4]).has_interval
    assert metrics.estimate([1, 2, 3, 4, 5]).has_interval


def test_the_order_of_seeds_does_not_matter():
    values = np.random.default_rng(0).normal(size=10)
    assert metrics.estimate(values) == metrics.estimate(values[::-1])


def test_with_many_seeds_the_interval_is_scipys():
    values = np.random.default_rng(0).lognormal(size=200)
    theirs = stats.bootstrap(
        [values], lambda x, axis: stats.trim_mean(x, 0.25, axis), method="percentile", rng=0
    )
    np.testing.assert_allclose(metrics.interval(values), theirs.confidence_interval, atol=0.01)


@pytest.mark.parametrize(("seeds", "least"), [(5, 0.91), (10, 0.945)])
def test_coverage_beats_the_plain_percentile_interval(seeds, least):
    low, high = metrics.interval(np.random.default_rng(1).normal(size=(seeds, 1000)))
    assert least < np.mean((low < 0) & (high > 0)) < 0.99
