import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import agents
import tlenvs
from agents.methods.shaping.pbrs import shaping


def optimal_q(transitions, rewards, terminal, gamma):
    q = np.zeros(transitions.shape[:2])
    for _ in range(400):
        q = (transitions * (rewards + gamma * (1 - terminal) * q.max(1))).sum(-1)
    return q


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.floats(0.1, 0.9))
def test_shaping_lowers_the_optimal_values_by_the_potential(seed, gamma):
    rng = np.random.default_rng(seed)
    transitions, rewards = rng.dirichlet(np.ones(6), (6, 3)), rng.normal(size=(6, 3, 6))
    terminal, potential = np.array([0, 0, 0, 0, 1, 1.0]), rng.normal(3, 5, 6)
    given = torch.tensor(potential)
    bonus = shaping(given[:, None, None], given, torch.tensor(terminal), gamma).numpy()
    shaped = optimal_q(transitions, rewards + bonus, terminal, gamma)
    plain = optimal_q(transitions, rewards, terminal, gamma)
    assert shaped == pytest.approx(plain - potential[:, None], abs=1e-6)


@pytest.mark.parametrize("backbone", ["sac", "ppo"])
def test_a_constant_potential_lowers_the_learned_values_but_not_the_curves(backbone):
    pair = tlenvs.pair("TLHalfCheetah-torque-v0")
    teacher = tlenvs.Bundle(domain=pair.source, value=lambda obs: 10.0)
    own = {
        "sac": {"tau": 0.1, "learning_starts": 0},
        "ppo": {"scale_rewards": False, "rollout": 25},
    }
    result = agents.transfer(
        pair, "pbrs", backbone=backbone, knowledge=teacher, steps=4000, seeds=1, threads=1,
        evaluations=1, episodes=1, gamma=0.5, hidden=[32], learning_rate=0.01, **own[backbone],
    )  # fmt: skip
    states = result.runs["scratch"].bundle().record(steps=200, noise=0.3).observations
    shaped, plain = (run.bundle().value(states).mean() for run in result.runs.values())
    assert shaped - plain == pytest.approx(-10, abs=1.5)
    assert result.transfer.returns[0, 0] == result.scratch.returns[0, 0]
