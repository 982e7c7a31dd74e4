"""Checks for actuators that cannot move their joint, or cannot hold it against gravity."""

import itertools
from collections.abc import Callable, Iterator

import mujoco
import numpy as np

from mjxutils._src.compat import model_fields
from mjxutils._src.model.addresses import HINGE, SLIDE
from mjxutils._src.model.element_types import (
    JOINT_TRANSMISSIONS,
    SITE_TRANSMISSION,
    TENDON_TRANSMISSION,
    is_disabled,
    is_one_of,
)
from mjxutils.mjcf.doctor.context import Context, error, warning
from mjxutils.types import Finding

_NUM_POSES = 64
_FORCE_TOLERANCE = 1e-6
_MAX_SAG = {HINGE: 0.5, SLIDE: 0.1}
_LENGTH_UNIT = {HINGE: "rad", SLIDE: "m"}
_FORCE_UNIT = {HINGE: "N m", SLIDE: "N"}
_FORCE_LIMITS = ("ctrlrange", "forcerange", "actuatorfrcrange")
_HUGE_GEAR_FACTOR = 1e9


def check_powerless(context: Context) -> Iterator[Finding]:
    """Reports actuators whose control has no effect at all."""
    m = context.m
    if model_fields.count_actuators(m) and is_disabled(m, "actuation"):
        yield warning("actuator-off", "the model", "the flag actuation is disabled", "Enable it")

    bias = affine_bias(m)
    has_bias = bias.any(axis=1)
    has_no_gain = is_linear(m) & (m.actuator_gainprm[:, 0] == 0)
    for i in np.flatnonzero(has_no_gain & has_bias):
        problem = "its gain is zero, so it is a passive spring or damper"
        yield warning("actuator-off", context.describe("actuator", i), problem, "Set kp or gainprm")

    # A hinge or a slide uses only the first entry of the gear, and adhesion uses none.
    gears = model_fields.actuator_gears(m)
    targets = m.actuator_trnid[:, 0]
    has_gear = np.where(is_on_scalar_joint(m), gears[:, 0] != 0, gears.any(axis=1))
    is_adhesion = is_one_of(m.actuator_trntype, mujoco.mjtTrn.mjTRN_BODY)

    has_no_refsite = (m.actuator_trntype == SITE_TRANSMISSION) & (m.actuator_trnid[:, 1] < 0)
    fixed_sites = np.flatnonzero(~context.body_can_move[m.site_bodyid])
    faults = (
        (~has_gear & ~is_adhesion, "its gear is zero on every axis that can move", "Set its gear"),
        (
            has_no_gain & ~has_bias,
            "its gain is zero, so the control does nothing",
            "Set kp (kv for a velocity servo), or gainprm",
        ),
        (
            has_no_refsite & np.isin(targets, fixed_sites),
            "no joint moves its site",
            "Put the site on a moving body",
        ),
        (
            has_no_refsite & (bias[:, 1] != 0),
            "a servo on a site has no position to measure",
            "Give it a refsite",
        ),
    )
    for applies, problem, fix in faults:
        for i in np.flatnonzero(applies):
            yield error("actuator-powerless", context.describe("actuator", i), problem, fix)


def check_against_friction(context: Context) -> Iterator[Finding]:
    """Reports joints and tendons whose friction loss exceeds all that their actuators can give."""
    m = context.m
    has_gear = model_fields.actuator_gears(m).any(axis=1)
    are_linear = is_linear(m)
    for kind, drives_kind, frictions in (
        ("joint", is_on_joint(m), m.dof_frictionloss[m.jnt_dofadr]),
        ("tendon", m.actuator_trntype == TENDON_TRANSMISSION, m.tendon_frictionloss),
    ):
        for target in np.flatnonzero(frictions).tolist():
            actuators = np.flatnonzero(drives_kind & (m.actuator_trnid[:, 0] == target) & has_gear)
            if are_linear[actuators].all():
                yield from _check_moving(context, kind, target, actuators, frictions[target])


