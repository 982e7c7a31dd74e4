"""Poses, velocities, accelerations and Jacobians of frames, read from `mjx.Data`.

Only public fields are read, so these functions work on the Warp back end too.
"""

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat.shard_map import jvp
from mjxutils._src.kinematics import jacobians
from mjxutils._src.kinematics.frames import Frames, concrete_or_traced_frames, place_on_bodies
from mjxutils._src.kinematics.jacobians import Axes, Twist
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import as_floats, matmul, with_trailing_shape
from mjxutils._src.math.vectors import IDENTITY, PoseTuple, to_pose
from mjxutils._src.model.addresses import coordinates
from mjxutils._src.model.frames import resolve_mocaps
from mjxutils._src.model.inputs import acting_gravity, check_data
from mjxutils._src.model.tree import dof_mask
from mjxutils._src.validation import check_destinations, check_pairing
from mjxutils.types import (
    Acceleration,
    Elements,
    FrameType,
    Jacobian,
    Model,
    Pose,
    Ref,
    Values,
    Velocity,
)


def get_frame_pose(
    m: Model, d: mjx.Data, frame_name: Elements, frame_type: FrameType
) -> Pose[jax.Array]:
    """Returns the world pose of a frame, as stored in `d`.

    `mjx.kinematics` or `refresh_kinematics` must have run. After a step, `d` holds the frames of
    the state before that step, until `refresh_kinematics` updates them.

    Args:
        m: The model.
        d: The data of one environment. For a batch, use `jax.vmap`.
        frame_name: A name or an id. A sequence of them adds a leading axis to the result. Ids may
            be traced, and a traced id that names no frame gives NaN.
        frame_type: `"body"`, `"inertial"`, `"geom"`, `"site"` or `"camera"`.

    Returns:
        `Pose(pos, quat)`: the position (m), `(3,)`, and a unit quaternion, `(4,)`.

    Example:
        >>> pos, quat = mxu.get_frame_pose(m, d, "torso", "body")
        >>> quat.tolist()
        [1.0, 0.0, 0.0, 0.0]
    """
    frames, pose = _read_frames(m, d, frame_name, frame_type)
    return frames.nan_if_invalid(to_pose(pose))


def get_relative_pose(
    m: Model,
    d: mjx.Data,
    frame_name: Elements,
    frame_type: FrameType,
    base_name: Elements,
    base_type: FrameType,
) -> Pose[jax.Array]:
    """Returns the pose of a frame in the coordinates of a base frame.

    `mjx.kinematics` or `refresh_kinematics` must have run. Matches the `framepos` and `framequat`
    sensors with a reference frame.

    Args:
        m: The model.
        d: The data of one environment.
        frame_name: A name or an id, or a sequence of them.
        frame_type: `"body"`, `"inertial"`, `"geom"`, `"site"` or `"camera"`.
        base_name: The base frame, or a sequence of them. Two sequences are paired in order.
        base_type: The type of the base frame.

    Returns:
        `Pose(pos, quat)`, of shapes `(3,)` and `(4,)`, with a leading axis for a sequence.

    Example:
        >>> pose = mxu.get_relative_pose(m, d, "head", "body", "torso", "body")
        >>> round(float(pose.pos[2]), 2)
        0.19
    """
    pos, quat = map(vectors.split, get_frame_pose(m, d, frame_name, frame_type))
    base_pos, base_quat = map(vectors.split, get_frame_pose(m, d, base_name, base_type))
    check_pairing("frames", pos[0].shape, "bases", base_pos[0].shape)
    inverse = vectors.conjugate(base_quat)
    offset = vectors.rotate(vectors.sub(pos, base_pos), inverse)
    return to_pose(PoseTuple(offset, vectors.multiply(inverse, quat)))


