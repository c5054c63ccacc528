"""Gymnasium's v5 robots on a free joint. Sums keep its order, so that they keep its bits."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from tlenvs.errors import unknown
from tlenvs.sim.base import Info, Outcome
from tlenvs.sim.mujoco.names import body_entries, body_names, velocity_names
from tlenvs.sim.mujoco.task import MujocoTask, clipper, length, sum_of_squares
from tlenvs.tasks.planar import Runner


class _Walker3d(Runner):
    """What Ant and Humanoid share."""

    defaults: ClassVar[dict[str, Any]] = {"include_cfrc_ext_in_observation": True}
    hidden = 2
    cfrc_ext: np.ndarray
    step_info: tuple[str, ...] = (
        *("x_velocity", "y_velocity"),
        *("reward_forward", "reward_ctrl", "reward_contact", "reward_survive"),
    )

    def flat(self, array: np.ndarray) -> np.ndarray:
        """A per-body field with one trailing axis."""
        return array.reshape(*self.shape, -1)

    def include(self, field: str, names: list[str]) -> bool:
        """Add a field's entries to the observation's names if its option says so."""
        included = getattr(self.options, f"include_{field}_in_observation")
        self.observation_structure[field] = len(names) * included
        self.observation_names += tuple(names) * included
        return included

    def describe_health(self) -> None:
        """Add the terms and the limit that follow from the options."""
        self.reward_terms["contact"] = -self.options.contact_cost_weight
        self.reward_terms["survive"] = self.options.healthy_reward
        self.limits = {"height": self.options.healthy_z_range}

    def score(self, effort: Any, impact: Any, contact_cost: Any, healthy: Any) -> Outcome:
        """The outcome, given the squared controls and contact forces."""
        options = self.options
        velocity = self.velocity()
        speed = velocity[0]
        forward = options.forward_reward_weight * speed
        bonus = np.float64(options.healthy_reward) * healthy
        cost = options.ctrl_cost_weight * effort
        info = {
            "x_velocity": speed,
            "y_velocity": velocity[1],
            "reward_forward": forward,
            "reward_ctrl": -cost,
            "reward_contact": -contact_cost,
            "reward_survive": bonus,
        }
        features = self.stack(speed, effort, impact, healthy)
        terminated = options.terminate_when_unhealthy and ~healthy
        return (forward + bonus) - (cost + contact_cost), features, terminated, info

    def report(self) -> Info:
        away = length(self.spot)
        return {"x_position": self.q[0], "y_position": self.q[1], "distance_from_origin": away}


class Ant(_Walker3d):
    """Ant-v5. Its unnamed lower legs go by their joints, ankle_1 to ankle_4."""

    defaults: ClassVar[dict[str, Any]] = {
        "xml_file": "ant.xml",
        "default_camera_config": {"distance": 4.0},
        "ctrl_cost_weight": 0.5,
        "contact_cost_weight": 5e-4,
        "healthy_reward": 1.0,
        "main_body": None,
        "terminate_when_unhealthy": True,
        "healthy_z_range": (0.2, 1.0),
        "contact_force_range": (-1.0, 1.0),
    }
    groups: ClassVar[dict[str, str]] = {"hip": "hip_*", "ankle": "ankle_*"}
    normal_velocities = True
    outputs = ("xpos", "cfrc_ext")
    xpos: np.ndarray

    def describe(self) -> None:
        super().describe()
        self.describe_health()
        self.sees_contacts = self.include("cfrc_ext", body_entries(self.model, "cfrc", 6))
        self._clip = clipper(*self.options.contact_force_range)
        names = body_names(self.model)
        main = 1 if self.options.main_body is None else self.options.main_body
        if main not in (*names, *range(len(names))):
            raise unknown("main_body", main, names)
        self.main_body = names.index(main) if isinstance(main, str) else int(main)

    def place(self) -> Any:
        return self.xpos[..., self.main_body, :2].T.copy()

    @property
    def contact_forces(self) -> np.ndarray:
        """The clipped external forces on all bodies, along one axis."""
        return self._clip(self.flat(self.cfrc_ext))

    @property
    def is_healthy(self) -> Any:
        """Whether the torso is within its range of heights."""
        (lowest, highest), height = self.limits["height"], self.q[2]
        return (lowest <= height) & (height <= highest)

    def outcome(self, action: Any) -> Outcome:
        impact = sum_of_squares(self.contact_forces)
        contact_cost = self.options.contact_cost_weight * impact
        return self.score(sum_of_squares(action), impact, contact_cost, self.is_healthy)

    def observe(self) -> np.ndarray:
        parts = [self.pose, self.qvel]
        if self.sees_contacts:
            parts.append(self.contact_forces[..., 6:])
        return np.concatenate(parts, -1)


class _Human(_Walker3d):
    """What Humanoid and HumanoidStandup share."""

    defaults: ClassVar[dict[str, Any]] = {
        "ctrl_cost_weight": 0.1,
        "reset_noise_scale": 1e-2,
        "include_cinert_in_observation": True,
        "include_cvel_in_observation": True,
        "include_qfrc_actuator_in_observation": True,
    }
    outputs = ("xipos", "cinert", "cvel", "qfrc_actuator", "cfrc_ext", "ten_length", "ten_velocity")
    _cap: Callable[[Any], Any]
    xipos: np.ndarray
    ten_length: np.ndarray
    ten_velocity: np.ndarray

    def describe(self) -> None:
        super().describe()
        model = self.model
        # Each field, its names, and how many leading entries are the world's or the root's.
        fields = (
            ("cinert", body_entries(model, "cinert", 10), 10),
            ("cvel", body_entries(model, "cvel", 6), 6),
            ("qfrc_actuator", velocity_names(model, "force")[6:], 6),
            ("cfrc_ext", body_entries(model, "cfrc", 6), 6),
        )
        self.seen = [(field, first) for field, names, first in fields if self.include(field, names)]
        self.observation_structure |= {"ten_length": 0, "ten_velocity": 0}

    def costs(self, action: Any, weight: float) -> tuple[Any, Any, Any]:
        """The squared controls, the contact feature, and the contact cost, which is capped."""
        impact = sum_of_squares(self.flat(self.cfrc_ext))
        cost = self._cap(weight * impact)
        return sum_of_squares(action.astype(float)), cost / weight if weight else impact, cost

    def take_views(self) -> None:
        super().take_views()
        extras = (self.flat(getattr(self, field))[..., first:] for field, first in self.seen)
        self._observed = (self.pose, self.qvel, *extras)

    def observe(self) -> np.ndarray:
        return np.concatenate(self._observed, -1)

    def tendons(self) -> Info:
        """The info on the tendons."""
        return {
            "tendon_length": self.ten_length.copy(),
            "tendon_velocity": self.ten_velocity.copy(),
        }


def _camera(height: float) -> dict[str, Any]:
    return {"trackbodyid": 1, "distance": 4.0, "lookat": (0.0, 0.0, height), "elevation": -20.0}


class Humanoid(_Human):
    """Humanoid-v5."""

    defaults: ClassVar[dict[str, Any]] = {
        "xml_file": "humanoid.xml",
        "default_camera_config": _camera(2.0),
        "forward_reward_weight": 1.25,
        "contact_cost_weight": 5e-7,
        "contact_cost_range": (-math.inf, 10.0),
        "healthy_reward": 5.0,
        "terminate_when_unhealthy": True,
        "healthy_z_range": (1.0, 2.0),
    }

    def describe(self) -> None:
        super().describe()
        self.describe_health()
        self._cap = clipper(*self.options.contact_cost_range)

    def place(self) -> Any:
        mass = self.physics.body_mass
        moment = np.einsum("...b,...bj->...j", mass, self.xipos)
        return moment.T[:2] / np.add.reduce(mass, -1)

    @property
    def is_healthy(self) -> Any:
        """Whether the torso is within its range of heights."""
        (lowest, highest), height = self.limits["height"], self.q[2]
        return (lowest < height) & (height < highest)

    def outcome(self, action: Any) -> Outcome:
        costs = self.costs(action, self.options.contact_cost_weight)
        return self.score(*costs, self.is_healthy)

    def report(self) -> Info:
        return super().report() | self.tendons()


class HumanoidStandup(_Human):
    """HumanoidStandup-v5, which takes `uph_cost_weight` and, as there, ignores it."""

    defaults: ClassVar[dict[str, Any]] = {
        "xml_file": "humanoidstandup.xml",
        "default_camera_config": _camera(0.8925),
        "uph_cost_weight": 1.0,
        "impact_cost_weight": 5e-7,
        "impact_cost_range": (-math.inf, 10.0),
    }
    step_info = ("reward_linup", "reward_quadctrl", "reward_impact")

    @classmethod
    def all_defaults(cls) -> dict[str, Any]:
        return {k: v for k, v in super().all_defaults().items() if k != "forward_reward_weight"}

    def describe(self) -> None:
        options = self.options
        options.forward_reward_weight = 0.0
        super().describe()
        self.timestep = self.model.opt.timestep
        self._cap = clipper(*options.impact_cost_range)
        self.reward_terms = {
            "linup": 1.0,
            "quadctrl": -options.ctrl_cost_weight,
            "impact": -options.impact_cost_weight,
            "survive": 1.0,
        }

    def advance(self, action: Any) -> None:
        MujocoTask.advance(self, action)

    def outcome(self, action: Any) -> Outcome:
        options = self.options
        effort, impact, impact_cost = self.costs(action, options.impact_cost_weight)
        rise, cost = self.q[2] / self.timestep, options.ctrl_cost_weight * effort
        info = {"reward_linup": rise, "reward_quadctrl": -cost, "reward_impact": -impact_cost}
        return rise - cost - impact_cost + 1, self.stack(rise, effort, impact, 1.0), False, info

    def report(self) -> Info:
        risen = self.q[2] - self.init_qpos[2]
        place = {"x_position": self.q[0], "y_position": self.q[1], "z_distance_from_origin": risen}
        return place | self.tendons()
