"""How `mjxutils check` measures each function's error, so that small entries count too."""

import copy
import dataclasses
from collections.abc import Callable

import chex
import jax
import mujoco
import numpy as np

from mjxutils import reference
from mjxutils.cli.cases import CASES, IK_ORIENTATION_TOLERANCE, IK_POSITION_TOLERANCE
from mjxutils.cli.report import diagonal_error, relative_error
from mjxutils.cli.samples import Sample
from mjxutils.types import IKResult, RayHits


def measure_error(
    name: str, samples: list[Sample], actual: chex.ArrayTree, expected: chex.ArrayTree
) -> float:
    """The worst error of a function's results. It is infinite for a NaN or a wrong shape."""
    if name in _MEASURES:
        return _MEASURES[name](samples, actual, expected)
    return relative_error(actual, expected)


def _inertia_error(_: list[Sample], actual: np.ndarray, expected: np.ndarray) -> float:
    """Holds each entry to the tolerance of the largest, and also to that of its own diagonal."""
    by_diagonal = diagonal_error(actual, expected) / _small_inertia_width(actual)
    return max(relative_error(actual, expected), by_diagonal)


def _inverse_inertia_error(_: list[Sample], actual: chex.ArrayTree, expected: np.ndarray) -> float:
    """A solve with the mass matrix inherits the error of its small entries, and so their bound."""
    return relative_error(actual, expected) / _small_inertia_width(actual)


def _small_inertia_width(result: chex.ArrayTree) -> int:
    """How many times wider the tolerance is for small inertias.

    A thin rod's inertia about its own axis is a small difference of its other moments, and on
    Cassie its error in float32 is 1.4e-4.
    """
    return 10 if jax.tree.leaves(result)[0].dtype == np.float32 else 1


def _joint_force_error(samples: list[Sample], actual: np.ndarray, expected: np.ndarray) -> float:
    """Divides each force by the root of its joint's inertia, so that a finger counts too."""
    if actual.shape != expected.shape:
        return np.inf
    matrices = [reference.compute_mass_matrix(s.m, s.qpos, **s.mocap) for s in samples]
    scale = np.sqrt(np.diagonal(matrices, axis1=1, axis2=2))
    return relative_error(np.asarray(actual) / scale, expected / scale)


def _normal_error(_: list[Sample], actual: np.ndarray, expected: np.ndarray) -> float:
    """A search that finds a distance to within ε finds its normal to within the root of ε."""
    return relative_error(actual, expected) ** 2


def _ray_error(samples: list[Sample], actual: RayHits, expected: RayHits) -> float:
    """Where two geoms share a surface, a hit may name either: C must hit that one there too."""
    geoms = np.asarray(actual.geom_id)
    if not np.array_equal(geoms < 0, expected.geom_id < 0):
        return np.inf
    to_named_geom = expected.distance.copy()
    for state, ray in np.argwhere(geoms != expected.geom_id):
        to_named_geom[state, ray] = _distances_to_geom(samples[state], geoms[state, ray])[ray]
    return relative_error(
        [actual.distance, actual.distance, actual.normal],
        [expected.distance, to_named_geom, expected.normal],
    )


def _distances_to_geom(sample: Sample, geom: int) -> np.ndarray:
    """The C engine's distances along a sample's rays, with every other geom transparent."""
    m: mujoco.MjModel = copy.copy(sample.m)
    others = np.arange(m.ngeom) != geom
    m.geom_matid[others] = -1
    m.geom_rgba[others] = 0
    distances, _, _ = jax.tree.leaves(
        CASES["cast_rays"](reference.cast_rays, dataclasses.replace(sample, m=m))
    )
    return distances


def _ik_error(samples: list[Sample], actual: IKResult, _: IKResult) -> float:
    """Judges solutions by the C engine's forward kinematics, since they are not unique.

    Each target is reachable, so it must be reached. The reported errors must be the true ones.
    """
    if not np.all(actual.success):
        return np.inf
    solutions = np.asarray(actual.qpos, float)
    true_errors = np.array(
        [_pose_error(s, qpos) for s, qpos in zip(samples, solutions, strict=True)]
    )
    reported = np.stack(actual.error, axis=-1)
    excess = true_errors - (IK_POSITION_TOLERANCE, IK_ORIENTATION_TOLERANCE)
    return max(relative_error(reported, true_errors), float(excess.max()))


def _pose_error(sample: Sample, qpos: np.ndarray) -> tuple[float, float]:
    """The distance and the angle between the moving body and its target."""
    body = sample.moving_body()
    pos, quat = reference.compute_frame_pose(sample.m, qpos, body, "body", **sample.mocap)
    rotation = np.zeros(3)
    mujoco.mju_subQuat(rotation, sample.target.quat, quat)
    return float(np.linalg.norm(sample.target.pos - pos)), float(np.linalg.norm(rotation))


_MEASURES: dict[str, Callable[..., float]] = {
    "compute_mass_matrix": _inertia_error,
    "compute_operational_space_inertia": _inertia_error,
    "solve_mass_matrix": _inverse_inertia_error,
    "compute_forward_dynamics": _inverse_inertia_error,
    "compute_forward_dynamics_derivatives": _inverse_inertia_error,
    "compute_bias_forces": _joint_force_error,
    "compute_gravity_torques": _joint_force_error,
    "compute_inverse_dynamics": _joint_force_error,
    "compute_geom_distance_jacobian": _normal_error,
    "cast_rays": _ray_error,
    "solve_ik": _ik_error,
}