def get_frame_velocity(
    m: Model,
    d: mjx.Data,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
) -> Velocity[jax.Array]:
    """Returns the linear and angular velocity of a frame, from `d.cvel`.

    `mjx.com_vel` or `refresh_kinematics` must have run. Matches `mj_objectVelocity`, which puts
    the angular part first, and Pinocchio's `getFrameVelocity`.

    Args:
        m: The model.
        d: The data of one environment.
        frame_name: A name or an id. A sequence of them adds a leading axis to the result.
        frame_type: `"body"`, `"inertial"`, `"geom"`, `"site"` or `"camera"`.
        ref: `"local_world_aligned"` for the frame's origin in world axes, `"local"` for its origin
            in its own axes, or `"world"` for the point of the frame that is passing through the
            world's origin, in world axes.

    Returns:
        `Velocity(linear, angular)`, in m/s and rad/s, each `(3,)`.

    Example:
        >>> mxu.get_frame_velocity(m, d, ["foot_left", "foot_right"], "body").linear.shape
        (2, 3)
    """
    frames, pose = _read_frames(m, d, frame_name, frame_type)
    return frames.nan_if_invalid(jacobians.frame_velocity(_body_twist(m, d, frames), pose, ref))


def get_frame_acceleration(
    m: Model,
    d: mjx.Data,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
    proper: bool = False,
) -> Acceleration[jax.Array]:
    """Returns the linear and angular acceleration of a frame, from `d.qacc`.

    `forward` must have run. This is the classical acceleration, as in Pinocchio's
    `getFrameClassicalAcceleration`: the second derivative of a point's position. For `"local"` and
    `"world"` it exceeds `J qacc + J̇ qvel` by the angular velocity crossed with the linear velocity.

    Args:
        m: The model.
        d: The data of one environment.
        frame_name: A name or an id. A sequence of them adds a leading axis to the result.
        frame_type: `"body"`, `"inertial"`, `"geom"`, `"site"` or `"camera"`.
        ref: The point and the axes, as in `get_frame_velocity`.
        proper: Whether to give the proper acceleration `a - g`, which an accelerometer reads: 9.81
            upward at rest, and zero in free fall. That matches `mj_objectAcceleration`, which puts
            the angular part first. By default the result is zero at rest and `g` in free fall.

    Returns:
        `Acceleration(linear, angular)`, in m/s² and rad/s², each `(3,)`.

    Example:
        >>> at_rest = mxu.get_frame_acceleration(m, d, "torso", "body", proper=True)
        >>> round(float(at_rest.linear[2]), 2)
        9.81
    """
    frames, pose = _read_frames(m, d, frame_name, frame_type)
    point = jacobians.measured_at(pose, ref)
    velocity = _body_twist(m, d, frames)

    by_dof = d.cdof * d.qacc[:, None] + d.cdof_dot * d.qvel[:, None]
    spatial = matmul(frames.lookup(dof_mask(m)).astype(by_dof.dtype), by_dof)
    rate = _twist(d, frames.lookup(m.body_rootid), spatial)
    linear = vectors.add(rate.at(point), vectors.cross(velocity.angular, velocity.at(point)))
    if proper:
        linear = vectors.sub(linear, vectors.split(acting_gravity(m, d.qpos.dtype)))
    linear = jacobians.in_axes_of(pose, ref, linear)
    angular = jacobians.in_axes_of(pose, ref, rate.angular)
    return frames.nan_if_invalid(Acceleration(vectors.stack(linear), vectors.stack(angular)))


def get_frame_jacobian(
    m: Model,
    d: mjx.Data,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
) -> Jacobian[jax.Array]:
    """Returns the geometric Jacobian of a frame, from `d.cdof`.

    It maps `qvel` to `get_frame_velocity` for the same `ref`. `mjx.com_pos` or `refresh_kinematics`
    must have run. The default matches `mj_jacBody`, `mj_jacSite` and their like, and is the
    transpose of what `mjx.jac` gives.

    Args:
        m: The model.
        d: The data of one environment.
        frame_name: A name or an id. A sequence of them adds a leading axis to the result.
        frame_type: `"body"`, `"inertial"`, `"geom"`, `"site"` or `"camera"`.
        ref: The point and the axes, as in `get_frame_velocity`.

    Returns:
        `Jacobian(jacp, jacr)`, each `(3, nv)`.

    Example:
        >>> jacp, jacr = mxu.get_frame_jacobian(m, d, "hand_left", "body", ref="local")
        >>> jacr.shape
        (3, 27)
    """
    frames, pose = _read_frames(m, d, frame_name, frame_type)
    return frames.nan_if_invalid(_jacobian(m, frames, _dof_twist(m, d, d.cdof), pose, ref))


