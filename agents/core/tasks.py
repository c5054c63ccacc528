"""What an agent trains on: a tlenvs domain, a Gymnasium id or a function that makes an env."""

import hashlib
import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

import tlenvs
from agents.core.envs import Envs, GymnasiumEnvs, NativeEnvs
from agents.core.spaces import Actions, Observations

EnvFactory = Callable[[], gym.Env[Any, Any]]


@dataclass(frozen=True)
class Task:
    """A picklable maker of envs, with what is known of them before any is stepped."""

    name: str
    make: EnvFactory
    observations: Observations
    actions: Actions
    horizon: int | None
    reward_features: int
    identity: Any  # Plain data that tells two tasks apart.
    domain: tlenvs.Domain | None = None
    gymnasium_id: str | None = None  # Set only if `gym.make` of it alone gives this task.

    @classmethod
    def of(cls, env: "str | tlenvs.Domain | EnvFactory | Task") -> "Task":
        if isinstance(env, Task):
            return env
        if isinstance(env, str) and _is_ours(env):
            env = tlenvs.domain(env.removeprefix("tlenvs:"))
        domain = env if isinstance(env, tlenvs.Domain) else None
        make = _factory(env)
        if not isinstance(probe := make(), gym.Env):
            raise TypeError(
                f"the env factory gave a {type(probe).__name__}; it must return one Gymnasium env"
            )
        with closing(probe):
            spec = probe.spec
            name = spec.id if spec else type(probe.unwrapped).__name__
            weights = getattr(probe.unwrapped, "reward_weights", ()) if domain else ()
            return cls(
                name=name,
                make=make,
                observations=Observations(probe.observation_space),
                actions=Actions(probe.action_space),
                horizon=spec.max_episode_steps if spec else None,
                reward_features=len(weights),
                identity=domain.to_data() if domain else _describe(probe),
                domain=domain,
                gymnasium_id=name if isinstance(env, str) else None,
            )

    @property
    def robot(self) -> str:
        """The name without prefix, family or version, such as "HalfCheetah"."""
        return self.domain.robot if self.domain else self.name.partition("-")[0]

    def envs(self, count: int, threads: int | None) -> Envs:
        if self.domain:
            return NativeEnvs(self.domain, count, threads)
        return GymnasiumEnvs(self.make, count)


def _is_ours(id: str) -> bool:
    """Also true of a mistyped id of ours, for which tlenvs has the better error."""
    return id in tlenvs.ids() or (id.startswith(("TL", "tlenvs:")) and id not in gym.registry)


def _factory(env: object) -> EnvFactory:
    if isinstance(env, tlenvs.Domain):
        return env.make
    if isinstance(env, str):
        try:
            with gym.make(env) as made:
                # Worker processes get the spec, since they have not run the user's gym.register.
                spec = made.spec
        except gym.error.Error as error:
            raise ValueError(f"cannot make {env!r}: {error}") from error
        assert spec is not None
        return partial(gym.make, spec, disable_env_checker=True)
    if callable(env):
        return env
    raise TypeError(
        f"cannot train on {type(env).__name__}: every seed needs envs of its own, so pass an id, "
        "a tlenvs domain or a function that makes the env"
    )


def _describe(env: gym.Env[Any, Any]) -> dict[str, str]:
    spec = env.spec
    return {
        "env": str(env),
        "spaces": f"{env.observation_space} {env.action_space}",
        "limit": str(spec and spec.max_episode_steps),
        "arguments": json.dumps(spec and spec.kwargs, default=lambda value: type(value).__name__),
        # A factory's own arguments cannot be read, but most of them show in a few steps.
        "behaviour": sample if (sample := _sample(env)) == _sample(env) else "not repeatable",
    }


def _sample(env: gym.Env[Any, Any]) -> str:
    env.action_space.seed(0)
    seen: list[Any] = [spaces.flatten(env.observation_space, env.reset(seed=0)[0])]
    for _ in range(10):
        obs, reward, terminated, truncated, _ = env.step(env.action_space.sample())
        seen += [spaces.flatten(env.observation_space, obs), np.array(reward).ravel()]
        if terminated or truncated:
            break
    return hashlib.sha256(np.concatenate(seen).astype(np.float32).round(4).data).hexdigest()[:16]
