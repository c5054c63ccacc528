"""What all shifts share: checked arguments, a plain form, and the rules for common arguments."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from tlenvs.errors import unknown
from tlenvs.plain import FrozenMap, frozen, plain

if TYPE_CHECKING:
    from tlenvs.shifts.stages import Assembly
    from tlenvs.sim.base import Simulator

PARTS = ("S", "A", "R", "T", "μ0", "τ")
"""The parts of an MDP: states, actions, reward, transitions, initial states and horizon."""

Rule = Callable[[str, Any], Any]
"""Checks the named argument and returns its frozen form."""


@dataclass(frozen=True)
class Difference:
    """One way in which a target differs from its source."""

    part: str
    family: str
    text: str

    def __str__(self) -> str:
        return f"{self.part} ({self.family}): {self.text}"


@dataclass(frozen=True)
class Shift(ABC):
    """One change to one part of the MDP. A value: it holds no state, and names no robot."""

    family: ClassVar[str]
    part: ClassVar[str]
    rules: ClassVar[Mapping[str, Rule]]
    amounts: ClassVar[tuple[str, ...]] = ("scale",)
    """The arguments that say how far it goes. The first is the main one."""
    alternatives: ClassVar[tuple[str, ...]] = ()
    """Arguments of which it takes one only, so that giving one replaces a level's other."""

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if value is not None or each.default is not None:
                checked = self.rules[each.name](f"{self.family} {each.name}", frozen(value))
                object.__setattr__(self, each.name, checked)

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Build it from plain arguments, refusing those that it does not take."""
        for name in arguments:
            if name not in cls.rules:
                raise unknown(f"{cls.family} argument", name, cls.rules)
        return cls(**arguments)

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments that were given a value, in plain form."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: plain(value) for name, value in values.items() if value is not None}

    def to_data(self) -> dict[str, Any]:
        """The form that `shifts=` and YAML take: `{family: arguments}`."""
        return {self.family: self.arguments}

    @abstractmethod
    def bind(self, assembly: "Assembly") -> None:
        """Add the shift to an env under construction, or refuse with `cannot_apply`."""

    @abstractmethod
    def sentence(self, simulator: "Simulator") -> str:
        """What it changes on this unshifted simulator, with numbers and units."""

    def differences(self, simulator: "Simulator") -> list[Difference]:
        """What it changes, by part of the MDP."""
        return [Difference(self.part, self.family, self.sentence(simulator))]

    def cannot_apply(self, reason: str) -> ValueError:
        """The error for a robot on which this shift has no meaning."""
        return ValueError(f"the {self.family} shift cannot apply: {reason}")


def patterns(name: str, value: Any) -> tuple[str, ...]:
    """The rule for a name or a list of names, with `*` and `?` as wildcards."""
    names = (value,) if isinstance(value, str) else value
    if not (isinstance(names, tuple) and names and all(isinstance(each, str) for each in names)):
        raise ValueError(f"{name} must be a name or a list of names, not {plain(value)!r}")
    return names


def one_of(*choices: str) -> Rule:
    """The rule for one of several words."""

    def check(name: str, value: Any) -> str:
        if value not in choices:
            raise unknown(name, value, choices)
        return str(value)

    return check


def table_of(rule: Rule) -> Rule:
    """The rule for a mapping from names to values that obey `rule`."""

    def check(name: str, value: Any) -> FrozenMap:
        if not (isinstance(value, Mapping) and all(isinstance(key, str) for key in value)):
            raise ValueError(f"{name} must map names to values, not {plain(value)!r}")
        # Sorted, since the order decides which entry gets which draw, and equality ignores it.
        return FrozenMap({key: rule(f"{name} {key}", value[key]) for key in sorted(value)})

    return check


def vector_of(rule: Rule) -> Rule:
    """The rule for a list of values that obey `rule`."""

    def check(name: str, value: Any) -> tuple[Any, ...]:
        if not (isinstance(value, tuple) and value):
            raise ValueError(f"{name} must be a list of numbers, not {plain(value)!r}")
        return tuple(rule(name, item) for item in value)

    return check


def select(
    kind: str, wanted: Sequence[str] | None, names: Sequence[str], groups: Mapping[str, str]
) -> np.ndarray:
    """Which `names` the `wanted` patterns match: all of them for None. Each must match one."""
    chosen = np.full(len(names), wanted is None)
    for pattern in wanted or ():
        glob = pattern if pattern in names else groups.get(pattern, pattern)
        matches = [name == glob or fnmatchcase(name, glob) for name in names]
        if not any(matches):
            raise unknown(kind, pattern, names)
        chosen |= matches
    return chosen


def listed(names: Sequence[str], chosen: np.ndarray) -> str:
    """The chosen names, for a sentence."""
    return ", ".join(name for name, is_chosen in zip(names, chosen, strict=True) if is_chosen)
