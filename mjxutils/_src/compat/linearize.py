"""A `jax.linearize` whose linear map can be returned from a trace, on every supported JAX.

Older versions hide the zero tangents in the map's closure, where they would leak as tracers.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax

from mjxutils.types import PyTree


def _linearize_into_leaves(
    function: Callable[[PyTree], list[jax.Array]], point: PyTree
) -> tuple[list[jax.Array], Callable[[PyTree], list[jax.Array]]]:
    """Traces the linear map, which turns all the arrays that it holds into constants."""
    outputs, linear_map = jax.linearize(function, point)
    traced = jax.make_jaxpr(linear_map)(point)
    return outputs, jax.tree_util.Partial(functools.partial(_apply, traced.jaxpr), traced.consts)


def _apply(jaxpr: Any, constants: list[jax.Array], tangent: PyTree) -> list[jax.Array]:
    return jax.core.eval_jaxpr(jaxpr, constants, *jax.tree.leaves(tangent))


linearize = jax.linearize if jax.__version_info__ >= (0, 12) else _linearize_into_leaves
