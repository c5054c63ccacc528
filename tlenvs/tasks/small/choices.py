"""Tasks that are a few choices and no more: Lock, Trip and a contextual bandit."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Discrete

from tlenvs.sim.base import Outcome, Parameter
from tlenvs.sim.streams import Rows
from tlenvs.tasks.small.base import SmallTask, symmetric_box
from tlenvs.tasks.small.canvas import AGENT, FAINT, GOAL, INK, LINK, Canvas
from tlenvs.tasks.small.finite import FiniteTask

_MOST = 1000


def _count(name: str, value: int, least: int) -> int:
    if not least <= value <= _MOST:
        raise ValueError(f"{name} must be from {least} to {_MOST}, not {value}")
    return value


def _fixed_draws(name: str, seed: int) -> np.random.RandomState:
    """RandomState, unlike Generator, promises the same numbers in every NumPy release."""
    if seed >= 2**32:
        raise ValueError(f"{name} is a seed, and must be below 2**32, not {seed}")
    return np.random.RandomState(seed)


class Lock(FiniteTask):
    """`length` binary choices in a row. A wrong one ends the episode, and the last right one pays.

    `code` is the seed of the combination, whose last `changed` digits are then flipped.
    """

    defaults: ClassVar[dict[str, Any]] = {"length": 20, "code": 0}
    parameters: ClassVar[dict[str, Parameter]] = FiniteTask.parameters | {
        "changed": Parameter(0, 0, _MOST, "digits", whole=True),
        "start": Parameter(0, 0, _MOST - 1, part="μ0", whole=True),
    }
    objective = ("open",)

    def __init__(self, shape: tuple[int, ...] = (), threads: int = 1, **options: Any) -> None:
        super().__init__(shape, threads, **options)
        self.length = length = _count("length", self.options.length, 1)
        self.state_count = length + 1
        self._digits = _fixed_draws("code", self.options.code).randint(2, size=length + 1)
        self.observation_space = Discrete(length + 1)
        self.observation_names = (*(f"digit{index}" for index in range(length)), "open")
        self.set_actions("0", "1")
        self.set_events({"advance": 0.0, "open": 1.0}, [(0, 0), (1, 0), (1, 1)])

    def derive(self) -> None:
        if np.any(self.p.changed > self.length) or np.any(self.p.start >= self.length):
            raise ValueError(f"changed may be at most the length, {self.length}, and start less")
        self._first_changed = self.length - self.p.changed

    def reset(self, rows: Rows, options: Mapping[str, Any]) -> None:
        self.state[rows] = self.at("start", rows)

    def following(self, state: Any, action: Any) -> Any:
        digit = self.look_up(self._digits, state) ^ (state >= self._first_changed)
        return state + ((action == digit) & (state < self.length))

    def judge(self, state: Any, action: Any, following: Any) -> tuple[Any, Any]:
        event = (following - state) * (1 + (following == self.length))
        return event, event != 1

    def draw(self, state: Any, values: Mapping[str, Any]) -> Canvas:
        canvas = Canvas((-1, -self.length / 8 - 1), (self.length, self.length / 8 + 1))
        for index in range(self.length):
            colour = GOAL if index < state else AGENT if index == state else FAINT
            canvas.block((index, 0), 0.8, 2, colour)
        return canvas


class Trip(FiniteTask):
    """Coffee or food nearby, or a journey at a `fare` to places that offer mixes of the two.

    After Borsa et al. (2019). Action `k` of `n` stands for the mix at the angle 90° × k / (n − 1).
    At home only the two pure ones are there to be had, and any other starts the journey.
    """

    defaults: ClassVar[dict[str, Any]] = {"places": 7, "fare": 0.04}
    objective = ("coffee", "food")
    state_count = 3

    def __init__(self, shape: tuple[int, ...] = (), threads: int = 1, **options: Any) -> None:
        super().__init__(shape, threads, **options)
        count, fare = _count("places", self.options.places, 3), self.options.fare
        angles = np.linspace(0, 90, count)
        self.observation_space, self.observation_names = Discrete(3), ("home", "away", "done")
        self.set_actions("coffee", *(f"mix{angle:g}" for angle in angles[1:-1]), "food")
        food = np.sin(np.radians(angles))
        self._mixes = np.column_stack([food[::-1], food])
        self.set_events({"coffee": 1.0, "food": 0.0}, [*self._mixes, (-fare, -fare), (0, 0)])
        self._journey = count
        self._events = np.array([[count] * count, range(count), [count + 1] * count])
        self._events[0, [0, -1]] = 0, count - 1

    def reset(self, rows: Rows, options: Mapping[str, Any]) -> None:
        self.state[rows] = 0

    def following(self, state: Any, action: Any) -> Any:
        return 1 + self.judge(state, action, None)[1]

    def judge(self, state: Any, action: Any, following: Any) -> tuple[Any, Any]:
        event = self.look_up(self._events, state * len(self.action_names) + action)
        return event, event != self._journey

    def draw(self, state: Any, values: Mapping[str, Any]) -> Canvas:
        canvas = Canvas((-0.2, -0.2), (1.2, 1.2))
        for index, mix in enumerate(self._mixes):
            is_offered = state == 1 or (state == 0 and index in (0, len(self._mixes) - 1))
            canvas.line([(0, 0), mix], 0.01, INK if is_offered else FAINT)
            canvas.disc(mix, 0.04, GOAL if is_offered else FAINT)
        return canvas


class Bandit(SmallTask):
    """One choice among `arms`, which pays 1 with probability sigmoid(4 × context · taste − 2).

    An arm's taste is a unit vector that the seed `tastes` fixes. `drift` turns each, by that many
    degrees, towards another at right angles to it. The context is uniform on [−1, 1].
    """

    defaults: ClassVar[dict[str, Any]] = {"arms": 10, "context": 4, "tastes": 0}
    parameters: ClassVar[dict[str, Parameter]] = {"drift": Parameter(0.0, -180, 180, "°", part="R")}
    honours = ("spread",)
    objective = ("payout",)
    render_fps = 2

    def __init__(self, shape: tuple[int, ...] = (), threads: int = 1, **options: Any) -> None:
        super().__init__(shape, threads, **options)
        arms = _count("arms", self.options.arms, 2)
        size = _count("context", self.options.context, 2)
        self.state = np.zeros((*shape, size))
        draws = _fixed_draws("tastes", self.options.tastes).normal(size=(arms, 2, size))
        first = _unit(draws[:, 0])
        second = _unit(draws[:, 1] - (draws[:, 1] * first).sum(-1, keepdims=True) * first)
        self._tastes = first, second
        self.observation_space = symmetric_box(*[1] * size)
        self.observation_names = tuple(f"context{index}" for index in range(size))
        self.action_space = Discrete(arms)
        self.action_names = tuple(f"arm{index}" for index in range(arms))
        self.reward_terms = {"payout": 1.0}

    def derive(self) -> None:
        angle = np.radians(self.p.drift)[..., None]
        self._turn = (np.cos(angle), np.sin(angle)) if angle.any() else None

    def chance(self, context: np.ndarray, arm: Any) -> np.ndarray:
        """The probability that `arm` pays in `context`. Leading axes broadcast."""
        taste = self._tastes[0].take(arm, 0)
        if self._turn is not None:
            taste = self._turn[0] * taste + self._turn[1] * self._tastes[1].take(arm, 0)
        return _payout_chance(np.einsum("...i,...i", context, taste))

    def reset(self, rows: Rows, options: Mapping[str, Any]) -> None:
        self.state[rows] = self.draw_start(-1.0, 1.0, self.state.shape[-1], rows)

    def begin(self, rows: Rows, displaced: bool) -> None:
        if displaced:
            self.state[rows] = np.clip(self.state[rows], -1, 1)

    def advance(self, action: Any) -> None:
        self._paid = 1.0 * self.ops.value(self.streams.random() < self.chance(self.state, action))

    def outcome(self, action: Any) -> Outcome:
        return self._paid, self.stack(self._paid), True, {}

    def best_action(self, observation: np.ndarray) -> np.ndarray:
        """The arm that is likeliest to pay."""
        return self.chance(observation[..., None, :], range(len(self.action_names))).argmax(-1)

    def draw(self, state: Any, values: Mapping[str, Any]) -> Canvas:
        count, angle = len(self.action_names), math.radians(values["drift"])
        tastes = math.cos(angle) * self._tastes[0] + math.sin(angle) * self._tastes[1]
        canvas = Canvas((-1, -0.05 * count), (count, 0.65 * count))
        for arm, height in enumerate(0.6 * count * _payout_chance(tastes @ state)):
            canvas.block((arm, height / 2), 0.8, height, LINK)
        return canvas


def _payout_chance(liking: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(2 - 4 * liking))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
