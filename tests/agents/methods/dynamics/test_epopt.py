import numpy as np
import pytest
import torch
from tiny import finish, loop_of, quick, weights

import tlenvs
from agents.methods.dynamics.epopt import randomized, worst_episodes
from agents.study.arms import plan_arms
from agents.study.jobs import Job

PAIR = tlenvs.pair(
    "TLLinearSystem-gear-v0", source={"id": "TLLinearSystem-v0", "max_episode_steps": 4}
)


def plan_for(pair=PAIR, **changes):
    settings = (
        quick(
            "ppo",
            scale_rewards=False,
            source_steps=64,
            ranked_envs=10,
            worst_share=0.2,
            anneal=False,
        )
        | changes
    )
    return plan_arms(pair, "epopt", backbone="ppo", steps=2, evaluations=0, **settings).transfer


def test_the_update_sees_the_two_worst_of_ten_episodes_whole():
    loop = finish(loop_of(plan_for()))
    assert [(phase.name, phase.source_cost) for phase in loop.phases] == [
        ("all episodes", 32),
        ("worst episodes", 40),
        ("target", 0),
    ]
    robust = loop.phases[1].agent
    rewards = robust.data.everything().reward[0]
    worst = rewards[:, rewards.sum(0).argsort()[:2]]
    learned = robust.learners["rollouts"].whole().reward[0]
    assert sorted(learned.tolist()) == sorted(worst.ravel().tolist() * 5)


def test_episodes_are_ranked_by_their_whole_return_and_unfinished_ones_not_at_all():
    earned = torch.tensor([[[5.0, 0], [6, 1], [-9, 3], [-20, 4]]])
    ended = torch.tensor([[[0.0, 0], [1, 1], [0, 0], [0, 1]]])
    assert worst_episodes(earned, ended, 0.3)[0].T.tolist() == [[0, 0, 0, 0], [1, 1, 0, 0]]
    assert worst_episodes(earned, ended, 0.6)[0].T.tolist() == [[0, 0, 0, 0], [1, 1, 1, 1]]


def test_each_source_episode_has_its_own_physics():
    loop = finish(loop_of(plan_for(spread=3)))
    steps = loop.phases[1].agent.data.everything()
    gains = ((steps.next_obs[..., 1] - 1.05 * steps.obs[..., 1]) / steps.action[..., 0])[0]
    np.testing.assert_allclose(gains, gains[:1].expand_as(gains), rtol=1e-2)
    assert 0.1 / 3 < gains.min() < gains.max() / 2 < 0.3 / 2


def test_a_source_that_draws_its_own_physics_is_left_alone():
    source = tlenvs.domain("TLCartPole-random-v0")
    assert randomized(source, None, 2) == source


def test_a_source_that_draws_only_its_noise_gets_physics_drawn():
    source = tlenvs.domain("TLCartPole-v0", shifts=[{"noise": {"std": {"uniform": [0, 0.1]}}}])
    assert "mass" in [shift.family for shift in randomized(source, None, 2).shifts]


@pytest.mark.parametrize("worst_share", [0.2, 1])
def test_the_source_policy_reaches_the_target_and_is_reused(worst_share):
    plan = plan_for(worst_share=worst_share)
    loop = finish(loop_of(plan))
    assert not torch.equal(weights(loop), weights(loop_of(plan)))
    bundle = Job(plan, (0,), torch.device("cpu"), 1).outcome_of(loop).bundles[0]
    again = finish(loop_of(plan_for(knowledge=bundle), [7]))
    assert [phase.name for phase in again.phases] == ["target"]
    assert torch.equal(weights(again), weights(loop))


def test_a_source_without_physics_is_refused():
    with pytest.raises(ValueError, match="give the source a distribution"):
        plan_for(tlenvs.pair("TLRooms-slip-v0"))
