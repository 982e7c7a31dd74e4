"""The usual observations of a locomotion environment.

They are computed from `qpos` and `qvel`, so they never lag a step behind like those in `Data`.
"""

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.kinematics.from_qpos import (
    compute_frame_pose,
    compute_frame_velocity,
    moves_all_or_none,
    place_subtrees,
    value_and_rate,
)
from mjxutils._src.kinematics.links import pick, read_configuration
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import direction_and_length, matmul, to_rank
from mjxutils._src.math.quaternions import normalize_quat, quat_log
from mjxutils._src.model.addresses import BALL
from mjxutils._src.model.inputs import parameter, read_qpos
from mjxutils._src.model.names import resolve
from mjxutils._src.model.selections import frame_or_base, joints_or_limited
from mjxutils._src.model.tree import subtree_mask
from mjxutils.types import Elements, FrameType, Model, Values, Velocity


def compute_projected_gravity(
    m: Model,
    qpos: Values,
    frame_name: Elements | None = None,
    frame_type: FrameType = "body",
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """Returns the direction of gravity in a frame's axes: `(0, 0, -1)` when the frame is upright.

    If the model has no gravity, the world's -z is used.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        frame_name: The name or id of a frame, such as an IMU's site, or a sequence of them. By
            default, the base: the first body that has a joint.
        frame_type: `"body"`, `"geom"`, `"site"`, `"inertial"` or `"camera"`.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        A unit vector, `(3,)`, or `(n, 3)` for `n` frames.

    Example:
        >>> jax.jit(mxu.compute_projected_gravity)(m, m.qpos0).tolist()
        [0.0, 0.0, -1.0]
    """
    frame_name = frame_or_base(m, frame_name, frame_type)
    _, quat = compute_frame_pose(
        m, qpos, frame_name, frame_type, mocap_pos=mocap_pos, mocap_quat=mocap_quat
    )
    gravity = jnp.asarray(parameter(m, "opt.gravity", quat.dtype))
    direction, strength = direction_and_length(gravity)
    down = vectors.select(strength > 0, vectors.split(direction), (0, 0, -1))
    return vectors.stack(vectors.rotate(down, vectors.conjugate(vectors.split(quat))))


def compute_base_velocity(
    m: Model,
    qpos: Values,
    qvel: Values,
    frame_name: Elements | None = None,
    frame_type: FrameType = "body",
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> Velocity[jax.Array]:
    """Returns the velocity of the robot's base in its own axes.

    It matches the `velocimeter` and `gyro` sensors.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        qvel: The joint velocities, `(nv,)`.
        frame_name: The name or id of a frame, such as an IMU's site, or a sequence of them. By
            default, the base: the first body that has a joint.
        frame_type: `"body"`, `"geom"`, `"site"`, `"inertial"` or `"camera"`.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        The `linear` (m/s) and `angular` (rad/s) velocity. Each is `(3,)`, or `(n, 3)` for `n`
        frames.

    Example:
        >>> qvel = jnp.zeros(m.nv).at[0].set(1.5)
        >>> linear, angular = jax.jit(mxu.compute_base_velocity)(m, m.qpos0, qvel)
        >>> float(linear[0])
        1.5
    """
    frame_name = frame_or_base(m, frame_name, frame_type)
    return compute_frame_velocity(
        m,
        qpos,
        qvel,
        frame_name,
        frame_type,
        ref="local",
        mocap_pos=mocap_pos,
        mocap_quat=mocap_quat,
    )


def compute_com_velocity(
    m: Model,
    qpos: Values,
    qvel: Values,
    body: Elements = 0,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """Returns the velocity of a subtree's center of mass: the time derivative of `compute_com`.

    It matches `subtree_linvel`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        qvel: The joint velocities, `(nv,)`.
        body: The subtree's root, or a sequence of roots. By default, the whole scene: name the
            robot's root if the scene has other bodies.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        The velocity in world axes, in m/s: `(3,)`, or `(n, 3)` for `n` subtrees.

    Example:
        >>> qvel = jnp.zeros(m.nv).at[0].set(1.5)
        >>> velocity = jax.jit(lambda q, v: mxu.compute_com_velocity(m, q, v, "torso"))
        >>> round(float(velocity(m.qpos0, qvel)[0]), 3)
        1.5
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    shares = place_subtrees(m, state, body).shares
    _, velocities = value_and_rate(
        m, state, qvel, lambda moved: place_subtrees(m, moved, body).inertial.pos
    )
    return matmul(shares, vectors.stack(velocities))


def compute_angular_momentum(
    m: Model,
    qpos: Values,
    qvel: Values,
    body: Elements = 0,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """Returns the angular momentum of a subtree about its center of mass.

    It is the sum over the subtree's bodies of `I ω + cross(pos - com, mass vel)`, and matches
    `subtree_angmom`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        qvel: The joint velocities, `(nv,)`.
        body: The subtree's root, or a sequence of roots. By default, the whole scene: name the
            robot's root if the scene has other bodies.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        The angular momentum in world axes, in kg m²/s: `(3,)`, or `(n, 3)` for `n` subtrees.

    Example:
        The humanoid spins about the vertical at 1 rad/s.

        >>> qvel = jnp.zeros(m.nv).at[5].set(1.0)
        >>> momentum = jax.jit(lambda q, v: mxu.compute_angular_momentum(m, q, v, "torso"))
        >>> round(float(momentum(m.qpos0, qvel)[2]), 1)
        0.9
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    recenter = moves_all_or_none(m, resolve(m, "body", body), state.qpos.dtype)
    _, bodies, _, shares = place_subtrees(m, state, body)
    frames, rates = value_and_rate(
        m, state, qvel, lambda moved: place_subtrees(m, moved, body, recenter=recenter).inertial
    )
    mass = parameter(m, "body_mass", shares.dtype)[bodies]
    inertia = parameter(m, "body_inertia", shares.dtype)[bodies]

    # Each body's momentum about its own center of mass. In its principal axes, its angular velocity
    # is the vector part of `2 conjugate(quat) quat_rate`.
    local_rate = vectors.scale(2, vectors.multiply(vectors.conjugate(frames.quat), rates.quat)[1:])
    local_spin = tuple(rate * inertia[:, axis] for axis, rate in enumerate(local_rate))
    spin = vectors.rotate(local_spin, frames.quat)

    def for_each_subtree(vec: vectors.Vec) -> vectors.Vec:
        return tuple(to_rank(x, shares.ndim) for x in vec)

    def from_com(vec: vectors.Vec) -> vectors.Vec:
        return vectors.sub(for_each_subtree(vec), tuple(matmul(shares, x)[..., None] for x in vec))

    # With velocities relative to it too, the rounding of the center of mass cancels in the sum.
    linear_momenta = vectors.scale(to_rank(mass, shares.ndim), from_com(rates.pos))
    orbit = vectors.cross(from_com(frames.pos), linear_momenta)
    momenta = vectors.add(for_each_subtree(spin), orbit)
    in_subtree = subtree_mask(m)[resolve(m, "body", body)][..., bodies]
    return vectors.stack(tuple(jnp.where(in_subtree, x, 0).sum(axis=-1) for x in momenta))


def compute_limit_distances(m: Model, qpos: Values, joints: Elements | None = None) -> jax.Array:
    """Returns how far each joint is from its nearer limit.

    The limit of a ball joint is on its angle of rotation.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        joints: The name or id of a joint, or a sequence of them. By default, all limited joints.

    Returns:
        A distance for each joint, in rad or m. It is negative beyond the limit, and infinite for a
        joint without one.

    Example:
        The knee's range ends at 2 degrees.

        >>> distance = jax.jit(lambda qpos: mxu.compute_limit_distances(m, qpos, "knee_left"))
        >>> round(float(np.degrees(distance(m.qpos0))), 3)
        2.0
    """
    qpos = read_qpos(m, qpos)
    selected = joints_or_limited(m, joints)
    ids = selected.ravel()
    low, high = parameter(m, "jnt_range", qpos.dtype)[ids].T
    addresses = m.jnt_qposadr[ids]
    distances = jnp.minimum(qpos[addresses] - low, high - qpos[addresses])

    is_ball = m.jnt_type[ids] == BALL
    if is_ball.any():
        quats = normalize_quat(vectors.stack(pick(qpos, addresses, is_ball, vectors.IDENTITY)))
        _, angles = direction_and_length(quat_log(quats))
        distances = jnp.where(is_ball, high - angles, distances)
    is_limited = m.jnt_limited[ids].astype(bool)
    return jnp.where(is_limited, distances, np.inf).reshape(selected.shape)
