"""Frames, their motion and their Jacobians, read from `mjx.Data`.

Only public fields are read, so that these work on the Warp back end too.
"""

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.kinematics import jacobians
from mjxutils._src.kinematics.frames import Frames, known_or_traced_frames, place_on_bodies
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


def _read_frames(
    m: Model, d: mjx.Data, frame_name: Elements, frame_type: FrameType
) -> tuple[Frames, PoseTuple]:
    check_data(m, d)
    frames = known_or_traced_frames(m, frame_name, frame_type)
    bodies = PoseTuple(vectors.split(d.xpos[frames.bodies]), vectors.split(d.xquat[frames.bodies]))
    return frames, place_on_bodies(m, frames, bodies)


def _twist(d: mjx.Data, roots: np.ndarray, spatial: jax.Array) -> Twist:
    """Unpacks MuJoCo's spatial vectors: angular part first, about their trees' centres of mass."""
    entries = vectors.split(spatial)
    return Twist(vectors.split(d.subtree_com[roots]), entries[:3], entries[3:])


def _body_twist(m: Model, d: mjx.Data, frames: Frames) -> Twist:
    return _twist(d, frames.lookup(m.body_rootid), d.cvel[frames.bodies])


def _dof_twist(m: Model, d: mjx.Data, spatial: jax.Array) -> Twist:
    return _twist(d, m.body_rootid[m.dof_bodyid], spatial)


def _jacobian(
    m: Model, frames: Frames, dofs: Twist, frame: PoseTuple, ref: Ref
) -> Jacobian[jax.Array]:
    blocks = [Axes(np.arange(m.nv), dofs)]
    return jacobians.frame_jacobian(blocks, frame, frames.lookup(dof_mask(m)), ref)


def get_frame_pose(
    m: Model, d: mjx.Data, frame_name: Elements, frame_type: FrameType
) -> Pose[jax.Array]:
    """The world pose of a frame. Needs `mjx.kinematics`.

    After `mjx.step` every frame reader describes the state before that step, unless
    `refresh_kinematics` has run since.

    Args:
        m: the model.
        d: the data of one environment; for a batch, use `jax.vmap`.
        frame_name: a name or an id; or a sequence of them, which adds a leading axis. Ids may
            be traced, and one that then names no frame gives NaN.
        frame_type: one of `SUPPORTED_FRAMES`.

    >>> pos, quat = mxu.get_frame_pose(m, d, "torso", "body")
    >>> quat.tolist()
    [1.0, 0.0, 0.0, 0.0]
    """
    frames, frame = _read_frames(m, d, frame_name, frame_type)
    return frames.guard(to_pose(frame))


