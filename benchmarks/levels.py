"""How much transfer matters at each level of HalfCheetah's families.

    python benchmarks/levels.py [FAMILY ...]

Gives the returns of the random policy, of the frozen teacher, and of SAC from scratch and
fine-tuned, early and at the end of one short run. One seed: these rank levels, not methods.
"""

import sys

from timing import print_table

import agents
import tlenvs

FAMILIES = (
    "bounds",
    "torque",
    "reward",
    "gravity",
    "friction",
    "mass",
    "physics",
    "init",
    "horizon",
)
STEPS = 60_000


def row(family: str, level: str) -> list[str]:
    pair = tlenvs.pair(f"TLHalfCheetah-{family}-v0", level=level)
    episodes = 20 if family in ("bounds", "init", "horizon") else 3
    result = agents.transfer(
        pair, steps=STEPS, seeds=1, evaluations=2, episodes=episodes, threads=1
    )
    returns = (
        *result.references.values(),
        *result.scratch.returns[0, 1:],
        result.transfer.returns[0, -1],
    )
    return [family, level, *(f"{value:,.0f}" for value in returns)]


if __name__ == "__main__":
    header = [
        "Family",
        "Level",
        "Random",
        "Teacher",
        "Scratch, 30k",
        "Scratch, 60k",
        "Fine-tuned, 60k",
    ]
    families = sys.argv[1:] or FAMILIES
    print_table(header, (row(f, level) for f in families for level in ("easy", "medium", "hard")))
