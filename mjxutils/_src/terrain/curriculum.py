"""Lays out tiles of terrain in a grid, by kind and by difficulty."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.validation import check_one_axis, is_concrete
from mjxutils.types import Terrain, Values


def curriculum(
    key: jax.Array, kinds: Sequence[Callable[..., Terrain]], difficulties: Values, **options: float
) -> Terrain:
    """Returns a grid of tiles, with the difficulties along x and the kinds along y.

    An environment starts at `spawn_points[level, kind]`, and moves up a level when its robot has
    learned the present one (Rudin et al., 2022).

    Args:
        key: A JAX random key. Each tile gets its own from it.
        kinds: Generators such as `noise` and `stairs`, or your own. Use `functools.partial` to set
            the options of one.
        difficulties: The difficulty of each level, from 0 to 1, `(levels,)`.
        **options: Options for all generators, such as `size` and `spacing`.

    Returns:
        One terrain, whose `spawn_points` are `(levels, kinds, 3)`.

    Raises:
        ValueError: If there is no tile, or if the tiles differ in size or spacing.

    Example:
        >>> kinds = [mxu.terrain.noise, mxu.terrain.stairs]
        >>> terrain = mxu.terrain.curriculum(jax.random.key(0), kinds, [0, 0.5, 1], size=2)
        >>> terrain.heights.shape, terrain.spawn_points[2, 0].tolist()
        ((81, 121), [2.0, -1.0, 0.0])
    """
    check_one_axis(difficulties=difficulties)
    levels = list(difficulties)  # type: ignore[arg-type]
    if not levels or not kinds:
        raise ValueError("a curriculum needs at least one kind and one difficulty")
    keys = jax.random.split(key, (len(kinds), len(levels)))
    rows = [
        [generate(k, level, **options) for k, level in zip(row_keys, levels, strict=True)]
        for generate, row_keys in zip(kinds, keys, strict=True)
    ]
    tiles = [tile for row in rows for tile in row]
    shapes = {tile.heights.shape for tile in tiles}
    spacings = {float(tile.spacing) for tile in tiles if is_concrete(tile.spacing)}
    if len(shapes) > 1 or len(spacings) > 1:
        raise ValueError(f"the tiles must have one shape and spacing, not {shapes} and {spacings}")
    ((nrow, ncol),) = shapes
    spacing = tiles[0].spacing

    # Neighbors share their border, so each tile leaves out its first row and column.
    heights = jnp.block([[tile.heights[1:, 1:] for tile in row] for row in rows])
    heights = jnp.pad(heights, (1, 0))

    def centers(count: int, vertices: int) -> np.ndarray:
        return (np.arange(count) - (count - 1) / 2) * (vertices - 1)

    x, y = np.meshgrid(centers(len(levels), ncol), centers(len(kinds), nrow))
    offsets = np.stack([x, y, np.zeros_like(x)], axis=-1).astype(heights.dtype) * spacing
    spawn_points = jnp.array([[tile.spawn_points for tile in row] for row in rows]) + offsets
    return Terrain(heights, spacing, spawn_points.swapaxes(0, 1))
