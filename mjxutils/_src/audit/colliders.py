"""Shapes whose contacts MJX and C both find, by different methods."""

from collections.abc import Iterator

import mujoco

from mjxutils._src.audit.rules import Rule
from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.compat import mjx_private

_ANY_SOLID = "sphere capsule ellipsoid cylinder box mesh"

_DIFFERENCES = {
    "plane-convex": ("plane", "box mesh", "MJX picks other corners than C, and fewer when tilted"),
    "flat-cylinder": ("plane", "cylinder", "flat on its end or its side, it has no usable slope"),
    "parallel-capsules": ("capsule", "capsule", "parallel capsules get one contact, and two in C"),
    "curved": (
        "ellipsoid cylinder",
        _ANY_SOLID,
        "MJX approximates their contacts by a few steps of descent",
    ),
    "convex": ("box mesh", "capsule box mesh", "MJX clips faces to find other points than C"),
    "height-field": ("hfield", _ANY_SOLID, "MJX keeps other contacts with the cells than C"),
}


def colliders(m: mujoco.MjModel, pairs: GeomPairs) -> Iterator[Rule]:
    collides = mjx_private.has_collider(pairs.types) & pairs.active
    mend = "Compare with C where these touch, or use spheres and capsules on a plane"
    for code, (first, second, problem) in _DIFFERENCES.items():
        yield Rule(code, "contact", pairs.between(first, second) & collides, problem, mend)
    for name in ("max_contact_points", "max_geom_pairs"):
        numeric = mujoco.mj_name2id(m, mujoco.mjtObj.mjOBJ_NUMERIC, name)
        is_set = numeric >= 0 and m.numeric_data[m.numeric_adr[numeric]] >= 0
        yield Rule(
            "contact-budget",
            "model",
            is_set & collides.any(),
            f"MJX drops the contacts beyond {name}, and C keeps them",
            "Make it larger than the task ever needs",
        )
