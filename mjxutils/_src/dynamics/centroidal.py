"""The momentum of a subtree about its center of mass, as a linear function of `qvel`."""

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.batching.batch_last import batch_last
from mjxutils._src.dynamics.inertias import body_inertias
from mjxutils._src.kinematics.forward_kinematics import body_pose_tuples, motion_axes
from mjxutils._src.kinematics.from_qpos import moves_all_or_none, place_subtrees, value_and_rate
from mjxutils._src.kinematics.jacobians import join_twists
from mjxutils._src.kinematics.links import Configuration, read_configuration
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import masked_sums, matmul
from mjxutils._src.model.inputs import read_array
from mjxutils._src.model.names import resolve_one
from mjxutils._src.model.tree import dof_mask
from mjxutils.types import Element, Model, Values


def compute_centroidal_matrix(
    m: Model,
    qpos: Values,
    body: Element = 0,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """Returns the matrix that maps `qvel` to a subtree's momentum about its center of mass.

    With it, `[linear, angular] = A @ qvel` (Orin and Goswami, 2008). The angular rows are
    `mj_angmomMat`. Matches Pinocchio's `computeCentroidalMap`, which leaves out fixed bodies.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        body: The subtree's root. By default, the whole scene.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        `A`, `(6, nv)`, in world axes: linear momentum (kg m/s), then angular (kg m²/s).

    Example:
        >>> matrix = jax.jit(lambda q: mxu.compute_centroidal_matrix(m, q, "torso"))(m.qpos0)
        >>> matrix.shape, round(float(matrix[0, 0]), 1)
        ((6, 27), 40.8)
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    root = resolve_one(m, "body", body)
    return batch_last(lambda: _centroidal_matrix(m, state, root))


def compute_centroidal_drift(
    m: Model,
    qpos: Values,
    qvel: Values,
    body: Element = 0,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """Returns the rate of a subtree's momentum at zero `qacc`: `dA/dt @ qvel`.

    The whole rate is `A @ qacc + drift`, with the `A` of `compute_centroidal_matrix`. It equals the
    external wrench about the center of mass, gravity included.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        qvel: The joint velocities, `(nv,)`.
        body: The subtree's root. By default, the whole scene.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        A force (N) and then a torque (N m) in world axes, `(6,)`.

    Example:
        >>> drift = jax.jit(lambda v: mxu.compute_centroidal_drift(m, m.qpos0, v, "torso"))
        >>> bool(drift(jnp.zeros(m.nv)).any())
        False
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    qvel = read_array("qvel", qvel, (m.nv,), state.qpos.dtype)
    root = resolve_one(m, "body", body)

    def drift() -> jax.Array:
        _, rate = value_and_rate(m, state, qvel, lambda x: _centroidal_matrix(m, x, root))
        return matmul(rate, qvel)

    return batch_last(drift)


def _centroidal_matrix(m: Model, state: Configuration, root: int) -> jax.Array:
    """A column is the momentum of the bodies that its degree of freedom moves, at unit speed."""
    dtype = state.qpos.dtype
    recenter = moves_all_or_none(m, np.array(root), dtype)
    kinematics, bodies, inertial, shares = place_subtrees(m, state, root, recenter=recenter)
    com = tuple(matmul(shares, x) for x in inertial.pos)
    poses = body_pose_tuples(kinematics, bodies)
    from_com = poses._replace(pos=vectors.sub(poses.pos, com))
    leaves, structure = jax.tree.flatten(body_inertias(m, bodies, from_com).about_origin())
    moved = jax.tree.unflatten(structure, masked_sums(dof_mask(m)[bodies].T, tuple(leaves)))
    twists = join_twists(motion_axes(m, kinematics), np.arange(m.nv), dtype)
    force, torque = moved.times(twists.angular, twists.at(com))
    return jnp.stack([*force, *torque])
