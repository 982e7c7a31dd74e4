"""The signed distances between cores that have a closed form.

The cores of spheres and capsules are points and segments, as in `support.py`. Every function is
differentiated as it is written. Where the direction between two cores is not defined, it takes one
along which they part, so the derivative is a one-sided one.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp

from mjxutils._src.collision.placed import Placed
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import clamp, materialize, stop_gradient
from mjxutils._src.math.vectors import Part, Vec

# Cores that are closer than this many roundings of their size have no direction between them.
_ROUNDINGS = 100


class Separation(NamedTuple):
    """How two shapes are apart. The second one's nearest point is `point + distance * normal`.

    Attributes:
        distance: Negative if they overlap.
        normal: The direction in which moving the second shape adds most to the distance.
        point: The first shape's nearest point.
    """

    distance: Part
    normal: Vec
    point: Vec

    def swapped(self) -> "Separation":
        """Returns the separation of the second shape from the first."""
        other = vectors.add(self.point, vectors.scale(self.distance, self.normal))
        return Separation(self.distance, vectors.scale(-1, self.normal), other)

    def to_world(self, frame: Placed) -> "Separation":
        """Converts a separation that is given in a geom's frame."""
        return Separation(self.distance, frame.to_world(self.normal), frame.world_point(self.point))


class Segment(NamedTuple):
    """The points `center + t * half` for `t` from -1 to 1."""

    center: Vec
    half: Vec

    @classmethod
    def of_capsule(cls, capsule: Placed) -> "Segment":
        return cls(capsule.pos, vectors.scale(capsule.size[1], capsule.axes[2]))

    def in_frame_of(self, geom: Placed) -> "Segment":
        return Segment(geom.local_point(self.center), geom.to_local(self.half))

    def at(self, t: Part) -> Vec:
        return vectors.add(self.center, vectors.scale(t, self.half))

    def nearest_to(self, point: Vec) -> Vec:
        square = vectors.dot(self.half, self.half)
        along = vectors.dot(vectors.sub(point, self.center), self.half)
        return self.at(clamp(along / jnp.where(square > 0, square, 1), -1, 1))

    def nearest_points(self, other: "Segment") -> tuple[Vec, Vec]:
        """Returns the point of each segment that is nearest to the other."""
        normal = vectors.cross(self.half, other.half)
        moment = vectors.cross(vectors.sub(other.center, self.center), other.half)
        squares = vectors.dot(self.half, self.half) * vectors.dot(other.half, other.half)
        t = _crossing(vectors.dot(moment, normal), vectors.dot(normal, normal), squares, 0)
        on_other = other.nearest_to(self.at(t))
        return self.nearest_to(on_other), on_other


def _crossing(numerator: Part, denominator: Part, largest: Part, if_parallel: Part) -> jax.Array:
    """Returns where a segment passes a line or a face: a ratio, clamped to the segment.

    The denominator is `largest` times the squared sine of their angle. When they are nearly
    parallel, the ratio's derivative would only magnify rounding errors, so it is left out.
    """
    eps = jnp.finfo(denominator.dtype).eps
    is_parallel = denominator <= eps**2 * largest
    is_nearly_parallel = denominator <= eps**0.5 * largest
    exact = jnp.where(is_parallel, if_parallel, numerator / jnp.where(is_parallel, 1, denominator))
    smooth = numerator / jnp.where(is_nearly_parallel, 1, denominator)
    return clamp(jnp.where(is_nearly_parallel, stop_gradient(exact), smooth), -1, 1)


def direction_or(fallback: Vec, vec: Vec, size: Part) -> Vec:
    """Normalizes a vector, unless it is too short beside `size` to have a direction."""
    square = vectors.dot(vec, vec)
    is_short = square <= (_ROUNDINGS * jnp.finfo(square.dtype).eps * size) ** 2
    unit = vectors.scale(jax.lax.rsqrt(jnp.where(is_short, 1, square)), vec)
    return vectors.select(is_short, fallback, unit)


def between_points(first: Vec, second: Vec, fallback: Vec, size: Part) -> Separation:
    """Returns the separation of two points. If they coincide, its normal is `fallback`."""
    offset = vectors.sub(second, first)
    normal = direction_or(fallback, offset, size)
    return Separation(vectors.dot(normal, offset), normal, first)


def sphere_sphere(a: Placed, b: Placed) -> Separation:
    return between_points(a.pos, b.pos, (0, 0, 1), a.size[0])


def sphere_capsule(a: Placed, b: Placed) -> Separation:
    nearest = Segment.of_capsule(b).nearest_to(a.pos)
    return between_points(a.pos, nearest, b.axes[0], b.size[1])


def capsule_capsule(a: Placed, b: Placed) -> Separation:
    points = materialize(Segment.of_capsule(a).nearest_points(Segment.of_capsule(b)))
    across = direction_or(a.axes[0], vectors.cross(a.axes[2], b.axes[2]), 1)
    return between_points(*points, across, a.size[1] + b.size[1])


def sphere_box(a: Placed, b: Placed) -> Separation:
    center = b.local_point(a.pos)
    distance, outward = _from_box(center, b.size)
    return Separation(distance, b.to_world(vectors.scale(-1, outward)), a.pos)


def sphere_cylinder(a: Placed, b: Placed) -> Separation:
    """In the plane through its axis and the point, a cylinder is a rectangle."""
    x, y, z = b.local_point(a.pos)
    radial = direction_or((1, 0), (x, y), b.size[0])
    distance, (sideways, up) = _from_box((vectors.dot(radial, (x, y)), z), b.size[:2])
    sideways = jnp.abs(sideways)
    inward = vectors.scale(-1, (*vectors.scale(sideways, radial), up))
    return Separation(distance, b.to_world(inward), a.pos)


