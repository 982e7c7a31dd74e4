"""One problem of inverse kinematics: its residual, and a damped step toward its solution."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.kinematics.forward_kinematics import motion_axes
from mjxutils._src.kinematics.frames import Frames
from mjxutils._src.kinematics.from_qpos import sweep_to
from mjxutils._src.kinematics.jacobians import Axes, Twist
from mjxutils._src.kinematics.links import Configuration
from mjxutils._src.kinematics.manifold import differentiate_pos, integrate_pos
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import direction_and_length
from mjxutils._src.math.quaternions import normalize_quat, quat_exp, quat_log
from mjxutils._src.math.static_indexing import take
from mjxutils._src.math.vectors import ZERO
from mjxutils._src.model.addresses import BALL, HINGE, SLIDE
from mjxutils._src.model.inputs import parameter
from mjxutils._src.model.tree import dof_mask
from mjxutils.types import Model, PoseError


def for_each(function: Any) -> Any:
    """`vmap` along the last axis."""
    return jax.vmap(function, in_axes=-1, out_axes=-1)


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
        """For one problem, or for a batch along the last axis."""
        pieces = self._pieces if qpos.ndim == 1 else for_each(self._pieces)
        (errors, blocks, cost, misses), batch = pieces(qpos, goal), qpos.shape[1:]
        # Joined outside vmap, which would put the batch first.
        error = jnp.stack(errors).reshape(-1, *batch)
        columns = [
            jnp.stack(rows).reshape(len(error), -1, *batch) for _, rows in sorted(blocks.items())
        ]
        order = np.concatenate(sorted(blocks))
        wanted = np.argsort(order)[np.isin(np.sort(order), self.dofs)]
        transposed = take(jnp.concatenate(columns, axis=1).swapaxes(0, 1), wanted, axis=0)
        return Residual(error, transposed.swapaxes(0, 1), cost, misses)

    def _pieces(self, qpos: jax.Array, goal: Goal) -> Any:
        """An orientation's error is `2 sin(θ / 2)` along its axis, which needs no trigonometry."""
        m, weights = self.m, self.weights
        swept, frame = sweep_to(m, Configuration(qpos, *self.mocap), self.frames)
        terms, distance, chord = [], *[jnp.zeros_like(frame.pos[0])] * 2
        if goal.pos is not None:
            offset = vectors.sub(vectors.split(goal.pos), frame.pos)
            distance, point = vectors.dot(offset, offset), tuple(x[..., None] for x in frame.pos)
            terms.append((weights.position, offset, lambda twist: twist.at(point)))
        if goal.quat is not None:
            turn = vectors.multiply(vectors.split(goal.quat), vectors.conjugate(frame.quat))
            chord = 8 * vectors.dot(turn[1:], turn[1:]) / (1 + jnp.abs(turn[0]))
            offset = vectors.scale(jnp.where(turn[0] < 0, -2, 2), turn[1:])
            terms.append((weights.orientation, offset, lambda twist: twist.angular))

        moves, axes = self.frames.lookup(dof_mask(m)), motion_axes(m, swept)
        if (idle := np.setdiff1d(self.dofs, np.concatenate([x.dofs for x in axes]))).size:
            axes.append(Axes(idle, Twist(ZERO, ZERO, ZERO)))
        blocks = {
            tuple(dofs.tolist()): [
                jnp.where(moves[..., dofs], weight[..., None] * x, 0)
                for weight, _, speed in terms
                for x in speed(twist)
            ]
            for dofs, twist in axes
        }
        errors = [weight * x for weight, offset, _ in terms for x in offset]
        cost = jnp.sum(weights.position**2 * distance + weights.orientation**2 * chord)
        misses = (
            jnp.sqrt(jnp.where(w > 0, x, 0))
            for w, x in zip(weights, (distance, chord), strict=True)
        )
        return errors, blocks, cost, PoseError(*misses)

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
