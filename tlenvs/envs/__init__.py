"""Gymnasium's two interfaces over the engine, and the entry points that `gym.make` calls."""

from typing import Any

import gymnasium as gym
from gymnasium.vector import AutoresetMode, VectorEnv

from tlenvs.domains import resolve, task_of
from tlenvs.envs.single import DomainEnv
from tlenvs.envs.vector import DomainVectorEnv, LoopedVectorEnv, autoreset_mode_of
from tlenvs.plain import whole_number

__all__ = ["DomainEnv", "DomainVectorEnv", "LoopedVectorEnv", "make_env", "make_vector_env"]


def make_env(domain: Any, render_mode: str | None = None, **kwargs: Any) -> gym.Env[Any, Any]:
    """The env of an id, or of a domain's data, under `gym.make`'s keyword arguments."""
    env = DomainEnv(resolve(domain, **kwargs), render_mode)
    return env if env.render_mode == render_mode else gym.wrappers.HumanRendering(env)


# `gym.make` reads this to serve modes such as "rgb_array_list".
make_env.metadata = DomainEnv.metadata  # type: ignore[attr-defined]


def make_vector_env(
    domain: Any,
    num_envs: int = 1,
    threads: int | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    render_mode: str | None = None,
    **kwargs: Any,
) -> VectorEnv[Any, Any, Any]:
    """The vector env of an id, or of a domain's data, under `gym.make_vec`'s keyword arguments."""
    found = resolve(domain, **kwargs)
    num_envs, mode = whole_number("num_envs", num_envs), autoreset_mode_of(autoreset_mode)
    threads = None if threads is None else whole_number("threads", threads)
    if task_of(found.robot, found.definition)[0].batched:
        return DomainVectorEnv(found, num_envs, threads, mode, render_mode)
    return LoopedVectorEnv(found, num_envs, mode, render_mode)
