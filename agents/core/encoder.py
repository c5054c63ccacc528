"""Observations as the networks see them: one-hot if discrete, else optionally normalised."""

import numpy as np
import torch
from torch import Tensor, nn

from agents.core.layers import assign, to_numpy
from agents.core.part import Part
from agents.core.stack import Stack
from tlenvs import knowledge

_CLIP = 10.0
_SMALLEST_VARIANCE = 1e-6
LEAST_STD = _SMALLEST_VARIANCE**0.5
"""That of an entry which never varied."""


class Moments(Part):
    """Each seed's running mean and variance (Chan et al. 1979)."""

    def __init__(self, stack: Stack, width: int) -> None:
        super().__init__()
        self.count = nn.Buffer(stack.zeros(1, 1, dtype=torch.float64))
        self.mean = nn.Buffer(stack.zeros(1, width, dtype=torch.float64))
        self.variance = nn.Buffer(stack.zeros(1, width, dtype=torch.float64))

    def add(self, rows: Tensor) -> None:
        """Take in `[seeds, n, width]` rows."""
        variance, mean = torch.var_mean(rows.double(), dim=1, correction=0, keepdim=True)
        self.count.add_(rows.shape[1])
        share, gap = rows.shape[1] / self.count, mean - self.mean
        self.variance.add_(share * (variance - self.variance + (1 - share) * gap * gap))
        self.mean.add_(share * gap)

    def std(self) -> Tensor:
        return (self.variance + _SMALLEST_VARIANCE).sqrt().float()


class Encoder(Part):
    """Turns stored observations into features. It belongs to the networks and leaves with them."""

    def __init__(self, stack: Stack, normalize: bool) -> None:
        super().__init__()
        observations = stack.observations
        self.states = stack.tensor(np.arange(observations.states or 0))
        self.can_normalize = not (observations.states or observations.image)
        self.normalizes = normalize and self.can_normalize
        self.clip = _CLIP
        self.moments = Moments(stack, observations.width)
        self.mean = nn.Buffer(stack.zeros(1, observations.width))
        self.std = nn.Buffer(stack.zeros(1, observations.width) + 1)
        self.fixed = stack.zeros(1, observations.width, dtype=torch.bool)

    def forward(self, obs: Tensor) -> Tensor:
        if len(self.states):
            return (obs == self.states).float()
        if not self.normalizes:
            return obs
        rows = obs.reshape(len(obs), -1, obs.shape[-1])
        return ((rows - self.mean) / self.std).clamp(-self.clip, self.clip).view(obs.shape)

    def observe(self, obs: Tensor) -> None:
        """Move the normaliser's free entries towards these observations."""
        if self.normalizes:
            self.moments.add(obs.reshape(len(obs), -1, obs.shape[-1]))
            self.mean.copy_(torch.where(self.fixed, self.mean, self.moments.mean.float()))
            self.std.copy_(torch.where(self.fixed, self.std, self.moments.std()))

    def fix(self, normalizer: knowledge.Normalizer, entries: np.ndarray) -> None:
        """Take over a normaliser, and keep the masked `entries` as it has them."""
        self.normalizes, self.clip = True, float(normalizer.clip)
        assign(self.mean, normalizer.mean)
        assign(self.std, normalizer.std)
        assign(self.fixed, entries)

    def settle(self, seed: int, rows: np.ndarray) -> None:
        """Fix one seed's free entries at the statistics of these rows, wherever those vary."""
        if self.normalizes:
            mean, std = to_numpy(self.mean[seed, 0]), to_numpy(self.std[seed, 0])
            free = ~to_numpy(self.fixed[seed, 0]) & (rows.var(0) > _SMALLEST_VARIANCE)
            assign(self.mean[seed], np.where(free, rows.mean(0), mean))
            assign(self.std[seed], np.where(free, rows.std(0), std))
            assign(self.fixed[seed], free | to_numpy(self.fixed[seed, 0]))

    def export(self, seed: int) -> knowledge.Normalizer | None:
        if not self.normalizes:
            return None
        mean, std = to_numpy(self.mean[seed, 0]), to_numpy(self.std[seed, 0])
        return knowledge.Normalizer(mean=mean, std=std, clip=self.clip)
