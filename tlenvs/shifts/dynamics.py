"""Shifts of the transitions, T."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from tlenvs.errors import unknown
from tlenvs.plain import FrozenMap, plain
from tlenvs.shifts.base import (
    PARTS,
    Difference,
    Rule,
    Shift,
    listed,
    one_of,
    patterns,
    select,
    table_of,
    vector_of,
)
from tlenvs.shifts.stages import Assembly, Stage, at, column, vector
from tlenvs.shifts.values import ANY, FACTOR, FACTOR_OR_ZERO, Number, Within, show
from tlenvs.sim.base import Knob, Settings, Simulator
from tlenvs.sim.streams import Rows

Names = Any
"""A name or a list of names, with wildcards. None means all."""


class Scale(Stage):
    """Multiplies the factors on some parts of a knob."""

    def __init__(self, knob: str, factor: Any, chosen: np.ndarray) -> None:
        self.knob, self.factor, self.chosen = knob, factor, chosen

    def edit(self, settings: Settings, rows: Rows) -> None:
        factors = np.where(self.chosen, column(at(self.factor, rows)), 1.0)
        earlier = settings.factors.get(self.knob)
        settings.factors[self.knob] = factors if earlier is None else earlier * factors


def knob_of(shift: Shift, simulator: Simulator, name: str) -> Knob:
    """The simulator's knob, or the shift's refusal."""
    if name not in simulator.knobs:
        others = ", ".join(simulator.knobs) or "nothing"
        raise shift.cannot_apply(f"this robot has no {name} to change. It has: {others}")
    return simulator.knobs[name]


@dataclass(frozen=True)
class Scaling(Shift):
    """A factor on the nominal value of the knob that has the family's name."""

    scale: Number = 1.0

    part = "T"
    quantity: ClassVar[str]

    def chosen(self, simulator: Simulator) -> np.ndarray:
        """Which of the knob's parts it applies to."""
        kind = "joint" if "joints" in self.rules else "body"
        wanted = getattr(self, "joints", None) or getattr(self, "bodies", None)
        return select(kind, wanted, knob_of(self, simulator, self.family).parts, simulator.groups)

    def bind(self, assembly: Assembly) -> None:
        factor = assembly.live(f"{self.family}_scale", self.scale)
        assembly.stages.append(Scale(self.family, factor, self.chosen(assembly.simulator)))

    def sentence(self, simulator: Simulator) -> str:
        knob, chosen = simulator.knobs[self.family], self.chosen(simulator)
        nominal = np.array(knob.nominal)[chosen]
        whose = "" if chosen.all() else f" of {listed(knob.parts, chosen)}"
        ends = [nominal.sum()] if self.family == "mass" else sorted({nominal.min(), nominal.max()})

        def amount(factor: float) -> str:
            return f"{'–'.join(show(end * factor) for end in ends)} {knob.unit}".strip()

        after = f" to {amount(self.scale)}" if isinstance(self.scale, float) else ""
        return f"{self.quantity}{whose} ×{show(self.scale)}, from {amount(1.0)}{after}"


@dataclass(frozen=True)
class Gravity(Scaling):
    """Stronger or weaker gravity."""

    family = quantity = "gravity"
    rules: ClassVar[Mapping[str, Rule]] = {"scale": FACTOR_OR_ZERO}


@dataclass(frozen=True)
class Friction(Scaling):
    """The friction of the contacts that all or some `bodies` make."""

    bodies: Names = None

    family = quantity = "friction"
    rules: ClassVar[Mapping[str, Rule]] = {"scale": FACTOR, "bodies": patterns}

    def chosen(self, simulator: Simulator) -> np.ndarray:
        parts = knob_of(self, simulator, self.family).parts
        return select("body", self.bodies, parts, simulator.groups | {"floor": "*"})


@dataclass(frozen=True)
class Mass(Scaling):
    """The mass, and the inertia with it, of all or some `bodies`."""

    bodies: Names = None

    family = quantity = "mass"
    rules: ClassVar[Mapping[str, Rule]] = {"scale": FACTOR, "bodies": patterns}


@dataclass(frozen=True)
class Damping(Scaling):
    """The damping of all or some `joints`."""

    joints: Names = None

    family = quantity = "damping"
    rules: ClassVar[Mapping[str, Rule]] = {"scale": FACTOR_OR_ZERO, "joints": patterns}


