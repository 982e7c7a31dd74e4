"""Colliders in closed form, for the pairs on which MJX's differ from the C engine's.

Each gives the true signed distance however far apart the geoms are, so margins work. Each is for
one pair of geoms, and is plain arithmetic without branches, sorting or indexing by values.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.compat.mjx_private import Contacts, Geom
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import clamp, direction_and_length
from mjxutils._src.math.vectors import Vec

# Added to the distance of a slot that holds no contact, to put it beyond any margin.
OUT_OF_REACH = 1.0

# Centers that are nearer than this, relative to their radii, have a direction of rounding noise.
_COINCIDENT_IN_EPSILONS = 32


class _Surface(NamedTuple):
    """A point's signed distance from a solid, and the outward normal where the solid is nearest."""

    distance: jax.Array
    normal: jax.Array


class _Segment(NamedTuple):
    """A capsule's axis in a box's frame: `center + t * direction`, for `|t| <= half_length`."""

    center: jax.Array
    direction: jax.Array
    half_length: jax.Array

    def at(self, t: jax.Array) -> jax.Array:
        """Returns a point for each entry of `t`."""
        if t.ndim:
            return jax.vmap(self.at)(t)
        return self.center + t * self.direction


def contact_frame(normal: Vec) -> jax.Array:
    """Returns the frame that `mju_makeFrame` makes of a unit normal."""
    is_far_from_y = jnp.abs(normal[1]) < 0.5
    y = is_far_from_y.astype(normal[1].dtype)
    return _frame_along(normal, (0 * y, y, 1 - y))


def plane_capsule(plane: Geom, capsule: Geom) -> Contacts:
    """Returns a contact at each end of the capsule. The first tangent follows its axis."""
    normal, axis = vectors.split(plane.mat[:, 2]), vectors.split(capsule.mat[:, 2])
    radius, half_length = capsule.size[0], capsule.size[1]

    # The axis of a capsule that stands on the plane gives no tangent. C then takes the x axis.
    sideways = vectors.cross(normal, axis)
    is_standing = vectors.dot(sideways, sideways) < jnp.finfo(radius.dtype).eps
    x = (jnp.abs(normal[0]) < 0.9).astype(radius.dtype)
    frame = _frame_along(normal, vectors.select(is_standing, (x, 1 - x, 0 * x), axis))

    to_ends = jnp.stack([half_length, -half_length])
    ends = tuple(c + to_ends * a for c, a in zip(vectors.split(capsule.pos), axis, strict=True))
    dist = vectors.dot(vectors.sub(ends, vectors.split(plane.pos)), normal) - radius
    pos = vectors.sub(ends, vectors.scale(radius + dist / 2, normal))
    return Contacts(dist, vectors.stack(pos), jnp.broadcast_to(frame, (2, 3, 3)))


def plane_box(plane: Geom, box: Geom) -> Contacts:
    """Returns a contact at the lower end of each of the box's four diagonals."""
    normal = vectors.split(plane.mat[:, 2])
    x, y, z = (vectors.scale(box.size[i], vectors.split(box.mat[:, i])) for i in range(3))
    x_signs, y_signs = np.array([[-1, 1, -1, 1], [-1, -1, 1, 1]], box.size.dtype)
    diagonals = vectors.sub(vectors.add(vectors.scale(x_signs, x), vectors.scale(y_signs, y)), z)
    to_corners = vectors.scale(-_side_of(vectors.dot(diagonals, normal)), diagonals)
    return _plane_contacts(plane, box, to_corners)


def plane_cylinder(plane: Geom, cylinder: Geom) -> Contacts:
    """Returns the deepest three of C's four contacts, for which there are only three slots.

    C's are an equilateral triangle on the lower rim, from its lowest point, and the lowest point
    of the upper rim.
    """
    normal = vectors.split(plane.mat[:, 2])
    x, y, z = (vectors.split(cylinder.mat[:, i]) for i in range(3))
    radius, half_length = cylinder.size[0], cylinder.size[1]
    down = -_side_of(vectors.dot(normal, z))
    to_lower_end = vectors.scale(down * half_length, z)
    cos, sin = vectors.normalize((-vectors.dot(normal, x), -vectors.dot(normal, y)))

    def on_rim(x_part: jax.Array, y_part: jax.Array) -> Vec:
        return vectors.add(vectors.scale(radius * x_part, x), vectors.scale(radius * y_part, y))

    to_lowest = on_rim(cos, sin)
    sideways = vectors.scale(down * 3**0.5 / 2, on_rim(sin, -cos))
    opposite = vectors.sub(to_lower_end, vectors.scale(0.5, to_lowest))
    left, right = vectors.add(opposite, sideways), vectors.sub(opposite, sideways)
    upper = vectors.sub(to_lowest, to_lower_end)
    second = vectors.select(vectors.dot(vectors.sub(upper, left), normal) < 0, upper, left)
    offsets = zip(vectors.add(to_lower_end, to_lowest), second, right, strict=True)
    return _plane_contacts(plane, cylinder, tuple(jnp.stack(parts) for parts in offsets))


