"""Runs MJX's constraint solver, and measures how well it converged.

Its derivative is in `solver_derivative.py`.
"""

import jax
import jax.numpy as jnp
import mujoco
from jax.ad_checkpoint import checkpoint_name
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.math.arrays import direction_and_length, matmul, stop_gradient
from mjxutils._src.model.inputs import check_data
from mjxutils._src.step.solver_derivative import with_implicit_derivatives

SOLUTION_NAME = "mjxutils_solution"
"""Labels the solver's results, so that `jax.checkpoint` can store them and never solve twice."""


def solve(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Replaces `mjx.solve`. It also accepts a model without constraints."""
    d = mjx_private.refresh_capstans(m, d)
    if not mjx_private.field(d, "efc_J").size:
        return d.replace(qacc=d.qacc_smooth)
    solved = mjx_private.solve_with_early_exit(*stop_gradient((m, d)))
    return with_implicit_derivatives(
        m,
        d,
        qacc=checkpoint_name(solved.qacc, SOLUTION_NAME),
        qfrc_constraint=checkpoint_name(solved.qfrc_constraint, SOLUTION_NAME),
        efc_force=checkpoint_name(mjx_private.field(solved, "efc_force"), SOLUTION_NAME),
    )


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
