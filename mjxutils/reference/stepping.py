"""Reference for the step, rollouts, linearization and the constraint Jacobian, by the C engine."""

import copy
from collections.abc import Callable

import jax
import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.validation import check_controls, check_count, check_step_options
from mjxutils.reference.c_interface import call, check_data, read_array
from mjxutils.reference.state import get_state
from mjxutils.types import (
    CarriedRollout,
    ConstraintJacobian,
    ObservedTransition,
    Precontact,
    PyTree,
    Rollout,
    Solver,
    Transition,
)

# The entries of `d.warning` that count bad values of qpos, qvel, qacc and ctrl.
_BAD_VALUE_WARNINGS = slice(
    int(mujoco.mjtWarning.mjWARN_BADQPOS), int(mujoco.mjtWarning.mjWARN_BADCTRL) + 1
)


def _run_on_copy(stage: Callable[..., None], m: mujoco.MjModel, d: mujoco.MjData) -> mujoco.MjData:
    check_data(m, d)
    d = copy.copy(d)
    stage(m, d)
    return d


def forward(m: mujoco.MjModel, d: mujoco.MjData, *, solver: Solver = "auto") -> mujoco.MjData:
    """Reference for `mxu.forward`: a copy of `d` after `mj_forward`. `solver` has no effect."""
    check_step_options(solver)
    return _run_on_copy(mujoco.mj_forward, m, d)


def step(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    *,
    solver: Solver = "auto",
    precontact: Precontact | None = None,
) -> mujoco.MjData:
    """Reference for `mxu.step`: a copy of `d` after `mj_step`. The options have no effect."""
    check_step_options(solver, precontact)
    return _run_on_copy(mujoco.mj_step, m, d)


def solver_residual(m: mujoco.MjModel, d: mujoco.MjData) -> float:
    """Reference for `mxu.solver_residual`.

    It is the length of `M qacc - qfrc_smooth - qfrc_constraint`, divided by the length of the
    larger of those two forces.
    """
    check_data(m, d)
    unbalanced = call(lambda out, x: mujoco.mj_mulM(m, d, out, x), m.nv, d.qacc)
    unbalanced -= d.qfrc_smooth + d.qfrc_constraint
    scale = max(np.linalg.norm(d.qfrc_smooth), np.linalg.norm(d.qfrc_constraint), mujoco.mjMINVAL)
    return float(np.linalg.norm(unbalanced) / scale)


def rollout(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    controls: PyTree,
    *,
    substeps: int = 1,
    policy: Callable[..., PyTree] | None = None,
    controller: Callable[..., PyTree] | None = None,
    observe: Callable[..., PyTree] | None = None,
    carry: PyTree = None,
    checkpoint: int | None = None,
    solver: Solver = "auto",
    precontact: Precontact | None = None,
) -> Rollout | CarriedRollout:
    """Reference for `mxu.rollout`, by a loop over `mj_step`.

    The rollout has diverged when C warns about a bad value. `checkpoint`, `solver` and
    `precontact` have no effect.
    """
    check_step_options(solver, precontact)
    check_data(m, d)
    check_count("substeps", substeps, least=1)
    if policy is None and controller is None:
        controls = np.asarray(controls, float)
    length = check_controls(controls, None if policy or controller else m.nu)

    def apply(
        function: Callable[..., PyTree] | None, d: mujoco.MjData, inputs: PyTree, carry: PyTree
    ) -> tuple[PyTree, PyTree]:
        """Calls the policy or the controller, and returns its output and the next carry."""
        if function is None:
            return inputs, carry
        return (function(d, inputs), None) if carry is None else function(d, inputs, carry)

    outputs = []
    diverged_at = -1
    for i in range(length):
        if diverged_at < 0:
            inputs = jax.tree.map(lambda leaf, i=i: leaf[i], controls)
            command, new_carry = apply(policy, d, inputs, carry)
            stepped = d
            for _ in range(substeps):
                ctrl, new_carry = apply(controller, stepped, command, new_carry)
                stepped = copy.copy(stepped)  # the carry may hold views of the old one
                stepped.ctrl = ctrl
                mujoco.mj_step(m, stepped)
            # mj_step checks the state only before it steps.
            mujoco.mj_checkPos(m, stepped)
            mujoco.mj_checkVel(m, stepped)
            new_warnings = stepped.warning.number != d.warning.number
            if new_warnings[_BAD_VALUE_WARNINGS].any():
                diverged_at = i
            else:
                d = stepped
                carry = new_carry
        arguments = (d,) if carry is None else (d, carry)
        output = get_state(m, d) if observe is None else observe(*arguments)
        outputs.append(jax.tree.map(np.array, output))
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *outputs)
    result = Rollout(stacked, d, diverged_at >= 0, diverged_at)
    return result if carry is None else CarriedRollout(*result, carry)


