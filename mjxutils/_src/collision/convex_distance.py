"""The separation of any two convex cores, with derivatives that do not pass through its search.

With the normal `n` and the nearest points `a` and `b` held in their shapes, the derivative of the
distance is `n · (ḃ - ȧ)`. Those of the normal and the points come from the implicit function
theorem, and cost nothing unless they are used: by `fromto`, `normal` or a second derivative.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from mjxutils._src.collision.closest_points import Separation
from mjxutils._src.collision.convex_search import search
from mjxutils._src.collision.gjk import ConvexPairs, Hulls, Simplex
from mjxutils._src.collision.placed import Placed
from mjxutils._src.collision.support import CYLINDER, Cores
from mjxutils._src.compat.custom_jvp import custom_jvp
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize, stop_gradient, with_derivative_of
from mjxutils._src.math.vectors import Part, Vec

# A point of a unit cylinder that is farther than this from its rim is on the flat of a cap.
_RIM_WIDTH = 1e-2


class _Witness(NamedTuple):
    """The normal, and the nearest point of each unit shape."""

    normal: Vec
    first: Vec
    second: Vec


def convex_separation(
    a: Placed, b: Placed, first: Cores, second: Cores, hulls: Hulls
) -> Separation:
    """Returns the separation of two cores."""
    columns = map(a.to_local, b.axes)
    size = stop_gradient(sum(vectors.add(a.size, b.size)))
    pairs = ConvexPairs(
        first, second, a.local_point(b.pos), tuple(zip(*columns, strict=True)), size
    )
    simplex = search(materialize(stop_gradient(pairs)), hulls)

    sides = _Side.of(simplex, stop_gradient(pairs))
    found = _Witness(simplex.normal, sides[0].nearest, sides[1].nearest)
    witness = jax.tree.map(with_derivative_of, found, _follow(pairs, simplex.normal, sides))
    distance = _with_envelope_derivative(simplex.distance, witness, pairs)
    return Separation(distance, witness.normal, first.point(witness.first)).to_world(a)


@custom_jvp
def _with_envelope_derivative(
    distance: jax.Array, witness: _Witness, pairs: ConvexPairs
) -> jax.Array:
    return distance


@_with_envelope_derivative.defjvp
def _envelope_jvp(primals: tuple, tangents: tuple) -> tuple[jax.Array, jax.Array]:
    _, witness, pairs = primals
    _, rate = jax.jvp(
        lambda pairs: pairs.difference(witness.first, witness.second), (pairs,), tangents[2:]
    )
    return _with_envelope_derivative(*primals), -vectors.dot(witness.normal, rate)


class _Side(NamedTuple):
    """How the nearest point of one unit shape can move.

    Attributes:
        nearest: The point.
        edges: Two vectors along the flat face or straight edge that it is on. They may be zero.
        curved: For x, y and z, 1 if that coordinate follows the normal over a curved surface.
    """

    nearest: Vec
    edges: tuple[Vec, ...]
    curved: Vec

    @classmethod
    def of(cls, simplex: Simplex, pairs: ConvexPairs) -> tuple["_Side", "_Side"]:
        _, firsts, seconds = zip(*simplex.vertices, strict=True)
        return (
            cls._of_corners(pairs.first, firsts, simplex.weights, simplex.normal),
            cls._of_corners(
                pairs.second, seconds, simplex.weights, pairs.in_second(simplex.normal)
            ),
        )

    @classmethod
    def _of_corners(
        cls, cores: Cores, corners: tuple[Vec, ...], weights: Vec, normal: Vec
    ) -> "_Side":
        nearest, *others = corners
        edges = [vectors.sub(other, nearest) for other in others]
        for weight, edge in zip(weights, edges, strict=True):
            nearest = vectors.add(nearest, vectors.scale(weight, edge))

        is_off_rim = vectors.dot(nearest[:2], nearest[:2]) < 1 - _RIM_WIDTH
        faces_cap = vectors.dot(normal[:2], normal[:2]) < jnp.finfo(normal[0].dtype).eps
        is_on_cap = (cores.kind == CYLINDER) & (is_off_rim | faces_cap)
        one = jnp.where(is_on_cap, 0, jnp.ones_like(normal[0]))
        curved = cores.where_round((one,) * 3, (0 * one,) * 3)
        flat_edges = tuple(
            tuple(
                jnp.where((weight > 0) & (c == 0), x, 0) for x, c in zip(edge, curved, strict=True)
            )
            for weight, edge in zip(weights, edges, strict=True)
        )
        return cls(nearest, flat_edges, curved)

    def moved(self, cores: Cores, direction: Vec, slides: Vec) -> Vec:
        """Returns the point after a slide along each edge, and for another outward direction."""
        point = self.nearest
        for slide, edge in zip(slides, self.edges, strict=True):
            point = vectors.add(point, vectors.scale(slide, edge))
        change = vectors.sub(cores.round_support(direction), point)
        return vectors.add(point, vectors.product(self.curved, change))


def _follow(pairs: ConvexPairs, normal: Vec, sides: tuple[_Side, _Side]) -> _Witness:
    """Returns the witness as a differentiable function of the pairs.

    There are four unknowns: two tilts of the normal, and a slide along each of the two edges. The
    line between the points must lie along the normal, and the normal must be square to each edge.
    """
    sideways = vectors.perpendicular(normal)
    tangents = sideways, vectors.cross(normal, sideways)

    def witness_at(unknowns: jax.Array) -> _Witness:
        tilted = normal
        for tilt, tangent in zip(unknowns[:2], tangents, strict=True):
            tilted = vectors.add(tilted, vectors.scale(tilt, tangent))
        tilted = vectors.normalize(tilted)
        opposite = pairs.in_second(vectors.scale(-1, tilted))
        slides = tuple(unknowns[2:])
        first = sides[0].moved(pairs.first, tilted, slides)
        return _Witness(tilted, first, sides[1].moved(pairs.second, opposite, slides))

    about_zero = pairs._replace(pos=vectors.ZERO)
    edges = list(map(about_zero.difference, sides[0].edges, sides[1].edges))
    are_edges = _are_independent(*stop_gradient(edges))

    def conditions(unknowns: jax.Array) -> jax.Array:
        witness = witness_at(unknowns)
        offset = pairs.difference(witness.first, witness.second)
        misalignment = vectors.cross(witness.normal, offset)
        edge_tilts = [
            jnp.where(is_edge, vectors.dot(witness.normal, edge), slide)
            for is_edge, edge, slide in zip(are_edges, edges, unknowns[2:], strict=True)
        ]
        return jnp.stack([*(vectors.dot(misalignment, x) for x in tangents), *edge_tilts])

    zeros = jnp.zeros_like(jnp.stack([normal[0]] * 4))
    return witness_at(jax.lax.custom_root(conditions, zeros, lambda _, x: x, _solve_each))


def _are_independent(first: Vec, second: Vec) -> tuple[Part, Part]:
    """Returns whether the first edge has a length, and whether the second adds a dimension."""
    across = vectors.cross(first, second)
    first_square, second_square = vectors.dot(first, first), vectors.dot(second, second)
    least_area = jnp.finfo(first_square.dtype).eps * first_square * second_square
    is_across = (vectors.dot(across, across) > least_area) | (first_square == 0)
    return first_square > 0, (second_square > 0) & is_across


def _solve_each(linear: Callable[[jax.Array], jax.Array], right: jax.Array) -> jax.Array:
    """Solves each pair's system. A singular one, as for a ball in the middle of a ball, gives 0."""
    identity = jnp.eye(len(right), dtype=right.dtype)
    columns = [linear(jnp.zeros_like(right) + unit[:, None]) for unit in identity]
    matrices = jnp.stack(columns).T
    determinants = jnp.linalg.det(stop_gradient(matrices))
    is_regular = (jnp.abs(determinants) > jnp.finfo(right.dtype).tiny ** 0.5)[:, None, None]
    inverses = jnp.where(
        is_regular, jnp.linalg.inv(jnp.where(is_regular, matrices, identity[None])), 0
    )
    return (inverses * right.T[:, None]).sum(axis=-1).T
