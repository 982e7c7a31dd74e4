"""Checks the arguments of the motor models, and converts them to arrays."""

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.arrays import as_floats
from mjxutils.types import Command, PyTree, Values


def as_motor_arrays(like: jax.Array | np.ndarray, name: str, tree: PyTree) -> PyTree:
    """Converts each leaf of a pytree to an array that broadcasts to `like`, in its precision.

    `like` has an entry for each motor. `name` is what an error message calls the pytree.
    """

    def convert(path: jax.tree_util.KeyPath, values: Values) -> jax.Array:
        array = jnp.asarray(values, like.dtype)
        sizes = zip(array.shape[::-1], like.shape[::-1], strict=False)
        if array.ndim > like.ndim or any(size not in (1, motors) for size, motors in sizes):
            raise ValueError(
                f"{name}{jax.tree_util.keystr(path)} has shape {array.shape}, which does not "
                f"broadcast to the motors' shape {like.shape}"
            )
        return array

    return jax.tree.map_with_path(convert, tree, is_leaf=is_sequence)


def is_sequence(node: object) -> bool:
    """Returns whether this is a plain list or tuple, which here stands for an array."""
    return type(node) in (list, tuple)


def read_inputs(
    command: Command, pos: Values, vel: Values, *, takes_voltage: bool = False
) -> tuple[Command, jax.Array, jax.Array]:
    """Returns the command, position and velocity as arrays, in the precision of the last two."""
    if not isinstance(command, Command):
        raise TypeError(
            f"command must be a Command, such as Command(pos=...), not {type(command).__name__}"
        )
    if command.voltage is not None and not takes_voltage:
        raise ValueError("only dcmotor_step takes a voltage; a torque goes in Command(ff=...)")
    pos, vel = as_floats(pos, vel)
    return as_motor_arrays(pos, "command", command), pos, as_motor_arrays(pos, "vel", vel)


def check_type(name: str, value: object, expected: type) -> None:
    """Raises a `TypeError` unless the value is an instance of `expected`."""
    if not isinstance(value, expected):
        raise TypeError(f"{name} must be a {expected.__name__}, not {type(value).__name__}")


def or_zero(value: Values | None) -> jax.Array | int:
    """Returns a field of a `Command`, or zero if it was left out."""
    return 0 if value is None else jnp.asarray(value)
