"""Converts the figures on a motor's data sheet to the parameters of a joint.

These functions are plain arithmetic: Python numbers give Python numbers, ready for an `MjSpec`,
NumPy arrays give NumPy arrays, and JAX arrays give JAX arrays.
"""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import jax
import numpy as np

from mjxutils._src.math.arrays import as_numbers, standard_promotion
from mjxutils._src.validation import check_not_negative, check_values
from mjxutils.types import LinearJointProperties, PDGains, Values

Numbers: TypeAlias = Any
"""A Python number, a NumPy array or a JAX array: whichever the arguments were."""

Stages: TypeAlias = Sequence[Values] | np.ndarray | jax.Array
"""Three values: the rotor's, and those of the two stages of a gearbox."""


@standard_promotion()
def reflected_inertia(rotor_inertia: Values, gear_ratio: Values) -> Numbers:
    """Returns a rotor's inertia at the output of a gearbox, `I N²`: the joint's `armature`.

    Args:
        rotor_inertia: The rotor's inertia `I`, in kg m².
        gear_ratio: The reduction `N`: the rotor's turns for one turn of the joint.

    Returns:
        The reflected inertia, in kg m². Python numbers give a Python number.

    Example:
        >>> mxu.reflected_inertia(0.25, 6)
        9.0
    """
    check_not_negative(rotor_inertia=rotor_inertia)
    return as_numbers(rotor_inertia) * as_numbers(gear_ratio) ** 2


@standard_promotion()
def reflected_inertia_two_stage(rotor_inertia: Stages, gear_ratio: Stages) -> Numbers:
    """Returns the inertia at the output of a two-stage gearbox, `I0 (N1 N2)² + I1 N2² + I2`.

    Args:
        rotor_inertia: `(I0, I1, I2)`: the inertias of the rotor and of each stage's output, in
            kg m².
        gear_ratio: `(1, N1, N2)`: 1 for the rotor, and then the reduction of each stage.

    Returns:
        The reflected inertia, in kg m². Python numbers give a Python number.

    Raises:
        ValueError: If an argument does not have three entries, or the first ratio is not 1.

    Example:
        >>> mxu.reflected_inertia_two_stage((0.25, 0.5, 1.0), (1, 2, 3))
        14.5
    """
    for name, stages in (("rotor_inertia", rotor_inertia), ("gear_ratio", gear_ratio)):
        if not hasattr(stages, "__len__") or len(stages) != 3:
            raise ValueError(f"{name} must have three entries: the rotor's and two stages'")
    check_values("gear_ratio[0], the rotor's own,", gear_ratio[0], "1", lambda ratio: ratio == 1)
    total: Numbers = 0.0
    for inertia, ratio in zip(rotor_inertia, gear_ratio, strict=True):
        check_not_negative(rotor_inertia=inertia)
        total = total * as_numbers(ratio) ** 2 + as_numbers(inertia)
    return total


@standard_promotion()
def rpm_to_rad(rpm: Values) -> Numbers:
    """Converts revolutions per minute to radians per second.

    Args:
        rpm: A speed, in revolutions per minute.

    Returns:
        The speed in rad/s. A Python number gives a Python number.

    Example:
        >>> round(mxu.rpm_to_rad(60), 4)
        6.2832
    """
    return as_numbers(rpm) * (math.pi / 30)


@standard_promotion()
def reflect_rotary_to_linear(
    armature_rotary: Values,
    velocity_limit_rotary: Values,
    effort_limit_rotary: Values,
    transmission_ratio: Values,
) -> LinearJointProperties:
    """Returns the parameters of a slide joint that a rotary motor drives by a screw or a rack.

    Args:
        armature_rotary: The motor's inertia `I`, in kg m².
        velocity_limit_rotary: Its top speed `ω`, in rad/s.
        effort_limit_rotary: Its largest torque `τ`, in N m.
        transmission_ratio: The travel `r` for one radian of the motor, in meters. It must not be
            zero, and its sign is ignored.

    Returns:
        The armature `I / r²` (kg), the velocity limit `ω |r|` (m/s) and the effort limit
        `τ / |r|` (N).

    Example:
        >>> mxu.reflect_rotary_to_linear(1.0, 100.0, 2.0, -0.5)
        LinearJointProperties(armature=4.0, velocity_limit=50.0, effort_limit=4.0)
    """
    check_not_negative(
        armature_rotary=armature_rotary,
        velocity_limit_rotary=velocity_limit_rotary,
        effort_limit_rotary=effort_limit_rotary,
    )
    check_values("transmission_ratio", transmission_ratio, "non-zero", lambda r: abs(r) > 0)
    radius: Numbers = abs(as_numbers(transmission_ratio))
    return LinearJointProperties(
        armature=as_numbers(armature_rotary) / radius**2,
        velocity_limit=as_numbers(velocity_limit_rotary) * radius,
        effort_limit=as_numbers(effort_limit_rotary) / radius,
    )


@standard_promotion()
def pd_gains(inertia: Values, natural_frequency: Values, damping_ratio: Values = 1.0) -> PDGains:
    """Returns the PD gains that give a joint a chosen natural frequency and damping ratio.

    Args:
        inertia: The inertia `I` that the joint moves, in kg m².
        natural_frequency: The frequency `ω`, in rad/s: 2π times that in hertz.
        damping_ratio: The ratio `ζ`. The default of 1 is critical damping.

    Returns:
        `kp = I ω²`, in N m/rad, and `kd = 2 ζ I ω`, in N m s/rad.

    Example:
        >>> mxu.pd_gains(0.5, 10.0)
        PDGains(kp=50.0, kd=10.0)
    """
    check_not_negative(
        inertia=inertia, natural_frequency=natural_frequency, damping_ratio=damping_ratio
    )
    mass = as_numbers(inertia)
    frequency = as_numbers(natural_frequency)
    return PDGains(kp=mass * frequency**2, kd=2 * as_numbers(damping_ratio) * mass * frequency)
