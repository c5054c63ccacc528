"""The shift of the episode length, τ."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from tlenvs.shifts.base import Rule, Shift
from tlenvs.shifts.stages import Assembly
from tlenvs.shifts.values import Number, Within, extent, show
from tlenvs.sim.base import Simulator


@dataclass(frozen=True)
class Horizon(Shift):
    """Episodes are truncated after `steps` steps."""

    steps: Number = 1000

    family = "horizon"
    part = "τ"
    amounts = ("steps",)
    rules: ClassVar[Mapping[str, Rule]] = {"steps": Within(1, 1e9, whole=True)}

    @property
    def longest(self) -> int:
        """The most steps that an episode may be given."""
        return int(extent(self.steps)[1])

    def bind(self, assembly: Assembly) -> None:
        assembly.horizon = assembly.live("horizon_steps", self.steps, within_episodes=False)
        assembly.longest_episode = self.longest

    def sentence(self, simulator: Simulator) -> str:
        return f"episodes last {show(self.steps)} steps"
