"""Newton's method for the constrained acceleration, with MuJoCo's start and stopping rule.

The acceleration minimizes a convex cost (Todorov, 2014):

    ½ (qacc - qacc_smooth)ᵀ M (qacc - qacc_smooth) + Σ cost(J qacc - aref)

Its gradient is the force that is left unbalanced, `M qacc - qfrc_smooth - Jᵀ f`, and its Hessian is
`M + Jᵀ K J`, where `K` is the stiffness of the rows.
"""

import functools
import operator
from collections.abc import Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import mujoco
from mujoco import mjx

from mjxutils._src.compat.shard_map import while_loop
from mjxutils._src.dynamics import tree_matrix
from mjxutils._src.dynamics.tree_matrix import Tree
from mjxutils._src.math.arrays import materialize, matmul
from mjxutils._src.model.element_types import is_disabled
from mjxutils._src.step import line_search
from mjxutils._src.step.constraints.jacobians import SparseJacobian
from mjxutils._src.step.constraints.rows import Rows

# MJX tries three step sizes in each of its `ls_iterations`, after two to begin with.
_EVALUATIONS_PER_ITERATION = 3


class Problem(NamedTuple):
    """The mass matrix, `(nv, nv)`, the net force without constraints, and their rows."""

    inertia: jax.Array
    qfrc_smooth: jax.Array
    blocks: list[Rows]


class _Point(NamedTuple):
    """An acceleration, and what is linear in it."""

    qacc: jax.Array
    inertial_force: jax.Array  # M qacc - qfrc_smooth
    errors: list[jax.Array]  # J qacc - aref, for each block


class _State(NamedTuple):
    point: _Point
    cost: jax.Array
    gradient: jax.Array
    is_running: jax.Array
    iterations: jax.Array


def hessian_tree(m: mjx.Model, blocks: list[Rows]) -> Tree:
    """Returns the elimination tree of the Hessian."""
    layouts = [block.jacobian.layout for block in blocks]
    couplings = [
        dofs[is_used] for x in layouts for dofs, is_used in zip(x.dofs, x.is_used, strict=True)
    ]
    return tree_matrix.make_tree(m.dof_parentid, couplings)


