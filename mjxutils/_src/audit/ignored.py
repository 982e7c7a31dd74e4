"""Features that `mjx.put_model` accepts, but that MJX then ignores or simulates differently."""

from collections.abc import Iterator

import mujoco
import numpy as np

from mjxutils._src.audit.rules import (
    ON_GEOMS_OR_PAIR,
    Rule,
    contact_budgets,
    has_actuator_damping,
    has_fluid,
    is_enabled,
)
from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.compat import mjx_private
from mjxutils._src.model.element_types import is_disabled, is_one_of, wrap_tendons

_NUM_ACTUATOR_GROUPS = 31  # one for each bit of `opt.disableactuator`


def option_rules(m: mujoco.MjModel, pairs: GeomPairs) -> Iterator[Rule]:
    """Yields the rules about ignored options."""
    yield Rule(
        "sleep", "model", is_enabled(m, "sleep"), "MJX never puts bodies to sleep", "Disable sleep"
    )
    has_noslip = m.opt.noslip_iterations > 0
    noslip_fix = "Set it to 0"
    if has_noslip and (pairs.condim(m) > 1).all():  # or else MJX rejects the elliptic cone
        noslip_fix += ", and limit slip with the elliptic cone and a larger impratio"
    yield Rule("noslip", "model", has_noslip, "MJX ignores noslip_iterations", noslip_fix)
    yield Rule(
        "contact-budget-order",
        "model",
        _misreads_a_budget(m),
        "MJX misreads a max_contact_points or max_geom_pairs that follows a vector numeric",
        "Make them the first numerics in <custom>",
    )


def actuator_rules(m: mujoco.MjModel) -> Iterator[Rule]:
    """Yields the rules about ignored attributes of actuators."""

    def ignored(attribute: str, applies: np.ndarray, fix: str) -> Rule:
        problem = f"MJX ignores its {attribute}"
        return Rule(f"actuator-{attribute}", "actuator", applies, problem, fix)

    to_its_target = "to the joint or tendon instead, multiplied by the square of the gear"
    has_damping = has_actuator_damping(m)
    yield ignored("armature", m.actuator_armature != 0, f"Add it {to_its_target}")
    yield ignored("damping", has_damping, f"Add it {to_its_target}. Take only its linear term")
    yield ignored(
        "delay",
        m.actuator_delay != 0,
        "Remove it, and delay the control with mxu.motors.delay_step",
    )
    yield ignored("actearly", m.actuator_actearly & (m.actuator_actnum > 0), "Turn it off")
    yield ignored("plugin", m.actuator_plugin >= 0, "Use a motor, and compute its control yourself")

    disabled_groups = [
        group for group in range(_NUM_ACTUATOR_GROUPS) if m.opt.disableactuator & (1 << group)
    ]
    yield Rule(
        "actuator-group",
        "actuator",
        np.isin(m.actuator_group, disabled_groups),
        "its group is disabled, but it still acts in MJX",
        "Remove it, or enable its group",
    )
    yield Rule(
        "actuator-gravcomp",
        "joint",
        m.jnt_actgravcomp & m.body_gravcomp.any() & (m.nu == 0),
        "MJX drops actuatorgravcomp in a model without actuators",
        "Turn it off, so that the compensation is passive",
    )


def body_rules(m: mujoco.MjModel) -> Iterator[Rule]:
    """Yields the rules about mocap bodies and passive forces."""
    yield Rule(
        "mocap-child",
        "body",
        m.body_mocapid[m.body_parentid] >= 0,
        "MJX leaves it behind when its mocap parent moves",
        "Move its geoms and sites into the mocap body, or move the parent with joints instead",
    )

    has_polynomial_damping = _joints_with(m, m.dof_dampingpoly.any(axis=1))
    has_polynomial = {
        "joint": m.jnt_stiffnesspoly.any(axis=1) | has_polynomial_damping,
        "tendon": m.tendon_stiffnesspoly.any(axis=1) | m.tendon_dampingpoly.any(axis=1),
    }
    for kind, applies in has_polynomial.items():
        yield Rule(
            f"{kind}-polynomial",
            kind,
            applies,
            "MJX keeps only the linear terms of its stiffness and damping",
            "Remove the other terms, and add their force through qfrc_applied",
        )
    yield Rule(
        "ellipsoid-fluid",
        "geom",
        (m.geom_fluid[:, 0] > 0) & has_fluid(m),
        "MJX uses the inertia-box fluid model in place of the ellipsoid one",
        "Remove its fluidshape",
    )


def constraint_rules(m: mujoco.MjModel, pairs: GeomPairs) -> Iterator[Rule]:
    """Yields the rules about equalities, limits and contacts."""
    is_connect_or_weld = is_one_of(m.eq_type, mujoco.mjtEq.mjEQ_CONNECT, mujoco.mjtEq.mjEQ_WELD)
    yield Rule(
        "equality-bias",
        "equality",
        is_connect_or_weld & (not is_disabled(m, "equality")),
        "MJX leaves out the centripetal term of a connect or weld, so it drifts more at speed",
        "If it closes no loop, replace it with nested bodies. Otherwise, a stiffer solref lessens "
        "the drift",
    )

    is_ball = is_one_of(m.jnt_type, mujoco.mjtJoint.mjJNT_BALL)
    yield _margin_rule("joint", m.jnt_limited & ~is_ball, m.jnt_range, m.jnt_margin)
    yield _margin_rule("tendon", m.tendon_limited, m.tendon_range, m.tendon_margin)

    yield Rule(
        "surface-velocity",
        "geom",
        pairs.touching(m) & m.geom_surfacevel.any(axis=1),
        "MJX ignores its surfacevel",
        "Remove it, and move the geom with a joint",
    )
    has_adhesion = pairs.active and (m.geom_adhesion.any() or m.pair_adhesion.any())
    yield Rule(
        "adhesion",
        "contact",
        has_adhesion and _is_adhesive(m, pairs),
        "MJX ignores adhesion",
        f"Set it to 0 {ON_GEOMS_OR_PAIR}, and apply the force through xfrc_applied",
    )
    margins = pairs.summed(m.pair_margin, m.geom_margin)
    yield Rule(
        "box-margin",
        "contact",
        pairs.between("box", "plane box") & (margins > 0) & pairs.active,
        "MJX misses contacts within the margin of a box against a plane or another box",
        f"Replace the box with spheres, or set the margin to 0 {ON_GEOMS_OR_PAIR}",
    )
    yield from _solref_rules(m, pairs)


