"""Hyper-parameters by backbone and task group, from presets.yaml."""

from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from tlenvs.errors import unknown

_SHORT_RUN = 200_000


@cache
def _presets() -> dict[str, Any]:
    return yaml.safe_load(files("agents.backbones").joinpath("presets.yaml").read_text("utf-8"))


def preset_values(backbone: str, preset: str, robot: str, steps: int) -> dict[str, Any]:
    """A preset's values. "default" picks the first group that has the robot and is tuned."""
    groups, tuned = _presets()["groups"], dict(_presets()["backbones"][backbone])
    short = tuned.pop("short", {})
    if preset == "default":
        homes = (g for g in groups if any(fnmatchcase(robot, pattern) for pattern in groups[g]))
        preset = next((group for group in homes if group in tuned), "general")
    if preset not in tuned:
        raise unknown(f"{backbone} preset", preset, ["default", *tuned])
    if preset == "sb3":
        return tuned[preset]
    return tuned["general"] | tuned[preset] | (short if steps < _SHORT_RUN else {})
