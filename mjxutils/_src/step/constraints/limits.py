"""The rows of the limits of joints and tendons."""

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.math.arrays import direction_and_length, materialize
from mjxutils._src.math.quaternions import quat_log
from mjxutils._src.math.static_indexing import take
from mjxutils._src.model.addresses import BALL, HINGE, SLIDE
from mjxutils._src.step.constraints.impedance import soft_rows
from mjxutils._src.step.constraints.jacobians import Jacobian, diagonal_jacobian, sparse_jacobian
from mjxutils._src.step.constraints.patterns import tendon_dofs
from mjxutils._src.step.constraints.rows import (
    Rows,
    Unilateral,
)


def limit_rows(m: mjx.Model, d: mjx.Data) -> list[Rows]:
    """Returns the blocks of ball joints, of hinges and slides, and of tendons."""
    is_limited = m.jnt_limited.astype(bool)
    builders = (
        (_ball_rows, is_limited & (m.jnt_type == BALL)),
        (_hinge_and_slide_rows, is_limited & np.isin(m.jnt_type, (HINGE, SLIDE))),
        (_tendon_rows, m.tendon_limited),
    )
    return [build(m, d, np.flatnonzero(mask)) for build, mask in builders if mask.any()]


def _ball_rows(m: mjx.Model, d: mjx.Data, joints: np.ndarray) -> Rows:
    quats = d.qpos[m.jnt_qposadr[joints, None] + np.arange(4)]
    axis, angle = direction_and_length(quat_log(quats))
    gap = m.jnt_range[joints].max(axis=1) - angle - m.jnt_margin[joints]
    pattern = joints[:, None] == m.dof_jntid
    component = np.clip(np.arange(m.nv) - m.jnt_dofadr[joints, None], 0, 2)
    entries = -axis[np.arange(len(joints))[:, None], component]
    matrix = jnp.where(pattern & (gap < 0)[:, None], entries, 0)
    return _joint_rows(m, d, joints, sparse_jacobian(matrix, pattern), gap)


def _hinge_and_slide_rows(m: mjx.Model, d: mjx.Data, joints: np.ndarray) -> Rows:
    qpos = take(d.qpos, m.jnt_qposadr[joints])
    gap, sign = _nearer_limit(qpos, m.jnt_range[joints], m.jnt_margin[joints])
    jacobian = diagonal_jacobian(sign, m.jnt_dofadr[joints], m.nv)
    return _joint_rows(m, d, joints, jacobian, gap)


def _joint_rows(
    m: mjx.Model, d: mjx.Data, joints: np.ndarray, jacobian: Jacobian, gap: jax.Array
) -> Rows:
    return soft_rows(
        m,
        d.qvel,
        jacobian,
        Unilateral(),
        pos=gap[:, None],
        invweight=m.dof_invweight0[m.jnt_dofadr[joints], None],
        solref=m.jnt_solref[joints, None],
        solimp=m.jnt_solimp[joints],
        is_active=gap[:, None] < 0,
        margin=m.jnt_margin[joints, None],
    )


def _tendon_rows(m: mjx.Model, d: mjx.Data, tendons: np.ndarray) -> Rows:
    margin = m.tendon_margin[tendons]
    gap, sign = _nearer_limit(d.ten_length[tendons], m.tendon_range[tendons], margin)
    matrix = sign[:, None] * mjx_private.field(d, "ten_J")[tendons]
    return soft_rows(
        m,
        d.qvel,
        sparse_jacobian(matrix, tendon_dofs(m)[tendons]),
        Unilateral(),
        pos=gap[:, None],
        invweight=m.tendon_invweight0[tendons, None],
        solref=m.tendon_solref_lim[tendons, None],
        solimp=m.tendon_solimp_lim[tendons],
        is_active=gap[:, None] < 0,
        margin=margin[:, None],
    )


def _nearer_limit(
    value: jax.Array, ranges: jax.Array, margin: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Returns the gap to the nearer limit's margin, and the way it pushes: 1, -1, or 0 if not."""
    above_lower, below_upper = value - ranges[:, 0], ranges[:, 1] - value
    is_lower = above_lower < below_upper
    gap = jnp.where(is_lower, above_lower, below_upper) - margin
    one = jnp.ones_like(gap)
    return gap, materialize(jnp.where(gap < 0, jnp.where(is_lower, one, -one), 0))
