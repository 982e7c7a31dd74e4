"""The height of the ground under points, and under a grid that follows a frame.

This file places the ground's geoms and casts rays down at them. The geometry of each shape is in
`collision`: `height_field.py`, `ray_mesh.py` and `ray_primitives.py`.
"""

import functools
from collections.abc import Collection

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.collision import height_field, ray_mesh, ray_primitives
from mjxutils._src.collision.ray_primitives import MISS, SOLIDS, earlier
from mjxutils._src.compat.shard_map import scan
from mjxutils._src.kinematics.from_qpos import compute_frame_pose
from mjxutils._src.kinematics.links import pick
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import with_trailing_shape
from mjxutils._src.math.rotation_conversions import heading
from mjxutils._src.math.vectors import PoseTuple, Vec
from mjxutils._src.model.assets import height_field_data, mesh_triangles
from mjxutils._src.model.element_types import shape_name
from mjxutils._src.model.frames import resolve_frames
from mjxutils._src.model.inputs import check_data, parameter, read_array
from mjxutils._src.model.selections import ground_geoms
from mjxutils._src.validation import check_one_axis, check_real, check_shape, is_concrete
from mjxutils.types import Element, FrameType, Ground, Model, Values


def ground_height(
    m: Model,
    d: mjx.Data,
    points: Values,
    *,
    above: Values = 0.5,
    groups: Collection[int] | None = None,
    if_missed: Values = 0.0,
) -> Ground[jax.Array]:
    """Returns the height of the ground under points, by casting a ray straight down at each.

    The ground is every geom that is fixed to the world or to a mocap body. Planes are infinite,
    and invisible geoms count. A ray that starts inside a solid, such as a tall wall, gives that
    solid's top. Otherwise it matches `mj_ray`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        d: The data. Only its mocap poses are read, so kinematics need not have run.
        points: Positions in the world, `(..., 3)`, in meters.
        above: How far above each point its ray starts, in meters. Whatever lies wholly
            above that, such as a roof, is not ground.
        groups: The geom groups that count as ground. By default, all.
        if_missed: The height to return where a ray hits nothing.

    Returns:
        `height`, the world z of the ground in meters, and `hit`, whether there is any ground.
        Both have the shape `(...)`.

    Raises:
        NotImplementedError: If a geom of the ground is a signed distance field (SDF).

    Example:
        The second ray starts under the floor.

        >>> points = [[5.0, 7.0, 0.2], [5.0, 7.0, -2.0]]
        >>> height, hit = mxu.ground_height(m, d, points, if_missed=-9)
        >>> height.tolist(), hit.tolist()
        ([0.0, -9.0], [True, False])
    """
    check_data(m, d)
    points = with_trailing_shape("points", points, 3).astype(d.qpos.dtype)
    return height_on_geoms(m, d, ground_geoms(m, groups), vectors.split(points), above, if_missed)


def height_scan(
    m: Model,
    d: mjx.Data,
    frame_name: Element,
    frame_type: FrameType,
    xs: Values,
    ys: Values,
    *,
    above: Values = 0.5,
    groups: Collection[int] | None = None,
    if_missed: Values = 0.0,
) -> Ground[jax.Array]:
    """Returns `ground_height` on a level grid that follows a frame's position and heading.

    The frame's pose is computed from `d.qpos`, so it never lags a step behind.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        d: The data. Only `qpos` and the mocap poses are read.
        frame_name: The name or id of one frame, such as the robot's base.
        frame_type: `"body"`, `"geom"`, `"site"`, `"inertial"` or `"camera"`.
        xs: The grid's distances ahead of the frame, `(nx,)`, in meters.
        ys: Its distances to the left of the frame, `(ny,)`, in meters.
        above: How far above the frame the rays start, in meters.
        groups: The geom groups that count as ground. By default, all.
        if_missed: The height to return where a ray hits nothing.

    Returns:
        `height`, the world z of the ground in meters, and `hit`, whether there is any ground.
        Both have the shape `(nx, ny)`.

    Example:
        >>> scan = jax.jit(lambda d: mxu.height_scan(m, d, "torso", "body", [0, 0.5, 1], [-1, 1]))
        >>> height, hit = scan(d)
        >>> height.shape, bool(hit.all())
        ((3, 2), True)
    """
    check_data(m, d)
    check_shape("frame_name", resolve_frames(m, frame_name, frame_type).shape, ())
    pos, quat = compute_frame_pose(
        m, d.qpos, frame_name, frame_type, mocap_pos=d.mocap_pos, mocap_quat=d.mocap_quat
    )
    check_real("xs and ys", (xs, ys))
    check_one_axis(xs=xs, ys=ys)
    grid = jnp.meshgrid(jnp.asarray(xs, pos.dtype), jnp.asarray(ys, pos.dtype), indexing="ij")
    ahead = grid[0].ravel()
    left = grid[1].ravel()

    yaw = heading(quat)
    # The barrier keeps XLA from computing the sine and cosine again for every point.
    pos, cos, sin = jax.lax.optimization_barrier((pos, jnp.cos(yaw), jnp.sin(yaw)))
    x = pos[0] + cos * ahead - sin * left
    y = pos[1] + sin * ahead + cos * left
    z = jnp.broadcast_to(pos[2], x.shape)
    height, hit = height_on_geoms(m, d, ground_geoms(m, groups), (x, y, z), above, if_missed)
    return Ground(height.reshape(grid[0].shape), hit.reshape(grid[0].shape))


