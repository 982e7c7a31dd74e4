"""Twins of the gearbox formulas."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mjxutils.types import LinearJointProperties, PDGains


def reflected_inertia(rotor_inertia: ArrayLike, gear_ratio: ArrayLike) -> np.ndarray:
    """`I N²`."""
    return np.multiply(rotor_inertia, np.square(gear_ratio))


def reflected_inertia_two_stage(rotor_inertia: Any, gear_ratio: Any) -> np.ndarray:
    """`I0 (N1 N2)² + I1 N2² + I2`."""
    (rotor, middle, output), (_, first, second) = rotor_inertia, gear_ratio
    return (
        reflected_inertia(rotor, np.multiply(first, second))
        + reflected_inertia(middle, second)
        + output
    )


def rpm_to_rad(rpm: ArrayLike) -> np.ndarray:
    """A revolution a minute is six degrees a second."""
    return np.radians(np.multiply(rpm, 6))


def reflect_rotary_to_linear(
    armature_rotary: ArrayLike,
    velocity_limit_rotary: ArrayLike,
    effort_limit_rotary: ArrayLike,
    transmission_ratio: ArrayLike,
) -> LinearJointProperties:
    """As a gear of `1 / |r|` radians a metre."""
    gear = 1 / np.abs(transmission_ratio)
    return LinearJointProperties(
        reflected_inertia(armature_rotary, gear),
        np.divide(velocity_limit_rotary, gear),
        np.multiply(effort_limit_rotary, gear),
    )


def pd_gains(
    inertia: ArrayLike, natural_frequency: ArrayLike, damping_ratio: ArrayLike = 1.0
) -> PDGains:
    """The damping is that of MJCF's `dampratio`: `2 ζ √(kp I)`."""
    kp = np.multiply(inertia, np.square(natural_frequency))
    return PDGains(kp, 2 * np.multiply(damping_ratio, np.sqrt(np.multiply(kp, inertia))))
