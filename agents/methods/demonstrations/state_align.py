"""State alignment: visit the demonstrated states, by whatever actions lead there in the target."""

import math
import zlib
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from agents.core.agent import Agent, Phase
from agents.core.batch import Batch
from agents.core.behaviours import Uniform
from agents.core.dataset import Dataset
from agents.core.distributions import Gaussian
from agents.core.layers import Net
from agents.core.learners import Descent, Term, Update
from agents.core.optimizer import Adam
from agents.core.part import Part
from agents.core.replay import Ring
from agents.core.spaces import Actions, Observations
from agents.methods.demonstrations._clone import cloning_step, offline_phase, set_spread
from agents.methods.demonstrations._discriminator import Visits, learn_first, slope_penalty
from agents.methods.demonstrations._reach_stage import rewired
from agents.methods.demonstrations._standardized import settled_fields, survey
from agents.methods.demos import DemonstrationSettings, demonstration_fields
from agents.methods.keeping import keep, recall
from agents.methods.method import Context, Method
from agents.methods.warm_start import warm_start
from tlenvs import Bundle, Pair
from tlenvs.knowledge import Arrays

_BATCH = 128
_OFFLINE_RATE, _ONLINE_RATE = 3e-3, 5e-4


class StateAlignSettings(DemonstrationSettings):
    model_hidden: tuple[PositiveInt, ...] = Field((64, 64), description="Of the added networks")
    latents: int = Field(32, gt=0, description="Size of the VAE's code")
    vae_weight: float = Field(0.005, ge=0, description="β, on the code's KL divergence")
    pretrain_updates: int = Field(
        2000, gt=0, description="Of the VAE, inverse model and actor each"
    )
    probing_share: float = Field(0.1, gt=0, lt=1, description="Of the budget, for random actions")
    prior_weight: float = Field(0.1, ge=0, description="Of KL(π ‖ prior); 0 leaves the prior out")
    prior_spread: float = Field(0.3, gt=0, description="The prior's σ, in half-ranges")
    alignment_weight: float = Field(0.1, ge=0, description="Scale of the Wasserstein reward")
    models_every: int = Field(64, gt=0, description="Env steps between updates of the added models")
    critic_warmup: int = Field(2000, ge=0, description="Steps of learning before the actor moves")


class NextState(Part):
    """A β-VAE from a state to the demonstrator's next, which also draws stray states back."""

    def __init__(self, context: Context, encoder: nn.Module) -> None:
        super().__init__()
        stack, config = context.stack, context.config
        self.encoder, self.weight = encoder, config.vae_weight
        hidden, latents, width = config.model_hidden[:1], config.latents, stack.observations.width
        self.code = Net(stack, "state code", hidden, 2 * latents, "relu")
        self.decode = Net(stack, "next state", hidden, width, "relu", inputs=latents)

    def forward(self, features: Tensor) -> Tensor:
        return self.decode(self.code(features).chunk(2, -1)[0])

    def loss(self, batch: Batch, noise: Tensor) -> Tensor:
        mean, log_std = self.code(self.encoder(batch.obs)).chunk(2, -1)
        log_std = log_std.clamp(-10.0, 2.0)
        error = self.decode(mean + log_std.exp() * noise) - self.encoder(batch.next_obs)
        divergence = 0.5 * (mean.square() + (2 * log_std).exp() - 1) - log_std
        return error.square().sum(-1) + self.weight * divergence.sum(-1)


