"""Pairs of shapes that both engines can collide, but with different algorithms."""

from collections.abc import Iterator

import mujoco

from mjxutils._src.audit.rules import Rule, contact_budgets, has_collider
from mjxutils._src.collision.geom_pairs import GeomPairs

_ANY_SOLID = "sphere capsule ellipsoid cylinder box mesh"

# For each code: the shapes of one geom, the shapes of the other, the problem, and the fix.
_DIFFERENCES = {
    "plane-convex": (
        "plane",
        "box mesh",
        "MJX picks different corners from C, and fewer when the geom is tilted",
        "replace the box or mesh with spheres at its corners",
    ),
    "flat-cylinder": (
        "plane",
        "cylinder",
        "MJX misses a contact of a cylinder near its side, and has no usable gradient when flat",
        "replace the cylinder with a capsule",
    ),
    "parallel-capsules": (
        "capsule",
        "capsule",
        "parallel capsules get one contact in MJX, and two in C",
        "replace one of them with spheres",
    ),
    "curved": (
        "ellipsoid cylinder",
        _ANY_SOLID,
        "MJX approximates their contacts with a few steps of gradient descent",
        "replace each ellipsoid and cylinder with spheres",
    ),
    "convex": (
        "box mesh",
        "capsule box mesh",
        "MJX finds contacts by clipping faces, and gets different points from C",
        "replace one of them with spheres",
    ),
    "height-field": (
        "hfield",
        _ANY_SOLID,
        "MJX and C keep different contacts with the height field's cells",
        "replace the height field with a plane",
    ),
}


def collider_rules(m: mujoco.MjModel, pairs: GeomPairs) -> Iterator[Rule]:
    """Yields the rules about contacts that MJX finds differently, or drops."""
    can_collide = has_collider(pairs) & pairs.active
    for code, (shapes1, shapes2, problem, fix) in _DIFFERENCES.items():
        yield Rule(
            code,
            "contact",
            pairs.between(shapes1, shapes2) & can_collide,
            problem,
            f"If these contacts must match C's, {fix}",
        )

    for name, budget in contact_budgets(m).items():
        is_set = budget is not None and budget >= 0
        yield Rule(
            "contact-budget",
            "model",
            is_set & can_collide.any(),
            f"MJX drops the contacts beyond {name}, and C keeps them",
            "If the task can exceed it, remove it from <custom>",
        )
