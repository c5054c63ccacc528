"""DARC and PAR."""

import math

import numpy as np
import pytest
import torch
from tiny import finish, loop_of, quick

import tlenvs
from agents.core.batch import Batch
from agents.study.arms import plan_arms

WEAK = tlenvs.pair("TLLinearSystem-gear-v0", scale=0.05)


def loop_for(pair, method, backbone, steps, **settings):
    plan = plan_arms(pair, method, backbone=backbone, steps=steps, evaluations=0, **settings)
    return loop_of(plan.transfer)


def collected(pair, method, steps, **settings):
    """An agent that has acted at random, and trained all but its backbone."""
    loop = loop_for(pair, method, "sac", steps, **quick("sac", train_every=10**6, **settings))
    return finish(loop).phase.agent


def correction(agent, steps):
    with torch.no_grad():
        return agent.relabel(steps).reward - steps.reward


def lock_steps(state, following, task):
    columns = {"obs": state, "action": 0 * state, "next_obs": following}
    fields = {
        name: torch.tensor(column).view(1, 1, -1, 1).float() for name, column in columns.items()
    }
    zeros = torch.zeros(1, 1, len(state))
    return Batch(**fields, reward=zeros, terminated=zeros, task=zeros + task)


@pytest.mark.parametrize("target_visits", [10, 1000])
def test_darc_adds_the_log_ratio_of_chances_whatever_the_visits(target_visits):
    loop = loop_for(tlenvs.pair("TLLock-slip-v0"), "darc", "dqn", 10, agreement_prior=1e-6)
    agent = loop.phase.agent
    for task, visits, chance in ((0, 100, 0.8), (1, target_visits, 0.2)):
        steps = lock_steps(np.zeros(visits), 1 * (np.arange(visits) < chance * visits), task)
        agent.data.latest = lambda slots, steps=steps: steps
        agent.learners["classifiers"].learn()
    asked = lock_steps(np.array([0, 0, 5]), np.array([1, 0, 6]), 0)
    assert not correction(agent, asked).any(), "the warm-up has no correction"
    loop.stack.clock.progress.fill_(0.5)
    np.testing.assert_allclose(
        correction(agent, asked).ravel(), [-math.log(4), math.log(4), 0], 1e-4
    )


def test_darc_networks_charge_the_source_steps_that_the_target_would_not_take():
    settings = {"source_ratio": 2, "classifier_rate": 0.01, "dynamics_hidden": [32]}
    agent = collected(WEAK, "darc", 400, **settings)
    steps = agent.data.everything().map(lambda field: field[:, :, :2])
    free, push = steps.next_obs.abs().amax(-1) < 10, steps.action[..., 0].abs()
    added = correction(agent, steps)
    assert added[free & (push > 4)].mean() < -1
    assert added[free & (push < 1)].mean() > -0.5


def test_darc_networks_charge_source_steps_little_for_where_the_target_happens_to_go():
    """The dynamics are equal, and the first steps of an episode tell the domains apart."""
    source = {"id": "TLLinearSystem-v0", "max_episode_steps": 1}
    pair = tlenvs.pair(source | {"shifts": [{"init": {"spread": 5}}]}, source=source)
    agent = collected(pair, "darc", 300, source_ratio=1, classifier_rate=0.01)
    steps = agent.data.everything().map(lambda field: field[:, :, :1])
    classifiers = agent.classifiers
    of_pair = classifiers.of_pair(torch.cat(classifiers.scales.pairs(steps.obs, steps.action), -1))
    assert correction(agent, steps).abs().mean() < -of_pair.mean() / 3


def test_darc_avoids_a_wall_that_only_the_target_has():
    room = {"id": "TLRooms-v0", "goal": [0, 2], "start": [0, 0], "max_episode_steps": 20}
    pair = tlenvs.pair(room | {"layout": ".#. ..."}, source=room | {"layout": "... ..."})

    def first_move(weight):
        loop = loop_for(pair, "darc", "fqi", 150, train_every=30, correction_weight=weight)
        return finish(loop).phase.agent.model.export(0)["policy"](0)

    assert [pair.target.action_names[first_move(weight)] for weight in (1, 0)] == ["down", "right"]


@pytest.mark.parametrize(("method", "target_rows"), [("darc", 0), ("par", 8)])
def test_batches_and_costs_follow_the_ratio(method, target_rows):
    loop = finish(loop_for(WEAK, method, "sac", 20, **quick("sac", train_every=10**6)))
    assert (loop.target_steps, loop.phase.source_cost) == (20, 200)
    batch = loop.phase.agent.learners["backbone"].sample()
    assert batch.task[0].tolist() == [0] * (16 - target_rows) + [1] * target_rows
    pushed = batch.next_obs[..., 1] - 1.05 * batch.obs[..., 1]
    wanted = batch.action[..., 0] * torch.where(batch.task > 0, 0.005, 0.1)
    free = batch.next_obs[..., 1].abs() < 10
    np.testing.assert_allclose(pushed[free], wanted[free], atol=1e-5)


def test_par_subtracts_the_mean_squared_error_from_source_rewards_alone():
    agent = collected(WEAK, "par", 4, latent_size=2, penalty_weight=0.5)
    for net, output in ((agent.encoders.of_state, [3.0, -3]), (agent.encoders.of_pair, [2.0, 0])):
        net.layers[-1].weight.detach().zero_()
        net.layers[-1].bias.detach().copy_(torch.tensor(output))
    steps = agent.data.everything()
    np.testing.assert_allclose(correction(agent, steps), -0.5 * (1 - steps.task), atol=1e-4)


def test_par_fits_its_encoders_to_the_target_alone():
    agent = collected(WEAK, "par", 100, source_ratio=1, encoder_every=1, encoder_rate=5e-3)
    learner = agent.learners["encoders"]
    assert learner.sample().task.all()
    untrained = collected(WEAK, "par", 100, source_ratio=1, encoder_every=1000)
    errors = [each.encoders(each.encoders.sampler.steps()).mean() for each in (agent, untrained)]
    assert errors[0] < errors[1] / 4


@pytest.mark.parametrize(
    ("pair", "method", "settings", "message"),
    [
        ("TLPendulum-reward-v0", "darc", {}, "give the source its reward"),
        ("TLPuddles-layout-v0", "darc", {}, "which differ by puddles"),
        ("MountainCarTo3D", "par", {}, "target's robot"),
        ("TLRooms-layout-v0", "par", {}, "use darc"),
        ("TLCartPole-mass-v0", "darc", {"backbone": "fqi"}, "must be Discrete"),
        ("TLRoomsPixels-layout-v0", "darc", {}, "images"),
        ("TLPendulum-mass-v0", "par", {"priority_exponent": 0.5}, "priority_exponent=0"),
    ],
)
def test_refusals(pair, method, settings, message):
    with pytest.raises(ValueError, match=message):
        loop_of(plan_arms(tlenvs.pair(pair), method, steps=10, **settings).transfer)
