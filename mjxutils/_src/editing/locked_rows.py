"""The elements of editable fields whose edits would be silently ignored, or go wrong.

Most come from what the compiler or `mjx.put_model` decided from the original values.
"""

from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from mjxutils._src.compat import mjx_private
from mjxutils._src.model.addresses import FREE
from mjxutils._src.model.element_types import WRAPPED_GEOMS, is_one_of, tendons_with
from mjxutils.types import Model

_Geom, _Wrap = mujoco.mjtGeom, mujoco.mjtWrap

FRICTION_LOSSES = ("dof_frictionloss", "tendon_frictionloss")
FLUID = ("opt.density", "opt.viscosity", "opt.wind")
FRAMES_OF_SIMPLE_BODIES = ("body_ipos", "body_iquat", "jnt_pos", "jnt_axis")

_LIMIT_FLAGS = {
    "jnt_range": "jnt_limited",
    "jnt_actfrcrange": "jnt_actfrclimited",
    "tendon_range": "tendon_limited",
    "tendon_actfrcrange": "tendon_actfrclimited",
    "actuator_ctrlrange": "actuator_ctrllimited",
    "actuator_forcerange": "actuator_forcelimited",
    "actuator_actrange": "actuator_actlimited",
}
_RECOMPILE = "in an MjSpec, and compile again"


class Lock(NamedTuple):
    """Rows that must keep their values."""

    rows: np.ndarray | bool
    reason: str
    is_unused: bool = False
    """Whether the C engine ignores these rows too, so that they may ride along in a whole field."""


def locks(m: Model, field: str) -> Iterator[Lock]:
    unlock = f"Call mjx.put_model on mxu.make_editable(spec, [{field!r}])"
    compiled_without = f"MJX ignores it in a model that was compiled with none. {unlock}"
    if field.startswith("body_"):
        yield Lock(np.arange(m.nbody) == 0, "the world is fixed, and has no mass", True)
    if field in FRICTION_LOSSES:
        is_missing = ~mjx_private.has_friction_loss(m, field)
        if field == "dof_frictionloss":
            reason = f"this free joint was compiled with none. Give it some {_RECOMPILE}"
            yield Lock(is_missing & (m.jnt_type[m.dof_jntid] == FREE), reason)
        yield Lock(is_missing, compiled_without)
    elif field == "body_gravcomp":
        yield Lock(not m.flg_gravcomp, compiled_without)
    elif field in FLUID:
        yield Lock(not mjx_private.has_fluid(m), compiled_without)
    elif field in FRAMES_OF_SIMPLE_BODIES:
        bodies = m.jnt_bodyid if field.startswith("jnt_") else np.arange(m.nbody)
        simple = "the body was compiled as simple, with a diagonal mass matrix"
        turns, slides = (simple_bodies(m, kind)[bodies] for kind in (1, 2))
        yield Lock(turns, f"{simple}. {unlock}, with the MjSpec and not the MjModel")
        yield Lock(slides, f"{simple}. Set its `simple` to false {_RECOMPILE}")
    elif field in ("body_pos", "body_quat"):
        is_free = np.isin(np.arange(m.nbody), m.jnt_bodyid[m.jnt_type == FREE])
        yield Lock(is_free, "a free body starts from its joint's qpos0: edit that", True)
    elif field in _LIMIT_FLAGS:
        unlimited = ~getattr(m, _LIMIT_FLAGS[field]).astype(bool)
        yield Lock(unlimited, f"it has no such limit. Give it one {_RECOMPILE}", True)
    elif field == "geom_size":
        yield Lock(
            _is_asset(m.geom_type), f"its asset sets its size. Scale that {_RECOMPILE}", True
        )
    elif field in ("geom_margin", "pair_margin"):
        pairs = mjx_private.geom_pairs(m)
        pairs = pairs[_is_asset(m.geom_type[pairs[:, :2]]).any(axis=1)]
        owners = pairs[:, 2] if field == "pair_margin" else pairs[pairs[:, 2] < 0, :2]
        rows = np.isin(np.arange(len(getattr(m, field))), owners)
        yield Lock(rows, "MJX has no margins in contacts with meshes and height fields")
    elif field in ("actuator_biasprm", "actuator_dynprm"):
        kind = field.replace("prm", "type")
        yield Lock(getattr(m, kind) == 0, f"its {kind} is none. Change that {_RECOMPILE}", True)
    elif field == "tendon_armature":
        yield Lock(tendons_with(m, *WRAPPED_GEOMS), "a tendon that wraps a geom can have none")
    elif field == "wrap_prm":
        is_id = is_one_of(m.wrap_type, _Wrap.mjWRAP_SPHERE, _Wrap.mjWRAP_CYLINDER)
        yield Lock(is_id, f"it is the id of a side site. Change that {_RECOMPILE}")
    elif field == "wrap_capstan":
        reason = f"this bend was compiled without friction. Give it some {_RECOMPILE}"
        yield Lock(~mjx_private.has_capstan(m), reason)


def simple_bodies(m: Model, kind: int) -> np.ndarray:
    """Moving bodies whose `body_simple` is `kind`: 1 if they turn, 2 if they only slide."""
    return (m.body_simple == kind) & (m.body_dofnum > 0)


def _is_asset(geom_types: np.ndarray) -> np.ndarray:
    return is_one_of(geom_types, _Geom.mjGEOM_MESH, _Geom.mjGEOM_HFIELD)
