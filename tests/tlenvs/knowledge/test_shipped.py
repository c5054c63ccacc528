"""The shipped teachers earn what they say, and what the registry says."""

from pathlib import Path

import pytest

import tlenvs
from tlenvs.knowledge import shipped_teachers

ROBOTS = sorted({name.partition("-")[0] for name in shipped_teachers()})
PROMISED = {
    "HalfCheetah": 9500,
    "Hopper": 3200,
    "Walker2d": 4500,
    "Ant": 5000,
    "DmcCheetahRun": 700,
    "DmcWalkerWalk": 950,
}


@pytest.mark.parametrize("robot", ROBOTS)
def test_the_returns_hold_on_new_episodes(robot):
    pair = tlenvs.pair(f"TL{robot}-v0")
    references = pair.source.reference_returns
    expert, medium = (pair.knowledge(quality).original for quality in ("expert", "medium"))
    assert expert.measured_return == pytest.approx(references["expert"], rel=0.01)
    assert references["random"] < medium.measured_return < expert.measured_return
    assert expert.measured_return >= PROMISED.get(robot, references["random"])
    span = references["expert"] - references["random"]
    for teacher in (expert, medium):
        assert teacher.has("value")
        found = teacher.evaluate(episodes=4 if robot in PROMISED else 40, seed=7).mean()
        assert found == pytest.approx(teacher.measured_return, abs=0.2 * span)


@pytest.mark.filterwarnings("ignore:.*settotalmass")
def test_the_cheetah_expert_runs_on_gymnasiums_own_env(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # That env writes a log file.
    assert tlenvs.load_bundle("HalfCheetah-expert").evaluate("HalfCheetah-v5", 3).mean() > 9500


def test_all_are_there_and_small():
    assert len(ROBOTS) == 11 and set(PROMISED) < set(ROBOTS)
    folder = Path(tlenvs.knowledge.__file__).parent / "teachers"
    assert sum(path.stat().st_size for path in folder.rglob("*.*")) < 15e6
