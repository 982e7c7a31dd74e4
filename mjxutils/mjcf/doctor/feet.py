"""Checks for feet and wheels that have no friction against the floor."""

from collections.abc import Iterator

import mujoco
import numpy as np

from mjxutils._src.audit.rules import is_enabled
from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.compat import model_fields
from mjxutils._src.model.addresses import HINGE
from mjxutils.mjcf.doctor.context import Context, warning
from mjxutils.types import Finding

_FOOT_HEIGHT = 0.02  # m; how far above the lowest geom another one still counts as a foot
_MIN_FRICTION = 0.05
_MAX_DISTANCE = 1e3  # m; where `mj_geomDistance` stops searching
_MAX_WHEEL_OFFSET = 0.1  # from its axle to its center, in radii
_MAX_AXLE_TILT = np.sin(np.radians(45))


def check_foot_friction(context: Context) -> Iterator[Finding]:
    """Reports the lowest geoms of a falling tree if they have no friction against the floor."""
    m = context.m
    pairs = context.floor_pairs
    floors, geoms = pairs.geoms.T
    condim = pairs.condim(m)
    friction = sliding_friction(m, pairs)
    slips = (condim == 1) | (friction < _MIN_FRICTION)
    trees = m.body_treeid[m.geom_bodyid[geoms]]
    for tree in np.intersect1d(context.falling_trees, trees[slips]):
        rows = np.flatnonzero(trees == tree)
        heights = np.array([_height_above(context, floors[row], geoms[row]) for row in rows])
        feet = rows[heights <= heights.min() + _FOOT_HEIGHT]
        for row in feet[slips[feet] & _needs_grip(context, geoms[feet], slips[feet])]:
            cause = "its condim is 1" if condim[row] == 1 else f"its friction is {friction[row]:g}"
            floor = context.describe_geom(floors[row])
            yield warning(
                "frictionless-foot",
                context.describe_geom(geoms[row]),
                f"it is among the lowest parts, and against {floor} {cause}",
                _how_to_add_friction(m, pairs.select(np.array([row]))),
            )


def sliding_friction(m: mujoco.MjModel, pairs: GeomPairs) -> np.ndarray:
    """Returns each pair's sliding friction, or the larger one if it has two."""
    if is_enabled(m, "override"):
        return np.full(len(pairs.geoms), m.opt.o_friction[:2].max())
    first, second = pairs.by_priority(m, m.geom_friction[:, 0].clip(0))
    if model_fields.friction_mix(m) == "min":
        mixed = np.minimum(first, second)
    elif model_fields.friction_mix(m) == "geometric":
        mixed = np.sqrt(first * second)
    else:
        mixed = np.maximum(first, second)
    return pairs.setting(m.pair_friction[:, :2].max(axis=1), mixed)


def _how_to_add_friction(m: mujoco.MjModel, pair: GeomPairs) -> str:
    """Names the elements that decide the friction of one pair of a floor and a foot."""
    floor_counts, foot_counts = pair.has_priority(m)[0]
    if is_enabled(m, "override") and pair.condim(m)[0] > 1:
        return "Set o_friction near 1 in <option>, since the flag override is enabled"
    if pair.explicit[0] >= 0:
        where = "their <pair>"
    elif not foot_counts:
        where = "the floor, which has the higher priority"
    elif floor_counts and model_fields.friction_mix(m) != "max":
        where = "both geoms, since with this fricmix either one can make the contact slip"
    else:
        where = "it"
    return f'Set condim="3" and a friction near 1 on {where}'


def _height_above(context: Context, floor: int, geom: int) -> float:
    """Returns a geom's distance from the floor at the start pose."""
    m = context.m
    if m.geom_type[floor] == int(mujoco.mjtGeom.mjGEOM_HFIELD):
        # MuJoCo has no distance to a height field, so use the bottom of the bounding sphere.
        return context.d.geom_xpos[geom, 2] - m.geom_rbound[geom]
    return mujoco.mj_geomDistance(m, context.d, floor, geom, _MAX_DISTANCE, None)


def _needs_grip(context: Context, feet: np.ndarray, slips: np.ndarray) -> np.ndarray:
    """Marks the feet of one tree that are not casters or skids, which are meant to slide.

    All of a walker's feet need grip. Of a vehicle's, the driven wheels do. If every wheel slips,
    all of them are marked.
    """
    axles = np.array([_axle(context, geom) for geom in feet])
    is_wheel = axles >= 0
    if not is_wheel.any():
        return np.ones(len(feet), bool)
    if slips[is_wheel].all():
        return is_wheel
    d = context.d
    driven_dofs = d.moment_colind[: d.moment_rownnz.sum()]
    return is_wheel & np.isin(axles, context.m.dof_jntid[driven_dofs])


def _axle(context: Context, geom: int) -> int:
    """Returns the unlimited, level hinge through a geom's center, or -1 if it is not a wheel."""
    m = context.m
    d = context.d
    is_in_body = m.jnt_bodyid == m.body_weldid[m.geom_bodyid[geom]]
    for joint in np.flatnonzero(is_in_body & (m.jnt_type == HINGE) & ~m.jnt_limited.astype(bool)):
        axis = d.xaxis[joint]
        offset = np.linalg.norm(np.cross(axis, d.geom_xpos[geom] - d.xanchor[joint]))
        if offset < _MAX_WHEEL_OFFSET * m.geom_rbound[geom] and abs(axis[2]) < _MAX_AXLE_TILT:
            return int(joint)
    return -1
