"""Turns a free joint into three slides and three hinges, whose yaw can then be coupled."""

from typing import Any, NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from mjxutils._src.model.addresses import FREE, HINGE, SLIDE
from mjxutils._src.model.element_types import JOINT_TRANSMISSIONS
from mjxutils._src.validation import check_values
from mjxutils.mjcf.specs import copy_settings, find, unique_name

_SPLIT_TYPES = [SLIDE] * 3 + [HINGE] * 3


class SplitJoints(NamedTuple):
    """The body's position in the world, and its Euler angles about z, then y, then x."""

    x: mujoco.MjsJoint
    y: mujoco.MjsJoint
    z: mujoco.MjsJoint
    yaw: mujoco.MjsJoint
    pitch: mujoco.MjsJoint
    roll: mujoco.MjsJoint


def split_free_joint(spec: mujoco.MjSpec, body: str | None = None) -> SplitJoints:
    """Replaces the free joint of `body`, or the only one, with six scalar joints.

    They are named after it, with `_x` to `_roll` added. The start pose and the keyframes stay what
    they were, and its actuators move to a site, where they give the same wrench. Its damping,
    armature, stiffness and friction loss go to each joint, which is the same only near level.

    At a pitch of ±90° two hinges line up and the mass matrix is singular: keep well away from it.
    """
    joint = _free_joint(spec, body)
    m = spec.compile()
    owner, start = joint.parent, m.jnt_qposadr[joint.id]
    if _is_aligned(joint):
        raise ValueError("this free joint is aligned with its inertia: turn off `align` first")
    pose = _split_pose(m.qpos0[start : start + 7])
    if np.cos(pose[4]) < 1e-6:
        raise ValueError("the body starts at a pitch of ±90°, where the hinges are in gimbal lock")

    stem = joint.name or owner.name or "root"
    _move_actuators(spec, m, joint, stem)
    _convert_keyframes(spec, m, start, m.jnt_dofadr[joint.id])

    # An axis is given in the body's frame at the start pose, and `ref` is the position there.
    axes = [*Rotation.from_euler("ZYX", pose[3:]).as_matrix(), *_rate_axes(pose).T]
    refs = pose * np.repeat([1, 180 / np.pi if joint.compiler.degree else 1], 3)
    taken = {other.name for other in spec.joints}
    joints = SplitJoints(joint, *(owner.add_joint() for _ in range(5)))
    for new in joints[1:]:
        copy_settings(joint, new)
    if joint.frame:  # which meant nothing to a free joint, but would turn these axes
        unturned = owner.add_frame()
        for new in joints:
            new.set_frame(unturned)
    for new, suffix, kind, axis, ref in zip(
        joints, joints._fields, _SPLIT_TYPES, axes, refs, strict=True
    ):
        new.name, new.type = unique_name(f"{stem}_{suffix}", taken), mujoco.mjtJoint(kind)
        new.pos, new.axis, new.ref, new.springref = np.zeros(3), axis, ref, ref
        new.limited, new.actfrclimited, new.range = False, False, (0, 0)
    return joints


def couple_yaw(
    spec: mujoco.MjSpec, body: str, hinge: str, *, ratio: float = 1.0
) -> mujoco.MjsEquality:
    """Makes the body's heading turn `ratio` times as far as the hinge, from where both start.

    The body's free joint is split first, if it still has one. The equality is as stiff as the time
    step allows, pulls both ways, and leaves the position and the tilt free.
    """
    owner, leader = find(spec, "body", body), find(spec, "joint", hinge)
    check_values("ratio", ratio, "finite", np.isfinite)
    if int(leader.type) != HINGE or leader in owner.joints:
        raise ValueError(f"joint {hinge!r} must be a hinge of another body")
    is_split = [int(joint.type) for joint in owner.joints] == _SPLIT_TYPES
    yaw = owner.joints[3] if is_split else split_free_joint(spec, body).yaw
    yaw.name = yaw.name or unique_name(f"{body}_yaw", {joint.name for joint in spec.joints})
    return spec.add_equality(
        type=mujoco.mjtEq.mjEQ_JOINT,
        name1=yaw.name,
        name2=hinge,
        active=True,
        data=np.eye(mujoco.mjNEQDATA)[1] * ratio,
        solref=(2 * spec.option.timestep, 1),
        solimp=(mujoco.mjMAXIMP, mujoco.mjMAXIMP, 0.001, 0.5, 2),
    )


