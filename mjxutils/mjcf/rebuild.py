"""Builds a spec with a compiled model's tree and passive physics, and no geometry or actuators."""

import mujoco
import numpy as np

from mjxutils._src.compat import model_fields
from mjxutils._src.model.addresses import FREE, HINGE, SLIDE
from mjxutils._src.model.element_types import (
    JOINT_TRANSMISSIONS,
    TENDON_TRANSMISSION,
    WRAPPED_GEOMS,
    is_one_of,
    is_spatial,
    tendons_with,
    wrap_tendons,
)

_Eq = mujoco.mjtEq
_Wrap = mujoco.mjtWrap

INERTIAL_FIELDS = ("mass", "ipos", "iquat", "inertia")

_OPTIONS = ("timestep", "gravity", "integrator", "disableflags", "density", "viscosity", "wind")
_SOLVER_OPTIONS = (
    "solver",
    "iterations",
    "tolerance",
    "ls_iterations",
    "ls_tolerance",
    "noslip_iterations",
    "noslip_tolerance",
)
# The other flags concern contacts, diagnostics or speed, and MJX rejects them.
_ENABLE_FLAGS = model_fields.enable_bits("invdiscrete", "diagexact", "primalnoslip")

# Attributes of a spec's elements, and the fields of the compiled model that they are read from.
_JOINT_FIELDS = {
    "pos": "jnt_pos",
    "axis": "jnt_axis",
    "range": "jnt_range",
    "margin": "jnt_margin",
    "springyield": "jnt_springyield",
    "actfrcrange": "jnt_actfrcrange",
    "solref_limit": "jnt_solref",
    "solimp_limit": "jnt_solimp",
}
_DOF_FIELDS = {
    "frictionloss": "dof_frictionloss",
    "solref_friction": "dof_solref",
    "solimp_friction": "dof_solimp",
}
_TENDON_FIELDS = {
    "range": "tendon_range",
    "margin": "tendon_margin",
    "springlength": "tendon_lengthspring",
    "springyield": "tendon_springyield",
    "frictionloss": "tendon_frictionloss",
    "solref_limit": "tendon_solref_lim",
    "solimp_limit": "tendon_solimp_lim",
    "solref_friction": "tendon_solref_fri",
    "solimp_friction": "tendon_solimp_fri",
}
_EQUALITY_FIELDS = {"data": "eq_data", "solref": "eq_solref", "solimp": "eq_solimp"}


def rebuild(m: mujoco.MjModel, site_ids: np.ndarray, *, keep_couplings: bool) -> mujoco.MjSpec:
    """Returns the spec, with these sites and those that its spatial tendons and equalities need."""
    spec = mujoco.MjSpec()
    spec.modelname = m.names.partition(b"\0")[0].decode()  # the first name is the model's
    spec.compiler.degree = False
    spec.compiler.savecompiled = False  # so that `to_xml` writes every digit
    _copy_options(m.opt, spec.option)

    bodies = [spec.worldbody]
    for body_id in range(1, m.nbody):
        bodies.append(_add_body(bodies[m.body_parentid[body_id]], m, body_id))
    for joint_id in range(m.njnt):
        _add_joint(bodies[m.jnt_bodyid[joint_id]], m, joint_id)

    if keep_couplings:
        tendon_ids = np.flatnonzero(affects_motion(m) & ~tendons_with(m, *WRAPPED_GEOMS))
        equality_ids = _equalities_to_keep(m, tendon_ids)
    else:
        tendon_ids = np.flatnonzero(has_passive_physics(m) & ~is_spatial(m))
        equality_ids = np.zeros(0, int)
    for tendon_id in tendon_ids.tolist():
        _add_tendon(spec, m, tendon_id)
    for equality_id in equality_ids:
        _add_equality(spec, m, equality_id)
    for site_id in np.union1d(site_ids, _sites_in_use(m, tendon_ids, equality_ids)).astype(int):
        site = m.site(site_id)
        bodies[m.site_bodyid[site_id]].add_site(name=site.name, pos=site.pos, quat=site.quat)
    return spec


