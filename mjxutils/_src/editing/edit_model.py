"""Changes the physical parameters of an `mjx.Model`, and updates the derived fields."""

import contextlib
from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private, warp
from mjxutils._src.editing.arguments import (
    Change,
    indexed_values,
    with_full_field_names,
)
from mjxutils._src.editing.contact_edits import CONTACT_FIELDS, check_contact_edits
from mjxutils._src.editing.edit_rules import affected_derived_fields
from mjxutils._src.editing.field_access import check_unbatched, read_field, replace_fields
from mjxutils._src.editing.field_rows import table_shape
from mjxutils._src.editing.locked_rows import FRICTION_LOSSES
from mjxutils._src.editing.set_const import compute_derived_fields, nonzero_friction_loss
from mjxutils._src.editing.value_checks import (
    check_each_entry,
    check_edit,
    check_unlocked,
    is_direction,
)
from mjxutils._src.math import vectors
from mjxutils._src.math.quaternions import normalize_quat
from mjxutils._src.model.addresses import coordinates
from mjxutils._src.validation import is_concrete


def edit_model(m: mjx.Model, **changes: Change) -> mjx.Model:
    """Returns a model with new values in some fields, and with the derived fields updated.

    It does what writing to an `MjModel` and calling `mj_setConst` does, as a pure function that
    works under `jit`, `vmap` and `grad`. Quaternions and joint axes are normalized. Call
    `get_edit_rule` to find out beforehand whether a field can be edited.

    Args:
        m: An unbatched `mjx.Model` of either back end.
        **changes: One keyword for each field, such as `body_mass`. Options go by their own names,
            such as `gravity`. A value is either the whole field, or a dict from element names,
            ids or patterns to their rows. A joint's name selects its rows of `qpos0` and `dof_*`.
            As in MJCF, a row of a parameter list such as `geom_friction` may be shorter than the
            field is wide, and the remaining entries keep their values.

    Returns:
        The edited model, with the same pytree structure as `m`.

    Raises:
        ValueError: If the edit needs a recompilation, if MJX would ignore it, or if a value is not
            physical, such as a negative mass. Traced values cannot be checked.

    Warns:
        MjxutilsWarning: If a geom's new friction, `solref`, `solimp` or margin changes no contact,
            for example because the floor has a higher priority.

    Example:
        >>> edited = mxu.edit_model(m, dof_damping={"knee_*": 0.5}, gravity=[0.0, 0.0, -1.5])
        >>> float(edited.dof_damping[12]), float(edited.opt.gravity[2])
        (0.5, -1.5)
    """
    warp.check_jax_or_warp_model(m)
    check_unbatched(m)
    fields = {
        field: _edit_field(m, field, change)
        for field, change in with_full_field_names(changes).items()
    }
    return replace_fields(m, with_derived_fields(m, fields))


def _edit_field(m: mjx.Model, field: str, change: Change) -> jax.Array:
    """Returns one field with the change applied, after checking all that is not traced."""
    old = read_field(m, field)
    edits = list(indexed_values(m, field, change))
    is_edited = np.zeros(np.shape(old), bool)
    # Entries that are traced or not edited stay at 1, which passes every check.
    concrete_entries = np.ones(np.shape(old))
    for index, value in edits:
        is_edited[index] = True
        if is_concrete(value):
            concrete_entries[index] = value

    # Under jit, this keeps concrete values from becoming tracers, so they can still be checked.
    is_all_concrete = is_concrete(old, [value for _, value in edits])
    with jax.ensure_compile_time_eval() if is_all_concrete else contextlib.nullcontext():
        new = jnp.asarray(old)
        for index, value in edits:
            new = new.at[index].set(jnp.asarray(value, new.dtype))
        normalized = jnp.where(is_edited, normalize_field(m, field, new), new)

    if is_all_concrete:
        check_edit(m, field, np.asarray(old), np.asarray(new))
    else:
        check_each_entry(m, field, concrete_entries)
        edited_rows = is_edited.reshape(table_shape(field, is_edited.shape)).any(axis=1)
        check_unlocked(m, field, edited_rows, is_whole_field=not isinstance(change, Mapping))
    if field in CONTACT_FIELDS:
        check_contact_edits(m, field, edits)
    return normalized


def normalize_field(m: mjx.Model, field: str, values: jax.Array) -> jax.Array:
    """Gives quaternions and axes unit length, and keeps friction loss away from exactly zero."""
    if field in FRICTION_LOSSES:
        return nonzero_friction_loss(m, field, values)
    if field.startswith("qpos"):
        quaternions = coordinates(m).quat_qpos
        return values.at[quaternions].set(normalize_quat(values[quaternions]))
    if is_direction(field):
        return vectors.stack(vectors.normalize(vectors.split(values)))
    return values


def with_derived_fields(m: mjx.Model, fields: dict[str, jax.Array]) -> dict[str, jax.Array]:
    """Returns the edited fields together with the derived fields that change with them."""
    names = affected_derived_fields(m, fields)
    if names:
        derived = compute_derived_fields(replace_fields(warp.as_jax_model(m), fields))
        fields = fields | {name: derived[name] for name in names}
    return fields | warp.private_derived_fields(m, fields)


def make_differentiable(m: mjx.Model) -> mjx.Model:
    """Returns a model whose contact and joint-limit forces rise continuously from zero.

    It sets the first entry of `jnt_solimp`, `geom_solimp` and `pair_solimp` to 0, as
    `MakeDifferentiable` does in MuJoCo MPC. That entry is the impedance at zero penetration, so
    the force no longer jumps at first touch. Contacts become softer. The solver is not changed.

    Args:
        m: An `mjx.Model`, which may be batched.

    Returns:
        The model with the three fields changed.

    Example:
        >>> float(mxu.make_differentiable(m).geom_solimp[0, 0])
        0.0
    """
    mjx_private.check_mjx_model(m)
    fields = ("jnt_solimp", "geom_solimp", "pair_solimp")
    return m.replace(**{field: getattr(m, field).at[..., 0].set(0) for field in fields})
