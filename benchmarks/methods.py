"""Each method beside scratch on HalfCheetah with weak thighs, at the default settings.

python benchmarks/methods.py [sac ppo]
"""

import sys

from timing import print_table

import agents
from tlenvs.metrics import Estimate

STEPS = {"sac": 60_000, "ppo": 100_000}


def cell(number: Estimate, unit: float = 1) -> str:
    value, low, high = (part / unit for part in number)
    return f"{value:+,.0f} [{low:+,.0f}, {high:+,.0f}]"


def row(method: str, backbone: str) -> list[str]:
    steps = STEPS[backbone]
    result = agents.transfer("TLHalfCheetah-torque-v0", method, backbone=backbone, steps=steps)
    start, end, area = (result.comparison[m] for m in ("jumpstart", "asymptotic", "accumulated"))
    returns = start.transfer, end.transfer, end.scratch
    return [method, backbone, *(f"{each.value:,.0f}" for each in returns), cell(area.gain, steps)]


if __name__ == "__main__":
    header = ["Method", "Backbone", "Start", "End", "Scratch's end", "Gain in mean return"]
    print_table(header, (row(m, b) for b in sys.argv[1:] or STEPS for m in agents.METHODS))
