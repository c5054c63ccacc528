"""Distillation on the teachers' own episodes: a shared trunk, and a head for each teacher."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from agents.core.agent import Agent, Phase
from agents.core.batch import Batch
from agents.core.dataset import Dataset
from agents.core.distributions import Categorical
from agents.core.learners import Descent, Step, Term, Update
from agents.core.optimizer import Adam
from agents.core.randomness import stream
from agents.methods.cloning import source_rollouts
from agents.methods.keeping import keep, recall
from agents.methods.method import Context
from agents.methods.policy._student import (
    StudentSettings,
    anchor,
    policy_of,
    policy_part,
    succeeded_by,
    tempered_advice,
)
from agents.methods.policy._warm_start import warm_backbone
from agents.methods.teacher import cross_entropy
from tlenvs import Bundle


class DistillationSettings(StudentSettings):
    teacher_temperature: float = Field(0.01, gt=0, description="τ of the teacher's softmax(Q/τ)")
    head: int = Field(0, ge=0, description="The teacher whose head the target starts from")


def divergence(policy: Any, advised: Tensor) -> Tensor:
    """KL(teacher ‖ student) (Rusu et al. 2016); as `cross_entropy` for continuous actions."""
    loss = cross_entropy(policy, advised)
    return loss + advised.xlogy(advised).sum(-1) if isinstance(policy, Categorical) else loss


def target_agent(context: Context) -> Agent:
    if (head := context.config.head) >= len(context.teachers):
        raise ValueError(
            f"head={head}, but the teachers count from 0 to {len(context.teachers) - 1}"
        )
    return warm_backbone(context, context.teachers[head])


def lessons(
    context: Context, model: Any, index: int, seed: int, **more: Callable[[Bundle, Any], np.ndarray]
) -> dict[str, np.ndarray]:
    """One teacher's source states with its answers, and `more` fields about those states."""
    teacher, config = context.teachers[index], context.config
    rng = stream(seed, "distillation", index)
    obs, _ = source_rollouts(teacher, config.distill_steps, rng)
    advised = tempered_advice(teacher, config.teacher_temperature, [rng], obs)
    fields = {"obs": model.perceive(obs), "advice": advised}
    return fields | {name: answer(teacher, obs) for name, answer in more.items()}


class Classroom(Agent):
    """Every update gives each student an equal batch from its own teacher's dataset.

    The students share some of their modules. The `frozen` ones are not trained.
    """

    def __init__(
        self,
        context: Context,
        agent: Agent,
        students: Sequence[Any],
        datasets: Sequence[Dataset],
        frozen: Sequence[nn.Module] = (),
    ) -> None:
        stack = context.stack
        super().__init__(stack, students[0], agent.behaviour, datasets[0], agent.envs, agent.gamma)
        self.students, self.datasets = nn.ModuleList(students), nn.ModuleList(datasets)
        self.pairs = list(zip(students, datasets, strict=True))
        trained = [policy_part(student) for student in students]
        terms: dict[str, Term] = {"divergence": _loss}
        held = set(nn.ModuleList(frozen).parameters())
        weights = [p for p in nn.ModuleList(trained).parameters() if p not in held]
        adam = Adam(weights, context.config.distill_rate, anneal_on=stack.clock)
        steps: dict[str, Step] = {"student": Descent(stack, adam, self._answer, terms)}
        self.learners["backbone"] = self.update = Update(stack, self._sample, steps, every=1)

    def normalize(self) -> None:
        for student, dataset in self.pairs:
            rows = dataset.table.unflatten(0, (self.stack.size, -1))
            student.encoder.observe(dataset.layout.fields(rows).obs)

    def _sample(self) -> Batch:
        return Batch(own=[dataset.sample() for _, dataset in self.pairs])

    def _answer(self, batches: Batch) -> Batch:
        answered = []
        for student, batch in zip(self.students, batches.own, strict=True):
            features = student.encode(batch.obs)  # type: ignore[operator]
            answered.append(batch.replace(policy=policy_of(student, features)))
        return Batch(own=answered)


def _loss(batches: Batch) -> Tensor:
    losses = [divergence(b.policy, b.advice) * getattr(b, "weight", 1.0) for b in batches.own]
    return torch.cat(losses, 1)


def distill_then_learn(context: Context, name: str, agent: Agent, room: Classroom) -> list[Phase]:
    """The classroom's phase, unless an earlier run's students are given, and then the target's."""
    config, students = context.config, room.students
    if not config.distill_updates:
        return [context.on_target(agent)]
    student: Any = students[config.head]
    anchor(context, agent, student)
    target = succeeded_by(context, agent, student)
    keep(agent, name, students)
    if recall(context, name, students):
        return [target]
    cost = config.distill_steps * len(students)
    distillation = Phase(
        "distillation", room, config.distill_updates, None, source_steps=cost, begin=room.normalize
    )
    return [distillation, target]
