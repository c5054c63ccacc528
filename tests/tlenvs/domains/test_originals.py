"""Each MuJoCo source is Gymnasium's v5 env, to the bit, alone and in a batch."""

import inspect
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import load_env_creator

import tlenvs
from tlenvs import registry

ROBOTS = [name for name, robot in registry.robots.items() if robot.get("original", "")[-2:] == "v5"]

OTHER_ARGUMENTS = {
    "HalfCheetah": {
        "forward_reward_weight": 0.7,
        "ctrl_cost_weight": 0.3,
        "exclude_current_positions_from_observation": False,
    },
    "Hopper": {"healthy_reward": 0.3, "healthy_state_range": (-2, 2), "healthy_z_range": (1.2, 2)},
    "Walker2d": {"terminate_when_unhealthy": False, "healthy_angle_range": (-0.1, 0.1)},
    "Ant": {
        "main_body": "aux_1",
        "contact_force_range": (-3, 5),
        "include_cfrc_ext_in_observation": False,
    },
    "Humanoid": {"contact_cost_range": (0.01, 0.02), "include_cinert_in_observation": False},
    "HumanoidStandup": {"impact_cost_weight": 1e-6, "include_cvel_in_observation": False},
    "Swimmer": {"reset_noise_scale": 0.3, "exclude_current_positions_from_observation": False},
    "Reacher": {"reward_dist_weight": 0.3, "reward_control_weight": 0.7},
    "Pusher": {"reward_near_weight": 0.3, "reward_control_weight": 0.7},
    "InvertedPendulum": {"reset_noise_scale": 0.1},
    "InvertedDoublePendulum": {"healthy_reward": 3, "reset_noise_scale": 0.02},
}


def original(robot, make=gym.make, **kwargs):
    with warnings.catch_warnings(action="ignore"):
        return make(f"{robot}-v5", **kwargs)


def assert_contains(ours, theirs):
    for key, value in theirs.items():
        np.testing.assert_array_equal(ours[key], value, err_msg=key)


def test_all_eleven_robots_are_registered():
    assert set(ROBOTS) == set(OTHER_ARGUMENTS)


@pytest.mark.parametrize("with_arguments", [False, True])
@pytest.mark.parametrize("robot", ROBOTS)
def test_single_env_equals_the_original(robot, with_arguments):
    kwargs = OTHER_ARGUMENTS[robot] | {"frame_skip": 3} if with_arguments else {}
    ours, theirs = gym.make(f"TL{robot}-v0", **kwargs), original(robot, **kwargs)
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    assert ours.spec.max_episode_steps == theirs.spec.max_episode_steps
    assert ours.metadata == theirs.metadata
    theirs.action_space.seed(0)
    ended, seed = True, 7
    for step in range(120):
        if ended:
            (seen, first), (expected, their_info) = ours.reset(seed=seed), theirs.reset(seed=seed)
            np.testing.assert_array_equal(seen, expected)
            assert_contains(first, their_info)
            seed = None
        # Gymnasium's costs are rounded in the action's precision, and ignore the action's range.
        action = theirs.action_space.sample()
        action = action.astype(float) * 1.5 if step % 3 == 0 else action
        result, expected = ours.step(action), theirs.step(action)
        np.testing.assert_array_equal(result[0], expected[0])
        assert result[1:4] == expected[1:4]
        assert_contains(result[4], expected[4])
        assert result[4].keys() == first.keys()
        weighted = result[4]["reward_features"] @ ours.unwrapped.reward_weights
        assert weighted == pytest.approx(result[1], abs=1e-6)
        ended = result[2] or result[3]


@pytest.mark.parametrize("robot", ROBOTS)
def test_batch_equals_the_original(robot):
    ours = gym.make_vec(f"TL{robot}-v0", 3, threads=2, max_episode_steps=30)
    theirs = original(robot, gym.make_vec, num_envs=3, max_episode_steps=30)
    assert ours.observation_space == theirs.observation_space
    np.testing.assert_array_equal(ours.reset(seed=3)[0], theirs.reset(seed=3)[0])
    theirs.action_space.seed(0)
    for _ in range(70):
        actions = theirs.action_space.sample()
        for got, expected in zip(ours.step(actions)[:4], theirs.step(actions)[:4], strict=True):
            np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("robot", ROBOTS)
def test_takes_every_argument_of_the_original(robot):
    signature = inspect.signature(load_env_creator(gym.spec(f"{robot}-v5").entry_point))
    defaults = {k: p.default for k, p in signature.parameters.items() if k != "kwargs"}
    domain = tlenvs.domain(f"TL{robot}-v0", **defaults)
    assert set(domain.options) <= {"main_body"}


@pytest.mark.parametrize("robot", ROBOTS)
def test_every_entry_has_a_name_of_its_own(robot):
    domain = tlenvs.domain(f"TL{robot}-v0")
    assert (len(set(domain.observation_names)),) == domain.observation_space.shape
    assert (len(set(domain.action_names)),) == domain.action_space.shape


def test_set_state_works_as_in_the_original():
    ours, theirs = gym.make("TLAnt-v0"), original("Ant")
    results = []
    for env in (ours, theirs):
        env.reset(seed=0)
        env.unwrapped.set_state(env.unwrapped.init_qpos + 0.1, env.unwrapped.data.qvel * 2)
        results.append([*env.unwrapped._get_obs(), *np.hstack(env.step(np.ones(8))[:2])])
    assert results[0] == results[1]
