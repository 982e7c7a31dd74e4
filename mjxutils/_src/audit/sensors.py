"""Sensors that MJX accepts, but whose readings then differ from the C engine's."""

from collections.abc import Iterator

import mujoco
import numpy as np

from mjxutils._src.audit.rules import ON_GEOMS_OR_PAIR, Rule
from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.model.element_types import (
    TENDON_TRANSMISSION,
    WRAPPED_GEOMS,
    is_one_of,
    is_shape,
    wrap_tendons,
)
from mjxutils._src.model.tree import subtree_mask

_Sensor = mujoco.mjtSensor
_Obj = mujoco.mjtObj

_RAY_SHAPES = "plane sphere capsule ellipsoid box mesh"  # those that MJX's rays can hit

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
    is_wrench = is_one_of(m.sensor_type, _Sensor.mjSENS_FORCE, _Sensor.mjSENS_TORQUE)
    loaded_sites = _sites_loaded_by_tendons(m) if is_wrench.any() else np.zeros(0, int)
    yield Rule(
        "tendon-wrench",
        "sensor",
        is_wrench & np.isin(m.sensor_objid, loaded_sites),
        "MJX counts the pull of spatial tendons as part of the force between the bodies",
        "Move the sensor to a joint that no spatial tendon crosses, or use a fixed tendon",
    )
    yield from _rangefinder_rules(m)
    yield from _contact_sensor_rules(m, pairs)


def _sites_loaded_by_tendons(m: mujoco.MjModel) -> np.ndarray:
    """Returns the sites where a spatial tendon can change the wrench between body and parent.

    That wrench balances all forces on the body's subtree. A tendon's forces cancel if its whole
    path is in the subtree, so it matters only if the path is partly inside.
    """
    on_path = np.zeros((m.ntendon, m.nbody), bool)
    for wrap_types, bodies in (
        ([mujoco.mjtWrap.mjWRAP_SITE], m.site_bodyid),
        (WRAPPED_GEOMS, m.geom_bodyid),
    ):
        wraps = is_one_of(m.wrap_type, *wrap_types)
        on_path[wrap_tendons(m)[wraps], bodies[m.wrap_objid[wraps]]] = True

    in_subtree = subtree_mask(m)
    in_subtree[0, 0] = False  # a sensor on the world reads the sum for all other bodies
    is_crossed = np.zeros(m.nbody, bool)
    for path in on_path[_can_pull(m)]:
        is_inside = in_subtree[:, path]
        is_crossed |= is_inside.any(axis=1) & ~is_inside.all(axis=1)
    return np.flatnonzero(is_crossed[m.site_bodyid])


def _can_pull(m: mujoco.MjModel) -> np.ndarray:
    """Whether each tendon can exert a force. The others only measure a length."""
    coefficients = np.column_stack(
        [
            m.tendon_stiffness,
            m.tendon_stiffnesspoly,
            m.tendon_damping,
            m.tendon_dampingpoly,
            m.tendon_armature,
            m.tendon_frictionloss,
            m.tendon_limited,
            m.tendon_capnum,
        ]
    )
    is_equality = is_one_of(m.eq_type, mujoco.mjtEq.mjEQ_TENDON)
    driven = m.actuator_trnid[m.actuator_trntype == TENDON_TRANSMISSION, 0]
    attached = np.concatenate([driven, m.eq_obj1id[is_equality], m.eq_obj2id[is_equality]])
    return coefficients.any(axis=1) | np.isin(np.arange(m.ntendon), attached)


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
    missed_bodies = m.geom_bodyid[~is_shape(m.geom_type, _RAY_SHAPES) & (alpha > 0)]
    two_missed_bodies = np.unique(missed_bodies)[:2]  # if there are two, one is not the site's
    affected_sites = np.flatnonzero((m.site_bodyid[:, None] != two_missed_bodies).any(axis=1))
    yield Rule(
        "rangefinder-shapes",
        "sensor",
        is_rangefinder & is_on_site & np.isin(m.sensor_objid, affected_sites),
        "MJX's rays pass through this model's cylinders, height fields and SDFs",
        "Replace them with capsules, boxes or meshes, or hide them from rays with an alpha of 0",
    )


def _contact_sensor_rules(m: mujoco.MjModel, pairs: GeomPairs) -> Iterator[Rule]:
    is_contact_sensor = is_one_of(m.sensor_type, _Sensor.mjSENS_CONTACT) & pairs.active
    if not is_contact_sensor.any():  # spares a large model the work on its pairs
        pairs = pairs.select(np.zeros(0, int))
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

    gaps = pairs.summed(m.pair_gap, m.geom_gap)
    yield Rule(
        "contact-sensor-gap",
        "sensor",
        is_contact_sensor & _matches_any(m, pairs.geoms[gaps != 0]),
        "MJX does not report the contacts within a gap",
        f"Set the gap to 0 {ON_GEOMS_OR_PAIR}",
    )

    body_has_dofs = m.body_dofnum[m.body_weldid] > 0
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
