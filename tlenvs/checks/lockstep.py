"""Runs two domains of one robot side by side, and tells in which parts of the MDP they differ.

Left alone, two envs that differ in anything soon differ in everything. So the second one leads and
the first is kept on its path: it gets the action that reached the leader's simulator, and wherever
it then lands, it is put into the leader's state before it scores and observes. Each difference that
remains belongs to one part.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import count, cycle
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from tlenvs.checks.driving import alike, held_actions
from tlenvs.domains import Domain
from tlenvs.envs.single import limited_env
from tlenvs.shifts import Bounds, Joints
from tlenvs.shifts.values import extent
from tlenvs.sim.held import HeldEnv

PART_OF = {
    "observation space": "S",
    "observation": "S",
    "termination": "S",
    "wall": "S",
    "action space": "A",
    "applied action": "A",
    "reward weights": "R",
    "reward": "R",
    "next state": "T",
    "start": "μ0",
    "episode length": "τ",
}
"""Each sign of a difference, and the part of the MDP that it points to."""

LEAST_STEPS, MOST_STEPS = 40, 20_000
_PATIENCE = 300
_EPISODE_LENGTHS = (20, 20, 20, 50, 100, 20, 20, 400)


class Subject:
    """An env whose simulator is watched as it advances."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.env = limited_env(domain, None)
        self.simulator: Any = self.env.simulator
        self.can_be_moved = not isinstance(self.env.simulator, HeldEnv)
        self.leader: Subject | None = None
        self.stray: Any = None
        """The first observation that lay outside the space."""
        self.steps = self.failed_steps = 0
        """How many steps it took on its own, and in how many of them the physics failed."""
        self._advance, self._outcome = self.simulator.advance, self.simulator.outcome
        vars(self.simulator).update(advance=self._watched_advance, outcome=self._watched_outcome)

    def state(self) -> Any:
        """The physical state, without what is derived from it."""
        if not self.can_be_moved:
            return self.simulator.observe()
        return getattr(self.simulator, "state_vector", self.simulator.snapshot)()

    def _watched_advance(self, action: Any) -> None:
        self.applied = action.copy() if isinstance(action, np.ndarray) else action
        leader = self.leader
        self._advance(action if leader is None else leader.applied)
        self.reached = self.state()
        if leader is None:
            self.arrival = self.simulator.snapshot() if self.can_be_moved else None
        else:
            # Rounding too is undone at once, or it would grow into a difference.
            is_exact = alike(self.reached, leader.reached, tolerance=0)
            self.went_along = is_exact or alike(self.reached, leader.reached)
            self.is_along = is_exact or self.catch_up(leader.arrival) or self.went_along

    def _watched_outcome(self, action: Any) -> Any:
        return self._outcome(action if self.leader is None else self.leader.applied)

    def follow(self, leader: "Subject") -> None:
        """Follow `leader`, and be moved into its states if they mean the same here."""
        self.leader = leader
        self._shares_states = self.can_be_moved and self._layout() == leader._layout()

    def _layout(self) -> Any:
        shapes = {name: array.shape for name, array in self.simulator.snapshot().items()}
        return shapes, self.simulator.observation_names

    def catch_up(self, snapshot: Any = None) -> bool:
        """Take on the leader's state, now or at `snapshot`, and tell whether that could be done."""
        if self._shares_states and self.leader is not None:
            self.simulator.restore(snapshot or self.leader.simulator.snapshot())
        return self._shares_states

    def note(self, result: tuple[Any, ...]) -> None:
        """Look for faults in what a reset or step returned."""
        observation, info = result[0], result[-1]
        self.steps += 1
        self.failed_steps += bool(info["diverged"])
        if self.stray is None and not self.env.observation_space.contains(observation):
            self.stray = observation


@dataclass
class Comparison:
    """The signs of a difference that showed in so many steps."""

    signs: set[str]
    steps: int


def compare(first: Subject, second: Subject, sought: Collection[str] = ()) -> Comparison:
    """Run both until one of the `sought` signs shows, or for a short while if none is sought.

    All episodes follow a reset without a seed, so a change that resets undo is not seen.
    """
    run = _Run(first, second)
    first.follow(second)
    try:
        for episode, length in zip(count(), cycle(_EPISODE_LENGTHS)):
            run.episode(episode, length)
            is_done = not sought or not run.signs.isdisjoint(sought)
            if run.steps >= (LEAST_STEPS if is_done else MOST_STEPS):
                break
    finally:
        first.leader = None
    return Comparison(run.signs, run.steps)


