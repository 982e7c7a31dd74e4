"""Checks for ranges in the wrong unit, limits that have no effect, and a start beyond a limit."""

from collections.abc import Iterator

import numpy as np

from mjxutils._src.compat import model_fields
from mjxutils._src.model.addresses import BALL, FREE, HINGE, SLIDE
from mjxutils._src.model.element_types import is_disabled
from mjxutils.mjcf.doctor.actuators import is_on_joint
from mjxutils.mjcf.doctor.context import Context, warning
from mjxutils.types import Finding

_FULL_TURN = 6.3  # 2π, rounded up
_TYPICAL_DEGREES = (15, 360)
_MAX_CONTROL_RATIO = 20  # a range in degrees is 57 times one in radians
_MIN_JOINT_BOUND = 0.25  # rad; a joint with a smaller range may well have a much wider control
_LIMIT_TOLERANCE = 1e-3  # rad or m


def check_range_units(context: Context) -> Iterator[Finding]:
    """Reports joint ranges that look like radians but are read as degrees, and the reverse."""
    if context.spec is None:  # a compiled model no longer has the numbers as they were written
        return
    joints = [
        joint
        for joint in context.spec.joints
        if int(joint.type) in (HINGE, BALL) and joint.range.any()
    ]
    all_are_small = all(np.abs(joint.range).max() < _FULL_TURN for joint in joints)
    use_degrees = "Write the range in degrees"
    if all_are_small:  # otherwise, angle="radian" would break the ranges that are right
        use_degrees += ', or add <compiler angle="radian"/> if all angles in the file are radians'
    for joint in joints:
        element = context.describe("joint", joint.id)
        low, high = joint.range
        bound = np.abs(joint.range).max()
        is_whole = not (joint.range % 1).any()
        looks_like_radians = bound < _FULL_TURN and (all_are_small or not is_whole)
        looks_like_degrees = is_whole and _TYPICAL_DEGREES[0] <= bound <= _TYPICAL_DEGREES[1]
        if joint.compiler.degree and looks_like_radians:
            yield warning(
                "radians-as-degrees",
                element,
                f"its range of {low:g} to {high:g} looks like radians, but is read as degrees",
                use_degrees,
            )
        elif not joint.compiler.degree and looks_like_degrees:
            yield warning(
                "degrees-as-radians",
                element,
                f"its range of {low:g} to {high:g} looks like degrees, but is read as radians",
                "Write the range in radians",
            )


def check_control_units(context: Context) -> Iterator[Finding]:
    """Reports position servos whose `ctrlrange` is far wider than their hinge's range."""
    m = context.m
    targets = m.actuator_trnid[:, 0]
    limited_hinges = np.flatnonzero((m.jnt_type == HINGE) & m.jnt_limited)
    is_on_hinge = is_on_joint(m) & np.isin(targets, limited_hinges)
    is_position_servo = (
        (m.actuator_biasprm[:, 1] == -m.actuator_gainprm[:, 0])
        & (m.actuator_actnum == 0)
        & (model_fields.control_counts(m) == 1)
    )
    for i in np.flatnonzero(is_on_hinge & is_position_servo):
        gear = model_fields.actuator_gears(m)[i, 0]
        joint_bound = np.abs(m.jnt_range[targets[i]] * gear).max()
        control_bound = np.abs(m.actuator_ctrlrange[model_fields.first_controls(m)[i]]).max()
        is_far_wider = _MAX_CONTROL_RATIO * joint_bound < control_bound < np.inf
        if is_far_wider and joint_bound > _MIN_JOINT_BOUND:
            yield warning(
                "degrees-as-radians",
                context.describe("actuator", i),
                "its ctrlrange looks like degrees, but a control is always in radians",
                'Write it in radians, or replace it with inheritrange="1"',
            )


def check_inactive_limits(context: Context) -> Iterator[Finding]:
    """Reports ranges that are given, but not enforced."""
    m = context.m
    actuator_of_control = np.repeat(
        np.arange(model_fields.count_actuators(m)), model_fields.control_counts(m)
    )
    # The kind of element, the element of each row, the prefix in MJCF, the flags and the ranges.
    tables = (
        ("joint", np.arange(m.njnt), "", m.jnt_limited, m.jnt_range),
        ("joint", np.arange(m.njnt), "actuatorfrc", m.jnt_actfrclimited, m.jnt_actfrcrange),
        ("tendon", np.arange(m.ntendon), "", m.tendon_limited, m.tendon_range),
        ("actuator", actuator_of_control, "ctrl", m.actuator_ctrllimited, m.actuator_ctrlrange),
        (
            "actuator",
            np.arange(model_fields.count_actuators(m)),
            "force",
            m.actuator_forcelimited,
            m.actuator_forcerange,
        ),
    )
    for kind, ids, prefix, is_limited, ranges in tables:
        has_range = np.isfinite(ranges).all(axis=1) & ranges.any(axis=1)
        is_inactive = has_range & (is_limited == 0)
        if kind == "joint":
            is_inactive &= m.jnt_type != FREE
        for row in np.flatnonzero(is_inactive):
            if ranges[row, 0] < ranges[row, 1]:
                cause = f"{prefix}limited is false"
                fix = f'Set {prefix}limited="true"'
            else:
                cause = "it is reversed or empty"
                fix = f'Make the first bound less than the second, and set {prefix}limited="true"'
            problem = f"its {prefix}range has no effect, since {cause}"
            yield warning("limit-off", context.describe(kind, ids[row]), problem, fix)

    has_limits = m.jnt_limited.any() or m.tendon_limited.any()
    for flag in ("limit", "constraint"):
        if has_limits and is_disabled(m, flag):
            problem = f"no limit is enforced, since the flag {flag} is disabled"
            yield warning("limit-off", "the model", problem, "Enable the flag")


def check_start_pose(context: Context) -> Iterator[Finding]:
    """Reports hinges and slides that start outside their ranges."""
    m = context.m
    position = context.make_data().qpos[m.jnt_qposadr]
    excess = np.maximum(m.jnt_range[:, 0] - position, position - m.jnt_range[:, 1])
    is_limited_scalar = np.isin(m.jnt_type, (HINGE, SLIDE)) & m.jnt_limited.astype(bool)
    for i in np.flatnonzero(is_limited_scalar & (excess > _LIMIT_TOLERANCE)):
        yield warning(
            "starts-beyond-limit",
            context.describe("joint", i),
            f"at {context.pose_name} it is {excess[i]:.3g} outside its range, so the limit "
            "pushes it back at once",
            "Start from a keyframe within the range, or widen the range",
        )
