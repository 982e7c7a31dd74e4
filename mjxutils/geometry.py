"""Line segments, convex hulls, support polygons and the frame of a robot's feet.

Shapes are fixed, so that everything works under `jit`. A mask says which points or feet to use.
"""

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