def sphere_capsule(sphere: Geom, capsule: Geom) -> Contacts:
    """Returns the contact with the ball around the nearest point of the capsule's axis."""
    axis, half_length = vectors.split(capsule.mat[:, 2]), capsule.size[1]
    offset = vectors.split(sphere.pos - capsule.pos)
    along = clamp(vectors.dot(offset, axis), -half_length, half_length)
    between = vectors.sub(vectors.scale(along, axis), offset)
    return _two_balls_contact(sphere, capsule, vectors.split(sphere.pos), between)


def capsule_capsule(first: Geom, second: Geom) -> Contacts:
    """Returns the contact of the balls around the nearest points of the two axes.

    C gives parallel capsules two contacts. There is only one slot, so it goes midway between them.
    """
    axis1, axis2 = vectors.split(first.mat[:, 2]), vectors.split(second.mat[:, 2])
    end1, end2 = first.size[1], second.size[1]
    offset = vectors.split(second.pos - first.pos)
    cosine = vectors.dot(axis1, axis2)
    offset1, offset2 = vectors.dot(offset, axis1), vectors.dot(offset, axis2)

    # Cross products keep their digits at small angles, where `1 - cosine²` does not.
    across = vectors.cross(axis1, axis2)
    sine_squared = vectors.dot(across, across)
    is_parallel = sine_squared < jnp.finfo(end1.dtype).eps
    on_line = vectors.dot(vectors.cross(offset, axis2), across)
    on_line /= jnp.where(is_parallel, 1, sine_squared)
    mid_overlap = (clamp(offset1 - end2, -end1, end1) + clamp(offset1 + end2, -end1, end1)) / 2

    # From the point nearest to the other line, one projection each way finds the nearest pair.
    along1 = jnp.where(is_parallel, mid_overlap, clamp(on_line, -end1, end1))
    along2 = clamp(along1 * cosine - offset2, -end2, end2)
    along1 = clamp(along2 * cosine + offset1, -end1, end1)

    to_ball1, to_ball2 = vectors.scale(along1, axis1), vectors.scale(along2, axis2)
    between = vectors.sub(vectors.add(offset, to_ball2), to_ball1)
    center = vectors.add(vectors.split(first.pos), to_ball1)
    return _two_balls_contact(first, second, center, between)


def sphere_box(sphere: Geom, box: Geom) -> Contacts:
    """Returns the contact at the nearest point of the box's surface."""
    center = _to_local(box, sphere.pos - box.pos)
    return _ball_contact(center, sphere.size[0], box, _box_surface(center, box.size))


def sphere_cylinder(sphere: Geom, cylinder: Geom) -> Contacts:
    """Returns the contact at the nearest point of the cylinder's surface."""
    center = _to_local(cylinder, sphere.pos - cylinder.pos)
    return _ball_contact(center, sphere.size[0], cylinder, _cylinder_surface(center, cylinder.size))


def capsule_box(capsule: Geom, box: Geom) -> Contacts:
    """Returns the contact where the two are nearest, and a second one that stops them rocking.

    Both are contacts of a ball on the capsule's axis, at the places that C chooses. If the axis
    itself enters the box, they push it out through the face that needs the least movement.
    """
    center = _to_local(box, capsule.pos - box.pos)
    axis = _Segment(center, _to_local(box, capsule.mat[:, 2]), capsule.size[1])
    enter, leave = _slab_crossings(axis, box.size)

    nearest, sides = _nearest_to_box(axis, box.size, jnp.concatenate([enter, leave]))
    second, has_second = _second_support(axis, box.size, nearest, sides)
    points = axis.at(jnp.stack([nearest, second]))
    apart = points, jax.vmap(_box_surface, (0, None))(points, box.size)

    is_sunk = (jnp.abs(axis.at((enter.max() + leave.min()) / 2)) <= box.size).all()
    sunk = _sunk_in_box(axis, box.size, enter, leave)
    points, surfaces = jax.tree.map(lambda a, b: jnp.where(is_sunk, a, b), sunk, apart)

    contacts = jax.vmap(_ball_contact, (0, None, None, 0))(points, capsule.size[0], box, surfaces)
    is_used = np.array([True, False]) | has_second | is_sunk
    unused = jnp.abs(contacts.dist) + OUT_OF_REACH
    return contacts._replace(dist=jnp.where(is_used, contacts.dist, unused))


