"""The forces in `M(qpos) qacc + c(qpos, qvel) = force`, without MJX's pipeline."""

import jax

from mjxutils._src.batching.chunks import in_chunks
from mjxutils._src.dynamics.armature import armature_forces, reject_spatial_armature
from mjxutils._src.dynamics.rnea import rnea
from mjxutils._src.kinematics.links import read_configuration
from mjxutils._src.model.element_types import is_disabled
from mjxutils._src.model.inputs import parameter, read_array
from mjxutils.types import Model, Values


def compute_inverse_dynamics(
    m: Model,
    qpos: Values,
    qvel: Values,
    qacc: Values,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """Returns the joint forces that a motion needs, `M(qpos) qacc + c(qpos, qvel)`.

    It uses the recursive Newton-Euler algorithm, and includes armature as `compute_mass_matrix`
    does. Matches Pinocchio's `rnea`. Unlike `mj_inverse`, it subtracts no passive force and no
    constraint force.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        qvel: The joint velocities, `(nv,)`.
        qacc: The joint accelerations, `(nv,)`.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        The forces (N) and torques (N m), `(nv,)`.

    Raises:
        NotImplementedError: If a spatial tendon has armature. A traced model gives NaN instead.

    Example:
        >>> falling = jnp.zeros(m.nv).at[2].set(-9.81)  # free fall needs no force
        >>> forces = jax.jit(mxu.compute_inverse_dynamics)(m, m.qpos0, jnp.zeros(m.nv), falling)
        >>> bool(jnp.allclose(forces, 0, atol=1e-3))
        True
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    dtype = state.qpos.dtype
    qvel = read_array("qvel", qvel, (m.nv,), dtype)
    qacc = read_array("qacc", qacc, (m.nv,), dtype)
    masses = parameter(m, "body_mass", dtype)
    forces = in_chunks(lambda: rnea(m, state, masses, qvel, qacc) + armature_forces(m, qacc))
    return reject_spatial_armature(m, forces)


def compute_bias_forces(
    m: Model,
    qpos: Values,
    qvel: Values,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """Returns the Coriolis, centrifugal and gravity forces, `c(qpos, qvel)`.

    Matches `qfrc_bias`, and Pinocchio's `nonLinearEffects`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        qvel: The joint velocities, `(nv,)`.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        The forces (N) and torques (N m), `(nv,)`.

    Raises:
        NotImplementedError: If a spatial tendon has armature. A traced model gives NaN instead.

    Example:
        >>> jax.jit(mxu.compute_bias_forces)(m, m.qpos0, jnp.ones(m.nv)).shape
        (27,)
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    dtype = state.qpos.dtype
    qvel = read_array("qvel", qvel, (m.nv,), dtype)
    return reject_spatial_armature(m, rnea(m, state, parameter(m, "body_mass", dtype), qvel))


def compute_gravity_torques(
    m: Model,
    qpos: Values,
    *,
    gravcomp: bool = False,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """Returns the joint forces that hold a configuration against gravity.

    Matches `qfrc_bias` at rest, and Pinocchio's `computeGeneralizedGravity`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        gravcomp: Whether to subtract the bodies' own gravity compensation, which leaves what a
            controller still has to supply. `qfrc_bias` does not subtract it.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        The forces (N) and torques (N m), `(nv,)`.

    Example:
        >>> forces = jax.jit(mxu.compute_gravity_torques)(m, m.qpos0)
        >>> round(float(forces[2]))  # the humanoid's weight
        401
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    masses = parameter(m, "body_mass", state.qpos.dtype)
    # With both flags disabled, MuJoCo applies no passive force of any kind.
    if gravcomp and not (is_disabled(m, "spring") and is_disabled(m, "damper")):
        masses = masses * (1 - parameter(m, "body_gravcomp", masses.dtype))
    return rnea(m, state, masses)
