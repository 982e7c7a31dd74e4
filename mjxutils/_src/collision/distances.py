"""The signed distances between geoms, and their Jacobian."""

import jax
import numpy as np
from mujoco import mjx

from mjxutils._src.batching.batch_last import batch_last
from mjxutils._src.collision.closest_points import Separation
from mjxutils._src.collision.placed import Placed
from mjxutils._src.collision.separations import separate
from mjxutils._src.kinematics.forward_kinematics import Kinematics, motion_axes
from mjxutils._src.kinematics.frames import concrete_frames
from mjxutils._src.kinematics.from_qpos import place_frames
from mjxutils._src.kinematics.jacobians import Twist, join_twists
from mjxutils._src.kinematics.links import Configuration, read_configuration
from mjxutils._src.math import vectors
from mjxutils._src.model.inputs import check_data
from mjxutils._src.model.selections import distance_pairs
from mjxutils._src.model.tree import relative_motion
from mjxutils.types import Array, GeomDistances, Model, Pairs, Values


def compute_geom_distances(
    m: Model,
    qpos: Values,
    pairs: Pairs,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> GeomDistances[jax.Array]:
    """Returns the signed distances between pairs of geoms at a configuration.

    Where two geoms overlap, their distance is minus the length of the shortest move that parts
    them. A mesh counts as its convex hull. Matches `mj_geomDistance` without a `distmax`. The
    results are differentiable with respect to `qpos`, the geoms' sizes and their poses.

    Args:
        m: An `mjx.Model`, or an `MjModel`, even one that `mjx.put_model` rejects.
        qpos: The configuration, `(nq,)`.
        pairs: Names or ids of geoms, `(n, 2)`, as `get_geom_pairs` returns them. One pair, `(2,)`,
            gives results without the leading axis. A height field pairs with spheres and capsules.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        `GeomDistances(distance, fromto, normal)` of shapes `(n,)`, `(n, 6)` and `(n, 3)`.

    Example:
        >>> round(float(mxu.compute_geom_distances(m, m.qpos0, ["floor", "head"]).distance), 3)
        1.382
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    ids = distance_pairs(m, pairs)
    return batch_last(lambda: _to_result(_separate_at(m, state, ids)[1], ids))


def get_geom_distances(m: Model, d: mjx.Data, pairs: Pairs) -> GeomDistances[jax.Array]:
    """Returns what `compute_geom_distances` does, from the poses of the geoms in `d`.

    Forward kinematics must have run. After a step, call `refresh_kinematics` first.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        d: The data.
        pairs: Names or ids of geoms, `(n, 2)`, or one pair.

    Returns:
        `GeomDistances(distance, fromto, normal)` of shapes `(n,)`, `(n, 6)` and `(n, 3)`.

    Example:
        >>> mxu.get_geom_distances(m, d, [["hand_left", "head"], ["floor", "head"]]).fromto.shape
        (2, 6)
    """
    check_data(m, d)
    ids = distance_pairs(m, pairs)

    def measure() -> GeomDistances[jax.Array]:
        placed = Placed.from_data(m, d, np.unique(ids))
        return _to_result(separate(m, ids.reshape(-1, 2), placed), ids)

    return batch_last(measure)


def compute_geom_distance_jacobian(
    m: Model,
    qpos: Values,
    pairs: Pairs,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """Returns the matrix that maps `qvel` to the rates of `compute_geom_distances`' distances.

    A row is `normal @ (jacp2 - jacp1)`, with each geom's Jacobian at its nearest point.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        pairs: Names or ids of geoms, `(n, 2)`, or one pair.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        The Jacobian, `(n, nv)`.

    Example:
        >>> mxu.compute_geom_distance_jacobian(m, m.qpos0, ["floor", "head"])[:3].tolist()
        [0.0, 0.0, 1.0]
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    ids = distance_pairs(m, pairs)

    def jacobian() -> jax.Array:
        kinematics, separation = _separate_at(m, state, ids)
        axes = join_twists(motion_axes(m, kinematics), np.arange(m.nv), state.qpos.dtype)
        signs = relative_motion(m, *m.geom_bodyid[ids.reshape(-1, 2).T])
        return distance_rates(axes, separation, signs)

    return batch_last(jacobian).reshape(*ids.shape[:-1], m.nv)


def distance_rates(axes: Twist, separation: Separation, signs: Array) -> jax.Array:
    """Returns the Jacobian `(n, k)` of `n` distances, from the twists of `k` degrees of freedom.

    Both nearest points are on one line along the normal, so either gives the same rate along it.
    """
    _, normal, point = jax.tree.map(lambda x: x[:, None], separation)
    rates = vectors.dot(normal, jax.tree.map(lambda x: x[None], axes).at(point))
    return signs.astype(rates.dtype) * rates


def _separate_at(m: Model, state: Configuration, ids: np.ndarray) -> tuple[Kinematics, Separation]:
    geoms = np.unique(ids)
    kinematics, poses = place_frames(m, state, concrete_frames(m, geoms, "geom"))
    return kinematics, separate(m, ids.reshape(-1, 2), Placed.at(m, geoms, poses))


def _to_result(separation: Separation, ids: np.ndarray) -> GeomDistances[jax.Array]:
    fromto = vectors.stack((*separation.point, *separation.swapped().point))
    result = GeomDistances(separation.distance, fromto, vectors.stack(separation.normal))
    return result if ids.ndim == 2 else jax.tree.map(lambda x: x[0], result)