class _Run:
    def __init__(self, first: Subject, second: Subject) -> None:
        self.first, self.second = self.both = first, second
        self.random = np.random.default_rng(0)
        self.steps = 0
        self.signs = set(_declared_signs(first, second))
        self.actions = _action_pairs(first, second, self.random)
        self.edges = _edges(first, second)
        for each in self.both:
            each.env.reset(seed=0)

    def _differ(self, sign: str, first: Any, second: Any) -> None:
        if sign not in self.signs and not alike(first, second):
            self.signs.add(sign)

    def _share_randomness(self) -> None:
        self.first.env.np_random.bit_generator.state = self.second.env.np_random.bit_generator.state

    def episode(self, index: int, length: int) -> None:
        first, second = self.both
        self._share_randomness()
        if index % 2:
            self._skip_along_schedules()
        first.env.reset()
        second.note(second.env.reset())
        self.steps += 1
        if not alike(first.state(), second.state()):
            self.signs.add("start")
            if not first.catch_up():
                return
        self._share_randomness()
        is_pushed = index % 2 == 1 and bool(self.edges)
        if is_pushed:
            self._push_past(*self.edges[index // 2 % len(self.edges)])
        elif self.steps > _PATIENCE:
            self._scatter()
        for _ in range(length):
            if not self._step(is_pushed):
                return

    def _skip_along_schedules(self) -> None:
        """A schedule may keep the source's value for longer than a check runs."""
        share = self.random.random()
        for each in self.both:
            laws = [variable.law for variable in each.env.engine.assembly.variables]
            if scheduled := [law for law in laws if law.clock]:
                snapshot = each.env.snapshot()
                for law in scheduled:
                    snapshot[f"count.{law.clock}"][...] = share * law.period * len(law.numbers)
                each.env.restore(snapshot)

    def _scatter(self) -> None:
        """Start from anywhere, since random actions may never come near a goal."""
        simulator = self.second.simulator
        space = simulator.observation_space
        is_bounded = isinstance(space, Discrete) or (isinstance(space, Box) and space.is_bounded())
        if simulator.invertible and is_bounded and space == self.first.simulator.observation_space:
            observation = next(held_actions(space, self.random))
            for each in self.both:
                each.simulator.set_observation(observation)

    def _push_past(self, name: str, value: float) -> None:
        for each in self.both:
            coordinate = each.simulator.coordinates[name]
            coordinate.displace(value - coordinate.read(), ...)
            each.simulator.begin(..., False)

    def _step(self, is_pushed: bool) -> bool:
        """Take one step in both, and tell whether the episode can go on."""
        first, second = self.both
        actions = next(self.actions)
        led = second.env.step(actions[1])
        followed = first.env.step(actions[0])
        self.steps += 1
        if not is_pushed:
            second.note(led)
        ends = led[2] or led[3] or followed[2] or followed[3]
        # Past the follower's own range, what counts is whether the larger action has any effect.
        is_in_range = _within(first.simulator.action_space, second.applied)
        if is_in_range:
            self._differ("applied action", first.applied, second.applied)
        if not first.went_along:
            self.signs.add("next state" if is_in_range else "applied action")
        if not first.is_along or led[4]["diverged"] or followed[4]["diverged"]:
            return False
        self._share_randomness()
        if not alike(first.state(), second.state()):
            self.signs.add("wall")
            return first.catch_up() and not ends
        self._differ("observation", followed[0], led[0])
        self._differ("episode length", followed[3], led[3])
        if followed[2] != led[2]:
            # A bonus for staying alive ends with the episode, so these rewards say nothing.
            self.signs.add("termination")
        else:
            self._differ("reward", followed[1], led[1])
        return not ends


def _declared_signs(first: Subject, second: Subject) -> Iterator[str]:
    """What shows without a step."""
    views = [
        {
            "observation space": (env.observation_space, env.engine.assembly.observation_names),
            "action space": (env.action_space, set(env.engine.assembly.action_names)),
            "reward weights": (env.reward_names, env.reward_weights.tolist()),
            "episode length": env.domain.max_episode_steps,
        }
        for env in (first.env, second.env)
    ]
    return (sign for sign in views[0] if views[0][sign] != views[1][sign])


def _within(space: Any, action: Any) -> bool:
    if not isinstance(space, Box):
        return True
    return bool(((space.low <= action) & (action <= space.high)).all())


def _action_pairs(
    first: Subject, second: Subject, random: np.random.Generator
) -> Iterator[tuple[Any, Any]]:
    """The same wish for both, drawn from either's space in turn and fitted to the other's."""
    both = (first, second)
    streams = [held_actions(each.env.action_space, random) for each in both]
    for turn in cycle((1, 0)):
        for _, action in zip(range(10), streams[turn], strict=False):
            fitted = _fitted(action, both[turn], both[1 - turn])
            yield (fitted, action) if turn else (action, fitted)


def _fitted(action: Any, owner: Subject, other: Subject) -> Any:
    own, space = owner.env.action_space, other.env.action_space
    if own == space:
        return action
    own_names, names = (each.env.engine.assembly.action_names for each in (owner, other))
    if isinstance(own, Box) and isinstance(space, Box):
        by_name = dict(zip(own_names, action, strict=True))
        wished = np.array([by_name.get(name, 0) for name in names], space.dtype)
        return np.clip(wished, space.low, space.high)
    if isinstance(own, Discrete) and isinstance(space, Discrete):
        name = own_names[action - own.start]
        return space.start + (names.index(name) if name in names else 0)
    raise ValueError(f"actions of {own} cannot be compared with those of {space}")


def _edges(first: Subject, second: Subject) -> list[tuple[str, float]]:
    """A point just past each limit that either has, which random actions might never reach."""
    return [
        (name, float(end + outward * 0.05 * max(abs(end), 0.2)))
        for name, interval in (*_limits(first, second), *_limits(second, first))
        for end, outward in zip(interval, (-1, 1), strict=True)
        if np.isfinite(end) and first.can_be_moved and second.simulator.coordinates[name].movable
    ]


def _limits(subject: Subject, other: Subject) -> Iterator[tuple[str, Any]]:
    """The intervals that the subject's shifts set, and those of the other that they replace."""
    simulator = subject.simulator
    for shift in subject.domain.shifts:
        if isinstance(shift, Bounds):
            for name, (low, high) in shift.intervals().items():
                yield name, (extent(low)[0], extent(high)[1])
                if name in other.simulator.limits:
                    yield name, other.simulator.limits[name]
        elif isinstance(shift, Joints) and hasattr(simulator, "editor"):
            joints = zip(
                simulator.knobs["joints"].parts, simulator.editor.members("joints"), strict=True
            )
            for (name, index), is_chosen in zip(joints, shift.chosen(simulator), strict=True):
                if is_chosen:
                    yield name, simulator.model.jnt_range[index]
