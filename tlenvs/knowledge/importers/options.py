"""What the caller can tell an importer, and the limit on what a file may claim."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal

import gymnasium as gym

from tlenvs.knowledge.origins import Origin

# Deflate cannot pass 1,032 to 1; the rest is room for HDF5's other filters.
_GREATEST_EXPANSION = 2000
_ALWAYS_PLAUSIBLE = 2**20
_ALWAYS_FITS = 2**26


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `load_bundle`."""

    domain: "Origin | None" = None
    normalizer: str | os.PathLike[str] | Literal[False] | None = None
    max_episode_steps: int | None = None
    observation_keys: Sequence[str] | None = None

    def __post_init__(self) -> None:
        steps = self.max_episode_steps
        if steps is not None and not (steps >= 1 and steps % 1 == 0):
            raise ValueError(f"max_episode_steps must be a whole number above 0, not {steps!r}")

    def allow(self, what: str, *names: str) -> None:
        """Refuse the options, other than these and the domain, that were given in vain."""
        for field in fields(self):
            if field.name not in ("domain", *names) and getattr(self, field.name) is not None:
                raise ValueError(f"{field.name} does not apply to {what}; leave it out")

    @property
    def time_limit(self) -> int | None:
        """The episode length that was given, or else the domain's."""
        if self.max_episode_steps is not None or self.domain is None:
            return self.max_episode_steps
        if isinstance(self.domain, str):
            return getattr(gym.registry.get(self.domain), "max_episode_steps", None)
        return self.domain.max_episode_steps


def require_plausible(claimed: int, stored: int, held: int = 0) -> None:
    """Refuse to unpack `claimed` bytes from `stored` bytes if they cannot be there, or fit here.

    `held` of them are in memory already.
    """
    if claimed <= _ALWAYS_PLAUSIBLE:
        return
    if claimed > _GREATEST_EXPANSION * stored:
        raise ValueError(
            f"it claims an absurd size, {claimed:,} bytes of data in {stored:,} bytes of file; "
            "copy or write it again"
        )
    if claimed - held <= _ALWAYS_FITS:
        return
    import psutil

    if claimed - held > (free := psutil.virtual_memory().available):
        raise ValueError(
            f"its size is {claimed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB of memory are free; "
            "split it, or use a larger machine"
        )
