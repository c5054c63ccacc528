"""The showcase tasks that the methods on replay share, so that they share scratch baselines."""

from typing import Any

from agents.methods.showcase import Showcase

_SMALL = {"hidden": [32, 32], "batch_size": 64}
_REACH = _SMALL | {"gamma": 0.95, "tau": 0.05, "train_every": 2}
_GRIDS: dict[str, dict[str, list[Any]]] = {
    "ddpg": {"learning_rate": [3e-4, 1e-3, 3e-3], "action_noise": [0.2, 0.4, 0.8]},
    "sac": {"learning_rate": [3e-3, 1e-2], "temperature": [0.01, 0.1, 1.0]},
}


def on_lock(settings: dict[str, Any], **design: Any) -> Showcase:
    """A slippery lock, which random choices open once in a million episodes."""
    grid = {"learning_rate": [2e-3, 8e-3], "epsilon_start": [1.0, 0.1]}
    options: dict[str, Any] = {"settings": _SMALL | settings, "env": {"level": "easy"}}
    return Showcase("TLLock-slip-v0", "dqn", 8000, grid=grid, episodes=20, **options, **design)


def on_reach(family: str, backbone: str, settings: dict[str, Any], **design: Any) -> Showcase:
    """Reach with its sparse reward, and an erratic demonstrator."""
    settings = _REACH | {"demonstrations": 100, "demonstration_noise": 1.0} | settings
    options: dict[str, Any] = {"settings": settings, "env": {"level": "easy"}} | design
    steps = 6000 if backbone == "ddpg" else 4000
    return Showcase(f"TLReach-{family}-v0", backbone, steps, grid=_GRIDS[backbone], **options)
