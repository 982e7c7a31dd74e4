"""Fields and enum members of a model that older versions of MuJoCo lack or name differently.

Where a version lacks a feature, each function answers as a newer one would for a model without it.
"""

from collections.abc import Iterable

import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.compat.versions import MUJOCO
from mjxutils.types import Array, Model

SPOOLS = (mujoco.mjtWrap.mjWRAP_SPOOL,) if MUJOCO >= (4, 1) else ()
"""The members of `mjtWrap` for a tendon that is wound on a geom."""

CAPSTAN_ROWS = (mujoco.mjtConstraint.mjCNSTR_FRICTION_CAPSTAN,) if MUJOCO >= (4, 2) else ()
"""The members of `mjtConstraint` for capstan friction."""


HAS_POLYNOMIAL_FORCES = hasattr(mujoco.MjModel, "dof_dampingpoly")
"""Whether stiffness and damping have further coefficients, in fields that end in `poly`."""


def existing(fields: Iterable[str]) -> list[str]:
    """Returns those of the fields, such as `"opt.gravity"`, that this version's `MjModel` has."""
    return [
        field
        for field in fields
        if hasattr(mujoco.MjOption if "." in field else mujoco.MjModel, field.removeprefix("opt."))
    ]


def enable_bits(*flags: str) -> int:
    """Returns the bits of `opt.enableflags` for those flags, such as `"sleep"`, that exist."""
    members = mujoco.mjtEnableBit.__members__
    return sum(int(members.get(f"mjENBL_{flag.upper()}", 0)) for flag in flags)


def name_addresses(m: Model, field: str) -> np.ndarray:
    """Returns a field such as `name_bodyadr`."""
    if MUJOCO < (3, 7) and field == "name_flexadr" and isinstance(m, mjx.Model):
        return np.zeros(0, int)
    return getattr(m, field)


def count_actuators(m: mujoco.MjModel) -> int:
    """Returns `nactuator`."""
    return len(m.actuator_trntype)


def first_controls(m: mujoco.MjModel) -> np.ndarray:
    """Returns `actuator_ctrladr`: each actuator's first index in `ctrl`."""
    return m.actuator_ctrladr if MUJOCO >= (3, 11) else np.arange(m.nu)


def control_counts(m: mujoco.MjModel) -> np.ndarray:
    """Returns `actuator_ctrlnum`: each actuator's number of inputs."""
    return m.actuator_ctrlnum if MUJOCO >= (3, 11) else np.ones(m.nu, int)


def actuator_gears(m: mujoco.MjModel) -> np.ndarray:
    """Returns the gear of each actuator's first output, `(nactuator, 6)`."""
    return m.actuator_gear[m.actuator_outadr] if MUJOCO >= (3, 11) else m.actuator_gear


def actuator_armature(m: mujoco.MjModel) -> np.ndarray:
    """Returns `actuator_armature`, through which the model can be changed."""
    return m.actuator_armature if MUJOCO >= (3, 7) else np.zeros(m.nu)


def actuator_damping(m: mujoco.MjModel) -> np.ndarray:
    """Returns a row for each coefficient of the actuators' damping, from the linear one up."""
    if not HAS_POLYNOMIAL_FORCES:
        return np.zeros((1, m.nu))
    return np.vstack([m.actuator_damping, m.actuator_dampingpoly.T])


def has_yielding_springs(m: Model) -> bool:
    """Returns whether a joint or a tendon has `springyield`, which an `mjx.Model` never has."""
    return any(np.any(getattr(m, f"{kind}_springyield", 0)) for kind in ("jnt", "tendon"))


def has_armature_or_damping(actuator: mujoco.MjsActuator) -> bool:
    """Returns whether an actuator of a spec has either of its own."""
    return MUJOCO >= (3, 7) and bool(actuator.armature or np.any(actuator.damping))


def mesh_face_counts(m: Model) -> np.ndarray:
    """Returns `mesh_facenum`."""
    return np.diff(m.mesh_faceadr, append=len(m.mesh_face))


def mass_matrix_pattern(m: mjx.Model) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows and columns of the entries that C keeps of `M`'s lower triangle."""
    if MUJOCO >= (3, 10):
        return np.repeat(np.arange(m.nv), m.M_rownnz), m.M_colind
    rows, columns = _dofs_and_ancestors(m)
    is_kept = (rows == columns) | (m.dof_simplenum[rows] == 0)
    return rows[is_kept], columns[is_kept]


def sparse_storage_pattern(m: mjx.Model) -> tuple[np.ndarray, np.ndarray]:
    """Returns the row and column of each entry of a sparse `M` in `mjx.Data`.

    It is `mass_matrix_pattern` in the same order, to which older versions add zeros.
    """
    return mass_matrix_pattern(m) if MUJOCO >= (3, 10) else _dofs_and_ancestors(m)


def _dofs_and_ancestors(m: mjx.Model) -> tuple[np.ndarray, np.ndarray]:
    """Pairs each dof with itself, and then with its ancestors from the nearest to the root."""
    chains: list[list[int]] = []
    for dof, parent in enumerate(m.dof_parentid):
        chains.append([dof, *(chains[parent] if parent >= 0 else [])])
    return np.repeat(np.arange(m.nv), list(map(len, chains))), np.concatenate(chains)


def friction_mix(m: Model) -> str:
    """Returns the option `fricmix`: `"max"`, `"min"` or `"geometric"`."""
    if MUJOCO < (4, 1):
        return "max"
    return mujoco.mjtFricMix(int(m.opt.fricmix)).name.removeprefix("mjFRICMIX_").lower()


def averages_solref(m: Model) -> bool:
    """Returns whether the option `solmix` is `"average"`."""
    return MUJOCO < (4, 1) or int(m.opt.solmix) == int(mujoco.mjtSolMix.mjSOLMIX_AVERAGE)


def welds_at_qpos0(eq_data: Array) -> Array:
    """Returns which rows, if they are welds, are flagged to take their pose from `qpos0`."""
    return eq_data[:, 11] != 0 if MUJOCO >= (3, 17) else np.zeros(len(eq_data), bool)


def has_gravcomp(m: Model) -> bool:
    """Returns whether the engines compute gravity compensation for this model."""
    return bool(m.flg_gravcomp if MUJOCO >= (3, 11) else m.ngravcomp)


def with_gravcomp(m: mjx.Model) -> mjx.Model:
    """Returns the model for which MJX computes gravity compensation."""
    if MUJOCO >= (3, 11):
        return m.replace(flg_gravcomp=True)
    return m.replace(ngravcomp=max(m.ngravcomp, 1))
