"""Edits of `mjx.Model` that leave it consistent."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.editing.arguments import (
    check_unbatched,
    indexed_values,
    read_field,
    with_full_field_names,
)
from mjxutils._src.editing.edit_rules import followers
from mjxutils._src.editing.field_rows import table_shape
from mjxutils._src.editing.locked_rows import FRICTION_LOSSES
from mjxutils._src.editing.set_const import derive, nonzero_friction_loss
from mjxutils._src.editing.value_checks import (
    check_edit,
    check_physical,
    check_unlocked,
    is_direction,
)
from mjxutils._src.math import vectors
from mjxutils._src.math.quaternions import normalize_quat
from mjxutils._src.model.addresses import coordinates
from mjxutils._src.validation import is_concrete


def edit_model(m: mjx.Model, **changes: Any) -> mjx.Model:
    """Returns `m` with new values in some fields, and with what is derived from them updated.

    A value is the whole field, or a dict from elements' names or ids to their rows. A joint names
    its rows of `qpos0` and `dof_*`. As in MJCF, a list of parameters such as `geom_friction` may
    stop short, and keeps the rest. Options go by their own names, such as `gravity`. Quaternions
    and axes are normalised.

    An edit that needs a recompile, that MJX would ignore, or whose known values are not physical
    is refused with the mend. `get_edit_rule` tells beforehand.

    >>> edited = mxu.edit_model(m, body_mass={"torso": 8}, geom_friction={"floor": 0.5})
    >>> float(edited.body_mass[1]), float(edited.geom_friction[0, 0])
    (8.0, 0.5)
    """
    mjx_private.check_jax_model(m)
    check_unbatched(m)
    fields = {
        field: _edit(m, field, change) for field, change in with_full_field_names(changes).items()
    }
    return replace_fields(m, with_followers(m, fields))


def _edit(m: mjx.Model, field: str, change: Any) -> jax.Array:
    old = read_field(m, field)
    with jax.ensure_compile_time_eval():  # so that known values stay known, and can be checked
        new, touched = jnp.asarray(old), np.zeros(np.shape(old), bool)
        known = np.ones(np.shape(old))
        for index, value in indexed_values(m, field, change):
            known[index] = value if is_concrete(value) else 1
            new, touched[index] = new.at[index].set(jnp.asarray(value, new.dtype)), True
    if is_concrete(old, new):
        check_edit(m, field, np.asarray(old), np.asarray(new))
    else:
        check_physical(m, field, known)
        rows = touched.reshape(table_shape(field, touched.shape)).any(axis=1)
        check_unlocked(m, field, rows, is_whole=not isinstance(change, Mapping))
    with jax.ensure_compile_time_eval():
        return jnp.where(touched, normalized(m, field, new), new)


def normalized(m: mjx.Model, field: str, values: jax.Array) -> jax.Array:
    """A field whose quaternions and axes have unit length, and whose friction loss is not zero."""
    if field in FRICTION_LOSSES:
        return nonzero_friction_loss(m, field, values)
    if field.startswith("qpos"):
        at = coordinates(m).quat_qpos
        return values.at[at].set(normalize_quat(values[at]))
    return (
        vectors.stack(vectors.normalize(vectors.split(values))) if is_direction(field) else values
    )


def with_followers(m: mjx.Model, fields: dict[str, jax.Array]) -> dict[str, jax.Array]:
    """Adds to some new fields the derived ones that change with them."""
    names = followers(m, fields)
    derived = derive(replace_fields(m, fields)) if names else {}
    return fields | {name: derived[name] for name in names}


def replace_fields(m: mjx.Model, fields: Mapping[str, Any]) -> mjx.Model:
    return m.tree_replace(
        {mjx_private.field_path(m, field): value for field, value in fields.items()}
    )


def make_differentiable(m: mjx.Model) -> mjx.Model:
    """Returns `m` with joint limits and contacts whose force starts from zero, as in MuJoCo MPC.

    It sets the first entry of `jnt_solimp`, `geom_solimp` and `pair_solimp` to 0. That removes the
    jump in the force at first touch, and makes contacts softer. It does not change the solver.
    """
    mjx_private.check_mjx_model(m)
    fields = ("jnt_solimp", "geom_solimp", "pair_solimp")
    return m.replace(**{field: getattr(m, field).at[..., 0].set(0) for field in fields})
