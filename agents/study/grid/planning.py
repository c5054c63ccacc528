"""From a study to its cells, and to the work that they need, each piece of it once."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import tlenvs
from agents.backbones import BACKBONES, find_backbone
from agents.core.tasks import Task
from agents.methods import METHODS, Method
from agents.study.arms import TEACHER_BUDGET, Budget, Match, find_method, teacher_plan
from agents.study.grid.cells import Cell
from agents.study.grid.estimates import seconds_of
from agents.study.grid.spec import KnowledgeEntry, MethodEntry, PairEntry, Study
from agents.study.grid.work import Measuring, Succession, Training, Work
from agents.study.plan import Plan, describe_method, seed_list
from agents.study.teachers import Teachers, find_teachers, needs_teacher
from tlenvs import Pair
from tlenvs.errors import unknown
from tlenvs.knowledge import NoTeacher, teacher_cache_path
from tlenvs.knowledge.cache import digest_of

MOST_CELLS = 1_000_000
TEACHERS = "teachers"
"""A setting of studies alone: how many of the pair's sources a method may use."""

# Past this many, one agent is built for each method and pair of robots, and not for each pair.
_MOST_TRIAL_BUILDS = 300
# A seed's own teacher must share no random numbers with the seed.
_TEACHER_SEEDS_FROM = 2**32


@dataclass
class Planned:
    """`teachers` tells where each teacher that has yet to be trained is to be saved."""

    cells: list[Cell] = field(default_factory=list)
    work: dict[str, Work] = field(default_factory=dict)
    teachers: dict[str, Path] = field(default_factory=dict)
    pairs: dict[str, dict[str, Any]] = field(default_factory=dict)


def plan_study(study: Study, out: Path) -> Planned:
    """A mistake in the study raises; a cell that cannot apply gets its reason."""
    return _Planner(study, out).plan()


