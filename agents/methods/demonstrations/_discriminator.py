"""D(s, a), the probability that a step is the expert's, learned beside any backbone."""

from collections.abc import Callable
from typing import Any, Literal, cast

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from agents.backbones.linear import LinearModel
from agents.backbones.temporal_difference import LatestStep
from agents.core.agent import Agent, Learner
from agents.core.batch import Batch, Layout
from agents.core.dataset import Dataset
from agents.core.layers import Net
from agents.core.learners import Descent, Term, Update
from agents.core.optimizer import Adam
from agents.core.part import Part, filler
from agents.core.replay import Ring
from agents.core.stack import Stack
from agents.methods.demonstrations._standardized import PairEncoder, settled_fields
from agents.methods.demos import DemonstrationSettings, demonstrations, source_demonstrations
from agents.methods.method import Context

_LARGEST_LOGIT = 10.0
_NETWORK_RATE, _TABLE_RATE = 1e-3, 0.1
_RECENT_STEPS = 1000
_FORGONE_STEPS = 10  # An end is a success if it pays as much as so many further steps would.


class DiscriminatorSettings(DemonstrationSettings):
    discriminator_hidden: tuple[PositiveInt, ...] = Field((64, 64), description="Of a network")
    discriminator_rate: float | None = Field(
        None, ge=0, description="Adam's step size; None: 0.001 for a network, 0.1 for a table"
    )
    discriminator_every: int = Field(64, gt=0, description="Env steps between its updates")
    discriminator_batch: int = Field(128, gt=0, description="Steps of each side in an update")
    gradient_penalty: float = Field(1.0, ge=0, description="Keeps a network's slope near 1")


class AdversarialSettings(DiscriminatorSettings):
    imitation_reward: Literal["auto", "bonus", "cost", "odds"] = Field(
        "auto",
        description="−log(1−D), log D or their sum; auto: cost if the demonstrator seeks an end",
    )


def classification_loss(expert_logit: Tensor, agent_logit: Tensor) -> Tensor:
    """−log D(expert) − log(1 − D(agent)) (Ho and Ermon 2016, equation 17, with D reversed)."""
    return functional.softplus(-expert_logit) + functional.softplus(agent_logit)


def slope_penalty(function: Callable[..., Tensor], share: Tensor, *ends: Tensor) -> Tensor:
    """(‖∇f‖ − 1)² between two samples, for each input's pair of `ends` (Gulrajani et al. 2017)."""
    pairs = zip(ends[::2], ends[1::2], strict=True)
    inputs = [(one + share * (other - one)).requires_grad_() for one, other in pairs]
    slopes = torch.autograd.grad(function(*inputs).sum(), inputs, create_graph=True)
    return ((torch.cat(slopes, -1).square().sum(-1) + 1e-12).sqrt() - 1).square()


class Visits(Learner):
    """Samples the steps that a ring holds. Its turn must come before that of its readers."""

    def __init__(self, stack: Stack, ring: Ring, batch: int, every: int) -> None:
        super().__init__(every)
        self.ring, self.noise = ring, stack.noise("visits", "fine", batch)
        self.rows = nn.Buffer(stack.tensor(0.0, torch.float64))
        self._set_rows = filler(self.rows)
        self.seeds = stack.tensor(range(stack.size), torch.int64)[:, None]

    def learn(self) -> None:
        self._set_rows(self.ring.filled * self.ring.lanes)

    def sample(self) -> Batch:
        table = self.ring.table.flatten(1, 2)
        rows = (self.noise() * self.rows).long() + self.seeds * table.shape[1]
        picked = table.flatten(0, 1).index_select(0, rows.flatten())
        return self.ring.layout.fields(picked.view(*rows.shape, -1))


