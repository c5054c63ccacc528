"""Imported teachers against SB3's `predict`, and Minari datasets against Minari's own loader.

python benchmarks/knowledge.py acting
python benchmarks/knowledge.py loading [FOLDER]    # FOLDER keeps the datasets between runs
python benchmarks/knowledge.py scaling [FOLDER]    # writes 1.9 GB for each of two formats
"""

import sys
import tempfile
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage
from timing import print_table, side_by_side

import tlenvs

MILLION = 1_000_000


def repeat(count: int, job: Callable[[], object]) -> None:
    for _ in range(count):
        job()


def acting(folder: Path) -> None:
    from stable_baselines3 import DQN, PPO, SAC, TD3

    def rows() -> Iterator[list[object]]:
        for name, model in {
            "SAC 256×256": SAC("MlpPolicy", "TLHalfCheetah-v0", buffer_size=1),
            "SAC gSDE 64×64": SAC(
                "MlpPolicy",
                "Pendulum-v1",
                buffer_size=1,
                use_sde=True,
                policy_kwargs={"net_arch": [64, 64]},
            ),
            "TD3 400×300": TD3("MlpPolicy", "Ant-v5", buffer_size=1),
            "PPO 64×64": PPO("MlpPolicy", "Hopper-v5"),
            "DQN 64×64": DQN("MlpPolicy", "CartPole-v1", buffer_size=1),
        }.items():
            model.save(folder / "model.zip")
            policy, space = tlenvs.load_bundle(folder / "model.zip").policy, model.observation_space
            many = np.random.default_rng(0).normal(size=(1000, *space.shape)).astype(space.dtype)
            for obs, calls in ((many[0], 200), (many, 10)):
                jobs = {
                    "ours": partial(policy, obs),
                    "sb3": partial(model.predict, obs, deterministic=True),
                }
                seconds = side_by_side({k: partial(repeat, calls, j) for k, j in jobs.items()}, 15)
                ours, theirs = (1e6 * seconds[key] / calls for key in jobs)
                size = obs.size // space.shape[0]
                yield [name, size, f"{ours:,.1f}", f"{theirs:,.1f}", f"{theirs / ours:.2f}×"]

    print_table(["Teacher", "Observations", "tlenvs µs", "SB3 µs", "Speed-up"], rows())


def dataset(folder: Path, storage: str, steps: int, length: int) -> Path:
    """HalfCheetah-sized episodes of `length` steps, written by Minari."""
    path = folder / f"{storage}-{steps}-{length}"
    if not path.exists():
        rng = np.random.default_rng(0)
        spaces = gym.spaces.Box(-np.inf, np.inf, (17,), np.float64), gym.spaces.Box(-1, 1, (6,))
        writer = MinariStorage.new(path, *spaces, data_format=storage)
        # Minari otherwise measures the whole folder again after each episode.
        writer.get_size = lambda: 0.0
        writer.update_metadata({"dataset_id": "bench-v0", "minari_version": minari.__version__})
        writer.update_episodes(
            EpisodeBuffer(
                observations=rng.random((length + 1, 17)),
                actions=rng.random((length, 6), np.float32),
                rewards=rng.random(length),
                terminations=np.zeros(length, bool),
                truncations=np.arange(length) == length - 1,
            )
            for _ in range(steps // length)
        )
    return path


def memory_over_size(path: Path) -> float:
    """The most that a load holds at once, over the size of the arrays in the dataset."""
    tracemalloc.start()
    demos = tlenvs.load_bundle(path).demonstrations
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    columns = [
        "observations",
        "final_observations",
        "actions",
        "rewards",
        "terminated",
        "truncated",
    ]
    return peak / sum(getattr(demos, name).nbytes for name in columns)


def loading(folder: Path) -> None:
    def rows() -> Iterator[list[object]]:
        for storage, length in (("hdf5", 1000), ("hdf5", 200), ("arrow", 1000)):
            path = dataset(folder, storage, MILLION, length)
            ours, theirs = side_by_side(
                {
                    "ours": partial(tlenvs.load_bundle, path),
                    "minari": lambda path=path: list(minari.MinariDataset(path).iterate_episodes()),
                },
                3,
            ).values()
            figures = [f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}×"]
            yield [storage, length, *figures, f"{memory_over_size(path):.2f}×"]

    header = ["Million steps", "Episode", "tlenvs s", "Minari s", "Speed-up", "Memory over size"]
    print_table(header, rows())


def scaling(folder: Path) -> None:
    def rows() -> Iterator[list[object]]:
        for storage in ("hdf5", "arrow"):
            paths = [dataset(folder, storage, steps, 1000) for steps in (MILLION, 10 * MILLION)]
            jobs = {path.name: partial(tlenvs.load_bundle, path) for path in paths}
            one, ten = side_by_side(jobs, 3).values()
            yield [storage, f"{one:.2f}", f"{ten:.2f}", f"{ten / one:.1f}×"]

    print_table(["Format", "1M steps, s", "10M steps, s", "Cost"], rows())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    benchmarks = {"acting": acting, "loading": loading, "scaling": scaling}
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Path(sys.argv[2] if len(sys.argv) > 2 else scratch)
        workspace.mkdir(parents=True, exist_ok=True)
        for chosen in sys.argv[1:2] or benchmarks:
            benchmarks[chosen](workspace)
