"""JAX's loops and `jvp`, made to work under `jax.shard_map` with its default checks.

There, an array's type says along which axes of the mesh it varies between devices. A loop's carry
must keep its type, and a tangent must have that of its value. A constant does neither once it meets
an environment's values. These functions mark it as varying first. Elsewhere they are JAX's own.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
from jax.typing import ArrayLike

from mjxutils.types import PyTree

T = TypeVar("T")


def scan(
    body: Callable[[T, Any], tuple[T, Any]], start: T, inputs: PyTree = None, **options: Any
) -> tuple[T, Any]:
    """Does what `jax.lax.scan` does."""

    def iterate(carry: T, item: PyTree) -> tuple[T, Any]:
        result, output = body(carry, item)
        return vary_like(result, carry), output

    def first_iteration(carry: T) -> T:
        return iterate(carry, jax.tree.map(lambda x: x[0], inputs))[0]

    return jax.lax.scan(iterate, _with_final_types(first_iteration, start), inputs, **options)


def while_loop(is_running: Callable[[T], jax.Array], body: Callable[[T], T], start: T) -> T:
    """Does what `jax.lax.while_loop` does."""

    def iterate(carry: T) -> T:
        return vary_like(body(carry), carry)

    def first_iteration(carry: T) -> T:
        # Where the number of iterations varies, every result does.
        condition = is_running(carry)
        return vary_like(iterate(carry), jax.tree.map(lambda _: condition, carry))

    return jax.lax.while_loop(is_running, iterate, _with_final_types(first_iteration, start))


def jvp(function: Callable[..., T], primals: tuple, tangents: tuple) -> tuple[T, T]:
    """Does what `jax.jvp` does."""
    return jax.jvp(function, vary_like(primals, tangents), vary_like(tangents, primals))


def vary_like(tree: T, other: PyTree) -> T:
    """Marks each array of a pytree as varying wherever its counterpart in `other` is."""
    if not _types_are_checked():
        return tree

    def cast(value: jax.Array, counterpart: jax.Array) -> jax.Array:
        missing = varying_axes(counterpart) - varying_axes(value)
        return _mark_varying(value, tuple(missing))

    return jax.tree.map(cast, tree, other)


def _with_final_types(iterate: Callable[[T], T], carry: T) -> T:
    """Repeats a loop's body on types alone, until they no longer change."""
    while _types_are_checked():
        before = list(map(varying_axes, jax.tree.leaves(carry)))
        carry = vary_like(carry, jax.eval_shape(iterate, carry))
        if list(map(varying_axes, jax.tree.leaves(carry))) == before:
            break
    return carry


def _types_are_checked() -> bool:
    """Whether this is inside a `shard_map` that has `check_vma` on."""
    axes = jax.sharding.get_abstract_mesh().manual_axes
    return bool(axes and varying_axes(_mark_varying(0, axes)))


def varying_axes(value: PyTree) -> frozenset[str]:
    """Returns the axes of the mesh along which an array differs between devices."""
    array_type = jax.typeof(value)
    if hasattr(array_type, "manual_axis_type"):
        return array_type.manual_axis_type.varying
    return array_type.vma


def _mark_varying(value: ArrayLike, axes: tuple[str, ...]) -> jax.Array:
    if hasattr(jax.lax, "pcast"):
        return jax.lax.pcast(value, axes, to="varying")
    return jax.lax.pvary(value, axes)  # type: ignore[attr-defined]
