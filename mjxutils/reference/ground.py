"""Reference for the ground height, by C's ray casts, one geom and one point at a time."""

import copy
from collections.abc import Collection, Iterator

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
_UP = -_DOWN
_PAST_SURFACE = 1e-7  # m; how far behind a surface the search for the next one starts


def ground_height(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    points: ArrayLike,
    *,
    above: float = 0.5,
    groups: Collection[int] | None = None,
    if_missed: float = 0.0,
) -> Ground[np.ndarray]:
    """Reference for `mxu.ground_height`: the highest hit of a downward ray.

    It casts the ray at each ground geom with `mj_rayMesh`, `mj_rayHfield` or `mju_rayGeom`. From
    inside a geom, it casts upward instead.
    """
    check_data(m, d)
    check_shape("a point", np.shape(points)[-1:], (3,))
    geoms = ground_geoms(m, groups)
    starts = np.asarray(points) + above * _UP
    d = copy.copy(d)
    mujoco.mj_kinematics(m, d)

    heights = np.empty((*starts.shape[:-1], len(geoms)))
    for index in np.ndindex(starts.shape[:-1]):
        heights[index] = [_height_on(m, d, geom, starts[index]) for geom in geoms]
    highest = heights.max(axis=-1, initial=-np.inf)
    hit = highest > -np.inf
    return Ground(np.where(hit, highest, if_missed), hit)


def _height_on(m: mujoco.MjModel, d: mujoco.MjData, geom: int, start: np.ndarray) -> float:
    """Returns the height of one geom's surface for one ray, or minus infinity if it misses."""
    shape = shape_name(m.geom_type[geom])
    if shape == "hfield" and _is_in_height_field(m, d, geom, start):
        # A ray also hits the top of the base, which is inside the solid, so go on until it is out.
        for point, _ in _crossings(m, d, geom, start, _UP):
            if not _is_in_height_field(m, d, geom, point + _PAST_SURFACE * _UP):
                return point[2]
    elif shape not in ("hfield", "plane"):
        overhead = list(_crossings(m, d, geom, start, _UP))
        tops = [point[2] for point, normal in overhead if normal[2] > 0]
        # From inside a geom, an upward ray leaves it more often than it enters.
        is_inside = len(tops) > len(overhead) - len(tops)
        if is_inside and _reaches_below(m, d, geom, start):
            return tops[0]
    return next((point[2] for point, _ in _crossings(m, d, geom, start, _DOWN)), -np.inf)


def _reaches_below(m: mujoco.MjModel, d: mujoco.MjData, geom: int, point: np.ndarray) -> bool:
    """False for a mesh that lies wholly above the point, such as an open roof."""
    if shape_name(m.geom_type[geom]) != "mesh":
        return True
    mesh = m.geom_dataid[geom]
    vertices = m.mesh_vert[m.mesh_vertadr[mesh] :][: m.mesh_vertnum[mesh]]
    return d.geom_xpos[geom, 2] + (vertices @ d.geom_xmat[geom, 6:]).min() <= point[2]


def _is_in_height_field(m: mujoco.MjModel, d: mujoco.MjData, geom: int, point: np.ndarray) -> bool:
    """Whether the line along its z axis meets its surface both above and below the point."""
    axis = d.geom_xmat[geom].reshape(3, 3)[:, 2]
    return all(mujoco.mj_rayHfield(m, d, geom, point, sign * axis) >= 0 for sign in (1, -1))


def _crossings(
    m: mujoco.MjModel, d: mujoco.MjData, geom: int, start: np.ndarray, direction: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields each point at which a ray meets a geom's surface, and the normal there."""
    shape = shape_name(m.geom_type[geom])
    while True:
        normal = np.zeros(3)
        if shape == "mesh":
            distance = mujoco.mj_rayMesh(m, d, geom, start, direction, normal)
        elif shape == "hfield":
            distance = mujoco.mj_rayHfield(m, d, geom, start, direction, normal)
        else:
            # A plane of size zero is infinite.
            size = np.zeros(3) if shape == "plane" else m.geom_size[geom]
            pose = d.geom_xpos[geom], d.geom_xmat[geom]
            distance = mujoco.mju_rayGeom(*pose, size, start, direction, m.geom_type[geom], normal)
        if not distance >= 0:
            return
        yield start + distance * direction, normal
        start = start + (distance + _PAST_SURFACE) * direction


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
