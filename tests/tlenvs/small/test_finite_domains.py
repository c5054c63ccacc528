"""The finite domains against plain walks over their maps, and their tables against their steps."""

from itertools import count

import gymnasium as gym
import numpy as np
import pytest

import tlenvs

MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]
UP, RIGHT, DOWN, LEFT = range(4)
OBJECTS_MAP = [
    "a....b#.....G",
    "......#......",
    "......a......",
    ".............",
    "......#......",
    "b....c#......",
    "##c.#####.a##",
    "......#b....c",
    "......#......",
    ".............",
    "......b......",
    "......#......",
    "......#c....a",
]


def moved(lines, place, action):
    row, column = place[0] + MOVES[action][0], place[1] + MOVES[action][1]
    inside = 0 <= row < len(lines) and 0 <= column < len(lines[0])
    return (row, column) if inside and lines[row][column] != "#" else place


def play(env, actions):
    env.reset(seed=0)
    return [env.step(action)[:3] for action in actions]


def test_rooms_walks_its_map():
    lines = ["..#.", "....", ".#.."]
    env = gym.make("TLRooms-v0", layout=lines, goal=[0, 3], exits=[[2, 0]], max_episode_steps=-1)
    random, starts, rewards = np.random.default_rng(0), set(), set()
    for episode in range(100):
        place, ended = divmod(env.reset(seed=episode)[0], 4), False
        starts.add(place)
        while not ended:
            action = random.integers(4)
            before, place = place, moved(lines, place, action)
            observation, reward, ended, _, info = env.step(action)
            assert divmod(observation, 4) == place
            assert ended == (place in [(0, 3), (2, 0)])
            assert reward == (1 if ended else -0.5 if place == before else -0.1)
            assert info["reward_features"][2:].tolist() == [place == (0, 3), place == (2, 0)]
            rewards.add(reward)
    assert (len(starts), len(rewards)) == (8, 3)


def test_a_layout_may_be_one_string_with_any_line_ends():
    lines = ["..#", "..."]
    tensors = [
        gym.make("TLRooms-v0", layout=layout, goal=[1, 2]).unwrapped.transition_tensor()
        for layout in (lines, "\r\n  ..#\r\n  ...\r\n\r\n")
    ]
    np.testing.assert_array_equal(*tensors)


@pytest.mark.parametrize("layout", ["four_rooms", "moved_door", "closed_door", "detour", "open"])
def test_every_start_of_a_named_layout_reaches_the_goal(layout):
    env = gym.make("TLRooms-v0", layout=layout).unwrapped
    reaches = np.linalg.matrix_power(env.transition_tensor().any(1) | np.eye(121, dtype=bool), 64)
    assert reaches[~env.walls.ravel(), 9 * 11 + 9].all()


def test_slip_spreads_over_all_four_moves():
    tensor = gym.make("TLGrid-slip-v0", size=3, slip=0.2).unwrapped.transition_tensor()
    np.testing.assert_allclose(tensor[4, RIGHT], [0, 0.05, 0, 0.05, 0, 0.85, 0, 0.05, 0])
    np.testing.assert_allclose(tensor[0, UP], [0.9, 0.05, 0, 0.05, 0, 0, 0, 0, 0])


SHIFTED = [{"rewired": {"order": [1, 3, 0, 2]}}, {"crippled": {"joints": "up"}}]


@pytest.mark.parametrize(
    ("id", "arguments"),
    [
        ("TLRooms-reward-v0", {"weights": {"wall": -3}, "slip": 0.4, "shifts": SHIFTED}),
        ("TLRoomsBeacons-sensors-v0", {"permute": 3, "pad": 1}),
        ("TLRoomsPixels-layout-v0", {}),
        ("TLGrid-mirrored-v0", {"size": 4, "slip": 0.3}),
        ("TLObjects-v0", {"per_class": 1, "respawn": True}),
        ("TLOrderedObjects-v0", {"per_class": 1, "observation": "index", "slip": 0.1}),
        ("TLLock-code-v0", {"slip": 0.3}),
        ("TLTrip-reward-v0", {}),
    ],
)
def test_the_table_is_what_steps_do(id, arguments):
    domain = tlenvs.domain(id, **arguments)
    table = domain.make().unwrapped.transition_table()
    states, actions, _ = table["probabilities"].shape
    shown = np.arange(states) if table["states"] is None else table["states"]
    random = np.random.default_rng(0)
    envs = domain.make_vec(500, autoreset_mode="Disabled")
    envs.reset(seed=0)
    intended = expected = 0
    for _ in range(6):
        cell = random.integers(states, size=500), random.integers(actions, size=500)
        envs.set_observations(shown[cell[0]])
        observations, rewards, terminated, _, _ = envs.step(cell[1])
        arrivals = shown[table["next_states"][cell]] == observations[:, None]
        fits = arrivals.reshape(*arrivals.shape[:2], -1).all(-1)
        fits &= np.isclose(table["rewards"][cell], rewards[:, None])
        fits &= table["terminated"][cell] == terminated[:, None]
        chances = table["probabilities"][cell]
        assert (chances * fits).sum(1).min() > 0
        likeliest = np.arange(500), chances.argmax(1)
        following = table["next_states"][cell]
        intended += fits[likeliest].sum()
        expected += (chances * (following == following[likeliest][:, None])).sum()
    assert intended == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(
    ("id", "arguments"),
    [
        ("TLRooms-delay-v0", {}),
        ("TLRooms-reward-v0", {"variant": "delayed"}),
        ("TLRooms-v0", {"slip": {"uniform": [0, 0.5]}}),
        ("TLRoomsBeacons-sensors-v0", {"level": "hard"}),
        ("TLObjects-v0", {}),
    ],
)
def test_there_is_no_table_of_a_hidden_or_huge_state(id, arguments):
    env = gym.make(id, **arguments).unwrapped
    assert env.transition_table() is None
    with pytest.raises(ValueError, match="no table"):
        env.transition_tensor()


