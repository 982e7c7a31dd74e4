"""Reference for the distances between geoms, by `mj_geomDistance`, one pair at a time.

C's search runs with a far smaller tolerance than a model's default.
"""

import copy

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.model.element_types import is_shape
from mjxutils._src.model.selections import distance_pairs
from mjxutils.reference.c_interface import check_data
from mjxutils.reference.height_field_distance import height_field_distance
from mjxutils.reference.kinematics_from_qpos import posed_data
from mjxutils.types import GeomDistances, Pairs

_TOLERANCE = 1e-13
_ITERATIONS = 1000


def get_geom_distances(
    m: mujoco.MjModel, d: mujoco.MjData, pairs: Pairs
) -> GeomDistances[np.ndarray]:
    """Reference for `mxu.get_geom_distances`. The normal of geoms that just touch is zero."""
    check_data(m, d)
    ids = distance_pairs(m, pairs)
    exact = copy.copy(m)
    exact.opt.ccd_tolerance = _TOLERANCE
    exact.opt.ccd_iterations = _ITERATIONS
    exact.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_NATIVECCD)

    shape = ids.shape[:-1]
    distance = np.zeros(shape)
    fromto = np.zeros((*shape, 6))
    for i in np.ndindex(shape):
        distance[i], fromto[i] = _distance(exact, d, *ids[i])
    offset = np.sign(distance)[..., None] * (fromto[..., 3:] - fromto[..., :3])
    length = np.linalg.norm(offset, axis=-1, keepdims=True)
    return GeomDistances(distance, fromto, offset / np.where(length > 0, length, 1))


def _distance(
    m: mujoco.MjModel, d: mujoco.MjData, first: int, second: int
) -> tuple[float, np.ndarray]:
    if is_shape(m.geom_type[first], "hfield"):
        return height_field_distance(m, d, first, second)
    if is_shape(m.geom_type[second], "hfield"):
        distance, fromto = height_field_distance(m, d, second, first)
        return distance, np.roll(fromto, 3)
    # C gives up beyond `distmax`, so make that larger than any possible distance.
    between_centers = np.linalg.norm(d.geom_xpos[first] - d.geom_xpos[second])
    distmax = 1 + 2 * (between_centers + m.geom_rbound[first] + m.geom_rbound[second])
    fromto = np.zeros(6)
    return mujoco.mj_geomDistance(m, d, first, second, distmax, fromto), fromto


def compute_geom_distances(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    pairs: Pairs,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> GeomDistances[np.ndarray]:
    """Reference for `mxu.compute_geom_distances`: `get_geom_distances` after `mj_kinematics`."""
    d = posed_data(m, qpos=qpos, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    return get_geom_distances(m, d, pairs)


def compute_geom_distance_jacobian(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    pairs: Pairs,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """Reference for `mxu.compute_geom_distance_jacobian`, by `mj_jac` at the nearest points."""
    d = posed_data(m, qpos=qpos, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    ids = distance_pairs(m, pairs)
    _, fromto, normal = get_geom_distances(m, d, ids)
    jacobian = np.zeros((*ids.shape[:-1], m.nv))
    first_jacp, second_jacp = np.zeros((2, 3, m.nv))
    for i in np.ndindex(ids.shape[:-1]):
        bodies = m.geom_bodyid[ids[i]]
        mujoco.mj_jac(m, d, first_jacp, None, fromto[i][:3], bodies[0])
        mujoco.mj_jac(m, d, second_jacp, None, fromto[i][3:], bodies[1])
        jacobian[i] = normal[i] @ (second_jacp - first_jacp)
    return jacobian
