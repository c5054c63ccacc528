"""Demonstrations of goal envs."""

import minari
import numpy as np
import pytest

import tlenvs
from tlenvs import knowledge as k

GOALS = {"goal_observations": True, "random_goal": True}


@pytest.fixture
def expert():
    return k.knowledge_for(tlenvs.domain("TLReach-v0", **GOALS))


def test_a_recording_is_what_the_env_shows(expert):
    episode = expert.record(episodes=4).subsample(2, seed=1).episodes[1]
    env = expert.domain.make()
    shown = [env.reset(seed=int(episode.reset_seeds[0]))[0]]
    shown += [env.step(action)[0] for action in episode.actions]
    for key in expert.observation_space:
        column = np.array([obs[key] for obs in shown])
        np.testing.assert_array_equal(episode.observations[key], column[:-1])
        np.testing.assert_array_equal(episode.next_observations[key], column[1:])
    np.testing.assert_array_equal(expert.policy(episode.observations), episode.actions)


def test_they_are_saved_mixed_and_degraded(expert, tmp_path):
    clean = expert.record(steps=30)
    demos = clean.mix(clean.degrade(observation_noise=0.5))
    assert (
        demos.observations["achieved_goal"][:30] != demos.observations["achieved_goal"][30:]
    ).all()
    bundle = tlenvs.Bundle(domain=expert.domain, demonstrations=demos)
    loaded = tlenvs.load_bundle(bundle.save(tmp_path / "it"))
    assert (loaded.demonstrations.next_observations == demos.next_observations).all()
    assert loaded.fingerprint == bundle.fingerprint


def test_carried_ones_take_the_targets_rewards(expert):
    shifts = {"reward": {"weights": {"goal": 3}}}
    carried = tlenvs.pair("TLReach-v0", expert.domain, shifts=shifts, **GOALS).knowledge()
    assert not carried.demonstrations.source_rewards
    assert carried.demonstrations.returns.tolist() == [3] * 10


def test_minari_loads_them(expert, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    k.export_minari(expert, "goals-v0")
    dataset, first = minari.load_dataset("goals-v0"), expert.demonstrations.episodes[0]
    assert dataset.observation_space == expert.observation_space
    goals = dataset[0].observations["achieved_goal"]
    np.testing.assert_array_equal(goals[1:], first.next_observations["achieved_goal"])


def test_a_break_in_any_key_ends_the_episode():
    obs = {"b": {"c": np.zeros((3, 2))}, "a": [0, 1, 2]}
    following = {"a": [1, 2, 3], "b": {"c": [[0, 0], [0, 1], [0, 0]]}}
    assert k.Demonstrations(obs, [0, 0, 0], None, following).lengths.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("obs", "cause"),
    [
        ({"a": [0.0, np.nan]}, "NaN"),
        ({"a": [0, 1], "b": [0]}, "one row per step"),
        ({"a": ["x", "y"]}, "numbers"),
        ({"b": [0, 1]}, "unlike the observations"),
    ],
)
def test_bad_columns_are_refused(obs, cause):
    with pytest.raises(ValueError, match=cause):
        k.Demonstrations(obs, [0, 0], final_observations={"a": [2]})


def test_other_keys_than_the_spaces_are_refused(expert):
    demos = k.Demonstrations({"a": [0]}, [[0.0, 0.0]], final_observations={"a": [1]})
    with pytest.raises(ValueError, match="does not fit"):
        expert.replace(demonstrations=demos)
