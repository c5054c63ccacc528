import gymnasium as gym
import numpy as np
import pytest

import tlenvs
from tlenvs.mappings import derive_mapping
from tlenvs.testing import check_mapping


def test_actions_keep_their_torque_and_are_then_clipped():
    mapping = tlenvs.pair("TLHalfCheetah-torque-v0", scale=0.5, joints=["*thigh"]).mapping
    action = [0.25, 1, -1, -0.75, 0.75, 0]
    assert mapping.action_to_target(action).tolist() == [0.25, 1, -1, -0.5, 0.75, 0]
    wider = tlenvs.pair("TLHopper-torque-v0", scale=2).mapping
    assert wider.action_to_source([1.5, -0.5, -2]).tolist() == [1, -0.5, -1]
    assert wider.action_to_target([1, -0.5, 0]).tolist() == [1, -0.5, 0]


def test_an_unseen_entry_is_at_rest():
    mapping = tlenvs.pair("TLHopper-sensors-v0", drop=["rootz.pos", "*.vel"]).mapping
    obs = mapping.obs_to_source([1, 2, 3, 4])
    assert obs[0] == pytest.approx(1.25, abs=0.002)
    assert obs[1:].tolist() == [1, 2, 3, 4] + [0] * 6


def test_the_track_position_that_bounds_reveal_is_hidden_from_the_source():
    mapping = tlenvs.pair("TLHalfCheetah-bounds-v0").mapping
    assert mapping.obs_to_source(np.arange(18.0)).tolist() == list(range(17))
    assert mapping.loses.target_observations == ("rootx.pos",)


@pytest.mark.parametrize("id", ["TLHopper-v0", "TLHopper-sensors-v0", "HopperToWalker2d"])
@pytest.mark.parametrize("leading", [(), (0,), (2, 3)])
def test_results_are_new_arrays_of_the_spaces_dtype(id, leading):
    mapping = tlenvs.pair(id).mapping
    obs = np.ones((*leading, 11))
    mapped = mapping.obs_to_target(obs)
    assert mapped.shape == (*leading, *mapping.target.observation_space.shape)
    assert not np.shares_memory(mapped, obs)
    assert mapping.action_to_target(np.zeros((*leading, 3))).dtype == np.float32


@pytest.mark.parametrize(
    ("shifts", "laws"),
    [
        ([], {"dynamics", "reward"}),
        ([{"torque": {"scale": 0.5}}, {"sensors": {"permute": 1}}], {"dynamics", "reward"}),
        ([{"reward": {"variant": "backward"}}], {"dynamics"}),
        ([{"torque": {"scale": {"uniform": [0.1, 1]}}}], set()),
        ([{"gravity": {"scale": 2}}], set()),
        ([{"delay": {"steps": 1}}], set()),
    ],
)
def test_laws_of_stepping_are_claimed_exactly_where_they_hold(shifts, laws):
    pair = tlenvs.pair("TLHopper-v0", shifts=shifts)
    assert pair.mapping.preserves == {"observations", "actions", *laws}
    check_mapping(pair.mapping, examples=10)
    for law in {"dynamics", "reward"} - laws:
        with pytest.raises(AssertionError, match=f"does not preserve the {law}"):
            check_mapping(tlenvs.Mapping(pair.source, pair.target, preserves=[law]))


def test_a_shift_that_both_domains_share_does_not_stop_the_claim():
    source = tlenvs.domain("TLHopper-gravity-v0")
    mapping = derive_mapping(source, tlenvs.domain(source, shifts=[{"sensors": {"pad": 2}}]))
    assert mapping.equivalent
    check_mapping(mapping, examples=10)


def test_links_rename_scale_and_offset():
    source, target = tlenvs.domain("TLHopper-v0"), tlenvs.domain("TLHalfCheetah-v0")
    mapping = derive_mapping(
        source,
        target,
        observations={
            "rootz.pos": {"offset": -1.25},
            "bshin.pos": "leg_joint.pos",
            "rooty.pos": None,
        },
        actions={"bshin": {"from": "leg_joint", "scale": -2}},
    )
    obs = mapping.obs_to_target([1.5, 9, 0, 0.5] + [0] * 7)
    assert obs[:4].tolist() == [0.25, 0, 0, 0.5]
    assert mapping.obs_to_source(obs)[:4].tolist() == [1.5, 0, 0, 0.5]
    assert mapping.action_to_target([1, 0.25, 1]).tolist() == [0, -0.5, 0, 0, 0, 0]
    assert mapping.loses.source_actions == ("thigh_joint", "foot_joint")
    check_mapping(mapping, examples=20)


@pytest.mark.parametrize(
    ("links", "cause"),
    [
        ({"bshn": "leg_joint"}, "Did you mean 'bshin'"),
        ({"bshin": "leg_jont"}, "Did you mean 'leg_joint'"),
        ({"bshin": {"from": "leg_joint", "scal": 2}}, "Did you mean 'scale'"),
        ({"bshin": {"from": "leg_joint", "scale": 0}}, "non-zero"),
        (["bshin"], "must map"),
    ],
)
def test_bad_links_are_refused(links, cause):
    with pytest.raises(ValueError, match=cause):
        derive_mapping(
            tlenvs.domain("TLHopper-v0"), tlenvs.domain("TLHalfCheetah-v0"), actions=links
        )


def test_names_in_common_do_not_make_unrelated_robots_correspond():
    mapping = tlenvs.pair("TLHalfCheetah-v0", source="TLWalker2d-v0").mapping
    with pytest.raises(ValueError, match="nothing says how the observations"):
        mapping.obs_to_source(np.zeros(17))


class Keyed(gym.Env):
    observation_space = gym.spaces.Dict(a=gym.spaces.Box(0, 1, (2,)), b=gym.spaces.Box(0, 1, (1,)))
    action_space = gym.spaces.MultiDiscrete([2, 3])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return {"a": np.zeros(2, "f4"), "b": np.ones(1, "f4")}, {}

    def step(self, action):
        return self.reset()[0], 0.0, False, False, {}


def test_dict_observations_map_key_by_key(monkeypatch):
    monkeypatch.setitem(gym.registry, "Keyed-v0", gym.envs.registration.EnvSpec("Keyed-v0", Keyed))
    source = tlenvs.Domain.from_data({"robot": "Keyed", "definition": {"gym": "Keyed-v0"}})
    check_mapping(derive_mapping(source, source), examples=5)
    noisy = derive_mapping(source, tlenvs.domain(source, shifts=[{"noise": {"std": 0.1}}]))
    assert noisy.obs_to_source({"a": [-3, 0.5], "b": [2]})["a"].tolist() == [0, 0.5]
    check_mapping(noisy, examples=20)
