"""Where a ray meets a shape. The ray is `origin + t * direction`, in the shape's frame.

As in `mj_ray`, a ray that starts inside a solid meets it on the way out.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from mjxutils._src.math import vectors
from mjxutils._src.math.vectors import Part, Vec

MISS = 1e15
"""The distance of a miss. It is finite, so that no derivative is NaN."""

_PARALLEL = 1e-12


class Span(NamedTuple):
    """Where a line enters and leaves a convex solid. If it misses, `enter` is after `leave`."""

    enter: Part
    leave: Part

    def __and__(self, other: "Span") -> "Span":
        return Span(later(self.enter, other.enter), earlier(self.leave, other.leave))

    def distance(self) -> jax.Array:
        t = jnp.where(self.enter >= 0, self.enter, self.leave)
        return jnp.where((self.enter <= self.leave) & (t >= 0), t, MISS)


# Unlike `jnp.minimum`, these give a tie the whole slope of one side.
def earlier(a: Part, b: Part) -> jax.Array:
    return jnp.where(b < a, b, a)


def later(a: Part, b: Part) -> jax.Array:
    return jnp.where(b > a, b, a)


def _all_or_nothing(is_inside: Part) -> Span:
    return Span(jnp.where(is_inside, -MISS, MISS), jnp.where(is_inside, MISS, -MISS))


def slab(origin: Part, direction: Part, low: Part, high: Part) -> Span:
    is_parallel = jnp.abs(direction) < _PARALLEL
    pace = 1 / jnp.where(is_parallel, 1, direction)
    a, b = (low - origin) * pace, (high - origin) * pace
    along = _all_or_nothing((low <= origin) & (origin <= high))
    return Span(*vectors.select(is_parallel, along, (earlier(a, b), later(a, b))))


def _ball(origin: Vec, direction: Vec, radius: Part) -> Span:
    """In two dimensions or three. From the closest point, which loses no digits far away."""
    squared = vectors.dot(direction, direction)
    is_parallel = jnp.asarray(squared < _PARALLEL**2)
    squared = jnp.where(is_parallel, 1, squared)
    middle = -vectors.dot(origin, direction) / squared
    closest = vectors.add(origin, vectors.scale(middle, direction))
    room = radius**2 - vectors.dot(closest, closest)
    crosses = (room > 0) & ~is_parallel
    half = jnp.sqrt(jnp.where(crosses, room, 1) / squared)
    otherwise = _all_or_nothing(is_parallel & (room >= 0))
    return Span(*vectors.select(crosses, (middle - half, middle + half), otherwise))


def plane(origin: Vec, direction: Vec, size: Vec) -> jax.Array:
    """It is infinite, and seen from the front only."""
    faces = direction[2] < -_PARALLEL
    t = origin[2] / jnp.where(faces, -direction[2], 1)
    return jnp.where(faces & (t >= 0), t, MISS)


def box(origin: Vec, direction: Vec, size: Vec) -> jax.Array:
    x, y, z = (slab(o, d, -s, s) for o, d, s in zip(origin, direction, size, strict=True))
    return (x & y & z).distance()


def sphere(origin: Vec, direction: Vec, size: Vec) -> jax.Array:
    return _ball(origin, direction, size[0]).distance()


def ellipsoid(origin: Vec, direction: Vec, size: Vec) -> jax.Array:
    squeezed = (tuple(x / s for x, s in zip(v, size, strict=True)) for v in (origin, direction))
    return _ball(next(squeezed), next(squeezed), 1.0).distance()


def _tube(origin: Vec, direction: Vec, size: Vec) -> Span:
    return _ball(origin[:2], direction[:2], size[0]) & slab(
        origin[2], direction[2], -size[1], size[1]
    )


def cylinder(origin: Vec, direction: Vec, size: Vec) -> jax.Array:
    return _tube(origin, direction, size).distance()


def capsule(origin: Vec, direction: Vec, size: Vec) -> jax.Array:
    tube = _tube(origin, direction, size)
    enter, leave = vectors.select(tube.enter <= tube.leave, tube, (MISS, -MISS))
    for end in (-size[1], size[1]):
        cap = _ball((*origin[:2], origin[2] - end), direction, size[0])
        enter, leave = earlier(enter, cap.enter), later(leave, cap.leave)
    return Span(enter, leave).distance()
