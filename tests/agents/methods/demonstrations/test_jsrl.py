"""The guide's share of each episode, as the replay buffer recorded it."""

import numpy as np
from tiny import finish, loop_of, quick

import tlenvs
from agents.study.arms import plan_arms


def episodes_of(pair, backbone, steps, **settings):
    """Each whole episode's `guided` flags and actions."""
    frozen = quick(backbone, envs=1, learning_starts=steps, stage_episodes=2) | settings
    plan = plan_arms(pair, "jsrl", steps=steps, backbone=backbone, evaluations=1, **frozen).transfer
    loop = finish(loop_of(plan))
    stored = loop.phase.agent.data.everything().map(lambda field: field[0, :, 0].numpy())
    starts = np.flatnonzero(stored.time == 0)[1:]
    return np.split(stored.guided, starts)[:-1], np.split(stored.action, starts)[:-1], loop


def lock(length):
    domain = {"id": "TLLock-v0", "length": length}
    return tlenvs.pair(domain, source=domain)


def test_the_guide_withdraws_while_returns_hold():
    pair = tlenvs.pair("TLReach-v0", max_episode_steps=6)  # Nobody is paid.
    guided, actions, _ = episodes_of(pair, "sac", 55, stages=2, guide_until=None)
    assert [flags.tolist() for flags in guided] == [
        [1] * h + [0] * (6 - h) for h in (6, 6, 3, 3, 0, 0, 0, 0, 0)
    ]
    for flags, taken in zip(guided, actions, strict=True):
        assert np.array_equal(taken.max(1) == 1, flags)  # The guide goes flat out.


def test_failure_holds_the_guide_and_curves_show_the_learner_alone():
    guided, _, loop = episodes_of(lock(30), "dqn", 300, stages=2, guide_until=None)
    assert [flags.sum() for flags in guided] == [30, 30] + [15] * (len(guided) - 2)
    assert len(guided) > 10
    assert not np.any(loop.returns)


def test_the_guide_is_gone_by_its_deadline():
    guided, _, _ = episodes_of(lock(30), "dqn", 300, stages=2, guide_until=0.5)
    flags = np.concatenate(guided)
    assert flags[60:75].all()
    assert not flags[152:].any()


def test_the_deadline_holds_within_an_episode():
    _, _, loop = episodes_of(tlenvs.pair("TLPendulum-v0"), "sac", 40, guide_until=0.5)
    assert loop.phase.agent.data.everything().guided.sum() == 21


def test_without_a_curriculum_every_stage_comes_up():
    settings = {"stages": 3, "curriculum": False, "guide_until": None}
    guided, _, _ = episodes_of(lock(30), "dqn", 400, **settings)
    assert {flags.sum() for flags in guided[2:]} == {0, 10, 20}
