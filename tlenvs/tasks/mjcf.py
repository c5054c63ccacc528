"""The task that a user's MJCF file gets, unless it borrows that of a built-in robot."""

import math
from typing import Any, ClassVar

import numpy as np

from tlenvs.sim.base import Info, Outcome
from tlenvs.sim.mujoco.names import position_names, velocity_names
from tlenvs.sim.mujoco.task import sum_of_squares
from tlenvs.tasks.planar import Jittered

_ANYWHERE = (-math.inf, math.inf)


class Mjcf(Jittered):
    """Sees its joints, and is paid for its first body's speed along x and for staying healthy.

    A model whose first body cannot move along x has no `forward` term.
    """

    defaults: ClassVar[dict[str, Any]] = {
        "forward_reward_weight": 1.0,
        "ctrl_cost_weight": 0.001,
        "healthy_reward": 1.0,
        "healthy_z_range": _ANYWHERE,
        "healthy_angle_range": _ANYWHERE,
        "reset_noise_scale": 0.01,
        "exclude_current_positions_from_observation": True,
    }

    def describe(self) -> None:
        options, coordinates = self.options, self.coordinates
        track = [coordinates[name].observed_as for name in "xy" if name in coordinates]
        hidden = track * options.exclude_current_positions_from_observation
        names = position_names(self.model)
        self.seen = np.array([name not in hidden for name in names])
        self.observation_names = (
            *(name for name in names if name not in hidden),
            *velocity_names(self.model),
            *(f"activation{index}" for index in range(self.model.na)),
        )
        self.invertible = not self.model.na
        self.track = coordinates.get("x")
        self.reward_terms = {"forward": options.forward_reward_weight} if self.track else {}
        self.reward_terms |= {"ctrl": -options.ctrl_cost_weight, "survive": options.healthy_reward}
        self.weights = np.array(list(self.reward_terms.values()), float)
        self.step_info = tuple(f"reward_{name}" for name in self.reward_terms)
        for name, option in (("height", "healthy_z_range"), ("pitch", "healthy_angle_range")):
            if getattr(options, option) != _ANYWHERE:
                if name not in coordinates:
                    raise ValueError(f"{option} needs a first body with a joint for its {name}")
                self.limits[name] = getattr(options, option)

    def advance(self, action: Any) -> None:
        self._before = self.track.read() if self.track else None
        super().advance(action)

    def outcome(self, action: Any) -> Outcome:
        healthy: Any = np.True_
        for name, (low, high) in self.limits.items():
            value = self.coordinates[name].read()
            healthy = healthy & (low < value) & (value < high)
        speed = [(self.track.read() - self._before) / self.dt] if self.track else []
        features = self.stack(*speed, sum_of_squares(action), healthy)
        terms = features * self.weights
        info = dict(zip(self.step_info, terms.T, strict=True))
        return np.add.reduce(terms, -1), features, ~healthy, info

    def observe(self) -> np.ndarray:
        activations = [self.physics.field("act")] if self.model.na else []
        return np.concatenate((self.qpos.compress(self.seen, -1), self.qvel, *activations), -1)

    def report(self) -> Info:
        return {"x_position": self.track.read()} if self.track else {}
