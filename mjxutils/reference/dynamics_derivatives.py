"""Reference for the derivatives of the dynamics, by finite differences of the C engine.

Along one degree of freedom they are exact. Along a motion they have order eight, which is good to
about twelve digits.
"""

from collections.abc import Callable

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils.reference import dynamics
from mjxutils.reference.c_interface import read_array
from mjxutils.reference.kinematics_from_qpos import compute_frame_jacobian, posed_data
from mjxutils.reference.manifold import integrate_pos
from mjxutils.types import Element, ForwardDynamicsDerivatives, InverseDynamicsDerivatives

# Those of the central differences over one, two, three and four steps.
_WEIGHTS = (4 / 5, -1 / 5, 4 / 105, -1 / 280)
_STEP = 0.01

# The joint forces are a polynomial of degree two in a slide's position, and in the sine and cosine
# of an angle. These weights differentiate both exactly, with steps so long that rounding is small.
_LONG_STEPS = np.array([0.6, 1.2, 1.8])
_EXACT_WEIGHTS = np.linalg.solve(
    2 * np.array([_LONG_STEPS, np.sin(_LONG_STEPS), np.sin(2 * _LONG_STEPS)]), [1, 1, 2]
)


def _central_changes(
    m: mujoco.MjModel,
    function: Callable[[np.ndarray], np.ndarray],
    qpos: ArrayLike,
    qvel: ArrayLike,
    times: np.ndarray,
) -> list[np.ndarray]:
    return [
        function(integrate_pos(m, qpos, qvel, t)) - function(integrate_pos(m, qpos, qvel, -t))
        for t in times
    ]


def _rate(
    m: mujoco.MjModel,
    function: Callable[[np.ndarray], np.ndarray],
    qpos: ArrayLike,
    qvel: ArrayLike,
) -> np.ndarray:
    """Returns the time derivative of a function of the configuration."""
    dt = _STEP / max(float(np.linalg.norm(np.asarray(qvel))), 1)
    changes = _central_changes(m, function, qpos, qvel, dt * np.arange(1, len(_WEIGHTS) + 1))
    return np.tensordot(_WEIGHTS, changes, axes=1) / dt


def compute_inverse_dynamics_derivatives(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    qvel: ArrayLike,
    qacc: ArrayLike,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> InverseDynamicsDerivatives[np.ndarray]:
    """Reference for `mxu.compute_inverse_dynamics_derivatives`."""
    mocap = {"mocap_pos": mocap_pos, "mocap_quat": mocap_quat}
    velocity = read_array("qvel", qvel, (m.nv,))

    def forces(qpos: ArrayLike, qvel: ArrayLike = velocity) -> np.ndarray:
        return dynamics.compute_inverse_dynamics(m, qpos, qvel, qacc, **mocap)

    by_qpos, by_qvel = np.zeros((2, m.nv, m.nv))
    for i, unit in enumerate(np.eye(m.nv)):
        by_qpos[:, i] = _EXACT_WEIGHTS @ _central_changes(m, forces, qpos, unit, _LONG_STEPS)
        # The forces are quadratic in the velocity, so a central difference is exact.
        by_qvel[:, i] = (forces(qpos, velocity + unit) - forces(qpos, velocity - unit)) / 2
    by_qacc = dynamics.compute_mass_matrix(m, qpos, **mocap)
    return InverseDynamicsDerivatives(by_qpos, by_qvel, by_qacc)


def compute_forward_dynamics_derivatives(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    qvel: ArrayLike,
    qfrc: ArrayLike,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> ForwardDynamicsDerivatives[np.ndarray]:
    """Reference for `mxu.compute_forward_dynamics_derivatives`."""
    mocap = {"mocap_pos": mocap_pos, "mocap_quat": mocap_quat}
    qacc = dynamics.compute_forward_dynamics(
        m, qpos, qvel, qfrc, mocap_pos=mocap_pos, mocap_quat=mocap_quat
    )
    by_qpos, by_qvel, matrix = compute_inverse_dynamics_derivatives(m, qpos, qvel, qacc, **mocap)
    inverse = np.linalg.inv(matrix)
    return ForwardDynamicsDerivatives(-inverse @ by_qpos, -inverse @ by_qvel, inverse)


def compute_coriolis_matrix(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    qvel: ArrayLike,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """Reference for `mxu.compute_coriolis_matrix`: `Σ Jᵀ (I dJ/dt + B J)` over the bodies.

    `B` is a body's own Coriolis matrix, which gives its gyroscopic torque.
    """
    mocap = {"mocap_pos": mocap_pos, "mocap_quat": mocap_quat}
    bodies = np.arange(m.nbody)

    def jacobians(qpos: ArrayLike) -> np.ndarray:
        return np.array(
            compute_frame_jacobian(
                m, qpos, bodies, "inertial", mocap_pos=mocap_pos, mocap_quat=mocap_quat
            )
        )

    axes = posed_data(m, qpos=qpos, **mocap).ximat.reshape(-1, 3, 3)
    tensors = axes * m.body_inertia[:, None] @ axes.mT
    jacp, jacr = jacobians(qpos)
    jacp_dot, jacr_dot = _rate(m, jacobians, qpos, qvel)
    omega = jacr @ read_array("qvel", qvel, (m.nv,))
    spin, momentum = (
        np.cross(np.eye(3), x[:, None]) for x in (omega, np.vecdot(tensors, omega[:, None]))
    )
    gyroscopic = (spin @ tensors - tensors @ spin - momentum) / 2
    linear = m.body_mass[:, None, None] * jacp.mT @ jacp_dot
    return np.sum(linear + jacr.mT @ (tensors @ jacr_dot + gyroscopic @ jacr), axis=0)


def compute_centroidal_drift(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    qvel: ArrayLike,
    body: Element = 0,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """Reference for `mxu.compute_centroidal_drift`."""
    mocap = {"mocap_pos": mocap_pos, "mocap_quat": mocap_quat}
    rate = _rate(m, lambda x: dynamics.compute_centroidal_matrix(m, x, body, **mocap), qpos, qvel)
    return rate @ read_array("qvel", qvel, (m.nv,))
