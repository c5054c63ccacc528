"""Modular policies: a module for each task feeds a module for each robot, in any pairing."""

from collections.abc import Hashable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Box
from pydantic import Field
from torch import Tensor, nn

from agents.core.agent import Agent, Phase
from agents.core.batch import Batch
from agents.core.dataset import Dataset
from agents.core.layers import Net, assign
from agents.core.stack import Stack
from agents.methods import Context, Method, Showcase
from agents.methods.demos import DemonstrationSettings, source_demonstrations
from agents.methods.keeping import keep, recall
from agents.methods.representation import _parts as parts
from agents.methods.warm_start import warm_start
from tlenvs import Bundle, Domain, Pair
from tlenvs.knowledge.architectures import ChainedNetwork
from tlenvs.shifts.base import select

_BATCH = 32
_LOG_STD = -2.0
# From few episodes, modules learn their partners' states by heart and do not recombine.
_RECORDED_EPISODES = 300


class ModularSettings(DemonstrationSettings):
    demonstrations: int | None = Field(
        None, gt=0, description="Episodes of each source; None: all that it holds, or else 300"
    )
    task_entries: tuple[str, ...] = Field(
        (), description="Patterns of the observation's entries about the task. (): the robot's own"
    )
    interface: int = Field(4, gt=0, description="Numbers that a task's module hands to a robot's")
    interface_dropout: float = Field(0.05, ge=0, lt=1, description="Share dropped in training")
    pretrain_updates: int = Field(5000, gt=0, description="Updates on all the sources together")
    pretrain_rate: float = Field(1e-2, gt=0, description="Their step size at first")
    critic_warmup: int = Field(10_000, ge=0, description="Target steps before the modules move")
    shares_modules: bool = Field(
        True, description="Sources with one robot or task share its module"
    )

    def recorded(self) -> tuple[int, float]:
        return self.demonstrations or _RECORDED_EPISODES, self.demonstration_noise


class Cell(NamedTuple):
    """A domain's place in the grid of robots and tasks, and which entries are the task's."""

    robot: Hashable
    task: Hashable
    of_task: np.ndarray

    @classmethod
    def of(cls, domain: Domain, patterns: tuple[str, ...]) -> "Cell":
        """The task is the domain's options and shifts of reward. The rest is the robot."""
        with closing(domain.simulator()) as simulator:
            patterns = patterns or getattr(simulator, "task_entries", ())
            parts_of = [{d.part for d in shift.differences(simulator)} for shift in domain.shifts]
        if not patterns:
            raise ValueError(
                f"modular must know what in {domain.id} is the task's; set task_entries"
            )
        names = np.array(domain.observation_names)
        of_task = select("observation entry", patterns, domain.observation_names, {})
        if of_task.all():
            raise ValueError("task_entries leaves the robot's module no entry; name fewer")
        shifts = list(zip(domain.shifts, parts_of, strict=True))
        robot = domain.robot, *(s for s, part in shifts if "R" not in part), *names[~of_task]
        task = domain.options, *(s for s, part in shifts if "R" in part), *names[of_task]
        return cls(robot, task, of_task)


class Module(Net):
    """A robot's or a task's network, with the statistics of the `entries` that it reads."""

    def __init__(self, context: Context, entries: int, handed: int, outputs: int) -> None:
        stack, settings = context.stack, context.settings
        shape = settings.hidden, outputs, settings.activation
        super().__init__(stack, "module", *shape, inputs=entries + handed)
        self.mean = nn.Buffer(stack.zeros(1, entries))
        self.std = nn.Buffer(stack.zeros(1, entries) + 1)

    def standard(self, entries: Tensor) -> Tensor:
        return (entries - self.mean) / self.std