def _slab_crossings(axis: _Segment, size: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Returns the `t` at which a segment enters and leaves the space between each pair of faces."""
    is_parallel = jnp.abs(axis.direction) < jnp.finfo(size.dtype).eps
    rate = jnp.where(is_parallel, 1, axis.direction)
    middle, half_width = -axis.center / rate, size / jnp.abs(rate)
    end = axis.half_length
    enter = jnp.where(is_parallel, -end, clamp(middle - half_width, -end, end))
    leave = jnp.where(is_parallel, end, clamp(middle + half_width, -end, end))
    return enter, leave


def _nearest_to_box(
    axis: _Segment, size: jax.Array, crossings: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Returns the `t` of a segment's point that is nearest to a box, and the box's feature there.

    The feature is given for each coordinate as -1 or 1 beyond a face, and 0 between the two. One
    entry that is not zero means a face, two an edge, and three a vertex.

    The squared distance is convex in `t`, and quadratic between the crossings of the faces' planes.
    So its derivative at the crossings tells which piece has the minimum.
    """
    end = axis.half_length

    def derivative(t: jax.Array) -> jax.Array:
        point = axis.at(t)
        return jnp.sum(axis.direction * (point - clamp(point, -size, size)))

    knots = jnp.concatenate([crossings, jnp.stack([-end, end])])
    is_falling = jax.vmap(derivative)(knots) < 0
    low = jnp.where(is_falling, knots, -end).max()
    high = jnp.where(is_falling, end, knots).min()

    middle = axis.at((low + high) / 2)
    sides = jnp.where(jnp.abs(middle) > size, jnp.sign(middle), 0)
    approach = jnp.where(sides == 0, 0, axis.direction)
    curvature = jnp.sum(approach * approach)
    derivative_at_zero = jnp.sum(approach * (axis.center - sides * size))
    is_flat = curvature < jnp.finfo(size.dtype).eps
    minimum = clamp(-derivative_at_zero / jnp.where(is_flat, 1, curvature), low, high)
    return jnp.where(is_flat, jnp.where(derivative_at_zero < 0, high, low), minimum), sides


def _second_support(
    axis: _Segment, size: jax.Array, nearest: jax.Array, sides: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Returns the `t` of a second contact, and whether there is one.

    It lies as far from the nearest point as the segment runs alongside the box. There is none if
    the segment points at an edge or a vertex.
    """
    eps = jnp.finfo(size.dtype).eps
    on_box = jnp.where(sides == 0, axis.at(nearest), sides * size)
    outward = sides * axis.direction

    def run(way: int) -> jax.Array:
        """Returns how far one can go toward an end, before passing the far side of the box."""
        heading = way * axis.direction
        is_limited = (way * outward <= 0) & (jnp.abs(heading) > eps)
        room = (size - jnp.sign(heading) * on_box) / jnp.where(is_limited, jnp.abs(heading), 1)
        to_end = axis.half_length - way * nearest
        return jnp.where(is_limited & (room < to_end), room, to_end).min()

    forward, backward = run(1), run(-1)
    # Alongside a face or an edge, there is room only one way. Across an edge or a vertex, take the
    # way that leads mostly over the box.
    is_alongside = (jnp.abs(sides).sum() < 2) | (jnp.sum(outward * outward) < eps)
    leads_over_box = jnp.sum(outward * jnp.abs(outward)) < 0
    goes_forward = jnp.where(is_alongside, forward > backward, leads_over_box)
    is_across = ((sides != 0) & (outward < eps)).any() & ((sides != 0) & (outward > -eps)).any()
    is_at_end = jnp.abs(nearest) == axis.half_length
    second = nearest + jnp.where(goes_forward, forward, -backward)
    return second, is_alongside | is_across | ~is_at_end


def _sunk_in_box(
    axis: _Segment, size: jax.Array, enter: jax.Array, leave: jax.Array
) -> tuple[jax.Array, _Surface]:
    """Returns the two ends of a segment's part under or over a face, and their distances to it.

    The face is the one that the segment is least deep under. The deeper end comes first.
    """
    # For each pair of faces, the segment is cut to the space between the other two pairs.
    start = jnp.maximum(jnp.roll(enter, 1), jnp.roll(enter, 2))
    stop = jnp.minimum(jnp.roll(leave, 1), jnp.roll(leave, 2))
    side = _side_of(axis.center + (start + stop) / 2 * axis.direction)
    is_rising = side * axis.direction >= 0
    deeper, shallower = jnp.where(is_rising, start, stop), jnp.where(is_rising, stop, start)
    is_face = first_largest(side * (axis.center + deeper * axis.direction) - size)

    points = axis.at(jnp.where(is_face[None], jnp.stack([deeper, shallower]), 0).sum(axis=1))
    normals = jnp.stack([jnp.where(is_face, side, 0)] * 2)
    distances = jnp.sum(normals * points, axis=1) - jnp.where(is_face, size, 0).sum()
    return points, _Surface(distances, normals)


def _box_surface(point: jax.Array, size: jax.Array) -> _Surface:
    """Works in any number of dimensions. `size` has the half widths."""
    side = _side_of(point)
    excess = side * point - size
    is_outside = (excess > 0).any()
    direction, distance = direction_and_length(jnp.where(excess > 0, excess, 0))
    is_nearest_face = first_largest(excess)
    return _Surface(
        jnp.where(is_outside, distance, jnp.where(is_nearest_face, excess, 0).sum()),
        side * jnp.where(is_outside, direction, is_nearest_face.astype(size.dtype)),
    )


def _cylinder_surface(point: jax.Array, size: jax.Array) -> _Surface:
    """A cylinder is a rectangle in the plane through its axis and the point."""
    radial = vectors.stack(vectors.normalize(vectors.split(point[:2])))
    in_plane = jnp.stack([jnp.sum(radial * point[:2]), point[2]])
    distance, normal = _box_surface(in_plane, size[:2])
    return _Surface(distance, jnp.concatenate([normal[0] * radial, normal[1:]]))


def _ball_contact(center: jax.Array, radius: jax.Array, solid: Geom, surface: _Surface) -> Contacts:
    """Returns the contact of a ball with a solid, in whose frame `center` and `surface` are."""
    midway = center - (surface.distance + radius) / 2 * surface.normal
    frame = contact_frame(vectors.split(_to_world(solid, -surface.normal)))
    return Contacts(surface.distance - radius, solid.pos + _to_world(solid, midway), frame)


def _plane_contacts(plane: Geom, geom: Geom, offsets: Vec) -> Contacts:
    """Returns the contacts of some points, which are given as offsets from a geom's center."""
    normal = vectors.split(plane.mat[:, 2])
    points = vectors.add(vectors.split(geom.pos), offsets)
    dist = vectors.dot(vectors.sub(points, vectors.split(plane.pos)), normal)
    pos = vectors.stack(vectors.sub(points, vectors.scale(dist / 2, normal)))
    return Contacts(dist, pos, jnp.broadcast_to(contact_frame(normal), (len(dist), 3, 3)))


def _two_balls_contact(first: Geom, second: Geom, center: Vec, between: Vec) -> Contacts:
    """Returns the contact of a ball at `center` with one that is `between` further on.

    The balls have the radii of the two geoms. If their centers coincide, as they do where two
    capsules cross in a plane, the normal is at right angles to both geoms' axes.
    """
    radius1, radius2 = first.size[0], second.size[0]
    rounding = _COINCIDENT_IN_EPSILONS * jnp.finfo(radius1.dtype).eps * (radius1 + radius2)
    is_coincident = vectors.dot(between, between) < rounding * rounding
    across = vectors.cross(vectors.split(first.mat[:, 2]), vectors.split(second.mat[:, 2]))
    normal = vectors.normalize(vectors.select(is_coincident, across, between))
    dist = vectors.dot(normal, between) - radius1 - radius2
    pos = vectors.add(center, vectors.scale(radius1 + dist / 2, normal))
    return Contacts(dist, vectors.stack(pos), contact_frame(normal))


def _frame_along(normal: Vec, hint: Vec) -> jax.Array:
    """Returns the frame of a unit normal whose first tangent is nearest to `hint`."""
    tangent = vectors.normalize(vectors.cross(vectors.cross(normal, hint), normal))
    return jnp.stack([*normal, *tangent, *vectors.cross(normal, tangent)]).reshape(3, 3)


def _to_local(geom: Geom, vec: jax.Array) -> jax.Array:
    return jnp.sum(geom.mat * vec[:, None], axis=0)


def _to_world(geom: Geom, vec: jax.Array) -> jax.Array:
    return jnp.sum(geom.mat * vec[None], axis=1)


def _side_of(x: jax.Array) -> jax.Array:
    """Returns the sign, but -1 at zero."""
    return 2 * (x > 0).astype(x.dtype) - 1


def first_largest(values: jax.Array) -> jax.Array:
    """Returns a mask of the largest entry, or of the first of them."""
    ranks = np.arange(len(values), dtype=np.int32)
    return ranks == jnp.where(values == values.max(), ranks, len(values)).min()
