"""The shifts on envs from elsewhere."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import tlenvs
from tlenvs.wrappers import Shifted

SOME = {"uniform": [0.6, 1.4]}


def play(env, steps=30, seed=0):
    env.action_space.seed(0)
    results = [] if seed is None else [env.reset(seed=seed)[0]]
    for _ in range(steps):
        results.append(env.step(env.action_space.sample())[:4])
        if results[-1][2] or results[-1][3]:
            results.append(env.reset()[0])
    return results


@pytest.mark.parametrize(
    "shift",
    [
        {"physics": {"gravity": SOME, "friction": 0.5, "mass": SOME, "damping": 2, "gear": 0.7}},
        {"morphology": {"scale": SOME, "bodies": "leg"}},
        {"joints": {"scale": 0.1}, "wind": {"force": 9}},
        {"torque": {"scale": 1.5}, "crippled": {"joints": "leg*"}, "delay": {"steps": 1}},
        {"bounds": {"x": [-0.05, 1], "pitch": [-0.6, 0.6]}},
        {"noise": {"std": 0.1}, "sensors": {"drop": "root*", "permute": 2}},
        {"reward": {"variant": "velocity", "target": 2}},
        {"init": {"pitch": 0.1, "speed": SOME, "spread": 2}},
        {"horizon": {"steps": 4}},
    ],
    ids=lambda shift: "+".join(shift),
)
def test_gives_what_the_native_env_gives(shift):
    wrapped = Shifted(gym.make("Hopper-v5"), [shift])
    native = tlenvs.domain("TLHopper-v0", shifts=[shift])
    assert wrapped.observation_names == native.observation_names
    assert wrapped.action_space == native.action_space
    ours, expected = (
        np.hstack([np.hstack(r) for r in play(e, 40)]) for e in (wrapped, native.make())
    )
    np.testing.assert_allclose(ours, expected, atol=1e-6)


@pytest.mark.parametrize(
    "id", ["CartPole-v1", "FrozenLake-v1", "Blackjack-v1", "TLHopper-noise-v0"]
)
def test_without_shifts_it_changes_nothing(id):
    for got, expected in zip(play(Shifted(gym.make(id), [])), play(gym.make(id)), strict=True):
        np.testing.assert_equal(got, expected)


@pytest.mark.parametrize("steps", [30, 400])
def test_a_horizon_outlasts_the_envs_own_limit(steps):
    env = Shifted(gym.make("Pendulum-v1"), {"horizon": {"steps": steps}})
    for each in (env, gym.make(env.spec)):
        each.reset(seed=0)
        assert [each.step([0.0])[3] for _ in range(steps)].index(True) == steps - 1
        assert each.spec.max_episode_steps == steps


@pytest.mark.parametrize(
    ("id", "shift"),
    [
        ("Ant-v5", {"mass": {"scale": SOME}, "gravity": {"scale": 2}, "init": {"height": 0.1}}),
        ("TLHopper-v0", {"mass": {"scale": 2}}),
        ("FrozenLake-v1", {"delay": {"steps": 1}, "crippled": {"joints": "action3"}}),
        ("Pendulum-v1", {"noise": {"std": 0.1}, "torque": {"scale": 0.5}}),
    ],
)
def test_copies_and_snapshots_continue_exactly(id, shift):
    env = Shifted(gym.make(id), [shift])
    play(env, 7)
    snapshot, copies = env.snapshot(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = play(env, 20, seed=None)
    rebuilt = gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    rebuilt.restore(snapshot)
    for each in (rebuilt, *copies):
        assert data_equivalence(play(each, 20, seed=None), expected, exact=True)


@pytest.mark.parametrize(
    ("id", "family", "arguments"),
    [
        ("CartPole-v1", "mass", {"scale": 10}),
        ("CartPole-v1", "torque", {"scale": 0.5}),
        ("CartPole-v1", "init", {"posture": {"obs0": 1}}),
        ("Pendulum-v1", "torque", {"scale": 2}),
        ("Pendulum-v1", "reward", {"variant": "backward"}),
        ("FrozenLake-v1", "noise", {"std": 1}),
        ("FrozenLake-v1", "sensors", {"pad": 1}),
        ("Hopper-v5", "bounds", {"x": [-1, 1], "mode": "wall"}),
        ("TLHopper-wind-v0", "wind", {"force": 1}),
    ],
)
def test_a_shift_that_cannot_apply_is_refused_by_name(id, family, arguments):
    with pytest.raises(ValueError, match=f"the {family} shift cannot apply"):
        Shifted(gym.make(id), [{family: arguments}])


def test_a_refused_list_of_shifts_leaves_the_env_as_it_was():
    env = gym.make("Hopper-v5")
    with pytest.raises(ValueError, match="unknown joint"):
        Shifted(env, {"mass": {"scale": 2}, "horizon": {"steps": 3}, "gear": {"joints": "arm"}})
    assert data_equivalence(play(env), play(gym.make("Hopper-v5")), exact=True)


def test_a_start_cannot_be_moved_behind_a_wrapper_that_changes_observations():
    env = Shifted(gym.wrappers.NormalizeObservation(gym.make("Hopper-v5")), {"init": {"speed": 1}})
    with pytest.raises(ValueError, match="put that wrapper on the outside"):
        env.reset(seed=0)


@pytest.mark.parametrize("shift", [{"joints": {"scale": 0.1}}, {"init": {"posture": {"*": 0.1}}}])
def test_a_shift_of_all_joints_leaves_the_goal_where_it_is(shift):
    goal = gym.make("Reacher-v5").reset(seed=0)[0][4:6]
    for env in (Shifted(gym.make("Reacher-v5"), shift), gym.make("TLReacher-v0", shifts=shift)):
        np.testing.assert_array_equal(play(env, 5)[-1][0][4:6], goal)
