"""Models without their geometry, for kinematics and dynamics alone."""

import warnings
from collections.abc import Sequence

import mujoco
import numpy as np

from mjxutils._src.model.addresses import FREE, HINGE, SLIDE
from mjxutils._src.model.element_types import JOINT_TRANSMISSIONS
from mjxutils._src.model.names import resolve_distinct
from mjxutils._src.validation import check_size
from mjxutils.mjcf.assets import Asset, file_assets, find_missing, with_stand_ins
from mjxutils.mjcf.sources import Source, is_binary, loading, read_model, read_spec
from mjxutils.mjcf.stripping import strip_geometry

_INERTIAL = ("mass", "ipos", "iquat", "inertia")
_OPTIONS = ("timestep", "gravity", "integrator", "disableflags")
_FROM_JOINT = {"actfrcrange": "actfrcrange", "solref_limit": "solref", "solimp_limit": "solimp"} | {
    field: field for field in ("pos", "axis", "range", "margin")
}
_FROM_DOF = {
    "frictionloss": "frictionloss",
    "solref_friction": "solref",
    "solimp_friction": "solimp",
}


def load_without_meshes(path: Source) -> mujoco.MjModel:
    """The model with no geom, mesh or texture, and the same bodies and masses.

    Sites, actuators, tendons, sensors and keyframes stay, unless they refer to a geom. Asset files
    need not exist, unless a mass comes from them. An MJB file gives the model of `reduced_spec`.
    """
    if is_binary(path):
        return reduced_spec(path).compile()
    spec = read_spec(path)
    with loading(path):
        spec = _with_needed_files(spec)
        strip_geometry(spec)
        return spec.compile()


def reduced_spec(path: Source, *, keep_sites: str | Sequence[str] = ()) -> mujoco.MjSpec:
    """A new spec that has the body tree, joints and inertials, and the sites that are named.

    Mass that came from geoms is kept, and so are the joints' limits, springs, damping and armature.
    Asset files need not exist, unless a mass comes from them.
    """
    if is_binary(path):
        m = read_model(path)
    else:
        source = read_spec(path)
        with loading(path):
            m = _with_needed_files(source).compile()
    sites = np.sort(resolve_distinct(m, "site", keep_sites).ravel())

    if m.tendon_armature.any():
        warnings.warn("the tendons' armature is lost, so the dynamics will differ", stacklevel=2)

    spec = mujoco.MjSpec()
    spec.modelname = m.names.partition(b"\0")[0].decode()
    spec.compiler.degree = spec.compiler.savecompiled = False  # the latter, for all digits
    for option in _OPTIONS:
        setattr(spec.option, option, getattr(m.opt, option))
    bodies = [spec.worldbody]
    for i in range(1, m.nbody):
        bodies.append(_add_body(bodies[m.body_parentid[i]], m, i))
    for i in range(m.njnt):
        _add_joint(bodies[m.jnt_bodyid[i]], m, i)
    for site in map(m.site, sites):
        bodies[site.bodyid[0]].add_site(name=site.name, pos=site.pos, quat=site.quat)
    return spec


def reduced_xml(path: Source, *, keep_sites: str | Sequence[str] = ()) -> str:
    """`reduced_spec` as MJCF that refers to no other file, with every digit."""
    spec = reduced_spec(path, keep_sites=keep_sites)
    check_size(spec.compile(), as_xml=True)
    return spec.to_xml()


def _with_needed_files(spec: mujoco.MjSpec) -> mujoco.MjSpec:
    """A copy that reads no asset if none gives a mass, and else those that are there."""

    def inertials(absent: Sequence[Asset], resized: Sequence[Asset] = ()) -> np.ndarray:
        m = with_stand_ins(with_stand_ins(spec, absent), resized, size=0.13).compile()
        return np.hstack([getattr(m, f"body_{field}").ravel() for field in _INERTIAL])

    def matter(assets: Sequence[Asset], absent: Sequence[Asset]) -> bool:
        return not np.array_equal(inertials(absent), inertials(absent, assets))

    absent = file_assets(spec)
    if matter([asset for asset in absent if asset.kind == "mesh"], absent):
        missing = find_missing(spec)
        absent = list(missing)
        if needed := [missing[x] for x in absent if x.kind == "mesh" and matter([x], absent)]:
            raise ValueError(
                f"a body takes its mass from {', '.join(dict.fromkeys(needed))}, which is missing. "
                "Supply the file, or give the body an <inertial>"
            )
    return with_stand_ins(spec, absent)


def _add_body(parent: mujoco.MjsBody, m: mujoco.MjModel, i: int) -> mujoco.MjsBody:
    body = parent.add_body(name=m.body(i).name, mocap=bool(m.body_mocapid[i] >= 0))
    body.explicitinertial = True
    for field in ("pos", "quat", "gravcomp", *_INERTIAL):
        setattr(body, field, getattr(m, f"body_{field}")[i])
    return body


def _add_joint(body: mujoco.MjsBody, m: mujoco.MjModel, i: int) -> None:
    kind, dof, start = int(m.jnt_type[i]), m.jnt_dofadr[i], m.jnt_qposadr[i]
    joint = body.add_joint(name=m.joint(i).name, type=mujoco.mjtJoint(kind))
    for field, source in _FROM_JOINT.items():
        setattr(joint, field, getattr(m, f"jnt_{source}")[i])
    for field, source in _FROM_DOF.items():
        setattr(joint, field, getattr(m, f"dof_{source}")[dof])
    joint.stiffness = [m.jnt_stiffness[i], *m.jnt_stiffnesspoly[i]]
    joint.damping = [m.dof_damping[dof], *m.dof_dampingpoly[dof]]
    # The actuators go, but their rotors belong to the mass matrix.
    drives = np.isin(m.actuator_trntype, JOINT_TRANSMISSIONS) & (m.actuator_trnid[:, 0] == i)
    rotors = m.actuator_armature[drives] @ m.actuator_gear[m.actuator_outadr[drives], 0] ** 2
    joint.armature = m.dof_armature[dof] + rotors
    if kind != FREE and joint.range.any():
        joint.limited = bool(m.jnt_limited[i])
    if joint.actfrcrange.any():
        joint.actfrclimited = bool(m.jnt_actfrclimited[i])
    if kind in (HINGE, SLIDE):
        joint.ref, joint.springref = m.qpos0[start], m.qpos_spring[start]
