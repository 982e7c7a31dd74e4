"""Rigid bodies' inertias: as MuJoCo stores them, and as the ten parameters of a spatial inertia."""

from typing import NamedTuple

import jax
import numpy as np

from mjxutils._src.kinematics.links import Links, pick
from mjxutils._src.kinematics.schedule import Schedule
from mjxutils._src.math import vectors
from mjxutils._src.math.vectors import ZERO, Part, PoseTuple, Vec
from mjxutils._src.model.inputs import parameter
from mjxutils.types import Model

_TENSOR_ENTRIES = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))


class Wrench(NamedTuple):
    """A force, and a torque about the origin. A spatial momentum has the same form."""

    force: Vec
    torque: Vec


class Inertia(NamedTuple):
    """A spatial inertia. It is taken about the origin, so those in one frame simply add."""

    mass: Part
    first_moment: Vec  # the mass times the center of mass
    tensor: Vec  # xx, yy, zz, xy, xz, yz

    @classmethod
    def zero(cls, dtype: np.dtype) -> "Inertia":
        zeros = tuple(np.zeros(10, dtype))
        return cls(zeros[0], zeros[1:4], zeros[4:])

    def tensor_times(self, angular: Vec) -> Vec:
        xx, yy, zz, xy, xz, yz = self.tensor
        rows = ((xx, xy, xz), (xy, yy, yz), (xz, yz, zz))
        return tuple(vectors.dot(row, angular) for row in rows)

    def times(self, angular: Vec, linear: Vec) -> Wrench:
        """The momentum for a velocity, whose linear part is that of the origin."""
        force = vectors.add(
            vectors.scale(self.mass, linear), vectors.cross(angular, self.first_moment)
        )
        torque = vectors.add(self.tensor_times(angular), vectors.cross(self.first_moment, linear))
        return Wrench(force, torque)

    def tensor_rate(self, angular: Vec, linear: Vec) -> Vec:
        """How fast the tensor changes while the body moves at a velocity."""
        xx, yy, zz, xy, xz, yz = self.tensor
        turned = [vectors.cross(angular, row) for row in ((xx, xy, xz), (xy, yy, yz), (xz, yz, zz))]
        moment = self.first_moment
        outward = 2 * vectors.dot(linear, moment)

        def entry(i: int, j: int) -> Part:
            rate = turned[i][j] + turned[j][i] - moment[i] * linear[j] - moment[j] * linear[i]
            return rate + outward if i == j else rate

        return tuple(entry(i, j) for i, j in _TENSOR_ENTRIES)

    def shifted(self, offset: Vec) -> "Inertia":
        """The same body's inertia after it has moved by `offset`: the parallel axis theorem."""
        first_moment = vectors.add(self.first_moment, vectors.scale(self.mass, offset))

        def added_second_moment(i: int, j: int) -> Part:
            return offset[i] * first_moment[j] + self.first_moment[i] * offset[j]

        xx, yy, zz, xy, xz, yz = (added_second_moment(i, j) for i, j in _TENSOR_ENTRIES)
        added = (yy + zz, xx + zz, xx + yy, -xy, -xz, -yz)
        return Inertia(self.mass, first_moment, vectors.add(self.tensor, added))


class PrincipalInertia(NamedTuple):
    """An inertia as MuJoCo stores it: principal moments, in a frame at the center of mass."""

    mass: Part
    moments: Vec
    frame: PoseTuple

    def about_origin(self) -> Inertia:
        """Rotates the tensor, `R diag(moments) Rᵀ`, and shifts it by the parallel axis theorem."""
        center = self.frame.pos
        rows = list(zip(*vectors.matrix_columns(self.frame.quat), strict=True))
        first_moment = vectors.scale(self.mass, center)

        def entry(i: int, j: int) -> Part:
            products = tuple(x * y for x, y in zip(rows[i], rows[j], strict=True))
            rotated = vectors.dot(self.moments, products)
            if i != j:
                return rotated - first_moment[i] * center[j]
            # The indices i - 1 and i - 2 wrap around to the two other axes.
            shifted = rotated + first_moment[i - 1] * center[i - 1]
            return shifted + first_moment[i - 2] * center[i - 2]

        return Inertia(self.mass, first_moment, tuple(entry(i, j) for i, j in _TENSOR_ENTRIES))


def body_inertias(m: Model, bodies: np.ndarray, poses: PoseTuple) -> PrincipalInertia:
    """The inertias of some bodies that are at the given poses."""
    mass, moments, pos, quat = (
        parameter(m, field, poses.pos[0].dtype)[bodies]
        for field in ("body_mass", "body_inertia", "body_ipos", "body_iquat")
    )
    frame = PoseTuple(vectors.split(pos), vectors.normalize(vectors.split(quat)))
    return PrincipalInertia(mass, vectors.split(moments), vectors.compose(poses, frame))


def link_inertias(
    m: Model, masses: jax.Array | np.ndarray, schedule: Schedule, span: slice, links: Links
) -> PrincipalInertia:
    """The links' inertias in their own frames. A body's inertia is on the last of its links."""
    dtype = masses.dtype
    bodies = schedule.body[span]
    ends_body = schedule.last_link[bodies] == np.arange(len(schedule.body))[span]
    (mass,) = pick(masses, bodies, ends_body, (0.0,))
    moments = pick(parameter(m, "body_inertia", dtype), bodies, ends_body, ZERO)
    pos = vectors.split(parameter(m, "body_ipos", dtype)[bodies])
    quat = vectors.split(parameter(m, "body_iquat", dtype)[bodies])
    if links.anchor is not None:
        pos = vectors.sub(pos, links.anchor)
    return PrincipalInertia(mass, moments, PoseTuple(pos, vectors.normalize(quat)))
