"""Reference for ray casts, by `mj_ray`, one ray at a time."""

import copy
from collections.abc import Collection

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.model.names import resolve
from mjxutils._src.validation import check_shape
from mjxutils.reference.c_interface import check_data
from mjxutils.types import Elements, RayHits


def cast_rays(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    origins: ArrayLike,
    directions: ArrayLike,
    *,
    groups: Collection[int] | None = None,
    include_static: bool = True,
    exclude_bodies: Elements | None = None,
    max_distance: float | None = None,
) -> RayHits[np.ndarray]:
    """Reference for `mxu.cast_rays`. It hides the geoms of excluded bodies in a copy of `m`."""
    check_data(m, d)
    starts, vectors = np.broadcast_arrays(np.asarray(origins, float), np.asarray(directions, float))
    check_shape("a ray", starts.shape[-1:], (3,))
    if exclude_bodies is not None:
        m = copy.copy(m)
        is_excluded = np.isin(m.geom_bodyid, resolve(m, "body", exclude_bodies))
        # `mj_ray` skips a geom that is fully transparent.
        m.geom_matid[is_excluded] = -1
        m.geom_rgba[is_excluded] = 0
    mask = None if groups is None else np.isin(range(mujoco.mjNGROUP), list(groups)).view(np.uint8)

    shape = starts.shape[:-1]
    hits = RayHits(np.full(shape, -1.0), np.full(shape, -1, np.int32), np.zeros(starts.shape))
    geom = np.zeros(1, np.int32)
    normal = np.zeros(3)
    for i in np.ndindex(shape):
        ray = starts[i].copy(), vectors[i].copy()
        distance = mujoco.mj_ray(m, d, *ray, mask, include_static, -1, geom, normal)
        if 0 <= distance < (max_distance or np.inf):
            hits.distance[i] = distance
            hits.geom_id[i] = geom[0]
            hits.normal[i] = normal
    return hits
