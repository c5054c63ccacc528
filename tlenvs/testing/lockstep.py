"""The laws about stepping: both domains, run side by side from one seed."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Discrete
from hypothesis import strategies as st

from tlenvs.mappings import Mapping
from tlenvs.testing.directions import Direction
from tlenvs.testing.spaces import from_space
from tlenvs.testing.values import call, differing, show, unclipped

Episode = tuple[int, list[tuple[Any, int]]]
"""A reset seed, and actions, each with the number of steps that it is held for."""


class Lockstep:
    """Checks that a mapping commutes with `step`, and keeps the reward."""

    def __init__(
        self, mapping: Mapping, directions: list[Direction], envs: dict[str, gym.Env]
    ) -> None:
        self.laws, self.envs = mapping.preserves, envs
        self.views = [each for each in directions if each.kind == "observations"]
        acting = [each for each in directions if each.kind == "actions"]
        if not acting or ("dynamics" in self.laws and not self.views):
            raise AssertionError(
                "the mapping claims to preserve dynamics or reward, but lacks a function for"
                f" {'observations' if acting else 'actions'}; give one in either direction"
            )
        self.acting = acting[-1]

    def episodes(self) -> st.SearchStrategy[Episode]:
        held = st.tuples(from_space(self.acting.origin, limit=10), st.integers(1, 8))
        return st.tuples(st.integers(0, 2**16), st.lists(held, min_size=1, max_size=6))

    def fault(self, episode: Episode) -> str | None:
        """The first disagreement between the two domains in this episode."""
        seed, moves = episode
        story = [f"reset(seed={seed})"]
        seen = {side: env.reset(seed=seed)[0] for side, env in self.envs.items()}
        if wrong := self._disagreement(seen):
            return _report(wrong, story)
        acting = self.acting
        for drawn, steps in moves:
            actions = self._corresponding(drawn)
            shown = show(acting.origin, acting.origin_names, actions[acting.side])
            story.append("")
            for step in range(1, steps + 1):
                story[-1] = f"{step} × step with the {acting.side}'s action: {shown}"
                outcomes = {side: env.step(actions[side]) for side, env in self.envs.items()}
                if wrong := self._step_fault(outcomes):
                    return _report(wrong, story)
                if any(outcome[2] or outcome[3] for outcome in outcomes.values()):
                    return None
        return None

    def _corresponding(self, action: Any) -> dict[str, Any]:
        """Two actions that stand for each other, with nothing clipped or lost."""
        acting = self.acting
        action = unclipped(acting.function, action, acting.origin, acting.space)
        if acting.lost_here and acting.can_return:
            action = call(acting.back, call(acting.function, action))
        elif acting.lost_here:
            is_lost = np.isin(acting.origin_names, acting.lost_here)
            if not isinstance(acting.origin, Discrete):
                action = np.where(is_lost, 0, action)
            elif is_lost[action - acting.origin.start]:
                action = acting.origin.start + is_lost.argmin()
        return {acting.side: action, acting.to: call(acting.function, action)}

    def _step_fault(self, outcomes: dict[str, Any]) -> tuple[str, str] | None:
        if wrong := self._disagreement({side: outcome[0] for side, outcome in outcomes.items()}):
            return wrong
        source, target = outcomes["source"], outcomes["target"]
        if "dynamics" in self.laws and source[2] != target[2]:
            return "dynamics", f"Only the {'source' if source[2] else 'target'} terminates."
        rewards = np.array([source[1]]), np.array([target[1]])
        if "reward" in self.laws and differing(*rewards, self.acting.tolerance).any():
            return "reward", f"The source pays {source[1]:.7g} and the target {target[1]:.7g}."
        return None

    def _disagreement(self, seen: dict[str, Any]) -> tuple[str, str] | None:
        for view in self.views if "dynamics" in self.laws else ():
            mapped = call(view.function, seen[view.side])
            if wrong := view.mismatch(mapped, seen[view.to], returned=False):
                return "dynamics", f"{view.name} against the {view.to}'s own observation: {wrong}."
        return None


def _report(wrong: tuple[str, str], story: list[str]) -> str:
    law, detail = wrong
    return "\n  ".join(
        [f"The mapping does not preserve the {law}. In both domains:", *story, detail]
    )
