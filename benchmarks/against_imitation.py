"""CPU time to 0.9 of the HalfCheetah expert, beside the `imitation` library.

    python benchmarks/against_imitation.py PYTHON [METHOD ...]

PYTHON is that of a venv with imitation==1.0.1 and mujoco, since it pins an old Gymnasium. Both
sides get the same teacher and demonstrations; imports and checks are off the clock. Ours are the
runs of imitation_scores.py. The peer runs one seed, and is stopped at a multiple of our median.
The ratio is that of its last check below the goal to our first above it, so it is a lower bound.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from imitation_scores import CASES, RUNS, measured, seeds_of
from timing import print_table

import tlenvs
from tlenvs.files import write_atomically
from tlenvs.knowledge.cache import digest_of

TEACHER, GOAL = "HalfCheetah-expert", 0.9
METHODS = ("bc", "dagger", "gail")
NETWORKS = ("32x32", "128x128")  # The peer's own, and ours.
PATIENCE = 4  # The multiple of our time at which the peer is stopped.


def first_time(checks: list[list[float]], goal: float) -> float:
    return next((seconds for seconds, score in checks if score >= goal), np.inf)


def write_knowledge(case: dict, path: Path) -> None:
    teacher = tlenvs.load_bundle(TEACHER)
    episodes, noise = case.get("demonstrations", 1), case.get("demonstration_noise", 0.0)
    demos, policy = teacher.record(episodes=episodes, noise=noise), teacher.policy
    arrays = {"obs": demos.observations, "acts": demos.actions, "next": demos.next_observations}
    arrays |= {name: getattr(policy.normalizer, name) for name in ("mean", "std", "clip")}
    for layer, weight in enumerate(policy.network.weights):
        arrays |= {f"weight{layer}": weight, f"bias{layer}": policy.network.biases[layer]}
    np.savez(path, **{name: np.asarray(array, np.float32) for name, array in arrays.items()})


def peer_checks(python: str, method: str, network: str, goal: float, limit: float) -> list:
    """Its [CPU-seconds, return] until the goal or the limit."""
    case = CASES[method, "HalfCheetah"]
    curve = RUNS / f"peer-{method}-{network}-{digest_of([case, goal, limit])[:8]}.jsonl"
    if not curve.exists():
        with tempfile.TemporaryDirectory() as folder:
            data, script = Path(folder, "data.npz"), Path(__file__).with_name("imitation_peer.py")
            write_knowledge(case, data)
            command = [python, script, method, network, data, 0, goal, limit]
            write_atomically(curve, subprocess.check_output(list(map(str, command)), text=True))
    return [json.loads(line) for line in curve.read_text().splitlines()]


def rows(python: str, methods: list[str]):
    expert = tlenvs.load_bundle(TEACHER).measured_return
    goal = GOAL * expert
    for method in methods:
        runs = [measured(method, "HalfCheetah", seed) for seed in seeds_of(method, "HalfCheetah")]
        times = [first_time(run["checks"], goal) for run in runs]
        ours = np.median(times)
        if not np.isfinite(ours):
            raise SystemExit(f"our {method} did not reach {goal:,.0f}")
        for network in NETWORKS + ("sac",) * (method == "gail"):
            checks = peer_checks(python, method, network, goal, PATIENCE * ours)
            short = max((seconds for seconds, score in checks if score < goal), default=0)
            reached = first_time(checks, goal)
            yield [
                method,
                " / ".join(f"{seconds:.1f}" for seconds in times),
                network,
                f"{short:.1f} to {reached:.1f}" if np.isfinite(reached) else f"over {short:.1f}",
                f"{max(score for _, score in checks) / expert:.2f}",
                f"over {short / ours:.1f}×",
            ]


if __name__ == "__main__":
    header = ["Method", "Ours, CPU-s", "Peer's network", "Peer, CPU-s", "Its best share", "Ratio"]
    print_table(header, rows(sys.argv[1], sys.argv[2:] or list(METHODS)))
