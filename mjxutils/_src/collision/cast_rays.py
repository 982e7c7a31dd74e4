"""Casts rays at all the geoms of a scene, as `mj_ray` does.

Each kind of shape is searched without derivatives. Then each ray is intersected again with only the
surface that it hit, so a gradient costs the same however large the scene is.
"""

import functools
from collections.abc import Callable, Collection
from typing import NamedTuple, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.collision import height_field, ray_primitives
from mjxutils._src.collision.placed import Placed
from mjxutils._src.collision.ray_primitives import MISS, SOLIDS, Solid
from mjxutils._src.collision.ray_search import Nearest, Ray, Visit, find_nearest
from mjxutils._src.collision.triangle_tree import TriangleTrees
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import (
    align_batches,
    materialize,
    stop_gradient,
    with_derivative_of,
    with_trailing_shape,
)
from mjxutils._src.math.vectors import Vec
from mjxutils._src.model.assets import height_field_data, mesh_triangles
from mjxutils._src.model.element_types import is_shape, shape_name
from mjxutils._src.model.inputs import check_data, parameter, read_array
from mjxutils._src.model.selections import ray_geoms
from mjxutils._src.validation import check_positive, is_concrete
from mjxutils.types import Array, Elements, Model, PyTree, RayHits, Values

T = TypeVar("T")


class _Geoms(NamedTuple):
    """Some of a scene's geoms. Every leaf has one entry for each."""

    ids: Array
    types: Array
    placed: Placed
    is_visible: Array

    def take(self, indices: jax.Array) -> "_Geoms":
        """Returns a geom for each ray. Within a `RayLoop`, the leaves are its tables."""
        return jax.tree.map(lambda x: x[indices], self)


class _Hits(NamedTuple):
    """The nearest hits so far. The normals are in world axes, and have any length."""

    distance: jax.Array
    geom_id: Array
    normal: Vec

    def or_nearer(self, geoms: _Geoms, distance: jax.Array, local_normal: Vec) -> "_Hits":
        """Takes in a hit for each ray, on one geom or on a geom for each."""
        other = _Hits(distance, geoms.ids, geoms.placed.to_world(local_normal))
        return self.replace_where(geoms.is_visible & (distance < self.distance), other)

    def replace_where(self, mask: Array, other: "_Hits") -> "_Hits":
        return jax.tree.map(functools.partial(jnp.where, mask), other, self)


