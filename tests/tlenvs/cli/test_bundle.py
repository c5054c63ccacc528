import json
import sys

import numpy as np
import pytest

import tlenvs
from tlenvs import knowledge as k
from tlenvs.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs `tlenvs bundle` beside a bundle named teacher; gives the output, or the error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TLENVS_CACHE", str(tmp_path / "cache"))
    network = k.MLP([np.random.default_rng(0).normal(size=(11, 3))], [np.zeros(3)])
    policy = k.DeterministicPolicy(network, 0, 1, -1, 1)
    k.Bundle(domain="TLHopper-v0", policy=policy, provenance={"by": "\x1b[2J"}).save("teacher")

    def command(line):
        monkeypatch.setattr(sys, "argv", ["tlenvs", "bundle", *line.split()])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code or capsys.readouterr().out

    return command


def test_info(run):
    assert "DeterministicPolicy(MLP(11, 3))" in run("info teacher")
    assert "\\x1b[2J" in run("info teacher")
    facts = json.loads(run("info teacher --json"))
    assert (facts["domain"], facts["q"], facts["demonstrations"]) == (
        "TLHopper-v0",
        None,
        "on demand",
    )


def test_eval_in_a_target_goes_through_the_mapping(run):
    expected = (
        tlenvs.pair("TLHopper-torque-v0", scale=0.3).knowledge("teacher").evaluate(episodes=3)
    )
    said = run("eval teacher --domain TLHopper-torque-v0 --set scale=0.3 --episodes 3")
    assert said.startswith(f"Mean return {expected.mean():.6g},")
    assert said != run("eval teacher --episodes 3")
    assert "of Hopper-v5" in run("eval teacher --domain Hopper-v5 --episodes 1")


def test_record_export_and_import(run):
    assert "3 episodes" in run(
        "record teacher -o demos --domain TLHopper-mass-v0 --level hard --episodes 3"
    )
    assert "add --force" in run("record teacher -o demos")
    assert "3 episodes" in run("export demos hopper/heavy-v0 --root datasets")
    run("import datasets/hopper/heavy-v0 -o again")
    first, again = tlenvs.load_bundle("demos"), tlenvs.load_bundle("again")
    assert again.domain == tlenvs.domain("TLHopper-mass-v0", level="hard")
    np.testing.assert_array_equal(again.demonstrations.rewards, first.demonstrations.rewards)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("info nothing", "there is no file nothing"),
        ("info .", "it is not a bundle"),
        ("eval teacher --domain Pendulum-v1", "do not fit"),
        ("eval teacher --domain Nothing-v1", "cannot make Nothing-v1"),
        ("eval teacher --domain TLHoper-v0", "Did you mean 'TLHopper-v0'"),
        ("eval teacher --level hard", "need a --domain"),
        ("eval teacher --domain TLHopper-v0 --set scale", "scale=0.5"),
        ("record teacher -o demos --noise -1", "noise must be"),
        ("record teacher -o demos --steps 5 --episodes 1", "not both"),
        ("import teacher -o copy --no-normalizer", "does not apply"),
    ],
)
def test_mistakes_get_one_line(run, line, message):
    said = run(line)
    assert said.startswith("error: ")
    assert message in said
