import numpy as np
import pytest
from rich.console import Console

from tlenvs import metrics
from tlenvs.metrics import Curves, compare

STEPS = [0, 100, 200]


def arm(returns, seeds=5, spread=1.0, steps=STEPS):
    return Curves(steps, np.add.outer(spread * np.linspace(-1, 1, seeds), returns))


def test_every_row_has_its_worked_value():
    comparison = compare(arm([50, 80, 100]), arm([0, 20, 80]), baseline=-20, threshold=70)
    frame = comparison.to_frame()
    assert frame.gain.dropna().to_dict() == pytest.approx(
        {
            "jumpstart": 50,
            "asymptotic": 20,
            "accumulated": 15_500 - 6_000,
            "at_step": 60,
            "time_to_threshold": -100,
            "reached_threshold": 0,
        }
    )
    assert frame.transfer["transfer_ratio"] == pytest.approx(100 / 80)
    assert frame.transfer["transfer_ratio_from_baseline"] == pytest.approx(120 / 100)
    assert 18 <= frame.gain_low["asymptotic"] < 19 < 21 < frame.gain_high["asymptotic"] <= 22
    assert "+47.5 (95% interval" in comparison.verdict.detail


@pytest.mark.parametrize(
    ("transfer", "kind", "words"),
    [
        (arm([50, 80, 100]), "positive", "Transfer helps"),
        (arm([50, 60, 60]), "positive", "ends below scratch"),
        (arm([0, 5, 10]), "negative", "Negative transfer"),
        (arm([0, 20, 81]), "unclear", "No clear"),
        (arm([50, 80, 100], seeds=4), "too_few_seeds", "Too few"),
        (arm([50, 80, np.nan]), "diverged", "diverged"),
    ],
)
def test_verdicts(transfer, kind, words):
    verdict = compare(transfer, arm([0, 20, 80])).verdict
    assert verdict.kind == kind
    assert words in verdict.headline


@pytest.mark.parametrize("seeds", range(5, 13))
def test_equal_constant_arms_tie(seeds):
    comparison = compare(arm([0.1, 0.7, 0.3], seeds, 0), arm([0.1, 0.7, 0.3], 13, 0))
    assert comparison["accumulated"].gain == (0, 0, 0)
    assert comparison.verdict.kind == "unclear"


def test_negative_returns_give_a_ratio_only_from_the_baseline():
    comparison = compare(arm([-900, -200, -150]), arm([-1200, -600, -300]), baseline=-1200)
    assert np.isnan(comparison["transfer_ratio"].transfer).all()
    assert any("not clearly positive" in note for note in comparison.notes)
    assert comparison["transfer_ratio_from_baseline"].transfer.value == pytest.approx(1050 / 900)


@pytest.mark.parametrize("seeds", [3, 5])
def test_a_denominator_that_may_be_zero_gives_no_ratio(seeds):
    comparison = compare(arm([0, 5, 9], seeds), arm([0, 0, 0.5], seeds))
    assert np.isnan(comparison["transfer_ratio"].transfer.value)


def test_seeds_that_never_reach_the_threshold_are_counted():
    transfer = Curves(STEPS, [[9, 9, 9], [0, 9, 9], [0, 0, 9], [0, 0, 0], [0, 0, 0]])
    scratch = Curves(STEPS, [[0, 9, 9]] * 2 + [[0, 0, 0]] * 3)
    comparison = compare(transfer, scratch, threshold=5)
    time, share = comparison["time_to_threshold"], comparison["reached_threshold"]
    assert (time.transfer.value, time.scratch.value) == (200, np.inf)
    assert (share.transfer.value, share.scratch.value) == (0.6, 0.4)
    assert "not reached" in str(comparison)


def test_a_censored_gain_is_bounded_by_the_budget():
    gain = compare(arm([0, 50, 50]), arm([0, 0, 0]), threshold=10)["time_to_threshold"].gain
    assert gain == (-np.inf, -np.inf, 100 - 200)


def test_the_default_threshold_follows_scratchs_progress():
    assert compare(arm([0, 0, 0]), arm([-300, -250, -100])).threshold == pytest.approx(-120)
    stalled = compare(arm([0, 0, 0]), arm([5, 5, 5]))
    assert stalled.threshold is None
    assert "scratch did not improve" in str(stalled)


@pytest.mark.parametrize("broken_arm", [0, 1])
def test_a_diverged_seed_is_named_and_never_averaged(broken_arm):
    returns = arm([10, 20, 30], seeds=8).returns.copy()
    returns[3, 2] = np.nan
    arms = [arm([10, 20, 30]), arm([10, 20, 30])]
    arms[broken_arm] = Curves(STEPS, returns, seeds=range(10, 18))
    comparison = compare(*arms, baseline=0)
    frame = comparison.to_frame()
    assert "seed 13 at step 200" in str(comparison)
    assert frame.loc[["asymptotic", "accumulated"]].filter(like="gain").isna().all(axis=None)
    assert frame.loc["transfer_ratio"].isna().all()
    assert comparison["jumpstart"].gain.has_interval


def test_a_longer_run_gains_nothing_from_its_length():
    longer = arm([0, 150, 900, np.nan], steps=[0, 150, 900, 1000])
    comparison = compare(longer, arm([0, 100, 200]))
    assert comparison["accumulated"].gain.value == comparison["asymptotic"].gain.value == 0
    assert "from 0 to 200" in str(comparison)
    assert "Outside those steps, transfer diverged" in str(comparison)


def test_a_late_first_evaluation_is_noted():
    late = arm([1, 2, 3], steps=[50, 100, 200])
    assert "Jumpstart is taken at step 50" in str(compare(late, late))


def test_arms_without_shared_steps_are_refused():
    with pytest.raises(ValueError, match="share no steps"):
        compare(arm([1, 2, 3], steps=[200, 300, 400]), arm([1, 2, 3]))


def test_rich_prints_names_as_text_and_numbers_whole():
    console = Console(width=80, record=True)
    console.print(metrics.summary({"[red]a[/b] :smile:": arm([1, 2, 3])}))
    console.print(compare(arm([5000, 8000, 9000]), arm([-300, 2000, 8000])))
    text = console.export_text()
    assert "[red]a[/b] :smile:" in text
    assert "+5,300" in text
    assert "…" not in text


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (-0.01234, "-0.0123"), (9535.4, "9,535"), (2.5e8, "250M"), (np.nan, "n/a")],
)
def test_numbers_keep_three_digits(value, text):
    assert metrics.format_number(value) == text


def test_bare_returns_are_refused_with_the_mend():
    curves = metrics.Curves([0, 1], [[0, 1]])
    for use in (metrics.jumpstart, lambda given: metrics.compare(curves, given)):
        with pytest.raises(TypeError, match=r"pass Curves\(steps, returns\)"):
            use(curves.returns)
