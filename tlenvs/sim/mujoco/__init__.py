"""MuJoCo under shifts: editing a model, and stepping one simulation of it or a batch."""

import mujoco

# Otherwise every warning leaves a MUJOCO_LOG.TXT in the working directory.
_log = mujoco.MjLogConfig.get()
_log.logto_file = False
_log.set()
