"""Transfer between goal envs, whose observations are Dicts."""

import pytest
from gymnasium.vector.utils import batch_space

import agents
import tlenvs

pytestmark = pytest.mark.filterwarnings("ignore:.*before its first update")

BRIEF = {"steps": 8, "threads": 1, "evaluations": 0}


@pytest.fixture(scope="module")
def problem():
    source = tlenvs.domain("TLReach-v0", goal_observations=True)
    pair = tlenvs.pair("TLReach-wind-v0", source, goal_observations=True)
    return {"pair": pair, "knowledge": agents.train(source, seeds=[4], **BRIEF).bundle()}


def test_finetune_copies_the_teacher(problem):
    run = agents.transfer(**problem, seeds=1, hindsight_goals=2, **BRIEF).runs["transfer"]
    teacher = problem["knowledge"]
    space = batch_space(teacher.observation_space, 20)
    space.seed(0)
    obs = space.sample()
    assert run.bundle().policy(obs) == pytest.approx(teacher.policy(obs), abs=1e-5)


def test_finetune_clones_what_it_cannot_copy(problem):
    cloning = {"cloning_steps": 500, "cloning_updates": 150, "backbone": "ppo"}
    run = agents.transfer(problem["pair"], seeds=1, **cloning, **BRIEF).runs["transfer"]
    expert = problem["pair"].knowledge()
    obs = expert.demonstrations.observations
    assert abs(run.bundle().policy(obs) - expert.policy(obs)).mean() < 0.25


@pytest.mark.parametrize("method", ["pbrs", "kickstart"])
def test_advice_about_one_goal_is_not_used_for_another(problem, method):
    with pytest.raises(ValueError, match="hindsight_goals=0"):
        agents.transfer(**problem, method=method, hindsight_goals=2, **BRIEF)


def test_a_run_is_not_taken_for_its_bundle(problem):
    with pytest.raises(TypeError, match=r"a run's \.bundle"):
        agents.transfer(problem["pair"], knowledge=agents.train("TLReach-v0", **BRIEF), **BRIEF)
