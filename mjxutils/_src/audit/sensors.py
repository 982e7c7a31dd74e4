"""Sensors that MJX accepts, but whose readings then differ from the C engine's."""

from collections.abc import Iterator

import mujoco
import numpy as np

from mjxutils._src.audit.rules import Rule
from mjxutils._src.audit.unsupported import RAY_SHAPES
from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.model.element_types import is_one_of, is_shape, is_spatial
from mjxutils._src.model.tree import dof_mask

_Sensor = mujoco.mjtSensor
_Obj = mujoco.mjtObj

# Column 0 of `sensor_intprm` has one bit for each quantity that a sensor reports.
_RAY_DISTANCE = 1 << int(mujoco.mjtRayDataField.mjRAYDATA_DIST)
_CONTACT_FOUND = 1 << int(mujoco.mjtConDataField.mjCONDATA_FOUND)
_CONTACT_DISTANCE = 1 << int(mujoco.mjtConDataField.mjCONDATA_DIST)
_CONTACT_POSITION = 1 << int(mujoco.mjtConDataField.mjCONDATA_POS)
_INDEPENDENT_OF_GEOM_ORDER = _CONTACT_FOUND | _CONTACT_DISTANCE | _CONTACT_POSITION

# Column 1 is a contact sensor's `reduce` attribute.
_REDUCE_NONE = 0


def sensor_rules(m: mujoco.MjModel, pairs: GeomPairs) -> Iterator[Rule]:
    """Yields the rules about sensors that read differently."""
    yield Rule(
        "sensor-timing",
        "sensor",
        (m.sensor_delay != 0) | (m.sensor_interval[:, 0] != 0),
        "MJX ignores its delay and interval",
        "Remove them, and delay the reading with mxu.motors.delay_step",
    )
    yield Rule(
        "tendon-wrench",
        "sensor",
        is_one_of(m.sensor_type, _Sensor.mjSENS_FORCE, _Sensor.mjSENS_TORQUE) & is_spatial(m).any(),
        "MJX counts the pull of spatial tendons as part of the force between the bodies",
        "Subtract the tendons' force from the reading",
    )
    yield from _rangefinder_rules(m)
    yield from _contact_sensor_rules(m, pairs)


def _rangefinder_rules(m: mujoco.MjModel) -> Iterator[Rule]:
    is_rangefinder = is_one_of(m.sensor_type, _Sensor.mjSENS_RANGEFINDER)
    is_on_site = is_one_of(m.sensor_objtype, _Obj.mjOBJ_SITE)
    reports_only_distance = m.sensor_intprm[:, 0] == _RAY_DISTANCE
    yield Rule(
        "rangefinder-data",
        "sensor",
        is_rangefinder & ~(is_on_site & reports_only_distance),
        "MJX's rangefinder gives only one distance, from a site",
        "Use a site for each ray, and ask only for dist",
    )

    # In both engines, a ray ignores transparent geoms and those of its own body.
    alpha = m.geom_rgba[:, 3].copy()
    has_material = m.geom_matid >= 0
    alpha[has_material] = m.mat_rgba[m.geom_matid[has_material], 3]
    missed_bodies = m.geom_bodyid[~is_shape(m.geom_type, RAY_SHAPES) & (alpha > 0)]
    affected_sites = np.flatnonzero((m.site_bodyid[:, None] != missed_bodies).any(axis=1))
    yield Rule(
        "rangefinder-shapes",
        "sensor",
        is_rangefinder & is_on_site & np.isin(m.sensor_objid, affected_sites),
        "MJX's rays pass through this model's cylinders, height fields and SDFs",
        "Use capsules, boxes or meshes for what the sensor must see",
    )


def _contact_sensor_rules(m: mujoco.MjModel, pairs: GeomPairs) -> Iterator[Rule]:
    is_contact_sensor = is_one_of(m.sensor_type, _Sensor.mjSENS_CONTACT) & pairs.active
    reported_bits = m.sensor_intprm[:, 0]
    is_unreduced = m.sensor_intprm[:, 1] == _REDUCE_NONE
    only_counts = reported_bits == _CONTACT_FOUND
    yield Rule(
        "contact-sensor-order",
        "sensor",
        is_contact_sensor & is_unreduced & ~only_counts & (len(pairs.geoms) > 1),
        "without a reduction, MJX reports its first contact slots, whether or not they match",
        'Set reduce to "mindist" or "maxforce"',
    )

    # Each pair is sorted by geom type, which may be the reverse of the order of the ids.
    is_reversed = pairs.geoms[:, 0] > pairs.geoms[:, 1]
    names_first_geom = is_one_of(m.sensor_objtype, _Obj.mjOBJ_GEOM)
    names_second_geom = is_one_of(m.sensor_reftype, _Obj.mjOBJ_GEOM)
    reports_direction = (reported_bits & ~_INDEPENDENT_OF_GEOM_ORDER) != 0
    depends_on_order = names_first_geom & names_second_geom & reports_direction
    yield Rule(
        "contact-sensor-sign",
        "sensor",
        is_contact_sensor & depends_on_order & _matches_any(m, pairs.geoms[is_reversed]),
        "MJX reverses its normal, because its geoms are not declared in the order of their types",
        "Name only geom1, or declare the geoms in the other order",
    )

    gaps = pairs.setting(m.pair_gap, m.geom_gap[pairs.geoms].sum(axis=1))
    yield Rule(
        "contact-sensor-gap",
        "sensor",
        is_contact_sensor & _matches_any(m, pairs.geoms[gaps != 0]),
        "MJX does not report the contacts within a gap",
        "Set the gap to 0",
    )

    body_has_dofs = dof_mask(m).any(axis=1)
    pair_has_dofs = body_has_dofs[m.geom_bodyid[pairs.geoms]].any(axis=1)
    is_skipped_by_c = ~pair_has_dofs & (pairs.explicit < 0)
    yield Rule(
        "contact-sensor-mocap",
        "sensor",
        is_contact_sensor & _matches_any(m, pairs.geoms[is_skipped_by_c]),
        "MJX reports contacts between mocap and static geoms, which C skips",
        "Keep them apart with contype and conaffinity",
    )


def _matches_any(m: mujoco.MjModel, geom_pairs: np.ndarray) -> np.ndarray:
    """For each sensor, whether its `geom1` and `geom2` match one of the pairs `(n, 2)`."""
    matches = np.ones((m.nsensor, len(geom_pairs)), bool)
    for types, ids in ((m.sensor_objtype, m.sensor_objid), (m.sensor_reftype, m.sensor_refid)):
        matches_every_geom = ~is_one_of(types, _Obj.mjOBJ_GEOM)
        is_in_pair = (ids[:, None, None] == geom_pairs).any(axis=2)
        matches &= matches_every_geom[:, None] | is_in_pair
    return matches.any(axis=1)
