"""Converts a terrain to the `hfield_data` of a model, so that each environment can have its own."""

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.arrays import clamp
from mjxutils._src.model.assets import height_field_span
from mjxutils._src.model.element_types import shape_name
from mjxutils._src.model.inputs import parameter, read_array
from mjxutils._src.model.names import describe, resolve_one
from mjxutils._src.validation import check_one_axis, is_concrete
from mjxutils.types import Element, Model, Terrain

# How far rounding may put a height outside the model's range, in meters.
_ROUNDING = 1e-5


def to_hfield_data(m: Model, terrain: Terrain, geom: Element = "terrain") -> jax.Array:
    """Returns the model's `hfield_data`, with one height field replaced by a terrain.

    Use it as `m.replace(hfield_data=...)`. On the JAX back end that works under `vmap`, so each
    environment can have its own terrain. On Warp, all environments share one.

    Args:
        m: An `mjx.Model` or an `MjModel`, with a terrain from `mxu.mjcf.add_terrain`.
        terrain: A terrain with the same grid. Its heights must lie in the `height_range` that
            `add_terrain` was given. Traced heights cannot be checked, and are clamped to it.
        geom: The name or id of the height field's geom.

    Returns:
        The whole field, `(nhfielddata,)`.

    Raises:
        ValueError: If the geom is not a height field, or if the terrain does not fit it.

    Example:
        >>> spec = mujoco.MjSpec()
        >>> flat = mxu.terrain.noise(jax.random.key(0), 0)
        >>> _ = mxu.mjcf.add_terrain(spec, flat, height_range=(-0.05, 0.05))
        >>> scene = mjx.put_model(spec.compile())
        >>> def draw(key):
        ...     return mxu.terrain.to_hfield_data(scene, mxu.terrain.noise(key))
        >>> jax.jit(jax.vmap(draw))(jax.random.split(jax.random.key(0), 8)).shape
        (8, 6561)
    """
    geom_id = resolve_one(m, "geom", geom)
    if shape_name(m.geom_type[geom_id]) != "hfield":
        raise ValueError(f"{describe(m, 'geom', geom_id)} is not a height field")
    check_one_axis(**{"m.hfield_data": m.hfield_data})
    data = jnp.asarray(m.hfield_data)
    field = m.geom_dataid[geom_id]
    span, shape = height_field_span(m, field)
    heights = read_array("terrain.heights", terrain.heights, shape, data.dtype)
    half_length, _, elevation, _ = m.hfield_size[field].tolist()
    spacing = 2 * half_length / (shape[1] - 1)
    if is_concrete(terrain.spacing) and not np.isclose(float(terrain.spacing), spacing):
        raise ValueError(f"the terrain's spacing is {terrain.spacing}, and the model's {spacing:g}")

    low = parameter(m, "geom_pos", data.dtype)[geom_id, 2]
    if is_concrete(terrain.heights, low):
        lowest = np.min(np.asarray(terrain.heights))
        highest = np.max(np.asarray(terrain.heights))
        if lowest < low - _ROUNDING or highest > low + elevation + _ROUNDING:
            raise ValueError(
                f"the terrain's heights run from {lowest:g} to {highest:g}, and the model holds "
                f"only {low:g} to {low + elevation:g}: give add_terrain a wider height_range"
            )
    return data.at[span].set(clamp((heights - low) / elevation, 0, 1).ravel())
