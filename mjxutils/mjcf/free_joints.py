"""Splits a free joint into three slides and three hinges, whose yaw can then be coupled."""

from typing import NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from mjxutils._src.compat import model_fields
from mjxutils._src.model.addresses import FREE, HINGE, SLIDE
from mjxutils._src.model.element_types import JOINT_TRANSMISSIONS
from mjxutils._src.validation import check_values
from mjxutils.mjcf.specs import copy_settings, find_element, reset_settings, unique_name

_SPLIT_TYPES = [SLIDE, SLIDE, SLIDE, HINGE, HINGE, HINGE]
_MIN_COS_PITCH = 1e-6


class SplitJoints(NamedTuple):
    """The six joints that replace a free joint.

    The hinges' angles are the body's intrinsic Z-Y-X Euler angles.

    Attributes:
        x: The slide along the world's x axis.
        y: The slide along the world's y axis.
        z: The slide along the world's z axis.
        yaw: The hinge about the world's z axis.
        pitch: The hinge about the y axis, as turned by the yaw.
        roll: The hinge about the body's own x axis.

    Example:
        >>> spec = mujoco.MjSpec.from_string(
        ...     '<mujoco><worldbody><body name="puck"><freejoint/><geom size="1"/></body>'
        ...     "</worldbody></mujoco>"
        ... )
        >>> joints = mxu.mjcf.split_free_joint(spec)
        >>> joints.yaw.name
        'puck_yaw'
    """

    x: mujoco.MjsJoint
    y: mujoco.MjsJoint
    z: mujoco.MjsJoint
    yaw: mujoco.MjsJoint
    pitch: mujoco.MjsJoint
    roll: mujoco.MjsJoint


def split_free_joint(spec: mujoco.MjSpec, body: str | None = None) -> SplitJoints:
    """Replaces a free joint with three slides and three hinges.

    The six positions are the body's position in the world and its yaw, pitch and roll. Unlike a
    free joint's axes, each can have its own limit, servo or equality.

    The start pose and the keyframes keep their meaning. The free joint's actuators move to a new
    site, where they give the same wrench. Its damping, armature, stiffness and friction loss are
    copied to each joint, which gives the same physics only while the body is nearly level.

    At a pitch of ±90°, two hinges line up (gimbal lock) and the mass matrix is singular. Keep the
    free joint for a body that tumbles.

    Args:
        spec: The spec to edit. It must compile.
        body: The name of the body whose free joint is split. It may be left out if the spec has
            only one free joint.

    Returns:
        The six joints. They are named after the free joint, or else after its body, with the
            suffixes `_x`, `_y`, `_z`, `_yaw`, `_pitch` and `_roll`.

    Raises:
        ValueError: If there is not exactly one such free joint, if it has `align` on, if the body
            starts in gimbal lock, or if an actuator cannot move to a site.

    Example:
        >>> spec = mujoco.MjSpec.from_string(
        ...     '<mujoco><worldbody><body pos="1 2 3" euler="0 0 90"><freejoint/><geom size="1"/>'
        ...     "</body></worldbody></mujoco>"
        ... )
        >>> joints = mxu.mjcf.split_free_joint(spec)
        >>> spec.compile().qpos0[:4].round(3).tolist()  # x, y, z and yaw
        [1.0, 2.0, 3.0, 1.571]
    """
    free_joint = _find_free_joint(spec, body)
    m = spec.compile()
    if _is_aligned(free_joint):
        raise ValueError("this free joint is aligned with its inertia: turn off `align` first")
    qpos_adr = m.jnt_qposadr[free_joint.id]
    start_pose = _position_and_euler(m.qpos0[qpos_adr : qpos_adr + 7])
    pitch = start_pose[4]
    if np.cos(pitch) < _MIN_COS_PITCH:
        raise ValueError("the body starts at a pitch of ±90°, where the hinges are in gimbal lock")

    prefix = free_joint.name or free_joint.parent.name or "root"
    _move_actuators_to_site(spec, m, free_joint, prefix)
    _convert_keyframes(spec, m, qpos_adr, m.jnt_dofadr[free_joint.id])
    return _replace_with_six_joints(spec, free_joint, start_pose, prefix)


