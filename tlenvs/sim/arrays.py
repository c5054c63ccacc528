"""The base of simulators that are written in NumPy."""

from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np

from tlenvs.sim.base import Knob, Settings, Simulator, Snapshot
from tlenvs.sim.streams import Rows


class ArraySimulator(Simulator):
    """Keeps a task's parameters current under shifts, and snapshots its state.

    `self.p.<name>` is a parameter's value in force: a plain number (or vector) while all rows share
    it, else an array with one per row. Three more come from the shifts of those names: `p.spread`,
    a factor on the start's randomness; `p.torque`, a factor on each action limit; and `p.wind`, a
    force vector. A task that honours one of the three lists it in `honours`.
    """

    scalable: ClassVar[dict[str, dict[str, str]]] = {}
    """By knob, the parameter behind each part: `{"mass": {"cart": "masscart"}}`."""
    honours: ClassVar[tuple[str, ...]] = ()
    state_names: tuple[str, ...] = ("state",)
    """The attributes that a snapshot must hold."""

    def __init__(self, shape: tuple[int, ...] = (), threads: int = 1, **options: Any) -> None:
        super().__init__(shape, threads, **options)
        nominal = {name: _as_value(each.default) for name, each in self.parameters.items()}
        self.p = SimpleNamespace(spread=1.0, torque=1.0, wind=np.zeros(3), **nominal)
        self.knobs = {name: Knob((name,), (1.0,)) for name in self.honours}
        for knob, names in self.scalable.items():
            behind = [self.parameters[name] for name in names.values()]
            self.knobs[knob] = Knob(tuple(names), tuple(p.default for p in behind), behind[0].unit)

    def derive(self) -> None:
        """Recompute whatever is cached from `self.p`."""

    def configure(self, settings: Settings, rows: Rows) -> None:
        values = dict(settings.values)
        for knob, factors in settings.factors.items():
            for index, name in enumerate(self.scalable.get(knob, {}).values()):
                values[name] = values.get(name, self.parameters[name].default) * factors.T[index]
        for name, value in values.items():
            self._set(name, value, np.ndim(self.parameters[name].default), rows)
        if "spread" in settings.factors:
            self._set("spread", settings.factors["spread"].T[0], 0, rows)
        if "torque" in settings.factors:
            self._set("torque", settings.factors["torque"], 1, rows)
        if settings.wind is not None:
            self._set("wind", settings.wind.sum(-2), 1, rows)
        self.derive()

    def at(self, name: str, rows: Rows) -> Any:
        """The parameter's value for `rows`, for use in `reset`."""
        value = getattr(self.p, name)
        known = self.parameters.get(name)
        rank = np.ndim(known.default) if known else int(name != "spread")
        return value[rows] if np.ndim(value) > rank else value

    def _set(self, name: str, value: Any, rank: int, rows: Rows) -> None:
        if rows is ... or np.ndim(value) == rank:
            setattr(self.p, name, _as_value(value))
        else:
            getattr(self.p, name)[rows] = value

    def snapshot(self) -> Snapshot:
        return {name: np.array(getattr(self, name)) for name in self.state_names}

    def restore(self, snapshot: Snapshot) -> None:
        for name in self.state_names:
            current = getattr(self, name)
            if isinstance(current, np.ndarray):
                current[...] = snapshot[name]
            else:
                setattr(self, name, type(current)(snapshot[name]))


def _as_value(value: Any) -> Any:
    """Scalars become Python numbers, which are fast and leave float32 arithmetic in float32."""
    array = np.array(value)
    return array if array.ndim else array.item()
