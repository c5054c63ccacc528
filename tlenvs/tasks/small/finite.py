"""Tasks with finitely many states, whose exact model comes from the code that steps them."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Discrete

from tlenvs.sim.base import Outcome, Parameter, Snapshot
from tlenvs.tasks.small.base import SmallTask


class FiniteTask(SmallTask):
    """The state is a number. A step ends in one of a few events, each with its reward features.

    With probability `slip`, an action is replaced by one drawn uniformly from all of them.
    """

    parameters: ClassVar[dict[str, Parameter]] = {"slip": Parameter(0.0, 0, 1)}
    gamma = 0.99
    """The discount with which the task is usually studied."""
    render_fps = 8
    state_count: int

    def __init__(self, shape: tuple[int, ...] = (), threads: int = 1, **options: Any) -> None:
        super().__init__(shape, threads, **options)
        self.state = np.zeros(shape, np.int64)

    def set_actions(self, *names: str) -> None:
        """Name the choices."""
        self.action_space, self.action_names = Discrete(len(names)), names

    def set_events(self, terms: Mapping[str, float], features: Any) -> None:
        """Give the reward's terms and weights, and for each event its row of `features`."""
        self.reward_terms = dict(terms)
        self._features = np.array(features, float)
        self._rewards = self._features @ np.array(list(terms.values()), float)

    @abstractmethod
    def following(self, state: Any, action: Any) -> Any:
        """The next state, for numbers or arrays alike."""

    @abstractmethod
    def judge(self, state: Any, action: Any, following: Any) -> tuple[Any, Any]:
        """The event that such a step is, and whether it terminates."""

    @staticmethod
    def look_up(table: np.ndarray, index: Any) -> Any:
        """Entries of the flattened table. A Python number gives one, which is quick to work on."""
        return table.item(index) if type(index) is int else table.take(index)

    def observation_of(self, state: Any) -> Any:
        """What is seen in each state, in a new array."""
        return np.array(state)

    def advance(self, action: Any) -> None:
        ops, slip = self.ops, self.p.slip
        action = ops.value(action)
        if (draw := self.draw_if(slip, self.streams.random)) is not None:
            # Below `slip`, the same draw is uniform again, and picks the action.
            draw, count = ops.value(draw), len(self.action_names)
            other = ops.value(np.int64(draw * count / (slip + (slip == 0))))
            action = ops.where(draw < slip, other % count, action)
        self._attempt = ops.value(self.state) + 0, action
        self.state[...] = self.following(*self._attempt)

    def outcome(self, action: Any) -> Outcome:
        event, ended = self.judge(*self._attempt, self.ops.value(self.state))
        features = self._features.take(event, 0)
        if features.ndim == len(self.shape):
            features = features[None]
        return self.look_up(self._rewards, event), features, ended, {}

    def observe(self) -> Any:
        return self.observation_of(self.state)

    def set_observation(self, observation: Any) -> None:
        self.state[...] = self.checked_states(observation)

    def checked_states(self, given: Any) -> np.ndarray:
        """The states' numbers, if that is what they are."""
        states = np.asarray(given)
        if states.dtype.kind not in "iu" or states.min() < 0 or states.max() >= self.state_count:
            raise ValueError(f"an observation must be a whole number below {self.state_count}")
        return states

    def snapshot(self) -> Snapshot:
        # Empty, but its shape keeps the snapshot out of a world whose states count differently.
        return super().snapshot() | {"extent": np.zeros((0, self.state_count))}

    def outcomes(self) -> dict[str, Any]:
        """Every outcome of a single env, each as [states, actions, outcomes].

        `features` has a further axis. An outcome is the action that takes effect.
        """
        count, slip = len(self.action_names), self.p.slip
        states, actions = np.indices((self.state_count, count))
        following = self.following(states, actions)
        event, ended = np.broadcast_arrays(*self.judge(states, actions, following))
        probabilities = (1 - slip) * np.eye(count) + slip / count if slip else np.ones((count, 1))
        shape = (self.state_count, *probabilities.shape)

        def spread(table: np.ndarray) -> np.ndarray:
            return np.broadcast_to(np.expand_dims(table, 1 if slip else 2), shape + table.shape[2:])

        return {
            "probabilities": np.broadcast_to(probabilities, shape),
            "next_states": spread(following),
            "features": spread(self._features[event]),
            "terminated": spread(ended),
        }
