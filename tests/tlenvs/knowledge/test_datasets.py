import json
import sys
import zipfile

import gymnasium as gym
import h5py
import minari
import numpy as np
import pytest
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer

from tlenvs import load_bundle
from tlenvs.knowledge import Bundle, export_minari

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# Three episodes under a limit of 5 steps; the second terminates after 3.
LENGTHS = [5, 3, 5]
PATHS = [np.random.default_rng(i).normal(size=(n + 1, 3)) for i, n in enumerate(LENGTHS)]
OBS, NEXT = np.concatenate([p[:-1] for p in PATHS]), np.concatenate([p[1:] for p in PATHS])
ACTIONS = np.linspace(-2.5, 2.5, 13, dtype=np.float32)[:, None]
REWARDS = np.arange(13) / 2
TERMINATED, TRUNCATED = np.arange(13) == 7, np.isin(np.arange(13), [4, 12])
DONES = TERMINATED | TRUNCATED
ROWS = [slice(0, 5), slice(5, 8), slice(8, 13)]
STEPS = {"observations": OBS, "actions": ACTIONS, "rewards": REWARDS}
BOXES = spaces.Box(-np.inf, np.inf, (3,), np.float64), spaces.Box(-3, 3, (1,))


def assert_whole(demos):
    np.testing.assert_array_equal(demos.observations, OBS)
    np.testing.assert_array_equal(demos.next_observations, NEXT)
    np.testing.assert_array_equal(demos.actions, ACTIONS)
    np.testing.assert_array_equal(demos.rewards, REWARDS)
    np.testing.assert_array_equal(demos.terminated, TERMINATED)
    np.testing.assert_array_equal(demos.truncated, TRUNCATED)


def assert_whole_but_for_unknown_outcomes(demos):
    kept = ~TRUNCATED
    np.testing.assert_array_equal(demos.observations, OBS[kept])
    np.testing.assert_array_equal(demos.rewards, REWARDS[kept])
    np.testing.assert_array_equal(demos.terminated, TERMINATED[kept])
    np.testing.assert_array_equal(demos.next_observations[~demos.terminated], NEXT[~DONES])
    assert demos.lengths.tolist() == [4, 3, 4]


@pytest.fixture(params=["npz", "hdf5"])
def write(request, tmp_path):
    def columns(**arrays):
        if request.param == "hdf5":
            return write_hdf5(tmp_path, arrays)
        np.savez_compressed(tmp_path / "steps.npz", **arrays)
        return tmp_path / "steps.npz"

    return columns


def write_hdf5(folder, arrays):
    with h5py.File(folder / "steps.hdf5", "w") as file:
        file.update(arrays)
    return folder / "steps.hdf5"


@pytest.mark.parametrize(
    "ends",
    [
        {"terminals": TERMINATED, "timeouts": TRUNCATED},
        {"terminals": DONES, "timeouts": TRUNCATED},
        {"Terminated": TERMINATED[:, None] * 1.0, "TRUNCATED": TRUNCATED * 1},
        {"dones": DONES, "timeouts": TRUNCATED},
        {"dones": DONES},
        {"terminals": TERMINATED, "episode_terminals": DONES},
    ],
)
def test_every_way_of_marking_ends(write, ends):
    assert_whole(load_bundle(write(**STEPS, next_observations=NEXT, **ends)).demonstrations)
    extra_rows = STEPS | {"observations": np.concatenate(PATHS)}
    assert_whole(load_bundle(write(**extra_rows, **ends)).demonstrations)
    assert_whole_but_for_unknown_outcomes(load_bundle(write(**STEPS, **ends)).demonstrations)


def test_missing_timeouts(write):
    assert_whole(load_bundle(write(**STEPS, next_obs=NEXT, terminals=TERMINATED)).demonstrations)
    path = write(**STEPS, terminals=TERMINATED)
    assert_whole_but_for_unknown_outcomes(load_bundle(path, max_episode_steps=5).demonstrations)
    with pytest.raises(ValueError, match="give max_episode_steps"):
        load_bundle(write(**STEPS, terminals=np.zeros(13)))


def test_a_known_limit_overrules_the_guess(write):
    path = write(**STEPS, next_obs=NEXT, dones=DONES)
    assert load_bundle(path).provenance["inferred_time_limit"] == 5
    assert load_bundle(path, domain="Pendulum-v1").demonstrations.terminated.sum() == 3


