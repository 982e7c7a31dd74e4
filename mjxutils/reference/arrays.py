"""Plumbing between NumPy arrays and MuJoCo's C functions, which take one item at a time."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.validation import check_shape


def read_array(name: str, values: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """Returns a float64 copy, which C may write to."""
    array = np.array(values, float)
    check_shape(name, array.shape, shape)
    return array


def check_model(m: mujoco.MjModel) -> None:
    if not isinstance(m, mujoco.MjModel):
        raise TypeError(f"a twin takes mujoco.MjModel, not {type(m).__name__}")


def check_data(m: mujoco.MjModel, d: mujoco.MjData) -> None:
    check_model(m)
    if not isinstance(d, mujoco.MjData):
        raise TypeError(f"a twin takes mujoco.MjData, not {type(d).__name__}: see mjx.get_data")
    check_shape("d.qpos", d.qpos.shape, (m.nq,))
    check_shape("d.xpos", d.xpos.shape, (m.nbody, 3))


def call(function: Callable[..., Any], size: int, *args: Any) -> np.ndarray:
    """Calls a C function that writes `size` numbers to its first argument."""
    result = np.zeros(size)
    function(result, *(np.ascontiguousarray(a) if isinstance(a, np.ndarray) else a for a in args))
    return result


def for_each(function: Callable[[int], Any], ids: np.ndarray, *shape: int) -> np.ndarray:
    """Stacks the results, each of the given shape, for one id or several."""
    return np.array([function(int(i)) for i in ids.ravel()], float).reshape(*ids.shape, *shape)
