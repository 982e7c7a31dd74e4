"""Converts between a free joint and the six joints of `mjcf.split_free_joint`.

A split position is `(x, y, z, yaw, pitch, roll)`. A free joint's linear parts are in world axes,
like those of the three slides, so they stay as they are. Its angular velocity is in the body's
axes: `ω = E θ̇`, where `θ` holds the three Euler angles. `E` is singular at a pitch of ±90°.
Leading axes broadcast.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from mjxutils._src.compat.shard_map import jvp
from mjxutils._src.math.arrays import as_floats, with_trailing_shape
from mjxutils._src.math.euler_angles import euler_to_quat, quat_to_euler
from mjxutils.types import Values


def free_to_split_qpos(qpos: Values) -> jax.Array:
    """Returns the positions of the six joints that replace a free joint.

    Args:
        qpos: The free joint's position and quaternion, `(..., 7)`.

    Returns:
        `(x, y, z, yaw, pitch, roll)`, `(..., 6)`. Yaw and roll are within ±π, pitch within ±π/2.

    Example:
        >>> yaw = mxu.free_to_split_qpos([0, 0, 1, 0.8, 0, 0, 0.6])[3]
        >>> round(float(yaw), 3)
        1.287
    """
    qpos = with_trailing_shape("qpos", qpos, 7)
    return jnp.concatenate([qpos[..., :3], quat_to_euler(qpos[..., 3:], "zyx")], axis=-1)


def split_to_free_qpos(split_qpos: Values) -> jax.Array:
    """Returns the free joint's `qpos` for the positions of the six joints that replace it.

    Args:
        split_qpos: `(x, y, z, yaw, pitch, roll)`, `(..., 6)`.

    Returns:
        The position and a unit quaternion, `(..., 7)`.

    Example:
        >>> mxu.split_to_free_qpos([1, 2, 3, 0, 0, 0]).tolist()
        [1.0, 2.0, 3.0, 1.0, 0.0, 0.0, 0.0]
    """
    pose = with_trailing_shape("split_qpos", split_qpos, 6)
    return jnp.concatenate([pose[..., :3], euler_to_quat(pose[..., 3:], "zyx")], axis=-1)


def split_to_free_qvel(split_qpos: Values, split_qvel: Values) -> jax.Array:
    """Returns the free joint's `qvel` for the six joints' velocities: `ω = E θ̇`.

    Args:
        split_qpos: `(x, y, z, yaw, pitch, roll)`, `(..., 6)`.
        split_qvel: Their rates, `(..., 6)`.

    Returns:
        The linear velocity in world axes, then the angular velocity in body axes, `(..., 6)`.

    Example:
        >>> mxu.split_to_free_qvel(jnp.zeros(6), [0, 0, 0, 1, 0, 0]).tolist()  # a yaw rate
        [0.0, 0.0, 0.0, 0.0, 0.0, 1.0]
    """
    pose, rate = _read(split_qpos=split_qpos, split_qvel=split_qvel)
    sin_pitch, cos_pitch, sin_roll, cos_roll = _sines_and_cosines(pose)
    *linear, yaw_rate, pitch_rate, roll_rate = jnp.unstack(rate, axis=-1)
    x = roll_rate - sin_pitch * yaw_rate
    y = cos_pitch * sin_roll * yaw_rate + cos_roll * pitch_rate
    z = cos_pitch * cos_roll * yaw_rate - sin_roll * pitch_rate
    return jnp.stack([*linear, x, y, z], axis=-1)


def free_to_split_qvel(split_qpos: Values, qvel: Values) -> jax.Array:
    """Returns the six joints' velocities for a free joint's `qvel`: `θ̇ = E⁻¹ ω`.

    They grow without bound as the pitch nears ±90°.

    Args:
        split_qpos: `(x, y, z, yaw, pitch, roll)`, `(..., 6)`.
        qvel: The linear velocity in world axes, then the angular one in body axes, `(..., 6)`.

    Returns:
        The rates of `split_qpos`, `(..., 6)`.

    Example:
        >>> mxu.free_to_split_qvel(jnp.zeros(6), [0, 0, 0, 0, 0, 1]).tolist()
        [0.0, 0.0, 0.0, 1.0, 0.0, 0.0]
    """
    pose, qvel = _read(split_qpos=split_qpos, qvel=qvel)
    sin_pitch, cos_pitch, sin_roll, cos_roll = _sines_and_cosines(pose)
    *linear, x, y, z = jnp.unstack(qvel, axis=-1)
    z_before_roll = sin_roll * y + cos_roll * z
    yaw_rate = z_before_roll / cos_pitch
    pitch_rate = cos_roll * y - sin_roll * z
    roll_rate = x + z_before_roll * sin_pitch / cos_pitch
    return jnp.stack([*linear, yaw_rate, pitch_rate, roll_rate], axis=-1)


def split_to_free_qacc(split_qpos: Values, split_qvel: Values, split_qacc: Values) -> jax.Array:
    """Returns the free joint's `qacc` for the six joints' accelerations: `ω̇ = E θ̈ + Ė θ̇`.

    Args:
        split_qpos: `(x, y, z, yaw, pitch, roll)`, `(..., 6)`.
        split_qvel: Their rates, `(..., 6)`.
        split_qacc: Their accelerations, `(..., 6)`.

    Returns:
        The linear acceleration in world axes, then the angular one in body axes, `(..., 6)`.

    Example:
        >>> rates = [0, 0, 0, 1, 0, 2]  # steady yaw and roll make the body accelerate about y
        >>> float(mxu.split_to_free_qacc(jnp.zeros(6), rates, jnp.zeros(6))[4])
        2.0
    """
    pose, rate, acceleration = _read(
        split_qpos=split_qpos, split_qvel=split_qvel, split_qacc=split_qacc
    )
    _, qacc = jvp(split_to_free_qvel, (pose, rate), (rate, acceleration))
    return qacc


def free_to_split_qacc(split_qpos: Values, split_qvel: Values, qacc: Values) -> jax.Array:
    """Returns the six joints' accelerations for a free joint's `qacc`: `θ̈ = E⁻¹ (ω̇ - Ė θ̇)`.

    Args:
        split_qpos: `(x, y, z, yaw, pitch, roll)`, `(..., 6)`.
        split_qvel: Their rates, `(..., 6)`.
        qacc: The free joint's acceleration, `(..., 6)`.

    Returns:
        The accelerations of `split_qpos`, `(..., 6)`.

    Example:
        >>> mxu.free_to_split_qacc(jnp.zeros(6), jnp.zeros(6), [0, 0, 0, 0, 0, 1]).tolist()
        [0.0, 0.0, 0.0, 1.0, 0.0, 0.0]
    """
    pose, rate, qacc = _read(split_qpos=split_qpos, split_qvel=split_qvel, qacc=qacc)
    bias = split_to_free_qacc(pose, rate, jnp.zeros_like(rate))
    return free_to_split_qvel(pose, qacc - bias)


def free_to_split_qfrc(split_qpos: Values, qfrc: Values) -> jax.Array:
    """Returns the six joints' forces that give the same wrench as a free joint's: `Eᵀ τ`.

    Args:
        split_qpos: `(x, y, z, yaw, pitch, roll)`, `(..., 6)`.
        qfrc: The force in world axes (N), then the torque in body axes (N m), `(..., 6)`.

    Returns:
        The forces of the three slides, then the torques of the three hinges, `(..., 6)`.

    Example:
        >>> float(mxu.free_to_split_qfrc(jnp.zeros(6), [0, 0, 0, 0, 0, 2])[3])  # on the yaw joint
        2.0
    """
    return _apply_transpose(split_to_free_qvel, *_read(split_qpos=split_qpos, qfrc=qfrc))


def split_to_free_qfrc(split_qpos: Values, split_qfrc: Values) -> jax.Array:
    """Returns the free joint's force that gives the same wrench as the six joints': `E⁻ᵀ τ`.

    Args:
        split_qpos: `(x, y, z, yaw, pitch, roll)`, `(..., 6)`.
        split_qfrc: The forces of the slides (N), then the torques of the hinges (N m), `(..., 6)`.

    Returns:
        The force in world axes, then the torque in body axes, `(..., 6)`.

    Example:
        >>> float(mxu.split_to_free_qfrc(jnp.zeros(6), [0, 0, 0, 2, 0, 0])[5])  # about z
        2.0
    """
    pose, force = _read(split_qpos=split_qpos, split_qfrc=split_qfrc)
    return _apply_transpose(free_to_split_qvel, pose, force)


def _read(**named: Values) -> tuple[jax.Array, ...]:
    """Checks that each argument ends in an axis of six, and gives them one shape and precision."""
    arrays = zip(named, as_floats(*named.values()), strict=True)
    return jnp.broadcast_arrays(*(with_trailing_shape(name, x, 6) for name, x in arrays))


def _sines_and_cosines(pose: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array, jax.Array]:
    pitch = pose[..., 4]
    roll = pose[..., 5]
    return jnp.sin(pitch), jnp.cos(pitch), jnp.sin(roll), jnp.cos(roll)


def _apply_transpose(
    convert_velocity: Callable[[jax.Array, jax.Array], jax.Array], pose: jax.Array, force: jax.Array
) -> jax.Array:
    """Forces convert by the transpose of the velocities' map, since both give the same power."""
    (converted,) = jax.linear_transpose(lambda rate: convert_velocity(pose, rate), force)(force)
    return converted
