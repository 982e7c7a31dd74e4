"""Saturation: symmetric bounds, and the torque-speed curve of a DC motor."""

import math

import jax
import jax.numpy as jnp

from mjxutils._src.math.arrays import as_floats, standard_promotion
from mjxutils._src.motors.inputs import as_motor_arrays
from mjxutils._src.validation import check_not_negative, check_positive
from mjxutils.types import Values


def clamp_symmetric(value: jax.Array, bound: jax.Array) -> jax.Array:
    """Limits a value to `±bound`. At the bound its derivative is 1, where `jnp.clip` has 1/2."""
    return jnp.where(value > bound, bound, jnp.where(value < -bound, -bound, value))


def clamp_if_set(value: jax.Array, bound: jax.Array) -> jax.Array:
    """Like `clamp_symmetric`, except that a bound of zero means no limit, as in MJCF."""
    return jnp.where(bound > 0, clamp_symmetric(value, bound), value)


@standard_promotion()
def limit_torque_speed(
    torque: Values,
    vel: Values,
    *,
    stall_torque: Values,
    no_load_speed: Values,
    effort_limit: Values = math.inf,
) -> jax.Array:
    """Clips a torque to what a DC motor can give at its present speed.

    The bounds are the linear torque-speed curve, `stall_torque (±1 - vel / no_load_speed)`, and
    then `±effort_limit`. Past its no-load speed the motor brakes, whatever torque is requested.

    Args:
        torque: The requested torque of each motor, in N m.
        vel: The velocity of each motor, in rad/s. It broadcasts against `torque`.
        stall_torque: The largest torque at rest, in N m.
        no_load_speed: The speed at which no driving torque is left, in rad/s.
        effort_limit: The largest torque at any speed, in N m. Zero means no torque.

    Returns:
        The torque of each motor, in N m. It is NaN where `vel` is NaN.

    Example:
        >>> limits = {"stall_torque": 10, "no_load_speed": 20, "effort_limit": 6}
        >>> mxu.motors.limit_torque_speed([9, 9], [10, 40], **limits).tolist()
        [5.0, -6.0]
    """
    check_positive(no_load_speed=no_load_speed)
    check_not_negative(stall_torque=stall_torque, effort_limit=effort_limit)
    torque, vel = jnp.broadcast_arrays(*as_floats(torque, vel))
    stall = as_motor_arrays(vel, "stall_torque", stall_torque)
    back_emf_loss = stall * vel / as_motor_arrays(vel, "no_load_speed", no_load_speed)
    upper = stall - back_emf_loss
    lower = -stall - back_emf_loss
    torque = jnp.where(torque > upper, upper, jnp.where(torque < lower, lower, torque))
    # Comparisons with NaN are false, so the bounds alone would hide a NaN in the velocity.
    torque = jnp.where(jnp.isnan(vel), vel, torque)
    return clamp_symmetric(torque, as_motor_arrays(vel, "effort_limit", effort_limit))
