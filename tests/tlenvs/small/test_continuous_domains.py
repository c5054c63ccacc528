"""Reach, the reachers, Puddles, the linear system and the bandit against their formulas."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import multivariate_normal

import tlenvs


def expert_returns(domain, episodes=32):
    expert = domain.make().unwrapped.expert_action
    envs = domain.make_vec(episodes, autoreset_mode="Disabled")
    observations, _ = envs.reset(seed=0)
    returns, running = np.zeros(episodes), np.ones(episodes, bool)
    while running.any():
        actions = expert(observations)
        assert actions in envs.action_space
        observations, rewards, terminated, truncated, info = envs.step(actions)
        returns += rewards * running
        running &= ~(terminated | truncated)
    return returns, info


def test_reach_moves_by_a_tenth_of_the_clipped_action_and_the_wind():
    env = gym.make("TLReach-wind-v0", force=0.5, direction=[0, 1, 0])
    start, _ = env.reset(seed=0)
    observation, reward, ended, _, info = env.step(np.array([3, -0.2]))
    np.testing.assert_allclose(observation - start, [0.1, 0.03], atol=1e-6)
    features = [0, np.linalg.norm(observation - 0.7), 1.04]
    np.testing.assert_allclose(info["reward_features"], features, atol=1e-6)
    assert (reward, ended) == (0, False)


def test_the_distance_variant_punishes_distance():
    env = gym.make("TLReach-reward-v0", variant="distance")
    observation, _ = env.reset(seed=0)
    assert env.step(np.zeros(2))[1] == pytest.approx(-np.linalg.norm(observation - 0.7))


def test_without_termination_each_step_at_the_goal_pays():
    returns, _ = expert_returns(tlenvs.domain("TLReach-v0", terminate=False))
    assert ((returns >= 36) & (returns <= 38)).all()


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"random_goal": True, "distractors": 4},
        {"random_goal": True, "goal_observations": True},
        {"shifts": [{"rotated": {"angle": 70}}, {"sensors": {"pad": 2, "permute": 1}}]},
        {"shifts": [{"sensors": {"permute": [1, 0]}}, {"rotated": {"angle": 70}}]},
        {"shifts": [{"rewired": {"angle": 130, "order": [1, 0], "flip": True}}]},
        {"shifts": [{"torque": {"scale": 0.5}}, {"wind": {"force": 0.15}}]},
    ],
)
def test_the_expert_reaches_the_goal_through_shifts(arguments):
    assert expert_returns(tlenvs.domain("TLReach-v0", **arguments))[0].tolist() == [1] * 32


@pytest.mark.parametrize(
    ("id", "arguments"),
    [
        ("TLReach-delay-v0", {}),
        ("TLReach-gear-v0", {"scale": {"uniform": [0.5, 1]}}),
        ("TLReach-reward-v0", {"weights": {"goal": -1}}),
        ("TLReacher3Link-crippled-v0", {}),
        ("TLLinearSystem-reward-v0", {}),
        ("TLLinearSystem-sensors-v0", {"level": "hard"}),
        ("TLPendulum-v0", {}),
    ],
)
def test_no_expert_is_offered_where_it_would_be_wrong(id, arguments):
    assert not hasattr(gym.make(id, **arguments).unwrapped, "expert_action")


@pytest.mark.parametrize("shifts", [None, {"reward": {"weights": {"dist": -2}}}])
def test_rewards_can_be_recomputed_from_goals(shifts):
    arguments = {"goal_observations": True, "random_goal": True, "radius": 0.8, "shifts": shifts}
    domain = tlenvs.domain("TLReach-v0", **arguments)
    envs, judge = domain.make_vec(64), domain.make().unwrapped
    envs.reset(seed=0)
    seen, rewards, terminated, _, _ = envs.step(np.ones((64, 2)))
    goals = seen["achieved_goal"], seen["desired_goal"], [{}] * 64
    np.testing.assert_allclose(judge.compute_reward(*goals), rewards, atol=1e-6)
    assert judge.compute_terminated(*goals).tolist() == terminated.tolist()
    assert 0 < terminated.sum() < 64
    assert judge.compute_reward(goals[0][0], goals[0][0], {}) == 1


def test_a_reward_that_goals_do_not_fix_is_not_recomputed():
    env = gym.make("TLReach-reward-v0", weights={"ctrl": -1}).unwrapped
    with pytest.raises(ValueError, match="more than the goals"):
        env.compute_reward(np.zeros(2), np.zeros(2), {})
    fenced = gym.make("TLReach-bounds-v0", mode="terminate").unwrapped
    with pytest.raises(ValueError, match="bounds also end"):
        fenced.compute_terminated(np.zeros(2), np.zeros(2), {})


@pytest.mark.parametrize("links", [2, 3, 4])
def test_the_arms_tip_follows_its_joints(links):
    env = gym.make(f"TLReacher{links}Link-v0", landmarks=[[0.1, -0.1]])
    angles = env.reset(seed=0)[0][:links].astype(float)
    limits = np.array([np.pi, *[2.7] * (links - 1)])
    for action in np.random.default_rng(0).uniform(-0.5, 1.5, (40, links)):
        angles = np.clip(angles + 0.2 * np.clip(action, -1, 1), -limits, limits)
        tip = (0.24 / links * np.exp(1j * np.cumsum(angles))).sum()
        observation, reward, _, _, info = env.step(action)
        np.testing.assert_allclose(observation, [*angles, tip.real, tip.imag, 0, 0.14], atol=1e-6)
        assert reward == pytest.approx(1 - 4 * abs(tip - 0.14j), abs=1e-6)
        assert info["reward_features"][3] == pytest.approx(1 - 4 * abs(tip - 0.1 + 0.1j), abs=1e-6)
    assert (angles == limits).any()


@pytest.mark.parametrize("links", [2, 3, 4])
@pytest.mark.parametrize(("discrete", "within"), [(False, 0.001), (True, 0.05)])
def test_the_arms_expert_arrives_at_any_goal(links, discrete, within):
    domain = tlenvs.domain(f"TLReacher{links}Link-v0", random_goal=True, discrete=discrete)
    assert expert_returns(domain)[1]["reward_features"][:, 1].max() < within


def test_one_seed_gives_every_arm_the_same_goal():
    envs = [gym.make(f"TLReacher{links}Link-v0", random_goal=True) for links in (2, 3, 4)]
    assert len({tuple(env.reset(seed=7)[0][-2:]) for env in envs}) == 1


def test_puddles_slow_and_cost_by_their_density():
    envs = tlenvs.domain("TLPuddles-v0", drift=0).make_vec(200, autoreset_mode="Disabled")
    places = np.random.default_rng(0).uniform(0, 10, (200, 2))
    centres = [(1, 10), (1, 8), (6, 6), (6, 4)]
    density = sum(multivariate_normal(centre, 0.8).pdf(places) for centre in centres)
    envs.set_observations(places)
    arrivals, rewards, terminated, _, _ = envs.step(np.ones(200, int))
    np.testing.assert_allclose(
        arrivals, (places + np.outer(1 / (1 + 5 * density), [1, 0])).clip(0, 10)
    )
    assert terminated.tolist() == (np.linalg.norm(arrivals - 10, axis=1) < 1.41).tolist()
    assert terminated.any()
    np.testing.assert_allclose(rewards, np.where(terminated, 0, -1 - 100 * density))


@pytest.mark.parametrize(
    ("robot", "start", "action"),
    [("Puddles", [5.0, 1], 0), ("Reach", [0.0, 0], [0, 0]), ("LinearSystem", [0.0, 0], [0])],
)
def test_drift_is_the_deviation_of_a_step(robot, start, action):
    envs = gym.make_vec(f"TL{robot}-v0", 1500, drift=0.2)
    envs.reset(seed=0)
    envs.set_observations(np.tile(start, (1500, 1)))
    arrivals = envs.step(np.array([action] * 1500))[0]
    np.testing.assert_allclose(np.cov(arrivals.T), 0.04 * np.eye(2), atol=0.005)


def test_least_squares_recovers_the_unstable_linear_system():
    envs = gym.make_vec("TLLinearSystem-v0", 20)
    states, _ = envs.reset(seed=0)
    actions = np.random.default_rng(0).normal(size=(20, 1))
    following, rewards, _, _, _ = envs.step(actions)
    fitted = np.linalg.lstsq(np.c_[states, actions], following)[0].T
    np.testing.assert_allclose(fitted, [[1.05, 0.1, 0], [0, 1.05, 0.1]], atol=1e-12)
    np.testing.assert_allclose(fitted, np.c_[envs.simulator.matrices()], atol=1e-12)
    np.testing.assert_allclose(rewards, -(states**2).sum(1) - 0.1 * actions[:, 0] ** 2)


def test_the_linear_expert_earns_the_riccati_value():
    domain = tlenvs.domain("TLLinearSystem-v0")
    a, b, cost = np.array([[1.05, 0.1], [0, 1.05]]), np.array([[0], [0.1]]), np.eye(2)
    for _ in range(500):
        cost = np.eye(2) + a.T @ (cost - cost @ b @ b.T @ cost / (0.1 + b.T @ cost @ b)) @ a
    starts, _ = domain.make_vec(32).reset(seed=0)
    values = -np.einsum("ni,ij,nj->n", starts, cost, starts)
    np.testing.assert_allclose(expert_returns(domain)[0], values, rtol=1e-3)


def test_the_bandit_pays_as_often_as_it_says_and_the_best_arm_depends_on_the_context():
    domain = tlenvs.domain("TLBandit-reward-v0")
    envs, single = domain.make_vec(3000), domain.make().unwrapped
    contexts, _ = envs.reset(seed=0)
    arms = single.expert_action(contexts)
    _, rewards, terminated, _, _ = envs.step(arms)
    chances = single.chance(contexts, arms)
    assert terminated.all()
    assert len(set(arms)) == 10
    for part in (chances < 0.5, chances >= 0.5):
        assert rewards[part].mean() == pytest.approx(chances[part].mean(), abs=0.04)


def test_half_a_turn_of_drift_reverses_the_bandits_tastes():
    source, turned = (gym.make("TLBandit-v0", drift=angle).unwrapped for angle in (0, 180))
    context = np.array([0.3, -0.8, 0.5, 0.1])
    np.testing.assert_allclose(
        turned.chance(context, range(10)), source.chance(-context, range(10))
    )


@pytest.mark.parametrize("rows", [1, 3])
def test_an_acrobot_too_stiff_for_its_integrator_diverges(rows):
    envs = gym.make_vec("TLAcrobot-v0", rows, mass1=0.01, mass2=0.01, damping=5)
    start = envs.reset(seed=0)[0]
    observations, rewards, _, truncated, info = envs.step(np.full(rows, 2))
    assert info["diverged"].all() and truncated.all() and not rewards.any()
    np.testing.assert_array_equal(observations, start)
