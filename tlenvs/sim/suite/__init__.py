"""dm_control's suite on the project's MuJoCo simulators."""

import warnings

import tlenvs.sim.mujoco  # noqa: F401  Before dm_control can log a warning to a file.

try:
    with warnings.catch_warnings():
        # It looks for a display, which only rendering needs.
        warnings.filterwarnings("ignore", module="glfw")
        from dm_control import suite as suite
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"the TLDmc ids need dm_control ({error}); run `pip install dm-control`, on Python 3.12 or"
        " older, since its labmaze dependency has no wheel for later ones",
        name="dm_control",
    ) from error