def test_beacons_fade_with_distance():
    observation, _ = gym.make("TLRoomsBeacons-v0", start=[6, 2], goal=[9, 6]).reset(seed=0)
    distances = np.hypot([3, 6, 6, 4, 4], [4, 2, 8, 2, 8])
    np.testing.assert_allclose(observation, [6, 2, *(1 - distances / np.hypot(10, 10))], rtol=1e-6)


def test_pixels_show_walls_floor_goal_and_agent():
    env = gym.make("TLRoomsPixels-v0", start=[0, 1], floor_hue=0, goal_hue=2 / 3)
    image = env.reset(seed=0)[0][2:13, 2:13]
    assert env.observation_space.shape == (16, 16, 3)
    seen = [image[place].tolist() for place in [(0, 0), (0, 1), (0, 5), (9, 9)]]
    assert seen == [[128, 0, 0], [255, 255, 255], [20, 20, 20], [0, 0, 255]]


def test_the_mirrored_grid_has_its_goal_on_the_left():
    env = gym.make("TLGrid-mirrored-v0", size=3)
    assert env.reset(seed=0)[0] == 2
    steps = play(env, [RIGHT, LEFT, LEFT, DOWN, DOWN])
    assert steps == [(2, 0, False), (1, 0, False), (0, 0, False), (3, 0, False), (6, 1, True)]
    domain = env.unwrapped.domain
    assert (domain.observation_names[6], domain.action_names[LEFT]) == ("2,2", "right")


def test_a_snapshot_does_not_fit_a_grid_of_another_size():
    large = gym.make("TLGrid-v0")
    large.reset(seed=0)
    with pytest.raises(ValueError, match="same domain"):
        gym.make("TLGrid-v0", size=5).unwrapped.restore(large.unwrapped.snapshot())


def test_an_observation_outside_the_states_is_refused():
    with pytest.raises(ValueError, match="below 121"):
        gym.make_vec("TLRooms-v0", 2).set_observations(np.array([3, -1]))


@pytest.mark.parametrize("respawn", [False, True])
def test_objects_walks_its_map(respawn):
    weights = {"a": 0.3, "b": -0.7, "c": 0.9}
    env = gym.make("TLObjects-reward-v0", weights=weights, respawn=respawn, max_episode_steps=-1)
    env.reset(seed=0)
    random, place, taken, ever = np.random.default_rng(0), (12, 0), set(), set()
    for action in random.integers(4, size=12_000).tolist():
        place = moved(OBJECTS_MAP, place, action)
        mark = "." if place in taken else OBJECTS_MAP[place[0]][place[1]]
        if mark != ".":
            taken.add(place), ever.add(place)
        observation, reward, ended, _, _ = env.step(action)
        assert (reward, ended) == ((weights | {"G": 1}).get(mark, 0), mark == "G" and not respawn)
        if mark == "G":
            place, taken = (12, 0), set()
            observation = observation if respawn else env.reset()[0]
        assert observation[:26].nonzero()[0].tolist() == [place[0], 13 + place[1]]
        assert observation[26:].sum() == len(taken)
    assert len(ever) == 13


def test_ordered_objects_count_in_the_sketchs_order_only():
    # From (6, 3), a "c" lies one step to the left, and a "b" at (5, 0).
    route = [LEFT, UP, LEFT, LEFT, RIGHT, RIGHT, DOWN]
    steps = play(gym.make("TLOrderedObjects-v0", sketch="bc", start=[6, 3]), route)
    assert [step[0][26:].sum() for step in steps] == [0, 0, 0, 1, 1, 1, 2]
    assert [step[1:] for step in steps] == [(0, False)] * 6 + [(1, True)]


def combination(env):
    digits = []
    for _ in count():
        reward, ended = play(env, [*digits, 0])[-1][1:]
        digits.append(int(ended and not reward))
        if play(env, digits)[-1][1]:
            return digits


def test_one_combination_opens_the_lock_and_changed_digits_are_the_last():
    digits = combination(gym.make("TLLock-v0"))
    assert len(digits) == 20
    assert 5 < sum(digits) < 15
    assert play(gym.make("TLLock-v0"), digits) == [(i, i == 20, i == 20) for i in range(1, 21)]
    changed = combination(gym.make("TLLock-code-v0", changed=3))
    assert np.flatnonzero(np.not_equal(digits, changed)).tolist() == [17, 18, 19]


def test_the_trip_pays_off_for_mixed_tastes():
    env = gym.make("TLTrip-reward-v0", weights={"coffee": 0.5**0.5, "food": 0.5**0.5})
    for actions, worth in [([0], 0.707), ([6], 0.707), ([2, 3], 0.943)]:
        steps = play(env, actions)
        assert sum(step[1] for step in steps) == pytest.approx(worth, abs=1e-3)
        assert [step[2] for step in steps] == [False] * (len(actions) - 1) + [True]
