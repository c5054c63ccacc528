"""Variable-reward learning: start each task from the cached policy with the best average reward."""

from functools import partial
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from agents.core.agent import Agent, Phase
from agents.core.batch import Batch
from agents.core.layers import assign, to_numpy
from agents.core.learners import Effect
from agents.core.part import Part
from agents.methods.method import Context, Method
from agents.methods.origins import MEANING, require_same
from agents.methods.representation._library import Library
from agents.methods.representation._successors import (
    SourceSettings,
    beginning,
    kept_arrays,
    library_agent,
    table_rate,
)
from agents.methods.representation._weights import unshared_features, weights_of
from agents.methods.showcase import Showcase
from tlenvs.knowledge import Arrays


class VariableRewardSettings(SourceSettings):
    least_improvement: float = Field(
        0.001, ge=0, description="Gain over the best cached policy that earns a place in the cache"
    )
    select: bool = Field(True, description="Start from the best cached policy; else the latest")


class VectorValues(Library):
    """Relative values and the gain ρ, each with one entry for each reward term."""

    def __init__(self, context: Context) -> None:
        super().__init__(context.stack, context.settings, 1, context.stack.task.reward_features)
        self.gain = nn.Buffer(torch.zeros_like(self.weights))
        self.rates = table_rate(context), context.settings.gain_rate

    def learn(self, batch: Batch) -> None:
        """R-learning on vectors (Mehta et al. 2008). A termination leads on to the reset."""
        ended = batch.terminated[..., None] > 0
        onward = self.encode(torch.where(ended, batch.following_obs, batch.next_obs))
        ahead = self.psi_of(onward, self.next_actions(onward))
        taken = self.psi_of(batch.features, batch.action[:, :, None])
        error = batch.reward_features - self.gain + (ahead - taken).squeeze(2)
        q = self.q(batch.features)
        greedy = q.gather(-1, batch.action.long()) == q.amax(-1, keepdim=True)
        self.head.shift(batch.features, batch.action, self.rates[0] * error[:, :, None])
        self.gain.add_(self.rates[1] * (greedy * error).mean(1, keepdim=True))


class Cache(Part):
    """A slot for each task, which is `held` if that task's policy was worth keeping."""

    def __init__(self, context: Context, model: VectorValues, slots: int) -> None:
        super().__init__()
        self.model, self.config, zeros = model, context.config, context.stack.zeros
        self.tables = nn.Buffer(zeros(slots, *model.head.weights.shape[1:]))
        self.gains = nn.Buffer(zeros(slots, model.shape[-1]))
        self.held = nn.Buffer(zeros(slots, dtype=torch.bool))

    def scores(self, before: int) -> Tensor:
        """ρᵢ·w of the earlier slots, for the model's present weights."""
        scores = torch.where(self.held, (self.gains * self.model.weights).sum(-1), -torch.inf)
        scores[:, before:] = -torch.inf
        return scores

    def offer(self, slot: int) -> None:
        model = self.model
        gain = (model.gain * model.weights).sum((1, 2))
        self.held[:, slot] = gain > self.scores(slot).amax(1) + self.config.least_improvement
        self.tables[:, slot], self.gains[:, slot] = model.head.weights.detach(), model.gain[:, 0]

    def start(self, slot: int, weights: Any, follows_a_task: bool) -> None:
        model = self.model
        if follows_a_task:
            self.offer(slot - 1)
        assign(model.weights, weights)
        if slot:
            seeds, best = torch.arange(len(self.held)), self.scores(slot).argmax(1)
            best = best if self.config.select else torch.full_like(best, slot - 1)
            model.head.weights.copy_(self.tables[seeds, best])
            model.gain.copy_(self.gains[seeds, best, None])

    def export(self, seed: int) -> Arrays:
        self.offer(self.held.shape[1] - 1)
        held = self.held[seed]
        tables, gains = to_numpy(self.tables[seed, held]), to_numpy(self.gains[seed, held])
        return Arrays.of({"tables": tables, "gains": gains})

    def load(self, tables: Any, gains: Any) -> None:
        if tables.shape[1:] != self.tables.shape[2:]:
            raise ValueError("the bundle's cached values are of other spaces; use those of its run")
        assign(self.tables[:, :-1], tables)
        assign(self.gains[:, :-1], gains)
        self.held[:, :-1] = True


def variable_reward(context: Context) -> list[Phase]:
    pair, steps = context.pair, context.config.source_steps
    kept = kept_arrays(context, "variable_reward", "observation", "action", "reward")
    count, model = len(kept.get("gains", context.teachers)), VectorValues(context)
    cache = Cache(context, model, count + 1)

    def agent_for(source_steps: int = 0) -> Agent:
        agent = library_agent(context, model, {"critic": Effect(model.learn)}, source_steps)
        agent.cache = cache
        return agent

    def task(phase: Phase, slot: int, domain: Any) -> Phase:
        weights = weights_of(domain, pair.target.reward_names)
        return beginning(phase, partial(cache.start, slot, weights, slot > 0 and not kept))

    phases = []
    if kept:
        require_same(context, "variable_reward", MEANING)
        cache.load(**kept)
    else:
        learner = agent_for(steps * count)
        # The last source first, since a sequence lists its latest task first.
        for slot, index in enumerate(reversed(range(count))):
            phases.append(task(context.on_source(learner, steps, index), slot, pair.sources[index]))
    agent = agent_for()
    agent.kept["variable_reward"] = cache.export
    return [*phases, task(context.on_target(agent), count, pair.target)]


VARIABLE_REWARD = Method(
    name="variable_reward",
    paper="Mehta et al. 2008",
    knowledge=(),
    backbones=("r_learning",),
    phases=variable_reward,
    settings=VariableRewardSettings,
    summary="Caches vector values and gains; handed each task's reward weights, it starts from "
    "the cached policy with the highest gain under them.",
    deviations="The flat variant, with model-free R-learning; there is no task hierarchy.",
    differences=("R",),
    regime="zero-shot",
    requires=unshared_features,
    several_sources=True,
    cost="Every value is a vector, which must be weighed before actions can be compared.",
    showcase=Showcase(
        "ObjectsRespawning",
        "r_learning",
        steps=6000,
        env={"weights": {"a": -1, "b": 1, "c": -0.5}},
        episodes=1,
        off={"select": False},
        settings={"source_steps": 200_000, "source_envs": 128, "learning_rate": 0.5}
        | {"epsilon_start": 0.3, "epsilon_end": 0.3},
        grid={"learning_rate": [0.5, 1.0], "gain_rate": [0.001, 0.01, 0.1]},
        # Only the sources follow this schedule of ε.
        trials=[
            {"gain_rate": 0.01, "learning_rate": 1.0, "epsilon_start": 1.0, "epsilon_until": 1.0}
        ],
        note="It is handed the target's reward weights, and scratch is not. No setting of "
        "scratch earns anything in so few steps. The cached policies are R-learning's own, and "
        "fall short of the exact teacher.",
    ),
)
