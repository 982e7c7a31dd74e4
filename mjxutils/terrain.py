"""Random terrains for legged robots, as height fields.

A generator is a pure function `(key, difficulty)` that returns one square tile. The tile is flat
at difficulty 0, and has the full size of its obstacles at 1. Its border has the height zero, so any
two tiles join, and it has a level platform in the middle to start on. `curriculum` lays tiles out
in a grid, and `mxu.mjcf.add_terrain` puts the result in a scene.
"""

from mjxutils._src.terrain.curriculum import curriculum
from mjxutils._src.terrain.hfield_data import to_hfield_data
from mjxutils._src.terrain.tiles import gaps, noise, slope, stairs, steps
from mjxutils.types import Terrain

__all__ = ["Terrain", "curriculum", "gaps", "noise", "slope", "stairs", "steps", "to_hfield_data"]
