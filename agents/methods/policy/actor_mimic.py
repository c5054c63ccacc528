"""Actor-Mimic: one network plays all the sources, matching each teacher's policy and features."""

from functools import partial
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from agents.core.agent import Agent, Annotation, Behaviour, Phase
from agents.core.batch import Batch
from agents.core.distributions import ActionRange, Categorical
from agents.core.layers import Linear
from agents.core.learners import Descent, Normalization, Term, Update
from agents.core.models import ActorCritic, Model
from agents.core.optimizer import Adam
from agents.core.replay import Replay
from agents.core.stack import Stack
from agents.methods.keeping import keep, recall
from agents.methods.method import Context, Method
from agents.methods.policy import _student
from agents.methods.policy._stages import BRIEF_LESSONS, acrobot_by_dqn
from agents.methods.policy._warm_start import warm_backbone
from agents.methods.teacher import advice_width, by_lane, count, cross_entropy, network_input
from tlenvs import Bundle

_ENVS_PER_SOURCE = 8
_SLOTS_BETWEEN_NORMALIZATIONS = 8


class MimicSettings(_student.StudentSettings):
    teacher_temperature: float = Field(1.0, gt=0, description="τ of the teacher's softmax(Q/τ)")
    feature_weight: float = Field(0.01, ge=0, description="β of the feature regression")
    mimic_noise: float = Field(0.1, ge=0, le=1, description="ε, or Gaussian noise in half-ranges")
    keep_head: bool | None = Field(
        None, description="Hand on the last layer too; None: an actor's, but not a Q-network's"
    )


class Perturbed(Behaviour):
    """The student's best action: ε-greedy if it is discrete, else with Gaussian noise."""

    def __init__(self, stack: Stack, envs: int, student: Model, size: float) -> None:
        super().__init__()
        self.student, self.size, actions = student, size, stack.actions
        self.range = None if actions.discrete else ActionRange(stack)
        kind: Any = "uniform" if actions.discrete else "normal"
        self.noise = stack.noise("mimic actions", kind, envs, 1 + actions.count)

    def decide(self, obs: Tensor, time: Tensor) -> dict[str, Tensor]:
        best, coin, noise = self.student.exploit(obs), self.noise()[..., :1], self.noise()[..., 1:]
        if self.range is None:
            return {"action": torch.where(coin < self.size, Categorical(noise).mode(), best)}
        moved = self.range.from_unit(self.range.to_unit(best) + self.size * noise)
        return {"action": self.range.clip(moved)}


def actor_mimic(context: Context) -> list[Phase]:
    config, stack = context.config, context.stack
    agent = warm_backbone(context, context.knowledge)
    with_head = (
        isinstance(agent.model, ActorCritic) if config.keep_head is None else config.keep_head
    )
    if not with_head:  # A fresh head knows nothing yet, so the backbone explores as usual.
        agent = context.backbone()
    if not config.distill_updates:
        return [context.on_target(agent)]
    student = _student.twin(stack, agent.model)
    if with_head:
        _student.anchor(context, agent, student)
    target = _student.succeeded_by(context, agent, student, with_head=with_head)
    keep(agent, "actor_mimic", student)
    if recall(context, "actor_mimic", student):
        return [target]
    sources = [context.source_task(index) for index in range(len(context.teachers))]
    steps = config.distill_steps * len(sources)
    return [context.together(_mimic(context, student), sources, steps, "mimic"), target]


