"""Run some arms over the same seeds: check them, split them into stacks, resume, and gather."""

import os
import warnings
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import loky
import numpy as np
import psutil
import torch

from agents.core.agent import stored_bytes
from agents.core.stack import resolve_device
from agents.study import store
from agents.study.executor import run_jobs
from agents.study.jobs import Job
from agents.study.outcomes import Outcome
from agents.study.plan import Plan, require_count, seed_list
from agents.study.results import Run, TransferResult

Result = Run | TransferResult


@dataclass(frozen=True)
class Options:
    """How an experiment runs, as opposed to what it is."""

    device: str = "auto"
    threads: int | None = None
    out: str | os.PathLike[str] | None = None
    overwrite: bool = False
    tensorboard: bool = False
    progress: bool | None = None
    checkpoint_seconds: float = 30.0

    def __post_init__(self) -> None:
        resolve_device(self.device)
        if self.threads is not None:
            require_count("threads", self.threads, 1, 4096)
        if self.tensorboard and self.out is None:
            raise ValueError("tensorboard logs go into the run's folder; give one with out=")
        if self.tensorboard and not find_spec("tensorboard"):
            raise ImportError("tensorboard is not installed; run: pip install tensorboard")


def run_experiment(
    plans: dict[str, Plan],
    seeds: int | Iterable[int],
    options: Options,
    measure: Callable[[tuple[int, ...]], dict[str, Any]] = lambda seeds: {},
) -> Result:
    """`measure(seeds)` gives further entries of the manifest, once the plans are known to run."""
    seeds, first = seed_list(seeds), next(iter(plans.values()))
    device = resolve_device(options.device if first.backbone.deep else "cpu")
    cores = options.threads or loky.cpu_count()
    workers = cores if device.type == "cpu" else 1
    # With few cores every arm is split over all of them, so that unequal arms end together.
    parts = min(len(seeds), workers if workers <= len(seeds) else -(-workers // len(plans)))
    # Stacking wide layers saves little, and they would outgrow the cache.
    if not first.stacks_seeds or (device.type == "cpu" and first.has_wide_layers):
        parts = len(seeds)
    stacks = [tuple(part.tolist()) for part in np.array_split(np.array(seeds), parts)]
    _check(plans, stacks, workers, device)
    folder = None if options.out is None else Path(options.out).expanduser().resolve()
    asked = store.new_manifest({arm: p.describe() for arm, p in plans.items()}, stacks, str(device))
    defaults = {arm: plan.default_settings() for arm, plan in plans.items()}
    claim = folder and store.claim(folder, asked, defaults, options.overwrite)
    with claim or nullcontext(asked) as manifest:
        stacks = [tuple(stack) for stack in manifest["stacks"]]
        if "measured" not in manifest:
            manifest["measured"] = measure(seeds)
            if folder:
                store.write_manifest(folder, manifest)
        outcomes, jobs = {}, {}
        threads = max(1, cores // min(workers, len(plans) * len(stacks)))
        for arm, plan in plans.items():
            for index, stack in enumerate(stacks):
                home = folder and store.stack_folder(folder, arm, index)
                logs = folder / "tensorboard" / arm if folder and options.tensorboard else None
                if finished := home and Outcome.load(home):
                    outcomes[arm, index] = finished
                else:
                    jobs[arm, index] = Job(
                        plan, stack, device, threads, home, logs, options.checkpoint_seconds
                    )
        if jobs:
            done = run_jobs(list(jobs.values()), workers, first.task.name, options.progress)
            outcomes |= dict(zip(jobs, done, strict=True))
        result = _gather(manifest, outcomes)
        if folder and (jobs or not (folder / "report.html").exists()):
            result.write(folder)
    return result


def load(folder: str | os.PathLike[str]) -> Result:
    """The result that `train` or `transfer` left in a folder."""
    folder = Path(folder).expanduser()
    manifest = store.read_manifest(folder)
    outcomes = {}
    for arm in manifest["arms"]:
        for index in range(len(manifest["stacks"])):
            if (outcome := Outcome.load(store.stack_folder(folder, arm, index))) is None:
                raise ValueError(f"the run in {folder} is unfinished; repeat its command to resume")
            outcomes[arm, index] = outcome
    return _gather(manifest, outcomes)


def _gather(manifest: dict[str, Any], outcomes: dict[tuple[str, int], Outcome]) -> Result:
    runs = {
        arm: Run.of([outcomes[arm, index] for index in range(len(manifest["stacks"]))], settings)
        for arm, settings in manifest["arms"].items()
    }
    for arm, run in runs.items():
        if run.diverged:
            warnings.warn(
                f"{arm}: seeds {run.diverged} diverged; their returns are NaN", stacklevel=4
            )
        if not run.updates and arm != "transfer":  # A zero-shot method makes none.
            warnings.warn(
                f"{arm}: the run ended before its first update; raise steps", stacklevel=4
            )
    return runs["agent"] if "agent" in runs else TransferResult(runs, **manifest["measured"])


def _check(
    plans: dict[str, Plan], stacks: list[tuple[int, ...]], workers: int, device: torch.device
) -> None:
    """Build every arm once, so that whatever does not fit is refused before any training."""
    sizes = []
    for plan in plans.values():
        phases = plan.trial_phases()
        sizes += [len(stack) * stored_bytes(phases) for stack in stacks]
    needed = sum(sorted(sizes)[-workers:])
    on_cpu = device.type == "cpu"
    free = psutil.virtual_memory().available if on_cpu else torch.cuda.mem_get_info(device)[0]
    if needed > 0.9 * free:
        raise MemoryError(
            f"replay would take {needed / 2**30:,.1f} GiB, but {device} has "
            f"{free / 2**30:,.1f} GiB free; lower buffer_size or rollout, or run fewer seeds"
        )
