"""A call that `vmap` batches along the last axis of every array inside it, derivatives included.

`jax.vmap` puts the batch first. A robot's arrays are small, so XLA's innermost loops then run over
3 or 6 numbers, and its matrix routines visit one environment at a time. With the batch last, every
operation is a vector loop over environments.

The call is a JAX primitive that holds the program of one environment. Derivatives transform that
program, and `vmap` only records which inputs it maps. The batch axes are added when the call is
compiled. (`jax.custom_batching.custom_vmap` cannot be transposed, so it has no reverse mode.)
"""

import functools
import math
from collections.abc import Callable, Sequence, Set
from typing import Any, NamedTuple, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
from jax.extend import core
from jax.interpreters import ad, batching, mlir
from jax.interpreters import partial_eval as pe

from mjxutils._src.batching import chunks, interpreter
from mjxutils._src.batching.interpreter import Mask
from mjxutils._src.batching.rules import Value
from mjxutils._src.compat.linearize import linearize
from mjxutils._src.compat.primitives import unmapped_aval
from mjxutils._src.math.arrays import materialize

T = TypeVar("T")

_Arrays: TypeAlias = Sequence[Any]  # Some may be None: a zero or unknown value in a derivative.


class _Batch(NamedTuple):
    """One `vmap` around the call: its size, and the inputs that have its axis."""

    size: int
    mapped: Mask


_Batches: TypeAlias = tuple[_Batch, ...]  # From the innermost `vmap` to the outermost.


def batch_last(function: Callable[[], T]) -> T:
    """Returns `function()`. Its inputs are the arrays that it closes over."""
    traced, shapes = jax.make_jaxpr(function, return_shape=True)()
    jaxpr = traced.jaxpr.replace(constvars=[], invars=traced.jaxpr.constvars)
    return jax.tree.unflatten(jax.tree.structure(shapes), _call(jaxpr, traced.consts))


def _call(jaxpr: core.Jaxpr, inputs: _Arrays) -> list[jax.Array]:
    """Binds the primitive. An output that is just an input goes around it.

    Then `scan` can see that such a value does not change, and neither stores nor batches it.
    """
    given: dict[object, jax.Array] = dict(zip(jaxpr.invars, inputs, strict=True))
    is_computed = [isinstance(var, core.Literal) or var not in given for var in jaxpr.outvars]
    pruned, is_read = pe.dce_jaxpr(jaxpr, is_computed)
    computed = iter(_primitive.bind(*_keep(inputs, is_read), jaxpr=pruned, batches=()))
    outputs = zip(jaxpr.outvars, is_computed, strict=True)
    return [next(computed) if is_new else given[var] for var, is_new in outputs]


def _keep(values: Sequence[T], mask: Sequence[bool]) -> list[T]:
    return [value for value, is_kept in zip(values, mask, strict=True) if is_kept]


def _replace(values: _Arrays, changes: dict[int, jax.Array]) -> _Arrays:
    return [changes.get(i, value) for i, value in enumerate(values)]


def _axes(mask: Mask) -> list[int | None]:
    return [-1 if is_mapped else None for is_mapped in mask]


def _present(values: _Arrays) -> Mask:
    return tuple(value is not None for value in values)


def _evaluate(*inputs: jax.Array, jaxpr: core.Jaxpr, batches: _Batches) -> list[jax.Array]:
    """Runs the program, with one more axis for each batch."""
    if not batches:
        return jax.core.eval_jaxpr(jaxpr, (), *inputs)
    size, mapped = batches[-1]
    # Storing the inputs and the outputs keeps the caller's transposes out of the loops in here.
    values = [Value(*pair).stored() for pair in zip(inputs, mapped, strict=True)]
    program = jaxpr
    if len(batches) > 1:
        inner = functools.partial(_evaluate, jaxpr=jaxpr, batches=batches[:-1])
        program = jax.make_jaxpr(inner)(
            *(x.array[..., 0] if x.is_batched else x.array for x in values)
        )
    outputs = interpreter.evaluate(program, values, size)
    pairs = zip(outputs, interpreter.dependent_outputs(jaxpr, mapped), strict=True)
    return [materialize(x.broadcast(size)) if is_mapped else x.array for x, is_mapped in pairs]


