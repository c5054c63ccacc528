"""Longer and thicker bodies, and how high a robot must start to clear the floor."""

import mujoco
import numpy as np

_Shape = mujoco.mjtGeom
_RODS = (int(_Shape.mjGEOM_CAPSULE), int(_Shape.mjGEOM_CYLINDER))
_BLOCKS = (int(_Shape.mjGEOM_BOX), int(_Shape.mjGEOM_ELLIPSOID))
_SPHERE = int(_Shape.mjGEOM_SPHERE)


def _geoms(model: mujoco.MjModel, body: int) -> range:
    return range(model.body_geomadr[body], model.body_geomadr[body] + model.body_geomnum[body])


def _half_sizes(model: mujoco.MjModel, geom: int) -> np.ndarray:
    """The half extent along each of the geom's axes, without a capsule's caps."""
    size, shape = model.geom_size[geom], model.geom_type[geom]
    return size[[0, 0, 1]] if shape in _RODS else size[[0, 0, 0]] if shape == _SPHERE else size


def _axes(model: mujoco.MjModel, geom: int) -> np.ndarray:
    matrix = np.empty(9)
    mujoco.mju_quat2Mat(matrix, model.geom_quat[geom])
    return matrix.reshape(3, 3).T


def _long_side(model: mujoco.MjModel, geom: int) -> int:
    return 2 if model.geom_type[geom] in _RODS else int(np.argmax(_half_sizes(model, geom)))


def _main_geom(model: mujoco.MjModel, body: int) -> int:
    return max(_geoms(model, body), key=lambda g: _half_sizes(model, g)[_long_side(model, g)])


def body_lengths(spec: mujoco.MjSpec, model: mujoco.MjModel) -> dict[int, float]:
    """The length of each body that can be reshaped: one made of simple shapes, with no frames."""
    lengths = {}
    for body in spec.bodies[1:]:
        shapes = model.geom_type[_geoms(model, body.id)].tolist()
        if shapes and set(shapes) <= {*_RODS, *_BLOCKS, _SPHERE} and not body.frames:
            main = _main_geom(model, body.id)
            lengths[body.id] = 2 * float(_half_sizes(model, main)[_long_side(model, main)])
    return lengths


def reshape(
    spec: mujoco.MjSpec, model: mujoco.MjModel, body_id: int, length: float, thickness: float
) -> None:
    """Edit `spec`, of which `model` is the unedited build, to scale one body.

    The body stretches along its longest shape, away from its joint. What is attached to it moves
    with the point where it is attached.
    """
    body = spec.bodies[body_id]
    main = _main_geom(model, body_id)
    axis = _axes(model, main)[_long_side(model, main)]
    along = np.eye(3) if model.geom_type[main] == _SPHERE else np.outer(axis, axis)
    joints = model.body_jntnum[body_id]
    pivot = model.jnt_pos[model.body_jntadr[body_id] + joints - 1] if joints else np.zeros(3)

    def displacement(point: np.ndarray) -> np.ndarray:
        return (length - 1) * along @ (point - pivot)

    for geom, index in zip(body.geoms, _geoms(model, body_id), strict=True):
        side = _long_side(model, index)
        is_parallel = abs(_axes(model, index)[side] @ axis) > 0.99
        factors = np.full(3, thickness)
        if model.geom_type[index] == _SPHERE:
            factors *= length if index == main else 1
        elif is_parallel:
            factors[1 if model.geom_type[index] in _RODS else side] = length
        # While end points are set, the compiler ignores the size.
        geom.fromto[0] = np.nan
        geom.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
        geom.quat = model.geom_quat[index]
        geom.pos = model.geom_pos[index] + displacement(model.geom_pos[index])
        geom.size = model.geom_size[index] * factors
        if not np.isnan(geom.mass):
            geom.mass *= _volume(model.geom_type[index], geom.size) / _volume(
                model.geom_type[index], model.geom_size[index]
            )
    for site in body.sites:
        site.pos = site.pos + displacement(site.pos)
    for child in body.bodies:
        index = spec.bodies.index(child)
        hinge = np.zeros(3)
        if model.body_jntnum[index]:
            own = model.jnt_pos[model.body_jntadr[index]]
            mujoco.mju_rotVecQuat(hinge, own, model.body_quat[index])
        child.pos = model.body_pos[index] + displacement(model.body_pos[index] + hinge)


def _volume(shape: int, size: np.ndarray) -> float:
    """Up to a factor that is constant for each shape."""
    if shape in _RODS:
        caps = 2 / 3 * size[0] if shape == _Shape.mjGEOM_CAPSULE else 0
        return float(size[0] ** 2 * (size[1] + caps))
    return float(size[0] ** 3 if shape == _SPHERE else size.prod())


def clearance(model: mujoco.MjModel, data: mujoco.MjData, qpos: np.ndarray) -> float:
    """The height over the floor of the robot's lowest point, in the pose `qpos`; inf with no floor.

    `data` is scratch space.
    """
    data.qpos[:] = qpos
    mujoco.mj_kinematics(model, data)
    shapes, size = model.geom_type, model.geom_size
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    upward = data.geom_xmat[:, 6:]
    floors = solid & (shapes == int(_Shape.mjGEOM_PLANE)) & (upward[:, 2] > 0.999)
    moving = solid & (model.body_weldid[model.geom_bodyid] != 0)
    if not (floors.any() and moving.any()):
        return np.inf
    is_round = (shapes == _RODS[0]) | (shapes == _SPHERE)
    rounded = size[:, 0] + np.abs(upward[:, 2]) * size[:, 1] * (shapes != _SPHERE)
    centre, half = model.geom_aabb[:, :3], model.geom_aabb[:, 3:]
    boxed = np.vecdot(np.abs(upward), half) - np.vecdot(upward, centre)
    heights = data.geom_xpos[:, 2]
    return float(
        (heights - np.where(is_round, rounded, boxed))[moving].min() - heights[floors].max()
    )
