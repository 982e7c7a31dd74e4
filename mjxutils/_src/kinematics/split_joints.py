"""Between a free joint and the six joints of `mjcf.split_free_joint`.

A split position is `(x, y, z, yaw, pitch, roll)`. A free joint's linear parts are in world axes and
its angular parts in the body's, so only the latter change: `ω = E θ̇`. Leading axes broadcast.
`E` is singular at a pitch of ±90°.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from mjxutils._src.math.arrays import as_floats, with_trailing_shape
from mjxutils._src.math.euler_angles import euler_to_quat, quat_to_euler
from mjxutils.types import Values


def free_to_split_qpos(qpos: Values) -> jax.Array:
    """Seven numbers to six, with yaw and roll within ±π and pitch within ±π/2."""
    qpos = with_trailing_shape("qpos", qpos, 7)
    return jnp.concatenate([qpos[..., :3], quat_to_euler(qpos[..., 3:], "zyx")], axis=-1)


def split_to_free_qpos(split_qpos: Values) -> jax.Array:
    """Six numbers to a position and a quaternion."""
    pose = with_trailing_shape("split_qpos", split_qpos, 6)
    return jnp.concatenate([pose[..., :3], euler_to_quat(pose[..., 3:], "zyx")], axis=-1)


def _read(**named: Values) -> tuple[jax.Array, ...]:
    arrays = zip(named, as_floats(*named.values()), strict=True)
    return jnp.broadcast_arrays(*(with_trailing_shape(name, x, 6) for name, x in arrays))


def _convert(rule: Callable[..., list[jax.Array]], pose: jax.Array, vec: jax.Array) -> jax.Array:
    """Applies a rule to the angular part. It gets the sine and cosine of pitch, then of roll."""
    waves = [wave(pose[..., i]) for i in (4, 5) for wave in (jnp.sin, jnp.cos)]
    channels = jnp.unstack(vec, axis=-1)
    return jnp.stack([*channels[:3], *rule(*waves, *channels[3:])], axis=-1)


def split_to_free_qvel(split_qpos: Values, split_qvel: Values) -> jax.Array:
    """`ω = E θ̇`."""
    return _convert(
        lambda sp, cp, sr, cr, yaw, pitch, roll: [
            roll - sp * yaw,
            cp * sr * yaw + cr * pitch,
            cp * cr * yaw - sr * pitch,
        ],
        *_read(split_qpos=split_qpos, split_qvel=split_qvel),
    )


def free_to_split_qvel(split_qpos: Values, qvel: Values) -> jax.Array:
    """`θ̇ = E⁻¹ ω`."""
    return _convert(
        lambda sp, cp, sr, cr, x, y, z: [
            (sr * y + cr * z) / cp,
            cr * y - sr * z,
            x + (sr * y + cr * z) * sp / cp,
        ],
        *_read(split_qpos=split_qpos, qvel=qvel),
    )


def split_to_free_qacc(split_qpos: Values, split_qvel: Values, split_qacc: Values) -> jax.Array:
    """`ω̇ = E θ̈ + Ė θ̇`."""
    pose, rate, change = _read(split_qpos=split_qpos, split_qvel=split_qvel, split_qacc=split_qacc)
    return jax.jvp(split_to_free_qvel, (pose, rate), (rate, change))[1]


def free_to_split_qacc(split_qpos: Values, split_qvel: Values, qacc: Values) -> jax.Array:
    """`θ̈ = E⁻¹ (ω̇ - Ė θ̇)`."""
    pose, rate, qacc = _read(split_qpos=split_qpos, split_qvel=split_qvel, qacc=qacc)
    return free_to_split_qvel(pose, qacc - split_to_free_qacc(pose, rate, jnp.zeros_like(rate)))


def free_to_split_qfrc(split_qpos: Values, qfrc: Values) -> jax.Array:
    """The joint forces that give the same wrench: `Eᵀ τ`."""
    return _transposed(split_to_free_qvel, *_read(split_qpos=split_qpos, qfrc=qfrc))


def split_to_free_qfrc(split_qpos: Values, split_qfrc: Values) -> jax.Array:
    """The wrench of the six joints' forces: `E⁻ᵀ τ`."""
    return _transposed(free_to_split_qvel, *_read(split_qpos=split_qpos, split_qfrc=split_qfrc))


def _transposed(convert: Callable[..., jax.Array], pose: jax.Array, force: jax.Array) -> jax.Array:
    return jax.linear_transpose(lambda rate: convert(pose, rate), force)(force)[0]
