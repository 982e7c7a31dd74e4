"""Solves for accelerations, with our solver or with MJX's, and measures the convergence."""

import jax
import jax.numpy as jnp
import mujoco
from jax.ad_checkpoint import checkpoint_name
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.dynamics import tree_matrix
from mjxutils._src.math.arrays import (
    direction_and_length,
    matmul,
    stop_gradient,
    with_derivative_of,
)
from mjxutils._src.model.inputs import check_data
from mjxutils._src.step import inertia_matrix, newton
from mjxutils._src.step.constraints.rows import Rows
from mjxutils._src.step.newton import Problem
from mjxutils._src.step.solver_derivative import as_one_block, implicit_solution

SOLUTION_NAME = "mjxutils_solution"
"""Labels the solver's results, so that `jax.checkpoint` can store them and never solve twice."""


def solve_inertia(
    m: mjx.Model, d: mjx.Data, inertia: jax.Array, force: jax.Array, use_mjx: bool
) -> jax.Array:
    """Returns `inertia⁻¹ force`, for a matrix that has the sparsity and the storage of `M`."""
    problem = Problem(inertia_matrix.to_dense(m, inertia), force, [])
    if use_mjx:
        tree = None
        factored = mjx.factor_m(m, mjx_private.with_fields(d, M=stop_gradient(inertia)))
        qacc = mjx_private.solve_mass(m, factored, stop_gradient(force))
    else:
        tree = tree_matrix.make_tree(m.dof_parentid)
        qacc = newton.solve_hessian(tree, stop_gradient(problem), [], stop_gradient(force))
    return implicit_solution(tree, qacc, problem)


def solve_constraints(m: mjx.Model, d: mjx.Data, blocks: list[Rows], use_mjx: bool) -> mjx.Data:
    """Replaces `mjx.solve`. It also accepts a model without constraints."""
    d = mjx_private.refresh_capstans(m, d)
    if not blocks:
        return d.replace(qacc=d.qacc_smooth)
    inertia = inertia_matrix.to_dense(m, mjx_private.field(d, "M"))
    if use_mjx:
        tree = None
        problem = Problem(inertia, d.qfrc_smooth, [as_one_block(m, d)])
        solved = mjx.solve(*stop_gradient((m, d)))
        solution = (solved.qacc, solved.qfrc_constraint, mjx_private.field(solved, "efc_force"))
    else:
        tree = newton.hessian_tree(m, blocks)
        problem = Problem(inertia, d.qfrc_smooth, blocks)
        solution = newton.solve(tree, *stop_gradient((m, problem, d.qacc_smooth, d.qacc_warmstart)))
    qacc, qfrc_constraint, efc_force = (checkpoint_name(x, SOLUTION_NAME) for x in solution)

    qacc = implicit_solution(tree, qacc, problem)
    row_forces = jnp.concatenate([block.force(block.error(qacc)) for block in problem.blocks])
    d = mjx_private.with_fields(d, efc_force=with_derivative_of(efc_force, row_forces))
    # At the solution this equals `Jᵀ f`, and its derivative loses fewer digits in stiff contact.
    surrogate = matmul(inertia, qacc) - d.qfrc_smooth
    return d.replace(qacc=qacc, qfrc_constraint=with_derivative_of(qfrc_constraint, surrogate))


def solver_residual(m: mjx.Model, d: mjx.Data) -> jax.Array:
    """Returns how far the constraint solver was from convergence in its last solve.

    It is the force that is left unbalanced, `|M qacc - qfrc_smooth - qfrc_constraint|`, over the
    larger of `|qfrc_smooth|` and `|qfrc_constraint|`. The derivatives of `step` and `forward` are
    exact only where it is near rounding error. If it is large, raise `opt.iterations`.

    Args:
        m: An `mjx.Model` on the JAX back end.
        d: The data after `forward` or `step`, ours or MJX's. After a step of RK4, the result is
            that of the last of its four solves.

    Returns:
        One number: 0 if the solver converged, and about 1 if it failed.

    Example:
        A slider that is below its range is pushed back by its limit.

        >>> slider = mujoco.MjModel.from_xml_string('''<mujoco><worldbody>
        ...   <body><joint type="slide" range="0.01 1"/><geom size="0.1"/></body>
        ... </worldbody></mujoco>''')
        >>> m, d = mjx.put_model(slider), mjx.make_data(slider)
        >>> residual = jax.jit(lambda d: mxu.solver_residual(m, mxu.forward(m, d)))(d)
        >>> bool(residual < 1e-3)
        True
    """
    mjx_private.check_jax_model(m)
    check_data(m, d)
    candidates = [d.qacc]
    if m.opt.integrator == mujoco.mjtIntegrator.mjINT_RK4:
        # A step leaves the mean of its stages in `qacc`, and the last solution in the warm start.
        candidates.append(d.qacc_warmstart)
    forces = jnp.stack([d.qfrc_smooth, d.qfrc_constraint])
    unbalanced = matmul(jnp.stack(candidates), mjx.full_m(m, d)) - forces.sum(axis=0, keepdims=True)
    _, residual_norms = direction_and_length(unbalanced)
    _, force_norms = direction_and_length(forces)
    return residual_norms.min() / jnp.maximum(force_norms.max(), mujoco.mjMINVAL)
