"""Segments, support polygons and stance frames. Shapes are fixed; a mask says which feet count."""

from mjxutils._src.locomotion.foot_frame import foot_frame
from mjxutils._src.math.polygons import hull_2d, nearest_in_hull, project_to_segment, support_margin
from mjxutils.types import FootFrame, Hull

__all__ = [
    "FootFrame",
    "Hull",
    "foot_frame",
    "hull_2d",
    "nearest_in_hull",
    "project_to_segment",
    "support_margin",
]
