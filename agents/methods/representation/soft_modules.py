"""Soft modularisation: tasks share modules, and a router mixes them for each state and task."""

import math
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from agents.backbones.sac import temperature_loss
from agents.backbones.settings import Settings
from agents.core.agent import Agent, Phase
from agents.core.batch import Batch
from agents.core.layers import Linear, Net, to_numpy
from agents.core.learners import Descent
from agents.core.stack import Stack
from agents.methods import Context, Method, Showcase
from agents.methods.constants import checkpoint_fixed_entries, release_constants
from agents.methods.keeping import keep, recall
from agents.methods.representation import _parts as parts
from agents.methods.representation._tags import Tagged, lanes_for
from agents.methods.warm_start import warm_start
from tlenvs.knowledge.architectures import RoutedNetwork


class SoftModuleSettings(Settings):
    module_layers: int = Field(2, gt=0, le=16, description="Layers of modules")
    layer_modules: int = Field(
        2, gt=0, le=64, description="Modules in a layer; they share the last hidden size"
    )
    source_steps: int = Field(100_000, gt=0, description="Steps on all the sources together")
    critic_warmup: int = Field(1000, ge=0, description="Target steps before the actor moves")
    routes: bool = Field(True, description="Mix modules by state and task; else evenly")


def task_weights(log_temperatures: Tensor) -> Tensor:
    """softmax(−log α): a task that needs no more entropy bonus counts for more."""
    return (-log_temperatures.detach()).softmax(-1)


