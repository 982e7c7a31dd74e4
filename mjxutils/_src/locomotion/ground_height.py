"""The height of the ground under points, and under a grid that follows a frame."""

from collections.abc import Collection
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.collision import ray_height_field, ray_mesh, ray_primitives
from mjxutils._src.kinematics.from_qpos import compute_frame_pose
from mjxutils._src.kinematics.links import pick
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import with_trailing_shape
from mjxutils._src.math.rotation_conversions import heading
from mjxutils._src.math.vectors import PoseTuple, Vec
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
    """`(height, hit)`: the world z where a ray down from `above` each point meets the ground.

    The ground is every geom in `groups`, by default all, that is fixed to the world or to a mocap
    body. Planes are infinite and invisible geoms count; otherwise it matches `mj_ray`, so a ray
    that starts inside a solid meets its underside. Only the mocap poses are read from `d`.

    Args:
        points: `(..., 3)`, in the world.
        if_missed: the height where `hit` is False.

    >>> mxu.ground_height(m, d, [5.0, 7.0, 0.2]).hit
    Array(True, dtype=bool)
    """
    check_data(m, d)
    points = with_trailing_shape("points", points, 3).astype(d.qpos.dtype)
    return _ground(m, d, vectors.split(points), above, groups, if_missed)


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
    """`ground_height` on a level grid that follows a frame's position and heading.

    The result is `(len(xs), len(ys))`, for points `xs` ahead of the frame and `ys` to its left.
    The frame is placed from `d.qpos`, so it is never a step old.
    """
    check_data(m, d)
    check_shape("frame_name", resolve_frames(m, frame_name, frame_type).shape, ())
    mocap = {"mocap_pos": d.mocap_pos, "mocap_quat": d.mocap_quat}
    pos, quat = compute_frame_pose(m, d.qpos, frame_name, frame_type, **mocap)
    check_real("xs and ys", (xs, ys))
    check_one_axis(xs=xs, ys=ys)
    ahead, left = (
        x.ravel()
        for x in jnp.meshgrid(*(jnp.asarray(x, pos.dtype) for x in (xs, ys)), indexing="ij")
    )
    # The barrier keeps XLA from taking the sine again for every point.
    pos, cos, sin = jax.lax.optimization_barrier(
        (pos, jnp.cos(heading(quat)), jnp.sin(heading(quat)))
    )
    x, y = pos[0] + cos * ahead - sin * left, pos[1] + sin * ahead + cos * left
    ground = _ground(m, d, (x, y, jnp.broadcast_to(pos[2], x.shape)), above, groups, if_missed)
    return jax.tree.map(lambda x: x.reshape(np.shape(xs) + np.shape(ys)), ground)


def _ground(
    m: Model, d: mjx.Data, point: Vec, above: Values, groups: Any, if_missed: Values
) -> Ground[jax.Array]:
    dtype = d.qpos.dtype
    start = (*point[:2], point[2] + read_array("above", above, (), dtype))
    geoms, t = ground_geoms(m, groups), jnp.full_like(start[2], ray_primitives.MISS)
    for geom_type in np.unique(m.geom_type[geoms]):
        shape, alike = shape_name(geom_type), geoms[m.geom_type[geoms] == geom_type]
        if shape == "mesh":
            corners = [_mesh_corners(m, d, geom) for geom in alike[:, None]]
            joined = (np if is_concrete(corners) else jnp).concatenate(corners)
            t = ray_primitives.earlier(t, ray_mesh.drop_onto(start, joined))
        elif shape == "hfield":
            for geom in alike[:, None]:
                t = ray_primitives.earlier(t, _to_height_field(m, d, geom, start))
        else:
            sizes = vectors.split(parameter(m, "geom_size", dtype)[alike])
            t = _to_primitives(
                getattr(ray_primitives, shape), _placements(m, d, alike), sizes, start, t
            )
    hit = t < ray_primitives.MISS
    return Ground(jnp.where(hit, start[2] - t, read_array("if_missed", if_missed, (), dtype)), hit)


def _placements(m: Model, d: mjx.Data, geoms: np.ndarray) -> PoseTuple:
    """In NumPy, unless a mocap body or a traced parameter has a say."""

    def offset(kind: str, ids: np.ndarray) -> list[Vec]:
        return [
            vectors.split(parameter(m, f"{kind}_{x}", d.qpos.dtype)[ids]) for x in ("pos", "quat")
        ]

    pos, quat = offset("geom", geoms)
    placement, bodies = PoseTuple(pos, vectors.normalize(quat)), m.geom_bodyid[geoms]
    while bodies.any():
        (pos, quat), mocap = offset("body", bodies), m.body_mocapid[bodies]
        pos, quat = (
            pick(d.mocap_pos, mocap, mocap >= 0, pos),
            pick(d.mocap_quat, mocap, mocap >= 0, quat),
        )
        placement = vectors.compose(PoseTuple(pos, vectors.normalize(quat)), placement)
        bodies = m.body_parentid[bodies]
    return placement


def _in_frame(start: Vec, frame: PoseTuple) -> tuple[Vec, Vec]:
    axes, offset = vectors.matrix_columns(frame.quat), vectors.sub(start, frame.pos)
    return tuple(vectors.dot(axis, offset) for axis in axes), tuple(-axis[2] for axis in axes)


def _to_primitives(meet: Any, frames: PoseTuple, sizes: Vec, start: Vec, t: jax.Array) -> jax.Array:
    """One geom at a time, so that memory does not grow with their number."""

    def visit(t: jax.Array, geom: Any) -> tuple[jax.Array, None]:
        return ray_primitives.earlier(t, meet(*_in_frame(start, geom[0]), geom[1])), None

    if len(sizes[0]) == 1:
        return visit(t, jax.tree.map(lambda x: x[0], (frames, sizes)))[0]
    return jax.lax.scan(visit, t, (frames, sizes))[0]


def _to_height_field(m: Model, d: mjx.Data, geom: np.ndarray, start: Vec) -> jax.Array:
    (field,), dtype = m.geom_dataid[geom], d.qpos.dtype
    first, shape = m.hfield_adr[field], (m.hfield_nrow[field], m.hfield_ncol[field])
    check_one_axis(**{"m.hfield_data": m.hfield_data})
    heights = jnp.asarray(m.hfield_data[first : first + np.prod(shape)], dtype).reshape(shape)
    frame = jax.tree.map(lambda x: x[0], _placements(m, d, geom))
    (origin, direction), size = _in_frame(start, frame), m.hfield_size[field].tolist()
    if vectors.is_zero(frame.quat[1:3]):
        return ray_height_field.upright(origin, heights, size)
    return ray_height_field.tilted(origin, direction, heights, size)


def _mesh_corners(m: Model, d: mjx.Data, geom: np.ndarray) -> Any:
    (mesh,), frame = m.geom_dataid[geom], _placements(m, d, geom)
    faces = m.mesh_face[m.mesh_faceadr[mesh] :][: m.mesh_facenum[mesh]]
    local = vectors.split(m.mesh_vert[m.mesh_vertadr[mesh] + faces].astype(d.qpos.dtype))
    world = vectors.add(frame.pos, vectors.rotate(local, frame.quat))
    return (np if is_concrete(world) else jnp).stack(world, axis=-1)