class _Planner:
    def __init__(self, study: Study, out: Path) -> None:
        for path in study.registry:
            tlenvs.register(study.folder / path.expanduser())
        self.study, self.out, self.planned = study, out, Planned()
        self.seeds, self.pairs = seed_list(study.seeds), _labelled_pairs(study)
        self.methods = _labelled_methods(study)
        self.found: dict[Any, tuple[Teachers, list[str]]] = {}
        self.checked: set[Any] = set()
        # The keys of work that many cells share.
        self.references: dict[Any, str] = {}
        self.scratch: dict[Any, list[str]] = {}
        self.known: dict[int, dict[str, Any]] = {}
        self.seconds: dict[Any, tuple[float, float]] = {}
        self.builds_all = len(self.pairs) * len(self.methods) <= _MOST_TRIAL_BUILDS

    def plan(self) -> Planned:
        study = self.study
        sizes = (
            prod(map(len, entry.sweep.values()))
            * len(entry.knowledge or ())
            * len(entry.backbones or [1])
            for entry in self.methods
        )
        if sum(sizes) * (len(self.pairs) + len(study.sequences)) > MOST_CELLS:
            raise ValueError(f"the study has over {MOST_CELLS:,} cells; shorten its sweeps")
        for label, (entry, pair) in self.pairs.items():
            self.planned.pairs[label] = {"best": entry.best, "threshold": entry.threshold}
            task, budget = Task.of(pair.target), self._budget(entry.budget)
            for method in self.methods:
                self.planned.cells += self._cells(label, pair, task, budget, method)
        for name, method in product(study.sequences, self.methods):
            self.planned.cells += self._sequence_cells(name, method)
        return self.planned

    def _budget(self, steps: int | None = None) -> Budget:
        study = self.study
        return Budget(steps or study.steps, study.evaluations, study.episodes, study.preset)

    def _cells(
        self, label: str, pair: Pair, task: Task, budget: Budget, entry: MethodEntry
    ) -> Iterator[Cell]:
        method, (counts, swept) = entry.name, _teacher_counts(entry)
        knowledges = (entry.knowledge or [])[: None if needs_teacher(method, pair) else 1]
        ways = product(enumerate(knowledges), enumerate(counts))
        for backbone, ((place, knowledge), (rank, count)) in product(entry.backbones or [""], ways):
            groups = [(seed,) for seed in self.seeds] if knowledge.differs_by_seed else [self.seeds]
            blank = Cell(label, entry.label or "", backbone, knowledge.name)
            blank.base, blank.point = not (place or rank), {TEACHERS: count} if swept else {}
            try:
                found = [
                    self._teachers(pair, method, knowledge, count, seeds[0]) for seeds in groups
                ]
            except _Unfit as error:
                yield replace(blank, refusal=str(error))
                continue
            blank.waits_for = [key for _, keys in found for key in keys]
            first = Match.of(method, task, found[0][0], backbone)
            matches = [replace(first, found=teachers) for teachers, _ in found]
            blank.backbone = first.backbone.name
            if refusal := next(filter(None, (match.objection for match in matches)), None):
                yield replace(blank, refusal=refusal, waits_for=[])
                continue
            for index, (point, values) in enumerate(_points(first, entry.settings, entry.sweep)):
                cell = replace(blank, point=blank.point | point, base=blank.base and not index)
                if (tried := (entry.label, cell.backbone, index)) not in self.checked:
                    first.scratch(budget, values)  # A bad value is the study's mistake.
                    self.checked.add(tried)
                if not cell.waits_for:
                    cell = self._with_work(
                        cell, dict(zip(groups, matches, strict=True)), budget, values
                    )
                yield cell

    def _with_work(
        self,
        cell: Cell,
        matches: dict[tuple[int, ...], Match],
        budget: Budget,
        values: dict[str, Any],
    ) -> Cell:
        cell = replace(cell, transfer=[], scratch=[], references=[])
        for seeds, match in matches.items():
            try:
                arms = match.arms(budget, values)
                seconds = self._seconds(cell, arms.transfer, match)
            except ValueError as error:
                return replace(cell, refusal=str(error), transfer=[], references=[])
            transfer = arms.transfer.transfer
            assert transfer is not None
            if id(match.found) not in self.known:
                self.known[id(match.found)] = transfer.describe_knowledge()
            known = self.known[id(match.found)]
            cell.transfer += self._stacks(arms.transfer, seeds, known, seconds)
            noise = getattr(transfer.config, "demonstration_noise", 0.0)
            if (asked := (cell.pair, id(match.found), seeds, noise)) not in self.references:
                run = {"domain": match.task.identity, "episodes": budget.episodes, "seeds": seeds}
                settings = run | known | {"demonstration_noise": noise}
                measuring = Measuring(arms.transfer, seeds, settings=settings)
                self.references[asked] = self._add(measuring)
            cell.references.append(self.references[asked])
        bare = cell.pair, cell.backbone, str(vars(arms.scratch.settings))
        if bare not in self.scratch:
            seconds = self._seconds(cell, arms.scratch, match)
            self.scratch[bare] = self._stacks(arms.scratch, self.seeds, None, seconds)
        cell.scratch = list(self.scratch[bare])
        assert transfer is not None
        several = len(transfer.teachers) if match.method.several_sources else None
        cell.amount = (
            several
            if TEACHERS in cell.point
            else getattr(transfer.config, "demonstrations", None) or several
        )
        return cell

    def _stacks(
        self,
        plan: Plan,
        seeds: tuple[int, ...],
        known: dict[str, Any] | None,
        seconds: tuple[float, float],
    ) -> list[str]:
        size = self.study.seeds_per_stack if plan.stacks_seeds and not plan.has_wide_layers else 1
        described, exports = plan.describe(known), self.study.keep == "bundles"
        keys = []
        for stack in (seeds[start : start + size] for start in range(0, len(seeds), size)):
            settings = described | {"seeds": stack} | ({"keep": "bundles"} if exports else {})
            estimate = seconds[0] + len(stack) * seconds[1]
            keys.append(
                self._add(Training(plan, stack, exports, settings=settings, seconds=estimate))
            )
        return keys

    def _add(self, work: Work) -> str:
        # The differences are prose, which may be reworded.
        key = digest_of(work.settings | {"differences": None})[:24]
        self.planned.work.setdefault(key, work)
        return key

    def _seconds(self, cell: Cell, plan: Plan, match: Match) -> tuple[float, float]:
        """An estimate, which also proves that the agent can be built."""
        where = cell.pair if self.builds_all else (match.found.pair.source.robot, plan.task.robot)
        key = where, cell.backbone, plan.steps, plan.transfer and (cell.method, cell.knowledge)
        if key not in self.seconds:
            try:
                self.seconds[key] = seconds_of(plan, plan.trial_phases())
            except ValueError:
                raise
            except Exception:  # A fault and no refusal: the cell will fail alone when it runs.
                return 1.0, 0.0
        return self.seconds[key]

    def _teachers(
        self, pair: Pair, method: Method, knowledge: KnowledgeEntry, count: int | None, seed: int
    ) -> tuple[Teachers, list[str]]:
        """The teachers, and the keys of those that have yet to be trained."""
        needed, by_name = needs_teacher(method, pair), knowledge.of[0] in ("expert", "medium")
        several = method.several_sources and len(pair.sources) + len(knowledge.of) > 2
        asker = (needed, several) if by_name else method.name
        key = id(pair), asker, id(knowledge), count, seed
        if key in self.found:
            return self.found[key]
        given, waits = knowledge.given(self.study.folder, seed), []
        if count is not None:
            most = len(given) if len(given) > 1 else len(pair.sources)
            if count not in range(1, most + 1):
                raise _Unfit(f"{TEACHERS}={count}, but there are {most}")
            pair, given = replace(pair, sources=pair.sources[:count]), given[:count]
        if knowledge.train and needed:
            budget = TEACHER_BUDGET._replace(steps=knowledge.train)
            own = _TEACHER_SEEDS_FROM + seed * knowledge.per_seed
            sources = pair.sources if method.several_sources else pair.sources[:1]
            plans = (
                teacher_plan(s, budget, knowledge.backbone, knowledge.settings) for s in sources
            )
            keys, given = map(list, zip(*(self._teacher(plan, own) for plan in plans), strict=True))
            if waits := [key for key in keys if key]:
                teachers = Teachers(replace(pair, sources=sources), (None,) * len(sources), None)
                return teachers, waits
        try:
            teachers = find_teachers(pair, method, given)
        except (NoTeacher, ValueError) as error:
            raise _Unfit(str(error)) from None
        for source in teachers.untrained:
            waits.append(self._teacher(teacher_plan(source), 0, teacher_cache_path(source))[0])
        self.found[key] = teachers, waits
        return teachers, waits

    def _teacher(self, plan: Plan, seed: int, path: Path | None = None) -> tuple[str, Path]:
        """The key of its training, empty once that is done, and where it is kept."""
        settings = plan.describe() | {"seeds": [seed], "role": "teacher"}
        path = path or self.out / "teachers" / digest_of(settings)[:24]
        if path.exists():
            return "", path
        seconds = sum(seconds_of(plan, plan.trial_phases()))
        key = self._add(Training(plan, (seed,), True, settings=settings, seconds=seconds))
        self.planned.teachers[key] = path
        return key, path

    def _sequence_cells(self, name: str, entry: MethodEntry) -> Iterator[Cell]:
        pairs, method, budget = tlenvs.sequence(name), entry.name, self._budget()
        self.planned.pairs[name] = {"tasks": len(pairs) + 1}
        tasks = [pairs[0].source, *(pair.target for pair in pairs)]
        counts, swept = _teacher_counts(entry)
        for backbone in entry.backbones or [""]:
            match = Match.of(method, Task.of(tasks[1]), Teachers(pairs[0], (None,), None), backbone)
            blank = Cell(name, entry.label or "", match.backbone.name, "its own", is_sequence=True)
            if refusal := match.objection:
                yield replace(blank, refusal=refusal)
                continue
            points = _points(match, entry.settings, entry.sweep)
            for index, (count, (point, values)) in enumerate(product(counts, points)):
                point = {TEACHERS: count} | point if swept else point
                if count is not None and count not in range(1, len(pairs) + 1):
                    refusal = f"{TEACHERS}={count}, but there are at most {len(pairs)}"
                    yield replace(blank, point=point, base=not index, refusal=refusal)
                    continue
                plan = match.scratch(budget, values)
                settings = plan.describe() | values | describe_method(method)
                settings |= {TEACHERS: count} if count else {}
                settings["domain"] = [task.to_data() for task in tasks]
                seconds = len(tasks) * sum(seconds_of(plan, plan.trial_phases()))
                turns = pairs, method, match.backbone.name, budget, values, count
                keys = [
                    self._add(
                        Succession(
                            *turns, seed, settings=settings | {"seeds": [seed]}, seconds=seconds
                        )
                    )
                    for seed in self.seeds
                ]
                yield replace(blank, point=point, base=not index, transfer=keys)


