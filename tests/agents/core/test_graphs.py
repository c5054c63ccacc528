import gc
from types import SimpleNamespace
from unittest.mock import MagicMock, call

import numpy as np
import pytest
import torch
from tiny import aim

from agents.core import graphs
from agents.core.graphs import Graph
from agents.core.host_graph import capture_on_host
from agents.core.stack import Stack
from agents.core.tasks import Task

EXPRESSIONS = {
    "arithmetic": lambda x: (1 - x) * 2.5 / (x.abs() + 1).sqrt() - x**2 + x**3,
    "scaled add": lambda x: torch.add(x, x.flip(1), alpha=3),
    "integers": lambda x: ((x * 5).long() * 3 + 1) / 2 + (x * 5).long() // 2 + (x * 5).long() * 0.5,
    "mixed precision": lambda x: (x.double() * x).float(),
    "masks": lambda x: torch.where((x > 0) & (x <= 0.5) | (x < -1), x, -1.0) * (x >= 0),
    "boolean sums": lambda x: (x > 0) + (x > 1) * (x < 2),
    "clamps": lambda x: x.clamp(min=0) + x.clamp(max=0.1) + x.clamp(-x.abs() / 2, x.abs()),
    "products": lambda x: x[..., :1].bmm(x[:, :1]) + x.baddbmm(x.bmm(x.mT), x, beta=0.5) / 100,
    "product into its bias": lambda x: (x * 2).baddbmm_(x.bmm(x.mT), x) / 100,
    "reductions": lambda x: x.amax(1, True) + x.mean((0, 2), True) + x.sum(-1, True) + x.amin(),
    "two results": lambda x: x.max(1, keepdim=True).values + x.argmax(-1, keepdim=True),
    "picking": lambda x: x.index_select(1, x[0, :, 0].argsort()).gather(2, x.argsort(2)),
    "a changed constant": lambda x: torch.ones_like(x).add_(x).cumsum(1),
    "overlap": lambda x: torch.cat([x[:, 1:], x[:, :1]], 1).relu_().tanh_(),
    "gradient": lambda x: torch.func.grad(lambda y: y[..., 0].tanh().sum() + y.relu().mean())(x),
}


@pytest.mark.parametrize("shape", [(2, 3, 4), (2, 64, 48)])
@pytest.mark.parametrize("name", EXPRESSIONS)
def test_a_replay_on_new_values_equals_eager(name, shape):
    rng, expression = np.random.default_rng(0), EXPRESSIONS[name]
    x, out = torch.ones(shape), torch.zeros(shape)
    replay = capture_on_host(lambda: out.copy_(expression(x)))
    for _ in range(2):
        x.copy_(torch.tensor(rng.normal(size=shape)))
        replay()
        assert torch.allclose(out, expression(x).float(), atol=1e-4, rtol=1e-4)


def test_capturing_changes_nothing():
    total = torch.zeros(3)
    replay = capture_on_host(lambda: total[1:].add_(1).mul_(2))
    assert total.tolist() == [0, 0, 0]
    replay()
    replay()
    assert total.tolist() == [0, 6, 6]


@pytest.mark.parametrize(
    "fault",
    [
        lambda x: x.sum().item(),
        lambda x: x if x[0] > 0 else -x,
        lambda x: x[x > 0],
        lambda x: x.numpy(),
        lambda x: x.tolist(),
        lambda x: torch.randn_like(x),
    ],
)
def test_what_a_replay_would_get_wrong_is_refused(fault):
    x = torch.ones(3)
    with pytest.raises(RuntimeError, match="cannot be replayed"):
        capture_on_host(lambda: fault(x))


def test_noise_is_fresh_in_every_call_and_the_same_in_any_stack():
    def draws(seeds):
        stack = Stack(Task.of(aim), seeds, 1, torch.device("cpu"))
        noise, out = stack.noise("test", "normal", 10_000), stack.zeros(10_000)
        graph = Graph(stack, lambda: out.copy_(noise()))
        return torch.stack([(graph(), out.clone())[1] for _ in range(8)], 1)

    stacked = draws([4, 9])
    assert torch.equal(stacked[1], draws([9])[0])
    assert stacked[..., 0].unique().numel() == 16


def test_a_capture_on_cuda_follows_warm_ups_on_its_stream_and_collects_no_garbage(monkeypatch):
    """CUDA is stood in for, so this shows the order of the calls and nothing about a device."""
    cuda, side, seen = MagicMock(), MagicMock(), []
    monkeypatch.setattr(torch, "cuda", cuda)
    monkeypatch.setattr(graphs, "_side_stream", lambda device: side)
    stack = SimpleNamespace(graphs=True, device=torch.device("cuda"), noise_read=[])
    graph = Graph(stack, lambda: seen.append(gc.isenabled()))
    for _ in range(6):
        graph()
    assert seen == [True, True, True, False]
    assert gc.isenabled()
    assert cuda.stream.call_args_list == [call(side)] * 3
    cuda.graph.assert_called_once_with(cuda.CUDAGraph(), stream=side)
    assert cuda.CUDAGraph().replay.call_count == 3
