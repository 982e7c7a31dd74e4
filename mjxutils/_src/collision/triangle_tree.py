"""A bounding volume hierarchy over the triangles of meshes, and a ray's walk through it.

Each mesh has a complete binary tree, numbered as a heap: node `k` has the children `2k` and
`2k + 1`, and the last half of the nodes are triangles. So the next node follows from the bits of
the present one, and the walk needs no stack.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.collision import ray_mesh
from mjxutils._src.collision.ray_primitives import MISS
from mjxutils._src.collision.ray_search import Ray
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.vectors import Vec

_BOXES_PER_TRIANGLE = 4
_BOX_SLACK = 1e-5  # relative to the mesh's size, so that rounding lets no ray past a flat box


class TriangleTrees(NamedTuple):
    """The trees of some mesh geoms. Geoms with one mesh share a tree.

    The fields are arrays, or within a `RayLoop` its tables.

    Attributes:
        nodes: Nine numbers for each node: a triangle's corners, or the two corners of a box.
        firsts: For each geom, where its tree starts in `nodes`.
        first_leaves: For each geom, the number of its first triangle's node.
    """

    nodes: Any
    firsts: Any
    first_leaves: Any

    @classmethod
    def of(cls, meshes: list[np.ndarray], mesh_of_geom: np.ndarray) -> "TriangleTrees":
        """Builds the trees of meshes, each given by its triangles' corners, `(n, 3, 3)`."""
        trees = [_build_tree(corners) for corners in meshes]
        sizes = np.array([len(tree) for tree in trees], np.int32)
        firsts = sizes.cumsum(dtype=np.int32) - sizes
        return cls(np.concatenate(trees), firsts[mesh_of_geom], sizes[mesh_of_geom] // 2)

    def corners(self, geom: jax.Array, node: jax.Array) -> list[Vec]:
        return _corners(self.nodes[self.firsts[geom] + node])

    def visit(
        self, ray: Ray, geom: jax.Array, node: jax.Array, limit: jax.Array
    ) -> tuple[jax.Array, jax.Array, jax.Array]:
        """Walks past a few boxes, and tests a triangle if it has come to one.

        Returns:
            The distance to that triangle or `MISS`, its node, and the next node or 0 at the end.
        """
        first, first_leaf = self.firsts[geom], self.first_leaves[geom]
        # A huge number stands for the inverse of zero, since infinity times zero is NaN.
        inverse = materialize(tuple(jnp.where(x == 0, MISS, 1 / x) for x in ray.direction))
        for _ in range(_BOXES_PER_TRIANGLE):
            low, high, _ = _corners(self.nodes[first + node])
            enter, leave = jnp.zeros_like(limit), limit
            for origin, factor, *planes in zip(ray.origin, inverse, low, high, strict=True):
                at_low, at_high = ((plane - origin) * factor for plane in planes)
                enter = jnp.maximum(enter, jnp.minimum(at_low, at_high))
                leave = jnp.minimum(leave, jnp.maximum(at_low, at_high))
            next_node = jnp.where(enter <= leave, 2 * node, _after_subtree(node))
            node = materialize(jnp.where((node > 0) & (node < first_leaf), next_node, node))

        distance, is_in_line = ray_mesh.distance_along(ray, _corners(self.nodes[first + node]))
        is_leaf = node >= first_leaf
        distance = jnp.where(is_leaf & is_in_line & (distance >= 0), distance, MISS)
        return distance, node, jnp.where(is_leaf, _after_subtree(node), node)


def _corners(numbers: jax.Array) -> list[Vec]:
    return [vectors.split(numbers[..., i : i + 3]) for i in (0, 3, 6)]


def _after_subtree(node: jax.Array) -> jax.Array:
    """Returns the sibling of the node or of its last ancestor that is a first child, or 0."""
    after = node + 1
    after >>= jax.lax.population_count((after & -after) - 1)
    return jnp.where(after == 1, 0, after)


def _build_tree(corners: np.ndarray) -> np.ndarray:
    """Halves the triangles again and again, each time across the longest side of their box."""
    depth = (len(corners) - 1).bit_length()
    # Some triangles are listed twice, to fill the last level.
    corners = corners[np.arange(2**depth) * len(corners) >> depth]
    centers = corners.mean(axis=1)
    order = np.arange(2**depth)
    for level in range(depth):
        groups = centers[order].reshape(2**level, -1, 3)
        longest = np.ptp(groups, axis=1).argmax(axis=1)
        ranks = np.argsort(groups[np.arange(2**level), :, longest], axis=1)
        order = np.take_along_axis(order.reshape(2**level, -1), ranks, axis=1).ravel()

    nodes = np.zeros((2 ** (depth + 1), 3, 3), corners.dtype)
    nodes[2**depth :] = corners = corners[order]
    slack = _BOX_SLACK * np.abs(corners).max()
    low, high = corners.min(axis=1) - slack, corners.max(axis=1) + slack
    for level in reversed(range(depth)):
        low, high = np.minimum(low[::2], low[1::2]), np.maximum(high[::2], high[1::2])
        nodes[2**level : 2 ** (level + 1), :2] = np.stack([low, high], axis=1)
    return nodes.reshape(-1, 9)