class Alignment(Part):
    """Local alignment by an action prior, and global alignment by a Wasserstein critic f."""

    def __init__(self, context: Context, agent: Agent) -> None:
        super().__init__()
        stack, self.config = context.stack, context.config
        hidden, width = self.config.model_hidden, stack.observations.width
        self.encode = agent.model.encode
        self.range: Any = agent.model.actor.range  # type: ignore[union-attr]
        self.next_state = NextState(context, agent.model.encoder)
        self.inverse = Net(stack, "inverse", hidden, stack.actions.width, "relu", extra=width)
        self.critic = Net(stack, "wasserstein", hidden, 1, "tanh")
        self.stride = nn.Buffer(stack.zeros(1, width) + 1)  # A typical change of each feature.
        self.share = stack.noise("gradient penalty", "uniform", _BATCH, 1)

    def prior(self, features: Tensor) -> Tensor:
        """The unit action that leads to the demonstrator's next state."""
        change = (self.next_state(features) - features) / self.stride
        return self.inverse(features, change).clamp(-1.0, 1.0).detach()

    def prior_loss(self, batch: Batch) -> Tensor:
        mean = self.prior(batch.features)
        prior = Gaussian(
            mean, torch.full_like(mean, math.log(self.config.prior_spread)), self.range
        )
        return self.config.prior_weight * prior.divergence_from(batch.policy)

    def inverse_loss(self, steps: Batch) -> Tensor:
        features = self.encode(steps.obs)
        found = self.inverse(features, (self.encode(steps.next_obs) - features) / self.stride)
        return (found - self.range.to_unit(steps.action)).square().sum(-1)

    def critic_loss(self, batch: Batch) -> Tensor:
        theirs, ours = self.encode(batch.expert.next_obs), self.encode(batch.agent.next_obs)
        gap = (self.critic(ours) - self.critic(theirs))[..., 0]
        return gap + 10 * slope_penalty(self.critic, self.share(), theirs, ours)

    def reward(self, batch: Batch, expert: Batch) -> Tensor:
        """f(s′) − E_expert f (Liu et al. 2020)."""
        usual = self.critic(self.encode(expert.next_obs)).mean(1, keepdim=True)
        found = self.critic(self.encode(batch.next_obs))[..., 0]
        return self.config.alignment_weight * (found - usual)

    def measure_stride(self, probed: Batch) -> None:
        change = (self.encode(probed.next_obs) - self.encode(probed.obs)).flatten(1, 2)
        typical = change.square().mean(1, keepdim=True)
        # The VAE's error on an entry that never moves, such as a goal, must not be magnified.
        self.stride.copy_(torch.where(typical > 0, (typical + 1e-6).sqrt(), 1.0))


def state_align(context: Context) -> list[Phase]:
    stack, config = context.stack, context.config
    agent = context.backbone(normalize=True)
    make = settled_fields(context, agent.model, agent.model.encoder)
    agent.demos = demos = Dataset(stack, _BATCH, make)
    agent.alignment = alignment = Alignment(context, agent)
    agent.relabels.append(
        lambda batch: batch.replace(reward=alignment.reward(batch, survey(demos)))
    )

    visits = Visits(stack, agent.data, _BATCH, config.models_every)  # type: ignore[arg-type]
    steps = {"wasserstein": _descent(context, alignment.critic, alignment.critic_loss, False)}
    phases: list[Phase] = []
    samples = {"expert": demos.sample, "agent": visits.sample}
    if config.prior_weight:
        phases, samples["probed"] = _prior_phases(context, agent, alignment)
        steps["inverse"] = _descent(
            context,
            alignment.inverse,
            lambda batch: (
                alignment.inverse_loss(batch.agent) + alignment.inverse_loss(batch.probed)
            ),
            False,
        )
        agent.steps["actor"].terms["prior"] = alignment.prior_loss
    models = Update(
        stack,
        lambda: Batch(**{name: draw() for name, draw in samples.items()}),
        steps,
        every=visits.every,
    )
    learn_first(agent, {"visits": visits, "models": models})
    left = stack.steps - sum(phase.target_cost for phase in phases)
    if left <= 0:
        raise ValueError("probing would take the whole budget; lower probing_share or envs")
    return [*phases, context.on_target(agent, left)]


