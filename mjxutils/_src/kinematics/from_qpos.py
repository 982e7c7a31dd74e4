"""Frames, Jacobians and centres of mass from `qpos` alone, by the sweep."""

from collections.abc import Callable
from typing import TypeVar

import jax
import numpy as np

from mjxutils._src.kinematics import jacobians
from mjxutils._src.kinematics.forward_kinematics import (
    Sweep,
    body_placements,
    body_poses,
    motion_axes,
    sweep,
)
from mjxutils._src.kinematics.frames import Frames, known_frames, place_on_bodies
from mjxutils._src.kinematics.links import Configuration, read_configuration
from mjxutils._src.kinematics.manifold import qpos_and_rate
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import matmul
from mjxutils._src.math.vectors import PoseTuple, to_pose
from mjxutils._src.model.inputs import read_array
from mjxutils._src.model.names import resolve
from mjxutils._src.model.tree import dof_mask, subtree_mask
from mjxutils.types import Elements, FrameType, Jacobian, Model, Pose, Ref, Values, Velocity

T = TypeVar("T")


def sweep_to(m: Model, state: Configuration, frames: Frames) -> tuple[Sweep, PoseTuple]:
    swept = sweep(m, state, frames.bodies)
    return swept, place_on_bodies(m, frames, body_placements(swept, frames.bodies))


def compute_frame_pose(
    m: Model,
    qpos: Values,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> Pose[jax.Array]:
    """The world pose of a frame at a configuration.

    Only the frame's ancestors are visited. Several frames share one sweep.

    Args:
        m: an `mjx.Model`, or a plain `MjModel`, even one that `mjx.put_model` refuses.
        qpos: `(nq,)`. Its quaternions are normalised on reading. It sets the result's precision.
        frame_name: a name or an id; or a sequence of them, which adds a leading axis.
        frame_type: one of `SUPPORTED_FRAMES`.
        mocap_pos: `(nmocap, 3)`, by default as declared in the model.
        mocap_quat: `(nmocap, 4)`, likewise.

    >>> mxu.compute_frame_pose(m, m.qpos0, ["hand_left", "hand_right"], "body").pos.shape
    (2, 3)
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    return to_pose(sweep_to(m, state, known_frames(m, frame_name, frame_type))[1])


def compute_body_poses(
    m: Model, qpos: Values, *, mocap_pos: Values | None = None, mocap_quat: Values | None = None
) -> Pose[jax.Array]:
    """The rows of `xpos` and `xquat`, the world's included. Matches `mj_kinematics`.

    Unlike in `mjx.kinematics`, children of a mocap body move with it.
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    bodies = np.arange(m.nbody)
    return body_poses(sweep(m, state, bodies), bodies)


def _jacobian(m: Model, state: Configuration, frames: Frames, ref: Ref) -> Jacobian[jax.Array]:
    swept, frame = sweep_to(m, state, frames)
    return jacobians.frame_jacobian(motion_axes(m, swept), frame, frames.lookup(dof_mask(m)), ref)


def compute_frame_jacobian(
    m: Model,
    qpos: Values,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> Jacobian[jax.Array]:
    """The Jacobian `(jacp, jacr)` of a frame, each `(3, nv)`. Matches `mj_jac`.

    `jacp @ qvel` and `jacr @ qvel` are the velocity that `compute_frame_velocity` gives for
    the same `ref`. The other arguments are those of `compute_frame_pose`.

    >>> jacp, jacr = mxu.compute_frame_jacobian(m, m.qpos0, "hand_left", "body")
    >>> jacp.shape == (3, m.nv)
    True
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    return _jacobian(m, state, known_frames(m, frame_name, frame_type), ref)


def compute_frame_velocity(
    m: Model,
    qpos: Values,
    qvel: Values,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> Velocity[jax.Array]:
    """The `(linear, angular)` velocity of a frame. Matches `mj_objectVelocity`, halves swapped.

    `ref` is `"local_world_aligned"` for the frame's origin in world axes, `"local"` for the
    same in the frame's axes, or `"world"` for the point of the frame that is passing through
    the world's origin. Mocap bodies stand still. See `compute_frame_pose` for the rest.
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    frames = known_frames(m, frame_name, frame_type)
    frame, rate = along_motion(m, state, qvel, lambda moved: sweep_to(m, moved, frames)[1])
    angular = vectors.scale(2, vectors.multiply(rate.quat, vectors.conjugate(frame.quat))[1:])
    return jacobians.frame_velocity(jacobians.Twist(frame.pos, angular, rate.pos), frame, ref)


def compute_frame_jacobian_dot(
    m: Model,
    qpos: Values,
    qvel: Values,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> Jacobian[jax.Array]:
    """The time derivative of `compute_frame_jacobian` for the same `ref`.

    Matches `mj_jacDot`, except on a body with a ball joint and then a slide, where that
    function is not the derivative of `mj_jac` and this one is.
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    frames = known_frames(m, frame_name, frame_type)
    return along_motion(m, state, qvel, lambda moved: _jacobian(m, moved, frames, ref))[1]


def along_motion(
    m: Model, state: Configuration, qvel: Values, function: Callable[[Configuration], T]
) -> tuple[T, T]:
    """The value of a function of the configuration, and its time derivative."""
    qvel = read_array("qvel", qvel, (m.nv,), state.qpos.dtype)
    qpos, rate = qpos_and_rate(m, state.qpos, qvel)
    return jax.jvp(lambda moved: function(state._replace(qpos=moved)), (qpos,), (rate,))


def sweep_subtrees(
    m: Model, state: Configuration, body: Elements
) -> tuple[Sweep, np.ndarray, PoseTuple, jax.Array]:
    """The sweep, the subtrees' bodies, their inertial frames and their shares of the mass."""
    roots = resolve(m, "body", body)
    bodies = np.flatnonzero(subtree_mask(m)[roots.ravel()].any(axis=0))
    swept, inertial = sweep_to(m, state, known_frames(m, bodies, "inertial"))
    return swept, bodies, inertial, jacobians.mass_shares(m, roots, bodies, state.qpos.dtype)


def compute_com(
    m: Model,
    qpos: Values,
    body: Elements = 0,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """The centre of mass `(3,)` of a body's subtree. Matches `subtree_com`.

    The default is the world's subtree, which counts everything with mass, fixed bodies and
    loose objects too. For a robot's own centre of mass, name its root body.
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    _, _, inertial, shares = sweep_subtrees(m, state, body)
    return vectors.stack(tuple(matmul(shares, x) for x in inertial.pos))


def compute_com_jacobian(
    m: Model,
    qpos: Values,
    body: Elements = 0,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """The `(3, nv)` Jacobian of `compute_com`. Matches `mj_jacSubtreeCom`."""
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    swept, bodies, inertial, shares = sweep_subtrees(m, state, body)
    return jacobians.com_jacobian(m, motion_axes(m, swept), bodies, inertial.pos, shares)
