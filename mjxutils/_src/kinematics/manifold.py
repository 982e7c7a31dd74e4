"""Steps and differences on the configuration manifold, where quaternions do not simply add."""

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.quaternions import normalize_quat, quat_exp, quat_inv, quat_log, quat_mul
from mjxutils._src.math.static_indexing import join
from mjxutils._src.model.addresses import coordinates
from mjxutils._src.model.inputs import read_array, read_qpos
from mjxutils._src.validation import check_duration, is_concrete
from mjxutils.types import Model, Values


def integrate_pos(m: Model, qpos: Values, qvel: Values, dt: Values) -> jax.Array:
    """Returns the configuration after moving at `qvel` for `dt` seconds.

    Positions and hinge angles become `q + v dt`, and quaternions `q ⊗ exp(ω dt)`. Derivatives are
    right at rest too. Matches `mj_integratePos`, and Pinocchio's `integrate` for hinges and slides.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        qvel: The joint velocities, `(nv,)`.
        dt: The duration (s), a scalar.

    Returns:
        The new `qpos`, `(nq,)`, with unit quaternions.

    Example:
        >>> mxu.integrate_pos(m, m.qpos0, jnp.ones(m.nv), 0.5)[:2].tolist()
        [0.5, 0.5]
    """
    qpos = read_qpos(m, qpos)
    at = coordinates(m)
    step = read_array("dt", dt, (), qpos.dtype) * read_array("qvel", qvel, (m.nv,), qpos.dtype)
    quats = quat_mul(normalize_quat(qpos[at.quat_qpos]), quat_exp(step[at.quat_dof]))
    return merge(at.plain_qpos, qpos[at.plain_qpos] + step[at.plain_dof], at.quat_qpos, quats)


def differentiate_pos(m: Model, qpos1: Values, qpos2: Values, dt: Values) -> jax.Array:
    """Returns the `qvel` that leads from `qpos1` to `qpos2` in `dt` seconds.

    It is the inverse of `integrate_pos`. Ball and free joints turn the short way. Hinge angles are
    subtracted and not wrapped. Matches `mj_differentiatePos`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos1: The start, `(nq,)`.
        qpos2: The end, `(nq,)`.
        dt: The duration (s), a scalar that is not zero.

    Returns:
        The joint velocities, `(nv,)`.

    Example:
        >>> moved = mxu.integrate_pos(m, m.qpos0, jnp.ones(m.nv), 0.5)
        >>> bool(jnp.allclose(mxu.differentiate_pos(m, m.qpos0, moved, 0.5), 1))
        True
    """
    start = read_qpos(m, qpos1, "qpos1")
    end = read_array("qpos2", qpos2, (m.nq,), start.dtype)
    duration = read_array("dt", dt, (), start.dtype)
    if is_concrete(dt):
        check_duration(np.asarray(dt))
    at = coordinates(m)
    start_quats = normalize_quat(start[at.quat_qpos])
    end_quats = normalize_quat(end[at.quat_qpos])
    rotations = quat_log(quat_mul(quat_inv(start_quats), end_quats))
    return merge(at.plain_dof, (end - start)[at.plain_qpos], at.quat_dof, rotations) / duration


def qvel_to_qdot_matrix(m: Model, qpos: Values) -> jax.Array:
    """Returns the matrix `N` for which `d(qpos)/dt = N @ qvel`.

    A Jacobian with respect to `qpos`, such as `jax.jacobian` gives, times `N` has one column for
    each degree of freedom, as MuJoCo's Jacobians do.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`. Its quaternions are normalized first.

    Returns:
        `N`, `(nq, nv)`.

    Example:
        >>> mxu.qvel_to_qdot_matrix(m, m.qpos0).shape
        (28, 27)
    """
    qpos = read_qpos(m, qpos)
    rate = jax.vmap(lambda qvel: qpos_and_rate(m, qpos, qvel)[1], out_axes=1)
    return rate(jnp.eye(m.nv, dtype=qpos.dtype))


def qdot_to_qvel_matrix(m: Model, qpos: Values) -> jax.Array:
    """Returns the pseudo-inverse of `qvel_to_qdot_matrix`, so that `qvel = N⁺ @ d(qpos)/dt`.

    A Jacobian times this maps the rate of `qpos` to a velocity, as Drake's `kQDot` Jacobians do.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.

    Returns:
        `N⁺`, `(nv, nq)`.

    Example:
        >>> jacp, _ = mxu.compute_frame_jacobian(m, m.qpos0, "hand_left", "body")
        >>> (jacp @ mxu.qdot_to_qvel_matrix(m, m.qpos0)).shape
        (3, 28)
    """
    matrix = qvel_to_qdot_matrix(m, qpos)
    # The columns are orthogonal, and those of a quaternion have length one half.
    is_rotation = np.isin(np.arange(m.nv), coordinates(m).quat_dof)
    return jnp.where(is_rotation, 4 * matrix, matrix).T


def qpos_and_rate(m: Model, qpos: jax.Array, qvel: jax.Array) -> tuple[jax.Array, jax.Array]:
    """`qpos` with unit quaternions, and its time derivative."""
    at = coordinates(m)
    quats = normalize_quat(qpos[at.quat_qpos])
    rates = quat_mul(quats, jnp.pad(0.5 * qvel[at.quat_dof], ((0, 0), (1, 0))))
    return (
        merge(at.plain_qpos, qpos[at.plain_qpos], at.quat_qpos, quats),
        merge(at.plain_qpos, qvel[at.plain_dof], at.quat_qpos, rates),
    )


def merge(
    plain_at: np.ndarray, plain: jax.Array, rotations_at: np.ndarray, rotations: jax.Array
) -> jax.Array:
    """Assembles a `qpos` or a `qvel` from its two kinds of entry, given their indices in it.

    `plain`, `(..., n)`, has the entries that simply add. `rotations` has the quaternions,
    `(..., k, 4)`, or the angular velocities, `(..., k, 3)`.
    """
    shape = plain.shape[:-1]
    flat = rotations.reshape(*shape, rotations_at.size)
    blocks = [(plain_at, (plain,)), (rotations_at.ravel(), (flat,))]
    wanted = np.arange(plain_at.size + rotations_at.size)
    return join(blocks, wanted, (*shape, 1), plain.dtype)[..., 0, :]
