import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from tlenvs import knowledge as k


def counting(*lengths, first=0):
    """Episodes in which each observation is its row's number, and ends jump by a half."""
    rows = np.arange(first, first + sum(lengths), dtype=float)[:, None]
    ends = np.isin(np.arange(len(rows)) + 1, np.cumsum(lengths))
    return k.Demonstrations(rows, rows / 100, rows[:, 0], rows + 1 - ends[:, None] / 2)


def test_a_break_in_the_observations_ends_an_episode():
    demos = counting(2, 1, 3)
    assert demos.truncated.tolist() == [False, True, True, False, False, True]
    assert demos.next_observations[:, 0].tolist() == [1, 1.5, 2.5, 4, 5, 5.5]
    assert demos.returns.tolist() == [1, 2, 12]
    assert [len(episode) for episode in demos.episodes] == [2, 1, 3]
    assert demos.episodes[-1].next_observations[:, 0].tolist() == [4, 5, 5.5]
    with pytest.raises(ValueError, match="read-only"):
        demos.rewards[0] = 1


def test_selecting_cutting_and_mixing():
    demos = counting(2, 1, 3)
    assert demos.select([2, 0]).next_observations[:, 0].tolist() == [4, 5, 5.5, 1, 1.5]
    assert demos.select(demos.returns > 1).returns.tolist() == [2, 12]
    cut = demos.first_steps(4)
    assert cut.next_observations[:, 0].tolist() == [1, 1.5, 2.5, 4]
    assert cut.truncated[-1]
    mixed = demos.mix(counting(2, first=10).replace(carried_from="Other-v0"))
    assert (mixed.returns.tolist(), mixed.carried_from) == ([1, 2, 12, 21], "Other-v0")
    with pytest.raises(ValueError, match="only some"):
        k.mix([demos, demos.replace(rewards=None)])


def test_subsamples_are_whole_episodes_and_nest():
    demos = counting(*range(1, 11))
    few, more = (set(demos.subsample(n, seed=3).returns) for n in (3, 6))
    assert len(few) == 3
    assert few < more < set(demos.returns)
    assert few != set(demos.subsample(3, seed=4).returns)
    with pytest.raises(ValueError, match="from 1 to 10"):
        demos.subsample(11)


def test_degrading_has_the_stated_size():
    steps = np.random.default_rng(0).normal(size=(5001, 1)) * 3
    clean = k.Demonstrations(steps[:-1], np.zeros((5000, 1)), next_observations=steps[1:])
    box = spaces.Box(-np.inf, np.inf, (1,))
    demos = k.Bundle(box, spaces.Box(-2, 2), demonstrations=clean).demonstrations
    noisy = demos.degrade(action_noise=0.1, observation_noise=0.5)
    assert noisy.actions.std() == pytest.approx(0.2, rel=0.05)
    assert (noisy.observations - demos.observations).std() == pytest.approx(1.5, rel=0.05)
    assert len(noisy.episodes) == 1
    assert abs(demos.degrade(9).actions).max() == 2
    discrete = clean.replace(actions=np.zeros(5000, int))
    discrete = k.Bundle(box, spaces.Discrete(4), demonstrations=discrete).demonstrations
    assert (discrete.degrade(0.4).actions != 0).mean() == pytest.approx(0.3, abs=0.02)


@pytest.fixture
def cart():
    return k.Bundle(
        domain="CartPole-v1",
        policy=k.CategoricalPolicy(k.MLP([[[0, 0], [0, 0], [0, 1], [0, 0]]], [[0, 0]])),
    )


def test_recorded_steps_are_the_envs(cart):
    demos = cart.record(episodes=35, noise=0.3, seed=1)
    assert len(demos.episodes) == 35
    assert len(set(demos.observations[demos.starts, 0])) == 35
    assert (demos.terminated[demos.ends - 1]).all()
    env = gym.make("CartPole-v1").unwrapped
    for row in range(0, len(demos), 7):
        env.reset()
        env.state = demos.observations[row].astype(float)
        following, reward, terminated, *_ = env.step(demos.actions[row])
        np.testing.assert_allclose(following, demos.next_observations[row], atol=1e-5)
        assert (reward, terminated) == (demos.rewards[row], demos.terminated[row])


def test_recording_repeats_and_has_any_size(cart):
    first, again, other = (cart.record(steps=333, stochastic=True, seed=s) for s in (0, 0, 1))
    assert len(first) == 333
    np.testing.assert_array_equal(first.observations, again.observations)
    assert (first.actions != other.actions).any()
    with pytest.raises(ValueError, match="episodes must be a whole number"):
        cart.record(episodes=0)


def test_evaluation_is_the_plain_loop(cart):
    env, expected = gym.make("CartPole-v1"), []
    for seed in range(5, 39):
        obs, total, done = env.reset(seed=seed)[0], 0, False
        while not done:
            obs, reward, done, *_ = env.step(cart.policy(obs))
            total += reward
        expected.append(total)
    assert cart.evaluate(episodes=34, seed=5).tolist() == expected
    with pytest.raises(ValueError, match="do not fit those of Pendulum-v1"):
        cart.evaluate("Pendulum-v1")


def test_a_fitted_ensemble_predicts_new_steps(tmp_path):
    teacher = k.Bundle(domain="Pendulum-v1", policy=lambda obs: [0.0])
    fitted = k.fit_dynamics(teacher.record(noise=1), members=3, hidden=(32, 32), updates=600)
    model = k.load_bundle(k.Bundle(domain="Pendulum-v1", dynamics=fitted).save(tmp_path)).dynamics
    new = teacher.record(episodes=3, noise=1, seed=1)
    steps = new.observations, new.actions
    outcome = model.predict(*steps)
    unexplained = (outcome.next_observations - new.next_observations).var(0)
    assert (unexplained < 0.03 * (new.next_observations - new.observations).var(0)).all()
    assert (outcome.rewards - new.rewards).var() < 0.02 * new.rewards.var()
    assert model.disagreement([9, 9, 90], [0]) > 5 * model.disagreement(*steps).mean()
    drawn = model.sample(*steps, 0).next_observations
    chosen = (model.members(*steps).next_observations == drawn).all(-1)
    assert chosen.any(0).all()
    assert chosen.any(1).all()


def test_table_dynamics_draw_by_their_probabilities():
    table = k.TableDynamics([[[0.25, 0, 0.75]]] * 2, [0, 0, 1], [5, 6, 7], [False, False, True])
    model = k.Bundle(spaces.Discrete(2, start=3), spaces.Discrete(1), dynamics=table).dynamics
    assert model.predict(3, 0) == (4, 7, True)
    drawn = model.sample(np.full(4000, 4), 0, 0)
    assert set(drawn.rewards) == {5, 7}
    assert drawn.terminated.mean() == pytest.approx(0.75, abs=0.03)


def test_fingerprints_follow_content(cart, tmp_path, mlp):
    assert k.load_bundle(cart.save(tmp_path)).fingerprint == cart.fingerprint
    changed = [
        cart.replace(policy=k.CategoricalPolicy(mlp(4, 2))),
        cart.replace(gamma=0.5),
        cart.replace(value=lambda obs: obs[0]),
        cart.replace(value=lambda obs: obs[2]),
    ]
    assert len({bundle.fingerprint for bundle in [cart, *changed]}) == 5
    assert cart.replace(value=lambda obs: obs[2]).fingerprint == changed[-1].fingerprint
