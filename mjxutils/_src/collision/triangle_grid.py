"""A grid in the xy plane that lists, for each cell, the triangles that may overlap it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.search import rows
from mjxutils._src.math.vectors import Vec
from mjxutils._src.validation import is_concrete
from mjxutils.types import Array

# A long triangle is listed in many cells. The grid is made coarser until it fits this budget.
_MAX_ENTRIES_PER_TRIANGLE = 16
# With more ticks, float32 would be off by more than the half tick that a triangle is widened by.
_MAX_TICKS = 2**20


class _Axis(NamedTuple):
    """Divides an axis into evenly spaced ticks, and joins them into intervals of any width.

    Attributes:
        low: Where the first tick starts.
        density: The ticks in a meter.
        intervals: The interval of each tick.
    """

    low: Array
    density: Array
    intervals: Array

    def interval_at(self, x: jax.Array) -> jax.Array:
        ticks = jnp.clip((x - self.low) * self.density, 0, len(self.intervals) - 1)
        return rows(self.intervals, ticks.astype(jnp.int32))


class TriangleGrid(NamedTuple):
    """A rectilinear grid, whose lines are closer together where the triangles are.

    Its memory is proportional to the number of triangles.

    Attributes:
        x: The division of the x axis.
        y: The division of the y axis.
        firsts: For each cell, by its intervals along x and y, where its list starts in `triangles`.
        counts: The length of that list.
        triangles: The lists of all cells, one after the other. Each is sorted.
    """

    x: _Axis
    y: _Axis
    firsts: Array
    counts: Array
    triangles: Array

    @classmethod
    def of(cls, meshes: list[Array]) -> "TriangleGrid":
        """Sorts triangles, each `(n, 3, 3)`, into cells. Traced ones all go into a single cell."""
        count = sum(map(len, meshes))
        if is_concrete(meshes):
            corners = np.concatenate(meshes)
            size = int(np.sqrt(count))
        else:
            corners = np.zeros((count, 3, 3), meshes[0].dtype)
            size = 1
        tick_count = min(size**2, _MAX_TICKS)
        while True:
            x_axis, first_x, widths = _divide_axis(corners[..., 0], size, tick_count)
            y_axis, first_y, heights = _divide_axis(corners[..., 1], size, tick_count)
            cell_counts = widths * heights
            if cell_counts.sum() <= _MAX_ENTRIES_PER_TRIANGLE * count:
                break
            size = max(2 * size // 3, 1)

        # One entry for each cell of each triangle's bounding rectangle.
        owners = np.repeat(np.arange(count, dtype=np.int32), cell_counts)
        in_rectangle = np.arange(len(owners)) - (np.cumsum(cell_counts) - cell_counts)[owners]
        x, y = np.divmod(in_rectangle, heights[owners])
        cells = (first_x[owners] + x) * size + first_y[owners] + y
        counts = np.bincount(cells, minlength=size**2).astype(np.int32).reshape(size, size)
        firsts = counts.cumsum(dtype=np.int32).reshape(size, size) - counts
        return cls(x_axis, y_axis, firsts, counts, owners[np.argsort(cells, kind="stable")])

    def span_at(self, point: Vec) -> tuple[jax.Array, jax.Array]:
        """Returns where the list of each point's cell starts, and its length."""
        cell = self.x.interval_at(point[0]) * len(self.counts) + self.y.interval_at(point[1])
        return rows(jnp.ravel(self.firsts), cell), rows(jnp.ravel(self.counts), cell)


def _divide_axis(
    corners: np.ndarray, size: int, tick_count: int
) -> tuple[_Axis, np.ndarray, np.ndarray]:
    """Makes at most `size` intervals, with about equally many triangles' centers in each.

    Returns:
        The axis, each triangle's first interval, and how many it overlaps.
    """
    low = corners.min()
    density = corners.dtype.type(tick_count / max(np.ptp(corners), 1e-9))
    ticks = (corners - low) * density
    borders = np.quantile(ticks.mean(axis=1), np.arange(1, size) / size)
    borders = np.unique(np.floor(borders))  # borders within one tick would leave empty intervals
    intervals = np.searchsorted(borders, np.arange(tick_count)).astype(np.int32)
    first, last = (
        intervals[np.clip(x, 0, tick_count - 1).astype(int)].astype(int)
        for x in (ticks.min(axis=1) - 0.5, ticks.max(axis=1) + 0.5)
    )
    return _Axis(low, density, intervals), first, last - first + 1
