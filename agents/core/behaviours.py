"""Ways to explore."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from agents.core.agent import Behaviour
from agents.core.distributions import ActionRange, Categorical
from agents.core.models import ActorCritic, QModel
from agents.core.stack import Stack


class Uniform(Behaviour):
    """Every action is as likely as any other. An unbounded one is drawn from ±1."""

    def __init__(self, stack: Stack, envs: int) -> None:
        super().__init__()
        self.range = None if stack.actions.discrete else ActionRange(stack)
        self.noise = stack.noise("random actions", "uniform", envs, stack.actions.count)

    def decide(self, obs: Tensor, time: Tensor) -> dict[str, Tensor]:
        if self.range is None:
            return {"action": Categorical(self.noise()).mode()}
        return {"action": self.range.clip(self.range.from_unit(2 * self.noise() - 1))}


class Sampling(Behaviour):
    """Draws from the model's policy, by `draw(distribution, noise)`."""

    def __init__(
        self,
        stack: Stack,
        envs: int,
        policy: Callable[[Tensor], Any],
        draw: Callable[[Any, Tensor], dict[str, Tensor]],
        **extras: int,
    ) -> None:
        super().__init__(**extras)
        self.policy, self.draw = policy, draw
        kind: Any = "uniform" if stack.actions.discrete else "normal"
        self.noise = stack.noise("actions", kind, envs, stack.actions.count)

    @classmethod
    def of_actor(cls, stack: Stack, envs: int, model: ActorCritic, draw: Any, **extras: int) -> Any:
        return cls(stack, envs, lambda obs: model.actor(model.encode(obs)), draw, **extras)

    def decide(self, obs: Tensor, time: Tensor) -> dict[str, Tensor]:
        return self.draw(self.policy(obs), self.noise())


class EpsilonGreedy(Behaviour):
    """A random action with probability `epsilon()`, else a best one, ties broken at random."""

    def __init__(self, stack: Stack, envs: int, model: QModel, epsilon: Callable[[], Any]) -> None:
        super().__init__()
        self.model, self.epsilon = model, epsilon
        self.noise = stack.noise("actions", "uniform", envs, 1 + stack.actions.count)

    def decide(self, obs: Tensor, time: Tensor) -> dict[str, Tensor]:
        values, noise = self.model.q(self.model.encode(obs)), self.noise()
        allowed = (values == values.amax(-1, keepdim=True)) | (noise[..., :1] < self.epsilon())
        return {"action": Categorical(torch.where(allowed, noise[..., 1:], -1.0)).mode()}
