"""Rotated observations and rewired actions leave the task as it was."""

import gymnasium as gym
import numpy as np
import pytest

import tlenvs
from tlenvs.shifts import Rewired, Rotated


def started(id, *shifts):
    env = gym.make(id, shifts=list(shifts))
    env.reset(seed=0)
    return env


def test_a_quarter_turn_exchanges_the_entries_of_each_pair():
    plain, turned = started("TLCartPole-v0"), started("TLCartPole-v0", Rotated(90))
    (a, b, c, d), seen = plain.step(1)[0], turned.step(1)[0]
    np.testing.assert_allclose(seen, [-b, a, -d, c], atol=1e-7)
    np.testing.assert_allclose(Rotated(90).observation_matrix(4) @ [a, b, c, d], seen, atol=1e-7)


def test_a_rotated_observation_sets_the_state():
    domain = tlenvs.domain("TLPendulum-rotated-v0", shifts={"sensors": {"permute": [2, 0, 1]}})
    played, placed = domain.make_vec(4), domain.make_vec(4)
    placed.set_observations(played.reset(seed=0)[0])
    actions = np.ones((4, 1))
    np.testing.assert_allclose(placed.step(actions)[0], played.step(actions)[0], atol=1e-5)
    assert not tlenvs.domain(
        "TLCartPole-rotated-v0", shifts={"sensors": {"drop": "*.vel"}}
    ).settable


def test_the_flipped_cart_pole_goes_the_other_way():
    pair = tlenvs.pair("CartPoleFlipped")
    source, target = pair.source.make(), pair.target.make()
    source.reset(seed=0), target.reset(seed=0)
    assert pair.target.action_names == ("right", "left")
    assert target.step(0)[0].tolist() == source.step(1)[0].tolist()


@pytest.mark.parametrize(
    ("shift", "applied"),
    [
        (Rewired(angle=90), [-0.2, 0.1, 0.3]),
        (Rewired(flip=True), [-0.1, -0.2, -0.3]),
        (Rewired(order=[2, 0, 1]), [0.2, 0.3, 0.1]),
        (Rewired(order=[2, 0, 1], flip=True, angle=90), [-0.1, -0.3, 0.2]),
    ],
)
def test_continuous_actions_reach_the_actuators_that_names_and_matrix_tell(shift, applied):
    action = np.array([0.1, 0.2, 0.3])
    plain, rewired = started("TLReacher3Link-v0"), started("TLReacher3Link-v0", shift)
    np.testing.assert_allclose(rewired.step(action)[0], plain.step(applied)[0], atol=1e-7)
    order = np.argsort(rewired.unwrapped.domain.action_names)
    np.testing.assert_allclose((shift.action_matrix(3) @ action)[order], applied)


def test_a_delay_rests_with_the_rewired_choice_for_doing_nothing():
    late = started("TLMountainCar-v0", Rewired(order=[1, 2, 0]), {"delay": {"steps": 1}})
    assert late.step(1)[0].tolist() == started("TLMountainCar-v0").step(1)[0].tolist()


@pytest.mark.parametrize(
    ("id", "shift", "cause"),
    [
        ("TLRooms-v0", Rotated(30), "vector of floats"),
        ("TLRooms-v0", Rewired(angle=30), "no angle"),
        ("TLRooms-v0", Rewired(order=[0, 1, 1, 2]), "each of 0 to 3 once"),
        ("TLPendulum-v0", Rewired(angle=30), "single actuator"),
    ],
)
def test_a_relabelling_that_cannot_apply_is_refused(id, shift, cause):
    with pytest.raises(ValueError, match=cause):
        tlenvs.domain(id, shifts=[shift])
