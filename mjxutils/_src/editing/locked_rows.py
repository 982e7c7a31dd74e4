"""The rows of editable fields that are locked, because an edit would be ignored or go wrong.

Most locks exist because the compiler or `mjx.put_model` fixed the model's structure from the
original values. For example, a joint that was compiled without friction loss has no constraint
for it, so a later value has no effect.
"""

from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.compat import mjx_private, model_fields, versions, warp
from mjxutils._src.model.addresses import FREE
from mjxutils._src.model.element_types import WRAPPED_GEOMS, is_one_of, is_shape, tendons_with
from mjxutils._src.model.tree import dof_mask, subtree_mask
from mjxutils.types import Model

FRICTION_LOSSES = ("dof_frictionloss", "tendon_frictionloss")
FLUID_OPTIONS = ("opt.density", "opt.viscosity", "opt.wind")

FRAMES_OF_SIMPLE_BODIES = ("body_ipos", "body_iquat", "jnt_pos", "jnt_axis")
"""The fields from which the compiler decides that a body is simple: its mass matrix is diagonal."""

# The values of `body_simple`.
_SIMPLE_ROTATING = 1
_SIMPLE_SLIDING = 2

_LIMIT_FLAG_OF_RANGE = {
    "jnt_range": "jnt_limited",
    "jnt_actfrcrange": "jnt_actfrclimited",
    "tendon_range": "tendon_limited",
    "tendon_actfrcrange": "tendon_actfrclimited",
    "actuator_ctrlrange": "actuator_ctrllimited",
    "actuator_forcerange": "actuator_forcelimited",
    "actuator_actrange": "actuator_actlimited",
}
_AND_RECOMPILE = "in an MjSpec, and compile again"


class Lock(NamedTuple):
    """Rows of a field that must keep their values.

    Attributes:
        rows: A mask over the field's rows, or one bool for all of them.
        reason: Why they are locked, and how to unlock them.
        is_unused: Whether the C engine ignores these rows too. If so, a traced value for the whole
            field may include them, and `randomize_model` skips them by default.
    """

    rows: np.ndarray | bool
    reason: str
    is_unused: bool = False