def _evaluate_on_cpu(*inputs: jax.Array, jaxpr: core.Jaxpr, batches: _Batches) -> list[jax.Array]:
    """Runs the outermost batch in chunks, unless it may be spread over several devices."""
    if not batches or not any(batches[-1].mapped) or jax.device_count("cpu") > 1:
        return _evaluate(*inputs, jaxpr=jaxpr, batches=batches)
    *inner, (size, mapped) = batches
    count, length = chunks.plan_chunks(size, math.prod(batch.size for batch in inner))
    if (count, length) == (1, size):
        return _evaluate(*inputs, jaxpr=jaxpr, batches=batches)

    def evaluate(chunk: dict[int, jax.Array]) -> list[jax.Array]:
        arguments = _replace(inputs, chunk)
        return _evaluate(*arguments, jaxpr=jaxpr, batches=(*inner, _Batch(length, mapped)))

    batched_inputs = {i: x for i, x in enumerate(inputs) if mapped[i]}
    outputs = chunks.map_chunks(evaluate, batched_inputs, count, length)
    pairs = zip(outputs, interpreter.dependent_outputs(jaxpr, mapped), strict=True)
    return [chunks.join_chunks(x, size) if is_mapped else x[0] for x, is_mapped in pairs]


def _abstract_eval(
    *inputs: jax.core.ShapedArray, jaxpr: core.Jaxpr, batches: _Batches
) -> tuple[list[jax.core.AbstractValue], Set[object]]:
    outputs: list[Any] = [var.aval for var in jaxpr.outvars]
    for size, mapped in batches:
        pairs = zip(outputs, interpreter.dependent_outputs(jaxpr, mapped), strict=True)
        outputs = [unmapped_aval(size, x.ndim, x) if is_mapped else x for x, is_mapped in pairs]
    return outputs, jaxpr.effects


def _batching_rule(
    inputs: _Arrays, axes: Sequence[int | None], *, jaxpr: core.Jaxpr, batches: _Batches
) -> tuple[list[jax.Array], list[int | None]]:
    mapped = _present(axes)
    pairs = zip(inputs, axes, strict=True)
    inputs = [x if axis is None else jnp.moveaxis(x, axis, -1) for x, axis in pairs]
    size = _keep(inputs, mapped)[0].shape[-1]
    outputs = _primitive.bind(*inputs, jaxpr=jaxpr, batches=(*batches, _Batch(size, mapped)))
    pairs = zip(outputs, interpreter.dependent_outputs(jaxpr, mapped), strict=True)
    return outputs, [x.ndim - 1 if is_mapped else None for x, is_mapped in pairs]


def _jvp_rule(
    inputs: _Arrays, tangents: _Arrays, *, jaxpr: core.Jaxpr, batches: _Batches
) -> tuple[_Arrays, _Arrays]:
    tangents = [None if isinstance(x, ad.Zero) else x for x in tangents]
    outputs, tangents = _jvp(jaxpr, batches, list(inputs), tangents)
    pairs = zip(outputs, tangents, strict=True)
    return outputs, [ad.Zero(jax.typeof(x).to_tangent_aval()) if t is None else t for x, t in pairs]


def _jvp(
    jaxpr: core.Jaxpr, batches: _Batches, inputs: _Arrays, tangents: _Arrays
) -> tuple[_Arrays, _Arrays]:
    """Makes two calls: one for the values, and one that is linear in the tangents.

    They are made for one environment. Each batch becomes a `vmap` around that, which adds it to the
    new calls. `_transpose` works the same way.
    """
    if batches:
        size, mapped = batches[-1]
        in_axes = _axes(mapped)
        out_axes = _axes(interpreter.dependent_outputs(jaxpr, mapped))
        inner = functools.partial(_jvp, jaxpr, batches[:-1])
        batched = jax.vmap(inner, (in_axes, in_axes), (out_axes, out_axes), axis_size=size)
        return batched(inputs, tangents)

    perturbed = {i: inputs[i] for i, tangent in enumerate(tangents) if tangent is not None}

    def evaluate(values: dict[int, jax.Array]) -> list[jax.Array]:
        return jax.core.eval_jaxpr(jaxpr, (), *_replace(inputs, values))

    def push_forward() -> _Arrays:
        results = linear_map({i: tangents[i] for i in perturbed})
        return [None if x.dtype == jax.dtypes.float0 else x for x in results]

    outputs, linear_map = batch_last(lambda: linearize(evaluate, perturbed))
    return outputs, batch_last(push_forward)


