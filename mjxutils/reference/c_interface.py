"""Passes NumPy arrays to MuJoCo's C functions, which handle one item at a time."""

from collections.abc import Callable

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.validation import check_shape


def read_array(name: str, values: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """Checks an argument's shape, and returns a float64 copy that C may write to."""
    array = np.array(values, float)
    check_shape(name, array.shape, shape)
    return array


def check_model(m: mujoco.MjModel) -> None:
    """Raises a `TypeError` unless `m` is a model of the C engine."""
    if not isinstance(m, mujoco.MjModel):
        raise TypeError(f"a reference implementation takes mujoco.MjModel, not {type(m).__name__}")


def check_data(m: mujoco.MjModel, d: mujoco.MjData) -> None:
    """Checks that `m` and `d` are objects of the C engine, and that their sizes match."""
    check_model(m)
    if not isinstance(d, mujoco.MjData):
        raise TypeError(
            f"a reference implementation takes mujoco.MjData, not {type(d).__name__}: "
            "see mjx.get_data"
        )
    check_shape("d.qpos", d.qpos.shape, (m.nq,))
    check_shape("d.xpos", d.xpos.shape, (m.nbody, 3))


def call(function: Callable[..., object], size: int, *args: object) -> np.ndarray:
    """Calls a C function that writes `size` numbers to its first argument, and returns them."""
    result = np.zeros(size)
    contiguous = [np.ascontiguousarray(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
    function(result, *contiguous)
    return result


def for_each(function: Callable[[int], ArrayLike], ids: np.ndarray, *shape: int) -> np.ndarray:
    """Calls a function on each id, and stacks its results to `(*ids.shape, *shape)`."""
    return np.array([function(int(i)) for i in ids.ravel()], float).reshape(*ids.shape, *shape)
