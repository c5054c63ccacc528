"""Generalised policy improvement over a library and a backbone that keeps learning beside it."""

import copy
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from agents.backbones.settings import Settings
from agents.backbones.temporal_difference import LatestStep
from agents.core.agent import Agent, Behaviour, Phase
from agents.core.batch import Batch
from agents.core.behaviours import EpsilonGreedy
from agents.core.distributions import ActionRange
from agents.core.encoder import Encoder
from agents.core.learners import Normalization
from agents.core.models import Model
from agents.core.stack import Stack
from agents.methods.cloning import CloningSettings, cloning_phase
from agents.methods.constants import checkpoint_fixed_entries
from agents.methods.copying import copy_teacher, teacher_shape
from agents.methods.keeping import keep, recall
from agents.methods.method import Context
from agents.methods.policy._warm_start import WarmStartSettings, warm_backbone
from agents.methods.representation._library import BoxLibrary, Library, acting_on
from agents.methods.representation._successors import (
    all_sources,
    backbone_for,
    beginning,
    beside,
    bootstrapped,
    fitting,
    kept_arrays,
    library_agent,
    refuse_hindsight,
)
from agents.methods.representation._weights import Regression, target_weights
from tlenvs import Bundle
from tlenvs.knowledge import BestCandidatePolicy, Policy

CONTINUOUS = ("ddpg", "td3", "sac")


class TurnSettings(Settings):
    source_noise: float = Field(
        0.2, ge=0, le=1, description="In the sources: share of random actions, or half-ranges"
    )
    turn_length: float = Field(30.0, ge=1, description="Mean steps with one policy in the sources")


class TeacherSettings(TurnSettings, WarmStartSettings, CloningSettings):
    own_share: float = Field(
        0.2, ge=0, le=1, description="Continuous actions: share of steps that go to the new actor"
    )