def cast_rays(
    m: Model,
    d: mjx.Data,
    origins: Values,
    directions: Values,
    *,
    groups: Collection[int] | None = None,
    include_static: bool = True,
    exclude_bodies: Elements | None = None,
    max_distance: Values | None = None,
) -> RayHits[jax.Array]:
    """Returns where rays first meet a geom, for a lidar or a depth camera. Matches `mj_ray`.

    As there, a ray that starts inside a geom hits it on its way out, a plane with a size is finite,
    and a geom whose alpha is zero is skipped. The distance and the normal are differentiable with
    respect to the rays, the geoms' poses and sizes, and `hfield_data`.

    Args:
        m: An `mjx.Model` of either back end, or an `MjModel`.
        d: The data. Only the geoms' poses are read. After a step they are one step old, unless you
            call `refresh_kinematics`.
        origins: Where the rays start in the world, `(..., 3)`.
        directions: Their directions in world axes, `(..., 3)`. The leading axes broadcast against
            those of `origins`. Distances are in units of a direction's length.
        groups: The geom groups to include. By default, all.
        include_static: Whether to include the geoms of the world and of bodies fixed to it.
        exclude_bodies: Bodies whose geoms are skipped, such as the one that carries the sensor.
        max_distance: The distance beyond which a ray counts as a miss. It also saves time.

    Returns:
        `distance` and `geom_id`, each `(...)` and -1 for a miss, and the outward unit `normal`,
        `(..., 3)`, which is zero for a miss.

    Raises:
        NotImplementedError: If an included geom is a signed distance field (SDF).

    Example:
        From above the humanoid's head, one ray goes down and one goes up.

        >>> def cast(d):
        ...     return mxu.cast_rays(m, d, [0, 0, 2], [[0, 0, -1], [0, 0, 1]])
        >>> distance, geom_id, normal = jax.jit(cast)(d)
        >>> print(f"{distance[0]:.3f}", mj_model.geom(int(geom_id[0])).name, normal[0].round())
        0.438 head [0. 0. 1.]
        >>> float(distance[1]), int(geom_id[1])
        (-1.0, -1)
    """
    check_data(m, d)
    dtype = d.qpos.dtype
    origins, directions = align_batches(
        origins=with_trailing_shape("origins", origins, 3).astype(dtype),
        directions=with_trailing_shape("directions", directions, 3).astype(dtype),
    )
    shape = jnp.broadcast_shapes(origins.shape, directions.shape)[:-1]

    def by_ray(vecs: jax.Array) -> Vec:
        return vectors.split(jnp.broadcast_to(vecs, (*shape, 3)).reshape(-1, 3))

    # Much of the work is the same for rays that have one origin.
    origin = vectors.split(origins.ravel()) if origins.size == 3 else by_ray(origins)
    ray = materialize(Ray(origin, by_ray(directions)))
    if max_distance is not None:
        check_positive(max_distance=max_distance)
    limit = read_array("max_distance", MISS if max_distance is None else max_distance, (), dtype)

    zeros = jnp.zeros_like(ray.direction[0])
    hits = _Hits(zeros + limit.clip(max=MISS), jnp.full(zeros.shape, -1, jnp.int32), (zeros,) * 3)
    ids = ray_geoms(m, groups, include_static, exclude_bodies)
    if zeros.size:
        hits = _cast(m, d, ids, ray, hits)
    is_hit = hits.geom_id >= 0
    normal = vectors.select(is_hit, vectors.normalize(materialize(hits.normal)), (0, 0, 0))
    return RayHits(
        jnp.where(is_hit, hits.distance, -1).reshape(shape),
        jnp.reshape(hits.geom_id, shape),
        vectors.stack(normal).reshape(*shape, 3),
    )


def _cast(m: Model, d: mjx.Data, ids: np.ndarray, ray: Ray, hits: _Hits) -> _Hits:
    """Takes the cheap shapes first, since a hit shortens the search of the next."""
    is_visible = _is_visible(m)
    if is_concrete(is_visible):
        ids = ids[is_visible[ids]]

    def of_shape(names: str) -> np.ndarray:
        return ids[is_shape(m.geom_type[ids], names)].astype(np.int32)

    def read(geom: np.ndarray) -> _Geoms:
        return _Geoms(geom, m.geom_type[geom], Placed.from_data(m, d, geom), is_visible[geom])

    for geom in of_shape("plane"):
        hits = _with_plane(read(geom), ray, hits)
    if (solids := of_shape(" ".join(SOLIDS))).size:
        shapes = tuple(np.unique(m.geom_type[solids]).tolist())
        hits = _with_solids(shapes, read(solids), ray, hits)
    for geom in of_shape("hfield"):
        plate = read(geom)
        field = height_field_data(m, m.geom_dataid[geom], d.qpos.dtype)
        local = materialize(ray.in_frame_of(plate.placed))
        hits = hits.or_nearer(plate, *height_field.first_surface(*local, *field, hits.distance))
    if (geoms := of_shape("mesh")).size:
        mesh_ids, mesh_of_geom = np.unique(m.geom_dataid[geoms], return_inverse=True)
        meshes = [mesh_triangles(m, mesh).astype(d.qpos.dtype) for mesh in mesh_ids]
        radii = np.array([np.linalg.norm(mesh, axis=-1).max() for mesh in meshes])[mesh_of_geom]
        hits = _with_meshes(TriangleTrees.of(meshes, mesh_of_geom), radii, read(geoms), ray, hits)
    return hits


def _is_visible(m: Model) -> Array:
    """Whether each geom has an alpha above zero. A material's overrides the geom's own."""
    own, of_materials = (parameter(m, x, np.float32)[:, 3] for x in ("geom_rgba", "mat_rgba"))
    if not m.nmat:
        return own != 0
    xp = np if is_concrete(own, of_materials, m.geom_matid) else jnp
    materials = xp.asarray(m.geom_matid)
    return xp.where(materials >= 0, xp.asarray(of_materials)[materials], own) != 0


