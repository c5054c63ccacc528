"""A family that suits a robot's spaces has an id there."""

from importlib.util import find_spec

import pytest
from gymnasium.spaces import Box, Discrete

import tlenvs
from tlenvs import registry


@pytest.mark.parametrize("robot", sorted(registry.BUILT_IN_ROBOTS))
def test_the_families_that_its_spaces_allow_are_registered(robot):
    if robot.startswith("Dmc") and find_spec("dm_control") is None:
        pytest.skip("dm_control is not installed")
    domain = tlenvs.domain(registry.id_of(robot))
    wanted = {"reward"}
    if len(domain.observation_space.shape) == 1:
        wanted |= {"noise", "sensors", "rotated"}
    if isinstance(domain.action_space, Box):
        wanted.add("torque")
    if len(domain.action_names) > 1 + isinstance(domain.action_space, Discrete):
        wanted.add("rewired")
    assert wanted - set(registry.robots[robot]["families"]) == set()