def has_passive_physics(m: mujoco.MjModel) -> np.ndarray:
    """Returns whether each tendon has a spring, damping, armature, friction loss or a limit."""
    properties = [
        m.tendon_stiffness,
        m.tendon_stiffnesspoly,
        m.tendon_damping,
        m.tendon_dampingpoly,
        m.tendon_armature,
        m.tendon_frictionloss,
        m.tendon_limited,
    ]
    result = np.column_stack(properties).any(axis=1)
    for tendon_id in range(m.ntendon):
        result[tendon_id] |= _from_actuators(m, (TENDON_TRANSMISSION,), tendon_id).any()
    return result


def affects_motion(m: mujoco.MjModel) -> np.ndarray:
    """Returns whether each tendon acts without an actuator, by itself or in an equality."""
    is_coupling = is_one_of(m.eq_type, _Eq.mjEQ_TENDON)
    coupled = np.append(m.eq_obj1id[is_coupling], m.eq_obj2id[is_coupling])
    return has_passive_physics(m) | np.isin(np.arange(m.ntendon), coupled)


def _copy_options(source: mujoco.MjOption, target: mujoco.MjOption) -> None:
    # MJX has no PGS, and that solver's settings do not suit another.
    is_pgs = int(source.solver) == int(mujoco.mjtSolver.mjSOL_PGS)
    for option in _OPTIONS if is_pgs else _OPTIONS + _SOLVER_OPTIONS:
        setattr(target, option, getattr(source, option))
    target.enableflags = source.enableflags & _ENABLE_FLAGS


def _copy_fields(
    m: mujoco.MjModel, fields: dict[str, str], index: int, element: mujoco.MjsElement
) -> None:
    for attribute, field in fields.items():
        if model_fields.existing([field]):
            setattr(element, attribute, getattr(m, field)[index])


def _from_actuators(m: mujoco.MjModel, transmissions: tuple[int, ...], target: int) -> np.ndarray:
    """Returns the armature, then three damping coefficients, that actuators add to their target.

    Each is the actuator's own value times its gear squared.
    """
    drives_target = np.isin(m.actuator_trntype, transmissions) & (m.actuator_trnid[:, 0] == target)
    gears = m.actuator_gear[m.actuator_outadr[drives_target], 0]
    values = np.column_stack([m.actuator_armature, m.actuator_damping, m.actuator_dampingpoly])
    return gears**2 @ values[drives_target]


def _add_body(parent: mujoco.MjsBody, m: mujoco.MjModel, body_id: int) -> mujoco.MjsBody:
    body = parent.add_body(name=m.body(body_id).name, mocap=bool(m.body_mocapid[body_id] >= 0))
    body.explicitinertial = True
    for field in ("pos", "quat", "gravcomp", *INERTIAL_FIELDS):
        setattr(body, field, getattr(m, f"body_{field}")[body_id])
    return body


def _add_joint(body: mujoco.MjsBody, m: mujoco.MjModel, joint_id: int) -> None:
    joint_type = int(m.jnt_type[joint_id])
    dof = m.jnt_dofadr[joint_id]
    joint = body.add_joint(name=m.joint(joint_id).name, type=mujoco.mjtJoint(joint_type))
    _copy_fields(m, _JOINT_FIELDS, joint_id, joint)
    _copy_fields(m, _DOF_FIELDS, dof, joint)
    armature, *damping = _from_actuators(m, JOINT_TRANSMISSIONS, joint_id)
    joint.stiffness = [m.jnt_stiffness[joint_id], *m.jnt_stiffnesspoly[joint_id]]
    joint.damping = np.append(m.dof_damping[dof], m.dof_dampingpoly[dof]) + damping
    joint.armature = m.dof_armature[dof] + armature
    if joint_type != FREE and joint.range.any():
        joint.limited = bool(m.jnt_limited[joint_id])
    if joint.actfrcrange.any():
        joint.actfrclimited = bool(m.jnt_actfrclimited[joint_id])
    if joint_type in (HINGE, SLIDE):
        qpos_adr = m.jnt_qposadr[joint_id]
        joint.ref = m.qpos0[qpos_adr]
        joint.springref = m.qpos_spring[qpos_adr]


