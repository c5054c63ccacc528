"""Long training runs that the benchmarks share. Each is kept in runs/, and resumes from there."""

import json
import time
from pathlib import Path

import agents


def trained(id: str, backbone: str, steps: int, seed: int, **settings) -> tuple[agents.Run, float]:
    """One seed's run on one core, and the CPU-seconds that its last sitting took."""
    name = "-".join(map(str, [id, backbone, steps, seed, *settings.values()]))
    folder, start = Path("runs", name), time.process_time()
    arguments = {"steps": steps, "seeds": [seed], "threads": 1, "device": "cpu", "episodes": 2}
    run = agents.train(id, backbone, out=folder, **arguments, **settings)
    clock = folder / "seconds.json"
    if not clock.exists():
        clock.write_text(json.dumps(time.process_time() - start))
    return run, json.loads(clock.read_text())
