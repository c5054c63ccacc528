"""distill_teacher, distill_hper and actor_mimic, which train a student in the sources."""

import math

import numpy as np
import pytest
import torch
from policy_cases import (
    CART_POLE,
    always_output,
    cart_pole_teacher,
    constant_network,
    loop_for,
    run_first_phase,
    run_of,
)
from tiny import finish

import tlenvs
from agents.core.batch import Batch
from agents.core.layers import assign, to_numpy
from agents.methods.policy._student import tempered_advice
from tlenvs import knowledge

pytestmark = pytest.mark.filterwarnings("ignore:.*before its first update")

BRIEF = {"distill_steps": 200, "distill_updates": 150, "distill_rate": 0.02}
THREE_TO_ONE = [0.01 * math.log(3), 0]
UPRIGHT = np.zeros(4, np.float32)


def first_losses(agent):
    update = agent.learners["backbone"]
    step = update.steps["student"]
    batch = step.prepare(update.sample())
    return {name: term(batch).mean().item() for name, term in step.terms.items()}


def test_the_loss_is_the_divergence_from_the_sharpened_teacher():
    teacher = cart_pole_teacher(q=THREE_TO_ONE)
    room = loop_for(CART_POLE, "distill_teacher", "dqn", teacher, **BRIEF).phase.agent
    always_output(room.model.net, [0, 0])
    assert first_losses(room) == {"divergence": pytest.approx(0.1308, abs=1e-4)}


@pytest.mark.parametrize("backbone", ["ppo", "soft_q"])
def test_the_target_starts_with_the_sharpened_policy(backbone):
    run = run_of(CART_POLE, "distill_teacher", backbone, cart_pole_teacher(q=THREE_TO_ONE), **BRIEF)
    assert run.bundle().policy.probabilities(UPRIGHT) == pytest.approx([0.75, 0.25], abs=0.03)
    assert run.source_steps == 200


def test_each_teacher_has_a_head_on_one_trunk_and_the_students_are_reused():
    teachers = [cart_pole_teacher(q=q) for q in ([1, 0], [0, 1])]
    room = loop_for(CART_POLE, "distill_teacher", "dqn", teachers, **BRIEF).phase.agent
    left, right = (student.net.layers for student in room.students)
    assert [a is b for a, b in zip(left, right, strict=True)] == [True, True, False]
    first = run_of(CART_POLE, "distill_teacher", "dqn", teachers, **BRIEF)
    again = run_of(CART_POLE, "distill_teacher", "dqn", [*teachers, first.bundle()], head=1)
    assert (first.bundle().policy(UPRIGHT), again.bundle().policy(UPRIGHT)) == (0, 1)
    assert (first.source_steps, again.source_steps) == (400, 0)
    with pytest.raises(ValueError, match="count from 0 to 1"):
        run_of(CART_POLE, "distill_teacher", "dqn", teachers, head=2)


@pytest.mark.parametrize("method", ["distill_teacher", "distill_hper", "actor_mimic"])
def test_a_kept_student_serves_another_target_unless_it_would_mean_something_else(method):
    first = run_of(CART_POLE, method, "ppo", hidden=[64, 8], **BRIEF | {"distill_updates": 20})
    again = run_of("TLCartPole-mass-v0", method, "ppo", first.bundle(), hidden=[64, 8])
    obs = np.random.default_rng(0).normal(size=(5, 4)) / 10
    found, wanted = (run.bundle().policy.probabilities(obs) for run in (again, first))
    assert found == pytest.approx(wanted)
    assert again.source_steps == 0
    with pytest.raises(ValueError, match="another mapping"):
        run_of("CartPoleFlipped", method, "ppo", first.bundle(), hidden=[64, 8])


@pytest.mark.parametrize("method", ["distill_teacher", "actor_mimic"])
def test_a_continuous_student_takes_the_clipped_action_and_is_anchored_to_it(method):
    pair = tlenvs.pair("TLHalfCheetah-torque-v0", scale=0.5, joints=["*thigh"])
    teacher = tlenvs.Bundle(domain=pair.source, policy=lambda obs: np.full(6, 0.7))
    loop = finish(loop_for(pair, method, "sac", teacher, **BRIEF))
    agent = loop.phase.agent
    obs = loop.phases[0].agent.data.sample().obs.flatten(1, -2)
    actions = agent.model.exploit(obs)
    assert actions.mean((0, 1)).tolist() == pytest.approx([0.5, 0.7, 0.7] * 2, abs=0.05)
    always_output(agent.model.actor.net, [0] * 12)
    loop.stack.clock.progress.fill_(0.5)
    pull = agent.steps["actor"].terms["anchor"](Batch(obs=obs, policy=agent.model.actor(obs)))
    units = actions / torch.tensor([0.5, 1, 1] * 2)
    assert torch.allclose(pull, 1.5 * units.square().sum(-1) / (2 * 0.2**2))