def couple_yaw(
    spec: mujoco.MjSpec, body: str, hinge: str, *, ratio: float = 1.0
) -> mujoco.MjsEquality:
    """Couples a floating body's yaw to a hinge, and leaves its position and tilt free.

    It adds the equality `yaw - yaw0 = ratio * (angle - angle0)`, where `yaw0` and `angle0` are the
    values in `qpos0`. The equality acts on both joints, and is as stiff as the timestep allows.
    If the body still has its free joint, `split_free_joint` is applied first.

    Args:
        spec: The spec to edit.
        body: The name of a body that has a free joint, or the six joints that replaced one.
        hinge: The name of a hinge of another body.
        ratio: How far the body turns for each radian of the hinge.

    Returns:
        The new joint equality.

    Raises:
        ValueError: If `hinge` is not a hinge of another body, or if the joint cannot be split.

    Example:
        >>> spec = mujoco.MjSpec.from_string(
        ...     '<mujoco><worldbody><body><joint name="spindle"/><geom size="1"/></body>'
        ...     '<body name="plate"><freejoint/><geom size="1"/></body></worldbody></mujoco>'
        ... )
        >>> equality = mxu.mjcf.couple_yaw(spec, "plate", "spindle")
        >>> equality.name1, equality.name2
        ('plate_yaw', 'spindle')
    """
    floating_body = find_element(spec, "body", body)
    hinge_joint = find_element(spec, "joint", hinge)
    check_values("ratio", ratio, "finite", np.isfinite)
    if int(hinge_joint.type) != HINGE or hinge_joint in floating_body.joints:
        raise ValueError(f"joint {hinge!r} must be a hinge of another body")

    if [int(joint.type) for joint in floating_body.joints] == _SPLIT_TYPES:
        yaw = SplitJoints(*floating_body.joints).yaw
    else:
        yaw = split_free_joint(spec, body).yaw
    if not yaw.name:
        yaw.name = unique_name(f"{body}_yaw", {joint.name for joint in spec.joints})

    polynomial = np.zeros(mujoco.mjNEQDATA)
    polynomial[1] = ratio
    return spec.add_equality(
        type=mujoco.mjtEq.mjEQ_JOINT,
        name1=yaw.name,
        name2=hinge,
        active=True,
        data=polynomial,
        solref=(2 * spec.option.timestep, 1),  # the shortest time constant that MuJoCo allows
        solimp=(mujoco.mjMAXIMP, mujoco.mjMAXIMP, 0.001, 0.5, 2),
    )


def _find_free_joint(spec: mujoco.MjSpec, body: str | None) -> mujoco.MjsJoint:
    joints = spec.joints if body is None else find_element(spec, "body", body).joints
    free_joints = [joint for joint in joints if int(joint.type) == FREE]
    if not free_joints:
        owner = "the spec" if body is None else f"body {body!r}"
        raise ValueError(f"{owner} has no free joint")
    if len(free_joints) > 1:
        bodies = [joint.parent.name for joint in free_joints]
        raise ValueError(f"the spec has several free joints, so say which body to split: {bodies}")
    return free_joints[0]


def _is_aligned(free_joint: mujoco.MjsJoint) -> bool:
    """Whether the compiler moves the body's frame onto its inertial frame."""
    if free_joint.parent.bodies:  # only a body without children is ever aligned
        return False
    if int(free_joint.align) == int(mujoco.mjtAlignFree.mjALIGNFREE_AUTO):
        return bool(free_joint.compiler.alignfree)
    return bool(int(free_joint.align))


def _position_and_euler(free_qpos: np.ndarray) -> np.ndarray:
    """Converts a position and a quaternion `(7,)` to x, y, z, yaw, pitch and roll."""
    rotation = Rotation.from_quat(free_qpos[3:], scalar_first=True)
    return np.concatenate([free_qpos[:3], rotation.as_euler("ZYX", suppress_warnings=True)])


def _world_axes(pose: np.ndarray) -> np.ndarray:
    """Returns the world's x, y and z axes in the body's frame, as rows."""
    return Rotation.from_euler("ZYX", pose[3:]).as_matrix()


def _hinge_axes(pose: np.ndarray) -> np.ndarray:
    """Returns the axes of yaw, pitch and roll in the body's frame, as columns."""
    roll = pose[5]
    yaw_axis = _world_axes(pose)[2]
    pitch_axis = [0, np.cos(roll), -np.sin(roll)]
    roll_axis = [1, 0, 0]
    return np.column_stack([yaw_axis, pitch_axis, roll_axis])


