"""Planted faults, each of which must be caught with a small counterexample."""

import re

import numpy as np
import pytest
from hypothesis import given, settings

import tlenvs
from tlenvs import Mapping
from tlenvs.testing import check_mapping, pairs

WEAK = tlenvs.pair("TLHalfCheetah-torque-v0", scale=0.5)
LAWS = ("observations", "actions", "dynamics", "reward")


def clipped(action):
    return np.clip(action, -0.5, 0.5)


def mine(pair=WEAK, preserves=LAWS[:2], **changes):
    maps = {"obs_to_source": np.copy, "obs_to_target": np.copy}
    maps |= {"action_to_source": np.copy, "action_to_target": clipped}
    return Mapping(pair.source, pair.target, **maps | changes, preserves=preserves)


def swapped(values):
    order = np.arange(values.shape[-1])
    order[[3, 4]] = 4, 3
    return values[..., order]


def scaled(factor, index=3):
    return lambda values: values * np.where(np.arange(values.shape[-1]) == index, factor, 1)


def failure(mapping, **settings):
    with pytest.raises(AssertionError) as caught:
        check_mapping(mapping, **settings)
    return str(caught.value)


def in_place(values):
    values *= 0.5
    return values


def test_a_right_mapping_passes():
    check_mapping(mine(preserves=LAWS))
    check_mapping(mine(obs_to_target=None, action_to_source=None, preserves=LAWS), examples=10)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"obs_to_source": swapped}, "obs_to_source is not undone.*(bshin|bfoot).pos = 1 "),
        ({"obs_to_source": scaled(-1)}, "bshin.pos = 1 .*bshin.pos is -1, not 1"),
        ({"obs_to_source": scaled(180 / np.pi)}, "bshin.pos = 1 .*bshin.pos is 57.29"),
        ({"action_to_target": np.copy}, "= 1 .*is 1, outside -0.5 to 0.5. Is a clip missing"),
        ({"action_to_target": lambda a: clipped(scaled(120)(a))}, "not undone.*fthigh"),
        ({"action_to_source": swapped}, "action_to_source is not undone"),
        ({"obs_to_source": in_place}, "changes its input"),
        ({"obs_to_source": lambda x: x[..., :16]}, r"shape \(16,\)"),
        ({"obs_to_source": lambda x: x[np.arange(17)]}, "batch.*IndexError"),
        ({"obs_to_source": lambda x: x - x.mean(), "obs_to_target": None}, "depends on the batch"),
        ({"obs_to_source": lambda x: x[::-1], "obs_to_target": None}, "batch"),
        ({"obs_to_source": lambda x: np.where(x < -5, np.nan, x)}, "is nan"),
        ({"obs_to_source": lambda x: x[..., 17]}, "raises IndexError"),
    ],
)
def test_a_fault_in_one_direction(changes, words):
    message = failure(mine(**changes))
    assert re.search(words, message, re.DOTALL), message
    assert message.count(" = ") <= 1, message


@pytest.mark.parametrize(
    "changes",
    [
        {"obs_to_source": swapped, "obs_to_target": swapped},
        {"obs_to_source": scaled(-1), "obs_to_target": scaled(-1)},
        {"obs_to_source": scaled(100), "obs_to_target": scaled(0.01)},
        {"action_to_source": swapped, "action_to_target": lambda a: clipped(swapped(a))},
        {"action_to_source": lambda a: a * 2, "action_to_target": lambda a: a / 2},
    ],
)
def test_a_fault_made_in_both_directions_shows_only_in_stepping(changes):
    check_mapping(mine(**changes), examples=10)
    message = failure(mine(**changes, preserves=LAWS))
    assert "does not preserve the dynamics" in message
    assert "reset(seed=0)" in message
    assert re.findall(r"\d+ × step", message) in ([], ["1 × step"])


def test_a_swap_among_hundreds_of_entries_is_found():
    pair = tlenvs.pair("TLHumanoid-v0")
    message = failure(Mapping(pair.source, pair.target, swapped, np.copy))
    assert "root_qy.pos" in message


def test_another_termination_is_caught():
    pair = tlenvs.pair("TLHopper-bounds-v0", height=[1.24, 2])
    assert "Only the target terminates" in failure(
        Mapping(pair.source, pair.target, preserves=LAWS)
    )


def test_a_loss_must_be_declared():
    pair = tlenvs.pair("TLHopper-crippled-v0", joints=["leg_joint"])
    maps = None, None, pair.mapping.action_to_source, pair.mapping.action_to_target
    assert "leg_joint is 0, not" in failure(Mapping(pair.source, pair.target, *maps))
    check_mapping(Mapping(pair.source, pair.target, *maps, loses={"source_actions": ["leg_joint"]}))


def test_a_map_that_holds_only_on_reachable_states():
    pair = tlenvs.pair("TLHopper-v0")
    mapping = Mapping(pair.source, pair.target, lambda x: np.clip(x, -10, 10), np.copy)
    check_mapping(mapping, reachable=True, examples=10)
    assert "not undone" in failure(mapping)


def test_a_mapping_with_nothing_in_it_does_not_pass():
    assert "no function" in failure(tlenvs.pair("TLAnt-v0", source="TLHopper-v0").mapping)


@settings(max_examples=3, deadline=None, derandomize=True, database=None)
@given(pairs(robots="Hopper"))
def test_it_runs_inside_a_users_property_test(pair):
    check_mapping(pair.mapping, examples=3)