def _check_moving(
    context: Context, kind: str, target: int, actuators: np.ndarray, friction: float
) -> Iterator[Finding]:
    """Compares the actuators of one joint or tendon with its friction loss."""
    m = context.m
    gear_norms = np.linalg.norm(model_fields.actuator_gears(m)[actuators], axis=1)

    def max_force(lifted: tuple[str, ...] = ()) -> float:
        total = np.abs(_geared_ranges(m, actuators, gear_norms, lifted)).max(axis=1).sum()
        return min(total, np.abs(_total_force_range(m, kind, target, lifted)).max())

    if 0 < max_force() <= friction:
        problem = (
            f"its actuators give at most {max_force():.3g}, and its friction loss is {friction:.3g}"
        )
        fix = _how_to_strengthen(m, actuators, lambda lifted: max_force(lifted) > friction)
        yield error("cannot-move", context.describe(kind, target), problem, fix)


def check_against_gravity(context: Context) -> Iterator[Finding]:
    """Reports hinges and slides that their actuators cannot hold up in some pose."""
    m = context.m
    gears = model_fields.actuator_gears(m)[:, 0]
    drives_a_joint = is_on_scalar_joint(m) & (gears != 0)
    if not drives_a_joint.any():
        return
    are_linear = is_linear(m)
    gravity_forces = _sample_gravity_forces(context)
    for joint in np.unique(m.actuator_trnid[drives_a_joint, 0]):
        actuators = np.flatnonzero(drives_a_joint & (m.actuator_trnid[:, 0] == joint))
        if are_linear[actuators].all():
            needed = gravity_forces[:, m.jnt_dofadr[joint]]
            yield from _check_holding(context, joint, actuators, needed)


def _check_holding(
    context: Context, joint: int, actuators: np.ndarray, needed: np.ndarray
) -> Iterator[Finding]:
    """Compares one joint's actuators with the forces that are needed in the sampled poses."""
    m = context.m
    element = context.describe("joint", joint)
    joint_type = m.jnt_type[joint]
    friction = m.dof_frictionloss[m.jnt_dofadr[joint]]
    gears = model_fields.actuator_gears(m)[actuators, 0]

    def available(lifted: tuple[str, ...] = ()) -> np.ndarray:
        total = _geared_ranges(m, actuators, gears, lifted).sum(axis=0)
        return total.clip(*_total_force_range(m, "joint", joint, lifted))

    def shortfall(lifted: tuple[str, ...] = ()) -> np.ndarray:
        low, high = available(lifted)
        return np.maximum(low - needed, needed - high) - friction - _FORCE_TOLERANCE

    if shortfall().max() > 0 and not m.jnt_stiffness[joint]:
        low, high = available()
        problem = (
            f"with nothing else to carry the weight, one pose needs "
            f"{needed[shortfall().argmax()]:.3g} {_FORCE_UNIT[joint_type]}, but its actuators give "
            f"{low:.3g} to {high:.3g}"
        )
        fix = _how_to_strengthen(m, actuators, lambda lifted: shortfall(lifted).max() <= 0)
        yield warning("cannot-hold", element, problem, fix)
        return

    servo_gains = -affine_bias(m, actuators)[:, 1]
    stiffness = m.jnt_stiffness[joint] + servo_gains @ gears**2
    heaviest = np.abs(needed).max()
    sags = stiffness > 0 and heaviest - friction > stiffness * _MAX_SAG[joint_type]
    if servo_gains.any() and sags:
        sag = f"{heaviest / stiffness:.2g} {_LENGTH_UNIT[joint_type]}"
        problem = f"its servo is so soft that it sags by up to {sag}"
        yield warning("servo-sags", element, problem, "Raise kp, or add gravcomp to the bodies")


def _how_to_strengthen(
    m: mujoco.MjModel, actuators: np.ndarray, suffices: Callable[[tuple[str, ...]], bool]
) -> str:
    """Names the fewest limits that must be widened, given a test of lifting some of them."""
    subsets = (each for size in (1, 2) for each in itertools.combinations(_FORCE_LIMITS, size))
    limits = next(filter(suffices, subsets), _FORCE_LIMITS)
    fix = f"Widen the {' and the '.join(limits)}"
    # A servo's gear also scales its target, so raising it would move the joint elsewhere.
    are_motors = not affine_bias(m, actuators).any()
    return f"{fix}, or raise the gear" if are_motors and suffices(("gear",)) else fix


