"""api, apid, rled, dpid, pil_iml and model_pretrain."""

import numpy as np
import pytest
import torch
from scipy.linalg import block_diag, solve_discrete_are
from scipy.optimize import minimize
from tiny import finish, loop_of

import tlenvs
from agents.backbones.least_squares import Samples
from agents.methods.demonstrations._iteration import Labels
from agents.methods.demonstrations.model_pretrain import riccati_gain
from agents.methods.demonstrations.rled import Criterion
from agents.study.arms import plan_arms
from agents.study.jobs import Job
from tlenvs.knowledge import Demonstrations

# One choice. The source's lock opens to 0, and the target's to 1.
ONE_DIGIT = tlenvs.pair("TLLock-v0", source={"id": "TLLock-v0", "length": 1}, length=1, changed=1)


def loop_for(pair, method, steps=1, **settings):
    return loop_of(plan_arms(pair, method, steps=steps, evaluations=0, **settings).transfer)


def holding(pair, obs, actions, rewards, following, terminated):
    steps = Demonstrations(obs, actions, rewards, following, terminated)
    return tlenvs.Bundle(domain=pair.source, demonstrations=steps)


def samples_of(state, action, reward, discount, following):
    columns = (np.array(each) for each in (action, reward, discount))
    return Samples(np.array(state)[:, None], *columns, np.array(following)[:, None])


def solved(loop, samples):
    """What the agent's own learner makes of these steps, from zero."""
    learner = loop.phase.agent.learners["backbone"]
    start = np.zeros(learner.prior.shape[1:])
    return learner.solve(samples, start.copy(), start.ravel(), learner.settings)


@pytest.mark.parametrize("backbone", ["lspi", "fqi"])
def test_api_on_every_pair_once_is_exact_policy_iteration(backbone):
    pair = tlenvs.pair("TLLock-v0", source={"id": "TLLock-v0", "length": 5}, length=5)
    expert = pair.knowledge().original
    obs, actions = np.indices((5, 2)).reshape(2, -1)
    following, rewards, ended = expert.dynamics.predict(obs, actions)
    knowledge = holding(pair, obs, actions, rewards, following, ended)
    loop = loop_for(pair, "api", backbone=backbone, knowledge=knowledge, gamma=0.99, ridge=1e-9)
    loop.phase.begin()
    found = loop.phase.agent.model.weights[0].detach()
    np.testing.assert_allclose(found[:5], expert.q.table[:5], atol=1e-6)


@pytest.mark.parametrize("weight", [0, 0.2, 2])
def test_apid_opens_a_margin_as_far_as_its_weight_pays_for(weight):
    loop = loop_for(ONE_DIGIT, "apid", label_weight=weight, ridge=1e-9)
    q = solved(loop, samples_of([0, 0], [0, 1], [0.0, 0], [0.0, 0], [0, 0]))
    np.testing.assert_allclose(q[0], np.array([1, -1]) * min(weight, 0.5), atol=1e-4)


def test_apid_agrees_with_a_general_solver_on_a_chain_with_four_actions():
    room = {"id": "TLRooms-v0", "layout": "...", "goal": [0, 2], "start": [0, 0]}
    loop = loop_for(tlenvs.pair(room, source=room), "apid", label_weight=0.3, ridge=1e-9)
    state, action = np.indices((2, 4)).reshape(2, -1)
    reward = np.array([0.3, 0.2, 0, 0.1, 0, 0.9, 0.5, 0.2])
    discount = 0.5 * (state == 0)
    q = solved(loop, samples_of(state, action, reward, discount, 1 + 0 * state))

    def objective(x):
        return ((x[:8] - reward - discount * x[5]) ** 2).mean() + 0.3 * x[8:].mean()

    def slack(x):
        rows = x[:8].reshape(2, 4)
        return np.r_[(rows[:, [1]] - rows[:, [0, 2, 3]] - 1 + x[8:, None]).ravel(), x[8:]]

    best = minimize(objective, np.zeros(10), constraints={"type": "ineq", "fun": slack}, tol=1e-12)
    np.testing.assert_allclose(q[:2].ravel(), best.x[:8], atol=2e-3)


def test_rled_differentiates_through_the_target():
    unlabelled = Labels(np.zeros((0, 1), int), np.zeros(0, int), np.zeros(0))
    criterion = Criterion.of(samples_of([0], [0], [0.0], [0.5], [1]), (2, 2), unlabelled, 1.0)
    q = np.array([[0.0, 0], [2, 4]])
    assert criterion.residuals(q).tolist() == [2]
    assert criterion.gradient(q).tolist() == [[-1, 0], [0, 0.5]]


@pytest.mark.parametrize(("weight", "gap"), [(0.2, -1), (2, 1)])
def test_rled_boosts_to_the_rewards_or_to_the_margin(weight, gap):
    loop = loop_for(ONE_DIGIT, "rled", label_weight=weight, trees=100, boosting_step=0.1)
    q = solved(loop, samples_of([0, 0], [0, 1], [0.0, 1], [0.0, 0], [0, 1]))
    assert q[0, 0] - q[0, 1] == pytest.approx(gap, abs=0.05)


@pytest.mark.parametrize(("weight", "choice"), [(0.5, 1), (2, 0)])
def test_dpid_weighs_the_regret_against_the_label(weight, choice):
    loop = loop_for(ONE_DIGIT, "dpid", 2, label_weight=weight)
    assert ONE_DIGIT.knowledge().policy(0) == 0
    parts = finish(loop).phase.agent.model.export(0)
    assert list(parts) == ["policy"]
    assert parts["policy"](0) == choice


