"""What the motor models share: parameters as pytrees, reading inputs, limits and resets."""

import dataclasses
from typing import Any, Self, TypeVar, dataclass_transform

import jax
import jax.numpy as jnp

from mjxutils._src.math.arrays import as_floats, leading
from mjxutils._src.validation import check_real
from mjxutils.types import Command, Values

State = TypeVar("State")


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Parameters:
    """Makes its subclasses frozen dataclasses and pytrees, so that every number can be traced."""

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, kw_only=True)(cls))

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]


def per_motor(like: jax.Array, name: str, tree: Any) -> Any:
    """Gives each leaf the precision of `like`, which has an entry for each motor."""

    def read(path: Any, values: Values) -> jax.Array:
        array = jnp.asarray(values, like.dtype)
        sizes = zip(array.shape[::-1], like.shape[::-1], strict=False)
        if array.ndim > like.ndim or any(size not in (1, motors) for size, motors in sizes):
            raise ValueError(
                f"{name}{jax.tree_util.keystr(path)} has shape {array.shape}, which does not "
                f"broadcast to the motors' shape {like.shape}"
            )
        return array

    return jax.tree.map_with_path(read, tree, is_leaf=is_sequence)


def is_sequence(node: Any) -> bool:
    """Whether this is a plain list or tuple, which here stands for an array."""
    return type(node) in (list, tuple)


def read_inputs(command: Command, pos: Values, vel: Values, *, takes_voltage: bool = False) -> Any:
    """The command, position and velocity as arrays, in the precision of the last two."""
    if not isinstance(command, Command):
        raise TypeError(
            f"command must be a Command, such as Command(pos=...), not {type(command).__name__}"
        )
    if command.voltage is not None and not takes_voltage:
        raise ValueError("only dcmotor_step takes a voltage; a torque goes in Command(ff=...)")
    pos, vel = as_floats(pos, vel)
    return per_motor(pos, "command", command), pos, per_motor(pos, "vel", vel)


def check_type(name: str, value: Any, expected: type) -> None:
    if not isinstance(value, expected):
        raise TypeError(f"{name} must be a {expected.__name__}, not {type(value).__name__}")


def or_zero(value: jax.Array | None) -> Any:
    return 0 if value is None else value


def clamp(value: jax.Array, bound: jax.Array) -> jax.Array:
    """Limits to `±bound`. Unlike `jnp.clip`, it keeps the whole slope at the bound itself."""
    return jnp.where(value > bound, bound, jnp.where(value < -bound, -bound, value))


def clamp_if_set(value: jax.Array, bound: jax.Array) -> jax.Array:
    """As in MJCF, a bound of zero is none."""
    return jnp.where(bound > 0, clamp(value, bound), value)


def reset(state: State, fresh: State, done: Values) -> State:
    """Takes `fresh` for the environments that are `done`, and keeps `state` for the others.

    Both are any motor's state, or a pytree of several. `done` is one flag, or has the leading axes
    of states that were made under `jax.vmap`.
    """
    check_real("state and fresh", (state, fresh))
    flags = jnp.asarray(done, bool)

    def choose(path: Any, old: jax.Array, new: jax.Array) -> jax.Array:
        if old.shape[: flags.ndim] != flags.shape or new.shape not in (
            old.shape,
            old.shape[flags.ndim :],
        ):
            raise ValueError(
                f"state{jax.tree_util.keystr(path)} has shape {old.shape} and the fresh one "
                f"{new.shape}, which do not go with done of shape {flags.shape}: make a batch of "
                "states with jax.vmap"
            )
        return jnp.where(leading(flags, old), new.astype(old.dtype), old)

    return jax.tree.map_with_path(choose, state, fresh)
