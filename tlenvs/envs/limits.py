"""Keeps an env in step with the `TimeLimit` that `gym.make` puts around it unannounced."""

import gc
from dataclasses import fields
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TimeLimit


def limits_around(env: gym.Env[Any, Any]) -> list[TimeLimit[Any, Any]]:
    """Each `TimeLimit` that wraps `env`, directly or not.

    A wrapper never tells the env inside that it exists, so only the garbage collector knows. That
    search takes milliseconds: keep its result.
    """
    holders = gc.get_referrers(env)
    attributes = [each for each in holders if isinstance(each, dict) and each.get("env") is env]
    holders += gc.get_referrers(*attributes) if attributes else []
    wrappers = [each for each in holders if issubclass(type(each), gym.Wrapper) and each.env is env]
    outer = [limit for each in wrappers for limit in limits_around(each)]
    return [each for each in wrappers if isinstance(each, TimeLimit)] + outer


class HorizonSpec(EnvSpec):
    """A spec that goes on telling an env's own horizon when a longer `TimeLimit` writes to it."""

    horizon: int

    @classmethod
    def of(cls, spec: EnvSpec, horizon: int) -> "HorizonSpec":
        """`spec`, with `max_episode_steps` at most `horizon` from now on."""
        capped = cls.__new__(cls)
        vars(capped).update(vars(spec), horizon=horizon)
        capped.max_episode_steps = spec.max_episode_steps
        return capped

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "max_episode_steps" and "horizon" in vars(self):
            value = min(value or self.horizon, self.horizon)
        super().__setattr__(name, value)

    def __eq__(self, other: object) -> bool:
        names = [each.name for each in fields(EnvSpec)]
        return isinstance(other, EnvSpec) and all(
            getattr(self, n) == getattr(other, n) for n in names
        )
