"""The two ends of editing, on the host: before `mjx.put_model`, and back into an `MjModel`."""

import copy
from collections.abc import Iterable

import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.editing.arguments import read_field, write_field
from mjxutils._src.editing.edit_rules import EDITABLE, editable_field
from mjxutils._src.editing.locked_rows import (
    FLUID,
    FRAMES_OF_SIMPLE_BODIES,
    FRICTION_LOSSES,
    simple_bodies,
)
from mjxutils._src.editing.value_checks import PLACEHOLDER
from mjxutils._src.model.addresses import FREE
from mjxutils._src.validation import is_concrete

_HELD_BY_PLACEHOLDERS = (*FRICTION_LOSSES, "opt.viscosity")
_UNLOCKED_BY_DEFAULT = (*FRICTION_LOSSES, "body_gravcomp", *FRAMES_OF_SIMPLE_BODIES)


def make_editable(
    model: mujoco.MjSpec | mujoco.MjModel, fields: Iterable[str] = _UNLOCKED_BY_DEFAULT
) -> mujoco.MjModel:
    """A new `MjModel` with the same physics, on which MJX will heed edits of these fields.

    By default they are friction loss, `body_gravcomp`, and the inertial frames and joints of simple
    bodies; the last need an `MjSpec`, which is compiled again. The fluid's `density`, `viscosity`
    and `wind` may be named too. Each costs time in every step, so name only those that you edit.
    """
    wanted = set(map(editable_field, [fields] if isinstance(fields, str) else fields))
    if isinstance(model, mujoco.MjSpec):
        mj_model = _compile(model.copy(), bool(wanted & set(FRAMES_OF_SIMPLE_BODIES)))
    elif isinstance(model, mujoco.MjModel):
        mj_model = copy.copy(model)
    else:
        raise TypeError(
            f"model must be an MjSpec or an MjModel, not {type(model).__name__}: "
            "call make_editable before mjx.put_model"
        )
    if wanted & set(FLUID):
        if mj_model.opt.integrator == mujoco.mjtIntegrator.mjINT_IMPLICITFAST:
            raise ValueError("MJX has no fluid under the implicitfast integrator: use Euler or RK4")
        wanted.add("opt.viscosity")
    for field in wanted.intersection(_HELD_BY_PLACEHOLDERS):
        # Free joints are left out: more rows would change the path of a solver that is cut short.
        is_free = field == "dof_frictionloss" and mj_model.jnt_type[mj_model.dof_jntid] == FREE
        least = np.where(is_free, 0, PLACEHOLDER)
        write_field(mj_model, field, np.maximum(read_field(mj_model, field), least))
    if "body_gravcomp" in wanted:
        mj_model.flg_gravcomp = True
    return mj_model


def _compile(spec: mujoco.MjSpec, without_simple_bodies: bool) -> mujoco.MjModel:
    mj_model = spec.compile()
    # Bodies that only slide stay simple, or the softness of their constraints would change.
    turning = simple_bodies(mj_model, 1)
    if not (without_simple_bodies and turning.any()):
        return mj_model
    for body in spec.bodies:
        if turning[body.id]:
            body.simple = False
    return spec.compile()


def get_model_into(mj_model: mujoco.MjModel, m: mjx.Model) -> None:
    """Copies the edits of `m` into the `MjModel` that it came from, and calls `mj_setConst`.

    Entries that were not edited keep all their digits, even if `m` is in float32. Afterwards,
    `spec.copy_back(mj_model)` takes the edits on to an `MjSpec`.
    """
    mjx_private.check_jax_model(m)
    if not isinstance(mj_model, mujoco.MjModel):
        raise TypeError(f"mj_model must be an MjModel, not {type(mj_model).__name__}")
    if not is_concrete(m):
        raise TypeError("get_model_into needs the values of m: call it outside jit, vmap and grad")
    if mj_model.names != m.names:
        raise ValueError("mj_model is not the model that m was made from: their names differ")
    edits = {}
    for field in EDITABLE:
        old, new = np.asarray(read_field(mj_model, field)), np.asarray(read_field(m, field))
        if new.shape != old.shape:
            mend = "; pick one of a batch first" if new.shape[1:] == old.shape else ""
            raise ValueError(f"m.{field} has shape {new.shape}, expected {old.shape}{mend}")
        is_unedited = new == old.astype(new.dtype)
        if field in _HELD_BY_PLACEHOLDERS:
            new = np.where(new == new.dtype.type(PLACEHOLDER), 0, new)
        if not is_unedited.all():
            edits[field] = np.where(is_unedited, old, new)

    is_unlocked = mj_model.flg_gravcomp
    # On a copy first, so that a failure leaves the model as it was.
    for target in (copy.copy(mj_model), mj_model):
        for field, values in edits.items():
            write_field(target, field, values)
        try:
            mujoco.mj_setConst(target, mujoco.MjData(target))
        except mujoco.FatalError as error:
            mend = "Compile the model again with `simple` set to False on that body"
            raise ValueError(f"MuJoCo refuses the edits: {error}. {mend}") from error
    mj_model.flg_gravcomp |= is_unlocked
