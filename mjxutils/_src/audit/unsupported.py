"""Features that make `mjx.put_model`, `mjx.make_data` or `mjx.step` raise.

MJX names only the first one that it meets.
"""

import enum
from collections.abc import Iterator

import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.audit.rules import (
    AT_A_STABLE_TIMESTEP,
    ON_GEOMS_OR_PAIR,
    USE_EXPLICIT,
    Rule,
    has_actuator_damping,
    has_collider,
    has_fluid,
    is_enabled,
)
from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.model.element_types import TENDON_TRANSMISSION, is_one_of, is_shape, tendons_with

_Integrator = mujoco.mjtIntegrator
_Obj = mujoco.mjtObj
_Sensor = mujoco.mjtSensor

_TOUCH_ZONE_SHAPES = "plane sphere capsule ellipsoid box"
_REDUCE_NET_FORCE = 3  # reduce="netforce" of a contact sensor, in column 1 of `sensor_intprm`


def option_rules(m: mujoco.MjModel) -> Iterator[Rule]:
    """Yields the rules about the model as a whole."""
    yield Rule(
        "no-dofs", "model", m.nv == 0, "MJX cannot step a model without joints", "Add a joint"
    )
    yield Rule(
        "integrator",
        "model",
        m.opt.integrator in (int(_Integrator.mjINT_IMPLICIT), int(_Integrator.mjINT_DISCRETE)),
        "MJX has neither the implicit nor the discrete integrator",
        f"Use implicitfast or Euler{AT_A_STABLE_TIMESTEP}",
    )
    yield Rule(
        "solver",
        "model",
        m.opt.solver == mujoco.mjtSolver.mjSOL_PGS,
        "MJX has no PGS solver",
        "Use Newton or CG",
    )
    for name, bit in mujoco.mjtEnableBit.__members__.items():
        if name.startswith("mjENBL_") and int(bit) not in set(mjx.EnableBit):
            flag = name.removeprefix("mjENBL_").lower()
            problem = f"MJX does not support the flag {flag}"
            yield Rule("flag", "model", is_enabled(m, flag), problem, "Disable it")
    yield Rule(
        "implicit-fluid",
        "model",
        m.opt.integrator == _Integrator.mjINT_IMPLICITFAST and has_fluid(m),
        "MJX has no fluid forces under implicitfast",
        f"Set the density, viscosity and wind to zero, or use {USE_EXPLICIT}",
    )


def element_rules(m: mujoco.MjModel) -> Iterator[Rule]:
    """Yields the rules about flexes, joints, tendons and actuators."""
    yield Rule("flex", "flex", np.ones(m.nflex, bool), "MJX has no flexes", "Use rigid bodies")
    for kind, addresses in (("joint", m.jnt_plasticadr), ("tendon", m.tendon_plasticadr)):
        problem = "MJX has no plastic springs"
        yield Rule(f"{kind}-plasticity", kind, addresses >= 0, problem, "Remove its springyield")

    actuator_is_on_tendon = m.actuator_trntype == TENDON_TRANSMISSION
    damped_tendons = m.actuator_trnid[has_actuator_damping(m) & actuator_is_on_tendon, 0]
    conflicts_with_capstan = (
        tendons_with(m, mujoco.mjtWrap.mjWRAP_PULLEY)
        | m.tendon_stiffnesspoly.any(axis=1)
        | m.tendon_dampingpoly.any(axis=1)
        | np.isin(np.arange(m.ntendon), damped_tendons)
    )
    yield Rule(
        "capstan",
        "tendon",
        (m.tendon_capnum > 0) & conflicts_with_capstan,
        "MJX has no capstan friction with a pulley, a polynomial or an actuator's damping",
        "Remove its capstan friction, or the feature that conflicts with it",
    )
    yield Rule(
        "actuator-type",
        "actuator",
        _is_unsupported(m.actuator_dyntype, mjx.DynType)
        | _is_unsupported(m.actuator_gaintype, mjx.GainType)
        | _is_unsupported(m.actuator_biastype, mjx.BiasType),
        "MJX has no pid, dcmotor, orientation or user actuators",
        "Use a motor, and compute its control yourself, for example with mxu.motors",
    )
    yield Rule(
        "transmission",
        "actuator",
        _is_unsupported(m.actuator_trntype, mjx.TrnType),
        "MJX has no slider-crank, adhesion or orientation transmission",
        "Drive a joint, a tendon or a site",
    )


