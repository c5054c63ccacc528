"""The curve metrics of Zhu et al. (2023, §3.3), each as one value per seed.

A value is NaN when it rests on a non-finite return.
"""

import numpy as np

from tlenvs.metrics.curves import Curves, require_curves


def jumpstart(curves: Curves) -> np.ndarray:
    """The return at the first evaluation."""
    _require_evaluations(curves)
    return curves.returns[:, 0].copy()


def asymptotic(curves: Curves, tail: float = 0.1) -> np.ndarray:
    """The mean return of the evaluations in the last `tail` of the run (0: the last alone)."""
    _require_evaluations(curves)
    if not 0 <= tail <= 1:
        raise ValueError(f"tail is a share of the run, from 0 to 1; got {tail}.")
    steps_left = curves.steps[-1] - curves.steps
    late = (steps_left < tail * steps_left[0] * (1 - 1e-9)) | (steps_left == 0) | (tail == 1)
    return curves.returns[:, late].mean(axis=1)


def accumulated(curves: Curves) -> np.ndarray:
    """The trapezoid area under the curve, in return × steps."""
    _require_evaluations(curves)
    return np.asarray(np.trapezoid(curves.returns, curves.steps, axis=1))


def at_step(curves: Curves, step: float) -> np.ndarray:
    """The return after a fixed budget, interpolated linearly between evaluations."""
    _require_evaluations(curves)
    steps, returns = curves.steps, curves.returns
    if not steps[0] <= step <= steps[-1]:
        raise ValueError(
            f"step {step:,} lies outside the curves; choose one from {steps[0]:,} to {steps[-1]:,}."
        )
    after = int(np.searchsorted(steps, step))
    if steps[after] == step:
        return returns[:, after].copy()
    share = (step - steps[after - 1]) / (steps[after] - steps[after - 1])
    return returns[:, after - 1] + share * (returns[:, after] - returns[:, after - 1])


def time_to_threshold(curves: Curves, threshold: float) -> np.ndarray:
    """The first evaluated step with a return of at least `threshold`; inf where there is none.

    A seed that diverged before it got there never reached the threshold.
    """
    _require_evaluations(curves)
    if not np.isfinite(threshold):
        raise ValueError(f"threshold must be a finite return; got {threshold}.")
    return np.where(curves.returns >= threshold, curves.steps, np.inf).min(axis=1)


def _require_evaluations(curves: Curves) -> None:
    require_curves(curves)
    if not len(curves.steps):
        raise ValueError("these curves hold no evaluations; train with evaluations switched on.")
