"""Accessors for what MJX keeps private. An MJX upgrade is this file's work."""

import mujoco
import numpy as np

from mjxutils.types import Model


def actuator_ctrl_spans(m: Model) -> tuple[np.ndarray, np.ndarray]:
    """Returns each actuator's first index in `ctrl`, and its number of inputs."""
    owner = m if isinstance(m, mujoco.MjModel) else m._impl
    if hasattr(owner, "actuator_ctrladr"):
        return owner.actuator_ctrladr, owner.actuator_ctrlnum
    # The JAX back end refuses every actuator that has more or fewer inputs than one.
    return np.arange(m.nu), np.ones(m.nu, int)