def test_dpid_mends_a_changed_code_backwards_by_resetting_to_demonstrated_states():
    pair = tlenvs.pair("TLLock-v0", source={"id": "TLLock-v0", "length": 6}, length=6, changed=2)
    optimal = tlenvs.knowledge.knowledge_for(pair.target).policy(np.arange(6))
    for steps, wrong in ((1, [4, 5]), (30, [4]), (55, [])):
        policy = finish(loop_for(pair, "dpid", steps)).phase.agent.model.export(0)["policy"]
        assert np.flatnonzero(policy(np.arange(6)) != optimal).tolist() == wrong


def bandit_log(rewards):
    bandit = {"id": "TLBandit-v0", "arms": 2}
    pair, obs = tlenvs.pair(bandit, source=bandit), np.zeros((2, 4), np.float32)
    return pair, holding(pair, obs, [0, 1], rewards, obs, [True, True])


def test_pil_iml_weights_each_arm_by_its_reward_plus_epsilon():
    pair, log = bandit_log([1.0, 0])
    settings = {
        "imitation_weight": 0.5,
        "offline_updates": 200,
        "offline_rate": 0.03,
        "hidden": [4],
    }
    model = finish(loop_for(pair, "pil_iml", knowledge=log, **settings)).phase.agent.model
    chances = model.actor(torch.zeros(1, 1, 4)).logits.softmax(-1).detach()
    np.testing.assert_allclose(chances.ravel(), [0.75, 0.25], atol=0.02)


def test_pil_iml_refuses_negative_rewards():
    pair, log = bandit_log([1.0, -1])
    with pytest.raises(ValueError, match="rewards of 0 or more"):
        loop_for(pair, "pil_iml", knowledge=log)


def riccati_gain_of(domain):
    a, b = domain.engine().simulator.matrices()
    cost = solve_discrete_are(a, b, np.eye(2), 0.1)
    return np.r_[0, -np.linalg.solve(0.1 + b.T @ cost @ b, b.T @ cost @ a)[0]]


def test_model_pretrain_starts_at_the_sources_regulator_and_ends_at_the_targets():
    pair = tlenvs.pair("TLLinearSystem-growth-v0")
    loop = loop_for(pair, "model_pretrain", 64, gamma=1, demonstration_weight=1e-4)
    gain = loop.phase.agent.model.gain
    loop.phase.begin()
    np.testing.assert_allclose(gain.ravel(), riccati_gain_of(pair.source), atol=2e-3)
    finish(loop)
    np.testing.assert_allclose(gain.ravel(), riccati_gain_of(pair.target), atol=2e-2)


def test_a_gain_that_starts_at_zero_is_not_taken_for_converged():
    """The cost is on the position, which an action reaches only in its second step."""
    a, b, costs = np.array([[1, 0.1], [0, 1]]), np.array([[0], [0.1]]), np.diag([0, 1, 1e-6, 1])
    motion = block_diag(1, np.vstack([a.T, b.T]))
    value = solve_discrete_are(a, b, costs[1:3, 1:3], 1)
    wanted = -np.linalg.solve(1 + b.T @ value @ b, b.T @ value @ a)[0]
    np.testing.assert_allclose(riccati_gain(motion, costs, 1.0).ravel(), [0, *wanted], atol=1e-5)


def test_an_entry_that_is_always_on_its_bound_does_not_make_steps_clipped():
    pair = tlenvs.pair("TLLinearSystem-growth-v0")
    loop = loop_for(pair, "model_pretrain", gamma=1)
    refitting = loop.phase.agent.learners["backbone"]
    rng, before = np.random.default_rng(0), refitting.motion.gram[0, 0, 0]
    obs = np.column_stack([rng.uniform(-0.1, 0.1, 50), np.full(50, refitting.low[1])])
    following = obs.copy()
    following[:10, 0] = refitting.high[0]
    refitting.start_from({"obs": obs, "action": rng.normal(size=(50, 1)), "next_obs": following}, 1)
    assert refitting.motion.gram[0, 0, 0] - before == pytest.approx(40)


@pytest.mark.parametrize(
    ("method", "margin", "settings"),
    [
        ("apid", "label_weight", {}),
        ("rled", "label_weight", {}),
        ("dqfd", "margin_weight", {"pretrain_updates": 2}),
    ],
)
def test_scores_that_a_margin_has_bent_do_not_leave_as_values(method, margin, settings):
    for weight in (0, 1):
        plan = plan_arms(ONE_DIGIT, method, steps=8, **settings, **{margin: weight}).transfer
        bundle = Job(plan, (0,), torch.device("cpu"), 1).train().bundles[0]
        assert bundle.has("policy") and bundle.has("q") == bundle.has("value") == (not weight)


def test_model_pretrain_balances_a_pole_whose_reward_is_flat():
    pair = tlenvs.pair("TLCartPoleContinuous-v0", max_episode_steps=200)
    loop = loop_for(pair, "model_pretrain", demonstrations=1)
    loop.phase.begin()
    bundle = tlenvs.Bundle(domain=pair.target, **loop.phase.agent.model.export(0))
    assert bundle.evaluate(episodes=2).tolist() == [200, 200]


@pytest.mark.parametrize(
    ("pair", "method", "settings", "message"),
    [
        ("TLLinearSystem-gear-v0", "model_pretrain", {"demonstration_noise": 0}, "with noise"),
        ("TLLock-slip-v0", "model_pretrain", {}, "flat Box"),
        ("TLRooms-slip-v0", "pil_iml", {}, "for bandits"),
        ("TLRooms-delay-v0", "dpid", {}, "resets the target"),
        ("TLPuddles-v0", "rled", {"tiles": 300}, "fewer tiles"),
    ],
)
def test_refusals(pair, method, settings, message):
    with pytest.raises(ValueError, match=message):
        loop_for(tlenvs.pair(pair), method, **settings)
