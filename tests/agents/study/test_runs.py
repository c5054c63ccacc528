"""`agents.train` as users call it: inputs, folders, worker processes and interruptions."""

import gc
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from copy import deepcopy

import gymnasium as gym
import numpy as np
import psutil
import pytest
import torch
from gymnasium import spaces
from tiny import Aim, aim, chain, quick

import agents
import tlenvs
from agents.core.randomness import env_seeds
from agents.core.replay import Replay
from agents.study import executor


def train(env=aim, backbone="sac", **arguments):
    arguments = {"steps": 96, "evaluations": 2, "episodes": 2, "threads": 1} | arguments
    return agents.train(env, backbone, **quick(backbone) | arguments)


def with_spaces(observation_space=Aim.observation_space, action_space=Aim.action_space):
    class Any(gym.Env):
        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.observation_space.seed(seed)
            return self.observation_space.sample(), {}

        def step(self, action):
            assert self.action_space.contains(action)
            return self.observation_space.sample(), float(np.sum(action)), False, False, {}

        def __init__(self):
            self.observation_space, self.action_space = deepcopy((observation_space, action_space))

    return lambda: gym.wrappers.TimeLimit(Any(), 5)


def test_curves_start_at_step_zero_and_hold_true_step_counts():
    run = train(steps=99, envs=4, evaluations=3, seeds=[7, 3], train_every=4, gradient_steps=2)
    assert run.curves.steps.tolist() == [0, 36, 68, 100]
    assert run.curves.seeds == (7, 3)
    assert run.updates == 2 * (100 - 16) // 4
    assert run.bundle(seed=3).measured_return == run.curves.returns[1, -1]


def test_evaluating_does_not_change_training():
    often, never = train(evaluations=6), train(evaluations=0)
    assert never.curves.returns.shape == (1, 0)
    assert often.bundle().policy([0.5]) == never.bundle().policy([0.5])


def test_worker_processes_give_each_seed_its_own_result():
    split = train(seeds=2, threads=2)
    for seed in (0, 1):
        assert split.curves.select([seed]) == train(seeds=[seed]).curves


IMAGE = spaces.Box(0, 255, (9, 8, 3), np.uint8)
NESTED = spaces.Dict(z=spaces.Discrete(3, start=-1), a=spaces.Dict(b=spaces.Box(0, 1, (2, 2))))


@pytest.mark.parametrize("observations", [IMAGE, NESTED, spaces.Discrete(4, start=2)], ids=str)
@pytest.mark.parametrize(
    ("backbone", "actions"),
    [
        ("dqn", spaces.Discrete(3, start=-1)),
        ("ppo", spaces.Box(0.1, 0.3, (2,), np.float64)),
        ("sac", spaces.Box(0.1, 0.3, (2,), np.float64)),
    ],
)
def test_any_supported_space_trains_and_its_bundle_earns_the_same(observations, backbone, actions):
    env = with_spaces(observations, actions)
    run, total = train(env, backbone, episodes=1), 0
    with env() as episode:
        obs, _ = episode.reset(seed=env_seeds([0], "evaluation", 1)[0])
        for _ in range(5):
            obs, reward, *_ = episode.step(
                actions.dtype.type(run.bundle().policy(obs)).clip(*limits(actions))
            )
            total += reward
    assert total == pytest.approx(run.curves.returns[0, -1], abs=1e-4)


