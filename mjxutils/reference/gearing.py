"""Reference for the formulas that size actuators and gearboxes."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from mjxutils.types import LinearJointProperties, PDGains


def reflected_inertia(rotor_inertia: ArrayLike, gear_ratio: ArrayLike) -> np.ndarray:
    """Reference for `mxu.reflected_inertia`: `I N²`."""
    return np.multiply(rotor_inertia, np.square(gear_ratio))


def reflected_inertia_two_stage(
    rotor_inertia: Iterable[ArrayLike], gear_ratio: Iterable[ArrayLike]
) -> np.ndarray:
    """Reference for `mxu.reflected_inertia_two_stage`: `I0 (N1 N2)² + I1 N2² + I2`."""
    rotor, middle, output = rotor_inertia
    _, first, second = gear_ratio
    return (
        reflected_inertia(rotor, np.multiply(first, second))
        + reflected_inertia(middle, second)
        + output
    )


def rpm_to_rad(rpm: ArrayLike) -> np.ndarray:
    """Reference for `mxu.rpm_to_rad`: one revolution per minute is six degrees per second."""
    return np.radians(np.multiply(rpm, 6))


def reflect_rotary_to_linear(
    armature_rotary: ArrayLike,
    velocity_limit_rotary: ArrayLike,
    effort_limit_rotary: ArrayLike,
    transmission_ratio: ArrayLike,
) -> LinearJointProperties:
    """Reference for `mxu.reflect_rotary_to_linear`.

    It treats the transmission as a gear of `1 / |transmission_ratio|` radians per meter.
    """
    gear = 1 / np.abs(transmission_ratio)
    return LinearJointProperties(
        reflected_inertia(armature_rotary, gear),
        np.divide(velocity_limit_rotary, gear),
        np.multiply(effort_limit_rotary, gear),
    )


def pd_gains(
    inertia: ArrayLike, natural_frequency: ArrayLike, damping_ratio: ArrayLike = 1.0
) -> PDGains:
    """Reference for `mxu.pd_gains`: `kp = I ω²`, and `kd = 2 ζ √(kp I)` as for `dampratio`."""
    kp = np.multiply(inertia, np.square(natural_frequency))
    return PDGains(kp, 2 * np.multiply(damping_ratio, np.sqrt(np.multiply(kp, inertia))))
