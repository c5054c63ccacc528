"""Hindsight experience replay (Andrychowicz et al. 2017), with the "future" strategy."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from agents.core.exchange import Exchange
from agents.core.layers import to_numpy
from agents.core.replay import Replay
from agents.core.stack import Stack


class HindsightReplay(Replay):
    """Keeps `goals` more copies of every step, each aimed at a goal reached later in its episode.

    The copies are further lanes of the ring. Until their episode ends they equal the original.
    """

    def __init__(self, stack: Stack, capacity: int, envs: int, batch: int, goals: int) -> None:
        super().__init__(stack, capacity, envs * (1 + goals), batch, window=1)
        self.envs, self.goals = envs, goals
        self.judge: Any = stack.task.make().unwrapped
        space = stack.observations.space
        keys = set(space.keys()) if isinstance(space, spaces.Dict) else set()
        if not {"achieved_goal", "desired_goal"} <= keys or not hasattr(
            self.judge, "compute_reward"
        ):
            raise ValueError(
                "hindsight needs a goal env: Dict observations with 'achieved_goal' and "
                "'desired_goal', and a batched compute_reward(achieved, desired, info)"
            )
        self.achieved = stack.observations.columns("achieved_goal")
        self.desired = stack.observations.columns("desired_goal")
        self.generators = stack.streams("hindsight goals")

    def open(self, exchange: Exchange) -> None:
        super().open(exchange)
        # Storing a step then broadcasts it over its copies.
        self._table = self._table.reshape(
            self.stack.size, self.capacity, -1, *self._arriving.shape[1:]
        )
        self._arriving = self._arriving[:, None]
        self._step = self.layout.fields(exchange.upward.fields(exchange.up.host).step)

    def add(self) -> None:
        super().add()
        step = self._step
        for row in (step.terminated + step.truncated).nonzero()[0]:
            self._relabel(*divmod(int(row), self.envs), min(int(step.time[row]) + 1, self.filled))

    def _relabel(self, seed: int, env: int, length: int) -> None:
        slots = np.arange(self.added - length, self.added) % self.capacity
        episode = to_numpy(self.table[seed, slots, env])
        copies = np.repeat(episode[:, None], self.goals, axis=1)
        fields = self.layout.fields(copies.reshape(length * self.goals, -1))
        later = self.generators[seed].integers(np.arange(length).repeat(self.goals), length)
        goals = self.layout.fields(episode).next_obs[later, self.achieved]
        fields.obs[:, self.desired] = fields.next_obs[:, self.desired] = goals
        outcome: tuple[Any, ...] = fields.next_obs[:, self.achieved], goals, [{}] * len(goals)
        fields.reward[:] = self.judge.compute_reward(*outcome)
        if hasattr(self.judge, "compute_terminated"):
            fields.terminated[:] = self.judge.compute_terminated(*outcome)
        lanes = slice(env + self.envs, None, self.envs)
        self.table[seed, slots, lanes] = torch.from_numpy(copies).to(self.table.device)
