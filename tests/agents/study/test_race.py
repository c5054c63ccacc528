import numpy as np
import pytest
import torch

import agents
import tlenvs
from agents.core import envs
from agents.core.checkpoint import load_checkpoint, save_checkpoint
from agents.study.arms import plan_arms
from tlenvs import knowledge

BRIEF = {"steps": 600, "evaluations": 6, "episodes": 1, "entrants": ["finetune"]}


def race(pair, **settings):
    plan = plan_arms(tlenvs.pair(pair), "auto", **BRIEF | settings).transfer
    return plan.loop([0], torch.device("cpu"), 1)


def test_a_good_teacher_wins_and_a_misleading_one_loses():
    good = agents.transfer("TLRooms-init-v0", "auto", seeds=2, threads=1, **BRIEF | {"steps": 2000})
    assert good.runs["transfer"].picked == ("finetune", "finetune")
    assert good.transfer.steps[-1] == 2000
    backward = tlenvs.pair("TLHalfCheetah-reward-v0", variant="backward", max_episode_steps=30)
    misled = agents.transfer(backward, "auto", seeds=1, threads=1, **BRIEF | {"steps": 900})
    assert misled.runs["transfer"].picked == ("scratch",)
    assert misled.transfer.returns[0, -1] > misled.references["teacher"] / 2


def test_every_target_step_of_the_race_is_charged(monkeypatch):
    taken, step = [], envs.NativeEnvs.step
    monkeypatch.setattr(envs.NativeEnvs, "step", lambda e, a: taken.append(len(a)) or step(e, a))
    loop = race("TLRooms-layout-v0", evaluations=0, race_share=0.2)
    before_the_winner = [sum(taken) for _ in loop.run() if len(loop.scores) == 2]
    assert before_the_winner[0] - 1 == 600 // 5
    assert sum(taken) == loop.target_steps == 600


def test_a_race_resumes_at_any_stage(tmp_path):
    unbroken = race("TLRooms-layout-v0")
    for tick, _ in enumerate(unbroken.run()):
        if tick in (5, 30, 200):
            save_checkpoint(unbroken, tmp_path / str(tick))
    for tick in (5, 30, 200):
        resumed = race("TLRooms-layout-v0")
        load_checkpoint(resumed, tmp_path / str(tick))
        list(resumed.run())
        assert len(resumed.returns) == 7
        assert np.array_equal(resumed.returns, unbroken.returns)
        assert torch.equal(resumed.phase.agent.model.weights, unbroken.phase.agent.model.weights)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"race_share": 0.3}, "less than or equal to 0.2"),
        ({"steps": 10}, "no room for a race"),
        ({"entrants": ["kickstart"]}, "kickstart runs on"),
    ],
)
def test_refusals(settings, cause):
    with pytest.raises(ValueError, match=cause):
        race("TLRooms-layout-v0", **settings)


def test_the_race_is_charged_for_its_entrants_demonstrations():
    brief = {"steps": 600, "seeds": 1, "backbone": "q_learning", "evaluations": 1, "threads": 1}
    raced = agents.transfer("TLCartPole-gravity-v0", "auto", entrants=["lfds"], **brief)
    assert raced.runs["transfer"].source_steps == 10 * 500 + 500  # And the teacher's episode.


def decided(pair, steps, **settings):
    plan = plan_arms(pair, "auto", steps=steps, evaluations=0, **settings).transfer
    loop = plan.loop([0], torch.device("cpu"), 1)
    next(None for _ in loop.run() if len(loop.scores) == len(loop.loops))
    return loop


def test_steps_in_which_nobody_would_learn_go_to_the_probes():
    pair = tlenvs.pair("TLMountainCar-gravity-v0")
    short, long = (plan_arms(pair, "auto", steps=n).transfer for n in (4000, 20_000))
    assert short.describe()["entrants"] == ["finetune", "scratch"]
    assert (short.learning, short.probing) == (8, 292)
    assert long.describe()["entrants"] == ["finetune", "prq", "scratch"]


@pytest.mark.parametrize(("gain", "picked"), [(1e4, "finetune"), (0, "scratch")])
def test_a_teacher_that_pays_before_it_earns_is_kept_only_if_it_does_earn(gain, picked):
    """It pushes the car the way that it moves, or always to the right."""
    pair = tlenvs.pair("TLMountainCarContinuous-v0")
    network = knowledge.MLP([np.array([[0], [gain]]), np.array([[9.0]])], [[1.0], [0.0]], "tanh")
    policy = knowledge.DeterministicPolicy(network, center=[0], scale=[1], low=[-1], high=[1])
    teacher = tlenvs.Bundle(domain=pair.source, policy=policy)
    loop = decided(pair, 800, backbone="td3", knowledge=teacher)
    assert loop.scores[0] < loop.scores[1]
    assert loop.picked == [picked]
    assert loop.source_steps == len(loop.rehearsal) > loop.plan.probing


@pytest.mark.parametrize(("shift", "picked"), [("reward", "scratch"), ("init", "finetune")])
def test_the_starts_of_episodes_decide_where_rewards_are_dense(shift, picked):
    loop = decided(tlenvs.pair(f"TLHalfCheetah-{shift}-v0", level="medium"), 8000)
    assert not loop.saw_an_end
    assert loop.picked == [picked]


def test_the_teachers_episode_is_no_longer_than_the_targets():
    pair = tlenvs.pair("TLPendulum-v0", source={"id": "TLPendulum-v0", "max_episode_steps": 5000})
    assert len(decided(pair, 800).rehearsal) == 200
