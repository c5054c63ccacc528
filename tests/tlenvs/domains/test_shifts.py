"""What each shift does to states, actions, rewards, starts and horizons."""

import gymnasium as gym
import numpy as np
import pytest

import tlenvs
from tlenvs import shifts


def cheetah(*shifted, **kwargs):
    return gym.make("TLHalfCheetah-v0", shifts=list(shifted), **kwargs)


def run(env, steps=30, scale=1.0, seed=0):
    """Each step's results under seeded actions, to the episode's end at most."""
    env.reset(seed=seed)
    actions = np.random.default_rng(0).uniform(-scale, scale, (steps, *env.action_space.shape))
    results = []
    for action in actions.astype(np.float32):
        results.append(env.step(action))
        if results[-1][2] or results[-1][3]:
            break
    return results


def column(results, index):
    return np.array([each[4][index] if isinstance(index, str) else each[index] for each in results])


@pytest.mark.parametrize("family", shifts.FAMILIES)
def test_a_shift_without_arguments_changes_nothing(family):
    shifted, source = run(cheetah(shifts.FAMILIES[family]())), run(cheetah())
    # A rebuilt model is rounded differently.
    np.testing.assert_allclose(
        column(shifted, 0), column(source, 0), atol=1e-9 * (family == "morphology"), rtol=0
    )
    np.testing.assert_allclose(column(shifted, 1), column(source, 1), atol=1e-9)


def test_torque_keeps_space_range_and_cost_in_agreement():
    env = gym.make("TLHalfCheetah-torque-v0", scale=0.3, joints=["*thigh"])
    np.testing.assert_array_equal(env.action_space.high, np.float32([0.3, 1, 1, 0.3, 1, 1]))
    results = []
    for each, action in (
        (env, np.ones(6, "f")),
        (env, env.action_space.high),
        (cheetah(), env.action_space.high),
    ):
        each.reset(seed=0)
        observation, reward, *_ = each.step(action)
        results.append([*observation, reward])
    assert results[0] == results[1] == results[2]


def test_a_wider_torque_range_gives_more_force():
    env = gym.make("TLHalfCheetah-torque-v0", scale=2)
    env.reset(seed=0)
    env.step(np.full(6, 5.0))
    np.testing.assert_array_equal(env.unwrapped.data.actuator_force, 2)


def test_torque_shifts_compose_with_each_other_and_with_crippled():
    env = cheetah(shifts.Torque(0.5), shifts.Crippled("shin"), shifts.Torque(4, "bfoot"))
    np.testing.assert_array_equal(env.action_space.high, [0.5, 2, 0.5, 0.5])
    env.reset(seed=0)
    env.step(np.full(4, 9.0))
    np.testing.assert_array_equal(env.unwrapped.data.actuator_force, [0.5, 0, 2, 0.5, 0, 0.5])
    assert env.unwrapped.domain.action_names == ("bthigh", "bfoot", "fthigh", "ffoot")


def test_delayed_actions_arrive_late_and_are_forgotten_at_a_reset():
    env = cheetah(shifts.Delay(2))
    for _ in range(2):
        env.reset(seed=0)
        applied = []
        for step in range(1, 5):
            env.step(np.full(6, step / 8))
            applied.append(env.unwrapped.data.ctrl[0] * 8)
        assert applied == [0, 0, 1, 2]


def test_bounds_end_the_episode_and_show_the_hidden_coordinate():
    env = cheetah(shifts.Bounds(x=(-0.3, 0.3)))
    results = run(env, 1000)
    track = column(results, 0)[:, -1]
    np.testing.assert_array_equal(track, column(results, "x_position"))
    assert env.unwrapped.domain.observation_names[-1] == "rootx.pos"
    assert results[-1][2] and abs(track[-1]) > 0.3 and np.all(abs(track[:-1]) <= 0.3)


@pytest.mark.parametrize("robot", ["HalfCheetah", "Ant"])
def test_pushing_on_a_wall_earns_nothing(robot):
    wind = shifts.Wind(30, direction=(1, 0, 0))
    env = gym.make(
        f"TL{robot}-bounds-v0", x=(None, 0.2), mode="wall", shifts=[wind, shifts.Friction(0.01)]
    )
    results = run(env, 60, scale=0)
    assert len(results) == 60
    assert column(results, "x_position").max() == 0.2
    assert column(results, "x_velocity").sum() * env.unwrapped.dt < 0.31


