"""Physical shifts against models that were edited as XML and compiled apart from this project."""

import warnings
from pathlib import Path
from xml.etree import ElementTree

import gymnasium as gym
import mujoco
import numpy as np
import pytest
from gymnasium.envs.mujoco.mujoco_env import expand_model_path

import tlenvs
from tlenvs.wrappers import Shifted

FILES = {"HalfCheetah": "half_cheetah", "Hopper": "hopper", "Walker2d": "walker2d_v5", "Ant": "ant"}


def scaled(text, factor):
    return " ".join(repr(float(number) * factor) for number in text.split())


def every(tag, attribute, factor, default=None):
    def edit(root):
        for element in root.iter(tag):
            value = element.get(attribute, default if element in root.find("default") else None)
            if value is not None:
                element.set(attribute, scaled(value, factor))

    return edit


def named(tag, name, **attributes):
    return lambda root: root.find(f".//{tag}[@name='{name}']").attrib.update(attributes)


def option(**attributes):
    return lambda root: root.find("option").attrib.update(attributes)


def total_mass(mass):
    return lambda root: root.find("compiler").set("settotalmass", mass)


def recompiled(robot, edits, folder):
    tree = ElementTree.parse(expand_model_path(f"{FILES[robot]}.xml"))
    for edit in edits:
        edit(tree.getroot())
    tree.write(folder / "edited.xml")
    with warnings.catch_warnings(action="ignore"):
        return gym.make(f"{robot}-v5", xml_file=str(folder / "edited.xml"))


CASES = {
    "gravity": ("Hopper", {"gravity": {"scale": 2}}, [option(gravity="0 0 -19.62")]),
    "friction": ("HalfCheetah", {"friction": {"scale": 0.3}}, [every("geom", "friction", 0.3)]),
    "mass": ("Hopper", {"mass": {"scale": 2}}, [every("geom", "density", 2, "1000")]),
    "total mass": ("HalfCheetah", {"mass": {"scale": 2}}, [total_mass("28")]),
    "one mass": (
        "Walker2d",
        {"mass": {"scale": 3, "bodies": "foot"}},
        [named("geom", "foot_geom", density="3000")],
    ),
    "damping": ("Ant", {"damping": {"scale": 4}}, [every("joint", "damping", 4)]),
    "gear": ("Walker2d", {"gear": {"scale": 0.5}}, [every("motor", "gear", 0.5)]),
    "joints": ("Hopper", {"joints": {"scale": 0.02}}, [every("joint", "range", 0.02)]),
    "joint away from zero": (
        "Ant",
        {"joints": {"scale": 0.2, "joints": ["ankle_1", "ankle_2"]}},
        [named("joint", "ankle_1", range="30 38"), named("joint", "ankle_2", range="-38 -30")],
    ),
    "physics": (
        "Ant",
        {"physics": {"gravity": 0.5, "friction": 2, "mass": 3}},
        [option(gravity="0 0 -4.905"), every("geom", "friction", 2), every("geom", "density", 3)],
    ),
    "end points": (
        "Ant",
        {"morphology": {"scale": 0.5, "bodies": "ankle_1"}},
        [named("geom", "left_ankle_geom", fromto="0 0 0 0.2 0.2 0")],
    ),
    "longer shin": (
        "Hopper",
        {"morphology": {"scale": 1.4, "thickness": 1.5, "bodies": "leg"}},
        [
            named("geom", "leg_geom", size="0.06 0.35", pos="0 0 -0.1"),
            named("body", "foot", pos="0.13 0 -0.55"),
            named("body", "torso", pos="0 0 1.45"),
            named("joint", "rootz", ref="1.45"),
        ],
    ),
}


@pytest.mark.parametrize("drawn", [False, True], ids=["fixed", "drawn per row"])
@pytest.mark.parametrize("case", CASES)
def test_equals_a_recompiled_model(case, drawn, tmp_path):
    robot, shift, edits = CASES[case]
    if drawn:
        [(family, arguments)] = shift.items()
        numbers = {k: {"choice": [v]} for k, v in arguments.items() if isinstance(v, int | float)}
        shift = {family: arguments | numbers}
    envs = (
        gym.make_vec(f"TL{robot}-v0", 2, shifts=[shift], autoreset_mode="Disabled"),
        gym.make(f"TL{robot}-v0"),
        recompiled(robot, edits, tmp_path),
    )
    ours, source, expected = envs
    for env in envs:
        env.reset(seed=9)  # A factor applied at every reset would have compounded by now.
        env.reset(seed=0)
    source.action_space.seed(0)
    for _ in range(25):
        action = source.action_space.sample()
        seen, unshifted = ours.step(np.stack([action] * 2))[0][0], source.step(action)[0]
        np.testing.assert_allclose(seen, expected.step(action)[0], atol=1e-6)
    assert np.abs(seen - unshifted).max() > 1e-2


