"""RLED: boost trees on the optimal Bellman residual and a margin for the demonstrated actions."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from agents.backbones.least_squares import Samples
from agents.core.agent import Phase
from agents.methods.demonstrations._iteration import SOLVING, Labels, slippery_lock, solving_by
from agents.methods.demos import DemonstrationSettings
from agents.methods.method import Context, Method

_MOST_CELLS = 2**17


class RledSettings(DemonstrationSettings):
    label_weight: float = Field(0.1, ge=0, description="λ: of the margin against the residual")
    trees: int = Field(50, gt=0, description="Trees added in one solution")
    tree_leaves: int = Field(256, gt=1, description="Most leaves of a tree")
    boosting_step: float = Field(
        0.2, gt=0, description="The first tree's weight, in reward; it falls to 0 in a solution"
    )


@dataclass
class Criterion:
    """mean |T*Q − Q| + λ · mean(max_a[Q + 1(a ≠ a_E)] − Q(s, a_E)) (Piot et al. 2014).

    Each visited pair counts once, and its T*Q averages over all that has followed it.
    """

    pairs: np.ndarray
    reward: np.ndarray
    onward: Any  # Sparse [pairs, states]: the discounted chance of each next state.
    labels: Labels
    label_weight: float

    @classmethod
    def of(cls, samples: Samples, shape: tuple[int, ...], *labels: Any) -> "Criterion":
        from scipy.sparse import csr_array

        cells = samples.active[:, 0] * shape[1] + samples.action
        pairs, rows, counts = np.unique(cells, return_inverse=True, return_counts=True)
        entries = samples.discount / counts[rows], (rows, samples.next_active[:, 0])
        onward = csr_array(entries, (len(pairs), shape[0]))
        return cls(pairs, np.bincount(rows, samples.reward) / counts, onward, *labels)

    def residuals(self, q: np.ndarray) -> np.ndarray:
        return self.reward + self.onward @ q.max(1) - q.take(self.pairs)

    def gradient(self, q: np.ndarray) -> np.ndarray:
        """A subgradient, through the target too, times the number of visited pairs."""
        signs, slope = np.sign(self.residuals(q)), np.zeros(q.shape)
        slope[np.arange(len(q)), q.argmax(1)] = signs @ self.onward
        slope.flat[self.pairs] -= signs
        states, actions = self.labels.active[:, 0], self.labels.action
        rivals = (q[states] + (np.arange(q.shape[1]) != actions[:, None])).argmax(1)
        pull = self.label_weight * self.labels.share * max(len(self.pairs), len(states))
        np.add.at(slope, (states, rivals), pull)
        np.add.at(slope, (states, actions), -pull)
        return slope


def boost(
    places: np.ndarray,
    labels: Labels,
    config: RledSettings,
    samples: Samples,
    q: np.ndarray,
    *_: Any,
) -> np.ndarray:
    """Add trees fitted to the subgradient. `places` are the trees' inputs for each entry of `q`."""
    import sklearn
    from sklearn.tree import DecisionTreeRegressor

    criterion = Criterion.of(samples, q.shape, labels, config.label_weight)
    seen = np.zeros(q.shape, bool)
    seen.flat[criterion.pairs] = True
    tree = DecisionTreeRegressor(
        max_leaf_nodes=config.tree_leaves, random_state=np.random.RandomState(0)
    )
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for step in np.linspace(config.boosting_step, 0, config.trees, endpoint=False):
            slope = criterion.gradient(q).ravel()
            if not slope.any():
                break
            rows = seen.ravel() | (slope != 0)
            tree.fit(places[rows], slope[rows], check_input=False)
            q = q - step * tree.tree_.predict(places).reshape(q.shape)
    return q


def rled(context: Context) -> list[Phase]:
    agent = context.backbone(tilings=1)
    model: Any = agent.model
    sides = (model.tiles.tiles + 1)[::-1] if model.tiles else [model.features]
    if model.weights[0].numel() > _MOST_CELLS:
        raise ValueError(
            f"rled sums its trees in a table of at most {_MOST_CELLS:,} entries, and this one "
            f"has {model.weights[0].numel():,}; use fewer tiles, or apid"
        )
    grid = np.indices((*sides, context.stack.actions.count), np.float32)
    places = np.ascontiguousarray(grid.reshape(len(grid), -1).T)
    agent.bends_values = context.config.label_weight > 0
    return solving_by(
        context, agent, partial(boost, places, Labels.of(context, agent), context.config)
    )


RLED = Method(
    name="rled",
    paper="Piot, Geist and Pietquin 2014",
    summary="Boosts regression trees on the optimal Bellman residual of the agent's own steps plus "
    "a large-margin loss on the demonstrated actions.",
    knowledge=("demonstrations",),
    backbones=SOLVING,
    phases=rled,
    settings=RledSettings,
    differences=("R", "T", "μ0", "τ"),
    deviations="The criterion follows the survey and the paper's abstract. Trees split on one grid "
    "of `tiles`, and T* averages within its cells, where the paper embeds transitions with a "
    "kernel. While there are more labels than visited pairs, λ is raised by their ratio. The "
    "backbone only collects the steps.",
    cost="A solution fits `trees` trees, where the backbone solves a few sparse systems.",
    showcase=slippery_lock(
        trials=[{"label_weight": weight, "train_every": 200} for weight in (0.1, 1.0)],
        note="The commonest labels already make the best policy, so the gain is a head start. "
        "On `apid`'s slippery rooms it starts ahead of scratch and ends behind.",
    ),
)
