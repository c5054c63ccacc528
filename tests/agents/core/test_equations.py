"""Each equation against a closed form, a plain loop or PyTorch's own version."""

import math

import numpy as np
import pytest
import torch
from tiny import aim
from torch import distributions as reference

from agents.backbones.dqn import double_q_value, soft_maximum
from agents.backbones.ppo import clipped_surrogate
from agents.backbones.sac import soft_value, temperature_loss
from agents.backbones.td3 import smoothed
from agents.backbones.trpo import conjugate_gradient
from agents.core.batch import Batch
from agents.core.distributions import ActionRange, Categorical, Gaussian, SquashedGaussian
from agents.core.encoder import Moments
from agents.core.optimizer import Adam
from agents.core.returns import advantages, n_step
from agents.core.stack import Stack
from agents.core.tasks import Task

t = torch.tensor


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@pytest.fixture
def stack():
    return Stack(Task.of(aim), [0, 1], 1, torch.device("cpu"))


def test_n_step_windows_stop_at_either_end_and_bootstrap_only_after_a_time_limit():
    flag = t([[[0.0, 0, 0], [0, 1, 0], [0, 0, 0]]])
    windows = Batch(
        reward=t([1.0, 2, 4]).expand(1, 3, 3),
        next_obs=t([[10.0], [20], [30]]).expand(1, 3, 3, 1),
        terminated=flag,
        truncated=flag.roll(1, 1),
    )
    found = n_step(windows, gamma=0.5)
    assert found.reward.tolist() == [[3, 2, 2]]
    assert found.discount.tolist() == [[0.125, 0, 0.25]]
    assert found.next_obs.flatten().tolist() == [30, 20, 20]
    with_features = windows.replace(reward=windows.reward[..., None] * t([1.0, -1]))
    assert n_step(with_features, gamma=0.5).reward.tolist() == [[[3, -3], [2, -2], [2, -2]]]


def test_advantages_equal_the_backward_recursion():
    reward, value, next_value, first, second = normal(5, 2, 37, 3)
    steps = Batch(reward=reward, terminated=(first > 1).float(), truncated=(second > 1).float())
    wanted, carried = torch.zeros_like(reward), 0
    for time in reversed(range(37)):
        alive = 1 - steps.terminated[:, time]
        error = reward[:, time] + 0.9 * alive * next_value[:, time] - value[:, time]
        wanted[:, time] = carried = error + 0.72 * alive * (1 - steps.truncated[:, time]) * carried
    assert torch.allclose(advantages(steps, value, next_value, 0.9, 0.8), wanted, atol=1e-5)


def test_clipped_surrogate_has_the_papers_value_and_gradient():
    log_ratio, advantage = (0.4 * normal(200)).requires_grad_(), normal(200, seed=1)
    ratio = log_ratio.exp()
    wanted = -torch.minimum(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage)
    found = clipped_surrogate(log_ratio, advantage, 0.2)
    assert torch.allclose(found, wanted)
    assert torch.allclose(*(torch.autograd.grad(x.sum(), log_ratio)[0] for x in (found, wanted)))


def test_value_targets():
    assert double_q_value(online=t([1.0, 5]), target=t([9.0, 2])) == 2
    assert soft_maximum(t([0, 0.5 * math.log(3)]), 0.5) == pytest.approx(0.5 * math.log(4))
    assert soft_value(t([[[3.0], [7]]]), log_prob=t([[-2.0]]), temperature=t([[0.5]])) == 4
    assert smoothed(t([0.0, 0, 0.9]), t([1.0, -9, 1]), 0.2, 0.5).tolist() == pytest.approx(
        [0.2, -0.5, 1]
    )


def test_temperature_rises_while_entropy_is_below_its_target():
    log_temperature = torch.zeros(2, requires_grad=True)
    temperature_loss(log_temperature, t([3.0, -1]), target_entropy=-1).sum().backward()
    assert log_temperature.grad.tolist() == [-2, 2]


