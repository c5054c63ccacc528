"""Manifold alignment, triplet mapping, invariant features and DAIL."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from tiny import finish, loop_of

import agents
import tlenvs
from agents.core.batch import Batch
from agents.core.layers import assign
from agents.methods.mapping import manifold_alignment, triplet_mapping
from agents.methods.mapping._proxies import Proxies
from agents.methods.mapping._steps import Steps
from agents.study.arms import plan_arms
from agents.study.jobs import Job
from tlenvs import Bundle, knowledge
from tlenvs.knowledge.fingerprints import mapping_fingerprint
from tlenvs.testing import check_mapping

TURNED = tlenvs.pair("ReachTurned")
SMALL = {
    "manifold_alignment": {"probe_steps": 32},
    "triplet_mapping": {"probe_steps": 32, "tiles": 2, "tilings": 2, "iterations": 2},
    "invariant_features": {"proxy_steps": 40, "feature_hidden": [8], "feature_updates": 2},
    "dail": {"proxy_steps": 40, "helper_hidden": [8], "cloning_updates": 2, "alignment_updates": 2},
}


def plan_for(method, pair=TURNED, steps=64, **settings):
    backbone = "lspi" if method == "triplet_mapping" else "ppo"
    settings = {"backbone": backbone, "evaluations": 0} | SMALL[method] | settings
    return plan_arms(pair, method, steps=steps, **settings).transfer


def bundle_of(plan):
    return Job(plan, (0,), torch.device("cpu"), 1).run().bundles[0]


def make_linear(net, weight):
    """Of a `ScaledNet` without hidden layers, whose units have not been set."""
    assign(net.net.layers[0].weight, weight)
    assign(net.net.layers[0].bias, 0)


@pytest.mark.parametrize("method", SMALL)
def test_a_mapping_is_learned_where_no_names_match_and_serves_other_methods(method, tmp_path):
    source, target, settings = "TLLinearSystem-v0", "TLReach-reward-v0", {}
    if method == "triplet_mapping":
        source, target = "TLMountainCar-v0", "TLCartPole-v0"
    elif method != "manifold_alignment":
        source, settings = "TLReacher2Link-v0", {"proxy_tasks": [{}]}
    pair = tlenvs.pair(target, source=source)
    with pytest.raises(ValueError, match="correspond"):
        pair.mapping.obs_to_target(pair.source.observation_space.sample())
    learned = knowledge.learned_mapping(bundle_of(plan_for(method, pair, **settings)))
    mapping = tlenvs.load_mapping(learned.save(tmp_path / "mapping"))
    check_mapping(mapping, examples=3)
    assert len(pair.knowledge().original.through(mapping).demonstrations)
    run = agents.transfer(
        pair,
        "kickstart",
        backbone="a2c",
        mapping=mapping,
        steps=128,
        seeds=1,
        evaluations=1,
        episodes=1,
        threads=1,
    )
    assert np.isfinite(run.transfer.returns).all()


@pytest.mark.parametrize("method", SMALL)
def test_the_true_mapping_is_never_consulted(method):
    pair = tlenvs.pair("CartPoleFlipped") if method == "triplet_mapping" else TURNED

    def forbidden(values):
        raise AssertionError("the method used the mapping that it is to learn")

    plan = plan_for(method, pair)
    hidden = pair.knowledge().original.through(
        tlenvs.Mapping(pair.source, pair.target, *[forbidden] * 4)
    )
    loop = finish(loop_of(replace(plan, transfer=replace(plan.transfer, knowledge=hidden))))
    assert loop.phase.agent.kept["mapping"](0).restored().source == pair.source


@pytest.mark.parametrize("method", ["dail", "invariant_features"])
def test_an_alignment_serves_another_task_of_the_same_bodies(method, tmp_path, monkeypatch):
    earlier = bundle_of(plan_for(method)).save(tmp_path)
    monkeypatch.delattr(Proxies, "__init__")
    again = bundle_of(
        plan_for(
            method,
            tlenvs.pair(TURNED, shifts=[{"reward": {"weights": {"dist": -1}}}]),
            knowledge=earlier,
        )
    )
    mappings = [knowledge.learned_mapping(each) for each in (tlenvs.load_bundle(earlier), again)]
    assert mapping_fingerprint(mappings[0]) == mapping_fingerprint(mappings[1])
    with pytest.raises(ValueError, match="in more than the reward"):
        loop_of(plan_for(method, tlenvs.pair("TLReach-rotated-v0"), knowledge=earlier))


@pytest.mark.parametrize(
    ("method", "pair", "settings", "cause"),
    [
        ("dail", "ReachTurned", {"proxy_tasks": [{}]}, "the target's own"),
        (
            "dail",
            "ReachTurned",
            {"proxy_tasks": [{"variant": "goal", "goal": [0.7, 0.7]}]},
            "target's own",
        ),
        ("dail", "TLHopper-torque-v0", {}, "no other task"),
        ("dail", "CartPoleFlipped", {}, "bounded Box actions"),
        (
            "invariant_features",
            "TLHopper-torque-v0",
            {"proxy_tasks": [{"variant": "backward"}]},
            "has no expert",
        ),
        ("manifold_alignment", "ReachTurned", {"probe_steps": 64}, "would spend all"),
        ("triplet_mapping", "TLRooms-rewired-v0", {}, "vectors as observations"),
    ],
)
def test_refusals(method, pair, settings, cause):
    with pytest.raises(ValueError, match=cause):
        loop_of(plan_for(method, tlenvs.pair(pair), **settings))


def test_alignment_recovers_the_rotation_of_a_shuffled_cloud():
    rng = np.random.default_rng(0)
    cloud, turn = rng.normal(size=(100, 3)), np.linalg.qr(rng.normal(size=(3, 3)))[0]
    back, forth = manifold_alignment.align(cloud, rng.permutation(2 * cloud @ turn + 5), 4, 1000)
    assert forth == pytest.approx(np.vstack([2 * turn, [5, 5, 5]]), abs=1e-3)
    assert back[:3] == pytest.approx(turn.T / 2, abs=1e-3)


def test_alignment_tracks_the_mapped_teacher_and_then_earns_the_true_reward(monkeypatch):
    monkeypatch.setattr(manifold_alignment, "learn_mapping", lambda *_: TURNED.mapping)
    loop = loop_of(
        plan_for("manifold_alignment", steps=48, envs=1, rollout=16, tracking_share=0.5, gamma=0.9)
    )
    agent, teacher = finish(loop).phase.agent, TURNED.knowledge()
    steps = agent.data.everything()
    shadow, gaps = steps.obs[0, 0].numpy(), []
    for reached in steps.next_obs[0, :8].numpy():
        shadow = teacher.dynamics(shadow, teacher.policy(shadow))
        gaps.append(np.sqrt(np.mean(np.square((reached - shadow) / agent.shadows.units()))))
    assert steps.gap.flatten().tolist() == pytest.approx(gaps + [0] * 8, abs=1e-4)
    assert [phase.source_cost for phase in loop.phases] == [32, 0, 8]

    batch = Batch(reward=torch.ones(2), gap=torch.ones(2), terminated=torch.tensor([0.0, 1]))
    assert agent.relabel(batch.replace(tracked=torch.zeros(2))).reward.tolist() == [1, 1]
    paid = agent.relabel(batch.replace(tracked=torch.ones(2))).reward
    assert paid.tolist() == pytest.approx([-1, -10])


def test_replayed_steps_earn_the_true_reward_once_tracking_is_over():
    loop = loop_of(plan_for("manifold_alignment", backbone="sac", learning_starts=0))
    batch = Batch(reward=torch.ones(1), gap=torch.ones(1), terminated=torch.zeros(1))
    for progress, paid in ((0.1, -1), (0.9, 1)):
        loop.stack.clock.progress.fill_(progress)
        assert loop.phases[-1].agent.relabel(batch).reward.item() == paid
    with pytest.raises(ValueError, match="before the first update"):
        loop_of(plan_for("manifold_alignment", backbone="sac"))


def test_an_identity_dictionary_thresholds_softly():
    codes = triplet_mapping.sparse_codes(np.array([[2, -0.2, -1]]), np.eye(3), 0.5)
    assert codes[0] == pytest.approx([1.5, 0, -0.5])


def test_shuffled_copies_of_transitions_pair_exactly_and_carry_the_teachers_over(monkeypatch):
    pair, rng = tlenvs.pair("TLCartPole-v0"), np.random.default_rng(0)
    demos = pair.knowledge().original.record(steps=200, noise=1.0)
    fields = demos.observations, demos.actions[:, None], 0 * demos.rewards, demos.next_observations
    ours, order = Steps(*fields, demos.terminated), rng.permutation(200)
    theirs = ours._replace(reward=np.arange(200.0)).take(order)
    solved = []
    monkeypatch.setattr(triplet_mapping.Probes, "steps", lambda *_: (ours, theirs))
    monkeypatch.setattr(
        "agents.backbones.least_squares.policy_iteration",
        lambda samples, weights, *_: solved.append(samples) or weights,
    )
    teacher = Bundle(domain=pair.source, demonstrations=demos)
    bundle = bundle_of(plan_for("triplet_mapping", pair, knowledge=teacher))
    # The batch is the target's own steps, then the teacher's with the target's rewards.
    assert solved[0].reward.tolist() == [*order, *range(200)]
    assert np.array_equal(solved[0].action[200:], demos.actions)
    assert knowledge.learned_mapping(bundle).obs_to_target(ours.obs) == pytest.approx(
        ours.obs, abs=1e-5
    )


def linear_features(**settings):
    plan = plan_for("invariant_features", feature_hidden=[], feature_count=2, **settings)
    return plan, plan.phases(loop_of(plan).stack)[-1].agent


def test_features_that_differ_by_three_and_four_cost_five_times_alpha():
    _, agent = linear_features(tracking_weight=0.1)
    agent.stack.clock.progress.fill_(0)
    make_linear(agent.tracking.space.encoders[1], np.eye(2))
    agent.tracking.track[0, 7] = torch.tensor([-2.0, -3])
    batch = Batch(
        reward=torch.zeros(1, 1), next_obs=torch.ones(1, 1, 2), time=torch.tensor([[7.0]])
    )
    assert agent.relabel(batch).reward.item() == pytest.approx(-0.5)


def test_collapsed_features_keep_a_positive_loss():
    space = linear_features()[1].tracking.space
    batch = Batch(source=torch.tensor([[[3.0, 4]]]), target=torch.tensor([[[0.0, 1]]]))
    for net in space.nets:
        make_linear(net, np.eye(2))
    assert space.loss(batch).item() == pytest.approx(18**0.5, abs=1e-4)
    for net in space.encoders:
        make_linear(net, np.zeros((2, 2)))
    assert space.loss(batch).item() == pytest.approx(5 + 1, abs=1e-4)


def test_features_learned_on_other_goals_lead_to_the_unseen_one():
    plan, _ = linear_features(feature_updates=1200, proxy_steps=100)
    loop = finish(loop_of(plan))
    tracking = loop.phase.agent.tracking
    goal = TURNED.mapping.obs_to_target([0.65, 0.65])
    mapping = loop.phase.agent.kept["mapping"](0).restored()
    assert mapping.obs_to_source(goal) == pytest.approx([0.65, 0.65], abs=0.1)
    gaps = (tracking.track[0] - tracking.space.encoders[1](torch.tensor(goal)[None, None])[0]).norm(
        dim=1
    )
    assert gaps[-1] < 0.1 * gaps[0]


def test_dail_maps_the_imagined_target_step_into_the_source():
    """x′ = x − u, f = 2x, g = −a/2 and π = −y, so x = 1 gives u = 1 and the step (2, −2, 0)."""
    plan = plan_for("dail", map_hidden=[], helper_hidden=[], adversarial_weight=2)
    phases = plan.phases(loop_of(plan).stack)
    aligner, step = phases[-1].agent.aligner, phases[1].agent.steps["maps"]
    make_linear(aligner.maps.f, 2 * np.eye(2))
    make_linear(aligner.maps.g, -np.eye(2) / 2)
    make_linear(aligner.target_model, -np.eye(4, 2, -2))
    make_linear(aligner.discriminator, np.eye(9, 1, -4))
    aligner.experts.forward = lambda obs, task: -obs
    x = torch.ones(1, 1, 2)
    batch = step.prepare(Batch(target_obs=x, target_action=3 * x, task=torch.zeros(1, 1, 3)))
    assert batch.taken.tolist() == [[[1, 1]]]
    assert batch.mapped[0, 0, :6].tolist() == [2, 2, -2, -2, -2, -2]  # The last two are the change.
    assert step.terms["cloning"](batch).item() == 4
    assert step.terms["matching"](batch).item() == pytest.approx(2 * np.log1p(np.exp(2)))


def test_dail_reaches_an_unseen_goal_without_a_target_step():
    settings = {"proxy_steps": 500, "helper_hidden": [32, 32], "map_hidden": []}
    plan = plan_for("dail", cloning_updates=400, alignment_updates=500, evaluations=1, **settings)
    bundle = bundle_of(plan)
    assert bundle.measured_return >= 0.8
    assert bundle.evaluate().mean() >= 0.8


def test_an_alignment_is_not_reused_for_a_task_that_it_was_learned_on():
    easy, hard = (tlenvs.pair("TLReach-reward-v0", level=level) for level in ("easy", "hard"))
    earlier = bundle_of(plan_for("invariant_features", easy))
    with pytest.raises(ValueError, match="is the target's own; leave out the bundle"):
        loop_of(plan_for("invariant_features", hard, knowledge=earlier))


def test_tracking_that_is_shorter_than_a_rollout_is_still_paid():
    plan = plan_for("manifold_alignment", steps=48, envs=1, rollout=16, tracking_share=0.25)
    agent = finish(loop_of(plan)).phase.agent
    steps = agent.data.everything()
    paid = agent.relabel(steps).reward.flatten()
    assert (paid[:4] < 0).all() and torch.equal(paid[4:], steps.reward.flatten()[4:])