def locks(m: Model, field: str) -> Iterator[Lock]:
    """Yields the locks on one field of this model."""
    use_make_editable = f"Call mjx.put_model on mxu.make_editable(spec, [{field!r}])"
    compiled_as_zero = f"MJX ignores it because it was zero at compile time. {use_make_editable}"

    if field.startswith("body_"):
        yield Lock(np.arange(m.nbody) == 0, "the world is fixed, and has no mass", is_unused=True)

    on_warp = warp.is_warp(m)
    if on_warp:
        yield from _locks_on_warp(m, field)

    if field in FRICTION_LOSSES and not on_warp:
        has_no_constraint = ~mjx_private.has_friction_loss(m, field)
        if field == "dof_frictionloss":
            yield Lock(
                has_no_constraint & (m.jnt_type[m.dof_jntid] == FREE),
                f"this free joint was compiled with none. Give it friction loss {_AND_RECOMPILE}",
            )
        yield Lock(has_no_constraint, compiled_as_zero)
    elif field == "body_gravcomp":
        yield Lock(not model_fields.has_gravcomp(m), compiled_as_zero)
    elif field in FLUID_OPTIONS:
        has_fluid = warp.computes(m, "fluid") if on_warp else mjx_private.has_fluid(m)
        yield Lock(not has_fluid, compiled_as_zero)
    elif field in FRAMES_OF_SIMPLE_BODIES:
        bodies = m.jnt_bodyid if field.startswith("jnt_") else np.arange(m.nbody)
        cause = "the body was compiled as simple, with a diagonal mass matrix"
        if not versions.is_available("unlocking a simple body"):
            is_simple = is_simple_rotating(m) | is_simple_sliding(m)
            yield Lock(
                is_simple[bodies], f"{cause}, and {versions.needs('unlocking a simple body')}"
            )
        yield Lock(
            is_simple_rotating(m)[bodies],
            f"{cause}. {use_make_editable}, where spec is the MjSpec and not the MjModel",
        )
        yield Lock(
            is_simple_sliding(m)[bodies], f"{cause}. Set its `simple` to false {_AND_RECOMPILE}"
        )
    elif field in ("body_pos", "body_quat"):
        is_free = np.isin(np.arange(m.nbody), m.jnt_bodyid[m.jnt_type == FREE])
        reason = "a free body takes its pose from its joint, so edit qpos0 instead"
        yield Lock(is_free, reason, is_unused=True)
    elif field in _LIMIT_FLAG_OF_RANGE:
        is_limited = getattr(m, _LIMIT_FLAG_OF_RANGE[field]).astype(bool)
        reason = f"it has no such limit. Give it one {_AND_RECOMPILE}"
        yield Lock(~is_limited, reason, is_unused=True)
    elif field == "geom_size":
        reason = f"its size comes from its mesh or height field. Scale that {_AND_RECOMPILE}"
        yield Lock(is_shape(m.geom_type, "mesh hfield"), reason, is_unused=True)
    elif field in ("geom_margin", "pair_margin"):
        yield Lock(
            _sets_margin_against_asset(m, field),
            "MJX has no margins in contacts with meshes and height fields",
        )
    elif field in ("actuator_biasprm", "actuator_dynprm"):
        type_field = field.replace("prm", "type")
        reason = f"its {type_field} is none. Change that {_AND_RECOMPILE}"
        yield Lock(getattr(m, type_field) == 0, reason, is_unused=True)
    elif field == "tendon_armature":
        yield Lock(
            tendons_with(m, *WRAPPED_GEOMS), "a tendon that wraps a geom cannot have armature"
        )
    elif field == "wrap_prm":
        wrap = mujoco.mjtWrap
        holds_site_id = is_one_of(m.wrap_type, wrap.mjWRAP_SPHERE, wrap.mjWRAP_CYLINDER)
        yield Lock(holds_site_id, f"it is the id of a side site. Change that {_AND_RECOMPILE}")
    elif field == "wrap_capstan" and not on_warp:
        reason = f"this point was compiled without capstan friction. Add some {_AND_RECOMPILE}"
        yield Lock(~mjx_private.has_capstan(m), reason)


def _locks_on_warp(m: Model, field: str) -> Iterator[Lock]:
    if field in ("tendon_stiffness", "tendon_damping"):
        reason = f"Warp skips it, as no tendon was compiled with any. Add some {_AND_RECOMPILE}"
        yield Lock(not warp.computes(m, field), reason)
    elif field == "wrap_capstan":
        yield Lock(True, f"on Warp, change it {_AND_RECOMPILE}")
    elif field in ("geom_pos", "geom_quat", "body_pos", "body_quat"):
        is_static = ~dof_mask(m).any(axis=1) & (m.body_mocapid[m.body_rootid] < 0)
        is_static_geom = is_static[m.geom_bodyid]
        carries_one = subtree_mask(m)[:, m.geom_bodyid[is_static_geom]].any(axis=1)
        reason = "Warp places the geoms that are fixed to the world only once. Use a mocap body"
        rows = (
            is_static_geom if field.startswith("geom_") else carries_one & (np.arange(m.nbody) > 0)
        )
        yield Lock(rows, reason)


def is_simple_rotating(m: Model) -> np.ndarray:
    """For each body, whether it was compiled as simple and has a joint that rotates."""
    return (m.body_simple == _SIMPLE_ROTATING) & (m.body_dofnum > 0)


def is_simple_sliding(m: Model) -> np.ndarray:
    """For each body, whether it was compiled as simple and has only slide joints."""
    return (m.body_simple == _SIMPLE_SLIDING) & (m.body_dofnum > 0)


def _sets_margin_against_asset(m: Model, field: str) -> np.ndarray:
    """The geoms or explicit pairs whose margin applies to a contact with a mesh or height field."""
    geoms, types, explicit_ids, _ = GeomPairs.of(m)
    has_asset = is_shape(types, "mesh hfield").any(axis=1)
    if field == "pair_margin":
        return np.isin(np.arange(m.npair), explicit_ids[has_asset])
    return np.isin(np.arange(m.ngeom), geoms[has_asset & (explicit_ids < 0)])
