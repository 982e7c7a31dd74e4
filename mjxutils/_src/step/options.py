"""The options of a step, the choice of its solver, and how JAX batches and differentiates it."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import jax
from mujoco import mjx

from mjxutils._src.batching.batch_last import batch_last
from mjxutils._src.compat import mjx_private
from mjxutils._src.math.arrays import standard_promotion
from mjxutils._src.step import newton
from mjxutils._src.step.constraints.assemble import make_constraints
from mjxutils._src.step.inputs import check_step_inputs
from mjxutils._src.step.solver import SOLUTION_NAME

Solver: TypeAlias = Literal["auto", "mjx"]

# The program of a factorization grows as the square of its tree's depth.
_MAX_TREE_DEPTH = 48


class Options(NamedTuple):
    """The options of a step, checked and resolved."""

    use_mjx: bool


def read_options(m: mjx.Model, d: mjx.Data, *, solver: Solver) -> Options:
    """Checks the arguments of a step."""
    check_step_inputs(m, d)
    if solver not in ("auto", "mjx"):
        raise ValueError(
            f'solver must be "auto" or "mjx", not {solver!r}. Newton or CG is set in the model'
        )
    return Options(use_mjx=solver == "mjx" or _needs_mjx(m, d))


def _needs_mjx(m: mjx.Model, d: mjx.Data) -> bool:
    if m.opt.solver != mjx.SolverType.NEWTON or mjx_private.capstan_tendons(m).size:
        return True
    if m.nv <= _MAX_TREE_DEPTH:
        return False
    blocks = jax.eval_shape(lambda: make_constraints(m, d)[1])
    return len(newton.hessian_tree(m, blocks).levels) > _MAX_TREE_DEPTH


def run_step_function(
    options: Options, function: Callable[[mjx.Data], mjx.Data], d: mjx.Data
) -> mjx.Data:
    """Returns `function(d)`, at full precision and with the layout that its solver is fastest in."""
    # Reverse mode stores only the state and the solver's solution, and recomputes the rest. That
    # is also faster, since storing hundreds of small arrays costs more than their arithmetic.
    policy = jax.checkpoint_policies.save_only_these_names(SOLUTION_NAME)
    checkpointed = jax.checkpoint(function, prevent_cse=False, policy=policy)
    with jax.default_matmul_precision("highest"):
        return checkpointed(d) if options.use_mjx else batch_last(lambda: checkpointed(d))
