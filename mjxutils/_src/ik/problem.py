"""An inverse kinematics problem: its error and Jacobian, and the joints that may move."""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias, TypeVar

import chex
import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.kinematics.forward_kinematics import motion_axes
from mjxutils._src.kinematics.frames import Frames
from mjxutils._src.kinematics.from_qpos import place_frames
from mjxutils._src.kinematics.jacobians import Axes, Twist
from mjxutils._src.kinematics.links import Configuration
from mjxutils._src.kinematics.manifold import differentiate_pos, integrate_pos
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import direction_and_length, to_rank
from mjxutils._src.math.quaternions import normalize_quat, quat_exp, quat_log
from mjxutils._src.math.static_indexing import take
from mjxutils._src.math.vectors import ZERO, Vec
from mjxutils._src.model.addresses import BALL, HINGE, SLIDE
from mjxutils._src.model.inputs import parameter
from mjxutils._src.model.tree import dof_mask
from mjxutils.types import Model, PoseError

Function = TypeVar("Function", bound=Callable)

_JacobianBlocks: TypeAlias = dict[tuple[int, ...], list[jax.Array]]
"""For groups of degrees of freedom, their columns of each row of the Jacobian."""


def vmap_last(function: Function) -> Function:
    """`vmap` along the last axis, where the batch is."""
    return jax.vmap(function, in_axes=-1, out_axes=-1)


@chex.dataclass(frozen=True, mappable_dataclass=False)
class Targets:
    """What differs between the problems of a batch. Those that were not given are None."""

    pos: jax.Array | None
    quat: jax.Array | None
    posture: jax.Array | None


class Residual(NamedTuple):
    """How far a configuration is from its targets."""

    error: jax.Array  # weighted: three rows for each position, then for each orientation
    jacobian: jax.Array  # weighted too, with a column for each degree of freedom that may move
    cost: jax.Array
    frame_errors: PoseError  # not weighted. An angle θ is given as its chord, 4 sin(θ/4)

    def is_within(self, tolerance: PoseError) -> jax.Array:
        """Whether every frame meets its targets. For one problem."""
        distance, chord = self.frame_errors
        return jnp.all((distance <= tolerance.position) & (chord <= tolerance.orientation))


class _Task(NamedTuple):
    """The position or the orientation of the frames."""

    weight: jax.Array | np.ndarray
    error: Vec
    velocity: Callable[[Twist], Vec]  # how fast the quantity changes under a twist


