import numpy as np
import pytest

import tlenvs


def test_a_domain_has_no_gap_to_itself():
    found = tlenvs.gap("TLPendulum-v0", episodes=2)
    assert (found.zero_shot_loss, found.dynamics_error, found.reward_difference) == (0, 0, 0)


def test_each_difference_shows_in_its_own_measure_and_grows_with_the_shift():
    slight, large = (
        tlenvs.gap(tlenvs.pair("TLPendulum-gravity-v0", scale=s), episodes=2) for s in (1.1, 1.2)
    )
    assert large.dynamics_error == pytest.approx(2 * slight.dynamics_error, rel=0.02)
    assert slight.dynamics_error > 0.01 and large.reward_difference == 0
    doubled = tlenvs.pair("TLCartPole-v0", shifts=[{"reward": {"weights": {"survive": 3}}}])
    found = tlenvs.gap(doubled, episodes=2)
    assert (found.dynamics_error, found.reward_difference, found.reward_size) == (0, 2, 1)
    assert found.zero_shot_loss == pytest.approx(-2)


def test_without_a_teacher_the_loss_is_unknown_and_says_why():
    found = tlenvs.gap("TLSwimmer-mass-v0")
    assert np.isnan(found.zero_shot_loss) and found.dynamics_error > 0
    assert "no teacher" in str(found)


def test_wind_is_the_targets_own_and_no_part_of_the_state():
    slight, large = (
        tlenvs.gap(tlenvs.pair("TLSwimmer-wind-v0", level=level)).dynamics_error
        for level in ("easy", "hard")
    )
    assert 0 < slight < large


@pytest.mark.parametrize(
    ("pair", "arguments", "named"),
    [
        ("TLReacher-reward-v0", {"variant": "goal", "goal": [0.15, 0.1]}, "goal"),
        ("TLPendulum-gravity-v0", {"shifts": [{"horizon": {"steps": 50}}]}, "τ (horizon)"),
    ],
)
def test_a_difference_that_no_step_shows_is_named(pair, arguments, named):
    last = tlenvs.gap(tlenvs.pair(pair, **arguments), episodes=1).notes[-1]
    assert "do not show" in last and named in last and "gravity" not in last
