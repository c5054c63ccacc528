import pytest
import torch
from tiny import loop_of, quick

import tlenvs
from agents.core.tasks import Task
from agents.methods.constants import first_layers, release_constants
from agents.study.arms import Budget, scratch_plan


@pytest.mark.parametrize(("seen", "read"), [([], [1, 1]), ([[0.0, 5], [1, 5]], [1, 0])])
def test_only_entries_that_were_seen_to_be_constant_lose_their_weights(seen, read):
    task = Task.of(tlenvs.domain("TLReach-v0"))
    model = loop_of(scratch_plan(task, Budget(8), "sac", quick("sac"))).phase.agent.model
    if seen:
        model.encoder.observe(torch.tensor([seen]))
    release_constants(model.encoder, first_layers(model))
    assert model.actor.net.layers[0].weight.any(-1).flatten().tolist() == read