class RoutedNet(Net):
    """Features begin with a one-hot of `tasks` entries; with none, there is a single task."""

    def __init__(
        self,
        config: SoftModuleSettings,
        tasks: int,
        stack: Stack,
        name: str,
        hidden: list[int],
        outputs: int,
        activation: Any,
        extra: int = 0,
        **more: Any,
    ) -> None:
        count, state = config.layer_modules, hidden[0]
        width = -(-hidden[-1] // count)
        super().__init__(stack, name, [], outputs, activation, inputs=width, **more)
        members, generators = self.members or 1, stack.streams(f"{name} modules")

        def linear(inputs: int, outputs: int) -> Linear:
            return Linear(stack, generators, (members, inputs, outputs), None)

        self.tasks, self.routes = tasks, config.routes
        self.base = linear(parts.feature_count(stack.observations) + extra, state)
        drawn = [rng.standard_normal((members, tasks or 1, state)) for rng in generators]
        self.embedding = nn.Parameter(stack.tensor(drawn))
        later = config.module_layers - 1
        self.grid = [
            [linear(size, width) for _ in range(count)] for size in [state, *[width] * later]
        ]
        self.routers = [linear(state, size) for size in [*[count**2] * later, count]]
        self.relays = [linear(count**2, state) for _ in range(later)]
        self.registered_grid = nn.ModuleList([*chain(*self.grid), *self.routers, *self.relays])
        if not self.routes:
            for parameter in nn.ModuleList(self.routers).parameters():
                parameter.detach().zero_()

    def transform(self, rows: Tensor, member: int | None) -> Tensor:
        task = self.embedding.flatten(0, 1) if member is None else self.embedding[:, member]
        if self.tasks:
            task, rows = rows[..., : self.tasks].detach() @ task, rows[..., self.tasks :]
        state, count = self.base(rows, member), len(self.grid[0])
        context, inputs = state * task, [self._activated(state)] * count
        gated = context
        for index, layer in enumerate(self.grid):
            logits = self.routers[index](self._activated(gated), member)
            route = (
                (logits if self.routes else logits.detach()).unflatten(-1, (-1, count)).softmax(-1)
            )
            outputs = [module(own, member) for module, own in zip(layer, inputs, strict=True)]
            shares = route.flatten(-2).split(1, -1)
            mixed = [share * outputs[place % count] for place, share in enumerate(shares)]
            inputs = [
                self.activate(sum(mixed[start + 1 : start + count], mixed[start]))
                for start in range(0, len(mixed), count)
            ]
            if index < len(self.relays):
                gated = context * self.relays[index](route.flatten(-2), member)
        return self.layers[0](inputs[0], member)

    def _activated(self, rows: Tensor) -> Tensor:
        return rows.relu() if self.activation == "relu" else rows.tanh()

    def export(self, seed: int, member: int = 0, scale: Any = 1.0, shift: Any = 0.0) -> Any:
        layer = partial(parts.one_layer, seed=seed, member=member)
        return RoutedNetwork(
            replace(layer(self.base), activation=self.activation),
            to_numpy(self.embedding[seed, member, -1]),
            [[*map(layer, modules)] for modules in self.grid],
            [*map(layer, self.routers)],
            [*map(layer, self.relays)],
            super().export(seed, member, scale, shift),
        )


def _multi_task(context: Context, tasks: int) -> Agent:
    """SAC with an embedding, a temperature and a loss weight for each task."""
    stack, settings, config = context.stack, context.settings, context.config
    agent = context.backbone(
        steps=config.source_steps,
        architecture=partial(RoutedNet, config, tasks),
        envs=lanes_for(settings.envs, tasks),
        hindsight_goals=0,
    )
    agent.model = model = Tagged(agent, range(tasks), tasks)
    model.log_temperatures = logs = nn.Parameter(
        stack.zeros(tasks) + math.log(settings.temperature)
    )
    entropy = settings.entropy_per_action * stack.actions.width

    def own(values: Tensor, batch: Batch) -> Tensor:
        return values.gather(1, batch.task.long().flatten(1)).view(batch.task.shape)

    def weighted(batch: Batch) -> Batch:
        weight = tasks * own(task_weights(logs), batch)
        return batch.replace(weight=weight * batch.weight if hasattr(batch, "weight") else weight)

    model.plain.temperature_of = lambda batch: own(logs.detach().exp(), batch)
    agent.relabels.append(weighted)
    actor_step = agent.steps["actor"]
    del actor_step.terms["temperature"]
    update: Any = agent.learners["backbone"]
    update.steps["temperatures"] = Descent(
        stack,
        settings.adam(stack, [logs]),
        lambda batch: batch.replace(weight=torch.ones_like(batch.weight)),
        {"temperature": lambda batch: temperature_loss(own(logs, batch), batch.log_prob, entropy)},
        every=actor_step.every,
    )
    return agent


@torch.no_grad()
def _inherit(agent: Any, source: Any) -> None:
    """All the modules and routers. The new task starts from the mean of the sources' own parts."""
    for net, old in zip(parts.nets_of(agent.model), parts.nets_of(source), strict=True):
        for own, theirs in zip(net.parameters(), old.parameters(), strict=True):
            own.copy_(theirs.mean(2, keepdim=True) if own is net.embedding else theirs)
    agent.model.log_temperature.copy_(source.log_temperatures.mean(1, keepdim=True))
    parts.take_normalizer(agent.model, source)
    release_constants(
        agent.model.encoder, (n.base for n in parts.nets_of(agent.model)), keeps_moving=True
    )
    parts.catch_up(agent)


def soft_modules(context: Context) -> list[Phase]:
    config = context.config
    if not context.settings.hidden:
        raise ValueError("soft_modules takes its modules' sizes from hidden, which is empty")
    tasks = [context.source_task(index) for index in range(len(context.teachers))]
    source = _multi_task(context, len(tasks))
    agent = context.backbone(architecture=partial(RoutedNet, config, 0))
    checkpoint_fixed_entries(agent.model.encoder)
    warm_start(agent, config.critic_warmup)
    agent.source_model = source.model
    keep(agent, "soft_modules", source.model)
    target = replace(context.on_target(agent), begin=partial(_inherit, agent, source.model))
    if recall(context, "soft_modules", source.model):
        return [target]
    return [context.together(source, tasks, config.source_steps, "sources"), target]


SOFT_MODULES = Method(
    name="soft_modules",
    paper="Yang et al. 2020",
    knowledge=(),
    backbones=("sac",),
    phases=soft_modules,
    settings=SoftModuleSettings,
    summary="Learns all sources with shared, softly routed modules, then a new task's routes too.",
    differences=("R", "T"),
    requires=parts.needs_vectors,
    several_sources=True,
    deviations=(
        "The paper ends with the multi-task policy. Here the target follows as a further task, "
        "which starts from the mean embedding and trains every weight. The state's embedding is "
        "one layer, and modules are narrower."
    ),
    cost="With routers and modules, a network has nine linear layers where scratch's has three.",
    showcase=Showcase(
        "ReacherGoals",
        "sac",
        2400,
        off={"routes": False},
        settings={
            "source_steps": 4800,
            "hidden": [32, 32],
            "batch_size": 64,
            "gamma": 0.9,
            "learning_starts": 100,
            "critic_warmup": 200,
        },
        grid={"learning_rate": [1e-2, 3e-2, 1e-1], "normalize": [True, False]},
        trials=[{"learning_rate": 1e-2}, {"learning_rate": 3e-2}],
        evaluations=8,
        episodes=2,
        note="The gain is that of sharing weights. The goal is observed, and routes add little.",
    ),
)
