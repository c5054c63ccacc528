import contracts
import numpy as np
import pytest
from tiny import Forever, aim, chain, env_for, finish, loop_of, plan_of, quick, weights

import agents
from agents.core.checkpoint import load_checkpoint, save_checkpoint

VARIANTS = {name: (env_for(name), name, {}) for name in agents.BACKBONES} | {
    "ppo-discrete": (chain, "ppo", {"entropy_weight": 0.01}),
    "a2c-discrete": (chain, "a2c", {}),
    "trpo-discrete": (chain, "trpo", {}),
    "dqn-prioritized": (chain, "dqn", {"priority_exponent": 0.6, "buffer_size": 40}),
    "sac-3-step": (aim, "sac", {"n_step": 3, "buffer_size": 40}),
    "sarsa-tiles": ("CartPole-v1", "sarsa", {}),
    "q_learning-no-traces": (chain, "q_learning", {"trace_decay": 0}),
}
DEEP = [name for name, (_, backbone, _) in VARIANTS.items() if agents.BACKBONES[backbone].deep]


def plan_for(variant):
    env, backbone, settings = VARIANTS[variant]
    if not agents.BACKBONES[backbone].deep:
        settings = settings | {"initial_value": 0.5}
    return plan_of(env, backbone, **settings)


@pytest.mark.parametrize("variant", VARIANTS)
class TestEveryVariant:
    def test_seed_in_a_stack(self, variant):
        contracts.seed_in_a_stack_matches_the_seed_alone(plan_for(variant))

    def test_nan(self, variant):
        contracts.nan_stays_in_its_seed(plan_for(variant))

    def test_resume(self, variant, tmp_path):
        contracts.resumes_exactly_and_leaves_global_randomness_alone(plan_for(variant), tmp_path)

    def test_graphs(self, variant):
        contracts.graphs_equal_eager(plan_for(variant), "cpu")


@pytest.mark.parametrize("variant", DEEP)
class TestDevices:
    def test_stays_on_its_device(self, variant, monkeypatch):
        contracts.stays_on_its_device(plan_for(variant), monkeypatch)

    @contracts.needs_cuda
    def test_cuda_graphs(self, variant):
        contracts.graphs_equal_eager(plan_for(variant), "cuda")

    @contracts.needs_cuda
    @pytest.mark.parametrize("devices", [("cuda", "cpu"), ("cpu", "cuda")])
    def test_checkpoint_moves(self, variant, devices, tmp_path):
        first, second = (loop_of(plan_for(variant), [0, 1], device) for device in devices)
        for tick, _ in enumerate(first.run()):
            if tick == 50:
                save_checkpoint(first, tmp_path / "checkpoint")
        load_checkpoint(second, tmp_path / "checkpoint")
        contracts.assert_close(weights(finish(second)), weights(first))


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "sarsa-tiles"])
def test_learns_a_tiny_task_and_its_bundle_acts_alike(variant):
    env, backbone, settings = VARIANTS[variant]
    settings = quick(backbone, **settings) | {"envs": 4}
    if backbone != "r_learning":
        settings["gamma"] = 0.9 if env is chain else 0.5
    if agents.BACKBONES[backbone].deep:
        settings["learning_rate"] = 0.005
    if backbone in ("lspi", "fqi"):
        settings["train_every"] = 500
    if backbone == "soft_q":
        settings["temperature"] = 0.02
    steps = 16_000 if backbone == "a2c" else 4000
    run = agents.train(env, backbone, steps=steps, evaluations=1, threads=1, **settings)
    policy = run.bundle().policy
    if env is chain:
        assert run.curves.returns[0, -1] == 1
        assert policy(np.arange(5)).tolist() == [1] * 5
    else:
        assert run.curves.returns[0, 0] < -1.5 and run.curves.returns[0, -1] > -0.4
        shown = np.array([[-0.6], [0.0], [0.6]])
        assert policy(shown) == pytest.approx(shown, abs=0.25)


@pytest.mark.parametrize("terminates", [False, True])
@pytest.mark.parametrize("backbone", [name for name in agents.BACKBONES if name != "r_learning"])
def test_time_limits_bootstrap_and_terminations_do_not(backbone, terminates):
    learner = agents.BACKBONES[backbone]
    settings = {"gamma": 0.5} | ({"learning_rate": 0.02, "anneal": True} if learner.deep else {})
    extras = {"temperature": 1e-4, "tau": 0.2, "scale_rewards": False, "train_every": 4}
    settings |= {name: v for name, v in extras.items() if name in learner.settings.model_fields}
    if not learner.deep and "train_every" in settings:
        settings["train_every"] = 400
    run = agents.train(
        lambda: Forever(learner.actions == "discrete", terminates),
        backbone,
        steps=1600 if backbone == "a2c" else 800,
        evaluations=0,
        threads=1,
        **quick(backbone, **settings),
    )
    assert run.bundle().value(np.zeros(1)) == pytest.approx(1 if terminates else 2, abs=0.15)
