"""Finds a way for MuJoCo to draw off screen."""

import os
import subprocess
import sys

MISSING = (
    "MuJoCo found no OpenGL library to draw with. On Debian or Ubuntu run `sudo apt install"
    " libosmesa6` (or libegl1 with a GPU), on Fedora `sudo dnf install mesa-libOSMesa`, with conda"
    " `conda install -c conda-forge mesalib`"
)
_NONE = "disable"
_TRIAL = """
import mujoco
context = mujoco.GLContext(8, 8)
context.make_current()
mujoco.MjrContext(mujoco.MjModel.from_xml_string("<mujoco/>"), 100)
"""


def choose_backend() -> None:
    """Set MUJOCO_GL to the first backend that works, starting with the one that it names.

    Call it before MuJoCo is imported. Each is tried in a process of its own, since one that fails
    leaves PyOpenGL unable to load another.
    """
    usual = ("egl", "osmesa", "glfw") if sys.platform == "linux" else ("glfw",)
    candidates = dict.fromkeys(filter(None, (os.environ.get("MUJOCO_GL"), *usual)))
    os.environ["MUJOCO_GL"] = next(filter(_works, candidates), _NONE)


def require_backend() -> None:
    """Say what to install if `choose_backend` found nothing."""
    if os.environ.get("MUJOCO_GL") == _NONE:
        raise OSError(MISSING)


def _works(backend: str) -> bool:
    environment = os.environ | {"MUJOCO_GL": backend}
    # -P keeps the working directory's files from being imported.
    trial = subprocess.run([sys.executable, "-Pc", _TRIAL], env=environment, capture_output=True)
    return trial.returncode == 0
