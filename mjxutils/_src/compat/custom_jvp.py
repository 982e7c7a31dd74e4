"""`jax.custom_jvp`, whose rule holds to second order on every JAX that we support.

Before 0.12, JAX forgets the rules inside a `scan` once it has linearised it, so the Hessian of a
rollout would be silently wrong. There each call is sealed in a primitive, which it cannot open.
"""

from collections.abc import Callable
from typing import Any

import jax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

_Function = Callable[..., jax.Array]


class _SealedCustomJvp(jax.custom_jvp):
    """For a function that returns one array."""

    def __call__(self, *args: Any) -> Any:
        leaves, tree = jax.tree.flatten(args)
        call = super().__call__
        return _sealed.bind(*leaves, function=lambda *x: call(*jax.tree.unflatten(tree, x)))


def _evaluate(*inputs: Any, function: _Function) -> jax.Array:
    return function(*inputs)


def _describe(*inputs: Any, function: _Function) -> Any:
    result = jax.eval_shape(function, *inputs)
    return jax.core.ShapedArray(result.shape, result.dtype)


def _differentiate(inputs: Any, changes: Any, *, function: _Function) -> Any:
    moving = {i: x for i, x in enumerate(changes) if not isinstance(x, ad.Zero)}

    def of_moving(values: dict[int, jax.Array]) -> jax.Array:
        return function(*(values.get(i, x) for i, x in enumerate(inputs)))

    return jax.jvp(of_moving, ({i: inputs[i] for i in moving},), (moving,))


def _batch(inputs: Any, axes: Any, *, function: _Function) -> tuple[jax.Array, int]:
    return _sealed.bind(*inputs, function=jax.vmap(function, tuple(axes))), 0


_sealed = Primitive("mjxutils_sealed")
_sealed.def_impl(_evaluate)
_sealed.def_abstract_eval(_describe)
ad.primitive_jvps[_sealed] = _differentiate
batching.primitive_batchers[_sealed] = _batch
mlir.register_lowering(_sealed, mlir.lower_fun(_evaluate, multiple_results=False))

custom_jvp = jax.custom_jvp if jax.__version_info__ >= (0, 12) else _SealedCustomJvp
