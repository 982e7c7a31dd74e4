"""Which fields of `mjx.Model` may be edited, and which derived fields depend on each.

The table here is the single source for `edit_model`, `randomize_model`, `get_edit_rule` and the
manual.
"""

import difflib
from collections.abc import Iterable

import mujoco

from mjxutils._src.compat import model_fields, versions
from mjxutils._src.model.element_types import SITE_TRANSMISSION, is_one_of, is_spatial
from mjxutils.types import EditKind, EditRule, Model

# The derived fields, grouped by what they are computed from.
_FROM_MASS_MATRIX = (
    "body_invweight0",
    "dof_invweight0",
    "dof_M0",
    "tendon_invweight0",
    "actuator_acc0",
)
_FROM_GEOM_SIZES = ("geom_rbound", "geom_aabb")
_FROM_CAMERA_POSES = ("cam_pos0", "cam_poscom0", "cam_mat0")
_FROM_TENDON_PATHS = (*_FROM_MASS_MATRIX, "tendon_length0", "wrap_prm")

DERIVED = (
    *_FROM_TENDON_PATHS,
    *_FROM_GEOM_SIZES,
    *_FROM_CAMERA_POSES,
    "body_subtreemass",
    "eq_data",
)
"""Every field that `set_const` computes."""

# Each key lists editable fields, separated by spaces. Its value is what is derived from them.
_EDITABLE_GROUPS: dict[str, tuple[str, ...]] = {
    "body_mass": (*_FROM_MASS_MATRIX, "body_subtreemass", "cam_poscom0"),
    "body_ipos": (*_FROM_MASS_MATRIX, "cam_poscom0"),
    "body_inertia body_iquat dof_armature tendon_armature": _FROM_MASS_MATRIX,
    "qpos0 body_pos body_quat jnt_pos jnt_axis": (
        *_FROM_TENDON_PATHS,
        *_FROM_CAMERA_POSES,
        "eq_data",
    ),
    "geom_size": (*_FROM_TENDON_PATHS, *_FROM_GEOM_SIZES),
    "geom_pos geom_quat site_pos site_quat wrap_prm": _FROM_TENDON_PATHS,
    "cam_pos cam_quat": _FROM_CAMERA_POSES,
    "eq_data": ("eq_data",),
    "actuator_gear": ("actuator_acc0",),
    # Nothing is derived from the remaining fields.
    "opt.timestep opt.gravity opt.magnetic opt.wind opt.density opt.viscosity": (),
    "opt.impratio opt.tolerance opt.ls_tolerance": (),
    "qpos_spring body_gravcomp": (),
    "jnt_stiffness jnt_range jnt_actfrcrange jnt_margin jnt_solref jnt_solimp": (),
    "dof_damping dof_frictionloss dof_solref dof_solimp": (),
    "geom_friction geom_margin geom_solref geom_solimp geom_solmix": (),
    "pair_friction pair_margin pair_solref pair_solreffriction pair_solimp": (),
    "eq_solref eq_solimp": (),
    "tendon_stiffness tendon_damping tendon_frictionloss tendon_lengthspring": (),
    "tendon_range tendon_actfrcrange tendon_margin": (),
    "tendon_solref_lim tendon_solimp_lim tendon_solref_fri tendon_solimp_fri wrap_capstan": (),
    "actuator_gainprm actuator_biasprm actuator_dynprm": (),
    "actuator_ctrlrange actuator_forcerange actuator_actrange actuator_lengthrange": (),
    "sensor_cutoff site_size cam_fovy cam_sensorsize cam_intrinsic": (),
    "hfield_data geom_rgba mat_rgba": (),
}

EDITABLE = {
    field: derived
    for group, derived in _EDITABLE_GROUPS.items()
    for field in model_fields.existing(group.split())
    if not versions.is_static(field)
}
"""For each editable field, the derived fields that depend on it."""

