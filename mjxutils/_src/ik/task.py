"""What a task of inverse kinematics is: some errors, and their Jacobian.

A new kind of task is a subclass of `Task`, and a line in `arguments.py` that makes it. The search,
the differential step and the derivative then handle it like the others.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.kinematics.forward_kinematics import Kinematics, body_pose_tuples, motion_axes
from mjxutils._src.kinematics.frames import Frames, place_on_bodies
from mjxutils._src.kinematics.jacobians import Axes, Twist, join_twists
from mjxutils._src.math import vectors
from mjxutils._src.math.vectors import Part, PoseTuple, Quat, Vec
from mjxutils.types import Array, Model, PoseError

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Scene:
    """A model at one configuration. All tasks share its forward kinematics."""

    m: Model
    qpos: jax.Array
    kinematics: Kinematics
    dofs: np.ndarray  # those that may move. A Jacobian has a column for each

    @functools.cached_property
    def axes(self) -> list[Axes]:
        return motion_axes(self.m, self.kinematics)

    @functools.cached_property
    def twists(self) -> Twist:
        """The twist of each of `dofs`."""
        return join_twists(self.axes, self.dofs, self.qpos.dtype)

    def body_poses(self, bodies: np.ndarray) -> PoseTuple:
        return body_pose_tuples(self.kinematics, bodies)

    def poses(self, frames: Frames) -> PoseTuple:
        return place_on_bodies(self.m, frames, self.body_poses(np.asarray(frames.bodies)))

    def linear(self, points: Vec, signs: Array) -> Vec:
        """Returns the Jacobians of `n` points, as components `(n, dofs)`.

        `signs`, `(n, nv)`, is the `relative_motion` of the bodies that they are on.
        """
        twists = jax.tree.map(lambda x: x[None], self.twists)
        return self._signed(twists.at(tuple(x[:, None] for x in points)), signs)

    def angular(self, signs: Array) -> Vec:
        """Does what `linear` does, for the bodies' angular velocities."""
        return self._signed(tuple(x[None] for x in self.twists.angular), signs)

    def _signed(self, columns: Vec, signs: Array) -> Vec:
        return vectors.scale(signs[:, self.dofs].astype(self.qpos.dtype), columns)


class Rows(NamedTuple):
    """The errors of `n` items, such as frames, with one or more components each.

    Attributes:
        error: How much each component should grow, `(n,)` each.
        jacobian: How it grows with the degrees of freedom, `(n, dofs)` each.
        is_length: Whether an item is measured in meters, and not in radians.
        weight: Each item's. Zero leaves it out.
        excess: The cost over the error's square. The cost's gradient must be `-2 Jᵀ error`.
    """

    error: Vec
    jacobian: Vec
    is_length: np.ndarray | bool
    weight: Part = 1.0
    excess: Part = 1.0

    @classmethod
    def of_rotation(cls, quat: Quat, jacobian: Vec, weight: Part = 1.0) -> "Rows":
        """Returns the rows for rotations that are still to be made.

        For an angle θ the error is 2 sin(θ/2) along the axis, which needs no trigonometry. The cost
        is the square of the chord, 4 sin(θ/4).
        """
        error = vectors.scale(jnp.where(quat[0] < 0, -2, 2), quat[1:])
        return cls(error, jacobian, False, weight, excess=2 / (1 + jnp.abs(quat[0])))

    def miss(self) -> jax.Array:
        """Returns the size of each item's error: a length, or the chord of an angle."""
        square = self.excess * vectors.dot(self.error, self.error)
        return jnp.sqrt(jnp.where(self.weight > 0, square, 0))


class Task:
    """Something that a configuration should achieve. Subclasses are decorated with `task`.

    Attributes:
        is_constraint: Whether it comes before the targets when not all can be met.
        is_one_sided: Whether a negative error is fine too.
    """

    is_constraint: ClassVar[bool] = False
    is_one_sided: ClassVar[bool] = False

    def bodies(self, m: Model) -> np.ndarray:
        """Returns the bodies whose poses it reads."""
        return np.zeros(0, int)

    def evaluate(self, scene: Scene, target: Any) -> Sequence[Rows]:
        """`target` is the task's array that differs between the problems of a batch, or None."""
        raise NotImplementedError

    def is_met(self, rows: Rows, tolerance: PoseError) -> jax.Array:
        """Returns whether each item is close enough. The tolerance of an angle is its chord."""
        return rows.miss() <= jnp.where(rows.is_length, *tolerance)


@dataclass_transform(frozen_default=True)
def task(cls: type[T]) -> type[T]:
    """Makes a dataclass that is a pytree. Its JAX arrays are traced, and the rest is static."""
    cls = dataclasses.dataclass(frozen=True)(cls)
    fields = dataclasses.fields(cls)  # type: ignore[arg-type]
    traced = [field.name for field in fields if field.type is jax.Array]
    static = [field.name for field in fields if field.name not in traced]
    return jax.tree_util.register_dataclass(cls, traced, static)
