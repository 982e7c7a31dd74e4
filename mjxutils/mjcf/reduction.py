"""Reduces a model to what kinematics and dynamics need, without its geometry."""

import warnings
from collections.abc import Sequence

import mujoco
import numpy as np

from mjxutils._src.model.addresses import FREE, HINGE, SLIDE
from mjxutils._src.model.element_types import JOINT_TRANSMISSIONS
from mjxutils._src.model.names import resolve_distinct
from mjxutils._src.validation import check_size
from mjxutils.mjcf.assets import Asset, file_assets, find_missing, with_placeholders
from mjxutils.mjcf.sources import Source, is_binary, load_errors, read_model, read_spec
from mjxutils.mjcf.strip_geometry import strip_geometry

_INERTIAL_FIELDS = ("mass", "ipos", "iquat", "inertia")
_KEPT_OPTIONS = ("timestep", "gravity", "integrator", "disableflags")

# Attributes of a spec's joint, and the fields of the compiled model that they are read from.
_JOINT_FIELDS = {
    "pos": "jnt_pos",
    "axis": "jnt_axis",
    "range": "jnt_range",
    "margin": "jnt_margin",
    "actfrcrange": "jnt_actfrcrange",
    "solref_limit": "jnt_solref",
    "solimp_limit": "jnt_solimp",
}
_DOF_FIELDS = {
    "frictionloss": "dof_frictionloss",
    "solref_friction": "dof_solref",
    "solimp_friction": "dof_solimp",
}

_OTHER_PLACEHOLDER_SIZE = 0.13  # m; any size but the default would do


def load_without_meshes(path: Source) -> mujoco.MjModel:
    """Loads a model without any geoms, meshes or textures, but with the same bodies and masses.

    Sites, actuators, tendons, sensors and keyframes stay, unless they refer to a geom. Asset files
    need not exist, unless a body takes its mass from one.

    Args:
        path: An MJCF or URDF file, or an `MjSpec`, which is not changed. An MJB file gives the
            smaller model of `reduced_spec`.

    Returns:
        The compiled model.

    Raises:
        ValueError: If the model does not load, or if a mesh that gives a body its mass is missing.

    Example:
        >>> spec = mujoco.MjSpec.from_string(
        ...     '<mujoco><asset><mesh name="shell" file="absent.stl"/></asset><worldbody><body>'
        ...     '<joint/><inertial pos="0 0 0" mass="2" diaginertia="1 1 1"/>'
        ...     '<geom type="mesh" mesh="shell"/></body></worldbody></mujoco>'
        ... )
        >>> model = mxu.mjcf.load_without_meshes(spec)
        >>> model.ngeom, model.body_mass.tolist()
        (0, [0.0, 2.0])
    """
    if is_binary(path):
        return reduced_spec(path).compile()
    spec = read_spec(path)
    with load_errors(path):
        spec = _without_unneeded_files(spec)
        strip_geometry(spec)
        return spec.compile()


def reduced_spec(path: Source, *, keep_sites: str | Sequence[str] = ()) -> mujoco.MjSpec:
    """Returns a new spec with only a model's bodies, joints and inertials.

    Mass that came from geoms is kept. So are the joints' limits, springs, damping, friction loss
    and armature, and the time step, gravity, integrator and disable flags. The armature of
    actuators is added to their joints. Tendons are dropped, with a warning if they have armature.
    Asset files need not exist, unless a body takes its mass from one.

    Args:
        path: An MJCF, URDF or MJB file, or an `MjSpec`, which is not changed.
        keep_sites: The names of the sites to keep, such as end effectors.

    Returns:
        The reduced spec, whose bodies and joints have the same ids as in the original.

    Raises:
        ValueError: If the model does not load, if a site does not exist, or if a mesh that gives a
            body its mass is missing.

    Example:
        >>> spec = mujoco.MjSpec.from_string(
        ...     '<mujoco><worldbody><body><joint/><geom size="1" mass="2"/>'
        ...     '<site name="tip"/><site name="imu"/></body></worldbody></mujoco>'
        ... )
        >>> model = mxu.mjcf.reduced_spec(spec, keep_sites=["tip"]).compile()
        >>> model.ngeom, model.nsite, model.body_mass.tolist()
        (0, 1, [0.0, 2.0])
    """
    if is_binary(path):
        m = read_model(path)
    else:
        original = read_spec(path)
        with load_errors(path):
            m = _without_unneeded_files(original).compile()
    site_ids = np.sort(resolve_distinct(m, "site", keep_sites).ravel())
    if m.tendon_armature.any():
        warnings.warn("the tendons' armature is lost, so the dynamics will differ", stacklevel=2)

    spec = mujoco.MjSpec()
    spec.modelname = m.names.partition(b"\0")[0].decode()  # the first name is the model's
    spec.compiler.degree = False
    spec.compiler.savecompiled = False  # so that `to_xml` writes every digit
    for option in _KEPT_OPTIONS:
        setattr(spec.option, option, getattr(m.opt, option))

    bodies = [spec.worldbody]
    for body_id in range(1, m.nbody):
        bodies.append(_add_body(bodies[m.body_parentid[body_id]], m, body_id))
    for joint_id in range(m.njnt):
        _add_joint(bodies[m.jnt_bodyid[joint_id]], m, joint_id)
    for site_id in site_ids:
        site = m.site(site_id)
        bodies[m.site_bodyid[site_id]].add_site(name=site.name, pos=site.pos, quat=site.quat)
    return spec


