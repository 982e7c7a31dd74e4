"""Adds motors and servos to a spec. Its default classes have no say in them."""

import enum
from collections.abc import Sequence
from typing import Any, TypeAlias

import mujoco
import numpy as np

from mjxutils._src.model.addresses import BALL, FREE, HINGE, dof_width
from mjxutils._src.validation import check_choice, check_not_negative, check_positive, check_values
from mjxutils.mjcf.specs import copy_settings, find, is_joint_limited

Gear: TypeAlias = float | Sequence[float]


class TransmissionType(enum.StrEnum):
    """What an actuator pushes on."""

    JOINT = "joint"
    TENDON = "tendon"
    SITE = "site"


def create_motor_actuator(
    spec: mujoco.MjSpec,
    joint_name: str,
    *,
    effort_limit: float,
    gear: Gear = 1.0,
    armature: float | None = None,
    frictionloss: float | None = None,
    transmission: TransmissionType | str = TransmissionType.JOINT,
) -> mujoco.MjsActuator:
    """Adds a motor, named after its target. Control and force are within ±`effort_limit`.

    The limit comes before the gear, so the target gets `gear` times as much. A site, ball joint or
    free joint takes a gear with an entry for each axis; one number means the first. `armature` and
    `frictionloss` are written to the joint or tendon, and None keeps what it has.
    """
    check_positive(effort_limit=effort_limit)
    target = _Target(spec, joint_name, transmission, gear)
    actuator = target.add(effort_limit, armature, frictionloss)
    actuator.set_to_motor()
    actuator.ctrllimited, actuator.ctrlrange = True, (-effort_limit, effort_limit)
    return actuator


def create_position_actuator(
    spec: mujoco.MjSpec,
    joint_name: str,
    *,
    stiffness: float,
    damping: float,
    effort_limit: float | None = None,
    gear: Gear = 1.0,
    inheritrange: float = 0.0,
    armature: float | None = None,
    frictionloss: float | None = None,
    transmission: TransmissionType | str = TransmissionType.JOINT,
    refsite: str | None = None,
) -> mujoco.MjsActuator:
    """Adds a servo with the force `stiffness * (ctrl - length) - damping * velocity`.

    The length is `gear` times the position. The setpoint may pass the joint's limits, which keeps
    the full force available there. With `inheritrange` it is held to their range, scaled by that
    factor about its middle. A site's position is measured from a `refsite`. The other arguments
    are those of `create_motor_actuator`.
    """
    check_not_negative(stiffness=stiffness, damping=damping, inheritrange=inheritrange)
    target = _Target(spec, joint_name, transmission, gear)
    if target.joint_type == FREE:
        raise ValueError(f"{target} is free, so it has no length: use a site and a refsite")
    if (refsite is None) == (target.kind == "site"):
        raise ValueError("a position servo takes a refsite on a site, and nowhere else")
    if refsite is not None:
        find(spec, "site", refsite)
    setpoints = target.length_range(inheritrange) if inheritrange else (0, 0)
    actuator = target.add(effort_limit, armature, frictionloss)
    actuator.set_to_position(kp=stiffness, kv=damping)
    actuator.ctrllimited, actuator.ctrlrange = bool(inheritrange), setpoints
    actuator.refsite = refsite or ""
    return actuator


def create_velocity_actuator(
    spec: mujoco.MjSpec,
    joint_name: str,
    *,
    damping: float,
    effort_limit: float | None = None,
    gear: Gear = 1.0,
    armature: float | None = None,
    frictionloss: float | None = None,
    transmission: TransmissionType | str = TransmissionType.JOINT,
) -> mujoco.MjsActuator:
    """Adds a servo with the force `damping * (ctrl - velocity)`. Its setpoint has no limit.

    The other arguments are those of `create_motor_actuator`.
    """
    check_positive(damping=damping)
    target = _Target(spec, joint_name, transmission, gear)
    actuator = target.add(effort_limit, armature, frictionloss)
    actuator.set_to_velocity(kv=damping)
    actuator.ctrllimited = False
    return actuator


class _Target:
    """A joint, tendon or site with its gear. All is checked before the spec is touched."""

    def __init__(self, spec: mujoco.MjSpec, name: str, kind: str, gear: Gear) -> None:
        check_choice("transmission", kind, [each.value for each in TransmissionType])
        self.spec, self.kind, self.element = spec, str(kind), find(spec, str(kind), name)
        self.joint_type = int(self.element.type) if kind == "joint" else None
        if any(actuator.name == name for actuator in spec.actuators):
            raise ValueError(f"an actuator is already named {name!r}: rename or delete it first")
        axes = dof_width(self.element.type) if kind == "joint" else 6 if kind == "site" else 1
        check_values("gear", gear, "finite", np.isfinite)
        if np.ndim(gear) > 1 or np.size(gear) > axes or not np.any(gear):
            raise ValueError(f"{self} takes a gear of up to {axes}, not all zero, and got {gear}")
        self.gear = np.pad(np.ravel(gear).astype(float), (0, 6 - np.size(gear)))

    def __str__(self) -> str:
        return f"{self.kind} {self.element.name!r}"

    def length_range(self, factor: float) -> Any:
        if self.kind == "site" or self.joint_type == BALL:
            raise ValueError(f"inheritrange needs a hinge, a slide or a tendon, not {self}")
        limits = self.element.range
        if not (is_joint_limited(self.element) if self.kind == "joint" else limits[0] < limits[1]):
            raise ValueError(f"inheritrange needs a range, and {self} has no limits")
        if self.joint_type == HINGE and self.element.compiler.degree:
            limits = np.radians(limits)
        return np.sort(self.gear[0] * (limits.mean() + factor * (limits - limits.mean())))

    def add(
        self, effort_limit: float | None, armature: float | None, frictionloss: float | None
    ) -> mujoco.MjsActuator:
        passive = {"armature": armature, "frictionloss": frictionloss}
        passive = {field: value for field, value in passive.items() if value is not None}
        check_not_negative(**passive)
        if passive and self.kind == "site":
            raise ValueError(f"a site has no {' or '.join(passive)}: set it on the joints")
        if armature and self.kind == "tendon" and _wraps_a_geom(self.element):
            raise ValueError(f"{self} wraps a geom, so MuJoCo allows it no armature")
        if effort_limit is not None:
            check_positive(effort_limit=effort_limit)

        for field, value in passive.items():
            setattr(self.element, field, value)
        actuator, blank = self.spec.add_actuator(name=self.element.name), mujoco.MjSpec()
        copy_settings(blank.default.actuator, actuator)
        actuator.trntype = getattr(mujoco.mjtTrn, f"mjTRN_{self.kind.upper()}")
        actuator.target, actuator.gear = self.element.name, self.gear
        actuator.forcelimited = effort_limit is not None
        if effort_limit is not None:
            actuator.forcerange = (-effort_limit, effort_limit)
        return actuator


def _wraps_a_geom(tendon: mujoco.MjsTendon) -> bool:
    return any(isinstance(wrap.target, mujoco.MjsGeom) for wrap in tendon.path)
