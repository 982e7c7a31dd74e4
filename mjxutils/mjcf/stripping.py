"""Deletes a spec's geometry, and what refers to it, which MuJoCo would leave dangling."""

import mujoco
import numpy as np

from mjxutils._src.model.element_types import (
    TENDON_TRANSMISSION,
    WRAPPED_GEOMS,
    is_one_of,
    tendons_with,
)

_Obj, _From = mujoco.mjtObj, mujoco.mjtInertiaFromGeom
_GEOMETRY = (_Obj.mjOBJ_GEOM, _Obj.mjOBJ_MESH, _Obj.mjOBJ_HFIELD, _Obj.mjOBJ_SKIN, _Obj.mjOBJ_PAIR)
_PAINT = (_Obj.mjOBJ_MATERIAL, _Obj.mjOBJ_TEXTURE)


def strip_geometry(spec: mujoco.MjSpec) -> None:
    m = spec.compile()
    spec.compiler.fusestatic = False  # or bodies that only a sensor kept would go too
    _adopt_inertials(spec)

    tendons = np.flatnonzero(tendons_with(m, *WRAPPED_GEOMS))
    drives = (m.actuator_trntype == TENDON_TRANSMISSION) & np.isin(m.actuator_trnid[:, 0], tendons)
    ties = is_one_of(m.eq_type, mujoco.mjtEq.mjEQ_TENDON) & (
        np.isin(m.eq_obj1id, tendons) | np.isin(m.eq_obj2id, tendons)
    )

    def is_gone(types: np.ndarray, ids: np.ndarray) -> np.ndarray:
        gone = is_one_of(types, *_GEOMETRY, *_PAINT)
        gone |= is_one_of(types, _Obj.mjOBJ_TENDON) & np.isin(ids, tendons)
        return gone | is_one_of(types, _Obj.mjOBJ_ACTUATOR) & np.isin(ids, np.flatnonzero(drives))

    sensors = is_gone(m.sensor_objtype, m.sensor_objid) | is_gone(m.sensor_reftype, m.sensor_refid)
    for key in spec.keys:
        if len(key.ctrl):
            key.ctrl = m.key_ctrl[key.id, np.repeat(~drives, m.actuator_ctrlnum)]
        if len(key.act):
            key.act = m.key_act[key.id, np.repeat(~drives, m.actuator_actnum)]
    for site in spec.sites:
        if site.meshname:
            site.meshname, site.type = "", mujoco.mjtGeom.mjGEOM_SPHERE
    for painted in (*spec.sites, *spec.tendons, *spec.flexes):
        painted.material = ""
    for light in spec.lights:
        light.texture = ""

    doomed = [
        *spec.tuples,
        *(x for x in spec.sensors if sensors[x.id]),
        *(x for x in spec.actuators if drives[x.id]),
        *(x for x in spec.equalities if ties[x.id]),
        *(x for x in spec.tendons if x.id in tendons),
    ]
    for kind in ("pairs", "skins", "geoms", "meshes", "hfields", "materials", "textures"):
        doomed += getattr(spec, kind)
    for element in doomed:
        spec.delete(element)


def _adopt_inertials(spec: mujoco.MjSpec) -> None:
    """MuJoCo refuses that while `inertiafromgeom` is true."""
    bodies = spec.bodies[1:]
    forced = [x for x in bodies if x.compiler.inertiafromgeom == _From.mjINERTIAFROMGEOM_TRUE]
    for body in forced:
        body.compiler.inertiafromgeom = _From.mjINERTIAFROMGEOM_AUTO
        if body.geoms:  # which overrode its inertial
            body.explicitinertial, body.ipos[0], body.fullinertia[0] = False, np.nan, np.nan
    try:
        for body in bodies:
            spec.adopt_inertial(body)
    finally:
        for body in forced:  # a copy shares an attached model's settings with the original
            body.compiler.inertiafromgeom = _From.mjINERTIAFROMGEOM_TRUE
