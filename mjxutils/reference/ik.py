"""Reference for inverse kinematics, by SciPy's bounded least squares on C's forward kinematics."""

from collections.abc import Sequence
from typing import Any

import jax
import mujoco
import numpy as np
import scipy  # SciPy loads `optimize` on first use, which keeps our import fast.
from numpy.typing import ArrayLike

from mjxutils._src.model.addresses import BALL, HINGE, SLIDE
from mjxutils._src.model.ik_arguments import Arrays, Weights, check_ik_arrays
from mjxutils._src.model.ik_structure import Names, periodic_hinges, resolve_structure
from mjxutils.reference import rotations
from mjxutils.reference.ik_errors import Errors, measure_errors, with_only_equalities
from mjxutils.reference.kinematics_from_qpos import posed_data
from mjxutils.reference.manifold import differentiate_pos, integrate_pos
from mjxutils.types import Element, Elements, FrameType, IKResult, Pairs, PoseError

# The weights of further residuals: the distance from the posture, and the constraints that SciPy's
# box bounds cannot express, which are equalities, clearances and the limits of ball joints.
_POSTURE_WEIGHT = 1e-4
_CONSTRAINT_WEIGHT = 10

_SPARE_CLEARANCE = 2e-4  # m; a penalty leaves a small violation, so it aims beyond the clearance


def solve_ik(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    frame_name: Elements | None,
    frame_type: FrameType,
    pos: ArrayLike | None = None,
    quat: ArrayLike | None = None,
    *,
    direction: ArrayLike | None = None,
    axis: ArrayLike = (0.0, 0.0, 1.0),
    relative_to: Element | Sequence[Element | None] | None = None,
    relative_type: FrameType | None = None,
    com: ArrayLike | None = None,
    com_body: Element | None = None,
    position_weight: ArrayLike = 1.0,
    orientation_weight: ArrayLike = 1.0,
    direction_weight: ArrayLike = 1.0,
    com_weight: ArrayLike = 1.0,
    joints: Elements | None = None,
    limits: bool = True,
    equalities: bool | Elements = True,
    avoid: Pairs | None = None,
    clearance: ArrayLike = 0.0,
    posture: ArrayLike | None = None,
    restarts: int = 16,
    key: jax.Array | None = None,
    iterations: int = 40,
    position_tolerance: float = 1e-4,
    orientation_tolerance: float = 1e-3,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> IKResult:
    """Reference for `mxu.solve_ik`, by `scipy.optimize.least_squares` with random restarts.

    The unknowns are the displacements of the movable degrees of freedom from `qpos`. If there are
    several solutions, it may find a different one from the JAX function.
    """
    names = Names(
        frame_name, frame_type, relative_to, relative_type, com_body, joints, equalities, avoid
    )
    given = Arrays(*map(_read, (qpos, pos, quat, direction, com, posture)))
    unbatched = position_weight, orientation_weight, direction_weight, com_weight, axis, clearance
    weights = Weights(*map(_read, unbatched))
    structure = resolve_structure(m, names, com is not None, posture is not None)
    batch, shapes = check_ik_arrays(m, names, structure, given, weights)
    m = with_only_equalities(m)
    movable = structure.joints
    limited = movable[m.jnt_limited[movable].astype(bool) & limits]
    limited_balls = limited[m.jnt_type[limited] == BALL]
    limited_scalars = limited[np.isin(m.jnt_type[limited], (HINGE, SLIDE))]
    periodic = m.jnt_dofadr[np.setdiff1d(periodic_hinges(m, structure), limited)]
    dofs = np.flatnonzero(np.isin(m.dof_jntid, movable))
    rng = np.random.default_rng(0 if key is None else np.array(jax.random.key_data(key)))

    def solve(goal: Arrays) -> IKResult:
        start = goal.qpos
        d = posed_data(m, mocap_pos=mocap_pos, mocap_quat=mocap_quat)

        def displaced(displacement: np.ndarray, is_final: bool = False) -> np.ndarray:
            qvel = np.zeros(m.nv)
            qvel[dofs] = displacement
            if is_final:  # take the shorter way around for hinges without limits
                qvel[periodic] = (qvel[periodic] + np.pi) % (2 * np.pi) - np.pi
            return integrate_pos(m, start, qvel, 1)

        def errors_at(qpos: np.ndarray) -> Errors:
            d.qpos = qpos
            return measure_errors(m, d, names, structure, goal, weights)

        def residuals(displacement: np.ndarray) -> np.ndarray:
            qpos = displaced(displacement)
            errors = errors_at(qpos)
            terms = [
                weights.position[..., None] * errors.position,
                weights.orientation[..., None] * errors.orientation,
                weights.direction[..., None] * errors.direction,
                weights.com * errors.com,
                _CONSTRAINT_WEIGHT * errors.equalities,
                _CONSTRAINT_WEIGHT * np.maximum(errors.intrusions + _SPARE_CLEARANCE, 0),
            ]
            for joint in limited_balls:
                address = m.jnt_qposadr[joint]
                angle = np.linalg.norm(rotations.quat_log(qpos[address : address + 4]))
                terms.append(_CONSTRAINT_WEIGHT * np.maximum(angle - m.jnt_range[joint, 1], 0))
            if goal.posture is not None:
                terms.append(_POSTURE_WEIGHT * differentiate_pos(m, qpos, goal.posture, 1)[dofs])
            return np.concatenate(terms, axis=None)

        def result_at(displacement: np.ndarray) -> IKResult:
            qpos = displaced(displacement, is_final=True)
            errors = errors_at(qpos)
            distance, angle, chord = (
                np.where(weight > 0, np.linalg.norm(error, axis=-1), 0)
                for weight, error in zip(weights[:3], errors[:3], strict=True)
            )
            # The error of a direction is the chord between two unit vectors.
            angle = np.maximum(angle, 2 * np.arcsin(np.minimum(chord / 2, 1)))
            gaps = [distance, np.where(weights.com > 0, errors.com, 0), errors.equalities]
            success: Any = (
                np.all(np.abs(np.concatenate(gaps, axis=None)) <= position_tolerance)
                & np.all(angle <= orientation_tolerance)
                & np.all(errors.intrusions <= 0)
            )
            return IKResult(qpos, PoseError(distance[()], angle[()]), success)

        bounds = np.full((m.nv, 2), [-np.inf, np.inf])
        for joint in limited_scalars:
            bounds[m.jnt_dofadr[joint]] = m.jnt_range[joint] - start[m.jnt_qposadr[joint]]
        low, high = bounds[dofs].T

        guess = np.zeros(len(dofs))
        failures = []
        for _ in range(restarts + 1):
            fit = scipy.optimize.least_squares(
                residuals,
                guess.clip(low, high),
                bounds=(low, high),
                max_nfev=10 * iterations,
                gtol=1e-14,
                ftol=1e-14,
            )
            result = result_at(fit.x)
            if result.success:
                return result
            failures.append(fit)
            guess = rng.uniform(-np.pi, np.pi, len(dofs))
        best = min(failures, key=lambda fit: fit.cost)
        return result_at(best.x)

    if not batch:
        return solve(given)
    batched_arguments = [
        [None] * batch[0] if argument is None else np.broadcast_to(argument, batch + shape)
        for argument, shape in zip(given, shapes, strict=True)
    ]
    results = map(solve, map(Arrays, *batched_arguments))
    return jax.tree.map(lambda *leaves: np.stack(leaves), *results)


def _read(values: ArrayLike | None) -> np.ndarray | None:
    return None if values is None else np.asarray(values, float)
