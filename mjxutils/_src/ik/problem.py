"""An inverse kinematics problem: its tasks' rows together, and the joints that may move."""

import dataclasses
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.ik.task import Rows, Scene, Task
from mjxutils._src.kinematics.forward_kinematics import forward_kinematics
from mjxutils._src.kinematics.links import Configuration
from mjxutils._src.kinematics.manifold import differentiate_pos, integrate_pos
from mjxutils._src.math.arrays import stop_gradient
from mjxutils._src.math.static_indexing import take
from mjxutils._src.model.addresses import HINGE, SLIDE
from mjxutils._src.model.inputs import parameter
from mjxutils.types import Model, PoseError

# When not everything can be met, a constraint's squared error counts so many times a target's.
_CONSTRAINT_IMPORTANCE = 1e3


class Goal(NamedTuple):
    """What differs between the problems of a batch."""

    targets: tuple[jax.Array | None, ...]  # one for each task
    posture: jax.Array | None


class Settings(NamedTuple):
    """The numbers that the problems of a batch share.

    Attributes:
        tasks: What to achieve.
        length: The robot's size (m), in whose units lengths are comparable to angles.
        tolerance: Within which a task is met. That of an angle is its chord.
        mocap: The mocap bodies' positions and orientations, if they were given.
    """

    tasks: tuple[Task, ...]
    length: jax.Array
    tolerance: PoseError
    mocap: tuple[jax.Array | None, jax.Array | None]


class Residual(NamedTuple):
    """How far a configuration is from its goal. Lengths are in units of the robot's size.

    Attributes:
        error: One for each row, without weights.
        jacobian: With a column for each degree of freedom that may move.
        costs: Each row's share of the cost.
        importance: The factor on each row's cost that the caller's weights ask for. It is positive,
            and at most one for a target.
        is_constraint: For each row, `Task.is_constraint`.
        is_one_sided: Likewise.
        is_met: Whether every task is within its tolerance.
    """

    error: jax.Array
    jacobian: jax.Array
    costs: jax.Array
    importance: jax.Array
    is_constraint: np.ndarray
    is_one_sided: np.ndarray
    is_met: jax.Array

    def only(self, is_active: jax.Array) -> "Residual":
        """Clears the one-sided rows that are not active."""
        if not self.is_one_sided.any():
            return self
        is_kept = is_active | ~self.is_one_sided
        return self._replace(
            error=jnp.where(is_kept, self.error, 0),
            jacobian=jnp.where(is_kept[:, None], self.jacobian, 0),
            costs=jnp.where(is_kept, self.costs, 0),
        )

    def violated(self) -> "Residual":
        return self.only(~(self.error <= 0))


