"""Poses, velocities and Jacobians of frames and centers of mass, from `qpos` and `qvel` alone."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import numpy as np

from mjxutils._src.compat.shard_map import jvp
from mjxutils._src.kinematics import jacobians
from mjxutils._src.kinematics.forward_kinematics import (
    Kinematics,
    body_pose_tuples,
    body_poses,
    forward_kinematics,
    motion_axes,
)
from mjxutils._src.kinematics.frames import Frames, concrete_frames, place_on_bodies
from mjxutils._src.kinematics.links import Configuration, read_configuration
from mjxutils._src.kinematics.manifold import qpos_and_rate
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import matmul
from mjxutils._src.math.vectors import PoseTuple, to_pose
from mjxutils._src.model.inputs import parameter, read_array
from mjxutils._src.model.names import resolve
from mjxutils._src.model.tree import dof_mask, subtree_mask
from mjxutils._src.validation import is_concrete
from mjxutils.types import Elements, FrameType, Jacobian, Model, Pose, Ref, Values, Velocity

T = TypeVar("T")


def compute_frame_pose(
    m: Model,
    qpos: Values,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> Pose[jax.Array]:
    """Returns the world pose of a frame at a configuration: its forward kinematics.

    Only the frame's ancestors are visited, and several frames share one pass. Matches
    `mj_kinematics`, and Pinocchio's `updateFramePlacement`.

    Args:
        m: An `mjx.Model`, or an `MjModel`, even one that `mjx.put_model` rejects.
        qpos: The configuration, `(nq,)`. Its quaternions are normalized on reading. It sets the
            result's precision.
        frame_name: A name or an id. A sequence of them adds a leading axis to the result.
        frame_type: `"body"`, `"inertial"`, `"geom"`, `"site"` or `"camera"`.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        `Pose(pos, quat)`: the position (m), `(3,)`, and a unit quaternion, `(4,)`.

    Example:
        >>> mxu.compute_frame_pose(m, m.qpos0, ["hand_left", "hand_right"], "body").pos.shape
        (2, 3)
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    _, pose = place_frames(m, state, concrete_frames(m, frame_name, frame_type))
    return to_pose(pose)


def compute_body_poses(
    m: Model, qpos: Values, *, mocap_pos: Values | None = None, mocap_quat: Values | None = None
) -> Pose[jax.Array]:
    """Returns the world poses of all bodies: the forward kinematics of the whole model.

    Matches `xpos` and `xquat` after `mj_kinematics`. The children of a mocap body move with it,
    which they do not in `mjx.kinematics`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        `Pose(pos, quat)` of shapes `(nbody, 3)` and `(nbody, 4)`. Row 0 is the world.

    Example:
        >>> mxu.compute_body_poses(m, m.qpos0).quat.shape
        (17, 4)
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    bodies = np.arange(m.nbody)
    return body_poses(forward_kinematics(m, state, bodies), bodies)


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
    """Returns the geometric Jacobian of a frame at a configuration.

    With it, `linear = jacp @ qvel` and `angular = jacr @ qvel` are the velocity that
    `compute_frame_velocity` gives for the same `ref`. Matches `mj_jac`, and Pinocchio's
    `computeFrameJacobian`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        frame_name: A name or an id. A sequence of them adds a leading axis to the result.
        frame_type: `"body"`, `"inertial"`, `"geom"`, `"site"` or `"camera"`.
        ref: The point and the axes of the velocity, as in `compute_frame_velocity`.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        `Jacobian(jacp, jacr)`, each `(3, nv)`.

    Example:
        >>> jacp, jacr = mxu.compute_frame_jacobian(m, m.qpos0, "hand_left", "body")
        >>> jacp.shape
        (3, 27)
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    return jacobian_at(m, state, concrete_frames(m, frame_name, frame_type), ref)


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
    """Returns the linear and angular velocity of a frame. Mocap bodies stand still.

    Matches `mj_objectVelocity`, which puts the angular part first, and Pinocchio's
    `getFrameVelocity`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        qvel: The joint velocities, `(nv,)`.
        frame_name: A name or an id. A sequence of them adds a leading axis to the result.
        frame_type: `"body"`, `"inertial"`, `"geom"`, `"site"` or `"camera"`.
        ref: `"local_world_aligned"` for the frame's origin in world axes, `"local"` for its origin
            in its own axes, or `"world"` for the point of the frame that is passing through the
            world's origin, in world axes.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        `Velocity(linear, angular)`, in m/s and rad/s, each `(3,)`.

    Example:
        >>> qvel = jnp.zeros(m.nv).at[0].set(2.0)
        >>> mxu.compute_frame_velocity(m, m.qpos0, qvel, "torso", "body").linear.tolist()
        [2.0, 0.0, 0.0]
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    frames = concrete_frames(m, frame_name, frame_type)
    pose, rate = value_and_rate(m, state, qvel, lambda moved: place_frames(m, moved, frames)[1])
    angular = vectors.scale(2, vectors.multiply(rate.quat, vectors.conjugate(pose.quat))[1:])
    return jacobians.frame_velocity(jacobians.Twist(pose.pos, angular, rate.pos), pose, ref)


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
    """Returns the time derivative of `compute_frame_jacobian` for the same `ref`.

    Matches `mj_jacDot`, except on a body with a ball joint followed by a slide joint. There that
    function is not the derivative of `mj_jac`, and this one is.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        qvel: The joint velocities, `(nv,)`.
        frame_name: A name or an id. A sequence of them adds a leading axis to the result.
        frame_type: `"body"`, `"inertial"`, `"geom"`, `"site"` or `"camera"`.
        ref: The point and the axes of the velocity, as in `compute_frame_velocity`.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        The rates of `jacp` and `jacr`, each `(3, nv)`.

    Example:
        >>> rates = mxu.compute_frame_jacobian_dot(m, m.qpos0, jnp.zeros(m.nv), "torso", "body")
        >>> bool(rates.jacp.any())
        False
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    frames = concrete_frames(m, frame_name, frame_type)
    _, rate = value_and_rate(m, state, qvel, lambda moved: jacobian_at(m, moved, frames, ref))
    return rate