class _Unfit(Exception):
    """The knowledge does not suit this pair or method, which stops no other cell."""


def _teacher_counts(entry: MethodEntry) -> tuple[list[int | None], bool]:
    """How many teachers to use, where None is all, and whether that is swept."""
    if not entry.name.several_sources:
        return [None], False
    return entry.sweep.get(TEACHERS, [entry.settings.get(TEACHERS)]), TEACHERS in entry.sweep


def _points(
    match: Match, fixed: dict[str, Any], sweep: dict[str, list[Any]]
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each combination of the swept settings that apply, alone and with the fixed ones."""
    names = match.setting_names
    fixed, sweep = ({k: v for k, v in table.items() if k in names} for table in (fixed, sweep))
    for values in product(*sweep.values()):
        point = dict(zip(sweep, values, strict=True))
        yield point, fixed | point


def _labelled_pairs(study: Study) -> dict[str, tuple[PairEntry, Pair]]:
    labelled = []
    for entry in study.pairs:
        arguments = entry.model_extra or {}
        pair = tlenvs.pair(entry.id, **arguments)
        label = " ".join([pair.id, *(f"{name}={value}" for name, value in arguments.items())])
        labelled.append((entry.label or label, (entry, pair)))
    for suite in study.suites:
        for name, pair in tlenvs.suite(suite).items():
            label = f"{suite}: {name}" if len(study.suites) > 1 or study.pairs else name
            labelled.append((label, (PairEntry(id=pair), pair)))
    if not labelled and not study.sequences:
        raise ValueError("the study has no pairs, suites or sequences; name at least one")
    _require_distinct("pair", [label for label, _ in labelled] + study.sequences)
    return dict(labelled)


def _labelled_methods(study: Study) -> list[MethodEntry]:
    """Each entry with its Method as its name, and with the study's own values filled in."""
    entries = []
    for entry in study.methods:
        everything = entry.name == "all"
        for name in METHODS if everything else [entry.name] * (entry.name != "scratch"):
            method = find_method(name)
            backbones = entry.backbones or study.backbones
            owners = [method, *(map(find_backbone, backbones or method.backbones))]
            _require_settings(
                [*entry.settings, *entry.sweep],
                [*owners, *(METHODS.values() if everything else ())],
            )
            sweep = {k: v for k, v in study.sweep.items() if k not in entry.settings} | entry.sweep
            filled = {"name": method, "label": entry.label or method.name, "backbones": backbones}
            filled |= {"knowledge": entry.knowledge or study.knowledge, "sweep": sweep}
            entries.append(
                entry.model_copy(update=filled | {"settings": study.settings | entry.settings})
            )
            _require_distinct("knowledge", [each.name for each in entries[-1].knowledge or ()])
    if not entries:
        raise ValueError("the study names no method; scratch runs beside each one by itself")
    used = {name for entry in entries for name in entry.backbones or entry.name.backbones}
    owners = [*(entry.name for entry in entries), *(BACKBONES[name] for name in used)]
    _require_settings([*study.settings, *study.sweep], owners)
    _require_distinct("method", [entry.label for entry in entries])
    return entries


def _require_settings(names: list[str], owners: list[Any]) -> None:
    if TEACHERS in names and not any(getattr(owner, "several_sources", False) for owner in owners):
        several = ", ".join(name for name, method in METHODS.items() if method.several_sources)
        raise ValueError(f"{TEACHERS} is for methods that take several; drop it, or use {several}")
    known = {TEACHERS, *(name for owner in owners for name in owner.settings.model_fields)}
    for name in set(names) - known:
        raise unknown("setting", name, sorted(known))


def _require_distinct(kind: str, labels: list[Any]) -> None:
    seen = set()
    for label in labels:
        if label in seen:
            raise ValueError(f"the {kind} {label!r} is there twice; give each its own label")
        seen.add(label)