def _mimic(context: Context, student: Any) -> Agent:
    """The agent that minimises H(teacher, π) + β·‖f(h) − h_teacher‖² (Parisotto et al. 2016)."""
    config, stack, teachers = context.config, context.stack, context.teachers
    envs, slots = _ENVS_PER_SOURCE * len(teachers), -(-config.distill_steps // _ENVS_PER_SOURCE)
    replay = Replay(stack, slots, envs, _student.BATCH, window=1)
    behaviour = Perturbed(stack, envs, student, config.mimic_noise)
    mimic = Agent(stack, student, behaviour, replay, envs, context.settings.gamma)
    tempered = config.teacher_temperature, stack.streams("teacher")
    advisers = [partial(_student.tempered_advice, teacher, *tempered) for teacher in teachers]
    mimic.annotations["advice"] = Annotation(
        advice_width(stack), lambda s: by_lane(advisers, s.obs)
    )
    trained = [_student.policy_part(student)]
    terms: dict[str, Term] = {
        "policy": lambda b: cross_entropy(_student.policy_of(student, b.features), b.advice)
    }
    if config.feature_weight and any(map(_width, teachers)):
        mimic.regression = regression = FeatureRegression(context, student)
        mimic.annotations["hidden"] = regression.annotation
        terms["features"] = lambda batch: config.feature_weight * regression(batch)
        trained.append(regression.maps)

    def sample() -> Batch:
        batch = replay.sample().map(lambda window: window[:, :, 0])
        return batch.replace(features=student.encode(batch.obs))

    adam = Adam(nn.ModuleList(trained).parameters(), config.distill_rate, anneal_on=stack.clock)
    pause = min(_SLOTS_BETWEEN_NORMALIZATIONS, 1 + slots // 10)
    scaling = Normalization(student.encoder, replay, envs, pause)
    spacing = max(1, slots - pause) * envs / config.distill_updates
    mimic.learners["normalization"] = scaling
    mimic.learners["backbone"] = Update(
        stack,
        sample,
        {"student": Descent(stack, adam, None, terms)},
        every=max(1, round(spacing)),
        repeats=max(1, round(1 / spacing)),
        start=scaling.every,
    )
    return mimic


class FeatureRegression(nn.Module):
    """‖f_i(h) − h_i‖²: a linear f_i predicts teacher i's last hidden layer from the student's."""

    def __init__(self, context: Context, student: Any) -> None:
        super().__init__()
        stack, teachers = context.stack, context.teachers
        self.net, widths = _student.policy_net(student), np.array([*map(_width, teachers)])
        # The teachers' features lie side by side, and a step fills its own teacher's columns.
        columns = np.repeat(np.eye(len(teachers)), widths, axis=1)
        self.columns = stack.tensor(columns)
        shape = 1, self.net.layers[-1].weight.shape[-2], widths.sum()
        self.maps = Linear(stack, stack.streams("feature regression"), shape, None)
        askers = [partial(_hidden, *own) for own in zip(teachers, columns > 0, strict=True)]
        self.annotation = Annotation(int(widths.sum()), lambda step: by_lane(askers, step.obs))

    def forward(self, batch: Batch) -> Tensor:
        hidden = self.net.read(batch.features)
        for layer in self.net.layers[:-1]:
            hidden = self.net.activate(layer(hidden))
        errors = self.maps(hidden) - batch.hidden
        return (errors.square() * functional.embedding(batch.task.long(), self.columns)).sum(-1)


def _width(teacher: Bundle) -> int:
    """Of the last hidden layer of the teacher's policy; 0 if that is no network."""
    network: Any = getattr(teacher.original.policy, "network", None)
    return len(getattr(network, "head", network).weights[-1]) if network else 0


def _hidden(teacher: Bundle, columns: np.ndarray, obs: Any) -> np.ndarray:
    policy: Any = teacher.original.policy
    features = np.zeros((count(obs), len(columns)), np.float32)
    if columns.any():
        features[:, columns] = policy.network.hidden(network_input(teacher, obs))
    return features


ACTOR_MIMIC = Method(
    name="actor_mimic",
    paper="Parisotto, Ba and Salakhutdinov 2016",
    summary="Pre-trains one network on its own source episodes to match the teachers' policies and "
    "features.",
    knowledge=("policy",),
    backbones=_student.DEEP,
    phases=actor_mimic,
    settings=MimicSettings,
    differences=("A", "R", "T"),
    several_sources=True,
    deviations="Each batch mixes the sources. A teacher without discrete Q-values gives its own "
    "distribution, and one without a network gives no features. An actor keeps its last layer, "
    "and a policy that follows a Q is then anchored to the student.",
    showcase=acrobot_by_dqn(
        off={"distill_updates": 0},
        settings=BRIEF_LESSONS,
        trials=[{"learning_rate": 1e-3, "n_step": steps} for steps in (3, 10)],
        note="The Q-network starts from the trunk alone, as in the paper.",
    ),
)
