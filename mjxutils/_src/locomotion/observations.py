"""What locomotion environments observe, from `qpos` and `qvel`, so never a step old."""

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.kinematics.from_qpos import (
    compute_frame_pose,
    compute_frame_velocity,
    place_subtrees,
    value_and_rate,
)
from mjxutils._src.kinematics.links import pick, read_configuration
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import direction_and_length, matmul
from mjxutils._src.math.quaternions import normalize_quat, quat_log
from mjxutils._src.model.addresses import BALL
from mjxutils._src.model.inputs import parameter, read_qpos
from mjxutils._src.model.names import resolve
from mjxutils._src.model.selections import frame_or_base, joints_or_limited
from mjxutils._src.model.tree import subtree_mask
from mjxutils.types import Elements, FrameType, Model, Values, Velocity


def compute_projected_gravity(
    m: Model, qpos: Values, frame_name: Elements | None = None, frame_type: FrameType = "body"
) -> jax.Array:
    """The unit direction of gravity in a frame's axes: `(0, 0, -1)` when it is upright.

    The default frame is the base, the first body that has a joint. Without gravity, down is -z.

    >>> mxu.compute_projected_gravity(m, m.qpos0).tolist()
    [0.0, 0.0, -1.0]
    """
    quat = compute_frame_pose(m, qpos, frame_or_base(m, frame_name, frame_type), frame_type).quat
    direction, strength = direction_and_length(parameter(m, "opt.gravity", quat.dtype))
    down = vectors.select(strength > 0, vectors.split(direction), (0, 0, -1))
    return vectors.stack(vectors.rotate(down, vectors.conjugate(vectors.split(quat))))


def compute_base_velocity(
    m: Model,
    qpos: Values,
    qvel: Values,
    frame_name: Elements | None = None,
    frame_type: FrameType = "body",
) -> Velocity[jax.Array]:
    """The base's `(linear, angular)` velocity in its own axes, as a velocimeter and a gyro read."""
    frame_name = frame_or_base(m, frame_name, frame_type)
    return compute_frame_velocity(m, qpos, qvel, frame_name, frame_type, ref="local")


def compute_com_velocity(m: Model, qpos: Values, qvel: Values, body: Elements = 0) -> jax.Array:
    """The rate of `compute_com`, in world axes. Matches `subtree_linvel`."""
    state = read_configuration(m, qpos, None, None)
    shares = place_subtrees(m, state, body)[3]
    _, velocities = value_and_rate(m, state, qvel, lambda x: place_subtrees(m, x, body)[2].pos)
    return matmul(shares, vectors.stack(velocities))


def compute_angular_momentum(m: Model, qpos: Values, qvel: Values, body: Elements = 0) -> jax.Array:
    """That of a subtree about its centre of mass, in world axes. Matches `subtree_angmom`."""
    state = read_configuration(m, qpos, None, None)
    _, bodies, _, shares = place_subtrees(m, state, body)
    frames, rates = value_and_rate(m, state, qvel, lambda x: place_subtrees(m, x, body)[2])
    mass, inertia = (parameter(m, f"body_{x}", shares.dtype)[bodies] for x in ("mass", "inertia"))

    own_rate = vectors.scale(2, vectors.multiply(vectors.conjugate(frames.quat), rates.quat)[1:])
    spin = vectors.rotate(tuple(x * inertia[:, i] for i, x in enumerate(own_rate)), frames.quat)
    levers = tuple(x - matmul(shares, x)[..., None] for x in frames.pos)
    momenta = vectors.add(spin, vectors.cross(levers, vectors.scale(mass, rates.pos)))
    members = subtree_mask(m)[resolve(m, "body", body)][..., bodies]
    return vectors.stack(tuple(jnp.where(members, x, 0).sum(axis=-1) for x in momenta))


def compute_limit_distances(m: Model, qpos: Values, joints: Elements | None = None) -> jax.Array:
    """How far each joint is from its nearer limit: negative beyond it, and infinite without one.

    By default it is for all limited joints. A ball joint's limit is on its angle of rotation.
    """
    qpos, ids = read_qpos(m, qpos), joints_or_limited(m, joints)
    flat = ids.ravel()
    low, high = parameter(m, "jnt_range", qpos.dtype)[flat].T
    start, is_ball = m.jnt_qposadr[flat], m.jnt_type[flat] == BALL
    distances = jnp.minimum(qpos[start] - low, high - qpos[start])
    if is_ball.any():
        quats = normalize_quat(vectors.stack(pick(qpos, start, is_ball, vectors.IDENTITY)))
        distances = jnp.where(is_ball, high - direction_and_length(quat_log(quats))[1], distances)
    return jnp.where(m.jnt_limited[flat], distances, np.inf).reshape(ids.shape)
