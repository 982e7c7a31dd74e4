"""Sorts pairs of geoms by the method that gives their distance, and runs each method once."""

import functools
from collections.abc import Callable
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.collision.closest_points import CLOSED_FORMS, Segment, Separation
from mjxutils._src.collision.convex_distance import convex_separation
from mjxutils._src.collision.height_field_distance import HeightField, height_field_separation
from mjxutils._src.collision.placed import Placed
from mjxutils._src.collision.support import read_cores, read_radii
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.static_indexing import take
from mjxutils._src.model.assets import height_field_data
from mjxutils._src.model.element_types import is_shape, shape_name
from mjxutils.types import Model

_Method: TypeAlias = Callable[[Model, np.ndarray, Placed, Placed], Separation]
"""Maps the ids of some pairs, `(n, 2)`, and their geoms to the separation of their cores."""


def separate(m: Model, pairs: np.ndarray, geoms: Placed) -> Separation:
    """Returns the separations of some pairs, `(n, 2)`. `geoms` are those of `np.unique(pairs)`."""
    dtype = geoms.pos[0].dtype
    geoms = materialize(geoms)
    ids = np.unique(pairs)
    is_swapped = m.geom_type[pairs[:, 0]] > m.geom_type[pairs[:, 1]]
    ordered = np.where(is_swapped[:, None], pairs[:, ::-1], pairs)

    groups = _group_by_method(m, ordered)
    results = []
    for method, members in groups.items():
        own = ordered[members]
        a, b = (
            jax.tree.map(functools.partial(take, indices=np.searchsorted(ids, side)), geoms)
            for side in own.T
        )
        distance, normal, point = method(m, own, a, b)
        first_radius, second_radius = (read_radii(m, side, dtype) for side in own.T)
        grown = Separation(
            distance - (first_radius + second_radius),
            normal,
            vectors.add(point, vectors.scale(first_radius, normal)),
        )
        results.append(vectors.where(is_swapped[members], grown.swapped(), grown))

    order = np.argsort(np.concatenate(list(groups.values())))
    if len(results) > 1:
        results = materialize(results)
    return jax.tree.map(lambda *parts: take(jnp.concatenate(parts), order), *results)


def _group_by_method(m: Model, pairs: np.ndarray) -> dict[_Method, np.ndarray]:
    """Returns the indices of each method's pairs. Pairs of the same types are side by side."""
    types = m.geom_type[pairs]
    fields = np.where(is_shape(types[:, 0], "hfield"), m.geom_dataid[pairs[:, 0]], -1)
    kinds, kind_of_pair = np.unique(np.c_[types, fields], axis=0, return_inverse=True)
    members: dict[_Method, list[np.ndarray]] = {}
    for kind, (first, second, field) in enumerate(kinds.tolist()):
        method = _choose_method(shape_name(first), shape_name(second), field)
        members.setdefault(method, []).append(np.flatnonzero(kind_of_pair.ravel() == kind))
    return {method: np.concatenate(indices) for method, indices in members.items()}


def _choose_method(first: str, second: str, field: int) -> _Method:
    if first == "plane":
        return _from_plane
    if first == "hfield":
        return functools.partial(_from_height_field, field, second == "sphere")
    if (first, second) in CLOSED_FORMS:
        return lambda _m, _pairs, a, b: CLOSED_FORMS[first, second](a, b)
    return _between_convex


def _from_plane(m: Model, pairs: np.ndarray, plane: Placed, geom: Placed) -> Separation:
    cores, hulls = read_cores(m, pairs[:, 1], plane.pos[0].dtype)
    up = plane.axes[2]
    unit = cores.unit_support(geom.to_local(vectors.scale(-1, up)), hulls)
    lowest = geom.world_point(cores.point(unit))
    height = vectors.dot(up, vectors.sub(lowest, plane.pos))
    return Separation(height, up, vectors.sub(lowest, vectors.scale(height, up)))


def _from_height_field(
    field_id: int, is_sphere: bool, m: Model, _pairs: np.ndarray, frame: Placed, geom: Placed
) -> Separation:
    field = HeightField(*height_field_data(m, field_id, frame.pos[0].dtype))
    axis = Segment.of_capsule(geom).in_frame_of(frame)
    if is_sphere:
        axis = axis._replace(half=vectors.scale(0, axis.half))
    local = jax.vmap(lambda one: height_field_separation(field, one, is_sphere))(axis)
    return local.to_world(frame)


def _between_convex(m: Model, pairs: np.ndarray, a: Placed, b: Placed) -> Separation:
    (first, first_hulls), (second, second_hulls) = (
        read_cores(m, side, a.pos[0].dtype) for side in pairs.T
    )
    return convex_separation(a, b, first, second, (first_hulls, second_hulls))