def reduced_xml(path: Source, *, keep_sites: str | Sequence[str] = ()) -> str:
    """Returns the model of `reduced_spec` as MJCF that refers to no other file.

    Numbers are written in full precision. The command `mjxutils reduce` does the same.

    Args:
        path: An MJCF, URDF or MJB file, or an `MjSpec`, which is not changed.
        keep_sites: The names of the sites to keep, such as end effectors.

    Returns:
        The MJCF text.

    Raises:
        ValueError: As `reduced_spec` does, or if the tree is too deep for MuJoCo's XML parser.

    Example:
        >>> spec = mujoco.MjSpec.from_string(
        ...     '<mujoco><worldbody><body><joint/><geom size="1"/></body></worldbody></mujoco>'
        ... )
        >>> xml = mxu.mjcf.reduced_xml(spec)
        >>> "<inertial" in xml, "<geom" in xml
        (True, False)
    """
    spec = reduced_spec(path, keep_sites=keep_sites)
    check_size(spec.compile(), as_xml=True)
    return spec.to_xml()


def _without_unneeded_files(spec: mujoco.MjSpec) -> mujoco.MjSpec:
    """Returns a copy with placeholders for asset files, and the same masses and inertias.

    If no mesh gives a body its mass, every file is replaced. Otherwise only the missing ones are.
    """
    assets = file_assets(spec)
    meshes = [asset for asset in assets if asset.kind == "mesh"]
    if not _affects_inertia(spec, meshes, replaced=assets):
        return with_placeholders(spec, assets)

    missing = find_missing(spec)
    needed_paths = [
        path
        for asset, path in missing.items()
        if asset.kind == "mesh" and _affects_inertia(spec, [asset], replaced=list(missing))
    ]
    if needed_paths:
        raise ValueError(
            f"a body takes its mass from {', '.join(dict.fromkeys(needed_paths))}, which is "
            "missing. Supply the file, or give the body an <inertial>"
        )
    return with_placeholders(spec, missing)


def _affects_inertia(
    spec: mujoco.MjSpec, meshes: Sequence[Asset], *, replaced: Sequence[Asset]
) -> bool:
    """Whether any body's inertial changes when the placeholders of these meshes change size."""
    original = with_placeholders(spec, replaced)
    resized = with_placeholders(original, meshes, size=_OTHER_PLACEHOLDER_SIZE)
    return not np.array_equal(_inertials(original.compile()), _inertials(resized.compile()))


def _inertials(m: mujoco.MjModel) -> np.ndarray:
    return np.concatenate([getattr(m, f"body_{field}").ravel() for field in _INERTIAL_FIELDS])


def _add_body(parent: mujoco.MjsBody, m: mujoco.MjModel, body_id: int) -> mujoco.MjsBody:
    body = parent.add_body(name=m.body(body_id).name, mocap=bool(m.body_mocapid[body_id] >= 0))
    body.explicitinertial = True
    for field in ("pos", "quat", "gravcomp", *_INERTIAL_FIELDS):
        setattr(body, field, getattr(m, f"body_{field}")[body_id])
    return body


def _add_joint(body: mujoco.MjsBody, m: mujoco.MjModel, joint_id: int) -> None:
    joint_type = int(m.jnt_type[joint_id])
    dof = m.jnt_dofadr[joint_id]
    joint = body.add_joint(name=m.joint(joint_id).name, type=mujoco.mjtJoint(joint_type))
    for attribute, field in _JOINT_FIELDS.items():
        setattr(joint, attribute, getattr(m, field)[joint_id])
    for attribute, field in _DOF_FIELDS.items():
        setattr(joint, attribute, getattr(m, field)[dof])
    joint.stiffness = [m.jnt_stiffness[joint_id], *m.jnt_stiffnesspoly[joint_id]]
    joint.damping = [m.dof_damping[dof], *m.dof_dampingpoly[dof]]
    joint.armature = m.dof_armature[dof] + _reflected_rotor_inertia(m, joint_id)
    if joint_type != FREE and joint.range.any():
        joint.limited = bool(m.jnt_limited[joint_id])
    if joint.actfrcrange.any():
        joint.actfrclimited = bool(m.jnt_actfrclimited[joint_id])
    if joint_type in (HINGE, SLIDE):
        qpos_adr = m.jnt_qposadr[joint_id]
        joint.ref = m.qpos0[qpos_adr]
        joint.springref = m.qpos_spring[qpos_adr]


def _reflected_rotor_inertia(m: mujoco.MjModel, joint_id: int) -> float:
    """Returns what a joint's actuators add to the mass matrix: armature times gear squared."""
    is_on_a_joint = np.isin(m.actuator_trntype, JOINT_TRANSMISSIONS)
    drives_joint = is_on_a_joint & (m.actuator_trnid[:, 0] == joint_id)
    gears = m.actuator_gear[m.actuator_outadr[drives_joint], 0]
    return m.actuator_armature[drives_joint] @ gears**2