def _add_tendon(spec: mujoco.MjSpec, m: mujoco.MjModel, i: int) -> None:
    tendon = spec.add_tendon(name=m.tendon(i).name)
    _copy_fields(m, _TENDON_FIELDS, i, tendon)
    armature, *damping = _from_actuators(m, (TENDON_TRANSMISSION,), i)
    tendon.stiffness = [m.tendon_stiffness[i], *m.tendon_stiffnesspoly[i]]
    tendon.damping = np.append(m.tendon_damping[i], m.tendon_dampingpoly[i]) + damping
    tendon.armature = m.tendon_armature[i] + armature
    if model_fields.existing(["tendon_tensionref"]):
        tendon.tensionref = mujoco.mjtTendonRef(m.tendon_tensionref[i])
    if tendon.range.any():
        tendon.limited = bool(m.tendon_limited[i])
    for wrap in range(m.tendon_adr[i], m.tendon_adr[i] + m.tendon_num[i]):
        wrap_type = _Wrap(m.wrap_type[wrap])
        if wrap_type == _Wrap.mjWRAP_JOINT:
            tendon.wrap_joint(m.joint(m.wrap_objid[wrap]).name, m.wrap_prm[wrap])
        elif wrap_type == _Wrap.mjWRAP_PULLEY:
            tendon.wrap_pulley(m.wrap_prm[wrap])
        else:
            point = tendon.wrap_site(m.site(m.wrap_objid[wrap]).name)
            _copy_fields(m, {"capstan": "wrap_capstan"}, wrap, point)


def _equalities_to_keep(m: mujoco.MjModel, tendon_ids: np.ndarray) -> np.ndarray:
    """Returns those between bodies, sites or joints, and those between the tendons that stay."""
    is_on_kept_tendons = (
        is_one_of(m.eq_type, _Eq.mjEQ_TENDON)
        & np.isin(m.eq_obj1id, tendon_ids)
        & np.isin(m.eq_obj2id, [*tendon_ids, -1])
    )
    is_on_tree = is_one_of(m.eq_type, _Eq.mjEQ_CONNECT, _Eq.mjEQ_WELD, _Eq.mjEQ_JOINT)
    return np.flatnonzero(is_on_tree | is_on_kept_tendons)


def _add_equality(spec: mujoco.MjSpec, m: mujoco.MjModel, i: int) -> None:
    equality_type = _Eq(m.eq_type[i])
    scalar_kinds = {
        _Eq.mjEQ_JOINT: mujoco.mjtObj.mjOBJ_JOINT,
        _Eq.mjEQ_TENDON: mujoco.mjtObj.mjOBJ_TENDON,
    }
    kind = scalar_kinds.get(equality_type, mujoco.mjtObj(m.eq_objtype[i]))
    equality = spec.add_equality(
        name=m.equality(i).name,
        type=equality_type,
        objtype=kind,
        name1=mujoco.mj_id2name(m, kind, m.eq_obj1id[i]),
        name2=mujoco.mj_id2name(m, kind, m.eq_obj2id[i]) or "",
        active=bool(m.eq_active0[i]),
    )
    _copy_fields(m, _EQUALITY_FIELDS, i, equality)


def _sites_in_use(
    m: mujoco.MjModel, tendon_ids: np.ndarray, equality_ids: np.ndarray
) -> np.ndarray:
    on_paths = np.isin(wrap_tendons(m), tendon_ids) & is_one_of(m.wrap_type, _Wrap.mjWRAP_SITE)
    between_sites = equality_ids[is_one_of(m.eq_objtype[equality_ids], mujoco.mjtObj.mjOBJ_SITE)]
    return np.concatenate(
        [m.wrap_objid[on_paths], m.eq_obj1id[between_sites], m.eq_obj2id[between_sites]]
    )
