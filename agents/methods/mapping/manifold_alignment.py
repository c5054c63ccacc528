"""Transfer through unsupervised manifold alignment (Bou Ammar, Eaton, Ruvolo and Taylor 2015)."""

from dataclasses import replace
from functools import cache
from itertools import permutations
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import flatdim
from pydantic import Field

from agents.backbones.settings import Settings
from agents.core.agent import Annotation, Collected, Phase
from agents.core.batch import Batch
from agents.core.part import Part
from agents.core.randomness import stream
from agents.methods.mapping._maps import (
    fitted_maps,
    flat_actions,
    joining,
    keep_mapping,
    least_squares,
    linear_map,
    needs_vectors,
    spread,
)
from agents.methods.mapping._steps import Probes, Steps
from agents.methods.method import Context, Method
from agents.methods.showcase import Showcase
from tlenvs import Mapping

_MOST_STATES = 1000
# The kernel's width, in typical distances to the best match. Exact matches make it narrow.
_WIDTH = 5


class AlignmentSettings(Settings):
    probe_steps: int = Field(2000, ge=16, description="Random steps in each domain, to align on")
    neighbours: int = Field(4, ge=2, le=6, description="k of a local pattern; matching costs k!")
    cross_weight: float = Field(1000.0, gt=0, description="μ: matches over each domain's own shape")
    tracking_share: float = Field(0.3, ge=0, le=1, description="Share of the run spent tracking")


