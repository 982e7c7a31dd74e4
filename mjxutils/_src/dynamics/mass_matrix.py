"""The mass matrix, by the composite rigid body algorithm (CRBA) in world axes.

A scan down the tree places the links and their motion axes. A scan up it sums each subtree's
inertia, about the origin of its own link. About a common point, float32 would lose a light link's
inertia beside its mass times the square of its distance. See Featherstone, Rigid Body Dynamics
Algorithms (2008).
"""

from typing import NamedTuple, TypeAlias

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
from mjxutils._src.kinematics.schedule import make_schedule
from mjxutils._src.kinematics.tree_scan import FIRST_LINK, OTHER_LINKS, scan_down, scan_up
from mjxutils._src.math import vectors
from mjxutils._src.math.static_indexing import join
from mjxutils._src.math.vectors import PoseTuple, Quat, Vec
from mjxutils._src.model.addresses import BALL, FREE, HINGE, SLIDE
from mjxutils._src.model.inputs import parameter
from mjxutils._src.model.tree import dof_mask, moving_bodies
from mjxutils.types import Model, Values

_Columns: TypeAlias = dict[int, list[Vec]]
"""By type of joint, twelve numbers for each degree of freedom: its motion axis, and the momentum of
its subtree at unit speed. Both are spatial vectors, with the angular part first.

Every link is computed as if it had each type. Under `jit`, the unused types are compiled away.
"""


class _PlacedLink(NamedTuple):
    """A link in world axes."""

    pos: Vec
    offset: Vec  # from its parent's origin to its own
    joint_axis: Vec
    quat: Quat
    inertia: PrincipalInertia  # whose position is measured from the link's origin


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
    return reject_spatial_armature(m, mass_matrix(m, state))


def whiten(matrix: jax.Array, rows: jax.Array) -> jax.Array:
    """Returns `W = rows L⁻ᵀ`, where `M = L Lᵀ`, so that `W Wᵀ = rows M⁻¹ rowsᵀ`."""
    if not rows.size:
        return rows
    columns = rows.reshape(-1, rows.shape[-1]).T
    factor = jnp.linalg.cholesky(matrix)
    return jax.scipy.linalg.solve_triangular(factor, columns, lower=True).T.reshape(rows.shape)


def mass_matrix(m: Model, state: Configuration) -> jax.Array:
    if not m.nv:
        return jnp.zeros((0, 0), state.qpos.dtype)
    return _assemble(m, axes_and_momenta(m, state)) + armature_matrix(m, state.qpos.dtype)


def axes_and_momenta(m: Model, state: Configuration) -> jax.Array:
    """Returns the twelve numbers of `_Columns` for each degree of freedom, `(12, nv)`."""
    dtype = state.qpos.dtype
    schedule = make_schedule(m, moving_bodies(m), recenter=True)
    masses = parameter(m, "body_mass", dtype)

    def prepare(span: slice) -> tuple[Links, PrincipalInertia]:
        links = prepare_links(m, state, schedule, span)
        return links, link_inertias(m, masses, schedule, span, links)

    world = vectors.origin(dtype)
    first_pose, first = _place_link(world, jax.tree.map(lambda x: x[0], prepare(FIRST_LINK)))

    blocks = []
    children = Inertia.zero(dtype)
    if len(schedule.body) > 1:
        links, inertias = prepare(OTHER_LINKS)
        _, others = scan_down(_place_link, schedule, world, first_pose, (links, inertias))
        children, columns = scan_up(_sum_inertias, schedule, children, others)
        blocks += blocks_by_dof(m, schedule.joint[OTHER_LINKS], columns)
    _, columns = _sum_inertias(children, first)
    blocks += blocks_by_dof(m, schedule.joint[FIRST_LINK], columns)
    return join(blocks, np.arange(m.nv), (12,), dtype)


def _place_link(
    parent: PoseTuple, inputs: tuple[Links, PrincipalInertia]
) -> tuple[PoseTuple, _PlacedLink]:
    """One step of the scan down: turns a link and its inertia to world axes."""
    link, inertia = inputs
    offset = vectors.rotate(link.pos, parent.quat)
    pos = vectors.add(parent.pos, offset)
    quat = vectors.multiply(parent.quat, link.pose_in_parent().quat)
    frame = PoseTuple(
        vectors.rotate(inertia.frame.pos, quat), vectors.multiply(quat, inertia.frame.quat)
    )
    joint_axis = vectors.rotate(link.axis, parent.quat)
    placed = _PlacedLink(pos, offset, joint_axis, quat, inertia._replace(frame=frame))
    return PoseTuple(pos, quat), placed


def _sum_inertias(children: Inertia, link: _PlacedLink) -> tuple[Inertia, _Columns]:
    """Returns a subtree's composite inertia about the parent's origin, and the link's columns."""
    # Without the barrier, XLA sums the root's inertia again for each entry of its columns.
    composite = jax.lax.optimization_barrier(
        jax.tree.map(jnp.add, children, link.inertia.about_origin())
    )
    dtype = link.pos[0].dtype

    def column(angular: Vec, linear: Vec) -> Vec:
        """Shifts a motion axis, and the momentum at unit speed along it, to the world's origin."""
        force, torque = composite.times(angular, linear)
        linear = vectors.add(linear, vectors.cross(link.pos, angular))
        return (*angular, *linear, *vectors.add(torque, vectors.cross(link.pos, force)), *force)

    zero = tuple(np.zeros(3, dtype))
    ball = [column(about, zero) for about in vectors.matrix_columns(link.quat)]
    columns = {
        HINGE: [column(link.joint_axis, zero)],
        SLIDE: [column(zero, link.joint_axis)],
        BALL: ball,
        FREE: [column(zero, tuple(along)) for along in np.eye(3, dtype=dtype)] + ball,
    }
    return composite.shifted(link.offset), columns


def _assemble(m: Model, columns: jax.Array) -> jax.Array:
    """An entry is the axis of the degree of freedom nearer the root, times the other's momentum.

    Both triangles are computed: on a CPU that is faster than transposing one, or a contraction.
    """
    by_column = tuple(columns[:, None, :])
    by_row = tuple(columns[:, :, None])
    lower = vectors.dot(by_column[:6], by_row[6:])
    upper = vectors.dot(by_row[:6], by_column[6:])
    is_ancestor = np.tril(dof_mask(m)[m.dof_bodyid])
    return jnp.where(is_ancestor, lower, jnp.where(is_ancestor.T, upper, 0))
