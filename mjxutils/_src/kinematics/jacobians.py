"""Builds geometric Jacobians from the motion axes of the degrees of freedom.

The axes come from forward kinematics or from `Data.cdof`. A column of a Jacobian is the twist of
its degree of freedom, taken at the frame (Lynch and Park, Modern Robotics, 2017, chapter 5).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import matmul, to_rank
from mjxutils._src.math.static_indexing import join
from mjxutils._src.math.vectors import ZERO, PoseTuple, Vec
from mjxutils._src.model.inputs import parameter
from mjxutils._src.model.tree import subtree_mask
from mjxutils._src.validation import check_choice
from mjxutils.types import SUPPORTED_REFS, Jacobian, Model, Ref, Velocity


class Twist(NamedTuple):
    """The velocity of a rigid body, in world axes."""

    anchor: Vec
    angular: Vec
    linear: Vec  # the velocity of the body's point at `anchor`

    def at(self, point: Vec) -> Vec:
        """The velocity of the body's point that is at `point`."""
        return vectors.add(
            self.linear, vectors.cross(self.angular, vectors.sub(point, self.anchor))
        )


class Axes(NamedTuple):
    """Degrees of freedom, and the twist that a unit speed of each gives the bodies it moves."""

    dofs: np.ndarray
    twist: Twist


def twist_rate(carrier: Twist, twist: Twist) -> Twist:
    """The time derivative of a twist that is fixed in a body that moves with `carrier`.

    This is the spatial cross product of the two. Both have the same anchor, which stands still.
    """
    linear = vectors.add(
        vectors.cross(carrier.angular, twist.linear), vectors.cross(carrier.linear, twist.angular)
    )
    return Twist(twist.anchor, vectors.cross(carrier.angular, twist.angular), linear)


def measured_at(frame: PoseTuple, ref: Ref) -> Vec:
    """The point at which the convention `ref` measures a frame's linear motion."""
    check_choice("ref", ref, SUPPORTED_REFS)
    return ZERO if ref == "world" else frame.pos


def in_axes_of(frame: PoseTuple, ref: Ref, vec: Vec) -> Vec:
    """Turns a vector from world axes into those of the convention `ref`."""
    return vectors.rotate(vec, vectors.conjugate(frame.quat)) if ref == "local" else vec


def frame_velocity(twist: Twist, frame: PoseTuple, ref: Ref) -> Velocity[jax.Array]:
    """The velocity of a frame whose body moves with `twist`."""
    linear = in_axes_of(frame, ref, twist.at(measured_at(frame, ref)))
    angular = in_axes_of(frame, ref, twist.angular)
    return Velocity(vectors.stack(linear), vectors.stack(angular))


def frame_jacobian(
    blocks: list[Axes], frame: PoseTuple, moves: jax.Array | np.ndarray, ref: Ref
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
    jacr = assemble([axes.twist.angular for axes in blocks])
    return Jacobian(jacp, jacr)


def join_twists(blocks: list[Axes], wanted: np.ndarray, dtype: np.dtype) -> Twist:
    """The twists of `k` degrees of freedom, with components `(k,)`."""
    return Twist(*map(tuple, _join_axes(blocks, wanted, dtype)))


def _join_axes(blocks: list[Axes], wanted: np.ndarray, dtype: np.dtype) -> tuple[jax.Array, ...]:
    """The anchors, angular parts and linear parts of `k` degrees of freedom, each `(3, k)`."""
    return tuple(
        join([(dofs, twist[field]) for dofs, twist in blocks], wanted, (3,), dtype)
        for field in range(len(Twist._fields))
    )


def _several_jacobians(
    blocks: list[Axes], frames: PoseTuple, moves: jax.Array | np.ndarray, ref: Ref
) -> Jacobian[jax.Array]:
    """Joins the axes once for all frames, so that each result is written in a single pass."""
    dtype = frames.pos[0].dtype
    # These broadcast to (frames, 3, nv).
    anchor, angular, linear = (
        x[None] for x in _join_axes(blocks, np.arange(moves.shape[-1]), dtype)
    )
    points = vectors.stack(measured_at(frames, ref)).astype(dtype).reshape(-1, 3, 1)

    def cycled(array: jax.Array, steps: int) -> jax.Array:
        """With one step, the rows x, y and z become y, z and x."""
        return jnp.roll(array, -steps, axis=-2)

    def cross_product_term(i: int, j: int) -> jax.Array:
        return cycled(angular, i) * (cycled(points, j) - cycled(anchor, j))

    def rotate_and_mask(jacobian: jax.Array) -> jax.Array:
        if ref == "local":
            mat = vectors.stack_matrix(frames.quat)
            x, y, z = (mat[:, i, :, None] * jacobian[..., i, None, :] for i in range(3))
            jacobian = x + y + z
        return jnp.where(moves[:, None], jacobian, 0)

    jacp = linear + cross_product_term(1, 2) - cross_product_term(2, 1)
    return Jacobian(rotate_and_mask(jacp), rotate_and_mask(angular))


def mass_shares(
    m: Model, roots: jax.Array | np.ndarray, bodies: np.ndarray, dtype: np.dtype
) -> jax.Array:
    """Each body's share of the mass of the subtrees at `roots`, `(..., len(bodies))`.

    The totals are summed here because `body_subtreemass` goes stale when masses are edited.
    As in MuJoCo, a subtree without mass has its center at its root's inertial frame.
    """
    is_member = jnp.asarray(subtree_mask(m)[:, bodies])[roots]
    masses = jnp.where(is_member, parameter(m, "body_mass", dtype)[bodies], 0)
    total = masses.sum(axis=-1, keepdims=True)
    is_massless = total < mujoco.mjMINVAL
    all_at_root = jnp.asarray(np.arange(m.nbody)[:, None] == bodies, dtype)[roots]
    return jnp.where(is_massless, all_at_root, masses / jnp.where(is_massless, 1, total))


def com_jacobian(
    m: Model, blocks: list[Axes], bodies: np.ndarray, centers: Vec, shares: jax.Array
) -> jax.Array:
    """The Jacobian of the mean of bodies' `centers`, weighted by `shares` `(..., len(bodies))`."""
    is_below = subtree_mask(m)[:, bodies]
    columns = []
    for dofs, twist in blocks:
        # A degree of freedom moves the bodies below it as if they were one.
        anchor, angular, linear = jax.tree.map(lambda x: to_rank(x, shares.ndim), twist)
        moved = is_below[m.dof_bodyid[dofs]].T.astype(shares.dtype)
        share = matmul(shares, moved)
        moment = tuple(matmul(shares * to_rank(x, shares.ndim), moved) for x in centers)
        lever = vectors.sub(moment, vectors.scale(share, anchor))
        columns.append(
            (dofs, vectors.add(vectors.scale(share, linear), vectors.cross(angular, lever)))
        )
    return join(columns, np.arange(m.nv), (*shares.shape[:-1], 3), shares.dtype)