def solve(
    tree: Tree, m: mjx.Model, problem: Problem, qacc_smooth: jax.Array, warm_start: jax.Array
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Returns `qacc`, `qfrc_constraint` and `efc_force`."""
    scale = jnp.maximum(jnp.trace(problem.inertia), mujoco.mjMINVAL)
    tolerance = m.opt.tolerance * scale
    epsilon = jnp.finfo(scale.dtype).eps

    def iterate(state: _State) -> _State:
        point = state.point
        search = materialize(-solve_hessian(tree, problem, point.errors, state.gradient))
        direction = _Point(
            search,
            materialize(matmul(problem.inertia, search)),
            [materialize(block.jacobian.times(search)) for block in problem.blocks],
        )
        size = _step_size(m, problem, state, direction, tolerance)
        point = jax.tree.map(lambda x, dx: materialize(x + size * dx), point, direction)
        cost = _cost(problem, qacc_smooth, point)
        gradient = _gradient(problem, point)

        # Hard rows can make the cost so large that a few of its rounding errors hide the progress
        # of the others. The cost's quadratic model then measures it. That is good to about `ε²`
        # times the Hessian's condition number, for which `ε^1.5` leaves room.
        measured = state.cost - cost
        predicted = -size * matmul(search, state.gradient) / 2
        improvement = jnp.where(jnp.abs(measured) > 8 * epsilon * cost, measured, predicted)
        has_improved = improvement > tolerance + epsilon**1.5 * cost
        is_running = has_improved & (_norm(gradient) >= tolerance)
        return _State(point, cost, gradient, is_running, state.iterations + 1)

    point, cost = _start(m, problem, qacc_smooth, warm_start)
    gradient = _gradient(problem, point)
    state = _State(
        point, cost, gradient, _norm(gradient) >= tolerance, jnp.zeros_like(cost, jnp.int32)
    )
    if m.opt.iterations == 1:  # As in MJX, a single iteration is made even at the solution.
        state = iterate(state._replace(is_running=jnp.array(True)))
    else:
        state = while_loop(
            lambda s: s.is_running & (s.iterations < m.opt.iterations), iterate, state
        )
    row_forces = forces(problem, state.point.errors)
    return state.point.qacc, joint_forces(problem, row_forces), jnp.concatenate(row_forces)


def forces(problem: Problem, errors: list[jax.Array]) -> list[jax.Array]:
    """Returns the forces of each block."""
    return [block.force(error) for block, error in zip(problem.blocks, errors, strict=True)]


def joint_forces(problem: Problem, row_forces: list[jax.Array]) -> jax.Array:
    """Returns `Jᵀ f`."""
    pairs = zip(problem.blocks, row_forces, strict=True)
    return _total(block.jacobian.transpose_times(materialize(force)) for block, force in pairs)


def solve_hessian(
    tree: Tree, problem: Problem, errors: list[jax.Array], vector: jax.Array
) -> jax.Array:
    """Returns `H⁻¹ vector`, for the Hessian where the rows have these errors."""
    hessian = tree_matrix.pack(tree, problem.inertia)
    for block, error in zip(problem.blocks, errors, strict=True):
        jacobian = block.jacobian
        if isinstance(jacobian, SparseJacobian):
            entries, layout = jacobian
            weighted = block.stiffness_times_columns(error, entries.reshape(len(error), -1))
            weighted = materialize(weighted.reshape(entries.shape))
            blocks = jnp.einsum("gri,grj->gij", weighted, entries)
            hessian = tree_matrix.add_blocks(tree, hessian, blocks, layout.dofs, layout.is_used)
        else:
            diagonal = jacobian.transpose_times(block.stiffness_times(error, jacobian.entries))
            hessian += tree_matrix.pack_diagonal(tree, materialize(diagonal))
    return tree_matrix.solve(tree, tree_matrix.factor(tree, hessian), vector)


def _start(
    m: mjx.Model, problem: Problem, qacc_smooth: jax.Array, warm_start: jax.Array
) -> tuple[_Point, jax.Array]:
    """Returns the better of the warm start and the unconstrained acceleration, and its cost."""

    def at(qacc: jax.Array, inertial_force: jax.Array) -> tuple[_Point, jax.Array]:
        errors = [materialize(block.error(qacc)) for block in problem.blocks]
        point = _Point(qacc, inertial_force, errors)
        return point, materialize(_cost(problem, qacc_smooth, point))

    cold = at(qacc_smooth, jnp.zeros_like(warm_start))
    if is_disabled(m, "warmstart"):
        return cold
    warm = at(warm_start, materialize(matmul(problem.inertia, warm_start) - problem.qfrc_smooth))
    is_warm_better = warm[1] < cold[1]
    return jax.tree.map(lambda a, b: materialize(jnp.where(is_warm_better, a, b)), warm, cold)


def _cost(problem: Problem, qacc_smooth: jax.Array, point: _Point) -> jax.Array:
    kinetic = matmul(point.inertial_force, point.qacc - qacc_smooth) / 2
    pairs = zip(problem.blocks, point.errors, strict=True)
    return kinetic + _total(block.cost(error) for block, error in pairs)


def _gradient(problem: Problem, point: _Point) -> jax.Array:
    return materialize(point.inertial_force - joint_forces(problem, forces(problem, point.errors)))


def _step_size(
    m: mjx.Model, problem: Problem, state: _State, direction: _Point, tolerance: jax.Array
) -> jax.Array:
    """Returns how far along `direction` the cost is least."""
    search = direction.qacc
    inertial_derivative = matmul(search, state.point.inertial_force)
    inertial_curvature = matmul(search, direction.inertial_force)

    def derivatives(size: jax.Array) -> tuple[jax.Array, jax.Array]:
        first, second = inertial_derivative + size * inertial_curvature, inertial_curvature
        for block, error, change in zip(
            problem.blocks, state.point.errors, direction.errors, strict=True
        ):
            error = error + size * change
            first -= jnp.sum(block.force(error) * change)
            second += jnp.sum(block.stiffness_times(error, change) * change)
        return materialize(first), materialize(second)

    # By the Cauchy-Schwarz inequality, this bounds the terms that cancel in the derivative.
    at_zero = matmul(search, state.gradient)
    rounding = 8 * jnp.finfo(search.dtype).eps * jnp.sqrt(2 * jnp.abs(state.cost * at_zero))
    return line_search.minimize(
        derivatives,
        derivative_at_zero=at_zero,
        tolerance=jnp.maximum(tolerance * m.opt.ls_tolerance * _norm(search), rounding),
        max_evaluations=_EVALUATIONS_PER_ITERATION * m.opt.ls_iterations + 2,
        is_needed=state.is_running,
    )


def _norm(vector: jax.Array) -> jax.Array:
    return jnp.sqrt(matmul(vector, vector))


def _total(terms: Iterable[jax.Array]) -> jax.Array:
    return functools.reduce(operator.add, terms)
