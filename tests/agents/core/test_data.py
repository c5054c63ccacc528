import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from tiny import finish, loop_of, plan_of

import agents
from agents.core.returns import n_step


class Counter(gym.Env):
    """Shows and pays the step's number, and is cut off after five."""

    observation_space = spaces.Box(0, 5, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.count += 1
        return np.full(1, self.count, np.float32), self.count, False, self.count == 5, {}


class BitFlip(gym.Env):
    """Flip bits until they equal the goal (Andrychowicz et al. 2017)."""

    BITS = 10
    bits = spaces.Box(0, 1, (BITS,))
    observation_space = spaces.Dict(achieved_goal=bits, desired_goal=bits)
    action_space = spaces.Discrete(BITS)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.goal = self.np_random.integers(2, size=(2, self.BITS)).astype(np.float32)
        return {"achieved_goal": self.state.copy(), "desired_goal": self.goal}, {}

    def step(self, action):
        self.state[action] = 1 - self.state[action]
        done = bool(self.compute_terminated(self.state, self.goal, {}))
        obs = {"achieved_goal": self.state.copy(), "desired_goal": self.goal}
        return obs, float(done), done, False, {}

    def compute_terminated(self, achieved, desired, info):
        return (achieved == desired).all(-1)

    compute_reward = compute_terminated


def bit_flip():
    return gym.wrappers.TimeLimit(BitFlip(), BitFlip.BITS)


def replay_after(steps, env=Counter, **settings):
    plan = plan_of(env, "dqn", steps, learning_starts=steps, batch_size=4000, **settings)
    return finish(loop_of(plan, [0, 1])).phase.agent.data


def test_steps_hold_the_true_last_observation_and_no_false_transition():
    steps = replay_after(24).everything().map(lambda field: field[0, :, 0].flatten())
    assert steps.time.tolist() == steps.obs.tolist() == [0, 1, 2, 3, 4] * 2 + [0, 1]
    assert steps.next_obs.tolist() == steps.reward.tolist() == (steps.obs + 1).tolist()
    assert steps.truncated.tolist() == (steps.obs == 4).tolist()


def test_windows_cross_neither_an_episodes_end_nor_the_rings_seam():
    # The ring holds the steps from 0, 1, 2, 3, 4, 0 and 1, the last two in its earlier slots.
    batch = n_step(replay_after(24, n_step=3, buffer_size=14).sample(), gamma=1)
    found = torch.stack([batch.obs[..., 0], batch.reward, batch.next_obs[..., 0]], -1)
    inside = [[0, 6, 3], [1, 9, 4], [2, 12, 5], [3, 9, 5], [4, 5, 5]]
    assert found.flatten(0, 1).unique(dim=0).tolist() == sorted([*inside, [0, 3, 2], [1, 2, 2]])


def test_priorities_set_each_seeds_frequencies_and_weights():
    replay = replay_after(4, priority_exponent=0.5)
    replay.reprioritize(
        torch.arange(4).expand(2, 4), torch.tensor([[1.0, 4, -9, 16], [1, 1, 1, 1]])
    )
    batch = replay.sample().map(lambda field: field[:, :, 0])
    shares = [rows.bincount() / 4000 for rows in batch.row]
    assert shares[0].tolist() == pytest.approx([0.1, 0.2, 0.3, 0.4], abs=0.02)
    assert shares[1].tolist() == pytest.approx([0.25] * 4, abs=0.02)
    assert torch.allclose(batch.weight[0], 1 / (batch.row[0] + 1))


def test_hindsight_goals_come_from_later_in_the_same_episode():
    replay = replay_after(10, bit_flip, hindsight_goals=3, envs=1)
    steps = replay.everything().map(lambda field: field[0])
    reached, goals = steps.next_obs[:, 0, :10], steps.obs[:, 1:, 10:]
    matches = (goals[:, :, None] == reached).all(-1)
    assert all(matches[time, :, time:].any(-1).all() for time in range(10))
    at_goal = (goals == reached[:, None]).all(-1).float()
    assert torch.equal(steps.reward[:, 1:], at_goal)
    assert torch.equal(steps.terminated[:, 1:], at_goal)
    assert not steps.reward[:, 0].any()


def test_hindsight_solves_what_plain_replay_cannot():
    def success(goals):
        settings = {"n_step": 1, "gamma": 0.8, "hidden": [128], "learning_rate": 5e-3, "tau": 0.1}
        run = agents.train(
            bit_flip,
            "dqn",
            steps=8000,
            evaluations=1,
            episodes=40,
            hindsight_goals=goals,
            **settings,
        )
        return run.curves.returns[0, -1]

    assert success(4) > 0.8
    assert success(0) < 0.2
