"""Inverse kinematics by SciPy's bounded least squares, on C's kinematics."""

from typing import Any

import jax
import mujoco
import numpy as np
import scipy  # which loads `optimize` only when it is used
from numpy.typing import ArrayLike

from mjxutils._src.model.addresses import BALL, HINGE, SLIDE
from mjxutils._src.model.frames import resolve_frames
from mjxutils._src.model.selections import ik_joints
from mjxutils._src.validation import check_ik_shapes
from mjxutils.reference import rotations
from mjxutils.reference.kinematics import compute_frame_pose
from mjxutils.reference.manifold import differentiate_pos, integrate_pos
from mjxutils.types import Elements, FrameType, IKResult, PoseError

_POSTURE_WEIGHT, _BALL_WEIGHT = 1e-4, 10


def solve_ik(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    frame_name: Elements,
    frame_type: FrameType,
    pos: ArrayLike | None = None,
    quat: ArrayLike | None = None,
    *,
    position_weight: ArrayLike = 1.0,
    orientation_weight: ArrayLike = 1.0,
    joints: Elements | None = None,
    limits: bool = True,
    posture: ArrayLike | None = None,
    restarts: int = 16,
    key: Any = None,
    iterations: int = 40,
    position_tolerance: float = 1e-4,
    orientation_tolerance: float = 1e-3,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> IKResult:
    """Where there are several solutions, it may find another than the JAX function."""
    given = [None if x is None else np.asarray(x, float) for x in (qpos, pos, quat, posture)]
    weights = PoseError(*(np.asarray(x, float) for x in (position_weight, orientation_weight)))
    frames = resolve_frames(m, frame_name, frame_type)
    batch, shapes = check_ik_shapes(m.nq, frames.shape, given, weights)
    movable = ik_joints(m, frame_name, frame_type, joints, posture is not None)
    limited = movable[m.jnt_limited[movable].astype(bool) & limits]
    dofs = np.flatnonzero(np.isin(m.dof_jntid, movable))
    rng = np.random.default_rng(0 if key is None else np.array(jax.random.key_data(key)))

    def solve(start: Any, pos: Any, quat: Any, posture: Any) -> IKResult:
        def at(step: np.ndarray) -> np.ndarray:
            return integrate_pos(m, start, np.bincount(dofs, step, m.nv), 1)

        def errors(qpos: np.ndarray) -> list[np.ndarray]:
            now = compute_frame_pose(
                m, qpos, frames, frame_type, mocap_pos=mocap_pos, mocap_quat=mocap_quat
            )
            turn = rotations.quat_mul(
                now.quat if quat is None else quat, rotations.quat_inv(now.quat)
            )
            return [(now.pos if pos is None else pos) - now.pos, rotations.quat_log(turn)]

        def residuals(step: np.ndarray) -> np.ndarray:
            qpos = at(step)
            terms = [w[..., None] * e for w, e in zip(weights, errors(qpos), strict=True)]
            for j in limited[m.jnt_type[limited] == BALL]:
                angle = np.linalg.norm(rotations.quat_log(qpos[m.jnt_qposadr[j] :][:4]))
                terms.append(_BALL_WEIGHT * np.maximum(angle - m.jnt_range[j, 1], 0))
            if posture is not None:
                terms.append(_POSTURE_WEIGHT * differentiate_pos(m, qpos, posture, 1)[dofs])
            return np.concatenate(terms, axis=None)

        bounds = np.full((m.nv, 2), [-np.inf, np.inf])
        for j in limited[np.isin(m.jnt_type[limited], (HINGE, SLIDE))]:
            bounds[m.jnt_dofadr[j]] = m.jnt_range[j] - start[m.jnt_qposadr[j]]
        low, high = bounds[dofs].T
        guess, attempts = np.zeros(len(dofs)), []
        for _ in range(restarts + 1):
            fit = scipy.optimize.least_squares(
                residuals,
                guess.clip(low, high),
                bounds=(low, high),
                max_nfev=10 * iterations,
                gtol=1e-14,
                ftol=1e-14,
            )
            sizes = (
                np.linalg.norm(e, axis=-1) * (w > 0)
                for w, e in zip(weights, errors(at(fit.x)), strict=True)
            )
            error = PoseError(*sizes)
            success = np.all(
                (error.position <= position_tolerance)
                & (error.orientation <= orientation_tolerance)
            )
            attempts.append((0 if success else fit.cost, IKResult(at(fit.x), error, success)))
            if success:
                break
            guess = rng.uniform(-np.pi, np.pi, len(dofs))
        return min(attempts, key=lambda attempt: attempt[0])[1]

    if not batch:
        return solve(*given)
    rows = [
        [None] * batch[0] if x is None else np.broadcast_to(x, batch + shape)
        for x, shape in zip(given, shapes, strict=True)
    ]
    return jax.tree.map(lambda *x: np.stack(x), *map(solve, *rows))
