"""Successor features whose φ keeps changing, while linear maps keep the old tasks' policies."""

from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from agents.core.agent import Agent, Phase
from agents.core.batch import Batch
from agents.core.layers import to_numpy
from agents.core.part import Part
from agents.methods.keeping import keep, recall
from agents.methods.method import Context, Method
from agents.methods.origins import MEANING
from agents.methods.representation._deep_features import (
    DeepFeatures,
    FeatureSettings,
    feature_step,
    successor_steps,
)
from agents.methods.representation._stages import SMALL_ROOMS, with_settings
from agents.methods.representation._successors import beginning, kept_arrays, library_agent
from agents.methods.showcase import Showcase


class LinearMapSettings(FeatureSettings):
    map_weight: float = Field(1.0, ge=0, description="Weight of the loss ‖φ_old − Bφ‖²")


class Stage(Part):
    """One task's model, and a map B from its φ to that of each task up to itself."""

    def __init__(self, context: Context, earlier: list["Stage"]) -> None:
        super().__init__()
        stack, size = context.stack, context.config.features
        self.model, self.earlier = DeepFeatures(context), earlier
        identity = stack.tensor(torch.eye(size))
        self.maps = nn.Parameter(stack.zeros(len(earlier) + 1, size, size) + identity)

    def inherit(self) -> None:
        if self.earlier:
            self.earlier[-1].model.ignore_constants()
            self.model.load_state_dict(self.earlier[-1].model.state_dict())
            self.maps[:, :-1] = self.earlier[-1].maps

    def map_loss(self, batch: Batch) -> Tensor:
        """Σᵢ ‖φⁱ − Bⁱφ‖² (Zhang et al. 2017), against the frozen earlier encoders."""
        old = torch.stack([stage.model.encode(batch.next_obs) for stage in self.earlier], 1)
        return (batch.phi[:, None] @ self.maps[:, :-1] - old).square().sum((1, 3))

    def earlier_q(self, task: int) -> Any:
        """For a seed, that task's ψ(Bφ)·w: its Q without its encoder."""
        old = self.earlier[task].model
        return lambda seed: old.q_through(self.model, seed, to_numpy(self.maps[seed, task]))

    def agent(self, context: Context, source_steps: int = 0) -> Agent:
        features = feature_step(context, self.model, self.maps)
        steps = {"features": features, **successor_steps(context, self.model)}
        agent = library_agent(context, self.model, steps, source_steps)
        agent.stage = self
        if self.earlier:
            features.terms["map"] = lambda batch: context.config.map_weight * self.map_loss(batch)
        return agent


def sf_linear_map(context: Context) -> list[Phase]:
    name, steps = "sf_linear_map", context.config.source_steps
    kept = kept_arrays(context, name, "observation", "action")
    count = sum(key.endswith(".maps") for key in kept) or len(context.teachers)
    stages: list[Stage] = []
    for _ in range(count + 1):
        stages.append(Stage(context, [*stages]))
    phases = []
    if not recall(context, name, nn.ModuleList(stages[:-1]), MEANING):
        # The last source first, since a sequence lists its latest task first.
        for stage, index in zip(stages, reversed(range(count)), strict=False):
            phase = context.on_source(stage.agent(context, steps), steps, index)
            phases.append(beginning(phase, stage.inherit))
    agent = stages[-1].agent(context)
    keep(agent, name, nn.ModuleList(stages))
    agent.kept |= {f"earlier_q_{task}": stages[-1].earlier_q(task) for task in range(count)}
    start = stages[-1].inherit, stages[-1].model.release_constants
    return [*phases, beginning(context.on_target(agent), *start)]


SF_LINEAR_MAP = Method(
    name="sf_linear_map",
    paper="Zhang, Springenberg et al. 2017",
    knowledge=(),
    backbones=("dqn",),
    phases=sf_linear_map,
    settings=LinearMapSettings,
    summary="Keeps training dsr's features and successors on each new task, and fits linear maps "
    "to the old features, through which the old policies stay usable.",
    deviations="The features read one observation, not a history, and their decoder is linear. "
    "The map's loss has not been checked against the paper's equations.",
    differences=("R", "T"),
    several_sources=True,
    cost="It trains an encoder, a decoder and ψ, and runs each earlier encoder.",
    showcase=Showcase(
        pair="RoomsMovedDoor",
        **with_settings(SMALL_ROOMS, source_steps=10_000, features=32),
        off={"map_weight": 0.0},
        trials=[{"learning_rate": 1e-2}],
        note="No gain: the source's policy heads for the closed door, and takes as long to mend as "
        "scratch takes to learn. The maps serve only the old task, so the off arm should tie.",
    ),
)
