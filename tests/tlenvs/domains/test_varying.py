"""Arguments that are drawn or scheduled."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import tlenvs


def draws(family, name, value, rows=400):
    envs = gym.make_vec(f"TLInvertedPendulum-{family}-v0", rows, threads=1, **{name: value})
    return np.concatenate([envs.reset(seed=seed)[1][f"{family}_{name}"] for seed in (0, None)])


@pytest.mark.parametrize(
    ("value", "law"),
    [
        ({"uniform": [0.5, 2]}, stats.uniform(0.5, 1.5)),
        ({"log-uniform": [0.1, 10]}, stats.loguniform(0.1, 10)),
        ({"normal": [2, 0.25]}, stats.norm(2, 0.25)),
        ({"normal": [1, 1]}, stats.truncnorm(-1, 4, 1, 1)),
    ],
)
def test_draws_follow_their_distribution_within_the_arguments_range(value, law):
    assert stats.kstest(draws("gravity", "scale", value), law.cdf).pvalue > 0.01


def test_choices_and_whole_numbers_reach_both_ends():
    assert set(draws("gravity", "scale", {"choice": [0.5, 3]}, 20)) == {0.5, 3}
    assert set(draws("delay", "steps", {"uniform": [1, 3]}, 20)) == {1, 2, 3}
    assert set(draws("delay", "steps", {"normal": [2.3, 0.01]}, 20)) == {2}


def test_the_reset_seed_fixes_the_draw_and_leaves_the_start_as_it_was():
    env = gym.make("TLHopper-friction-v0", scale={"uniform": [0.5, 2]})
    scales = []
    for seed in (0, None, 1, 0, None):
        np.random.seed(len(scales))
        start, info = env.reset(seed=seed)
        scales.append(info["friction_scale"])
        assert env.unwrapped.model.geom("foot_geom").friction[0] == 2 * scales[-1]
        if seed is not None:
            np.testing.assert_array_equal(start, gym.make("TLHopper-v0").reset(seed=seed)[0])
    assert scales[:2] == scales[3:] and len(set(scales)) == 3


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ({"linear": [1, 3], "episodes": 4}, [1, 1.5, 2, 2.5, 3, 3]),
        ({"stages": [1, 5], "episodes": 2e0}, [1, 1, 5, 5, 5, 5]),
        ({"cycle": [1, 5], "episodes": 2}, [1, 1, 5, 5, 1, 1]),
    ],
)
def test_schedules_over_episodes_start_again_with_a_seed(schedule, expected):
    env = gym.make("TLHopper-gravity-v0", scale=schedule)
    for _ in range(2):
        assert [env.reset(seed=seed)[1]["gravity_scale"] for seed in [0] + [None] * 5] == expected


def test_a_schedule_over_steps_acts_within_episodes_and_across_them():
    env = gym.make("TLHopper-gravity-v0", scale={"linear": [1, 6], "steps": 5})
    seen = []
    for seed in (0, None):
        env.reset(seed=seed)
        for _ in range(4):
            seen.append(env.step(np.zeros(3))[4]["gravity_scale"])
            assert env.unwrapped.model.opt.gravity[2] == -9.81 * seen[-1]
    assert seen == pytest.approx([1, 2, 3, 4, 5, 6, 6, 6])


def test_the_values_in_force_can_be_observed():
    id, scale = "TLHopper-mass-v0", {"uniform": [1, 2]}
    observation, info = gym.make(id, scale=scale, observe_values=True).reset(seed=0)
    assert observation[-1] == info["mass_scale"]
    assert tlenvs.domain(id, scale=scale, observe_values=True).observation_names[-1] == "mass_scale"
    differences = tlenvs.pair(id, scale=scale, observe_values=True).differences
    assert [each.part for each in differences] == ["T", "S"]
    with pytest.raises(ValueError, match="an argument that varies"):
        gym.make(id, observe_values=True)


def test_a_drawn_torque_range_clips_each_row_within_the_widest_space():
    envs = gym.make_vec("TLHalfCheetah-torque-v0", 3, scale={"uniform": [0.2, 1.5]})
    assert envs.single_action_space.high[0] == 1.5
    envs.reset(seed=0)
    info = envs.step(envs.action_space.high)[4]
    np.testing.assert_allclose(info["reward_ctrl"], -0.6 * info["torque_scale"] ** 2, rtol=1e-6)


def test_drawn_reward_weights_are_reported_per_row():
    envs = gym.make_vec("TLHalfCheetah-reward-v0", 4, weights={"forward": {"uniform": [-1, 1]}})
    envs.reset(seed=0)
    _, reward, _, _, info = envs.step(envs.action_space.sample())
    np.testing.assert_array_equal(info["reward_weights"], envs.reward_weights)
    np.testing.assert_array_equal(envs.reward_weights[:, 0], info["reward_weight_forward"])
    np.testing.assert_allclose(np.vecdot(info["reward_features"], envs.reward_weights), reward)
