"""A teacher's answers as fields of the steps, whatever kind of object the teacher is."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from agents.core.stack import Stack
from tlenvs import Bundle

# Replay shows a step to the learner many times, so one draw would be learned by heart.
_DRAWS = 4


def advice_width(stack: Stack) -> int:
    return stack.actions.count * (1 if stack.actions.discrete else _DRAWS)


def advice(teacher: Bundle, obs: Any, generators: Sequence[np.random.Generator]) -> np.ndarray:
    """The teacher's action distribution at each observation, as `cross_entropy` takes it.

    That is its probabilities, or a few of its actions, which if discrete are tallied. Each
    generator draws for an equal share of the observations.
    """
    policy, space = teacher.policy, teacher.action_space
    if hasattr(policy, "probabilities"):
        return policy.probabilities(obs)
    count = _count(obs)
    shares = np.arange(count).repeat(_DRAWS).reshape(len(generators), -1)
    drawn = [
        policy.sample(_take(obs, rows), rng) for rows, rng in zip(shares, generators, strict=True)
    ]
    actions = np.concatenate(drawn).reshape(count, -1)
    if isinstance(space, Discrete):
        return (actions[..., None] == space.start + np.arange(space.n)).mean(1)
    return actions


def _count(obs: Any) -> int:
    return _count(next(iter(obs.values()))) if isinstance(obs, dict) else len(obs)


def _take(obs: Any, rows: np.ndarray) -> Any:
    return (
        {key: _take(entry, rows) for key, entry in obs.items()}
        if isinstance(obs, dict)
        else obs[rows]
    )