def test_a_start_beyond_a_wall_is_moved_inside_unpaid():
    env = cheetah(shifts.Init(x=-5), shifts.Bounds(x=(0, 9), mode="wall"))
    assert env.reset(seed=0)[1]["x_position"] == 0
    assert abs(env.step(np.zeros(6))[1]) < 1


def test_bounds_replace_a_robots_own_limits():
    source = run(gym.make("TLHopper-v0"), 200)
    same = run(gym.make("TLHopper-bounds-v0", pitch=(-0.2, 0.2)), 200)
    wider = run(gym.make("TLHopper-bounds-v0", pitch=(-1, 1)), 200)
    np.testing.assert_array_equal(column(same, 1), column(source, 1))
    assert len(wider) > len(source)


def test_height_is_in_metres_above_the_floor():
    assert len(run(cheetah(shifts.Bounds(height=(0.3, 0.9))), scale=0)) == 30
    assert len(run(cheetah(shifts.Bounds(height=(-0.3, 0.3))), scale=0)) == 1


def test_noise_blurs_the_chosen_entries_and_leaves_the_state():
    error = column(run(cheetah(shifts.Noise(0.5, "*.vel")), 300), 0) - column(
        run(cheetah(), 300), 0
    )
    assert not error[:, :8].any()
    assert error[:, 8:].std() == pytest.approx(0.5, rel=0.05)
    assert abs(error[:, 8:].mean()) < 0.03
    assert np.abs(np.corrcoef(error[:, 8:].T) - np.eye(9)).max() < 0.25


def test_sensors_move_names_with_their_entries():
    env = cheetah(shifts.Sensors(drop="root*", pad=2, permute=3))
    names, source = env.unwrapped.domain.observation_names, cheetah()
    known = dict(
        zip(source.unwrapped.domain.observation_names, source.reset(seed=0)[0], strict=True)
    )
    assert len(names) == 14 and list(names[:3]) != list(known)[2:5]
    assert list(env.reset(seed=0)[0]) == [known.get(name, 0) for name in names]


def rewards(**arguments):
    env = cheetah(shifts.Reward(**arguments))
    results = run(env, 45)
    weighted = column(results, "reward_features") @ env.unwrapped.reward_weights
    np.testing.assert_allclose(weighted, column(results, 1), atol=1e-6)
    return column(results, 1)


def test_reward_variants_follow_their_formulas():
    source = run(cheetah(), 45)
    speed, cost = column(source, "x_velocity"), column(source, "reward_ctrl")
    close = np.testing.assert_allclose
    close(rewards(variant="distance"), speed)
    close(rewards(variant="backward"), cost - speed, atol=1e-6)
    close(rewards(variant="velocity", target=2), cost - abs(speed - 2), atol=1e-6)
    close(rewards(weights={"ctrl": -1, "forward": 3}), 10 * cost + 3 * speed, atol=1e-5)
    jolts = abs(np.diff(column(source, 0)[:, 8:10], axis=0)).sum(1) / 0.05
    close(
        rewards(variant="acceleration", penalty=0.3)[1:],
        (speed + cost)[1:] - 0.3 * jolts,
        atol=1e-6,
    )


