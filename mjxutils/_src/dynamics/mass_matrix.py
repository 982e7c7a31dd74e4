"""The rigid bodies' mass matrix, by the composite rigid body algorithm, in world axes."""

from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.dynamics.inertias import Inertia, Solid, link_solids
from mjxutils._src.kinematics.links import Configuration, Links, blocks_by_dof, prepare_links
from mjxutils._src.kinematics.schedule import below_a_rotation, make_schedule
from mjxutils._src.kinematics.tree_scan import HEAD, REST, ascend, descend
from mjxutils._src.math import vectors
from mjxutils._src.math.static_indexing import join
from mjxutils._src.math.vectors import PoseTuple, Vec
from mjxutils._src.model.addresses import BALL, FREE, HINGE, SLIDE
from mjxutils._src.model.inputs import parameter
from mjxutils._src.model.tree import dof_mask, moving_bodies
from mjxutils.types import Model

_Columns: TypeAlias = dict[int, list[Vec]]
"""Six components for each degree of freedom that a link would have as each type of joint.

Under `jit`, the types that no link has are compiled away.
"""


def _place(
    parent: PoseTuple, row: tuple[Links, Solid]
) -> tuple[PoseTuple, tuple[_Columns, PoseTuple]]:
    """Returns a link's pose, its motion axes about the origin, and its inertial frame."""
    link, solid = row
    placement, axis = (
        vectors.compose(parent, link.placement()),
        vectors.rotate(link.axis, parent.quat),
    )
    eye = np.eye(3, dtype=axis[0].dtype)

    def turn(about: Vec) -> Vec:
        return (*about, *vectors.cross(placement.pos, about))

    def slide(along: Vec) -> Vec:
        return (*0 * eye[0], *along)

    ball = [turn(about) for about in vectors.matrix_columns(placement.quat)]
    free = [slide(along) for along in eye] + ball
    axes = {HINGE: [turn(axis)], SLIDE: [slide(axis)], BALL: ball, FREE: free}
    return placement, (axes, vectors.compose(placement, solid.frame))


def _gather(children: Inertia, row: tuple[_Columns, Solid]) -> tuple[Inertia, _Columns]:
    """Returns a subtree's inertia, and its momentum at unit speed along each motion axis."""
    axes, solid = row
    # Without the barrier, XLA sums the root's inertia again for each entry of its columns.
    total = jax.lax.optimization_barrier(jax.tree.map(jnp.add, children, solid.about_origin()))

    def momentum(axis: Vec) -> Vec:
        linear, angular = total.times(axis[:3], axis[3:])
        return (*angular, *linear)

    return total, {joint_type: [*map(momentum, each)] for joint_type, each in axes.items()}


def rigid_mass_matrix(m: Model, state: Configuration) -> jax.Array:
    """`(nv, nv)`, without armature."""
    dtype = state.qpos.dtype
    if not m.nv:
        return jnp.zeros((0, 0), dtype)
    schedule, masses = make_schedule(m, moving_bodies(m)), parameter(m, "body_mass", dtype)
    has_lever = below_a_rotation(m, schedule)

    def prepare(span: slice) -> tuple[Links, Solid]:
        # Offsets above every rotation do not change the matrix. Left out, they cost no precision.
        links, zero = (
            prepare_links(m, state, schedule, span),
            np.zeros(has_lever[span].shape, dtype),
        )
        links = links._replace(pos=vectors.select(has_lever[span], links.pos, (zero,) * 3))
        return links, link_solids(m, masses, schedule, span, links)

    def blocks(span: slice, axes: _Columns, momenta: _Columns) -> list[tuple[np.ndarray, Vec]]:
        both = {t: [a + b for a, b in zip(axes[t], momenta[t], strict=True)] for t in axes}
        return blocks_by_dof(m, schedule.joint[span], both)

    world, children, columns = vectors.origin(dtype), Inertia.zero(dtype), []
    link, solid = jax.tree.map(lambda x: x[0], prepare(HEAD))
    start, (first_axes, first_frame) = _place(world, (link, solid))
    if len(schedule.body) > 1:
        links, solids = prepare(REST)
        _, (axes, frames) = descend(_place, schedule, world, start, (links, solids))
        children, momenta = ascend(
            _gather, schedule, children, (axes, solids._replace(frame=frames))
        )
        columns += blocks(REST, axes, momenta)
    _, momenta = _gather(children, (first_axes, solid._replace(frame=first_frame)))
    columns += blocks(HEAD, first_axes, momenta)

    # An entry is the axis of the upper degree of freedom times the momentum of the lower one.
    # Both triangles are computed: on a CPU that is faster than transposing one, or a contraction.
    joined = join(columns, np.arange(m.nv), (12,), dtype)
    across, down = tuple(joined[:, None, :]), tuple(joined[:, :, None])
    lower, upper = vectors.dot(across[:6], down[6:]), vectors.dot(down[:6], across[6:])
    is_ancestor = np.tril(dof_mask(m)[m.dof_bodyid])
    return jnp.where(is_ancestor, lower, jnp.where(is_ancestor.T, upper, 0))
