"""Twins of the contact readers, by `mj_contactForce` after `mj_forward`."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.model.selections import contact_sides
from mjxutils._src.validation import check_choice, check_shape
from mjxutils.reference import rotations
from mjxutils.reference.arrays import check_data
from mjxutils.reference.readers import get_frame_pose
from mjxutils.types import SUPPORTED_REFS, AirTime, CenterOfPressure, Elements, Ref, SetType, Wrench


def _summarize(
    summary: Callable[..., Any],
    m: mujoco.MjModel,
    d: mujoco.MjData,
    name: Elements,
    set_type: SetType,
    *others: Any,
) -> list[np.ndarray]:
    """For each set, calls `summary(pose, positions, loads, forces, torques)` on its contacts."""
    check_data(m, d)
    ids, owns, opposites = contact_sides(m, name, set_type, *others)
    results = []
    for index in np.ndindex(ids.shape):
        own, other, rows = owns[index], opposites[index], []
        for i, contact in enumerate(d.contact):
            first, second = contact.geom
            sign = int(own[second] and other[first]) - int(own[first] and other[second])
            if sign and contact.geom.min() >= 0 and contact.dist < contact.includemargin:
                mujoco.mj_contactForce(m, d, i, local := np.zeros(6))
                world = sign * local.reshape(2, 3) @ contact.frame.reshape(3, 3)
                rows.append([*contact.pos, local[0], *world.ravel()])
        pose = get_frame_pose(m, d, ids[index], "geom" if set_type == "geom" else "body")
        results.append(summary(pose, *np.hsplit(np.reshape(rows, (-1, 10)), [3, 4, 7])))
    return [np.reshape(x, ids.shape + np.shape(x[0])) for x in zip(*results, strict=True)]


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
    sets = name, set_type, other_name, other_type, each
    return _summarize(lambda pose, positions, *_: [len(positions) > 0], m, d, *sets)[0]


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
    check_choice("ref", ref, SUPPORTED_REFS)

    def net(pose: Any, positions: Any, loads: Any, forces: Any, torques: Any) -> np.ndarray:
        levers = positions if ref == "world" else positions - pose.pos
        wrench = np.sum([forces, torques + np.cross(levers, forces)], axis=1)
        return wrench @ rotations.quat_to_mat(pose.quat) if ref == "local" else wrench

    return Wrench(*_summarize(net, m, d, name, set_type, other_name, other_type, each))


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
    def centre(pose: Any, positions: Any, loads: Any, *_: Any) -> Any:
        return np.average(positions, 0, loads[:, 0]) if loads.any() else pose.pos, loads.sum()

    return CenterOfPressure(*_summarize(centre, m, d, name, set_type, other_name, other_type, each))


def update_air_time(air_time: ArrayLike, touching: ArrayLike, dt: float) -> AirTime[np.ndarray]:
    check_shape("touching", np.shape(touching), np.shape(air_time))
    so_far, is_down = np.asarray(air_time, float), np.asarray(touching, bool)
    return AirTime((so_far + dt) * ~is_down, so_far * is_down)


def get_actuator_power(m: mujoco.MjModel, d: mujoco.MjData) -> np.ndarray:
    check_data(m, d)
    return d.actuator_force * d.actuator_velocity
