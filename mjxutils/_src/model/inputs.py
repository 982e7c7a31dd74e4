"""Checks states, `Data` and model parameters, and converts them to the state's precision."""

import operator

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from jax.typing import DTypeLike
from mujoco import mjx

from mjxutils._src.math.arrays import as_floats
from mjxutils._src.model.element_types import is_disabled
from mjxutils._src.validation import check_model, check_real, check_shape, is_concrete
from mjxutils.types import Array, Model, Values

# The parameters that have one axis in an unbatched model. All the others have two.
_FLAT_PARAMETERS = (
    "qpos0",
    "body_mass",
    "body_gravcomp",
    "qpos_spring",
    "jnt_stiffness",
    "dof_armature",
    "dof_damping",
    "tendon_stiffness",
    "tendon_damping",
    "tendon_armature",
    "tendon_length0",
    "wrap_prm",
    "hfield_data",
    "opt.gravity",
)


def read_array(name: str, values: Values, shape: tuple[int, ...], dtype: DTypeLike) -> jax.Array:
    """Returns the argument `name` as an array of `dtype`, and checks its shape."""
    _check_numbers(name, values)
    array = jnp.asarray(values, dtype)
    check_shape(name, array.shape, shape)
    return array


def read_qpos(m: Model, qpos: Values, name: str = "qpos") -> jax.Array:
    """Checks the model and a configuration, whose precision will be that of the results."""
    check_model(m)
    return read_floats(name, qpos, (m.nq,))


def read_floats(name: str, values: Values, shape: tuple[int, ...]) -> jax.Array:
    """Does what `read_array` does, but keeps the precision that the values have."""
    _check_numbers(name, values)
    (array,) = as_floats(values)
    return read_array(name, array, shape, array.dtype)


def shape_of(value: Values) -> tuple[int, ...]:
    """Like `np.shape`, but also works on lists that hold traced numbers."""
    if not isinstance(value, list | tuple):
        return np.shape(value)
    if not value:
        return (0,)
    return (len(value), *shape_of(value[0]))


def _check_numbers(name: str, values: Values) -> None:
    if isinstance(values, mjx.Data | mujoco.MjData):
        raise TypeError(f"{name} must be an array, not Data: pass a field, such as d.qpos")
    check_real(name, values)


def check_data(m: Model, d: mjx.Data) -> None:
    """Checks that `d` is an unbatched `mjx.Data` with the sizes of this model."""
    check_model(m)
    if not isinstance(d, mjx.Data):
        raise TypeError(
            f"d must be an mjx.Data, not {type(d).__name__}. The compute_* functions take qpos, "
            "and those of mjxutils.reference take MjData"
        )
    check_shape("d.qpos", d.qpos.shape, (m.nq,))
    check_shape("d.qvel", d.qvel.shape, (m.nv,))
    check_shape("d.xpos", d.xpos.shape, (m.nbody, 3))


def parameter(m: Model, field: str, dtype: DTypeLike) -> Array:
    """Returns a field of the model, such as `"body_mass"`, in the precision `dtype`.

    A traced field stays a JAX array. A concrete one becomes a NumPy array, so that arithmetic on it
    is done while tracing. It is a copy, since compiled code may outlive a change of the model.
    """
    array = operator.attrgetter(field)(m)
    rank = 1 if field in _FLAT_PARAMETERS else 2
    check_shape(f"m.{field}", array.shape, array.shape[-rank:])
    return np.array(array, dtype) if is_concrete(array) else array.astype(dtype)


def acting_gravity(m: Model, dtype: np.dtype) -> Array:
    """Returns `opt.gravity`, or zeros if the model's flags disable gravity."""
    factor = 0 if is_disabled(m, "gravity") else 1
    return parameter(m, "opt.gravity", dtype) * dtype.type(factor)