def _free_joint(spec: mujoco.MjSpec, body: str | None) -> mujoco.MjsJoint:
    joints = spec.joints if body is None else find(spec, "body", body).joints
    free = [joint for joint in joints if int(joint.type) == FREE]
    if not free:
        raise ValueError(f"{'the spec' if body is None else f'body {body!r}'} has no free joint")
    if len(free) > 1:
        raise ValueError(f"say which body to split: {[joint.parent.name for joint in free]}")
    return free[0]


def _is_aligned(joint: mujoco.MjsJoint) -> bool:
    is_automatic = int(joint.align) == int(mujoco.mjtAlignFree.mjALIGNFREE_AUTO)
    return (
        bool(joint.compiler.alignfree if is_automatic else int(joint.align))
        and not joint.parent.bodies
    )


def _split_pose(qpos: np.ndarray) -> np.ndarray:
    turn = Rotation.from_quat(qpos[3:], scalar_first=True)
    return np.r_[qpos[:3], turn.as_euler("ZYX", suppress_warnings=True)]


def _rate_axes(pose: np.ndarray) -> np.ndarray:
    """The axes of yaw, pitch and roll in the body's frame, as columns."""
    yaw = Rotation.from_euler("ZYX", pose[3:]).as_matrix()[2]
    return np.column_stack([yaw, [0, np.cos(pose[5]), -np.sin(pose[5])], [1, 0, 0]])


def _convert_keyframes(spec: mujoco.MjSpec, m: mujoco.MjModel, start: int, dof: int) -> None:
    for key in spec.keys:
        qpos, qvel = m.key_qpos[key.id], m.key_qvel[key.id].copy()
        pose = _split_pose(qpos[start : start + 7])
        if len(key.qpos):
            key.qpos = np.r_[qpos[:start], pose, qpos[start + 7 :]]
        if len(key.qvel):
            qvel[dof + 3 : dof + 6] = np.linalg.pinv(_rate_axes(pose)) @ qvel[dof + 3 : dof + 6]
            key.qvel = qvel


def _move_actuators(spec: mujoco.MjSpec, m: mujoco.MjModel, joint: Any, stem: str) -> None:
    """A free joint's force is in world axes. So is its torque, but only under `jointinparent`."""
    actuators = [
        actuator
        for actuator in spec.actuators
        if int(actuator.trntype) in JOINT_TRANSMISSIONS and actuator.target == joint.name
    ]

    def in_body_axes(actuator: Any) -> bool:
        return actuator.trntype == mujoco.mjtTrn.mjTRN_JOINT and actuator.gear[3:].any()

    for actuator in actuators:
        name = f"actuator {actuator.name or actuator.id!r}"
        if actuator.armature or np.any(actuator.damping):
            raise ValueError(
                f"{name} has armature or damping, which a site cannot: move it to the joint"
            )
        if in_body_axes(actuator) and actuator.gear[:3].any():
            raise ValueError(
                f"{name} mixes a force in world axes with a torque in body axes, which no site "
                "can give: make it two actuators"
            )
        if not in_body_axes(actuator) and max(int(actuator.gaintype), int(actuator.biastype)) > 1:
            raise ValueError(f"{name} would gain a length: only fixed and affine ones can be moved")
    if not actuators:
        return

    taken, blank = {site.name for site in spec.sites}, mujoco.MjSpec()
    sites = []
    for owner, suffix in ((joint.parent, "origin"), (spec.worldbody, "world")):
        sites.append(owner.add_site(name=unique_name(f"{stem}_{suffix}", taken)))
        copy_settings(blank.default.site, sites[-1])
    for actuator in actuators:
        actuator.biasprm[2] = m.actuator_biasprm[actuator.id, 2]  # with `dampratio` resolved
        if not in_body_axes(actuator):
            # A refsite gives world axes, and also a length, where the free joint had none.
            actuator.refsite, actuator.gainprm[1], actuator.biasprm[1] = sites[1].name, 0, 0
        actuator.trntype, actuator.target = mujoco.mjtTrn.mjTRN_SITE, sites[0].name
