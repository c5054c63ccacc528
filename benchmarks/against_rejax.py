"""Ten seeds on CartPole beside Rejax, which compiles the env and the learner together with JAX.

    python -m venv ../rejax && ../rejax/bin/pip install rejax gymnax==0.0.9 'jax==0.6.*'
    python benchmarks/against_rejax.py ../rejax/bin/python

Both get 64×64 networks, the same batches and the same number of updates, on one core.
"""

import json
import os
import subprocess
import sys
import time
from functools import partial

from timing import print_table, side_by_side

SEEDS, STEPS = 10, 40_960
OURS = {"dqn": {"envs": 4}, "ppo": {"envs": 8, "rollout": 256}}
THEIRS = {
    "dqn": {"num_envs": 4, "batch_size": 32, "fill_buffer": 100, "ddqn": False, "polyak": 0.0}
    | {"target_update_freq": 10_000, "buffer_size": STEPS, "agent_kwargs": {"activation": "relu"}},
    "ppo": {"num_envs": 8, "num_steps": 256, "num_minibatches": 32, "num_epochs": 10}
    | {"agent_kwargs": {"activation": "tanh"}},
}


def time_rejax(backbone: str) -> None:
    """Print the CPU-seconds of compiling and of training."""
    import jax
    import rejax

    algorithm = rejax.get_algo(backbone).create(
        env="CartPole-v1", total_timesteps=STEPS, eval_freq=STEPS, **THEIRS[backbone]
    )
    algorithm = algorithm.replace(eval_callback=lambda *_: jax.numpy.zeros(()))
    keys, start = jax.random.split(jax.random.PRNGKey(0), SEEDS), time.process_time()
    train = jax.jit(jax.vmap(algorithm.train)).lower(keys).compile()
    compiling = time.process_time() - start
    job = {"train": lambda: jax.block_until_ready(train(keys))}
    print(json.dumps([compiling, side_by_side(job, 2, time.process_time)["train"]]))


def compare(python: str, backbone: str) -> list[str]:
    import agents

    output = subprocess.check_output([python, __file__, "--rejax", backbone])
    compiling, theirs = json.loads(output.splitlines()[-1])
    train = partial(agents.train, "TLCartPole-v0", backbone, steps=STEPS, seeds=SEEDS, preset="sb3")
    job = {"train": partial(train, evaluations=0, threads=1, device="cpu", **OURS[backbone])}
    ours = side_by_side(job, 2, time.process_time)["train"]
    rates = (f"{SEEDS * STEPS / seconds:,.0f}" for seconds in (ours, theirs))
    return [backbone, *rates, f"{compiling:.1f} s"]


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    if sys.argv[1] == "--rejax":
        time_rejax(sys.argv[2])
    else:
        header = ["Backbone", "Ours, steps per CPU-second", "Rejax", "Rejax compiling"]
        print_table(header, (compare(sys.argv[1], backbone) for backbone in OURS))
