"""Ray casts against planes, spheres, capsules, ellipsoids, cylinders and boxes.

A ray is `origin + t * direction`, in the shape's frame, and `size` is the shape's `geom_size`. Each
solid's function returns the `Span` of `t` that lies within it.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import clamp
from mjxutils._src.math.vectors import Part, Vec

MISS = 1e15
"""The distance of a ray that hits nothing. It is finite, so that no derivative is NaN."""

# A ray whose direction has a smaller component than this across a surface is parallel to it.
_PARALLEL = 1e-12


class Span(NamedTuple):
    """The values of `t` at which a line enters and leaves a convex solid.

    If the line misses the solid, `enter` is greater than `leave`.
    """

    enter: Part
    leave: Part

    def __and__(self, other: "Span") -> "Span":
        """Returns the span within the intersection of the two solids."""
        return Span(later(self.enter, other.enter), earlier(self.leave, other.leave))

    def entry(self) -> jax.Array:
        """Returns `enter`, which is negative from inside, or `MISS` if no part lies ahead."""
        return jnp.where((self.enter <= self.leave) & (self.leave >= 0), self.enter, MISS)

    def first_surface(self) -> jax.Array:
        """Returns `entry`, but from inside the way out, as `mj_ray` does."""
        entry = self.entry()
        return jnp.where(entry < 0, self.leave, entry)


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
    if_parallel = _whole_or_empty((low <= origin) & (origin <= high), at_low.dtype)
    if_crossing = Span(earlier(at_low, at_high), later(at_low, at_high))
    return Span(*vectors.select(is_parallel, if_parallel, if_crossing))


def plane(origin: Vec, direction: Vec) -> jax.Array:
    """Returns the distance to an infinite plane, or `MISS`. It can be hit only from the front."""
    is_facing = direction[2] < -_PARALLEL
    t = origin[2] / jnp.where(is_facing, -direction[2], 1)
    return jnp.where(is_facing & (t >= 0), t, MISS)


def box(origin: Vec, direction: Vec, size: Vec) -> Span:
    """Uses the slab method (Kay and Kajiya, 1986)."""
    x, y, z = (slab(origin[i], direction[i], -size[i], size[i]) for i in range(3))
    return x & y & z


def sphere(origin: Vec, direction: Vec, size: Vec) -> Span:
    return _ball_span(origin, direction, size[0])


def ellipsoid(origin: Vec, direction: Vec, size: Vec) -> Span:
    """Scales space so that the ellipsoid becomes the unit sphere."""
    return _ball_span(_divide(origin, size), _divide(direction, size), 1.0)


def cylinder(origin: Vec, direction: Vec, size: Vec) -> Span:
    within_radius = _ball_span(origin[:2], direction[:2], size[0])
    between_ends = slab(origin[2], direction[2], -size[1], size[1])
    return within_radius & between_ends


def capsule(origin: Vec, direction: Vec, size: Vec) -> Span:
    """A capsule is the union of a cylinder and a ball at each of its ends."""
    shaft = cylinder(origin, direction, size)
    enter, leave = vectors.select(shaft.enter <= shaft.leave, shaft, (MISS, -MISS))
    for end in (-size[1], size[1]):
        cap = _ball_span((*origin[:2], origin[2] - end), direction, size[0])
        enter = earlier(enter, cap.enter)
        leave = later(leave, cap.leave)
    return Span(enter, leave)


def box_outward(point: Vec, size: Vec) -> Vec:
    x, y, z = (jnp.abs(x) - half_width for x, half_width in zip(point, size, strict=True))
    side = vectors.select(x >= y, (point[0], 0, 0), (0, point[1], 0))
    return vectors.select(z > jnp.maximum(x, y), (0, 0, point[2]), side)


def _cylinder_outward(point: Vec, size: Vec) -> Vec:
    x, y, z = point
    is_on_end = jnp.abs(z) - size[1] > jnp.hypot(x, y) - size[0]
    return vectors.select(is_on_end, (0, 0, z), (x, y, 0))


def _capsule_outward(point: Vec, size: Vec) -> Vec:
    return *point[:2], point[2] - clamp(point[2], -size[1], size[1])


class Solid(NamedTuple):
    """What a ray needs to know of a convex primitive.

    Attributes:
        span: A function of `(origin, direction, size)`.
        outward: A function of `(point, size)`: a normal of any length, at a point on the surface.
        radius: A function of `size`: the radius of a ball that holds the solid.
    """

    span: Callable[[Vec, Vec, Vec], Span]
    outward: Callable[[Vec, Vec], Vec]
    radius: Callable[[Vec], Part]


SOLIDS = {
    "box": Solid(box, box_outward, lambda size: vectors.dot(size, size) ** 0.5),
    "sphere": Solid(sphere, lambda point, _: point, lambda size: size[0]),
    "ellipsoid": Solid(
        ellipsoid,
        lambda point, size: _divide(_divide(point, size), size),
        lambda size: later(size[0], later(size[1], size[2])),
    ),
    "cylinder": Solid(cylinder, _cylinder_outward, lambda size: jnp.hypot(size[0], size[1])),
    "capsule": Solid(capsule, _capsule_outward, lambda size: size[0] + size[1]),
}
"""The convex primitives, by their names in MJCF."""


def _divide(vec: Vec, size: Vec) -> Vec:
    return tuple(x / radius for x, radius in zip(vec, size, strict=True))


def _whole_or_empty(is_inside: Part, dtype: np.dtype) -> Span:
    """Returns the span of a line that never crosses the surface: all of it, or none."""
    far = jnp.asarray(MISS, dtype)
    return Span(jnp.where(is_inside, -far, far), jnp.where(is_inside, far, -far))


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
    otherwise = _whole_or_empty(is_parallel & (half_chord_squared >= 0), half_span.dtype)
    if_crossing = Span(t_closest - half_span, t_closest + half_span)
    return Span(*vectors.select(crosses, if_crossing, otherwise))
