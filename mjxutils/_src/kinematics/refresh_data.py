"""Brings the position and velocity fields of `mjx.Data` up to date with its state."""

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.kinematics import jacobians
from mjxutils._src.kinematics.forward_kinematics import (
    Kinematics,
    body_poses,
    forward_kinematics,
    motion_axes,
)
from mjxutils._src.kinematics.frames import Frames, place_on_bodies
from mjxutils._src.kinematics.jacobians import Twist
from mjxutils._src.kinematics.links import read_configuration
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import masked_sums, materialize, matmul
from mjxutils._src.math.static_indexing import join, take
from mjxutils._src.math.vectors import PoseTuple
from mjxutils._src.model.addresses import FREE, SLIDE, coordinates
from mjxutils._src.model.frames import frame_bodies, is_rigid
from mjxutils._src.model.inputs import check_data, parameter
from mjxutils._src.model.tree import dof_mask
from mjxutils.types import FrameType, Model, Pose

_POSE_FIELDS: dict[FrameType, tuple[str, str]] = {
    "inertial": ("xipos", "ximat"),
    "geom": ("geom_xpos", "geom_xmat"),
    "site": ("site_xpos", "site_xmat"),
    "camera": ("cam_xpos", "cam_xmat"),
}


def refresh_kinematics(m: Model, d: mjx.Data) -> mjx.Data:
    """Returns `d` with its frames and velocities recomputed from `qpos`, `qvel` and mocap poses.

    `mjx.step` computes them before it integrates, so afterward they are one step old. Call this
    before reading rewards and observations. Under `jit`, fields that nobody reads cost nothing.
    It matches `mj_kinematics`, `mj_comPos` and `mj_comVel`.

    Args:
        m: The model.
        d: The data of one environment.

    Returns:
        `d` with new `xpos`, `xquat`, `xmat`, `xipos`, `ximat`, `xanchor`, `xaxis`, `subtree_com`,
        `cdof`, `cvel` and `cdof_dot`, and new poses of geoms, sites and fixed cameras. Sensors,
        contacts, tendons, tracking cameras and `qacc` stay as they were: those need `forward`.

    Example:
        >>> lifted = d.replace(qpos=d.qpos.at[2].set(2.0))
        >>> float(jax.jit(lambda d: mxu.refresh_kinematics(m, d).xpos)(lifted)[1, 2])
        2.0
    """
    check_data(m, d)
    state = read_configuration(m, d.qpos, d.mocap_pos, d.mocap_quat)
    dtype = state.qpos.dtype
    bodies = np.arange(m.nbody)
    kinematics = forward_kinematics(m, state, bodies)
    d = _with_frames(m, d, body_poses(kinematics, bodies))
    d = d.replace(subtree_com=matmul(jacobians.mass_shares(m, bodies, bodies, dtype), d.xipos))
    if not m.njnt:
        return d
    d = _with_joints(m, d, kinematics, state.qpos)
    return _with_velocities(m, d, kinematics, jnp.asarray(d.qvel, dtype))


def _with_frames(m: Model, d: mjx.Data, bodies: Pose[jax.Array]) -> mjx.Data:
    """Writes the poses of the bodies, and of the frames that are fixed to them."""
    xmat = vectors.stack_matrix(vectors.split(bodies.quat))
    fields = {"xpos": bodies.pos, "xquat": bodies.quat, "xmat": xmat}
    for frame_type, names in _POSE_FIELDS.items():
        owners = frame_bodies(m, frame_type)
        owner_poses = PoseTuple(*(vectors.split(take(x, owners, axis=0)) for x in bodies))
        frames = Frames(frame_type, np.arange(len(owners)), owners)
        pos, quat = place_on_bodies(m, frames, owner_poses)
        rigid = is_rigid(m, frame_type)
        for name, new in zip(names, (vectors.stack(pos), vectors.stack_matrix(quat)), strict=True):
            fields[name] = new if rigid.all() else jnp.where(rigid, new.T, getattr(d, name).T).T
    return d.replace(**fields)


def _with_joints(m: Model, d: mjx.Data, kinematics: Kinematics, qpos: jax.Array) -> mjx.Data:
    """Writes `xanchor` and `xaxis`."""
    blocks = [
        (kinematics.schedule.joint[segment.links], (*segment.link_poses.pos, *segment.joint_axes))
        for segment in kinematics.segments
    ]
    entries = tuple(join(blocks, np.arange(m.njnt), (6,), qpos.dtype))
    origin = entries[:3]
    axis = vectors.select(m.jnt_type == FREE, (0.0, 0.0, 1.0), entries[3:])

    # A slide's link has moved along the axis, and its anchor has not.
    travel = (qpos - parameter(m, "qpos0", qpos.dtype))[m.jnt_qposadr]
    anchor = vectors.select(
        m.jnt_type == SLIDE, vectors.sub(origin, vectors.scale(travel, axis)), origin
    )

    xaxis = jnp.broadcast_to(vectors.stack(axis).astype(travel.dtype), (m.njnt, 3))
    return d.replace(xanchor=vectors.stack(anchor), xaxis=xaxis)


def _with_velocities(m: Model, d: mjx.Data, kinematics: Kinematics, qvel: jax.Array) -> mjx.Data:
    """Writes `cdof`, `cvel` and `cdof_dot`: angular part first, about the tree's center of mass."""
    at_anchors = jacobians.join_twists(motion_axes(m, kinematics), np.arange(m.nv), qvel.dtype)
    centers = vectors.split(d.subtree_com[m.body_rootid[m.dof_bodyid]])
    axes = Twist(centers, *materialize((at_anchors.angular, at_anchors.at(centers))))
    cdof = (*axes.angular, *axes.linear)

    # In MuJoCo an axis moves with the degrees of freedom that come before it. The three of a ball,
    # or of a free joint's rotation, count as one group.
    dofs = np.arange(m.nv)
    moves = dof_mask(m)
    rotation_dofs = coordinates(m).quat_dof
    group_start = dofs.copy()
    group_start[rotation_dofs] = rotation_dofs[:, :1]
    comes_before = moves[m.dof_bodyid] & (dofs < group_start[:, None])

    dof_velocities = materialize(vectors.scale(qvel, cdof))
    carrier = masked_sums(comes_before, dof_velocities)
    rate = jacobians.twist_rate(Twist(centers, carrier[:3], carrier[3:]), axes)
    return d.replace(
        cdof=vectors.stack(cdof),
        cvel=vectors.stack(masked_sums(moves, dof_velocities)),
        cdof_dot=vectors.stack((*rate.angular, *rate.linear)),
    )
