"""Colours: as tuples for an `MjSpec`, or as arrays for randomising a model."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.arrays import with_trailing_shape
from mjxutils._src.validation import check_fraction, check_not_negative, is_concrete
from mjxutils.types import HSV, RGB, RGBA


def _channels(name: str, color: Any, count: int) -> tuple[Any, list[Any]]:
    """The module to compute with, and the channels. Python's numbers stay in double precision."""
    if not isinstance(color, tuple | list):
        return jnp, list(jnp.unstack(with_trailing_shape(name, color, count), axis=-1))
    if len(color) != count or any(isinstance(channel, tuple | list) for channel in color):
        raise ValueError(f"{name} must be {count} channels, or an array of shape (..., {count})")
    return (np if all(np.isscalar(x) for x in color) else jnp), list(color)


def _like(given: Any, kind: Any, *channels: Any) -> Any:
    if not isinstance(given, tuple | list):
        return jnp.stack(jnp.broadcast_arrays(*channels), axis=-1)
    return kind(*(float(x) if isinstance(x, float | int | np.number) else x for x in channels))


def rgb_to_hsv(rgb: Any) -> Any:
    """Greys have a hue of 0, and black a saturation of 0 too."""
    xp, (r, g, b) = _channels("rgb", rgb, 3)
    value = xp.maximum(xp.maximum(r, g), b)
    spread = value - xp.minimum(xp.minimum(r, g), b)
    turn = xp.select([r == value, g == value], [g - b, b - r + 2 * spread], r - g + 4 * spread)
    hue = turn / (6 * xp.where(spread == 0, 1, spread)) % 1
    return _like(rgb, HSV, hue, spread / xp.where(value == 0, 1, value), value)


def hsv_to_rgb(hsv: Any) -> Any:
    """The hue wraps round, both ways."""
    xp, (hue, saturation, value) = _channels("hsv", hsv, 3)
    sixths = [(6 * hue + start) % 6 for start in (5, 3, 1)]
    fades = [xp.clip(xp.minimum(k, 4 - k), 0, 1) for k in sixths]
    return _like(hsv, RGB, *(value * (1 - saturation * fade) for fade in fades))


def darken_rgba(rgba: Any, factor: Any = 0.85) -> Any:
    """Keeps this fraction of red, green and blue."""
    check_fraction(factor=factor)
    _, (*rgb, alpha) = _channels("rgba", rgba, 4)
    return _like(rgba, RGBA, *(factor * x for x in rgb), alpha)


def lighten_rgba(rgba: Any, factor: Any = 0.15) -> Any:
    """Goes this fraction of the way to white."""
    check_fraction(factor=factor)
    _, (*rgb, alpha) = _channels("rgba", rgba, 4)
    return _like(rgba, RGBA, *(x + factor * (1 - x) for x in rgb), alpha)


def adjust_saturation(rgba: Any, factor: Any) -> Any:
    """Multiplies the saturation, up to 1, and keeps hue and value. A factor of 0 gives a grey."""
    check_not_negative(factor=factor)
    xp, (*rgb, alpha) = _channels("rgba", rgba, 4)
    xp = xp if is_concrete(factor) else jnp
    _, saturation, value = rgb_to_hsv(rgb)
    # Each channel's distance from the largest grows with the saturation.
    gain = factor / xp.maximum(factor * saturation, 1)
    return _like(rgba, RGBA, *(value - gain * (value - x) for x in rgb), alpha)
