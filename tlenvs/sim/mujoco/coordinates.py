"""A model's joints, and its root's track position, height and pitch, as coordinates."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import mujoco
import numpy as np

from tlenvs.sim.base import Coordinate
from tlenvs.sim.mujoco.names import FREE, HINGE, SLIDE, joint_names, marker_bodies, position_names
from tlenvs.sim.streams import Rows

_PLACES = ("x", "y", "height")


class _FreePitch(Coordinate):
    """How far the nose of a free body points down. Its `position` is the quaternion."""

    def read(self) -> Any:
        w, x, y, z = self.position().T
        sine = 2 * (w * y - z * x) / (w * w + x * x + y * y + z * z)
        return np.arcsin(np.minimum(np.maximum(sine, -1), 1))

    def displace(self, distance: Any, rows: Rows) -> None:
        w, x, y, z = self.position()[rows].T
        cos, sin = np.cos(distance / 2), np.sin(distance / 2)
        turned = (cos * w - sin * y, cos * x + sin * z, cos * y + sin * w, cos * z - sin * x)
        self.position()[rows] = np.stack(turned, -1)


def coordinates_of(model: mujoco.MjModel, data: Any, root: int = 1) -> dict[str, Coordinate]:
    """The coordinates of `model`, as views of `data.qpos` and `data.qvel`, taken at first use.

    Those joints of the `root` body that slide along an axis, or turn about y, are also known as x,
    y, height and pitch.
    """

    def view(field: str, index: Any) -> Callable[[], np.ndarray]:
        return cache(lambda: getattr(data, field)[..., index])

    entries, markers = position_names(model), marker_bodies(model)
    places: dict[str, Coordinate] = {}
    joints: dict[str, Coordinate] = {}
    for joint, name in enumerate(joint_names(model)):
        kind, on_root = model.jnt_type[joint], model.jnt_bodyid[joint] == root
        q, v = int(model.jnt_qposadr[joint]), int(model.jnt_dofadr[joint])
        if kind == FREE and on_root:
            for axis, place in enumerate(_PLACES):
                views = view("qpos", q + axis), view("qvel", v + axis)
                places[place] = Coordinate(*views, "m", entries[q + axis])
            views = view("qpos", slice(q + 3, q + 7)), view("qvel", v + 4)
            places["pitch"] = _FreePitch(*views, "rad", has_walls=False)
        elif kind in (SLIDE, HINGE) and not markers[model.jnt_bodyid[joint]]:
            unit = "m" if kind == SLIDE else "rad"
            joints[name] = own = Coordinate(view("qpos", q), view("qvel", v), unit, entries[q])
            axis = int(np.argmax(model.jnt_axis[joint]))
            is_aligned = (
                on_root and model.jnt_axis[joint, axis] == 1 and model.body_quat[root, 0] == 1
            )
            if is_aligned and kind == SLIDE:
                offset = model.body_pos[root, 2] - model.qpos0[q] if axis == 2 else 0.0
                places[_PLACES[axis]] = replace(own, offset=float(offset))
            elif is_aligned and axis == 1 and places:
                places["pitch"] = replace(own)
            else:
                own.is_joint = not (on_root and places)
    return joints | places
