"""distill_student, kl_prior and distral, which charge for the policy at each state."""

import math

import numpy as np
import pytest
import torch
from policy_cases import (
    CART_POLE,
    always_output,
    cart_pole_teacher,
    chase,
    loop_for,
    run_first_phase,
    run_of,
    steps_of,
)
from tiny import finish

import tlenvs
from agents.core.batch import Batch
from agents.core.layers import assign
from agents.core.optimizer import gradient
from agents.core.returns import n_step

pytestmark = pytest.mark.filterwarnings("ignore:.*before its first update")

TEACHER = torch.tensor(np.random.default_rng(0).dirichlet(np.ones(4), 5)).float()[None]


def tree_gradients(distillation):
    """The expected update, and the gradient of the expected total cost.

    In the tree, action a leads from state 0 to state 1 + a, where any action ends the episode.
    """
    settings = {"distillation": distillation, "gamma": 1}
    agent = loop_for("TLRooms-v0", "distill_student", "a2c", **settings).phase.agent
    actor, encode, terms = agent.model.actor, agent.model.encode, agent.steps["actor"].terms
    actor.net.layers[-1].weight.detach().mul_(300)
    states, weights = torch.arange(5.0).view(1, 5, 1), list(actor.parameters())
    pi = actor(encode(states)).logits.softmax(-1)
    reverse = distillation == "expected_entropy"
    advice = TEACHER.log() if reverse else TEACHER
    cost = -(pi * TEACHER.log() if reverse else TEACHER * pi.log()).sum(-1)
    visits = torch.cat([torch.ones(1, 1), pi[:, 0]], 1)
    true = gradient((visits * cost).sum(), weights)

    loss = terms["distillation"](Batch(policy=actor(encode(states)), advice=advice))
    total = (visits.detach() * loss).sum()
    if "policy" in terms:
        first = steps_of(reward=[7] * 4, terminated=[0] * 4, choice=[[0], [1], [2], [3]])
        first = first.replace(next_obs=states[:, 1:], next_advice=advice[:, 1:])
        with torch.no_grad():
            first = agent.relabel(first)
        first = first.replace(policy=actor(encode(0 * states[:, 1:])), advantage=first.reward)
        total = total + (pi[:, 0].detach() * terms["policy"](first)).sum()
    return gradient(total, weights), true


@pytest.mark.parametrize("distillation", ["n_distill", "expected_entropy"])
def test_with_the_cost_ahead_the_update_is_the_gradient_of_the_total_cost(distillation):
    assert torch.allclose(*tree_gradients(distillation), atol=1e-5)


def test_the_plain_update_is_not_that_gradient():
    assert not torch.allclose(*tree_gradients("on_policy"), atol=1e-2)


@pytest.mark.parametrize(
    ("method", "backbone", "settings"),
    [
        ("distill_student", "sac", {}),
        ("distill_student", "td3", {}),
        ("distill_student", "ppo", {"distillation": "n_distill"}),
        ("kl_prior", "sac", {"kl_weight": 100, "teacher_spread": 0.05}),
    ],
)
def test_a_continuous_student_comes_to_act_as_the_teacher(method, backbone, settings):
    pair = tlenvs.pair("TLPendulum-gravity-v0")
    teacher = tlenvs.Bundle(domain=pair.source, policy=lambda obs: obs[1:2])
    loop = finish(loop_for(pair, method, backbone, teacher, 1600, learning_rate=0.01, **settings))
    agent = loop.phase.agent
    obs = agent.data.latest(16).obs
    assert (agent.model.exploit(obs) - obs[..., 1:2]).abs().mean() < 0.15


def both_actions(agent, rewards):
    """A step that ends the episode for each of CartPole's actions, with the annotations."""
    batch = steps_of(reward=rewards, action=[[0], [1]], terminated=[1, 1], truncated=[0, 0])
    batch = batch.replace(obs=torch.zeros(1, 2, 4), next_obs=torch.zeros(1, 2, 4))
    asked = Batch(obs=np.zeros((2, 4)), next_obs=np.zeros((2, 4)))
    notes = {name: note.compute(asked).tolist() for name, note in agent.annotations.items()}
    return batch.replace(**vars(steps_of(**notes)))


def learned_soft_policy(agent, rewards):
    """The policy that soft Q-learning acts by once it has met its targets."""
    with torch.no_grad():
        windows = agent.relabel(both_actions(agent, rewards).map(lambda field: field[:, :, None]))
        batch = agent.model.with_features(n_step(windows, agent.gamma))
        always_output(agent.model.net, agent.steps["critic"].prepare(batch).wanted[0].tolist())
        return agent.behaviour.policy(batch.obs).logits.softmax(-1)[0, 0].tolist()


def test_soft_q_weighs_the_teacher_by_the_exponential_of_the_return():
    teacher = cart_pole_teacher(probabilities=[0.8, 0.2])
    settings = {"kl_weight": 0.3, "teacher_floor": 1e-9, "n_step": 1}
    agent = loop_for(CART_POLE, "kl_prior", "soft_q", teacher, **settings).phase.agent
    assert learned_soft_policy(agent, [0, 0]) == pytest.approx([0.8, 0.2])
    assert learned_soft_policy(agent, [0, 0.3 * math.log(4)]) == pytest.approx([0.5, 0.5])


