"""The method "auto": a short race of scratch and some methods that fit. The winner goes on."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import count
from math import inf, lcm
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import nn

import tlenvs
from agents.backbones import BACKBONES
from agents.backbones.settings import Settings
from agents.core.agent import Phase
from agents.core.evaluation import LONGEST_EPISODE
from agents.core.loop import Loop
from agents.core.part import Part
from agents.core.randomness import env_seeds
from agents.methods import Method
from agents.study.plan import Plan

LINEUPS = (
    ("finetune", "bc", "dqfd", "api"),
    ("kickstart", "prq", "pbrs", "rlpd", "lfds", "model_planning"),
)
"""The first of each row that fits enters: one starts as the teacher, and one is only guided."""

_STEPS_FROM_A_START = 200


class RaceSettings(Settings):
    race_share: float = Field(0.15, gt=0, le=0.2, description="Of the budget, for the whole race")
    entrants: tuple[str, ...] = Field(
        (), description="The methods that race scratch; by default two that fit"
    )


AUTO = Method(
    name="auto",
    paper="",
    knowledge=(),
    backbones=tuple(BACKBONES),
    phases=lambda context: [],
    settings=RaceSettings,
    summary="Races scratch and two methods that fit, and gives the winner the rest of the budget.",
)


@dataclass(frozen=True)
class RacePlan(Plan):
    """Each entrant learns for `learning` steps, and then plays for `probing` steps to be scored.

    Scratch is the last entrant. An entrant's own budget is what it gets if it wins.
    """

    entrants: tuple[Plan, ...] = field(kw_only=True)
    learning: int = field(kw_only=True)
    probing: int = field(kw_only=True)

    @classmethod
    def between(cls, whole: Plan, entrants: Sequence[Plan], share: float) -> "RacePlan":
        phases = [plan.trial_phases() for plan in entrants]
        stride = lcm(*(phase.target_stride or 1 for own in phases for phase in own))
        turn = int(share * whole.steps / len(entrants))
        probing = min(max(whole.task.horizon or 0, turn // 4), turn // 2)
        learning = (turn - probing) // stride * stride
        if not (learning and probing):
            least = int(2 * stride * len(entrants) / share) + 1
            raise ValueError(f"{whole.steps} steps leave no room for a race; give at least {least}")
        idle = [_first_update(own[-1]) > learning for own in phases]
        named = whole.transfer.config.entrants  # type: ignore[union-attr]
        if not named and len(entrants) > 2 and idle[1] and len(phases[1]) == 1:
            # The guided entrant would be scored as the same untrained network as scratch.
            return cls.between(whole, entrants[::2], share)
        if all(idle):
            learning, probing = stride, turn - stride
        left = whole.steps - len(entrants) * (learning + probing) + learning
        fitted = tuple(replace(plan, steps=left // stride * stride) for plan in entrants)
        return cls(**vars(whole), entrants=fitted, learning=learning, probing=probing)

    @property
    def stacks_seeds(self) -> bool:
        return False  # Each seed picks its own winner, from its own steps alone.

    @property
    def recorded_steps(self) -> int:
        return max(plan.recorded_steps for plan in self.entrants)  # They share one recording.

    def trial_phases(self) -> list[Phase]:
        return [phase for plan in self.entrants for phase in plan.trial_phases()]

    def loop(
        self, seeds: Sequence[int], device: torch.device, threads: int, **options: bool
    ) -> Any:
        plans = (replace(plan, evaluations=0) for plan in self.entrants)
        return Race(self, [plan.loop(seeds, device, threads, **options) for plan in plans])

    def describe(self, known: dict[str, Any] | None = None) -> dict[str, Any]:
        return super().describe(known) | {"entrants": [_name(plan) for plan in self.entrants]}


class Race(Part):
    """Stands in for one seed's loop. The curve shows the leader, against all the steps of all."""

    remembered = ("scores", "returns", "saw_an_end")

    def __init__(self, plan: RacePlan, loops: list[Loop]) -> None:
        super().__init__()
        self.plan, self.loops, self.parts = plan, loops, nn.ModuleList(loops)
        self.scores: list[float] = []
        self.returns: list[np.ndarray] = []
        self.saw_an_end = False
        self.rehearsal = _rehearsal(plan, loops[0].stack.seeds[0])
        # Where the teacher's own episode outlasts the probe, several starts tell more than one.
        endless = len(self.rehearsal) > plan.probing
        starts = max(1, round(plan.probing / _STEPS_FROM_A_START)) if endless else 1
        self.longest = min(plan.probing // starts, LONGEST_EPISODE)
        self.stride = max(phase.target_stride for loop in loops for phase in loop.phases)
        points = min(plan.evaluations, plan.steps // self.stride)
        self.evaluation_steps = [i * plan.steps // points for i in range(points + 1) if points]
        # Only the loop knows the moment between its pre-training and its first target step.
        loops[0].evaluation_steps = self.evaluation_steps[:1]

    @property
    def leader(self) -> Loop:
        """Scratch, which comes last, wins a tie."""
        ranked = sorted(range(len(self.scores)), key=self.scores.__getitem__)
        return self.loops[ranked[-1] if ranked and not self._teacher_on_course() else 0]

    @property
    def picked(self) -> list[str]:
        return [_name(self.plan.entrants[self.loops.index(self.leader)])]

    @property
    def target_steps(self) -> int:
        return sum(loop.target_steps for loop in self.loops) + self.plan.probing * len(self.scores)

    @property
    def source_steps(self) -> int:
        return sum(loop.source_steps for loop in self.loops) + len(self.rehearsal)

    @property
    def share_done(self) -> float:
        return self.target_steps / self.plan.steps

    @property
    def phases(self) -> list[Phase]:
        return [phase for loop in self.loops for phase in loop.phases]

    def __getattr__(self, name: str) -> Any:
        if name in ("stack", "phase", "diverged", "updates"):
            return getattr(self.leader, name)
        return super().__getattr__(name)

    def run(self) -> Iterator[None]:
        for loop in self.loops[len(self.scores) :]:
            yield from self._train(loop, self.plan.learning)
            self._evaluate_before(self.target_steps + self.plan.probing)
            self.scores.append(self._probe(loop))
        yield from self._train(self.leader, inf)
        self._evaluate_before(inf)

    def load_state(self, state: dict[str, Any]) -> None:
        super().load_state({"saw_an_end": True} | state)  # Earlier checkpoints go by score alone.

    def close(self) -> None:
        for loop in self.loops:
            loop.close()

    def _teacher_on_course(self) -> bool:
        """Whether the first entrant trails, or ties, only because its reward comes at the end.

        It then scores about as the teacher does in the source, where the whole episode pays off.
        """
        if self.saw_an_end or len(self.rehearsal) < 2 or self.scores[0] == -inf:
            return False
        first, best = self.scores[0] / self.longest, max(self.scores) / self.longest
        pace = self.rehearsal[:-1][: self.longest].mean()
        near = np.isclose(first, pace, atol=best - first)
        return bool(near and self.rehearsal.sum() > best * (self.plan.task.horizon or 0))

    def _train(self, loop: Loop, until: float) -> Iterator[None]:
        ticks = loop.run()
        while loop.target_steps < until:
            self._evaluate_before(self.target_steps + self.stride)
            if next(ticks, "ended"):
                return
            self.returns = self.returns or self.loops[0].returns[:1]
            yield

    def _evaluate_before(self, step: float) -> None:
        """No point may show a policy that has had more steps than the point says."""
        due = self.evaluation_steps
        while 0 < len(self.returns) < len(due) and due[len(self.returns)] < step:
            self.returns.append(self.leader.evaluate())

    def _probe(self, loop: Loop) -> float:
        """The mean return of the episodes that end within the probe, or else that of its starts."""
        task, left = self.plan.task, self.plan.probing
        returns: list[float] = []
        with closing(task.envs(1, loop.threads)) as envs:
            for episode in count():
                obs = envs.start(env_seeds(loop.stack.seeds, f"race {episode}", 1))
                policy, total, ended = loop.policy(1), 0.0, False
                played = min(left, self.longest)
                for _ in range(played):
                    obs, reward, terminated, truncated, _ = envs.step(policy(obs))
                    total, left = total + reward[0], left - 1
                    if ended := terminated[0] or truncated[0]:
                        break
                self.saw_an_end |= bool(ended)
                if ended or played == self.longest:
                    returns.append(total)
                if not left:
                    break
        return -inf if loop.diverged[0] else float(np.mean(returns))


def _first_update(phase: Phase) -> int:
    """The step of the phase at which its backbone first learns."""
    learners: Any = phase.agent.learners
    if "backbone" not in learners:
        return 0
    learner = learners["backbone"]
    return (learner.start // learner.every + 1) * learner.every


def _rehearsal(plan: RacePlan, seed: int) -> np.ndarray:
    """The teacher's rewards in one source episode, if a probe may not see an episode's end."""
    teacher = plan.transfer and plan.transfer.knowledge
    if not (teacher and teacher.has("policy")) or plan.probing >= (plan.task.horizon or 0):
        return np.zeros(0)
    source, horizon = teacher.mapping_from_original.source, plan.task.horizon
    if (source.max_episode_steps or inf) > (horizon or 0):
        source = tlenvs.domain(source, max_episode_steps=horizon)
    return np.asarray(teacher.original.record(source, episodes=1, seed=seed, cache=False).rewards)


def _name(plan: Plan) -> str:
    return plan.transfer.method.name if plan.transfer else "scratch"
