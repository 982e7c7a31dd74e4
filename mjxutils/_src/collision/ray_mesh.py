"""Where a ray straight down meets triangles that are given in the world."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.collision.ray_primitives import MISS, earlier
from mjxutils._src.math import vectors
from mjxutils._src.math.vectors import Vec
from mjxutils._src.validation import is_concrete

_MAX_BINS = 256  # along each axis


def drop_onto(origin: Vec, corners: Any) -> jax.Array:
    """`corners` is `(n, 3, 3)`. If they are known, a ray tries only those that are near it."""
    if is_concrete(corners):
        table, bins = _binned(np.asarray(corners), origin)
    else:
        table, bins = np.arange(len(corners))[:, None], jnp.array(0)
    corners = jnp.asarray(corners)

    def visit(nearest: jax.Array, candidates: Any) -> tuple[jax.Array, None]:
        return earlier(nearest, _distance(origin, corners[candidates[bins]])), None

    return jax.lax.scan(visit, jnp.full_like(origin[2], MISS), table)[0]


def _distance(origin: Vec, corners: jax.Array) -> jax.Array:
    a, b, c = (vectors.sub(vectors.split(corners[..., i, :]), origin) for i in range(3))
    weights = [vectors.cross(p, q)[2] for p, q in ((b, c), (c, a), (a, b))]
    area, spread = sum(weights), sum(map(jnp.abs, weights))
    # The weights have one sign inside. The slack keeps a ray from slipping between two triangles.
    is_inside = (spread <= jnp.abs(area) * (1 + 64 * jnp.finfo(corners.dtype).eps)) & (area != 0)
    t = -vectors.dot(tuple(weights), (a[2], b[2], c[2])) / jnp.where(is_inside, area, 1)
    return jnp.where(is_inside & (t >= 0), t, MISS)


def _binned(corners: np.ndarray, origin: Vec) -> tuple[np.ndarray, jax.Array]:
    """A column of triangles for each bin of a grid, padded with triangle 0; and each ray's bin."""
    count = min(int(np.sqrt(len(corners))), _MAX_BINS)
    low, extent = corners[..., :2].min(axis=(0, 1)), np.ptp(corners[..., :2], axis=(0, 1))
    density = count / np.maximum(extent, 1e-9)
    spots = (corners[..., :2] - low) * density
    first, last = (
        np.clip(x, 0, count - 1).astype(int) for x in (spots.min(1) - 1e-3, spots.max(1) + 1e-3)
    )
    members: list[list[int]] = [[] for _ in range(count**2)]
    for i, ((x0, y0), (x1, y1)) in enumerate(zip(first.tolist(), last.tolist(), strict=True)):
        for row in range(x0 * count, x1 * count + 1, count):
            for listed in members[row + y0 : row + y1 + 1]:
                listed.append(i)
    table = np.zeros((max(map(len, members)), count**2), np.int32)
    for column, listed in zip(table.T, members, strict=True):
        column[: len(listed)] = listed
    x, y = (jnp.clip((origin[i] - low[i]) * density[i], 0, count - 1).astype(int) for i in (0, 1))
    return table, x * count + y
