from types import SimpleNamespace

import pytest

import agents
import tlenvs
from agents.methods.demos import DemonstrationSettings, source_demonstrations

NOISY_BY_DEFAULT = [
    name
    for name, method in agents.METHODS.items()
    if issubclass(method.settings, DemonstrationSettings) and method.settings().demonstration_noise
]


@pytest.mark.parametrize("name", NOISY_BY_DEFAULT)
def test_a_methods_own_noise_leaves_stored_episodes_as_they_are(name):
    expert = tlenvs.pair("TLReach-v0").knowledge().original
    held = expert.replace(demonstrations=expert.record(episodes=2))
    config = agents.METHODS[name].settings()
    config.check_against(held)
    found = source_demonstrations(SimpleNamespace(knowledge=held, config=config))
    assert (found.actions == held.demonstrations.actions).all()
