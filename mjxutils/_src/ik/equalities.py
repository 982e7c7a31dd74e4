"""The tasks that hold a model's equalities: closed loops, and couplings of joints or tendons."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from mjxutils._src.ik.task import Rows, Scene, Task, task
from mjxutils._src.kinematics.equality_frames import equality_frames
from mjxutils._src.kinematics.frames import concrete_frames
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import matmul, polynomial
from mjxutils._src.math.static_indexing import take
from mjxutils._src.model.addresses import SLIDE
from mjxutils._src.model.element_types import equality_bodies, is_one_of
from mjxutils._src.model.inputs import parameter
from mjxutils._src.model.tendon_paths import NO_PULLEY, tendon_path
from mjxutils._src.model.tree import relative_motion
from mjxutils.types import Model


@task
class Closures(Task):
    """Connects and welds."""

    is_constraint = True

    ids: tuple[int, ...]

    def bodies(self, m: Model) -> np.ndarray:
        return equality_bodies(m, np.array(self.ids)).ravel()

    def evaluate(self, scene: Scene, target: None) -> list[Rows]:
        m, ids = scene.m, np.array(self.ids)
        goal, frame = (
            vectors.compose(scene.body_poses(bodies), offset)
            for bodies, offset in equality_frames(m, ids, scene.qpos.dtype)
        )
        signs = relative_motion(m, *equality_bodies(m, ids))
        rows = [Rows(vectors.sub(goal.pos, frame.pos), scene.linear(frame.pos, signs), True)]

        welds = np.flatnonzero(is_one_of(m.eq_type[ids], mujoco.mjtEq.mjEQ_WELD))
        if welds.size:
            turn = vectors.multiply(goal.quat, vectors.conjugate(frame.quat))
            turn = vectors.normalize(tuple(take(x, welds) for x in turn))
            torque_scale = parameter(m, "eq_data", scene.qpos.dtype)[ids[welds], 10]
            weight = (torque_scale != 0).astype(scene.qpos.dtype)
            rows.append(Rows.of_rotation(turn, scene.angular(signs[welds]), weight))
        return rows


@task
class JointCouplings(Task):
    """Each holds one coordinate at a quartic polynomial of another, or of zero if it has none."""

    is_constraint = True

    ids: tuple[int, ...]

    def evaluate(self, scene: Scene, target: None) -> list[Rows]:
        m, ids = scene.m, np.array(self.ids)
        has_second = m.eq_obj2id[ids] >= 0
        first, first_jacobian, is_length = self.coordinates(scene, m.eq_obj1id[ids])
        others = np.where(has_second, m.eq_obj2id[ids], m.eq_obj1id[ids])
        second, second_jacobian, _ = self.coordinates(scene, others)
        second = jnp.where(has_second, second, 0)

        terms = vectors.split(parameter(m, "eq_data", first.dtype)[ids, :5])
        derivative = polynomial(tuple(i * x for i, x in enumerate(terms))[1:], second)
        jacobian = first_jacobian - jnp.where(has_second, derivative, 0)[:, None] * second_jacobian
        return [Rows((polynomial(terms, second) - first,), (jacobian,), is_length)]

    def coordinates(self, scene: Scene, ids: np.ndarray) -> tuple[jax.Array, jax.Array, np.ndarray]:
        """Returns the displacements from `qpos0`, their Jacobian, and whether they are lengths."""
        m, qpos = scene.m, scene.qpos
        at = m.jnt_qposadr[ids]
        jacobian = jnp.asarray(m.jnt_dofadr[ids, None] == scene.dofs, qpos.dtype)
        return qpos[at] - parameter(m, "qpos0", qpos.dtype)[at], jacobian, m.jnt_type[ids] == SLIDE


@task
class TendonCouplings(JointCouplings):
    def bodies(self, m: Model) -> np.ndarray:
        tendons = np.r_[m.eq_obj1id[np.array(self.ids)], m.eq_obj2id[np.array(self.ids)]]
        sites = [tendon_path(m, tendon).sites.ravel() for tendon in tendons[tendons >= 0]]
        return m.site_bodyid[np.concatenate(sites)]

    def coordinates(self, scene: Scene, ids: np.ndarray) -> tuple[jax.Array, jax.Array, np.ndarray]:
        lengths, jacobians, is_length = zip(*(_tendon(scene, i) for i in ids), strict=True)
        at_qpos0 = parameter(scene.m, "tendon_length0", scene.qpos.dtype)[ids]
        return jnp.stack(lengths) - at_qpos0, jnp.stack(jacobians), np.array(is_length)


def _tendon(scene: Scene, tendon: int) -> tuple[jax.Array, jax.Array, bool]:
    """Returns a tendon's length, its Jacobian, and whether it is in meters."""
    m, qpos = scene.m, scene.qpos
    path = tendon_path(m, tendon)
    factors = parameter(m, "wrap_prm", qpos.dtype)
    if path.joints.size:
        shares = factors[path.coefficients]
        pieces = qpos[m.jnt_qposadr[path.joints]]
        jacobian = (m.jnt_dofadr[path.joints, None] == scene.dofs).astype(qpos.dtype)
    else:
        shares = 1 / jnp.where(path.pulleys == NO_PULLEY, 1, factors[path.pulleys])
        starts, ends = (scene.poses(concrete_frames(m, x, "site")).pos for x in path.sites.T)
        direction = vectors.normalize(vectors.sub(ends, starts))
        pieces = vectors.dot(direction, vectors.sub(ends, starts))
        velocities = scene.linear(ends, relative_motion(m, *m.site_bodyid[path.sites.T]))
        jacobian = vectors.dot(tuple(x[:, None] for x in direction), velocities)
    is_length = bool((m.jnt_type[path.joints] == SLIDE).all())
    return matmul(shares, pieces), matmul(shares, jacobian), is_length