@dataclass(frozen=True)
class Gear(Scaling):
    """The force that an action gives at all or some `joints`. Its space and cost stay."""

    joints: Names = None

    family = quantity = "gear"
    rules: ClassVar[Mapping[str, Rule]] = {"scale": FACTOR_OR_ZERO, "joints": patterns}


@dataclass(frozen=True)
class Morphology(Scaling):
    """The length (`scale`) and `thickness` of all or some `bodies`. Mass follows volume."""

    bodies: Names = None
    thickness: Number = None

    family = "morphology"
    quantity = "length"
    amounts = ("scale", "thickness")
    rules: ClassVar[Mapping[str, Rule]] = {
        "scale": Within(0.01, 100),
        "bodies": patterns,
        "thickness": Within(0.01, 100),
    }

    def bind(self, assembly: Assembly) -> None:
        chosen = self.chosen(assembly.simulator)
        # A body that grew in mid-episode would be pushed into the floor.
        length = assembly.live("morphology_scale", self.scale, within_episodes=False)
        assembly.stages.append(Scale(self.family, length, chosen))
        if self.thickness is not None:
            knob_of(self, assembly.simulator, "thickness")
            thickness = assembly.live("morphology_thickness", self.thickness, within_episodes=False)
            assembly.stages.append(Scale("thickness", thickness, chosen))

    def sentence(self, simulator: Simulator) -> str:
        thickness = "" if self.thickness is None else f"; thickness ×{show(self.thickness)}"
        return super().sentence(simulator) + thickness


@dataclass(frozen=True)
class Physics(Shift):
    """A mix of factors, each on the whole robot."""

    gravity: Number = None
    friction: Number = None
    mass: Number = None
    damping: Number = None
    gear: Number = None

    family = "physics"
    part = "T"
    _kinds: ClassVar[tuple[type[Scaling], ...]] = (Gravity, Friction, Mass, Damping, Gear)
    amounts = tuple(kind.family for kind in _kinds)
    rules: ClassVar[Mapping[str, Rule]] = {kind.family: kind.rules["scale"] for kind in _kinds}

    def _mix(self) -> list[Scaling]:
        factors = ((kind, getattr(self, kind.family)) for kind in self._kinds)
        return [kind(factor) for kind, factor in factors if factor is not None]

    def bind(self, assembly: Assembly) -> None:
        for shift in self._mix():
            shift.bind(assembly)

    def sentence(self, simulator: Simulator) -> str:
        return "; ".join(shift.sentence(simulator) for shift in self._mix()) or "unchanged"


class _Push(Stage):
    def __init__(self, force: Any, direction: list[Any], chosen: np.ndarray) -> None:
        self.force, self.direction, self.chosen = force, direction, chosen

    def edit(self, settings: Settings, rows: Rows) -> None:
        direction = vector(self.direction, rows)
        length = np.sqrt(np.vecdot(direction, direction))[..., None]
        force = column(at(self.force, rows)) * direction / np.where(length > 0, length, 1)
        wind = self.chosen[:, None] * force[..., None, :]
        settings.wind = wind if settings.wind is None else settings.wind + wind


@dataclass(frozen=True)
class Wind(Shift):
    """A steady `force`, in newtons, on the main body or on each of `bodies`."""

    force: Number = 0.0
    direction: Any = (-1.0, 0.0, 0.0)
    bodies: Names = None

    family = "wind"
    part = "T"
    amounts = ("force",)
    rules: ClassVar[Mapping[str, Rule]] = {
        "force": Within(-1e6, 1e6),
        "direction": vector_of(ANY),
        "bodies": patterns,
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.direction) != 3 or not any(self.direction):
            raise ValueError(
                f"wind direction must be [x, y, z] and not zero, not {plain(self.direction)}"
            )

    def _chosen(self, simulator: Simulator) -> np.ndarray:
        parts = knob_of(self, simulator, "wind").parts
        return select("body", self.bodies or parts[:1], parts, simulator.groups)

    def bind(self, assembly: Assembly) -> None:
        chosen = self._chosen(assembly.simulator)
        axes = list(zip("xyz", self.direction, strict=True))
        free = assembly.simulator.wind_axes(chosen)
        for axis, value in axes:
            if value != 0 and axis not in free:
                mend = f"use {' and '.join(free)}" if free else "name other bodies"
                raise self.cannot_apply(f"wind along {axis} cannot move this robot; {mend}")
        force = assembly.live("wind_force", self.force)
        direction = [assembly.live(f"wind_direction_{axis}", value) for axis, value in axes]
        assembly.stages.append(_Push(force, direction, chosen))

    def sentence(self, simulator: Simulator) -> str:
        bodies = listed(simulator.knobs["wind"].parts, self._chosen(simulator))
        return f"a force of {show(self.force)} N along {show(self.direction)} on {bodies}"


