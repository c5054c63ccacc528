"""Fitting a dynamics ensemble to demonstrations."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from gymnasium import spaces
from threadpoolctl import threadpool_limits

from tlenvs.knowledge.demonstrations import Demonstrations
from tlenvs.knowledge.dynamics import EnsembleDynamics
from tlenvs.knowledge.networks import MLP, Normalizer
from tlenvs.knowledge.spaces import flatten

_BATCH = 128


def fit_dynamics(
    demonstrations: Demonstrations,
    members: int = 5,
    hidden: Sequence[int] = (128, 128),
    updates: int = 2000,
    learning_rate: float = 3e-3,
    seed: int = 0,
) -> EnsembleDynamics:
    """ReLU networks for the change in observation and the reward, by least squares with Adam.

    Each member has its own initial weights and bootstrap sample. The model is good only near the
    data, so record with `noise` to cover actions that the teacher would not take.
    """
    demos = demonstrations
    if min(members, updates, *hidden) < 1 or not learning_rate > 0:
        raise ValueError("members, hidden sizes, updates and learning_rate must be positive")
    if demos.observations.ndim != 2:
        raise ValueError("an ensemble needs flat Box observations; use TableDynamics for states")
    if demos.carried_from:
        raise ValueError(
            f"these steps were taken in {demos.carried_from} and then mapped; fit the original "
            "demonstrations and carry the model across with bundle.through(mapping)"
        )
    if demos.action_space is None and demos.actions.dtype.kind != "f":
        raise ValueError("discrete actions need their space; take the demonstrations from a Bundle")
    observation_space = demos.observation_space or spaces.Box(
        -np.inf, np.inf, demos.observations.shape[1:]
    )
    inputs = np.column_stack([demos.observations, flatten(demos.action_space, demos.actions)])
    targets = demos.next_observations.astype(np.float64) - demos.observations
    # Files without next observations repeat the last one at a termination.
    known = ~demos.terminated | targets.any(1)
    if demos.rewards is not None:
        targets = np.column_stack([targets, demos.rewards])
    inputs, targets = inputs[known], targets[known]
    normalizer, outputs = _standardiser(inputs), _standardiser(targets)
    rng = np.random.default_rng(seed)
    sizes = [inputs.shape[1], *hidden, targets.shape[1]]
    # On products this small, BLAS threads wait on each other and stall a busy machine.
    with threadpool_limits(1, "blas"):
        weights, biases = _train(
            normalizer(inputs), outputs(targets), members, sizes, updates, learning_rate, rng
        )
    networks = [MLP([w[i] for w in weights], [b[i, 0] for b in biases]) for i in range(members)]
    model = EnsembleDynamics(
        networks, outputs.mean, outputs.std, normalizer, demos.rewards is not None
    )
    if demos.action_space is None:
        return model
    return model.bound(observation_space, demos.action_space)


def _standardiser(values: np.ndarray) -> Normalizer:
    spread = values.std(0, dtype=np.float64)
    return Normalizer(values.mean(0, dtype=np.float64), np.where(spread > 1e-8, spread, 1))


def _train(
    inputs: np.ndarray,
    targets: np.ndarray,
    members: int,
    sizes: list[int],
    updates: int,
    rate: float,
    rng: np.random.Generator,
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Weights [members, in, out] and biases [members, 1, out], all members in one product."""
    inputs, targets = inputs.astype(np.float32), targets.astype(np.float32)
    weights = [
        rng.standard_normal((members, a, b), np.float32) / a**0.5 for a, b in pairwise(sizes)
    ]
    biases = [np.zeros((members, 1, size), np.float32) for size in sizes[1:]]
    moments = [(np.zeros_like(p), np.zeros_like(p)) for p in weights + biases]
    bootstrap = rng.integers(len(inputs), size=(members, len(inputs)))
    for update in range(1, updates + 1):
        rows = bootstrap[:, rng.integers(len(inputs), size=_BATCH)]
        gradients = _gradients(weights, biases, inputs[rows], targets[rows])
        step = rate * (1 - (update - 1) / updates) * (1 - 0.999**update) ** 0.5 / (1 - 0.9**update)
        for values, gradient, (mean, square) in zip(
            weights + biases, gradients, moments, strict=True
        ):
            # The small constant keeps a dead unit's moment from decaying into slow denormals.
            mean += 0.1 * (gradient - mean + 1e-20)
            square += 0.001 * (gradient * gradient - square)
            values -= step * mean / (np.sqrt(square) + 1e-8)
    return weights, biases


def _gradients(
    weights: list[np.ndarray], biases: list[np.ndarray], x: np.ndarray, y: np.ndarray
) -> list[np.ndarray]:
    """Of half the mean squared error: those of the weights, then those of the biases."""
    layers = [x]
    for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
        layers.append(np.maximum(layers[-1] @ weight + bias, 0))
    errors = [(layers[-1] @ weights[-1] + biases[-1] - y) / x.shape[1]]
    for weight, layer in zip(weights[:0:-1], layers[:0:-1], strict=True):
        errors.insert(0, (errors[0] @ weight.mT) * (layer > 0))
    of_weights = [layer.mT @ error for layer, error in zip(layers, errors, strict=True)]
    return of_weights + [error.sum(1, keepdims=True) for error in errors]