def get_frame_jacobian_dot(
    m: Model,
    d: mjx.Data,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
) -> Jacobian[jax.Array]:
    """Returns the time derivative of `get_frame_jacobian` for the same `ref`.

    `mjx.com_vel` or `refresh_kinematics` must have run. Matches `mj_jacDot`, except on a body with
    a ball joint followed by a slide joint. There that function is not the derivative of `mj_jac`,
    and this one is.

    Args:
        m: The model.
        d: The data of one environment.
        frame_name: A name or an id. A sequence of them adds a leading axis to the result.
        frame_type: `"body"`, `"inertial"`, `"geom"`, `"site"` or `"camera"`.
        ref: The point and the axes, as in `get_frame_velocity`.

    Returns:
        The rates of `jacp` and `jacr`, each `(3, nv)`.

    Example:
        >>> mxu.get_frame_jacobian_dot(m, d, "hand_left", "body").jacp.shape
        (3, 27)
    """
    frames, pose = _read_frames(m, d, frame_name, frame_type)
    body = _body_twist(m, d, frames)
    pose_rate = PoseTuple(body.at(pose.pos), vectors.quat_rate(pose.quat, body.angular))
    axes = _dof_twist(m, d, d.cdof)
    axes_rate = _axis_rates(m, d, axes)._replace(anchor=tuple(map(jnp.zeros_like, axes.anchor)))
    _, jacobian_dot = jvp(
        lambda axes, pose: _jacobian(m, frames, axes, pose, ref),
        (axes, pose),
        (axes_rate, pose_rate),
    )
    return frames.nan_if_invalid(jacobian_dot)


def get_point_jacobian(m: Model, d: mjx.Data, point: Values, body: Elements) -> Jacobian[jax.Array]:
    """Returns the Jacobian of a point that moves with a body. Matches `mj_jac`.

    `mjx.com_pos` or `refresh_kinematics` must have run.

    Args:
        m: The model.
        d: The data of one environment.
        point: The world position (m), `(3,)`, or `(n, 3)` for several points.
        body: The body that carries the points, or a sequence of `n` bodies.

    Returns:
        `Jacobian(jacp, jacr)` in world axes, each `(3, nv)` or `(n, 3, nv)`.

    Example:
        >>> mxu.get_point_jacobian(m, d, [0.1, 0.0, 1.5], "head").jacp.shape
        (3, 27)
    """
    check_data(m, d)
    frames = concrete_or_traced_frames(m, body, "body")
    point = with_trailing_shape("point", point, 3).astype(d.xpos.dtype)
    shape = check_pairing("points", point.shape[:-1], "bodies", frames.ids.shape)
    # Adding zeros broadcasts the ids, and leaves concrete ones in NumPy.
    frames = frames._replace(bodies=frames.bodies + np.zeros(shape, frames.bodies.dtype))
    pose = PoseTuple(vectors.split(point), tuple(np.array(IDENTITY, point.dtype)))
    jacobian = _jacobian(m, frames, _dof_twist(m, d, d.cdof), pose, "local_world_aligned")
    return frames.nan_if_invalid(jacobian)


def get_subtree_com_jacobian(m: Model, d: mjx.Data, body: Elements = 0) -> jax.Array:
    """Returns the Jacobian of the center of mass of a body's subtree.

    `mjx.com_pos` or `refresh_kinematics` must have run. Matches `mj_jacSubtreeCom`, and stays right
    after `body_mass` is edited.

    Args:
        m: The model.
        d: The data of one environment.
        body: The subtree's root, or a sequence of roots. By default, the whole scene.

    Returns:
        The `(3, nv)` matrix that maps `qvel` to the center of mass's velocity in world axes.

    Example:
        >>> mxu.get_subtree_com_jacobian(m, d, "torso").shape
        (3, 27)
    """
    check_data(m, d)
    roots = concrete_or_traced_frames(m, body, "body")
    bodies = np.arange(m.nbody)
    shares = jacobians.mass_shares(m, roots.ids, bodies, d.xipos.dtype)
    blocks = [Axes(np.arange(m.nv), _dof_twist(m, d, d.cdof))]
    jacobian = jacobians.com_jacobian(m, blocks, bodies, vectors.split(d.xipos), shares)
    return roots.nan_if_invalid(jacobian)