def test_a_domain_gives_its_spaces_and_clips_the_actions(write):
    bundle = load_bundle(write(obs=OBS, acts=ACTIONS, next_obs=NEXT), domain="Pendulum-v1")
    assert bundle.action_space == gym.make("Pendulum-v1").action_space
    np.testing.assert_array_equal(bundle.demonstrations.actions, ACTIONS.clip(-2, 2))
    assert bundle.demonstrations.rewards is None
    with pytest.raises(ValueError, match="does not fit"):
        load_bundle(write(obs=OBS, acts=ACTIONS, next_obs=NEXT), domain="CartPole-v1")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"rewards": np.where(REWARDS == 2, np.nan, REWARDS)},
            "NaN or infinity in rewards.* row 4",
        ),
        ({"rewards": REWARDS[1:]}, "12 rows where 13"),
        ({"dones": DONES * 2}, "true and false"),
        ({"actions": None, "moves": ACTIONS}, "no array named actions.* moves"),
    ],
)
def test_bad_columns_are_refused(write, changes, message):
    columns = STEPS | {"next_obs": NEXT, "dones": DONES} | changes
    with pytest.raises(ValueError, match=message):
        load_bundle(write(**{name: x for name, x in columns.items() if x is not None}))


def test_truncated_files_are_refused(write):
    path = write(**STEPS, dones=DONES)
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(ValueError, match="truncated"):
        load_bundle(path)


def test_absurd_sizes_are_refused(tmp_path):
    with h5py.File(write_hdf5(tmp_path, {"actions": ACTIONS}), "a") as file:
        file.create_dataset("observations", (10**12, 3), "f8", chunks=(10, 3))
    with zipfile.ZipFile(tmp_path / "steps.npz", "w") as archive:
        for name in ("obs.npy", "acts.npy"):
            with archive.open(name, "w") as file:
                header = {"descr": "<f8", "fortran_order": False, "shape": (10**12, 3)}
                np.lib.format.write_array_header_1_0(file, header)
    for name in ("steps.hdf5", "steps.npz"):
        with pytest.raises(ValueError, match="absurd size"):
            load_bundle(tmp_path / name)


def test_imitation_rollouts(tmp_path):
    path = tmp_path / "rollouts.npz"
    steps = {"obs": np.concatenate(PATHS), "acts": ACTIONS, "rews": REWARDS, "indices": [5, 8]}
    np.savez(path, **steps, terminal=[True] * 3, infos=np.array([{}] * 13))
    assert_whole(load_bundle(path).demonstrations)
    np.savez(path, **steps | {"obs": np.array(PATHS, object)})
    with pytest.raises(ValueError, match="object values, not numbers"):
        load_bundle(path)


def test_d3rlpy_episodes(tmp_path):
    arrays = {"num_episodes": 3, "version": "2.1"}
    for i, rows in enumerate(ROWS):
        arrays |= {f"observations_{i}": OBS[rows], f"rewards_{i}": REWARDS[rows, None]}
        arrays |= {f"actions_{i}": np.ones((LENGTHS[i], 1), int), f"terminated_{i}": i == 1}
    bundle = load_bundle(write_hdf5(tmp_path, arrays))
    assert_whole_but_for_unknown_outcomes(bundle.demonstrations)
    assert bundle.action_space == spaces.Discrete(2)


def test_robomimic(tmp_path):
    arrays = {}
    for number, rows in zip([0, 2, 10], ROWS, strict=True):
        demo = {"actions": ACTIONS[rows], "rewards": REWARDS[rows], "dones": np.ones(13)[rows]}
        for group, values in (("obs", OBS[rows]), ("next_obs", NEXT[rows])):
            demo |= {f"{group}/object": values[:, :2], f"{group}/robot0": values[:, 2]}
            demo[f"{group}/camera"] = np.zeros((len(values), 4, 4, 3), np.uint8)
        arrays |= {f"data/demo_{number}/{name}": values for name, values in demo.items()}
    path = write_hdf5(tmp_path, arrays)
    assert_whole(load_bundle(path).demonstrations)
    chosen = load_bundle(path, observation_keys=["robot0", "object"]).demonstrations
    np.testing.assert_array_equal(chosen.observations, OBS[:, [2, 0, 1]])
    with pytest.raises(ValueError, match="Did you mean 'object'"):
        load_bundle(path, observation_keys=["objects"])
    with pytest.raises(ValueError, match="normalizer does not apply"):
        load_bundle(path, normalizer=False)


@pytest.fixture
def write_minari(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))

    def dataset(storage="hdf5", observe=lambda path: path, space=BOXES[0], ends=TERMINATED, **more):
        episodes = [
            EpisodeBuffer(
                observations=observe(path),
                actions=ACTIONS[rows],
                rewards=REWARDS[rows],
                terminations=ends[rows],
                truncations=TRUNCATED[rows],
            )
            for path, rows in zip(PATHS, ROWS, strict=True)
        ]
        more = more or {"observation_space": space, "action_space": BOXES[1]}
        minari.create_dataset_from_buffers("test-v0", episodes, data_format=storage, **more)
        return tmp_path / "test-v0"

    return dataset


def edit_metadata(folder, **changes):
    file = folder / "data" / "metadata.json"
    metadata = json.loads(file.read_text()) | changes
    file.write_text(json.dumps({key: x for key, x in metadata.items() if x is not None}))


