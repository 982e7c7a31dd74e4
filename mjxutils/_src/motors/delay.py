"""A delay line: commands that arrive late, by a fixed or a random number of physics steps."""

import math
from typing import TypeAlias, get_args

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.arrays import as_floats
from mjxutils._src.motors.inputs import as_motor_arrays, is_sequence
from mjxutils._src.validation import (
    check_choice,
    check_count,
    check_fraction,
    check_not_negative,
    check_shape,
    check_values,
    is_concrete,
)
from mjxutils.types import DelayState, Interp, PyTree, Values

Signal: TypeAlias = PyTree
"""What is delayed: an array, a `Command`, or any other pytree of arrays."""

# Rounding may put `delay / dt` just above a whole number. This much more is not another step.
_LAG_TOLERANCE = 1e-4


def delay_init(command: Signal, lag: Values = 0, *, nsample: int | None = None) -> DelayState:
    """Returns the first state for `delay_step`: a delay line that is filled with one command.

    MuJoCo's history starts with zeros. Pass zeros to match it.

    Args:
        command: An array, a `Command` or any other pytree. Its leaves are stored as floats.
        lag: The delay in physics steps, `delay / dt`: one number, or one for each motor. It need
            not be a whole number.
        nsample: How many past commands to keep. By default, enough for `lag`. Give it if the lag
            is traced or will be random. A traced lag above it acts as `nsample`.

    Returns:
        The state of the delay line.

    Raises:
        TypeError: If `lag` is traced and `nsample` is not given.
        ValueError: If `lag` is negative or above `nsample`.

    Example:
        >>> line = mxu.motors.delay_init(jnp.zeros(12), lag=2, nsample=5)
        >>> line.history.shape
        (5, 12)
    """
    if nsample is None:
        if not is_concrete(lag):
            raise TypeError("lag is traced, so give nsample: the longest lag that it may be")
        check_values("lag", lag, "finite and zero or more", lambda x: np.isfinite(x) & (x >= 0))
        nsample = math.ceil(np.max(np.asarray(lag), initial=0)) + 1
    check_count("nsample", nsample, least=1)
    _check_lag("lag", lag, nsample)
    command = _read_command(command)
    leaves = jax.tree.leaves(command)
    if not leaves:
        raise ValueError("command has nothing to delay")
    # The lag must broadcast to every leaf, and is stored in the precision of the first.
    lags = [as_motor_arrays(leaf, "lag", lag) for leaf in leaves]
    history = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (nsample, *leaf.shape)), command)
    return DelayState(history, lag=jnp.copy(lags[0]), steps=jnp.zeros((), jnp.int32))


def delay_step(
    state: DelayState, command: Signal, *, interp: Interp = "zoh", backfill: bool = False
) -> tuple[Signal, DelayState]:
    """Sends a command into a delay line, and returns the one that arrives in this physics step.

    It matches `mj_readCtrl`. As there, a lag between 0 and 1 acts as 1.

    Args:
        state: The state from `delay_init`, or from the previous step.
        command: The new command, with the structure and shapes that `delay_init` was given.
        interp: How to read between two samples, for a lag that is not a whole number: MJCF's
            `"zoh"` (zero-order hold), `"linear"` or `"cubic"`. The last two are differentiable
            with respect to the lag.
        backfill: What to return until the first command arrives: that command if True, and
            otherwise the one that `delay_init` was given.

    Returns:
        The delayed command, as floats, and the next state.

    Example:
        >>> def step(line, command):
        ...     delayed, line = mxu.motors.delay_step(line, command)
        ...     return line, delayed
        >>> line = mxu.motors.delay_init(0.0, lag=2)
        >>> line, delayed = jax.lax.scan(step, line, jnp.array([1.0, 2.0, 3.0, 4.0, 5.0]))
        >>> delayed.tolist()
        [0.0, 0.0, 1.0, 2.0, 3.0]
    """
    check_choice("interp", interp, get_args(Interp))
    command = _read_command(command)
    given = str(jax.tree.structure(command))
    stored = str(jax.tree.structure(state.history))
    if given != stored:
        raise ValueError(f"command is {given}, but delay_init was given {stored}")

    def prepend(past: jax.Array, newest: jax.Array) -> jax.Array:
        check_shape("command", newest.shape, past.shape[1:])
        newest = newest.astype(past.dtype)
        if backfill:
            past = jnp.where(state.steps == 0, newest, past)
        return jnp.concatenate([newest[None], past])

    line = jax.tree.map(prepend, state.history, command)
    delayed = jax.tree.map(lambda samples: _read_at_lag(samples, state.lag, interp), line)
    history = jax.tree.map(lambda samples: samples[:-1], line)
    return delayed, DelayState(history, state.lag, state.steps + 1)


