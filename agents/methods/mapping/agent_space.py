"""Autonomous shaping: a potential over the sensors that mean the same in every task."""

from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, partial
from itertools import combinations_with_replacement

import numpy as np
from gymnasium.spaces import Box
from pydantic import Field

from agents.core.agent import Phase
from agents.methods.method import Context, Method
from agents.methods.origins import require_same
from agents.methods.shaping._potentials import DISCOUNTED, PotentialSettings, shape_by
from agents.methods.shaping._stages import GREEDY, slippery_rooms
from tlenvs import Bundle, Domain, Pair
from tlenvs.knowledge import Arrays

_NOISE = 0.3


class AgentSpaceSettings(PotentialSettings):
    sensors: tuple[str, ...] = Field(
        ("*",), description="Patterns of the observation entries that form the agent space"
    )
    sensor_products: bool = Field(False, description="Also regress on products of two sensors")
    regression_steps: int = Field(2000, gt=0, description="Steps recorded in each source")


def shared_names(pair: Pair) -> list[str]:
    """The entries that all the sources and the target observe."""
    names = pair.target.observation_names
    return [n for n in names if all(n in source.observation_names for source in pair.sources)]


def terms_of(context: Context) -> list[tuple[str, ...]]:
    """L's features, each being the product of some sensors."""
    shared, patterns = shared_names(context.pair), context.config.sensors
    for pattern in patterns or ("",):
        if not any(fnmatchcase(name, pattern) for name in shared):
            raise ValueError(f"sensors {pattern!r} match no shared entry: {', '.join(shared)}")
    sensors = [name for name in shared if any(fnmatchcase(name, each) for each in patterns)]
    degrees = range(3 if context.config.sensor_products else 2)
    return [term for n in degrees for term in combinations_with_replacement(sensors, n)]


def features(columns: np.ndarray, obs: np.ndarray) -> np.ndarray:
    padded = np.concatenate([obs, np.ones((len(obs), 1))], 1)
    return padded[:, columns[0]] * padded[:, columns[1]]


def columns_of(terms: list[tuple[str, ...]], domain: Domain) -> np.ndarray:
    """Each term's two factors among a domain's entries; −1 stands for the number 1."""
    index = domain.observation_names.index
    return np.array([[*map(index, term), -1, -1][:2] for term in terms]).T


def regress(context: Context, terms: list[tuple[str, ...]]) -> dict[str, np.ndarray]:
    """The least-squares L from sensors to the teachers' values, and the range of those."""
    rows, values = [], []
    for source, teacher in zip(context.pair.sources, context.teachers, strict=True):
        visited = teacher.original.record(steps=context.config.regression_steps, noise=_NOISE)
        rows.append(features(columns_of(terms, source), visited.observations))
        values.append(teacher.original.value(visited.observations))
    wanted = np.concatenate(values)
    weights = np.linalg.lstsq(np.concatenate(rows), wanted, rcond=1e-6)[0]
    return {"weights": weights, "range": np.array([wanted.min(), wanted.max()])}


def agent_space(context: Context) -> list[Phase]:
    agent, terms = context.backbone(), terms_of(context)
    label = "weights of " + ", ".join("·".join(term) or "1" for term in terms)
    fit = cache(partial(regress, context, terms))
    cost = context.config.regression_steps * len(context.teachers)
    if context.earlier:
        require_same(context, "agent_space", ("sources", "teachers"))
        kept = context.earlier.extras["agent_space"]
        if not isinstance(kept, Arrays) or kept.names != [label, "range"]:
            raise ValueError("the bundle's L has other sensors; use the settings of its run")
        fit, cost = cache(lambda: dict(zip(("weights", "range"), kept.values, strict=True))), 0
    columns = columns_of(terms, context.pair.target)

    def potential(obs: np.ndarray) -> np.ndarray:
        least, most = fit()["range"]  # Far from the sources' states, L would be a wild guess.
        return np.minimum(np.maximum(features(columns, obs) @ fit()["weights"], least), most)

    shape_by(agent, potential, context.config.potential_scale)
    agent.kept["agent_space"] = lambda seed: Arrays([label, "range"], list(fit().values()))
    return [replace(context.on_target(agent), source_steps=cost)]


def has_sensors(pair: Pair, teachers: tuple[Bundle, ...], backbone: str) -> str | None:
    for domain in (*pair.sources, pair.target):
        if not isinstance(space := domain.observation_space, Box) or len(space.shape) != 1:
            return f"it needs vectors of sensors, but {domain.id} observes {space}"
    turns = [[s for s in d.shifts if s.family == "rotated"] for d in (pair.target, *pair.sources)]
    if any(each != turns[0] for each in turns):
        return "it reads sensors by name, and rotated ones mean something else; use pbrs"
    return None if shared_names(pair) else "no observation entry has the same name in all domains"


AGENT_SPACE = Method(
    name="agent_space",
    paper="Konidaris and Barto 2006",
    knowledge=("policy", "value"),
    backbones=DISCOUNTED,
    phases=agent_space,
    settings=AgentSpaceSettings,
    deviations="L is fitted by least squares to the teachers' values, is held within their range, "
    "and serves as a potential, not as initial values. Only the paper's abstract was checked.",
    summary="Regresses earlier tasks' values on the sensors that all tasks share, and shapes with "
    "that as the potential.",
    differences=("S", "A", "R", "T"),
    requires=has_sensors,
    several_sources=True,
    showcase=slippery_rooms(
        pair="RoomsBeaconsGoals",
        off={"potential_scale": 0},
        settings=GREEDY
        | {
            "sensors": ["beacon.*"],
            "tilings": 1,
            "tiles": [10, 10, 1, 1, 1, 1, 1],
            "learning_rate": 1,
        },
        grid={"initial_value": [0, -2, -4], "trace_decay": [0.8, 0.9]},
        trials=[
            {"potential_scale": scale, "initial_value": value, "trace_decay": 0.2}
            for scale in (0.7, 1, 1.5)
            for value in (-1, -2)
        ],
    ),
)
