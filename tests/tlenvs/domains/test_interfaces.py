"""Domains as values, pairs, and what Gymnasium and its users expect of an env."""

import copy
import json
import os
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env

import tlenvs
from tlenvs import registry, shifts

IDS = [
    id
    for id, entry in registry.entries.items()
    if entry.robot == "HalfCheetah"
    or (not entry.family and registry.robots[entry.robot].get("original", "").endswith("v5"))
]


def python(code, **variables):
    environment = os.environ | variables
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )


def first_step(env):
    env.reset(seed=0)
    observation, reward, *_ = env.step(env.action_space.high)
    return [*observation, reward]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("id", IDS)
def test_passes_gymnasiums_and_sb3s_checkers(id):
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    check_env(gym.make(id).unwrapped, skip_render_check=True)
    check_for_sb3(gym.make(id))


@pytest.mark.parametrize(
    ("id", "kwargs"),
    [
        ("TLHalfCheetah-gravity-v0", {"scale": np.float32(2), "ctrl_cost_weight": 0.3}),
        (
            "TLHopper-horizon-v0",
            {"steps": 1500, "shifts": [shifts.Mass({"uniform": np.array([1, 2])})]},
        ),
        (
            "TLHopper-bounds-v0",
            {"x": (-np.inf, 3), "healthy_z_range": (0.5, np.inf), "float32": True},
        ),
    ],
)
def test_the_target_comes_back_from_every_kind_of_copy(id, kwargs):
    env, domain = gym.make(id, **kwargs), tlenvs.domain(id, **kwargs)
    stored = tlenvs.Domain.from_data(json.loads(json.dumps(domain.to_data(), allow_nan=False)))
    assert {stored, pickle.loads(pickle.dumps(domain)), env.unwrapped.domain} == {domain}
    copies = [
        copy.deepcopy(env),
        pickle.loads(pickle.dumps(env)),
        gym.make(env.spec),
        gym.make(EnvSpec.from_json(env.spec.to_json())),
        gym.make(EnvSpec.from_json(stored.make().spec.to_json())),
    ]
    assert first_step(env) != first_step(domain.source().make())
    for each in copies:
        assert first_step(each) == first_step(env)
        assert each.spec.max_episode_steps == env.spec.max_episode_steps


def test_domains_that_behave_alike_are_equal_whatever_their_ids():
    by_family = tlenvs.domain("tlenvs:TLHopper-horizon-v0", steps=20, healthy_reward=1)
    assert by_family == tlenvs.domain("TLHopper-v0", shifts=shifts.Horizon(20))
    assert by_family != tlenvs.domain("TLHopper-horizon-v0", steps=20, healthy_reward=2)


@pytest.mark.parametrize(
    "data",
    [
        {"robot": "os.system"},
        {"robot": "Mine", "definition": {"like": "os.system"}},
        {"robot": "Mine", "definition": {"gym": "this:CartPole-v1"}},
        {"robot": "Mine", "definition": {"gym": "CartPole-v1"}, "options": {"gym_id": "this:A-v0"}},
        {"robot": "Hopper", "entry_point": "this:s"},
        [],
    ],
)
def test_a_domains_data_cannot_name_code(data):
    with pytest.raises(ValueError, match=r"unknown|knows no|names a robot"):
        tlenvs.Domain.from_data(data).make()
    assert "this" not in sys.modules


def test_observations_can_be_float32():
    precise = gym.make("TLHalfCheetah-bounds-v0").reset(seed=0)[0]
    envs = gym.make_vec("TLHalfCheetah-bounds-v0", 1, float32=True)
    observations = envs.reset(seed=0)[0]
    assert observations.dtype == envs.observation_space.dtype == np.float32
    np.testing.assert_array_equal(observations[0], precise.astype(np.float32))


def test_setting_an_argument_on_a_made_env_is_refused_and_not_ignored():
    with pytest.raises(AttributeError, match=r"pass it to gym\.make"):
        gym.make("TLHopper-v0").unwrapped.frame_skip = 2


def test_reference_returns_belong_to_one_level(monkeypatch):
    returns = {"source": {"random": -1}, "mass-hard": {"expert": 2}}
    monkeypatch.setitem(registry.robots["Swimmer"], "returns", returns)
    assert tlenvs.domain("TLSwimmer-v0", float32=True).reference_returns == {"random": -1}
    assert tlenvs.domain("TLSwimmer-mass-v0", level="hard").reference_returns == {"expert": 2}
    assert tlenvs.domain("TLSwimmer-mass-v0").reference_returns == {}
    assert tlenvs.domain("TLSwimmer-v0", max_episode_steps=5).reference_returns == {}


