"""Makes configurations: from named joints, or at random."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math import vectors
from mjxutils._src.math.quaternions import normalize_quat, quat_exp
from mjxutils._src.model.addresses import BALL, FREE, HINGE, SLIDE, coordinates
from mjxutils._src.model.inputs import parameter
from mjxutils._src.model.named_access import write_joint_positions
from mjxutils._src.model.names import resolve_distinct, resolve_one
from mjxutils._src.validation import check_model
from mjxutils.types import Element, Model, Values


def _default_qpos(m: Model) -> jax.Array:
    check_model(m)
    return jnp.array(parameter(m, "qpos0", jax.dtypes.canonicalize_dtype(m.qpos0.dtype)))


def custom_configuration_vector(
    m: Model,
    key_name: Element | Mapping[str, Values] | None = None,
    joints: Mapping[str, Values] | None = None,
    **named: Values,
) -> jax.Array:
    """Returns a `qpos` with the named joints set, and the others as in a keyframe or in `qpos0`.

    Matches mink's function of the same name.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        key_name: The keyframe to start from; by default, `qpos0`. Without a keyframe, the mapping
            of joints may be given here.
        joints: Positions by joint name, for names that cannot be keywords, such as `"arm/elbow"`.
        **named: Positions by joint name: one number for a hinge or slide, four for a ball joint
            and seven for a free joint.

    Returns:
        The configuration, `(nq,)`, in the model's precision.

    Example:
        >>> qpos = mxu.custom_configuration_vector(m, "squat", knee_left=-0.5)
        >>> same = mxu.custom_configuration_vector(m, "squat", {"knee_left": -0.5})
        >>> float(qpos[19]), bool(jnp.array_equal(qpos, same))
        (-0.5, True)
    """
    if not isinstance(joints, Mapping | None):
        raise TypeError(f"joints must map names to positions, and is {joints!r}")
    qpos = _default_qpos(m)
    values = [*(joints or {}).items(), *named.items()]
    if isinstance(key_name, Mapping):
        values += key_name.items()
    elif key_name is not None:
        qpos = jnp.array(m.key_qpos[resolve_one(m, "keyframe", key_name)], qpos.dtype)
    resolve_distinct(m, "joint", [name for name, _ in values])
    for name, value in values:
        qpos = write_joint_positions(m, qpos, name, value)
    return qpos


def random_configuration(m: Model, key: jax.Array) -> jax.Array:
    """Returns a random `qpos` within the joints' limits.

    | Joint | Limited | Unlimited |
    | --- | --- | --- |
    | hinge | uniform in its range | uniform within π of `qpos0` |
    | slide | uniform in its range | as in `qpos0` |
    | ball | a uniform rotation vector, no longer than the limit | a uniform orientation |
    | free | | the position in `qpos0`, and a uniform orientation |

    Contacts and equalities are not considered. For a batch, `vmap` over keys.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        key: A JAX random key.

    Returns:
        The configuration, `(nq,)`, in the model's precision.

    Example:
        >>> keys = jax.random.split(jax.random.key(0), 8)
        >>> jax.jit(jax.vmap(lambda key: mxu.random_configuration(m, key)))(keys).shape
        (8, 28)
    """
    qpos = _default_qpos(m)
    dtype = qpos.dtype
    limited = m.jnt_limited.astype(bool)
    low, high = parameter(m, "jnt_range", dtype).T
    fraction_key, direction_key = jax.random.split(key)
    fraction = jax.random.uniform(fraction_key, (m.njnt,), dtype)

    center = qpos[m.jnt_qposadr]
    half_width = np.where(m.jnt_type == HINGE, np.pi, 0).astype(dtype)
    low = jnp.where(limited, low, center - half_width)
    high = jnp.where(limited, high, center + half_width)
    drawn = jnp.clip(low + fraction * (high - low), low, high)
    scalar = np.isin(m.jnt_type, (HINGE, SLIDE))
    qpos = qpos.at[m.jnt_qposadr[scalar]].set(drawn[scalar])

    spherical = np.isin(m.jnt_type, (FREE, BALL))
    gaussian = jax.random.normal(direction_key, (int(spherical.sum()), 4), dtype)
    # The volume of a ball grows as its radius cubed.
    angle = jnp.minimum(high[spherical], np.pi) * jnp.cbrt(fraction[spherical])
    axis = vectors.normalize(vectors.split(gaussian[:, 1:]))
    rotvec = vectors.stack(vectors.scale(angle, axis))
    quats = jnp.where(limited[spherical, None], quat_exp(rotvec), normalize_quat(gaussian))
    return qpos.at[coordinates(m).quat_qpos].set(quats)
