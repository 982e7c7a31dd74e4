"""The rows of contacts: frictionless, with a friction pyramid, or with an elliptic cone."""

from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.static_indexing import take
from mjxutils._src.model.tree import dof_mask
from mjxutils._src.step.collision import candidate_pairs
from mjxutils._src.step.constraints.impedance import soft_rows
from mjxutils._src.step.constraints.jacobians import SparseJacobian, make_layout
from mjxutils._src.step.constraints.points import point_motions
from mjxutils._src.step.constraints.rows import EllipticCone, Rows, Unilateral
from mjxutils._src.validation import is_concrete
from mjxutils.types import Array

# The edges of a pyramid harden as the square of the friction falls. Below this many rounding
# errors, the mass matrix would vanish beside them in the Hessian. Only float32 gets that far.
_MIN_SOFTNESS_IN_EPSILONS = 1000


def with_least_friction(d: mjx.Data) -> mjx.Data:
    """Raises the friction of contacts to `mjMINMU`, as the C engine does."""
    contact = mjx_private.field(d, "contact")
    friction = jnp.where(contact.friction < mujoco.mjMINMU, mujoco.mjMINMU, contact.friction)
    return mjx_private.with_fields(d, contact=contact.replace(friction=friction))


def contact_rows(m: mjx.Model, d: mjx.Data) -> list[Rows]:
    """Returns a block of rows for each `condim`."""
    contacts = mjx_private.field(d, "contact")
    candidates = candidate_pairs(m)
    blocks = []
    for condim in np.unique(contacts.dim).tolist():
        slots = np.flatnonzero(contacts.dim == condim)
        contact = jax.tree.map(lambda x, slots=slots: take(x, slots, axis=0), contacts)
        blocks.append(_rows(m, d, contact, [candidates[slot] for slot in slots], condim))
    return blocks


def _rows(
    m: mjx.Model, d: mjx.Data, contact: mjx.Contact, candidates: list[np.ndarray], condim: int
) -> Rows:
    gap = materialize(contact.dist - contact.includemargin)[:, None]
    is_active = gap < 0
    is_fixed = all(len(pairs) == 1 for pairs in candidates)
    geoms = np.concatenate(candidates) if is_fixed else contact.geom
    invweight = inverse_masses(m, geoms)[:, None]
    axes = _axes(contact, condim)
    friction = contact.friction[:, : condim - 1]
    pos, solref = gap, contact.solref[:, None]
    softness: jax.Array | float = 1.0
    law: Unilateral | EllipticCone = Unilateral()

    if condim > 1 and m.opt.cone == mjx.ConeType.PYRAMIDAL:
        offsets = friction[:, :, None] * axes[:, 1:]
        edges = axes[:, :1, None] + jnp.stack([offsets, -offsets], axis=2)
        axes = edges.reshape(len(gap), -1, axes.shape[-1])
        squared = jnp.square(friction[:, :1])
        least = _MIN_SOFTNESS_IN_EPSILONS * jnp.finfo(gap.dtype).eps
        invweight *= 1 + squared
        softness = 2 * jnp.maximum(squared / m.opt.impratio, least)
    elif condim > 1:
        is_normal = np.arange(condim)[None] == 0
        ratios = jnp.square(friction[:, :1] / friction) / m.opt.impratio
        softness = jnp.pad(ratios, ((0, 0), (1, 0)), constant_values=1)
        pos = jnp.where(is_normal, gap, 0)
        has_own = (contact.solreffriction != 0).any(axis=1, keepdims=True)
        solref = jnp.where(
            (has_own & ~is_normal)[:, :, None], contact.solreffriction[:, None], solref
        )
        law = EllipticCone(friction, friction[:, :1] / jnp.sqrt(m.opt.impratio))

    return soft_rows(
        m,
        d.qvel,
        contact_jacobian(m, d, candidates, geoms, contact.pos, axes, is_active),
        law,
        pos=pos,
        invweight=invweight,
        solref=solref,
        solimp=contact.solimp,
        is_active=is_active,
        margin=contact.includemargin[:, None],
        violation=gap,
        softness=softness,
    )


def inverse_masses(m: mjx.Model, geoms: np.ndarray | jax.Array) -> jax.Array:
    """Returns an estimate of the inverse mass that a contact between each pair of geoms moves."""
    return jnp.asarray(m.body_invweight0)[m.geom_bodyid, 0][geoms].sum(axis=1)


def _axes(contact: mjx.Contact, condim: int) -> jax.Array:
    """Returns the direction of each of a contact's `condim` forces and torques, in world axes.

    A direction has three entries, or if there are torques six, with the force first.
    """
    if condim <= 3:
        return contact.frame[:, :condim]
    forces = jnp.pad(contact.frame, ((0, 0), (0, 0), (0, 3)))
    torques = jnp.pad(contact.frame[:, : condim - 3], ((0, 0), (0, 0), (3, 0)))
    return jnp.concatenate([forces, torques], axis=1)


def contact_jacobian(
    m: mjx.Model,
    d: mjx.Data,
    candidates: list[np.ndarray],
    geoms: np.ndarray | jax.Array,
    points: jax.Array,
    axes: jax.Array,
    is_active: jax.Array,
) -> SparseJacobian:
    """Returns the Jacobian of the second geom's motion relative to the first, in `n` contacts.

    Args:
        m: The model.
        d: The data, with its kinematics.
        candidates: For each contact, the pairs of geoms that it can be between.
        geoms: The pairs that the contacts are between, `(n, 2)`.
        points: Their positions, `(n, 3)`.
        axes: The directions of each contact's `k` rows, `(n, k, 3)`, or with torques `(n, k, 6)`.
        is_active: Where this is false, `(n, 1)`, the rows are zero.
    """
    moves = dof_mask(m)[m.geom_bodyid]
    layout = make_layout(
        np.array([(moves[x[:, 0]] ^ moves[x[:, 1]]).any(axis=0) for x in candidates])
    )
    groups, width = layout.dofs.shape
    dofs = layout.dofs[:, None]

    def by_group(array: Array) -> Any:
        return array.reshape(groups, -1, *array.shape[1:])

    table = (np if is_concrete(geoms) else jnp).asarray(moves, points.dtype)
    signs = table[by_group(geoms[:, 1:]), dofs] - table[by_group(geoms[:, :1]), dofs]
    signs = jnp.where(by_group(is_active), signs, 0)
    linear, angular = point_motions(m, d, by_group(materialize(points)), dofs)
    motions = [materialize(signs * x)[:, :, None] for x in (*linear, *angular)[: axes.shape[-1]]]
    entries = vectors.dot(vectors.split(by_group(materialize(axes))[..., None, :]), tuple(motions))
    return SparseJacobian(materialize(entries).reshape(groups, -1, width), layout)
