"""The one-sided tasks: clearance between geoms, and the limits of ball joints."""

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.collision.distances import distance_rates
from mjxutils._src.collision.placed import Placed
from mjxutils._src.collision.separations import separate
from mjxutils._src.ik.task import Rows, Scene, Task, task
from mjxutils._src.kinematics.frames import concrete_frames
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize, stop_gradient
from mjxutils._src.math.quaternions import normalize_quat, quat_exp, quat_log
from mjxutils._src.math.search import rows
from mjxutils._src.model.inputs import parameter
from mjxutils._src.model.tree import relative_motion
from mjxutils.types import Array, Model, PoseError

# A ball joint may end this far (rad) past its limit. It is then turned back.
_BALL_TOLERANCE = 1e-5


def clearance_tolerance(position_tolerance: Array) -> jax.Array:
    """A search aims for twice this more than the clearance, and ends within this of its aim."""
    return jnp.minimum(position_tolerance, 1e-4)


@task
class Clearance(Task):
    """Pairs of geoms stay apart. Only the few with the least room get a row.

    Attributes:
        pairs: The geoms' ids.
        row_count: How many pairs get a row.
        distance: The distance to aim for, for each pair.
    """

    is_constraint = True
    is_one_sided = True

    pairs: tuple[tuple[int, int], ...]
    row_count: int
    distance: jax.Array

    def bodies(self, m: Model) -> np.ndarray:
        return m.geom_bodyid[np.unique(self.pairs)]

    def evaluate(self, scene: Scene, target: None) -> list[Rows]:
        m, pairs = scene.m, np.array(self.pairs)
        geoms = np.unique(pairs)
        placed = Placed.at(m, geoms, scene.poses(concrete_frames(m, geoms, "geom")))
        separation = separate(m, pairs, placed)
        shortfall = materialize(self.distance - separation.distance)
        signs = relative_motion(m, *m.geom_bodyid[pairs.T])[:, scene.dofs]
        rowed = shortfall, separation, signs
        if len(pairs) > self.row_count:
            worst = _largest(stop_gradient(shortfall), self.row_count)
            rowed = materialize(jax.tree.map(lambda x: rows(x, worst), rowed))
        shortfall, separation, signs = rowed
        return [Rows((shortfall,), (distance_rates(scene.twists, separation, signs),), True)]

    def is_met(self, rows: Rows, tolerance: PoseError) -> jax.Array:
        return rows.error[0] <= clearance_tolerance(tolerance.position)


def _largest(values: jax.Array, count: int) -> jax.Array:
    """Returns the indices of the largest values. Unlike `top_k`, it vectorizes over a batch."""
    indices = jnp.arange(len(values), dtype=jnp.int32)
    found = []
    for _ in range(count):
        found.append(jnp.where(values < values.max(), len(values), indices).min())
        values = jnp.where(indices == found[-1], -jnp.inf, values)
    return jnp.stack(found)


@task
class BallLimits(Task):
    is_constraint = True
    is_one_sided = True

    joints: tuple[int, ...]

    def evaluate(self, scene: Scene, target: None) -> list[Rows]:
        axis, excess = self._past_limits(scene.m, scene.qpos)
        first_dofs = scene.m.jnt_dofadr[np.array(self.joints), None]
        selectors = tuple((first_dofs + i == scene.dofs).astype(excess.dtype) for i in range(3))
        jacobian = -vectors.dot(tuple(x[:, None] for x in axis), selectors)
        return [Rows((excess,), (jacobian,), is_length=False)]

    def is_met(self, rows: Rows, tolerance: PoseError) -> jax.Array:
        return rows.error[0] <= _BALL_TOLERANCE

    def clip(self, m: Model, qpos: jax.Array) -> jax.Array:
        """Turns the joints that are past their limits back onto them."""
        axis, excess = self._past_limits(m, qpos)
        at_limit = quat_exp(vectors.stack(vectors.scale(self._limits(m, qpos), axis)))
        at = self._addresses(m)
        return qpos.at[at].set(jnp.where(excess[:, None] > 0, at_limit, qpos[at]))

    def _past_limits(self, m: Model, qpos: jax.Array) -> tuple[vectors.Vec, jax.Array]:
        """Returns the axis of each joint's rotation, and by how much its angle is too large."""
        rotation = vectors.split(quat_log(normalize_quat(qpos[self._addresses(m)])))
        axis = vectors.normalize(rotation)
        return axis, vectors.dot(axis, rotation) - self._limits(m, qpos)

    def _limits(self, m: Model, qpos: jax.Array) -> vectors.Part:
        return parameter(m, "jnt_range", qpos.dtype)[np.array(self.joints), 1]

    def _addresses(self, m: Model) -> np.ndarray:
        return m.jnt_qposadr[np.array(self.joints), None] + np.arange(4)
