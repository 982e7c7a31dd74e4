"""Reference for inverse kinematics, by SciPy's bounded least squares on C's forward kinematics."""

from typing import Any

import jax
import mujoco
import numpy as np
import scipy  # SciPy loads `optimize` on first use, which keeps our import fast.
from numpy.typing import ArrayLike

from mjxutils._src.model.addresses import BALL, HINGE, SLIDE
from mjxutils._src.model.frames import resolve_frames
from mjxutils._src.model.selections import ik_joints
from mjxutils._src.validation import check_ik_shapes
from mjxutils.reference import rotations
from mjxutils.reference.kinematics_from_qpos import compute_frame_pose
from mjxutils.reference.manifold import differentiate_pos, integrate_pos
from mjxutils.types import Elements, FrameType, IKResult, PoseError

# The weights of two further residuals: the distance from the posture, and the angle by which a
# ball joint exceeds its limit, which SciPy's box bounds cannot express.
_POSTURE_WEIGHT = 1e-4
_BALL_LIMIT_WEIGHT = 10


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
    given: list[Any] = [
        None if x is None else np.asarray(x, float) for x in (qpos, pos, quat, posture)
    ]
    weights = PoseError(np.asarray(position_weight, float), np.asarray(orientation_weight, float))
    frames = resolve_frames(m, frame_name, frame_type)
    batch, shapes = check_ik_shapes(m.nq, frames.shape, given, weights)
    movable = ik_joints(m, frame_name, frame_type, joints, posture is not None)
    limited = movable[m.jnt_limited[movable].astype(bool) & limits]
    limited_balls = limited[m.jnt_type[limited] == BALL]
    limited_scalars = limited[np.isin(m.jnt_type[limited], (HINGE, SLIDE))]
    dofs = np.flatnonzero(np.isin(m.dof_jntid, movable))
    rng = np.random.default_rng(0 if key is None else np.array(jax.random.key_data(key)))

    def solve(
        start: np.ndarray,
        target_pos: np.ndarray | None,
        target_quat: np.ndarray | None,
        posture: np.ndarray | None,
    ) -> IKResult:
        def displaced(displacement: np.ndarray) -> np.ndarray:
            qvel = np.zeros(m.nv)
            qvel[dofs] = displacement
            return integrate_pos(m, start, qvel, 1)

        def error_vectors(qpos: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Returns the translation and the rotation vector from each frame to its target."""
            pose = compute_frame_pose(
                m, qpos, frames, frame_type, mocap_pos=mocap_pos, mocap_quat=mocap_quat
            )
            goal_pos = pose.pos if target_pos is None else target_pos
            goal_quat = pose.quat if target_quat is None else target_quat
            rotation = rotations.quat_mul(goal_quat, rotations.quat_inv(pose.quat))
            return goal_pos - pose.pos, rotations.quat_log(rotation)

        def residuals(displacement: np.ndarray) -> np.ndarray:
            qpos = displaced(displacement)
            translation, rotation = error_vectors(qpos)
            terms = [
                weights.position[..., None] * translation,
                weights.orientation[..., None] * rotation,
            ]
            for joint in limited_balls:
                address = m.jnt_qposadr[joint]
                angle = np.linalg.norm(rotations.quat_log(qpos[address : address + 4]))
                terms.append(_BALL_LIMIT_WEIGHT * np.maximum(angle - m.jnt_range[joint, 1], 0))
            if posture is not None:
                terms.append(_POSTURE_WEIGHT * differentiate_pos(m, qpos, posture, 1)[dofs])
            return np.concatenate(terms, axis=None)

        def result_at(qpos: np.ndarray) -> IKResult:
            translation, rotation = error_vectors(qpos)
            distance = np.where(weights.position > 0, np.linalg.norm(translation, axis=-1), 0)
            angle = np.where(weights.orientation > 0, np.linalg.norm(rotation, axis=-1), 0)
            is_reached = (distance <= position_tolerance) & (angle <= orientation_tolerance)
            success: Any = is_reached.all()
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
            result = result_at(displaced(fit.x))
            if result.success:
                return result
            failures.append(fit)
            guess = rng.uniform(-np.pi, np.pi, len(dofs))
        best = min(failures, key=lambda fit: fit.cost)
        return result_at(displaced(best.x))

    if not batch:
        return solve(*given)
    batched_arguments = [
        [None] * batch[0] if argument is None else np.broadcast_to(argument, batch + shape)
        for argument, shape in zip(given, shapes, strict=True)
    ]
    results = map(solve, *batched_arguments)
    return jax.tree.map(lambda *leaves: np.stack(leaves), *results)
