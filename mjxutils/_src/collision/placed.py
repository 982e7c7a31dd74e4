"""Geoms at their places in the world, as distances and rays read them."""

from typing import NamedTuple

import numpy as np
from mujoco import mjx

from mjxutils._src.math import vectors
from mjxutils._src.math.vectors import PoseTuple, Vec
from mjxutils._src.model.inputs import parameter
from mjxutils.types import Model


class Placed(NamedTuple):
    """Geoms in the world: their centers, their x, y and z axes, and their `geom_size`."""

    pos: Vec
    axes: tuple[Vec, Vec, Vec]
    size: Vec

    @classmethod
    def at(cls, m: Model, geoms: np.ndarray, pose: PoseTuple) -> "Placed":
        """Returns some geoms at the given poses."""
        sizes = parameter(m, "geom_size", pose.pos[0].dtype)[geoms]
        return cls(pose.pos, vectors.matrix_columns(pose.quat), vectors.split(sizes))

    @classmethod
    def from_data(cls, m: Model, d: mjx.Data, geoms: np.ndarray) -> "Placed":
        """Returns some geoms at their poses in `d`."""
        matrices = d.geom_xmat.reshape(-1, 3, 3)[geoms]
        x, y, z = (vectors.split(matrices[..., i]) for i in range(3))
        sizes = parameter(m, "geom_size", d.geom_xpos.dtype)[geoms]
        return cls(vectors.split(d.geom_xpos[geoms]), (x, y, z), vectors.split(sizes))

    def to_local(self, vec: Vec) -> Vec:
        """Turns a vector from the world's axes into the geom's."""
        return tuple(vectors.dot(axis, vec) for axis in self.axes)

    def to_world(self, vec: Vec) -> Vec:
        """Turns a vector from the geom's axes into the world's."""
        return tuple(vectors.dot(row, vec) for row in zip(*self.axes, strict=True))

    def local_point(self, point: Vec) -> Vec:
        return self.to_local(vectors.sub(point, self.pos))

    def world_point(self, point: Vec) -> Vec:
        return vectors.add(self.pos, self.to_world(point))