def tendon_rules(m: mujoco.MjModel) -> Iterator[Rule]:
    """Yields the rules about the paths of tendons."""
    # A spool is the third kind of wrapped geom. It has no side site: its `wrap_prm` is an angle.
    can_have_side = is_one_of(
        m.wrap_type, mujoco.mjtWrap.mjWRAP_SPHERE, mujoco.mjtWrap.mjWRAP_CYLINDER
    )
    wraps = np.flatnonzero(can_have_side & (m.wrap_prm >= 0))
    if wraps.size:
        wraps = wraps[_mistakes_inside(m, m.wrap_prm[wraps].astype(int), m.wrap_objid[wraps])]
    yield Rule(
        "side-site",
        "tendon",
        np.isin(np.arange(m.ntendon), wrap_tendons(m)[wraps]),
        "a side site is in another body than its geom, and MJX mistakes whether it is inside",
        "Move the side site into the geom's body",
    )


def _mistakes_inside(m: mujoco.MjModel, sites: np.ndarray, geoms: np.ndarray) -> np.ndarray:
    """Whether MJX and C disagree at `qpos0` on each site being within its geom's radius."""
    d = mujoco.MjData(m)
    mujoco.mj_kinematics(m, d)
    radii = m.geom_size[geoms, 0]
    in_c = np.linalg.norm(d.site_xpos[sites] - d.geom_xpos[geoms], axis=1) < radii
    # MJX compares positions in the frames of the two bodies, as if those were one frame.
    in_mjx = np.linalg.norm(m.site_pos[sites] - m.geom_pos[geoms], axis=1) < radii
    return in_c != in_mjx


def _is_adhesive(m: mujoco.MjModel, pairs: GeomPairs) -> np.ndarray:
    """Whether each pair's contacts have adhesion in C."""
    first, second = pairs.by_priority(m, m.geom_adhesion != 0)
    return pairs.setting(m.pair_adhesion != 0, first | second)


def _misreads_a_budget(m: mujoco.MjModel) -> bool:
    """Whether MJX, which takes a numeric's id for its address, gets another value."""
    return any(
        budget is not None and mjx_private.budget(m, name) != int(budget)
        for name, budget in contact_budgets(m).items()
    )


def _margin_rule(kind: str, is_limited: np.ndarray, ranges: np.ndarray, margin: np.ndarray) -> Rule:
    return Rule(
        f"{kind}-margin",
        kind,
        is_limited & (2 * margin > ranges[:, 1] - ranges[:, 0]),
        "both of its limits can be active at once, and MJX applies only the nearer one",
        "Make its margin less than half its range",
    )


def _solref_rules(m: mujoco.MjModel, pairs: GeomPairs) -> Iterator[Rule]:
    """Yields the rules about a `solref` that is in use and has one positive number out of two."""
    joint_limit = _is_mixed(m.jnt_solref) & m.jnt_limited
    joint_friction = _joints_with(m, _is_mixed(m.dof_solref) & (m.dof_frictionloss > 0))
    tendon_limit = _is_mixed(m.tendon_solref_lim) & m.tendon_limited
    tendon_friction = _is_mixed(m.tendon_solref_fri) & (m.tendon_frictionloss > 0)
    has_mixed_solref = {
        "joint": joint_limit | joint_friction,
        "tendon": tendon_limit | tendon_friction,
        "equality": _is_mixed(m.eq_solref),
        "geom": _gives_contacts_a_mixed_solref(m, pairs),
        "pair": _is_mixed(m.pair_solref) | _is_mixed(m.pair_solreffriction),
    }
    for kind, applies in has_mixed_solref.items():
        yield Rule(
            f"{kind}-solref",
            kind,
            applies,
            "its solref mixes the two formats, so C replaces it with the default, but MJX uses it",
            "Make both numbers positive, or neither",
        )


def _gives_contacts_a_mixed_solref(m: mujoco.MjModel, pairs: GeomPairs) -> np.ndarray:
    """For each geom, whether its `solref` mixes the formats, and a contact's then does too."""
    is_mixed = _is_mixed(m.geom_solref)
    pairs = pairs.involving(is_mixed)
    first, second = pairs.by_priority(m, m.geom_solref)
    # This is solmix="average", which "series" falls back to if a solref mixes the formats.
    both_are_standard = (first[:, :1] > 0) & (second[:, :1] > 0)
    solref = np.where(both_are_standard, (first + second) / 2, np.minimum(first, second))
    at_fault = pairs.geoms[pairs.has_priority(m) & _is_mixed(solref)[:, None]]
    return is_mixed & np.isin(np.arange(m.ngeom), at_fault)


def _is_mixed(solref: np.ndarray) -> np.ndarray:
    return (solref[:, 0] > 0) != (solref[:, 1] > 0)


def _joints_with(m: mujoco.MjModel, dof_is_marked: np.ndarray) -> np.ndarray:
    """For each joint, whether one of its degrees of freedom is marked."""
    return np.isin(np.arange(m.njnt), m.dof_jntid[dof_is_marked])
