"""Features that `mjx.put_model` accepts, and whose physics then differs from C's."""

from collections.abc import Iterator

import mujoco
import numpy as np

from mjxutils._src.audit.rules import Rule, has_fluid, is_enabled
from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.model.element_types import is_disabled, is_one_of


def options(m: mujoco.MjModel) -> Iterator[Rule]:
    yield Rule("sleep", "model", is_enabled(m, "sleep"), "nothing sleeps in MJX", "Disable sleep")
    yield Rule(
        "noslip",
        "model",
        m.opt.noslip_iterations > 0,
        "MJX ignores noslip_iterations",
        "Set it to 0, and limit slip with the elliptic cone and a larger impratio",
    )


def actuators(m: mujoco.MjModel) -> Iterator[Rule]:
    def ignored(name: str, applies: np.ndarray, mend: str) -> Rule:
        return Rule(f"actuator-{name}", "actuator", applies, f"MJX ignores its {name}", mend)

    move = "Add it, times the square of the gear, to the joint or tendon"
    yield ignored("armature", m.actuator_armature != 0, move)
    yield ignored("damping", (m.actuator_damping != 0) | m.actuator_dampingpoly.any(axis=1), move)
    yield ignored("delay", m.actuator_delay != 0, "Delay the control with mxu.motors.delay_step")
    yield ignored("actearly", m.actuator_actearly & (m.actuator_actnum > 0), "Turn it off")
    yield ignored("plugin", m.actuator_plugin >= 0, "Use a motor, and compute its control yourself")
    groups_off = [group for group in range(31) if m.opt.disableactuator >> group & 1]
    yield Rule(
        "actuator-group",
        "actuator",
        np.isin(m.actuator_group, groups_off),
        "its group is disabled, but it acts in MJX",
        "Remove it, or zero its gain and bias",
    )
    yield Rule(
        "actuator-gravcomp",
        "joint",
        m.jnt_actgravcomp & m.body_gravcomp.any() & (m.nu == 0),
        "MJX drops actuatorgravcomp in a model without actuators",
        "Turn it off, so that the compensation is passive",
    )


def bodies(m: mujoco.MjModel) -> Iterator[Rule]:
    yield Rule(
        "mocap-child",
        "body",
        m.body_mocapid[m.body_parentid] >= 0,
        "MJX leaves it behind when its mocap parent moves",
        "Move its geoms and sites into the mocap body, or weld it to that with an equality",
    )
    is_damped = np.isin(np.arange(m.njnt), m.dof_jntid[m.dof_dampingpoly.any(axis=1)])
    polynomials = {
        "joint": m.jnt_stiffnesspoly.any(axis=1) | is_damped,
        "tendon": m.tendon_stiffnesspoly.any(axis=1) | m.tendon_dampingpoly.any(axis=1),
    }
    for kind, applies in polynomials.items():
        problem = "MJX keeps only the linear terms of its stiffness and damping"
        mend = "Remove the others, and add their force through qfrc_applied"
        yield Rule(f"{kind}-polynomial", kind, applies, problem, mend)
    yield Rule(
        "ellipsoid-fluid",
        "geom",
        (m.geom_fluid[:, 0] > 0) & has_fluid(m),
        "MJX uses the inertia-box fluid model in place of the ellipsoid one",
        "Remove its fluidshape",
    )


def constraints(m: mujoco.MjModel, pairs: GeomPairs) -> Iterator[Rule]:
    eq = mujoco.mjtEq
    yield Rule(
        "equality-bias",
        "equality",
        is_one_of(m.eq_type, eq.mjEQ_CONNECT, eq.mjEQ_WELD) & (not is_disabled(m, "equality")),
        "MJX leaves out the centripetal term of a connect or weld, so it drifts more at speed",
        "Use a joint where you can, or stiffen its solref",
    )
    limits = {
        "joint": (
            m.jnt_limited & ~is_one_of(m.jnt_type, mujoco.mjtJoint.mjJNT_BALL),
            m.jnt_range,
            m.jnt_margin,
        ),
        "tendon": (m.tendon_limited, m.tendon_range, m.tendon_margin),
    }
    for kind, (limited, span, margin) in limits.items():
        yield Rule(
            f"{kind}-margin",
            kind,
            limited & (2 * margin > span[:, 1] - span[:, 0]),
            "both its limits can be active at once, and MJX applies only the nearer",
            "Make its margin less than half its range",
        )
    touching = pairs.touching(m)
    yield Rule(
        "surface-velocity",
        "geom",
        touching & m.geom_surfacevel.any(axis=1),
        "MJX ignores its surfacevel",
        "Move the geom with a joint instead",
    )
    adhesion = pairs.setting(m.pair_adhesion, m.geom_adhesion[pairs.geoms].sum(axis=1))
    yield Rule(
        "adhesion",
        "contact",
        (adhesion != 0) & pairs.active,
        "MJX ignores adhesion",
        "Remove it, and pull through xfrc_applied",
    )
    references = {
        "joint": _is_mixed(m.jnt_solref) & m.jnt_limited
        | np.isin(
            np.arange(m.njnt), m.dof_jntid[_is_mixed(m.dof_solref) & (m.dof_frictionloss > 0)]
        ),
        "tendon": _is_mixed(m.tendon_solref_lim) & m.tendon_limited
        | _is_mixed(m.tendon_solref_fri) & (m.tendon_frictionloss > 0),
        "equality": _is_mixed(m.eq_solref),
        "geom": _is_mixed(m.geom_solref)
        & np.isin(np.arange(m.ngeom), pairs.geoms[pairs.explicit < 0]),
        "pair": _is_mixed(m.pair_solref) | _is_mixed(m.pair_solreffriction),
    }
    for kind, applies in references.items():
        yield Rule(
            f"{kind}-solref",
            kind,
            applies,
            "its solref mixes the two formats, which C replaces with the default and MJX uses",
            "Make both numbers positive, or neither",
        )


def _is_mixed(solref: np.ndarray) -> np.ndarray:
    return (solref[:, 0] > 0) != (solref[:, 1] > 0)
