import numpy as np
import pytest

import tlenvs
from tlenvs.mappings import derive_mapping
from tlenvs.testing import check_mapping

ROTATED = {"rotated": {"angle": 40}}
TURNED = {"rewired": {"angle": 40, "order": [2, 0, 1], "flip": True}}
PERMUTED = {"sensors": {"permute": 1, "pad": 1}}
DROPPED = {"sensors": {"drop": ["joint1.pos"]}}
LAME = {"crippled": {"joints": ["joint0"]}}


@pytest.mark.parametrize(
    "shifts",
    [
        [ROTATED, PERMUTED, ROTATED],
        [ROTATED, DROPPED],
        [DROPPED, ROTATED],
        [TURNED, TURNED],
        [TURNED, LAME],
        [LAME, {"rewired": {"angle": 40}}],
    ],
)
def test_stacked_relabellings_are_undone(shifts):
    mapping = tlenvs.pair("TLReacher3Link-v0", shifts=shifts).mapping
    assert mapping.equivalent
    check_mapping(mapping, examples=15)
    check_mapping(mapping.inverse(), examples=15)


def test_a_quarter_turn_of_the_actuators_is_exact():
    mapping = tlenvs.pair("TLReach-rewired-v0", angle=90).mapping
    assert mapping.action_to_target([1, 0.5]).tolist() == [0.5, -1]
    assert mapping.actions_invertible
    assert not tlenvs.pair("TLReach-rewired-v0", angle=30).mapping.actions_invertible


def test_flipped_choices_are_swapped_and_a_wrong_table_is_caught():
    pair = tlenvs.pair("CartPoleFlipped")
    assert pair.mapping.action_to_target([0, 1, 1]).tolist() == [1, 0, 0]
    with pytest.raises(ValueError, match="whole numbers from 0 to 1"):
        pair.mapping.action_to_target(-1)
    unflipped = tlenvs.Mapping(
        pair.source, pair.target, action_to_target=np.copy, preserves="dynamics"
    )
    with pytest.raises(AssertionError, match=r"1 × step .* 0 \(left\)"):
        check_mapping(unflipped)


@pytest.mark.parametrize("observation", ["cell", "place", "beacons"])
def test_a_mirrored_grid_is_equivalent(observation):
    source = tlenvs.domain("TLGrid-v0", size=4, observation=observation)
    mapping = derive_mapping(source, tlenvs.domain(source, mirrored=True))
    assert mapping.equivalent
    assert not any(mapping.loses)
    check_mapping(mapping, examples=15)


@pytest.mark.parametrize(("before", "after"), [(10, 20), (20, 10), (3, 7), (7, 2), (9, 10)])
def test_a_shortest_path_stays_one_in_a_mirrored_grid_of_another_size(before, after):
    source = tlenvs.domain("TLGrid-v0", size=before)
    mapping = derive_mapping(source, tlenvs.domain("TLGrid-mirrored-v0", size=after))
    assert not (mapping.loses.source_observations and mapping.loses.target_observations)
    env, ended = mapping.target.make(), False
    obs, _ = env.reset(seed=0)
    for _ in range(2 * (after - 1)):
        cell = mapping.obs_to_source(obs)
        assert cell != before * before - 1
        move = source.action_names.index("down" if cell // before < before - 1 else "right")
        obs, _, ended, _, _ = env.step(mapping.action_to_target(move))
    assert ended
    assert mapping.obs_to_source(obs) == before * before - 1


def test_the_3d_car_seen_along_x_is_the_2d_car():
    pair = tlenvs.pair("MountainCarTo3D")
    flat, solid = pair.source.make(), pair.target.make()
    flat.reset(seed=0)
    flat.unwrapped.simulator.set_observation(pair.mapping.obs_to_source(solid.reset(seed=0)[0]))
    for action in [0, 1, 2, 3, 4, 4, 3, 3, 2]:
        seen = pair.mapping.obs_to_source(solid.step(action)[0])
        np.testing.assert_allclose(
            seen, flat.step(pair.mapping.action_to_source(action))[0], atol=1e-6
        )
    assert pair.mapping.action_to_target([0, 1, 2]).tolist() == [1, 0, 2]


@pytest.mark.parametrize(("few", "many"), [(2, 3), (2, 4), (3, 4)])
def test_a_longer_chain_of_links_moves_its_tip_as_the_shorter_one(few, many):
    pair = tlenvs.pair(f"TLReacher{many}Link-v0", source=f"TLReacher{few}Link-v0")
    ours, theirs = pair.source.make(), pair.target.make()
    theirs.reset(seed=0)
    theirs.unwrapped.simulator.set_observation(pair.mapping.obs_to_target(ours.reset(seed=0)[0]))
    action = np.array([-0.5, 1, 0.7][:few], np.float32)
    for _ in range(3):
        obs, other = ours.step(action)[0], theirs.step(pair.mapping.action_to_target(action))[0]
    np.testing.assert_allclose(pair.mapping.obs_to_target(obs), other, atol=0.006)
