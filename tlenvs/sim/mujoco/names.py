"""Names for a model's parts, also for those that its file leaves unnamed."""

import mujoco
import numpy as np

FREE, BALL, SLIDE, HINGE = range(4)
_POSITION_AXES = {FREE: ("x", "y", "z", "qw", "qx", "qy", "qz"), BALL: ("qw", "qx", "qy", "qz")}
_VELOCITY_AXES = {FREE: ("x", "y", "z", "rx", "ry", "rz"), BALL: ("rx", "ry", "rz")}


def joint_names(model: mujoco.MjModel) -> list[str]:
    """One name per joint."""
    return [model.joint(index).name or f"joint{index}" for index in range(model.njnt)]


def body_names(model: mujoco.MjModel) -> list[str]:
    """One name per body, the world included. An unnamed body goes by its first joint."""
    joints = joint_names(model)
    names = [model.body(index).name for index in range(model.nbody)]
    for index, name in enumerate(names):
        if not name:
            joint = joints[model.body_jntadr[index]] if model.body_jntnum[index] else None
            names[index] = joint if joint and joint not in names else f"body{index}"
    return names


def actuator_names(model: mujoco.MjModel) -> list[str]:
    """One name per actuator. An unnamed one goes by the joint that it drives."""
    joints = joint_names(model)
    names = [model.actuator(index).name for index in range(model.nu)]
    for index, name in enumerate(names):
        if not name:
            drives_joint = model.actuator_trntype[index] == mujoco.mjtTrn.mjTRN_JOINT
            joint = joints[model.actuator_trnid[index, 0]] if drives_joint else None
            names[index] = joint if joint and joint not in names else f"actuator{index}"
    return names


def marker_bodies(model: mujoco.MjModel) -> np.ndarray:
    """Which bodies only mark a place, such as a goal: nothing touches, drives or holds them."""
    drives_joints = model.nu and np.all(model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT))
    if not drives_joints or model.neq or model.ntendon or model.npair:
        return np.zeros(model.nbody, bool)
    markers = model.body_parentid == 0
    markers[model.body_parentid] = False
    markers[model.geom_bodyid[(model.geom_contype | model.geom_conaffinity) != 0]] = False
    markers[model.jnt_bodyid[model.actuator_trnid[:, 0]]] = False
    return markers


def position_names(model: mujoco.MjModel) -> list[str]:
    """One name per entry of `qpos`: "knee.pos", or "root_z.pos" on a free joint."""
    return _entries(model, _POSITION_AXES, "pos")


def velocity_names(model: mujoco.MjModel, suffix: str = "vel") -> list[str]:
    """One name per entry of `qvel`: "knee.vel", or "root_rx.vel" on a free joint."""
    return _entries(model, _VELOCITY_AXES, suffix)


def body_entries(model: mujoco.MjModel, field: str, size: int) -> list[str]:
    """The names of a per-body field's entries, without the world's."""
    return [f"{body}.{field}{index}" for body in body_names(model)[1:] for index in range(size)]


def _entries(model: mujoco.MjModel, axes: dict[int, tuple[str, ...]], suffix: str) -> list[str]:
    names = []
    for name, kind in zip(joint_names(model), model.jnt_type.tolist(), strict=True):
        stems = [f"{name}_{axis}" for axis in axes[kind]] if kind in axes else [name]
        names += [f"{stem}.{suffix}" for stem in stems]
    return names
