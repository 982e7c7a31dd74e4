"""Keeps the NaN of a failed computation out of derivatives that it shares with others."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero

T = TypeVar("T")


def quarantined(run: Callable[[], tuple[T, jax.Array]]) -> T:
    """Returns the result of `run`, with zero derivatives unless it also returns True.

    Masking the result is not enough: in reverse mode a zero times a NaN inside is NaN, and `vmap`
    sums that into the gradient of whatever the batch shares. So the inputs are masked too, which
    here are all that `run` closes over.
    """
    traced, shapes = jax.make_jaxpr(run, return_shape=True)()

    def evaluate(inputs: list[Any]) -> list[jax.Array]:
        return jax.core.eval_jaxpr(traced.jaxpr, inputs)

    guarded = jax.custom_jvp(evaluate)

    def guarded_jvp(primals: Any, tangents: Any) -> tuple[Any, Any]:
        (inputs,), (changes,) = primals, tangents
        moving = {i: x for i, x in enumerate(changes) if not isinstance(x, SymbolicZero)}

        def of_moving(values: dict[int, jax.Array]) -> list[jax.Array]:
            return evaluate([values.get(i, x) for i, x in enumerate(inputs)])

        outputs, linear = jax.linearize(of_moving, {i: inputs[i] for i in moving})

        def mask(x: jax.Array) -> jax.Array:
            return x if x.dtype == jax.dtypes.float0 else jnp.where(outputs[-1], x, 0)

        return outputs, jax.tree.map(mask, linear(jax.tree.map(mask, moving)))

    guarded.defjvp(guarded_jvp, symbolic_zeros=True)
    return jax.tree.unflatten(jax.tree.structure(shapes), guarded(list(traced.consts)))[0]