def contact_frictions(env):
    env.reset(seed=0)
    data = env.unwrapped.data
    while not data.ncon:
        env.step(np.zeros(env.action_space.shape))
    return data.contact.friction[:, 0]


@pytest.mark.parametrize("scale", [0.1, 0.5, 2])
@pytest.mark.parametrize("bodies", [None, "floor", "foot"])
def test_friction_reaches_the_contacts(scale, bodies):
    shifted = gym.make("TLHopper-friction-v0", scale=scale, bodies=bodies)
    assert contact_frictions(shifted) == pytest.approx(2.0 * scale)


def test_friction_on_one_foot_leaves_the_other():
    env = gym.make("TLHalfCheetah-friction-v0", scale=0.25, bodies="bfoot").unwrapped
    env.reset(seed=0)
    for _ in range(30):
        env.step(np.zeros(6))
    contacts = env.data.contact
    by_foot = {
        env.model.geom(g).name: f
        for g, f in zip(contacts.geom2, contacts.friction[:, 0], strict=True)
    }
    assert by_foot == pytest.approx({"bfoot": 0.1, "ffoot": 0.4})


def test_the_cheetahs_total_mass_is_not_scaled_back():
    source = gym.make("TLHalfCheetah-v0").unwrapped.model
    heavy = gym.make("TLHalfCheetah-mass-v0", scale=2).unwrapped.model
    long = gym.make("TLHalfCheetah-morphology-v0", scale=2, bodies="torso").unwrapped.model
    assert heavy.body_mass.sum() == pytest.approx(28)
    assert long.body("torso").mass > 1.5 * source.body("torso").mass
    np.testing.assert_allclose(long.body_mass[2:], source.body_mass[2:], rtol=1e-12)
    assert long.body("bthigh").pos[0] == pytest.approx(-1)


@pytest.mark.parametrize("robot", ["HalfCheetah", "Walker2d", "Humanoid"])
def test_a_larger_robot_starts_above_the_floor(robot):
    env = gym.make(f"TL{robot}-morphology-v0", scale=1.5, reset_noise_scale=0).unwrapped
    env.reset(seed=0)
    floor = env.model.geom("floor").id
    assert floor not in env.data.contact.geom1


def test_factors_of_several_shifts_multiply():
    shifts = [{"mass": {"scale": 2}}, {"physics": {"mass": 1.5}}]
    assert gym.make("TLHalfCheetah-v0", shifts=shifts).unwrapped.model.body_mass.sum() == (
        pytest.approx(42)
    )


def test_wind_is_a_force_that_outlasts_resets():
    shifts = [{"gravity": {"scale": 0}}, {"wind": {"force": 7, "direction": [2, 0, 0]}}]
    env = gym.make("TLHalfCheetah-v0", shifts=shifts, reset_noise_scale=0).unwrapped
    for _ in range(2):
        env.reset()
        for _ in range(4):
            env.step(np.zeros(6))
        mujoco.mj_forward(env.model, env.data)
        mujoco.mj_subtreeVel(env.model, env.data)
        assert env.data.subtree_linvel[1, 0] == pytest.approx(7 / 14 * 0.2, rel=1e-2)


@pytest.mark.parametrize(
    ("robot", "family"),
    [
        ("Pusher", "gravity"),
        ("Swimmer", "gravity"),
        ("Swimmer", "friction"),
        ("Pusher", "friction"),
        ("Reacher", "gravity"),
        ("Reacher", "friction"),
        ("InvertedPendulum", "friction"),
    ],
)
def test_a_shift_that_would_do_nothing_is_refused(robot, family):
    with pytest.raises(ValueError, match=f"the {family} shift cannot apply"):
        tlenvs.domain(f"TL{robot}-v0", shifts=[{family: {"scale": 2}}])
    with pytest.raises(ValueError, match=f"the {family} shift cannot apply"):
        Shifted(gym.make(f"{robot}-v5"), [{family: {"scale": 2}}])


