import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import find, given, settings
from hypothesis import strategies as st

import tlenvs
from tlenvs.testing import domains, from_space, pairs, reachable_states, shifts

quick = settings(max_examples=15, deadline=None, derandomize=True, database=None)
SPACES = [
    *(spaces.Box(-np.inf, np.inf, (3,), dtype) for dtype in ("f2", "f4", "f8", "i1", "i8")),
    spaces.Box(np.array([-np.inf, 0.1, 2, 1e9]), np.array([-500, np.inf, 2, 2e9]), dtype="f8"),
    spaces.Box(np.float32(0.1), np.float32(0.3), ()),
    spaces.Box(0, 255, (16, 16, 3), np.uint8),
    spaces.Box(0, 2**64 - 1, (2,), np.uint64),
    spaces.Box(0, 1, (70,), bool),
    spaces.Box(-np.inf, np.inf, (100,), "f8"),
    spaces.Box(np.arange(100.0), np.arange(100.0) + 0.1, dtype="f8"),
    spaces.Discrete(3, start=-5),
    spaces.MultiDiscrete([[2, 3], [4, 5]], start=[[1, 1], [-1, 0]]),
    spaces.MultiBinary([2, 2]),
    spaces.Text(5, min_length=2),
    spaces.Dict(b=spaces.Discrete(2), a=spaces.Tuple([spaces.Box(0, 1), spaces.MultiBinary(2)])),
    spaces.OneOf([spaces.Discrete(2), spaces.Box(0, 1)]),
    spaces.Sequence(spaces.Box(0, 1)),
    spaces.Sequence(spaces.Box(0, 1), stack=True),
    spaces.Graph(spaces.Box(0, 1), spaces.Discrete(2)),
]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("space", SPACES, ids=lambda space: str(space)[:40])
@quick
@given(data=st.data())
def test_values_are_in_their_space(space, data):
    for limit in (None, 10):
        value = data.draw(from_space(space, limit=limit))
        assert space.contains(value)
        if isinstance(space, spaces.Box):
            assert value.dtype == space.dtype
            assert np.isfinite(value).all()


def test_values_reach_far_and_shrink_to_zero():
    space = spaces.Box(-np.inf, np.inf, (3,))
    search = settings(quick, max_examples=200)
    assert find(from_space(space), lambda x: x[1] > 1000, settings=search).tolist() == [0, 1001, 0]


@quick
@given(from_space(spaces.Box(np.array([-np.inf, 50]), np.array([np.inf, 99]), dtype="f8"), limit=2))
def test_the_limit_counts_from_the_nearest_bound(value):
    assert abs(value[0]) <= 2
    assert 50 <= value[1] <= 52


@quick
@given(shifts("Hopper"))
def test_shifts_apply_to_their_robot(shift):
    assert tlenvs.domain("TLHopper-v0", shifts=[shift]).shifts == (shift,)


def test_shifts_fall_between_the_levels():
    levels = {tlenvs.domain("TLAnt-mass-v0", level=x).shifts[0] for x in ("easy", "medium", "hard")}
    assert find(shifts("Ant", "mass"), lambda x: x not in levels, settings=quick).family == "mass"


@quick
@given(domains(["Hopper", "Swimmer"], "torque"), pairs("Hopper", ["mass", "delay"]))
def test_domains_and_pairs_keep_to_their_filters(domain, pair):
    assert domain.id in ("TLHopper-torque-v0", "TLSwimmer-torque-v0")
    assert pair.target.id in ("TLHopper-mass-v0", "TLHopper-delay-v0")


def test_an_unknown_filter_is_refused():
    with pytest.raises(ValueError, match="Did you mean 'Hopper'"):
        domains("hoper")


@quick
@given(reachable_states(tlenvs.domain("TLHopper-v0")))
def test_reachable_observations_are_upright(obs):
    assert obs[0] > 0.7
    assert abs(obs[1]) < 0.2


def test_reachable_snapshots_restore_and_leave_the_start():
    domain = tlenvs.domain("TLHalfCheetah-v0")
    env = domain.make().unwrapped

    def has_moved(state):
        env.restore(state)
        return abs(env.data.qvel).max() > 3

    assert has_moved(find(reachable_states(domain, snapshots=True), has_moved, settings=quick))
