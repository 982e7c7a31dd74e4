"""Steps and differences between configurations, whose quaternions do not simply add."""

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.quaternions import normalize_quat, quat_exp, quat_inv, quat_log, quat_mul
from mjxutils._src.math.static_indexing import join
from mjxutils._src.model.addresses import coordinates
from mjxutils._src.model.inputs import read_array, read_qpos
from mjxutils._src.validation import check_duration, is_concrete
from mjxutils.types import Model, Values


def merge(
    plain_at: np.ndarray, plain: jax.Array, turning_at: np.ndarray, turning: jax.Array
) -> jax.Array:
    """Joins the entries that add, `(..., n)`, and those that rotate, `(..., k, 3 or 4)`."""
    shape = plain.shape[:-1]
    flat = turning.reshape(*shape, turning_at.size)
    blocks = [(plain_at, (plain,)), (turning_at.ravel(), (flat,))]
    wanted = np.arange(plain_at.size + turning_at.size)
    return join(blocks, wanted, (*shape, 1), plain.dtype)[..., 0, :]


def integrate_pos(m: Model, qpos: Values, qvel: Values, dt: Values) -> jax.Array:
    """The configuration after moving at `qvel` for `dt` seconds. Matches `mj_integratePos`.

    Its quaternions have unit length, and its derivatives are right at rest.

    >>> qvel = jnp.linspace(-1, 1, m.nv)
    >>> moved = mxu.integrate_pos(m, m.qpos0, qvel, 0.5)
    >>> bool(jnp.allclose(mxu.differentiate_pos(m, m.qpos0, moved, 0.5), qvel, atol=1e-5))
    True
    """
    qpos, at = read_qpos(m, qpos), coordinates(m)
    step = read_array("dt", dt, (), qpos.dtype) * read_array("qvel", qvel, (m.nv,), qpos.dtype)
    quats = quat_mul(normalize_quat(qpos[at.quat_qpos]), quat_exp(step[at.quat_dof]))
    return merge(at.plain_qpos, qpos[at.plain_qpos] + step[at.plain_dof], at.quat_qpos, quats)


def differentiate_pos(m: Model, qpos1: Values, qpos2: Values, dt: Values) -> jax.Array:
    """The `qvel` that leads from `qpos1` to `qpos2` in `dt` seconds. Matches `mj_differentiatePos`.

    Ball and free joints turn the short way. Hinge angles are subtracted, not wrapped.
    """
    start, at = read_qpos(m, qpos1, "qpos1"), coordinates(m)
    end = read_array("qpos2", qpos2, (m.nq,), start.dtype)
    duration = read_array("dt", dt, (), start.dtype)
    if is_concrete(dt):
        check_duration(np.asarray(dt))
    first, second = normalize_quat(start[at.quat_qpos]), normalize_quat(end[at.quat_qpos])
    turns = quat_log(quat_mul(quat_inv(first), second))
    return merge(at.plain_dof, (end - start)[at.plain_qpos], at.quat_dof, turns) / duration


def qpos_and_rate(m: Model, qpos: jax.Array, qvel: jax.Array) -> tuple[jax.Array, jax.Array]:
    """`qpos` with unit quaternions, and its time derivative."""
    at = coordinates(m)
    quats = normalize_quat(qpos[at.quat_qpos])
    rates = quat_mul(quats, jnp.pad(0.5 * qvel[at.quat_dof], ((0, 0), (1, 0))))
    return (
        merge(at.plain_qpos, qpos[at.plain_qpos], at.quat_qpos, quats),
        merge(at.plain_qpos, qvel[at.plain_dof], at.quat_qpos, rates),
    )


def qvel_to_qdot_matrix(m: Model, qpos: Values) -> jax.Array:
    """The `(nq, nv)` matrix `N` with `d(qpos)/dt = N @ qvel`, at the normalised `qpos`.

    A derivative by `qpos`, such as `jax.jacobian` gives, times `N` is the one by `qvel`.
    """
    qpos = read_qpos(m, qpos)
    rate = jax.vmap(lambda qvel: qpos_and_rate(m, qpos, qvel)[1], out_axes=1)
    return rate(jnp.eye(m.nv, dtype=qpos.dtype))


def qdot_to_qvel_matrix(m: Model, qpos: Values) -> jax.Array:
    """The `(nv, nq)` pseudo-inverse of `qvel_to_qdot_matrix`.

    A Jacobian times this maps the rate of `qpos` to velocity, as Drake's `kQDot` ones do:

    >>> jacp, _ = mxu.compute_frame_jacobian(m, m.qpos0, "hand_left", "body")
    >>> (jacp @ mxu.qdot_to_qvel_matrix(m, m.qpos0)).shape == (3, m.nq)
    True
    """
    forward = qvel_to_qdot_matrix(m, qpos)
    # The columns are orthogonal, and those of a quaternion have length one half.
    turning = np.isin(np.arange(m.nv), coordinates(m).quat_dof)
    return jnp.where(turning, 4 * forward, forward).T
