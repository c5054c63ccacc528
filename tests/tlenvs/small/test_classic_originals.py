"""The classic sources against Gymnasium's own code, bit for bit."""

import gymnasium as gym
import numpy as np
import pytest

import tlenvs

ORIGINALS = {
    "CartPole": "CartPole-v1",
    "Pendulum": "Pendulum-v1",
    "MountainCar": "MountainCar-v0",
    "MountainCarContinuous": "MountainCarContinuous-v0",
    "Acrobot": "Acrobot-v1",
}


def pumped(space, observation, random, dtype=np.float32, reach=1.0):
    """Random actions that mostly push along the motion, so that walls, limits and goals are met."""
    along = 1 if observation[-1] > 0 else -1
    if isinstance(space, gym.spaces.Box):
        return (space.high * reach * along * random.uniform(-0.2, 1)).astype(dtype)
    return along + 1 if space.n == 3 and random.random() < 0.9 else random.integers(space.n)


def assert_same_run(ours, theirs, steps, options=None, **how):
    random, ends = np.random.default_rng(0), 0
    expected = theirs.reset(seed=3, options=options)[0]
    np.testing.assert_array_equal(ours.reset(seed=3, options=options)[0], expected, strict=True)
    for step in range(steps):
        action = pumped(theirs.action_space, expected, random, **how)
        got, wanted = ours.step(action), theirs.step(action)
        expected = wanted[0]
        assert (got[0].tolist(), *got[1:4]) == (expected.tolist(), *wanted[1:4]), step
        if any(wanted[2:4]):
            ends += 1
            expected = theirs.reset(options=options)[0]
            assert ours.reset(options=options)[0].tolist() == expected.tolist()
    assert ends


@pytest.mark.parametrize("robot", ORIGINALS)
def test_a_source_equals_its_original(robot):
    ours, theirs = gym.make(f"TL{robot}-v0"), gym.make(ORIGINALS[robot])
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    assert ours.spec.max_episode_steps == theirs.spec.max_episode_steps
    assert_same_run(ours, theirs, 3000)


