"""The distance between two convex cores that are apart, by Gilbert, Johnson and Keerthi (1988).

That distance is the one from zero to the cores' Minkowski difference: the set of all `a - b`. Each
iteration adds the difference's farthest point toward zero to a triangle of such points, and keeps
the triangle that comes nearest. Arrays have one entry for each pair, and there are no branches.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from mjxutils._src.collision.hull_tree import HullTrees
from mjxutils._src.collision.support import Cores
from mjxutils._src.compat.shard_map import while_loop
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import clamp, materialize
from mjxutils._src.math.vectors import Part, Vec

Hulls = tuple[HullTrees | None, HullTrees | None]
"""The meshes among the first cores of some pairs, and among the second."""

# The search ends when the distance is known to within this many roundings of the pair's size.
_ROUNDINGS = 4
# Rounding may keep the bounds apart. It ends after so many iterations that came no nearer.
_MAX_STALLS = 2


class Vertex(NamedTuple):
    """A point of the Minkowski difference, and the points of the unit shapes that it comes from."""

    point: Vec
    first: Vec
    second: Vec


class ConvexPairs(NamedTuple):
    """Pairs of cores, each in the frame of its first one.

    Attributes:
        first: The first cores.
        second: The second cores.
        pos: The second one's center.
        rows: The rows of its rotation matrix.
        size: About how large the two are, which sets the tolerances.
    """

    first: Cores
    second: Cores
    pos: Vec
    rows: tuple[Vec, ...]
    size: Part

    def in_second(self, direction: Vec) -> Vec:
        """Returns a direction in the second core's axes."""
        return tuple(vectors.dot(column, direction) for column in zip(*self.rows, strict=True))

    def difference(self, first: Vec, second: Vec) -> Vec:
        """Returns `a - b`, from a point of each unit shape."""
        local = self.second.point(second)
        turned = tuple(vectors.dot(row, local) for row in self.rows)
        return vectors.sub(self.first.point(first), vectors.add(self.pos, turned))

    def support(self, direction: Vec, hulls: Hulls) -> Vertex:
        """Returns the point of the Minkowski difference that lies farthest in a direction."""
        first = self.first.unit_support(direction, hulls[0])
        second = self.second.unit_support(self.in_second(vectors.scale(-1, direction)), hulls[1])
        first, second = materialize((first, second))
        return Vertex(materialize(self.difference(first, second)), first, second)


class Simplex(NamedTuple):
    """A triangle in the Minkowski difference, and its point that is nearest to zero.

    Attributes:
        vertices: Its corners, from the newest to the oldest. Some may coincide.
        weights: The barycentric coordinates of that point, without the newest corner's.
        normal: The direction from that point to zero, and so from the first core to the second.
        distance: The point's distance from zero. It is zero once the cores are known to overlap.
    """

    vertices: tuple[Vertex, ...]
    weights: Vec
    normal: Vec
    distance: jax.Array


class State(NamedTuple):
    simplex: Simplex
    is_active: jax.Array
    stalls: jax.Array


def nearest_simplex(pairs: ConvexPairs, hulls: Hulls, guess: Vec) -> Simplex:
    """Runs the search for all pairs, from a guess of the normal."""
    search = while_loop(
        lambda search: search.is_active.any(),
        lambda search: iterate(pairs, hulls, search),
        start(pairs, hulls, guess),
    )
    return search.simplex


def start(pairs: ConvexPairs, hulls: Hulls, guess: Vec) -> State:
    vertex = pairs.support(guess, hulls)
    normal, distance = _toward_zero(vertex.point)
    zero = jnp.zeros_like(distance)
    simplex = Simplex((vertex,) * 3, (zero, zero), normal, distance)
    return State(simplex, distance > 0, jnp.zeros_like(distance, jnp.int32))


