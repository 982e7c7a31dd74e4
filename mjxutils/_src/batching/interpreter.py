"""Evaluates the program of one environment for a whole batch, which is every array's last axis.

XLA fuses chains of arithmetic into single loops. Left alone it makes some too long to vectorize,
and computes a value again for each entry that it is broadcast to. So the interpreter counts the
operations that lead to each value, and has XLA store the value where they are many.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import jax
import jax.numpy as jnp
from jax.extend import core

from mjxutils._src.batching import rules
from mjxutils._src.batching.rules import Value

T = TypeVar("T")

Mask: TypeAlias = tuple[bool, ...]
_Program: TypeAlias = Any  # A jaxpr, with or without constants.

# Primitives that only call a program.
_CALLS = frozenset({"jit", "closed_call", "remat2"})

# So do these, as derivatives are taken before this runs. But their rules may read an input that the
# values do not, and a derivative must be batched like its value. So all their results are batched.
_CUSTOM_DERIVATIVES = frozenset({"custom_jvp_call", "custom_vjp_call"})

# The most operations in one loop, and the most that may be repeated.
_MAX_FUSED = 80
_MAX_REPEATED = 10

# Fused with their inputs, these repeat that arithmetic or keep it from being vectorized.
_REPEATING = frozenset({"concatenate", "dot_general", "gather", "reduce_sum", "stack"})


def evaluate(program: _Program, inputs: Sequence[Value], size: int) -> list[Value]:
    """Runs a program on inputs of which some have a last axis of length `size`."""

    def apply(equation: core.JaxprEqn, values: list[Value]) -> list[Value]:
        name = equation.primitive.name
        if name in _CALLS:
            return evaluate(_callee(equation), values, size)
        if not any(value.is_batched for value in values):
            return [Value(x, False) for x in rules.bind(equation, *(x.array for x in values))]
        if name in _CUSTOM_DERIVATIVES:
            outputs = evaluate(_callee(equation), values, size)
            return [Value(x.broadcast(size), True, x.fused) for x in outputs]
        if name in _LOOPS:
            # No operation is fused across the start of a loop, so the count begins again.
            inputs = [Value(x.array, x.is_batched) for x in values]
            return [Value(x, True) for x in _LOOPS[name](equation, inputs, size)]
        return _apply_rule(equation, values, size)

    return _walk(program, inputs, lambda constant: Value(constant, False), apply)


@functools.lru_cache(maxsize=256)
def dependent_outputs(program: _Program, is_batched: Mask) -> Mask:
    """Returns which outputs `evaluate` gives a batch axis, from which inputs have one."""

    def apply(equation: core.JaxprEqn, inputs: list[bool]) -> Sequence[bool]:
        if equation.primitive.name in _CALLS and any(inputs):
            return dependent_outputs(_callee(equation), tuple(inputs))
        return [any(inputs)] * len(equation.outvars)

    return tuple(_walk(program, is_batched, lambda _: False, apply))


def _walk(
    program: _Program,
    inputs: Sequence[T],
    from_constant: Callable[[Any], T],
    apply: Callable[[core.JaxprEqn, list[T]], Sequence[T]],
) -> list[T]:
    """Passes values of any kind through a program's equations."""
    jaxpr = cast(core.Jaxpr, getattr(program, "jaxpr", program))
    constants = map(from_constant, getattr(program, "consts", ()))
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *inputs], strict=True))

    def read(var: core.Var | core.Literal) -> T:
        return from_constant(var.val) if isinstance(var, core.Literal) else values[var]

    for equation in jaxpr.eqns:
        outputs = apply(equation, list(map(read, equation.invars)))
        values.update(zip(equation.outvars, outputs, strict=True))
    return list(map(read, jaxpr.outvars))


def _callee(equation: core.JaxprEqn) -> _Program:
    return equation.params.get("jaxpr") or equation.params["call_jaxpr"]


def _apply_rule(equation: core.JaxprEqn, values: list[Value], size: int) -> list[Value]:
    """Applies one primitive, and stores its inputs or its results if they took much arithmetic."""
    name = equation.primitive.name
    if not rules.is_fused(name):
        return [Value(x, True) for x in rules.apply(equation, values, size)]

    result_size = rules.result_type(equation).size

    def is_repeated(value: Value) -> bool:
        return name in _REPEATING or math.prod(value.shape) < result_size

    values = [x.stored() if len(x.fused) > _MAX_REPEATED and is_repeated(x) else x for x in values]
    own = frozenset(object() for _ in range(rules.operation_count(name)))
    fused = own.union(*(x.fused for x in values))
    outputs = [Value(x, True, fused) for x in rules.apply(equation, values, size)]
    return [x.stored() for x in outputs] if len(fused) > _MAX_FUSED else outputs


def _while_loop(equation: core.JaxprEqn, values: list[Value], size: int) -> list[jax.Array]:
    """Loops until every environment is done. Those that finish sooner keep their state."""
    params = equation.params
    body_start = params["cond_nconsts"]
    state_start = body_start + params["body_nconsts"]

    def run(program: _Program, constants: list[Value], state: list[jax.Array]) -> list[jax.Array]:
        outputs = evaluate(program, [*constants, *(Value(x, True) for x in state)], size)
        return [x.broadcast(size) for x in outputs]

    def with_condition(state: list[jax.Array]) -> tuple[jax.Array, list[jax.Array]]:
        (is_running,) = run(params["cond_jaxpr"], values[:body_start], state)
        return is_running, state

    def iterate(carry: tuple[jax.Array, list[jax.Array]]) -> tuple[jax.Array, list[jax.Array]]:
        is_running, state = carry
        updated = run(params["body_jaxpr"], values[body_start:state_start], state)
        return with_condition(
            [
                jax.lax.select(jnp.broadcast_to(is_running, old.shape), new, old)
                for new, old in zip(updated, state, strict=True)
            ]
        )

    start = with_condition([x.broadcast(size) for x in values[state_start:]])
    _, state = jax.lax.while_loop(lambda carry: carry[0].any(), iterate, start)
    return state


def _scan(equation: core.JaxprEqn, values: list[Value], size: int) -> list[jax.Array]:
    """Its inputs are constants, a state and sequences. Its results are a state and sequences."""
    body = equation.params["jaxpr"]

    def count_sequences(outside: Sequence[Any], inside: Sequence[Any]) -> int:
        return sum(x.aval.ndim > y.ndim for x, y in zip(outside, inside, strict=True))

    state_count = len(equation.outvars) - count_sequences(equation.outvars, body.out_avals)
    state_end = len(values) - count_sequences(equation.invars, body.in_avals)
    constants, sequences = values[: state_end - state_count], values[state_end:]

    def iterate(
        state: list[jax.Array], entries: list[jax.Array]
    ) -> tuple[list[jax.Array], list[jax.Array]]:
        items = [Value(x, whole.is_batched) for x, whole in zip(entries, sequences, strict=True)]
        inputs = [*constants, *(Value(x, True) for x in state), *items]
        outputs = [x.broadcast(size) for x in evaluate(body, inputs, size)]
        return outputs[:state_count], outputs[state_count:]

    start = [x.broadcast(size) for x in values[len(constants) : state_end]]
    options = {name: equation.params[name] for name in ("length", "reverse", "unroll")}
    state, outputs = jax.lax.scan(iterate, start, [x.array for x in sequences], **options)
    return [*state, *outputs]


_LOOPS = {"while": _while_loop, "scan": _scan}
