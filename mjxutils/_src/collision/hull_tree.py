"""Finds the vertex of a mesh's convex hull that lies farthest in a direction.

Each vertex is the farthest for a cone of directions. A binary space partition of all directions
leads to a leaf that only a few of these cones reach into, and their vertices are then compared.
That takes the same few steps for every direction, whereas hill climbing may walk half the hull.
"""

import functools
from collections.abc import Sequence

import chex
import jax
import jax.numpy as jnp
import numpy as np
import scipy  # SciPy loads `spatial` on first use, which keeps our import fast.

from mjxutils._src.compat.shard_map import scan
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize, stop_gradient
from mjxutils._src.math.search import rows
from mjxutils._src.math.vectors import Part, Vec
from mjxutils._src.model.assets import hull_vertices
from mjxutils._src.model.names import describe
from mjxutils.types import Array, Model

_LEAF_SIZE = 6
_PLANES_TRIED = 24
_ON_PLANE = 1e-10


@chex.dataclass(frozen=True, mappable_dataclass=False)
class HullTrees:
    """The trees of several meshes, whose nodes are numbered together.

    Attributes:
        planes: Each node's dividing plane through zero, `(nodes, 3)`. A leaf has zeros.
        children: The child behind the plane, `(nodes,)`. The next node is the one in front of it.
            A leaf is its own child.
        leaves: Each leaf's row in `vertices`, `(nodes,)`.
        vertices: The candidates of each leaf, `(leaves, _LEAF_SIZE * 3)`.
        levels: `arange` of the greatest depth.
    """

    planes: Array
    children: Array
    leaves: Array
    vertices: Array
    levels: Array

    def farthest(self, root: Part, direction: Vec) -> Vec:
        """Returns the farthest vertex of the hull whose tree starts at the node `root`."""
        direction = materialize(stop_gradient(direction))

        def descend(node: jax.Array, _: jax.Array) -> tuple[jax.Array, None]:
            plane = vectors.split(rows(self.planes, node))
            is_in_front = vectors.dot(plane, direction) > 0
            return rows(self.children, node) + is_in_front.astype(node.dtype), None

        start = jnp.broadcast_to(jnp.asarray(root, jnp.int32), direction[0].shape)
        node, _ = scan(descend, start, self.levels)
        leaf = materialize(rows(self.leaves, node))
        numbers = vectors.split(rows(self.vertices, leaf))
        reaches = [vectors.dot(numbers[i : i + 3], direction) for i in range(0, len(numbers), 3)]
        best, farthest = jnp.zeros_like(leaf), reaches[0]
        for i, reach in enumerate(reaches[1:], start=1):
            best = jnp.where(reach > farthest, i, best)
            farthest = jnp.maximum(reach, farthest)
        index = materialize(leaf * _LEAF_SIZE + best)
        return materialize(vectors.split(rows(self.vertices.reshape(-1, 3), index)))


def build_trees(m: Model, meshes: Sequence[int], dtype: np.dtype) -> tuple[HullTrees, np.ndarray]:
    """Returns the trees of some meshes, and the root of each."""
    trees = []
    for mesh in meshes:
        try:
            trees.append(_build_tree(hull_vertices(m, mesh).astype(float).tobytes()))
        except scipy.spatial.QhullError:
            geom = np.flatnonzero(m.geom_dataid == mesh)[0]
            raise ValueError(f"the mesh of {describe(m, 'geom', geom)} is flat") from None
    roots = np.cumsum([0, *(len(tree.planes) for tree in trees[:-1])])
    first_leaves = np.cumsum([0, *(len(tree.vertices) for tree in trees[:-1])])
    joined = HullTrees(
        planes=np.concatenate([tree.planes for tree in trees], dtype=dtype),
        children=np.concatenate(
            [tree.children + root for tree, root in zip(trees, roots, strict=True)], dtype=np.int32
        ),
        leaves=np.concatenate(
            [tree.leaves + first for tree, first in zip(trees, first_leaves, strict=True)],
            dtype=np.int32,
        ),
        vertices=np.concatenate([tree.vertices for tree in trees], dtype=dtype),
        levels=max((tree.levels for tree in trees), key=len),
    )
    return joined, roots


@functools.lru_cache(maxsize=256)
def _build_tree(vertex_bytes: bytes) -> HullTrees:
    points = np.frombuffer(vertex_bytes).reshape(-1, 3)
    hull = scipy.spatial.ConvexHull(points)
    # The normals of the faces around a vertex span its cone. One entry for each corner of a face.
    order = np.argsort(hull.simplices.ravel(), kind="stable")
    corner_vertices = hull.simplices.ravel()[order]
    corner_normals = hull.equations[order // 3, :3]
    rng = np.random.default_rng(0)

    nodes = [(np.arange(len(order)), 0)]  # each one's corners and depth. It grows as it is read
    planes, children, leaves = [], [], []
    candidates: list[np.ndarray] = []
    for node, (corners, depth) in enumerate(nodes):
        vertices, starts, counts = np.unique(
            corner_vertices[corners], return_index=True, return_counts=True
        )
        leaves.append(len(candidates))
        if len(vertices) <= _LEAF_SIZE:
            planes.append(np.zeros(3))
            children.append(node)
            candidates.append(points[np.resize(vertices, _LEAF_SIZE)].ravel())
            continue
        plane, sides = _best_plane(points[vertices], corner_normals[corners], starts, rng)
        planes.append(plane)
        children.append(len(nodes))
        nodes += [(corners[np.repeat(side, counts)], depth + 1) for side in sides]
    return HullTrees(
        planes=np.array(planes),
        children=np.array(children),
        leaves=np.array(leaves),
        vertices=np.array(candidates),
        levels=np.arange(nodes[-1][1], dtype=np.int32),
    )


def _best_plane(
    points: np.ndarray, normals: np.ndarray, starts: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Returns a plane, and masks `(2, n)` of the points whose cones reach behind it and in front.

    The planes tried are those of the directions in which two points are equally far. Such a plane
    separates at least their two cones, so the recursion ends.
    """
    first = rng.integers(len(points), size=_PLANES_TRIED)
    second = (first + rng.integers(1, len(points), size=_PLANES_TRIED)) % len(points)
    planes = points[first] - points[second]
    planes /= np.linalg.norm(planes, axis=1, keepdims=True)
    heights = normals @ planes.T
    behind = np.minimum.reduceat(heights, starts) < -_ON_PLANE
    in_front = np.maximum.reduceat(heights, starts) > _ON_PLANE
    tried = np.arange(_PLANES_TRIED)
    behind[first, tried], in_front[first, tried] = False, True
    behind[second, tried], in_front[second, tried] = True, False
    best = np.argmin(behind.sum(axis=0) ** 2 + in_front.sum(axis=0) ** 2)
    return planes[best], np.stack([behind[:, best], in_front[:, best]])
