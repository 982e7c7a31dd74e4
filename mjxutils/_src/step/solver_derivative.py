"""The derivative of the constraint solver, by implicit differentiation of its solution.

The solver finds the `qacc` at which the forces balance, so that this residual is zero:

    r = M qacc - qfrc_smooth - Jᵀ f(J qacc - aref)

If the inputs change `r` by `∂r` at fixed `qacc`, then by the implicit function theorem the solution
moves by `-H⁻¹ ∂r`. Here `H = ∂r / ∂qacc` is the Hessian of Newton's method. The solver's iterations
are never differentiated, so the result holds for either solver and either friction cone, and does
not depend on the warm start. See Blondel et al. (2022) for the method.
"""

import jax
import jax.scipy.linalg
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.compat.custom_jvp import custom_jvp
from mjxutils._src.math.arrays import matmul, with_derivative_of


def with_implicit_derivatives(
    m: mjx.Model, d: mjx.Data, qacc: jax.Array, qfrc_constraint: jax.Array, efc_force: jax.Array
) -> mjx.Data:
    """Stores the solver's results in `d`, with their derivatives with respect to `m` and `d`."""
    qacc = _implicit_solution(qacc, m, d)
    efc_force = with_derivative_of(efc_force, _constraint_forces(qacc, m, d))
    d = mjx_private.with_fields(d, efc_force=efc_force)
    # At the solution this equals `Jᵀ f`, and its derivative loses fewer digits in stiff contact.
    surrogate = mjx.mul_m(m, d, qacc) - d.qfrc_smooth
    return d.replace(qacc=qacc, qfrc_constraint=with_derivative_of(qfrc_constraint, surrogate))


@custom_jvp
def _implicit_solution(qacc: jax.Array, m: mjx.Model, d: mjx.Data) -> jax.Array:
    """Returns `qacc`, with the derivatives that it has as the root of `_residual`."""
    return qacc


@_implicit_solution.defjvp
@jax.default_matmul_precision("highest")  # JAX traces this rule after `forward` has returned.
def _implicit_solution_jvp(
    primals: tuple[jax.Array, mjx.Model, mjx.Data], tangents: tuple[jax.Array, mjx.Model, mjx.Data]
) -> tuple[jax.Array, jax.Array]:
    _, m, d = primals
    # Calling the function again gives this rule the right derivatives too, for second order.
    qacc = _implicit_solution(*primals)
    _, residual_tangent = jax.jvp(lambda m, d: _residual(qacc, m, d), (m, d), tangents[1:])
    factor = jax.scipy.linalg.cho_factor(_hessian(qacc, m, d))
    return qacc, -jax.scipy.linalg.cho_solve(factor, residual_tangent)


def _residual(qacc: jax.Array, m: mjx.Model, d: mjx.Data) -> jax.Array:
    """Returns `r`, the force that is left unbalanced."""
    qfrc_constraint = matmul(_constraint_forces(qacc, m, d), mjx_private.field(d, "efc_J"))
    return matmul(mjx.full_m(m, d), qacc) - d.qfrc_smooth - qfrc_constraint


def _hessian(qacc: jax.Array, m: mjx.Model, d: mjx.Data) -> jax.Array:
    """Returns `H = M - Jᵀ f' J`, where `f'` is the Jacobian of the constraint forces."""
    jacobian = mjx_private.field(d, "efc_J")
    _, force_change = jax.linearize(
        lambda error: mjx_private.constraint_forces(m, d, error), _acceleration_error(qacc, d)
    )
    force_jacobian = jax.vmap(force_change, in_axes=1, out_axes=1)(jacobian)
    return mjx.full_m(m, d) - matmul(jacobian.T, force_jacobian)


def _constraint_forces(qacc: jax.Array, m: mjx.Model, d: mjx.Data) -> jax.Array:
    """Returns `f`, the force in each constraint row."""
    return mjx_private.constraint_forces(m, d, _acceleration_error(qacc, d))


def _acceleration_error(qacc: jax.Array, d: mjx.Data) -> jax.Array:
    """Returns `J qacc - aref`: each row's acceleration, less its reference acceleration."""
    return matmul(mjx_private.field(d, "efc_J"), qacc) - mjx_private.field(d, "efc_aref")
