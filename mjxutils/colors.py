"""Color conversions and adjustments. Every channel runs from 0 to 1.

A color is a tuple or list of channels, or an array with its channels on the last axis. A tuple or
list gives a named tuple, which holds Python floats if the channels were numbers. An array, which
may be traced, gives an array.
"""

from mjxutils._src.math.colors import (
    adjust_saturation,
    darken_rgba,
    hsv_to_rgb,
    lighten_rgba,
    rgb_to_hsv,
)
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
