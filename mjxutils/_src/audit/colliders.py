"""Pairs of shapes that both engines can collide, but with different algorithms."""

from collections.abc import Iterator

import mujoco

from mjxutils._src.audit.rules import Rule
from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.compat import mjx_private

_ANY_SOLID = "sphere capsule ellipsoid cylinder box mesh"

# For each code: the shapes of one geom, the shapes of the other, and the problem.
_DIFFERENCES = {
    "plane-convex": (
        "plane",
        "box mesh",
        "MJX picks different corners from C, and fewer when the geom is tilted",
    ),
    "flat-cylinder": (
        "plane",
        "cylinder",
        "MJX misses a contact of a cylinder near its side, and has no usable gradient when flat",
    ),
    "parallel-capsules": (
        "capsule",
        "capsule",
        "parallel capsules get one contact in MJX, and two in C",
    ),
    "curved": (
        "ellipsoid cylinder",
        _ANY_SOLID,
        "MJX approximates their contacts with a few steps of gradient descent",
    ),
    "convex": (
        "box mesh",
        "capsule box mesh",
        "MJX finds contacts by clipping faces, and gets different points from C",
    ),
    "height-field": (
        "hfield",
        _ANY_SOLID,
        "MJX and C keep different contacts with the height field's cells",
    ),
}


def collider_rules(m: mujoco.MjModel, pairs: GeomPairs) -> Iterator[Rule]:
    """Yields the rules about contacts that MJX finds differently, or drops."""
    can_collide = mjx_private.has_collider(pairs.types) & pairs.active
    for code, (shapes1, shapes2, problem) in _DIFFERENCES.items():
        yield Rule(
            code,
            "contact",
            pairs.between(shapes1, shapes2) & can_collide,
            problem,
            "Compare with C where these touch, or use spheres and capsules on a plane",
        )

    # MJX reads these two limits from the model's <custom> numerics.
    for name in ("max_contact_points", "max_geom_pairs"):
        numeric = mujoco.mj_name2id(m, mujoco.mjtObj.mjOBJ_NUMERIC, name)
        is_set = numeric >= 0 and m.numeric_data[m.numeric_adr[numeric]] >= 0
        yield Rule(
            "contact-budget",
            "model",
            is_set & can_collide.any(),
            f"MJX drops the contacts beyond {name}, and C keeps them",
            "Make it larger than the task ever needs",
        )
