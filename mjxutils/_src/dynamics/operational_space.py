"""The inertia of a robot as seen from one of its frames."""

import jax
import jax.numpy as jnp
import jax.scipy.linalg

from mjxutils._src.compat.custom_jvp import custom_jvp
from mjxutils._src.dynamics.mass_matrix import compute_mass_matrix, whiten
from mjxutils._src.kinematics.from_qpos import compute_frame_jacobian
from mjxutils._src.kinematics.singularity import warn_if_always_singular
from mjxutils._src.math.arrays import matmul
from mjxutils._src.model.frames import is_undamped, task_rows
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

    Warns:
        MjxutilsWarning: If it has enough joints but is still singular in every pose, as a planar
            arm is, and there is no damping.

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
    if is_undamped(damping):
        warn_if_always_singular(m, frame_name, frame_type, rows, ref)
    jacobian = jnp.concatenate([jacp, jacr], axis=-2)[..., rows, :]
    mass_matrix = compute_mass_matrix(m, qpos, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    whitened = whiten(mass_matrix, jacobian)
    return _inverse_gram(whitened, read_array("damping", damping, (), whitened.dtype))


@custom_jvp
def _inverse_gram(rows: jax.Array, damping: jax.Array) -> jax.Array:
    """Returns `(rows rowsᵀ + damping I)⁻¹`, as `R⁻¹ R⁻ᵀ` with `R` from a QR factorization.

    Forming the product would square the condition number, which a light tool makes large.
    """
    size = rows.shape[-2]
    identity = jnp.broadcast_to(jnp.eye(size, dtype=rows.dtype), (*rows.shape[:-1], size))
    stacked = jnp.concatenate([rows.mT, jnp.sqrt(damping) * identity], axis=-2)
    inverse_factor = jax.scipy.linalg.solve_triangular(jnp.linalg.qr(stacked, mode="r"), identity)
    return matmul(inverse_factor, inverse_factor.mT)


@_inverse_gram.defjvp
def _inverse_gram_jvp(
    primals: tuple[jax.Array, jax.Array], tangents: tuple[jax.Array, jax.Array]
) -> tuple[jax.Array, jax.Array]:
    """The square root has no derivative at zero damping, and the result does."""
    rows, _ = primals
    d_rows, d_damping = tangents
    inverse = _inverse_gram(*primals)
    half = matmul(matmul(inverse, d_rows), matmul(inverse, rows).mT)
    return inverse, -(half + half.mT + d_damping * matmul(inverse, inverse))
