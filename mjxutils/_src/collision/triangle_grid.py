"""A grid in the xy plane that lists, for each cell, the triangles that may overlap it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.search import knot_below
from mjxutils._src.math.vectors import Vec
from mjxutils._src.validation import is_concrete
from mjxutils.types import Array

# A long triangle is listed in many cells. The grid is made coarser until it fits this budget.
_MAX_ENTRIES_PER_TRIANGLE = 16


class TriangleGrid(NamedTuple):
    """A rectilinear grid, whose lines are closer together where the triangles are.

    Its memory is proportional to the number of triangles.

    Attributes:
        lines: For x and for y, where each column or row of cells starts. The outer ones are
            unbounded.
        starts: Where each cell's list starts in `triangles`, and where the last one ends.
        triangles: The lists of all cells, one after the other. Each is sorted.
    """

    lines: tuple[Array, Array]
    starts: Array
    triangles: Array

    @classmethod
    def of(cls, meshes: list[Array]) -> "TriangleGrid":
        """Sorts triangles, each `(n, 3, 3)`, into cells. Traced ones all go into a single cell."""
        count = sum(map(len, meshes))
        if not is_concrete(meshes):
            line = np.zeros(1, meshes[0].dtype)
            return cls(
                (line, line), np.array([0, count], np.int32), np.arange(count, dtype=np.int32)
            )

        xy = np.concatenate(meshes)[..., :2]
        size = int(np.sqrt(count))
        while True:
            x_lines, first_x, widths = _split_axis(xy[..., 0], size)
            y_lines, first_y, heights = _split_axis(xy[..., 1], size)
            cell_counts = widths * heights
            if cell_counts.sum() <= _MAX_ENTRIES_PER_TRIANGLE * count:
                break
            size = max(2 * size // 3, 1)

        # One entry for each cell of each triangle's bounding rectangle.
        owners = np.repeat(np.arange(count), cell_counts)
        in_rectangle = np.arange(len(owners)) - (np.cumsum(cell_counts) - cell_counts)[owners]
        x, y = np.divmod(in_rectangle, heights[owners])
        cells = (first_x[owners] + x) * len(y_lines) + first_y[owners] + y
        order = np.argsort(cells, kind="stable")
        starts = np.searchsorted(cells[order], np.arange(len(x_lines) * len(y_lines) + 1))
        return cls((x_lines, y_lines), starts.astype(np.int32), owners[order].astype(np.int32))

    def span_at(self, point: Vec) -> tuple[jax.Array, jax.Array]:
        """Returns where the list of each point's cell starts, and its length."""
        x_lines, y_lines = map(jnp.asarray, self.lines)
        cell = knot_below(point[0], x_lines) * len(y_lines) + knot_below(point[1], y_lines)
        starts = jnp.asarray(self.starts)
        return starts[cell], starts[cell + 1] - starts[cell]


def _split_axis(corners: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Divides one axis into at most `size` intervals, with equally many triangles' centers in each.

    Returns:
        Where the intervals start, each triangle's first interval, and how many it overlaps.
    """
    lines = np.unique(np.quantile(corners.mean(axis=1), np.arange(size) / size, method="lower"))
    first = np.searchsorted(lines[1:], corners.min(axis=1), side="right")
    last = np.searchsorted(lines[1:], corners.max(axis=1), side="right")
    return lines, first, last - first + 1
