"""The terms of `M(qpos) qacc + c(qpos, qvel) = force`, without MJX's pipeline."""

from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.linalg

from mjxutils._src.dynamics import armature
from mjxutils._src.dynamics.mass_matrix import rigid_mass_matrix
from mjxutils._src.dynamics.rnea import joint_forces
from mjxutils._src.kinematics.from_qpos import compute_frame_jacobian
from mjxutils._src.kinematics.links import read_configuration
from mjxutils._src.math.arrays import matmul
from mjxutils._src.model.element_types import is_disabled
from mjxutils._src.model.frames import task_rows
from mjxutils._src.model.inputs import parameter, read_array
from mjxutils.types import Elements, FrameType, Model, Ref, TaskPart, Values


def compute_mass_matrix(
    m: Model, qpos: Values, *, mocap_pos: Values | None = None, mocap_quat: Values | None = None
) -> jax.Array:
    """The dense `(nv, nv)` mass matrix, with armature. Matches `mj_fullM`.

    The armature of joints and of fixed tendons counts, and on an `MjModel` that of actuators.
    A spatial tendon with armature is refused, or gives NaN if the model is traced. The arguments
    are those of `compute_frame_pose`.

    >>> mxu.compute_mass_matrix(m, m.qpos0).shape == (m.nv, m.nv)
    True
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    dtype = state.qpos.dtype
    matrix = rigid_mass_matrix(m, state) + armature.armature_matrix(m, dtype)
    return armature.unless_spatial(m, matrix)


def compute_bias_forces(
    m: Model,
    qpos: Values,
    qvel: Values,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """The `(nv,)` Coriolis, centrifugal and gravity forces. Matches `qfrc_bias`."""
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    dtype = state.qpos.dtype
    qvel = read_array("qvel", qvel, (m.nv,), dtype)
    return armature.unless_spatial(
        m, joint_forces(m, state, parameter(m, "body_mass", dtype), qvel)
    )


def compute_gravity_torques(
    m: Model,
    qpos: Values,
    *,
    gravcomp: bool = False,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """The `(nv,)` forces that hold a pose against gravity: `qfrc_bias` at rest.

    As in `qfrc_bias`, bodies' `gravcomp` does not count. With `gravcomp=True` it is subtracted,
    which leaves what a controller still has to supply.
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    masses = parameter(m, "body_mass", state.qpos.dtype)
    # With both flags disabled, MuJoCo applies no passive force of any kind.
    if gravcomp and not (is_disabled(m, "spring") and is_disabled(m, "damper")):
        masses = masses * (1 - parameter(m, "body_gravcomp", masses.dtype))
    return joint_forces(m, state, masses)


def compute_inverse_dynamics(
    m: Model,
    qpos: Values,
    qvel: Values,
    qacc: Values,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """The `(nv,)` forces that a motion needs: the mass matrix times `qacc`, plus the bias forces.

    Unlike `mj_inverse`, this subtracts no passive force and no constraint force.
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    dtype = state.qpos.dtype
    qvel, qacc = read_array("qvel", qvel, (m.nv,), dtype), read_array("qacc", qacc, (m.nv,), dtype)
    forces = joint_forces(m, state, parameter(m, "body_mass", dtype), qvel, qacc)
    return armature.unless_spatial(m, forces + armature.armature_forces(m, qacc))


def compute_operational_space_inertia(
    m: Model,
    qpos: Values,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    part: TaskPart = "both",
    damping: Values = 0.0,
    ref: Ref = "local_world_aligned",
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """The inertia that is felt at a frame: the inverse of `J M⁻¹ Jᵀ + damping I`.

    It is `(6, 6)`, linear rows first, or `(3, 3)` for the `part` `"linear"` or `"angular"`.
    It has no bound near a singular pose, where `damping` keeps it below `1 / damping`. A frame
    that too few joints move is singular in every pose, and is refused unless there is `damping`.

    >>> mxu.compute_operational_space_inertia(m, m.qpos0, "hand_left", "body", part="linear").shape
    (3, 3)
    """
    rows = task_rows(m, frame_name, frame_type, part, damping)
    mocap: Any = {"mocap_pos": mocap_pos, "mocap_quat": mocap_quat}
    jacobian = compute_frame_jacobian(m, qpos, frame_name, frame_type, ref=ref, **mocap)
    response = whiten(
        compute_mass_matrix(m, qpos, **mocap), jnp.concatenate(jacobian, -2)[..., rows, :]
    )
    eye = jnp.eye(response.shape[-2], dtype=response.dtype)
    mobility = matmul(response, response.mT) + read_array("damping", damping, (), eye.dtype) * eye
    return jnp.linalg.inv(mobility)


def whiten(mass_matrix: jax.Array, rows: jax.Array) -> jax.Array:
    """Rows `(..., nv)` whose dot products are those of the given ones through `M⁻¹`."""
    if not rows.size:
        return rows
    flat = rows.reshape(-1, rows.shape[-1]).T
    solved = jax.scipy.linalg.solve_triangular(jnp.linalg.cholesky(mass_matrix), flat, lower=True)
    return solved.T.reshape(rows.shape)
