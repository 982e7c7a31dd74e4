"""Domain randomisation: many consistent models, batched only where they differ."""

import zlib
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.editing.arguments import check_unbatched, read_field, with_full_field_names
from mjxutils._src.editing.edit_model import normalized, replace_fields, with_followers
from mjxutils._src.editing.variations import Variation, check_extremes, plan
from mjxutils._src.model.element_types import is_one_of
from mjxutils._src.validation import check_count, check_shape


def randomize_model(
    m: mjx.Model,
    key: jax.Array,
    n: int,
    *,
    inertia_follows_mass: bool = False,
    **variations: Variation | Sequence[Variation],
) -> tuple[mjx.Model, mjx.Model]:
    """`n` random models as one, and the `in_axes` with which `jax.vmap` takes them apart.

    Each keyword is a field, as for `edit_model`, with a `Scale`, `Shift` or `Resample`, or a list
    of them to apply in turn. Only those fields and the ones derived from them get a leading axis.
    `key` is one key, or one for each model. A field's draws do not depend on the other fields.

    Inertias are kept physical, and with `inertia_follows_mass` they scale with their masses.
    A servo's gain and its bias change together, so that it still settles at its target.

    >>> key, masses = jax.random.key(0), mxu.Scale(0.8, 1.2, names="thigh_*")
    >>> models, in_axes = mxu.randomize_model(m, key, 8, body_mass=masses)
    >>> models.body_mass.shape, in_axes.body_mass, in_axes.geom_size
    ((8, 17), 0, None)
    """
    mjx_private.check_jax_model(m)
    check_unbatched(m)
    check_count("n", n, least=1)
    plans = {
        field: [plan(m, field, x) for x in (given if isinstance(given, Sequence) else [given])]
        for field, given in with_full_field_names(variations).items()
    }
    if not any(plans.values()):
        raise ValueError("nothing to randomise: give a field, such as body_mass=Scale(0.9, 1.1)")
    for field, draws in plans.items():
        check_extremes(m, field, draws)

    def sample(key: jax.Array) -> dict[str, jax.Array]:
        fields: dict[str, jax.Array] = {}
        for field in sorted(plans):
            values = fields.get(field, jnp.asarray(read_field(m, field)))
            field_key = jax.random.fold_in(key, np.uint32(zlib.crc32(field.encode())))
            for i, draw in enumerate(plans[field]):
                values = draw.apply(
                    values, draw.sample(jax.random.fold_in(field_key, i), values.dtype)
                )
            fields[field] = normalized(m, field, values)
            fields |= _servo_partner(m, field, fields)
        return with_followers(m, fields | _inertias(m, fields, inertia_follows_mass))

    fields = jax.vmap(sample)(_keys(key, n))
    in_axes = replace_fields(jax.tree.map(lambda _: None, m), dict.fromkeys(fields, 0))
    return replace_fields(m, fields), in_axes


def _keys(key: jax.Array, n: int) -> jax.Array:
    if not jnp.issubdtype(jnp.result_type(key), jax.dtypes.prng_key):
        key = jax.random.wrap_key_data(key)
    if not key.shape:
        return jax.random.split(key, n)
    check_shape("key", key.shape, (n,))
    return key


def _inertias(m: mjx.Model, fields: dict[str, jax.Array], follow_mass: bool) -> dict[str, Any]:
    inertia = fields.get("body_inertia")
    if inertia is not None:
        # Each moment is the sum of two of these spreads, which no real body has negative.
        spreads = 0.5 * inertia.sum(axis=1, keepdims=True) - inertia
        mended = jnp.maximum(spreads, 0)
        is_real = (spreads >= 0).all(axis=1, keepdims=True)
        inertia = jnp.where(is_real, inertia, mended.sum(axis=1, keepdims=True) - mended)
    if follow_mass and "body_mass" in fields:
        has_mass = m.body_mass > 0
        ratio = jnp.where(has_mass, fields["body_mass"] / jnp.where(has_mass, m.body_mass, 1), 1)
        inertia = ratio[:, None] * (m.body_inertia if inertia is None else inertia)
    return {} if inertia is None else {"body_inertia": inertia}


def _servo_partner(m: mjx.Model, field: str, fields: dict[str, jax.Array]) -> dict[str, Any]:
    """The biases that go with new gains, or the gains that go with new biases."""
    if field not in ("actuator_gainprm", "actuator_biasprm"):
        return {}
    is_affine = is_one_of(m.actuator_biastype, mujoco.mjtBias.mjBIAS_AFFINE)
    is_affine &= is_one_of(m.actuator_gaintype, mujoco.mjtGain.mjGAIN_FIXED)
    if not is_affine.any():
        return {}
    gain, bias = m.actuator_gainprm[:, :1], m.actuator_biasprm
    # A position servo has -gain in column 1 of its bias. A velocity servo has 0 there, then -gain.
    column = jnp.where(bias[:, 1:2] == 0, 2, 1)
    tied = is_affine[:, None] & (np.arange(bias.shape[1]) == column) & (bias == -gain) & (gain != 0)
    if field == "actuator_gainprm":
        new_gain = fields[field][:, :1]
        return {
            "actuator_biasprm": jnp.where(tied, -new_gain, fields.get("actuator_biasprm", bias))
        }
    new_gain = jnp.where(
        tied.any(axis=1), -jnp.where(tied, fields[field], 0).sum(axis=1), gain[:, 0]
    )
    return {"actuator_gainprm": m.actuator_gainprm.at[:, 0].set(new_gain)}
