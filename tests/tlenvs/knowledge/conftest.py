from itertools import pairwise

import numpy as np
import pytest

from tlenvs.knowledge import MLP


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TLENVS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def mlp():
    """Builds a random network with these layer sizes."""
    rng = np.random.default_rng(0)

    def build(*sizes, activation="tanh"):
        weights = [rng.normal(size=(a, b)) / a**0.5 for a, b in pairwise(sizes)]
        return MLP(weights, [0.1 * rng.normal(size=b) for b in sizes[1:]], activation)

    return build