def _transpose_rule(
    cotangents: _Arrays, *inputs: Any, jaxpr: core.Jaxpr, batches: _Batches
) -> _Arrays:
    cotangents = [None if isinstance(x, ad.Zero) else x for x in cotangents]
    known = [None if ad.is_undefined_primal(x) else x for x in inputs]
    return _transpose(jaxpr, batches, known, cotangents)


def _transpose(
    jaxpr: core.Jaxpr, batches: _Batches, known: _Arrays, cotangents: _Arrays
) -> _Arrays:
    """Returns the cotangents of the inputs that are not known, in which the call is linear."""
    if batches:
        size, mapped = batches[-1]
        mapped_outputs = interpreter.dependent_outputs(jaxpr, mapped)
        # What the batch shares gets the sum of its cotangents, so a shared output's is split up.
        pairs = zip(cotangents, mapped_outputs, strict=True)
        cotangents = [x if x is None or is_mapped else x / size for x, is_mapped in pairs]
        inner = functools.partial(_transpose, jaxpr, batches[:-1])
        batched = jax.vmap(inner, (_axes(mapped), _axes(mapped_outputs)), -1, axis_size=size)
        pairs = zip(batched(known, cotangents), mapped, strict=True)
        return [x if x is None or is_mapped else x.sum(axis=-1) for x, is_mapped in pairs]

    linear = {i: var.aval for i, var in enumerate(jaxpr.invars) if known[i] is None}
    is_used = _present(cotangents)
    pruned, _ = pe.dce_jaxpr(jaxpr, is_used, instantiate=True)

    def evaluate(values: dict[int, jax.Array]) -> list[jax.Array]:
        return jax.core.eval_jaxpr(pruned, (), *_replace(known, values))

    pull_back = jax.linear_transpose(evaluate, linear)
    (results,) = batch_last(lambda: pull_back(_keep(cotangents, is_used)))
    return [results.get(i) for i in range(len(known))]


def _dead_code_rule(is_used: list[bool], *rest: Any) -> tuple[list[bool], core.JaxprEqn | None]:
    """Removes the work for outputs that nobody reads, which `jit` and `grad` rely on."""
    equation = rest[-1]  # What comes before it depends on JAX's version.
    if not any(is_used) and not equation.effects:
        return [False] * len(equation.invars), None
    jaxpr, is_read = pe.dce_jaxpr(equation.params["jaxpr"], is_used)
    batches = tuple(
        _Batch(size, tuple(_keep(mapped, is_read))) for size, mapped in equation.params["batches"]
    )
    return is_read, equation.replace(
        invars=_keep(equation.invars, is_read),
        outvars=_keep(equation.outvars, is_used),
        params={"jaxpr": jaxpr, "batches": batches},
    )


class _BatchLast(core.Primitive):
    multiple_results = True

    def is_high(self, *_: object, **__: object) -> bool:
        """Tells JAX that the lowering expands any high-level primitives in the program."""
        return False


_primitive = _BatchLast("batch_last")
_primitive.def_impl(_evaluate)
_primitive.def_effectful_abstract_eval(_abstract_eval)
batching.primitive_batchers[_primitive] = _batching_rule
ad.primitive_jvps[_primitive] = _jvp_rule
ad.primitive_transposes[_primitive] = _transpose_rule
pe.dce_rules[_primitive] = _dead_code_rule
mlir.register_lowering(_primitive, mlir.lower_fun(_evaluate))
mlir.register_lowering(_primitive, mlir.lower_fun(_evaluate_on_cpu), platform="cpu")
