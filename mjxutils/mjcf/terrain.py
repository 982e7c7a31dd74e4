"""Adds a generated terrain to a spec, as a height field."""

import mujoco
import numpy as np

from mjxutils._src.validation import check_matrix, check_positive, check_shape, check_values
from mjxutils.mjcf.specs import reset_settings
from mjxutils.types import Terrain, Values

_BASE_THICKNESS = 1.0  # m; a robot that is placed this far under the lowest point still finds it
_MIN_ELEVATION = 1e-3  # m; MuJoCo rejects zero


def add_terrain(
    spec: mujoco.MjSpec,
    terrain: Terrain,
    name: str = "terrain",
    *,
    height_range: Values | None = None,
) -> mujoco.MjsGeom:
    """Adds a terrain to a scene as a height field, whose heights are the terrain's in meters.

    If the world already has a geom with this name, such as its floor, that geom becomes the
    terrain. It keeps its friction, its collision filters and its `<pair>` elements.

    Args:
        spec: The spec to edit.
        terrain: A terrain from `mxu.terrain`, or one that you built from your own heights.
        name: The name of the geom, and of the `<hfield>` asset.
        height_range: The `(lowest, highest)` of all the terrains that `to_hfield_data` will later
            put in its place. MuJoCo takes the range from the data, so two opposite corners are
            moved to these heights.

    Returns:
        The geom.

    Raises:
        ValueError: If the name belongs to a geom of another body, or if the heights are not a
            finite grid within `height_range`. The spec is then left as it was.

    Example:
        >>> spec = mujoco.MjSpec()
        >>> geom = mxu.mjcf.add_terrain(spec, mxu.terrain.slope(jax.random.key(0), grade=0.2))
        >>> spec.compile().hfield_size.round(3).tolist()
        [[2.0, 2.0, 0.3, 1.0]]
    """
    heights = _heights_with_range(terrain, height_range)
    check_positive(spacing=terrain.spacing)
    geom = spec.geom(name)
    if geom is not None and geom.parent is not spec.worldbody:
        raise ValueError(f"geom {name!r} is on body {geom.parent.name!r}: choose another name")
    used_by_others = {other.hfieldname for other in spec.geoms if other is not geom}
    if name in used_by_others:
        raise ValueError(f"another geom uses the height field {name!r}: choose another name")

    if geom is None:
        geom = spec.worldbody.add_geom(name=name)
        reset_settings(geom, "geom")
    replaced_names = {name, geom.hfieldname} - used_by_others
    for hfield in spec.hfields:
        if hfield.name in replaced_names:
            spec.delete(hfield)
    nrow, ncol = heights.shape
    half_lengths = float(terrain.spacing) / 2 * np.array([ncol - 1, nrow - 1])
    size = [*half_lengths, max(np.ptp(heights), _MIN_ELEVATION), _BASE_THICKNESS]
    spec.add_hfield(name=name, nrow=nrow, ncol=ncol, size=size, userdata=heights.ravel())
    geom.type = mujoco.mjtGeom.mjGEOM_HFIELD
    geom.hfieldname = name
    geom.meshname = ""
    geom.fromto[0] = np.nan  # which means "not given"
    if geom.frame is not None:  # a <frame> would move the terrain
        geom.set_frame(spec.worldbody.add_frame())
    geom.pos = [0, 0, heights.min()]
    geom.quat = [1, 0, 0, 0]
    geom.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
    return geom


def _heights_with_range(terrain: Terrain, height_range: Values | None) -> np.ndarray:
    heights = np.array(terrain.heights, float)
    check_matrix("terrain.heights", heights.shape)
    check_values("terrain.heights", heights, "finite", np.isfinite)
    if min(heights.shape) < 2:
        raise ValueError(f"a terrain needs two rows and two columns, and has {heights.shape}")
    if height_range is not None:
        check_shape("height_range", np.shape(height_range), (2,))
        low, high = np.asarray(height_range, float)
        if not low - 1e-6 <= heights.min() <= heights.max() <= high + 1e-6:
            raise ValueError(
                f"the terrain's heights run from {heights.min():g} to {heights.max():g}, which is "
                f"beyond the height_range {low:g} to {high:g}"
            )
        heights[0, 0] = low
        heights[-1, -1] = high
    return heights
