"""The mapping that two domains' names and shifts imply."""

from collections.abc import Mapping as Table
from dataclasses import fields
from typing import Any

from tlenvs.domains import Domain
from tlenvs.mappings.correspondence import parse_links
from tlenvs.mappings.grids import grid_view
from tlenvs.mappings.mapping import Mapping, assemble
from tlenvs.mappings.matching import match
from tlenvs.shifts import (
    Crippled,
    Horizon,
    Reward,
    Rewired,
    Rotated,
    Sensors,
    Setup,
    Shift,
    Torque,
    Varying,
)


def derive_mapping(
    source: Domain,
    target: Domain,
    *,
    observations: Table[str, Any] | None = None,
    actions: Table[str, Any] | None = None,
) -> Mapping:
    """The mapping in both directions that matches entries by name.

    Actions keep their torque and are then clipped. An entry without a counterpart is at rest: a
    limp actuator, or its value at the start of an episode. Where names differ, `observations` and
    `actions` give for a target entry the source entry's name, `{from:, scale:, offset:}` or None.
    They replace what the registry says of these two robots.
    """
    sides = [
        match(kind, source, target, None if links is None else parse_links(links))
        for kind, links in (("observations", observations), ("actions", actions))
    ]
    laws = {"observations", "actions"}
    if not (observations or actions):
        laws |= _laws_of_stepping(source, target)
    return assemble(source, target, sides[0], sides[1], laws)


def _laws_of_stepping(source: Domain, target: Domain) -> set[str]:
    """Dynamics and reward are claimed only where the shifts guarantee them."""
    bodies = [(d.robot, d.definition, d.options, d.observe_values) for d in (source, target)]
    alike = [ours == theirs for ours, theirs in zip(source.shifts, target.shifts, strict=False)]
    shared = [*alike, False].index(False)
    own = source.shifts[shared:] + target.shifts[shared:]
    if bodies[0] != bodies[1] or not all(map(_keeps_dynamics, own)):
        return {"dynamics", "reward"} if _are_mirror_images(source, target) else set()
    # A torque limit acts on the actuators, so it clips inside the space of rotated actions.
    shifts = source.shifts + target.shifts
    is_turned = any(isinstance(shift, Rewired) and shift.angle != 0 for shift in shifts)
    if is_turned and any(isinstance(shift, Torque) for shift in shifts) and own:
        return set()
    # A shared reward shift may pay at the end of an episode, which must then come at the same step.
    same_end = source.max_episode_steps == target.max_episode_steps
    deciding = own if same_end else shifts
    if any(isinstance(shift, Reward) for shift in deciding):
        return {"dynamics"}
    return {"dynamics", "reward"}


def _are_mirror_images(source: Domain, target: Domain) -> bool:
    shifts = source.shifts + target.shifts
    if source.robot != target.robot or not all(isinstance(shift, Setup) for shift in shifts):
        return False
    if grid_view(source) is None:
        return False
    ours, theirs = (
        vars(each.simulator().options) | {"mirrored": None} for each in (source, target)
    )
    return ours == theirs


def _keeps_dynamics(shift: Shift) -> bool:
    values = [getattr(shift, field.name) for field in fields(shift)]
    values += [item for value in values if isinstance(value, Table) for item in value.values()]
    if any(isinstance(value, Varying) for value in values):
        return False
    if isinstance(shift, Reward):
        return shift.variant != "goal"
    return isinstance(shift, Sensors | Torque | Crippled | Horizon | Rotated | Rewired)