@pytest.mark.parametrize(("backbone", "temperature"), [("dqn", 1), ("soft_q", 0.1)])
def test_a_q_network_is_anchored_to_the_students_choice(backbone, temperature):
    agent = loop_for(CART_POLE, "distill_teacher", backbone, **BRIEF).phases[-1].agent
    always_output(agent.student.net, np.log([0.75, 0.25]))
    agent.stack.clock.progress.fill_(0.5)
    q = temperature * torch.tensor([[[0.2, 0.8]]]).log()
    pull = agent.steps["critic"].terms["anchor"](Batch(obs=torch.zeros(1, 1, 4), q=q))
    assert pull.item() == pytest.approx(-1.5 * (0.75 * math.log(0.2) + 0.25 * math.log(0.8)))


def test_entries_that_the_source_never_varied_do_not_sway_the_student():
    pair = tlenvs.pair("TLCartPole-sensors-v0", level="easy")
    policy = run_of(pair, "distill_teacher", "ppo", **BRIEF).bundle().policy
    quiet, loud = np.zeros(8), np.r_[np.zeros(4), np.ones(4)]
    assert policy.probabilities(loud) == pytest.approx(policy.probabilities(quiet))


def hierarchical(**settings):
    """A classroom of 100 steps, whose teacher values about a tenth of them far above the rest."""
    expert = tlenvs.pair(CART_POLE).knowledge().original
    teacher = tlenvs.Bundle(
        domain=expert.domain,
        policy=expert.policy,
        value=knowledge.CallableValue(lambda obs: 1.0 * (np.arange(len(obs)) < 10), batched=True),
    )
    settings = {"distill_steps": 100, "partitions": 2, "teacher_features": False} | settings
    loop = loop_for(CART_POLE, "distill_hper", "dqn", teacher, **settings)
    return loop, loop.phase.agent.data


@pytest.mark.parametrize(("draw", "share"), [("uniform", 0.5), ("visits", 0.1)])
def test_a_rare_partition_gets_its_share_and_full_weights_restore_the_mean(draw, share):
    _, replay = hierarchical(partition_draw=draw, correction=1.0)
    assert replay.chance[0, :10].sum().item() == pytest.approx(share)
    batches = []
    for _ in range(100):
        batches.append(replay.sample())
        replay.noise.advance()
    rare, weight = (torch.cat([getattr(b, n) for b in batches]) for n in ("partition", "weight"))
    assert rare.mean().item() == pytest.approx(share, abs=0.02)
    assert (rare * weight).mean().item() == pytest.approx(0.1, abs=0.01)


def test_steps_are_ranked_within_their_partition_by_the_students_gradient():
    loop, replay = hierarchical(distill_updates=50, distill_rate=1e-9, rank_exponent=1)
    room = run_first_phase(loop)
    rows = replay.layout.fields(replay.table[None])
    gap = room.model.q(room.model.encode(rows.obs)).softmax(-1) - rows.advice
    assert torch.allclose(replay.priority, gap.abs().mean(-1), atol=1e-5)
    ranked = replay.chance[0, :10][replay.priority[0, :10].argsort(descending=True, stable=True)]
    harmonic = 1 / np.arange(1, 11)
    assert ranked.numpy() == pytest.approx(0.5 * harmonic / harmonic.sum())


def test_the_loss_is_weighted():
    loop, _ = hierarchical()
    update = loop.phase.agent.learners["backbone"]
    step = update.steps["student"]
    batches = step.prepare(update.sample())
    weighted, weight = step.terms["divergence"](batches), batches.own[0].weight
    batches.own[0].weight = 1.0
    assert weight.std() > 0.1
    assert torch.allclose(weighted, weight * step.terms["divergence"](batches))


