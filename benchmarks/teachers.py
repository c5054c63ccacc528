"""Train the shipped teachers, and put them in tlenvs/knowledge/teachers/.

    python benchmarks/teachers.py [HalfCheetah-expert ...]

Each is the final policy of one run; a medium teacher's run is short.
"""

import sys
from pathlib import Path

from timing import print_table
from training_runs import trained

import tlenvs

FOLDER = Path(tlenvs.__file__).parent / "knowledge" / "teachers"
EPISODES = 50
# Backbone, steps, seed, and any settings that differ from the default preset.
TEACHERS = {
    "HalfCheetah-expert": ("sac", 1_200_000, 1, {}),
}


def ship(name: str) -> list[str]:
    backbone, steps, seed, settings = TEACHERS[name]
    id = f"TL{name.partition('-')[0]}-v0"
    bundle = trained(id, backbone, steps, seed, **settings)[0].bundle()
    returns = bundle.evaluate(episodes=EPISODES, seed=2000)
    provenance = bundle.provenance | {"command": f"python benchmarks/teachers.py {name}"}
    bundle.replace(measured_return=returns.mean(), provenance=provenance).save(FOLDER / name)
    return [name, backbone, f"{steps:,}", f"{returns.mean():,.0f} ± {returns.std():,.0f}"]


if __name__ == "__main__":
    print_table(["Teacher", "Backbone", "Steps", "Return"], map(ship, sys.argv[1:] or TEACHERS))
