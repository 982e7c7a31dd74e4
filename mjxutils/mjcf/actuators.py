"""Adds motors and servos to a spec, independently of its default classes."""

import enum
from collections.abc import Sequence
from typing import TypeAlias

import mujoco
import numpy as np

from mjxutils._src.model.addresses import BALL, FREE, HINGE, dof_width
from mjxutils._src.validation import check_choice, check_not_negative, check_positive, check_values
from mjxutils.mjcf.specs import find_element, is_joint_limited, reset_settings

Gear: TypeAlias = float | Sequence[float]

_GEAR_SIZE = 6


class TransmissionType(enum.StrEnum):
    """The kind of element that an actuator drives. The lowercase strings work as well.

    Attributes:
        JOINT: A joint of any type.
        TENDON: A fixed or spatial tendon.
        SITE: A site, at which the actuator applies a force and a torque.

    Example:
        >>> mxu.mjcf.TransmissionType.TENDON == "tendon"
        True
    """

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
    """Adds a torque or force motor to a spec, like MJCF's `<motor>`.

    The actuator's force is `ctrl`, and its target gets `gear` times that. The spec's default
    classes do not apply to it.

    Args:
        spec: The spec to edit.
        joint_name: The name of the joint, tendon or site to drive. The actuator gets this name.
        effort_limit: The bound on both the control and the force, before the gear (N m or N).
        gear: The gear ratio. A site, a ball joint or a free joint takes one entry for each axis,
            and a single number means the first axis.
        armature: The armature to set on the joint or tendon (kg m² or kg). None keeps its own.
        frictionloss: The friction loss to set on the joint or tendon (N m or N). None keeps its
            own.
        transmission: The kind of element that `joint_name` names.

    Returns:
        The new actuator.

    Raises:
        ValueError: If the target does not exist, if an actuator already has its name, or if an
            argument does not suit it. The spec is then left as it was.

    Example:
        >>> spec = mujoco.MjSpec()
        >>> knee = spec.worldbody.add_body().add_joint(name="knee")
        >>> motor = mxu.mjcf.create_motor_actuator(spec, "knee", effort_limit=40, armature=0.01)
        >>> motor.name, motor.ctrlrange.tolist(), knee.armature
        ('knee', [-40.0, 40.0], 0.01)
    """
    check_positive(effort_limit=effort_limit)
    target = _Target(spec, joint_name, transmission, gear)
    actuator = target.add_actuator(effort_limit, armature, frictionloss)
    actuator.set_to_motor()
    actuator.ctrllimited = True
    actuator.ctrlrange = (-effort_limit, effort_limit)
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
    """Adds a position servo (a PD controller) to a spec, like MJCF's `<position>`.

    Its force is `stiffness * (ctrl - length) - damping * velocity`, where the length is `gear`
    times the target's position. The spec's default classes do not apply to it.

    Args:
        spec: The spec to edit.
        joint_name: The name of the joint, tendon or site to drive. The actuator gets this name.
        stiffness: The proportional gain `kp` (N m/rad or N/m).
        damping: The derivative gain `kv` (N m s/rad or N s/m).
        effort_limit: The bound on the force, before the gear (N m or N). None means no bound.
        gear: The gear ratio. A site or a ball joint takes one entry for each axis, and a single
            number means the first axis.
        inheritrange: With 0, the setpoint may go beyond the target's limits, which keeps the full
            force available at a limit. Otherwise the setpoint is clamped to the target's range,
            scaled by this factor about its middle.
        armature: The armature to set on the joint or tendon (kg m² or kg). None keeps its own.
        frictionloss: The friction loss to set on the joint or tendon (N m or N). None keeps its
            own.
        transmission: The kind of element that `joint_name` names.
        refsite: The site from which the target's position is measured. It is required if the
            target is a site, and not allowed otherwise.

    Returns:
        The new actuator.

    Raises:
        ValueError: If the target does not exist or is a free joint, if an actuator already has
            its name, or if an argument does not suit it. The spec is then left as it was.

    Example:
        >>> spec = mujoco.MjSpec()
        >>> knee = spec.worldbody.add_body().add_joint(name="knee", range=[0, 90])
        >>> servo = mxu.mjcf.create_position_actuator(
        ...     spec, "knee", stiffness=50, damping=2, inheritrange=1
        ... )
        >>> servo.ctrlrange.round(3).tolist()
        [0.0, 1.571]
    """
    check_not_negative(stiffness=stiffness, damping=damping, inheritrange=inheritrange)
    target = _Target(spec, joint_name, transmission, gear)
    if target.joint_type == FREE:
        raise ValueError(f"{target} is free, so it has no length: use a site and a refsite")
    if (refsite is not None) != (target.kind == "site"):
        raise ValueError("a position servo needs a refsite if it drives a site, and only then")
    if refsite is not None:
        find_element(spec, "site", refsite)  # raises if there is no such site
    ctrlrange = target.length_range(inheritrange) if inheritrange else np.zeros(2)

    actuator = target.add_actuator(effort_limit, armature, frictionloss)
    actuator.set_to_position(kp=stiffness, kv=damping)
    actuator.ctrllimited = bool(inheritrange)
    actuator.ctrlrange = ctrlrange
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
    """Adds a velocity servo to a spec, like MJCF's `<velocity>`.

    Its force is `damping * (ctrl - velocity)`, and its setpoint has no limit. The spec's default
    classes do not apply to it.

    Args:
        spec: The spec to edit.
        joint_name: The name of the joint, tendon or site to drive. The actuator gets this name.
        damping: The gain `kv` (N m s/rad or N s/m).
        effort_limit: The bound on the force, before the gear (N m or N). None means no bound.
        gear: The gear ratio. A site, a ball joint or a free joint takes one entry for each axis,
            and a single number means the first axis.
        armature: The armature to set on the joint or tendon (kg m² or kg). None keeps its own.
        frictionloss: The friction loss to set on the joint or tendon (N m or N). None keeps its
            own.
        transmission: The kind of element that `joint_name` names.

    Returns:
        The new actuator.

    Raises:
        ValueError: If the target does not exist, if an actuator already has its name, or if an
            argument does not suit it. The spec is then left as it was.

    Example:
        >>> spec = mujoco.MjSpec()
        >>> wheel = spec.worldbody.add_body().add_joint(name="wheel")
        >>> servo = mxu.mjcf.create_velocity_actuator(spec, "wheel", damping=3, effort_limit=10)
        >>> float(servo.gainprm[0]), servo.forcerange.tolist()
        (3.0, [-10.0, 10.0])
    """
    check_positive(damping=damping)
    target = _Target(spec, joint_name, transmission, gear)
    actuator = target.add_actuator(effort_limit, armature, frictionloss)
    actuator.set_to_velocity(kv=damping)
    actuator.ctrllimited = False
    return actuator


