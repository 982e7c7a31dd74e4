"""Brings the position and velocity fields of `mjx.Data` up to date with its state."""

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.kinematics import jacobians
from mjxutils._src.kinematics.forward_kinematics import Sweep, body_poses, motion_axes, sweep
from mjxutils._src.kinematics.frames import Frames, place_on_bodies
from mjxutils._src.kinematics.jacobians import Twist
from mjxutils._src.kinematics.links import read_configuration
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import matmul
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

    `mjx.step` computes them before it integrates, so afterwards they are one step old. Call
    this before reading rewards and observations. Under `jit`, fields that go unread cost nothing.

    It rewrites `xpos`, `xquat`, `xmat`, `xipos`, `ximat`, `xanchor`, `xaxis`, the positions and
    matrices of geoms, sites and fixed cameras, `subtree_com`, `cdof`, `cvel` and `cdof_dot`, to
    the values of MuJoCo's C engine. Sensors, contacts, tendons, tracking cameras and `qacc` stay
    as they were: those need `mjx.forward`.

    >>> lifted = mxu.refresh_kinematics(m, d.replace(qpos=d.qpos.at[2].set(2.0)))
    >>> float(lifted.xpos[1, 2])
    2.0
    """
    check_data(m, d)
    state = read_configuration(m, d.qpos, d.mocap_pos, d.mocap_quat)
    bodies, dtype = np.arange(m.nbody), state.qpos.dtype
    qvel = jnp.asarray(d.qvel, dtype)
    swept = sweep(m, state, bodies)
    d = _with_frames(m, d, body_poses(swept, bodies))
    d = d.replace(subtree_com=matmul(jacobians.mass_shares(m, bodies, bodies, dtype), d.xipos))
    return _with_motion(m, _with_joints(m, d, swept, state.qpos), swept, qvel) if m.njnt else d


def _with_frames(m: Model, d: mjx.Data, bodies: Pose[jax.Array]) -> mjx.Data:
    xmat = vectors.stack_matrix(vectors.split(bodies.quat))
    fields = {"xpos": bodies.pos, "xquat": bodies.quat, "xmat": xmat}
    for frame_type, names in _POSE_FIELDS.items():
        owners, rigid = frame_bodies(m, frame_type), is_rigid(m, frame_type)
        carriers = PoseTuple(*(vectors.split(take(x, owners, axis=0)) for x in bodies))
        pos, quat = place_on_bodies(m, Frames(frame_type, np.arange(len(owners)), owners), carriers)
        for name, new in zip(names, (vectors.stack(pos), vectors.stack_matrix(quat)), strict=True):
            fields[name] = new if rigid.all() else jnp.where(rigid, new.T, getattr(d, name).T).T
    return d.replace(**fields)


def _with_joints(m: Model, d: mjx.Data, swept: Sweep, qpos: jax.Array) -> mjx.Data:
    joints = swept.schedule.joint
    blocks = [(joints[s.links], (*s.placement.pos, *s.axis)) for s in swept.stretches]
    entries = tuple(join(blocks, np.arange(m.njnt), (6,), qpos.dtype))
    origin, axis = entries[:3], vectors.select(m.jnt_type == FREE, (0.0, 0.0, 1.0), entries[3:])

    # A slide's link has moved along the axis, and its anchor has not.
    travel = (qpos - parameter(m, "qpos0", qpos.dtype))[m.jnt_qposadr]
    anchor = vectors.select(
        m.jnt_type == SLIDE, vectors.sub(origin, vectors.scale(travel, axis)), origin
    )

    xaxis = jnp.broadcast_to(vectors.stack(axis).astype(travel.dtype), (m.njnt, 3))
    return d.replace(xanchor=vectors.stack(anchor), xaxis=xaxis)


def _with_motion(m: Model, d: mjx.Data, swept: Sweep, qvel: jax.Array) -> mjx.Data:
    """MuJoCo's spatial vectors: angular part first, about their trees' centres of mass."""
    own = Twist(*map(tuple, jacobians.join_axes(motion_axes(m, swept), m.nv, qvel.dtype)))
    centres = vectors.split(d.subtree_com[m.body_rootid[m.dof_bodyid]])
    axes = Twist(centres, own.angular, own.at(centres))
    cdof = jnp.stack((*axes.angular, *axes.linear))

    # MuJoCo takes each axis to ride on the motion before its joint, or before its rotation.
    dofs, moves = np.arange(m.nv), dof_mask(m)
    group_start, triples = dofs.copy(), coordinates(m).quat_dof
    group_start[triples] = triples[:, :1]
    before = moves[m.dof_bodyid] & (dofs < group_start[:, None])

    cvel, carrier = (matmul(cdof * qvel, mask.T.astype(cdof.dtype)) for mask in (moves, before))
    rate = jacobians.twist_rate(Twist(centres, tuple(carrier[:3]), tuple(carrier[3:])), axes)
    return d.replace(cdof=cdof.T, cvel=cvel.T, cdof_dot=jnp.stack((*rate.angular, *rate.linear)).T)
