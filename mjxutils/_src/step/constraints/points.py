"""The velocities that each degree of freedom gives to points on bodies."""

import jax
import numpy as np
from mujoco import mjx

from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.vectors import Vec


def point_motions(
    m: mjx.Model, d: mjx.Data, points: jax.Array, dofs: np.ndarray
) -> tuple[Vec, Vec]:
    """Returns columns of the linear and angular Jacobians of points, as if every dof moved them.

    `points` is `(..., 3)`. The components have the shape to which `points[..., :1]` and `dofs`
    broadcast, or that of `dofs`.
    """
    axes = vectors.split(materialize(d.cdof[dofs]))
    roots = m.body_rootid[m.dof_bodyid[dofs]]
    if (roots == roots.flat[0]).all():
        roots = roots[(slice(1),) * roots.ndim]
    arms = vectors.sub(vectors.split(points[..., None, :]), vectors.split(d.subtree_com[roots]))
    return vectors.add(axes[3:], vectors.cross(axes[:3], arms)), axes[:3]