def _prior_phases(context: Context, agent: Agent, alignment: Alignment) -> tuple[list[Phase], Any]:
    """Learn the VAE, probe the target, learn its inverse dynamics, and clone the prior.

    Also gives what samples the probing steps.
    """
    stack, config, envs, demos = context.stack, context.config, agent.envs, agent.demos
    assert isinstance(demos, Dataset)
    phases, updates, vae = [], config.pretrain_updates, alignment.next_state
    if not _reused(context, agent, vae):
        noise = stack.noise("code", "normal", _BATCH, config.latents)
        fit = _descent(context, vae, lambda batch: vae.loss(batch, noise()), True)
        phases.append(offline_phase("next state", agent, demos.sample, {"vae": fit}, updates))

    ring = Ring(stack, math.ceil(config.probing_share * stack.steps / envs), envs)
    prober = Agent(stack, agent.model, Uniform(stack, envs), ring, envs, agent.gamma)
    prober.demos = demos
    prober.learners["visits"] = probed = Visits(stack, ring, _BATCH, envs)
    phases.append(context.on_target(prober, ring.capacity * envs, "probing"))
    fit = _descent(context, alignment.inverse, alignment.inverse_loss, True)
    inverting = offline_phase("inverse dynamics", agent, probed.sample, {"inverse": fit}, updates)
    phases.append(replace(inverting, begin=lambda: alignment.measure_stride(ring.everything())))

    def lessons() -> Batch:
        obs = demos.sample().obs
        return Batch(
            obs=obs, action=alignment.range.from_unit(alignment.prior(alignment.encode(obs)))
        )

    set_spread(agent.model.actor, config.prior_spread)  # type: ignore[arg-type]
    warm_start(agent, config.critic_warmup)
    fit = cloning_step(agent, _OFFLINE_RATE, anneal=True)
    return [*phases, offline_phase("prior", agent, lessons, {"actor": fit}, updates)], probed.sample


def _reused(context: Context, agent: Agent, vae: NextState) -> bool:
    """Keep the VAE, and fill it from an earlier run's if that saw the same demonstrations."""
    digest = zlib.crc32(demonstration_fields(context, agent.model)["obs"].tobytes())
    keep(agent, "state_align", vae)
    agent.kept["state_align_data"] = lambda seed: Arrays.of({"digest": np.array([digest])})
    before: Any = context.earlier and context.earlier.extras.get("state_align_data")
    is_same = before is not None and before.to_dict()["digest"][0] == digest
    return is_same and recall(context, "state_align", vae, same=())


def _descent(context: Context, module: nn.Module, loss: Term, offline: bool) -> Descent:
    stack = context.stack
    rate, clock = (_OFFLINE_RATE, stack.clock) if offline else (_ONLINE_RATE, None)
    return Descent(stack, Adam(module.parameters(), rate, anneal_on=clock), None, {"fit": loss})


def _needs_vectors(pair: Pair, teachers: tuple[Bundle, ...], backbone: str) -> str | None:
    seen, actions = Observations(teachers[0].observation_space), Actions(teachers[0].action_space)
    if seen.image or seen.states or actions.discrete or not actions.bounded:
        return "it needs observations that are vectors of numbers, and bounded Box actions"
    return None


STATE_ALIGN = Method(
    name="state_align",
    paper="Liu, Ling, Mu and Su 2020",
    knowledge=("demonstrations",),
    backbones=("ppo", "a2c", "trpo"),
    phases=state_align,
    settings=StateAlignSettings,
    requires=_needs_vectors,
    summary="Follows the demonstrated states by the target's inverse dynamics, not their actions.",
    differences=("T", "A"),
    deviations="The inverse model starts on random actions, where the authors' code probes with a "
    "clone, and those stay in its later batches. The prior's weight and spread are this project's.",
    cost="It trains two more networks, one under a gradient penalty, and runs the VAE and the "
    "inverse model on every minibatch.",
    showcase=rewired(
        off={"prior_weight": 0, "alignment_weight": 0},
        trials=[
            {
                "pretrain_updates": 500,
                "model_hidden": [32, 32],
                "latents": 8,
                "prior_weight": 1,
                "probing_share": 0.05,
            }
        ],
    ),
)
