"""Small envs with known answers, and a way to run the loop by hand."""

from contextlib import closing

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces

from agents import BACKBONES
from agents.core.loop import Loop
from agents.core.optimizer import flatten
from agents.core.stack import Stack
from agents.core.tasks import Task
from agents.study.plan import Plan


class Chain(gym.Env):
    """Five cells in a row. Action 1 goes right, and leaving on the right pays 1."""

    observation_space = spaces.Discrete(5)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = int(self.np_random.integers(2))
        return self.cell, {}

    def step(self, action):
        self.cell = max(0, self.cell + 2 * int(action) - 1)
        return min(self.cell, 4), float(self.cell == 5), self.cell == 5, False, {}


class Aim(gym.Env):
    """Every step shows a number, and costs the squared distance of the action from it."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Box(-2, 2, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._next(), {}

    def step(self, action):
        cost = float(action[0] - self.target[0]) ** 2
        return self._next(), -cost, False, False, {}

    def _next(self):
        self.target = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.target


class Forever(gym.Env):
    """Pays 1 at every step, so with a time limit the true value is still 1 / (1 − γ)."""

    observation_space = spaces.Box(-1, 1, (1,))

    def __init__(self, discrete, terminates):
        self.action_space = spaces.Discrete(2) if discrete else spaces.Box(-1, 1, (1,))
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), 1.0, self.terminates, not self.terminates, {}


def chain():
    return gym.wrappers.TimeLimit(Chain(), 20)


def aim():
    return gym.wrappers.TimeLimit(Aim(), 10)


QUICK = {
    "envs": 2,
    "hidden": [16, 16],
    "batch_size": 16,
    "rollout": 16,
    "epochs": 2,
    "learning_starts": 16,
    "train_every": 8,
}


def quick(backbone, **settings):
    """Settings under which a backbone makes many updates within a hundred steps."""
    known = BACKBONES[backbone].settings.model_fields
    return {name: value for name, value in QUICK.items() if name in known} | settings


def env_for(backbone):
    return chain if BACKBONES[backbone].actions == "discrete" else aim


def plan_of(env, backbone, steps=128, **settings):
    task, learner = Task.of(env), BACKBONES[backbone]
    settings = learner.settings_for(task, steps, "default", quick(backbone, **settings))
    return Plan(task, learner, settings, steps, evaluations=2, episodes=2)


def loop_of(plan, seeds=(0,), device="cpu", graphs=True):
    stack = Stack(plan.task, seeds, plan.steps, torch.device(device), graphs=graphs)
    return Loop(plan.phases(stack), plan.evaluations, plan.episodes, threads=1)


def finish(loop):
    with closing(loop), np.errstate(all="ignore"):
        for _ in loop.run():
            pass
    return loop


def weights(loop):
    return flatten(list(loop.phases[-1].agent.model.parameters())).detach().cpu()
