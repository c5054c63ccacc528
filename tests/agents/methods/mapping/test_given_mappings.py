"""Q-value reuse, advice and the transfer of samples."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tiny import finish, loop_of

import tlenvs
from agents.backbones.least_squares import Samples
from agents.core.batch import Batch
from agents.methods.mapping._steps import Steps
from agents.methods.mapping.advice import advice_loss, advised_iteration, preferences
from agents.methods.mapping.sample_transfer import agreement, relevance
from agents.study.arms import plan_arms
from tlenvs import Bundle, knowledge

REWIRED = tlenvs.pair("TLRooms-rewired-v0", level="hard")
STATES = np.arange(REWIRED.target.observation_space.n)


def loop_for(pair, method, backbone, steps=200, **settings):
    arms = plan_arms(pair, method, backbone=backbone, steps=steps, evaluations=0, **settings)
    return loop_of(arms.transfer)


def values_of(loop):
    agent = loop.phases[-1].agent
    return Bundle(domain=REWIRED.target, **agent.model.export(0)).q.all(STATES)


def table_teacher(table):
    return Bundle(domain=REWIRED.source, q=knowledge.TableQ(table))


def test_reuse_starts_a_relabelled_task_at_its_optimum_and_stays_there():
    best = knowledge.knowledge_for(REWIRED.target)
    loop = loop_for(REWIRED, "q_reuse", "q_learning", gamma=best.gamma)
    assert values_of(loop) == pytest.approx(best.q.all(STATES), abs=1e-5)
    # Bootstrapping from the new values alone would move them at once.
    assert values_of(finish(loop)) == pytest.approx(best.q.all(STATES), abs=1e-4)


def test_reuse_averages_its_teachers_and_learns_only_the_correction():
    teachers = [table_teacher(np.full((len(STATES), 4), value)) for value in (1.0, 3.0)]
    loop = loop_for(REWIRED, "q_reuse", "sarsa", knowledge=teachers, reuse_scale=5)
    assert (values_of(loop) == 10).all()
    correction = finish(loop).phase.agent.model.weights[0].detach().numpy()
    assert correction.any()
    assert values_of(loop) - correction == pytest.approx(10)
    assert (teachers[0].q.table == 1).all()


def test_equal_values_cost_the_margin():
    advised = torch.tensor([[1.0, 0, 0], [1, 1, 0], [1, 1, 1]])
    assert advice_loss(torch.zeros(3, 3), advised, 0.5).tolist() == [0.5, 0.5, 0]
    assert advice_loss(torch.tensor([1.0, 0.75, 0]), advised[0], 0.5) == 0.125


def test_the_deep_loss_is_weighted_advice():
    loop = loop_for(REWIRED, "advice", "dqn", 2000, advice_weight=3, advice_margin=0.5)
    term = loop.phase.agent.steps["critic"].terms["advice"]
    batch = Batch(q=torch.zeros(1, 1, 4), advised=torch.eye(4)[None, :1])
    assert term(batch).item() == pytest.approx(1.5)
    loop.stack.clock.progress.fill_(0.5)
    assert term(batch).item() == 0


@pytest.mark.parametrize(("backbone", "own"), [("sarsa", {}), ("fqi", {"train_every": 100})])
def test_advice_is_a_ranking_that_the_learner_follows(backbone, own):
    table = np.tile([0.0, 1, 0, 0], (len(STATES), 1))
    settings = {"advice_weight": 100, "advice_until": 10, "advice_margin": 5} | own
    plain, shifted = (
        values_of(
            finish(loop_for(REWIRED, "advice", backbone, knowledge=table_teacher(each), **settings))
        )
        for each in (table, 7 * table - 100)
    )
    assert np.array_equal(plain, shifted)
    visited = plain[plain.any(1)]
    assert (visited.argmax(1) == REWIRED.mapping.action_to_target(1)).all()


@pytest.mark.parametrize(("weight", "wanted"), [(0.1, [0.2, 0.8]), (10, [0.75, 0.25])])
def test_experience_overrules_weak_advice(weight, wanted):
    """One state, whose second action pays 1 and whose first is advised at both steps."""
    state = np.zeros((2, 1), int)
    samples = Samples(state, np.arange(2), np.arange(2.0), np.zeros(2), state)
    pull = weight * preferences(np.array([[1.0, 0], [1, 0]]))
    settings = SimpleNamespace(ridge=1e-9, iterations=50)
    found = advised_iteration(pull, 0.5, samples, np.zeros((1, 2)), np.zeros(2), settings)
    assert found[0] == pytest.approx(wanted, abs=0.01)


def step_at(place, change=0.0, reward=0.0, action=0):
    return Steps(*map(np.array, ([[place]], [[action]], [reward], [[change]], [0.0])))


def test_compliance_multiplies_the_agreement_on_change_and_on_reward():
    others = Steps.joined([step_at(2.0, change=1.0, reward=2.0), step_at(0.0, action=1)])
    compliance, distance = agreement(step_at(0.0), others, 0.8)
    assert (compliance[0], distance[0]) == pytest.approx((np.exp(-1) * np.exp(-4), 2))


def test_a_step_is_relevant_if_it_agrees_or_nothing_contradicts_it():
    found = relevance(np.array([1, 0, 0]), np.array([0.1, 0.1, 100]))
    assert found == pytest.approx([1, 0, 1], abs=1e-3)


@pytest.mark.parametrize(("selective", "quotas"), [(True, [200, 0]), (False, [100, 100])])
def test_a_source_with_other_rewards_gets_no_quota(selective, quotas, monkeypatch):
    pair = tlenvs.pair("TLGrid-v0", size=3, source={"id": "TLGrid-v0", "size": 3})
    demos = pair.knowledge().original.record(noise=1.0)
    sources = [
        Bundle(domain=pair.source, demonstrations=demos.replace(rewards=demos.rewards + offset))
        for offset in (0, 10)
    ]
    solved = []
    monkeypatch.setattr(
        "agents.backbones.least_squares.fitted_iteration",
        lambda samples, weights, *_: solved.append(samples) or weights,
    )
    settings = {"train_every": 50, "total_samples": 250, "demonstration_noise": 0}
    finish(
        loop_for(
            pair, "sample_transfer", "fqi", 50, knowledge=sources, selective=selective, **settings
        )
    )
    borrowed = solved[0].reward[50:]
    assert [(borrowed < 5).sum(), (borrowed > 5).sum()] == quotas


def test_samples_without_rewards_are_refused():
    pair = tlenvs.pair("TLGrid-v0")
    demos = pair.knowledge().original.record(episodes=1).replace(rewards=None)
    with pytest.raises(ValueError, match="needs the sources' rewards"):
        loop_for(
            pair,
            "sample_transfer",
            "fqi",
            knowledge=Bundle(domain=pair.source, demonstrations=demos),
        )


def test_advice_that_no_update_would_hear_is_refused_and_bent_values_stay_in():
    with pytest.raises(ValueError, match="fade before the first update"):
        loop_for(REWIRED, "advice", "fqi", train_every=100)
    assert loop_for(REWIRED, "advice", "fqi", train_every=50).phase.agent.bends_values