def get_relative_pose(
    m: Model,
    d: mjx.Data,
    frame_name: Elements,
    frame_type: FrameType,
    base_name: Elements,
    base_type: FrameType,
) -> Pose[jax.Array]:
    """The pose of a frame as seen from a base frame. Needs `mjx.kinematics`.

    Matches the `framepos` and `framequat` sensors with a reference. Either name may be a
    sequence; if both are, they pair up.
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
    """The `(linear, angular)` velocity of a frame. Needs `mjx.com_vel`.

    `ref` is `"local_world_aligned"` for the frame's origin in world axes, `"local"` for the
    same in the frame's axes, or `"world"` for the point of the frame that is passing through
    the world's origin. The first two match `mj_objectVelocity`, with its halves swapped.
    """
    frames, frame = _read_frames(m, d, frame_name, frame_type)
    return frames.guard(jacobians.frame_velocity(_body_twist(m, d, frames), frame, ref))


def get_frame_acceleration(
    m: Model,
    d: mjx.Data,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
    proper: bool = False,
) -> Acceleration[jax.Array]:
    """The `(linear, angular)` acceleration of a frame, from `d.qacc`. Needs `mjx.forward`.

    By default gravity is not included: the linear part is the second derivative of position,
    zero at rest and `g` in free fall. With `proper=True` it is included as an accelerometer
    feels it, `a - g`: 9.81 upward at rest and zero in free fall. That matches
    `mj_objectAcceleration`, with its halves swapped.

    `ref` chooses the point and axes as for `get_frame_velocity`. This is that point's classical
    acceleration; for `"local"` and `"world"`, `J qacc + J̇ qvel` is less by `angular` cross
    `linear` velocity.
    """
    frames, frame = _read_frames(m, d, frame_name, frame_type)
    point, velocity = jacobians.measured_at(frame, ref), _body_twist(m, d, frames)

    by_dof = d.cdof * d.qacc[:, None] + d.cdof_dot * d.qvel[:, None]
    spatial = matmul(frames.lookup(dof_mask(m)).astype(by_dof.dtype), by_dof)
    rate = _twist(d, frames.lookup(m.body_rootid), spatial)
    linear = vectors.add(rate.at(point), vectors.cross(velocity.angular, velocity.at(point)))
    if proper:
        linear = vectors.sub(linear, vectors.split(acting_gravity(m, d.qpos.dtype)))
    halves = (
        vectors.stack(jacobians.in_axes_of(frame, ref, half)) for half in (linear, rate.angular)
    )
    return frames.guard(Acceleration(*halves))


def get_frame_jacobian(
    m: Model,
    d: mjx.Data,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
) -> Jacobian[jax.Array]:
    """The Jacobian `(jacp, jacr)` of a frame, each `(3, nv)`. Needs `mjx.com_pos`.

    It maps `qvel` to `get_frame_velocity` for the same `ref`. The default matches `mj_jacBody`,
    `mj_jacSite` and their like, and is the transpose of what `mjx.jac` gives.

    >>> jacp, jacr = mxu.get_frame_jacobian(m, d, "hand_left", "body", ref="local")
    >>> jacr.shape == (3, m.nv)
    True
    """
    frames, frame = _read_frames(m, d, frame_name, frame_type)
    return frames.guard(_jacobian(m, frames, _dof_twist(m, d, d.cdof), frame, ref))


def get_frame_jacobian_dot(
    m: Model,
    d: mjx.Data,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
) -> Jacobian[jax.Array]:
    """The time derivative of `get_frame_jacobian` for the same `ref`. Needs `mjx.com_vel`.

    Matches `mj_jacDot`, except on a body with a ball joint and then a slide, where that
    function is not the derivative of `mj_jac` and this one is.
    """
    frames, frame = _read_frames(m, d, frame_name, frame_type)
    body = _body_twist(m, d, frames)
    frame_rate = PoseTuple(body.at(frame.pos), vectors.quat_rate(frame.quat, body.angular))
    dofs = _dof_twist(m, d, d.cdof)
    dofs_rate = _axis_rates(m, d, dofs)._replace(anchor=tuple(map(jnp.zeros_like, dofs.anchor)))
    _, jacobian_dot = jax.jvp(
        lambda axes, pose: _jacobian(m, frames, axes, pose, ref),
        (dofs, frame),
        (dofs_rate, frame_rate),
    )
    return frames.guard(jacobian_dot)


def _axis_rates(m: Model, d: mjx.Data, dofs: Twist) -> Twist:
    """The true rates of `cdof`: `cdof_dot` omits that a ball's axes turn with the ball."""
    turning = np.isin(np.arange(m.nv), coordinates(m).quat_dof)
    # Those axes ride on their body, except that they stay behind when it slides further.
    later = (m.dof_bodyid[:, None] == m.dof_bodyid) & (m.dof_jntid[:, None] < m.dof_jntid)
    carrier = d.cvel[m.dof_bodyid]
    if later[turning].any():
        carrier -= matmul(later.astype(carrier.dtype), d.cdof * d.qvel[:, None])
    riding = jacobians.twist_rate(_dof_twist(m, d, carrier), dofs)
    stored = _dof_twist(m, d, d.cdof_dot)
    return Twist(*(vectors.select(turning, a, b) for a, b in zip(riding, stored, strict=True)))


def get_point_jacobian(m: Model, d: mjx.Data, point: Values, body: Elements) -> Jacobian[jax.Array]:
    """The Jacobian of a world point that moves with a body. Matches `mj_jac`; needs `mjx.com_pos`.

    `point` is `(3,)`, or `(n, 3)` for points on one body or on a sequence of `n`.
    """
    check_data(m, d)
    frames = known_or_traced_frames(m, body, "body")
    point = with_trailing_shape("point", point, 3).astype(d.xpos.dtype)
    shape = check_pairing("points", point.shape[:-1], "bodies", frames.ids.shape)
    frames = frames._replace(bodies=frames.bodies + np.zeros(shape, int))
    frame = PoseTuple(vectors.split(point), tuple(np.array(IDENTITY, point.dtype)))
    jacobian = _jacobian(m, frames, _dof_twist(m, d, d.cdof), frame, "local_world_aligned")
    return frames.guard(jacobian)


def get_subtree_com_jacobian(m: Model, d: mjx.Data, body: Elements = 0) -> jax.Array:
    """The `(3, nv)` Jacobian of the centre of mass of a body's subtree. Needs `mjx.com_pos`.

    Matches `mj_jacSubtreeCom`, and stays right after `body_mass` is edited.
    """
    check_data(m, d)
    roots, bodies = known_or_traced_frames(m, body, "body"), np.arange(m.nbody)
    shares = jacobians.mass_shares(m, roots.ids, bodies, d.xipos.dtype)
    blocks = [Axes(np.arange(m.nv), _dof_twist(m, d, d.cdof))]
    return roots.guard(jacobians.com_jacobian(m, blocks, bodies, vectors.split(d.xipos), shares))


def move_mocap_to_frame(
    m: Model, d: mjx.Data, mocap_name: Elements, frame_name: Elements, frame_type: FrameType
) -> mjx.Data:
    """Returns `d` with a mocap body's `mocap_pos` and `mocap_quat` set to a frame's pose.

    Needs `mjx.kinematics`, and the body arrives when kinematics next run. A sequence of mocap
    bodies goes to one frame, or to as many.
    """
    rows = resolve_mocaps(m, mocap_name)
    pos, quat = get_frame_pose(m, d, frame_name, frame_type)
    check_destinations(rows.shape, pos.shape[:-1])
    mocap_pos, mocap_quat = as_floats(d.mocap_pos, d.mocap_quat)
    return d.replace(
        mocap_pos=mocap_pos.at[rows].set(pos), mocap_quat=mocap_quat.at[rows].set(quat)
    )
