"""Returns, advantages and their targets. Rewards and values may have a trailing feature axis."""

import torch
from torch import Tensor

from agents.core.batch import Batch


def spread(flags: Tensor, like: Tensor) -> Tensor:
    """Give per-step numbers the feature axis of `like`, if it has one."""
    return flags if flags.dim() == like.dim() else flags[..., None]


def td_target(reward: Tensor, discount: Tensor, next_value: Tensor) -> Tensor:
    """r + discount · V(s′) (Sutton 1988). The discount is zero after a termination."""
    return reward + spread(discount, next_value) * next_value


def n_step(windows: Batch, gamma: float) -> Batch:
    """Collapse `[seeds, batch, n]` windows of consecutive steps into n-step transitions.

    A window stops at its episode's end. The result has the first step's fields, the summed
    `reward`, the last step's `next_obs`, and the `discount` of the value there.
    """
    first = windows.map(lambda field: field[:, :, 0])
    reward, next_obs = first.reward, first.next_obs
    discount = gamma * (1 - first.terminated)
    going = (1 - first.terminated) * (1 - first.truncated)
    for offset in range(1, windows.reward.shape[2]):
        step = windows.map(lambda field, offset=offset: field[:, :, offset])  # type: ignore[misc]
        inside = going > 0
        reward = torch.where(
            spread(inside, reward), td_target(reward, discount, step.reward), reward
        )
        next_obs = torch.where(inside[..., None], step.next_obs, next_obs)
        discount = torch.where(inside, discount * gamma * (1 - step.terminated), discount)
        going = going * (1 - step.terminated) * (1 - step.truncated)
    return first.replace(reward=reward, next_obs=next_obs, discount=discount)


def discounted_sums(values: Tensor, discounts: Tensor) -> Tensor:
    """y[t] = values[t] + discounts[t] · y[t+1] along axis 1, in log2(T) passes."""
    sums, discounts = values.clone(), spread(discounts, values).clone()
    reach = 1
    while reach < values.shape[1]:
        sums[:, :-reach] += discounts[:, :-reach] * sums[:, reach:]
        discounts[:, :-reach] = discounts[:, :-reach] * discounts[:, reach:]
        reach *= 2
    return sums


def advantages(steps: Batch, value: Tensor, next_value: Tensor, gamma: float, lam: float) -> Tensor:
    """Generalised advantage estimates (Schulman et al. 2016) of `[seeds, time, envs]` steps.

    A time limit cuts the sum, but keeps the value of the true last observation.
    """
    discount = gamma * (1 - steps.terminated)
    errors = td_target(steps.reward, discount, next_value) - value
    return discounted_sums(errors, discount * lam * (1 - steps.truncated))