def _with_plane(geom: _Geoms, ray: Ray, hits: _Hits) -> _Hits:
    local = ray.in_frame_of(geom.placed)
    distance = ray_primitives.plane(*local)
    for x, half_width in zip(local.at(distance), geom.placed.size[:2], strict=False):
        distance = jnp.where((half_width <= 0) | (jnp.abs(x) <= half_width), distance, MISS)
    return hits.or_nearer(geom, distance, (0, 0, 1))


# Jitted, like `_with_meshes`, so that calls outside jit do not compile the loop again.
@functools.partial(jax.jit, static_argnums=0)
def _with_solids(types: tuple[int, ...], geoms: _Geoms, ray: Ray, hits: _Hits) -> _Hits:
    """Tests the convex primitives. `types` lists the shapes among them."""

    def by_type(geoms: _Geoms, function: Callable[[Solid, Vec], T]) -> T:
        """Evaluates a function for every shape, and keeps the result of each geom's own."""
        result = None
        for geom_type in types:
            is_own = geoms.types == geom_type
            # Another shape's size may have zeros, which would give NaN in a derivative.
            size = vectors.select(is_own, geoms.placed.size, (1, 1, 1))
            value = function(SOLIDS[shape_name(geom_type)], size)
            choose = functools.partial(jnp.where, is_own)
            result = value if result is None else jax.tree.map(choose, value, result)
        return cast(T, result)

    def intersect(geoms: _Geoms, ray: Ray) -> tuple[jax.Array, Vec]:
        local = materialize(ray.in_frame_of(geoms.placed))
        span = by_type(geoms, lambda solid, size: solid.span(*local, size))
        distance = materialize(span.first_surface())
        point = local.at(jnp.where(distance < MISS, distance, 0))
        normal = by_type(geoms, lambda solid, size: solid.outward(point, size))
        return distance, geoms.placed.to_world(materialize(normal))

    def visit(tables: _Geoms, ray: Ray, geom: jax.Array, part: jax.Array, _: jax.Array) -> tuple:
        return *intersect(tables.take(geom), ray), jnp.zeros_like(part)

    radii = by_type(geoms, lambda solid, size: solid.radius(size))
    nearest = _search(visit, geoms, geoms, radii, ray, hits, hits.normal)
    # The search's own values are kept, so the intersection runs again only for a derivative.
    chosen = geoms.take(nearest.geom)
    found = jax.tree.map(
        with_derivative_of, (nearest.distance, nearest.detail), intersect(chosen, ray)
    )
    return hits.replace_where(nearest.geom >= 0, _Hits(found[0], chosen.ids, found[1]))


@jax.jit
def _with_meshes(trees: TriangleTrees, radii: Array, geoms: _Geoms, ray: Ray, hits: _Hits) -> _Hits:
    def visit(tables: tuple, ray: Ray, geom: jax.Array, node: jax.Array, limit: jax.Array) -> tuple:
        geoms, trees = tables
        local = materialize(ray.in_frame_of(geoms.take(geom).placed))
        return trees.visit(local, geom, node, limit)

    nearest = _search(visit, (geoms, trees), geoms, radii, ray, hits, jnp.zeros_like(hits.geom_id))
    chosen = materialize(geoms.take(nearest.geom))
    a, b, c = materialize(trees.corners(nearest.geom, nearest.detail))
    normal = materialize(vectors.cross(vectors.sub(b, a), vectors.sub(c, a)))
    origin, direction = ray.in_frame_of(chosen.placed)
    approach = vectors.dot(normal, direction)
    is_hit = (nearest.geom >= 0) & (approach != 0)
    distance = vectors.dot(normal, vectors.sub(a, origin)) / jnp.where(is_hit, approach, 1)
    return hits.or_nearer(chosen, materialize(jnp.where(is_hit, distance, MISS)), normal)


def _search(
    visit: Visit, tables: PyTree, geoms: _Geoms, radii: Array, ray: Ray, hits: _Hits, blank: PyTree
) -> Nearest:
    """Looks for hits that are nearer than the present ones. `blank` has the form of a detail."""
    start = Nearest(hits.distance, jnp.full_like(hits.geom_id, -1), blank)
    radii = jnp.where(geoms.is_visible, radii, -1)
    return find_nearest(visit, *stop_gradient((tables, ray, geoms.placed.pos, radii, start)))