def linearize(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    *,
    sensors: bool = False,
    solver: Solver = "auto",
    precontact: Precontact | None = None,
) -> Transition | ObservedTransition:
    """Reference for `mxu.linearize`: calls `transition_fd`, since C has only finite differences.

    Those cannot give the surrogate of `precontact`, so that raises a `NotImplementedError`.
    """
    if precontact:
        raise NotImplementedError("finite differences give the true derivative, not precontact's")
    return transition_fd(m, d, sensors=sensors, solver=solver)


def transition_fd(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    *,
    sensors: bool = False,
    epsilon: float | None = None,
    batch_size: int | None = None,
    solver: Solver = "auto",
) -> Transition | ObservedTransition:
    """Reference for `mxu.transition_fd`, by `mjd_transitionFD` with central differences.

    `batch_size` and `solver` have no effect. C does not support the RK4 integrator here, so that
    raises a `NotImplementedError`.
    """
    check_step_options(solver)
    check_data(m, d)
    if m.opt.integrator == mujoco.mjtIntegrator.mjINT_RK4:
        raise NotImplementedError("mjd_transitionFD does not take the RK4 integrator")
    nx = 2 * m.nv + m.na
    ny = m.nsensordata if sensors else 0
    A = np.zeros((nx, nx))
    B = np.zeros((nx, m.nu))
    C = np.zeros((ny, nx))
    D = np.zeros((ny, m.nu))
    outputs = [matrix if matrix.size else None for matrix in (A, B, C, D)]  # None is skipped.
    mujoco.mjd_transitionFD(m, copy.copy(d), 1e-6 if epsilon is None else epsilon, True, *outputs)
    return ObservedTransition(A, B, C, D) if sensors else Transition(A, B)


def get_constraint_jacobian(m: mujoco.MjModel, d: mujoco.MjData) -> ConstraintJacobian[np.ndarray]:
    """Reference for `mxu.get_constraint_jacobian`: `efc_J` as a dense matrix.

    Each column is `mj_mulJacVec` of a unit vector. C stores only the active rows, so there may be
    fewer rows than in MJX, and the mask is all true.
    """
    columns = [mul_jac_vec(m, d, axis) for axis in np.eye(m.nv)]
    return ConstraintJacobian(np.reshape(columns, (m.nv, d.nefc)).T, np.ones(d.nefc, bool))


def mul_jac_vec(m: mujoco.MjModel, d: mujoco.MjData, vec: ArrayLike) -> np.ndarray:
    """Reference for `mxu.mul_jac_vec`, by `mj_mulJacVec`."""
    check_data(m, d)
    result = np.zeros(d.nefc)
    mujoco.mj_mulJacVec(m, d, result, read_array("vec", vec, (m.nv,)))
    return result


def mul_jac_t_vec(m: mujoco.MjModel, d: mujoco.MjData, vec: ArrayLike) -> np.ndarray:
    """Reference for `mxu.mul_jac_t_vec`, by `mj_mulJacTVec`."""
    check_data(m, d)
    result = np.zeros(m.nv)
    mujoco.mj_mulJacTVec(m, d, result, read_array("vec", vec, (d.nefc,)))
    return result
