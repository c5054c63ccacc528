"""Fit a linear model and a quadratic reward to demonstrations, solve them, and keep refitting."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from pydantic import Field
from torch import Tensor, nn

from agents.core.agent import Agent, Learner, Phase
from agents.core.behaviours import Sampling
from agents.core.distributions import ActionRange, Gaussian
from agents.core.layers import assign, to_numpy
from agents.core.models import Model
from agents.core.part import Part
from agents.core.replay import Ring
from agents.methods.demos import DemonstrationSettings, demonstration_fields, demonstrations
from agents.methods.method import Context, Method
from agents.methods.showcase import Showcase
from tlenvs import Bundle, Pair, knowledge

_MOST_ENTRIES = 40
_RIDGE = 1e-8
_LEAST_COST = 1e-6
_MOST_RICCATI_STEPS = 500


class ModelPretrainSettings(DemonstrationSettings):
    demonstration_noise: float = Field(0.1, ge=0, description="On a recording, in half-ranges")
    demonstration_weight: float = Field(0.1, ge=0, description="Of a step, a target step's being 1")
    refit_every: int = Field(25, gt=0, description="Target steps between fits")
    probing_noise: float = Field(0.05, gt=0, description="On its own actions, in half-ranges")


def riccati_gain(motion: np.ndarray, cost: np.ndarray, gamma: float) -> np.ndarray:
    """K for which u = xK minimises Σ γᵗ z·cost·z, where z = (x, u) and x′ = z·motion."""
    size = motion.shape[1]
    value = np.zeros((size, size))
    for _ in range(_MOST_RICCATI_STEPS):
        q, before = cost + gamma * motion @ value @ motion.T, value
        gain = -np.linalg.solve(q[size:, size:], q[size:, :size]).T
        value = q[:size, :size] + gain @ q[size:, :size]
        value = (value + value.T) / 2
        # The gain can stand still for some steps, so only the costs show convergence. Those of x's
        # leading 1 do not bear on the gain.
        settled = np.abs(value - before)[1:].max() <= 1e-8 * np.abs(value[1:]).max()
        # Under a model that no action can steady, the costs outgrow the arithmetic.
        if settled or value.max() > 1e9:
            break
    return gain


class LeastSquares(Part):
    """Each seed's regression on all the rows so far, kept as sums."""

    remembered = ("gram", "moment")

    def __init__(self, seeds: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.gram = _RIDGE * np.eye(inputs)[None].repeat(seeds, 0)
        self.moment = np.zeros((seeds, inputs, outputs))

    def add(self, inputs: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> None:
        weighted = (inputs * weights[..., None]).swapaxes(-1, -2)
        self.gram, self.moment = self.gram + weighted @ inputs, self.moment + weighted @ outputs

    def solution(self, seed: int) -> np.ndarray:
        return np.linalg.lstsq(self.gram[seed], self.moment[seed])[0]


class Regulator(Model):
    """A linear policy, clipped to the action's range."""

    def __init__(self, context: Context) -> None:
        stack = context.stack
        super().__init__(stack, normalize=False)
        self.range = ActionRange(stack)
        self.log_noise = float(np.log(context.config.probing_noise))
        self.gain = nn.Buffer(stack.zeros(self.width + 1, stack.actions.width))

    def policy(self, obs: Tensor) -> Gaussian:
        mean = torch.baddbmm(self.gain[:, :1], obs, self.gain[:, 1:])
        return Gaussian(self.range.to_unit(mean), torch.full_like(mean, self.log_noise), self.range)

    def exploit(self, obs: Tensor) -> Tensor:
        return self.policy(obs).mode()

    def export(self, seed: int) -> dict[str, Any]:
        gain, span = to_numpy(self.gain[seed]), self.range
        network, log_std = knowledge.MLP([gain[1:]], [gain[0]]), self.log_noise + np.log(span.scale)
        return {"policy": knowledge.GaussianPolicy(network, log_std, span.low, span.high)}


class Refitting(Learner):
    """Identifies x′ and the reward from z = (1, x, u), in units of the demonstrations' spread.

    Where the reward is flat or curves upwards, a small cost holds z near the demonstrations' mean.
    """

    def __init__(self, context: Context, model: Regulator, ring: Ring) -> None:
        super().__init__(every=ring.capacity * ring.lanes)
        stack, self.gamma = context.stack, context.settings.gamma
        self.model, self.ring, self.size = model, ring, 1 + model.width
        box: Any = stack.observations.space
        self.low, self.high = box.low.astype(np.float32), box.high.astype(np.float32)
        self.is_flag: Any = False  # For each entry: always on a bound, so never clipped to it.
        entries = self.size + stack.actions.width
        self.center, self.scale = np.zeros(entries), np.ones(entries)
        self.products = np.triu_indices(entries)
        self.motion = LeastSquares(stack.size, entries, model.width)
        self.reward = LeastSquares(stack.size, len(self.products[0]), 1)

    def start_from(self, steps: dict[str, np.ndarray], weight: float) -> None:
        self.is_flag = ~self._inside(steps["next_obs"]).any(0)
        if not weight:
            return
        pairs = np.column_stack([steps["obs"], steps["action"]]).astype(float)
        self.center[1:], spread = pairs.mean(0), pairs.std(0)
        self.scale[1:] = np.where(spread > 1e-6, spread, 1)
        z = self._standardized(steps)
        told = np.linalg.lstsq(z[:, : self.size], z[:, self.size :])[0]
        if (z[:, self.size :] - z[:, : self.size] @ told).std(0).min() < 1e-4:
            raise ValueError(
                "the demonstrated actions are a linear function of the observations, so what an "
                "action does cannot be told; record them with noise: demonstration_noise=0.1, or "
                "bundle.record(noise=0.1) for stored ones"
            )
        if not self._unclipped(steps["next_obs"]).any():
            raise ValueError(
                "every demonstrated step ends on the edge of the observation space, so none shows "
                "linear motion; widen the space, or use model_mpc"
            )
        self._add(steps, weight)

    def learn(self) -> None:
        steps = vars(self.ring.everything())
        self._add({name: to_numpy(field.flatten(1, 2)) for name, field in steps.items()}, 1.0)
        self.solve()
        self.updates += 1

    def solve(self) -> None:
        for seed, gain in enumerate(self.model.gain):
            cost = np.zeros((len(self.scale),) * 2)
            cost[self.products] = -self.reward.solution(seed)[:, 0] / 2
            cost += cost.T
            levels, axes = np.linalg.eigh(cost[1:, 1:])
            least = _LEAST_COST * max(1.0, levels.max())
            cost[1:, 1:] = (axes * levels.clip(min=least)) @ axes.T
            motion = np.column_stack([np.eye(len(cost))[0], self.motion.solution(seed)])
            plain = riccati_gain(motion, cost / (least / _LEAST_COST), self.gamma)
            plain = plain / self.scale[: self.size, None] * self.scale[self.size :]
            plain[0] += self.center[self.size :] - self.center[: self.size] @ plain
            assign(gain, plain)

    def _standardized(self, steps: dict[str, np.ndarray]) -> np.ndarray:
        ones = np.ones((*steps["obs"].shape[:-1], 1))
        return (
            np.concatenate([ones, steps["obs"], steps["action"]], -1) - self.center
        ) / self.scale

    def _inside(self, obs: np.ndarray) -> np.ndarray:
        return (obs > self.low) & (obs < self.high)

    def _unclipped(self, obs: np.ndarray) -> np.ndarray:
        """A step that ends on the space's edge has been clipped, and so is not linear."""
        return (self._inside(obs) | self.is_flag).all(-1)

    def _add(self, steps: dict[str, np.ndarray], weight: float) -> None:
        z, following, own = self._standardized(steps), steps["next_obs"], slice(1, self.size)
        inside = self._unclipped(following)
        self.motion.add(z, (following - self.center[own]) / self.scale[own], weight * inside)
        if "reward" in steps:
            products = z[..., self.products[0]] * z[..., self.products[1]]
            self.reward.add(products, steps["reward"][..., None], np.full(inside.shape, weight))


def model_pretrain(context: Context) -> list[Phase]:
    stack, config, envs = context.stack, context.config, context.settings.envs
    model, ring = Regulator(context), Ring(stack, -(-config.refit_every // envs), envs)
    behaviour = Sampling(
        stack,
        envs,
        model.policy,
        lambda policy, noise: {"action": policy.executed(policy.sample(noise))},
    )
    agent = Agent(stack, model, behaviour, ring, envs, context.settings.gamma)
    agent.learners["backbone"] = refitting = Refitting(context, model, ring)
    demos = demonstrations(context)
    steps = demonstration_fields(context, model, demos)
    if demos.source_rewards:
        del steps["reward"]
    refitting.start_from(steps, config.demonstration_weight)
    return [replace(context.on_target(agent), begin=refitting.solve)]


def _objection(pair: Pair, teachers: Sequence[Bundle], backbone: str) -> str | None:
    both = pair.target.observation_space, pair.target.action_space
    if not all(isinstance(space, spaces.Box) and len(space.shape) == 1 for space in both):
        return "its model is linear, which needs flat Box observations and actions"
    if sum(map(spaces.flatdim, both)) > _MOST_ENTRIES:
        return (
            f"it fits a quadratic to at most {_MOST_ENTRIES} observation and action entries; use "
            "model_mpc on fit_dynamics(demonstrations)"
        )
    return None


MODEL_PRETRAIN = Method(
    name="model_pretrain",
    paper="Schaal 1997",
    summary="Fits linear dynamics and a quadratic reward to the demonstrations, acts by their "
    "regulator, and refits on its own steps.",
    knowledge=("demonstrations",),
    backbones=("sac", "ppo"),
    phases=model_pretrain,
    settings=ModelPretrainSettings,
    differences=("R", "T", "μ0", "τ"),
    regime="few-shot",
    requires=_objection,
    deviations="Only the linear-quadratic case, following the survey; the reward is fitted too, "
    "not given. It balances and regulates, and cannot swing up or run. The backbone is only the "
    "baseline.",
    showcase=Showcase(
        "TLLinearSystem-growth-v0",
        "sac",
        500,
        off={"demonstration_weight": 0},
        settings={"hidden": [32, 32], "batch_size": 64, "envs": 1, "train_every": 1}
        | {"learning_starts": 50},
        grid={"gradient_steps": [4, 12], "learning_rate": [5e-3, 1.5e-2, 5e-2]},
    ),
)
