"""Sensors that MJX accepts, and that then read differently from C's."""

from collections.abc import Iterator

import mujoco
import numpy as np

from mjxutils._src.audit.rules import Rule
from mjxutils._src.audit.unsupported import RAY_SHAPES
from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.model.element_types import is_one_of, is_shape, is_spatial
from mjxutils._src.model.tree import dof_mask

_Sensor, _Obj, _Data = mujoco.mjtSensor, mujoco.mjtObj, mujoco.mjtConDataField

_UNSIGNED = sum(
    1 << int(x) for x in (_Data.mjCONDATA_FOUND, _Data.mjCONDATA_DIST, _Data.mjCONDATA_POS)
)


def sensing(m: mujoco.MjModel, pairs: GeomPairs) -> Iterator[Rule]:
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
    yield from _rangefinders(m)
    yield from _contact_sensors(m, pairs)


def _rangefinders(m: mujoco.MjModel) -> Iterator[Rule]:
    is_ray, on_site = (
        is_one_of(m.sensor_type, _Sensor.mjSENS_RANGEFINDER),
        is_one_of(m.sensor_objtype, _Obj.mjOBJ_SITE),
    )
    yield Rule(
        "rangefinder-data",
        "sensor",
        is_ray
        & (~on_site | (m.sensor_intprm[:, 0] != 1 << mujoco.mjtRayDataField.mjRAYDATA_DIST.value)),
        "MJX's rangefinder gives only one distance, from a site",
        "Use a site for each ray, and ask only for dist",
    )
    alpha = m.geom_rgba[:, 3].copy()
    alpha[m.geom_matid >= 0] = m.mat_rgba[m.geom_matid[m.geom_matid >= 0], 3]
    missed = m.geom_bodyid[~is_shape(m.geom_type, RAY_SHAPES) & (alpha > 0)]
    sites = np.flatnonzero((m.site_bodyid[:, None] != missed).any(axis=1))
    yield Rule(
        "rangefinder-shapes",
        "sensor",
        is_ray & on_site & np.isin(m.sensor_objid, sites),
        "MJX's rays pass through this model's cylinders, height fields and SDFs",
        "Use capsules, boxes or meshes where it may look",
    )


def _contact_sensors(m: mujoco.MjModel, pairs: GeomPairs) -> Iterator[Rule]:
    is_contact = is_one_of(m.sensor_type, _Sensor.mjSENS_CONTACT) & pairs.active
    data, reduction = m.sensor_intprm[:, 0], m.sensor_intprm[:, 1]
    only_counts = data == 1 << int(_Data.mjCONDATA_FOUND)
    yield Rule(
        "contact-sensor-order",
        "sensor",
        is_contact & (reduction == 0) & ~only_counts & (len(pairs.geoms) > 1),
        "without a reduction, MJX reports its first contact slots, matching or not",
        'Set reduce to "mindist" or "maxforce"',
    )

    def watches(marked: np.ndarray) -> np.ndarray:
        """The sensors whose filters let one of the marked pairs through."""
        seen = np.ones((m.nsensor, marked.sum()), bool)
        for types, ids in ((m.sensor_objtype, m.sensor_objid), (m.sensor_reftype, m.sensor_refid)):
            is_open = ~is_one_of(types, _Obj.mjOBJ_GEOM)
            seen &= is_open[:, None] | (ids[:, None, None] == pairs.geoms[marked]).any(axis=2)
        return is_contact & seen.any(axis=1)

    names_both = is_one_of(m.sensor_objtype, _Obj.mjOBJ_GEOM) & is_one_of(
        m.sensor_reftype, _Obj.mjOBJ_GEOM
    )
    yield Rule(
        "contact-sensor-sign",
        "sensor",
        watches(pairs.geoms[:, 0] > pairs.geoms[:, 1]) & names_both & (data & ~_UNSIGNED != 0),
        "MJX reverses its normal, as its geoms' order is not that of their types",
        "Name only geom1, or declare the geoms in the other order",
    )
    gaps = pairs.setting(m.pair_gap, m.geom_gap[pairs.geoms].sum(axis=1))
    yield Rule(
        "contact-sensor-gap",
        "sensor",
        watches(gaps != 0),
        "MJX does not report the contacts within a gap",
        "Set the gap to 0",
    )
    is_still = ~dof_mask(m).any(axis=1)[m.geom_bodyid[pairs.geoms]].any(axis=1)
    yield Rule(
        "contact-sensor-mocap",
        "sensor",
        watches(is_still & (pairs.explicit < 0)),
        "MJX reports contacts between mocap and static geoms, which C skips",
        "Keep them apart with contype and conaffinity",
    )