class _Target:
    """The joint, tendon or site that a new actuator drives, and its gear.

    Every argument is checked before the spec is changed.
    """

    def __init__(self, spec: mujoco.MjSpec, name: str, kind: str, gear: Gear) -> None:
        check_choice("transmission", kind, [member.value for member in TransmissionType])
        self.spec = spec
        self.kind = str(kind)
        self.element = find_element(spec, self.kind, name)
        self.joint_type = int(self.element.type) if kind == "joint" else None
        if any(actuator.name == name for actuator in spec.actuators):
            raise ValueError(f"an actuator is already named {name!r}: rename or delete it first")
        self.gear = self._padded_gear(gear)

    def __str__(self) -> str:
        return f"{self.kind} {self.element.name!r}"

    def _padded_gear(self, gear: Gear) -> np.ndarray:
        if self.kind == "joint":
            num_axes = dof_width(self.element.type)
        elif self.kind == "site":
            num_axes = _GEAR_SIZE
        else:
            num_axes = 1
        check_values("gear", gear, "finite", np.isfinite)
        if np.ndim(gear) > 1 or np.size(gear) > num_axes or not np.any(gear):
            raise ValueError(
                f"{self} takes a gear of up to {num_axes} numbers, not all zero, but got {gear}"
            )
        return np.pad(np.ravel(gear).astype(float), (0, _GEAR_SIZE - np.size(gear)))

    def length_range(self, factor: float) -> np.ndarray:
        """Returns the target's range as actuator lengths, scaled by a factor about its middle."""
        if self.kind == "site" or self.joint_type == BALL:
            raise ValueError(f"inheritrange needs a hinge, a slide or a tendon, not {self}")
        limits = self.element.range
        if self.kind == "joint":
            is_limited = is_joint_limited(self.element)
        else:
            is_limited = limits[0] < limits[1]
        if not is_limited:
            raise ValueError(f"inheritrange needs a range, and {self} has no limits")
        if self.joint_type == HINGE and self.element.compiler.degree:
            limits = np.radians(limits)
        middle = limits.mean()
        # A negative gear swaps the two ends.
        return np.sort(self.gear[0] * (middle + factor * (limits - middle)))

    def add_actuator(
        self, effort_limit: float | None, armature: float | None, frictionloss: float | None
    ) -> mujoco.MjsActuator:
        """Adds an actuator with MuJoCo's built-in defaults, whose gains the caller sets."""
        given = {"armature": armature, "frictionloss": frictionloss}
        target_settings = {field: value for field, value in given.items() if value is not None}
        check_not_negative(**target_settings)
        if target_settings and self.kind == "site":
            raise ValueError(f"a site has no {' or '.join(target_settings)}: set it on the joints")
        if armature and self.kind == "tendon" and _wraps_a_geom(self.element):
            raise ValueError(f"{self} wraps a geom, so MuJoCo does not allow it to have armature")
        if effort_limit is not None:
            check_positive(effort_limit=effort_limit)

        for field, value in target_settings.items():
            setattr(self.element, field, value)
        actuator = self.spec.add_actuator(name=self.element.name)
        reset_settings(actuator, "actuator")
        actuator.trntype = getattr(mujoco.mjtTrn, f"mjTRN_{self.kind.upper()}")
        actuator.target = self.element.name
        actuator.gear = self.gear
        actuator.forcelimited = effort_limit is not None
        if effort_limit is not None:
            actuator.forcerange = (-effort_limit, effort_limit)
        return actuator


def _wraps_a_geom(tendon: mujoco.MjsTendon) -> bool:
    return any(isinstance(wrap.target, mujoco.MjsGeom) for wrap in tendon.path)
