"""The mass matrix, by the composite rigid body algorithm (CRBA) in world axes.

A scan down the tree places the links and their motion axes. A scan up it sums each subtree's
inertia. See Featherstone, Rigid Body Dynamics Algorithms (2008).
"""

from typing import TypeAlias

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np

from mjxutils._src.dynamics.armature import armature_matrix, reject_spatial_armature
from mjxutils._src.dynamics.inertias import Inertia, PrincipalInertia, link_inertias
from mjxutils._src.kinematics.links import (
    Configuration,
    Links,
    blocks_by_dof,
    prepare_links,
    read_configuration,
)
from mjxutils._src.kinematics.schedule import below_a_rotation, make_schedule
from mjxutils._src.kinematics.tree_scan import FIRST_LINK, OTHER_LINKS, scan_down, scan_up
from mjxutils._src.math import vectors
from mjxutils._src.math.static_indexing import Block, join
from mjxutils._src.math.vectors import PoseTuple, Vec
from mjxutils._src.model.addresses import BALL, FREE, HINGE, SLIDE
from mjxutils._src.model.inputs import parameter
from mjxutils._src.model.tree import dof_mask, moving_bodies
from mjxutils.types import Model, Values

_SpatialVectors: TypeAlias = dict[int, list[Vec]]
"""By type of joint, one spatial vector for each degree of freedom. The angular part comes first.

Every link is computed as if it had each type. Under `jit`, the unused types are compiled away.
"""


def compute_mass_matrix(
    m: Model, qpos: Values, *, mocap_pos: Values | None = None, mocap_quat: Values | None = None
) -> jax.Array:
    """Returns the dense joint-space mass matrix, by the composite rigid body algorithm.

    The kinetic energy is `qvel @ M @ qvel / 2`. The armature of joints and of fixed tendons is
    included, and on an `MjModel` that of actuators too. Matches `mj_fullM`, and Pinocchio's `crba`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        `M`, `(nv, nv)`.

    Raises:
        NotImplementedError: If a spatial tendon has armature. If the model is traced, this cannot
            be checked while tracing, and the result is NaN.

    Example:
        >>> mass_matrix = jax.jit(lambda qpos: mxu.compute_mass_matrix(m, qpos))(m.qpos0)
        >>> round(float(mass_matrix[0, 0]), 1)  # the humanoid's total mass
        40.8
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    matrix = _crba(m, state) + armature_matrix(m, state.qpos.dtype)
    return reject_spatial_armature(m, matrix)


def whiten(mass_matrix: jax.Array, rows: jax.Array) -> jax.Array:
    """Returns `W = rows L⁻ᵀ`, where `M = L Lᵀ`, so that `W Wᵀ = rows M⁻¹ rowsᵀ`."""
    if not rows.size:
        return rows
    columns = rows.reshape(-1, rows.shape[-1]).T
    factor = jnp.linalg.cholesky(mass_matrix)
    return jax.scipy.linalg.solve_triangular(factor, columns, lower=True).T.reshape(rows.shape)


def _crba(m: Model, state: Configuration) -> jax.Array:
    """The rigid bodies' mass matrix, without armature."""
    dtype = state.qpos.dtype
    if not m.nv:
        return jnp.zeros((0, 0), dtype)
    schedule = make_schedule(m, moving_bodies(m))
    masses = parameter(m, "body_mass", dtype)
    has_lever = below_a_rotation(m, schedule)

    def prepare(span: slice) -> tuple[Links, PrincipalInertia]:
        # An offset above every rotating joint does not change the matrix. Leaving it out keeps the
        # precision of a robot that is far from the origin.
        links = prepare_links(m, state, schedule, span)
        zero = np.zeros(has_lever[span].shape, dtype)
        links = links._replace(pos=vectors.select(has_lever[span], links.pos, (zero,) * 3))
        return links, link_inertias(m, masses, schedule, span, links)

    def to_blocks(span: slice, axes: _SpatialVectors, momenta: _SpatialVectors) -> list[Block]:
        """Columns of twelve components: an axis, then its momentum."""
        columns = {}
        for joint_type in axes:
            pairs = zip(axes[joint_type], momenta[joint_type], strict=True)
            columns[joint_type] = [(*axis, *momentum) for axis, momentum in pairs]
        return blocks_by_dof(m, schedule.joint[span], columns)

    world = vectors.origin(dtype)
    first_link, first_inertia = jax.tree.map(lambda x: x[0], prepare(FIRST_LINK))
    first_pose, (first_axes, first_frame) = _place_link(world, (first_link, first_inertia))

    blocks = []
    children = Inertia.zero(dtype)
    if len(schedule.body) > 1:
        links, inertias = prepare(OTHER_LINKS)
        _, outputs = scan_down(_place_link, schedule, world, first_pose, (links, inertias))
        axes, frames = outputs
        placed = inertias._replace(frame=frames)
        children, momenta = scan_up(_sum_inertias, schedule, children, (axes, placed))
        blocks += to_blocks(OTHER_LINKS, axes, momenta)
    _, momenta = _sum_inertias(children, (first_axes, first_inertia._replace(frame=first_frame)))
    blocks += to_blocks(FIRST_LINK, first_axes, momenta)
    return _assemble(m, join(blocks, np.arange(m.nv), (12,), dtype))


