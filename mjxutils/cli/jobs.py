"""What `mjxutils bench` times: each job, done with our functions and with plain MJX."""

from collections.abc import Callable
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

import mjxutils as mxu
from mjxutils._src.model.frames import frame_bodies
from mjxutils._src.model.tree import dof_mask
from mjxutils.types import FrameType, Model


class Task(NamedTuple):
    """One state, and the frame that jobs ask about."""

    m: Model
    d: mjx.Data  # holds `qpos` and `qvel`, and nothing derived from them
    qpos: jax.Array
    qvel: jax.Array
    frame: tuple[int, FrameType]


class Job(NamedTuple):
    """Two ways to one result. `to_ours` rearranges MJX's after the clock has stopped."""

    ours: Callable[[Task], chex.ArrayTree]
    theirs: Callable[[Task], chex.ArrayTree]
    to_ours: Callable[..., chex.ArrayTree] = lambda result: result
    needs_data: bool = False


def deepest_frame(m: mujoco.MjModel) -> tuple[int, FrameType]:
    """The site that most joints move, or the body if no site moves at all."""
    depth = dof_mask(m).sum(axis=1)
    if depth[m.site_bodyid].any():
        return int(np.argmax(depth[m.site_bodyid])), "site"
    return int(np.argmax(depth)), "body"


def _mjx_positions(t: Task) -> mjx.Data:
    return mjx.com_pos(t.m, mjx.kinematics(t.m, t.d))


def _point_and_body(t: Task, d: mjx.Data) -> tuple[jax.Array, int]:
    index, frame_type = t.frame
    points = getattr(d, mxu.reference.FRAME_TO_POS_ATTR[frame_type])
    return points[index], frame_bodies(t.m, frame_type)[index]


def _mjx_position(t: Task) -> jax.Array:
    return _point_and_body(t, mjx.kinematics(t.m, t.d))[0]


def _mjx_jacobian(t: Task) -> tuple[jax.Array, jax.Array]:
    d = _mjx_positions(t)
    return mjx.jac(t.m, d, *_point_and_body(t, d))


def _mjx_velocity(t: Task) -> tuple[jax.Array, jax.Array]:
    d = mjx.com_vel(t.m, _mjx_positions(t))
    point, body = _point_and_body(t, d)
    angular, linear = jnp.split(d.cvel[body], 2)
    return linear + jnp.cross(angular, point - d.subtree_com[t.m.body_rootid[body]]), angular


def _mjx_bias(t: Task) -> jax.Array:
    return mjx.rne(t.m, mjx.com_vel(t.m, _mjx_positions(t))).qfrc_bias


def _mjx_mass_matrix(t: Task) -> jax.Array:
    d = mjx.crb(t.m, _mjx_positions(t))
    return mjx.full_m(t.m, mjx.tendon_armature(t.m, mjx.tendon(t.m, d)))


def _body_poses(d: mjx.Data) -> tuple[jax.Array, jax.Array]:
    return d.xpos, d.xquat


def _motion(d: mjx.Data) -> tuple[jax.Array, ...]:
    return d.xpos, d.xquat, d.site_xpos, d.site_xmat, d.subtree_com, d.cdof, d.cvel, d.cdof_dot


def _transposed(jacobians: tuple[jax.Array, jax.Array]) -> list[np.ndarray]:
    return [np.swapaxes(jacobian, -1, -2) for jacobian in jacobians]


# The names appear in the JSON of `mjxutils bench`, so they cannot change.
JOBS = {
    "frame position": Job(
        lambda t: mxu.compute_frame_pose(t.m, t.qpos, *t.frame).pos, _mjx_position
    ),
    "frame Jacobian": Job(
        lambda t: mxu.compute_frame_jacobian(t.m, t.qpos, *t.frame), _mjx_jacobian, _transposed
    ),
    "frame velocity": Job(
        lambda t: mxu.compute_frame_velocity(t.m, t.qpos, t.qvel, *t.frame), _mjx_velocity
    ),
    "all body poses": Job(
        lambda t: mxu.compute_body_poses(t.m, t.qpos),
        lambda t: _body_poses(mjx.kinematics(t.m, t.d)),
    ),
    "centre of mass": Job(
        lambda t: mxu.compute_com(t.m, t.qpos), lambda t: _mjx_positions(t).subtree_com[0]
    ),
    "refresh": Job(
        lambda t: _motion(mxu.refresh_kinematics(t.m, t.d)),
        lambda t: _motion(mjx.com_vel(t.m, _mjx_positions(t))),
        needs_data=True,
    ),
    "gravity torques": Job(
        lambda t: mxu.compute_gravity_torques(t.m, t.qpos),
        lambda t: _mjx_bias(t._replace(d=t.d.replace(qvel=jnp.zeros(t.m.nv)))),
    ),
    "bias forces": Job(lambda t: mxu.compute_bias_forces(t.m, t.qpos, t.qvel), _mjx_bias),
    "mass matrix": Job(lambda t: mxu.compute_mass_matrix(t.m, t.qpos), _mjx_mass_matrix),
}