def move_mocap_to_frame(
    m: Model, d: mjx.Data, mocap_name: Elements, frame_name: Elements, frame_type: FrameType
) -> mjx.Data:
    """Returns `d` with a mocap body's `mocap_pos` and `mocap_quat` set to a frame's pose.

    `mjx.kinematics` or `refresh_kinematics` must have run. The body itself moves when one of them
    runs again.

    Args:
        m: The model.
        d: The data of one environment.
        mocap_name: A mocap body's name or id, or a sequence of them.
        frame_name: One frame for all the mocap bodies, or one for each.
        frame_type: `"body"`, `"inertial"`, `"geom"`, `"site"` or `"camera"`.

    Returns:
        The new `Data`.

    Example:
        >>> scene = mujoco.MjModel.from_xml_string('''<mujoco><worldbody>
        ...   <body name="target" mocap="true"/><site name="start" pos="1 2 3"/>
        ... </worldbody></mujoco>''')
        >>> data = mxu.refresh_kinematics(scene, mjx.make_data(scene))
        >>> mxu.move_mocap_to_frame(scene, data, "target", "start", "site").mocap_pos.tolist()
        [[1.0, 2.0, 3.0]]
    """
    rows = resolve_mocaps(m, mocap_name)
    pos, quat = get_frame_pose(m, d, frame_name, frame_type)
    check_destinations(rows.shape, pos.shape[:-1])
    mocap_pos, mocap_quat = as_floats(d.mocap_pos, d.mocap_quat)
    return d.replace(
        mocap_pos=mocap_pos.at[rows].set(pos), mocap_quat=mocap_quat.at[rows].set(quat)
    )


def _read_frames(
    m: Model, d: mjx.Data, frame_name: Elements, frame_type: FrameType
) -> tuple[Frames, PoseTuple]:
    """Checks the inputs, and returns the frames and their world poses."""
    check_data(m, d)
    frames = concrete_or_traced_frames(m, frame_name, frame_type)
    bodies = PoseTuple(vectors.split(d.xpos[frames.bodies]), vectors.split(d.xquat[frames.bodies]))
    return frames, place_on_bodies(m, frames, bodies)


def _twist(d: mjx.Data, roots: jax.Array | np.ndarray, spatial: jax.Array) -> Twist:
    """Unpacks MuJoCo's spatial vectors: angular part first, about their trees' centers of mass."""
    entries = vectors.split(spatial)
    return Twist(vectors.split(d.subtree_com[roots]), entries[:3], entries[3:])


def _body_twist(m: Model, d: mjx.Data, frames: Frames) -> Twist:
    return _twist(d, frames.lookup(m.body_rootid), d.cvel[frames.bodies])


def _dof_twist(m: Model, d: mjx.Data, spatial: jax.Array) -> Twist:
    return _twist(d, m.body_rootid[m.dof_bodyid], spatial)


def _jacobian(
    m: Model, frames: Frames, axes: Twist, pose: PoseTuple, ref: Ref
) -> Jacobian[jax.Array]:
    blocks = [Axes(np.arange(m.nv), axes)]
    return jacobians.frame_jacobian(blocks, pose, frames.lookup(dof_mask(m)), ref)


def _axis_rates(m: Model, d: mjx.Data, axes: Twist) -> Twist:
    """The true time derivatives of `cdof`. `cdof_dot` omits that a ball's axes turn with it."""
    is_rotation = np.isin(np.arange(m.nv), coordinates(m).quat_dof)
    # Those axes move with their body, apart from the motion of that body's later slide joints.
    is_later = (m.dof_bodyid[:, None] == m.dof_bodyid) & (m.dof_jntid[:, None] < m.dof_jntid)
    carrier = d.cvel[m.dof_bodyid]
    if is_later[is_rotation].any():
        carrier -= matmul(is_later.astype(carrier.dtype), d.cdof * d.qvel[:, None])
    corrected = jacobians.twist_rate(_dof_twist(m, d, carrier), axes)
    stored = _dof_twist(m, d, d.cdof_dot)
    return Twist(
        *(vectors.select(is_rotation, a, b) for a, b in zip(corrected, stored, strict=True))
    )
