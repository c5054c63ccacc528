"""The shaping methods' own parts, on finite MDPs whose answers are known."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import finish, loop_of, quick

import agents
import tlenvs
from agents.core.loop import Loop
from agents.core.stack import Stack
from agents.core.tasks import Task
from agents.methods import Context
from agents.methods.shaping.policy_shaping import source_probabilities
from agents.study.arms import plan_arms
from tlenvs import knowledge

END = -1
BANDIT = {"following": [[END, END]], "rewards": [[1, 0]]}
CORRIDOR = {"following": [[1, 1], [2, 2], [END, END]], "rewards": np.zeros((3, 2))}
AT_RANDOM = {"epsilon_start": 1, "epsilon_end": 1, "trace_decay": 0, "learning_rate": 1}


class Finite(gym.Env):
    """Neither its states nor its actions count from 0."""

    def __init__(self, following, rewards, starts=1, limit=None):
        self.following, self.rewards = np.array(following), np.array(rewards, float)
        self.observation_space = spaces.Discrete(len(self.rewards), start=10)
        self.action_space = spaces.Discrete(self.rewards.shape[1], start=1)
        self.starts, self.limit = starts, limit

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.time = int(self.np_random.integers(self.starts)), 0
        return self.state + 10, {}

    def step(self, action):
        cell = self.state, action - 1
        self.state, self.time = max(self.following[cell], 0), self.time + 1
        return (
            self.state + 10,
            self.rewards[cell],
            self.following[cell] == END,
            self.time == self.limit,
            {},
        )


def prepared(name, mdp, teacher, backbone="q_learning", steps=200, **values):
    """The method's loop. The teacher's `policy` and `value` are lists by state."""
    task, method, learner = (
        Task.of(partial(Finite, **mdp)),
        agents.METHODS[name],
        agents.BACKBONES[backbone],
    )
    parts = dict(teacher)
    if "policy" in teacher:
        parts["policy"] = lambda obs: teacher["policy"][obs - 10] + 1
    if "value" in teacher:
        parts["value"] = lambda obs: teacher["value"][obs - 10]
    bundle = tlenvs.Bundle(task.observations.space, task.actions.space, **parts)
    own = {key: values.pop(key) for key in method.settings.model_fields if key in values}
    values = {
        k: v
        for k, v in (AT_RANDOM if not learner.deep else {}).items()
        if k in learner.settings.model_fields
    } | values
    stack = Stack(task, [0], steps, torch.device("cpu"))
    chosen = learner.settings_for(task, steps, "default", values)
    context = Context(None, bundle, stack, learner.build, chosen, method.settings(**own))
    return Loop(method.phases(context), 0, 1, 1)


def trained(*arguments, **values):
    return finish(prepared(*arguments, **values)).phase.agent


def table(model):
    return model.weights.detach()[0].numpy()


def exported(agent):
    stack = agent.stack
    return tlenvs.Bundle(stack.observations.space, stack.actions.space, **agent.model.export(0))


def choice(agent):
    """In the first state, by the policy that is evaluated, which must be the one exported."""
    action = int(
        agent.model.exploit(agent.stack.tensor(agent.model.perceive(np.array([10])))[None])
    )
    assert exported(agent).policy(10) == action + 1
    return action


def rewards_seen(loop):
    agent = loop.phase.agent
    return [float(agent.relabel(agent.data.step).reward) for _ in loop.run()]


def shown(states, actions):
    states, ends = np.array(states) + 10, np.ones(len(states), bool)
    return knowledge.Demonstrations(states, np.array(actions) + 1, None, states, ends)


def test_look_ahead_learns_q_less_the_potential_and_acts_on_their_sum():
    agent = trained("pba_ahead", BANDIT, {"policy": [0]}, "sarsa", 30, advice_scale=2)
    assert table(agent.model)[0] == pytest.approx([-1, 0])
    assert choice(agent) == 0
    assert choice(prepared("pba_ahead", BANDIT, {"policy": [1]}).phase.agent) == 1


@pytest.mark.parametrize("backbone", ["dqn", "soft_q"])
def test_a_network_learns_what_the_potential_leaves(backbone):
    mdp = {"following": [[1, 1], [END, END]], "rewards": [[0, 0], [1, -3]]}
    values = quick(backbone, gamma=0.5, n_step=1, train_every=2, learning_starts=60, tau=0.2)
    agent = trained(
        "pba_ahead",
        mdp,
        {"policy": [1, 0]},
        backbone,
        600,
        advice_scale=2,
        **values | {"learning_rate": 0.03},
    )
    q, states = exported(agent).q, np.array([10, 11])
    assert q.all(states) == pytest.approx(np.array([[0.5, 0.5], [1, -3]]), abs=0.1)
    assert q.terms[0].all(states) == pytest.approx(np.array([[0.5, -1.5], [-1, -3]]), abs=0.1)


@pytest.mark.parametrize(("limit", "wanted"), [(None, [3, -3, -6, 3]), (2, [3, -3, 3, -3])])
def test_look_back_pays_for_advice_and_takes_it_back(limit, wanted):
    one_way = {"following": [[1], [2], [END]], "rewards": np.zeros((3, 1)), "limit": limit}
    loop = prepared("pba_back", one_way, {"policy": [0] * 3}, "sarsa", 4, gamma=0.5, advice_scale=3)
    assert rewards_seen(loop) == pytest.approx(wanted)


def test_a_fading_potential_cancels_within_each_episode():
    loop = prepared("dpb", CORRIDOR, {"value": [4, 8, 16]}, steps=8, gamma=0.5)
    bonus = np.reshape(rewards_seen(loop)[:6], (2, 3))
    assert bonus[0] == pytest.approx([0.5 * 7 - 4, 0.5 * 12 - 7, -12])
    assert bonus @ [1, 0.5, 0.25] == pytest.approx([-4, -4 * 5 / 8])


def test_replayed_steps_get_the_potential_of_the_present():
    agent = trained("dpb", CORRIDOR, {"value": [4, 8, 20]}, "fqi", 3, gamma=0.5, final_share=0.5)
    assert agent.relabel(agent.data.everything()).reward.flatten().tolist() == [0, 1, -10]


def test_dpba_can_change_the_optimal_policy_unless_corrected():
    advice = partial(
        trained, "dpba", BANDIT, {"policy": [1]}, "sarsa", 40, advice_scale=2, potential_rate=1
    )
    plain, corrected = advice(), advice(corrected=True)
    for agent, q in ((plain, plain.model), (corrected, corrected.model.learned)):
        assert table(agent.potential.table)[0] == pytest.approx([0, -2])
        assert table(q)[0] == pytest.approx([1, 2])
    assert (choice(plain), choice(corrected)) == (1, 0)


def test_dpba_shapes_with_the_new_potential_ahead_and_the_old_one_behind():
    loop = {"following": [[0]], "rewards": [[0]]}
    agent = trained(
        "dpba", loop, {"policy": [0]}, "sarsa", 1, gamma=0.5, advice_scale=4, potential_rate=0.5
    )
    assert table(agent.potential.table).item() == -2
    assert table(agent.model).item() == 0.5 * -2 - 0


@pytest.mark.parametrize("backbone", ["fqi", "dqn", "a2c"])
def test_a_fitted_potential_turns_into_the_advice(backbone):
    values = quick(backbone, gamma=0.5, advice_scale=1, potential_every=2, potential_rate=0.03)
    values |= {"train_every": 200} if backbone != "a2c" else {}
    agent = trained("dpba", CORRIDOR, {"policy": [1, 0, 1]}, backbone, 400, **values)
    steps = agent.data.everything()
    with torch.no_grad():
        assert (agent.relabel(steps).reward - steps.advice).abs().max() < 0.1
    assert steps.advice.unique().tolist() == [0, 1]


def test_pies_follows_advice_until_its_weight_is_below_the_true_gap():
    loop = prepared(
        "pies",
        BANDIT,
        {"policy": [1]},
        "sarsa",
        60,
        advice_scale=2,
        potential_rate=1,
        advice_episodes=41,
    )
    agent = loop.phase.agent
    choices = [choice(agent) for _ in loop.run()]
    assert choices[10:] == [1] * 10 + [0] * 40  # After 20 episodes ξ is 21/41, and then 20/41.
    assert table(agent.model.learned)[0] == pytest.approx([1, 0])
    assert agent.model.factor.item() == 0


def test_beliefs_move_from_the_prior_to_the_mean_across_episodes():
    arm = {"following": [[END]], "rewards": [[0]]}
    loop = prepared("brs", arm, {"policy": [0]}, steps=3, prior_advised=1, pseudo_count=3)
    assert rewards_seen(loop) == pytest.approx([0.75, 0.6, 0.5])
    agent = trained("brs", BANDIT, {"policy": [1]}, steps=9, prior_other=-8, pseudo_count=2)
    visits = agent.beliefs.visits[0]
    assert table(agent.model)[0] == pytest.approx([(-16 + visits) / (2 + visits), 0])


def test_the_discriminators_log_probability_becomes_the_shaping_reward():
    silent, demos = BANDIT | {"rewards": [[0, 0]]}, shown([0] * 4, [0, 0, 0, 1])
    values = {"discriminator_every": 1, "discriminator_rate": 0.02, "discriminator_batch": 1024}
    agent = trained(
        "disc_shaping", silent, {"demonstrations": demos}, steps=1000, advice_scale=1, **values
    )
    # The agent takes each action half of the time.
    assert table(agent.model)[0] == pytest.approx(np.log([0.75 / 1.25, 0.25 / 0.75]), abs=0.1)


def on_pair(pair, name, backbone, **values):
    values = {"steps": 64, "evaluations": 0} | values
    return loop_of(plan_arms(pair, name, backbone=backbone, **values).transfer)


def test_policy_shaping_asks_the_source_about_the_mapped_action():
    flipped = tlenvs.pair("TLLock-v0", shifts=[{"rewired": {"flip": True}}])
    states = flipped.source.observation_space.n
    policy = knowledge.TablePolicy(np.tile([0.9, 0.1], (states, 1)))
    teacher = tlenvs.Bundle(domain=flipped.source, policy=policy)
    values = AT_RANDOM | {"gamma": 0, "advice_scale": 1, "potential_rate": 1}
    agent = finish(
        on_pair(flipped, "policy_shaping", "q_learning", knowledge=teacher, **values)
    ).phase.agent
    assert table(agent.potential.table)[0] == pytest.approx([-0.1, -0.9])
    assert table(agent.model)[0] == pytest.approx([0.1, 0.9])


def test_target_actions_that_share_a_source_action_each_get_its_probability():
    pair = tlenvs.pair("MountainCarTo3D")
    teacher = pair.knowledge(tlenvs.Bundle(domain=pair.source, policy=lambda obs: 1))
    probabilities = source_probabilities(teacher)(np.zeros((1, 4), np.float32))
    assert probabilities.sum() == 3  # Coasting, and both pushes along the new axis.


def test_similarity_is_to_scaled_states_in_which_that_action_was_shown():
    pair = tlenvs.pair(
        "TLGrid-v0",
        source={"id": "TLGrid-v0", "size": 11, "observation": "place"},
        size=11,
        observation="place",
    )
    places = np.float32([[0, 0], [10, 10], [2, 6]])
    demos = knowledge.Demonstrations(places, [1, 1, 2], None, places, [True] * 3)
    teacher = tlenvs.Bundle(domain=pair.source, demonstrations=demos)
    model = on_pair(pair, "lfds", "sarsa", knowledge=teacher, advice_scale=3).phase.agent.model
    q = model.q(model.encode(torch.tensor(model.perceive(places[2:]))[None].float()))
    assert q.flatten().tolist() == pytest.approx([0, 3 / np.e, 3, 0])  # ‖(0.2, 0.6)‖² = 0.4


def test_agent_space_recovers_a_linear_value_and_carries_it_to_another_goal():
    pair = tlenvs.pair("RoomsBeaconsGoals")
    teachers = [
        tlenvs.Bundle(
            domain=source, policy=own.knowledge().original.policy, value=lambda obs: 3 * obs[2] - 1
        )
        for source, own in zip(pair.sources, pair.by_source(), strict=True)
    ]
    values = {"sensors": ["beacon.*"], "regression_steps": 100, "hidden": [8], "envs": 1}
    loop = finish(on_pair(pair, "agent_space", "a2c", knowledge=teachers, rollout=64, **values))
    agent = loop.phase.agent
    weights, (least, most) = agent.kept["agent_space"](0).values
    assert weights == pytest.approx([-1, 3, 0, 0, 0, 0], abs=1e-4)
    steps = agent.data.everything()
    before, after = (
        (3 * obs[..., 2] - 1).clamp(least, most) for obs in (steps.obs, steps.next_obs)
    )
    bonus = agent.gamma * after * (1 - steps.terminated) - before
    assert torch.allclose(agent.relabel(steps).reward - steps.reward, bonus, atol=1e-4)
    assert loop.phase.source_cost == 300


def test_agent_space_reuses_its_regression(tmp_path):
    values = quick("dqn", sensors=["beacon.*"], regression_steps=50, steps=32) | {"backbone": "dqn"}
    pair = tlenvs.pair("RoomsBeaconsGoals")
    first = agents.transfer(
        pair, "agent_space", seeds=1, threads=1, evaluations=0, out=tmp_path, **values
    )
    kept = first.runs["transfer"].bundle().extras["agent_space"]
    values |= {"regression_steps": 7, "knowledge": tmp_path / "transfer" / "seed-0"}
    again = on_pair(pair, "agent_space", **values).phase
    assert again.source_cost == 0
    assert np.array_equal(again.agent.kept["agent_space"](0).values[0], kept.values[0])
    with pytest.raises(ValueError, match="other sensors"):
        on_pair(pair, "agent_space", **values | {"sensors": ["row"]})
    with pytest.raises(ValueError, match="other teachers"):
        on_pair(pair, "agent_space", **values | {"knowledge": [values["knowledge"], "medium"]})


@pytest.mark.parametrize(
    ("pair", "name", "backbone", "values", "reason"),
    [
        ("TLCartPole-gravity-v0", "brs", "dqn", {}, "counts visits"),
        ("TLPendulum-torque-v0", "policy_shaping", "ppo", {}, "Discrete actions"),
        ("TLRoomsPixels-slip-v0", "lfds", "dqn", {}, "images"),
        ("TLRooms-slip-v0", "agent_space", "sarsa", {}, "vectors of sensors"),
        ("TLCartPole-gravity-v0", "agent_space", "dqn", {"sensors": ["nose"]}, "match no"),
        ("TLPuddles-rotated-v0", "agent_space", "sarsa", {}, "rotated ones"),
        ("TLRooms-slip-v0", "dpba", "q_learning", {"corrected": True}, "use sarsa"),
        ("TLRooms-slip-v0", "pba_back", "sarsa", {"gamma": 0}, "set gamma"),
    ],
)
def test_refusals(pair, name, backbone, values, reason):
    with pytest.raises(ValueError, match=reason):
        on_pair(tlenvs.pair(pair), name, backbone, **values)


def random_mdp(seed, gamma, states=4, actions=3):
    """An MDP whose episodes all end, its optimal values, and a teacher that knows nothing."""
    rng = np.random.default_rng(seed)
    following = rng.integers(np.arange(1, states + 1)[:, None], states + 1, (states, actions))
    rewards, q = rng.normal(size=(states, actions)), np.zeros((states + 1, actions))
    for state in reversed(range(states)):
        q[state] = rewards[state] + gamma * q[following[state]].max(1)
    mdp = {
        "following": np.where(following == states, END, following),
        "rewards": rewards,
        "starts": states,
    }
    policy = rng.integers(actions, size=states)
    teacher = {
        "policy": policy,
        "value": rng.normal(0, 5, states),
        "demonstrations": shown(range(states), policy),
    }
    return mdp, q[:-1], teacher


def regret(agent, q):
    policy = exported(agent).policy(10 + np.arange(len(q))) - 1
    return (q.max(1) - q[np.arange(len(q)), policy]).max()


@pytest.mark.parametrize(
    ("name", "values", "left_out"),
    [
        ("pbrs", {}, 1),
        ("dpb", {"final_share": 0.25, "fade_until": 0.3}, 0.25),
        ("pba_ahead", {"advice_scale": 5}, 0),
        ("lfds", {"advice_scale": 5}, 0),
        ("pies", {"advice_scale": 5, "advice_episodes": 20}, 0),
    ],
)
@settings(max_examples=5, derandomize=True, deadline=None)
@given(seed=st.integers(0, 10**6), gamma=st.floats(0.1, 1))
def test_any_advice_leaves_the_optimal_policy(name, values, left_out, seed, gamma):
    mdp, q, teacher = random_mdp(seed, gamma)
    agent = trained(name, mdp, teacher, steps=300, gamma=gamma, **values)
    found = exported(agent).q.all(10 + np.arange(len(q)))
    assert found == pytest.approx(q - left_out * teacher["value"][:, None], abs=1e-4)
    assert regret(agent, q) < 1e-4


@pytest.mark.parametrize(
    ("name", "backbone", "values"),
    [
        ("brs", "q_learning", {"prior_other": -3, "pseudo_count": 1}),
        (
            "dpba",
            "sarsa",
            {
                "corrected": True,
                "advice_scale": 3,
                "learning_rate": 0.3,
                "potential_rate": 0.03,
                "epsilon_end": 0,
                "epsilon_until": 0.95,
            },
        ),
    ],
)
@settings(max_examples=4, derandomize=True, deadline=None)
@given(seed=st.integers(0, 10**6))
def test_bad_advice_wears_off(name, backbone, values, seed):
    mdp, q, teacher = random_mdp(seed, 0.5)
    assert regret(trained(name, mdp, teacher, backbone, 1500, gamma=0.5, **values), q) < 0.2