class ModularNet(Net):
    """An actor's network: f_robot(g_task(the task's entries), the robot's entries)."""

    def __init__(
        self, of_task: np.ndarray, interface: int, stack: Stack, name: str, *shape: Any, **more: Any
    ) -> None:
        super().__init__(stack, name, *shape, inputs=interface + int((~of_task).sum()), **more)
        hidden, _, activation = shape
        self.task = Net(stack, "task", hidden, interface, activation, inputs=int(of_task.sum()))
        self.of_task = of_task
        self.entries = [stack.tensor(np.flatnonzero(m), torch.int64) for m in (of_task, ~of_task)]

    def read(self, rows: Tensor) -> Tensor:
        task, robot = (rows.index_select(2, entries) for entries in self.entries)
        return torch.cat([self.task(task).tanh(), robot], -1)

    def export(self, seed: int, member: int = 0, scale: Any = 1.0, shift: Any = 0.0) -> Any:
        robot = super().export(seed, member, scale, shift)
        return ChainedNetwork(self.task.export(seed), robot, self.of_task, "tanh")


def imitation_loss(task: Module, robot: Module, kept: Tensor, batch: Batch) -> Tensor:
    """`kept` is the dropout's factor for each number of the interface."""
    handed = task(task.standard(batch.task)).tanh() * kept
    action = robot(torch.cat([handed, robot.standard(batch.robot)], -1)).tanh()
    return (action - batch.action).square().mean(-1)


def _lessons(context: Context, teacher: Bundle, of_task: np.ndarray) -> dict[str, np.ndarray]:
    """A source's demonstrations. A teacher that can be asked labels their states without noise."""
    demos, source = source_demonstrations(context, teacher), teacher.original
    space: Any = source.action_space
    obs = demos.observations
    actions = (source.policy(obs) if source.has("policy") else demos.actions).reshape(len(obs), -1)
    unit = (2 * (actions - space.low.ravel()) / (space.high - space.low).ravel() - 1).clip(-1, 1)
    return {"task": obs[:, of_task], "robot": obs[:, ~of_task], "action": unit}


def _pretraining(context: Context, agent: Agent, grid: Any, cells: list[Cell], pairs: Any) -> Phase:
    stack, config = context.stack, context.config
    lessons = [
        _lessons(context, t, c.of_task) for t, c in zip(context.teachers, cells, strict=True)
    ]
    datasets = [Dataset(stack, _BATCH, lambda _, own=own: own) for own in lessons]  # type: ignore[misc]
    noise = stack.noise("dropout", "uniform", len(cells), _BATCH, config.interface)
    for side, field in enumerate(("task", "robot")):
        for module in grid[field]:
            read = [own[field] for own, p in zip(lessons, pairs, strict=True) if p[side] is module]
            rows = np.concatenate(read)
            assign(module.mean, rows.mean(0))
            assign(module.std, np.where(rows.std(0) > 1e-3, rows.std(0), 1))

    def sample() -> Batch:
        kept = (noise() >= config.interface_dropout) / (1 - config.interface_dropout)
        return Batch(kept=kept, sources=[dataset.sample() for dataset in datasets])

    def loss(index: int, batch: Batch) -> Tensor:
        task, robot = pairs[index]
        return imitation_loss(task, robot, batch.kept[:, index], batch.sources[index])

    student = Agent(stack, agent.model, agent.behaviour, datasets[0], 1, agent.gamma)
    terms: Any = {f"source {index}": partial(loss, index) for index in range(len(cells))}
    schedule = config.pretrain_updates, config.pretrain_rate
    phase = parts.fitting("imitation", student, sample, grid, (None, terms), schedule)
    phase.agent.datasets = nn.ModuleList(datasets)
    return phase


@torch.no_grad()
def _compose(agent: Any, task: Module, robot: Module) -> None:
    net, encoder = agent.model.actor.net, agent.model.encoder
    parts.copy_all(net.task.parameters(), task.parameters())
    net.layers[-1].weight.zero_()
    net.layers[-1].bias.fill_(_LOG_STD)  # What SAC's actor has beyond the action.
    for own, theirs in zip(net.registered.parameters(), robot.parameters(), strict=True):
        own[..., : theirs.shape[-1]] = theirs
    for entries, module in zip(net.entries, (task, robot), strict=True):
        encoder.mean.index_copy_(2, entries, module.mean)
        encoder.std.index_copy_(2, entries, module.std)
    parts.catch_up(agent)


