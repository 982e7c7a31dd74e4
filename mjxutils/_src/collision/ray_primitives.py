"""Ray casts against planes, spheres, capsules, ellipsoids, cylinders and boxes.

A ray is `origin + t * direction`, in the shape's frame, and `size` is the shape's `geom_size`. Each
shape's function returns the `t` at which the ray enters it, or `MISS`. That is negative for a ray
that starts inside a solid, where `mj_ray` would give the way out.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp

from mjxutils._src.math import vectors
from mjxutils._src.math.vectors import Part, Vec

MISS = 1e15
"""The distance of a ray that hits nothing. It is finite, so that no derivative is NaN."""

# A ray whose direction has a smaller component than this across a surface is parallel to it.
_PARALLEL = 1e-12

RayCast: TypeAlias = Callable[[Vec, Vec, Vec], jax.Array]
"""A shape's function of `(origin, direction, size)`."""


class Span(NamedTuple):
    """The values of `t` at which a line enters and leaves a convex solid.

    If the line misses the solid, `enter` is greater than `leave`.
    """

    enter: Part
    leave: Part

    def __and__(self, other: "Span") -> "Span":
        """Returns the span within the intersection of the two solids."""
        return Span(later(self.enter, other.enter), earlier(self.leave, other.leave))

    def distance(self) -> jax.Array:
        """Returns `enter`, or `MISS` if no part of the span lies ahead of the ray's origin."""
        return jnp.where((self.enter <= self.leave) & (self.leave >= 0), self.enter, MISS)


def earlier(a: Part, b: Part) -> jax.Array:
    """Returns the minimum. A tie has the derivative of `a`, where `jnp.minimum` would average."""
    return jnp.where(b < a, b, a)


def later(a: Part, b: Part) -> jax.Array:
    """Returns the maximum. A tie has the derivative of `a`, where `jnp.maximum` would average."""
    return jnp.where(b > a, b, a)


def slab(origin: Part, direction: Part, low: Part, high: Part) -> Span:
    """Returns the span in which one coordinate of a line lies between `low` and `high`."""
    is_parallel = jnp.abs(direction) < _PARALLEL
    inverse_direction = 1 / jnp.where(is_parallel, 1, direction)
    at_low = (low - origin) * inverse_direction
    at_high = (high - origin) * inverse_direction
    if_parallel = _whole_or_empty((low <= origin) & (origin <= high))
    if_crossing = Span(earlier(at_low, at_high), later(at_low, at_high))
    return Span(*vectors.select(is_parallel, if_parallel, if_crossing))


def plane(origin: Vec, direction: Vec, size: Vec) -> jax.Array:
    """Casts a ray at a plane, which is infinite and can be hit only from the front."""
    is_facing = direction[2] < -_PARALLEL
    t = origin[2] / jnp.where(is_facing, -direction[2], 1)
    return jnp.where(is_facing & (t >= 0), t, MISS)


def box(origin: Vec, direction: Vec, size: Vec) -> jax.Array:
    """Casts a ray at a box, by the slab method (Kay and Kajiya, 1986)."""
    x, y, z = (slab(origin[i], direction[i], -size[i], size[i]) for i in range(3))
    return (x & y & z).distance()


def sphere(origin: Vec, direction: Vec, size: Vec) -> jax.Array:
    """Casts a ray at a sphere."""
    return _ball_span(origin, direction, size[0]).distance()


def ellipsoid(origin: Vec, direction: Vec, size: Vec) -> jax.Array:
    """Casts a ray at an ellipsoid, by scaling space so that it becomes the unit sphere."""
    scaled_origin = tuple(x / radius for x, radius in zip(origin, size, strict=True))
    scaled_direction = tuple(x / radius for x, radius in zip(direction, size, strict=True))
    return _ball_span(scaled_origin, scaled_direction, 1.0).distance()


def cylinder(origin: Vec, direction: Vec, size: Vec) -> jax.Array:
    """Casts a ray at a cylinder."""
    return _cylinder_span(origin, direction, size).distance()


def capsule(origin: Vec, direction: Vec, size: Vec) -> jax.Array:
    """Casts a ray at a capsule: the union of a cylinder and a ball at each of its ends."""
    shaft = _cylinder_span(origin, direction, size)
    enter, leave = vectors.select(shaft.enter <= shaft.leave, shaft, (MISS, -MISS))
    for end in (-size[1], size[1]):
        cap = _ball_span((*origin[:2], origin[2] - end), direction, size[0])
        enter = earlier(enter, cap.enter)
        leave = later(leave, cap.leave)
    return Span(enter, leave).distance()


RAY_CASTS: dict[str, RayCast] = {
    "plane": plane,
    "box": box,
    "sphere": sphere,
    "ellipsoid": ellipsoid,
    "cylinder": cylinder,
    "capsule": capsule,
}
"""The function for each geom type, by its name in MJCF."""


def _whole_or_empty(is_inside: Part) -> Span:
    """Returns the span of a line that never crosses the surface: all of it, or none."""
    return Span(jnp.where(is_inside, -MISS, MISS), jnp.where(is_inside, MISS, -MISS))


def _ball_span(origin: Vec, direction: Vec, radius: Part) -> Span:
    """Returns the span within a ball, or in two dimensions a disk, that is centered on zero.

    It works from the line's closest point to the center. Unlike the quadratic formula, that loses
    no digits when the origin is far away (Haines, Günther and Akenine-Möller, 2019).
    """
    speed_squared = vectors.dot(direction, direction)
    is_parallel = jnp.asarray(speed_squared < _PARALLEL**2)  # along the axis of a disk
    speed_squared = jnp.where(is_parallel, 1, speed_squared)
    t_closest = -vectors.dot(origin, direction) / speed_squared
    closest = vectors.add(origin, vectors.scale(t_closest, direction))
    half_chord_squared = radius**2 - vectors.dot(closest, closest)
    crosses = (half_chord_squared > 0) & ~is_parallel
    half_span = jnp.sqrt(jnp.where(crosses, half_chord_squared, 1) / speed_squared)
    otherwise = _whole_or_empty(is_parallel & (half_chord_squared >= 0))
    if_crossing = Span(t_closest - half_span, t_closest + half_span)
    return Span(*vectors.select(crosses, if_crossing, otherwise))


def _cylinder_span(origin: Vec, direction: Vec, size: Vec) -> Span:
    within_radius = _ball_span(origin[:2], direction[:2], size[0])
    between_ends = slab(origin[2], direction[2], -size[1], size[1])
    return within_radius & between_ends