IGNORED = """
    jnt_stiffnesspoly dof_dampingpoly tendon_stiffnesspoly tendon_dampingpoly
    geom_gap pair_gap geom_fluid actuator_cranklength
    mat_emission mat_specular mat_shininess
    opt.o_margin opt.o_solref opt.o_solimp opt.o_friction
"""
"""The fields that MJX's JAX back end never reads, separated by white space."""

_ADVICE: dict[EditKind, str] = {
    "safe": "No other field is derived from it.",
    "set_const": "Other fields are derived from it, and edit_model updates them.",
    "derived": "It is derived from other fields, so edit those instead.",
    "ignored": "MJX's JAX back end never reads it, so an edit would change nothing.",
    "recompile": (
        "It is part of the model's structure: change it in an MjSpec, compile that, and call "
        "mjx.put_model again."
    ),
}


def get_edit_rule(field: str) -> EditRule:
    """Tells whether a field of an `mjx.Model` may be edited, and what is derived from it.

    The rule holds for the field in general. In a given model, some elements of an editable field
    may still be locked, such as the range of an unlimited joint. `edit_model` reports those.

    Args:
        field: The name of a field of `MjModel`. An option may be written `"opt.gravity"` or just
            `"gravity"`.

    Returns:
        The field's full name, its kind, the derived fields that an edit updates, and a sentence of
            advice. Fields of the kinds `"safe"` and `"set_const"` may be edited. Those of the
            kinds `"derived"`, `"ignored"` and `"recompile"` may not.

    Raises:
        ValueError: If there is no such field.

    Example:
        >>> mxu.get_edit_rule("dof_damping").kind, mxu.get_edit_rule("jnt_type").kind
        ('safe', 'recompile')
        >>> mxu.get_edit_rule("actuator_gear").updates
        ('actuator_acc0',)
    """
    field = _full_name(field)
    kind: EditKind
    if field in EDITABLE:
        kind = "set_const" if EDITABLE[field] else "safe"
    elif field in DERIVED:
        kind = "derived"
    elif field in IGNORED.split() or field.startswith("light_"):
        kind = "ignored"
    else:
        kind = "recompile"
    return EditRule(field, kind, EDITABLE.get(field, ()), _ADVICE[kind])


def _full_name(field: str) -> str:
    """Adds `opt.` to the name of an option, and raises if there is no such field."""
    all_fields = _public_properties(mujoco.MjModel)
    all_fields += [f"opt.{name}" for name in _public_properties(mujoco.MjOption)]
    if field in all_fields:
        return field
    if f"opt.{field}" in all_fields:
        return f"opt.{field}"
    nearest = ", ".join(difflib.get_close_matches(str(field), all_fields, n=3, cutoff=0))
    raise ValueError(f"a model has no field {field!r}: the nearest are {nearest}")


def _public_properties(cls: type) -> list[str]:
    return [
        name
        for name, member in vars(cls).items()
        if isinstance(member, property) and not name.startswith("_")
    ]


def editable_field(field: str) -> str:
    """Returns a field's full name, and raises if the field may not be edited."""
    rule = get_edit_rule(field)
    if versions.is_static(rule.field):
        versions.require(f"editing {rule.field}")
    if rule.field not in EDITABLE:
        raise ValueError(f"cannot edit {rule.field}. {rule.advice}")
    return rule.field


def affected_derived_fields(m: Model, edited_fields: Iterable[str]) -> list[str]:
    """Returns the derived fields that can change in this model when the given ones are edited."""
    # Geoms and sites affect the constants only through spatial tendons and site transmissions.
    has_paths = is_spatial(m).any() or is_one_of(m.actuator_trntype, SITE_TRANSMISSION).any()
    affected: set[str] = set()
    for field in edited_fields:
        derived = set(EDITABLE[field])
        if field.startswith(("geom_", "site_")) and not has_paths:
            derived -= set(_FROM_TENDON_PATHS)
        affected |= derived
    # The only derived entries of `wrap_prm` are the winding angles of spools.
    if not is_one_of(m.wrap_type, *model_fields.SPOOLS).any():
        affected.discard("wrap_prm")
    return [field for field in DERIVED if field in affected and getattr(m, field).size]
