"""What kept weights depend on besides their shapes, so that none is reused in another sense."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.spaces import Tuple
from gymnasium.vector.utils import batch_space

from agents.core.spaces import Actions, Observations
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
    teachers = (each.original for each in context.teachers)
    settings = context.settings.model_dump(mode="json", include=set(_SHAPING_SETTINGS))
    return Arrays.of(
        {
            "view": _view(context),
            "settings": _digests([settings]),
            "sources": _digests(source.to_data() for source in context.pair.sources),
            "teachers": _digests(
                each.fingerprint for each in teachers if each.parts and each is not context.earlier
            ),
        }
    )


def require_same(context: Context, name: str, aspects: tuple[str, ...]) -> None:
    """Refuse an earlier run that differs in one of these; it may have had further sources."""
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
            same = np.array_equal(ours, theirs[: len(ours)])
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
    probes = batch_space(Tuple([home.observation_space, home.action_space]), _PROBES)
    probes.seed(0)
    obs, actions = probes.sample()
    if mapped:
        obs, actions = mapping.obs_to_target(obs), mapping.action_to_target(actions)
        obs = stack.observations.rows(obs)
    else:
        obs, bounds = Observations(home.observation_space).rows(obs), Actions(home.action_space)
    parts = np.nan_to_num([bounds.low, bounds.high]), obs, actions
    return np.concatenate([np.ravel(part) for part in parts], dtype=float)
