"""Teachers with known answers, and short runs of the policy methods."""

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from tiny import loop_of, quick

import agents
import tlenvs
from agents.core.batch import Batch
from agents.core.layers import assign
from agents.study.arms import plan_arms
from tlenvs import knowledge

CART_POLE = "TLCartPole-gravity-v0"


def loop_for(pair, method, backbone, teacher="expert", steps=32, **settings):
    plan = plan_arms(
        tlenvs.pair(pair),
        method,
        backbone=backbone,
        knowledge=teacher,
        steps=steps,
        evaluations=0,
        **quick(backbone) | settings,
    )
    return loop_of(plan.transfer)


def run_of(pair, method, backbone, teacher="expert", **settings):
    """A run that ends before the backbone's first update."""
    settings = quick(backbone, steps=2, seeds=1, threads=1, evaluations=0) | settings
    result = agents.transfer(pair, method, backbone=backbone, knowledge=teacher, **settings)
    return result.runs["transfer"]


def constant_network(inputs, outputs, hidden=(1.0, 1.0)):
    """Its last hidden layer is `hidden`, whatever it reads."""
    weights = [np.zeros((inputs, len(hidden))), np.zeros((len(hidden), len(outputs)))]
    return knowledge.MLP(weights, [np.array(hidden, float), np.array(outputs, float)])


def cart_pole_teacher(*, q=None, probabilities=None):
    source = tlenvs.pair(CART_POLE).source
    if q is not None:
        return tlenvs.Bundle(domain=source, q=knowledge.DiscreteNetworkQ(constant_network(4, q)))
    network = constant_network(4, np.log(probabilities))
    return tlenvs.Bundle(domain=source, policy=knowledge.CategoricalPolicy(network))


def always_output(net, outputs):
    assign(net.layers[-1].weight, 0.0)
    assign(net.layers[-1].bias, outputs)


def steps_of(**fields):
    """One seed's batch."""
    return Batch(**{name: torch.tensor([rows]).float() for name, rows in fields.items()})


def run_first_phase(loop):
    for _ in loop.run():
        if loop.stack.clock.steps >= loop.phase.length:
            return loop.phase.agent


class Chase(gym.Env):
    """Shows a position and a goal, which lies within `spread` of 5."""

    def __init__(self, spread=0.0, limit=1.0, named=False):
        self.spread, self.named = spread, named
        entry = spaces.Box(-50, 50, (1,))
        both = spaces.Dict(at=entry, goal=entry) if named else spaces.Box(-50, 50, (2,))
        self.observation_space, self.action_space = both, spaces.Box(-limit, limit, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(None)[0], {}

    def step(self, action):
        obs = np.float32(5 + self.np_random.uniform(-1, 1, 2) * [3, self.spread])
        return {"at": obs[:1], "goal": obs[1:]} if self.named else obs, 0.0, False, False, {}


gym.register("Chase-v0", Chase, max_episode_steps=10)


def chase(**options):
    """From a goal that never moves to one that does."""
    robot = {"id": "TLChase-v0", "robot": "Chase", "time_limit": 10}
    source, target = (
        tlenvs.domain(
            robot | {"definition": {"gym": "Chase-v0", "options": options | {"spread": s}}}
        )
        for s in (0.0, 2.0)
    )
    return tlenvs.pair(target, source=source)
