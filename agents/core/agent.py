"""The five parts of an agent, and the phases in which the loop runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from torch import Tensor, nn

from agents.core.batch import Batch, Layout
from agents.core.exchange import Exchange
from agents.core.models import Model
from agents.core.part import Part
from agents.core.stack import Stack
from agents.core.tasks import Task
from tlenvs import knowledge

Relabel = Callable[[Batch], Batch]
"""A pure change to sampled steps, made before n-step returns or advantages."""


class Behaviour(Part, ABC):
    """Chooses actions while training. Any state that it carries lives in its buffers.

    Unless `traced`, it decides in plain Python at every step, as a planner must.
    """

    traced = True

    def __init__(self, **extras: int) -> None:
        super().__init__()
        self.extras = extras

    def look(self, obs: Any) -> None:
        """Sees the envs' own observations on the host, just before each `decide`."""

    @abstractmethod
    def decide(self, obs: Tensor, time: Tensor) -> dict[str, Tensor]:
        """The `action` and each of the extras, as `[seeds, envs, width]`; all are stored."""


class Data(Part, ABC):
    """Keeps steps for the learners to sample."""

    def bytes_per_seed(self, layout: Layout) -> int:
        return 0

    def allocate(self, layout: Layout) -> None:
        """Get ready for a phase in which no env is stepped."""

    @abstractmethod
    def open(self, exchange: Exchange) -> None:
        """Get ready for a phase. Memory is taken here, once the method has added its fields."""

    @abstractmethod
    def add(self) -> None:
        """Store the step that the exchange holds."""


class Learner(Part, ABC):
    """Learns once in `every` steps, after the first `start`."""

    remembered: ClassVar[tuple[str, ...]] = ("updates",)

    def __init__(self, every: int, start: int = 0) -> None:
        super().__init__()
        self.every, self.start, self.updates = every, start, 0

    @abstractmethod
    def learn(self) -> None: ...


class Collected(NamedTuple):
    """One step of all envs, seed by seed, as the envs gave and took it."""

    obs: Any
    action: np.ndarray
    reward: np.ndarray
    next_obs: Any
    terminated: np.ndarray
    truncated: np.ndarray
    info: dict[str, Any]


class Annotation(NamedTuple):
    """A field computed in NumPy as a step is collected: once, however often it is sampled."""

    width: int | None
    compute: Callable[[Collected], np.ndarray]


class Agent(Part):
    """What the loop runs. A backbone makes one, and a method swaps or adds parts."""

    def __init__(
        self, stack: Stack, model: Model, behaviour: Behaviour, data: Data, envs: int, gamma: float
    ) -> None:
        super().__init__()
        self.stack, self.model, self.behaviour, self.data = stack, model, behaviour, data
        self.envs, self.gamma = envs, gamma
        self.annotations: dict[str, Annotation] = {}
        self.relabels: list[Relabel] = []
        self.bends_values = False  # By a loss such as a margin, so that they estimate no return.
        self.learners = nn.ModuleDict()  # In order. "backbone" is the one whose updates count.
        self.kept: dict[str, Callable[[int], knowledge.Part]] = {}  # A seed's bundle's extras.
        self.random_steps = 0
        self.acts_before_learning = False  # Learners then see the next action, as SARSA must.

    def relabel(self, batch: Batch) -> Batch:
        batch = batch.replace(raw_reward=batch.reward)
        for relabel in self.relabels:
            batch = relabel(batch)
        return batch

    @property
    def steps(self) -> dict[str, Any]:
        """The steps of all the learners by name, such as "actor", "critic" and "targets"."""
        lists = (getattr(learner, "steps", {}) for learner in self.learners.values())
        return {name: step for steps in lists for name, step in steps.items()}

    @property
    def decided(self) -> dict[str, int]:
        return {"action": self.stack.actions.width, **self.behaviour.extras}

    @property
    def layout(self) -> Layout:
        widths: dict[str, int | None] = {**self.decided}
        widths |= dict.fromkeys(("obs", "next_obs"), self.model.width)
        widths |= dict.fromkeys(("reward", "terminated", "truncated", "time", "task"))
        widths["reward_features"] = self.stack.task.reward_features
        return Layout(widths | {name: note.width for name, note in self.annotations.items()})


@dataclass(frozen=True)
class Phase:
    """A stretch of the loop. Without a task, no env is stepped and `steps` counts updates.

    Its env steps are charged to `side`; with `target_lanes`, only those of that many envs are the
    target's. An offline phase states what its data cost in `source_steps`. `label`, or each env's
    own, goes into the `task` field of every step. `begin` runs once as the phase is entered, and
    not on resuming, so it must leave its results in the agents' parts.
    """

    name: str
    agent: Agent
    steps: int
    task: Task | None
    side: Literal["source", "target"] = "target"
    source_steps: int = 0
    label: int | tuple[int, ...] = 0
    target_lanes: int | None = None
    begin: Callable[[], object] | None = None

    @property
    def stride(self) -> int:
        return self.agent.envs if self.task else 1

    @property
    def length(self) -> int:
        """`steps`, rounded up so that every env steps equally often."""
        return -(-self.steps // self.stride) * self.stride

    @property
    def on_target(self) -> bool:
        return self.task is not None and self.side == "target"

    @property
    def target_stride(self) -> int:
        return (self.target_lanes or self.stride) if self.on_target else 0

    @property
    def target_cost(self) -> int:
        return self.length // self.stride * self.target_stride

    @property
    def source_cost(self) -> int:
        return self.source_steps + (self.length - self.target_cost if self.task else 0)


def stored_bytes(phases: Iterable[Phase]) -> int:
    """What the phases' Data parts take for each seed."""
    return sum({p.agent.data: p.agent.data.bytes_per_seed(p.agent.layout) for p in phases}.values())
