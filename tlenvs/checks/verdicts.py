"""The checks of one id, and their report."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import gymnasium as gym
import numpy as np

from tlenvs import registry
from tlenvs.checks.driving import alike, held_actions
from tlenvs.checks.expectations import allowed_by, declared_parts, neutral_form, proof_of
from tlenvs.checks.lockstep import PART_OF, Subject, compare
from tlenvs.checks.selection import Target, selected_ids
from tlenvs.domains import Domain, resolve
from tlenvs.shifts import Horizon

_SEEDED_STEPS = 8
_SOURCE_STEPS = 300
_LONGEST_EPISODE = 10_000


@dataclass(frozen=True)
class Finding:
    """The result of one `check` on one `case`, such as a level, and the evidence for it."""

    check: str
    case: str
    passed: bool
    detail: str

    def __str__(self) -> str:
        return f"{self.check} ({self.case}): {self.detail}"


@dataclass(frozen=True)
class Report:
    """All findings on an id."""

    id: str
    findings: tuple[Finding, ...]

    @property
    def failures(self) -> list[Finding]:
        """The findings that did not pass."""
        return [each for each in self.findings if not each.passed]

    @property
    def passed(self) -> bool:
        """Whether every check passed."""
        return not self.failures


def check(target: Target = None) -> list[Report]:
    """A report on each id of `target`: an id, a pattern, a YAML file, or None for every id."""
    return [check_id(id) for id in selected_ids(target)]


def check_domain(target: Target = None) -> None:
    """`check`, for a test: raises an AssertionError that lists whatever failed."""
    failures = [f"{report.id}: {each}" for report in check(target) for each in report.failures]
    if failures:
        raise AssertionError("\n".join(failures))


def check_id(id: str) -> Report:
    """Run every check that applies to one id. An env that raises fails the check `runs`."""
    entry = registry.entry(id)
    findings: list[Finding] = []
    with ExitStack() as stack, warnings.catch_warnings(action="ignore"):
        try:
            findings.extend(_Examination(entry, stack).findings())
        except ImportError:
            raise
        except Exception as error:
            findings.append(Finding("runs", "all", False, f"{type(error).__name__}: {error}"))
    return Report(entry.id, tuple(findings))


class _Examination:
    def __init__(self, entry: registry.Entry, stack: ExitStack) -> None:
        self.entry, self.stack = entry, stack
        self.source = self._open(resolve(registry.id_of(entry.robot)))

    def _open(self, domain: Domain) -> Subject:
        subject = Subject(domain)
        self.stack.callback(subject.env.close)
        return subject

    def findings(self) -> Iterator[Finding]:
        entry = self.entry
        if entry.family is None:
            yield from self._of_source()
            return
        cases = {level: self._open(resolve(entry.id, level=level)) for level in registry.LEVELS}
        for variant in entry.table.get("variants", {}):
            domain = resolve(entry.id, variant=variant)
            if all(domain != each.domain for each in cases.values()):
                cases[variant] = self._open(domain)
        fresh = {case: _seeded_run(subject) for case, subject in cases.items()}
        yield self._neutral(cases["medium"])
        for case, subject in cases.items():
            yield from self._against_source(case, subject)
        for easier, harder in pairwise(registry.LEVELS):
            yield self._between_levels(cases[easier], cases[harder], f"{easier} to {harder}")
        for case, subject in cases.items():
            yield _seeds(case, subject, fresh[case])
            yield _space(case, subject)
            yield _stability(case, subject)

    def _of_source(self) -> Iterator[Finding]:
        source = self.source
        fresh = _seeded_run(source)
        _run(source, 1, _SOURCE_STEPS)
        yield _seeds("source", source, fresh)
        yield _space("source", source)
        yield _stability("source", source)

    def _neutral(self, medium: Subject) -> Finding:
        source = self.source
        shift = neutral_form(medium.domain.shifts[0], source.domain, source.simulator)
        result = compare(source, self._open(replace(medium.domain, shifts=(shift,))))
        detail = f"differs from the source in {_told(result.signs)}"
        if not result.signs:
            detail = f"equals the source for {result.steps} steps"
        return Finding("neutral", shift.family, not result.signs, detail)

    def _against_source(self, case: str, subject: Subject) -> Iterator[Finding]:
        shift, simulator = subject.domain.shifts[0], self.source.simulator
        proof = proof_of(shift, simulator)
        result = compare(self.source, subject, proof)
        shown = result.signs & proof
        detail = f"changes {_told(shown)}"
        if not shown:
            detail = f"no change of {_told(proof, 'or')} in {result.steps} steps after resets"
        yield Finding("effect", case, bool(shown), detail)

        declared = ", ".join(sorted(declared_parts(shift, simulator)))
        extra = result.signs - allowed_by(shift, simulator)
        rest = f"but also changes {_told(extra)}" if extra else "and keeps to it"
        yield Finding("parts", case, not extra, f"declares {declared}, {rest}")
        if isinstance(shift, Horizon):
            yield _length(case, self.entry.id, shift)

    def _between_levels(self, easier: Subject, harder: Subject, case: str) -> Finding:
        proofs = [
            proof_of(each.domain.shifts[0], self.source.simulator) for each in (easier, harder)
        ]
        if easier.domain == harder.domain:
            return Finding("levels", case, False, "both have the same arguments")
        result = compare(easier, harder, proofs[0] | proofs[1])
        shown = result.signs & (proofs[0] | proofs[1])
        detail = f"differ in {_told(shown)}" if shown else f"alike for {result.steps} steps"
        return Finding("levels", case, bool(shown), detail)


def _told(signs: set[str], conjunction: str = "and") -> str:
    named = [f"{sign} ({part})" for sign, part in PART_OF.items() if sign in signs]
    return f" {conjunction} ".join(named)


def _run(subject: Subject, seed: int, steps: int) -> list[Any]:
    """All that an env gives from `seed` on, in episodes of at most `steps` steps, two or more."""
    env = subject.env
    actions = held_actions(env.action_space, np.random.default_rng(seed))
    record: list[Any] = []
    while len(record) <= steps + 1:
        record.append(env.reset(seed=None if record else seed))
        for _ in range(steps):
            record.append(env.step(next(actions)))
            if any(record[-1][2:4]):
                break
    for result in record:
        subject.note(result)
    return [result[:-1] for result in record]


def _seeded_run(subject: Subject) -> list[Any]:
    return _run(subject, 0, _SEEDED_STEPS)


def _seeds(case: str, subject: Subject, fresh: list[Any]) -> Finding:
    """A used env must repeat what it did when new, which a factor that compounds does not."""
    repeats = alike(fresh, _seeded_run(subject), tolerance=0)
    verb = "repeats" if repeats else "does not repeat"
    return Finding("seeds", case, repeats, f"after other episodes, seed 0 {verb} its first run")


def _space(case: str, subject: Subject) -> Finding:
    if subject.stray is None:
        return Finding("space", case, True, "every observation lies in its space")
    with np.printoptions(precision=4, threshold=24, linewidth=10**6):
        detail = f"{subject.stray} lies outside {subject.env.observation_space}"
    return Finding("space", case, False, detail)


def _stability(case: str, subject: Subject) -> Finding:
    detail = f"the physics failed in {subject.failed_steps} of {subject.steps} steps"
    return Finding("stable", case, not subject.failed_steps, detail)


def _length(level: str, id: str, shift: Horizon) -> Finding:
    """Counts a real episode through `gym.make`, whose own limit could cut it short."""
    with gym.make(id, level=level) as env:
        info = env.reset(seed=0)[1]
        due = info.get("horizon_steps", shift.longest)
        rest = env.unwrapped.engine.assembly.rest_action  # type: ignore[attr-defined]
        space = env.action_space
        action = np.full(space.shape, rest, space.dtype)[()] if space.shape is not None else None
        action = action if action is not None and space.contains(action) else space.sample()
        steps = range(1, min(due, _LONGEST_EPISODE) + 1)
        lasted = next((step for step in steps if env.step(action)[3]), None)
    if lasted is None:
        passed = due > _LONGEST_EPISODE
        return Finding("length", level, passed, f"not truncated in {len(steps)} steps, of {due}")
    return Finding("length", level, lasted == due, f"truncated after {lasted} steps, of {due}")
