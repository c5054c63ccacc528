"""Observation entries that were constant in the sources, and vary in the target."""

import pytest
import torch
from tiny import loop_of, quick

import agents
import tlenvs
from agents.core.encoder import Encoder
from agents.study.arms import plan_arms

CAR = tlenvs.pair("MountainCarTo3D")
TWO_CARS = tlenvs.pair(CAR.target, [CAR.source, tlenvs.domain("TLMountainCar-gravity-v0")])
BRIEF = {"source_steps": 512, "source_envs": 16, "envs": 16, "train_every": 128, "features": 4}
BRIEF |= {"normalize": True, "rollout": 32, "batch_size": 128, "sketches": ["a", "a"]}


def begun(method, backbone, pair, **changes):
    """The target's agent before its first step, and the loop's further ticks."""
    known = agents.METHODS[method].settings.model_fields
    known = known | agents.BACKBONES[backbone].settings.model_fields
    settings = {k: v for k, v in (quick(backbone) | BRIEF | changes).items() if k in known}
    arms = plan_arms(pair, method, backbone=backbone, steps=512, evaluations=0, **settings)
    loop = loop_of(arms.transfer)
    ticks = loop.run()
    next(_ for _ in ticks if loop.phase.on_target)
    return loop.phase.agent, ticks


@torch.no_grad()
def outputs(model, obs, sketched=False):
    rows = torch.tensor(model.perceive(obs.numpy()), dtype=torch.float32)[None]
    if hasattr(model, "own"):
        rows[..., obs.shape[1] :] = 0
    features = model.encode(rows)
    if sketched:
        return model.actor.net.subpolicies(features[..., 1:])
    return model.actor.net(features) if hasattr(model, "actor") else model.q(features)


@pytest.mark.parametrize(
    ("method", "backbone", "pair"),
    [
        *((name, "dqn", CAR) for name in ("sf_gpi", "gpi", "dsr", "sf_linear_map", "usfa")),
        ("sf_reward_basis", "dqn", TWO_CARS),
        ("pathnet", "ppo", CAR),
        ("sketches", "ppo", CAR),
        ("soft_modules", "sac", tlenvs.pair("TLReach-distractors-v0")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_constant_entries_start_without_weight_and_are_normalised_anew(method, backbone, pair):
    agent, ticks = begun(method, backbone, pair, learning_starts=32)
    learners = (each for name, each in agent.learners.items() if name.endswith("normalization"))
    encoders = [e for each in learners for e in each.encoder.modules() if isinstance(e, Encoder)]
    assert len(encoders) == 1 + (method == "gpi")
    constant = ~encoders[0].fixed[0, 0]
    assert 0 < constant.sum() < len(constant)
    here = encoders[0].mean[0].clone()
    here, there = (outputs(agent.model, here + constant * s, method == "sketches") for s in (0, 1))
    assert torch.equal(here, there)

    before = [encoder.std[0, 0].clone() for encoder in encoders]
    list(ticks)
    for encoder, std in zip(encoders, before, strict=True):
        assert torch.equal(encoder.std[0, 0] != std, constant)


@pytest.mark.parametrize("source_steps", [64, 512])
def test_without_constants_the_library_stays_fixed_and_the_backbone_adapts(source_steps):
    pair = tlenvs.pair("TLCartPole-gravity-v0")
    agent, ticks = begun("gpi", "dqn", pair, source_steps=source_steps)
    library, own = agent.model.advised.library, agent.model.own
    assert library.head.layers[0].weight.all()
    std = library.encoder.std.clone()
    list(ticks)
    assert torch.equal(library.encoder.std, std)
    assert own.encoder.moments.count == 512 + 512 * (source_steps == 512)
    assert (own.encoder.std != std).all()