def iterate(pairs: ConvexPairs, hulls: Hulls, search: State) -> State:
    old = search.simplex
    vertex = pairs.support(old.normal, hulls)
    lower_bound = -vectors.dot(old.normal, vertex.point)
    tolerance = _ROUNDINGS * jnp.finfo(lower_bound.dtype).eps * pairs.size
    nearest, encloses_zero = materialize(_nearest_around(vertex, old.vertices))
    normal, distance = _toward_zero(nearest.point)
    distance = jnp.where(encloses_zero & (lower_bound <= 0), 0, distance)

    # A vertex that gains less than a rounding may still lead on to one that gains much.
    advances = search.is_active & (old.distance - lower_bound > tolerance)
    advances &= distance < old.distance + tolerance
    normal, distance, advances = materialize((normal, distance, advances))
    stalls = search.stalls + (distance >= old.distance).astype(jnp.int32)
    kept = (
        vectors.where(nearest.dropped == 0, old.vertices[1], old.vertices[0]),
        vectors.where(nearest.dropped == 2, old.vertices[1], old.vertices[2]),
    )
    simplex = vectors.where(
        advances, Simplex((vertex, *kept), nearest.weights, normal, distance), old
    )
    is_active = advances & (distance > tolerance) & (stalls <= _MAX_STALLS)
    return State(simplex, is_active, stalls)


def _toward_zero(point: Vec) -> tuple[Vec, jax.Array]:
    """Returns the direction from a point to zero, and its distance. At zero, it is z."""
    distance = materialize(jnp.sqrt(vectors.dot(point, point)))
    factor = materialize(-1 / jnp.where(distance > 0, distance, 1))
    return vectors.select(distance > 0, vectors.scale(factor, point), (0, 0, 1)), distance


class _Candidate(NamedTuple):
    """A point of a triangle that has the new vertex and two of the old ones."""

    square: jax.Array  # its squared length, or infinity if it is out of the running
    point: Vec
    dropped: Part  # the old vertex that is not in the triangle
    weights: Vec  # those of the two others


def _nearest_around(new: Vertex, old: tuple[Vertex, ...]) -> tuple[_Candidate, jax.Array]:
    """Returns the nearest point on the faces and edges of a tetrahedron that meet at a new vertex.

    Also returns whether zero is inside the tetrahedron.
    """
    apex = new.point
    eps = jnp.finfo(apex[0].dtype).eps
    edges = [vectors.sub(vertex.point, apex) for vertex in old]
    lengths = [vectors.dot(edge, edge) for edge in edges]
    moments = [vectors.cross(apex, edge) for edge in edges]

    candidates = []
    heights = []
    is_on_face = []
    for dropped, (i, j) in enumerate([(1, 2), (0, 2), (0, 1)]):
        normal = materialize(vectors.cross(edges[i], edges[j]))
        area = vectors.dot(normal, normal)
        has_area = area > (_ROUNDINGS * eps) ** 2 * lengths[i] * lengths[j]
        inverse = materialize(1 / jnp.where(has_area, area, 1))
        u = jnp.where(has_area, -vectors.dot(moments[j], normal) * inverse, -1)
        v = vectors.dot(moments[i], normal) * inverse
        u, v, height = materialize((u, v, vectors.dot(apex, normal)))
        heights.append(height)
        is_on_face.append((u >= 0) & (v >= 0) & (u + v <= 1))
        square = materialize(jnp.where(is_on_face[-1], height * height * inverse, jnp.inf))
        face = _Candidate(square, vectors.scale(height * inverse, normal), dropped, (u, v))
        candidates.append(face)

    for i, (edge, length) in enumerate(zip(edges, lengths, strict=True)):
        t = materialize(clamp(-vectors.dot(apex, edge) / jnp.where(length > 0, length, 1), 0, 1))
        point = vectors.add(apex, vectors.scale(t, edge))
        # A face's own point is nearer than those of its edges, even if rounding says otherwise.
        is_outdone = is_on_face[i - 1] | is_on_face[i - 2]
        square = materialize(jnp.where(is_outdone, jnp.inf, vectors.dot(point, point)))
        weights = (0 * t, t) if i else (t, 0 * t)
        candidates.append(_Candidate(square, point, 1 if i == 2 else 2, weights))

    nearest = candidates[0]
    for candidate in candidates[1:]:
        nearest = vectors.where(candidate.square < nearest.square, candidate, nearest)

    # Zero is inside if it is on the same side of each face as the vertex that the face lacks.
    volume = vectors.dot(edges[2], normal)
    a, b, c = heights[0] * volume, -heights[1] * volume, heights[2] * volume
    return nearest, (a < 0) & (b < 0) & (c < 0) & (a + b + c >= -volume * volume)
