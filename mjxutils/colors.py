"""Colours, with every channel from 0 to 1.

A tuple or list of channels gives a named tuple, of Python floats if it held numbers. An array,
traced or not, has its channels on the last axis, and gives an array.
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