def pattern_distances(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """How unlike `[n, k + 1, k + 1]` distance matrices are: min ‖R − R′‖ over the k! orders.

    Wang and Mahadevan (2009) rescale each pair. That hides density, which is nearly all that
    independent samples show of their place, so here each domain is rescaled as a whole.
    """
    ours, theirs = (each / np.median(np.linalg.norm(each, axis=(1, 2))) for each in (ours, theirs))
    flat, overlap = ours.reshape(len(ours), -1), np.zeros((len(ours), len(theirs)))
    for order in permutations(range(1, ours.shape[1])):
        reordered = theirs[:, [0, *order]][:, :, [0, *order]].reshape(len(theirs), -1)
        np.maximum(overlap, flat @ reordered.T, out=overlap)
    squares = np.add.outer(*(np.square(each).sum((1, 2)) for each in (ours, theirs)))
    # Relative to their size, or the tightest clusters would get all the matches.
    return np.sqrt(np.maximum(1 - 2 * overlap / squares, 0))


def align(ours: np.ndarray, theirs: np.ndarray, k: int, cross_weight: float) -> list[np.ndarray]:
    """The affine weights to the source and to the target, from unpaired and distinct states.

    The lowest eigenvectors of ZᵀLZ·v = λ·ZᵀDZ·v project both onto one space, by A and A′.
    """
    from scipy.linalg import block_diag, eigh

    clouds = [cloud - cloud.mean(0) for cloud in (ours, theirs)]
    (patterns, graph), (other_patterns, other_graph) = (_neighbourhoods(c, k) for c in clouds)
    gaps = pattern_distances(patterns, other_patterns)
    matches = np.exp(
        -np.square(gaps / (_WIDTH * np.median(gaps.min(1)) + 1e-7 * gaps.mean() + 1e-300))
    )
    matches *= cross_weight * graph.sum() / matches.sum()
    joint = np.block([[graph, matches], [matches.T, other_graph]])
    bases = [_varying_directions(cloud) for cloud in clouds]
    data = block_diag(*(cloud @ basis for cloud, basis in zip(clouds, bases, strict=True)))
    degrees = joint.sum(1)
    laplacian = np.diag(degrees) - joint
    vectors = eigh(data.T @ laplacian @ data, data.T * degrees @ data)[1]
    lowest = vectors[:, : min(basis.shape[1] for basis in bases)]
    into = bases[0] @ lowest[: bases[0].shape[1]], bases[1] @ lowest[bases[0].shape[1] :]
    back, forth = into[1] @ np.linalg.pinv(into[0]), into[0] @ np.linalg.pinv(into[1])
    return [
        np.vstack([back, ours.mean(0) - theirs.mean(0) @ back]),
        np.vstack([forth, theirs.mean(0) - ours.mean(0) @ forth]),
    ]


def _neighbourhoods(states: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The distances among each state and its k nearest, and the graph that joins those."""
    gaps = np.linalg.norm(states[:, None] - states, axis=-1)
    nearest, graph = gaps.argsort(1)[:, : k + 1], np.zeros_like(gaps)
    np.put_along_axis(graph, nearest[:, 1:], 1.0, 1)
    return gaps[nearest[:, :, None], nearest[:, None]], np.maximum(graph, graph.T)


def _varying_directions(centred: np.ndarray) -> np.ndarray:
    """A whitening basis. Directions without spread would give eigenvalues of zero."""
    _, sizes, axes = np.linalg.svd(centred, full_matrices=False)
    kept = sizes > 1e-5 * sizes[0]
    return axes[kept].T / sizes[kept]


def learn_mapping(context: Context, probed: tuple[Steps, Steps], seed: int) -> Mapping:
    """The states' alignment, with the actions paired by what they do to aligned states."""
    config, domains = context.config, (context.pair.source, context.pair.target)
    rng = stream(seed, "aligned states")
    ours, theirs = (rng.permutation(np.unique(s.obs, axis=0))[:_MOST_STATES] for s in probed)
    if min(len(ours), len(theirs)) > config.neighbours:
        back, forth = align(ours, theirs, config.neighbours, config.cross_weight)
    else:  # Too few states to have a shape: each goes to the other domain's mean.
        back, forth = least_squares(theirs[:1], ours[:1]), least_squares(ours[:1], theirs[:1])
    actions, effects = [], []
    for domain, steps in zip(domains, probed, strict=True):
        flat = flat_actions(domain.action_space, steps.action)
        slopes = least_squares(np.hstack([steps.obs, flat]), steps.next_obs)[
            steps.obs.shape[1] : -1
        ]
        actions.append(flat[:_MOST_STATES])
        effects.append((actions[-1] - flat.mean(0)) @ slopes)
    alike = np.square((effects[0] @ forth[:-1])[:, None] - effects[1]).sum(-1).argmin(1)
    source, target = (domain.observation_space for domain in domains)
    return joining(
        context,
        linear_map(target, source, back),
        linear_map(source, target, forth),
        *fitted_maps(
            domains[0].action_space, domains[1].action_space, actions[0], actions[1][alike]
        ),
    )


class Shadows(Part):
    """Beside each target episode, the teacher's in the source, from the start that it maps to."""

    remembered = ("states", "fresh", "ended")

    def __init__(self, context: Context, probes: Probes) -> None:
        super().__init__()
        stack, self.teacher = context.stack, context.knowledge.original
        self.clock, self.share = stack.clock, context.config.tracking_share
        self.mapping = cache(lambda i: learn_mapping(context, probes.steps(i), stack.seeds[i]))
        self.units = cache(lambda: np.stack([spread(probes.steps(i)[1].obs) for i in self.seeds]))
        self.seeds, space = range(stack.size), context.pair.source.observation_space
        rows = stack.size * context.settings.envs
        self.states: Any = np.zeros((rows, flatdim(space)), space.dtype)
        self.fresh, self.ended = np.ones(rows, bool), np.zeros(rows, bool)

    @property
    def is_tracking(self) -> bool:
        return self.clock.steps < self.share * self.clock.budget

    def gap(self, step: Collected) -> np.ndarray:
        """How far each env now is from its mapped shadow, in spreads of the random states."""
        if not self.is_tracking:
            return np.zeros(len(self.fresh))
        if self.fresh.any():
            starts = self._mapped("obs_to_source", step.obs)
            self.states = np.where(self.fresh[:, None], starts, self.states)
            self.ended = self.ended & ~self.fresh
        outcome = self.teacher.dynamics.predict(self.states, self.teacher.policy(self.states))
        self.states = np.where(self.ended[:, None], self.states, outcome.next_observations)
        self.ended = self.ended | (False if outcome.terminated is None else outcome.terminated)
        self.fresh = step.terminated | step.truncated
        error = step.next_obs - self._mapped("obs_to_target", self.states)
        error = error.reshape(len(self.seeds), -1, error.shape[-1]) / self.units()[:, None]
        return np.sqrt(np.square(error).mean(-1)).ravel()

    def _mapped(self, direction: str, rows: np.ndarray) -> np.ndarray:
        shares = enumerate(rows.reshape(len(self.seeds), -1, rows.shape[-1]))
        return np.concatenate([getattr(self.mapping(i), direction)(own) for i, own in shares])


def phases(context: Context) -> list[Phase]:
    stack, share = context.stack, context.config.tracking_share
    probes = Probes(context, context.config.probe_steps)
    agent = context.backbone(steps=probes.left)
    agent.shadows = shadows = Shadows(context, probes)
    agent.annotations["gap"] = Annotation(None, shadows.gap)
    # An episode that ends keeps its gap for good, or falling over would be the best way to track.
    forever = 1 / max(1 - agent.gamma, 1 / (stack.task.horizon or 1000))

    # A rollout can outlast the tracking, so its steps are paid by when they were taken.
    if in_rollouts := "rollouts" in agent.learners:
        agent.annotations["tracked"] = Annotation(
            None, lambda step: np.full(len(step.reward), shadows.is_tracking)
        )
    elif share and share * probes.left <= agent.random_steps:
        raise ValueError(
            "tracking would end before the first update; raise tracking_share or steps"
        )

    def track(batch: Batch) -> Batch:
        cost = batch.gap * (1 + (forever - 1) * batch.terminated)
        tracking = batch.tracked > 0 if in_rollouts else stack.clock.progress < share
        return batch.replace(reward=torch.where(tracking, -cost, batch.reward))

    agent.relabels.append(track)
    keep_mapping(agent, shadows.mapping)
    last = context.on_target(agent, probes.left)
    return [*probes.phases, replace(last, source_steps=round(share * last.length))]


MANIFOLD_ALIGNMENT = Method(
    "manifold_alignment",
    "Bou Ammar, Eaton, Ruvolo and Taylor 2015",
    ("policy", "dynamics"),
    ("ppo", "a2c", "trpo", "sac", "td3", "ddpg"),
    phases,
    AlignmentSettings,
    summary="Aligns random states of both domains by their local shapes, tracks the teacher's "
    "mapped trajectories, and then earns the true reward",
    deviations="Only the paper's introduction could be checked. The states are centred, so the map "
    "has an offset. Tracking is a reward for the backbone, in which a termination keeps its "
    "distance for good. The paper maps no actions; the saved mapping pairs them by their effects.",
    differences=("S", "A", "T"),
    learns_mapping=True,
    requires=needs_vectors,
    cost="While it tracks, every target step also takes a step of the teacher in the source.",
    showcase=Showcase(
        "TLReach-rotated-v0",
        "ppo",
        16_000,
        off={"tracking_share": 0},
        env={"radius": 0.3},
        settings={"rollout": 50, "batch_size": 100, "learning_rate": 3e-3},
        grid={"gamma": [0.9, 0.97, 0.99], "log_std": [0, 0.7, 1.2]},
        trials=[
            {"gamma": gamma, "log_std": 0, "probe_steps": steps, "tracking_share": share}
            for gamma in (0.9, 0.97)
            for steps, share in ((2000, 0.15), (2000, 0.25), (1000, 0.25))
        ],
        note="The gain is not clear of zero: probing takes an eighth of the budget, and with wide "
        "noise scratch soon finds a goal of radius 0.3. The learned map is too rough for the "
        "usual 0.1, and on a rotated cart-pole, whose random states are symmetric, tracking did "
        "harm. The frozen teacher has the true mapping.",
    ),
)