@dataclasses.dataclass(frozen=True)
class Problem:
    """What the problems of a batch share. Its methods are for one of them."""

    m: Model
    joints: np.ndarray  # those that may move
    use_limits: bool
    settings: Settings

    @functools.cached_property
    def dofs(self) -> np.ndarray:
        """The degrees of freedom that may move. A step has one entry for each."""
        return np.flatnonzero(np.isin(self.m.dof_jntid, self.joints))

    def without_derivatives(self) -> "Problem":
        m, settings = stop_gradient((self.m, self.settings))
        return dataclasses.replace(self, m=m, settings=settings)

    def evaluate(self, qpos: jax.Array, goal: Goal) -> list[tuple[Task, Rows]]:
        """Returns the rows of every task."""
        tasks = self.settings.tasks
        bodies = np.concatenate([task.bodies(self.m) for task in tasks])
        kinematics = forward_kinematics(self.m, Configuration(qpos, *self.settings.mocap), bodies)
        scene = Scene(self.m, qpos, kinematics, self.dofs)
        return [
            (task, rows)
            for task, target in zip(tasks, goal.targets, strict=True)
            for rows in task.evaluate(scene, target)
        ]

    def residual(self, qpos: jax.Array, goal: Goal) -> Residual:
        return self.join(self.evaluate(qpos, goal))

    def join(self, blocks: list[tuple[Task, Rows]]) -> Residual:
        """Stacks the tasks' rows."""
        parts = [part for block in blocks for part in self._components(*block)]
        *arrays, is_constraint, is_one_sided, is_met = zip(*parts, strict=True)
        error, jacobian, costs, importance = map(jnp.concatenate, arrays)
        is_hard = np.concatenate(is_constraint)
        largest = stop_gradient(jnp.where(is_hard, 0, importance).max())
        importance = jnp.where(importance > 0, importance / jnp.where(largest > 0, largest, 1), 1)
        importance = jnp.where(is_hard, _CONSTRAINT_IMPORTANCE, importance)
        all_met = functools.reduce(jnp.logical_and, is_met)
        return Residual(
            error, jacobian, costs, importance, is_hard, np.concatenate(is_one_sided), all_met
        )

    def _components(self, task: Task, rows: Rows) -> list[Residual]:
        """Returns a residual for each component of some rows."""
        shape = rows.error[0].shape
        unit = jnp.broadcast_to(jnp.where(rows.is_length, self.settings.length, 1), shape)
        factor = jnp.where(rows.weight > 0, 1 / unit, 0)
        is_met = task.is_met(rows, self.settings.tolerance).all()
        return [
            Residual(
                error=factor * error,
                jacobian=factor[:, None] * jacobian,
                costs=rows.excess * (factor * error) ** 2,
                importance=(rows.weight * unit) ** 2,
                is_constraint=np.full(shape, task.is_constraint),
                is_one_sided=np.full(shape, task.is_one_sided),
                is_met=is_met,
            )
            for error, jacobian in zip(rows.error, rows.jacobian, strict=True)
        ]

    @functools.cached_property
    def limited_joints(self) -> np.ndarray:
        """The hinges and slides that may move, and must stay in their ranges."""
        is_limited = self.m.jnt_limited[self.joints].astype(bool) & self.use_limits
        return self.joints[is_limited & np.isin(self.m.jnt_type[self.joints], (HINGE, SLIDE))]

    def _bounds(self, dtype: np.dtype) -> jax.Array:
        """The lower and upper bounds of `qpos`, `(2, nq)`. They are infinite without a limit."""
        m = self.m
        unlimited = jnp.full((2, m.nq), np.array([[-np.inf], [np.inf]]), dtype)
        ranges = parameter(m, "jnt_range", dtype)[self.limited_joints]
        return unlimited.at[:, m.jnt_qposadr[self.limited_joints]].set(ranges.T)

    def clip_to_limits(self, qpos: jax.Array) -> jax.Array:
        return jnp.clip(qpos, *self._bounds(qpos.dtype))

    def room(self, qpos: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The least and the greatest step of each degree of freedom that its range allows."""
        at = self.m.jnt_qposadr[self.m.dof_jntid[self.dofs]]
        low, high = self._bounds(qpos.dtype)[:, at]
        return low - take(qpos, at), high - take(qpos, at)

    def is_inside_range(self, qpos: jax.Array) -> jax.Array:
        """For each degree of freedom, whether it is off its limits by more than rounding."""
        low, high = self.room(qpos)
        return jnp.minimum(-low, high) > 10 * jnp.finfo(qpos.dtype).eps

    def to_qvel(self, step: jax.Array) -> jax.Array:
        """Fills in zeros for the degrees of freedom that may not move."""
        is_movable = np.isin(np.arange(self.m.nv), self.dofs)
        if is_movable.all():
            return step
        return jnp.where(is_movable, step[np.maximum(np.cumsum(is_movable) - 1, 0)], 0)

    def integrate(self, qpos: jax.Array, step: jax.Array) -> jax.Array:
        """The configuration after a step."""
        return integrate_pos(self.m, qpos, self.to_qvel(step), 1)

    def step_toward(self, qpos: jax.Array, other: jax.Array) -> jax.Array:
        """The step that takes the movable joints from one configuration to another."""
        return take(differentiate_pos(self.m, qpos, other, 1), self.dofs)
