"""Reads one environment's contacts and their forces from the `Data` of either back end."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private, warp
from mjxutils._src.math.arrays import leading
from mjxutils._src.validation import is_concrete
from mjxutils.types import Array

# The most constraint rows that one contact has, which is with `condim` 6.
_MAX_ELLIPTIC_ROWS = 6
_MAX_PYRAMIDAL_ROWS = 10


class ContactList(NamedTuple):
    """A fixed number of slots for contacts.

    Attributes:
        is_active: Whether the slot holds a contact that is within its margin, `(n,)`.
        geom: The two geoms, `(n, 2)`.
        pos: The positions, `(n, 3)`.
        frame: The normal and the tangents as rows, `(n, 3, 3)`.
        forces: `mj_contactForce`, `(n, 6)`: in the contact's frame, on its second geom.
    """

    is_active: jax.Array
    geom: jax.Array
    pos: jax.Array
    frame: jax.Array
    forces: jax.Array


def read_contacts(m: mjx.Model, d: mjx.Data) -> ContactList:
    """Returns the contacts of the last `forward` or `step`."""
    if warp.is_warp(d):
        return _read_from_warp(m, d)
    contact = mjx_private.field(d, "contact")
    first_rows = contact.efc_address[:, None]
    rows = np.where(first_rows >= 0, first_rows + np.arange(_MAX_PYRAMIDAL_ROWS), -1)
    forces = _decode(m, mjx_private.field(d, "efc_force"), rows, contact.dim, contact.friction)
    is_active = (contact.dist < contact.includemargin) & (contact.geom[:, 0] >= 0)
    return ContactList(is_active, contact.geom, contact.pos, contact.frame, forces)


def _read_from_warp(m: mjx.Model, d: mjx.Data) -> ContactList:
    found = warp.contacts(d)
    padding = _MAX_PYRAMIDAL_ROWS - found.rows.shape[1]
    rows = jnp.pad(found.rows, ((0, 0), (0, padding)), constant_values=-1)
    forces = _decode(m, found.forces, rows, found.dim, found.friction).at[:, 0].add(-found.adhesion)
    is_active = found.is_active & (found.geom >= 0).all(axis=1)  # a flex has no geom
    # The other slots hold whatever was in the pool, which may be NaN.
    values = (jnp.where(leading(is_active, x), x, 0) for x in (found.pos, found.frame, forces))
    return ContactList(is_active, found.geom, *values)


def _decode(
    m: mjx.Model, efc_force: jax.Array, rows: Array, dim: Array, friction: jax.Array
) -> jax.Array:
    """Returns each contact's force from its constraint rows, `(n, 10)`, which are -1 if absent."""
    xp = np if is_concrete(rows) else jnp
    is_pyramidal = m.opt.cone == mjx.ConeType.PYRAMIDAL
    if is_pyramidal:
        row_counts = xp.maximum(2 * (dim - 1), 1)
    else:
        row_counts = dim
        rows = rows[:, :_MAX_ELLIPTIC_ROWS]
    has_row = np.arange(rows.shape[1], dtype=dim.dtype)[None] < row_counts[:, None]
    # A row that a contact does not have reads the zero that is appended at index -1.
    row_forces = jnp.append(efc_force, 0)[xp.where(has_row, rows, -1)]
    if not is_pyramidal:
        return row_forces

    # As in `mju_decodePyramid`: each direction of friction has a pair of opposite edges.
    tangential = (row_forces[:, ::2] - row_forces[:, 1::2]) * friction
    return jnp.column_stack([row_forces.sum(axis=1), jnp.where(has_row[:, 1::2], tangential, 0)])
