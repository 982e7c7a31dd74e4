"""Collision detection: fills the contacts of `Data`, in the slots that `mjx.make_data` laid out.

Pairs of geoms are tested in groups that share a collider. Each pair has a fixed number of slots,
whether or not it touches, and the slots are ordered by `condim`. A model can set two budgets, as
`<numeric>` elements: `max_geom_pairs` keeps the nearest pairs of each group, and
`max_contact_points` the deepest contacts of each `condim`.
"""

import functools
from collections.abc import Callable
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.compat.mjx_private import Contacts, Geom, PairGroup
from mjxutils._src.kinematics.frames import Frames, place_on_bodies
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.vectors import PoseTuple
from mjxutils._src.model.assets import height_field_data
from mjxutils._src.model.element_types import is_disabled, is_shape, shape_name
from mjxutils._src.step import colliders, cylinder_contacts
from mjxutils._src.step.height_field_contacts import height_field_sphere

_Collider: TypeAlias = Callable[[Geom, Geom], Contacts]

# These take precedence over MJX's. Each is for one pair, and fills as many slots as MJX's does.
_COLLIDERS: dict[tuple[str, ...], _Collider] = {
    ("plane", "capsule"): colliders.plane_capsule,
    ("plane", "cylinder"): colliders.plane_cylinder,
    ("plane", "box"): colliders.plane_box,
    ("sphere", "capsule"): colliders.sphere_capsule,
    ("sphere", "cylinder"): colliders.sphere_cylinder,
    ("sphere", "box"): colliders.sphere_box,
    ("capsule", "capsule"): colliders.capsule_capsule,
    ("capsule", "box"): colliders.capsule_box,
    ("capsule", "cylinder"): cylinder_contacts.capsule_cylinder,
    ("ellipsoid", "cylinder"): cylinder_contacts.ellipsoid_cylinder,
    ("cylinder", "cylinder"): cylinder_contacts.cylinder_cylinder,
}


def collision(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Replaces `mjx.collision`."""
    if not mjx_private.field(d, "ncon"):
        return d
    parameters = mjx_private.contact_parameters(m, d)
    placed = _with_colliding_geoms(m, d)
    blocks = []
    for groups in _groups_by_condim(m):
        contact = _concatenate(
            [_collide(m, placed, group, parameters[group.key]) for group in groups]
        )
        budget = _contact_budget(m, len(contact.dist))
        blocks.append(contact if budget is None else _keep_least(contact, contact.dist, budget))
    # With float64 on, `mjx.put_data` and `mjx.make_data` give the geoms' ids different types.
    old = mjx_private.field(d, "contact")
    contact = jax.tree.map(lambda x, y: x.astype(y.dtype), _concatenate(blocks), old)
    return mjx_private.with_fields(d, contact=contact)


def candidate_pairs(m: mjx.Model) -> list[np.ndarray]:
    """Returns, for each contact slot of `Data`, the `(k, 2)` pairs of geoms that can fill it.

    There is one pair, unless a budget chooses among several at run time. The slots that a budget
    fills share one array.
    """
    if is_disabled(m, "contact") or is_disabled(m, "constraint"):
        return []
    slots = []
    for groups in _groups_by_condim(m):
        block = []
        for group in groups:
            budget = _pair_budget(m, group)
            choices = list(group.geoms[:, None]) if budget is None else [group.geoms] * budget
            block += [pairs for pairs in choices for _ in range(group.slots_per_pair)]
        budget = _contact_budget(m, len(block))
        if budget is not None:
            block = [np.concatenate([group.geoms for group in groups])] * budget
        slots += block
    return slots


def _with_colliding_geoms(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Places the geoms that can collide again, and only those.

    Most geoms are just for show. If nothing else reads their poses, XLA can then leave them out.
    """
    ids = np.unique(np.concatenate([group.geoms for group in mjx_private.pair_groups(m)]))
    bodies = m.geom_bodyid[ids]
    body_poses = PoseTuple(*(vectors.split(materialize(x[bodies])) for x in (d.xpos, d.xquat)))
    pos, quat = materialize(place_on_bodies(m, Frames("geom", ids, bodies), body_poses))
    rows = np.searchsorted(ids, np.arange(m.ngeom)).clip(max=len(ids) - 1)
    xpos, xmat = materialize((vectors.stack(pos), vectors.stack_matrix(quat)))
    return d.replace(geom_xpos=xpos[rows], geom_xmat=xmat[rows])


def _groups_by_condim(m: mjx.Model) -> list[list[PairGroup]]:
    groups = mjx_private.pair_groups(m)
    condims = sorted({group.condim for group in groups})
    return [[group for group in groups if group.condim == condim] for condim in condims]


def _pair_budget(m: mjx.Model, group: PairGroup) -> int | None:
    """Returns how many of a group's pairs are tested, or None if all are."""
    budget = mjx_private.budget(m, "max_geom_pairs")
    is_unbounded = is_shape(np.array(group.types), "plane hfield").any()
    return budget if 0 <= budget < len(group.geoms) and not is_unbounded else None


def _contact_budget(m: mjx.Model, count: int) -> int | None:
    """Returns how many of `count` contacts with one `condim` are kept, or None if all are."""
    budget = mjx_private.budget(m, "max_contact_points")
    return budget if 0 <= budget < count else None


def _collide(m: mjx.Model, d: mjx.Data, group: PairGroup, contact: mjx.Contact) -> mjx.Contact:
    """Returns a group's contacts. `contact` has the friction and other parameters of each pair."""
    geoms = group.geoms
    budget = _pair_budget(m, group)
    if budget is not None:
        first, second = geoms.T
        between_centers = jnp.linalg.norm(d.geom_xpos[second] - d.geom_xpos[first], axis=1)
        between_bounds = between_centers - (m.geom_rbound[first] + m.geom_rbound[second])
        contact = _keep_least(contact, between_bounds, budget)
        geoms = contact.geom

    collider = _own_collider(m, group, d.qpos.dtype)
    if collider is None:
        dist, pos, frame = mjx_private.collide(m, d, group, geoms)
    else:
        sides = (Geom(d.geom_xpos[ids], d.geom_xmat[ids], m.geom_size[ids]) for ids in geoms.T)
        dist, pos, frame = jax.vmap(collider)(*sides)
    if group.slots_per_pair > 1:
        contact = jax.tree.map(lambda x: jnp.repeat(x, group.slots_per_pair, axis=0), contact)
    return contact.replace(dist=dist.ravel(), pos=pos.reshape(-1, 3), frame=frame.reshape(-1, 3, 3))


def _own_collider(m: mjx.Model, group: PairGroup, dtype: np.dtype) -> _Collider | None:
    shapes = tuple(map(shape_name, group.types))
    if shapes != ("hfield", "sphere"):
        return _COLLIDERS.get(shapes)
    fields, spheres = group.geoms.T  # MJX gives each height field its own group
    heights, size = height_field_data(m, m.geom_dataid[fields[0]], dtype)
    max_radius = float(mjx_private.radii_for_height_fields(m)[spheres].max())
    return functools.partial(height_field_sphere, heights, size, max_radius)


def _keep_least(contact: mjx.Contact, distance: jax.Array, count: int) -> mjx.Contact:
    _, nearest = jax.lax.top_k(-distance, count)
    return jax.tree.map(lambda x: x[nearest], contact)


def _concatenate(contacts: list[mjx.Contact]) -> mjx.Contact:
    return jax.tree.map(lambda *parts: jnp.concatenate(parts), *contacts)
