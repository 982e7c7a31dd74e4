"""From a motor's data sheet to a joint's parameters.

These are plain arithmetic: Python numbers give Python numbers, ready for an `MjSpec`, and arrays
give arrays of their own kind.
"""

import math
from typing import Any

from mjxutils._src.math.arrays import as_numbers
from mjxutils._src.validation import check_not_negative, check_values
from mjxutils.types import LinearJointProperties, PDGains, Values


def reflected_inertia(rotor_inertia: Values, gear_ratio: Values) -> Any:
    """`I N²`: a rotor's inertia as felt after a reduction of `N`, which is a joint's `armature`.

    >>> mxu.reflected_inertia(0.25, 6)
    9.0
    """
    check_not_negative(rotor_inertia=rotor_inertia)
    return as_numbers(rotor_inertia) * as_numbers(gear_ratio) ** 2


def reflected_inertia_two_stage(rotor_inertia: Any, gear_ratio: Any) -> Any:
    """`I0 (N1 N2)² + I1 N2² + I2`, from the inertias `(I0, I1, I2)` and the ratios `(1, N1, N2)`.

    The inertias are those of the rotor and of each stage's output.
    """
    for name, stages in (("rotor_inertia", rotor_inertia), ("gear_ratio", gear_ratio)):
        if not hasattr(stages, "__len__") or len(stages) != 3:
            raise ValueError(f"{name} must have three entries: the rotor's and two stages'")
    check_values("gear_ratio[0], the rotor's own,", gear_ratio[0], "1", lambda ratio: ratio == 1)
    total = 0.0
    for inertia, ratio in zip(rotor_inertia, gear_ratio, strict=True):
        check_not_negative(rotor_inertia=inertia)
        total = total * as_numbers(ratio) ** 2 + as_numbers(inertia)
    return total


def rpm_to_rad(rpm: Values) -> Any:
    """Revolutions a minute to radians a second."""
    return as_numbers(rpm) * (math.pi / 30)


def reflect_rotary_to_linear(
    armature_rotary: Values,
    velocity_limit_rotary: Values,
    effort_limit_rotary: Values,
    transmission_ratio: Values,
) -> LinearJointProperties:
    """`(I / r², ω |r|, τ / |r|)`, for a screw or rack that moves `r` metres a radian.

    >>> mxu.reflect_rotary_to_linear(1.0, 100.0, 2.0, -0.5)
    LinearJointProperties(armature=4.0, velocity_limit=50.0, effort_limit=4.0)
    """
    check_not_negative(
        armature_rotary=armature_rotary,
        velocity_limit_rotary=velocity_limit_rotary,
        effort_limit_rotary=effort_limit_rotary,
    )
    check_values("transmission_ratio", transmission_ratio, "non-zero", lambda r: abs(r) > 0)
    radius = abs(as_numbers(transmission_ratio))
    return LinearJointProperties(
        as_numbers(armature_rotary) / radius**2,
        as_numbers(velocity_limit_rotary) * radius,
        as_numbers(effort_limit_rotary) / radius,
    )


def pd_gains(inertia: Values, natural_frequency: Values, damping_ratio: Values = 1.0) -> PDGains:
    """`(I ω², 2 ζ I ω)`. The frequency `ω` is in radians a second: 2π times that in hertz.

    >>> mxu.pd_gains(0.5, 10.0)
    PDGains(kp=50.0, kd=10.0)
    """
    check_not_negative(
        inertia=inertia, natural_frequency=natural_frequency, damping_ratio=damping_ratio
    )
    mass, frequency = as_numbers(inertia), as_numbers(natural_frequency)
    return PDGains(mass * frequency**2, 2 * as_numbers(damping_ratio) * mass * frequency)
