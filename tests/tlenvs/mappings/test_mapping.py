import pickle

import numpy as np
import pytest

import tlenvs
from tlenvs.mappings import Lost, Mapping, derive_mapping
from tlenvs.testing import check_mapping


def hopper(*shifts):
    return tlenvs.domain("TLHopper-v0", shifts=list(shifts))


PLAIN = hopper()
WEAK = hopper({"torque": {"scale": 0.5}})
BLIND = hopper({"sensors": {"drop": ["rootz.pos", "foot_joint.vel"], "pad": 1, "permute": 3}})
LAME = hopper({"crippled": {"joints": ["leg_joint"]}})


def test_a_part_that_is_left_out_is_derived():
    mine = Mapping(PLAIN, BLIND, action_to_target=np.negative)
    obs = np.arange(11.0)
    np.testing.assert_array_equal(
        mine.obs_to_target(obs), derive_mapping(PLAIN, BLIND).obs_to_target(obs)
    )
    assert mine.loses.source_observations == ("rootz.pos", "foot_joint.vel")


def test_a_missing_direction_says_so():
    mine = Mapping(PLAIN, WEAK, action_to_target=np.negative)
    with pytest.raises(ValueError, match="has no action_to_source"):
        mine.action_to_source(np.zeros(3))
    with pytest.raises(ValueError, match="has no action_to_source"):
        mine.then(derive_mapping(WEAK, LAME)).action_to_source(np.zeros(2))


@pytest.mark.parametrize(
    ("mapping", "invertible"),
    [
        (derive_mapping(PLAIN, BLIND), True),
        (derive_mapping(PLAIN, WEAK), False),
        (derive_mapping(WEAK, PLAIN), False),
        (derive_mapping(PLAIN, hopper({"torque": {"scale": 0.999}})), False),
        (derive_mapping(PLAIN, LAME), False),
        (Mapping(PLAIN, WEAK, None, None, lambda a: a * 2, lambda a: a / 2), True),
        (Mapping(PLAIN, WEAK, action_to_target=lambda a: a / 2), False),
    ],
)
def test_actions_are_invertible_only_if_nothing_is_clipped_or_lost(mapping, invertible):
    assert mapping.actions_invertible is invertible


def test_the_inverse_swaps_directions_and_losses():
    inverse = derive_mapping(PLAIN, LAME).inverse()
    assert (inverse.source, inverse.target) == (LAME, PLAIN)
    assert inverse.action_to_target([0.25, 0.5]).tolist() == [0.25, 0, 0.5]
    assert inverse.loses == Lost(target_actions=("leg_joint",))


def test_a_composition_loses_what_the_middle_cannot_hold():
    middle = hopper(*BLIND.shifts, *LAME.shifts, *WEAK.shifts)
    detour = derive_mapping(PLAIN, middle).then(derive_mapping(middle, PLAIN))
    assert detour.action_to_target([0.75, 0.75, 0.25]).tolist() == [0.5, 0, 0.25]
    unseen = ("rootz.pos", "foot_joint.vel")
    assert detour.loses == Lost(unseen, unseen, ("leg_joint",), ("leg_joint",))
    assert detour.equivalent
    check_mapping(detour, examples=20)


def test_a_composition_follows_losses_across_bodies():
    walker = tlenvs.domain("TLWalker2d-v0")
    chain = derive_mapping(LAME, PLAIN).then(derive_mapping(PLAIN, walker))
    assert chain.action_to_target([0.25, 0.5]).tolist() == [0.25, 0, 0.5] * 2
    assert chain.preserves == {"observations", "actions"}
    assert chain.loses.source_actions == ()
    check_mapping(chain, examples=20)


def test_derived_and_composed_mappings_pickle():
    mapping = derive_mapping(WEAK, PLAIN).then(derive_mapping(PLAIN, BLIND))
    copy, obs = pickle.loads(pickle.dumps(mapping)), np.arange(11.0)
    np.testing.assert_array_equal(copy.obs_to_target(obs), mapping.obs_to_target(obs))
    assert (copy.loses, copy.preserves) == (mapping.loses, mapping.preserves)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: Mapping("TLHopper-v0", WEAK), TypeError, "joins two domains"),
        (lambda: Mapping(PLAIN, WEAK, obs_to_source=[1]), TypeError, "must be a function"),
        (lambda: Mapping(PLAIN, WEAK, preserves=["rewards"]), ValueError, "mean 'reward'"),
        (lambda: Mapping(PLAIN, WEAK, loses=["leg_joint"]), TypeError, "source_actions"),
        (lambda: Mapping(PLAIN, WEAK, loses={"actions": []}), ValueError, "source_actions"),
        (lambda: Mapping(PLAIN, WEAK, loses={"source_actions": "leg"}), ValueError, "leg_joint"),
        (lambda: Mapping(PLAIN, WEAK).then(Mapping(PLAIN, WEAK)), ValueError, "do not meet"),
        (lambda: Mapping(PLAIN, LAME).action_to_source(np.zeros(3)), ValueError, "other domain"),
        (lambda: Mapping(PLAIN, WEAK).obs_to_source(1.0), ValueError, "end in shape"),
    ],
)
def test_bad_input_is_refused_with_the_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()
