"""Edits of a copy of an `MjModel`."""

import copy
from typing import Any

import mujoco
import numpy as np

from mjxutils._src.editing.arguments import indexed_values, with_full_field_names
from mjxutils._src.editing.field_access import read_field, write_field
from mjxutils._src.editing.value_checks import is_direction
from mjxutils.reference.arrays import check_model


def set_const(m: mujoco.MjModel) -> mujoco.MjModel:
    """A copy of `m` after `mj_setConst`."""
    check_model(m)
    m = copy.copy(m)
    mujoco.mj_setConst(m, mujoco.MjData(m))
    return m


def edit_model(m: mujoco.MjModel, **changes: Any) -> mujoco.MjModel:
    """An edited copy of `m`, after `mj_setConst`. No element is locked, no value checked."""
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
    """A copy of `m` whose limits and contacts start from an impedance of zero."""
    check_model(m)
    m = copy.copy(m)
    for solimp in (m.jnt_solimp, m.geom_solimp, m.pair_solimp):
        solimp[:, 0] = 0
    return m
