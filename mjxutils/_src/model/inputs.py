"""Reads states, `Data` and model parameters, checked and in the state's precision."""

import operator
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from jax.typing import DTypeLike
from mujoco import mjx

from mjxutils._src.math.arrays import as_floats
from mjxutils._src.model.element_types import is_disabled
from mjxutils._src.validation import check_model, check_real, check_shape, is_concrete
from mjxutils.types import Model, Values

_FLAT_PARAMETERS = (
    "qpos0",
    "body_mass",
    "body_gravcomp",
    "dof_armature",
    "tendon_armature",
    "wrap_prm",
    "opt.gravity",
)


def read_array(name: str, values: Values, shape: tuple[int, ...], dtype: DTypeLike) -> jax.Array:
    _check_numbers(name, values)
    array = jnp.asarray(values, dtype)
    check_shape(name, array.shape, shape)
    return array


def read_qpos(m: Model, qpos: Values, name: str = "qpos") -> jax.Array:
    """Checks the model and a configuration, whose precision all that follows will have."""
    check_model(m)
    return read_floats(name, qpos, (m.nq,))


def read_floats(name: str, values: Values, shape: tuple[int, ...]) -> jax.Array:
    """`read_array`, in the values' own precision."""
    _check_numbers(name, values)
    (array,) = as_floats(values)
    return read_array(name, array, shape, array.dtype)


def _check_numbers(name: str, values: Any) -> None:
    if isinstance(values, mjx.Data | mujoco.MjData):
        raise TypeError(f"{name} must be an array, not Data: pass a field, such as d.qpos")
    check_real(name, values)


def check_data(m: Model, d: mjx.Data) -> None:
    check_model(m)
    if not isinstance(d, mjx.Data):
        raise TypeError(
            f"d must be an mjx.Data, not {type(d).__name__}. The compute_* functions take qpos, "
            "and those of mjxutils.reference take MjData"
        )
    check_shape("d.qpos", d.qpos.shape, (m.nq,))
    check_shape("d.qvel", d.qvel.shape, (m.nv,))
    check_shape("d.xpos", d.xpos.shape, (m.nbody, 3))


def parameter(m: Model, field: str, dtype: DTypeLike) -> Any:
    """A physical parameter: a JAX array if it is traced, and a NumPy array if it is known."""
    array = operator.attrgetter(field)(m)
    rank = 1 if field in _FLAT_PARAMETERS else 2
    check_shape(f"m.{field}", array.shape, array.shape[-rank:])
    return np.asarray(array, dtype) if is_concrete(array) else array.astype(dtype)


def acting_gravity(m: Model, dtype: np.dtype) -> Any:
    """`opt.gravity`, or zero if its flag is disabled."""
    return parameter(m, "opt.gravity", dtype) * dtype.type(not is_disabled(m, "gravity"))
