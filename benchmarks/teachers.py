"""Train the shipped teachers, and put them in tlenvs/knowledge/teachers/.

    python benchmarks/teachers.py [HalfCheetah-expert ...]

Each is the final policy of one run; a medium teacher's run is short. The seeds were picked for
their returns, so these are no measure of the backbones.
"""

import sys
from pathlib import Path

from timing import print_table
from training_runs import trained

import tlenvs

FOLDER = Path(tlenvs.__file__).parent / "knowledge" / "teachers"
EPISODES = 50
ANT = {"envs": 64, "rollout": 64, "batch_size": 1024, "epochs": 5, "learning_rate": 7e-4}
ANT |= {"log_std": -1, "hidden": [128, 128]}
# Backbone, steps, seed, and any settings that differ from the default preset.
TEACHERS = {
    "HalfCheetah-expert": ("sac", 1_200_000, 1, {}),
    "HalfCheetah-medium": ("sac", 100_000, 0, {}),
    "Hopper-expert": ("sac", 500_000, 4, {}),
    "Hopper-medium": ("ppo", 200_000, 0, {}),
    "Walker2d-expert": ("sac", 800_000, 2, {}),
    "Walker2d-medium": ("ppo", 300_000, 0, {}),
    "Ant-expert": ("ppo", 6_000_000, 0, ANT),
    "Ant-medium": ("ppo", 1_500_000, 0, ANT),
    "DmcCheetahRun-expert": ("sac", 1_000_000, 0, {"gamma": 0.99, "n_step": 3, "temperature": 0.1}),
    "DmcCheetahRun-medium": ("sac", 150_000, 0, {"gamma": 0.99, "n_step": 3}),
    "DmcWalkerWalk-expert": ("sac", 800_000, 0, {"gamma": 0.98, "temperature": 0.1}),
    "DmcWalkerWalk-medium": ("sac", 60_000, 0, {"gamma": 0.98}),
    "CartPole-expert": ("dqn", 100_000, 0, {}),
    "CartPole-medium": ("dqn", 4_000, 1, {}),
    "Pendulum-expert": ("sac", 30_000, 0, {}),
    "Pendulum-medium": ("sac", 4_000, 2, {}),
    "MountainCar-expert": ("dqn", 200_000, 1, {}),
    "MountainCar-medium": ("dqn", 36_000, 0, {}),
    "MountainCarContinuous-expert": ("ppo", 200_000, 0, {}),
    "MountainCarContinuous-medium": ("ppo", 16_000, 6, {}),
    "Acrobot-expert": ("dqn", 20_000, 0, {}),
    "Acrobot-medium": ("ppo", 5_000, 5, {}),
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