def test_the_student_builds_on_the_teachers_frozen_features_across_a_mapping():
    pair = tlenvs.pair("TLCartPole-rotated-v0")
    run = run_of(pair, "distill_hper", "ppo", hidden=[64, 8], **BRIEF)
    student, teacher = run.bundle().policy, pair.knowledge().original.policy
    obs = pair.knowledge().record(steps=20).observations

    def features(policy, obs):
        return policy.normalizer(obs) @ policy.network.weights[0] + policy.network.biases[0]

    wanted = features(teacher, pair.mapping.obs_to_source(obs))
    assert features(student, obs) == pytest.approx(wanted, abs=1e-3)
    with pytest.raises(ValueError, match="teacher_features=False"):
        run_of(pair, "distill_hper", "ppo", hidden=[9, 8])


def test_mimicry_costs_the_cross_entropy_and_the_own_teachers_feature_error():
    source = tlenvs.domain("TLRooms-v0")
    teachers = [
        tlenvs.Bundle(domain=source, q=knowledge.DiscreteNetworkQ(constant_network(121, *given)))
        for given in (([3, 0, 0, 0], [1, 1]), ([0, 0, 0, 3], [0, 1, 1]))
    ]
    loop = loop_for("TLRooms-v0", "actor_mimic", "dqn", teachers, distill_steps=8)
    mimic = run_first_phase(loop)
    always_output(mimic.model.net, [0] * 4)
    for weights in mimic.regression.maps.parameters():
        assign(weights, 0.0)
    assert first_losses(mimic) == pytest.approx({"policy": math.log(4), "features": 0.02})
    steps = mimic.data.everything()
    assert torch.equal(steps.advice.argmax(-1), 3 * steps.task.long())
    assert steps.advice.max().item() == pytest.approx(math.exp(3) / (math.exp(3) + 3))


def test_the_mimic_plays_its_own_actions_and_hands_on_its_trunk_alone():
    teacher = cart_pole_teacher(q=[1, 0])
    settings = {"distill_steps": 200, "distill_rate": 1e-4, "mimic_noise": 0, "steps": 2}
    loop = loop_for(CART_POLE, "actor_mimic", "dqn", teacher, distill_updates=20, **settings)
    mimic, learner = (phase.agent for phase in loop.phases)
    always_output(mimic.model.net, [0, 5])
    before = [to_numpy(layer.weight) for layer in learner.model.net.layers]
    finish(loop)
    assert mimic.data.everything().action.min() == 1
    trunk, _, head = (to_numpy(layer.weight) for layer in learner.model.net.layers)
    assert np.array_equal(trunk, to_numpy(mimic.model.net.layers[0].weight))
    assert not np.array_equal(trunk, before[0])
    assert np.array_equal(head, before[-1])


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("distill_teacher", BRIEF | {"distill_updates": 5}),
        ("distill_hper", BRIEF | {"distill_updates": 5, "hidden": [64, 8]}),
        ("actor_mimic", BRIEF | {"distill_updates": 5, "keep_head": True}),
        ("distral", {"source_steps": 64}),
    ],
)
def test_nor_do_they_sway_the_anchor_or_the_prior(method, settings):
    pair = tlenvs.pair("TLCartPole-sensors-v0", level="easy")
    agent = finish(loop_for(pair, method, "soft_q", steps=2, **settings)).phase.agent
    guide = agent.prior if method == "distral" else agent.student
    quiet, loud = guide.q(guide.encode(torch.tensor([[[0.0] * 8, [0] * 4 + [1] * 4]])))[0]
    assert torch.equal(quiet, loud)


@pytest.mark.parametrize(("method", "has_q"), [("distill_teacher", False), ("actor_mimic", True)])
def test_a_students_logits_do_not_leave_as_values(method, has_q):
    bundle = run_of(CART_POLE, method, "dqn", **BRIEF | {"distill_updates": 5}).bundle()
    assert bundle.has("q") == bundle.has("value") == has_q


def test_a_teacher_that_does_not_follow_its_q_gives_its_own_policy():
    medium = tlenvs.pair("TLRooms-slip-v0").knowledge("medium")
    states = np.arange(medium.observation_space.n)
    advised = tempered_advice(medium, 0.01, [], states)
    assert advised == pytest.approx(medium.policy.probabilities(states))
