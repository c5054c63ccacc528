"""APID: policy iteration in which each demonstrated action must beat the others by a margin."""

from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import Field

from agents.backbones.least_squares import BatchSettings, Samples, design, solver
from agents.core.agent import Phase
from agents.methods.demonstrations._iteration import Labels, slippery_rooms, solving_by
from agents.methods.demos import DemonstrationSettings
from agents.methods.method import Context, Method

_DUAL_STEPS = 300


class ApidSettings(DemonstrationSettings):
    label_weight: float = Field(0.1, ge=0, description="α: of the hinge against the Bellman error")
    most_labels: int = Field(200, gt=0, description="Distinct demonstrated pairs that are kept")


def within_budget(values: np.ndarray, budget: np.ndarray) -> np.ndarray:
    """The nearest rows that are not negative and sum to at most their budget."""
    ranked = -np.sort(-values, axis=1)
    excess = (ranked.cumsum(1) - budget[:, None]) / np.arange(1, values.shape[1] + 1)
    return np.maximum(values - excess.max(1, keepdims=True, initial=0), 0)


def hinge_forces(coupling: np.ndarray, shortfall: np.ndarray, budget: np.ndarray) -> np.ndarray:
    """The hinge's dual: μ maximising μ·shortfall − ½μᵀ·coupling·μ within each label's budget."""
    steps = 1 / np.abs(coupling).sum(1).reshape(shortfall.shape).max(1, keepdims=True)
    forces = ahead = np.zeros_like(shortfall)
    for count in range(_DUAL_STEPS):  # Accelerated projected gradient ascent.
        slope = shortfall - (coupling @ ahead.ravel()).reshape(shortfall.shape)
        before, forces = forces, within_budget(ahead + steps * slope, budget)
        if np.abs(forces - ahead).max() <= 1e-4 * forces.max():
            break
        ahead = forces + count / (count + 3) * (forces - before)
    return forces.ravel()


def constrained_iteration(
    labels: Labels,
    weight: float,
    samples: Samples,
    weights: np.ndarray,
    prior: np.ndarray,
    settings: BatchSettings,
) -> np.ndarray:
    """With π fixed, minimise the mean squared projected Bellman error plus α times the mean of
    [1 − Q(s, a_E) + max_{a ≠ a_E} Q(s, a)]₊; go greedy; repeat (Kim et al. 2013)."""
    used = np.unique(np.vstack([samples.active, samples.next_active, labels.active]))
    samples = replace(
        samples,
        active=used.searchsorted(samples.active),
        next_active=used.searchsorted(samples.next_active),
    )
    own, start = weights[used], prior.reshape(weights.shape)[used].ravel()
    rivals = own.shape[1] - 1
    labelled, wanted = (
        used.searchsorted(labels.active).repeat(rivals, 0),
        labels.action.repeat(rivals),
    )
    others = (wanted + np.resize(np.arange(rivals), len(wanted)) + 1) % own.shape[1]
    margins = design(labelled, wanted, own.shape) - design(labelled, others, own.shape)
    features = design(samples.active, samples.action, own.shape)
    gram, right = features.T @ features, features.T @ samples.reward + settings.ridge * start
    tried: set[bytes] = set()
    for _ in range(settings.iterations):
        policy = samples.next_q(own).argmax(1)
        if policy.tobytes() in tried:
            break
        tried.add(policy.tobytes())
        ahead = design(samples.next_active, policy, own.shape) * samples.discount[:, None]
        solve = solver(gram - features.T @ ahead, settings.ridge)
        flat = solve(right)
        if weight and rivals:
            # Moving the LSTD solution by `solve(push)` costs pushᵀ(gram + ridge)⁻¹push / n.
            pulls = solve(margins.T.toarray(), "T")
            pushes = max(1, len(policy)) / 2 * (gram @ pulls + settings.ridge * pulls)
            shortfall = (1 - margins @ flat).reshape(-1, rivals)
            flat += solve(pushes @ hinge_forces(pulls.T @ pushes, shortfall, weight * labels.share))
        own = flat.reshape(own.shape)
    weights[used] = own
    return weights


def apid(context: Context) -> list[Phase]:
    agent, config = context.backbone(), context.config
    labels = Labels.of(context, agent)
    if len(labels.share) > config.most_labels:
        kept = np.random.default_rng(0).choice(len(labels.share), config.most_labels, replace=False)
        share = labels.share[kept]
        labels = Labels(labels.active[kept], labels.action[kept], share / share.sum())
    agent.bends_values = config.label_weight > 0
    return solving_by(context, agent, partial(constrained_iteration, labels, config.label_weight))


APID = Method(
    name="apid",
    paper="Kim, Farahmand, Pineau and Precup 2013",
    summary="Evaluates each policy on the agent's own steps, under soft constraints that each "
    "demonstrated action beats the others by 1.",
    knowledge=("demonstrations",),
    backbones=("lspi",),
    phases=apid,
    settings=ApidSettings,
    differences=("R", "T", "μ0", "τ"),
    deviations="The objective follows the survey and the paper's abstract, with the Bellman error "
    "projected as in LSTD and the backbone's ridge as regulariser. It is solved approximately, by "
    "gradient ascent on its dual. Of more than `most_labels` distinct labels it keeps a random so "
    "many.",
    cost="Each policy evaluation also solves a quadratic program over the labels.",
    showcase=slippery_rooms(
        off={"label_weight": 0},
        trials=[{"label_weight": weight, "epsilon_start": 0.1} for weight in (0.01, 0.1, 1.0)],
    ),
)
