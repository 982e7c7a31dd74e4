"""Checks for height fields that are flat, too steep, rescaled by accident, or too fine."""

from collections.abc import Iterator

import mujoco
import numpy as np

from mjxutils._src.model.element_types import is_shape
from mjxutils.mjcf.doctor.context import Context, warning
from mjxutils.types import Finding

_CLIFF_SLOPE = np.tan(np.radians(75))
_MAX_CLIFF_FRACTION = 0.25
_MAX_TRIANGLES_UNDER_GEOM = 4 * mujoco.mjMAXCONPAIR


def check_height_fields(context: Context) -> Iterator[Finding]:
    """Runs the checks of this module on every height field."""
    for hfield in range(context.m.nhfield):
        element = f"hfield {context.m.hfield(hfield).name!r}"
        yield from _check_relief(context.m, hfield, element)
        yield from _check_rescaling(context, hfield, element)
        yield from _check_resolution(context, hfield, element)


def _cell_size(m: mujoco.MjModel, hfield: int) -> np.ndarray:
    """Returns the spacing of the rows and of the columns, in meters."""
    half_x, half_y = m.hfield_size[hfield, :2]
    num_points = np.array([m.hfield_nrow[hfield], m.hfield_ncol[hfield]])
    return 2 * np.array([half_y, half_x]) / np.maximum(num_points - 1, 1)


def _check_relief(m: mujoco.MjModel, hfield: int, element: str) -> Iterator[Finding]:
    top_height = m.hfield_size[hfield, 2]
    heights = m.hfield(hfield).data * top_height
    if np.ptp(heights) == 0:
        fix = "Give it a file or `elevation`, unless your program fills hfield_data"
        yield warning("hfield-flat", element, "all its heights are the same", fix)
        return

    cell_size = _cell_size(m, hfield)
    slopes = [np.abs(np.diff(heights, axis=axis)).ravel() / cell_size[axis] for axis in (0, 1)]
    if np.mean(np.concatenate(slopes) > _CLIFF_SLOPE) > _MAX_CLIFF_FRACTION:
        yield warning(
            "hfield-steep",
            element,
            f"it rises {top_height:g} m over cells of {cell_size.min():.2g} m, which makes cliffs",
            "Its size is (half x, half y, top height, base thickness): lower the third",
        )


def _check_rescaling(context: Context, hfield: int, element: str) -> Iterator[Finding]:
    """MuJoCo stretches the elevations to span the top height, even if they are in meters."""
    if context.spec is None:
        return
    written = context.spec.hfield(context.m.hfield(hfield).name)
    if written is None or len(written.userdata) == 0:
        return
    span = np.ptp(written.userdata)
    top_height = context.m.hfield_size[hfield, 2]
    if 0 < span < 1 and not np.isclose(span, top_height, rtol=0.01):
        yield warning(
            "hfield-rescaled",
            element,
            f"its elevations span {span:.3g}, and are stretched to {top_height:g} m",
            f"If they are in meters, make the third number of its size {span:.6g}",
        )


def _check_resolution(context: Context, hfield: int, element: str) -> Iterator[Finding]:
    m = context.m
    uses_hfield = is_shape(m.geom_type, "hfield") & (m.geom_dataid == hfield)
    first_geoms, second_geoms = context.pairs.geoms.T
    partners = second_geoms[uses_hfield[first_geoms]]
    # A geom's footprint is at most the largest face of its bounding box.
    longest_sides = 2 * np.sort(m.geom_aabb[partners, 3:], axis=1)[:, 1:]
    triangles_covered = 2 * longest_sides.prod(axis=1) / _cell_size(m, hfield).prod()
    too_large = partners[triangles_covered > _MAX_TRIANGLES_UNDER_GEOM]
    if too_large.size:
        yield warning(
            "hfield-fine",
            element,
            f"{context.describe_geom(too_large[0])} covers so many of its cells that it may exceed "
            f"the {mujoco.mjMAXCONPAIR} contacts that MuJoCo keeps for a pair",
            "Use fewer rows and columns, or a larger size",
        )
