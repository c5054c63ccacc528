"""Hyper-parameters by backbone and task group, from presets.yaml."""

from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from tlenvs.errors import unknown


@cache
def _presets() -> dict[str, Any]:
    return yaml.safe_load(files("agents.backbones").joinpath("presets.yaml").read_text("utf-8"))


def preset_values(backbone: str, preset: str, robot: str) -> dict[str, Any]:
    """A preset's values. "default" picks the first group that has the robot and is tuned."""
    groups, tuned = _presets()["groups"], _presets()["backbones"][backbone]
    if preset == "default":
        for group, patterns in groups.items():
            if group in tuned and any(fnmatchcase(robot, pattern) for pattern in patterns):
                return tuned["general"] | tuned[group]
        return tuned["general"]
    if preset not in tuned:
        raise unknown(f"{backbone} preset", preset, ["default", *tuned])
    return tuned[preset] if preset == "sb3" else tuned["general"] | tuned[preset]