class Remembering(Learner):
    """Keeps the recent steps of a backbone that stores only its latest."""

    def __init__(self, agent: Agent) -> None:
        super().__init__(every=agent.envs)
        self.agent = agent
        self.ring = Ring(agent.stack, -(-_RECENT_STEPS // agent.envs), agent.envs)
        self.ring.allocate(Layout({name: agent.layout.widths[name] for name in ("obs", "action")}))
        self.kept = self.ring.layout.fields(self.ring.table.numpy())

    def learn(self) -> None:
        ring, kept, latest = self.ring, self.kept, cast(LatestStep, self.agent.data).step
        slot = ring.added % ring.capacity
        kept.obs[:, slot], kept.action[:, slot] = latest.obs.numpy(), latest.action.numpy()
        ring.added += 1


class Discriminator(Part):
    """Gives the logit of D for stored observations and actions.

    It is a network, or beside a table or tile coding another of those.
    """

    def __init__(self, context: Context, agent: Agent) -> None:
        super().__init__()
        stack, self.config = context.stack, context.config
        self.inputs = PairEncoder(stack)
        self.linear = isinstance(agent.model, LinearModel)
        if self.linear:
            self.table = LinearModel(
                stack, context.settings.model_copy(update={"initial_value": 0.0})
            )
            self.inputs.encoder.normalizes = False
        else:
            hidden, extra = self.config.discriminator_hidden, stack.actions.count
            self.net = Net(stack, "discriminator", hidden, 1, "tanh", extra=extra)
        # A slope along pixels means little, and costs much.
        self.penalized = not (self.linear or stack.observations.image)

    def forward(self, obs: Tensor, action: Tensor) -> Tensor:
        if not self.linear:
            return self.net(*self.inputs(obs, action)).squeeze(-1)
        logits = self.table.q(obs.long().reshape(len(obs), -1, obs.shape[-1]))
        return logits.view(*obs.shape[:-1], -1).gather(-1, action.long()).squeeze(-1)

    def bonus(self, obs: Tensor, action: Tensor) -> Tensor:
        """−log(1 − D), which is positive, and so favours long episodes."""
        return functional.softplus(self(obs, action).clamp(-_LARGEST_LOGIT, _LARGEST_LOGIT))

    def cost(self, obs: Tensor, action: Tensor) -> Tensor:
        """log D, which is negative, and so favours short ones."""
        return -functional.softplus(-self(obs, action).clamp(-_LARGEST_LOGIT, _LARGEST_LOGIT))

    def odds(self, obs: Tensor, action: Tensor) -> Tensor:
        """log D − log(1 − D) (Fu et al. 2018)."""
        return self(obs, action).clamp(-_LARGEST_LOGIT, _LARGEST_LOGIT)

    def training_step(self, stack: Stack) -> Descent:
        """The step on a batch that holds an `expert` and an `agent` batch."""
        config = self.config
        share = stack.noise("gradient penalty", "uniform", config.discriminator_batch, 1)

        def classification(batch: Batch) -> Tensor:
            theirs, ours = batch.expert, batch.agent
            obs = torch.cat([theirs.obs, ours.obs], 1)
            return classification_loss(
                *self(obs, torch.cat([theirs.action, ours.action], 1)).chunk(2, 1)
            )

        def penalty(batch: Batch) -> Tensor:
            theirs, ours = (self.inputs(b.obs, b.action) for b in (batch.expert, batch.agent))
            ends = theirs[0], ours[0], theirs[1], ours[1]
            return config.gradient_penalty * slope_penalty(self.net, share(), *ends)

        terms: dict[str, Term] = {"classification": classification}
        if self.penalized and config.gradient_penalty:
            terms["slope"] = penalty
        usual = _TABLE_RATE / self.table.width if self.linear else _NETWORK_RATE
        rate = usual if config.discriminator_rate is None else config.discriminator_rate
        return Descent(stack, Adam(self.parameters(), rate), None, terms)


def add_discriminator(
    context: Context, agent: Agent, discriminator: Discriminator | None = None
) -> Discriminator:
    """Train `agent.discriminator` to tell `agent.demos` from the steps that the agent holds.

    Those are its rollout, its whole replay, or else its last thousand steps.
    """
    stack, config = context.stack, context.config
    batch, every = config.discriminator_batch, config.discriminator_every
    agent.discriminator = discriminator = discriminator or Discriminator(context, agent)
    if not hasattr(agent, "demos"):
        make = settled_fields(context, agent.model, discriminator.inputs.encoder)
        agent.demos = Dataset(stack, batch, make)
    demos: Any = agent.demos
    learners: dict[str, Any] = {}
    if not isinstance(ring := agent.data, Ring):
        learners["remembering"] = Remembering(agent)
        ring = learners["remembering"].ring
    learners["visits"] = visits = Visits(stack, ring, batch, every)
    learners["discriminator"] = Update(
        stack,
        lambda: Batch(expert=demos.sample(), agent=visits.sample()),
        {"discriminator": discriminator.training_step(stack)},
        every=every,
    )
    learn_first(agent, learners)
    return discriminator


def learn_first(agent: Agent, learners: dict[str, Any]) -> None:
    """Put these learners before the agent's own, which then see their latest rewards."""
    ordered = learners | dict(agent.learners.items())
    agent.learners.clear()
    agent.learners.update(ordered)


def imitation_reward(context: Context, discriminator: Discriminator) -> Callable[[Batch], Tensor]:
    """The form that the settings ask for. Where success ends an episode, a bonus would avert it."""
    form = context.config.imitation_reward
    if form == "auto":
        form = "cost" if _seeks_an_end(context) else "bonus"
    return lambda batch: getattr(discriminator, form)(batch.obs, batch.action)


def _seeks_an_end(context: Context) -> bool:
    """Whether most demonstrations terminate, by success and not by a fall."""
    demos = source_demonstrations(context)
    ending = demos.terminated
    if ending.sum() <= len(demos.ends) / 2:
        return False
    rewards = demonstrations(context).rewards if demos.rewards is None else demos.rewards
    if rewards is None:
        raise ValueError(
            "most demonstrations terminate, and have no rewards to tell success from failure; set "
            "imitation_reward='cost' if episodes should end soon, or 'bonus' if they should last"
        )
    going_on = rewards[~ending].sum() / max(1, (~ending).sum())
    return bool(rewards[ending].mean() >= _FORGONE_STEPS * going_on)
