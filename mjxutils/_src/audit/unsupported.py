"""What makes `mjx.put_model`, `mjx.make_data` or `mjx.step` raise. MJX names only the first."""

import enum
from collections.abc import Iterator

import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.audit.rules import Rule, has_fluid, is_enabled
from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.compat import mjx_private
from mjxutils._src.model.element_types import TENDON_TRANSMISSION, is_one_of, is_shape, tendons_with

_Sensor, _Obj = mujoco.mjtSensor, mujoco.mjtObj

RAY_SHAPES = "plane sphere capsule ellipsoid box mesh"
_NET_FORCE = 3


def _lacks(values: np.ndarray, supported: type[enum.IntEnum]) -> np.ndarray:
    return ~is_one_of(values, *supported)


def options(m: mujoco.MjModel) -> Iterator[Rule]:
    yield Rule(
        "no-dofs", "model", m.nv == 0, "MJX cannot step a model without joints", "Add a joint"
    )
    yield Rule(
        "integrator",
        "model",
        m.opt.integrator
        in (int(mujoco.mjtIntegrator.mjINT_IMPLICIT), int(mujoco.mjtIntegrator.mjINT_DISCRETE)),
        "MJX has neither the implicit nor the discrete integrator",
        "Use implicitfast, Euler or RK4",
    )
    yield Rule(
        "solver",
        "model",
        m.opt.solver == mujoco.mjtSolver.mjSOL_PGS,
        "MJX has no PGS solver",
        "Use Newton or CG",
    )
    for name, bit in mujoco.mjtEnableBit.__members__.items():
        flag = name.removeprefix("mjENBL_").lower()
        if name.startswith("mjENBL_") and int(bit) not in set(mjx.EnableBit):
            problem = f"MJX refuses the flag {flag}"
            yield Rule("flag", "model", is_enabled(m, flag), problem, "Disable it")
    yield Rule(
        "implicit-fluid",
        "model",
        m.opt.integrator == mujoco.mjtIntegrator.mjINT_IMPLICITFAST and has_fluid(m),
        "MJX has no fluid under implicitfast",
        "Use Euler or RK4, or zero the density, viscosity and wind",
    )


def elements(m: mujoco.MjModel) -> Iterator[Rule]:
    yield Rule("flex", "flex", np.ones(m.nflex, bool), "MJX has no flexes", "Use rigid bodies")
    for kind, addresses in (("joint", m.jnt_plasticadr), ("tendon", m.tendon_plasticadr)):
        problem = "MJX has no plastic springs"
        yield Rule(f"{kind}-plasticity", kind, addresses >= 0, problem, "Remove its springyield")

    is_damper = (m.actuator_damping != 0) | m.actuator_dampingpoly.any(axis=1)
    damped = m.actuator_trnid[is_damper & (m.actuator_trntype == TENDON_TRANSMISSION), 0]
    is_beyond_mjx = (
        tendons_with(m, mujoco.mjtWrap.mjWRAP_PULLEY)
        | m.tendon_stiffnesspoly.any(axis=1)
        | m.tendon_dampingpoly.any(axis=1)
        | np.isin(np.arange(m.ntendon), damped)
    )
    yield Rule(
        "capstan",
        "tendon",
        (m.tendon_capnum > 0) & is_beyond_mjx,
        "MJX has no capstan friction with a pulley, a polynomial or an actuator's damping",
        "Remove one or the other",
    )
    yield Rule(
        "actuator-type",
        "actuator",
        _lacks(m.actuator_dyntype, mjx.DynType)
        | _lacks(m.actuator_gaintype, mjx.GainType)
        | _lacks(m.actuator_biastype, mjx.BiasType),
        "MJX has no pid, dcmotor, orientation or user actuators",
        "Use a motor, and compute its control yourself, as with mxu.motors",
    )
    yield Rule(
        "transmission",
        "actuator",
        _lacks(m.actuator_trntype, mjx.TrnType),
        "MJX has no slider-crank, adhesion or orientation transmission",
        "Drive a joint, a tendon or a site",
    )


def sensors(m: mujoco.MjModel, pairs: GeomPairs) -> Iterator[Rule]:
    yield Rule(
        "sensor-type",
        "sensor",
        _lacks(m.sensor_type, mjx.SensorType) | is_one_of(m.sensor_type, _Sensor.mjSENS_TACTILE),
        "MJX does not compute this type of sensor",
        "Remove it, and compute the value from Data",
    )
    by_body = is_one_of(
        np.stack([m.sensor_objtype, m.sensor_reftype]), _Obj.mjOBJ_BODY, _Obj.mjOBJ_XBODY
    )
    is_beyond_mjx = by_body.any(axis=0) | is_one_of(m.sensor_objtype, _Obj.mjOBJ_SITE)
    yield Rule(
        "contact-sensor",
        "sensor",
        is_one_of(m.sensor_type, _Sensor.mjSENS_CONTACT)
        & (is_beyond_mjx | (m.sensor_intprm[:, 1] == _NET_FORCE)),
        "MJX's contact sensor matches no bodies, subtrees or sites, and has no netforce",
        "Match geoms, and reduce by mindist or maxforce",
    )
    unseen = np.flatnonzero(~is_shape(m.site_type, RAY_SHAPES.removesuffix(" mesh")))
    yield Rule(
        "touch-site",
        "sensor",
        is_one_of(m.sensor_type, _Sensor.mjSENS_TOUCH)
        & np.isin(m.sensor_objid, unseen)
        & pairs.touching(m).any(),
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


def contacts(m: mujoco.MjModel, pairs: GeomPairs) -> Iterator[Rule]:
    yield Rule(
        "no-collider",
        "contact",
        ~mjx_private.has_collider(pairs.types),
        "MJX has no collider for these shapes, and refuses them even with contacts disabled",
        "Change a shape, or keep them apart with contype and conaffinity",
    )
    margins = pairs.setting(m.pair_margin, m.geom_margin[pairs.geoms].sum(axis=1))
    yield Rule(
        "mesh-margin",
        "contact",
        is_shape(pairs.types, "mesh hfield").any(axis=1) & (margins != 0),
        "MJX has no margins for meshes and height fields",
        "Set the margin to 0",
    )
    priority = m.geom_priority[pairs.geoms]
    leads = priority == priority.max(axis=1, keepdims=True)
    condim = pairs.setting(m.pair_dim, (m.geom_condim[pairs.geoms] * leads).max(axis=1))
    yield Rule(
        "elliptic-frictionless",
        "contact",
        (condim == 1) & pairs.active & (m.opt.cone == mujoco.mjtCone.mjCONE_ELLIPTIC),
        "MJX has no contacts of condim 1 with the elliptic cone",
        "Use the pyramidal cone, or condim 3 with little friction",
    )
