"""Unshaped returns over episodes that depend on the seed alone, so that arms share them."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import torch

from agents.core.collector import neutralize_diverged
from agents.core.exchange import Link
from agents.core.graphs import Graph
from agents.core.models import Model
from agents.core.randomness import env_seeds
from agents.core.stack import Stack
from agents.core.tasks import Task

BatchPolicy = Callable[[Any], np.ndarray]

LONGEST_EPISODE = 10_000
"""Where the evaluation of an env without a time limit stops."""


def mean_returns(
    task: Task, seeds: Sequence[int], episodes: int, policy: BatchPolicy, threads: int | None
) -> np.ndarray:
    """Each seed's mean return. The policy acts on the episodes of all seeds at once."""
    rows = len(seeds) * episodes
    returns, running = np.zeros(rows), np.ones(rows, bool)
    with closing(task.envs(rows, threads)) as envs:
        obs = envs.start(env_seeds(seeds, "evaluation", episodes))
        for _ in range(task.horizon or LONGEST_EPISODE):
            obs, reward, terminated, truncated, _ = envs.step(policy(obs))
            np.add(returns, reward, out=returns, where=running)
            ended = terminated | truncated
            if np.count_nonzero(ended):
                running &= ~ended
                if not running.any():
                    break
                obs = envs.restart(ended)
    return returns.reshape(len(seeds), episodes).mean(1)


def exploiting(stack: Stack, model: Model, episodes: int, diverged: np.ndarray) -> BatchPolicy:
    """The model without exploration. Seeds that act with NaN get flagged in `diverged`."""
    up, down = Link(stack, episodes, model.width), Link(stack, episodes, stack.actions.width)
    act = Graph(stack, torch.no_grad()(lambda: down.tensor.copy_(model.exploit(up.tensor))))

    def policy(obs: Any) -> np.ndarray:
        up.host[:] = model.perceive(obs)
        up.upload()
        act()
        down.download()
        neutralize_diverged(down.host, stack.actions, diverged)
        return stack.actions.for_env(down.host)

    return policy
