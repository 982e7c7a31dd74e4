"""The inertia of a robot as seen from one of its frames."""

import jax
import jax.numpy as jnp

from mjxutils._src.dynamics.mass_matrix import compute_mass_matrix, whiten
from mjxutils._src.kinematics.from_qpos import compute_frame_jacobian
from mjxutils._src.math.arrays import matmul, to_rank
from mjxutils._src.model.frames import task_rows
from mjxutils._src.model.inputs import read_array
from mjxutils.types import Elements, FrameType, Model, Ref, TaskPart, Values


def compute_operational_space_inertia(
    m: Model,
    qpos: Values,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    part: TaskPart = "both",
    damping: Values = 0.0,
    ref: Ref = "local_world_aligned",
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """Returns a frame's operational-space inertia, `Λ = (J M⁻¹ Jᵀ + damping I)⁻¹`.

    It maps the frame's acceleration to the wrench that causes it (Khatib, 1987). Near a singular
    pose it grows without bound, unless `damping` keeps it below `1 / damping`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        frame_name: A name or an id. A sequence of them adds a leading axis to the result.
        frame_type: `"body"`, `"inertial"`, `"geom"`, `"site"` or `"camera"`.
        part: The rows of the Jacobian to use: `"linear"`, `"angular"` or `"both"`.
        damping: A scalar that is not negative.
        ref: The point and the axes of the Jacobian, as in `compute_frame_velocity`.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        `Λ`: `(6, 6)` with the linear rows first, or `(3, 3)` for one part.

    Raises:
        ValueError: If too few joints move the frame, so that it is singular in every pose, and
            there is no damping.

    Example:
        >>> def hand_inertia(qpos):
        ...     return mxu.compute_operational_space_inertia(m, qpos, "hand_left", "body")
        >>> jax.jit(hand_inertia)(m.qpos0).shape
        (6, 6)
    """
    rows = task_rows(m, frame_name, frame_type, part, damping)
    jacp, jacr = compute_frame_jacobian(
        m, qpos, frame_name, frame_type, ref=ref, mocap_pos=mocap_pos, mocap_quat=mocap_quat
    )
    jacobian = jnp.concatenate([jacp, jacr], axis=-2)[..., rows, :]
    mass_matrix = compute_mass_matrix(m, qpos, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    whitened = whiten(mass_matrix, jacobian)
    identity = to_rank(jnp.eye(whitened.shape[-2], dtype=whitened.dtype), whitened.ndim)
    damping = read_array("damping", damping, (), identity.dtype)
    return jnp.linalg.inv(matmul(whitened, whitened.mT) + damping * identity)
