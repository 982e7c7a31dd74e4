"""One problem of inverse kinematics: its residual, and a damped step toward its solution."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils.multibody import motion
from mjxutils.multibody.frames import Frames
from mjxutils.multibody.inputs import parameter
from mjxutils.multibody.kinematics import sweep_to
from mjxutils.multibody.links import Configuration
from mjxutils.multibody.manifold import differentiate_pos, integrate_pos
from mjxutils.multibody.sweep import motion_axes
from mjxutils.numerics import parts
from mjxutils.numerics.arrays import direction_and_length
from mjxutils.numerics.quaternions import normalize_quat, quat_exp, quat_log
from mjxutils.structure.addresses import BALL, HINGE, SLIDE
from mjxutils.structure.tree import dof_mask
from mjxutils.types import Model, PoseError


class Goal(NamedTuple):
    """What differs between the problems of a batch. Either target may be None."""

    pos: Any
    quat: Any
    posture: Any


class Residual(NamedTuple):
    """The weighted error and its Jacobian, the cost, and each frame's error before weighting."""

    error: jax.Array
    jacobian: jax.Array
    cost: jax.Array
    misses: PoseError


@dataclasses.dataclass(frozen=True)
class Reach:
    """What the problems of a batch share."""

    m: Model
    frames: Frames
    joints: np.ndarray
    weights: PoseError
    limits: bool
    mocap: tuple[jax.Array | None, jax.Array | None]

    @functools.cached_property
    def dofs(self) -> np.ndarray:
        return np.flatnonzero(np.isin(self.m.dof_jntid, self.joints))

    def residual(self, qpos: jax.Array, goal: Goal) -> Residual:
        """An orientation's error is `2 sin(θ / 2)` along its axis, which needs no trigonometry."""
        m, weights = self.m, self.weights
        swept, frame = sweep_to(m, Configuration(qpos, *self.mocap), self.frames)
        moves = self.frames.lookup(dof_mask(m))
        jacp, jacr = motion.frame_jacobian(
            motion_axes(m, swept), frame, moves, "local_world_aligned"
        )
        blocks, distance, chord = [], *[jnp.zeros_like(frame.pos[0])] * 2
        if goal.pos is not None:
            offset = parts.sub(parts.split(goal.pos), frame.pos)
            distance = parts.dot(offset, offset)
            blocks.append((weights.position, offset, jacp))
        if goal.quat is not None:
            cos, *axis = parts.multiply(parts.split(goal.quat), parts.conjugate(frame.quat))
            chord = 8 * parts.dot(tuple(axis), tuple(axis)) / (1 + jnp.abs(cos))
            blocks.append(
                (weights.orientation, parts.scale(jnp.where(cos < 0, -2, 2), tuple(axis)), jacr)
            )
        error = jnp.concatenate([parts.stack(parts.scale(w, e)).ravel() for w, e, _ in blocks])
        rows = [
            (w[..., None, None] * j[..., self.dofs]).reshape(-1, len(self.dofs))
            for w, _, j in blocks
        ]
        cost = jnp.sum(weights.position**2 * distance + weights.orientation**2 * chord)
        squares = (
            jnp.where(weights.position > 0, distance, 0),
            jnp.where(weights.orientation > 0, chord, 0),
        )
        return Residual(error, jnp.concatenate(rows), cost, PoseError(*map(jnp.sqrt, squares)))

    def _limited(self, *types: int) -> np.ndarray:
        m, joints = self.m, self.joints
        return joints[
            m.jnt_limited[joints].astype(bool) & np.isin(m.jnt_type[joints], types) & self.limits
        ]

    def _bounds(self, dtype: np.dtype) -> Any:
        """`(2, nq)`, infinite for what has no limit."""
        m, joints = self.m, self._limited(HINGE, SLIDE)
        unlimited = jnp.full((2, m.nq), np.array([[-np.inf], [np.inf]]), dtype)
        return unlimited.at[:, m.jnt_qposadr[joints]].set(
            parameter(m, "jnt_range", dtype)[joints].T
        )

    def within_limits(self, qpos: jax.Array) -> jax.Array:
        qpos = jnp.clip(qpos, *self._bounds(qpos.dtype))
        if (balls := self._limited(BALL)).size:
            at = self.m.jnt_qposadr[balls, None] + np.arange(4)
            axis, angle = direction_and_length(quat_log(normalize_quat(qpos[at])))
            most = parameter(self.m, "jnt_range", qpos.dtype)[balls, 1:]
            qpos = qpos.at[at].set(
                jnp.where(angle[:, None] > most, quat_exp(axis * most), qpos[at])
            )
        return qpos

    def is_free(self, qpos: jax.Array, push: Any) -> jax.Array:
        """For each degree of freedom, whether no limit stops it from going the way of `push`."""
        at = self.m.jnt_qposadr[self.m.dof_jntid[self.dofs]]
        low, high = self._bounds(qpos.dtype)[:, at]
        return jnp.where(push > 0, qpos[at] < high, qpos[at] > low)

    def moved(self, qpos: jax.Array, step: jax.Array) -> jax.Array:
        is_moved = np.isin(np.arange(self.m.nv), self.dofs)
        spread = step[np.maximum(np.cumsum(is_moved) - 1, 0)] * is_moved
        return integrate_pos(self.m, qpos, step if is_moved.all() else spread, 1)

    def toward(self, qpos: jax.Array, other: jax.Array) -> jax.Array:
        return differentiate_pos(self.m, qpos, other, 1)[self.dofs]


def damped_step(jacobian: jax.Array, error: jax.Array, damping: Any) -> jax.Array:
    """`Jᵀ (J Jᵀ + damping I)⁻¹ error`."""
    return times(jacobian.T, multipliers(jacobian, error, damping))


def times(matrix: jax.Array, vec: jax.Array) -> jax.Array:
    return jnp.sum(matrix * vec, axis=1)


def multipliers(jacobian: jax.Array, error: jax.Array, damping: Any) -> jax.Array:
    """By Gauss-Jordan elimination, which runs along a batch, where LAPACK takes one at a time."""
    size = len(error)
    gram = jnp.sum(jacobian[:, None] * jacobian, axis=2) + damping * np.eye(size, dtype=error.dtype)

    def eliminate(table: jax.Array, i: Any) -> tuple[jax.Array, None]:
        row = table[i] / table[i, i]
        return jnp.where(
            (np.arange(size) == i)[:, None], row, table - table[:, i, None] * row
        ), None

    return jax.lax.scan(eliminate, jnp.column_stack([gram, error]), np.arange(size))[0][:, -1]