def _place_link(
    parent: PoseTuple, inputs: tuple[Links, PrincipalInertia]
) -> tuple[PoseTuple, tuple[_SpatialVectors, PoseTuple]]:
    """Returns a link's pose, its motion axes about the origin, and its inertial frame."""
    link, inertia = inputs
    pose = vectors.compose(parent, link.pose_in_parent())
    joint_axis = vectors.rotate(link.axis, parent.quat)
    dtype = joint_axis[0].dtype

    def rotation(about: Vec) -> Vec:
        return (*about, *vectors.cross(pose.pos, about))

    def translation(along: Vec) -> Vec:
        return (*np.zeros(3, dtype), *along)

    ball = [rotation(about) for about in vectors.matrix_columns(pose.quat)]
    free = [translation(along) for along in np.eye(3, dtype=dtype)] + ball
    axes = {HINGE: [rotation(joint_axis)], SLIDE: [translation(joint_axis)], BALL: ball, FREE: free}
    return pose, (axes, vectors.compose(pose, inertia.frame))


def _sum_inertias(
    children: Inertia, inputs: tuple[_SpatialVectors, PrincipalInertia]
) -> tuple[Inertia, _SpatialVectors]:
    """Returns a subtree's composite inertia, and its momentum at unit speed along each axis."""
    axes, own = inputs
    # Without the barrier, XLA sums the root's inertia again for each entry of its columns.
    composite = jax.lax.optimization_barrier(jax.tree.map(jnp.add, children, own.about_origin()))

    def momentum(axis: Vec) -> Vec:
        linear, angular = composite.times(axis[:3], axis[3:])
        return (*angular, *linear)

    return composite, {joint_type: list(map(momentum, each)) for joint_type, each in axes.items()}


def _assemble(m: Model, axes_and_momenta: jax.Array) -> jax.Array:
    """An entry is the axis of the degree of freedom nearer the root, times the other's momentum.

    Both triangles are computed: on a CPU that is faster than transposing one, or a contraction.
    """
    by_column = tuple(axes_and_momenta[:, None, :])
    by_row = tuple(axes_and_momenta[:, :, None])
    lower = vectors.dot(by_column[:6], by_row[6:])
    upper = vectors.dot(by_row[:6], by_column[6:])
    is_ancestor = np.tril(dof_mask(m)[m.dof_bodyid])
    return jnp.where(is_ancestor, lower, jnp.where(is_ancestor.T, upper, 0))
