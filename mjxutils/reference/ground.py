"""Reference for the ground height, by C's ray casts, one geom and one point at a time."""

import copy
from collections.abc import Collection

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.model.element_types import shape_name
from mjxutils._src.model.selections import ground_geoms
from mjxutils._src.validation import check_one_axis, check_shape
from mjxutils.reference import rotations
from mjxutils.reference.c_interface import check_data
from mjxutils.reference.kinematics_from_qpos import compute_frame_pose
from mjxutils.types import Element, FrameType, Ground, Values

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
    """Reference for `mxu.ground_height`: the nearest hit of a downward ray.

    It casts the ray at each ground geom with `mj_rayMesh`, `mj_rayHfield` or `mju_rayGeom`.
    """
    check_data(m, d)
    check_shape("a point", np.shape(points)[-1:], (3,))
    geoms = ground_geoms(m, groups)
    starts = np.asarray(points) - above * _DOWN
    d = copy.copy(d)
    mujoco.mj_kinematics(m, d)

    def distance(geom: int, start: np.ndarray) -> float:
        """Returns the distance along the ray to a geom, or -1 if the ray misses it."""
        shape = shape_name(m.geom_type[geom])
        if shape == "mesh":
            return mujoco.mj_rayMesh(m, d, geom, start, _DOWN)
        if shape == "hfield":
            return mujoco.mj_rayHfield(m, d, geom, start, _DOWN)
        # A plane of size zero is infinite.
        size = np.zeros(3) if shape == "plane" else m.geom_size[geom]
        return mujoco.mju_rayGeom(
            d.geom_xpos[geom], d.geom_xmat[geom], size, start, _DOWN, m.geom_type[geom]
        )

    distances = np.empty((*starts.shape[:-1], len(geoms)))
    for index in np.ndindex(starts.shape[:-1]):
        distances[index] = [distance(geom, starts[index]) for geom in geoms]
    nearest = np.min(distances, axis=-1, where=distances >= 0, initial=np.inf)
    hit = nearest < np.inf
    return Ground(np.where(hit, starts[..., 2] - nearest, if_missed), hit)


def height_scan(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    frame_name: Element,
    frame_type: FrameType,
    xs: Values,
    ys: Values,
    *,
    above: float = 0.5,
    groups: Collection[int] | None = None,
    if_missed: float = 0.0,
) -> Ground[np.ndarray]:
    """Reference for `mxu.height_scan`: `ground_height` on a grid, turned by the frame's heading."""
    check_data(m, d)
    check_one_axis(xs=xs, ys=ys)
    mocap = {"mocap_pos": d.mocap_pos, "mocap_quat": d.mocap_quat}
    pos, quat = compute_frame_pose(m, d.qpos, frame_name, frame_type, **mocap)
    # As complex numbers x + iy, the grid's points are rotated by one multiplication.
    grid = np.add.outer(xs, 1j * np.asarray(ys)) * np.exp(1j * rotations.heading(quat))
    points = pos + np.stack([grid.real, grid.imag, np.zeros(grid.shape)], axis=-1)
    return ground_height(m, d, points, above=above, groups=groups, if_missed=if_missed)
