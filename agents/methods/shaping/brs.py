"""Belief reward shaping, with a prior against the actions that the teacher does not take."""

import numpy as np
from gymnasium.spaces import Discrete
from pydantic import Field

from agents.backbones import BACKBONES
from agents.backbones.linear import LinearModel
from agents.backbones.settings import Settings
from agents.core.agent import Agent, Annotation, Collected, Phase
from agents.core.part import Part
from agents.methods.method import Context, Method
from agents.methods.shaping._advice import agreement, needs_discrete_actions
from agents.methods.shaping._stages import slippery_rooms
from tlenvs import Bundle, Pair
from tlenvs.shaping import believed_reward


class BRSSettings(Settings):
    prior_advised: float = Field(0.0, description="Believed reward of the teacher's action")
    prior_other: float = Field(-1.0, description="Believed reward of any other action")
    pseudo_count: float = Field(10.0, ge=0, description="Visits that the prior is worth")


class Beliefs(Part):
    """Each seed's visits and total reward, for each action in each state or tile."""

    remembered = ("visits", "totals")

    def __init__(self, context: Context, agent: Agent) -> None:
        super().__init__()
        stack, model = context.stack, agent.model
        self.config, self.agreement = context.config, agreement(context)
        self.perceive, self.actions = model.perceive, stack.actions
        self.tiled = not stack.observations.states
        cells = model.features if isinstance(model, LinearModel) else stack.observations.states or 0
        self.first_rows = np.arange(stack.size).repeat(agent.envs)[:, None] * cells
        self.visits, self.totals = np.zeros((2, stack.size * cells * stack.actions.count))

    def reward(self, step: Collected) -> np.ndarray:
        config, space = self.config, self.actions.space
        assert isinstance(space, Discrete)
        rows = self.first_rows + self.perceive(step.obs)
        cells = rows * self.actions.count + (step.action - space.start)[:, None]
        np.add.at(self.visits, cells, 1.0)
        if self.tiled:  # A tile's mean reward would blur, for good, what differs inside the tile.
            visits = self.visits[cells].mean(1)
            total = visits * step.reward
        else:
            np.add.at(self.totals, cells[:, 0], step.reward)
            visits, total = self.visits[cells[:, 0]], self.totals[cells[:, 0]]
        prior = np.where(self.agreement(step), config.prior_advised, config.prior_other)
        return believed_reward(prior, config.pseudo_count, total, visits)


def brs(context: Context) -> list[Phase]:
    agent = context.backbone()
    agent.beliefs = beliefs = Beliefs(context, agent)
    agent.annotations["believed"] = Annotation(None, beliefs.reward)
    agent.relabels.append(lambda batch: batch.replace(reward=batch.believed))
    return [context.on_target(agent)]


def countable(pair: Pair, teachers: tuple[Bundle, ...], backbone: str) -> str | None:
    if BACKBONES[backbone].deep and not isinstance(pair.target.observation_space, Discrete):
        return "it counts visits, so it needs Discrete observations or a backbone with tile coding"
    return needs_discrete_actions(pair, teachers, backbone)


BRS = Method(
    name="brs",
    paper="Marom and Rosman 2018",
    knowledge=("policy",),
    backbones=tuple(name for name, each in BACKBONES.items() if each.actions != "bounded"),
    phases=brs,
    settings=BRSSettings,
    deviations="The prior comes from the teacher's action. A belief is shared by all outcomes of "
    "a state and action. Under tile coding the step's own reward stands for the mean. A replayed "
    "step keeps the belief of its time. The formula was checked against third-party code, not "
    "the paper.",
    summary="Replaces each reward by its posterior mean, under a prior that penalises actions "
    "other than the teacher's and fades with visits.",
    differences=("R", "T", "μ0", "τ"),
    requires=countable,
    showcase=slippery_rooms(
        backbone="q_learning",
        off={"pseudo_count": 0},
        trials=[
            {"prior_advised": prior, "pseudo_count": count, "learning_rate": 0.9, "trace_decay": 0}
            for prior in (0, 0.1)
            for count in (10, 30)
        ],
    ),
)
