"""Shifts of the reward, R. Under each, the reward is the features times the weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, ClassVar

import numpy as np

from tlenvs.errors import unknown
from tlenvs.shifts.base import Rule, Shift, one_of, table_of, vector_of
from tlenvs.shifts.dynamics import set_parameter
from tlenvs.shifts.stages import Assembly, Stage, Step, appended, column
from tlenvs.shifts.values import ANY, Number, Within, show
from tlenvs.sim.base import Simulator
from tlenvs.sim.streams import Rows

_DEFAULTS: dict[str, dict[str, Any]] = {
    "distance": {},
    "acceleration": {"penalty": 0.1},
    "backward": {},
    "velocity": {"target": 1.0},
    "sparse": {"distance": 1.0, "threshold": None},
    "delayed": {"every": 20},
    "goal": {"goal": None},
}
"""The variants, with their arguments and the defaults of those."""


class _Reweigh(Stage):
    """Appends features, sets weights, and recomputes the reward from the two."""

    def __init__(self, assembly: Assembly, added: tuple[str, ...] = ()) -> None:
        if repeated := set(added) & set(assembly.reward_names):
            raise ValueError(f"the reward already has a {min(repeated)} term; use the variant once")
        if added and any(isinstance(stage, _Withhold) for stage in assembly.stages):
            raise ValueError(
                "this reward variant needs each step's terms, which `delayed` holds back; put the"
                " delayed variant last"
            )
        self.simulator = assembly.simulator
        self.names = assembly.reward_names = assembly.reward_names + added
        self.added = len(added)
        self.values: dict[str, Any] = {}
        keys = ((f"reward_{name}", name) for name in self.names)
        reported = [[key for key in pair if key in self.simulator.step_info] for pair in keys]
        self.reported = [(found[0], index) for index, found in enumerate(reported) if found]

    def measure(self, step: Step) -> list[Any]:
        """The appended features."""
        return []

    def weigh(self, weights: np.ndarray) -> np.ndarray:
        weights = appended(weights, [0.0] * self.added)
        if weights.ndim == 1 and any(np.ndim(value) for value in self.values.values()):
            weights = np.tile(weights, (*self.simulator.shape, 1))
        for name, value in self.values.items():
            weights[..., self.names.index(name)] = value
        self.weights = weights
        return weights

    def score(self, step: Step) -> None:
        if self.added:
            step.features = appended(step.features, self.measure(step))
            if step.diverged is not False:
                # Its blank terms would read as standing still, or as being at the goal.
                step.features[..., -self.added :][step.diverged] = 0
        terms = step.features * self.weights
        # Python floats are faster in a single env, and are added in the same order as columns.
        terms = terms.tolist() if terms.ndim == 1 else terms.T
        step.reward = reduce(add, terms)
        for key, index in self.reported:
            step.info[key] = terms[index]


class _Speed(_Reweigh):
    def __init__(self, assembly: Assembly, target: Any) -> None:
        super().__init__(assembly, ("speed_error",))
        self.target, self.forward = target, self.names.index("forward")

    def measure(self, step: Step) -> list[Any]:
        return [abs(step.features.T[self.forward] - self.target)]


class _Acceleration(_Reweigh):
    """Its features are negative, so that `penalty` is their weight."""

    def __init__(self, assembly: Assembly, directions: list[str], penalty: Any) -> None:
        super().__init__(assembly, tuple(f"acceleration_{name}" for name in directions))
        self.speeds = [self.simulator.coordinates[name].speed for name in directions]
        self.values = dict.fromkeys(self.names[-self.added :], penalty)

    def act(self, action: Any) -> Any:
        self.before = [speed() for speed in self.speeds]
        return action

    def measure(self, step: Step) -> list[Any]:
        dt, before = self.simulator.dt, self.before
        return [-abs(speed() - before[index]) / dt for index, speed in enumerate(self.speeds)]


class _Milestones(_Reweigh):
    state = ("beyond",)

    def __init__(self, assembly: Assembly, spacing: Any) -> None:
        super().__init__(assembly, ("sparse",))
        self.spacing, self.forward = spacing, self.names.index("forward")
        self.beyond = np.zeros(assembly.shape)
        """The distance past the last milestone that was paid for."""

    def start(self, rows: Rows) -> None:
        self.beyond[rows] = 0

    def measure(self, step: Step) -> list[Any]:
        beyond = self.beyond + step.features.T[self.forward] * self.simulator.dt
        passed = np.maximum(beyond // self.spacing, 0)
        self.beyond[...] = beyond - passed * self.spacing
        return [passed]


class _Success(_Reweigh):
    def __init__(self, assembly: Assembly, distance: Any, threshold: Any) -> None:
        super().__init__(assembly, ("sparse",))
        self.distance, self.threshold = distance, threshold

    def measure(self, step: Step) -> list[Any]:
        if self.threshold is not None:
            return [step.reward >= self.threshold]
        return [step.features.T[self.names.index("dist")] < self.distance]


class _Withhold(_Reweigh):
    state = ("owed",)

    def __init__(self, assembly: Assembly, every: Any) -> None:
        super().__init__(assembly)
        self.every = every
        self.owed = np.zeros((*assembly.shape, len(self.names)))
        assembly.needs_time_limit = True

    def start(self, rows: Rows) -> None:
        self.owed[rows] = 0

    def score(self, step: Step) -> None:
        self.owed += step.features
        due = np.asarray((step.clock % self.every == 0) | step.terminated | step.ending)
        step.features = self.owed * column(due)
        self.owed -= step.features
        super().score(step)


@dataclass(frozen=True)
class Reward(Shift):
    """Another `variant` of the reward, other `weights` on its named terms, or both.

    - `distance`: progress alone, without costs or bonuses.
    - `acceleration`: a `penalty` per m/s² in each direction, on top of the source's reward.
    - `backward`: progress counts against the robot.
    - `velocity`: the distance from a `target` speed counts against it, in place of progress.
    - `sparse`: 1 for each further `distance` covered, or for each step within `distance` of the
      goal, or for each step whose source reward reaches `threshold`; and nothing else.
    - `delayed`: the source's reward, paid `every` so many steps and when the episode ends.
    - `goal`: the task's goal moves to `goal`.
    """

    variant: str | None = None
    weights: Any = None
    penalty: Number = None
    target: Number = None
    distance: Number = None
    threshold: Number = None
    every: Number = None
    goal: Any = None

    family = "reward"
    part = "R"
    amounts = ("variant", "weights")
    alternatives = ("distance", "threshold")
    rules: ClassVar[Mapping[str, Rule]] = {
        "variant": one_of(*_DEFAULTS),
        "weights": table_of(ANY),
        "penalty": Within(0, 1e6),
        "target": ANY,
        "distance": Within(1e-6, 1e6),
        "threshold": ANY,
        "every": Within(1, 1e9, whole=True),
        "goal": vector_of(ANY),
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.distance is not None and self.threshold is not None:
            raise ValueError("the sparse variant of reward takes distance or threshold, not both")
        for variant, defaults in _DEFAULTS.items():
            for name, default in defaults.items():
                if variant != self.variant and getattr(self, name) is not None:
                    raise ValueError(f"reward {name} goes with variant={variant!r} only")
                if (
                    variant == self.variant
                    and getattr(self, name) is None
                    and self.threshold is None
                ):
                    object.__setattr__(self, name, default)
        if self.variant == "goal" and self.goal is None:
            raise ValueError("the goal variant of reward needs goal=[x, y]")

    def bind(self, assembly: Assembly) -> None:
        if self.variant == "goal":
            if "goal" not in assembly.simulator.parameters:
                raise self.cannot_apply("this task has no goal to move")
            set_parameter(assembly, "goal", self.goal)
        if self.variant in (None, "goal") and not self.weights:
            return
        stage = self._stage(assembly)
        for name, weight in (self.weights or {}).items():
            if name not in stage.names:
                raise unknown("reward term", name, stage.names)
            stage.values[name] = assembly.live(f"reward_weight_{name}", weight)
        assembly.stages.append(stage)

    def _stage(self, assembly: Assembly) -> _Reweigh:
        simulator, earlier = assembly.simulator, assembly.reward_names

        def live(name: str) -> Any:
            return assembly.live(f"reward_{name}", getattr(self, name))

        if self.variant in (None, "goal"):
            return _Reweigh(assembly)
        if self.variant == "delayed":
            return _Withhold(assembly, live("every"))
        if self.variant == "acceleration":
            return _Acceleration(assembly, self._directions(simulator), live("penalty"))
        stage: _Reweigh
        if self.variant == "sparse":
            by_progress = self.threshold is None and self._progress(simulator) == "forward"
            stage = (
                _Milestones(assembly, live("distance"))
                if by_progress
                else _Success(assembly, live("distance"), live("threshold"))
            )
            stage.values = dict.fromkeys(earlier, 0.0) | {"sparse": 1.0}
            return stage
        term = self._progress(simulator)
        weight = simulator.reward_terms[term] or (1.0 if term == "forward" else -1.0)
        if self.variant == "distance":
            stage = _Reweigh(assembly)
            stage.values = dict.fromkeys(earlier, 0.0) | {term: weight}
            return stage
        stage = (
            _Speed(assembly, live("target")) if self.variant == "velocity" else _Reweigh(assembly)
        )
        counted_against = "speed_error" if self.variant == "velocity" else term
        stage.values = dict.fromkeys(simulator.objective, 0.0) | {counted_against: -weight}
        return stage

    def _progress(self, simulator: Simulator) -> str:
        """The term that measures progress: a speed or, for some variants, a distance to a goal."""
        usable = ("forward", "dist") if self.variant in ("distance", "sparse") else ("forward",)
        for name in usable:
            if name in simulator.reward_terms:
                return name
        raise self.cannot_apply(
            f"the {self.variant} variant needs a reward term named {' or '.join(usable)}, and this"
            f" task has {', '.join(simulator.reward_terms)}"
        )

    def _directions(self, simulator: Simulator) -> list[str]:
        moving = {k: v for k, v in simulator.coordinates.items() if v.velocity is not None}
        directions: list[str] = [name for name in ("x", "y", "height") if name in moving]
        directions = directions or [name for name, each in moving.items() if each.is_joint]
        if not directions:
            raise self.cannot_apply("this task has no velocity whose changes could be penalised")
        return directions

    def sentence(self, simulator: Simulator) -> str:
        clauses = [self._variant_sentence(simulator)] if self.variant else []
        for name, weight in (self.weights or {}).items():
            before = simulator.reward_terms.get(name, 0.0)
            clauses.append(f"the weight of {name} from {show(before)} to {show(weight)}")
        return "; ".join(clauses) or "unchanged"

    def _variant_sentence(self, simulator: Simulator) -> str:
        if self.variant == "acceleration":
            names = self._directions(simulator)
            unit = simulator.coordinates[names[0]].unit
            return f"a penalty of {show(self.penalty)} per {unit}/s² along {', '.join(names)}"
        if self.variant == "sparse":
            if self.threshold is not None:
                return f"1 for each step whose source reward reaches {show(self.threshold)}"
            if self._progress(simulator) == "forward":
                return f"1 for each further {show(self.distance)} m, and nothing else"
            return f"1 for each step within {show(self.distance)} m of the goal, and nothing else"
        return {
            "distance": "progress alone, without costs or bonuses",
            "backward": "running backward is rewarded in place of running forward",
            "velocity": f"keeping to {show(self.target)} m/s is rewarded in place of speed",
            "delayed": f"paid every {show(self.every)} steps and at the episode's end",
            "goal": f"the goal is at {show(self.goal)}",
        }[str(self.variant)]
