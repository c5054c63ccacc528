"""What a shift declares, in terms of the signs that running it in lockstep can show."""

from dataclasses import replace
from typing import Any

from tlenvs.checks.lockstep import PART_OF
from tlenvs.domains import Domain
from tlenvs.shifts import Horizon, Parameters, Physics, Reward, Setup, Shift
from tlenvs.sim.base import Simulator
from tlenvs.tasks.small.finite import FiniteTask

_PROOF = {
    # Other spaces alone would not show that the limits hold.
    "bounds": {"termination", "wall"},
    "torque": {"applied action"},
    "joints": {"next state"},
    # An arm without inertia keeps its angles, and only its tip moves.
    "morphology": {"next state", "observation"},
    # A goal that is part of the state, or ends the episode, leaves no rewards to compare.
    "goal": {"reward", "start", "termination"},
}
"""The signs that show a shift at work, where that is not just any sign of its part."""

_SIDE_EFFECTS = {
    # A joint's limit acts through forces, and dm_control draws its starts within the limits.
    "joints": {"next state", "start"},
    # Longer legs start higher, and Humanoid's speed is that of its centre of mass.
    "morphology": {"start", "observation", "reward"},
    "mass": {"reward"},
    # A start beyond a wall is moved to it.
    "bounds": {"start"},
    "goal": {"start", "observation", "termination"},
    # Another maze or size has other cells to start in, see, move to and be paid in.
    "world": {"start", "observation", "next state", "reward", "termination"},
}
"""Signs outside a shift's part that follow from it."""


def declared_parts(shift: Shift, simulator: Simulator) -> set[str]:
    """The parts of the MDP that the shift says it changes."""
    return {each.part for each in shift.differences(simulator)}


def _signs_of(parts: set[str]) -> set[str]:
    return {sign for sign, part in PART_OF.items() if part in parts}


def _kind(shift: Shift) -> str:
    if isinstance(shift, Setup) and shift.changes in ("S", "T"):
        return "world"
    sets_goal = isinstance(shift, Parameters) and "goal" in shift.values
    return "goal" if sets_goal or getattr(shift, "variant", None) == "goal" else shift.family


def proof_of(shift: Shift, simulator: Simulator) -> set[str]:
    """Any of these signs shows that the shift has an effect."""
    return _PROOF.get(_kind(shift)) or _signs_of(declared_parts(shift, simulator))


def allowed_by(shift: Shift, simulator: Simulator) -> set[str]:
    """All signs that the shift may cause."""
    parts = declared_parts(shift, simulator)
    signs = _signs_of(parts) | _SIDE_EFFECTS.get(_kind(shift), set())
    # These score a move as they make it, so the reward and the end go with the transition.
    scores_as_it_moves = isinstance(simulator, FiniteTask) and "T" in parts
    return signs | {"reward", "termination"} if scores_as_it_moves else signs


def neutral_form(shift: Shift, source: Domain, simulator: Simulator) -> Shift:
    """The shift on the same parts of the robot, by an amount that should change nothing."""
    if isinstance(shift, Horizon):
        return Horizon(source.max_episode_steps or 10**9)
    if isinstance(shift, Reward):
        return Reward(weights=simulator.reward_terms)
    if isinstance(shift, Physics):
        return Physics(**dict.fromkeys(shift.arguments, 1.0))
    if isinstance(shift, Setup):
        return replace(
            shift, values={name: getattr(simulator.options, name) for name in shift.values}
        )
    if isinstance(shift, Parameters):
        defaults = {name: simulator.parameters[name].default for name in shift.values}
        return Parameters({k: v for k, v in defaults.items() if not _is_drawn(v)})
    kept = {name: value for name, value in shift.arguments.items() if name not in shift.amounts}
    return shift.from_arguments(kept)


def _is_drawn(default: Any) -> bool:
    """A default such as a goal's "random" has no number that stands for it."""
    return any(
        isinstance(each, str) for each in (default if isinstance(default, tuple) else [default])
    )
