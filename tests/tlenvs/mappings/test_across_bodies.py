"""Mappings between different robots, against the simulators' own geometry and forces."""

import mujoco
import numpy as np
import pytest

import tlenvs


def torques(domain, action):
    """The torque on each joint, by name."""
    env = domain.make()
    env.reset(seed=0)
    env.step(action)
    model, data = env.unwrapped.model, env.unwrapped.data
    return {model.joint(i).name: data.joint(i).qfrc_actuator[0] for i in range(model.njnt)}


def posed(domain, obs):
    """The data of a Gymnasium runner in the state that `obs` shows."""
    env = domain.make().unwrapped
    env.reset(seed=0)
    env.set_state(*np.split(np.append(0, obs), 2))
    mujoco.mj_forward(env.model, env.data)
    return env.data


def test_the_walkers_legs_share_the_hoppers_torque():
    pair = tlenvs.pair("HopperToWalker2d")
    action = np.array([0.5, -1, 0.25], np.float32)
    uneven = np.array([1, 0, -0.5, 0.5, 1, 0.25], np.float32)
    for hops, walks in [
        (action, pair.mapping.action_to_target(action)),
        (pair.mapping.action_to_source(uneven), uneven),
    ]:
        hopper, walker = torques(pair.source, hops), torques(pair.target, walks)
        for part in ("thigh", "leg", "foot"):
            both = walker[f"{part}_joint"] + walker[f"{part}_left_joint"]
            assert both == pytest.approx(hopper[f"{part}_joint"])
            assert both != 0


def test_both_of_the_walkers_legs_take_the_hoppers_pose():
    pair = tlenvs.pair("HopperToWalker2d")
    obs = np.array([1.1, 0.15, -0.4, -0.7, 0.3, 1, 2, 3, 4, 5, 6])
    hopper, walker = posed(pair.source, obs), posed(pair.target, pair.mapping.obs_to_target(obs))
    for part in ("thigh", "leg", "foot"):
        for leg in (part, f"{part}_left"):
            np.testing.assert_allclose(walker.body(leg).xmat, hopper.body(part).xmat, atol=1e-9)
            anchors = walker.joint(f"{leg}_joint").xanchor, hopper.joint(f"{part}_joint").xanchor
            np.testing.assert_allclose(*anchors, atol=1e-9)


def test_the_correspondence_serves_both_ways_and_under_shifts():
    pair = tlenvs.pair("TLHopper-v0", source={"id": "TLWalker2d-crippled-v0", "level": "hard"})
    assert pair.mapping.action_to_target([1, 0.5, -1]).tolist() == [0.5, 0.25, -0.5]
    assert pair.mapping.action_to_source([0.5, 0.25, -0.5]).tolist() == [1, 0.5, -1]


def test_the_cheetahs_get_the_same_torques_and_poses():
    pytest.importorskip("dm_control")
    pair = tlenvs.pair("HalfCheetahToDmcCheetah")
    action = np.array([0.9, -0.8, 0.7, 0.6, -0.5, 0.4], np.float32)
    mapped = pair.mapping.action_to_target(action)
    assert torques(pair.target, mapped) == pytest.approx(torques(pair.source, action))
    assert pair.mapping.action_to_target(np.ones(6)).tolist() == [1] * 6

    env = pair.target.make()
    obs, _ = env.reset(seed=1)
    for _ in range(20):
        obs, *_ = env.step(mapped)
    theirs, ours = env.unwrapped.data, posed(pair.source, pair.mapping.obs_to_source(obs))
    mujoco.mj_forward(env.unwrapped.model, theirs)
    np.testing.assert_allclose(ours.xpos[1:], theirs.xpos[1:] - [theirs.qpos[0], 0, 0], atol=1e-9)
    np.testing.assert_allclose(ours.qvel, theirs.qvel)