def _sample_gravity_forces(context: Context) -> np.ndarray:
    """Returns the joint forces `(poses, nv)` that hold the model still against gravity.

    The first pose is the start pose. In the others, each driven joint is anywhere in its range.
    """
    m = context.m
    joints = np.unique(m.actuator_trnid[is_on_scalar_joint(m), 0])
    ranges = m.jnt_range[joints]
    is_limited = m.jnt_limited[joints].astype(bool) & np.isfinite(ranges).all(axis=1)
    low, high = np.where(is_limited[:, None], ranges, [-np.pi, np.pi]).T

    rng = np.random.default_rng(0)
    d = context.make_data()
    d.qvel = 0
    forces = []
    for _ in range(_NUM_POSES):
        mujoco.mj_fwdKinematics(m, d)
        mujoco.mj_fwdVelocity(m, d)
        forces.append(d.qfrc_bias - d.qfrc_gravcomp)
        d.qpos[m.jnt_qposadr[joints]] = rng.uniform(low, high)
    return np.array(forces)


def is_on_joint(m: mujoco.MjModel) -> np.ndarray:
    """For each actuator, whether it drives a joint."""
    return np.isin(m.actuator_trntype, JOINT_TRANSMISSIONS)


def is_on_scalar_joint(m: mujoco.MjModel) -> np.ndarray:
    """For each actuator, whether it drives a hinge or a slide."""
    scalar_joints = np.flatnonzero(np.isin(m.jnt_type, (HINGE, SLIDE)))
    return is_on_joint(m) & np.isin(m.actuator_trnid[:, 0], scalar_joints)


def is_linear(m: mujoco.MjModel) -> np.ndarray:
    """For each actuator, whether its steady-state force is `gain * ctrl` plus an affine bias."""
    dyn = mujoco.mjtDyn
    return (
        is_one_of(m.actuator_gaintype, mujoco.mjtGain.mjGAIN_FIXED)
        & is_one_of(m.actuator_biastype, mujoco.mjtBias.mjBIAS_NONE, mujoco.mjtBias.mjBIAS_AFFINE)
        & is_one_of(m.actuator_dyntype, dyn.mjDYN_NONE, dyn.mjDYN_FILTER, dyn.mjDYN_FILTEREXACT)
        & (m.actuator_plugin < 0)
    )


def affine_bias(m: mujoco.MjModel, actuators: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Returns each actuator's constant, length and velocity terms, or zeros if it has none."""
    is_affine = m.actuator_biastype[actuators] == int(mujoco.mjtBias.mjBIAS_AFFINE)
    return np.where(is_affine[:, None], m.actuator_biasprm[actuators, :3], 0)


def _geared_ranges(
    m: mujoco.MjModel, actuators: np.ndarray, gears: np.ndarray, lifted: tuple[str, ...]
) -> np.ndarray:
    """Returns the lowest and highest force `(n, 2)` of linear actuators, after their gears.

    `lifted` names the attributes to treat as no obstacle: limits, or the gear.
    """
    controls = model_fields.first_controls(m)[actuators]
    gains = m.actuator_gainprm[actuators, 0]
    ranges = np.tile([-np.inf, np.inf], (len(actuators), 1))
    if "ctrlrange" not in lifted:
        # A servo's force grows with its error, so the range of its control does not bound it.
        is_motor = (gains != 0) & ~affine_bias(m, actuators).any(axis=1)
        rows = is_motor & m.actuator_ctrllimited[controls].astype(bool)
        ranges[rows] = np.sort(gains[rows, None] * m.actuator_ctrlrange[controls[rows]])
    if "forcerange" not in lifted:
        rows = m.actuator_forcelimited[actuators].astype(bool)
        limits = m.actuator_forcerange[actuators[rows]]
        ranges[rows] = ranges[rows].clip(limits[:, :1], limits[:, 1:])
    if "gear" in lifted:
        gears = gears * _HUGE_GEAR_FACTOR
    return np.sort(gears[:, None] * ranges)  # sorted, because a negative gear swaps the ends


def _total_force_range(
    m: mujoco.MjModel, kind: str, target: int, lifted: tuple[str, ...]
) -> np.ndarray:
    """Returns the limits on the sum of the actuators' forces on a joint."""
    if kind == "joint" and m.jnt_actfrclimited[target] and "actuatorfrcrange" not in lifted:
        return m.jnt_actfrcrange[target]
    return np.array([-np.inf, np.inf])
