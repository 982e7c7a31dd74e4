"""The rows of contacts: frictionless, with a friction pyramid, or with an elliptic cone."""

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
from mjxutils._src.step.constraints.points import point_motions
from mjxutils._src.step.constraints.rows import EllipticCone, Rows, Unilateral, dense_jacobian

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
    signs, invweight, pattern = _bodies(m, contact, candidates)
    axes = _axes(contact, condim)
    friction = contact.friction[:, : condim - 1]
    pos, solref = gap, contact.solref[:, None]
    law: Unilateral | EllipticCone = Unilateral()

    if condim > 1 and m.opt.cone == mjx.ConeType.PYRAMIDAL:
        offsets = friction[:, :, None] * axes[:, 1:]
        edges = axes[:, :1, None] + jnp.stack([offsets, -offsets], axis=2)
        axes = edges.reshape(len(gap), -1, axes.shape[-1])
        squared = jnp.square(friction[:, :1])
        least = _MIN_SOFTNESS_IN_EPSILONS * jnp.finfo(gap.dtype).eps
        invweight *= 2 * (1 + squared) * jnp.maximum(squared / m.opt.impratio, least)
    elif condim > 1:
        is_normal = np.arange(condim)[None] == 0
        ratios = jnp.square(friction[:, :1] / friction) / m.opt.impratio
        invweight *= jnp.pad(ratios, ((0, 0), (1, 0)), constant_values=1)
        pos = jnp.where(is_normal, gap, 0)
        has_own = (contact.solreffriction != 0).any(axis=1, keepdims=True)
        solref = jnp.where((has_own & ~is_normal)[:, :, None], contact.solreffriction[:, None], solref)
        law = EllipticCone(friction, friction[:, :1] / jnp.sqrt(m.opt.impratio))

    linear, angular = point_motions(m, d, materialize(contact.pos))
    signs = jnp.where(is_active, signs, 0)
    motions = [materialize(signs * x)[:, None] for x in (*linear, *angular)[: axes.shape[-1]]]
    matrix = vectors.dot(vectors.split(materialize(axes)[:, :, None]), tuple(motions))
    jacobian = dense_jacobian(matrix.reshape(-1, m.nv), np.repeat(pattern, axes.shape[1], axis=0))
    return soft_rows(
        m,
        d.qvel,
        jacobian,
        law,
        pos=pos,
        invweight=invweight,
        solref=solref,
        solimp=contact.solimp,
        is_active=is_active,
        margin=contact.includemargin[:, None],
        violation=gap,
    )


def _axes(contact: mjx.Contact, condim: int) -> jax.Array:
    """Returns the direction of each of a contact's `condim` forces and torques, in world axes.

    A direction has three entries, or if there are torques six, with the force first.
    """
    if condim <= 3:
        return contact.frame[:, :condim]
    forces = jnp.pad(contact.frame, ((0, 0), (0, 0), (0, 3)))
    torques = jnp.pad(contact.frame[:, : condim - 3], ((0, 0), (0, 0), (3, 0)))
    return jnp.concatenate([forces, torques], axis=1)


def _bodies(
    m: mjx.Model, contact: mjx.Contact, candidates: list[np.ndarray]
) -> tuple[jax.Array, jax.Array, np.ndarray]:
    """Returns what each contact takes from its two bodies.

    Returns:
        For each dof, 1 if it moves only the second body, -1 if only the first, and otherwise 0,
        `(n, nv)`; the sum of their inverse masses, `(n, 1)`; and where the first may not be 0.
    """
    moves = dof_mask(m)[m.geom_bodyid]
    pattern = np.array([(moves[one] ^ moves[other]).any(axis=0) for one, other in map(np.transpose, candidates)])
    is_fixed = all(len(pairs) == 1 for pairs in candidates)
    first, second = (np.concatenate(candidates) if is_fixed else contact.geom).T
    table = moves.astype(contact.dist.dtype)
    table = table if is_fixed else jnp.asarray(table)
    invweights = m.body_invweight0[m.geom_bodyid, :1]
    return table[second] - table[first], invweights[first] + invweights[second], pattern