def sensor_rules(m: mujoco.MjModel, pairs: GeomPairs) -> Iterator[Rule]:
    """Yields the rules about sensors that MJX cannot compute."""
    is_tactile = is_one_of(m.sensor_type, _Sensor.mjSENS_TACTILE)
    yield Rule(
        "sensor-type",
        "sensor",
        _is_unsupported(m.sensor_type, mjx.SensorType) | is_tactile,
        "MJX does not compute this type of sensor",
        "Remove it, and compute the value from Data",
    )

    has_unsupported_setting = (
        is_one_of(m.sensor_objtype, _Obj.mjOBJ_BODY, _Obj.mjOBJ_XBODY, _Obj.mjOBJ_SITE)
        | is_one_of(m.sensor_reftype, _Obj.mjOBJ_BODY, _Obj.mjOBJ_XBODY)
        | (m.sensor_intprm[:, 1] == _REDUCE_NET_FORCE)
    )
    yield Rule(
        "contact-sensor",
        "sensor",
        is_one_of(m.sensor_type, _Sensor.mjSENS_CONTACT) & has_unsupported_setting,
        "MJX's contact sensor cannot match bodies, subtrees or sites, and has no netforce",
        "Match one geom with geom1, and reduce by mindist or maxforce",
    )

    is_touch = is_one_of(m.sensor_type, _Sensor.mjSENS_TOUCH)
    unsupported_zones = np.flatnonzero(~is_shape(m.site_type, _TOUCH_ZONE_SHAPES))
    yield Rule(
        "touch-site",
        "sensor",
        is_touch & np.isin(m.sensor_objid, unsupported_zones) & pairs.touching(m).any(),
        "MJX has no touch zones in the shape of a cylinder or a mesh",
        "Make the site a box, a capsule, an ellipsoid or a sphere",
    )
    yield Rule(
        "rangefinder-materials",
        "sensor",
        is_one_of(m.sensor_type, _Sensor.mjSENS_RANGEFINDER) & (m.nmat == 0),
        "MJX's rays fail in a model that has no materials",
        "Add a material; it need not be used",
    )


def contact_rules(m: mujoco.MjModel, pairs: GeomPairs) -> Iterator[Rule]:
    """Yields the rules about pairs of geoms that MJX cannot collide."""
    yield Rule(
        "no-collider",
        "contact",
        ~has_collider(pairs),
        "MJX has no collider for these shapes, and rejects them even with contacts disabled",
        "Replace the cylinder, ellipsoid or SDF with a capsule, or keep them apart: remove any "
        "<pair>, and give them no common bit of contype and conaffinity",
    )

    margins = pairs.summed(m.pair_margin, m.geom_margin)
    is_asset = is_shape(m.geom_type, "mesh hfield")
    has_asset = is_asset[pairs.geoms[:, 0]] | is_asset[pairs.geoms[:, 1]]
    yield Rule(
        "mesh-margin",
        "contact",
        has_asset & (margins != 0),
        "MJX has no margins for meshes and height fields",
        f"Set the margin to 0 {ON_GEOMS_OR_PAIR}",
    )

    is_elliptic = m.opt.cone == mujoco.mjtCone.mjCONE_ELLIPTIC
    yield Rule(
        "elliptic-frictionless",
        "contact",
        is_elliptic and pairs.active and pairs.condim(m) == 1,
        "MJX has no contacts of condim 1 with the elliptic cone",
        f"Use the pyramidal cone, or set condim to 3 and a low friction {ON_GEOMS_OR_PAIR}",
    )


def _is_unsupported(values: np.ndarray, supported: type[enum.IntEnum]) -> np.ndarray:
    """Whether each value is missing from MJX's version of a MuJoCo enum."""
    return ~is_one_of(values, *supported)
