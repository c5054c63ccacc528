"""SAC on a CUDA device beside Stable-Baselines3 on the same one, at SB3's hyper-parameters.

    python benchmarks/gpu.py

Rates are env steps, each with one update, per second of wall time, over all seeds.
"""

from functools import partial

import stable_baselines3
import torch
from timing import print_table, side_by_side

import agents

STEPS, WARM_UP = 5000, 100


def main() -> None:
    train = partial(agents.train, "TLHalfCheetah-v0", "sac", preset="sb3", evaluations=0)
    jobs = {str(n): partial(train, steps=STEPS + WARM_UP, seeds=n, device="cuda") for n in (1, 10)}
    peer = stable_baselines3.SAC("MlpPolicy", "HalfCheetah-v5", device="cuda")
    jobs["sb3"] = partial(peer.learn, STEPS, reset_num_timesteps=False)
    seconds = side_by_side(jobs, rounds=2)
    rates = {n: n * STEPS / seconds[str(n)] for n in (1, 10)}
    theirs = STEPS / seconds["sb3"]
    cells = [f"{rate:,.0f} ({rate / theirs:.1f}×)" for rate in rates.values()]
    row = [torch.cuda.get_device_name(), f"{theirs:,.0f}", *cells]
    print_table(["Device", "SB3", "Ours, 1 seed", "Ours, 10 seeds"], [row])


if __name__ == "__main__":
    main()
