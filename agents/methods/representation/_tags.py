"""Tell a backbone's networks which env a step came from: its task, or its path."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.core.agent import Agent
from agents.core.encoder import Encoder
from agents.core.models import ActorCritic
from agents.core.part import Part
from agents.methods.constants import checkpoint_fixed_entries


class _TagEncoder(Part):
    def __init__(self, plain: Encoder, tags: Tensor) -> None:
        super().__init__()
        self.plain, self.tags, self.normalizes = plain, tags, plain.normalizes
        self.export = plain.export
        checkpoint_fixed_entries(plain)

    def forward(self, obs: Tensor) -> Tensor:
        return torch.cat([(obs[..., -1:] == self.tags).float(), self.plain(obs[..., :-1])], -1)

    def observe(self, obs: Tensor) -> None:
        self.plain.observe(obs[..., :-1])


class Tagged(ActorCritic):
    """Takes the place of an agent's model. Env j's observations are stored with `lanes[j]`.

    Features are that tag, one-hot among `count`, then the usual ones. It is evaluated with the
    last tag.
    """

    def __init__(self, agent: Agent, lanes: Sequence[int], count: int) -> None:
        plain: Any = agent.model
        super().__init__(agent.stack, False, plain.actor, plain.critic)
        self.plain, self.lanes, self.count = plain, np.array(lanes), count
        self.width, self.feature_width = plain.width + 1, count + plain.feature_width
        encoder: Any = _TagEncoder(plain.encoder, agent.stack.tensor(range(count)))
        # The backbone's parts hold on to the plain model, and so must it encode tags too.
        self.encoder = plain.encoder = encoder
        if "normalization" in agent.learners:
            agent.learners["normalization"].encoder = encoder

    def perceive(self, observations: Any) -> np.ndarray:
        rows = self.observations.rows(observations)
        tags = self.lanes.take(np.arange(len(rows)), mode="wrap")
        return np.concatenate([rows, tags[:, None]], 1)

    def exploit(self, obs: Tensor) -> Tensor:
        last = torch.full_like(obs[..., -1:], self.count - 1)
        return super().exploit(torch.cat([obs[..., :-1], last], -1))


def lanes_for(envs: int, tasks: int) -> int:
    """The fewest envs, from `envs` up, that give all tasks equally many."""
    return -(-envs // tasks) * tasks
