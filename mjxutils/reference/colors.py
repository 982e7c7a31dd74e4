"""Reference for `mjxutils.colors`, by Python's `colorsys`, one color at a time."""

import colorsys
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.validation import check_fraction, check_not_negative
from mjxutils.types import HSV, RGB, RGBA, Values

__all__ = [
    "HSV",
    "RGB",
    "RGBA",
    "adjust_saturation",
    "darken_rgba",
    "hsv_to_rgb",
    "lighten_rgba",
    "rgb_to_hsv",
]

_Color: TypeAlias = RGB | RGBA | HSV | np.ndarray


def _each_color(
    convert: Callable[..., tuple[float, ...]],
    result_type: type[RGB | RGBA | HSV],
    color: ArrayLike,
    *factor: Values,
) -> _Color:
    """Applies a function of one color's channels to a tuple, or along an array's last axis."""
    convert_all = np.vectorize(convert, [float] * len(result_type._fields))
    if isinstance(color, tuple | list):
        channels = convert_all(*color, *factor)
        return result_type._make(channel[()] for channel in channels)
    channels = convert_all(*np.moveaxis(np.asarray(color), -1, 0), *factor)
    return np.stack(channels, axis=-1)


def rgb_to_hsv(rgb: ArrayLike) -> _Color:
    """Reference for `mxu.colors.rgb_to_hsv`, by `colorsys.rgb_to_hsv`."""
    return _each_color(colorsys.rgb_to_hsv, HSV, rgb)


def hsv_to_rgb(hsv: ArrayLike) -> _Color:
    """Reference for `mxu.colors.hsv_to_rgb`, by `colorsys.hsv_to_rgb` after wrapping the hue."""
    return _each_color(lambda h, s, v: colorsys.hsv_to_rgb(h % 1, s, v), RGB, hsv)


def darken_rgba(rgba: ArrayLike, factor: Values = 0.85) -> _Color:
    """Reference for `mxu.colors.darken_rgba`: multiplies red, green and blue by `factor`."""
    check_fraction(factor=factor)
    return _each_color(lambda r, g, b, a, f: (f * r, f * g, f * b, a), RGBA, rgba, factor)


def lighten_rgba(rgba: ArrayLike, factor: Values = 0.15) -> _Color:
    """Reference for `mxu.colors.lighten_rgba`: interpolates red, green and blue toward 1."""
    check_fraction(factor=factor)

    def lighten(r: float, g: float, b: float, a: float, f: float) -> tuple[float, ...]:
        return *(np.interp(f, [0, 1], [x, 1]) for x in (r, g, b)), a

    return _each_color(lighten, RGBA, rgba, factor)


def adjust_saturation(rgba: ArrayLike, factor: Values) -> _Color:
    """Reference for `mxu.colors.adjust_saturation`: scales the saturation in HSV, up to 1."""
    check_not_negative(factor=factor)

    def saturate(r: float, g: float, b: float, a: float, f: float) -> tuple[float, ...]:
        h, s, v = colorsys.rgb_to_hsv(r, g, b)
        return *colorsys.hsv_to_rgb(h, min(f * s, 1), v), a

    return _each_color(saturate, RGBA, rgba, factor)
