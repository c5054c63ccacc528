"""pofd, ddpgfd and rlpd against their backbones on Hopper, when only each further metre is paid.

    python benchmarks/sparse_rewards.py [NAME ...] [--tune]

As in showcases.py, both arms are tuned on four seeds, and then run on ten others.
"""

import argparse
from functools import partial

from showcases import FRESH_SEEDS, arms_of, curves_of, gain, mean_return, tune
from timing import print_table

from agents.methods.showcase import Showcase
from tlenvs import metrics

SEEDS = tuple(range(1000, 1000 + FRESH_SEEDS))
SMALL = {"hidden": [64, 64]}
on_hopper = partial(
    Showcase, "TLHopper-reward-v0", env={"variant": "sparse", "distance": 1}, off={}, episodes=2
)
CASES = (
    on_hopper(
        "ppo",
        150_000,
        method="pofd",
        settings={"envs": 16},
        grid={"learning_rate": [3e-4, 1e-3, 3e-3], "log_std": [-1.0, 0.0]},
        trials=[{"log_std": -1.0, "imitation_weight": weight} for weight in (0.1, 1.0)],
    ),
    on_hopper(
        "ddpg",
        30_000,
        method="ddpgfd",
        settings=SMALL
        | {"demonstrations": 50, "demonstration_noise": 0.3, "lookahead": 10, "weight_decay": 0},
        grid={"learning_rate": [5e-4, 2e-3], "action_noise": [0.3, 0.8], "n_step": [10]},
        trials=[{"learning_rate": 2e-3, "action_noise": 0.3}],
    ),
    on_hopper(
        "sac",
        30_000,
        method="rlpd",
        settings=SMALL | {"critics": 4},
        grid={"learning_rate": [1e-3, 3e-3], "temperature": [0.01, 0.1, 1.0]},
        trials=[{"temperature": 0.01}],
    ),
)


def row(case: Showcase) -> list[str]:
    tuned = tune(case)
    arms = arms_of(case, tuned["transfer"], tuned["scratch"])
    both = [curves_of(plan, SEEDS) for plan in (arms.transfer, arms.scratch)]
    return [
        f"{case.method} on {case.backbone}",
        f"{case.steps:,}",
        *(f"{metrics.iqm(mean_return(c)):.2f} / {metrics.iqm(c.returns[:, -1]):.1f}" for c in both),
        "{:+.2f} [{:+.2f}, {:+.2f}]".format(*gain(*both)),
        f"{arms.measure(SEEDS, 1)['references']['teacher']:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[case.method for case in CASES])
    parser.add_argument("--tune", action="store_true", help="touch only the tuning seeds")
    arguments = parser.parse_args()
    cases = [case for case in CASES if case.method in arguments.names]
    if arguments.tune:
        print(*map(tune, cases), sep="\n")
    else:
        header = ["Method", "Steps", "Mean / final", "Scratch", "Gain", "Teacher"]
        print_table(header, list(map(row, cases)))


if __name__ == "__main__":
    main()
