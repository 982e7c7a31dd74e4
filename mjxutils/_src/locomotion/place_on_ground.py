"""Stands a robot on the ground, by moving its base up or down."""

from collections.abc import Collection

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.collision import support
from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.kinematics.from_qpos import compute_frame_jacobian, compute_frame_pose
from mjxutils._src.locomotion.ground_height import height_on_geoms
from mjxutils._src.math import vectors
from mjxutils._src.math.vectors import PoseTuple
from mjxutils._src.model.addresses import FREE, SLIDE
from mjxutils._src.model.inputs import check_data, read_array
from mjxutils._src.model.names import describe, resolve_one
from mjxutils._src.model.selections import base_body, ground_geoms
from mjxutils._src.model.tree import subtree_mask
from mjxutils.types import Element, Model, Values

# The directions in which a geom's farthest points are tested: down, and three rings around that.
_AZIMUTHS = np.linspace(0, 2 * np.pi, 8, endpoint=False)
_DIRECTIONS = np.array(
    [(0, 0, -1)]
    + [(np.cos(x), np.sin(x), -1 / slope) for slope in (0.3, 0.8, 3) for x in _AZIMUTHS]
)


def place_on_ground(
    m: Model,
    d: mjx.Data,
    body: Element | None = None,
    *,
    clearance: Values = 0.0,
    above: Values = 0.5,
    groups: Collection[int] | None = None,
) -> mjx.Data:
    """Moves a robot straight up or down, until it just touches the ground.

    Only geoms that can collide count, on both sides. On level ground the result is exact.
    Otherwise it comes from `ground_height` under 25 points of each geom's underside, so a bump
    between those, as under the middle of a flat foot, can be missed.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        d: The data. Only `qpos` and the mocap poses are read.
        body: The robot's base, which has a free joint or a vertical slide joint. By default, the
            first body that has a joint.
        clearance: The gap to leave, in meters.
        above: How far above the robot's lowest point the search for the ground starts, in meters.
        groups: As in `ground_height`.

    Returns:
        `d` with the new `qpos`. Nothing is recomputed. With no ground below, it is unchanged.

    Raises:
        ValueError: If the base cannot translate, or if the robot cannot collide with the ground.

    Example:
        >>> squatting = d.replace(qpos=jnp.array(m.key_qpos[0]).at[2].set(3.0))
        >>> round(float(jax.jit(lambda d: mxu.place_on_ground(m, d))(squatting).qpos[2]), 2)
        0.6
    """
    check_data(m, d)
    base = resolve_one(m, "body", base_body(m) if body is None else body)
    addresses, dofs = _translations(m, base)
    geoms, ground = _colliding_geoms(m, base, groups)
    x, y, z = vectors.split(_undersides(m, d, geoms))
    # All rays start from the lowest point, so that a roof over the head is not ground.
    height, hit = height_on_geoms(m, d, ground, (x, y, jnp.full_like(z, z.min())), above, 0)
    depth = jnp.where(hit, height - z, -jnp.inf).max()
    lift = jnp.where(hit.any(), depth + read_array("clearance", clearance, (), depth.dtype), 0)

    rise_rates = compute_frame_jacobian(m, d.qpos, base, "body").jacp[2, dofs]
    squared = jnp.sum(rise_rates**2)
    shift = lift * rise_rates / jnp.where(squared > 0, squared, 1)
    return d.replace(qpos=jnp.asarray(d.qpos).at[addresses].add(shift))


def _translations(m: Model, base: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the indices in `qpos` and in `qvel` of the coordinates that translate a body."""
    joints = np.flatnonzero((m.jnt_bodyid == base) & np.isin(m.jnt_type, (FREE, SLIDE)))
    if not joints.size:
        raise ValueError(f"{describe(m, 'body', base)} has no free or slide joint to move it by")
    z_offsets = np.where(m.jnt_type[joints] == FREE, 2, 0)
    return m.jnt_qposadr[joints] + z_offsets, m.jnt_dofadr[joints] + z_offsets


def _colliding_geoms(
    m: Model, base: int, groups: Collection[int] | None
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the geoms of the robot and those of the ground that can collide with each other."""
    pairs = GeomPairs.of(m).geoms
    own, other = np.concatenate([pairs, pairs[:, ::-1]]).T
    is_kept = subtree_mask(m)[base][m.geom_bodyid[own]] & np.isin(other, ground_geoms(m, groups))
    if not is_kept.any():
        raise ValueError(
            f"no geom of {describe(m, 'body', base)} or its descendants can collide with the ground"
        )
    return np.unique(own[is_kept]), np.unique(other[is_kept])


def _undersides(m: Model, d: mjx.Data, geoms: np.ndarray) -> jax.Array:
    """Returns each geom's farthest point in each of `_DIRECTIONS`, `(n, 3)` in the world."""
    dtype = d.qpos.dtype
    pos, quat = compute_frame_pose(
        m, d.qpos, geoms, "geom", mocap_pos=d.mocap_pos, mocap_quat=d.mocap_quat
    )
    pose = PoseTuple(vectors.split(pos[:, None]), vectors.split(quat[:, None]))
    directions = vectors.split(_DIRECTIONS[None].astype(dtype))
    local = vectors.rotate(directions, vectors.conjugate(pose.quat))
    cores, hulls = support.read_cores(m, geoms[:, None], dtype)
    rounding = vectors.scale(support.read_radii(m, geoms[:, None], dtype), vectors.normalize(local))
    farthest = vectors.add(cores.point(cores.unit_support(local, hulls)), rounding)
    return vectors.stack(vectors.add(pose.pos, vectors.rotate(farthest, pose.quat))).reshape(-1, 3)
