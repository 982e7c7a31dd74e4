"""Ranges in the wrong unit, and limits that are off."""

from collections.abc import Iterator

import numpy as np

from mjxutils._src.model.addresses import BALL, FREE, HINGE, SLIDE
from mjxutils._src.model.element_types import JOINT_TRANSMISSIONS, is_disabled
from mjxutils.mjcf.doctor.patient import Patient, warning
from mjxutils.types import Finding


def units(p: Patient) -> Iterator[Finding]:
    turning = [x for x in (p.spec.joints if p.spec else ()) if int(x.type) in (HINGE, BALL)]
    ranged = [joint for joint in turning if joint.range.any()]
    is_all_small = all(np.abs(joint.range).max() < 6.3 for joint in ranged)
    for joint in ranged:
        element, (low, high) = p.name("joint", joint.id), joint.range
        reach, is_round = np.abs(joint.range).max(), not (joint.range % 1).any()
        if joint.compiler.degree and reach < 6.3 and (is_all_small or not is_round):
            yield warning(
                "radians-as-degrees",
                element,
                f"its range of {low:g} to {high:g} looks like radians, and is read as degrees",
                'Add <compiler angle="radian"/>, or write the range in degrees',
            )
        elif not joint.compiler.degree and 15 <= reach <= 360 and is_round:
            yield warning(
                "degrees-as-radians",
                element,
                f"its range of {low:g} to {high:g} looks like degrees, and is read as radians",
                "Write the range in radians",
            )


def setpoints(p: Patient) -> Iterator[Finding]:
    m = p.m
    hinges = np.flatnonzero((m.jnt_type == HINGE) & m.jnt_limited)
    on_hinge = np.isin(m.actuator_trntype, JOINT_TRANSMISSIONS) & np.isin(
        m.actuator_trnid[:, 0], hinges
    )
    is_servo = (m.actuator_biasprm[:, 1] == -m.actuator_gainprm[:, 0]) & (m.actuator_actnum == 0)
    for i in np.flatnonzero(on_hinge & is_servo & (m.actuator_ctrlnum == 1)):
        reach = np.abs(
            m.jnt_range[m.actuator_trnid[i, 0]] * m.actuator_gear[m.actuator_outadr[i], 0]
        )
        if (
            np.inf
            > np.abs(m.actuator_ctrlrange[m.actuator_ctrladr[i]]).max()
            > 20 * reach.max()
            > 5
        ):
            yield warning(
                "degrees-as-radians",
                p.name("actuator", i),
                "its ctrlrange looks like degrees, and a control is always in radians",
                'Write it in radians, or use inheritrange="1"',
            )


def switched_off(p: Patient) -> Iterator[Finding]:
    m = p.m
    inputs = np.repeat(np.arange(m.nactuator), m.actuator_ctrlnum)
    for kind, prefix, ids, quantity in (
        ("joint", "jnt", np.arange(m.njnt), ""),
        ("joint", "jnt", np.arange(m.njnt), "actfrc"),
        ("tendon", "tendon", np.arange(m.ntendon), ""),
        ("actuator", "actuator", inputs, "ctrl"),
        ("actuator", "actuator", np.arange(m.nactuator), "force"),
    ):
        ranges = getattr(m, f"{prefix}_{quantity}range")
        is_off = (getattr(m, f"{prefix}_{quantity}limited") == 0) & np.isfinite(ranges).all(axis=1)
        if kind == "joint":
            is_off &= m.jnt_type != FREE
        quantity = quantity.replace("actfrc", "actuatorfrc")
        for i in np.flatnonzero(is_off & ranges.any(axis=1)):
            is_ordered = ranges[i, 0] < ranges[i, 1]
            cause = f"{quantity}limited is false" if is_ordered else "it is reversed or empty"
            yield warning(
                "limit-off",
                p.name(kind, ids[i]),
                f"its {quantity}range has no effect, since {cause}",
                f'Remove {quantity}limited="false"' if is_ordered else "Put the lower bound first",
            )
    for flag in ("limit", "constraint"):
        if is_disabled(m, flag) and (m.jnt_limited.any() or m.tendon_limited.any()):
            problem = f"no limit acts, since the flag {flag} is disabled"
            yield warning("limit-off", "the model", problem, "Enable the flag")


def start_pose(p: Patient) -> Iterator[Finding]:
    m = p.m
    position = p.start().qpos[m.jnt_qposadr]
    beyond = np.maximum(m.jnt_range[:, 0] - position, position - m.jnt_range[:, 1])
    for i in np.flatnonzero(np.isin(m.jnt_type, (HINGE, SLIDE)) & m.jnt_limited & (beyond > 1e-3)):
        yield warning(
            "starts-beyond-limit",
            p.name("joint", i),
            f"at {p.pose} it is {beyond[i]:.3g} outside its range, so the limit kicks it",
            "Start from a keyframe within the range, or widen the range",
        )
