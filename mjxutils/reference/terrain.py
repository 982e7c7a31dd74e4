"""The ground's height, by C's rays, one geom and one point at a time."""

import copy
from collections.abc import Collection

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.model.element_types import shape_name
from mjxutils._src.model.selections import ground_geoms
from mjxutils._src.validation import check_one_axis, check_shape
from mjxutils.reference import rotations
from mjxutils.reference.arrays import check_data
from mjxutils.reference.kinematics import compute_frame_pose
from mjxutils.types import Element, FrameType, Ground

_DOWN = np.array([0.0, 0.0, -1.0])


def ground_height(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    points: ArrayLike,
    *,
    above: float = 0.5,
    groups: Collection[int] | None = None,
    if_missed: float = 0.0,
) -> Ground[np.ndarray]:
    check_data(m, d)
    check_shape("a point", np.shape(points)[-1:], (3,))
    d, geoms, starts = copy.copy(d), ground_geoms(m, groups), np.asarray(points) - above * _DOWN
    mujoco.mj_kinematics(m, d)

    def distance(geom: int, start: np.ndarray) -> float:
        shape = shape_name(m.geom_type[geom])
        if shape in ("mesh", "hfield"):
            return getattr(mujoco, f"mj_ray{shape.capitalize()}")(m, d, geom, start, _DOWN)
        size = m.geom_size[geom] * (shape != "plane")
        return mujoco.mju_rayGeom(
            d.geom_xpos[geom], d.geom_xmat[geom], size, start, _DOWN, m.geom_type[geom]
        )

    found = np.array([[distance(g, x) for g in geoms] for x in starts.reshape(-1, 3)])
    found = found.reshape(*starts.shape[:-1], len(geoms))
    nearest = np.min(found, axis=-1, where=found >= 0, initial=np.inf)
    return Ground(np.where(nearest < np.inf, starts[..., 2] - nearest, if_missed), nearest < np.inf)


def height_scan(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    frame_name: Element,
    frame_type: FrameType,
    xs: ArrayLike,
    ys: ArrayLike,
    *,
    above: float = 0.5,
    groups: Collection[int] | None = None,
    if_missed: float = 0.0,
) -> Ground[np.ndarray]:
    check_data(m, d)
    check_one_axis(xs=xs, ys=ys)
    mocap = {"mocap_pos": d.mocap_pos, "mocap_quat": d.mocap_quat}
    pos, quat = compute_frame_pose(m, d.qpos, frame_name, frame_type, **mocap)
    level = np.add.outer(xs, 1j * np.asarray(ys)) * np.exp(1j * rotations.heading(quat))
    points = pos + np.stack([level.real, level.imag, np.zeros(level.shape)], axis=-1)
    return ground_height(m, d, points, above=above, groups=groups, if_missed=if_missed)
