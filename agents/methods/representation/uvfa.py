"""Universal value functions: factorise the sources' values, and embed a goal never seen."""

from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from pydantic import Field
from torch import Tensor, nn

from agents.backbones.settings import Settings
from agents.core.agent import Agent, Phase
from agents.core.batch import Batch
from agents.core.behaviours import Uniform
from agents.core.dataset import Dataset
from agents.core.layers import Net, assign
from agents.core.learners import Descent, Update
from agents.core.optimizer import Adam
from agents.methods.constants import checkpoint_fixed_entries
from agents.methods.keeping import keep, recall
from agents.methods.method import Context, Method
from agents.methods.representation._factors import (
    LEAST_SPREAD,
    factorise,
    goal_of,
    unreadable_goal,
    value_table,
)
from agents.methods.representation._library import Library
from agents.methods.representation._successors import backbone_for, beginning, kept_arrays
from agents.methods.showcase import Showcase
from tlenvs import Bundle, Pair

_BATCH, _LEARNING_RATE = 64, 1e-2
_MOST_STATES = 4096


class UVFASettings(Settings):
    rank: int = Field(8, gt=0, le=256, description="Size of the embeddings; at most the sources")
    source_steps: int = Field(1000, gt=0, description="Noisy teacher steps in each source")
    embedding_updates: int = Field(2000, gt=0, description="Of the regression onto the factors")
    read_goal: bool = Field(True, description="Embed the target's goal; else the mean source goal")


class TwoStreams(Library):
    """Q(s, a, g) = `scale` · φ(s, a)·ψ(g) (Schaul et al. 2015). The library's head is φ."""

    def __init__(self, context: Context, rank: int, goal_size: int) -> None:
        stack, given = context.stack, context.settings
        shape = (
            given if hasattr(given, "hidden") else SimpleNamespace(hidden=(64,), activation="relu")
        )
        super().__init__(stack, shape, 1, rank)
        self.goal_net = Net(stack, "goals", (64, 64), rank, "relu", inputs=goal_size)
        self.centre, self.spread = (nn.Buffer(stack.zeros(1, goal_size)) for _ in range(2))
        self.scale = nn.Buffer(stack.zeros(1, 1))

    def embed(self, goals: Tensor) -> Tensor:
        return self.goal_net((goals - self.centre) * self.spread)

    def start(self, model: Any, goal: Tensor | None) -> None:
        """Make the backbone's model equal to φ·ψ(g); for one goal that is a linear last layer."""
        self.weights.copy_(self.scale * self.embed(self.centre if goal is None else goal))
        if hasattr(model, "net"):
            self.copy_values(model)
        else:
            every_state = self.encoder.states[None, :, None].expand(len(self.weights), -1, -1)
            model.weights.copy_(self.q(self.encode(every_state)))


def _regression(context: Context, model: TwoStreams) -> Phase:
    """Regress each stream onto its factor of the table of values."""
    stack, config = context.stack, context.config
    goals = np.array([goal_of(source, context.pair.target) for source in context.pair.sources])

    @cache
    def factors() -> tuple[dict[str, Any], dict[str, Any], float]:
        rows, table, seen = value_table(context.teachers, stack.observations, config.source_steps)
        of_states, of_goals = factorise(table, seen, model.shape[-1])
        scale = float(of_states.std()) or 1.0
        states = {"obs": rows, "factor": of_states.reshape(len(rows), -1) / scale}
        return states, {"goal": goals, "goal_factor": of_goals}, scale

    states = Dataset(stack, _BATCH, lambda seed: factors()[0])
    agent = Agent(stack, model, Uniform(stack, 1), states, 1, context.settings.gamma)
    agent.goals = by_goal = Dataset(stack, _BATCH, lambda seed: factors()[1])

    def state_loss(batch: Batch) -> Tensor:
        return (model.head(model.encode(batch.obs)) - batch.factor).square().mean(-1)

    def goal_loss(batch: Batch) -> Tensor:
        return (model.embed(batch.goal) - batch.goal_factor).square().mean(-1)

    adam = Adam(model.parameters(), _LEARNING_RATE, anneal_on=stack.clock)
    fit = Descent(stack, adam, None, {"states": state_loss, "goals": goal_loss})
    agent.learners["embeddings"] = Update(
        stack, lambda: states.sample().replace(**vars(by_goal.sample())), {"fit": fit}, every=1
    )

    def standardise() -> None:
        rows, spread = stack.tensor(factors()[0]["obs"]), goals.std(0)
        model.encoder.observe(rows.expand(stack.size, -1, -1))
        assign(model.centre, goals.mean(0))
        assign(model.spread, 1 / np.where(spread > LEAST_SPREAD, spread, np.inf))
        assign(model.scale, factors()[2])

    cost = config.source_steps * len(goals)
    updates = config.embedding_updates
    return Phase("embeddings", agent, updates, None, "source", cost, begin=standardise)


def uvfa(context: Context) -> list[Phase]:
    config, target = context.config, context.pair.target
    goal, kept = goal_of(target, target), kept_arrays(context, "uvfa", "reward")
    rank = kept["weights"].shape[-1] if kept else min(config.rank, len(context.teachers))
    model = TwoStreams(context, rank, len(goal))
    phases = [] if recall(context, "uvfa", model) else [_regression(context, model)]
    agent = backbone_for(context)
    checkpoint_fixed_entries(agent.model.encoder)
    keep(agent, "uvfa", model)
    told = context.stack.tensor(goal) if config.read_goal else None
    return [*phases, beginning(context.on_target(agent), lambda: model.start(agent.model, told))]


def _unfit(pair: Pair, teachers: tuple[Bundle, ...], backbone: str) -> str | None:
    states = int(getattr(pair.target.observation_space, "n", 0))
    if backbone != "dqn" and not 0 < states <= _MOST_STATES:
        return f"on {backbone} it needs Discrete observations, at most {_MOST_STATES:,} of them"
    if len(set(pair.sources)) < 2:
        return "it needs two or more sources, with different goals or reward weights"
    return unreadable_goal(pair)


UVFA = Method(
    name="uvfa",
    paper="Schaul et al. 2015",
    knowledge=("policy", "q"),
    backbones=("q_learning", "sarsa", "dqn"),
    phases=uvfa,
    settings=UVFASettings,
    backbone_defaults=lambda bundle, backbone: {"gamma": bundle.gamma} if bundle.gamma else {},
    summary="Factorises the teachers' values into embeddings of states and of goals; handed the "
    "target's goal and reward weights, it starts from the values that those predict.",
    deviations="The values are the teachers', as in the paper's supervised experiments, and not a "
    "Horde's. The table is completed by repeated SVD, not OptSpace. Fine-tuning moves the product "
    "for the one target goal, not the two streams.",
    differences=("R",),
    regime="zero-shot",
    requires=_unfit,
    several_sources=True,
    spares_teachers=True,
    showcase=Showcase(
        "RoomsWithheld",
        "q_learning",
        steps=5000,
        off={"read_goal": False},
        settings={"embedding_updates": 1000},
        grid={"learning_rate": [1.0], "trace_decay": [0.0, 0.5, 0.9], "initial_value": [0, -1, -2]},
        trials=[{"learning_rate": 1.0, "trace_decay": 0.9}],
        note="It is handed the target's goal, and scratch is not.",
    ),
)
