"""Files that other people made. They are not part of the project, so these tests may skip."""

from pathlib import Path

import pytest

from tlenvs import load_bundle

DATA = Path(__file__).parents[4] / "shared" / "data"
pytestmark = [
    pytest.mark.skipif(not DATA.is_dir(), reason="the published files are not here"),
    pytest.mark.filterwarnings("ignore"),
]


@pytest.mark.parametrize(
    ("file", "domain", "expected"),
    [
        ("sac/HalfCheetah-v3.zip", "TLHalfCheetah-v0", 9366),
        ("ppo/HalfCheetah-v3.zip", "TLHalfCheetah-v0", 5922),
        ("sac/MountainCarContinuous-v0.zip", "MountainCarContinuous-v0", 95),
        ("dqn/MountainCar-v0.zip", "MountainCar-v0", -102.5),
        ("ppo/CartPole-v1.zip", "CartPole-v1", 500),
    ],
)
def test_zoo_models_score_as_they_do_in_sb3(file, domain, expected):
    returns = load_bundle(DATA / "sb3" / file).evaluate(domain, episodes=2)
    # The cheetah is chaotic, so rounding moves its return by a few percent.
    assert returns.mean() == pytest.approx(expected, rel=0.05 if "Cheetah" in file else 0.01)


def test_imitation_rollouts():
    demos = load_bundle(DATA / "imitation" / "cartpole_rollouts.npz").demonstrations
    assert (len(demos.episodes), round(demos.returns.mean())) == (57, 473)
    assert (demos.terminated[demos.ends - 1] == (demos.lengths < 500)).all()
