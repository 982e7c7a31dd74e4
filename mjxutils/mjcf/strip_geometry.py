"""Deletes a spec's geometry, and the elements that refer to it, which would no longer compile."""

import mujoco
import numpy as np

from mjxutils._src.model.element_types import (
    TENDON_TRANSMISSION,
    WRAPPED_GEOMS,
    is_one_of,
    tendons_with,
)

_Obj = mujoco.mjtObj
_FromGeom = mujoco.mjtInertiaFromGeom

# The kinds of elements that are all deleted, by their lists in a spec and in order of deletion.
_DELETED_KINDS = {
    "pairs": _Obj.mjOBJ_PAIR,
    "skins": _Obj.mjOBJ_SKIN,
    "geoms": _Obj.mjOBJ_GEOM,
    "meshes": _Obj.mjOBJ_MESH,
    "hfields": _Obj.mjOBJ_HFIELD,
    "materials": _Obj.mjOBJ_MATERIAL,
    "textures": _Obj.mjOBJ_TEXTURE,
}


def strip_geometry(spec: mujoco.MjSpec, m: mujoco.MjModel) -> None:
    """Deletes geoms and assets from a spec that was compiled to `m`. Bodies keep their inertia."""
    spec.compiler.fusestatic = False  # or a body that only a deleted sensor kept would be fused
    _make_inertials_explicit(spec)

    # A tendon that wraps a geom goes, and with it its actuators, equalities and sensors.
    tendons = np.flatnonzero(tendons_with(m, *WRAPPED_GEOMS))
    is_on_tendon = m.actuator_trntype == TENDON_TRANSMISSION
    drop_actuator = is_on_tendon & np.isin(m.actuator_trnid[:, 0], tendons)
    is_tendon_equality = is_one_of(m.eq_type, mujoco.mjtEq.mjEQ_TENDON)
    drop_equality = is_tendon_equality & (
        np.isin(m.eq_obj1id, tendons) | np.isin(m.eq_obj2id, tendons)
    )

    def is_deleted(types: np.ndarray, ids: np.ndarray) -> np.ndarray:
        is_tendon = is_one_of(types, _Obj.mjOBJ_TENDON)
        is_actuator = is_one_of(types, _Obj.mjOBJ_ACTUATOR)
        return (
            is_one_of(types, *_DELETED_KINDS.values())
            | (is_tendon & np.isin(ids, tendons))
            | (is_actuator & np.isin(ids, np.flatnonzero(drop_actuator)))
        )

    drop_sensor = is_deleted(m.sensor_objtype, m.sensor_objid)
    drop_sensor |= is_deleted(m.sensor_reftype, m.sensor_refid)

    for key in spec.keys:
        if len(key.ctrl):
            key.ctrl = m.key_ctrl[key.id, np.repeat(~drop_actuator, m.actuator_ctrlnum)]
        if len(key.act):
            key.act = m.key_act[key.id, np.repeat(~drop_actuator, m.actuator_actnum)]
    _clear_asset_references(spec)

    to_delete = [
        *spec.tuples,
        *(sensor for sensor in spec.sensors if drop_sensor[sensor.id]),
        *(actuator for actuator in spec.actuators if drop_actuator[actuator.id]),
        *(equality for equality in spec.equalities if drop_equality[equality.id]),
        *(tendon for tendon in spec.tendons if tendon.id in tendons),
    ]
    for list_name in _DELETED_KINDS:
        to_delete += getattr(spec, list_name)
    for element in to_delete:
        spec.delete(element)


def _clear_asset_references(spec: mujoco.MjSpec) -> None:
    """Removes meshes, materials and textures from the elements that stay."""
    for site in spec.sites:
        if site.meshname:
            site.meshname = ""
            site.type = mujoco.mjtGeom.mjGEOM_SPHERE
    for element in (*spec.sites, *spec.tendons, *spec.flexes):
        element.material = ""
    for light in spec.lights:
        light.texture = ""


def _make_inertials_explicit(spec: mujoco.MjSpec) -> None:
    """Writes each body's compiled mass and inertia into the spec."""
    bodies = spec.bodies[1:]
    # `adopt_inertial` raises while `inertiafromgeom` is true, so that is set to auto meanwhile.
    always_from_geoms = [
        body for body in bodies if body.compiler.inertiafromgeom == _FromGeom.mjINERTIAFROMGEOM_TRUE
    ]
    for body in always_from_geoms:
        body.compiler.inertiafromgeom = _FromGeom.mjINERTIAFROMGEOM_AUTO
        if body.geoms:
            # The geoms overrode the body's <inertial>, so unset that. NaN means "not given".
            body.explicitinertial = False
            body.ipos[0] = np.nan
            body.fullinertia[0] = np.nan
    try:
        for body in bodies:
            spec.adopt_inertial(body)
    finally:
        # A copy of a spec shares the settings of its attached models with the original.
        for body in always_from_geoms:
            body.compiler.inertiafromgeom = _FromGeom.mjINERTIAFROMGEOM_TRUE