@pytest.mark.parametrize("robot", ["Pendulum", "MountainCarContinuous"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_actions_of_either_precision_may_exceed_the_range(robot, dtype):
    theirs = gym.make(ORIGINALS[robot], disable_env_checker=True)
    assert_same_run(gym.make(f"TL{robot}-v0"), theirs, 2000, dtype=dtype, reach=2.5)


@pytest.mark.parametrize(
    ("robot", "arguments", "options"),
    [
        ("CartPole", {"sutton_barto_reward": True}, {"low": -0.1, "high": 0.02}),
        ("Pendulum", {"g": 3.7}, {"x_init": 0.5, "y_init": 3}),
        ("MountainCar", {"goal_velocity": 0.03}, {"low": -1.0, "high": 0.3}),
        ("MountainCarContinuous", {"goal_velocity": 0.03}, {"low": -1.0}),
        ("Acrobot", {}, {"low": -3, "high": 3}),
    ],
)
def test_keyword_arguments_and_reset_options_are_the_originals(robot, arguments, options):
    ours, theirs = gym.make(f"TL{robot}-v0", **arguments), gym.make(ORIGINALS[robot], **arguments)
    assert_same_run(ours, theirs, 1000, options)


@pytest.mark.parametrize("robot", ORIGINALS)
def test_a_batch_equals_gymnasiums_loop(robot):
    ours, theirs = gym.make_vec(f"TL{robot}-v0", 4), gym.make_vec(ORIGINALS[robot], 4, "sync")
    random = np.random.default_rng(1)
    seen = theirs.reset(seed=5)[0]
    assert ours.reset(seed=5)[0].tolist() == seen.tolist()
    for step in range(600):
        actions = np.array([pumped(theirs.single_action_space, row, random) for row in seen])
        got, wanted = ours.step(actions)[:4], theirs.step(actions)[:4]
        assert [each.tolist() for each in got] == [each.tolist() for each in wanted], step
        seen = wanted[0]


@pytest.mark.parametrize(
    ("robot", "shifts", "edits"),
    [
        (
            "CartPole",
            {"mass": {"scale": 10, "bodies": "cart"}, "morphology": {"scale": 2}},
            {"masscart": 10.0, "total_mass": 10.1, "length": 1.0, "polemass_length": 0.1},
        ),
        (
            "CartPole",
            {"gravity": {"scale": 2}, "gear": {"scale": 0.5}},
            {"gravity": 19.6, "force_mag": 5.0},
        ),
        (
            "CartPole",
            {"bounds": {"x": [-0.1, 0.1], "pitch": [-0.4, 0.4]}},
            {"x_threshold": 0.1, "theta_threshold_radians": 0.4},
        ),
        ("Pendulum", {"mass": {"scale": 2}, "morphology": {"scale": 0.5}}, {"m": 2.0, "l": 0.5}),
        ("Pendulum", {"torque": {"scale": 0.5}}, {"max_torque": 1.0}),
        (
            "MountainCar",
            {"gravity": {"scale": 0.5}, "mass": {"scale": 2}},
            {"gravity": 0.00125, "force": 0.0005},
        ),
        (
            "MountainCar",
            {"bounds": {"x": [-0.9, 0.6], "mode": "wall"}},
            {"min_position": -0.9},
        ),
        ("MountainCarContinuous", {"gear": {"scale": 2}}, {"power": 0.003}),
        (
            "Acrobot",
            {"mass": {"scale": 2}},
            {"LINK_MASS_1": 2.0, "LINK_MASS_2": 2.0, "LINK_MOI": 2.0},
        ),
    ],
)
def test_a_shift_equals_the_original_edited_by_hand(robot, shifts, edits):
    theirs = gym.make(ORIGINALS[robot], disable_env_checker=True)
    vars(theirs.unwrapped).update(edits)
    assert_same_run(gym.make(f"TL{robot}-v0", shifts=shifts), theirs, 600)


def test_masscart_changes_the_motion_and_an_unknown_argument_is_refused():
    speeds = []
    for mass in (1, 10):
        env = gym.make("TLCartPole-v0", masscart=mass)
        env.reset(seed=0, options={"low": 0, "high": 0})
        speeds.append(env.step(1)[0][1])
    assert speeds == pytest.approx([0.2 / 1.025, 0.2 / 10.025])
    with pytest.raises(ValueError, match="masscart"):
        gym.make("TLCartPole-v0", mascart=10)


def test_a_longer_horizon_outlasts_the_usual_limit():
    env = gym.make("TLPendulum-horizon-v0", steps=400)
    env.reset(seed=0)
    assert [env.step(np.zeros(1))[3] for _ in range(400)].index(True) == 399


def test_the_continuous_cart_pole_at_full_force_is_the_discrete_one():
    discrete, continuous = gym.make("CartPole-v1"), gym.make("TLCartPoleContinuous-v0")
    discrete.reset(seed=2), continuous.reset(seed=2)
    for choice in (0, 1, 1, 0, 1, 1):
        force = np.array([3.0 * (2 * choice - 1)])
        assert continuous.step(force)[0].tolist() == discrete.step(choice)[0].tolist()


def test_each_axis_of_mountain_car_3d_is_a_mountain_car():
    env = gym.make("TLMountainCar3D-v0")
    observation, _ = env.reset(seed=0)
    cars = [gym.make("MountainCar-v0").unwrapped for _ in "xy"]
    for car, state in zip(cars, env.unwrapped.state.reshape(2, 2), strict=True):
        car.state = state.copy()
    ended = False
    while not ended:
        position, speed = observation[::2], observation[1::2]
        axis = np.argmin(speed**2 / 2 + 0.0025 / 3 * np.sin(3 * position))
        forward = int(speed[axis] > 0)
        observation, reward, ended, truncated, _ = env.step(1 + 2 * axis + forward)
        wanted = [car.step(2 * forward if i == axis else 1)[0] for i, car in enumerate(cars)]
        assert observation.tolist() == np.concatenate(wanted).tolist()
        assert (reward, ended, truncated) == (-1, (observation[::2] >= 0.5).all(), False)


def started(id, state, **arguments):
    env = gym.make(id, **arguments).unwrapped
    env.reset(seed=0)
    env.state = state
    return env


def test_wind_on_the_cart_is_a_further_force():
    windy = started("TLCartPole-wind-v0", (0, 0, 0.1, 0), force=4)
    weak = started("TLCartPole-v0", (0, 0, 0.1, 0), force_mag=6)
    assert windy.step(1)[0].tolist() == weak.step(1)[0].tolist()


@pytest.mark.parametrize(
    ("id", "state", "rest"),
    [
        # A wind as strong as the weight holds the pole at 45°, on the side that it blows to.
        ("TLPendulum-wind-v0", (0.75 * np.pi, 0), np.zeros(1)),
        # The upper link carries its own weight at half its length and the lower one's at its end.
        ("TLAcrobot-wind-v0", (-np.arctan(5 / 14.7), np.arctan(5 / 14.7), 0, 0), 1),
    ],
)
def test_wind_and_weight_balance_where_statics_says(id, state, rest):
    env = started(id, state, force=10)
    env.step(rest)
    np.testing.assert_allclose(env.state, state, atol=1e-12)


@pytest.mark.parametrize(
    ("robot", "state", "rest", "damping"),
    [
        ("CartPoleContinuous", (0, 2, 0, 0), np.zeros(1), 2),
        ("Pendulum", (np.pi, 2), np.zeros(1), 0.5),
        ("MountainCar", (-np.pi / 6, 0.02), 1, 0.05),
        ("MountainCarContinuous", (-np.pi / 6, 0.02), np.zeros(1), 0.05),
        ("Acrobot", (0, 0, 0, 1), 1, 0.5),
    ],
)
def test_damping_slows(robot, state, rest, damping):
    moving = np.argmax(np.array(state) * (np.arange(len(state)) > 0))
    envs = [started(f"TL{robot}-v0", state, damping=each) for each in (0, damping)]
    for env in envs:
        env.step(rest)
    assert 0 < envs[1].state[moving] < envs[0].state[moving]


def test_a_lively_pole_stays_in_the_observation_space():
    envs = gym.make_vec("TLCartPole-v0", 8, length=0.05, force_mag=100)
    envs.reset(seed=0)
    seen = np.array([envs.step(np.ones(8, int))[0] for _ in range(40)])
    assert abs(seen[..., 2]).max() == envs.single_observation_space.high[2]


def test_wind_that_cannot_move_the_task_is_refused():
    with pytest.raises(ValueError, match="along y"):
        tlenvs.domain("TLPendulum-wind-v0", direction=[0, 1, 0])


@pytest.mark.parametrize("options", [{"low": 1, "high": 0}, {"low": "a"}, {"high": np.nan}])
def test_bad_reset_options_are_refused(options):
    with pytest.raises(ValueError, match="reset option"):
        gym.make("TLCartPole-v0").reset(options=options)


@pytest.mark.parametrize("rows", [1, 3])
def test_a_pole_that_spins_out_of_control_is_reported(rows):
    shifts = {"bounds": {"x": [None, None], "pitch": [None, None]}}
    envs = tlenvs.domain("TLCartPole-v0", length=0.01, force_mag=1000, shifts=shifts).make_vec(rows)
    envs.reset(seed=0)
    steps = [envs.step(np.ones(rows, int)) for _ in range(200)]
    assert all(np.isfinite(step[0]).all() for step in steps)
    assert any((step[4]["diverged"] & step[3]).any() for step in steps)
