"""Generates square tiles of terrain: noise, slopes, stairs, steps and gaps."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.arrays import float_type
from mjxutils._src.model.inputs import read_array
from mjxutils._src.validation import check_fraction, check_not_negative, check_positive
from mjxutils.types import Terrain, Values


def noise(
    key: jax.Array,
    difficulty: Values = 1.0,
    *,
    height: Values = 0.1,
    width: float = 0.4,
    size: float = 4.0,
    spacing: float = 0.05,
    platform: float = 1.0,
) -> Terrain:
    """Returns a tile of smooth random bumps and hollows (value noise).

    Args:
        key: A JAX random key.
        difficulty: A number from 0 to 1, which may be traced.
        height: The greatest difference in height at difficulty 1, in meters.
        width: The distance between independent random heights, in meters.
        size: The length of the tile's sides, in meters. It is rounded to a whole number of cells.
        spacing: The distance between vertices, in meters.
        platform: The width of the level square in the middle, in meters.

    Returns:
        The tile, with its spawn point in the middle.

    Example:
        >>> tile = mxu.terrain.noise(jax.random.key(0), 0.5)
        >>> tile.heights.shape, bool(0.04 < jnp.ptp(tile.heights) <= 0.05)
        ((81, 81), True)
    """
    grid = _Grid.of(size, spacing, platform, float_type(difficulty))
    period = grid.cells("width", width)
    knot, cells_past_knot = np.divmod(grid.indices, period)
    weight = _smoothstep(cells_past_knot / period).astype(grid.dtype)[:, None]
    heights = jax.random.uniform(key, (knot[-1] + 2,) * 2, grid.dtype, -0.5, 0.5)
    for _ in "xy":  # interpolates along one axis, and turns to the other
        heights = (heights[knot] * (1 - weight) + heights[knot + 1] * weight).T
    to_level_ground = np.minimum(grid.from_border, grid.from_platform)
    fade = _smoothstep(np.minimum(to_level_ground / period, 1)).astype(grid.dtype)
    return grid.terrain(grid.scaled(difficulty, height=height) * fade * heights)


def slope(
    key: jax.Array,
    difficulty: Values = 1.0,
    *,
    grade: Values = 0.4,
    size: float = 4.0,
    spacing: float = 0.05,
    platform: float = 1.0,
) -> Terrain:
    """Returns a pyramid with a flat top. The key chooses between a hill and a pit.

    Args:
        key: A JAX random key.
        difficulty: A number from 0 to 1, which may be traced.
        grade: The rise for each meter at difficulty 1.
        size: The length of the tile's sides, in meters. It is rounded to a whole number of cells.
        spacing: The distance between vertices, in meters.
        platform: The width of the level square in the middle, in meters.

    Returns:
        The tile, with its spawn point in the middle.

    Example:
        >>> tile = mxu.terrain.slope(jax.random.key(0), grade=0.2)
        >>> round(abs(float(tile.spawn_points[2])), 3)
        0.3
    """
    grid = _Grid.of(size, spacing, platform, float_type(difficulty))
    rise_per_cell = _up_or_down(key, grid.scaled(difficulty, grade=grade) * spacing)
    return grid.terrain(rise_per_cell * grid.toward_platform.astype(grid.dtype))


def stairs(
    key: jax.Array,
    difficulty: Values = 1.0,
    *,
    rise: Values = 0.15,
    run: float = 0.3,
    size: float = 4.0,
    spacing: float = 0.05,
    platform: float = 1.0,
) -> Terrain:
    """Returns a pyramid of stairs. The key chooses between a hill and a pit.

    A height field has no vertical faces, so each riser is a ramp that is one cell wide.

    Args:
        key: A JAX random key.
        difficulty: A number from 0 to 1, which may be traced.
        rise: The height of each stair at difficulty 1, in meters.
        run: Its depth, in meters.
        size: The length of the tile's sides, in meters. It is rounded to a whole number of cells.
        spacing: The distance between vertices, in meters.
        platform: The width of the level square in the middle, in meters.

    Returns:
        The tile, with its spawn point in the middle.

    Example:
        >>> tile = mxu.terrain.stairs(jax.random.key(0), rise=0.1, run=0.5)
        >>> round(abs(float(tile.spawn_points[2])), 3)
        0.3
    """
    grid = _Grid.of(size, spacing, platform, float_type(difficulty))
    stair = np.ceil(grid.toward_platform / grid.cells("run", run)).astype(grid.dtype)
    return grid.terrain(_up_or_down(key, grid.scaled(difficulty, rise=rise)) * stair)


def steps(
    key: jax.Array,
    difficulty: Values = 1.0,
    *,
    height: Values = 0.15,
    width: float = 0.4,
    size: float = 4.0,
    spacing: float = 0.05,
    platform: float = 1.0,
) -> Terrain:
    """Returns a tile of square blocks, each with a random height.

    Args:
        key: A JAX random key.
        difficulty: A number from 0 to 1, which may be traced.
        height: The greatest difference in height at difficulty 1, in meters.
        width: The width of a block, in meters.
        size: The length of the tile's sides, in meters. It is rounded to a whole number of cells.
        spacing: The distance between vertices, in meters.
        platform: The width of the level square in the middle, in meters.

    Returns:
        The tile, with its spawn point in the middle.

    Example:
        >>> tile = mxu.terrain.steps(jax.random.key(0), height=0.2)
        >>> bool(jnp.abs(tile.heights).max() <= 0.1)
        True
    """
    grid = _Grid.of(size, spacing, platform, float_type(difficulty))
    block = grid.indices // grid.cells("width", width)
    heights = jax.random.uniform(key, (block[-1] + 1,) * 2, grid.dtype, -0.5, 0.5)
    heights = grid.scaled(difficulty, height=height) * heights[np.ix_(block, block)]
    return grid.terrain(jnp.where(grid.is_rough, heights, 0))


def gaps(
    key: jax.Array,
    difficulty: Values = 1.0,
    *,
    width: Values = 0.2,
    depth: Values = 0.5,
    period: float = 0.6,
    size: float = 4.0,
    spacing: float = 0.05,
    platform: float = 1.0,
) -> Terrain:
    """Returns a tile of stepping stones, between which trenches run along x and y.

    The difficulty sets the trenches' width, and the key where they lie.

    Args:
        key: A JAX random key.
        difficulty: A number from 0 to 1, which may be traced.
        width: The width of a trench at difficulty 1, in meters, halfway down its sloping sides.
        depth: Its depth, in meters.
        period: The distance from one trench to the next, in meters.
        size: The length of the tile's sides, in meters. It is rounded to a whole number of cells.
        spacing: The distance between vertices, in meters.
        platform: The width of the level square in the middle, in meters.

    Returns:
        The tile, with its spawn point in the middle.

    Example:
        >>> tile = mxu.terrain.gaps(jax.random.key(0), depth=0.25)
        >>> jnp.unique(tile.heights).tolist()
        [-0.25, 0.0]
    """
    grid = _Grid.of(size, spacing, platform, float_type(difficulty))
    check_not_negative(depth=depth)
    cells = grid.cells("period", period)
    offsets = jax.random.randint(key, (2, 1), 0, cells, jnp.int32)
    phase = ((grid.indices[None] + offsets) % cells).astype(grid.dtype)
    along_x, along_y = phase + 0.5 < grid.scaled(difficulty, width=width) / spacing
    is_trench = (along_x[:, None] | along_y[None, :]) & grid.is_rough
    return grid.terrain(jnp.where(is_trench, -read_array("depth", depth, (), grid.dtype), 0))


class _Grid(NamedTuple):
    """The vertices of a tile. Distances are counted in cells, so that they are exact.

    Attributes:
        spacing: The width of a cell, in meters.
        dtype: The precision of the heights, which is that of the difficulty.
        indices: The indices of the vertices along one side.
        from_border: Each vertex's distance to the nearest side, `(n, n)`.
        platform_edge: That distance at the edge of the platform.
    """

    spacing: float
    dtype: np.dtype
    indices: np.ndarray
    from_border: np.ndarray
    platform_edge: int

    @classmethod
    def of(cls, size: float, spacing: float, platform: float, dtype: np.dtype) -> "_Grid":
        check_positive(size=size, spacing=spacing)
        check_not_negative(platform=platform)
        cells = round(size / spacing)
        platform_edge = (cells - round(platform / spacing)) // 2
        if platform_edge < 2:
            raise ValueError(
                f"a tile of size {size} with a spacing of {spacing} has no room around a platform "
                f"of {platform}"
            )
        indices = np.arange(cells + 1, dtype=np.int32)
        from_end = np.minimum(indices, cells - indices)
        from_border = np.minimum.outer(from_end, from_end)
        return cls(spacing, dtype, indices, from_border, platform_edge)

    @property
    def toward_platform(self) -> np.ndarray:
        """The distance from the border, which stops growing at the platform."""
        return np.minimum(self.from_border, self.platform_edge)

    @property
    def from_platform(self) -> np.ndarray:
        return self.platform_edge - self.toward_platform

    @property
    def is_rough(self) -> np.ndarray:
        return (self.from_border > 0) & (self.from_platform > 0)

    def cells(self, name: str, length: float) -> int:
        """Returns a length in whole cells, and raises if the grid cannot show it."""
        if not self.spacing <= length < math.inf:
            raise ValueError(f"{name} must be at least the spacing, {self.spacing}, not {length}")
        return round(length / self.spacing)

    def scaled(self, difficulty: Values, **at_hardest: Values) -> jax.Array:
        """Returns the one named quantity, times the difficulty."""
        ((name, value),) = at_hardest.items()
        check_fraction(difficulty=difficulty)
        check_not_negative(**at_hardest)
        factor = read_array("difficulty", difficulty, (), self.dtype)
        return factor * read_array(name, value, (), self.dtype)

    def terrain(self, heights: jax.Array) -> Terrain:
        middle = len(heights) // 2
        spawn_point = jnp.zeros(3, self.dtype).at[2].set(heights[middle, middle])
        return Terrain(heights, self.spacing, spawn_point)


def _smoothstep(x: np.ndarray) -> np.ndarray:
    return x * x * (3 - 2 * x)


def _up_or_down(key: jax.Array, rise: jax.Array) -> jax.Array:
    return jnp.where(jax.random.bernoulli(key, jnp.full_like(rise, 0.5)), rise, -rise)