@dataclasses.dataclass(frozen=True)
class Problem:
    """What the problems of a batch share."""

    m: Model
    frames: Frames
    joints: np.ndarray  # those that may move
    weights: PoseError
    use_limits: bool
    mocap: tuple[jax.Array | None, jax.Array | None]

    @functools.cached_property
    def dofs(self) -> np.ndarray:
        """The degrees of freedom that may move. A step has one entry for each."""
        return np.flatnonzero(np.isin(self.m.dof_jntid, self.joints))

    def residual(self, qpos: jax.Array, targets: Targets) -> Residual:
        """For one problem, or for a batch along the last axis."""
        evaluate = self._evaluate if qpos.ndim == 1 else vmap_last(self._evaluate)
        errors, blocks, cost, frame_errors = evaluate(qpos, targets)

        # The pieces are joined outside vmap, which would put the batch first.
        batch_shape = qpos.shape[1:]
        error = jnp.stack(errors).reshape(-1, *batch_shape)
        groups = sorted(blocks)
        columns = [jnp.stack(blocks[dofs]).reshape(len(error), -1, *batch_shape) for dofs in groups]
        dof_of_column = np.concatenate(groups)
        wanted = np.argsort(dof_of_column)[np.isin(np.sort(dof_of_column), self.dofs)]
        transposed = take(jnp.concatenate(columns, axis=1).swapaxes(0, 1), wanted, axis=0)
        chex.assert_shape(transposed, (len(self.dofs), *error.shape))
        return Residual(error, transposed.swapaxes(0, 1), cost, frame_errors)

    def _evaluate(
        self, qpos: jax.Array, targets: Targets
    ) -> tuple[list[jax.Array], _JacobianBlocks, jax.Array, PoseError]:
        """The fields of one problem's `Residual`, with the error and Jacobian in pieces."""
        weights = self.weights
        kinematics, frame = place_frames(self.m, Configuration(qpos, *self.mocap), self.frames)
        tasks = []
        distance_squared = jnp.zeros_like(frame.pos[0])
        chord_squared = jnp.zeros_like(frame.pos[0])
        if targets.pos is not None:
            offset = vectors.sub(vectors.split(targets.pos), frame.pos)
            distance_squared = vectors.dot(offset, offset)
            point = tuple(x[..., None] for x in frame.pos)
            tasks.append(_Task(weights.position, offset, lambda twist: twist.at(point)))
        if targets.quat is not None:
            # The error is 2 sin(θ/2) along the rotation's axis, which needs no trigonometry.
            quat = vectors.multiply(vectors.split(targets.quat), vectors.conjugate(frame.quat))
            chord_squared = 8 * vectors.dot(quat[1:], quat[1:]) / (1 + jnp.abs(quat[0]))
            rotation = vectors.scale(jnp.where(quat[0] < 0, -2, 2), quat[1:])
            tasks.append(_Task(weights.orientation, rotation, lambda twist: twist.angular))

        blocks = self._jacobian_blocks(tasks, motion_axes(self.m, kinematics))
        errors = [task.weight * x for task in tasks for x in task.error]
        costs = weights.position**2 * distance_squared + weights.orientation**2 * chord_squared
        frame_errors = PoseError(
            jnp.sqrt(jnp.where(weights.position > 0, distance_squared, 0)),
            jnp.sqrt(jnp.where(weights.orientation > 0, chord_squared, 0)),
        )
        return errors, blocks, jnp.sum(costs), frame_errors

    def _jacobian_blocks(self, tasks: list[_Task], axes: list[Axes]) -> _JacobianBlocks:
        moves = self.frames.lookup(dof_mask(self.m))
        # A joint that moves no frame still needs its zero column, since a posture can move it.
        unvisited = np.setdiff1d(self.dofs, np.concatenate([block.dofs for block in axes]))
        if unvisited.size:
            axes = [*axes, Axes(unvisited, Twist(ZERO, ZERO, ZERO))]
        blocks = {}
        for dofs, twist in axes:
            twist = jax.tree.map(lambda x: to_rank(x, moves.ndim), twist)
            rows = []
            for task in tasks:
                weight = to_rank(task.weight[..., None], moves.ndim)
                rows += [jnp.where(moves[..., dofs], weight * x, 0) for x in task.velocity(twist)]
            blocks[tuple(dofs.tolist())] = rows
        return blocks

    def _limited_joints(self, *types: int) -> np.ndarray:
        is_limited = self.m.jnt_limited[self.joints].astype(bool) & self.use_limits
        return self.joints[is_limited & np.isin(self.m.jnt_type[self.joints], types)]

    def _bounds(self, dtype: np.dtype) -> jax.Array:
        """The lower and upper bounds of `qpos`, `(2, nq)`. They are infinite without a limit."""
        m = self.m
        joints = self._limited_joints(HINGE, SLIDE)
        unlimited = jnp.full((2, m.nq), np.array([[-np.inf], [np.inf]]), dtype)
        ranges = parameter(m, "jnt_range", dtype)[joints]
        return unlimited.at[:, m.jnt_qposadr[joints]].set(ranges.T)

    def clip_to_limits(self, qpos: jax.Array) -> jax.Array:
        qpos = jnp.clip(qpos, *self._bounds(qpos.dtype))
        balls = self._limited_joints(BALL)
        if not balls.size:
            return qpos
        at = self.m.jnt_qposadr[balls, None] + np.arange(4)
        axis, angle = direction_and_length(quat_log(normalize_quat(qpos[at])))
        max_angle = parameter(self.m, "jnt_range", qpos.dtype)[balls, 1:]
        quats = jnp.where(angle[:, None] > max_angle, quat_exp(axis * max_angle), qpos[at])
        return qpos.at[at].set(quats)

    def can_move(self, qpos: jax.Array, direction: jax.Array | float) -> jax.Array:
        """For each degree of freedom, whether no limit blocks it in the given direction."""
        at = self.m.jnt_qposadr[self.m.dof_jntid[self.dofs]]
        low, high = self._bounds(qpos.dtype)[:, at]
        return jnp.where(direction > 0, qpos[at] < high, qpos[at] > low)

    def integrate(self, qpos: jax.Array, step: jax.Array) -> jax.Array:
        """The configuration after a step."""
        is_movable = np.isin(np.arange(self.m.nv), self.dofs)
        if not is_movable.all():
            index_in_step = np.maximum(np.cumsum(is_movable) - 1, 0)
            step = jnp.where(is_movable, step[index_in_step], 0)
        return integrate_pos(self.m, qpos, step, 1)

    def step_toward(self, qpos: jax.Array, other: jax.Array) -> jax.Array:
        """The step that takes the movable joints from one configuration to another."""
        return differentiate_pos(self.m, qpos, other, 1)[self.dofs]
