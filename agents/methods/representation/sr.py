"""The successor representation: expected future visits, learned apart from any reward."""

from functools import partial
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from agents.core.agent import Phase
from agents.core.batch import Batch
from agents.core.behaviours import Uniform
from agents.core.learners import Effect, Step
from agents.methods.keeping import keep, recall
from agents.methods.method import Context, Method
from agents.methods.representation._library import Library
from agents.methods.representation._successors import (
    SourceSettings,
    beginning,
    fitting,
    kept_arrays,
    library_agent,
    successor_target,
)
from agents.methods.showcase import Showcase
from tlenvs import Bundle, Pair

_MOST_PAIRS = 8192


class SRSettings(SourceSettings):
    source_steps: int = Field(100_000, ge=0, description="Random steps in the source")
    refresh: bool = Field(True, description="On the target, move M to the greedy policy's")


class Occupancies(Library):
    """M counts visits to each state and action, the present ones included; w is their reward."""

    def __init__(self, context: Context) -> None:
        stack = context.stack
        pairs = (stack.observations.states or 0) * stack.actions.count
        super().__init__(stack, context.settings, 1, pairs)
        self.every_pair = stack.tensor(range(pairs), torch.int64)
        self.head.weights.detach().view(-1, pairs, pairs).diagonal(dim1=1, dim2=2).fill_(1)
        self.visits = nn.Buffer(stack.zeros(pairs))

    def pair_of(self, batch: Batch) -> Tensor:
        return batch.features * self.shape[1] + batch.action.long()

    def average_reward(self, batch: Batch) -> None:
        """A pair's first visit on the target replaces what the source paid there."""
        pairs, weights = self.pair_of(batch)[..., 0], self.weights[:, 0]
        self.visits.scatter_add_(1, pairs, torch.ones_like(batch.reward))
        errors = batch.reward - weights.gather(1, pairs)
        weights.scatter_add_(1, pairs, errors / self.visits.gather(1, pairs))

    def wanted(self, batch: Batch, head: Any, greedy: bool) -> Tensor:
        """onehot + γM(s′) (Dayan 1993), averaged over the best next actions or over all."""
        ahead = self.psi(batch.next_features)
        if greedy:
            q = self.improved(ahead)
            best = (q == q.amax(-1, keepdim=True)).float()
            ahead = (best / best.sum(-1, keepdim=True))[:, :, None] @ ahead[:, :, 0]
        else:
            ahead = ahead.mean(3)
        here = (self.pair_of(batch) == self.every_pair).float()
        return successor_target(here, batch.discount, ahead)


def _steps(context: Context, model: Occupancies, greedy: bool) -> dict[str, Step]:
    steps: dict[str, Step] = {"rewards": Effect(model.average_reward)}
    if context.config.refresh or not greedy:
        steps |= fitting(context, model, partial(model.wanted, greedy=greedy))
    return steps


def sr(context: Context) -> list[Phase]:
    learned, model, phases = Occupancies(context), Occupancies(context), []
    if kept_arrays(context, "sr"):
        recall(context, "sr", learned)
    elif steps := context.config.source_steps:
        explorer = library_agent(context, learned, _steps(context, learned, False), steps)
        explorer.behaviour = Uniform(context.stack, explorer.envs)
        phases.append(context.on_source(explorer, steps))
    agent = library_agent(context, model, _steps(context, model, True))
    keep(agent, "sr", learned)
    inherit = partial(model.load_state_dict, learned.state_dict())
    return [*phases, beginning(context.on_target(agent), inherit, model.visits.zero_)]


def _too_many_states(pair: Pair, teachers: tuple[Bundle, ...], backbone: str) -> str | None:
    spaces = pair.target.observation_space, pair.target.action_space
    states, actions = (int(getattr(space, "n", 0)) for space in spaces)
    if not 0 < states * actions <= _MOST_PAIRS:
        return f"it needs Discrete observations, and at most {_MOST_PAIRS:,} states × actions"
    return None


SR = Method(
    name="sr",
    paper="Dayan 1993",
    knowledge=(),
    backbones=("q_learning",),
    phases=sr,
    settings=SRSettings,
    summary="Learns the expected future visits M on a random walk in the source, and acts on M·w "
    "with the target's rewards w, which it learns.",
    deviations="M is over states and actions, so that it can act without a model or an actor. "
    "w is each pair's mean reward.",
    differences=("R",),
    regime="few-shot",
    requires=_too_many_states,
    cost="A step reads and writes rows of states × actions numbers.",
    showcase=Showcase(
        "RoomsGoalOnly",
        "q_learning",
        steps=1500,
        episodes=20,
        off={"source_steps": 0},
        settings={"gamma": 0.95, "source_steps": 30_000},
        grid={"initial_value": [-0.1, 0.0, 0.1], "trace_decay": [0.5, 0.9], "learning_rate": [0.8]},
        trials=[{"learning_rate": 0.8}, {"learning_rate": 0.8, "refresh": False}],
    ),
)
