"""Restarts the environments of a batch whose episodes have ended."""

from typing import TypeVar

import jax
import jax.numpy as jnp
from mujoco import mjx

from mjxutils._src.compat import warp
from mjxutils._src.math.arrays import leading
from mjxutils._src.validation import check_real
from mjxutils.types import PyTree, Values

State = TypeVar("State")


def reset_where(done: Values, fresh: State, state: State) -> State:
    """Returns `fresh` for the environments that are `done`, and `state` for the others.

    It works on a batch, and with a single flag on one environment under `jax.vmap`. On Warp, an
    environment that was reset has no contacts until its next `forward` or `step`.

    Args:
        done: One flag, or flags with the shape of the batch.
        fresh: The state to restart from: one for all environments, or one for each.
        state: Any pytree of arrays, random keys and `mjx.Data` of either back end. A batch must
            have the batch's axes first in every array, as `jax.vmap` makes it.

    Returns:
        A state with the shapes and the precision of `state`.

    Raises:
        ValueError: If the shapes of `done`, `fresh` and `state` do not go together.

    Example:
        >>> state = {"time": jnp.array([1.0, 2.0, 3.0])}
        >>> mxu.reset_where([False, True, False], {"time": 0.0}, state)["time"].tolist()
        [1.0, 0.0, 3.0]
    """
    check_real("state and fresh", (state, fresh))
    flags = jnp.asarray(done, bool)

    def choose(path: jax.tree_util.KeyPath, old: PyTree, new: PyTree) -> PyTree:
        if warp.is_warp(old):
            _check_shapes(path, old.qpos, new.qpos, flags)
            return warp.reset_where(flags, new, old)
        old, new = jnp.asarray(old), jnp.asarray(new)
        _check_shapes(path, old, new, flags)
        if new.dtype != old.dtype:  # a random key cannot be converted, even to its own type
            new = new.astype(old.dtype)
        return jnp.where(leading(flags, old), new, old)

    return jax.tree.map_with_path(choose, state, fresh, is_leaf=_is_warp_data)


def _check_shapes(
    path: jax.tree_util.KeyPath, old: jax.Array, new: jax.Array, done: jax.Array
) -> None:
    batch_shape, single_shape = old.shape[: done.ndim], old.shape[done.ndim :]
    if batch_shape != done.shape or new.shape not in (old.shape, single_shape):
        raise ValueError(
            f"state{jax.tree_util.keystr(path)} has shape {old.shape} and the fresh one "
            f"{new.shape}, which do not go with done of shape {done.shape}: make a batch of "
            "states with jax.vmap"
        )


def _is_warp_data(node: object) -> bool:
    return isinstance(node, mjx.Data) and warp.is_warp(node)
