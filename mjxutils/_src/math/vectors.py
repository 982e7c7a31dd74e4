"""Vector and quaternion algebra on tuples of components.

Under `vmap` an `(n, 3)` array interleaves x, y and z in memory, whereas each member of a
tuple is one contiguous row of the batch, which XLA vectorizes. Nothing here is a contraction,
so no accelerator can lower its precision. Components broadcast, and those that are NumPy
arrays stay so: arithmetic on constants is done while tracing and never reaches the compiler.
"""

from types import ModuleType
from typing import Any, NamedTuple, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.validation import is_concrete
from mjxutils.types import Pose

Tree = TypeVar("Tree")

Part: TypeAlias = Any
"""One component: a Python number, a NumPy array or a JAX array.

It is `Any` because a union of the three would need a cast at every index and attribute.
"""

Vec: TypeAlias = tuple[Part, ...]
Quat: TypeAlias = tuple[Part, ...]

ZERO: Vec = (0.0, 0.0, 0.0)
IDENTITY: Quat = (1.0, 0.0, 0.0, 0.0)

# MuJoCo's mjMINVAL, squared: a shorter vector has no direction.
_MIN_LENGTH_SQUARED = 1e-30


def split(array: jax.Array | np.ndarray) -> Vec:
    """Returns the components along the last axis."""
    return tuple(array[..., i] for i in range(array.shape[-1]))


def stack(vec: Vec) -> jax.Array:
    """Returns the components as a last axis."""
    return jnp.stack(jnp.broadcast_arrays(*vec), axis=-1)


def select(mask: Part, a: Vec, b: Vec) -> Vec:
    """Returns `a` where the mask holds, else `b`. A concrete, uniform mask costs nothing."""
    if not isinstance(mask, jax.Array):
        if np.all(mask):
            return a
        if not np.any(mask):
            return b
    return tuple(_library(mask, x, y).where(mask, x, y) for x, y in zip(a, b, strict=True))


def where(mask: Part, a: Tree, b: Tree) -> Tree:
    """Does what `select` does, for any two pytrees of one structure."""
    return jax.tree.map(lambda x, y: select(mask, (x,), (y,))[0], a, b)


def _library(*values: Part) -> ModuleType:
    """NumPy if it can do the work, so that constants stay concrete."""
    return jnp if any(isinstance(x, jax.Array) for x in values) else np


def is_zero(vec: Vec) -> bool:
    """Whether the vector is concrete and zero, so that work on it can be left out."""
    return is_concrete(vec) and not any(np.any(x) for x in vec)


def add(a: Vec, b: Vec) -> Vec:
    return tuple(x + y for x, y in zip(a, b, strict=True))


def sub(a: Vec, b: Vec) -> Vec:
    return tuple(x - y for x, y in zip(a, b, strict=True))


def scale(factor: Part, a: Vec) -> Vec:
    return tuple(factor * x for x in a)


def product(a: Vec, b: Vec) -> Vec:
    """Multiplies component by component."""
    return tuple(x * y for x, y in zip(a, b, strict=True))


def dot(a: Vec, b: Vec) -> Part:
    first, *rest = (x * y for x, y in zip(a, b, strict=True))
    return sum(rest, first)


def cross(a: Vec, b: Vec) -> Vec:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


def normalize(a: Vec) -> Vec:
    """Scales to unit length. As in MuJoCo, zero becomes the x axis or the identity."""
    is_too_short = dot(a, a) < _MIN_LENGTH_SQUARED
    xp = _library(*a)
    a = (xp.where(is_too_short, 1, a[0]), *a[1:])
    return scale(1 / xp.sqrt(dot(a, a)), a)


def perpendicular(a: Vec) -> Vec:
    """Returns some unit vector at a right angle to `a`."""
    x, y, z = a
    return normalize(select(abs(x) > abs(z), (-y, x, 0 * x), (0 * x, -z, y)))


def conjugate(quat: Quat) -> Quat:
    return (quat[0], -quat[1], -quat[2], -quat[3])


def multiply(a: Quat, b: Quat) -> Quat:
    """The Hamilton product, as in `mju_mulQuat`."""
    vector = add(add(scale(a[0], b[1:]), scale(b[0], a[1:])), cross(a[1:], b[1:]))
    return (a[0] * b[0] - dot(a[1:], b[1:]), *vector)


def rotate(vec: Vec, quat: Quat) -> Vec:
    """Rotates by a unit quaternion."""
    twice = cross(quat[1:], add(vec, vec))
    return add(add(vec, scale(quat[0], twice)), cross(quat[1:], twice))


def quat_rate(quat: Quat, angular_velocity: Vec) -> Quat:
    """The time derivative of a quaternion, from its angular velocity in world axes."""
    return scale(0.5, multiply((0.0, *angular_velocity), quat))


def matrix_columns(quat: Quat) -> tuple[Vec, Vec, Vec]:
    """The x, y and z axes of the frame that a unit quaternion describes."""
    w, x, y, z = quat
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)),
        (2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)),
        (2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)),
    )


def stack_matrix(quat: Quat) -> jax.Array:
    """The `(..., 3, 3)` rotation matrix of a unit quaternion."""
    entries = stack(tuple(x for row in zip(*matrix_columns(quat), strict=True) for x in row))
    return entries.reshape(*entries.shape[:-1], 3, 3)


class PoseTuple(NamedTuple):
    """A pose as components."""

    pos: Vec
    quat: Quat


def compose(parent: PoseTuple, child: PoseTuple) -> PoseTuple:
    """The pose of a child that is given in its parent's frame."""
    pos = add(parent.pos, rotate(child.pos, parent.quat))
    return PoseTuple(pos, multiply(parent.quat, child.quat))


def to_pose(pose: PoseTuple) -> Pose[jax.Array]:
    """Stacks the components into arrays."""
    return Pose(stack(pose.pos), stack(pose.quat))


def origin(dtype: np.dtype) -> PoseTuple:
    """The identity pose, as NumPy scalars."""
    return PoseTuple(tuple(np.array(ZERO, dtype)), tuple(np.array(IDENTITY, dtype)))
