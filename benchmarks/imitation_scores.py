"""The imitation methods on MuJoCo, as a share of their teacher's return.

    python benchmarks/imitation_scores.py [METHOD [ROBOT [SEED ...]]]

A score is the final policy's mean over 50 new episodes, over the teacher's: its published return
or that on the same episodes, whichever is higher. Runs are kept in runs/imitation/, and
take about an hour of CPU time.
"""

import json
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from timing import print_table

import tlenvs
from agents.core.loop import Loop
from agents.core.stack import Stack
from agents.methods.demos import recording
from agents.study.arms import plan_arms
from tlenvs.files import write_atomically
from tlenvs.knowledge.cache import digest_of

RUNS = Path("runs", "imitation")
SEEDS = (0, 1, 2)
# Where settings were changed after a look at the usual seeds, the score comes from new ones.
FRESH_SEEDS = {
    ("bc", "HalfCheetah"): (3, 4, 5),
    ("gail", "HalfCheetah"): (3, 4, 5, 6, 7),
    ("gail", "Hopper"): (3, 4, 5, 6),
}
CHECKS, CHECK_EPISODES, FINAL_EPISODES = 20, 5, 50
ON_SAC = {"backbone": "sac", "imitation_reward": "odds", "discriminator_every": 32, "gamma": 0.97}
CASES = {
    ("bc", "HalfCheetah"): {
        "backbone": "sac",
        "steps": 8,
        "demonstrations": 30,
        "demonstration_noise": 0.1,
    },
    ("bc", "Hopper"): {"backbone": "sac", "steps": 8, "demonstrations": 10},
    ("dagger", "HalfCheetah"): {"backbone": "sac", "steps": 64_000, "rounds": 8},
    ("dagger", "Hopper"): {"backbone": "sac", "steps": 40_000},
    ("gail", "HalfCheetah"): ON_SAC
    | {"steps": 2_400_000, "envs": 24, "train_every": 12, "buffer_size": 150_000}
    | {"discriminator_rate": 2e-3, "discriminator_every": 64, "gradient_penalty": 0.3}
    | {"demonstrations": 30},
    ("gail", "Hopper"): {"backbone": "ppo", "steps": 1_200_000, "envs": 16, "log_std": -1.0},
    ("sail", "HalfCheetah"): ON_SAC
    | {"steps": 140_000, "hidden": [64, 64], "knowledge": "medium", "demonstrations": 4},
}


def seeds_of(method: str, robot: str) -> tuple[int, ...]:
    return FRESH_SEEDS.get((method, robot), SEEDS)


def measured(method: str, robot: str, seed: int) -> dict:
    """One seed's `final` return beside the `teacher`'s, and `checks` of [CPU-seconds, return].

    The seconds count from the building of the agent, and leave the checks out.
    """
    settings = CASES[method, robot]
    path = RUNS / f"{method}-{robot}-{seed}-{digest_of(settings)[:8]}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps(_train(method, robot, seed, **settings)))
    return json.loads(path.read_bytes())


def _train(method: str, robot: str, seed: int, **settings) -> dict:
    pair = tlenvs.pair(f"TL{robot}-v0")
    plan = plan_arms(pair, method, **settings).transfer
    teacher = pair.knowledge(settings.get("knowledge", "expert"))
    if "demonstrations" in settings:  # They are given, so their recording is not timed.
        recording(teacher, plan.transfer.config)

    def score(episodes: int, reset_seed: int) -> float:
        policy = loop.phase.agent.model.export(0)["policy"]
        bundle = tlenvs.Bundle(domain=pair.target, policy=policy)
        return float(bundle.evaluate(episodes=episodes, seed=reset_seed).mean())

    torch.set_num_threads(1)
    timed = robot == "HalfCheetah" and method in ("bc", "dagger", "gail")  # Against the peer.
    checks, start, apart = [], time.process_time(), settings.get("rounds", CHECKS)
    loop = Loop(plan.phases(Stack(plan.task, [seed], plan.steps, torch.device("cpu"))), 0, 1, 1)
    with closing(loop):
        for _ in loop.run():
            if loop.target_steps * apart >= (len(checks) + 1) * plan.steps:
                paused = time.process_time()
                checks.append([paused - start, score(CHECK_EPISODES, 2000) if timed else None])
                print(method, robot, seed, *checks[-1], file=sys.stderr)
                start += time.process_time() - paused
    same_episodes = teacher.evaluate(episodes=FINAL_EPISODES, seed=1000).mean()
    theirs = max(teacher.original.measured_return, same_episodes)
    return {"checks": checks, "final": score(FINAL_EPISODES, 1000), "teacher": float(theirs)}


def row(method: str, robot: str, seeds: tuple[int, ...]) -> list[str]:
    runs, case = [measured(method, robot, seed) for seed in seeds], CASES[method, robot]
    shares = [run["final"] / run["teacher"] for run in runs]
    return [
        method,
        robot,
        case["backbone"],
        f"{case['steps']:,}",
        f"{runs[0]['teacher']:,.0f}",
        f"{np.mean(shares):.2f}",
        " / ".join(f"{share:.2f}" for share in shares),
        f"{np.mean([run['checks'][-1][0] for run in runs]):.0f}",
    ]


def rows(chosen: tuple[str, ...], seeds: tuple[int, ...]):
    for case in CASES:
        if case[: len(chosen)] == chosen:
            yield row(*case, seeds or seeds_of(*case))


if __name__ == "__main__":
    header = ["Method", "Task", "Backbone", "Steps", "Teacher", "Share", "Seeds", "CPU-s a seed"]
    print_table(header, rows(tuple(sys.argv[1:3]), tuple(map(int, sys.argv[3:]))))