@pytest.mark.parametrize(
    ("robot", "direction", "free"),
    [("Hopper", (0, 1, 0), "x and z"), ("Swimmer", (0, 0, 1), "x and y")],
)
def test_a_wind_that_the_joints_would_absorb_is_refused(robot, direction, free):
    wind = {"wind": {"force": 5, "direction": direction}}
    with pytest.raises(ValueError, match=f"cannot move this robot; use {free}"):
        tlenvs.domain(f"TL{robot}-v0", shifts=wind)
    with pytest.raises(ValueError, match=f"cannot move this robot; use {free}"):
        Shifted(gym.make(f"{robot}-v5"), wind)


@pytest.mark.parametrize("scale", [0.5, {"choice": [0.5]}])
def test_gear_weakens_a_servo_and_leaves_where_it_aims(scale, tmp_path):
    def model(strength):
        path = tmp_path / f"{strength}.xml"
        tree = ElementTree.parse(expand_model_path("hopper.xml"))
        for motor in tree.findall("actuator/motor")[1:]:
            motor.tag = "position"
            limit = f"{-20 * strength} {20 * strength}"
            motor.attrib |= {"gear": "1", "kp": f"{60 * strength}", "forcerange": limit}
        tree.find("actuator/motor").set("gear", f"{200 * strength}")
        tree.write(path)
        return path

    shifted = gym.make_vec("TLHopper-gear-v0", 2, threads=1, scale=scale, xml_file=model(1))
    rebuilt = gym.make_vec("TLHopper-v0", 2, threads=1, xml_file=model(0.5))
    shifted.reset(seed=0), rebuilt.reset(seed=0)
    for actions in np.random.default_rng(0).uniform(-1, 1, (10, 2, 3)):
        np.testing.assert_allclose(shifted.step(actions)[0], rebuilt.step(actions)[0], atol=1e-9)


def test_the_odrl_suite_has_its_eighty_published_targets():
    suite = tlenvs.suite("odrl")
    assert len({pair.target for pair in suite.values()}) == 80
    walker = suite["walker2d-morph-leg-hard"].target.make().unwrapped.model
    assert 2 * walker.geom("leg_geom").size[1] == pytest.approx(0.1)
    assert 2 * walker.geom("thigh_geom").size[1] == pytest.approx(0.85, abs=1e-4)


def test_loading_and_diverging_leave_no_warning_or_log_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings(action="error"):
        env = gym.make("TLHalfCheetah-v0")
        env.reset(seed=0)
        env.unwrapped.data.qvel[:] = 1e12
        assert env.step(np.zeros(6))[4]["diverged"]
    assert not list(Path().iterdir())


def test_shapes_that_are_made_to_collide_by_hand_do_so_as_in_gymnasium():
    reached = []
    for id in ("TLInvertedPendulum-v0", "InvertedPendulum-v5"):
        env = gym.make(id).unwrapped
        env.reset(seed=0)
        env.step(np.ones(1))
        env.model.geom_contype[:] = env.model.body_contype[:] = 1
        reached.append(env.step(np.ones(1))[0])
        assert env.data.ncon and not env.model.opt.disableflags
    np.testing.assert_array_equal(*reached)


def test_friction_follows_the_shape_that_has_priority(tmp_path):
    def walker(ranked, **arguments):
        tree = ElementTree.parse(expand_model_path("walker2d_v5.xml"))
        for geom in tree.iter("geom"):
            if geom.get("name", "").startswith(ranked):
                geom.attrib |= {"priority": "1", "friction": "0.4"}
        tree.write(tmp_path / "ranked.xml")
        return gym.make("TLWalker2d-friction-v0", xml_file=tmp_path / "ranked.xml", **arguments)

    env = walker("foot", scale=0.5, bodies="foot").unwrapped
    env.reset(seed=0)
    for _ in range(20):
        env.step(np.zeros(6))
    contacts = {env.model.geom(each.geom2).name: each.friction[0] for each in env.data.contact}
    assert contacts == {"foot_geom": 0.2, "foot_left_geom": 0.4}
    with pytest.raises(ValueError, match="the floor's priority overrides"):
        walker("floor", scale=2, bodies="foot")
