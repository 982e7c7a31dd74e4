"""The options of a step, the choice of its solver, and how JAX batches and differentiates it."""

from collections.abc import Callable
from typing import NamedTuple

import jax
from mujoco import mjx

from mjxutils._src.batching.batch_last import batch_last
from mjxutils._src.compat import mjx_private
from mjxutils._src.compat.shard_map import vary_like
from mjxutils._src.dynamics.tree_matrix import MAX_DEPTH
from mjxutils._src.step import newton
from mjxutils._src.step.constraints.assemble import make_constraints
from mjxutils._src.step.inputs import check_step_inputs
from mjxutils._src.step.precontact import NearPair, read_precontact
from mjxutils._src.step.solver import SOLUTION_NAME
from mjxutils._src.validation import check_step_options
from mjxutils.types import Precontact, Solver


class Options(NamedTuple):
    """Whether MJX's solver and factorizations are used, and which pairs get a surrogate."""

    use_mjx: bool
    precontact: list[NearPair]


def read_options(
    m: mjx.Model, d: mjx.Data, solver: Solver, precontact: Precontact | None = None
) -> Options:
    """Checks the arguments of a step, and resolves its options."""
    check_step_inputs(m, d)
    check_step_options(solver, precontact)
    if not m.nv:
        raise ValueError("the model has no joints, and MJX cannot simulate zero degrees of freedom")
    return Options(solver == "mjx" or _needs_mjx(m, d), read_precontact(m, precontact))


def _needs_mjx(m: mjx.Model, d: mjx.Data) -> bool:
    if m.opt.solver != mjx.SolverType.NEWTON or mjx_private.capstan_tendons(m).size:
        return True
    if m.nv <= MAX_DEPTH:
        return False
    blocks = jax.eval_shape(lambda: make_constraints(m, d)[1])
    return len(newton.hessian_tree(m, blocks).levels) > MAX_DEPTH


def run_stages(stages: Callable[[mjx.Data], mjx.Data], d: mjx.Data, options: Options) -> mjx.Data:
    """Returns `stages(d)`, at full precision, and batched as suits the solver."""
    # Reverse mode stores only the state and the solver's solution, and recomputes the rest. That
    # is also faster, since storing hundreds of small arrays costs more than their arithmetic.
    policy = jax.checkpoint_policies.save_only_these_names(SOLUTION_NAME)
    checkpointed = jax.checkpoint(stages, prevent_cse=False, policy=policy)
    with jax.default_matmul_precision("highest"):
        result = checkpointed(d) if options.use_mjx else batch_last(lambda: checkpointed(d))
    return vary_like(result, d)  # so that a caller's `scan` can carry it under `shard_map`
