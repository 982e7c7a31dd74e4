"""Checks for parts that fall through the floor, start inside each other, or have no friction."""

from collections.abc import Iterator

import mujoco
import numpy as np

from mjxutils._src.model.element_types import is_disabled
from mjxutils.mjcf.doctor.context import Context, warning
from mjxutils.types import Finding

_MAX_PENETRATION = 0.005  # m
_FOOT_HEIGHT = 0.02  # m; how far above the lowest geom another one still counts as a foot
_MIN_FRICTION = 0.05
_MAX_DISTANCE = 1e3  # m; where `mj_geomDistance` stops searching

_LET_IT_COLLIDE = (
    "Give its geoms a contype that shares a bit with the floor's conaffinity, or add a <pair>"
)


def check_floor(context: Context) -> Iterator[Finding]:
    """Reports falling trees that have no floor, or that cannot collide with it."""
    m = context.m
    floor_partners = _floor_pairs(context)[:, 1]
    # A body counts as colliding if a body that is welded to it does.
    colliding_welds = m.body_weldid[m.geom_bodyid[floor_partners]]
    hits_floor = np.isin(m.body_weldid, colliding_welds) & context.pairs.active
    for in_tree in context.falling_trees:
        root = context.describe("body", np.flatnonzero(in_tree)[0])
        passing_through = np.flatnonzero(in_tree & ~hits_floor & (m.body_geomnum > 0))
        if not context.geom_is_floor.any():
            problem = "it is free to fall, and the model has no floor"
            yield warning("no-floor", root, problem, "Add a plane to the world")
        elif not (in_tree & hits_floor).any():
            problem = "it is free to fall, and no part of it can touch the floor"
            flag = "contact" if is_disabled(m, "contact") else "constraint"
            fix = _LET_IT_COLLIDE if context.pairs.active else f"Enable the flag {flag}"
            yield warning("falls-through-floor", root, problem, fix)
        elif passing_through.size:
            bodies = context.describe_all("body", passing_through)
            problem = "these parts cannot touch the floor, and pass through it in a fall"
            yield warning("misses-floor", bodies, problem, _LET_IT_COLLIDE)


def check_penetration(context: Context) -> Iterator[Finding]:
    """Reports geoms that start more than 5 mm, or a tenth of a radius, inside each other."""
    deepest: dict[tuple[int, ...], float] = {}
    for contact in context.d.contact:
        if contact.geom.min() < 0:  # a flex
            continue
        radii = context.m.geom_rbound[contact.geom]
        smaller_radius = radii[radii != 0].min(initial=np.inf)  # a plane's radius is stored as 0
        depth = -contact.dist
        if depth > min(_MAX_PENETRATION, smaller_radius / 10):
            geoms = tuple(contact.geom)
            deepest[geoms] = max(depth, deepest.get(geoms, 0))
    for geoms, depth in sorted(deepest.items()):
        yield warning(
            "penetration",
            " and ".join(context.describe_geom(geom) for geom in geoms),
            f"at {context.pose_name} they overlap by {1000 * depth:.3g} mm",
            "Start them apart, or <exclude> the two bodies if they are meant to overlap",
        )


def check_foot_friction(context: Context) -> Iterator[Finding]:
    """Reports the lowest geoms of a falling tree if they have no friction against the floor."""
    m = context.m
    floor_pairs = _floor_pairs(context)
    for in_tree in context.falling_trees:
        tree_pairs = floor_pairs[in_tree[m.geom_bodyid[floor_pairs[:, 1]]]]
        heights = np.array([_height_above(context, floor, geom) for floor, geom, _ in tree_pairs])
        is_foot = heights <= heights.min(initial=np.inf) + _FOOT_HEIGHT
        for floor, geom, pair in tree_pairs[is_foot]:
            condim, friction = _condim_and_friction(m, floor, geom, pair)
            if condim == 1:
                cause = "its condim is 1"
            elif friction < _MIN_FRICTION:
                cause = f"its friction is {friction:g}"
            else:
                continue
            yield warning(
                "frictionless-foot",
                context.describe_geom(geom),
                f"it is among the lowest parts, and against {context.describe_geom(floor)} {cause}",
                'Set condim="3" and a friction near 1 on it, or on its <pair>',
            )


def _floor_pairs(context: Context) -> np.ndarray:
    """Returns rows of a floor geom, a geom that may touch it, and their `<pair>`'s id or -1."""
    pairs = np.column_stack([context.pairs.geoms, context.pairs.explicit])
    both_orders = np.concatenate([pairs, pairs[:, [1, 0, 2]]])
    is_floor = context.geom_is_floor
    return both_orders[is_floor[both_orders[:, 0]] & ~is_floor[both_orders[:, 1]]]


def _height_above(context: Context, floor: int, geom: int) -> float:
    """Returns a geom's distance from the floor at the start pose."""
    m = context.m
    if m.geom_type[floor] == int(mujoco.mjtGeom.mjGEOM_HFIELD):
        # MuJoCo has no distance to a height field, so use the bottom of the bounding sphere.
        return context.d.geom_xpos[geom, 2] - m.geom_rbound[geom]
    return mujoco.mj_geomDistance(m, context.d, floor, geom, _MAX_DISTANCE, None)


def _condim_and_friction(m: mujoco.MjModel, floor: int, geom: int, pair: int) -> tuple[int, float]:
    """Returns a contact's dimension and sliding friction, combined as MuJoCo combines them."""
    if pair >= 0:
        return m.pair_dim[pair], m.pair_friction[pair, :2].max()
    geoms = np.array([floor, geom])
    priorities = m.geom_priority[geoms]
    with_priority = geoms[priorities == priorities.max()]
    return m.geom_condim[with_priority].max(), m.geom_friction[with_priority, 0].max()
