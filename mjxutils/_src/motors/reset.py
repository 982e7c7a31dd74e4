"""Restarts the motors of environments whose episodes have ended."""

from mjxutils._src.batching.reset_where import State, reset_where
from mjxutils.types import Values


def reset(state: State, fresh: State, done: Values) -> State:
    """Does what `reset_where` does, with the state first as in the other motor functions.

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
    return reset_where(done, fresh, state)