def height_on_geoms(
    m: Model, d: mjx.Data, all_geoms: np.ndarray, point: Vec, above: Values, if_missed: Values
) -> Ground[jax.Array]:
    """Casts rays down at the geoms of each shape in turn, and keeps the nearest hit."""
    dtype = d.qpos.dtype
    origin = (*point[:2], point[2] + read_array("above", above, (), dtype))
    nearest = jnp.full_like(origin[2], MISS)
    for geom_type in np.unique(m.geom_type[all_geoms]):
        shape = shape_name(geom_type)
        geoms = all_geoms[m.geom_type[all_geoms] == geom_type]
        if shape == "mesh":
            meshes = [_world_triangles(m, d, geom) for geom in geoms]
            nearest = earlier(nearest, ray_mesh.cast_down(origin, meshes))
        elif shape == "hfield":
            for geom in geoms:
                nearest = earlier(nearest, _distance_to_height_field(m, d, geom, origin))
        else:
            nearest = _nearest_with_primitives(m, d, shape, geoms, origin, nearest)
    hit = nearest < MISS
    height = jnp.where(hit, origin[2] - nearest, read_array("if_missed", if_missed, (), dtype))
    return Ground(height, hit)


def _nearest_with_primitives(
    m: Model, d: mjx.Data, shape: str, geoms: np.ndarray, origin: Vec, nearest: jax.Array
) -> jax.Array:
    """Returns the lesser of `nearest` and the distance to these geoms, which have one shape."""
    sizes = vectors.split(parameter(m, "geom_size", d.qpos.dtype)[geoms])
    poses = _geom_poses(m, d, geoms)
    if len(geoms) == 1:
        pose, size = jax.tree.map(lambda x: x[0], (poses, sizes))
        return earlier(nearest, _distance_to_primitive(shape, pose, size, origin))
    return _scan_primitives(shape, poses, sizes, origin, nearest)


# Jitted so that calls outside jit do not compile the loop again.
@functools.partial(jax.jit, static_argnums=0)
def _scan_primitives(
    shape: str, poses: PoseTuple, sizes: Vec, origin: Vec, nearest: jax.Array
) -> jax.Array:
    """Takes one geom at a time, so that memory does not grow with their number."""

    def try_geom(nearest: jax.Array, geom: tuple[PoseTuple, Vec]) -> tuple[jax.Array, None]:
        return earlier(nearest, _distance_to_primitive(shape, *geom, origin)), None

    nearest, _ = scan(try_geom, nearest, (poses, sizes))
    return nearest


def _distance_to_primitive(shape: str, pose: PoseTuple, size: Vec, origin: Vec) -> jax.Array:
    ray = _downward_ray_in(pose, origin)
    return (
        ray_primitives.plane(*ray) if shape == "plane" else SOLIDS[shape].span(*ray, size).entry()
    )


def _distance_to_height_field(m: Model, d: mjx.Data, geom: int, origin: Vec) -> jax.Array:
    heights, size = height_field_data(m, m.geom_dataid[geom], d.qpos.dtype)
    pose = _geom_pose(m, d, geom)
    local_origin, direction = _downward_ray_in(pose, origin)
    is_upright = vectors.is_zero(pose.quat[1:3])
    if is_upright:
        return height_field.cast_down(local_origin, heights, size)
    return height_field.entry(local_origin, direction, heights, size)


def _world_triangles(m: Model, d: mjx.Data, geom: int) -> np.ndarray | jax.Array:
    """Returns the corners of a mesh geom's triangles in the world, `(n, 3, 3)`."""
    local = vectors.split(mesh_triangles(m, m.geom_dataid[geom]).astype(d.qpos.dtype))
    pose = _geom_pose(m, d, geom)
    world = vectors.add(pose.pos, vectors.rotate(local, pose.quat))
    xp = np if is_concrete(world) else jnp
    return xp.stack(world, axis=-1)


def _downward_ray_in(frame: PoseTuple, origin: Vec) -> tuple[Vec, Vec]:
    """Returns the origin and the direction, in a frame, of a ray along the world's -z."""
    axes = vectors.matrix_columns(frame.quat)
    offset = vectors.sub(origin, frame.pos)
    local_origin = tuple(vectors.dot(axis, offset) for axis in axes)
    direction = tuple(-axis[2] for axis in axes)
    return local_origin, direction


def _geom_pose(m: Model, d: mjx.Data, geom: int) -> PoseTuple:
    """Returns `_geom_poses` of one geom, with scalar components."""
    return jax.tree.map(lambda x: x[0], _geom_poses(m, d, np.array([geom])))


def _geom_poses(m: Model, d: mjx.Data, geoms: np.ndarray) -> PoseTuple:
    """Returns the world poses of geoms that no joint moves.

    They are NumPy arrays, unless they depend on a mocap body or on a traced parameter.
    """

    def read(field: str, ids: np.ndarray) -> Vec:
        return vectors.split(parameter(m, field, d.qpos.dtype)[ids])

    poses = PoseTuple(read("geom_pos", geoms), vectors.normalize(read("geom_quat", geoms)))
    bodies = m.geom_bodyid[geoms]
    while bodies.any():  # up the tree, until every geom has reached the world
        mocap_ids = m.body_mocapid[bodies]
        is_mocap = mocap_ids >= 0
        pos = pick(d.mocap_pos, mocap_ids, is_mocap, read("body_pos", bodies))
        quat = pick(d.mocap_quat, mocap_ids, is_mocap, read("body_quat", bodies))
        poses = vectors.compose(PoseTuple(pos, vectors.normalize(quat)), poses)
        bodies = m.body_parentid[bodies]
    return poses