def compute_com(
    m: Model,
    qpos: Values,
    body: Elements = 0,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """Returns the center of mass of a body's subtree. Matches `subtree_com`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        body: The subtree's root, or a sequence of roots. The default is the world, whose subtree
            includes fixed bodies and loose objects. For a robot alone, name its root body.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        The world position (m), `(3,)`.

    Example:
        >>> round(float(mxu.compute_com(m, m.qpos0, "torso")[2]), 2)
        0.85
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    subtrees = place_subtrees(m, state, body)
    return vectors.stack(tuple(matmul(subtrees.shares, x) for x in subtrees.inertial.pos))


def compute_com_jacobian(
    m: Model,
    qpos: Values,
    body: Elements = 0,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """Returns the Jacobian of `compute_com`. Matches `mj_jacSubtreeCom`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        body: The subtree's root, or a sequence of roots. By default, the whole scene.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        The `(3, nv)` matrix that maps `qvel` to the center of mass's velocity in world axes.

    Example:
        >>> mxu.compute_com_jacobian(m, m.qpos0, "torso").shape
        (3, 27)
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    kinematics, bodies, inertial, shares = place_subtrees(m, state, body, recenter=True)
    return jacobians.com_jacobian(m, motion_axes(m, kinematics), bodies, inertial.pos, shares)


def place_frames(
    m: Model, state: Configuration, frames: Frames, *, recenter: np.ndarray | bool = False
) -> tuple[Kinematics, PoseTuple]:
    """Runs forward kinematics as far as the frames. Returns its result, and the frames' poses."""
    bodies = np.asarray(frames.bodies)
    kinematics = forward_kinematics(m, state, bodies, recenter=recenter)
    return kinematics, place_on_bodies(m, frames, body_pose_tuples(kinematics, bodies))


class Subtrees(NamedTuple):
    """The bodies of one or several subtrees at a configuration."""

    kinematics: Kinematics
    bodies: np.ndarray
    inertial: PoseTuple  # the bodies' inertial frames
    shares: jax.Array  # (..., len(bodies)): each body's share of each subtree's mass


def place_subtrees(
    m: Model, state: Configuration, body: Elements, *, recenter: np.ndarray | bool = False
) -> Subtrees:
    """Runs forward kinematics on the subtrees whose roots are `body`."""
    roots = resolve(m, "body", body)
    bodies = np.flatnonzero(subtree_mask(m)[roots.ravel()].any(axis=0))
    frames = concrete_frames(m, bodies, "inertial")
    kinematics, inertial = place_frames(m, state, frames, recenter=recenter)
    shares = jacobians.mass_shares(m, roots, bodies, state.qpos.dtype)
    return Subtrees(kinematics, bodies, inertial, shares)


def moves_all_or_none(m: Model, roots: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """For each body, whether it carries either all or none of the mass of each of some subtrees."""
    mass = parameter(m, "body_mass", dtype)
    may_have_mass = mass > 0 if is_concrete(mass) else np.arange(m.nbody) > 0
    carries = subtree_mask(m) & may_have_mass
    is_all_or_none = np.ones(m.nbody, bool)
    for members in carries[roots.ravel()]:
        is_all_or_none &= carries[:, members].all(axis=1) | ~carries[:, members].any(axis=1)
    return is_all_or_none


def value_and_rate(
    m: Model, state: Configuration, qvel: Values, function: Callable[[Configuration], T]
) -> tuple[T, T]:
    """The value of a function of the configuration, and its time derivative at `qvel`."""
    qvel = read_array("qvel", qvel, (m.nv,), state.qpos.dtype)
    qpos, rate = qpos_and_rate(m, state.qpos, qvel)
    return jvp(lambda moved: function(state._replace(qpos=moved)), (qpos,), (rate,))


def jacobian_at(m: Model, state: Configuration, frames: Frames, ref: Ref) -> Jacobian[jax.Array]:
    kinematics, pose = place_frames(m, state, frames, recenter=ref != "world")
    axes = motion_axes(m, kinematics)
    return jacobians.frame_jacobian(axes, pose, frames.lookup(dof_mask(m)), ref)
