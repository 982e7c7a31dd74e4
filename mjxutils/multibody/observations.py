"""What locomotion environments observe, from `qpos` and `qvel`, so never a step old."""

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils.multibody.inputs import parameter, read_qpos
from mjxutils.multibody.kinematics import (
    along_motion,
    compute_frame_pose,
    compute_frame_velocity,
    sweep_subtrees,
)
from mjxutils.multibody.links import pick, read_configuration
from mjxutils.numerics import parts
from mjxutils.numerics.arrays import direction_and_length, matmul
from mjxutils.numerics.quaternions import normalize_quat, quat_log
from mjxutils.structure.addresses import BALL
from mjxutils.structure.names import resolve
from mjxutils.structure.selections import base_or, limited_or
from mjxutils.structure.tree import subtree_mask
from mjxutils.types import Elements, FrameType, Model, Values, Velocity


def compute_projected_gravity(
    m: Model, qpos: Values, frame_name: Elements | None = None, frame_type: FrameType = "body"
) -> jax.Array:
    """The unit direction of gravity in a frame's axes: `(0, 0, -1)` when it is upright.

    The default frame is the base, the first body that has a joint. Without gravity, down is -z.

    >>> mxu.compute_projected_gravity(m, m.qpos0).tolist()
    [0.0, 0.0, -1.0]
    """
    quat = compute_frame_pose(m, qpos, base_or(m, frame_name, frame_type), frame_type).quat
    direction, strength = direction_and_length(parameter(m, "opt.gravity", quat.dtype))
    down = parts.select(strength > 0, parts.split(direction), (0, 0, -1))
    return parts.stack(parts.rotate(down, parts.conjugate(parts.split(quat))))


def compute_base_velocity(
    m: Model,
    qpos: Values,
    qvel: Values,
    frame_name: Elements | None = None,
    frame_type: FrameType = "body",
) -> Velocity[jax.Array]:
    """The base's `(linear, angular)` velocity in its own axes, as a velocimeter and a gyro read."""
    frame_name = base_or(m, frame_name, frame_type)
    return compute_frame_velocity(m, qpos, qvel, frame_name, frame_type, ref="local")


def compute_com_velocity(m: Model, qpos: Values, qvel: Values, body: Elements = 0) -> jax.Array:
    """The rate of `compute_com`, in world axes. Matches `subtree_linvel`."""
    state = read_configuration(m, qpos, None, None)
    shares = sweep_subtrees(m, state, body)[3]
    _, velocities = along_motion(m, state, qvel, lambda x: sweep_subtrees(m, x, body)[2].pos)
    return matmul(shares, parts.stack(velocities))


def compute_angular_momentum(m: Model, qpos: Values, qvel: Values, body: Elements = 0) -> jax.Array:
    """That of a subtree about its centre of mass, in world axes. Matches `subtree_angmom`."""
    state = read_configuration(m, qpos, None, None)
    _, bodies, _, shares = sweep_subtrees(m, state, body)
    frames, rates = along_motion(m, state, qvel, lambda x: sweep_subtrees(m, x, body)[2])
    mass, inertia = (parameter(m, f"body_{x}", shares.dtype)[bodies] for x in ("mass", "inertia"))

    own_rate = parts.scale(2, parts.multiply(parts.conjugate(frames.quat), rates.quat)[1:])
    spin = parts.rotate(tuple(x * inertia[:, i] for i, x in enumerate(own_rate)), frames.quat)
    levers = tuple(x - matmul(shares, x)[..., None] for x in frames.pos)
    momenta = parts.add(spin, parts.cross(levers, parts.scale(mass, rates.pos)))
    members = subtree_mask(m)[resolve(m, "body", body)][..., bodies]
    return parts.stack(tuple(jnp.where(members, x, 0).sum(axis=-1) for x in momenta))


def compute_limit_distances(m: Model, qpos: Values, joints: Elements | None = None) -> jax.Array:
    """How far each joint is from its nearer limit: negative beyond it, and infinite without one.

    By default it is for all limited joints. A ball joint's limit is on its angle of rotation.
    """
    qpos, ids = read_qpos(m, qpos), limited_or(m, joints)
    flat = ids.ravel()
    low, high = parameter(m, "jnt_range", qpos.dtype)[flat].T
    start, is_ball = m.jnt_qposadr[flat], m.jnt_type[flat] == BALL
    distances = jnp.minimum(qpos[start] - low, high - qpos[start])
    if is_ball.any():
        quats = normalize_quat(parts.stack(pick(qpos, start, is_ball, parts.IDENTITY)))
        distances = jnp.where(is_ball, high - direction_and_length(quat_log(quats))[1], distances)
    return jnp.where(m.jnt_limited[flat], distances, np.inf).reshape(ids.shape)
