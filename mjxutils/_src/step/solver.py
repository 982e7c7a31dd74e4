"""MJX's constraint solver, differentiated at its solution instead of along its path.

The solution makes `r = M qacc - qfrc_smooth - Jᵀ f(J qacc - aref)` zero. So a change `∂r` at fixed
`qacc` moves it by `-H⁻¹ ∂r`, where `H = ∂r / ∂qacc` is the Hessian of Newton's method.
"""

from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import mujoco
from jax.ad_checkpoint import checkpoint_name
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.compat.custom_jvp import custom_jvp
from mjxutils._src.math.arrays import (
    direction_and_length,
    matmul,
    stop_gradient,
    with_derivative_of,
)
from mjxutils._src.model.inputs import check_data

SOLUTION = "mjxutils_solution"
"""Names the solver's results, so that a checkpoint keeps them and never solves twice."""


def solve(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """`mjx.solve`, also for a model without constraints."""
    d = mjx_private.refresh_capstans(m, d)
    if not mjx_private.field(d, "efc_J").size:
        return d.replace(qacc=d.qacc_smooth)
    solved = mjx_private.solve_with_early_exit(*stop_gradient((m, d)))
    qacc, total, forces = (
        checkpoint_name(x, SOLUTION)
        for x in (solved.qacc, solved.qfrc_constraint, mjx_private.field(solved, "efc_force"))
    )
    qacc = _as_root(qacc, m, d)
    d = mjx_private.with_fields(d, efc_force=with_derivative_of(forces, _forces(qacc, m, d)))
    # Equal to Jᵀ f at the solution, and its slope loses fewer digits in stiff contact.
    balance = mjx.mul_m(m, d, qacc) - d.qfrc_smooth
    return d.replace(qacc=qacc, qfrc_constraint=with_derivative_of(total, balance))


def _slack(qacc: jax.Array, d: mjx.Data) -> jax.Array:
    return matmul(mjx_private.field(d, "efc_J"), qacc) - mjx_private.field(d, "efc_aref")


def _forces(qacc: jax.Array, m: mjx.Model, d: mjx.Data) -> jax.Array:
    return mjx_private.constraint_forces(m, d, _slack(qacc, d))


def _imbalance(qacc: jax.Array, m: mjx.Model, d: mjx.Data) -> jax.Array:
    constraint = matmul(_forces(qacc, m, d), mjx_private.field(d, "efc_J"))
    return matmul(mjx.full_m(m, d), qacc) - d.qfrc_smooth - constraint


@custom_jvp
def _as_root(qacc: jax.Array, m: mjx.Model, d: mjx.Data) -> jax.Array:
    return qacc


@_as_root.defjvp
@jax.default_matmul_precision("highest")  # it is traced later than `forward`
def _as_root_jvp(primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    # Through `_as_root` again, so that this rule has the right derivatives too.
    qacc, (_, m, d) = _as_root(*primals), primals
    _, change = jax.jvp(lambda m, d: _imbalance(qacc, m, d), (m, d), tangents[1:])

    jacobian = mjx_private.field(d, "efc_J")
    _, response = jax.linearize(
        lambda slack: mjx_private.constraint_forces(m, d, slack), _slack(qacc, d)
    )
    hessian = mjx.full_m(m, d) - matmul(jacobian.T, jax.vmap(response, 1, 1)(jacobian))
    return qacc, -jax.scipy.linalg.cho_solve(jax.scipy.linalg.cho_factor(hessian), change)


def solver_residual(m: mjx.Model, d: mjx.Data) -> jax.Array:
    """How far the last solve in `d` was from converged: 0 if it was, and about 1 if it failed.

    It is the force that is left unbalanced, relative to the larger of the smooth and the constraint
    forces. Derivatives are exact only where it is near rounding. `d` comes from `forward` or
    `step`, ours or MJX's. After a step of RK4 it tells of the last of the four solves.
    """
    mjx_private.check_jax_model(m)
    check_data(m, d)
    candidates = [d.qacc]
    if m.opt.integrator == mujoco.mjtIntegrator.mjINT_RK4:
        candidates.append(d.qacc_warmstart)  # a step leaves the mean of its stages in qacc
    forces = jnp.stack([d.qfrc_smooth, d.qfrc_constraint])
    left = matmul(jnp.stack(candidates), mjx.full_m(m, d)) - forces.sum(axis=0)
    scale = direction_and_length(forces)[1].max()
    return direction_and_length(left)[1].min() / jnp.maximum(scale, mujoco.mjMINVAL)