def test_conjugate_gradient_solves_each_seeds_system():
    roots, right = normal(2, 4, 4).double(), normal(2, 4, seed=1).double()
    matrices = roots @ roots.mT + torch.eye(4)
    found = conjugate_gradient(lambda x: (matrices @ x[..., None])[..., 0], right, 4)
    assert torch.allclose(found, torch.linalg.solve(matrices, right))


def test_gaussians_match_pytorchs(stack):
    (mean, log_std, noise, other), span = 0.5 * normal(4, 6, 1), ActionRange(stack)
    ours, theirs = Gaussian(mean, log_std, span), reference.Normal(mean, log_std.exp())
    choice = ours.sample(noise)
    assert torch.allclose(choice, 2 * (mean + log_std.exp() * noise))
    assert torch.allclose(ours.log_prob(choice), theirs.log_prob(choice / 2)[:, 0])
    assert torch.allclose(ours.entropy(), theirs.entropy()[:, 0])
    divergence = reference.kl_divergence(reference.Normal(other, noise.exp()), theirs)
    assert torch.allclose(
        ours.divergence_from(Gaussian(other, noise, span)), divergence[:, 0], atol=1e-6
    )
    squashed = SquashedGaussian(mean, log_std, span)
    action, log_prob = squashed.sample(noise)
    wanted = reference.TransformedDistribution(theirs, reference.TanhTransform()).log_prob(
        action / 2
    )
    assert torch.allclose(log_prob, wanted[:, 0], atol=1e-3)
    assert torch.allclose(squashed.cross_entropy(action), -wanted[:, 0], atol=1e-3)


def test_categorical_matches_pytorchs_and_draws_its_probabilities():
    logits, other = normal(2, 3)
    ours, theirs = Categorical(logits), reference.Categorical(logits=logits)
    assert torch.allclose(ours.entropy(), theirs.entropy())
    divergence = reference.kl_divergence(reference.Categorical(logits=other), theirs)
    assert torch.allclose(ours.divergence_from(Categorical(other)), divergence)
    drawn = ours.sample(t(np.random.default_rng(0).random((20_000, 3)))).long().flatten()
    assert torch.allclose(drawn.bincount() / 20_000, theirs.probs, atol=0.01)


def test_moments_equal_those_of_all_the_rows(stack):
    rows, moments = 5 + 3 * normal(2, 30, 4).double(), Moments(stack, 4)
    for part in rows.split([1, 9, 20], dim=1):
        moments.add(part)
    assert torch.allclose(moments.mean[:, 0], rows.mean(1))
    assert torch.allclose(moments.variance[:, 0], rows.var(1, correction=0))


def test_adam_treats_each_seed_as_pytorch_treats_it_alone():
    start, scales = normal(2, 5), t([[0.1], [10.0]])
    stacked = [torch.nn.Parameter(part.clone()) for part in start.split([2, 3], dim=1)]
    adam = Adam(stacked, 0.1, max_grad_norm=1.0)
    for _ in range(5):
        adam.descend((scales * torch.cat(stacked, 1) ** 4).sum(1))
    for seed in range(2):
        alone = torch.nn.Parameter(start[seed].clone())
        theirs = torch.optim.Adam([alone], 0.1)
        for _ in range(5):
            theirs.zero_grad()
            (scales[seed] * alone**4).sum().backward()
            torch.nn.utils.clip_grad_norm_([alone], 1.0)
            theirs.step()
        assert torch.allclose(torch.cat(stacked, 1)[seed], alone, atol=1e-6)


def test_freezing_holds_against_momentum_and_ends_when_told():
    held, free = torch.nn.Parameter(torch.ones(1, 2)), torch.nn.Parameter(torch.ones(1, 2))
    adam, moved = Adam([held, free], 0.1), []
    for step in range(4):
        if step == 1:
            adam.freeze([held], steps=3)
        before = adam.weights.clone()
        adam.descend((held + free).sum(1))
        moved.append((adam.weights != before)[0, ::2].tolist())
    assert moved == [[True, True], [False, True], [False, True], [True, True]]
