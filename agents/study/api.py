"""`train` and `transfer`."""

import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

import tlenvs
from agents.backbones import find_backbone, preferred_backbones
from agents.core.evaluation import BatchPolicy, mean_returns
from agents.core.tasks import EnvFactory, Task
from agents.methods import METHODS, Method
from agents.study.experiment import Options, run_experiment
from agents.study.plan import Plan, Transfer, require_count, seed_list
from agents.study.results import Run, TransferResult
from tlenvs import Bundle, Domain, Pair
from tlenvs.errors import unknown
from tlenvs.knowledge import NoTeacher, teacher_cache_path

_TEACHER_STEPS = 300_000


def train(
    env: str | Domain | EnvFactory,
    backbone: str | None = None,
    *,
    steps: int,
    seeds: int | Iterable[int] = 1,
    preset: str = "default",
    evaluations: int = 10,
    episodes: int = 5,
    device: str = "auto",
    threads: int | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    tensorboard: bool = False,
    progress: bool | None = None,
    checkpoint_seconds: float = 30.0,
    **settings: Any,
) -> Run:
    """Train a backbone from scratch.

    Args:
        env: A Gymnasium id, a tlenvs domain, or a function that makes an env.
        backbone: A name in `BACKBONES`; by default SAC, DQN or Q-learning, as the spaces allow.
        steps: Env steps for each seed, rounded up to a multiple of the `envs` setting.
        seeds: How many, or which.
        preset: "default" is tuned for the task's group; "sb3" is Stable-Baselines3's defaults.
        evaluations: How many, evenly spaced, besides the one before the first step. 0 is none.
        episodes: Episodes in an evaluation.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: Cores to use; by default all.
        out: A folder for checkpoints and results. The same call resumes a run that was stopped,
            and gives back one that has finished.
        overwrite: Discard the run that `out` holds.
        tensorboard: Log returns and losses into `out`.
        progress: Whether to show a progress bar; by default only in a terminal.
        checkpoint_seconds: Time between checkpoints; longer if saving would take over 2% of it.
        **settings: The backbone's hyper-parameters, on top of the preset.
    """
    require_count("steps", steps, 1, 10**12)
    options = Options(device, threads, out, overwrite, tensorboard, progress, checkpoint_seconds)
    task = Task.of(env)
    learner = find_backbone(backbone or preferred_backbones(task)[0])
    plan = Plan(
        task,
        learner,
        learner.settings_for(task, steps, preset, settings),
        steps,
        evaluations,
        episodes,
    )
    run = run_experiment({"agent": plan}, seeds, options)
    assert isinstance(run, Run)
    return run


def transfer(
    pair: str | Pair,
    method: str | Method = "finetune",
    *,
    steps: int,
    seeds: int | Iterable[int] = 5,
    backbone: str | None = None,
    knowledge: str | os.PathLike[str] | Bundle = "expert",
    preset: str = "default",
    evaluations: int = 10,
    episodes: int = 5,
    device: str = "auto",
    threads: int | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    tensorboard: bool = False,
    progress: bool | None = None,
    checkpoint_seconds: float = 30.0,
    **settings: Any,
) -> TransferResult:
    """Run a transfer method and its scratch baseline on a pair's target.

    Args:
        pair: A target's id, or a `tlenvs.Pair`.
        method: A name in `METHODS`, or your own `Method`.
        backbone: By default the first that suits the target, the method and the knowledge.
        knowledge: "expert", "medium", a bundle of the source or the path of one, or
            `bundle.through(your_mapping)`. A source without an expert gets one trained and cached.
        **settings: Hyper-parameters of the method and of the backbone. Both arms get the latter.

    The other arguments are those of `train`.
    """
    require_count("steps", steps, 1, 10**12)
    options = Options(device, threads, out, overwrite, tensorboard, progress, checkpoint_seconds)
    pair, seeds = tlenvs.pair(pair), seed_list(seeds)
    if not isinstance(method, Method):
        if method not in METHODS:
            raise unknown("method", method, METHODS)
        method = METHODS[method]
    task = Task.of(pair.target)
    teacher = _existing_teacher(pair, knowledge)
    offered = [name for name in preferred_backbones(task) if name in method.backbones]
    suited = [name for name in offered if not (teacher and method.objection(teacher, name))]
    learner = find_backbone(backbone or (suited or offered or method.backbones)[0])
    for name in settings:
        if name not in (known := learner.settings.model_fields | method.settings.model_fields):
            raise unknown("setting", name, known)
    own = {name: settings.pop(name) for name in method.settings.model_fields if name in settings}
    config = method.settings.checked(own)
    scratch = Plan(
        task,
        learner,
        learner.settings_for(task, steps, preset, settings),
        steps,
        evaluations,
        episodes,
    )

    teacher = teacher or _trained_teacher(pair, options)
    if objection := method.objection(teacher, learner.name):
        fitting = [
            name for name, other in METHODS.items() if not other.objection(teacher, learner.name)
        ]
        raise ValueError(
            f"{objection}; methods that would fit: {', '.join(fitting) or 'none'}"
            + f"; backbones that would: {', '.join(suited)}" * bool(suited)
        )
    settings = method.backbone_defaults(teacher, learner.name) | settings
    scratch = replace(scratch, settings=learner.settings_for(task, steps, preset, settings))
    plans = {
        "transfer": replace(scratch, transfer=Transfer(method, config, pair, teacher)),
        "scratch": scratch,
    }
    result = run_experiment(
        plans, seeds, options, lambda seeds: _measure(scratch, teacher, seeds, threads)
    )
    assert isinstance(result, TransferResult)
    return result


def _existing_teacher(pair: Pair, knowledge: Any) -> Bundle | None:
    """None for an expert that has yet to be trained."""
    try:
        return pair.knowledge(knowledge)
    except NoTeacher:
        if knowledge != "expert":
            raise
    return None


def _trained_teacher(pair: Pair, options: Options) -> Bundle:
    path = teacher_cache_path(pair.source)
    print(
        f"{pair.source.id} has no teacher yet. Training one for {_TEACHER_STEPS:,} steps; "
        f"it will be kept in {path}.",
        file=sys.stderr,
    )
    shared: dict[str, Any] = {
        name: getattr(options, name) for name in ("device", "threads", "progress")
    }
    train(pair.source, steps=_TEACHER_STEPS, evaluations=1, episodes=10, **shared).bundle().save(
        path
    )
    return pair.knowledge("expert")


def _measure(
    plan: Plan, teacher: Bundle, seeds: tuple[int, ...], threads: int | None
) -> dict[str, Any]:
    """The returns of the random policy and the frozen teacher on the evaluation episodes."""
    actions = gym.vector.utils.batch_space(plan.task.actions.space, len(seeds) * plan.episodes)
    actions.seed(0)
    policies: dict[str, BatchPolicy] = {"random": lambda obs: actions.sample()}
    if teacher.has("policy"):
        sample = partial(teacher.policy.sample, rng=np.random.default_rng(0))
        policies["teacher"] = sample if teacher.policy.always_samples else teacher.policy
    references = {
        name: float(mean_returns(plan.task, seeds, plan.episodes, policy, threads).mean())
        for name, policy in policies.items()
    }
    return {"references": references, "teacher_steps": teacher.original.source_steps}
