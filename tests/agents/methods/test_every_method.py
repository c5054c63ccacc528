"""The shared contracts, for every registered method on every backbone that it declares."""

from dataclasses import replace
from functools import cache

import contracts
import pytest
from tiny import plan_of, quick

import agents
import tlenvs
from agents.study.plan import Transfer

CASES = [(name, backbone) for name, m in agents.METHODS.items() for backbone in m.backbones]
DEEP = [case for case in CASES if agents.BACKBONES[case[1]].deep]
BRIEF = {"cloning_steps": 100, "cloning_updates": 30, "critic_warmup": 16}


@cache
def pair_and_teacher(discrete):
    """An untrained teacher is enough here. Its networks are of another size than the student's."""
    pair = tlenvs.pair("TLCartPole-gravity-v0" if discrete else "TLPendulum-torque-v0")
    backbone = "dqn" if discrete else "sac"
    settings = quick(backbone, hidden=[8])
    run = agents.train(pair.source, backbone, steps=64, evaluations=0, **settings)
    return pair, pair.knowledge(run.bundle())


def plan_for(name, backbone):
    method = agents.METHODS[name]
    pair, teacher = pair_and_teacher(agents.BACKBONES[backbone].actions == "discrete")
    config = method.settings(
        **{k: v for k, v in BRIEF.items() if k in method.settings.model_fields}
    )
    plan = plan_of(pair.target, backbone)
    return replace(plan, evaluations=1, transfer=Transfer(method, config, pair, teacher))


@pytest.mark.parametrize(("name", "backbone"), CASES)
class TestEveryMethod:
    def test_seed_in_a_stack(self, name, backbone):
        contracts.seed_in_a_stack_matches_the_seed_alone(plan_for(name, backbone))

    def test_resume(self, name, backbone, tmp_path):
        plan = plan_for(name, backbone)
        contracts.resumes_exactly_and_leaves_global_randomness_alone(plan, tmp_path)


@pytest.mark.parametrize(("name", "backbone"), DEEP)
class TestEveryDeepMethod:
    def test_graphs(self, name, backbone):
        contracts.graphs_equal_eager(plan_for(name, backbone), "cpu")

    def test_stays_on_its_device(self, name, backbone, monkeypatch):
        contracts.stays_on_its_device(plan_for(name, backbone), monkeypatch)

    @contracts.needs_cuda
    def test_cuda_graphs(self, name, backbone):
        contracts.graphs_equal_eager(plan_for(name, backbone), "cuda")
