"""Evaluates the program of one environment for a whole batch, which is every array's last axis."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
from jax.extend import core

from mjxutils._src.batching import rules
from mjxutils._src.batching.rules import Value

T = TypeVar("T")

Mask: TypeAlias = tuple[bool, ...]
_Program: TypeAlias = Any  # A jaxpr, with or without constants.

# Primitives that only call a program. Derivatives are taken before this runs, so what they add to
# the call no longer matters.
_CALLS = frozenset({"jit", "closed_call", "custom_jvp_call", "custom_vjp_call", "remat2"})


def evaluate(program: _Program, inputs: Sequence[Value], size: int) -> list[Value]:
    """Runs a program on inputs of which some have a last axis of length `size`."""

    def apply(equation: core.JaxprEqn, values: list[Value]) -> list[Value]:
        name = equation.primitive.name
        if name in _CALLS:
            return evaluate(_callee(equation), values, size)
        if not any(value.is_batched for value in values):
            return [Value(x, False) for x in rules.bind(equation, *(x.array for x in values))]
        if name == "while":
            return [Value(x, True) for x in _while_loop(equation, values, size)]
        if _repeats_its_inputs(equation, values):
            values = [_stored(x) if len(x.pending) > _MAX_REPEATED else x for x in values]
        pending = frozenset().union(*(x.pending for x in values))
        if name in rules.ARITHMETIC:
            pending |= {object()}
        elif name in ("dot_general", "reduce_sum"):
            pending |= {object() for _ in range(5)}
        elif name == "optimization_barrier" or name not in rules._RULES:
            pending = frozenset()
        outputs = [Value(x, True, pending) for x in rules.apply(equation, values, size)]
        return [_stored(x) for x in outputs] if len(pending) > _MAX_FUSED else outputs

    return _walk(program, inputs, lambda constant: Value(constant, False), apply)


@functools.lru_cache(maxsize=256)
def dependent_outputs(program: _Program, is_batched: Mask) -> Mask:
    """Returns which outputs `evaluate` gives a batch axis, from which inputs have one."""

    def apply(equation: core.JaxprEqn, inputs: list[bool]) -> Sequence[bool]:
        if equation.primitive.name in _CALLS and any(inputs):
            return dependent_outputs(_callee(equation), tuple(inputs))
        return [any(inputs)] * len(equation.outvars)

    return tuple(_walk(program, is_batched, lambda _: False, apply))


import os
_MAX_REPEATED = int(os.environ.get("REP", 10))
_MAX_FUSED = int(os.environ.get("FUS", 80))


def _stored(value: Value) -> Value:
    return Value(jax.lax.optimization_barrier(value.array), True)


def _repeats_its_inputs(equation, values):
    import math
    name = equation.primitive.name
    if name in ("concatenate", "stack", "dot_general", "gather", "reduce_sum"):
        return True
    out = math.prod(equation.outvars[0].aval.shape)
    return any(x.pending and math.prod(x.shape) < out for x in values)


def _walk(
    program: _Program,
    inputs: Sequence[T],
    from_constant: Callable[[Any], T],
    apply: Callable[[core.JaxprEqn, list[T]], Sequence[T]],
) -> list[T]:
    """Passes values of any kind through a program's equations."""
    jaxpr = getattr(program, "jaxpr", program)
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
