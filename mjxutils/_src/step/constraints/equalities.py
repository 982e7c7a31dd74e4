"""The rows of equalities: connects, welds, and couplings of joints or of tendons."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.kinematics.equality_frames import equality_frames
from mjxutils._src.math import vectors
from mjxutils._src.model.tree import dof_mask
from mjxutils._src.step.constraints.impedance import soft_rows
from mjxutils._src.step.constraints.jacobians import sparse_jacobian
from mjxutils._src.step.constraints.patterns import tendon_dofs
from mjxutils._src.step.constraints.points import point_motions
from mjxutils._src.step.constraints.rows import Bilateral, Rows


class _Equalities(NamedTuple):
    """`n` equalities of one type, with `k` rows each."""

    pos: jax.Array  # (n, k)
    jacobian: jax.Array  # (n, k, nv)
    invweight: jax.Array  # (n, k) or (n, 1)
    pattern: np.ndarray  # (n, nv), outside which the Jacobian is zero


def equality_rows(m: mjx.Model, d: mjx.Data) -> list[Rows]:
    """Returns a block for each type of equality."""
    builders = {
        mjx.EqType.CONNECT: _connects,
        mjx.EqType.WELD: _welds,
        mjx.EqType.JOINT: _joint_couplings,
        mjx.EqType.TENDON: _tendon_couplings,
    }
    blocks = []
    for eq_type, build in builders.items():
        ids = np.flatnonzero(m.eq_type == eq_type)
        if not ids.size:
            continue
        pos, jacobian, invweight, pattern = build(m, d, ids)
        is_active = jnp.asarray(d.eq_active, bool)[ids, None]
        matrix = jnp.where(is_active[:, :, None], jacobian, 0).reshape(pos.size, m.nv)
        rows = soft_rows(
            m,
            d.qvel,
            sparse_jacobian(matrix, np.repeat(pattern, pos.shape[1], axis=0)),
            Bilateral(),
            pos=pos,
            invweight=jnp.where(is_active, invweight, 0),
            solref=m.eq_solref[ids, None],
            solimp=m.eq_solimp[ids],
            is_active=is_active,
        )
        blocks.append(rows)
    return blocks


class _Anchors(NamedTuple):
    """One side of some connects or welds: a frame on each body, and the body's Jacobians there."""

    bodies: np.ndarray
    pos: jax.Array  # (n, 3)
    quat: vectors.Quat  # components (n,)
    linear: jax.Array  # (n, 3, nv)
    angular: jax.Array  # (n, 3, nv)


def _anchors(m: mjx.Model, d: mjx.Data, bodies: np.ndarray, offset: vectors.PoseTuple) -> _Anchors:
    body = vectors.PoseTuple(vectors.split(d.xpos[bodies]), vectors.split(d.xquat[bodies]))
    frame = vectors.compose(body, offset)
    point = vectors.stack(frame.pos)
    moves = dof_mask(m)[bodies, None]
    motions = point_motions(m, d, point, np.arange(m.nv)[None])
    linear, angular = (jnp.where(moves, jnp.stack(x, axis=1), 0) for x in motions)
    return _Anchors(bodies, point, frame.quat, linear, angular)


def _both_anchors(m: mjx.Model, d: mjx.Data, ids: np.ndarray) -> list[_Anchors]:
    return [_anchors(m, d, *side) for side in equality_frames(m, ids, d.qpos.dtype)]


def _coincidence(m: mjx.Model, first: _Anchors, second: _Anchors) -> _Equalities:
    """The three rows that hold two anchors at one point."""
    invweight = m.body_invweight0[first.bodies, :1] + m.body_invweight0[second.bodies, :1]
    pattern = dof_mask(m)[first.bodies] | dof_mask(m)[second.bodies]
    return _Equalities(first.pos - second.pos, first.linear - second.linear, invweight, pattern)


def _connects(m: mjx.Model, d: mjx.Data, ids: np.ndarray) -> _Equalities:
    return _coincidence(m, *_both_anchors(m, d, ids))


def _welds(m: mjx.Model, d: mjx.Data, ids: np.ndarray) -> _Equalities:
    """A weld's last three rows are the vector part of the quaternion between its frames."""
    first, second = _both_anchors(m, d, ids)
    torque_scale = m.eq_data[ids, 10:11]

    inverse = vectors.conjugate(second.quat)
    rotation = torque_scale * vectors.stack(vectors.multiply(inverse, first.quat)[1:])
    spin = tuple(jnp.unstack(first.angular - second.angular, axis=1))
    first_rate = vectors.quat_rate(tuple(x[:, None] for x in first.quat), spin)
    rate = vectors.multiply(tuple(x[:, None] for x in inverse), first_rate)
    jacobian = torque_scale[:, :, None] * jnp.stack(rate[1:], axis=1)

    translation = _coincidence(m, first, second)
    invweight = m.body_invweight0[first.bodies] + m.body_invweight0[second.bodies]
    return _Equalities(
        pos=jnp.hstack([translation.pos, rotation]),
        jacobian=jnp.hstack([translation.jacobian, jacobian]),
        invweight=jnp.repeat(invweight, 3, axis=1),
        pattern=translation.pattern,
    )


def _joint_couplings(m: mjx.Model, d: mjx.Data, ids: np.ndarray) -> _Equalities:
    pattern = m.jnt_dofadr[:, None] == np.arange(m.nv)
    joints = _Equalities(
        pos=(d.qpos - m.qpos0)[m.jnt_qposadr, None],
        jacobian=jnp.asarray(pattern[:, None], d.qpos.dtype),
        invweight=m.dof_invweight0[m.jnt_dofadr, None],
        pattern=pattern,
    )
    return _polynomial_couplings(m, ids, joints)


def _tendon_couplings(m: mjx.Model, d: mjx.Data, ids: np.ndarray) -> _Equalities:
    tendons = _Equalities(
        pos=(d.ten_length - m.tendon_length0)[:, None],
        jacobian=mjx_private.field(d, "ten_J")[:, None],
        invweight=m.tendon_invweight0[:, None],
        pattern=tendon_dofs(m),
    )
    return _polynomial_couplings(m, ids, tendons)


def _polynomial_couplings(m: mjx.Model, ids: np.ndarray, coordinates: _Equalities) -> _Equalities:
    """Holds one coordinate at a quartic polynomial of another, or of zero if there is no other.

    `coordinates` has, for every joint or tendon, the equality that would hold it at its reference.
    """
    first = jax.tree.map(lambda x: x[m.eq_obj1id[ids]], coordinates)
    second = jax.tree.map(lambda x: x[m.eq_obj2id[ids]], coordinates)
    has_second = (m.eq_obj2id[ids] >= 0)[:, None]
    x = jnp.where(has_second, second.pos, 0)
    c0, c1, c2, c3, c4 = jnp.split(m.eq_data[ids, :5], 5, axis=1)
    value = c0 + x * (c1 + x * (c2 + x * (c3 + x * c4)))
    derivative = jnp.where(has_second, c1 + x * (2 * c2 + x * (3 * c3 + x * 4 * c4)), 0)
    return _Equalities(
        pos=first.pos - value,
        jacobian=first.jacobian - derivative[:, :, None] * second.jacobian,
        invweight=first.invweight + jnp.where(has_second, second.invweight, 0),
        pattern=first.pattern | (has_second & second.pattern),
    )