def _replace_with_six_joints(
    spec: mujoco.MjSpec, free_joint: mujoco.MjsJoint, start_pose: np.ndarray, prefix: str
) -> SplitJoints:
    """Turns the free joint into the first slide, and adds the other five joints after it."""
    body = free_joint.parent
    taken_names = {joint.name for joint in spec.joints}
    joints = SplitJoints(free_joint, *(body.add_joint() for _ in range(5)))
    for joint in joints[1:]:
        copy_settings(free_joint, joint)
    if free_joint.frame:
        # A <frame> has no effect on a free joint, but it would rotate the new axes.
        identity_frame = body.add_frame()
        for joint in joints:
            joint.set_frame(identity_frame)

    # An axis is given in the body's frame at the start pose, and `ref` is the position there.
    axes = [*_world_axes(start_pose), *_hinge_axes(start_pose).T]
    refs = start_pose.copy()
    if free_joint.compiler.degree:
        refs[3:] *= 180 / np.pi
    for i, joint in enumerate(joints):
        joint.name = unique_name(f"{prefix}_{SplitJoints._fields[i]}", taken_names)
        joint.type = mujoco.mjtJoint(_SPLIT_TYPES[i])
        joint.pos = np.zeros(3)
        joint.axis = axes[i]
        joint.ref = refs[i]
        joint.springref = refs[i]
        # A free joint ignores the limits of its default class, and so must these.
        joint.limited = False
        joint.actfrclimited = False
        joint.range = (0, 0)
    return joints


def _convert_keyframes(spec: mujoco.MjSpec, m: mujoco.MjModel, qpos_adr: int, dof_adr: int) -> None:
    """Converts the quaternion to Euler angles, and the angular velocity to their rates."""
    angular_dofs = slice(dof_adr + 3, dof_adr + 6)
    for key in spec.keys:
        qpos = m.key_qpos[key.id]
        pose = _position_and_euler(qpos[qpos_adr : qpos_adr + 7])
        if len(key.qpos):
            key.qpos = np.concatenate([qpos[:qpos_adr], pose, qpos[qpos_adr + 7 :]])
        if len(key.qvel):
            qvel = m.key_qvel[key.id].copy()
            qvel[angular_dofs] = np.linalg.pinv(_hinge_axes(pose)) @ qvel[angular_dofs]
            key.qvel = qvel


def _has_torque_in_body_axes(actuator: mujoco.MjsActuator) -> bool:
    """On a free joint, a force is in world axes. So is a torque, but only with `jointinparent`."""
    return actuator.trntype == mujoco.mjtTrn.mjTRN_JOINT and actuator.gear[3:].any()


def _check_movable(actuator: mujoco.MjsActuator) -> None:
    """Raises if an actuator of a free joint would behave differently on a site."""
    name = f"actuator {actuator.name or actuator.id!r}"
    if model_fields.has_armature_or_damping(actuator):
        raise ValueError(
            f"{name} has armature or damping, which it cannot have on a site: move it to the joint"
        )
    if _has_torque_in_body_axes(actuator):
        if actuator.gear[:3].any():
            raise ValueError(
                f"{name} mixes a force in world axes with a torque in body axes, which no site "
                "can give: make it two actuators"
            )
        return
    has_simple_gain = int(actuator.gaintype) <= int(mujoco.mjtGain.mjGAIN_AFFINE)
    has_simple_bias = int(actuator.biastype) <= int(mujoco.mjtBias.mjBIAS_AFFINE)
    if not (has_simple_gain and has_simple_bias):
        raise ValueError(
            f"{name} would have a length on a site, which would change its force: only actuators "
            "with a fixed or affine gain and bias can be moved"
        )


def _move_actuators_to_site(
    spec: mujoco.MjSpec, m: mujoco.MjModel, free_joint: mujoco.MjsJoint, prefix: str
) -> None:
    """Moves the free joint's actuators to a new site at the body's origin."""
    actuators = [
        actuator
        for actuator in spec.actuators
        if int(actuator.trntype) in JOINT_TRANSMISSIONS and actuator.target == free_joint.name
    ]
    if not actuators:
        return
    for actuator in actuators:
        _check_movable(actuator)

    body_site = _add_site_at_origin(spec, free_joint.parent, f"{prefix}_origin")
    world_site = _add_site_at_origin(spec, spec.worldbody, f"{prefix}_world")
    for actuator in actuators:
        actuator.biasprm[2] = m.actuator_biasprm[actuator.id, 2]  # with `dampratio` resolved
        if not _has_torque_in_body_axes(actuator):
            # A refsite gives world axes. It also gives a length, which was zero on the free joint,
            # so the terms that multiply the length are removed.
            actuator.refsite = world_site.name
            actuator.gainprm[1] = 0
            actuator.biasprm[1] = 0
        actuator.trntype = mujoco.mjtTrn.mjTRN_SITE
        actuator.target = body_site.name


def _add_site_at_origin(spec: mujoco.MjSpec, body: mujoco.MjsBody, name: str) -> mujoco.MjsSite:
    site = body.add_site(name=unique_name(name, {site.name for site in spec.sites}))
    reset_settings(site, "site")  # a default class could have moved it
    return site
