"""The native batch: its rows against single envs, snapshots, bad actions, divergence and forks."""

import copy
import gc
import multiprocessing
import pickle

import gymnasium as gym
import numpy as np
import pytest
import safetensors.numpy
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import tlenvs

SOME = {"uniform": [0.6, 1.4]}
DOMAINS = {
    "everything drawn": (
        "TLHopper-v0",
        {
            "physics": {
                "gravity": SOME,
                "friction": SOME,
                "mass": SOME,
                "damping": SOME,
                "gear": SOME,
            },
            "joints": {"scale": SOME},
            "wind": {"force": {"normal": [0, 5]}},
            "torque": {"scale": SOME},
            "delay": {"steps": {"uniform": [0, 2]}},
            "noise": {"std": {"log_uniform": [0.01, 0.1]}},
            "init": {"spread": SOME, "pitch": {"uniform": [-0.15, 0.15]}},
            "reward": {"variant": "delayed", "every": {"choice": [2, 3]}},
            "horizon": {"steps": {"uniform": [3, 9]}},
        },
    ),
    "drawn bodies": (
        "TLHalfCheetah-v0",
        {
            "morphology": {"scale": SOME, "bodies": "shin"},
            "mass": {"scale": SOME},
            "friction": {"scale": 0.5},
            "reward": {"variant": "sparse", "distance": 0.01},
            "bounds": {"pitch": [-0.2, {"uniform": [0.1, 0.2]}]},
        },
    ),
    "fixed bodies, drawn mass": (
        "TLHumanoid-v0",
        {"morphology": {"scale": 0.8}, "mass": {"scale": SOME, "bodies": "*thigh"}},
    ),
    "walls and contacts": (
        "TLAnt-v0",
        {
            "bounds": {"x": [-0.1, 0.1], "mode": "wall"},
            "init": {"height": -0.4},
            "crippled": {"joints": "*_3"},
            "sensors": {"permute": 0, "pad": 1},
            "wind": {"force": 1},
            "reward": {"variant": "acceleration", "penalty": SOME},
        },
    ),
    "scheduled": (
        "TLInvertedDoublePendulum-v0",
        {
            "mass": {"scale": {"linear": [1, 2], "steps": 15}},
            "gravity": {"scale": {"cycle": [1, 3], "episodes": 1}},
            "torque": {"scale": {"stages": [1, 0.5, 0.2], "steps": 4}},
        },
    ),
    "goal": ("TLReacher-v0", {"reward": {"variant": "goal", "goal": [{"uniform": [0, 0.2]}, 0]}}),
}


def domain(name):
    id, shifts = DOMAINS[name]
    return tlenvs.domain(id, shifts=[shifts], max_episode_steps=9)


def assert_same(ours, theirs, where="results"):
    """Equal to the bit. An info's entry counts in the rows that its mask marks."""
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key, value in theirs.items():
            mask = theirs.get(f"_{key}", ...)
            pair = (ours[key], value) if isinstance(value, dict) else (ours[key][mask], value[mask])
            assert_same(*pair, key)
    elif isinstance(theirs, tuple) or theirs.dtype == object:
        for got, expected in zip(ours, theirs, strict=True):
            assert_same(got, expected, where)
    else:
        np.testing.assert_array_equal(ours, theirs, err_msg=where)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", DOMAINS)
def test_rows_equal_single_envs(name, mode):
    ours = domain(name).make_vec(3, threads=2, autoreset_mode=mode)
    singles = SyncVectorEnv([domain(name).make] * 3, autoreset_mode=mode)
    assert ours.autoreset_mode is ours.metadata["autoreset_mode"] is mode
    assert_same(ours.reset(seed=5), singles.reset(seed=5))
    ours.action_space.seed(0)
    for step in range(25):
        actions = ours.action_space.sample()
        results = ours.step(actions)
        assert_same(results, singles.step(actions))
        mask = (results[2] | results[3]) & (mode is AutoresetMode.DISABLED)
        mask[1] |= step == 3
        if mask.any():
            seeds = [None, 11 if step == 3 else None, None]
            assert_same(
                *(e.reset(seed=seeds, options={"reset_mask": mask}) for e in (ours, singles))
            )


def play(env, steps):
    """Results under seeded actions. A single env is reset whenever its episode ends."""
    env.action_space.seed(0)
    results = []
    for _ in range(steps):
        results.append(env.step(env.action_space.sample()))
        if isinstance(env, gym.Env) and (results[-1][2] or results[-1][3]):
            results.append(env.reset())
    return results


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("name", DOMAINS)
def test_a_snapshot_continues_exactly_on_any_env_of_the_domain(name, batched):
    env, other = (domain(name).make_vec(2) if batched else domain(name).make() for _ in range(2))
    env.reset(seed=1)
    play(env, 9 if batched else 13)
    stored = safetensors.numpy.save(env.unwrapped.snapshot())
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = play(env, 12)
    for each in (env, other):
        each.unwrapped.restore(safetensors.numpy.load(stored))
    for each in (env, other, *copies):
        assert data_equivalence(play(each, 12), expected, exact=True)