def test_a_sparse_reward_pays_once_for_each_milestone():
    covered = np.cumsum(column(run(cheetah(), 45), "x_velocity")) * 0.05
    paid = np.cumsum(rewards(variant="sparse", distance=0.01))
    assert paid[-1] > 0
    np.testing.assert_array_equal(paid, np.maximum.accumulate(np.maximum(covered // 0.01, 0)))


@pytest.mark.parametrize("robot", ["HalfCheetah", "Hopper"])
def test_a_delayed_reward_loses_nothing_however_the_episode_ends(robot):
    source = column(run(gym.make(f"TL{robot}-v0", max_episode_steps=43), 50), 1)
    env = gym.make(f"TL{robot}-reward-v0", variant="delayed", every=10, max_episode_steps=43)
    paid = column(run(env, 50), 1)
    assert list(np.flatnonzero(paid) + 1) == [*range(10, len(paid), 10), len(paid)]
    assert paid.sum() == pytest.approx(source.sum())


def test_the_info_reports_the_targets_reward_terms():
    for _, reward, _, _, info in run(cheetah(shifts.Reward("backward")), 3):
        assert info["reward_forward"] + info["reward_ctrl"] == pytest.approx(reward)


def test_a_goal_stays_where_it_was_put():
    reacher = gym.make("TLReacher-reward-v0", variant="goal", goal=[0.1, -0.05])
    pusher, source = (
        gym.make("TLPusher-reward-v0", variant="goal", goal=[-0.2, 0.1]),
        gym.make("TLPusher-v0"),
    )
    for seed in (0, 1):
        assert list(reacher.reset(seed=seed)[0][4:6]) == [0.1, -0.05]
        moved = pusher.reset(seed=seed)[0] - source.reset(seed=seed)[0]
        np.testing.assert_allclose(moved, [0] * 20 + [-0.2, 0.1, 0], atol=1e-12)


def test_init_adds_its_offsets_to_the_sources_start():
    init = shifts.Init(
        height=0.5, pitch=0.2, speed=-1, posture={"*shin": 0.3}, velocity={"bfoot": 2}
    )
    names = tlenvs.domain("TLHalfCheetah-v0").observation_names
    moved = cheetah(init).reset(seed=0)[0] - cheetah().reset(seed=0)[0]
    assert {name: by for name, by in zip(names, moved, strict=True) if by} == pytest.approx(
        {"rootz.pos": 0.5, "rooty.pos": 0.2, "rootx.vel": -1, "bfoot.vel": 2}
        | {"bshin.pos": 0.3, "fshin.pos": 0.3}
    )


def test_init_scales_the_spread_and_keeps_the_robot_out_of_the_floor():
    env = cheetah(shifts.Init(spread=5, pitch=1.5))
    for seed in range(5):
        np.testing.assert_allclose(
            env.reset(seed=seed)[0][8:], 5 * cheetah().reset(seed=seed)[0][8:]
        )
        assert env.unwrapped.data.contact.dist.min(initial=0) > -1e-9


def test_init_pitches_a_free_body():
    env = gym.make("TLAnt-init-v0", pitch=0.4, reset_noise_scale=0)
    np.testing.assert_allclose(env.reset(seed=0)[0][1:5], [np.cos(0.2), 0, np.sin(0.2), 0])
    assert env.unwrapped.coordinates["pitch"].read() == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("id", "kwargs", "steps"),
    [
        ("TLReacher-horizon-v0", {"steps": 80}, 80),
        ("TLReacher-horizon-v0", {"steps": 80, "max_episode_steps": 60}, 60),
        ("TLReacher-horizon-v0", {"steps": 20, "max_episode_steps": 60}, 20),
        ("TLReacher-horizon-v0", {"steps": 80, "shifts": [{"mass": {"scale": 2}}]}, 80),
        ("TLReacher-v0", {"shifts": [{"horizon": {"steps": 20}}]}, 20),
        ("TLReacher-mass-v0", {"max_episode_steps": 70}, 70),
    ],
)
def test_an_episode_lasts_as_long_as_asked_and_the_spec_says_so(id, kwargs, steps):
    env, domain = gym.make(id, **kwargs), tlenvs.domain(id, **kwargs)
    for each in (env, gym.make(env.spec), domain.make()):
        results = run(each, 200)
        assert (len(results), *results[-1][2:4]) == (steps, False, True)
        assert each.spec.max_episode_steps == domain.max_episode_steps == steps
    for batch in (gym.make_vec(id, 1, **kwargs), domain.make_vec(1)):
        assert len(run(batch, 200)) == steps


@pytest.mark.parametrize("make", [gym.make, gym.make_vec, tlenvs.domain])
def test_a_horizon_that_the_registered_limit_would_cut_is_refused(make):
    with pytest.raises(ValueError, match="TLReacher-horizon-v0"):
        make("TLReacher-v0", shifts=[{"horizon": {"steps": 51}}])


def test_direct_arguments_stand_alone_unless_a_level_is_named():
    def shift(family, **kwargs):
        return tlenvs.domain(f"TLHalfCheetah-{family}-v0", **kwargs).shifts[0]

    medium, hard = shift("torque"), shift("torque", level="hard")
    assert medium == shift("torque", level="medium") != hard
    assert shift("torque", scale=0.3) == shifts.Torque(0.3)
    assert shift("torque", level="hard", scale=0.3) == shifts.Torque(0.3, hard.joints)
    assert shift("torque", joints="foot") == shifts.Torque(medium.scale, "foot")
    assert shift("reward", variant="sparse") != shift("reward", variant="sparse", level="hard")
    assert shift("reward", variant="distance", level="easy") == shifts.Reward("distance")


@pytest.mark.parametrize(
    ("family", "kwargs", "message"),
    [
        ("torque", {"scael": 1}, "Did you mean 'scale'"),
        ("torque", {"level": "Hardest"}, "easy, medium, hard"),
        ("torque", {"joints": ["thihg"]}, "bthigh, bshin"),
        ("torque", {"joints": []}, "a name or a list of names"),
        ("torque", {"scale": 0}, "from 0.001 to 1000"),
        ("mass", {"scale": float("nan")}, "finite number"),
        ("mass", {"scale": float("inf")}, "finite number"),
        ("mass", {"scale": "2"}, "finite number"),
        ("mass", {"scale": True}, "finite number"),
        ("mass", {"scale": None}, "finite number"),
        ("mass", {"scale": {"uniform": [2, 1]}}, "the lower first"),
        ("mass", {"scale": {"uniform": [-1, 1]}}, "from 0.001"),
        ("mass", {"scale": {"unifrom": [1, 2]}}, "Did you mean 'uniform'"),
        ("mass", {"scale": {"linear": [1, 2]}}, "with its clock"),
        ("mass", {"shifts": [{"gravty": {}}]}, "Did you mean 'gravity'"),
        ("mass", {"shifts": [{"gravity": 2}]}, "a shift is written as"),
        ("mass", {"shifts": "gravity"}, "a shift is written as"),
        ("mass", {"frame_skip": 0}, "at least 1"),
        ("mass", {"ctrl_cost_weight": float("nan")}, "finite number"),
        ("horizon", {"steps": 1.5}, "whole number"),
        ("bounds", {"x": (1, -1)}, "low below high"),
        ("bounds", {"x": (-1, 1), "limits": {"x": (-5, 5)}}, "give it once"),
        ("bounds", {"y": (-1, 1)}, "unknown coordinate 'y'"),
        ("reward", {"variant": "backwards"}, "Did you mean 'backward'"),
        ("reward", {"variant": "backward", "target": 2}, "variant='velocity' only"),
        ("reward", {"variant": "goal", "goal": [0, 0]}, "no goal"),
        ("reward", {"weights": {"control": 1}}, "forward, ctrl"),
        ("crippled", {"joints": "*"}, "no action"),
        ("sensors", {"permute": [0, 1]}, "each of 0 to 16 once"),
        ("sensors", {"pad": {"choice": [1, 2]}}, "whole number"),
    ],
)
def test_a_bad_argument_is_refused_with_what_is_allowed(family, kwargs, message):
    with pytest.raises(ValueError, match=message):
        gym.make(f"TLHalfCheetah-{family}-v0", **kwargs)


def test_a_source_id_takes_no_level():
    with pytest.raises(ValueError, match="takes no level"):
        gym.make("TLHalfCheetah-v0", level="hard")


@pytest.mark.parametrize(
    ("robot", "reward"),
    [
        ("HalfCheetah", {"variant": "velocity", "target": 4}),
        ("HalfCheetah", {"variant": "acceleration"}),
        ("HalfCheetah", {"variant": "sparse", "threshold": -100}),
        ("Reacher", {"variant": "sparse", "distance": 1}),
    ],
)
def test_a_diverged_step_earns_nothing_under_any_variant(robot, reward):
    single, batch = (make(f"TL{robot}-reward-v0", **reward) for make in (gym.make, two_rows))
    single.reset(seed=0), batch.reset(seed=0)
    single.unwrapped.qvel[:] = batch.simulator.qvel[0] = 1e12
    _, paid, _, _, info = single.step(np.zeros(single.action_space.shape))
    assert info["diverged"] and paid == 0 and not info["reward_features"].any()
    paid = batch.step(np.zeros(batch.action_space.shape))[1]
    assert paid[0] == 0 != paid[1]


def two_rows(id, **kwargs):
    return gym.make_vec(id, 2, threads=1, **kwargs)


def test_a_variant_that_measures_each_step_must_come_before_the_delay():
    delayed, velocity = shifts.Reward("delayed", every=5), shifts.Reward("velocity")
    with pytest.raises(ValueError, match="put the delayed variant last"):
        cheetah(delayed, velocity)
    late, prompt = (column(run(env), 1) for env in (cheetah(velocity, delayed), cheetah(velocity)))
    np.testing.assert_allclose(late[4::5], prompt.reshape(-1, 5).sum(1))


def test_a_sparse_reward_goes_by_the_argument_that_was_given():
    given = {"variant": "sparse", "threshold": 1}
    assert tlenvs.domain("TLReacher-reward-v0", **given).shifts[0].arguments == given
    with pytest.raises(ValueError, match="needs a reward term named forward or dist"):
        tlenvs.domain("TLPendulum-reward-v0", variant="sparse", distance=0.3)
    with pytest.raises(ValueError, match="not both"):
        shifts.Reward("sparse", distance=1, threshold=1)
