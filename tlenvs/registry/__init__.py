"""The registry: robots, their families and levels, pairs, task sequences and suites.

`registry.yaml` lists the built-in ones, and `register` adds a user's. Nothing here imports a
simulator, so that importing the package stays quick.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gymnasium as gym
import yaml
from gymnasium.envs.registration import EnvSpec

from tlenvs.errors import unknown

LEVELS = ("easy", "medium", "hard")

Data = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    """A registered id: a robot, and either one of its families or, for the source, none."""

    id: str
    robot: str
    family: str | None = None
    table: Data = field(default_factory=dict)
    """The family's levels and arguments, as in the YAML."""

    @property
    def shift(self) -> str | None:
        """The kind of shift that the family applies."""
        return self.table.get("shift", self.family)


robots: dict[str, Data] = {}
pairs: dict[str, Data] = {}
sequences: dict[str, list[Any]] = {}
suites: dict[str, Data] = {}
mappings: list[Data] = []
"""How the entries of two robots correspond, each with a `source` and a `target` robot."""
entries: dict[str, Entry] = {}
TABLES: dict[str, Data] = {
    "robots": robots,
    "pairs": pairs,
    "sequences": sequences,
    "suites": suites,
}


def id_of(robot: str, family: str | None = None) -> str:
    """The id of a robot's source, or of one of its families."""
    return f"TL{robot}-{family}-v0" if family else f"TL{robot}-v0"


def ids() -> list[str]:
    """Every registered id, each robot's source before its families."""
    return list(entries)


def entry(id: str) -> Entry:
    """The entry of an id, which may have the `tlenvs:` prefix."""
    found = entries.get(id.removeprefix("tlenvs:")) if isinstance(id, str) else None
    if found is None:
        raise unknown("id", id, entries)
    return found


def env_spec(id: str, source: str | Data, time_limit: int | None) -> EnvSpec:
    """The Gymnasium spec that makes the env of `source`, an id or a domain's data."""
    return EnvSpec(
        id,
        entry_point="tlenvs.envs:make_env",
        vector_entry_point="tlenvs.envs:make_vector_env",
        max_episode_steps=time_limit,
        # The env does both itself, at less cost than a wrapper.
        order_enforce=False,
        disable_env_checker=True,
        kwargs={"domain": source},
    )


def time_limit_of(entry: Entry) -> int | None:
    """What `gym.make` wraps the id in. A horizon could not outlast it, so those ids have none."""
    return None if entry.shift == "horizon" else robots[entry.robot].get("steps")


def _load_built_in() -> None:
    package = Path(__file__).parents[1]
    in_wheel = package / "registry.yaml"
    path = in_wheel if in_wheel.exists() else package.parent / "registry.yaml"
    loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
    content = yaml.load(path.read_bytes(), loader)
    for section, table in TABLES.items():
        table.update(content[section])
    mappings.extend(content["mappings"] or [])
    for name, robot in robots.items():
        for family, table in {None: {}, **robot.get("families", {})}.items():
            new = entries[id_of(name, family)] = Entry(id_of(name, family), name, family, table)
            gym.registry[new.id] = env_spec(new.id, new.id, time_limit_of(new))


_load_built_in()
BUILT_IN_ROBOTS = frozenset(robots)
