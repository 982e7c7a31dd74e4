"""Checks whether two compiled models have the same physical parameters."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

_PHYSICAL_PREFIXES = (
    "qpos",
    "body_",
    "jnt_",
    "dof_",
    "geom_",
    "site_",
    "tendon_",
    "wrap_",
    "eq_",
    "pair_",
    "actuator_",
    "sensor_",
    "key_",
    "exclude_",
    "hfield_size",
    "hfield_data",
    "flex_vert",
)
# Rounding can flip these, or they depend only on how the model is written.
_SKIPPED_SUFFIXES = (
    "sameframe",
    "simple",
    "simplenum",
    "bvhadr",
    "bvhnum",
    "Madr",
    "actuator_ctrlspec",
)
# `_physical_parameters` converts these to a form that can be compared.
_CONVERTED_SUFFIXES = ("iquat", "_inertia", "actuator_ctrlrange", "eq_data")

_TOLERANCE = 1e-6
_MIN_SCALE = 1e-3


def differing_fields(original: mujoco.MjModel, other: mujoco.MjModel) -> list[str]:
    """Returns the names of the physical parameters that differ by more than rounding."""
    others = _physical_parameters(other)
    return [
        field
        for field, values in _physical_parameters(original).items()
        if not _is_close(values, others[field])
    ]


def _physical_parameters(m: mujoco.MjModel) -> dict[str, np.ndarray]:
    parameters = {}
    for field in dir(m):
        is_left_out = field.endswith(_SKIPPED_SUFFIXES + _CONVERTED_SUFFIXES)
        if field.startswith(_PHYSICAL_PREFIXES) and not is_left_out:
            values = getattr(m, field)
            # A quaternion and its negative are the same rotation.
            parameters[field] = _rotation_matrices(values) if field.endswith("_quat") else values

    # Principal axes are not unique, but the inertia tensor is.
    axes = _rotation_matrices(m.body_iquat)
    parameters["body_inertia"] = (axes * m.body_inertia[:, None]) @ axes.mT
    # Only the entries that are in use count.
    parameters["actuator_ctrlrange"] = m.actuator_ctrlrange[m.actuator_ctrllimited.astype(bool)]
    is_weld = m.eq_type == int(mujoco.mjtEq.mjEQ_WELD)
    parameters["eq_data"] = np.append(m.eq_data[:, :6], m.eq_data[is_weld, 6:])

    for field in dir(m.opt):
        if not field.startswith("_"):
            parameters[f"opt.{field}"] = np.asarray(getattr(m.opt, field))
    return parameters


def _rotation_matrices(quats: np.ndarray) -> np.ndarray:
    return Rotation.from_quat(quats.copy(), scalar_first=True).as_matrix()


def _is_close(original: np.ndarray, other: np.ndarray) -> bool:
    if original.shape != other.shape:
        return False
    scale = np.abs(original[np.isfinite(original)].astype(float)).max(initial=_MIN_SCALE)
    return np.allclose(original, other, rtol=_TOLERANCE, atol=_TOLERANCE * scale, equal_nan=True)
