"""Twins of `mjxutils.colors`, by Python's `colorsys`, one colour at a time."""

import colorsys
from collections.abc import Callable
from typing import Any

import numpy as np

from mjxutils._src.validation import check_fraction, check_not_negative
from mjxutils.types import HSV, RGB, RGBA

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


def _each(convert: Callable[..., Any], kind: Any, color: Any, *factor: Any) -> Any:
    is_tuple = isinstance(color, tuple | list)
    channels = color if is_tuple else np.moveaxis(color, -1, 0)
    results = np.vectorize(convert, [float] * len(kind._fields))(*channels, *factor)
    return kind(*(x[()] for x in results)) if is_tuple else np.stack(results, axis=-1)


def rgb_to_hsv(rgb: Any) -> Any:
    return _each(colorsys.rgb_to_hsv, HSV, rgb)


def hsv_to_rgb(hsv: Any) -> Any:
    return _each(lambda h, s, v: colorsys.hsv_to_rgb(h % 1, s, v), RGB, hsv)


def darken_rgba(rgba: Any, factor: Any = 0.85) -> Any:
    check_fraction(factor=factor)
    return _each(lambda r, g, b, a, f: (f * r, f * g, f * b, a), RGBA, rgba, factor)


def lighten_rgba(rgba: Any, factor: Any = 0.15) -> Any:
    check_fraction(factor=factor)

    def lighten(r: float, g: float, b: float, a: float, f: float) -> tuple[float, ...]:
        return *(np.interp(f, [0, 1], [x, 1]) for x in (r, g, b)), a

    return _each(lighten, RGBA, rgba, factor)


def adjust_saturation(rgba: Any, factor: Any) -> Any:
    check_not_negative(factor=factor)

    def saturate(r: float, g: float, b: float, a: float, f: float) -> tuple[float, ...]:
        h, s, v = colorsys.rgb_to_hsv(r, g, b)
        return *colorsys.hsv_to_rgb(h, min(f * s, 1), v), a

    return _each(saturate, RGBA, rgba, factor)
