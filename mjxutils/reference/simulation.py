"""Steps and their Jacobians, by MuJoCo's C engine."""

import copy
from collections.abc import Callable
from typing import Any

import jax
import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.validation import check_controls, check_count
from mjxutils.reference.arrays import call, check_data, read_array
from mjxutils.reference.state import get_state
from mjxutils.types import ConstraintJacobian, ObservedTransition, Rollout, Transition


def _after(stage: Callable[..., None], m: mujoco.MjModel, d: mujoco.MjData) -> mujoco.MjData:
    check_data(m, d)
    d = copy.copy(d)
    stage(m, d)
    return d


def forward(m: mujoco.MjModel, d: mujoco.MjData) -> mujoco.MjData:
    """A copy of `d` after `mj_forward`."""
    return _after(mujoco.mj_forward, m, d)


def step(m: mujoco.MjModel, d: mujoco.MjData) -> mujoco.MjData:
    """A copy of `d` after `mj_step`."""
    return _after(mujoco.mj_step, m, d)


def solver_residual(m: mujoco.MjModel, d: mujoco.MjData) -> float:
    """The force that `qacc` leaves unbalanced, relative to the larger of the two in the balance."""
    check_data(m, d)
    left = call(lambda out, x: mujoco.mj_mulM(m, d, out, x), m.nv, d.qacc)
    left -= d.qfrc_smooth + d.qfrc_constraint
    scale = max(np.linalg.norm(d.qfrc_smooth), np.linalg.norm(d.qfrc_constraint), mujoco.mjMINVAL)
    return float(np.linalg.norm(left) / scale)


def rollout(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    controls: Any,
    *,
    substeps: int = 1,
    policy: Callable[[mujoco.MjData, Any], ArrayLike] | None = None,
    observe: Callable[[mujoco.MjData], Any] | None = None,
    checkpoint: int | None = None,
) -> Rollout:
    """A loop of `mj_step`. C's own warnings tell of divergence, and `checkpoint` does nothing."""
    check_data(m, d)
    check_count("substeps", substeps, least=1)
    controls = np.asarray(controls, float) if policy is None else controls
    outputs, diverged_at = [], -1
    for i in range(check_controls(controls, m.nu if policy is None else None)):
        if diverged_at < 0:
            row, new = jax.tree.map(lambda x, i=i: x[i], controls), copy.copy(d)
            new.ctrl = row if policy is None else policy(d, row)
            mujoco.mj_step(m, new, substeps)
            mujoco.mj_checkPos(m, new)
            mujoco.mj_checkVel(m, new)
            bad = slice(
                int(mujoco.mjtWarning.mjWARN_BADQPOS), int(mujoco.mjtWarning.mjWARN_BADCTRL) + 1
            )
            is_bad = (new.warning.number != d.warning.number)[bad].any()
            d, diverged_at = (d, i) if is_bad else (new, -1)
        outputs.append(jax.tree.map(np.array, get_state(m, d) if observe is None else observe(d)))
    return Rollout(jax.tree.map(lambda *x: np.stack(x), *outputs), d, diverged_at >= 0, diverged_at)


def linearize(m: mujoco.MjModel, d: mujoco.MjData, *, sensors: bool = False) -> Any:
    """`transition_fd`, since C has no other way."""
    return transition_fd(m, d, sensors=sensors)


def transition_fd(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    *,
    sensors: bool = False,
    epsilon: float | None = None,
    batch_size: int | None = None,
) -> Any:
    """`mjd_transitionFD`, centred. `batch_size` does nothing."""
    check_data(m, d)
    if m.opt.integrator == mujoco.mjtIntegrator.mjINT_RK4:
        raise NotImplementedError("mjd_transitionFD does not take the RK4 integrator")
    nx = 2 * m.nv + m.na
    found = [np.zeros((rows, columns)) for rows in (nx, m.nsensordata) for columns in (nx, m.nu)]
    wanted = [x if x.size and (sensors or i < 2) else None for i, x in enumerate(found)]
    mujoco.mjd_transitionFD(m, copy.copy(d), 1e-6 if epsilon is None else epsilon, True, *wanted)
    return ObservedTransition(*found) if sensors else Transition(*found[:2])


def get_constraint_jacobian(m: mujoco.MjModel, d: mujoco.MjData) -> ConstraintJacobian[np.ndarray]:
    """`efc_J`, dense. C keeps only the active rows."""
    columns = [mul_jac_vec(m, d, axis) for axis in np.eye(m.nv)]
    return ConstraintJacobian(np.reshape(columns, (m.nv, d.nefc)).T, np.ones(d.nefc, bool))


def mul_jac_vec(m: mujoco.MjModel, d: mujoco.MjData, vec: ArrayLike) -> np.ndarray:
    """`mj_mulJacVec`."""
    check_data(m, d)
    result = np.zeros(d.nefc)
    mujoco.mj_mulJacVec(m, d, result, read_array("vec", vec, (m.nv,)))
    return result


def mul_jac_t_vec(m: mujoco.MjModel, d: mujoco.MjData, vec: ArrayLike) -> np.ndarray:
    """`mj_mulJacTVec`."""
    check_data(m, d)
    result = np.zeros(m.nv)
    mujoco.mj_mulJacTVec(m, d, result, read_array("vec", vec, (d.nefc,)))
    return result
