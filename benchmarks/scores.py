"""The default presets' scores beside published ones.

    python benchmarks/scores.py [BACKBONE [ROBOT [SEED]]]

A score is the final policy's mean over 20 new episodes of Gymnasium's own env. The presets were
tuned on seeds from 100 up. All of it takes about two CPU-hours.
"""

import sys

import numpy as np
from timing import print_table
from training_runs import trained

SEEDS = (0, 1, 2)
# Where a preset was changed after a look at the usual seeds, the score comes from new ones.
FRESH_SEEDS = {("sac", "Hopper"): (3, 4, 5), ("td3", "Hopper"): (3, 4, 5)}
STOCK = {"CartPole": "CartPole-v1", "MountainCar": "MountainCar-v0"}
# Steps, and the published score: the SB3 zoo's for SAC, CleanRL's for TD3 and PPO.
CASES = {
    ("sac", "HalfCheetah"): (1_200_000, 9535),
    ("sac", "Hopper"): (500_000, 2326),
    ("sac", "Walker2d"): (800_000, 3863),
    ("td3", "HalfCheetah"): (1_200_000, 9583),
    ("td3", "Hopper"): (900_000, 3135),
    ("td3", "Walker2d"): (800_000, 4058),
    ("ppo", "HalfCheetah"): (1_000_000, 1443),
    ("ppo", "Hopper"): (1_000_000, 2383),
    ("ppo", "Walker2d"): (1_000_000, 2288),
    ("dqn", "CartPole"): (100_000, 490),
    ("dqn", "MountainCar"): (200_000, -110),
}


def row(backbone: str, robot: str, seeds: tuple[int, ...]) -> list[str]:
    steps, published = CASES[backbone, robot]
    seeds = seeds or FRESH_SEEDS.get((backbone, robot), SEEDS)
    runs = [trained(f"TL{robot}-v0", backbone, steps, seed) for seed in seeds]
    stock = STOCK.get(robot, f"{robot}-v5")
    scores = [run.bundle().evaluate(stock, episodes=20, seed=1000).mean() for run, _ in runs]
    minutes = np.mean([seconds for _, seconds in runs]) / 60
    each = " / ".join(f"{score:,.0f}" for score in scores)
    cells = f"{np.mean(scores):,.0f}", each, f"{published:,}", f"{steps:,}", f"{minutes:.1f}"
    return [backbone, robot, *cells]


if __name__ == "__main__":
    chosen, seeds = tuple(sys.argv[1:3]), tuple(map(int, sys.argv[3:]))
    header = ["Backbone", "Task", "Mean", "Seeds", "Published", "Steps", "Minutes a seed"]
    print_table(header, (row(*case, seeds) for case in CASES if case[: len(chosen)] == chosen))
