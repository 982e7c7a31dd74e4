"""Reads and writes a model's fields by name, such as `"body_mass"` or `"opt.gravity"`."""

import functools
import operator
from collections.abc import Mapping

import jax
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.editing.edit_rules import EDITABLE
from mjxutils._src.validation import check_shape
from mjxutils.types import Model


def read_field(m: Model, field: str) -> jax.Array | np.ndarray:
    """Returns a field of an `mjx.Model` or an `MjModel`."""
    return operator.attrgetter(mjx_private.field_path(m, field))(m)


def write_field(m: mujoco.MjModel, field: str, values: np.ndarray) -> None:
    """Overwrites a field of an `MjModel` in place."""
    if field.startswith("opt."):
        setattr(m.opt, field.removeprefix("opt."), values)
    else:
        setattr(m, field, values)


def replace_fields(m: mjx.Model, fields: Mapping[str, jax.typing.ArrayLike]) -> mjx.Model:
    """Returns a copy of an `mjx.Model` with new values in some fields."""
    return m.tree_replace(
        {mjx_private.field_path(m, field): value for field, value in fields.items()}
    )


def check_unbatched(m: Model) -> None:
    """Raises if an editable field has a batch axis, as after `randomize_model`."""
    for field in EDITABLE:
        shape = np.shape(read_field(m, field))
        unbatched_rank = np.ndim(read_field(_empty_model(), field))
        check_shape(f"m.{field}", shape, shape[len(shape) - unbatched_rank :])


@functools.cache
def _empty_model() -> mujoco.MjModel:
    return mujoco.MjSpec().compile()