def test_a_pair_lists_its_differences_with_numbers_and_units():
    pair = tlenvs.pair(
        "TLHalfCheetah-horizon-v0", steps=50, shifts=[shifts.Mass(2)], ctrl_cost_weight=1
    )
    assert pair.source == tlenvs.domain("TLHalfCheetah-v0")
    assert list(map(str, pair.differences)) == [
        "T (mass): mass ×2, from 14 kg to 28 kg",
        "R (argument): ctrl_cost_weight is 1, not the default",
        "τ (horizon): episodes last 50 steps, not 1000",
    ]
    assert pickle.loads(pickle.dumps(pair)) == pair


def test_how_a_domain_is_rendered_is_kept_and_is_no_difference():
    pair = tlenvs.pair("TLHopper-v0", render_mode="rgb_array", width=64, disable_env_checker=True)
    assert pair.target == tlenvs.domain("TLHopper-v0") and pair.differences == []
    for domain in (pair.source, pickle.loads(pickle.dumps(pair.target))):
        env = domain.make()
        assert (env.render_mode, env.unwrapped.options.width) == ("rgb_array", 64)


def test_a_pair_can_cross_bodies():
    pair = tlenvs.pair("TLWalker2d-v0", source="TLHopper-v0")
    assert pair == tlenvs.pair("HopperToWalker2d")
    assert {each.part for each in pair.differences} == {"S", "A", "T"}
    assert pair.mapping.obs_to_source(pair.target.make().reset(seed=0)[0]).shape == (11,)


def test_a_pair_can_have_several_sources():
    light = {"id": "TLHopper-gravity-v0", "scale": 0.5}
    pair = tlenvs.pair("TLHopper-gravity-v0", ["TLHopper-v0", light], scale=2)
    first, second = pair.by_source()
    assert (first.source, second.source) == pair.sources
    assert [each.text[:30] for each in second.differences] == [
        "gravity ×2, from 9.81 m/s² to ",
        "in the source only: gravity ×0",
    ]


def test_each_step_of_a_sequence_has_all_earlier_tasks_as_sources():
    tasks = [tlenvs.domain("TLHopper-mass-v0", scale=scale) for scale in (1, 2, 3)]
    assert [(pair.sources, pair.target) for pair in tlenvs.sequence(tasks)] == [
        ((tasks[0],), tasks[1]),
        ((tasks[1], tasks[0]), tasks[2]),
    ]
    assert len(tlenvs.sequence("HalfCheetahWeakening")) == 3


def test_the_survey_suite_has_one_target_for_each_part_of_the_mdp():
    parts = [each.part for pair in tlenvs.suite("survey").values() for each in pair.differences]
    assert tuple(parts) == shifts.PARTS


@pytest.mark.parametrize("look_up", [tlenvs.domain, tlenvs.pair])
def test_an_unknown_id_names_the_nearest(look_up):
    with pytest.raises(ValueError, match="Did you mean 'TLHopper-mass-v0'"):
        look_up("TLHopper-mas-v0")


def test_importing_loads_no_heavy_library_and_the_prefix_needs_no_import():
    result = python(
        "import sys, gymnasium as gym, tlenvs\n"
        "print({'torch', 'dm_control', 'mujoco', 'pydantic', 'scipy'} & set(sys.modules))"
    )
    assert result.stdout == "set()\n", result.stderr
    result = python("import gymnasium as gym; gym.make('tlenvs:TLHalfCheetah-torque-v0').reset()")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


RENDER = """
import gymnasium as gym, numpy as np, tlenvs
kwargs = dict(scale={"uniform": [0.5, 2]}, width=48, height=32, render_mode="rgb_array")
env = gym.make("TLHopper-morphology-v0", **kwargs)
envs = gym.make_vec("TLHopper-morphology-v0", 2, **kwargs)
env.reset(seed=1), envs.reset(seed=0)
frame, frames = env.render(), envs.render()
assert frame.shape == (32, 48, 3) and frame.std() > 5
assert np.array_equal(frame, frames[1]) and not np.array_equal(frame, frames[0])
film = gym.make("TLHalfCheetah-v0", width=48, height=32, render_mode="rgb_array_list")
film.reset(seed=0), film.step(np.ones(6))
assert len(film.render()) == 2
"""


def test_a_row_renders_as_its_single_env_does():
    backend = os.environ.get("MUJOCO_GL", "osmesa")
    if python("import mujoco; mujoco.GLContext(8, 8)", MUJOCO_GL=backend).returncode:
        pytest.skip("no GL library")
    result = python(RENDER, MUJOCO_GL=backend)
    assert result.returncode == 0, result.stderr
