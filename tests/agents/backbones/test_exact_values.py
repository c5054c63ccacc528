"""The tabular learners against dynamic programming, and TRPO against its own bound."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from tiny import Chain, aim, chain, finish, loop_of, plan_of

import agents


def chain_values(gamma, epsilon):
    """Q of the ε-greedy policy that is greedy in it."""
    q = np.zeros((5, 2))
    for _ in range(500):
        value = (1 - epsilon) * q.max(1) + epsilon * q.mean(1)
        q = np.column_stack([gamma * value[[0, 0, 1, 2, 3]], [*(gamma * value[1:]), 1]])
    return q


def learned(backbone, steps, epsilon, **settings):
    settings |= {"gamma": 0.9, "epsilon_start": epsilon, "epsilon_end": epsilon}
    run = agents.train(chain, backbone, steps=steps, evaluations=0, **settings)
    return run.bundle().q.all(np.arange(5))


@pytest.mark.parametrize(
    ("backbone", "settings"),
    [
        ("q_learning", {"trace_decay": 0}),
        ("q_learning", {"trace_decay": 0.9}),
        ("lspi", {"ridge": 1e-6}),
        ("fqi", {"ridge": 1e-6}),
    ],
)
def test_off_policy_learners_find_the_optimal_values_from_random_actions(backbone, settings):
    assert learned(backbone, 4000, 1.0, **settings) == pytest.approx(chain_values(0.9, 0), abs=1e-3)


def test_sarsa_finds_the_values_of_its_own_exploring_policy():
    found = learned("sarsa", 40_000, 0.6, learning_rate=0.04, envs=8)
    assert found == pytest.approx(chain_values(0.9, 0.6), abs=0.03)
    assert np.abs(found - chain_values(0.9, 0)).max() > 0.15


def test_traces_carry_one_reward_back_along_the_path():
    class Conveyor(Chain):
        action_space = spaces.Discrete(1)

        def reset(self, *, seed=None, options=None):
            self.cell = 0
            return 0, {}

        def step(self, action):
            return super().step(1)

    settings = {"gamma": 0.5, "trace_decay": 0.8, "learning_rate": 1.0}
    for backbone in ("q_learning", "sarsa"):
        run = agents.train(Conveyor, backbone, steps=5, evaluations=0, **settings)
        assert run.bundle().value(np.arange(5)) == pytest.approx(0.4 ** np.arange(4, -1, -1))


def test_r_learning_finds_the_best_average_reward():
    class Loops(gym.Env):
        """From 0, action 0 pays 1 at once; action 1 starts a round of three steps that pays 6."""

        observation_space, action_space = spaces.Discrete(3), spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            self.cell = 0
            return 0, {}

        def step(self, action):
            if self.cell == 0 and action == 0:
                return 0, 1.0, False, False, {}
            self.cell = (self.cell + 1) % 3
            return self.cell, 6.0 * (self.cell == 0), False, False, {}

    plan = plan_of(lambda: gym.wrappers.TimeLimit(Loops(), 30), "r_learning", 6000)
    loop = finish(loop_of(plan))
    assert loop.phase.agent.steps["critic"].gain.item() == pytest.approx(2, abs=0.01)
    assert loop.returns[-1] == 60


def test_trpo_steps_to_the_edge_of_its_trust_region():
    loop = loop_of(plan_of(aim, "trpo", 256, rollout=128, normalize=False, cg_damping=1e-3), [0, 1])
    agent, states = loop.phase.agent, torch.linspace(-1, 1, 99).expand(2, -1)[..., None]
    before = agent.model.actor(states).detach()
    finish(loop)
    moved = agent.model.actor(states).divergence_from(before).mean(1)
    assert ((moved > 0.004) & (moved < 0.012)).all()