def test_a_snapshot_of_another_shape_is_refused_and_changes_nothing():
    hopper, walker, batch = (
        gym.make("TLHopper-v0"),
        gym.make("TLWalker2d-v0"),
        gym.make_vec("TLHopper-v0", 2),
    )
    for env in (hopper, walker, batch):
        env.reset(seed=0)
    before = hopper.unwrapped.snapshot()
    for env, other in ((hopper, walker), (hopper, batch), (batch, hopper)):
        with pytest.raises(ValueError, match="same domain and number of rows"):
            env.unwrapped.restore(other.unwrapped.snapshot())
    assert data_equivalence(hopper.unwrapped.snapshot(), before, exact=True)


def arrays_in(results):
    if isinstance(results, np.ndarray):
        return [results]
    parts = results.values() if isinstance(results, dict) else results
    return [
        a for part in parts if isinstance(part, dict | tuple | np.ndarray) for a in arrays_in(part)
    ]


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("name", DOMAINS)
def test_results_share_no_memory_with_the_env(name, batched):
    env, twin = (domain(name).make_vec(2) if batched else domain(name).make() for _ in range(2))
    kept, spoiled = env.reset(seed=0), twin.reset(seed=0)
    for _ in range(3):
        saved = copy.deepcopy(kept)
        for array in arrays_in(spoiled):
            array[...] = 1
        action = env.action_space.sample()
        fresh, spoiled = env.step(action), twin.step(action)
        assert data_equivalence(kept, saved, exact=True)
        assert data_equivalence(fresh, spoiled, exact=True)
        kept = fresh


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("fault", ["nan", "inf", "short", "text", "scalar"])
def test_a_bad_action_is_refused_before_anything_changes(fault, batched):
    env = domain("everything drawn").make_vec(2) if batched else domain("everything drawn").make()
    env.reset(seed=0)
    before, action = env.unwrapped.snapshot(), env.action_space.sample()
    action.flat[-1] = np.nan if fault == "nan" else np.inf if fault == "inf" else 0
    with pytest.raises(ValueError, match="an action must"):
        env.step(
            {"short": action[..., :2], "text": action.astype(str), "scalar": 0.0}.get(fault, action)
        )
    assert data_equivalence(env.unwrapped.snapshot(), before, exact=True)


def test_a_step_before_any_reset_is_refused():
    for env in (gym.make("TLHopper-v0"), gym.make_vec("TLHopper-v0", 2)):
        with pytest.raises(gym.error.ResetNeeded):
            env.step(env.action_space.sample())


@pytest.mark.parametrize("speed", [1e7, 1e12, np.nan])
@pytest.mark.parametrize("robot", ["HalfCheetah", "Ant"])
def test_divergence_truncates_its_row_with_the_last_valid_observation(robot, speed):
    single, batch, sound = (
        gym.make(f"TL{robot}-v0"),
        *(gym.make_vec(f"TL{robot}-v0", 2) for _ in "ab"),
    )
    actions = np.zeros(batch.action_space.shape)
    last = single.reset(seed=0)[0]
    batch.reset(seed=0), sound.reset(seed=0)
    single.unwrapped.qvel[3:] = batch.simulator.qvel[0, 3:] = speed
    for _ in range(2):
        observation, *flags, info = single.step(actions[0])
        assert (*flags, info["diverged"]) == (0, False, True, True)
        np.testing.assert_array_equal(observation, last)
    observations, *flags, info = batch.step(actions)
    np.testing.assert_array_equal(observations, [last, sound.step(actions)[0][1]])
    assert [each[0] for each in flags] == [0, False, True]
    assert list(info["diverged"]) == [True, False]
    np.testing.assert_array_equal(batch.step(actions)[0][0], single.reset()[0])
    assert (
        not batch.step(actions)[4]["diverged"].any() and not single.step(actions[0])[4]["diverged"]
    )


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("steps", [0, 3])
def test_a_threaded_batch_works_and_can_be_freed_in_a_forked_child(steps):
    held = [domain("everything drawn").make_vec(4, threads=2)]
    held[0].reset(seed=0)
    play(held[0], 2)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child():
        results = play(held[0], steps)
        held.pop().close()
        gc.collect()
        sender.send(results)

    process = context.Process(target=child)
    process.start()
    try:
        assert receiver.poll(60), "the child hangs"
        assert data_equivalence(receiver.recv(), play(held[0], steps), exact=True)
    finally:
        process.kill()
        process.join()


@pytest.mark.parametrize(
    "id", ["TLHalfCheetah-bounds-v0", "TLHalfCheetah-torque-v0", "TLReacher-v0"]
)
def test_set_observations_gives_the_transitions_that_followed_them(id):
    domain = tlenvs.domain(id, shifts=[{"sensors": {"permute": 1, "pad": 1}}])
    recorded, model = domain.make_vec(3), domain.make_vec(3)
    recorded.reset(seed=0)
    actions = recorded.action_space.sample()
    model.set_observations(recorded.step(actions)[0])
    for got, expected in zip(model.step(actions)[:2], recorded.step(actions)[:2], strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-5)
    assert domain.markov


def test_a_domain_tells_when_observations_do_not_fix_its_state():
    hidden = tlenvs.domain("TLHalfCheetah-sensors-v0", drop="*.vel")
    assert not hidden.settable
    with pytest.raises(ValueError, match="does not hold its state"):
        hidden.make_vec(1).set_observations(np.zeros((1, 8)))
    for id in ("TLHopper-v0", "TLHalfCheetah-noise-v0", "TLHalfCheetah-delay-v0"):
        assert tlenvs.domain(id).settable and not tlenvs.domain(id).markov
