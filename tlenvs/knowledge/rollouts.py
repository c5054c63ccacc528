"""Running a policy in a domain, to measure it or to record it."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from tlenvs.knowledge.demonstrations import Demonstrations, mix
from tlenvs.knowledge.noise import noisy_actions
from tlenvs.knowledge.origins import Origin, name_of, runnable
from tlenvs.knowledge.policies import Policy
from tlenvs.knowledge.records import as_records, space_shape

_WIDEST_BATCH = 32
_LONGEST_EPISODE = 100_000
# Sets recorded episodes apart from every other use of the same seed.
_RECORDING = int.from_bytes(b"demo")


def evaluate(
    policy: Policy, domain: Origin, episodes: int, seed: int, widest: int = _WIDEST_BATCH
) -> np.ndarray:
    """The deterministic policy's return from a reset with each of `seed`, `seed + 1`, ..."""
    _require_whole(episodes=episodes)
    _require_whole(0, seed=seed)
    width = min(episodes, widest)
    act = (
        partial(policy.sample, rng=np.random.default_rng(seed)) if policy.always_samples else policy
    )
    returns = []
    with _batch(domain, width) as envs:
        for first in range(seed, seed + episodes, width):
            steps = _play(envs, act, range(first, first + width), domain)
            returns.append(sum(np.where(step["live"], step["rewards"], 0.0) for step in steps))
    return np.concatenate(returns)[:episodes]


def record(
    policy: Policy,
    domain: Origin,
    *,
    episodes: int | None,
    steps: int | None,
    seed: int,
    noise: float,
    stochastic: bool,
) -> Demonstrations:
    """This many episodes, or else this many steps, of the policy with noise on its actions."""
    _require_whole(**({"episodes": episodes} if steps is None else {"steps": steps}))
    _require_whole(0, seed=seed)
    width = min(episodes or 1 + (steps or 0) // 1000, _WIDEST_BATCH)
    rng = np.random.default_rng([seed, _RECORDING])
    recorded: list[Demonstrations] = []
    total = 0
    with _batch(domain, width) as envs:
        space = envs.single_action_space
        if space.shape is None or space_shape(envs.single_observation_space) is None:
            raise ValueError("demonstrations are arrays; flatten Tuple spaces and Dict actions")

        def act(obs: np.ndarray) -> np.ndarray:
            chosen = policy.sample(obs, rng) if stochastic or policy.always_samples else policy(obs)
            return noisy_actions(np.asarray(chosen, space.dtype), space, noise, rng)

        for first in itertools.count(step=width):
            seeds = [_episode_seed(seed, episode) for episode in range(first, first + width)]
            recorded.append(_as_episodes(list(_play(envs, act, seeds, domain)), seeds, domain))
            total += len(recorded[-1]) if steps else len(recorded[-1].ends)
            if total >= (steps or episodes or 0):
                break
    demos = mix(recorded)
    return demos.first_steps(steps or int(demos.ends[(episodes or 0) - 1]))


def _episode_seed(seed: int, episode: int) -> int:
    return int(np.random.SeedSequence([seed, _RECORDING, episode + 1]).generate_state(1)[0])


def _batch(domain: Origin, width: int) -> closing[VectorEnv]:
    return closing(runnable(domain).make_vec(width, autoreset_mode=AutoresetMode.NEXT_STEP))


def _play(
    envs: VectorEnv, act: Callable[[Any], np.ndarray], seeds: Sequence[int], domain: Origin
) -> Iterator[dict[str, Any]]:
    """The steps of one episode in each row. `live` marks the rows that are still in it."""
    obs, _ = envs.reset(seed=list(seeds))  # type: ignore[arg-type]
    live = np.ones(envs.num_envs, bool)
    for _ in range(_LONGEST_EPISODE):
        actions = act(obs)
        following, rewards, terminated, truncated, info = envs.step(actions)
        # A step in which the physics diverged is no transition.
        live = live & ~np.asarray(info.get("diverged", False))
        yield {
            "live": live,
            "observations": obs,
            "actions": actions,
            "rewards": rewards,
            "next_observations": following,
            "terminated": terminated,
            "reward_features": info.get("reward_features"),
        }
        live = live & ~(terminated | truncated)
        if not live.any():
            return
        obs = following
    raise ValueError(
        f"an episode of {name_of(domain)} passed {_LONGEST_EPISODE:,} steps; give it a time limit"
    )


def _as_episodes(steps: list[dict[str, Any]], seeds: list[int], domain: Origin) -> Demonstrations:
    """Turn time-major steps into one episode after another."""
    columns = {
        name: np.stack([as_records(step[name]) for step in steps], axis=1)
        for name in steps[0]
        if all(step[name] is not None for step in steps)
    }
    live = columns.pop("live")
    if not live[:, 0].all():
        raise ValueError(f"the physics of {name_of(domain)} diverges at once; soften its shifts")
    last = live & ~np.pad(live[:, 1:], [(0, 0), (0, 1)])
    columns["truncated"] = last & ~columns["terminated"]
    finals = columns.pop("next_observations")[last]
    rows: dict[str, Any] = {name: column[live] for name, column in columns.items()}
    return Demonstrations(**rows, final_observations=finals, reset_seeds=seeds)


def _require_whole(least: int = 1, **numbers: object) -> None:
    for name, number in numbers.items():
        if not isinstance(number, int | np.integer) or number < least:
            raise ValueError(f"{name} must be a whole number, {least} or more, not {number!r}")
