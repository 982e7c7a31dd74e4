"""Reference for the contact queries, by `mj_contactForce` on an `MjData` after `mj_forward`."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.model.selections import contact_sides
from mjxutils._src.validation import check_choice, check_shape
from mjxutils.reference import rotations
from mjxutils.reference.c_interface import check_data
from mjxutils.reference.kinematics_from_data import get_frame_pose
from mjxutils.types import (
    SUPPORTED_REFS,
    AirTime,
    CenterOfPressure,
    Elements,
    Pose,
    Ref,
    SetType,
    Wrench,
)


class _Contacts(NamedTuple):
    """The active contacts between two sets of geoms, with one row for each contact.

    Attributes:
        pose: The pose of the frame that represents the first set.
        positions: The contact points, `(n, 3)`.
        normal_forces: The size of each normal force, `(n,)`.
        forces: The forces on the first set, `(n, 3)`, in world axes.
        torques: The torques on the first set about the contact points, `(n, 3)`, in world axes.
    """

    pose: Pose[np.ndarray]
    positions: np.ndarray
    normal_forces: np.ndarray
    forces: np.ndarray
    torques: np.ndarray


def _contacts_between(
    m: mujoco.MjModel, d: mujoco.MjData, pose: Pose[np.ndarray], own: np.ndarray, other: np.ndarray
) -> _Contacts:
    """Collects the active contacts between the geoms of two masks, which do not overlap."""
    positions = []
    normal_forces = []
    wrenches = []
    for i, contact in enumerate(d.contact):
        is_between_geoms = contact.geom.min() >= 0  # A flex has the id -1.
        if not (is_between_geoms and contact.dist < contact.includemargin):
            continue
        # MuJoCo reports the force on a contact's second geom.
        first, second = contact.geom
        if own[second] and other[first]:
            sign = 1
        elif own[first] and other[second]:
            sign = -1
        else:
            continue
        in_contact_frame = np.zeros(6)
        mujoco.mj_contactForce(m, d, i, in_contact_frame)
        positions.append(contact.pos)
        normal_forces.append(in_contact_frame[0])
        wrenches.append(sign * in_contact_frame.reshape(2, 3) @ contact.frame.reshape(3, 3))
    forces, torques = np.reshape(wrenches, (-1, 2, 3)).swapaxes(0, 1)
    return _Contacts(pose, np.reshape(positions, (-1, 3)), np.array(normal_forces), forces, torques)


def _summarize(
    summary: Callable[[_Contacts], Iterable[ArrayLike]],
    m: mujoco.MjModel,
    d: mujoco.MjData,
    name: Elements,
    set_type: SetType,
    other_name: Elements | None,
    other_type: SetType | None,
    each: bool,
) -> list[np.ndarray]:
    """Calls `summary` on the contacts of each set, and stacks each value that it returns."""
    check_data(m, d)
    ids, own_masks, other_masks = contact_sides(m, name, set_type, other_name, other_type, each)
    results = []
    for index in np.ndindex(ids.shape):
        pose = get_frame_pose(m, d, ids[index], "geom" if set_type == "geom" else "body")
        results.append(summary(_contacts_between(m, d, pose, own_masks[index], other_masks[index])))
    return [
        np.reshape(values, ids.shape + np.shape(values[0])) for values in zip(*results, strict=True)
    ]


def is_touching(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    name: Elements,
    set_type: SetType,
    other_name: Elements | None = None,
    other_type: SetType | None = None,
    *,
    each: bool = False,
) -> np.ndarray:
    """Reference for `mxu.is_touching`: looks for a contact in `d.contact` within its margin."""

    def has_contact(contacts: _Contacts) -> list[bool]:
        return [len(contacts.positions) > 0]

    (touching,) = _summarize(has_contact, m, d, name, set_type, other_name, other_type, each)
    return touching


def get_contact_wrench(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    name: Elements,
    set_type: SetType,
    other_name: Elements | None = None,
    other_type: SetType | None = None,
    *,
    each: bool = False,
    ref: Ref = "local_world_aligned",
) -> Wrench[np.ndarray]:
    """Reference for `mxu.get_contact_wrench`: sums `mj_contactForce` over the contacts."""
    check_choice("ref", ref, SUPPORTED_REFS)

    def net_wrench(contacts: _Contacts) -> np.ndarray:
        levers = contacts.positions if ref == "world" else contacts.positions - contacts.pose.pos
        torques = contacts.torques + np.cross(levers, contacts.forces)
        wrench = np.sum([contacts.forces, torques], axis=1)
        if ref == "local":
            return wrench @ rotations.quat_to_mat(contacts.pose.quat)
        return wrench

    return Wrench(*_summarize(net_wrench, m, d, name, set_type, other_name, other_type, each))


def get_center_of_pressure(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    name: Elements,
    set_type: SetType,
    other_name: Elements | None = None,
    other_type: SetType | None = None,
    *,
    each: bool = False,
) -> CenterOfPressure[np.ndarray]:
    """Reference for `mxu.get_center_of_pressure`: averages the contact points by normal force."""

    def center(contacts: _Contacts) -> tuple[np.ndarray, float]:
        weights = contacts.normal_forces
        pos = np.average(contacts.positions, 0, weights) if weights.any() else contacts.pose.pos
        return pos, weights.sum()

    return CenterOfPressure(*_summarize(center, m, d, name, set_type, other_name, other_type, each))


def update_air_time(air_time: ArrayLike, touching: ArrayLike, dt: float) -> AirTime[np.ndarray]:
    """Reference for `mxu.update_air_time`: adds `dt` in the air, and resets on the ground."""
    check_shape("touching", np.shape(touching), np.shape(air_time))
    elapsed = np.asarray(air_time, float)
    is_down = np.asarray(touching, bool)
    return AirTime(np.where(is_down, 0, elapsed + dt)[()], np.where(is_down, elapsed, 0)[()])


def get_actuator_power(m: mujoco.MjModel, d: mujoco.MjData) -> np.ndarray:
    """Reference for `mxu.get_actuator_power`: `actuator_force` times `actuator_velocity`."""
    check_data(m, d)
    return d.actuator_force * d.actuator_velocity
