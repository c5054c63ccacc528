"""Action distributions. Actions are `[..., width]` in the env's units, or an index."""

import math
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from agents.core.stack import Stack

_HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)
# A squashed action on its limit has no finite density, so a teacher's is scored this far inside.
_EDGE = 1e-2


class ActionRange:
    """Maps ±1 to `center ± scale`, and clips to the space. By default ±1 spans the space.

    A copied teacher keeps its own scale, so that it keeps its torques in a narrower space.
    """

    def __init__(self, stack: Stack) -> None:
        self._tensor, actions = stack.tensor, stack.actions
        self.low, self.high = actions.low, actions.high
        finite = np.isfinite(self.low) & np.isfinite(self.high) & (self.low < self.high)
        low, high = np.where(finite, self.low, -1.0), np.where(finite, self.high, 1.0)
        self._low, self._high = stack.tensor(self.low), stack.tensor(self.high)
        self.rescale((low + high) / 2, (high - low) / 2)

    def rescale(self, center: np.ndarray, scale: np.ndarray) -> None:
        self.center, self.scale = center.astype(np.float32), scale.astype(np.float32)
        self._center, self._scale = self._tensor(center), self._tensor(scale)
        self._is_unit = not center.any() and bool((scale == 1).all())
        self._overshoots = bool(((center - scale < self.low) | (center + scale > self.high)).any())

    def from_unit(self, unit: Tensor) -> Tensor:
        return unit if self._is_unit else self._center + self._scale * unit

    def to_unit(self, action: Tensor) -> Tensor:
        return action if self._is_unit else (action - self._center) / self._scale

    def clip(self, action: Tensor) -> Tensor:
        return action.clamp(self._low, self._high)

    def squash(self, unit: Tensor) -> Tensor:
        """The action for a `unit` that lies within ±1."""
        action = self.from_unit(unit)
        return action if self._is_unit and not self._overshoots else self.clip(action)


@dataclass
class Gaussian:
    """A diagonal Gaussian over unit actions. Its draws are clipped only on the way to the env."""

    mean: Tensor
    log_std: Tensor
    range: ActionRange

    def mode(self) -> Tensor:
        return self.executed(self.range.from_unit(self.mean))

    def sample(self, noise: Tensor) -> Tensor:
        return self.range.from_unit(self.mean + self.log_std.exp() * noise)

    def executed(self, choice: Tensor) -> Tensor:
        return self.range.clip(choice)

    def log_prob(self, choice: Tensor) -> Tensor:
        return _log_density(self.mean, self.log_std, self.range.to_unit(choice))

    def entropy(self) -> Tensor:
        return (self.log_std + 0.5 + _HALF_LOG_TWO_PI).expand_as(self.mean).sum(-1)

    def cross_entropy(self, teacher: Tensor) -> Tensor:
        """H(teacher, self), estimated from the teacher's actions laid end to end."""
        unit = self.range.to_unit(teacher.unflatten(-1, (-1, self.mean.shape[-1])))
        return -_log_density(self.mean[..., None, :], self.log_std[..., None, :], unit).mean(-1)

    def divergence_from(self, old: "Gaussian") -> Tensor:
        """KL(old ‖ self)."""
        spread = (2 * old.log_std).exp() + (old.mean - self.mean).square()
        return (self.log_std - old.log_std + 0.5 * spread * (-2 * self.log_std).exp() - 0.5).sum(-1)

    def detach(self) -> "Gaussian":
        return Gaussian(self.mean.detach().clone(), self.log_std.detach().clone(), self.range)


@dataclass
class SquashedGaussian:
    """tanh of a Gaussian (Haarnoja et al. 2018, appendix C). Densities are of the unit action."""

    mean: Tensor
    log_std: Tensor
    range: ActionRange

    def mode(self) -> Tensor:
        return self.range.squash(self.mean.tanh())

    def sample(self, noise: Tensor) -> tuple[Tensor, Tensor]:
        """A reparameterised action and its log-density."""
        unit = (self.mean + self.log_std.exp() * noise).tanh()
        density = -0.5 * noise * noise - _HALF_LOG_TWO_PI - self.log_std - _log_stretch(unit)
        return self.range.squash(unit), density.sum(-1)

    def cross_entropy(self, teacher: Tensor) -> Tensor:
        """H(teacher, self), estimated from the teacher's actions laid end to end."""
        unit = self.range.to_unit(teacher.unflatten(-1, (-1, self.mean.shape[-1])))
        unit = unit.clamp(_EDGE - 1, 1 - _EDGE)
        density = _log_density(self.mean[..., None, :], self.log_std[..., None, :], unit.atanh())
        return (_log_stretch(unit).sum(-1) - density).mean(-1)


@dataclass
class Deterministic:
    """All the mass on one action."""

    unit: Tensor
    range: ActionRange

    def mode(self) -> Tensor:
        return self.range.squash(self.unit)


@dataclass
class Categorical:
    logits: Tensor

    def mode(self) -> Tensor:
        return self.logits.argmax(-1, keepdim=True).float()

    def sample(self, noise: Tensor) -> Tensor:
        """The Gumbel-max draw, from one uniform number for each action."""
        return Categorical(self.logits - (-noise.log()).log()).mode()

    def executed(self, choice: Tensor) -> Tensor:
        return choice

    def log_prob(self, choice: Tensor) -> Tensor:
        return self.logits.log_softmax(-1).gather(-1, choice.long()).squeeze(-1)

    def entropy(self) -> Tensor:
        return self.cross_entropy(self.logits.softmax(-1))

    def cross_entropy(self, teacher: Tensor) -> Tensor:
        """H(teacher, self), from the teacher's probabilities."""
        return -(teacher * self.logits.log_softmax(-1)).sum(-1)

    def divergence_from(self, old: "Categorical") -> Tensor:
        """KL(old ‖ self)."""
        return self.cross_entropy(old.logits.softmax(-1)) - old.entropy()

    def detach(self) -> "Categorical":
        return Categorical(self.logits.detach().clone())


def _log_density(mean: Tensor, log_std: Tensor, value: Tensor) -> Tensor:
    standard = (value - mean) / log_std.exp()
    return (-0.5 * standard.square() - (log_std + _HALF_LOG_TWO_PI)).sum(-1)


def _log_stretch(unit: Tensor) -> Tensor:
    return (1 + 1e-6 - unit.square()).log()
