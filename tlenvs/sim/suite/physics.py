"""dm_control's way of stepping: positions and velocities are brought up to date after each step."""

import mujoco
import numpy as np

from tlenvs.sim.mujoco.editor import Factors
from tlenvs.sim.mujoco.physics import BatchPhysics, SinglePhysics
from tlenvs.sim.streams import Rows

_RK4 = int(mujoco.mjtIntegrator.mjINT_RK4)


class SuiteSinglePhysics(SinglePhysics):
    """One simulation, whose step continues from the half that the last one ended with."""

    def configure(self, factors: Factors, rows: Rows) -> None:
        super().configure(factors, rows)
        self._can_continue = self.model.opt.integrator != _RK4
        mujoco.mj_step1(self.model, self.data)

    def step(self, ctrl: np.ndarray, substeps: int, idle: np.ndarray | None) -> bool:
        model, data = self.model, self.data
        self._ctrl[:] = ctrl
        try:
            if self._can_continue:
                mujoco.mj_step2(model, data)
                substeps -= 1
            if substeps:
                mujoco.mj_step(model, data, substeps)
            mujoco.mj_step1(model, data)
        except mujoco.FatalError:
            return self._recover()
        return self.failed()


class SuiteBatchPhysics(BatchPhysics):
    """The same for a batch."""

    stage = int(mujoco.mjtStage.mjSTAGE_VEL)
