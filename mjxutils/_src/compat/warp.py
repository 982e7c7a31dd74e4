"""What differs on MJX's Warp back end: its private fields, its contacts and its derivatives.

Warp keeps the contacts of all environments in one pool, which has no batch axis.
"""

import pkgutil
from typing import NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private, model_fields
from mjxutils._src.compat.private_parts import private_field
from mjxutils._src.validation import is_concrete

UNBATCHED_FIELDS = ("hfield_data",)
"""The editable fields that all environments must share."""

_FIRST_CONTACT_ROW_TYPE = int(mujoco.mjtConstraint.mjCNSTR_CONTACT_FRICTIONLESS)
_LAST_CONTACT_ROW_TYPE = int(mujoco.mjtConstraint.mjCNSTR_CONTACT_ELLIPTIC)


def is_warp(node: object) -> bool:
    """Returns whether something is a model or `Data` of the Warp back end."""
    return isinstance(node, mjx.Model | mjx.Data) and node.impl == mjx.Impl.WARP


def check_jax_or_warp_model(m: mjx.Model) -> None:
    """Raises unless `m` is an `mjx.Model` on one of those two back ends."""
    if not is_warp(m):
        mjx_private.check_jax_model(m)


# The model


def computes(m: mjx.Model, field: str) -> bool:
    """Returns whether Warp computes the forces of `tendon_stiffness`, `tendon_damping` or `fluid`.

    It decides that in `mjx.put_model`. Versions without such a flag always do.
    """
    return bool(getattr(m._impl, f"has_{field}", True))


def private_derived_fields(m: mjx.Model, fields: dict[str, jax.Array]) -> dict[str, jax.Array]:
    """Returns what Warp reads in place of some edited fields, by path."""
    if is_warp(m) and "opt.impratio" in fields:
        return {"opt._impl.impratio_invsqrt": jax.lax.rsqrt(fields["opt.impratio"])}
    return {}


def as_jax_model(m: mjx.Model) -> mjx.Model:
    """Returns the model with enough of the JAX back end's fields for tendons and transmissions."""
    if not is_warp(m):
        return m
    is_geom = m.wrap_type > int(mujoco.mjtWrap.mjWRAP_SITE)
    is_inside = np.zeros(np.count_nonzero(is_geom), bool)
    if is_inside.size:
        parameters = m.wrap_prm, m.site_pos, m.geom_pos, m.geom_size
        if not is_concrete(parameters):
            raise NotImplementedError(
                "on Warp, the constants of tendons that wrap geoms need a model whose sites and "
                "geoms are not traced: close over the model, and change it with edit_model"
            )
        sides, site_pos, geom_pos, size = map(np.asarray, parameters)
        geoms = m.wrap_objid[is_geom]
        has_side = (sides >= 0) & ~np.isin(m.wrap_type, [int(x) for x in model_fields.SPOOLS])
        sites = np.where(has_side, sides, 0)[is_geom].astype(int)
        distances = np.linalg.norm(site_pos[sites] - geom_pos[geoms], axis=1)
        is_inside = has_side[is_geom] & (distances < size[geoms, 0])
    # The settings of the iteration for a wrap from inside are those of `mjx.put_model`.
    known = {
        "is_wrap_inside": is_inside,
        "wrap_inside_maxiter": 5,
        "wrap_inside_tolerance": 1e-4,
        "wrap_inside_z_init": 1 - 1e-5,
        "ncap": 0,
    }
    fields = {x.name: known.get(x.name, np.zeros(0, int)) for x in mjx.ModelJAX.fields()}
    return m.replace(_impl=mjx.ModelJAX(**fields | {"mesh_convex": ()}))


# The data


def reset_where(done: jax.Array, fresh: mjx.Data, d: mjx.Data) -> mjx.Data:
    """Returns `fresh` where `done`, with the pool of `d`. `done` has the batch's shape."""
    if done.ndim:
        fresh_axis = 0 if fresh.qpos.ndim == d.qpos.ndim else None
        return jax.vmap(reset_where, (0, fresh_axis, 0))(done, fresh, d)
    # The constraint rows of `fresh` point into its own pool, so it is left without any.
    fresh = mjx_private.with_fields(fresh, nefc=0 * private_field(fresh, "nefc"))
    pool = pkgutil.resolve_name("mujoco.mjx.warp.types.DATA_NON_VMAP")

    def choose(path: jax.tree_util.KeyPath, new: jax.Array, old: jax.Array) -> jax.Array:
        return old if path[-1].name in pool else jnp.where(done, new.astype(old.dtype), old)

    return jax.tree.map_with_path(choose, fresh, d)


class Contacts(NamedTuple):
    """One environment's contacts, with an entry for each of its constraint rows.

    Attributes:
        is_active: Whether the row is the first of a contact. The other entries mean nothing.
        geom: The two geoms.
        pos: The contact's position.
        frame: Its normal and tangents.
        dim: Its `condim`.
        friction: Its five coefficients.
        adhesion: The force with which the geoms pull on each other.
        rows: The indices of its rows in `forces`.
        forces: The force in each of the environment's constraint rows.
    """

    is_active: jax.Array
    geom: jax.Array
    pos: jax.Array
    frame: jax.Array
    dim: jax.Array
    friction: jax.Array
    adhesion: jax.Array | float
    rows: jax.Array
    forces: jax.Array


def contacts(d: mjx.Data) -> Contacts:
    """Finds an environment's contacts in the pool, through the ids in its own constraint rows.

    That needs no index of the environment, and so works under any `vmap`.
    """
    forces = private_field(d, "efc__force")
    row_types, ids = (private_field(d, x)[: len(forces)] for x in ("efc__type", "efc__id"))

    def from_pool(name: str) -> jax.Array:
        return private_field(d, f"contact__{name}").at[ids].get(mode="clip")

    row = jnp.arange(len(forces), dtype=ids.dtype)
    rows = from_pool("efc_address")
    is_contact = (row_types >= _FIRST_CONTACT_ROW_TYPE) & (row_types <= _LAST_CONTACT_ROW_TYPE)
    is_active = is_contact & (row < private_field(d, "nefc")) & (rows[:, 0] == row)
    adhesion = from_pool("adhesion") if hasattr(d._impl, "contact__adhesion") else 0.0
    geom, pos, frame, dim, friction = map(from_pool, ("geom", "pos", "frame", "dim", "friction"))
    return Contacts(is_active, geom, pos, frame, dim, friction, adhesion, rows, forces)


# Derivatives


def rejecting_derivatives(m: mjx.Model, d: mjx.Data) -> tuple[mjx.Model, mjx.Data]:
    """Returns both as they are, but any derivative with respect to them raises with the reason."""
    # The pool is left alone, because under `vmap` it must not even be marked as unbatched.
    inputs = m, d.replace(_impl=None)
    m, public = jax.tree.map(lambda x: x if is_concrete(x) else _no_derivative(x), inputs)
    return m, public.replace(_impl=d._impl)


@jax.custom_jvp
def _no_derivative(x: jax.Array) -> jax.Array:
    return x


@_no_derivative.defjvp
def _no_derivative_jvp(primals: tuple, tangents: tuple) -> tuple[jax.Array, jax.Array]:
    raise NotImplementedError(
        "the Warp back end has no derivatives, because its kernels run outside JAX. For gradients, "
        "use mjx.put_model(m, impl='jax')"
    )
