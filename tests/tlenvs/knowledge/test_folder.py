import json
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest
from gymnasium import spaces

from tlenvs import knowledge as k
from tlenvs.knowledge import folder
from tlenvs.knowledge.cache import digest_of
from tlenvs.knowledge.fingerprints import fingerprint

OBS = np.random.default_rng(0).normal(size=(5, 3))


@pytest.fixture
def bundle(mlp):
    normalizer = k.Normalizer([1, 2, 3], [1, 2, 3])
    return k.Bundle(
        domain="Pendulum-v1",
        policy=k.SquashedGaussianPolicy(mlp(3, 8, 2), 0, 2, -2, 2, normalizer),
        q=k.NetworkQ([mlp(4, 8, 1)], 0, 2, normalizer),
        demonstrations=k.Demonstrations(OBS[:-1], np.ones((4, 1)), [1, 2, 3, 4], OBS[1:]),
        gamma=0.9,
        measured_return=np.float32(-150),
        source_steps=1000,
        provenance={"clip": np.inf, "sizes": np.array([8]), "by": {1: "sac"}},
    )


def rewrite(path, change):
    """Edit the manifest as another writer of the format might, checksum included."""
    manifest = json.loads((path / "bundle.json").read_text())
    del manifest["checksum"]
    change(manifest)
    (path / "bundle.json").write_text(json.dumps(manifest | {"checksum": digest_of(manifest)}))


def test_a_bundle_comes_back_whole(bundle, tmp_path):
    loaded = k.load_bundle(bundle.save(tmp_path / "teacher"))
    for again in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert {n: fingerprint(p) for n, p in again.parts.items()} == {
            n: fingerprint(p) for n, p in bundle.parts.items()
        }
        np.testing.assert_array_equal(again.value(OBS), bundle.value(OBS))
    assert (loaded.domain, loaded.gamma, loaded.measured_return) == ("Pendulum-v1", 0.9, -150)
    assert loaded.provenance["sizes"] == [8]
    assert loaded.action_space == bundle.action_space
    text = (tmp_path / "teacher/bundle.json").read_text()
    json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))
    assert len({file.stat().st_mode for file in (tmp_path / "teacher").iterdir()}) == 1


def test_every_space_comes_back(tmp_path):
    space = spaces.Dict(
        [
            ("kind", spaces.Tuple([spaces.Discrete(3, start=1), spaces.MultiBinary([2, 2])])),
            ("array", spaces.MultiDiscrete([2, 3], start=[1, 1])),
            ("float", spaces.Box(-np.inf, 1, (), np.float64)),
        ]
    )
    loaded = k.load_bundle(k.Bundle(space, spaces.MultiBinary(2)).save(tmp_path))
    assert loaded.observation_space == space
    assert list(loaded.observation_space) == list(space)


def test_new_kinds_of_part_can_be_stored(bundle, tmp_path):
    @dataclass
    class Features(k.Part, kind="test_features"):
        networks: list

    bundle.replace(extras={"psi": Features([bundle.policy.network])}).save(tmp_path)
    assert k.load_bundle(tmp_path).extras["psi"].networks[0].outputs == 2


def test_line_ends_and_spacing_may_change(bundle, tmp_path):
    manifest = bundle.save(tmp_path) / "bundle.json"
    manifest.write_bytes(b"\xef\xbb\xbf" + manifest.read_bytes().replace(b"\n", b" \r\n"))
    assert k.load_bundle(tmp_path).gamma == 0.9


@pytest.mark.parametrize(
    ("pattern", "change", "message"),
    [
        ("*.safetensors", lambda data: data[:-9], "truncated"),
        ("*.safetensors", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "altered"),
        ("*.safetensors", lambda data: b"\xff" * 8 + data[8:], "altered"),
        ("*.json", lambda data: data[:-40], "truncated"),
        ("*.json", lambda data: data.replace(b"tanh", b"relu"), "altered"),
        ("*.json", lambda data: data.replace(b'"version": 1', b'"version": 2'), "2 is newer"),
        ("*.json", lambda data: b"[]", "not the manifest"),
    ],
)
def test_damage_is_refused_with_its_cause(bundle, tmp_path, pattern, change, message):
    (file,) = bundle.save(tmp_path).glob(pattern)
    file.write_bytes(change(file.read_bytes()))
    with pytest.raises(ValueError, match=message):
        k.load_bundle(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m["parts"]["policy"].update(kind="this.s"), "unknown kind 'this.s'"),
        (lambda m: m["parts"]["policy"].update(entry_point="this:s"), "entry_point"),
        (lambda m: m.update(domain={"gymnasium": "this:Env-v0"}), "not a plain Gymnasium id"),
        (lambda m: m["arrays"].update(file="../other"), "no file of a bundle"),
        (lambda m: m.pop("parts"), "breaks the bundle format"),
    ],
)
def test_a_manifest_cannot_name_code_or_other_files(bundle, tmp_path, change, message):
    rewrite(bundle.save(tmp_path), change)
    with pytest.raises(ValueError, match=message):
        k.load_bundle(tmp_path)
    assert "this" not in sys.modules


def test_a_stored_domain_cannot_name_a_module(bundle, tmp_path):
    domain = {"robot": "Mine", "definition": {"gym": "this:Env-v0"}}
    rewrite(bundle.save(tmp_path), lambda manifest: manifest.update(domain={"tlenvs": domain}))
    with pytest.raises(ValueError, match="this:Env-v0"):
        k.load_bundle(tmp_path).evaluate()
    assert "this" not in sys.modules


@pytest.mark.parametrize("step", ["save_file", "write_atomically"])
def test_a_failed_save_leaves_the_old_bundle(bundle, tmp_path, monkeypatch, step):
    def full_disk(*args):
        raise OSError("no space left")

    bundle.save(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(folder, step, full_disk)
        with pytest.raises(OSError, match="no space"):
            bundle.replace(q=None).save(tmp_path)
    with pytest.raises(ValueError, match="is code"):
        bundle.replace(policy=lambda obs: [0.0]).save(tmp_path)
    assert k.load_bundle(tmp_path).has("q")


def test_concurrent_saves_and_loads_see_whole_bundles(bundle, tmp_path, mlp):
    (tmp_path / "notes.txt").write_text("mine")
    versions = [bundle.replace(value=k.NetworkValue(mlp(3, 1))) for _ in range(3)]

    def save_and_load(turn):
        return fingerprint(k.load_bundle(versions[turn % 3].save(tmp_path)).value)

    with ThreadPoolExecutor(4) as pool:
        seen = set(pool.map(save_and_load, range(12)))
    assert seen <= {fingerprint(version.value) for version in versions}
    assert sorted(file.suffix for file in tmp_path.iterdir()) == [".json", ".safetensors", ".txt"]
