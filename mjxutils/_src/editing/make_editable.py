"""Prepares an `MjModel` before `mjx.put_model`, so that MJX does not ignore later edits."""

import copy
from collections.abc import Iterable

import mujoco
import numpy as np

from mjxutils._src.compat import c_api, versions
from mjxutils._src.editing.edit_rules import editable_field
from mjxutils._src.editing.field_access import read_field, write_field
from mjxutils._src.editing.locked_rows import (
    FLUID_OPTIONS,
    FRAMES_OF_SIMPLE_BODIES,
    FRICTION_LOSSES,
    is_simple_rotating,
)
from mjxutils._src.editing.value_checks import PLACEHOLDER
from mjxutils._src.model.addresses import FREE

FIELDS_WITH_PLACEHOLDERS = (*FRICTION_LOSSES, "opt.viscosity")
"""The fields that are unlocked by replacing their zeros with a tiny positive number."""

_UNLOCKED_BY_DEFAULT = (*FRICTION_LOSSES, "body_gravcomp", *FRAMES_OF_SIMPLE_BODIES)


def make_editable(
    model: mujoco.MjSpec | mujoco.MjModel, fields: Iterable[str] = _UNLOCKED_BY_DEFAULT
) -> mujoco.MjModel:
    """Returns an `MjModel` with the same physics, prepared so that edits take effect in MJX.

    The compiler and `mjx.put_model` leave out features that a model does not use, such as
    friction loss that is zero. Later edits of them would do nothing, so `edit_model` rejects
    them. Call this function before `mjx.put_model` to keep those features in. Each one costs time
    in every step, so name only the fields that you will edit.

    Args:
        model: An `MjSpec` or an `MjModel`, which is not changed. The inertial frames and joints of
            bodies that MuJoCo compiles as "simple" can only be unlocked from an `MjSpec`.
        fields: The fields to unlock. By default, friction loss, `body_gravcomp`, `body_ipos`,
            `body_iquat`, `jnt_pos` and `jnt_axis`. The fluid's `density`, `viscosity` and `wind`
            may be named too.

    Returns:
        A new `MjModel` to pass to `mjx.put_model`.

    Raises:
        ValueError: If a field is not editable, or if the fluid is named under the implicitfast
            integrator, where MJX does not support it.

    Example:
        >>> unlocked = mjx.put_model(mxu.make_editable(mj_model, ["body_gravcomp"]))
        >>> edited = mxu.edit_model(unlocked, body_gravcomp={"torso": 1.0})
        >>> float(edited.body_gravcomp[1])
        1.0
    """
    if isinstance(fields, str):
        fields = [fields]
    to_unlock = {editable_field(field) for field in fields}

    if isinstance(model, mujoco.MjModel):
        mj_model = copy.copy(model)
    elif not isinstance(model, mujoco.MjSpec):
        raise TypeError(
            f"model must be an MjSpec or an MjModel, not {type(model).__name__}: "
            "call make_editable before mjx.put_model"
        )
    elif to_unlock.intersection(FRAMES_OF_SIMPLE_BODIES):
        mj_model = _compile_without_simple_bodies(model.copy())
    else:
        mj_model = model.copy().compile()

    if to_unlock.intersection(FLUID_OPTIONS):
        if mj_model.opt.integrator == mujoco.mjtIntegrator.mjINT_IMPLICITFAST:
            raise ValueError("MJX has no fluid under the implicitfast integrator: use Euler or RK4")
        # Any one of the three options switches the whole fluid model on.
        to_unlock.add("opt.viscosity")
    for field in to_unlock.intersection(FIELDS_WITH_PLACEHOLDERS):
        _replace_zeros_with_placeholder(mj_model, field)
    if "body_gravcomp" in to_unlock:
        c_api.enable_gravcomp(mj_model)
    return mj_model


def _replace_zeros_with_placeholder(mj_model: mujoco.MjModel, field: str) -> None:
    minimum = PLACEHOLDER
    if field == "dof_frictionloss":
        # Free joints are skipped: extra constraints on them would change the result of a solver
        # that is limited to a few iterations.
        is_free = mj_model.jnt_type[mj_model.dof_jntid] == FREE
        minimum = np.where(is_free, 0, PLACEHOLDER)
    write_field(mj_model, field, np.maximum(read_field(mj_model, field), minimum))


def _compile_without_simple_bodies(spec: mujoco.MjSpec) -> mujoco.MjModel:
    mj_model = spec.compile()
    # Bodies that only slide stay simple, or the softness of their constraints would change.
    is_simple = is_simple_rotating(mj_model)
    if not is_simple.any() or not versions.is_available("unlocking a simple body"):
        return mj_model
    for body in spec.bodies:
        if is_simple[body.id]:
            body.simple = False
    return spec.compile()
