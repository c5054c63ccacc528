from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from policy_cases import chase
from tiny import loop_of, plan_of, quick

import agents
import tlenvs
from agents.core.stack import Stack
from agents.core.tasks import Task
from agents.methods import Context
from agents.study.plan import Transfer

pytestmark = pytest.mark.filterwarnings("ignore:.*before its first update")

CHEETAH_SHIFTS = {
    "weak thighs": [{"torque": {"scale": 0.5, "joints": ["*thigh"]}}],
    "crippled": [{"crippled": {"joints": ["bfoot"]}}],
    "unchanged": [],
}


@cache
def briefly_trained(domain, backbone):
    settings = quick(backbone)
    if agents.BACKBONES[backbone].deep:
        settings |= {"hidden": [12, 7], "learning_rate": 0.02}
    return agents.train(domain, backbone, steps=600, evaluations=0, threads=1, **settings).bundle()


def before_any_update(pair, backbone, teacher, steps=1, **settings):
    settings = {"seeds": 1, "threads": 1, "evaluations": 0, "envs": 1} | settings
    return agents.transfer(pair, backbone=backbone, knowledge=teacher, steps=steps, **settings)


def assert_acts_as_the_teacher(pair, backbone, teacher):
    run = before_any_update(pair, backbone, teacher).runs["transfer"]
    student, mapped = run.bundle(), pair.knowledge(teacher)
    obs = mapped.record(steps=200, noise=0.2).observations
    assert run.source_steps == run.updates == 0
    assert student.policy(obs) == pytest.approx(mapped.policy(obs), abs=1e-4)
    if teacher.has("q"):
        actions = mapped.policy(obs)
        assert student.q(obs, actions) == pytest.approx(mapped.q(obs, actions), rel=1e-4, abs=1e-3)
    else:
        assert student.value(obs) == pytest.approx(mapped.value(obs), rel=1e-4, abs=1e-3)


@pytest.mark.parametrize("shifts", CHEETAH_SHIFTS)
@pytest.mark.parametrize("backbone", ["sac", "td3", "ppo"])
def test_a_copy_acts_exactly_as_the_mapped_teacher(backbone, shifts):
    pair = tlenvs.pair("TLHalfCheetah-v0", shifts=CHEETAH_SHIFTS[shifts])
    assert_acts_as_the_teacher(pair, backbone, briefly_trained(pair.source.id, backbone))


@pytest.mark.parametrize("family", ["bounds", "sensors"])
def test_a_copy_reads_observations_of_another_layout(family):
    pair = tlenvs.pair(f"TLHalfCheetah-{family}-v0")
    assert_acts_as_the_teacher(pair, "sac", pair.knowledge().original)


@pytest.mark.parametrize("backbone", ["dqn", "ppo", "fqi"])
def test_discrete_copies(backbone):
    pair = tlenvs.pair("TLCartPole-gravity-v0")
    assert_acts_as_the_teacher(pair, backbone, briefly_trained(pair.source.id, backbone))


def test_the_jumpstart_is_the_teachers_and_scratch_has_the_same_networks():
    pair = tlenvs.pair("TLPendulum-torque-v0")
    result = before_any_update(pair, "sac", briefly_trained(pair.source.id, "sac"), evaluations=1)
    assert result.transfer.returns[0, 0] == pytest.approx(result.references["teacher"], rel=1e-3)
    assert result.runs["scratch"].settings["hidden"] == [12, 7]


@pytest.mark.parametrize("backbone", ["sac", "ppo", "trpo"])
def test_the_actor_waits_for_the_critic(backbone):
    pair = tlenvs.pair("TLPendulum-torque-v0")
    teacher = briefly_trained(pair.source.id, backbone)
    mapped, obs = pair.knowledge(teacher), teacher.record(steps=50).observations
    settings = quick(backbone, critic_warmup=128)
    del settings["hidden"]
    warm, later = (
        before_any_update(pair, backbone, teacher, steps, **settings).runs["transfer"].bundle()
        for steps in (128, 256)
    )
    assert warm.policy(obs) == pytest.approx(mapped.policy(obs), abs=1e-5)
    assert warm.value(obs) != pytest.approx(mapped.value(obs), abs=1e-3)
    assert later.policy(obs) != pytest.approx(mapped.policy(obs), abs=1e-4)