def test_a_sure_teacher_rules_no_action_out():
    teacher = tlenvs.Bundle(domain="TLCartPole-v0", policy=lambda obs: 0)
    agent = loop_for(CART_POLE, "kl_prior", "soft_q", teacher, n_step=1).phase.agent
    assert learned_soft_policy(agent, [0, 0]) == pytest.approx([0.975, 0.025])


@pytest.mark.parametrize("backbone", ["a2c", "ppo"])
def test_a_policy_gradient_rests_at_the_same_policy_whatever_its_units(backbone):
    teacher = cart_pole_teacher(probabilities=[0.8, 0.2])
    settings = {"kl_weight": 0.3, "teacher_floor": 1e-9}
    agent = loop_for(CART_POLE, "kl_prior", backbone, teacher, **settings).phase.agent
    model, terms = agent.model, agent.steps["actor"].terms
    always_output(model.actor.net, [0, 0])
    assign(model.critic.scale, 5.0)
    batch = both_actions(agent, [0, 0.3 * math.log(4)])
    batch = model.with_policy(model.with_features(batch)).replace(
        choice=batch.action, advantage=batch.reward / 5, old_log_prob=math.log(0.5)
    )
    bias = [model.actor.net.layers[-1].bias]
    reward, prior = (
        gradient(terms[n](batch), bias, retain_graph=True) for n in ("policy", "prior")
    )
    assert reward.abs().min() > 0.01
    assert torch.allclose(reward, -prior, atol=1e-5)


def test_a_distral_policy_weighs_a_power_of_the_prior():
    settings = {"prior_weight": 0.5, "kl_weight": 1, "n_step": 1}
    for phase in loop_for(CART_POLE, "distral", "soft_q", **settings).phases:
        agent = getattr(phase.agent, "members", [phase.agent])[0]
        always_output(agent.prior.net, np.log([0.8, 0.2]))
        assert learned_soft_policy(agent, [0, math.log(2)]) == pytest.approx([0.5, 0.5])


def test_the_prior_is_the_discounted_likeliest_of_all_tasks_and_starts_the_target():
    sources = [{"id": "TLRooms-v0", "goal": [1, 1]}, {"id": "TLRooms-v0", "goal": [9, 1]}]
    pair = tlenvs.pair("TLRooms-v0", source=[tlenvs.domain(**source) for source in sources])
    settings = {"source_steps": 1600, "learning_rate": 1e-9, "prior_rate": 0.02, "steps": 2}
    loop = loop_for(pair, "distral", "soft_q", prior_weight=1, **settings)
    team = loop.phase.agent
    for member, action in zip(team.members, (0, 3), strict=True):
        always_output(member.model.net, 9 * np.eye(4)[action])
    run_first_phase(loop)
    for task, member in enumerate(team.members):
        steps = member.data.latest(100)
        assert steps.task.unique().tolist() == [task]
        assert steps.action.unique().tolist() == [3 * task]
    obs = team.data.common.everything().obs.flatten(1, 2)
    started = finish(loop).phase.agent.behaviour.policy(obs).logits.softmax(-1)
    prior = team.members[0].prior
    assert torch.allclose(started, prior.q(prior.encode(obs)).softmax(-1), atol=1e-4)
    assert started.mean((0, 1)).tolist() == pytest.approx([0.5, 0, 0, 0.5], abs=0.1)

    always_output(prior.net, [0] * 4)
    batch = steps_of(obs=[[0], [0]], action=[[0], [0]], time=[0, 10])
    losses = team.steps["prior"].terms["likelihood"](batch)
    assert losses[0].tolist() == pytest.approx([math.log(4), 0.99**10 * math.log(4)])


def test_the_prior_is_reused_and_joint_steps_are_charged_to_their_side():
    first = run_of("RoomsLibrary", "distral", "soft_q", source_steps=100)
    again = run_of("RoomsLibrary", "distral", "soft_q", first.bundle())
    assert (first.source_steps, again.source_steps) == (300, 0)
    cells = np.arange(121)
    assert again.bundle().policy.probabilities(cells) == pytest.approx(
        first.bundle().policy.probabilities(cells)
    )
    assert run_of("RoomsLibrary", "distral", "soft_q", joint=True, steps=10).source_steps == 30


def test_sac_pays_the_divergence_at_every_state_of_an_n_step_window():
    """The policy is its prior, so only the state whose bonus SAC adds itself is charged."""
    teacher = tlenvs.Bundle(domain="TLPendulum-v0", policy=lambda obs: [0.0])
    settings = {"kl_weight": 1, "teacher_spread": 0.01, "n_step": 3, "gamma": 1}
    agent = loop_for("TLPendulum-v0", "kl_prior", "sac", teacher, **settings).phase.agent
    always_output(agent.model.actor.net, [0, math.log(0.01)])
    zeros = [[0] * 3] * 2
    windows = steps_of(reward=zeros, terminated=zeros, truncated=[[0, 0, 0], [0, 1, 0]]).replace(
        next_obs=torch.zeros(1, 2, 3, 3), next_advice=torch.zeros(1, 2, 3, 1)
    )
    entropy = math.log(0.01 * math.sqrt(2 * math.pi * math.e))
    rewards = n_step(agent.relabel(windows), 1).reward
    assert rewards[0].tolist() == pytest.approx([-entropy] * 2, abs=1e-3)


def test_a_joint_prior_is_normalised_on_what_only_the_target_varies():
    team = finish(loop_for(chase(), "distral", "sac", joint=True, steps=64)).phase.agent
    assert team.members[0].prior.encoder.std.min() > 0.5
