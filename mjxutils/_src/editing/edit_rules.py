"""Which fields of `mjx.Model` may be edited, and what has to follow each.

This one table serves `edit_model`, `randomize_model`, `get_edit_rule` and the manual.
"""

import difflib
from collections.abc import Iterable

import mujoco

from mjxutils._src.model.element_types import SITE_TRANSMISSION, is_one_of, is_spatial
from mjxutils.types import EditKind, EditRule, Model

WEIGHTS = ("body_invweight0", "dof_invweight0", "dof_M0", "tendon_invweight0", "actuator_acc0")
BOUNDS = ("geom_rbound", "geom_aabb")
CAMERAS = ("cam_pos0", "cam_poscom0", "cam_mat0")
PATHS = (*WEIGHTS, "tendon_length0", "wrap_prm")
DERIVED = (*PATHS, *BOUNDS, *CAMERAS, "body_subtreemass", "eq_data")

# Fields, and the ones that `set_const` derives from them.
_EDITABLE: dict[str, tuple[str, ...]] = {
    "body_mass": (*WEIGHTS, "body_subtreemass", "cam_poscom0"),
    "body_ipos": (*WEIGHTS, "cam_poscom0"),
    "body_inertia body_iquat dof_armature tendon_armature": WEIGHTS,
    "qpos0 body_pos body_quat jnt_pos jnt_axis": (*PATHS, *CAMERAS, "eq_data"),
    "geom_size": (*PATHS, *BOUNDS),
    "geom_pos geom_quat site_pos site_quat wrap_prm": PATHS,
    "cam_pos cam_quat": CAMERAS,
    "eq_data": ("eq_data",),
    "actuator_gear": ("actuator_acc0",),
    """opt.timestep opt.gravity opt.magnetic opt.wind opt.density opt.viscosity opt.impratio
    opt.tolerance opt.ls_tolerance qpos_spring body_gravcomp jnt_stiffness jnt_range jnt_actfrcrange
    jnt_margin jnt_solref jnt_solimp dof_damping dof_frictionloss dof_solref dof_solimp
    geom_friction geom_margin geom_solref geom_solimp pair_friction pair_margin pair_solref
    pair_solreffriction pair_solimp eq_solref eq_solimp tendon_stiffness tendon_damping
    tendon_frictionloss tendon_lengthspring tendon_range tendon_actfrcrange tendon_margin
    tendon_solref_lim tendon_solimp_lim tendon_solref_fri tendon_solimp_fri wrap_capstan
    actuator_gainprm actuator_biasprm actuator_dynprm actuator_ctrlrange actuator_forcerange
    actuator_actrange actuator_lengthrange sensor_cutoff site_size cam_fovy cam_sensorsize
    cam_intrinsic hfield_data geom_rgba mat_rgba""": (),
}
EDITABLE = {field: updates for fields, updates in _EDITABLE.items() for field in fields.split()}

IGNORED = """jnt_stiffnesspoly dof_dampingpoly tendon_stiffnesspoly tendon_dampingpoly geom_gap
pair_gap geom_fluid actuator_cranklength mat_emission mat_specular mat_shininess opt.o_margin
opt.o_solref opt.o_solimp opt.o_friction"""

_ADVICE = {
    "safe": "Nothing is derived from it.",
    "set_const": "Other fields are derived from it, and edit_model updates them.",
    "derived": "It is derived from other fields: edit those.",
    "ignored": "MJX's JAX back end never reads it, so an edit would change nothing.",
    "recompile": (
        "It is part of the model's structure: change it in an MjSpec, compile that, and call "
        "mjx.put_model again."
    ),
}


def _public_fields(owner: type, prefix: str = "") -> list[str]:
    members = vars(owner).items()
    return [prefix + name for name, x in members if isinstance(x, property) and name[0] != "_"]


def get_edit_rule(field: str) -> EditRule:
    """Whether a field may be edited on an `mjx.Model`, and what is derived from it.

    An option is `"opt.gravity"`, or just `"gravity"`. Some elements of an editable field may still
    be locked in a given model, which `edit_model` reports.

    >>> mxu.get_edit_rule("dof_damping").kind, mxu.get_edit_rule("jnt_type").kind
    ('safe', 'recompile')
    >>> mxu.get_edit_rule("actuator_gear").updates
    ('actuator_acc0',)
    """
    known = _public_fields(mujoco.MjModel) + _public_fields(mujoco.MjOption, "opt.")
    if field not in known:
        if f"opt.{field}" not in known:
            nearest = ", ".join(difflib.get_close_matches(str(field), known, n=3, cutoff=0))
            raise ValueError(f"a model has no field {field!r}: the nearest are {nearest}")
        field = f"opt.{field}"
    kind: EditKind = "recompile"
    if field in EDITABLE:
        kind = "set_const" if EDITABLE[field] else "safe"
    elif field in DERIVED:
        kind = "derived"
    elif field in IGNORED.split() or field.startswith("light_"):
        kind = "ignored"
    return EditRule(field, kind, EDITABLE.get(field, ()), _ADVICE[kind])


def editable_field(field: str) -> str:
    """A field's full name, if it may be edited."""
    rule = get_edit_rule(field)
    if rule.field not in EDITABLE:
        raise ValueError(f"cannot edit {rule.field}. {rule.advice}")
    return rule.field


def followers(m: Model, fields: Iterable[str]) -> list[str]:
    """The derived fields that edits of these can change in this model."""
    has_paths = is_spatial(m).any() or is_one_of(m.actuator_trntype, SITE_TRANSMISSION).any()
    found: set[str] = set()
    for field in fields:
        off_path = field.startswith(("geom_", "site_")) and not has_paths
        found |= set(EDITABLE[field]) - set(PATHS if off_path else ())
    if not is_one_of(m.wrap_type, mujoco.mjtWrap.mjWRAP_SPOOL).any():
        found.discard("wrap_prm")
    return [field for field in DERIVED if field in found and getattr(m, field).size]
