"""A `jax.custom_jvp` whose rule is also used for second derivatives, on every supported JAX.

Before 0.12, JAX drops the custom rules inside a `scan` once it has linearized it, so the Hessian of
a rollout would be silently wrong. On those versions each call is wrapped in a primitive of our own.
JAX cannot look inside the primitive, so it has to keep the rule.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from mjxutils.types import PyTree

_Function: TypeAlias = Callable[..., jax.Array]


class _OpaqueCustomJvp(jax.custom_jvp):
    """A `jax.custom_jvp` that is called through `_opaque_call`. It must return one array."""

    def __call__(self, *args: PyTree, **kwargs: PyTree) -> jax.Array:
        leaves, structure = jax.tree.flatten((args, kwargs))
        call = super().__call__

        def call_on_leaves(*leaves: jax.Array) -> jax.Array:
            args, kwargs = jax.tree.unflatten(structure, leaves)
            return call(*args, **kwargs)

        return _opaque_call.bind(*leaves, function=call_on_leaves)


def _evaluate(*inputs: jax.Array, function: _Function) -> jax.Array:
    return function(*inputs)


def _abstract_eval(*inputs: jax.core.ShapedArray, function: _Function) -> jax.core.ShapedArray:
    result = jax.eval_shape(function, *inputs)
    return jax.core.ShapedArray(result.shape, result.dtype)


def _jvp_rule(
    inputs: Sequence[jax.Array], tangents: Sequence[jax.Array], *, function: _Function
) -> tuple[jax.Array, jax.Array]:
    perturbed = {i: x for i, x in enumerate(tangents) if not isinstance(x, ad.Zero)}

    def evaluate_perturbed(values: dict[int, jax.Array]) -> jax.Array:
        return function(*(values.get(i, x) for i, x in enumerate(inputs)))

    return jax.jvp(evaluate_perturbed, ({i: inputs[i] for i in perturbed},), (perturbed,))


def _batching_rule(
    inputs: Sequence[jax.Array], axes: Sequence[int | None], *, function: _Function
) -> tuple[jax.Array, int]:
    return _opaque_call.bind(*inputs, function=jax.vmap(function, tuple(axes))), 0


_opaque_call = Primitive("mjxutils_opaque_call")
_opaque_call.def_impl(_evaluate)
_opaque_call.def_abstract_eval(_abstract_eval)
ad.primitive_jvps[_opaque_call] = _jvp_rule
batching.primitive_batchers[_opaque_call] = _batching_rule
mlir.register_lowering(_opaque_call, mlir.lower_fun(_evaluate, multiple_results=False))

custom_jvp = jax.custom_jvp if jax.__version_info__ >= (0, 12) else _OpaqueCustomJvp


def canonical(inputs: Sequence[jax.Array]) -> list[jax.Array]:
    """Returns inputs that a `jax.custom_jvp` accepts.

    Inside `jit`, JAX 0.12 fails an assertion if `vmap` hands it a plain NumPy array.
    """
    return [jnp.copy(x) if isinstance(x, jax.core.Tracer) else x for x in inputs]
