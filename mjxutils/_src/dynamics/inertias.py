"""Rigid bodies' inertias, in the ten numbers in which dynamics are linear."""

from typing import Any, NamedTuple

import numpy as np

from mjxutils._src.kinematics.links import Links, pick
from mjxutils._src.kinematics.schedule import Schedule
from mjxutils._src.math import vectors
from mjxutils._src.math.vectors import ZERO, Part, PoseTuple, Vec
from mjxutils._src.model.inputs import parameter
from mjxutils.types import Model

_ENTRIES = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))


class Load(NamedTuple):
    """A wrench about the origin, in parts. A momentum has the same form."""

    force: Vec
    torque: Vec


class Inertia(NamedTuple):
    """An inertia about the origin, so that those in one frame add."""

    mass: Part
    moment: Vec  # the mass times its centre
    tensor: Vec  # xx, yy, zz, xy, xz, yz

    @classmethod
    def zero(cls, dtype: np.dtype) -> "Inertia":
        zeros = tuple(np.zeros(10, dtype))
        return cls(zeros[0], zeros[1:4], zeros[4:])

    def spin(self, angular: Vec) -> Vec:
        """The tensor times a vector."""
        xx, yy, zz, xy, xz, yz = self.tensor
        return tuple(
            vectors.dot(row, angular) for row in ((xx, xy, xz), (xy, yy, yz), (xz, yz, zz))
        )

    def times(self, angular: Vec, linear: Vec) -> Load:
        """The momentum for a velocity, whose linear part is that of the origin."""
        force = vectors.add(vectors.scale(self.mass, linear), vectors.cross(angular, self.moment))
        return Load(force, vectors.add(self.spin(angular), vectors.cross(self.moment, linear)))


class Solid(NamedTuple):
    """An inertia as MuJoCo stores it: principal moments, in a frame at the centre of mass."""

    mass: Part
    principal: Vec
    frame: PoseTuple

    def about_origin(self) -> Inertia:
        centre, axes = self.frame.pos, vectors.matrix_columns(self.frame.quat)
        moment, rows = vectors.scale(self.mass, centre), list(zip(*axes, strict=True))

        def entry(i: int, j: int) -> Part:
            own = vectors.dot(
                self.principal, tuple(x * y for x, y in zip(rows[i], rows[j], strict=True))
            )
            if i == j:
                return own + moment[i - 1] * centre[i - 1] + moment[i - 2] * centre[i - 2]
            return own - moment[i] * centre[j]

        return Inertia(self.mass, moment, tuple(entry(i, j) for i, j in _ENTRIES))


def link_solids(m: Model, masses: Any, schedule: Schedule, span: slice, links: Links) -> Solid:
    """The links' inertias in their own frames. A body's sits on the last of its links."""
    bodies, dtype = schedule.body[span], masses.dtype
    carries = schedule.last_link[bodies] == np.arange(len(schedule.body))[span]
    (mass,) = pick(masses, bodies, carries, (0.0,))
    principal = pick(parameter(m, "body_inertia", dtype), bodies, carries, ZERO)
    pos, quat = (vectors.split(parameter(m, f, dtype)[bodies]) for f in ("body_ipos", "body_iquat"))
    pos = pos if links.anchor is None else vectors.sub(pos, links.anchor)
    return Solid(mass, principal, PoseTuple(pos, vectors.normalize(quat)))