def randomize_delay(
    state: DelayState,
    key: jax.Array,
    min_lag: Values,
    max_lag: Values,
    *,
    period: Values = 1,
    hold_probability: Values = 0.0,
) -> DelayState:
    """Draws a delay line's lag uniformly from the whole numbers `min_lag` to `max_lag`.

    Call it once after `delay_init` for a lag that lasts an episode, or before every `delay_step`
    for one that varies. It always draws before the first step, and after that once in `period`
    steps. The motors share one lag, unless `delay_init` was given a lag for each.

    Args:
        state: The state of the delay line.
        key: A JAX random key.
        min_lag: The shortest lag, in physics steps.
        max_lag: The longest lag, which is included. It may not exceed the line's `nsample`.
        period: The number of physics steps between draws.
        hold_probability: The probability that a draw after the first keeps the old lag.

    Returns:
        The state with its new lag.

    Example:
        >>> line = mxu.motors.delay_init(jnp.zeros(12), nsample=5)
        >>> line = mxu.motors.randomize_delay(line, jax.random.key(0), min_lag=1, max_lag=4)
        >>> float(line.lag) in (1, 2, 3, 4)
        True
    """
    nsample = len(jax.tree.leaves(state.history)[0])
    for name, lag in (("min_lag", min_lag), ("max_lag", max_lag)):
        _check_lag(name, lag, nsample)
        check_values(name, lag, "a whole number", lambda x: x % 1 == 0)
    if is_concrete(min_lag, max_lag):
        width = np.subtract(np.asarray(max_lag), np.asarray(min_lag))
        check_not_negative(**{"max_lag - min_lag": width})
    check_values("period", period, "a whole number from 1 up", lambda x: (x >= 1) & (x % 1 == 0))
    check_fraction(hold_probability=hold_probability)

    lag_key, hold_key = jax.random.split(key)
    low = as_motor_arrays(state.lag, "min_lag", min_lag).astype(jnp.int32)
    high = as_motor_arrays(state.lag, "max_lag", max_lag).astype(jnp.int32)
    new_lag = jax.random.randint(lag_key, state.lag.shape, low, high + 1, jnp.int32)
    chance = jax.random.uniform(hold_key, state.lag.shape, jnp.float32)
    is_held = chance < jnp.asarray(hold_probability, jnp.float32)
    starts_period = state.steps % jnp.asarray(period, jnp.int32) == 0
    is_due = (state.steps == 0) | (starts_period & ~is_held)
    return state._replace(lag=jnp.where(is_due, new_lag.astype(state.lag.dtype), state.lag))


def _read_command(command: Signal) -> Signal:
    """Converts the leaves to floating arrays."""

    def is_array_like(node: Signal) -> bool:
        # A list of numbers is one array, but a tuple of arrays such as `(qpos, qvel)` is not.
        return is_sequence(node) and all(np.isscalar(x) or is_array_like(x) for x in node)

    return jax.tree.map(lambda leaf: as_floats(leaf)[0], command, is_leaf=is_array_like)


def _check_lag(name: str, lag: Values, nsample: int) -> None:
    check_not_negative(**{name: lag})
    check_values(name, lag, f"at most nsample, {nsample}", lambda x: x <= nsample + _LAG_TOLERANCE)


def _read_at_lag(samples: jax.Array, lag: Values, interp: Interp) -> jax.Array:
    """Interpolates `samples`, whose entry `i` is the command from `i` steps ago."""
    oldest = len(samples) - 1
    lag = jnp.broadcast_to(jnp.asarray(lag, samples.dtype), (1, *samples.shape[1:]))

    def sample(age: jax.Array) -> jax.Array:
        return jnp.take_along_axis(samples, age.astype(jnp.int32), axis=0, mode="clip")

    age = jnp.where(lag < 1, 1, jnp.where(lag > oldest, oldest, lag))
    if interp == "zoh":
        return sample(jnp.where(lag <= 0, 0, jnp.ceil(age - _LAG_TOLERANCE)))[0]

    # The age lies between the samples `newer` and `newer + 1`, at the fraction `t`.
    newer = jnp.minimum(jnp.floor(age), max(oldest - 1, 1))
    t = age - newer
    start = sample(newer)
    end = sample(newer + 1)
    value = (1 - t) * start + t * end
    if interp == "cubic":
        # A Catmull-Rom spline (Catmull and Rom, 1974). As in MuJoCo, its tangent is zero at the
        # newest and at the oldest stored sample.
        start_tangent = jnp.where(newer > 1, 0.5 * (end - sample(newer - 1)), 0)
        end_tangent = jnp.where(newer + 1 < oldest, 0.5 * (sample(newer + 2) - start), 0)
        chord = end - start
        value += t * (1 - t) * ((1 - t) * (start_tangent - chord) - t * (end_tangent - chord))
    return jnp.where(lag <= 0, samples[:1], value)[0]
