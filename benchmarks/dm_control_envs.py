"""Steps a second on dm_control's tasks: against Shimmy, and batches against the bare physics.

All run on one thread. Resets are left out of the batch's figure and timed on their own.
Usage: python benchmarks/dm_control_envs.py [ROBOT ...]
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from mujoco.batch import Batch
from timing import print_table, side_by_side

from tlenvs import registry
from tlenvs.sim.suite import suite

ROWS, THREADS, SINGLE_STEPS, BATCH_STEPS = 64, 1, 500, 25


def stepping(env: Any, actions: np.ndarray, start: Callable[[], object]) -> Callable[[], None]:
    def job() -> None:
        start()
        for action in actions:
            env.step(action)

    return job


def measure(robot: str) -> list[str]:
    from shimmy import DmControlCompatibilityV0

    name = registry.robots[robot]["original"].split()[1]
    ours = gym.make(f"TL{robot}-v0")
    shimmy = DmControlCompatibilityV0(suite.load(*name.split("-")))
    batch: Any = gym.make_vec(f"TL{robot}-v0", ROWS, threads=THREADS)
    size = ours.action_space.shape[0]
    random = np.random.default_rng(0)
    actions = random.uniform(-0.8, 0.8, (SINGLE_STEPS, size)).astype(np.float32)
    rows = random.uniform(-0.8, 0.8, (BATCH_STEPS, ROWS, size)).astype(np.float32)
    batch.reset(seed=0)
    physics = batch.simulator.physics
    start = physics.batch.state.copy()
    bare = Batch(batch.simulator.model, ROWS, THREADS)
    controls = bare.bind("ctrl")

    def step_bare() -> None:
        bare.state[:] = start
        for action in rows:
            controls[:] = action
            bare.step(nstep=batch.simulator.frame_skip)

    def rewind() -> None:
        physics.batch.state[:] = start

    seconds = side_by_side(
        {
            "ours": stepping(ours, actions, lambda: ours.reset(seed=0)),
            "shimmy": stepping(shimmy, actions, lambda: shimmy.reset(seed=0)),
            "batch": stepping(batch, rows, rewind),
            "bare": step_bare,
            "reset": ours.reset,
        }
    )
    single, peer = (SINGLE_STEPS / seconds[key] for key in ("ours", "shimmy"))
    batched, limit = (BATCH_STEPS * ROWS / seconds[key] for key in ("batch", "bare"))
    return [
        *(name, f"{single:,.0f}", f"{peer:,.0f}", f"{single / peer:.2f}×"),
        *(f"{batched:,.0f}", f"{limit:,.0f}", f"{batched / limit:.0%}"),
        f"{1000 * seconds['reset']:.2f}",
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    robots = sys.argv[1:] or [name for name in registry.robots if name.startswith("Dmc")]
    header = ["Task", "Single", "Shimmy", "Ratio", f"{ROWS} rows"]
    print_table([*header, "Bare Batch.step", "Share", "Reset, ms"], map(measure, robots))