def limits(space):
    return (space.low, space.high) if isinstance(space, spaces.Box) else (-9, 9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"env": with_spaces(spaces.Text(3))}, "Text observations"),
        ({"env": with_spaces(action_space=spaces.MultiBinary(2))}, "MultiBinary actions"),
        ({"env": chain}, "sac needs bounded Box actions.*would fit: q_learning"),
        ({"env": "CartPol-v1"}, "CartPole"),
        ({"env": "TLHalfCheeta-v0"}, "TLHalfCheetah-v0"),
        ({"env": "Acrobot-v1", "backbone": "sarsa", "tiles": 30}, "fewer tiles"),
        ({"learning_rat": 0.1}, "Did you mean 'learning_rate'"),
        ({"gamma": 1.5}, "gamma=1.5.*less than or equal to 1"),
        ({"learning_rate": float("nan")}, "finite"),
        ({"preset": "fast"}, "Allowed: default"),
        ({"steps": 0}, "steps must be a whole number"),
        ({"seeds": [1, 1]}, "repeat"),
        ({"seeds": [-1]}, "a seed must be"),
        ({"device": "tpu"}, "allowed: auto"),
        ({"device": f"cuda:{torch.cuda.device_count()}"}, "CUDA devices; use 'cpu'"),
        ({"hindsight_goals": 2}, "goal env"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(arguments, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(out=tmp_path / "run", **arguments)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "settings",
    [
        {"buffer_size": 10**12},
        {"buffer_size": 10**12, "priority_exponent": 0.6},
        {"backbone": "ppo", "rollout": 10**11},
    ],
)
def test_replay_that_cannot_fit_is_refused(settings):
    with pytest.raises(MemoryError, match="lower buffer_size"):
        train(steps=10**12, **settings)


def test_a_factory_must_give_one_env():
    with pytest.raises(TypeError, match="must return one Gymnasium env"):
        train(lambda: gym.make_vec("CartPole-v1", 2))


def test_replay_is_freed_before_the_next_run():
    def open_replays():
        return {part for part in gc.get_objects() if type(part) is Replay and part.is_open}

    gc.collect()
    of_other_tests = open_replays()
    gc.disable()
    try:
        train(backbone="dqn", env=with_spaces(spaces.Box(0, 1, (50_000,)), spaces.Discrete(2)))
        assert open_replays() == of_other_tests
    finally:
        gc.enable()


def test_diverged_seeds_are_reported_and_kept():
    with pytest.warns(UserWarning, match=r"seeds \[0\] diverged"):
        run = train(learning_rate=1e30, anneal=False)
    assert run.diverged == [0]
    assert np.isnan(run.curves.returns[0]).tolist() == [False, True, True]
    with pytest.raises(ValueError, match="diverged"):
        run.bundle()


def test_a_run_from_before_a_setting_existed_had_its_default(tmp_path):
    first = train(out=tmp_path, gamma=0.99)
    manifest = json.loads((tmp_path / "run.json").read_text())
    del manifest["arms"]["agent"]["gamma"]
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    assert train(out=tmp_path, gamma=0.99).curves == first.curves
    with pytest.raises(ValueError, match=r"holds a run with gamma=0\.99, not 0\.5"):
        train(out=tmp_path, gamma=0.5)


def test_a_run_from_before_the_anchor_resumes_without_one(tmp_path):
    options = {"steps": 8, "seeds": 1, "evaluations": 0, "threads": 1, "anchor_weight": 0}
    agents.transfer("TLRooms-v0", "finetune", out=tmp_path, **options)
    manifest = json.loads((tmp_path / "run.json").read_text())
    del manifest["arms"]["transfer"]["anchor_weight"]
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    agents.transfer("TLRooms-v0", "finetune", out=tmp_path, **options)
    with pytest.raises(ValueError, match="holds a run with anchor_weight"):
        agents.transfer("TLRooms-v0", "finetune", out=tmp_path, **options | {"anchor_weight": 2})


def test_a_finished_run_is_given_back_and_never_overwritten_unasked(tmp_path):
    first = train(out=tmp_path)
    written = {
        path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.*") if path.name != ".lock"
    }
    assert train(out=tmp_path).curves == agents.load(tmp_path).curves == first.curves
    for change in (
        {"gamma": 0.5},
        {"seeds": 2},
        {"env": lambda: gym.wrappers.ClipReward(aim(), -0.1)},
    ):
        with pytest.raises(ValueError, match="holds a run with"):
            train(out=tmp_path, **change)
    assert written == {path: path.stat().st_mtime_ns for path in written}
    assert tlenvs.load_bundle(tmp_path / "agent/seed-0").policy([0.5]) == first.bundle().policy(
        [0.5]
    )
    assert train(out=tmp_path, gamma=0.5, overwrite=True).curves != first.curves


def test_other_peoples_files_are_safe(tmp_path):
    (tmp_path / "curves.csv").write_text("mine")
    with pytest.raises(ValueError, match="would be lost"):
        train(out=tmp_path, overwrite=True)
    assert (tmp_path / "curves.csv").read_text() == "mine"


def test_tensorboard_gets_returns_and_losses(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = train(out=tmp_path, tensorboard=True)
    assert run.curves == train().curves
    events = EventAccumulator(str(tmp_path / "tensorboard/agent/seed-0")).Reload()
    assert [e.value for e in events.Scalars("return")] == pytest.approx(run.curves.returns[0])
    assert events.Scalars("loss/critic/td")[-1].value > 0


def test_a_worker_whose_parent_died_while_it_started_ends(monkeypatch):
    ended = threading.Event()
    monkeypatch.setattr(executor.os, "_exit", lambda status: ended.set())
    monkeypatch.setattr(executor.signal, "signal", lambda *arguments: None)
    executor.serve_parent(os.getppid() + 1)
    assert ended.wait(10)


SCRIPT = """
import sys
import agents
agents.train("CartPole-v1", "dqn", steps=12_000, seeds=2, threads=2, hidden=[32], out=sys.argv[1],
             checkpoint_seconds=0.1)
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_worker_and_resumes_to_the_same_curves(stop, tmp_path):
    process = subprocess.Popen(
        [sys.executable, "-c", SCRIPT, tmp_path],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    while not list(tmp_path.glob("agent/*/checkpoint.safetensors")):
        assert process.poll() is None
        time.sleep(0.01)
    workers = psutil.Process(process.pid).children()
    process.send_signal(stop)
    assert process.wait(60) != 0
    deadline = time.monotonic() + 60  # On a busy machine a worker may still be importing.
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            while worker.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline
                time.sleep(0.1)
    with pytest.raises(ValueError, match="unfinished"):
        agents.load(tmp_path)
    (tmp_path / "agent/stack-0/.draft.checkpoint.safetensors").touch()
    arguments = {"steps": 12_000, "seeds": 2, "threads": 2, "hidden": [32]}
    resumed = agents.train("CartPole-v1", "dqn", out=tmp_path, **arguments)
    assert resumed.curves == agents.train("CartPole-v1", "dqn", **arguments).curves
    assert not list(tmp_path.rglob("*checkpoint*"))
