"""Color conversions and adjustments, on tuples for an `MjSpec` or on arrays for randomization."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.arrays import standard_promotion, with_trailing_shape
from mjxutils._src.validation import check_fraction, check_not_negative, is_concrete
from mjxutils.types import HSV, RGB, RGBA, Array, Values

_Channel: TypeAlias = float | Array
_ColorT = TypeVar("_ColorT", RGB, RGBA, HSV)


def rgb_to_hsv(rgb: Values) -> HSV | jax.Array:
    """Converts red, green and blue to hue, saturation and value (Smith, 1978).

    Grays have a hue of 0, and black has a saturation of 0 too.

    Args:
        rgb: Three channels from 0 to 1, as a tuple, a list, or an array `(..., 3)`.

    Returns:
        An `HSV` for a tuple or a list, and an array `(..., 3)` for an array.

    Example:
        >>> mxu.colors.rgb_to_hsv((0, 0.5, 0.5))
        HSV(h=0.5, s=1.0, v=0.5)
    """
    xp, (r, g, b) = _split_channels("rgb", rgb, 3)
    value = xp.maximum(xp.maximum(r, g), b)
    chroma = value - xp.minimum(xp.minimum(r, g), b)
    # The hue in sixths of a turn, times the chroma. The largest channel picks the sector.
    scaled_hue = xp.select(
        [r == value, g == value], [g - b, b - r + 2 * chroma], default=r - g + 4 * chroma
    )
    hue = scaled_hue / (6 * xp.where(chroma == 0, 1, chroma)) % 1
    saturation = chroma / xp.where(value == 0, 1, value)
    return _join_channels(rgb, HSV, [hue, saturation, value])


def hsv_to_rgb(hsv: Values) -> RGB | jax.Array:
    """Converts hue, saturation and value to red, green and blue.

    Args:
        hsv: Three channels from 0 to 1, as a tuple, a list, or an array `(..., 3)`. A hue outside
            that range wraps around.

    Returns:
        An `RGB` for a tuple or a list, and an array `(..., 3)` for an array.

    Example:
        >>> mxu.colors.hsv_to_rgb((0.5, 1, 0.5))
        RGB(r=0.0, g=0.5, b=0.5)
    """
    xp, (hue, saturation, value) = _split_channels("hsv", hsv, 3)
    channels = []
    # Each channel dips in a trapezoid as the hue goes around. The offsets are in sixths of a turn.
    for offset in (5, 3, 1):
        phase = (6 * hue + offset) % 6
        dip = xp.clip(xp.minimum(phase, 4 - phase), 0, 1)
        channels.append(value * (1 - saturation * dip))
    return _join_channels(hsv, RGB, channels)


@standard_promotion()
def darken_rgba(rgba: Values, factor: float | Array = 0.85) -> RGBA | jax.Array:
    """Darkens a color by scaling its red, green and blue. Alpha stays as it is.

    Args:
        rgba: Four channels from 0 to 1, as a tuple, a list, or an array `(..., 4)`.
        factor: The fraction to keep, from 0 for black to 1 for no change. One number, or `(...)`.

    Returns:
        An `RGBA` for a tuple or a list, and an array `(..., 4)` for an array.

    Example:
        >>> mxu.colors.darken_rgba((1, 0.5, 0, 1), 0.5)
        RGBA(r=0.5, g=0.25, b=0.0, a=1.0)
    """
    check_fraction(factor=factor)
    _, (*rgb, alpha) = _split_channels("rgba", rgba, 4)
    darker = [factor * channel for channel in rgb]
    return _join_channels(rgba, RGBA, [*darker, alpha])


@standard_promotion()
def lighten_rgba(rgba: Values, factor: float | Array = 0.15) -> RGBA | jax.Array:
    """Lightens a color by blending it with white. Alpha stays as it is.

    Args:
        rgba: Four channels from 0 to 1, as a tuple, a list, or an array `(..., 4)`.
        factor: The fraction of white, from 0 for no change to 1. One number, or `(...)`.

    Returns:
        An `RGBA` for a tuple or a list, and an array `(..., 4)` for an array.

    Example:
        >>> mxu.colors.lighten_rgba((1, 0.5, 0, 1), 0.5)
        RGBA(r=1.0, g=0.75, b=0.5, a=1.0)
    """
    check_fraction(factor=factor)
    _, (*rgb, alpha) = _split_channels("rgba", rgba, 4)
    lighter = [channel + factor * (1 - channel) for channel in rgb]
    return _join_channels(rgba, RGBA, [*lighter, alpha])


@standard_promotion()
def adjust_saturation(rgba: Values, factor: float | Array) -> RGBA | jax.Array:
    """Multiplies a color's saturation, up to at most 1. Hue, value and alpha stay as they are.

    Args:
        rgba: Four channels from 0 to 1, as a tuple, a list, or an array `(..., 4)`.
        factor: The multiplier, zero or more, where 0 gives a gray. One number, or `(...)`.

    Returns:
        An `RGBA` for a tuple or a list, and an array `(..., 4)` for an array.

    Example:
        >>> mxu.colors.adjust_saturation((1, 0.5, 0, 1), 0.5)
        RGBA(r=1.0, g=0.75, b=0.5, a=1.0)
    """
    check_not_negative(factor=factor)
    xp, (*rgb, alpha) = _split_channels("rgba", rgba, 4)
    if not is_concrete(factor):
        xp = jnp
    _, saturation, value = rgb_to_hsv(rgb)
    # Each channel's distance from the largest one is proportional to the saturation.
    gain = factor / xp.maximum(factor * saturation, 1)
    adjusted = [value - gain * (value - channel) for channel in rgb]
    return _join_channels(rgba, RGBA, [*adjusted, alpha])


def _split_channels(name: str, color: Values, count: int) -> tuple[ModuleType, list[_Channel]]:
    """Returns the library to compute with, and the color's channels.

    The library is NumPy for Python's numbers, so that they stay in double precision.
    """
    if not isinstance(color, tuple | list):
        array = with_trailing_shape(name, color, count)
        return jnp, list(jnp.unstack(array, axis=-1))
    if len(color) != count or any(isinstance(channel, tuple | list) for channel in color):
        raise ValueError(f"{name} must be {count} channels, or an array of shape (..., {count})")
    library = np if all(np.isscalar(channel) for channel in color) else jnp
    return library, list(color)


def _join_channels(
    given: Values, color_type: Callable[..., _ColorT], channels: Sequence[_Channel]
) -> _ColorT | jax.Array:
    """Returns the channels in the form of the color that was given: an array or a named tuple."""
    if not isinstance(given, tuple | list):
        return jnp.stack(jnp.broadcast_arrays(*channels), axis=-1)
    plain = [float(x) if isinstance(x, float | int | np.number) else x for x in channels]
    return color_type(*plain)
