"""dm_control's tasks: equal to the suite, and under shifts that outlast its resets."""

import subprocess
import sys

import gymnasium as gym
import mujoco
import numpy as np
import pytest

import tlenvs
from tlenvs import registry

suite = pytest.importorskip("tlenvs.sim.suite", exc_type=ImportError).suite

ROBOTS = [name for name in registry.robots if name.startswith("Dmc")]


def original(robot, seed):
    domain, task = registry.robots[robot]["original"].split()[1].split("-")
    return suite.load(domain, task, task_kwargs={"random": seed})


def flat(time_step):
    return np.concatenate([np.ravel(part) for part in time_step.observation.values()])


def actions(env, count):
    """Each is held for a while, so that the robot gets far enough to earn something."""
    draws = np.random.default_rng(0).uniform(-1.1, 1.1, (count // 10, *env.action_space.shape))
    return np.repeat(draws, 10, 0).astype(np.float32)


def run_python(code, **kwargs):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **kwargs)


def test_all_ten_tasks_are_registered():
    assert len(ROBOTS) == 10


@pytest.mark.parametrize("robot", ROBOTS)
def test_single_env_and_batch_equal_the_suite_over_two_episodes(robot):
    theirs, ours = original(robot, 7), gym.make(f"TL{robot}-v0")
    batch = gym.make_vec(f"TL{robot}-v0", 2, threads=2)
    spec = theirs.action_spec()
    np.testing.assert_allclose(ours.action_space.low, spec.minimum, rtol=1e-7)
    np.testing.assert_allclose(ours.action_space.high, spec.maximum, rtol=1e-7)
    assert ours.unwrapped.dt == theirs.control_timestep()
    assert ours.spec.max_episode_steps == round(theirs._step_limit)
    for seed in (7, None):
        start = flat(theirs.reset())
        np.testing.assert_array_equal(ours.reset(seed=seed)[0], start)
        np.testing.assert_array_equal(batch.reset(seed=seed and seed - 1)[0][1], start)
        for action in actions(ours, 100):
            step, rows = theirs.step(action), batch.step(np.stack([-action, action]))
            observation, reward, *_ = ours.step(action)
            np.testing.assert_array_equal([observation, rows[0][1]], [flat(step)] * 2)
            assert reward == rows[1][1] == step.reward


@pytest.mark.parametrize(
    ("robot", "qpos", "qvel"),
    [
        ("DmcHopperHop", {}, {0: 1.5}),
        ("DmcFingerSpin", {}, {2: -40}),
        ("DmcBallInCupCatch", {3: 0.35}, {}),
    ],
)
def test_rewards_that_random_actions_never_earn_equal_the_suite(robot, qpos, qvel):
    theirs, batch = original(robot, 0), gym.make_vec(f"TL{robot}-v0", 2)
    theirs.reset()
    batch.reset(seed=0)
    with theirs.physics.reset_context():
        theirs.physics.data.qpos[list(qpos)] = list(qpos.values())
        theirs.physics.data.qvel[list(qvel)] = list(qvel.values())
    simulator = batch.simulator
    simulator.qpos[0], simulator.qvel[0] = theirs.physics.data.qpos, theirs.physics.data.qvel
    rest = np.zeros(batch.action_space.shape)
    expected = theirs.step(rest[0]).reward
    assert expected > 0
    assert batch.step(rest)[1].tolist() == [pytest.approx(expected), 0]


@pytest.mark.parametrize(("id", "steps"), [("", 1000), ("-horizon", 1200)])
def test_a_time_out_is_a_truncation_and_never_a_silent_reset(id, steps):
    env = gym.make(f"TLDmcReacherEasy{id}-v0", **({"steps": steps} if id else {}))
    env.reset(seed=0)
    target = env.unwrapped.target.copy()
    ends = [env.step(np.zeros(2))[2:4] for _ in range(steps)]
    assert ends == [(False, False)] * (steps - 1) + [(False, True)]
    env.step(np.zeros(2))
    np.testing.assert_array_equal(env.unwrapped.target, target)


def test_a_resized_target_outlasts_resets_and_equals_the_hard_task():
    theirs = suite.load("reacher", "hard", task_kwargs={"random": 1})
    ours, easy = (
        gym.make("TLDmcReacherEasy-target-v0", level="hard"),
        gym.make("TLDmcReacherEasy-v0"),
    )
    earned = np.zeros(2)
    for seed in (1, None, None, None):
        theirs.reset(), ours.reset(seed=seed), easy.reset(seed=seed)
        for action in actions(ours, 300):
            reward = ours.step(action)[1]
            assert reward == theirs.step(action).reward
            earned += reward, easy.step(action)[1]
    assert 0 < earned[0] < earned[1]


def test_each_row_is_scored_with_its_own_target_size():
    batch = gym.make_vec("TLDmcReacherEasy-v0", 32, target_size={"uniform": [0.01, 0.4]})
    batch.reset(seed=0)
    observations, rewards, _, _, info = batch.step(np.zeros((32, 2)))
    is_inside = np.linalg.norm(observations[:, 2:4], axis=1) <= info["target_size"] + 0.01
    assert 0 < is_inside.sum() < 32
    np.testing.assert_array_equal(rewards, is_inside)


def test_wind_outlasts_resets():
    theirs, ours = (
        original("DmcCartpoleSwingup", 3),
        gym.make("TLDmcCartpoleSwingup-wind-v0", force=2),
    )
    for seed in (3, None):
        theirs.reset(), ours.reset(seed=seed)
        theirs.physics.named.data.xfrc_applied["cart", 0] = -2
        for action in actions(ours, 20):
            np.testing.assert_array_equal(ours.step(action)[0], flat(theirs.step(action)))


def test_the_spinners_damping_is_scaled_from_what_the_suite_sets_at_each_reset():
    env = gym.make("TLDmcFingerSpin-damping-v0", scale=2)
    for _ in range(2):
        env.reset()
        assert env.unwrapped.model.joint("hinge").damping == 0.06


def test_mass_equals_a_model_recompiled_with_denser_shapes():
    from tlenvs.sim.suite.task import spec_of

    spec = spec_of(suite.walker.get_model_and_assets()[0])
    for geom in spec.geoms:
        geom.density *= 2
    model = spec.compile()
    data, env = mujoco.MjData(model), gym.make("TLDmcWalkerWalk-mass-v0", scale=2)
    env.reset(seed=0)
    data.qpos[:] = env.unwrapped.qpos
    for action in actions(env, 20):
        data.ctrl[:] = action
        mujoco.mj_step(model, data, 10)
        env.step(action)
    np.testing.assert_allclose(env.unwrapped.qpos, data.qpos, atol=1e-6)


def test_the_cheetahs_mass_is_not_scaled_back_and_its_start_stays_the_sources():
    source, target = gym.make("TLDmcCheetahRun-v0"), gym.make("TLDmcCheetahRun-mass-v0", scale=2)
    np.testing.assert_array_equal(source.reset(seed=0)[0], target.reset(seed=0)[0])
    assert target.unwrapped.model.body_mass.sum() == pytest.approx(28)


def test_starts_lie_within_narrowed_joint_ranges():
    env = gym.make("TLDmcWalkerWalk-joints-v0", scale=0.3)
    low, high = env.unwrapped.model.jnt_range[3:].T
    for seed in range(10):
        env.reset(seed=seed)
        assert np.all((low <= env.unwrapped.qpos[3:]) & (env.unwrapped.qpos[3:] <= high))


@pytest.mark.parametrize("robot", ["DmcCheetahRun", "DmcWalkerWalk", "DmcReacherEasy"])
def test_rows_equal_single_envs_under_drawn_shapes_and_scheduled_physics(robot):
    schedule = {"linear": [1, 2], "steps": 10}
    shifts = [{"morphology": {"scale": {"uniform": [0.8, 1.2]}}}, {"mass": {"scale": schedule}}]
    domain = tlenvs.domain(f"TL{robot}-v0", shifts=shifts)
    env, batch = domain.make(), domain.make_vec(2)
    np.testing.assert_array_equal(env.reset(seed=1)[0], batch.reset(seed=0)[0][1])
    for action in actions(env, 20):
        rows = batch.step(np.stack([action, action]))
        np.testing.assert_allclose(env.step(action)[0], rows[0][1], atol=1e-8)


def test_a_large_batch_equals_a_single_env():
    env, batch = gym.make("TLDmcFingerSpin-v0"), gym.make_vec("TLDmcFingerSpin-v0", 130)
    env.reset(seed=129), batch.reset(seed=0)
    for action in actions(env, 50):
        rows = batch.step(np.tile(action, (130, 1)))
        np.testing.assert_array_equal(env.step(action)[0], rows[0][-1])


def test_the_pair_of_cheetahs_tells_that_their_steps_differ():
    texts = [each.text for each in tlenvs.pair("HalfCheetahToDmcCheetah").differences]
    assert "a step lasts 0.01 s, not 0.05 s" in texts


def test_seeds_beyond_the_suites_range_reproduce_and_differ():
    env = gym.make("TLDmcReacherEasy-v0")
    first, second, again = (env.reset(seed=2**40 + offset)[0] for offset in (0, 1, 0))
    assert first.tolist() == again.tolist() != second.tolist()


def test_no_warning_on_import_and_no_log_file_when_threads_diverge(tmp_path, monkeypatch):
    for name in ("MUJOCO_GL", "DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    code = """
import sys, gymnasium as gym
batch = gym.make_vec("tlenvs:TLDmcCheetahRun-v0", 4, threads=2)
batch.reset(seed=0)
print("imported", file=sys.stderr)
batch.simulator.qvel[1:] = 1e12
_, _, terminated, truncated, _ = batch.step(batch.action_space.sample())
print(terminated.tolist(), truncated.tolist())
"""
    result = run_python(code, cwd=tmp_path, timeout=120)
    assert result.stderr.startswith("imported")
    assert result.stdout.strip() == f"{[False] * 4} {[False, True, True, True]}"
    assert not list(tmp_path.iterdir())


def test_without_dm_control_the_message_says_what_to_install():
    code = """
import sys; sys.modules["dm_control"] = None
import gymnasium as gym
gym.make("tlenvs:TLDmcCheetahRun-v0")
"""
    assert "pip install dm-control`, on Python 3.12" in run_python(code).stderr
