"""Checks for parts that fall through the floor, or start inside each other."""

from collections.abc import Iterator

import numpy as np

from mjxutils._src.model.element_types import is_disabled, is_shape
from mjxutils.mjcf.doctor.context import Context, warning
from mjxutils.types import Finding

_MAX_PENETRATION = 0.005  # m
_COLLISION_BITS = [1 << position for position in range(31)]  # of contype and conaffinity


def check_floor(context: Context) -> Iterator[Finding]:
    """Reports falling trees that have no floor, or that cannot collide with it."""
    m = context.m
    floor_partners = context.floor_pairs.geoms[:, 1]
    # A body counts as colliding if a body that is welded to it does.
    colliding_welds = m.body_weldid[m.geom_bodyid[floor_partners]]
    hits_floor = np.isin(m.body_weldid, colliding_welds) & context.pairs.active
    has_floor = context.geom_is_floor.any()
    fix = _how_to_hit_floor(context)
    for tree in context.falling_trees:
        bodies = m.tree_bodyadr[tree] + np.arange(m.tree_bodynum[tree])
        root = context.describe("body", bodies[0])
        passing_through = bodies[~hits_floor[bodies] & (m.body_geomnum[bodies] > 0)]
        if not has_floor:
            problem = "it is free to fall, and the model has no floor"
            yield warning("no-floor", root, problem, "Add a plane to the world, below it")
        elif not hits_floor[bodies].any():
            problem = "it is free to fall, and no part of it can touch the floor"
            yield warning("falls-through-floor", root, problem, fix)
        elif passing_through.size:
            parts = context.describe_all("body", passing_through)
            problem = "these parts cannot touch the floor, and pass through it in a fall"
            yield warning("misses-floor", parts, problem, fix)


def _how_to_hit_floor(context: Context) -> str:
    m = context.m
    disabled = [f"the flag {flag}" for flag in ("contact", "constraint") if is_disabled(m, flag)]
    if disabled:
        return f"Enable {' and '.join(disabled)}"
    fix = "Add a <pair> for each geom that should touch the floor"
    # A bit that is in use could also make the robot collide with itself.
    used_bits = np.bitwise_or.reduce(m.geom_contype | m.geom_conaffinity)
    unused_bits = [bit for bit in _COLLISION_BITS if not used_bits & bit]
    excluded_bodies = np.divmod(m.exclude_signature, 1 << 16)
    floor_is_excluded = np.isin(m.geom_bodyid[context.geom_is_floor], excluded_bodies).any()
    if unused_bits and not floor_is_excluded:
        fix += f", or add {unused_bits[0]} to their contype and to the floor's conaffinity"
    return fix


def check_penetration(context: Context) -> Iterator[Finding]:
    """Reports geoms that start more than 5 mm, or a tenth of a radius, inside each other."""
    m = context.m
    deepest: dict[tuple[int, ...], float] = {}
    for contact in context.d.contact:
        if contact.geom.min() < 0:  # a flex
            continue
        radii = m.geom_rbound[contact.geom]
        smaller_radius = radii[radii != 0].min(initial=np.inf)  # a plane's radius is stored as 0
        depth = -contact.dist
        if depth > min(_MAX_PENETRATION, smaller_radius / 10):
            geoms = tuple(contact.geom)
            deepest[geoms] = max(depth, deepest.get(geoms, 0))
    if not deepest:
        return

    is_ground = is_shape(m.geom_type, "plane hfield")
    falls = np.isin(m.body_treeid[m.geom_bodyid], context.falling_trees)
    for geoms, depth in sorted(deepest.items()):
        both = list(geoms)
        fix = "Start them apart"
        # Without its contact with the floor, a part would fall through.
        if not (is_ground[both].any() or (context.geom_is_floor[both].any() and falls[both].any())):
            fix += f", or if they are meant to overlap, {context.how_to_exclude(*geoms)}"
        yield warning(
            "penetration",
            " and ".join(context.describe_geom(geom) for geom in geoms),
            f"at {context.pose_name} they overlap by {1000 * depth:.3g} mm",
            fix,
        )
