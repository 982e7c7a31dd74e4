"""Commands that arrive late, by a fixed or a random number of physics steps."""

import math
from typing import Any, get_args

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.arrays import as_floats
from mjxutils._src.motors.common import is_sequence, per_motor
from mjxutils._src.validation import (
    check_choice,
    check_count,
    check_fraction,
    check_not_negative,
    check_shape,
    check_values,
    is_concrete,
)
from mjxutils.types import DelayState, Interp, Values

# A lag of `delay / dt` may come out a hair above a whole number. This much is no further step.
_ROUNDING = 1e-4


def _read_command(command: Any) -> Any:
    def is_numbers(node: Any) -> bool:
        """A list of numbers is an array, but `(qpos, qvel)` is a pair."""
        return is_sequence(node) and all(np.isscalar(x) or is_numbers(x) for x in node)

    return jax.tree.map(lambda leaf: as_floats(leaf)[0], command, is_leaf=is_numbers)


def _check_lag(name: str, lag: Values, nsample: int) -> None:
    check_not_negative(**{name: lag})
    check_values(name, lag, f"at most nsample, {nsample}", lambda x: x <= nsample + _ROUNDING)


def delay_init(command: Any, lag: Values = 0, *, nsample: int | None = None) -> DelayState:
    """A delay line that is full of `command`: an array, a `Command` or any pytree, as floats.

    MuJoCo's starts with zeros. `lag` is in physics steps, `delay / dt`: one number or one for each
    motor, whole or not. `nsample` commands are kept, by default enough for `lag`. Give it for a
    lag that is traced or will be random; a traced lag above it acts as `nsample`.
    """
    if nsample is None:
        if not is_concrete(lag):
            raise TypeError("lag is traced, so give nsample: the longest lag that it may be")
        check_values("lag", lag, "finite and zero or more", lambda x: np.isfinite(x) & (x >= 0))
        nsample = math.ceil(np.max(np.asarray(lag), initial=0)) + 1
    check_count("nsample", nsample, least=1)
    _check_lag("lag", lag, nsample)
    command = _read_command(command)
    if not (leaves := jax.tree.leaves(command)):
        raise ValueError("command has nothing to delay")
    lags = [per_motor(leaf, "lag", lag) for leaf in leaves]
    history = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (nsample, *leaf.shape)), command)
    return DelayState(history, lags[0], jnp.zeros((), jnp.int32))


def delay_step(
    state: DelayState, command: Any, *, interp: Interp = "zoh", backfill: bool = False
) -> tuple[Any, DelayState]:
    """The command that arrives in this physics step, and the next state. Matches `mj_readCtrl`.

    `interp` is MJCF's, and matters for a lag that is not whole; `"linear"` and `"cubic"` have a
    slope by the lag. As in MuJoCo, a lag between 0 and 1 acts as 1. With `backfill`, the first
    command stands in until it has arrived, rather than the one that `delay_init` was given.

    >>> def step(state, command):
    ...     return mxu.motors.delay_step(state, command)[::-1]
    >>> jax.lax.scan(step, mxu.motors.delay_init(0.0, 2), jnp.arange(1.0, 6))[1].tolist()
    [0.0, 0.0, 1.0, 2.0, 3.0]
    """
    check_choice("interp", interp, get_args(Interp))
    command = _read_command(command)
    given, stored = (str(jax.tree.structure(tree)) for tree in (command, state.history))
    if given != stored:
        raise ValueError(f"command is {given}, but delay_init was given {stored}")

    def store(past: jax.Array, now: jax.Array) -> jax.Array:
        """The command, and then all the past ones."""
        check_shape("command", now.shape, past.shape[1:])
        now = now.astype(past.dtype)
        return jnp.concatenate(
            [now[None], jnp.where(state.steps == 0, now, past) if backfill else past]
        )

    line = jax.tree.map(store, state.history, command)
    arrived = jax.tree.map(lambda samples: _read(samples, state.lag, interp), line)
    history = jax.tree.map(lambda samples: samples[:-1], line)
    return arrived, DelayState(history, state.lag, state.steps + 1)


def _read(samples: jax.Array, lag: jax.Array, interp: Interp) -> jax.Array:
    oldest = len(samples) - 1
    lag = jnp.broadcast_to(jnp.asarray(lag, samples.dtype), (1, *samples.shape[1:]))

    def sample(age: jax.Array) -> jax.Array:
        return jnp.take_along_axis(samples, age.astype(jnp.int32), axis=0, mode="clip")

    age = jnp.where(lag < 1, 1, jnp.where(lag > oldest, oldest, lag))
    if interp == "zoh":
        return sample(jnp.where(lag <= 0, 0, jnp.ceil(age - _ROUNDING)))[0]
    newer = jnp.minimum(jnp.floor(age), max(oldest - 1, 1))
    t, start, end = age - newer, sample(newer), sample(newer + 1)
    value = (1 - t) * start + t * end
    if interp == "cubic":
        # Catmull-Rom, but flat at the newest and the oldest stored sample, as in MuJoCo.
        leaving = jnp.where(newer > 1, 0.5 * (end - sample(newer - 1)), 0)
        arriving = jnp.where(newer + 1 < oldest, 0.5 * (sample(newer + 2) - start), 0)
        value += (
            t * (1 - t) * ((1 - t) * (leaving - (end - start)) - t * (arriving - (end - start)))
        )
    return jnp.where(lag <= 0, samples[:1], value)[0]


def randomize_delay(
    state: DelayState,
    key: jax.Array,
    min_lag: Values,
    max_lag: Values,
    *,
    period: Values = 1,
    hold_probability: Values = 0.0,
) -> DelayState:
    """Draws the lag uniformly from the whole numbers `min_lag` to `max_lag`, both included.

    Call it once after `delay_init` for a lag that lasts an episode. Called before every step, it
    draws at the first and then at every `period`th, where it keeps the old lag with
    `hold_probability`. The motors share a lag, unless `delay_init` was given one for each.
    """
    nsample = len(jax.tree.leaves(state.history)[0])
    for name, lag in (("min_lag", min_lag), ("max_lag", max_lag)):
        _check_lag(name, lag, nsample)
        check_values(name, lag, "a whole number", lambda x: x % 1 == 0)
    if is_concrete(min_lag, max_lag):
        check_not_negative(
            **{"max_lag - min_lag": np.subtract(np.asarray(max_lag), np.asarray(min_lag))}
        )
    check_values("period", period, "a whole number from 1 up", lambda x: (x >= 1) & (x % 1 == 0))
    check_fraction(hold_probability=hold_probability)

    lag_key, hold_key = jax.random.split(key)
    low, high = (
        per_motor(state.lag, name, lag).astype(jnp.int32)
        for name, lag in (("min_lag", min_lag), ("max_lag", max_lag))
    )
    drawn = jax.random.randint(lag_key, state.lag.shape, low, high + 1, jnp.int32)
    is_kept = jax.random.uniform(hold_key, state.lag.shape, jnp.float32) < jnp.asarray(
        hold_probability, jnp.float32
    )
    is_due = (state.steps == 0) | ((state.steps % jnp.asarray(period, jnp.int32) == 0) & ~is_kept)
    return state._replace(lag=jnp.where(is_due, drawn.astype(state.lag.dtype), state.lag))
