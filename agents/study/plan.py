"""One arm of an experiment: everything that decides its numbers, but for the seeds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from numbers import Integral
from typing import Any

import torch

from agents.backbones import Backbone
from agents.backbones.settings import Settings
from agents.core.agent import Phase
from agents.core.hindsight import HindsightReplay
from agents.core.loop import Loop
from agents.core.stack import Stack
from agents.core.tasks import Task
from agents.methods import METHODS, Context, Method
from agents.methods.demos import DemonstrationSettings, recording
from agents.methods.origins import ORIGIN, origin
from tlenvs import Bundle, Pair

_MOST_SEEDS = 10_000
_WIDE_LAYER = 256


@dataclass(frozen=True)
class Transfer:
    """A method, with what it transfers and where to."""

    method: Method
    config: Settings
    pair: Pair
    knowledge: Bundle
    others: tuple[Bundle, ...] = ()
    earlier: Bundle | None = None

    def __post_init__(self) -> None:
        if isinstance(self.config, DemonstrationSettings):
            for teacher in self.teachers:
                self.config.check_against(teacher)

    @property
    def teachers(self) -> tuple[Bundle, ...]:
        return self.knowledge, *self.others

    def describe_knowledge(self) -> dict[str, Any]:
        """Plain data that tells the sources and what is known of them from any others."""
        bundles = filter(None, (*self.teachers, self.earlier))
        described: dict[str, Any] = {
            "source": self.pair.source.to_data(),
            "differences": " ".join(map(str, self.pair.differences)),
            "knowledge": " ".join(bundle.fingerprint for bundle in bundles),
        }
        if self.others:
            described["other_sources"] = [source.to_data() for source in self.pair.sources[1:]]
        return described

    @property
    def recorded_steps(self) -> int:
        """The source steps behind demonstrations that the bundle did not hold."""
        learns_from_them = "demonstrations" in self.method.given(self.earlier).knowledge
        if not (learns_from_them and isinstance(self.config, DemonstrationSettings)):
            return 0
        recorded = (t for t in self.teachers if "demonstrations" not in t.original.parts)
        return sum(len(recording(teacher, self.config)) for teacher in recorded)

    @property
    def inherited_steps(self) -> int | None:
        """What the teachers and any earlier run cost; None if that is unknown."""
        bundles = {id(b.original): b.original for b in (*self.teachers, self.earlier) if b}
        costs = [bundle.source_steps for bundle in bundles.values()]
        return None if None in costs else sum(filter(None, costs))


@dataclass(frozen=True)
class Plan:
    task: Task
    backbone: Backbone
    settings: Settings
    steps: int
    evaluations: int
    episodes: int
    transfer: Transfer | None = None

    def __post_init__(self) -> None:
        require_count("evaluations", self.evaluations, 0, 10**5)
        require_count("episodes", self.episodes, 1, 10**4)

    @property
    def has_wide_layers(self) -> bool:
        """Whether arithmetic, and not the cost of a call, takes an update's time."""
        return max(getattr(self.settings, "hidden", ()), default=0) >= _WIDE_LAYER

    @property
    def stacks_seeds(self) -> bool:
        """Whether several seeds can train as one stack."""
        return True

    @property
    def recorded_steps(self) -> int:
        return self.transfer.recorded_steps if self.transfer else 0

    def loop(
        self, seeds: Sequence[int], device: torch.device, threads: int, **options: bool
    ) -> Loop:
        stack = Stack(self.task, seeds, self.steps, device, **options)
        stack.threads = threads
        return Loop(self.phases(stack), self.evaluations, self.episodes, threads)

    def trial_phases(self) -> list[Phase]:
        """One seed's, to see that they can be built and what they will take."""
        return self.phases(Stack(self.task, [0], self.steps, torch.device("cpu")))

    def phases(self, stack: Stack) -> list[Phase]:
        build, settings, transfer = self.backbone.build, self.settings, self.transfer
        if transfer is None:
            return [Phase("target", build(stack, settings), self.steps, self.task)]
        given = transfer.config, transfer.others, transfer.earlier
        context = Context(transfer.pair, transfer.knowledge, stack, build, settings, *given)
        phases = transfer.method.phases(context)
        if transfer.method.name in (kept := phases[-1].agent.kept):
            of_all_seeds = cache(partial(origin, context))
            kept[ORIGIN] = lambda seed: of_all_seeds()
        if any(p.agent.annotations and isinstance(p.agent.data, HindsightReplay) for p in phases):
            raise ValueError(
                f"{transfer.method.name} asks the teacher about each step's own goal, which "
                "hindsight then replaces; set hindsight_goals=0, or use finetune"
            )
        return phases

    def describe(self, known: dict[str, Any] | None = None) -> dict[str, Any]:
        """Plain data that is equal for two plans if they give the same results.

        `known` is the transfer's `describe_knowledge()`, if that is at hand.
        """
        described = {
            "task": self.task.name,
            "domain": self.task.identity,
            "backbone": self.backbone.name,
            "steps": int(self.steps),
            "evaluations": int(self.evaluations),
            "episodes": int(self.episodes),
            **self.settings.model_dump(mode="json"),
        }
        if transfer := self.transfer:
            described |= describe_method(transfer.method)
            described |= known or transfer.describe_knowledge()
            described |= transfer.config.model_dump(mode="json")
        return described

    def default_settings(self) -> dict[str, Any]:
        """The backbone's and the method's, in the form that `describe` gives."""
        tables = [self.settings, self.transfer.config] if self.transfer else [self.settings]
        dumps = (table.model_construct().model_dump(mode="json") for table in tables)
        return {name: value for dump in dumps for name, value in dump.items()}


def describe_method(method: Method) -> dict[str, str]:
    """A user's own method counts by its code too, since two can share a name."""
    if method.name == "auto" or METHODS.is_built_in(method):
        return {"method": method.name}
    return {"method": method.name, "method_code": method.fingerprint}


def require_count(name: str, value: Any, least: int, most: int) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")


def seed_list(seeds: int | Iterable[int]) -> tuple[int, ...]:
    """A count stands for the seeds 0, 1, 2 and so on."""
    if not isinstance(seeds, Iterable):
        require_count("seeds", seeds, 1, _MOST_SEEDS)
        return tuple(range(seeds))
    listed = tuple(seeds)
    require_count("the number of seeds", len(listed), 1, _MOST_SEEDS)
    for seed in listed:
        require_count("a seed", seed, 0, 2**63 - 1)
    if len(set(listed)) < len(listed):
        raise ValueError(f"seeds {list(listed)} repeat; a repeated seed would be counted twice")
    return tuple(map(int, listed))
