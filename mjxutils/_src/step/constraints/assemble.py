"""Builds every block of constraint rows, and writes them to `Data` in MJX's order."""

import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private, model_fields
from mjxutils._src.model.element_types import is_disabled
from mjxutils._src.step.constraints.contacts import contact_rows, with_least_friction
from mjxutils._src.step.constraints.equalities import equality_rows
from mjxutils._src.step.constraints.friction import friction_rows
from mjxutils._src.step.constraints.limits import limit_rows
from mjxutils._src.step.constraints.rows import DryFriction, Rows

# In the order of their rows, by the flag that disables them.
_BUILDERS = {
    "equality": equality_rows,
    "frictionloss": friction_rows,
    "limit": limit_rows,
    "contact": contact_rows,
}

_KNOWN_TYPES = [
    int(getattr(mujoco.mjtConstraint, f"mjCNSTR_{name}"))
    for name in [
        "EQUALITY",
        "FRICTION_DOF",
        "FRICTION_TENDON",
        "LIMIT_JOINT",
        "LIMIT_TENDON",
        "CONTACT_FRICTIONLESS",
        "CONTACT_PYRAMIDAL",
        "CONTACT_ELLIPTIC",
    ]
] + list(map(int, model_fields.CAPSTAN_ROWS))


def make_constraints(m: mjx.Model, d: mjx.Data) -> tuple[mjx.Data, list[Rows]]:
    """Returns `d` with its `efc_*` fields, and the same rows as blocks."""
    if not mjx_private.field(d, "nefc"):
        return d, []
    d = with_least_friction(d)
    enabled = [build for flag, build in _BUILDERS.items() if not is_disabled(m, flag)]
    blocks = [block for build in enabled for block in build(m, d)]
    _check_complete(m, d, blocks)

    def friction_loss(block: Rows) -> jnp.ndarray:
        return block.law.loss if isinstance(block.law, DryFriction) else jnp.zeros_like(block.pos)

    d = mjx_private.with_fields(
        d,
        efc_J=jnp.concatenate([block.jacobian.dense() for block in blocks]),
        efc_D=jnp.concatenate([block.weight for block in blocks]),
        efc_aref=jnp.concatenate([block.aref for block in blocks]),
        efc_pos=jnp.concatenate([block.pos + block.margin for block in blocks]),
        efc_margin=jnp.concatenate([block.margin for block in blocks]),
        efc_frictionloss=jnp.concatenate([friction_loss(block) for block in blocks]),
    )
    return d, blocks


def _check_complete(m: mjx.Model, d: mjx.Data, blocks: list[Rows]) -> None:
    """Raises unless the blocks have every row that MJX laid out, so that none is dropped."""
    unknown = np.setdiff1d(mjx_private.row_types(m, d), _KNOWN_TYPES)
    if unknown.size:
        raise NotImplementedError(
            f"the model has constraint rows of type {unknown[0]}, which mjxutils does not know. "
            "Upgrade mjxutils, or use mjx.step"
        )
    count = sum(len(block.aref) for block in blocks)
    expected = mjx_private.field(d, "nefc")
    if count != expected:
        raise ValueError(
            f"the data has {expected} constraint rows, but the model's constraints make {count}. "
            "Make the data from this model, after setting its flags and its cone"
        )