@pytest.mark.parametrize("backbone", ["sac", "td3", "ppo"])
def test_any_other_teacher_is_cloned_and_the_source_steps_are_charged(backbone):
    pair = tlenvs.pair("TLPendulum-torque-v0", scale=1.5)
    teacher = tlenvs.Bundle(
        domain=pair.source, policy=lambda obs: 1.5 * obs[1:2], value=lambda obs: 20 * obs[0]
    )
    brief = {"cloning_steps": 2000, "cloning_updates": 600, "hidden": [32, 32]}
    run = before_any_update(pair, backbone, teacher, **brief).runs["transfer"]
    obs = teacher.record(steps=400, seed=1).observations
    assert run.source_steps == 2000
    assert np.abs(run.bundle().policy(obs) - teacher.policy(obs)).mean() < 0.1
    assert np.abs(run.bundle().value(obs) - teacher.value(obs)).mean() < 2


def test_targets_and_temperature_start_as_the_teachers():
    pair, sac, method = (
        tlenvs.pair("TLHalfCheetah-torque-v0"),
        agents.BACKBONES["sac"],
        agents.METHODS["finetune"],
    )
    teacher, task = pair.knowledge(), Task.of(pair.target)
    settings = sac.settings_for(task, 100, "default", method.backbone_defaults(teacher, "sac"))
    stack = Stack(task, [0], 100, torch.device("cpu"))
    context = Context(pair, teacher, stack, sac.build, settings, method.settings())
    (phase,) = method.phases(context)
    (target,) = phase.agent.steps["targets"].targets
    assert torch.equal(target.own, target.followed)
    temperature = phase.agent.model.log_temperature.exp().item()
    assert temperature == pytest.approx(teacher.provenance["temperature"])
    assert phase.agent.random_steps == 0


@pytest.mark.parametrize("backbone", ["dqn", "ppo"])
def test_convolutions_are_copied(backbone):
    pair = tlenvs.pair("TLRoomsPixels-layout-v0")
    settings = quick(backbone, steps=32, seeds=[5], evaluations=0, threads=1)
    assert_acts_as_the_teacher(
        pair, backbone, agents.train(pair.source, backbone, **settings).bundle()
    )


def test_a_teacher_that_clips_is_not_copied_into_a_wider_range():
    pair = tlenvs.pair("TLPendulum-torque-v0", scale=2.0)
    teacher = briefly_trained(pair.source.id, "ppo")
    brief = {"cloning_steps": 50, "cloning_updates": 2}
    assert before_any_update(pair, "ppo", teacher, **brief).runs["transfer"].source_steps == 50


def pumping_teacher(domain):
    """Prefers to push the car the way that it moves."""
    return tlenvs.Bundle(domain=domain, q=lambda obs, action: -50 + 100 * (action - 1) * obs[1])


@pytest.mark.parametrize("backbone", ["sarsa", "fqi"])
def test_tile_coding_clones_a_teacher_of_another_kind(backbone):
    pair = tlenvs.pair("TLMountainCar-v0")
    teacher = pumping_teacher(pair.source)
    result = before_any_update(pair, backbone, teacher, cloning_steps=1000)
    obs = teacher.record(steps=100, seed=1, cache=False).observations
    gaps = result.runs["transfer"].bundle().q.all(obs) - teacher.q.all(obs)
    assert np.median(np.abs(gaps)) < 0.5


@pytest.mark.parametrize("backbone", ["lspi", "fqi"])
def test_solving_keeps_the_teachers_values_where_there_is_no_data(backbone):
    pair = tlenvs.pair("TLRooms-v0")
    teacher, states = pair.knowledge(), np.arange(pair.target.observation_space.n)
    run = before_any_update(pair, backbone, teacher, steps=8, train_every=4).runs["transfer"]
    changed = ~np.isclose(run.bundle().q.all(states), teacher.q.all(states))
    assert run.updates == 2
    assert changed.sum() <= 8 < np.count_nonzero(teacher.q.all(states))


def test_exploration_does_not_start_at_random():
    pair = tlenvs.pair("TLCartPole-gravity-v0")
    teacher, method = (
        pair.knowledge(briefly_trained(pair.source.id, "dqn")),
        agents.METHODS["finetune"],
    )
    plan = plan_of(pair.target, "dqn", hidden=[12, 7], epsilon_end=0.03)
    tuning = replace(plan, transfer=Transfer(method, method.settings(), pair, teacher))
    assert [float(loop_of(p).phase.agent.behaviour.epsilon()) for p in (plan, tuning)] == [1, 0.03]


def flipped(pair):
    return tlenvs.Mapping(
        pair.source, pair.target, action_to_source=np.negative, action_to_target=np.negative
    )


