"""Whether two compiled models have the same physics."""

from collections.abc import Iterator

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

_PHYSICAL = (
    *("qpos", "body_", "jnt_", "dof_", "geom_", "site_", "tendon_", "wrap_", "eq_", "pair_"),
    *("actuator_", "sensor_", "key_", "exclude_", "hfield_size", "hfield_data", "flex_vert"),
)
# What rounding may flip, and what changes with the notation alone.
_INCIDENTAL = ("sameframe", "simple", "simplenum", "bvhadr", "bvhnum", "iquat", "_inertia", "Madr")
_INCIDENTAL_FIELDS = ("actuator_ctrlspec", "actuator_ctrlrange", "eq_data")


def _parameters(m: mujoco.MjModel) -> Iterator[tuple[str, np.ndarray]]:
    for field in dir(m):
        if field.startswith(_PHYSICAL) and not field.endswith(_INCIDENTAL + _INCIDENTAL_FIELDS):
            values = getattr(m, field)
            yield field, _matrices(values) if field.endswith("_quat") else values
    axes = _matrices(m.body_iquat)
    yield "body_inertia", axes * m.body_inertia[:, None] @ axes.mT
    yield "actuator_ctrlrange", m.actuator_ctrlrange[m.actuator_ctrllimited.astype(bool)]
    is_weld = m.eq_type == int(mujoco.mjtEq.mjEQ_WELD)
    yield "eq_data", np.append(m.eq_data[:, :6], m.eq_data[is_weld, 6:])  # the rest is unused
    for field in dir(m.opt):
        if not field.startswith("_"):
            yield f"opt.{field}", np.asarray(getattr(m.opt, field))


def _matrices(quats: np.ndarray) -> np.ndarray:
    return Rotation.from_quat(quats.copy(), scalar_first=True).as_matrix()


def differing_fields(original: mujoco.MjModel, other: mujoco.MjModel) -> list[str]:
    def is_same(a: np.ndarray, b: np.ndarray) -> bool:
        floor = 1e-6 * np.abs(a[np.isfinite(a)].astype(float)).max(initial=1e-3)
        return a.shape == b.shape and np.allclose(a, b, rtol=1e-6, atol=floor, equal_nan=True)

    pairs = zip(_parameters(original), _parameters(other), strict=True)
    return [field for (field, a), (_, b) in pairs if not is_same(a, b)]