def modular(context: Context) -> list[Phase]:
    config, pair = context.config, context.pair
    *cells, wanted = (Cell.of(each, config.task_entries) for each in (*pair.sources, pair.target))
    tasks: dict[Any, Module] = {}
    robots: dict[Any, Module] = {}
    pairs = []
    for index, (cell, source) in enumerate(zip(cells, pair.sources, strict=True)):
        copy, actions = 0 if config.shares_modules else index, source.action_space.low.size  # type: ignore[attr-defined]
        if (cell.task, copy) not in tasks:
            tasks[cell.task, copy] = Module(context, int(cell.of_task.sum()), 0, config.interface)
        if (cell.robot, copy) not in robots:
            robots[cell.robot, copy] = Module(
                context, int((~cell.of_task).sum()), config.interface, actions
            )
        pairs.append((tasks[cell.task, copy], robots[cell.robot, copy]))
    chosen = []
    for side, modules in (("task", tasks), ("robot", robots)):
        found = [module for (key, _), module in modules.items() if key == getattr(wanted, side)]
        if not found:
            raise ValueError(
                f"modular has no module for the target's {side}; add a source that has it"
            )
        chosen.append(found[0])

    def architecture(stack: Stack, name: str, *shape: Any, **more: Any) -> Net:
        make = partial(ModularNet, wanted.of_task, config.interface) if name == "actor" else Net
        return make(stack, name, *shape, **more)

    agent = context.backbone(architecture=architecture, normalize=True)
    del agent.learners["normalization"]
    warm_start(agent, config.critic_warmup)
    agent.grid = grid = nn.ModuleDict(
        {"task": nn.ModuleList(tasks.values()), "robot": nn.ModuleList(robots.values())}
    )
    keep(agent, "modular", grid)
    target = replace(context.on_target(agent), begin=partial(_compose, agent, *chosen))
    if recall(context, "modular", grid, same=("settings", "sources")):
        return [target]
    return [_pretraining(context, agent, grid, cells, pairs), target]


def _objection(pair: Pair, teachers: tuple[Bundle, ...], backbone: str) -> str | None:
    for domain in (*pair.sources, pair.target):
        obs, actions = domain.observation_space, domain.action_space
        vectors = isinstance(obs, Box) and len(obs.shape) == 1
        if not (vectors and isinstance(actions, Box) and actions.is_bounded()):
            return f"it needs observation vectors and bounded Box actions, which {domain.id} lacks"
    if len(pair.sources) < 2:
        return "it needs one source with the target's robot, and another with its task"
    return None


MODULAR = Method(
    name="modular",
    paper="Devin et al. 2017",
    knowledge=("demonstrations",),
    backbones=("sac", "td3", "ddpg"),
    phases=modular,
    settings=ModularSettings,
    summary="Trains robot and task modules on the sources, and joins two that never met.",
    differences=("S", "A", "R", "T"),
    regime="zero-shot",
    requires=_objection,
    several_sources=True,
    spares_teachers=True,
    deviations=(
        "Modules regress on the sources' teachers, where the paper uses guided policy search. In "
        "the target the backbone trains both further, once its critic has warmed up."
    ),
    showcase=Showcase(
        "ReacherBlocks",
        "td3",
        3000,
        off={"shares_modules": False},
        settings={
            "hidden": [48, 48],
            "batch_size": 64,
            "gamma": 0.9,
            "demonstrations": 300,
            "pretrain_updates": 1000,
        },
        grid={"learning_rate": [3e-3, 1e-2, 3e-2]},
        evaluations=4,
        episodes=10,
        note="The budget ends within the critic's warm-up, so the modules never train together. "
        "The frozen teacher has the pair's mapping between the arms, which the modules lack.",
    ),
)