class TakingTurns(Behaviour):
    """Follows one policy for a while and then another, so that each is seen where the others lead.

    `offers` gives `[seeds, envs, policies, width]`: a continuous action, or a score for each one.
    """

    def __init__(self, agent: Agent, config: Any, offers: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        stack, envs = agent.stack, agent.envs
        self.config, self.offers = config, offers
        self.range = None if stack.actions.discrete else ActionRange(stack)
        self.turn = nn.Buffer(stack.zeros(envs, 1))
        self.draws = stack.noise("turns", "uniform", envs, 3)
        kind: Any = "normal" if self.range else "uniform"
        self.noise = stack.noise("actions in turns", kind, envs, stack.actions.count)

    def decide(self, obs: Tensor, time: Tensor) -> dict[str, Tensor]:
        offers, noise, level = self.offers(obs), self.noise(), self.config.source_noise
        change, drawn, explore = self.draws().split(1, -1)
        ends = (change * self.config.turn_length < 1) | (time[..., None] == 0)
        self.turn.copy_(torch.where(ends, drawn, self.turn))
        offer = _pick(offers, (self.turn * offers.shape[2]).long().clamp(max=offers.shape[2] - 1))
        if self.range:
            unit = self.range.to_unit(offer) + level * noise
            return {"action": self.range.clip(self.range.from_unit(unit))}
        allowed = (offer == offer.amax(-1, keepdim=True)) | (explore < level)
        return {"action": torch.where(allowed, noise, -1.0).argmax(-1, keepdim=True).float()}


def _pick(offers: Tensor, index: Tensor) -> Tensor:
    return offers.gather(2, index[..., None].expand(-1, -1, 1, offers.shape[-1])).squeeze(2)


class Advised(Model):
    """A library whose stored observations end in each teacher's action there.

    So any kind of teacher is asked on the host, once, and updates and actions stay traceable.
    """

    def __init__(self, stack: Stack, library: Library, teachers: Sequence[Policy]) -> None:
        super().__init__(stack, normalize=False)
        self.library, self.teachers, self.actions = library, teachers, stack.actions
        self.encoder = library.encoder
        self.width = library.width + len(teachers) * stack.actions.width

    def perceive(self, observations: Any) -> np.ndarray:
        rows, first = self.library.perceive(observations), getattr(self.actions.space, "start", 0)
        advice = [np.reshape(each(observations), (len(rows), -1)) - first for each in self.teachers]
        return np.concatenate([rows, *advice], 1)

    def seen(self, obs: Tensor) -> Tensor:
        return obs[..., : self.library.width]

    def advice(self, obs: Tensor) -> Tensor:
        return obs[..., self.library.width :].unflatten(-1, (-1, self.actions.width))

    def encode(self, obs: Tensor) -> Tensor:
        return self.library.encode(self.seen(obs))

    def exploit(self, obs: Tensor) -> Tensor:
        return self.library.exploit(self.seen(obs))

    def export(self, seed: int) -> dict[str, Any]:
        return self.library.export(seed)


class Improved(Model):
    """Takes the action that the library or the backbone's `own` model values most."""

    def __init__(self, stack: Stack, advised: Advised, own: Any) -> None:
        super().__init__(stack, normalize=False)
        self.advised, self.own, self.width = advised, own, advised.width
        checkpoint_fixed_entries(own.encoder)

    def perceive(self, observations: Any) -> np.ndarray:
        return self.advised.perceive(observations)

    def encode(self, obs: Tensor) -> Tensor:
        return obs

    def with_features(self, batch: Batch) -> Batch:
        seen = self.advised.seen
        return self.own.with_features(
            batch.replace(obs=seen(batch.obs), next_obs=seen(batch.next_obs))
        )

    def q(self, obs: Tensor) -> Tensor:
        advised, own = self.advised, self.own
        return advised.library.q(advised.encode(obs)).maximum(own.q(own.encode(advised.seen(obs))))

    def start_own(self) -> None:
        """Untrained values of zero would outbid every policy whose values are negative."""
        self.advised.library.copy_values(self.own)

    def policy_actions(self, obs: Tensor) -> Tensor:
        """What each of the library's policies would do."""
        return self.advised.advice(obs)

    def exploit(self, obs: Tensor) -> Tensor:
        return self.q(obs).argmax(-1, keepdim=True).float()

    def export(self, seed: int) -> dict[str, Any]:
        return acting_on([*self.advised.library.members(seed), self.own.export(seed)["q"]])


class BoxImproved(Improved):
    """Chooses among the policies' own actions. The new actor is the library's last policy.

    Its critic stays out, since twin minima and entropy bonuses make it incomparable.
    """

    def start_own(self) -> None:
        """The actor has been copied or cloned before."""

    def policy_actions(self, obs: Tensor) -> Tensor:
        own = self.own.exploit(self.advised.seen(obs))
        return torch.cat([self.advised.advice(obs), own[:, :, None]], 2)

    def best(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        """The best candidate, and whether it is the new actor's."""
        library: Any = self.advised.library
        candidates = self.policy_actions(obs)[:, :, library.consulted]
        psi = library.psi_among(self.advised.encode(obs), candidates)
        index = library.improved(psi).argmax(-1, keepdim=True)
        return _pick(candidates, index), index == candidates.shape[2] - 1

    def exploit(self, obs: Tensor) -> Tensor:
        return self.best(obs)[0]

    def export(self, seed: int) -> dict[str, Any]:
        library = self.advised.library
        policies = [*self.advised.teachers, self.own.export(seed)["policy"]][library.consulted]
        q = library.export(seed)["q"]
        return {"policy": BestCandidatePolicy(policies, q), "q": q}


class BestOrOwn(Behaviour):
    """The best candidate. The new actor explores as ever, and gets a share of steps regardless."""

    def __init__(self, agent: Agent, model: BoxImproved, share: float) -> None:
        super().__init__()
        self.own, self.model, self.share = agent.behaviour, model, share
        self.noise = agent.stack.noise("own turns", "uniform", agent.envs, 1)

    def decide(self, obs: Tensor, time: Tensor) -> dict[str, Tensor]:
        best, is_own = self.model.best(obs)
        own = self.own.decide(self.model.advised.seen(obs), time)["action"]
        return {"action": torch.where(is_own | (self.noise() < self.share), own, best)}


class _SeenNormalization(Normalization):
    def learn(self) -> None:
        width = self.encoder.mean.shape[-1]
        self.encoder.observe(self.ring.latest(self.slots).obs[..., :width])


def _normalize_without_advice(agent: Agent, encoder: Encoder, name: str = "normalization") -> None:
    if "normalization" in agent.learners:
        old: Any = agent.learners["normalization"]
        agent.learners[name] = _SeenNormalization(encoder, old.ring, agent.envs, old.slots)


def improving(context: Context, agent: Agent, advised: Advised) -> Agent:
    """Make the backbone's agent act on the library too."""
    stack = context.stack
    _normalize_without_advice(agent, agent.model.encoder)
    if isinstance(explorer := agent.behaviour, EpsilonGreedy):
        agent.model = explorer.model = Improved(stack, advised, agent.model)  # type: ignore[assignment]
    else:
        agent.model = model = BoxImproved(stack, advised, agent.model)
        agent.behaviour = BestOrOwn(agent, model, context.config.own_share)
    if isinstance(latest := agent.data, LatestStep):
        learner: Any = agent.learners["backbone"]
        learner.sample = lambda: agent.model.with_features(agent.relabel(latest.step))
    return agent


def _evaluation(context: Context, advised: Advised) -> Phase:
    """Learn the teachers' ψ in the sources."""
    library, config, count = advised.library, context.config, len(advised.teachers)
    wanted = bootstrapped(library, next_actions=lambda batch: advised.advice(batch.next_obs))
    steps = fitting(context, library, wanted)
    agent = library_agent(context, advised, steps, config.source_steps * count, count)
    choices = context.stack.tensor(range(context.stack.actions.count))

    def offers(obs: Tensor) -> Tensor:
        advice = advised.advice(obs)
        return (advice == choices).float() if advised.actions.discrete else advice

    agent.behaviour = TakingTurns(agent, config, offers)
    agent.learners["weights"] = Regression(agent, advised, library, config.ridge)
    _normalize_without_advice(agent, library.encoder)
    return beginning(all_sources(context, agent), lambda: library.current.fill_(True))


def actor_shape(teacher: Bundle, backbone: str) -> dict[str, Any]:
    """The settings under which a continuous backbone's actor can copy the teacher."""
    return teacher_shape(teacher, backbone) if backbone in CONTINUOUS else {}


def _newcomer(context: Context) -> tuple[Agent, list[Phase]]:
    """The backbone, and any phase that its actor needs to start as the first teacher.

    One step of a random actor is hard to tell from a teacher's by value, yet many ruin a gait.
    """
    if context.stack.actions.discrete:
        return backbone_for(context), []
    agent = warm_backbone(context, context.knowledge)
    copied = copy_teacher(context, agent.model)
    agent.steps["targets"].catch_up()
    # Cloning reads the agent's model only later, when that has been wrapped.
    return agent, cloning_phase(context, copy.copy(agent), copied | {"values"})


def improve_on_teachers(context: Context, name: str, consulted: slice) -> list[Phase]:
    """Evaluate the teachers by successor features, in the sources and on through the target."""
    stack, terms = context.stack, context.stack.task.reward_features
    refuse_hindsight(context)
    # The first comes last, where the new policy copies it from.
    teachers = [teacher.policy for teacher in reversed(context.teachers)]
    count, kind = len(teachers), Library if stack.actions.discrete else BoxLibrary
    learned = kind(stack, context.settings, count, terms)
    digest = zlib.crc32(str([each.original.fingerprint for each in context.teachers]).encode())
    learned.teachers = nn.Buffer(stack.zeros(1, dtype=torch.int64) + digest)
    kept = kept_arrays(context, name, "reward")
    recalled = kept.get("teachers") == digest and recall(context, name, learned)

    library = kind(stack, context.settings, count + (kind is BoxLibrary), terms)
    library.consulted, advised = consulted, Advised(stack, library, teachers)
    agent, cloning = _newcomer(context)
    improving(context, agent, advised)
    _normalize_without_advice(agent, library.encoder, "library normalization")
    model: Any = agent.model
    wanted = bootstrapped(library, next_actions=lambda batch: model.policy_actions(batch.next_obs))
    agent.learners["successors"] = beside(agent, advised, fitting(context, library, wanted))
    weigh = target_weights(context, agent, advised, library)
    keep(agent, name, learned)
    inherit = partial(library.take_over, learned, count)
    start = inherit, weigh, model.start_own, library.release_constants
    target = beginning(context.on_target(agent), *start)
    phases = [] if recalled else [_evaluation(context, Advised(stack, learned, teachers))]
    return [*phases, *cloning, target]
