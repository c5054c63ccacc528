"""Source values as advice on which action to prefer (Torrey, Walker, Shavlik and Maclin 2005)."""

from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from agents.backbones.least_squares import Samples, design, solver
from agents.backbones.linear import LinearModel
from agents.backbones.settings import Settings
from agents.core.agent import Agent, Annotation, Phase
from agents.core.batch import Batch
from agents.core.layers import to_numpy
from agents.core.learners import Effect
from agents.methods.mapping._steps import solve_by_seed
from agents.methods.method import Context, Method
from agents.methods.showcase import Showcase


class AdviceSettings(Settings):
    advice_weight: float = Field(1.0, ge=0, description="μ at the start")
    advice_until: float = Field(0.5, gt=0, description="Share of the run over which μ falls to 0")
    advice_margin: float = Field(0.1, gt=0, description="δ, in the target's reward units")
    advice_tie: float = Field(
        0.01, ge=0, lt=1, description="Share of a state's range of values that counts as a tie"
    )


def advised_actions(values: np.ndarray, tie: float) -> np.ndarray:
    """Which actions the source values most, whatever their offset and scale."""
    best = values.max(-1, keepdims=True)
    return values >= best - tie * (best - values.min(-1, keepdims=True))


def preferences(advised: Any) -> Any:
    """`[..., a, b]`: an equal share for each advised action a and other action b."""
    pairs = advised[..., :, None] * (1 - advised[..., None, :])
    return pairs / pairs.sum((-2, -1))[..., None, None].clip(1)


def shortfall(q: Any, margin: float) -> Any:
    """`[..., a, b]`: δ − Q(s, a) + Q(s, b), which advice wants to be at most zero."""
    return margin - q[..., :, None] + q[..., None, :]


def advice_loss(q: Tensor, advised: Tensor, margin: float) -> Tensor:
    return (preferences(advised) * shortfall(q, margin).relu()).sum((-2, -1))


def _add_to_each_update(context: Context, agent: Agent, weight: Any) -> None:
    """A step down the loss at the state just left, which stops where the advice is met."""
    model: Any = agent.model
    settings, margin = context.settings, context.config.advice_margin

    def follow(batch: Batch) -> None:
        shares, missing = preferences(batch.advised), shortfall(model.q(batch.features), margin)
        pushes = shares * torch.minimum(settings.learning_rate * weight(), missing.relu() / 2)
        change = (pushes.sum(-1) - pushes.sum(-2)) / (model.tilings * settings.envs)
        change = change[..., None, :].expand(*batch.features.shape, -1).flatten(1, 2)
        rows = batch.features.flatten(1)[..., None].expand_as(change)
        model.weights.detach().scatter_add_(1, rows, change)

    update: Any = agent.learners["backbone"]
    update.steps["advice"] = Effect(follow)


def advised_iteration(
    pull: np.ndarray,
    margin: float,
    samples: Samples,
    weights: np.ndarray,
    prior: np.ndarray,
    settings: Any,
) -> np.ndarray:
    """Fitted Q iteration in which `pull[step, a, b]` weighs each hinge beside the squared errors.

    Each fit bounds max(0, u) by (u + c)² / 4c, which touches it at the last fit's c = |u|.
    """
    rows, better, worse = pull.nonzero()
    # Steps in the same tiles get the same advice, so each hinge is kept once, with their weight.
    hinges, kinds = np.unique(
        np.c_[samples.active[rows], better, worse], axis=0, return_inverse=True
    )
    pulls = np.bincount(kinds.ravel(), pull[rows, better, worse], len(hinges))
    ahead, behind = (design(hinges[:, :-2], hinges[:, side], weights.shape) for side in (-2, -1))
    lead, taken = ahead - behind, design(samples.active, samples.action, weights.shape)
    squares = taken.T @ taken
    for _ in range(settings.iterations):
        targets = samples.reward + samples.discount * samples.next_q(weights).max(1)
        touch = np.maximum(abs(margin - lead @ weights.ravel()), margin / 100)
        stiff = lead.T * (pulls / (2 * touch))
        right = taken.T @ targets + settings.ridge * prior + stiff @ (margin + touch)
        weights = solver(squares + stiff @ lead, settings.ridge)(right).reshape(weights.shape)
    return weights


def _add_to_each_solution(context: Context, agent: Agent, weight: Any) -> None:
    ring: Any = agent.data

    def solve(seed: int, plain: Any, *problem: Any) -> np.ndarray:
        if not (now := float(weight())):
            return plain(*problem)
        pull = now * preferences(to_numpy(ring.everything().advised[seed].flatten(0, 1)))
        return advised_iteration(pull, context.config.advice_margin, *problem)

    solve_by_seed(agent, solve)


def phases(context: Context) -> list[Phase]:
    agent, stack, config = context.backbone(), context.stack, context.config
    values: Any = context.knowledge.q
    agent.annotations["advised"] = Annotation(
        stack.actions.count, lambda step: advised_actions(values.all(step.obs), config.advice_tie)
    )

    def weight() -> Tensor:
        return stack.clock.linear(config.advice_weight, 0, config.advice_until)

    pace: Any = agent.learners["backbone"]
    if config.advice_weight and config.advice_until * stack.steps <= max(pace.start, pace.every):
        raise ValueError("advice would fade before the first update; raise advice_until or steps")
    agent.bends_values = config.advice_weight > 0
    if not isinstance(agent.model, LinearModel):
        agent.steps["critic"].terms["advice"] = lambda batch: (
            weight() * advice_loss(batch.q, batch.advised, config.advice_margin)
        )
    elif agent.acts_before_learning:
        _add_to_each_update(context, agent, weight)
    else:
        _add_to_each_solution(context, agent, weight)
    return [context.on_target(agent)]


ADVICE = Method(
    "advice",
    "Torrey, Walker, Shavlik and Maclin 2005",
    ("q",),
    ("fqi", "q_learning", "sarsa", "dqn", "soft_q"),
    phases,
    AdviceSettings,
    summary="Asks that the actions which the source values most lead the others by a margin, until "
    "experience overrules that",
    deviations="Only the paper's abstract could be checked. The hinge joins the backbone's own "
    "regression at the states visited, where the paper solves a support-vector linear program over "
    "regions. μ falls linearly.",
    differences=("S", "A", "R"),
    cost="The teacher ranks the actions at every step, and under `fqi` each iteration factorises "
    "anew.",
    showcase=Showcase(
        "TLRooms-rewired-v0",
        "q_learning",
        3000,
        off={"advice_weight": 0},
        env={"shifts": [{"reward": {"weights": {"step": -1, "wall": -5, "goal": 10}}}]},
        grid={"learning_rate": [0.5, 1], "initial_value": [0, -5, -15]},
        trials=[
            {"advice_margin": 3, "advice_weight": 5, "advice_until": 1, "initial_value": value}
            for value in (0, -15)
        ]
        + [{"advice_margin": 1}, {}],
        note="The moves are permuted and the rewards ten times the source's. The teacher is "
        "optimal here, and the learner hears its advice only in states that it has visited.",
    ),
)