def _from_box(point: Vec, size: Vec) -> tuple[Part, Vec]:
    """Returns a point's signed distance from a box of any dimension, and its gradient."""
    signs = tuple(map(_sign, point))
    excesses = vectors.sub(vectors.product(signs, point), size)
    faces = [tuple(int(i == j) for j in range(len(size))) for i in range(len(size))]
    _, nearest_face = _largest(list(zip(excesses, faces, strict=True)))
    outside = tuple(jnp.where(x > 0, x, 0) for x in excesses)
    outward = direction_or(nearest_face, outside, size[0])
    return vectors.dot(outward, excesses), vectors.product(signs, outward)


def capsule_box(a: Placed, b: Placed) -> Separation:
    """An axis that is in the box is first moved out of it, the shortest way."""
    axis = materialize(Segment.of_capsule(a).in_frame_of(b))
    gap, way_out = materialize(_separating_axis(axis, b.size))
    size = b.size[0] + b.size[1] + b.size[2]
    is_inside = gap < _ROUNDINGS * jnp.finfo(gap.dtype).eps * size
    shift = vectors.scale(jnp.where(is_inside, size - gap, 0), way_out)
    moved = materialize(axis._replace(center=vectors.add(axis.center, shift)))
    t = materialize(_nearest_to_box(moved, b.size))
    distance, outward = _from_box(moved.at(t), b.size)
    inward = vectors.scale(-1, vectors.select(is_inside, way_out, outward))
    return Separation(jnp.where(is_inside, gap, distance), inward, axis.at(t)).to_world(b)


def _separating_axis(segment: Segment, size: Vec) -> tuple[Part, Vec]:
    """Returns the widest gap between a box and a segment, and its direction from the box.

    By the separating axis theorem, an overlap is least along a face's normal, or across the segment
    and an edge.
    """
    x, y, z = segment.half
    zero, one = jnp.zeros_like(x), jnp.ones_like(x)
    faces = [(one, zero, zero), (zero, one, zero), (zero, zero, one)]
    length = jnp.abs(x) + jnp.abs(y) + jnp.abs(z)
    across = [(zero, z, -y), (-z, zero, x), (y, -x, zero)]
    gaps = []
    for direction in [*faces, *(direction_or(faces[0], vec, length) for vec in across)]:
        center = vectors.dot(direction, segment.center)
        reach = vectors.dot(tuple(map(jnp.abs, direction)), size)
        reach += jnp.abs(vectors.dot(direction, segment.half))
        gaps.append((_sign(center) * center - reach, vectors.scale(_sign(center), direction)))
    return _largest(gaps)


def _nearest_to_box(segment: Segment, size: Vec) -> jax.Array:
    """Returns the `t` at which a segment that misses a box is nearest to it.

    The squared distance is convex in `t`, and quadratic between the points at which the segment
    crosses the planes of the faces. Those points bracket its minimum.
    """
    fixed, fixed_size = stop_gradient((segment, size))

    def is_approaching(t: jax.Array) -> jax.Array:
        outside = tuple(x - clamp(x, -r, r) for x, r in zip(fixed.at(t), fixed_size, strict=True))
        return vectors.dot(outside, fixed.half) < 0

    high = jnp.ones_like(fixed.center[0])
    low = -high
    for center, half, extent in zip(*fixed, fixed_size, strict=True):
        for plane in (-extent, extent):
            t = clamp((plane - center) / jnp.where(half == 0, 1, half), -1, 1)
            is_before = is_approaching(t)
            low = jnp.where(is_before, jnp.maximum(low, t), low)
            high = jnp.where(is_before, high, jnp.minimum(high, t))
    low, high = materialize((low, high))

    middle = fixed.at((low + high) / 2)
    planes = tuple(_sign(x) * extent for x, extent in zip(middle, size, strict=True))
    approach = tuple(
        jnp.where(jnp.abs(x) > extent, half, 0)
        for x, extent, half in zip(middle, size, segment.half, strict=True)
    )
    numerator = vectors.dot(approach, vectors.sub(planes, segment.center))
    square = vectors.dot(segment.half, segment.half)
    t = _crossing(numerator, vectors.dot(approach, approach), square, low)
    # A segment that lies almost along a face is nearest where it leaves that face.
    return jnp.where((t < low) | (t > high), clamp(t, low, high), t)


def _sign(x: Part) -> jax.Array:
    """The sign, which is 1 at zero."""
    return jnp.where(x < 0, -1, jnp.ones_like(x))


def _largest(candidates: Sequence[tuple[Part, Vec]]) -> tuple[Part, Vec]:
    """Returns the first of some values and vectors whose value is the largest."""

    def larger(a: tuple[Part, Vec], b: tuple[Part, Vec]) -> tuple[Part, Vec]:
        return jnp.where(b[0] > a[0], b[0], a[0]), vectors.select(b[0] > a[0], b[1], a[1])

    return functools.reduce(larger, candidates)


CLOSED_FORMS: dict[tuple[str, str], Callable[[Placed, Placed], Separation]] = {
    ("sphere", "sphere"): sphere_sphere,
    ("sphere", "capsule"): sphere_capsule,
    ("sphere", "cylinder"): sphere_cylinder,
    ("sphere", "box"): sphere_box,
    ("capsule", "capsule"): capsule_capsule,
    ("capsule", "box"): capsule_box,
}
"""By the geoms' types, in MuJoCo's order."""
