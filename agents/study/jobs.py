"""Train one stack of seeds from its last checkpoint to its result."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from agents.core.agent import stored_bytes
from agents.core.checkpoint import load_checkpoint, save_checkpoint
from agents.core.loop import Loop
from agents.study.outcomes import Outcome
from agents.study.plan import Plan
from agents.study.tensorboard_log import TensorBoardLog
from tlenvs import Bundle

_MOST_NETWORK_THREADS = 4
_REPORT_SECONDS = 0.2
_MOST_TIME_SAVING = 0.02
_BYTES_WORTH_COLLECTING = 2**25


@dataclass(frozen=True)
class Job:
    """With a `folder`, the job keeps its checkpoint there, and in the end its outcome.

    Unless it `exports`, the outcome holds no bundles.
    """

    plan: Plan
    seeds: tuple[int, ...]
    device: torch.device
    threads: int
    folder: Path | None = None
    tensorboard: Path | None = None
    checkpoint_seconds: float = 30.0
    exports: bool = True

    def run(self, report: Callable[[float], None] = lambda share: None) -> Outcome:
        """Train, and put the outcome in the checkpoint's place."""
        outcome = self.train(report)
        if self.folder:
            outcome.save(self.folder)
            # A kill in the middle of a save has left a hidden draft as large as the checkpoint.
            for path in self.folder.glob(f"*{self._checkpoint.name}"):
                path.unlink()
        report(1.0)
        return outcome

    def train(self, report: Callable[[float], None] = lambda share: None) -> Outcome:
        """`report` is told now and then what share of the work is done."""
        outcome, held = self._run(report)
        if held > _BYTES_WORTH_COLLECTING:
            # The parts refer to each other, so their replay would outlive them into the next job.
            gc.collect()
            torch.cuda.empty_cache()
        return outcome

    def _run(self, report: Callable[[float], None]) -> tuple[Outcome, int]:
        """The outcome, and the bytes that the stored steps took."""
        with _threads(self._network_threads), ExitStack() as cleanup, np.errstate(all="ignore"):
            logs = self.tensorboard is not None
            loop = self.plan.loop(self.seeds, self.device, self.threads, records_losses=logs)
            cleanup.enter_context(closing(loop))
            log = None
            if self.tensorboard:
                log = cleanup.enter_context(closing(TensorBoardLog(self.tensorboard, loop)))
            self._train(loop, report, log)
            return self.outcome_of(loop), len(self.seeds) * stored_bytes(loop.phases)

    @property
    def _network_threads(self) -> int:
        """On small networks, threads only wait on each other, and stall a busy machine."""
        large = self.plan.has_wide_layers or self.plan.task.observations.image
        return min(self.threads, _MOST_NETWORK_THREADS) if large else 1

    @cached_property
    def _described(self) -> dict[str, Any]:
        return self.plan.describe()

    @property
    def _checkpoint(self) -> Path:
        assert self.folder is not None
        return self.folder / "checkpoint.safetensors"

    def _train(
        self, loop: Loop, report: Callable[[float], None], log: TensorBoardLog | None
    ) -> None:
        if self.folder and self._checkpoint.exists():
            load_checkpoint(loop, self._checkpoint)
        report_at, save_at = 0.0, time.monotonic() + self.checkpoint_seconds
        for _ in loop.run():
            if (now := time.monotonic()) >= report_at:
                report_at = now + _REPORT_SECONDS
                report(loop.share_done)
                if log:
                    log.write()
            if now >= save_at and self.folder:
                save_checkpoint(loop, self._checkpoint)
                spent = time.monotonic() - now
                save_at = now + max(self.checkpoint_seconds, spent / _MOST_TIME_SAVING)
        if log:
            log.write()

    def outcome_of(self, loop: Loop) -> Outcome:
        returns = np.reshape(loop.returns, (-1, len(self.seeds))).T
        source_steps = loop.source_steps + self.plan.recorded_steps
        bundles = {
            seed: self._bundle(loop, index, returns[index], source_steps)
            for index, seed in enumerate(self.seeds)
            if self.exports and not loop.diverged[index]
        }
        steps, picked = loop.evaluation_steps, getattr(loop, "picked", [])
        return Outcome(self.seeds, steps, returns, loop.updates, source_steps, bundles, picked)

    def _bundle(self, loop: Loop, index: int, returns: np.ndarray, source_steps: int) -> Bundle:
        task, agent = self.plan.task, loop.phase.agent
        contents = agent.model.export(index)
        if agent.relabels or agent.bends_values:  # They would not be values of the task's reward.
            contents = {name: part for name, part in contents.items() if name not in ("value", "q")}
        inherited = self.plan.transfer.inherited_steps if self.plan.transfer else 0
        cost = None if inherited is None else inherited + source_steps + loop.target_steps
        made_by = {"made_by": "agents", "seed": self.seeds[index], **self._described}
        provenance = {"training": made_by, **contents.pop("provenance", {})}
        extras = contents.pop("extras", {}) | {name: of(index) for name, of in agent.kept.items()}
        return Bundle(
            observation_space=task.observations.space,
            action_space=task.actions.space,
            domain=task.domain or task.gymnasium_id,
            gamma=agent.gamma,
            measured_return=float(returns[-1]) if len(returns) else None,
            source_steps=cost,
            provenance=provenance,
            extras=extras,
            **contents,
        )


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with threadpool_limits(count, "blas"):
            yield
    finally:
        torch.set_num_threads(before)
