"""Makes configurations: from named joints, or at random."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import direction_and_length
from mjxutils._src.math.quaternions import normalize_quat, quat_exp, quat_log, quat_mul
from mjxutils._src.model.addresses import BALL, FREE, HINGE, SLIDE, coordinates
from mjxutils._src.model.inputs import parameter, read_array
from mjxutils._src.model.named_access import write_joint_positions
from mjxutils._src.model.names import resolve_keys, resolve_one
from mjxutils._src.validation import check_entries, check_model, check_not_negative
from mjxutils.types import Element, Model, Values

_DEFAULT_SPREAD = 0.1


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
        joints: Positions by joint name or pattern, for those that cannot be keywords, such as
            `"arm/elbow"` and `"*_knee"`.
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
    for ids, value in resolve_keys(m, "joint", values):
        qpos = write_joint_positions(m, qpos, ids, value)
    return qpos


def random_configuration(
    m: Model,
    key: jax.Array,
    *,
    around: Element | Values | None = None,
    spread: Values | Mapping[str, Values] | None = None,
    heading: Values | None = None,
) -> jax.Array:
    """Returns a random `qpos` within the joints' limits: anywhere, or around a given pose.

    | Joint | Limited | Unlimited | With `around` |
    | --- | --- | --- | --- |
    | hinge | uniform in its range | uniform within π of `qpos0` | uniform within `spread` |
    | slide | uniform in its range | as in `qpos0` | uniform within `spread` |
    | ball | a uniform rotation vector within the limit | any orientation | turned within `spread` |
    | free | | the position in `qpos0`, and any orientation | not moved |

    Contacts and equalities are not considered: `place_on_ground` stands the robot up afterward.
    For a batch, `vmap` over keys.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        key: A JAX random key.
        around: The pose to draw around: a keyframe's name or id, or a `qpos`.
        spread: How far a joint may be from that pose, in rad or m: one number, one for each joint,
            or a mapping from names and patterns, which holds the other joints. The default is 0.1.
        heading: A range `(low, high)` of angles, such as `(-np.pi, np.pi)`. Each free joint has its
            orientation in `around` or `qpos0`, turned about the vertical by a uniform angle.

    Returns:
        The configuration, `(nq,)`, in the model's precision.

    Raises:
        ValueError: If there is a `spread` without `around`, or a `heading` without a free joint.

    Example:
        >>> keys = jax.random.split(jax.random.key(0), 8)
        >>> jax.jit(jax.vmap(lambda key: mxu.random_configuration(m, key)))(keys).shape
        (8, 28)
        >>> start = mxu.random_configuration(
        ...     m, keys[0], around="squat", spread={"knee_*": 0.2}, heading=(-np.pi, np.pi)
        ... )
        >>> int(jnp.count_nonzero(abs(start - m.key_qpos[0])[7:] > 1e-6))
        2
    """
    center = _default_qpos(m)
    if around is None:
        if spread is not None:
            raise ValueError("spread needs a pose to draw around: give around= a keyframe or qpos")
        qpos = _draw_anywhere(m, key, center)
    else:
        if not isinstance(around, list | tuple) and not np.ndim(around):
            around = m.key_qpos[resolve_one(m, "keyframe", around)]  # type: ignore[arg-type]
        center = read_array("around", around, (m.nq,), center.dtype)
        qpos = _draw_around(m, key, center, _spread_by_joint(m, spread, center.dtype))
    if heading is None:
        return qpos

    quats = m.jnt_qposadr[m.jnt_type == FREE, None] + np.arange(3, 7)
    if not quats.size:
        raise ValueError("heading turns free joints, and the model has none")
    low, high = read_array("heading", heading, (2,), qpos.dtype)
    heading_key = jax.random.fold_in(key, 2)  # the joints use the first two of the key's children
    yaw = low + (high - low) * jax.random.uniform(heading_key, (len(quats),), qpos.dtype)
    turn = quat_exp(vectors.stack((0 * yaw, 0 * yaw, yaw)))
    return qpos.at[quats].set(quat_mul(turn, normalize_quat(center[quats])))


def _spread_by_joint(
    m: Model, spread: Values | Mapping[str, Values] | None, dtype: np.dtype
) -> jax.Array:
    if spread is None:
        spread = _DEFAULT_SPREAD
    if not isinstance(spread, Mapping):
        check_not_negative(spread=spread)
        widths = jnp.asarray(spread, dtype)
        check_entries("spread", widths.shape, m.njnt)
        return jnp.broadcast_to(widths, (m.njnt,))
    widths = jnp.zeros(m.njnt, dtype)
    for ids, width in resolve_keys(m, "joint", spread.items()):
        check_not_negative(spread=width)
        widths = widths.at[ids].set(read_array("spread", width, (), dtype))
    return widths


def _draw_anywhere(m: Model, key: jax.Array, qpos0: jax.Array) -> jax.Array:
    limited = m.jnt_limited.astype(bool)
    low, high = parameter(m, "jnt_range", qpos0.dtype).T
    fraction, gaussian = _draw_for_joints(m, key, qpos0.dtype)

    center = qpos0[m.jnt_qposadr]
    half_width = np.where(m.jnt_type == HINGE, np.pi, 0).astype(qpos0.dtype)
    low = jnp.where(limited, low, center - half_width)
    high = jnp.where(limited, high, center + half_width)
    qpos = _with_scalar_joints(m, qpos0, low, high, fraction)

    spherical = np.isin(m.jnt_type, (FREE, BALL))
    within_limit = _rotation_within(high[spherical], fraction[spherical], gaussian)
    quats = jnp.where(limited[spherical, None], within_limit, normalize_quat(gaussian))
    return qpos.at[coordinates(m).quat_qpos].set(quats)


def _draw_around(m: Model, key: jax.Array, pose: jax.Array, spread: jax.Array) -> jax.Array:
    limits = parameter(m, "jnt_range", pose.dtype)
    unlimited = np.array([[-np.inf, np.inf]], pose.dtype)
    low, high = jnp.where(m.jnt_limited[:, None].astype(bool), limits, unlimited).T
    fraction, gaussian = _draw_for_joints(m, key, pose.dtype)

    # Narrowing the interval, and not clipping the sample, keeps samples from piling up at a limit.
    start, stop = (jnp.clip(pose[m.jnt_qposadr] + x, low, high) for x in (-spread, spread))
    qpos = _with_scalar_joints(m, pose, start, stop, fraction)

    is_ball = m.jnt_type == BALL
    gaussian = gaussian[is_ball[np.isin(m.jnt_type, (FREE, BALL))]]
    quats = m.jnt_qposadr[is_ball, None] + np.arange(4)
    turn = _rotation_within(spread[is_ball], fraction[is_ball], gaussian)
    axis, angle = direction_and_length(quat_log(quat_mul(normalize_quat(pose[quats]), turn)))
    return qpos.at[quats].set(quat_exp(axis * jnp.minimum(angle, high[is_ball])[:, None]))


def _draw_for_joints(m: Model, key: jax.Array, dtype: np.dtype) -> tuple[jax.Array, jax.Array]:
    """Returns a uniform number for each joint, and four normal ones for each quaternion."""
    uniform_key, normal_key = jax.random.split(key)
    return (
        jax.random.uniform(uniform_key, (m.njnt,), dtype),
        jax.random.normal(normal_key, coordinates(m).quat_qpos.shape, dtype),
    )


def _with_scalar_joints(
    m: Model, qpos: jax.Array, low: jax.Array, high: jax.Array, fraction: jax.Array
) -> jax.Array:
    """Sets each hinge and slide to a fraction of the way from `low` to `high`."""
    drawn = jnp.clip(low + fraction * (high - low), low, high)
    is_scalar = np.isin(m.jnt_type, (HINGE, SLIDE))
    return qpos.at[m.jnt_qposadr[is_scalar]].set(drawn[is_scalar])


def _rotation_within(max_angle: jax.Array, fraction: jax.Array, gaussian: jax.Array) -> jax.Array:
    """Returns quaternions whose rotation vectors are uniform in a ball."""
    # The volume of a ball grows as its radius cubed.
    angle = jnp.minimum(max_angle, np.pi) * jnp.cbrt(fraction)
    axis = vectors.normalize(vectors.split(gaussian[:, 1:]))
    return quat_exp(vectors.stack(vectors.scale(angle, axis)))
