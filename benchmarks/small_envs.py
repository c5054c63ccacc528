"""Speed of the classic and small domains, beside Gymnasium and EnvPool where they have the task.

Usage: python benchmarks/small_envs.py [ROBOT or ID ...]. Episodes end and restart as they come,
under random actions, and that is part of every figure.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space
from timing import print_table, side_by_side

import tlenvs
from tlenvs import registry

WIDTHS = (1, 8, 32, 1024)
STEPS = 250
Job = Callable[[], None]


def random_actions(space: gym.Space[Any], rows: int | None) -> list[Any]:
    space = space if rows is None else batch_space(space, rows)
    space.seed(0)
    return [space.sample() for _ in range(STEPS)]


def single_job(env: gym.Env[Any, Any]) -> Job:
    actions = random_actions(env.action_space, None)
    env.reset(seed=0)

    def job() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return job


def vector_job(envs: Any, actions: list[np.ndarray]) -> Job:
    envs.reset()

    def job() -> None:
        for action in actions:
            envs.step(action)

    return job


def jobs_of(id: str, rows: int | None) -> dict[str, Job]:
    """Ours and the peers' ways to take the same steps, in a single env or in `rows` rows."""
    domain, entry = tlenvs.domain(id), registry.entry(id)
    original = None if entry.family else registry.robots[entry.robot].get("original")
    if rows is None:
        peers = {"Gymnasium": single_job(gym.make(original))} if original else {}
        return {"tlenvs": single_job(domain.make()), **peers}
    makers = {"tlenvs": domain.make_vec}
    # Gymnasium batches CartPole natively. Its loop over the others is hopeless at 1,024 rows.
    if original and (rows <= 32 or gym.spec(original).vector_entry_point):
        makers["Gymnasium"] = partial(gym.make_vec, original)
    if original and find_spec("envpool"):
        import envpool

        makers["EnvPool"] = lambda count: envpool.make_gymnasium(original, num_envs=count)
    actions = random_actions(domain.action_space, rows)
    return {name: vector_job(make(rows), actions) for name, make in makers.items()}


def rows_of(id: str) -> Iterator[list[str]]:
    """For each library, microseconds a step at each width, and its rate at the widest."""
    columns = [side_by_side(jobs_of(id, rows), 3, time.perf_counter) for rows in (None, *WIDTHS)]
    for library in {name: None for column in columns for name in column}:
        costs = [column.get(library, np.nan) / STEPS * 1e6 for column in columns]
        figures = [*costs, WIDTHS[-1] / costs[-1]]
        yield [id, library, *("" if np.isnan(each) else f"{each:.1f}" for each in figures)]


def main(names: list[str]) -> None:
    warnings.simplefilter("ignore")
    small = [name for name, each in registry.robots.items() if each["task"].startswith("small.")]
    ids = [name if name in registry.entries else registry.id_of(name) for name in names or small]
    header = ["Domain", "Library", "Single env, µs", *(f"{n:,} rows, µs" for n in WIDTHS)]
    rows = (row for id in ids for row in rows_of(id))
    print_table([*header, f"Million steps/s at {WIDTHS[-1]:,}"], rows)


if __name__ == "__main__":
    main(sys.argv[1:])
