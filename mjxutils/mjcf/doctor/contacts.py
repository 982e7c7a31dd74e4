"""Parts that fall through the floor, start inside each other, or slide."""

from collections.abc import Iterator

import mujoco
import numpy as np

from mjxutils._src.model.element_types import is_disabled
from mjxutils.mjcf.doctor.patient import Patient, warning
from mjxutils.types import Finding

_DEEP = 0.005  # metres, or a tenth of a small geom's radius
_SOLE = 0.02  # how far above the lowest geom another still counts as a foot
_SLIPPERY = 0.05


def _floor_pairs(p: Patient) -> np.ndarray:
    """Rows of a floor geom, a geom that may touch it, and the id of their pair or -1."""
    rows = np.column_stack([p.pairs.geoms, p.pairs.explicit])
    rows = np.concatenate([rows, rows[:, [1, 0, 2]]])
    return rows[p.is_floor[rows[:, 0]] & ~p.is_floor[rows[:, 1]]]


def floor(p: Patient) -> Iterator[Finding]:
    m = p.m
    touching = m.body_weldid[m.geom_bodyid[_floor_pairs(p)[:, 1]]]
    touches = np.isin(m.body_weldid, touching) & p.pairs.active
    mend = (
        "Give its geoms a contype that shares a bit with the floor's conaffinity, or add a <pair>"
    )
    for tree in p.falling_trees:
        root, ghosts = (
            np.flatnonzero(tree)[0],
            np.flatnonzero(tree & ~touches & (m.body_geomnum > 0)),
        )
        if not p.is_floor.any():
            problem = "it is free to fall, and the model has no floor"
            yield warning("no-floor", p.name("body", root), problem, "Add a plane to the world")
        elif not (tree & touches).any():
            flag = "contact" if is_disabled(m, "contact") else "constraint"
            yield warning(
                "falls-through-floor",
                p.name("body", root),
                "it is free to fall, and no part of it can touch the floor",
                mend if p.pairs.active else f"Enable the flag {flag}",
            )
        elif ghosts.size:
            problem = "these parts cannot touch the floor, and pass through it in a fall"
            yield warning("misses-floor", p.names("body", ghosts), problem, mend)


def penetration(p: Patient) -> Iterator[Finding]:
    m, deepest = p.m, {}
    for contact in sorted(p.d.contact, key=lambda contact: -contact.dist):
        if contact.geom.min() >= 0:  # not a flex
            radius = min(r for r in (*m.geom_rbound[contact.geom], np.inf) if r)
            if -contact.dist > min(_DEEP, radius / 10):
                deepest[tuple(contact.geom)] = -contact.dist
    for geoms, depth in sorted(deepest.items()):
        yield warning(
            "penetration",
            " and ".join(map(p.geom, geoms)),
            f"at {p.pose} they overlap by {1000 * depth:.3g} mm",
            "Start them apart, or <exclude> the two bodies if they are meant to overlap",
        )


def feet(p: Patient) -> Iterator[Finding]:
    m, rows = p.m, _floor_pairs(p)
    for tree in p.falling_trees:
        own = rows[tree[m.geom_bodyid[rows[:, 1]]]]
        gaps = np.array([_gap(p, ground, geom) for ground, geom, _ in own])
        for ground, geom, pair in own[gaps <= gaps.min(initial=np.inf) + _SOLE]:
            condim, friction = _grip(m, ground, geom, pair)
            if condim == 1 or friction < _SLIPPERY:
                cause = "condim is 1" if condim == 1 else f"friction is {friction:g}"
                yield warning(
                    "frictionless-foot",
                    p.geom(geom),
                    f"it is among the lowest parts, and against {p.geom(ground)} its {cause}",
                    'Set condim="3" and a friction near 1 on it, or on its <pair>',
                )


def _gap(p: Patient, ground: int, geom: int) -> float:
    if p.m.geom_type[ground] == int(mujoco.mjtGeom.mjGEOM_HFIELD):  # which has no distance
        return p.d.geom_xpos[geom, 2] - p.m.geom_rbound[geom]
    return mujoco.mj_geomDistance(p.m, p.d, ground, geom, 1e3, None)


def _grip(m: mujoco.MjModel, ground: int, geom: int, pair: int) -> tuple[int, float]:
    """The contact's dimension and sliding friction, mixed as MuJoCo mixes them."""
    if pair >= 0:
        return m.pair_dim[pair], m.pair_friction[pair, :2].max()
    geoms = np.array([ground, geom])
    geoms = geoms[m.geom_priority[geoms] == m.geom_priority[geoms].max()]
    return m.geom_condim[geoms].max(), m.geom_friction[geoms, 0].max()
