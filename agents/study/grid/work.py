"""The units of a study that a worker runs. Each carries all that it needs, and gives plain data."""

import platform
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
import torch

import tlenvs
from agents.core.tasks import Task
from agents.methods import Method
from agents.study.arms import Budget, frozen_teachers, plan_arms, references, teacher_plan
from agents.study.jobs import Job
from agents.study.outcomes import Outcome
from agents.study.plan import Plan
from agents.study.store import versions
from tlenvs import Bundle, Domain, Pair


class Place(NamedTuple):
    """Where work runs. With a `folder`, it keeps a checkpoint there."""

    device: str = "cpu"
    threads: int = 1
    folder: Path | None = None


class Product(NamedTuple):
    """A record with an `error` is that of a failure."""

    record: dict[str, Any]
    bundles: dict[int, Bundle]


@dataclass(frozen=True)
class Work(ABC):
    """`settings` is all that decides the result, and `seconds` an estimate for one core."""

    settings: dict[str, Any] = field(kw_only=True)
    seconds: float = field(default=1.0, kw_only=True)

    @property
    def deep(self) -> bool:
        """Whether a GPU would serve it."""
        return False

    def perform(self, place: Place) -> Product:
        """Never raises for the work's own fault."""
        start, place = time.perf_counter(), place if self.deep else place._replace(device="cpu")
        try:
            record, bundles = self._perform(place)
        except Exception as error:
            return self.failure(error)
        facts = {"seconds": time.perf_counter() - start, "hardware": _hardware(place.device)}
        return Product(
            {"settings": self.settings, **record, **facts, "versions": versions()}, bundles
        )

    def failure(self, error: BaseException) -> Product:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        return Product({"settings": self.settings, "error": cause}, {})

    @abstractmethod
    def _perform(self, place: Place) -> Product: ...


@dataclass(frozen=True)
class Training(Work):
    """One stack of seeds."""

    plan: Plan
    seeds: tuple[int, ...]
    exports: bool = False

    @property
    def deep(self) -> bool:
        return self.plan.backbone.deep

    def _perform(self, place: Place) -> Product:
        outcome = _train(self.plan, self.seeds, place, self.exports)
        record = vars(outcome) | {"returns": outcome.returns.tolist()}
        return Product(record | {"bundles": list(outcome.bundles)}, outcome.bundles)


@dataclass(frozen=True)
class Measuring(Work):
    """The random policy and the frozen teacher on the target, and the knowledge's own quality."""

    plan: Plan
    seeds: tuple[int, ...]

    def _perform(self, place: Place) -> Product:
        transfer = self.plan.transfer
        assert transfer is not None
        found = references(self.plan, frozen_teachers(transfer), self.seeds, place.threads)
        noise = getattr(transfer.config, "demonstration_noise", 0.0)
        qualities = [_quality(teacher.original, noise) for teacher in transfer.teachers]
        facts = {"quality": float(np.mean(qualities)), "teacher_steps": transfer.inherited_steps}
        return Product({"references": found, **facts}, {})


@dataclass(frozen=True)
class Succession(Work):
    """One seed learns the first task from scratch, and each further one from its own bundles.

    A method that takes several gets the latest `teachers` of them, or all.
    """

    pairs: tuple[Pair, ...]
    method: Method
    backbone: str
    budget: Budget
    values: dict[str, Any]
    teachers: int | None
    seed: int

    def _perform(self, place: Place) -> Product:
        place, budget = place._replace(folder=None), self.budget
        tasks = [self.pairs[0].source, *(pair.target for pair in self.pairs)]
        returns = np.full((len(tasks), len(tasks)), np.nan)
        own = self.method.settings.model_fields
        shared = {name: value for name, value in self.values.items() if name not in own}
        plan = teacher_plan(tasks[0], budget, self.backbone, shared)
        learned: list[Bundle] = []
        for turn, task in enumerate(tasks):
            if learned:
                teachers = learned[: self.teachers if self.method.several_sources else 1]
                given = {"backbone": self.backbone, "knowledge": teachers, **budget._asdict()}
                plan = plan_arms(self.pairs[turn - 1], self.method, **given, **self.values).transfer
            bundle = _train(plan, (self.seed,), place, exports=True).bundles.get(self.seed)
            if bundle is None:
                break
            for earlier in range(turn + 1):
                policy = _policy_for(tasks[earlier], bundle, turn - 1 - earlier, task)
                judged = Plan(Task.of(tasks[earlier]), plan.backbone, plan.settings, *budget[:3])
                scores = references(judged, [policy], (self.seed,), place.threads)
                returns[turn, earlier] = scores["teacher"]
            learned.insert(0, bundle.replace(extras={}))
        return Product({"returns": returns.tolist()}, {})


def _policy_for(task: Domain, bundle: Bundle, place: int, home: Domain) -> Bundle:
    """What an agent would do in an earlier task: by the policy that it keeps for it, if any."""
    kept: Any = bundle.extras.get(f"source policy {place}", bundle.policy)
    return tlenvs.pair(task, source=home).knowledge(Bundle(domain=home, policy=kept))


def _train(plan: Plan, seeds: tuple[int, ...], place: Place, exports: bool) -> Outcome:
    device = torch.device(place.device)
    return Job(plan, seeds, device, place.threads, place.folder, exports=exports).train()


def _quality(teacher: Bundle, noise: float) -> float:
    """The return in the source: of the demonstrations held, or else of the policy."""
    if "demonstrations" in teacher.parts and teacher.demonstrations.rewards is not None:
        return float(teacher.demonstrations.returns.mean())
    if "demonstrations" in teacher.parts:
        noise = 0.0  # A method's default noise is for recordings alone.
    if not teacher.has("policy"):
        return np.nan
    return float(teacher.record(noise=noise).returns.mean())


@cache
def _hardware(device: str) -> dict[str, Any]:
    return {
        "machine": platform.platform(),
        "cores": psutil.cpu_count(),
        "vector_instructions": torch.backends.cpu.get_cpu_capability(),
        "device": device if device == "cpu" else torch.cuda.get_device_name(device),
    }
