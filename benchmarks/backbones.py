"""Training speed beside Stable-Baselines3 and SBX, at SB3's default hyper-parameters.

    python benchmarks/backbones.py [ppo dqn sac td3 cores tabular]

Rates are env steps per CPU-second on one core, over all seeds. The peers' compiling and set-up
are left out; ours are counted. A peer trains seeds one after another, so it has one rate.
"""

import importlib
import os
import sys
import time
from functools import partial

from timing import print_table, side_by_side

CASES = {
    "ppo": ("HalfCheetah", "HalfCheetah-v5", 8192),
    "dqn": ("CartPole", "CartPole-v1", 20_000),
    "sac": ("HalfCheetah", "HalfCheetah-v5", 400),
    "td3": ("HalfCheetah", "HalfCheetah-v5", 400),
}
# Where SBX's defaults differ from SB3's, it gets SB3's.
NETWORKS = {"ppo": [64, 64], "dqn": [64, 64], "sac": [256, 256], "td3": [400, 300]}
EQUAL = {"dqn": {"target_update_interval": 10_000}, "td3": {"learning_rate": 1e-3}}
WARM_UP = {"ppo": 0, "dqn": 100, "sac": 100, "td3": 100}


def peer(library: str, backbone: str, env_id: str, steps: int):
    """A job that trains for `steps` more steps, all of them with updates."""
    algorithm = getattr(importlib.import_module(library), backbone.upper())
    network = {"net_arch": NETWORKS[backbone]}
    model = algorithm(
        "MlpPolicy", env_id, policy_kwargs=network, device="cpu", **EQUAL.get(backbone, {})
    )
    return partial(model.learn, steps, reset_num_timesteps=False)


def against_peers(backbone: str) -> list[list[str]]:
    import torch

    import agents

    torch.set_num_threads(1)
    robot, stock_id, steps = CASES[backbone]
    ours = partial(agents.train, backbone=backbone, preset="sb3", evaluations=0, threads=1)
    ours = partial(ours, steps=steps + WARM_UP[backbone], device="cpu")
    jobs = {name: peer(name, backbone, stock_id, steps) for name in ("stable_baselines3", "sbx")}
    # Under SAC and TD3 the env's share of the time is too small to tell the two apart.
    ids = [f"TL{robot}-v0"] + [stock_id] * (backbone in ("ppo", "dqn"))
    jobs |= {f"{id} {n}": partial(ours, id, seeds=n) for id in ids for n in (1, 10)}
    seconds = side_by_side(jobs, rounds=2, clock=time.process_time)
    peers = [steps / seconds[name] for name in ("stable_baselines3", "sbx")]
    rows = []
    for id in ids:
        rates = [n * steps / seconds[f"{id} {n}"] for n in (1, 10)]
        cells = [f"{rate:,.0f} ({rate / max(peers):.2f}×)" for rate in rates]
        rows.append([backbone, id, *(f"{rate:,.0f}" for rate in peers), *cells])
    return rows


def scaling() -> list[list[str]]:
    import agents

    rows = []
    for backbone, steps in (("sac", 5000), ("ppo", 25_000)):
        train = partial(agents.train, "TLHalfCheetah-v0", backbone, steps=steps, seeds=10)
        jobs = {str(n): partial(train, threads=n, evaluations=0, device="cpu") for n in (1, 2)}
        one, two = side_by_side(jobs, rounds=2).values()
        rows.append([f"{backbone}, 10 seeds", f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}×"])
    return rows


def tabular() -> list[list[str]]:
    import agents

    rows, steps = [], 20_000
    for id in ("TLRooms-v0", "TLMountainCar-v0"):
        train = partial(agents.train, id, steps=steps, seeds=32, evaluations=0, threads=1)
        jobs = {name: partial(train, name) for name in ("q_learning", "sarsa", "r_learning")}
        seconds = side_by_side(jobs, rounds=1, clock=time.process_time)
        rows.append([id, *(f"{32 * steps / value:,.0f}" for value in seconds.values())])
    return rows


def main(chosen: list[str]) -> None:
    cores = os.sched_getaffinity(0)
    if "cores" in chosen:
        print_table(["Default preset", "1 core", "2 cores", "Gain"], scaling())
    os.sched_setaffinity(0, {min(cores)})  # JAX sizes its thread pool by this.
    if backbones := [name for name in CASES if name in chosen]:
        header = ["Backbone", "Our env", "SB3", "SBX", "Ours, 1 seed", "Ours, 10 seeds"]
        print_table(header, (row for name in backbones for row in against_peers(name)))
    if "tabular" in chosen:
        print_table(["32 seeds", "q_learning", "sarsa", "r_learning"], tabular())


if __name__ == "__main__":
    main(sys.argv[1:] or [*CASES, "cores", "tabular"])
