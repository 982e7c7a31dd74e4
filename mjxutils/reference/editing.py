"""Reference for the model edits. Each returns an edited copy of an `MjModel`."""

import copy
from typing import Any

import mujoco
import numpy as np

from mjxutils._src.compat import c_api
from mjxutils._src.editing.arguments import indexed_values, with_full_field_names
from mjxutils._src.editing.field_access import read_field, write_field
from mjxutils._src.editing.value_checks import is_direction
from mjxutils.reference.c_interface import check_model


def set_const(m: mujoco.MjModel) -> mujoco.MjModel:
    """Reference for `mxu.set_const`: a copy of `m` after `mj_setConst`."""
    check_model(m)
    m = copy.copy(m)
    c_api.set_const(m)
    return m


def edit_model(m: mujoco.MjModel, **changes: Any) -> mujoco.MjModel:
    """Reference for `mxu.edit_model`: writes the fields of a copy, and calls `mj_setConst`.

    Unlike the JAX function, it has no locked elements and does not check the values.
    """
    check_model(m)
    m = copy.copy(m)
    for field, change in with_full_field_names(changes).items():
        values = np.array(read_field(m, field))
        for index, value in indexed_values(m, field, change):
            values[index] = value
        if is_direction(field):
            values /= np.linalg.norm(values, axis=1, keepdims=True)
        elif field.startswith("qpos"):
            mujoco.mj_normalizeQuat(m, values)
        write_field(m, field, values)
    return set_const(m)


def make_differentiable(m: mujoco.MjModel) -> mujoco.MjModel:
    """Reference for `mxu.make_differentiable`.

    In a copy of `m`, it sets the first entry of `solimp` to zero for joint limits and contacts, so
    that their impedance rises from zero.
    """
    check_model(m)
    m = copy.copy(m)
    for solimp in (m.jnt_solimp, m.geom_solimp, m.pair_solimp):
        solimp[:, 0] = 0
    return m
