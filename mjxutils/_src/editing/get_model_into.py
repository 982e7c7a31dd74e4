"""Copies the edits of an `mjx.Model` back into an `MjModel`."""

import copy

import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import c_api, model_fields, warp
from mjxutils._src.editing.edit_rules import EDITABLE
from mjxutils._src.editing.field_access import read_field, write_field
from mjxutils._src.editing.make_editable import FIELDS_WITH_PLACEHOLDERS
from mjxutils._src.editing.value_checks import PLACEHOLDER
from mjxutils._src.validation import is_concrete


def get_model_into(mj_model: mujoco.MjModel, m: mjx.Model) -> None:
    """Copies the edits of an `mjx.Model` into the `MjModel` that it came from, in place.

    It is the counterpart of `mjx.get_data_into` for models, and ends by calling `mj_setConst`.
    Entries that were not edited keep their full precision, even if `m` is in float32. To save the
    result as MJCF, pass it on to an `MjSpec` with `spec.copy_back(mj_model)`.

    Args:
        mj_model: The model to overwrite.
        m: The edited model. It must be unbatched and not traced.

    Returns:
        Nothing. `mj_model` is changed in place.

    Raises:
        ValueError: If the two models do not match, or if MuJoCo rejects the edits. `mj_model` is
            then left as it was.

    Example:
        >>> import copy
        >>> saved = copy.copy(mj_model)
        >>> mxu.get_model_into(saved, mxu.edit_model(m, geom_friction={"floor": 0.5}))
        >>> float(saved.geom("floor").friction[0])
        0.5
    """
    warp.check_jax_or_warp_model(m)
    if not isinstance(mj_model, mujoco.MjModel):
        raise TypeError(f"mj_model must be an MjModel, not {type(mj_model).__name__}")
    if not is_concrete(m):
        raise TypeError("get_model_into needs the values of m: call it outside jit, vmap and grad")
    if mj_model.names != m.names:
        raise ValueError("mj_model is not the model that m was made from: their names differ")

    edits = _edited_fields(mj_model, m)
    had_gravcomp = model_fields.has_gravcomp(mj_model)
    # Try a copy first, so that a failure leaves the caller's model as it was.
    _apply_edits(copy.copy(mj_model), edits)
    _apply_edits(mj_model, edits)
    # `mj_setConst` may clear the flag that `make_editable` set.
    if had_gravcomp:
        c_api.enable_gravcomp(mj_model)


def _edited_fields(mj_model: mujoco.MjModel, m: mjx.Model) -> dict[str, np.ndarray]:
    """Returns the new values of the fields in which `m` differs from `mj_model`."""
    edits = {}
    for field in EDITABLE:
        old = np.asarray(read_field(mj_model, field))
        new = np.asarray(read_field(m, field))
        if new.shape != old.shape:
            is_batch = new.shape[1:] == old.shape
            fix = "; pick one model of the batch first" if is_batch else ""
            raise ValueError(f"m.{field} has shape {new.shape}, expected {old.shape}{fix}")
        is_unedited = new == old.astype(new.dtype)
        if field in FIELDS_WITH_PLACEHOLDERS:
            new = np.where(new == new.dtype.type(PLACEHOLDER), 0, new)
        if not is_unedited.all():
            edits[field] = np.where(is_unedited, old, new)
    return edits


def _apply_edits(mj_model: mujoco.MjModel, edits: dict[str, np.ndarray]) -> None:
    for field, values in edits.items():
        write_field(mj_model, field, values)
    try:
        c_api.set_const(mj_model)
    except mujoco.FatalError as error:
        raise ValueError(
            f"MuJoCo rejects the edits: {error}. "
            "Compile the model again with `simple` set to False on that body"
        ) from error