class _Set(Stage):
    def __init__(self, name: str, value: Any) -> None:
        self.name, self.value = name, value

    def edit(self, settings: Settings, rows: Rows) -> None:
        pick = vector if isinstance(self.value, list) else at
        settings.values[self.name] = pick(self.value, rows)


def set_parameter(assembly: Assembly, name: str, value: Any) -> None:
    """Add the stage that sets one of the simulator's parameters."""
    known = assembly.simulator.parameters
    if name not in known:
        raise unknown("parameter", name, known)
    parameter = known[name]
    rule = Within(parameter.low, parameter.high, parameter.whole)
    follows = parameter.part[0] in "TR"
    if not np.ndim(parameter.default):
        live = assembly.live(name, rule(name, value), follows)
    elif isinstance(value, tuple) and len(value) == len(parameter.default):
        live = [assembly.live(f"{name}_{i}", rule(name, x), follows) for i, x in enumerate(value)]
    else:
        raise ValueError(f"{name} takes {len(parameter.default)} numbers, not {plain(value)!r}")
    assembly.stages.append(_Set(name, live))


def _parts(name: str, value: Any) -> str:
    words = value.split() if isinstance(value, str) else []
    return " ".join(one_of(*PARTS)(name, word) for word in words or [value])


def _as_given(name: str, value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Parameters(Shift):
    """New `values` for a task's own parameters. Its plain form is `{"parameters": values}`."""

    values: Any = field(default_factory=FrozenMap)

    family = "parameters"
    part = "T"
    amounts = ()
    # Each value's range is its simulator's to tell.
    rules: ClassVar[Mapping[str, Rule]] = {"values": table_of(_as_given)}

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        return cls(arguments)

    @property
    def arguments(self) -> dict[str, Any]:
        return plain(self.values)

    def bind(self, assembly: Assembly) -> None:
        for name, value in self.values.items():
            set_parameter(assembly, name, value)

    def sentence(self, simulator: Simulator) -> str:
        return "; ".join(each.text for each in self.differences(simulator))

    def differences(self, simulator: Simulator) -> list[Difference]:
        found = []
        for name, value in self.values.items():
            known = simulator.parameters[name]
            after = (vector_of(ANY) if isinstance(value, tuple) else ANY)(name, value)
            text = f"{name} from {show(known.default)} to {show(after)} {known.unit}"
            found += [Difference(part, self.family, text.strip()) for part in known.part.split()]
        return found


@dataclass(frozen=True)
class Setup(Shift):
    """Other keyword arguments for the robot, such as a maze's walls, and the part they change.

    Its plain form is `{"setup": {"changes": "T", **values}}`. Several parts read "S T".
    """

    values: Any = field(default_factory=FrozenMap)
    changes: str = "T"

    family = "setup"
    part = "T"
    amounts = ()
    rules: ClassVar[Mapping[str, Rule]] = {"values": table_of(_as_given), "changes": _parts}

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        values = dict(arguments)
        changes = values.pop("changes", "T")
        return cls(values, changes)

    @property
    def arguments(self) -> dict[str, Any]:
        return {"changes": self.changes, **plain(self.values)}

    def bind(self, assembly: Assembly) -> None:
        for name, value in self.values.items():
            if getattr(assembly.simulator.options, name, None) != value:
                raise self.cannot_apply(f"{name} can only be set when the env is made")

    def sentence(self, simulator: Simulator) -> str:
        before = vars(simulator.options)
        clauses = []
        for name, value in self.values.items():
            if (old := before.get(name)) != value:
                ends = ("unset" if each is None else show(each) for each in (old, value))
                clauses.append("{} from {} to {}".format(name, *ends))
        return "; ".join(clauses) or "unchanged"

    def differences(self, simulator: Simulator) -> list[Difference]:
        text = self.sentence(simulator)
        return [Difference(part, self.family, text) for part in self.changes.split()]
