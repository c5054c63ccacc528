"""What kept weights depend on besides their shapes, so that none is reused in another sense."""

from collections.abc import Iterable
from contextlib import closing
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium.vector.utils import batch_space

from agents.core.spaces import Actions, Observations
from agents.core.tasks import Task
from agents.methods.method import Context, unmapped
from tlenvs.knowledge import Arrays
from tlenvs.knowledge.cache import digest_of

ORIGIN = "origin"
"""The name of the extra that goes beside whatever a method keeps."""

_PROBES = 8
_SHAPING_SETTINGS = ("activation", "normalize", "tiles", "tilings", "low", "high")
_OTHERWISE = {
    "view": "with another mapping or action range; match those",
    "settings": f"with other settings; match {', '.join(_SHAPING_SETTINGS)}",
    "sources": "in other sources, or in another order; give the pair those of its run",
    "teachers": "from other teachers; pass those of its run beside it",
}
EVERYTHING = tuple(_OTHERWISE)
MEANING = ("view", "settings")
"""Enough for a library that grows from task to task, and so has no fixed sources."""


def origin(context: Context) -> Arrays:
    originals = (each.original for each in context.teachers)
    teachers = _digests(t.fingerprint for t in originals if t.parts and t is not context.earlier)
    stored: Any = context.earlier and context.earlier.extras.get(ORIGIN)
    if stored and not len(teachers):  # The earlier run's bundle stands in for its teachers.
        teachers = stored.to_dict()["teachers"]
    settings = context.settings.model_dump(mode="json", include=set(_SHAPING_SETTINGS))
    return Arrays.of(
        {
            "view": _view(context),
            "settings": _digests([settings]),
            "sources": _digests(source.to_data() for source in context.pair.sources),
            "teachers": teachers,
        }
    )


def require_same(context: Context, name: str, aspects: tuple[str, ...]) -> None:
    """Refuse an earlier run that differs in one of these."""
    assert context.earlier is not None
    stored: Any = context.earlier.extras.get(ORIGIN)
    if stored is None:
        raise ValueError(
            f"the bundle does not say where its {name} was learned; leave it out to learn anew"
        )
    then, now = stored.to_dict(), origin(context).to_dict()
    if "sources" not in aspects and context.earlier.domain == context.pair.source:
        then["view"] = _view(context, mapped=False)  # It was learned in the source's own spaces.
    for aspect in aspects:
        ours, theirs = now[aspect], then[aspect]
        if aspect == "view":
            same = ours.shape == theirs.shape and np.allclose(ours, theirs, atol=1e-4)
        else:
            same = np.array_equal(ours, theirs)
        if not same:
            raise ValueError(
                f"what the bundle keeps of {name} was learned {_OTHERWISE[aspect]}, or leave "
                "the bundle out to learn it anew"
            )


def _digests(items: Iterable[Any]) -> np.ndarray:
    return np.array([int(digest_of(item)[:15], 16) for item in items], np.int64)


def _view(context: Context, mapped: bool = True) -> np.ndarray:
    """How fixed observations and actions of the first source look in the target, or at home."""
    teacher, stack = context.knowledge, context.stack
    mapping, bounds = teacher.mapping_from_original, stack.actions
    if not mapping or unmapped(teacher, "obs_to_target", "action_to_target"):
        return np.nan_to_num([bounds.low, bounds.high]).ravel()
    home = mapping.source
    choices = batch_space(home.action_space, _PROBES)
    choices.seed(0)
    actions = choices.sample()
    # A user's mapping need not be defined on states that never occur.
    with closing(Task.of(home).envs(_PROBES, 1)) as envs:
        envs.start(list(range(_PROBES)))
        obs = deepcopy(envs.step(actions)[0])
    at_home = _flat(Observations(home.observation_space).rows(obs), actions)
    if mapped:
        rows = stack.observations.rows(mapping.obs_to_target(obs))
        seen = _flat(rows, mapping.action_to_target(actions))
    else:
        seen, bounds = at_home, Actions(home.action_space)
    # As a change, the view through no mapping at all is the same from every source.
    change = seen - at_home if seen.shape == at_home.shape else seen
    return _flat(np.nan_to_num([bounds.low, bounds.high]), change)


def _flat(*parts: Any) -> np.ndarray:
    return np.concatenate([np.ravel(part) for part in parts], dtype=float)
