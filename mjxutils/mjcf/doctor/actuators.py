"""Checks for actuators that cannot move their joint, or cannot hold it against gravity."""

from collections.abc import Iterator

import mujoco
import numpy as np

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
_MAKE_STRONGER = "Raise the gear, ctrlrange or forcerange"


def check_powerless(context: Context) -> Iterator[Finding]:
    """Reports actuators whose control has no effect at all."""
    m = context.m
    if m.nactuator and is_disabled(m, "actuation"):
        yield warning("actuator-off", "the model", "the flag actuation is disabled", "Enable it")

    bias = _affine_bias(m)
    has_bias = bias.any(axis=1)
    has_no_gain = _is_linear(m) & (m.actuator_gainprm[:, 0] == 0)
    for i in np.flatnonzero(has_no_gain & has_bias):
        problem = "its gain is zero, so it is a passive spring or damper"
        yield warning("actuator-off", context.describe("actuator", i), problem, "Set kp or gainprm")

    # A hinge or a slide uses only the first entry of the gear, and adhesion uses none.
    gears = m.actuator_gear[m.actuator_outadr]
    targets = m.actuator_trnid[:, 0]
    is_on_scalar_joint = _is_on_joint(m) & np.isin(targets, _scalar_joints(m))
    has_gear = np.where(is_on_scalar_joint, gears[:, 0] != 0, gears.any(axis=1))
    is_adhesion = is_one_of(m.actuator_trntype, mujoco.mjtTrn.mjTRN_BODY)

    has_no_refsite = (m.actuator_trntype == SITE_TRANSMISSION) & (m.actuator_trnid[:, 1] < 0)
    fixed_sites = np.flatnonzero(~context.body_can_move[m.site_bodyid])
    faults = (
        (~has_gear & ~is_adhesion, "its gear is zero on every axis that can move", "Set its gear"),
        (
            has_no_gain & ~has_bias,
            "its gain is zero, so the control does nothing",
            "Set kp, kv or gainprm",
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
    gear_norms = np.linalg.norm(m.actuator_gear[m.actuator_outadr], axis=1)
    is_linear = _is_linear(m)
    for kind, drives_kind, frictions in (
        ("joint", _is_on_joint(m), m.dof_frictionloss[m.jnt_dofadr]),
        ("tendon", m.actuator_trntype == TENDON_TRANSMISSION, m.tendon_frictionloss),
    ):
        for target in np.flatnonzero(frictions):
            drives_target = drives_kind & (m.actuator_trnid[:, 0] == target) & (gear_norms > 0)
            actuators = np.flatnonzero(drives_target)
            max_force = sum(gear_norms[i] * np.abs(_force_range(m, i)).max() for i in actuators)
            if kind == "joint" and m.jnt_actfrclimited[target]:
                max_force = min(max_force, np.abs(m.jnt_actfrcrange[target]).max())
            if is_linear[actuators].all() and 0 < max_force <= frictions[target]:
                problem = (
                    f"its actuators give at most {max_force:.3g}, and its friction loss is "
                    f"{frictions[target]:.3g}"
                )
                yield error("cannot-move", context.describe(kind, target), problem, _MAKE_STRONGER)


def check_against_gravity(context: Context) -> Iterator[Finding]:
    """Reports hinges and slides that their actuators cannot hold up in some pose."""
    m = context.m
    gears = m.actuator_gear[m.actuator_outadr, 0]
    drives_a_joint = _is_on_joint(m) & (gears != 0)
    is_linear = _is_linear(m)
    gravity_forces = _sample_gravity_forces(context)
    for joint in _scalar_joints(m):
        actuators = np.flatnonzero(drives_a_joint & (m.actuator_trnid[:, 0] == joint))
        if actuators.size and is_linear[actuators].all():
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
    gears = m.actuator_gear[m.actuator_outadr[actuators], 0]

    ranges = [gear * _force_range(m, i) for gear, i in zip(gears, actuators, strict=True)]
    available = np.sort(ranges).sum(axis=0)  # sorted, because a negative gear swaps the ends
    if m.jnt_actfrclimited[joint]:
        available = available.clip(*m.jnt_actfrcrange[joint])
    low, high = available
    shortfall = np.maximum(low - needed, needed - high) - friction
    if shortfall.max() > _FORCE_TOLERANCE and not m.jnt_stiffness[joint]:
        problem = (
            f"with nothing else to carry the weight, one pose needs "
            f"{needed[shortfall.argmax()]:.3g} {_FORCE_UNIT[joint_type]}, but its actuators give "
            f"{low:.3g} to {high:.3g}"
        )
        yield warning("cannot-hold", element, problem, _MAKE_STRONGER)
        return

    servo_gains = -_affine_bias(m)[actuators, 1]
    stiffness = m.jnt_stiffness[joint] + servo_gains @ gears**2
    heaviest = np.abs(needed).max()
    sags = stiffness > 0 and heaviest - friction > stiffness * _MAX_SAG[joint_type]
    if servo_gains.any() and sags:
        sag = f"{heaviest / stiffness:.2g} {_LENGTH_UNIT[joint_type]}"
        problem = f"its servo is so soft that it sags by up to {sag}"
        yield warning("servo-sags", element, problem, "Raise kp, or add gravcomp to the bodies")


def _sample_gravity_forces(context: Context) -> np.ndarray:
    """Returns the joint forces `(poses, nv)` that hold the model still against gravity.

    The first pose is the start pose. In the others, each driven joint is anywhere in its range.
    """
    m = context.m
    joints = np.intersect1d(m.actuator_trnid[_is_on_joint(m), 0], _scalar_joints(m))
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


def _scalar_joints(m: mujoco.MjModel) -> np.ndarray:
    """Returns the ids of the hinges and slides."""
    return np.flatnonzero(np.isin(m.jnt_type, (HINGE, SLIDE)))


def _is_on_joint(m: mujoco.MjModel) -> np.ndarray:
    return np.isin(m.actuator_trntype, JOINT_TRANSMISSIONS)


def _is_linear(m: mujoco.MjModel) -> np.ndarray:
    """For each actuator, whether its steady-state force is `gain * ctrl` plus an affine bias."""
    dyn = mujoco.mjtDyn
    return (
        is_one_of(m.actuator_gaintype, mujoco.mjtGain.mjGAIN_FIXED)
        & is_one_of(m.actuator_biastype, mujoco.mjtBias.mjBIAS_NONE, mujoco.mjtBias.mjBIAS_AFFINE)
        & is_one_of(m.actuator_dyntype, dyn.mjDYN_NONE, dyn.mjDYN_FILTER, dyn.mjDYN_FILTEREXACT)
        & (m.actuator_plugin < 0)
    )


def _affine_bias(m: mujoco.MjModel) -> np.ndarray:
    """Returns each actuator's constant, length and velocity terms, or zeros if it has none."""
    is_affine = is_one_of(m.actuator_biastype, mujoco.mjtBias.mjBIAS_AFFINE)
    return np.where(is_affine[:, None], m.actuator_biasprm[:, :3], 0)


def _force_range(m: mujoco.MjModel, actuator: np.integer) -> np.ndarray:
    """Returns the lowest and highest force of a linear actuator, before its gear."""
    control = m.actuator_ctrladr[actuator]
    gain = m.actuator_gainprm[actuator, 0]
    force_range = np.array([-np.inf, np.inf])
    # A servo's force grows with its error, so the range of its control does not bound it.
    is_motor = gain != 0 and not _affine_bias(m)[actuator].any()
    if is_motor and m.actuator_ctrllimited[control]:
        force_range = np.sort(gain * m.actuator_ctrlrange[control])
    if m.actuator_forcelimited[actuator]:
        force_range = force_range.clip(*m.actuator_forcerange[actuator])
    return force_range
