"""How far apart the two domains of a pair are, measured without any training."""

from collections.abc import Callable, Iterator
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from math import isnan, nan
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from gymnasium.vector.utils import batch_space

from tlenvs.knowledge import Bundle, CallablePolicy, NoTeacher, SimulatorDynamics
from tlenvs.metrics import format_number
from tlenvs.pairs import Pair, Reference
from tlenvs.pairs import pair as pair_of
from tlenvs.shifts.base import Difference
from tlenvs.sim.held import HeldEnv

_STEPS = 1000
_STILL = 1e-6


@dataclass(frozen=True)
class Gap:
    """What cannot be measured is NaN, with the reason among the notes.

    Attributes:
        zero_shot_loss: The share of the teacher's lead over random actions that is lost between
            the source and the target.
        dynamics_error: From equal states and actions, the root mean square of the difference in
            the next observation, each entry in units of its own one-step change in the source.
            For Discrete observations, the share of steps that end elsewhere.
        reward_difference: The mean absolute difference in the reward of those steps.
        reward_size: The mean absolute reward of those steps in the source.
    """

    source_return: float
    target_return: float
    zero_shot_loss: float
    dynamics_error: float
    reward_difference: float
    reward_size: float
    notes: tuple[str, ...]

    def __str__(self) -> str:
        text = {name: format_number(x) for name, x in vars(self).items() if name != "notes"}
        lines = [
            "Zero-shot loss     {zero_shot_loss} of the teacher's lead over random actions"
            " (it scores {source_return} in the source and {target_return} in the target)",
            "Dynamics error     {dynamics_error} of a step's own change",
            "Reward difference  {reward_difference} a step, on rewards of size {reward_size}",
        ]
        return "\n".join([*(x.format(**text) for x in lines), *(f"- {x}" for x in self.notes)])


def gap(pair: Pair | Reference, knowledge: Any = None, episodes: int = 10) -> Gap:
    """The gap between a pair's first source and its target, along the teacher's own states.

    `knowledge` is what `pair.knowledge` takes. By default it is the expert, if there is one.
    """
    pair, notes = pair_of(pair), []
    try:
        teacher = pair.knowledge("expert" if knowledge is None else knowledge)
    except NoTeacher:
        if knowledge is not None:
            raise
        teacher = None
    if teacher is None or not teacher.has("policy"):
        notes.append("There is no teacher's policy, so the steps are those of random actions.")
        returns, act = (nan, nan, nan), _random(pair.source.action_space)
    else:
        returns, act = _zero_shot(pair, teacher, episodes), teacher.original.policy
        if isnan(returns[2]):
            notes.append("The teacher has no lead over random actions in the source to lose.")
    mapping = teacher.mapping_from_original if teacher else pair.mapping
    if not (_share_a_state(pair) or pair.target.settable):
        notes.append(
            "The target cannot be put into the source's states, so steps are not compared."
        )
        return Gap(*returns, nan, nan, nan, tuple(notes))
    obs, ours, theirs, rewards, other_rewards = zip(*_twin_steps(pair, mapping, act), strict=True)
    error = _dynamics_error(pair.source.observation_space, obs, ours, theirs)
    difference = np.abs(np.subtract(rewards, other_rewards)).mean()
    if unseen := _unseen(pair, error == difference == 0):
        notes.append(f"Steps from equal states do not show this: {'; '.join(map(str, unseen))}")
    return Gap(*returns, error, float(difference), float(np.abs(rewards).mean()), tuple(notes))


def _unseen(pair: Pair, steps_agree: bool) -> list[Difference]:
    return [each for each in pair.differences if steps_agree or each.part in ("μ0", "τ")]


def _random(space: Space) -> Callable[[Any], Any]:
    own = deepcopy(space)
    own.seed(0)
    return lambda obs: own.sample()


def _random_rows(space: Space) -> CallablePolicy:
    of_width = cache(lambda rows: _random(batch_space(space, rows)))
    return CallablePolicy(lambda obs: of_width(len(obs))(obs), batched=True)


def _zero_shot(pair: Pair, teacher: Bundle, episodes: int) -> tuple[float, float, float]:
    returns, leads = [], []
    for bundle, domain in ((teacher.original, pair.source), (teacher, pair.target)):
        aimless = Bundle(domain=domain, policy=_random_rows(domain.action_space))
        returns.append(float(bundle.evaluate(domain, episodes).mean()))
        leads.append(returns[-1] - float(aimless.evaluate(domain, episodes).mean()))
    return returns[0], returns[1], 1 - leads[1] / leads[0] if leads[0] > 0 else nan


def _share_a_state(pair: Pair) -> bool:
    if pair.source.robot != pair.target.robot:
        return False
    shapes = []
    for domain in (pair.source, pair.target):
        with closing(domain.make()) as env:
            env.reset(seed=0)
            state = env.unwrapped.simulator.snapshot()  # type: ignore[attr-defined]
            shapes.append({name: np.shape(array) for name, array in state.items()})
    return shapes[0] == shapes[1]


def _twin_steps(pair: Pair, mapping: Any, act: Callable[[Any], Any]) -> Iterator[tuple[Any, ...]]:
    """Each source step beside the target's step from the same state, in the source's spaces."""
    model = None if _share_a_state(pair) else SimulatorDynamics(pair.target)
    source: Any
    target: Any
    with closing(pair.source.make()) as source, closing(pair.target.make()) as target:
        ended = True
        for step in range(_STEPS):
            if ended:
                obs = source.reset(seed=step)[0]
                target.reset(seed=step)
            action = act(obs)
            carried = mapping.action_to_target(action)
            if model:
                theirs, other_reward, *other_ends = model.predict(
                    mapping.obs_to_target(obs), carried
                )
            else:
                _copy_state(source.unwrapped, target.unwrapped)
                theirs, other_reward, *other_ends, _ = target.step(carried)
            ours, reward, *ends, _ = source.step(action)
            # What the mapping loses is no difference in dynamics.
            there_and_back = [mapping.obs_to_source(mapping.obs_to_target(x)) for x in (obs, ours)]
            yield *there_and_back, mapping.obs_to_source(theirs), reward, other_reward
            obs, ended = ours, any(ends)
            if any(other_ends) and not ended:
                target.reset(seed=step)


def _copy_state(source: Any, target: Any) -> None:
    """MuJoCo's state holds the wind, which is the target's own physics and has to stay."""
    simulator = target.simulator
    physics = getattr(
        simulator.model if isinstance(simulator, HeldEnv) else simulator, "physics", None
    )
    forces = physics.field("xfrc_applied") if physics else np.zeros(0)
    wind = forces.copy()
    simulator.restore(source.simulator.snapshot())
    forces[...] = wind


def _dynamics_error(space: Space, *observations: tuple[Any, ...]) -> float:
    if isinstance(space, spaces.Discrete):
        return float(np.not_equal(*observations[1:]).mean())
    obs, ours, theirs = (
        np.array([spaces.flatten(space, x) for x in xs], float) for xs in observations
    )
    change = np.sqrt(((ours - obs) ** 2).mean(0))
    moving = change > _STILL
    return float(np.sqrt((((theirs - ours)[:, moving] / change[moving]) ** 2).mean()))
