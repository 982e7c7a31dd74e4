"""The velocities that each degree of freedom gives to points on bodies."""

import jax
from mujoco import mjx

from mjxutils._src.math import vectors
from mjxutils._src.math.static_indexing import take
from mjxutils._src.math.vectors import Vec


def point_motions(m: mjx.Model, d: mjx.Data, points: jax.Array) -> tuple[Vec, Vec]:
    """Returns the linear and angular Jacobians of `(n, 3)` points, as if every dof moved them.

    The components have the shapes `(n, nv)` and `(1, nv)`.
    """
    axes = vectors.split(d.cdof[None])
    centers = take(d.subtree_com, m.body_rootid[m.dof_bodyid], axis=0)
    arms = vectors.sub(vectors.split(points[:, None]), vectors.split(centers[None]))
    return vectors.add(axes[3:], vectors.cross(axes[:3], arms)), axes[:3]
