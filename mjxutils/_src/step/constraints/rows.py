"""A block of constraint rows of one kind: its Jacobian, and the law that gives its forces.

A row resists the difference between its acceleration, `J qacc`, and its reference acceleration
`aref`. That difference is called its error. Without bounds, the force is `-D error`.
"""

from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp

from mjxutils._src.compat.shard_map import jvp
from mjxutils._src.math.arrays import materialize
from mjxutils._src.step.constraints.jacobians import Jacobian


class Law(Protocol):
    """Which forces some rows can exert."""

    def clamp(self, force: jax.Array) -> jax.Array:
        """Returns the force of that kind that is nearest to `force`."""


class Bilateral(NamedTuple):
    """The law of an equality: any force."""

    def clamp(self, force: jax.Array) -> jax.Array:
        return force


class Unilateral(NamedTuple):
    """The law of a limit, a frictionless contact or an edge of a friction pyramid: it pushes."""

    def clamp(self, force: jax.Array) -> jax.Array:
        return jnp.where(force <= 0, 0, force)


class DryFriction(NamedTuple):
    """The law of friction loss: a force of at most `loss`, either way."""

    loss: jax.Array

    def clamp(self, force: jax.Array) -> jax.Array:
        return jnp.where(
            force >= self.loss, self.loss, jnp.where(force <= -self.loss, -self.loss, force)
        )


class EllipticCone(NamedTuple):
    """The law of contacts whose friction lies in an ellipse that grows with the normal force.

    Attributes:
        friction: The coefficients of each contact's rows after the normal one, `(n, condim - 1)`.
        slope: The first of them over `√impratio`, `(n, 1)`.
    """

    friction: jax.Array
    slope: jax.Array

    def clamp(self, force: jax.Array) -> jax.Array:
        """Returns the `f` in the cone with the least `Σ (f - force)² / D`.

        `needed` is the normal force that the tangential ones need in order to stick. If there is
        less, the contact slides, with a normal force between the two.
        """
        force = force.reshape(len(self.friction), -1)
        normal, tangential = force[:, :1], force[:, 1:]
        squared = jnp.square(tangential / self.friction).sum(axis=1, keepdims=True)
        needed = jnp.where(squared == 0, 0, jnp.sqrt(jnp.where(squared == 0, 1, squared)))
        weight = jnp.square(self.slope)
        sliding_normal = (normal + weight * needed) / (1 + weight)
        is_apart = sliding_normal <= 0
        is_stuck = needed <= normal
        scale = sliding_normal / jnp.where(is_apart | is_stuck, 1, needed)
        sliding = jnp.hstack([sliding_normal, scale * tangential])
        return jnp.where(is_apart, 0, jnp.where(is_stuck, force, sliding)).ravel()


class Rows(NamedTuple):
    """A block of `n` rows. One that is not active has zeros in its Jacobian and in `aref`.

    Attributes:
        jacobian: Maps joint velocities to those of the rows.
        law: Which forces the rows can exert.
        weight: MuJoCo's `efc_D`, the inverse of the regularizer.
        aref: The reference acceleration.
        pos: The position, less the margin, that `aref` corrects.
        margin: The distance within which a row is active.
    """

    jacobian: Jacobian
    law: Law
    weight: jax.Array
    aref: jax.Array
    pos: jax.Array
    margin: jax.Array

    def error(self, qacc: jax.Array) -> jax.Array:
        return self.jacobian.times(qacc) - self.aref

    def force(self, error: jax.Array) -> jax.Array:
        return self.law.clamp(-self.weight * error)

    def stiffness_times(self, error: jax.Array, change: jax.Array) -> jax.Array:
        """Returns how much the force falls, to first order, when the error grows by `change`."""
        return -jvp(self.force, (error,), (change.astype(error.dtype),))[1]

    def stiffness_times_columns(self, error: jax.Array, columns: jax.Array) -> jax.Array:
        """Applies `stiffness_times` to each column of a matrix, `(n, k)`."""
        if isinstance(self.law, Bilateral | Unilateral | DryFriction):  # Each row is on its own.
            return materialize(self.stiffness_times(error, jnp.ones_like(error)))[:, None] * columns
        return jax.vmap(self.stiffness_times, in_axes=(None, 1), out_axes=1)(error, columns)

    def cost(self, error: jax.Array) -> jax.Array:
        """Returns the convex function of the error whose gradient is minus the force."""
        force = self.force(error)
        return -jnp.sum(force * (error + force / (2 * self.weight)))
