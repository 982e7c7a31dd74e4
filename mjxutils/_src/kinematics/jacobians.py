"""From the axes of degrees of freedom to Jacobians, whether the sweep or `Data` gave them."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import matmul
from mjxutils._src.math.static_indexing import join
from mjxutils._src.math.vectors import ZERO, PoseTuple, Vec
from mjxutils._src.model.inputs import parameter
from mjxutils._src.model.tree import subtree_mask
from mjxutils._src.validation import check_choice
from mjxutils.types import SUPPORTED_REFS, Jacobian, Model, Ref, Velocity


class Twist(NamedTuple):
    """The motion of a rigid body, in world axes."""

    anchor: Vec
    angular: Vec
    linear: Vec  # the velocity of the body's point at `anchor`

    def at(self, point: Vec) -> Vec:
        """The velocity of the body's point that is at `point`."""
        return vectors.add(
            self.linear, vectors.cross(self.angular, vectors.sub(point, self.anchor))
        )


class Axes(NamedTuple):
    """Degrees of freedom, and what a unit speed of each does to the bodies that it moves."""

    dofs: np.ndarray
    twist: Twist


def twist_rate(carrier: Twist, twist: Twist) -> Twist:
    """How fast a twist changes that rides on a moving body. Both have the same fixed anchor."""
    linear = vectors.add(
        vectors.cross(carrier.angular, twist.linear), vectors.cross(carrier.linear, twist.angular)
    )
    return Twist(twist.anchor, vectors.cross(carrier.angular, twist.angular), linear)


def measured_at(frame: PoseTuple, ref: Ref) -> Vec:
    """The point whose motion is a frame's linear motion in a convention."""
    check_choice("ref", ref, SUPPORTED_REFS)
    return ZERO if ref == "world" else frame.pos


def in_axes_of(frame: PoseTuple, ref: Ref, vec: Vec) -> Vec:
    """Turns a vector from world axes into those of a convention."""
    return vectors.rotate(vec, vectors.conjugate(frame.quat)) if ref == "local" else vec


def frame_velocity(twist: Twist, frame: PoseTuple, ref: Ref) -> Velocity[jax.Array]:
    """The velocity of a frame whose body moves by `twist`."""
    halves = twist.at(measured_at(frame, ref)), twist.angular
    return Velocity(*(vectors.stack(in_axes_of(frame, ref, half)) for half in halves))


def frame_jacobian(
    blocks: list[Axes], frame: PoseTuple, moves: Any, ref: Ref
) -> Jacobian[jax.Array]:
    """The Jacobians of frames. `moves` is `(..., nv)`: which degrees of freedom move each."""
    if moves.ndim > 1:
        return _several_jacobians(blocks, frame, moves, ref)

    def assemble(columns: list[Vec]) -> jax.Array:
        masked = [
            (axes.dofs, vectors.select(moves[axes.dofs], in_axes_of(frame, ref, vec), ZERO))
            for axes, vec in zip(blocks, columns, strict=True)
        ]
        return join(masked, np.arange(len(moves)), (3,), frame.pos[0].dtype)

    point = measured_at(frame, ref)
    jacp = assemble([axes.twist.at(point) for axes in blocks])
    return Jacobian(jacp, assemble([axes.twist.angular for axes in blocks]))


def join_axes(blocks: list[Axes], nv: int, dtype: np.dtype) -> tuple[jax.Array, ...]:
    """The anchors, angular parts and linear parts of all degrees of freedom, each `(3, nv)`."""
    return tuple(
        join([(dofs, twist[field]) for dofs, twist in blocks], np.arange(nv), (3,), dtype)
        for field in range(len(Twist._fields))
    )


def _several_jacobians(
    blocks: list[Axes], frames: PoseTuple, moves: Any, ref: Ref
) -> Jacobian[jax.Array]:
    """Joins the axes once for all frames, so that each result is written in a single pass."""
    dtype = frames.pos[0].dtype
    anchor, angular, linear = join_axes(blocks, moves.shape[-1], dtype)
    points = vectors.stack(measured_at(frames, ref)).astype(dtype)[..., None]

    def ahead(array: jax.Array, steps: int) -> jax.Array:
        return jnp.roll(array, -steps, axis=-2)

    def cross_term(i: int, j: int) -> jax.Array:
        return ahead(angular, i) * (ahead(points, j) - ahead(anchor, j))

    def finish(jacobian: jax.Array) -> jax.Array:
        if ref == "local":
            mat = vectors.stack_matrix(frames.quat)
            x, y, z = (mat[:, i, :, None] * jacobian[..., i, None, :] for i in range(3))
            jacobian = x + y + z
        return jnp.where(moves[:, None], jacobian, 0)

    return Jacobian(finish(linear + cross_term(1, 2) - cross_term(2, 1)), finish(angular))


def mass_shares(m: Model, roots: Any, bodies: np.ndarray, dtype: np.dtype) -> jax.Array:
    """`(..., len(bodies))`: each body's share of the mass of the subtrees at `roots`.

    The totals are summed here because `body_subtreemass` goes stale when masses are edited.
    As in MuJoCo, a subtree without mass has its centre at its root's inertial frame.
    """
    members = jnp.asarray(subtree_mask(m)[:, bodies])[roots]
    masses = jnp.where(members, parameter(m, "body_mass", dtype)[bodies], 0)
    total = masses.sum(axis=-1, keepdims=True)
    massless = total < mujoco.mjMINVAL
    is_root = bodies == roots[..., None]
    return jnp.where(massless, is_root, masses / jnp.where(massless, 1, total))


def com_jacobian(
    m: Model, blocks: list[Axes], bodies: np.ndarray, centres: Vec, shares: jax.Array
) -> jax.Array:
    """The Jacobian of the mean of bodies' `centres`, weighted by `shares` `(..., len(bodies))`."""
    below = subtree_mask(m)[:, bodies]
    columns = []
    for dofs, twist in blocks:
        # A degree of freedom moves the bodies below it as if they were one.
        moved = below[m.dof_bodyid[dofs]].T.astype(shares.dtype)
        share = matmul(shares, moved)
        moment = tuple(matmul(shares * x, moved) for x in centres)
        lever = vectors.sub(moment, vectors.scale(share, twist.anchor))
        column = vectors.add(
            vectors.scale(share, twist.linear), vectors.cross(twist.angular, lever)
        )
        columns.append((dofs, column))
    return join(columns, np.arange(m.nv), (*shares.shape[:-1], 3), shares.dtype)