def test_a_users_own_mapping_is_used_once_and_a_chain_of_them_whole():
    pair = tlenvs.pair("TLPendulum-gravity-v0")
    teacher = briefly_trained(pair.source.id, "sac")
    obs = teacher.record(steps=20).observations
    chained = teacher.through(flipped(tlenvs.pair("TLPendulum-v0")))
    for given in (teacher.through(flipped(pair)), chained):
        run = before_any_update(pair, "sac", given).runs["transfer"]
        assert run.source_steps == 0
        assert run.bundle().policy(obs) == pytest.approx(-teacher.policy(obs), abs=1e-4)


def test_a_folder_is_not_given_back_for_another_mapping(tmp_path):
    pair = tlenvs.pair("TLPendulum-gravity-v0")
    teacher = briefly_trained(pair.source.id, "sac")
    first = before_any_update(pair, "sac", teacher, out=tmp_path)
    before_any_update(pair, "sac", pair.knowledge(teacher), out=tmp_path)
    assert first.runs["transfer"].bundle().source_steps == teacher.source_steps + 1
    with pytest.raises(ValueError, match="holds a run with knowledge="):
        before_any_update(pair, "sac", teacher.through(flipped(pair)), out=tmp_path)


def test_a_discrete_function_is_cloned_into_a_backbone_that_needs_no_q():
    pair = tlenvs.pair("TLCartPole-gravity-v0")
    teacher = tlenvs.Bundle(domain=pair.source, policy=lambda obs: int(obs[2] + obs[3] > 0))
    brief = {"cloning_steps": 500, "cloning_updates": 100}
    run = before_any_update(pair, None, teacher, **brief).runs["transfer"]
    obs = teacher.record(steps=200, noise=0.2, seed=1).observations
    assert run.settings["backbone"] == "ppo"
    assert (run.bundle().policy(obs) == teacher.policy(obs)).mean() > 0.9
    with pytest.raises(ValueError, match=r"on dqn needs the teacher's q.*that would: ppo"):
        before_any_update(pair, "dqn", teacher)


def test_a_teacher_without_values_is_not_undone_by_a_young_q():
    teacher = tlenvs.Bundle(domain="TLPendulum-v0", policy=lambda obs: [1.0])
    brief = {
        "cloning_steps": 200,
        "cloning_updates": 300,
        "critic_warmup": 0,
        "learning_rate": 0.01,
    }
    gaps = []
    for weight in (1, 0):
        settings = quick("sac", anchor_weight=weight, **brief)
        result = before_any_update("TLPendulum-mass-v0", "sac", teacher, steps=600, **settings)
        obs = teacher.record(episodes=1).observations
        gaps.append(abs(result.runs["transfer"].bundle().policy(obs) - 1).mean())
    assert gaps[0] < 0.2 < gaps[1]


@pytest.mark.parametrize("backbone", ["td3", "ppo"])
@pytest.mark.parametrize("normalize", [True, False])
def test_a_clone_ignores_an_entry_that_the_source_never_varied(backbone, normalize):
    pair = chase()
    teacher = tlenvs.Bundle(domain=pair.source, policy=lambda obs: [0.5], value=lambda obs: 1.0)
    brief = {"cloning_steps": 50, "cloning_updates": 20, "hidden": [8], "normalize": normalize}
    clone = before_any_update(pair, backbone, teacher, **brief).runs["transfer"].bundle()
    obs = np.float32([[4, 5], [4, 7]])
    assert np.ptp(clone.policy(obs)) == np.ptp(clone.value(obs)) == 0


@pytest.mark.parametrize(
    ("backbone", "options"), [("sac", {}), ("sac", {"named": True}), ("ppo", {"limit": np.inf})]
)
def test_a_copy_is_free_to_learn_an_entry_that_never_varied_for_the_teacher(backbone, options):
    pair, settings = chase(**options), quick(backbone, steps=512, evaluations=0, threads=1)
    teacher = agents.train(pair.source, backbone, **settings).bundle()
    assert teacher.policy.normalizer.std[1] == pytest.approx(1e-3)
    settings = quick(backbone, critic_warmup=1000)
    run = before_any_update(pair, backbone, teacher, 512, **settings).runs["transfer"]
    copy, obs = run.bundle().policy, teacher.record(steps=10).observations
    assert run.source_steps == 0
    assert copy.normalizer.std[1] > 0.5
    assert copy(obs) == pytest.approx(teacher.policy(obs), abs=1e-4)
