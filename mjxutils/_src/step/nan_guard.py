"""Keeps the NaN of a failed computation out of a gradient that it shares with others."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero

from mjxutils._src.compat.custom_jvp import canonical
from mjxutils._src.compat.shard_map import varying_axes

T = TypeVar("T")


def with_nan_guard(run: Callable[[], tuple[T, jax.Array]]) -> T:
    """Returns the result of `run`, whose derivatives are all zero if it failed.

    Masking the result is not enough. In reverse mode, zero times a NaN inside `run` is still NaN,
    and `vmap` sums that into the gradient of whatever the batch shares. So the inputs are masked
    too.

    Args:
        run: Returns a result, and a boolean that says whether it succeeded. Its inputs are the
            values that it closes over.
    """
    # Tracing turns the values that `run` closes over into explicit inputs: the jaxpr's constants.
    traced, output_shapes = jax.make_jaxpr(run, return_shape=True)()

    def evaluate(inputs: list[jax.Array]) -> list[jax.Array]:
        return jax.core.eval_jaxpr(traced.jaxpr, inputs)

    def guarded_jvp(
        primals: tuple[list[jax.Array]], tangents: tuple[list[jax.Array]]
    ) -> tuple[list[jax.Array], list[jax.Array]]:
        (inputs,) = primals
        (input_tangents,) = tangents
        perturbed = {i: x for i, x in enumerate(input_tangents) if not isinstance(x, SymbolicZero)}

        def evaluate_perturbed(values: dict[int, jax.Array]) -> list[jax.Array]:
            return evaluate([values.get(i, x) for i, x in enumerate(inputs)])

        outputs, linear_map = jax.linearize(evaluate_perturbed, {i: inputs[i] for i in perturbed})
        succeeded = outputs[-1]
        if any(varying_axes(succeeded) - varying_axes(inputs[i]) for i in perturbed):
            # JAX would sum the gradient over the devices before it could be masked.
            raise ValueError(
                "under shard_map, a rollout has no derivative with respect to a value that the "
                'devices share: apply jax.lax.pcast(value, axis_name, to="varying") to it first'
            )

        def mask(tangent: jax.Array) -> jax.Array:
            if tangent.dtype == jax.dtypes.float0:  # the tangent of an integer or a boolean
                return tangent
            return jnp.where(succeeded, tangent, 0)

        output_tangents = linear_map(jax.tree.map(mask, perturbed))
        return outputs, jax.tree.map(mask, output_tangents)

    guarded = jax.custom_jvp(evaluate)
    guarded.defjvp(guarded_jvp, symbolic_zeros=True)
    outputs = guarded(canonical(traced.consts))
    result, _ = jax.tree.unflatten(jax.tree.structure(output_shapes), outputs)
    return result
