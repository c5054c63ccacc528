"""Early in training, hold the critic to the belief that the demonstrator is the better policy."""

from typing import Any

from pydantic import Field
from torch import Tensor, nn

from agents.core.agent import Phase
from agents.core.batch import Batch
from agents.core.dataset import Dataset
from agents.core.learners import Descent
from agents.methods.demonstrations._replay_stages import on_reach
from agents.methods.demos import DemonstrationSettings, demonstration_fields
from agents.methods.method import Context, Method


class ValuePretrainSettings(DemonstrationSettings):
    critic_weight: float = Field(1.0, ge=0, description="λ of the critic's penalty")
    actor_weight: float = Field(1.0, ge=0, description="λ of the advantage in the actor's loss")
    pretrain_share: float = Field(0.3, gt=0, le=1, description="Share of the updates with both")
    demonstration_batch: int = Field(64, gt=0, description="Samples behind the mean advantage")


def value_pretrain(context: Context) -> list[Phase]:
    agent, stack, config = context.backbone(), context.stack, context.config
    model: Any = agent.model
    fields = demonstration_fields(context, model)
    pairs = {name: fields[name] for name in ("obs", "action")}
    agent.demos = demos = Dataset(stack, config.demonstration_batch, lambda seed: pairs)

    def advantage(q: Any) -> Tensor:
        """The mean of Q(s_E, a_E) − Q(s_E, π(s_E)) (Zhang and Ma 2018), on a trailing axis."""
        shown = demos.sample()
        features = model.encode(shown.obs)
        gap = q(features, shown.action) - q(features, model.actor(features).mode())
        return gap.mean(-1, keepdim=True)

    def critic_penalty(batch: Batch) -> Tensor:
        return config.critic_weight * (-advantage(model.critic)).relu().sum(1)

    def actor_penalty(batch: Batch) -> Tensor:
        return config.actor_weight * advantage(model.critic.first)

    update: Any = agent.learners["backbone"]
    rounds = max(0, stack.steps - update.start) // update.every
    until = round(config.pretrain_share * rounds * update.repeats)
    early = {}
    for name, penalty in (("critic", critic_penalty), ("actor", actor_penalty)):
        late = update.steps[name]
        terms = late.terms | {"demonstrations": penalty}
        early[f"early_{name}"] = step = Descent(
            stack, late.optimizer, late.prepare, terms, late.every
        )
        step.stop = late.start = until
    update.steps = nn.ModuleDict(early | dict(update.steps.items()))
    return [context.on_target(agent)]


VALUE_PRETRAIN = Method(
    name="value_pretrain",
    paper="Zhang and Ma 2018",
    knowledge=("demonstrations",),
    backbones=("ddpg", "td3", "sac"),
    phases=value_pretrain,
    settings=ValuePretrainSettings,
    summary="Early on, the critic must not rate the actor above the demonstrator.",
    differences=("T", "μ0", "τ"),
    deviations="The DDPG form only, as there is no ACER backbone. The advantage is an undiscounted "
    "mean over a batch. The losses and λ follow secondary sources.",
    cost="While the penalties are on, the actor and the critic also score the demonstrated states, "
    "the critic at two actions each.",
    showcase=on_reach(
        "gear",
        "ddpg",
        {"demonstration_noise": 0.0},
        off={"critic_weight": 0, "actor_weight": 0},
        env={"level": "medium"},
        trials=[
            {"learning_rate": rate, "action_noise": 0.4, "pretrain_share": share}
            for rate in (1e-3, 3e-3)
            for share in (0.3, 1.0)
        ],
        note="Tuning kept the penalties on for the whole run. Under wind, and with them on for 30% "
        "of it, the gain was not clear: a flat critic also meets the constraint.",
    ),
)
