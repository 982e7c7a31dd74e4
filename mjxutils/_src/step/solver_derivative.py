"""The derivative of the constraint solver, by implicit differentiation of its solution.

The solver finds the `qacc` at which the forces balance, so that this residual is zero:

    r = M qacc - qfrc_smooth - Jᵀ f(J qacc - aref)

If the inputs change `r` by `∂r` at fixed `qacc`, then by the implicit function theorem the solution
moves by `-H⁻¹ ∂r`. Here `H = ∂r / ∂qacc` is the Hessian of Newton's method. The solver's iterations
are never differentiated, so the result holds for either solver and either friction cone, and does
not depend on the warm start. See Blondel et al. (2022) for the method.
"""

import functools
from typing import NamedTuple

import jax
import jax.scipy.linalg
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.compat.custom_jvp import custom_jvp
from mjxutils._src.dynamics.tree_matrix import Tree
from mjxutils._src.math.arrays import materialize, matmul
from mjxutils._src.step import newton
from mjxutils._src.step.constraints.jacobians import SparseJacobian, make_layout
from mjxutils._src.step.constraints.rows import Rows
from mjxutils._src.step.newton import Problem


def implicit_solution(tree: Tree | None, qacc: jax.Array, problem: Problem) -> jax.Array:
    """Returns `qacc`, with the derivatives that it has as the root of the problem's residual.

    The Hessian is factored along `tree`, or without one, as a dense matrix.
    """
    solve = _solve_dense if tree is None else functools.partial(newton.solve_hessian, tree)

    @custom_jvp
    def root(qacc: jax.Array, problem: Problem) -> jax.Array:
        return qacc

    @root.defjvp
    @jax.default_matmul_precision("highest")  # JAX traces this after `forward` has returned.
    def root_jvp(
        primals: tuple[jax.Array, Problem], tangents: tuple[jax.Array, Problem]
    ) -> tuple[jax.Array, jax.Array]:
        # Calling the function again gives this rule the right derivatives too, for second order.
        qacc = root(*primals)
        residual = functools.partial(_residual, qacc)
        _, residual_tangent, errors = jax.jvp(residual, primals[1:], tangents[1:], has_aux=True)
        return qacc, -solve(primals[1], errors, residual_tangent)

    return root(qacc, problem)


def _residual(qacc: jax.Array, problem: Problem) -> tuple[jax.Array, list[jax.Array]]:
    """Returns `r`, the force that is left unbalanced, and the errors of the rows."""
    errors = [materialize(block.error(qacc)) for block in problem.blocks]
    residual = matmul(problem.inertia, qacc) - problem.qfrc_smooth
    if errors:
        residual -= newton.joint_forces(problem, newton.forces(problem, errors))
    return residual, errors


def _solve_dense(problem: Problem, errors: list[jax.Array], vector: jax.Array) -> jax.Array:
    hessian = problem.inertia
    for block, error in zip(problem.blocks, errors, strict=True):
        (matrix,) = block.jacobian.entries
        hessian += matmul(matrix.T, block.stiffness_times_columns(error, matrix))
    return jax.scipy.linalg.cho_solve(jax.scipy.linalg.cho_factor(hessian), vector)


class _MjxLaw(NamedTuple):
    """The forces that MJX's solver gives to all rows. Those of capstans depend on each other."""

    m: mjx.Model
    d: mjx.Data

    def clamp(self, force: jax.Array) -> jax.Array:
        error = -force / mjx_private.field(self.d, "efc_D")
        return mjx_private.constraint_forces(self.m, self.d, error)


def as_one_block(m: mjx.Model, d: mjx.Data) -> Rows:
    """Returns all rows of `d` as MJX's solver sees them."""
    names = ("efc_J", "efc_D", "efc_aref", "efc_pos", "efc_margin")
    matrix, weight, aref, pos, margin = (mjx_private.field(d, name) for name in names)
    jacobian = SparseJacobian(matrix[None], make_layout(np.ones(matrix.shape, bool)))
    return Rows(jacobian, _MjxLaw(m, d), weight, aref, pos - margin, margin)