@pytest.mark.parametrize("storage", ["hdf5", "arrow", "parquet"])
def test_minari(write_minari, storage):
    folder = write_minari(storage)
    for path in (folder, folder / "data", folder / "data" / "metadata.json"):
        bundle = load_bundle(path)
        assert_whole(bundle.demonstrations)
    assert (bundle.observation_space, bundle.action_space) == BOXES
    for steps, message in [(10**13, "absurd size"), (12, "more steps"), (14, "has 13 steps")]:
        edit_metadata(folder, total_steps=steps)
        with pytest.raises(ValueError, match=message):
            load_bundle(folder)
    edit_metadata(folder, total_steps=13)
    file = max(folder.rglob(f"*.{storage}"))
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(ValueError, match="cannot load"):
        load_bundle(folder)


@pytest.mark.parametrize("storage", ["hdf5", "arrow"])
def test_minari_dicts_are_flattened(write_minari, storage):
    entry = spaces.Box(-9, 9, (1,), np.float64)
    space = spaces.Dict([("z", entry), ("a", spaces.Tuple([entry, entry]))])
    folder = write_minari(storage, lambda x: {"a": (x[:, 1:2], x[:, 2:]), "z": x[:, :1]}, space)
    assert_whole(load_bundle(folder).demonstrations)


@pytest.mark.parametrize("storage", ["hdf5", "arrow"])
def test_minari_images_are_decoded(write_minari, storage):
    def frames(path):
        return np.random.default_rng(0).integers(256, size=(len(path), 32, 40, 3), dtype=np.uint8)

    folder = write_minari(storage, frames, spaces.Box(0, 255, (32, 40, 3), np.uint8))
    episode = load_bundle(folder).demonstrations.episodes[1]
    expected = minari.load_dataset("test-v0")[1].observations
    np.testing.assert_array_equal(episode.next_observations, expected[1:])


def test_minari_episodes_of_unlike_columns(write_minari):
    folder = write_minari()
    with h5py.File(folder / "data" / "main_data.hdf5", "a") as file:
        del file["episode_0/rewards"]
        file["episode_0/rewards"] = np.arange(5)
    np.testing.assert_array_equal(load_bundle(folder).demonstrations.rewards[5:], REWARDS[5:])
    for rows in (2, 4):
        with h5py.File(folder / "data" / "main_data.hdf5", "a") as file:
            file["episode_1/actions"].resize(rows, axis=0)
        with pytest.raises(ValueError, match="cannot load"):
            load_bundle(folder)


def test_a_termination_inside_a_minari_episode_splits_it(write_minari):
    demos = load_bundle(write_minari(ends=np.arange(13) == 1)).demonstrations
    assert demos.lengths.tolist() == [2, 3, 3, 5]
    np.testing.assert_array_equal(demos.next_observations, NEXT)


def test_a_minari_spec_is_compared_and_never_run(write_minari):
    env = gym.make("Pendulum-v1")
    folder, spec = write_minari(env=env), json.loads(env.spec.to_json())
    assert load_bundle(folder).domain == "Pendulum-v1"
    for change in ({"kwargs": {"g": 2}}, {"id": "this:Env-v0", "entry_point": "this:s"}):
        edit_metadata(folder, env_spec=json.dumps(spec | change))
        assert load_bundle(folder).domain is None
    for arguments in ({"domain": "this:TLHopper-v0"}, {"domain": "TLHopper-v0", "task": "this.s"}):
        ours = {"entry_point": "tlenvs.envs:make_env", "kwargs": arguments}
        edit_metadata(folder, env_spec=json.dumps(spec | ours))
        assert load_bundle(folder).domain is None
    edit_metadata(folder, observation_space=None, action_space=None)
    assert_whole(load_bundle(folder).demonstrations)
    assert "this" not in sys.modules


def test_export_to_minari(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    bundle = Bundle(domain="CartPole-v1", policy=lambda obs: int(obs[2] > 0))
    folder = export_minari(bundle, "cart/lean-v0")
    dataset, demos = minari.load_dataset("cart/lean-v0"), bundle.demonstrations
    assert list(minari.list_local_datasets()) == ["cart/lean-v0"]
    assert dataset.recover_environment().spec.id == "CartPole-v1"
    assert [episode.rewards.sum() for episode in dataset] == demos.returns.tolist()
    np.testing.assert_array_equal(dataset[3].observations[1:], demos.episodes[3].next_observations)
    np.testing.assert_array_equal(load_bundle(folder).demonstrations.actions, demos.actions)
    with pytest.raises(FileExistsError):
        export_minari(bundle, "cart/lean-v0")
    with pytest.raises(ValueError, match="no Minari id"):
        export_minari(bundle, "../lean-v0")
