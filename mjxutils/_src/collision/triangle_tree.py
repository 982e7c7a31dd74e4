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
from mjxutils._src.collision.ray_primitives import MISS, slab
from mjxutils._src.collision.ray_search import Ray
from mjxutils._src.math import vectors
from mjxutils._src.math.vectors import Vec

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
        numbers = self.nodes[self.firsts[geom] + node]
        return [vectors.split(numbers[..., i : i + 3]) for i in (0, 3, 6)]

    def visit(
        self, ray: Ray, geom: jax.Array, node: jax.Array, limit: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """Tests one node. Returns its distance if it is a triangle, and the next node or 0."""
        corners = self.corners(geom, node)
        is_leaf = node >= self.first_leaves[geom]
        distance, is_in_line = ray_mesh.distance_along(ray, corners)
        x, y, z = map(slab, *ray, *corners[:2])
        descends = ~is_leaf & ((x & y & z).entry() < limit)

        # What follows a subtree is the sibling of its last ancestor that is a first child.
        after = node + 1
        after >>= jax.lax.population_count((after & -after) - 1)
        next_node = jnp.where(descends, 2 * node, jnp.where(after == 1, 0, after))
        return jnp.where(is_leaf & is_in_line & (distance >= 0), distance, MISS), next_node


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
