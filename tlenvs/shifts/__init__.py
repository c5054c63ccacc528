"""The ways in which a target differs from its source, one module per part of the MDP.

A shift is a small frozen value, `Torque(scale=0.5)`, with a plain form,
`{"torque": {"scale": 0.5}}`. Wherever shifts are taken, both are.
"""

from collections.abc import Mapping
from typing import Any

from tlenvs.errors import unknown
from tlenvs.shifts.action import Crippled, Delay, Torque
from tlenvs.shifts.base import PARTS, Difference, Shift
from tlenvs.shifts.dynamics import (
    Damping,
    Friction,
    Gear,
    Gravity,
    Mass,
    Morphology,
    Parameters,
    Physics,
    Setup,
    Wind,
)
from tlenvs.shifts.horizon import Horizon
from tlenvs.shifts.initial import Init
from tlenvs.shifts.relabel import Rewired, Rotated
from tlenvs.shifts.reward import Reward
from tlenvs.shifts.state import Bounds, Joints, Noise, Sensors
from tlenvs.shifts.values import Varying

__all__ = [
    "FAMILIES",
    "PARTS",
    "Bounds",
    "Crippled",
    "Damping",
    "Delay",
    "Difference",
    "Friction",
    "Gear",
    "Gravity",
    "Horizon",
    "Init",
    "Joints",
    "Mass",
    "Morphology",
    "Noise",
    "Parameters",
    "Physics",
    "Reward",
    "Rewired",
    "Rotated",
    "Sensors",
    "Setup",
    "Shift",
    "Torque",
    "Varying",
    "Wind",
    "kind_of",
    "parse_shifts",
]

_KINDS: tuple[type[Shift], ...] = (
    *(Bounds, Joints, Noise, Sensors, Rotated, Torque, Crippled, Delay, Rewired, Reward),
    *(Gravity, Friction, Mass, Damping, Gear, Morphology, Wind, Physics),
    *(Parameters, Setup, Init, Horizon),
)
FAMILIES = {kind.family: kind for kind in _KINDS}


def kind_of(family: object) -> type[Shift]:
    """The class of the shift with this name."""
    if not isinstance(family, str) or family not in FAMILIES:
        raise unknown("shift", family, FAMILIES)
    return FAMILIES[family]


def parse_shifts(shifts: Any) -> tuple[Shift, ...]:
    """Shifts from a list of them, or from one, each an object or in plain form."""
    if shifts is None:
        return ()
    parsed: list[Shift] = []
    for item in shifts if isinstance(shifts, list | tuple) else [shifts]:
        if isinstance(item, Shift):
            parsed.append(item)
            continue
        for family, arguments in item.items() if isinstance(item, Mapping) else [(None, None)]:
            kind = None if family is None else kind_of(family)
            if kind is None or not isinstance(arguments, Mapping):
                raise ValueError(
                    f"a shift is written as in {{'gravity': {{'scale': 2}}}}, not as {item!r}"
                )
            parsed.append(kind.from_arguments(arguments))
    return tuple(parsed)
