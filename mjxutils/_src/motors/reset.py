"""Restarts the motors of environments whose episodes have ended."""

from typing import TypeVar

import jax
import jax.numpy as jnp

from mjxutils._src.math.arrays import leading
from mjxutils._src.validation import check_real
from mjxutils.types import Values

State = TypeVar("State")


def reset(state: State, fresh: State, done: Values) -> State:
    """Returns `fresh` for the environments that are `done`, and `state` for the others.

    Args:
        state: The state of any motor model or delay line, or a pytree of several. A batch of
            states must have been made under `jax.vmap`.
        fresh: The state to restart from: one for all environments, or one for each.
        done: One flag, or flags with the shape of the batch.

    Returns:
        A state with the shapes and the precision of `state`.

    Raises:
        ValueError: If the shapes of `state`, `fresh` and `done` do not go together.

    Example:
        >>> states = jax.vmap(mxu.motors.pid_init)(jnp.array([1.0, 2.0, 3.0]))
        >>> fresh = mxu.motors.pid_init(0.0)
        >>> mxu.motors.reset(states, fresh, done=[False, True, False]).setpoint.tolist()
        [1.0, 0.0, 3.0]
    """
    check_real("state and fresh", (state, fresh))
    flags = jnp.asarray(done, bool)

    def choose(path: jax.tree_util.KeyPath, old: jax.Array, new: jax.Array) -> jax.Array:
        batch_shape = old.shape[: flags.ndim]
        single_shape = old.shape[flags.ndim :]
        if batch_shape != flags.shape or new.shape not in (old.shape, single_shape):
            raise ValueError(
                f"state{jax.tree_util.keystr(path)} has shape {old.shape} and the fresh one "
                f"{new.shape}, which do not go with done of shape {flags.shape}: make a batch of "
                "states with jax.vmap"
            )
        return jnp.where(leading(flags, old), new.astype(old.dtype), old)

    return jax.tree.map_with_path(choose, state, fresh)
