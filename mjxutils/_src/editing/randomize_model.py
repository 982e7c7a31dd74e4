"""Domain randomization: a batch of consistent models that share the fields that do not vary."""

import zlib
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private, warp
from mjxutils._src.editing.arguments import with_full_field_names
from mjxutils._src.editing.contact_edits import CONTACT_FIELDS
from mjxutils._src.editing.edit_model import normalize_field, with_derived_fields
from mjxutils._src.editing.field_access import check_unbatched, read_field
from mjxutils._src.editing.sampling import (
    FieldSampler,
    check_contact_variations,
    check_extremes,
    make_sampler,
)
from mjxutils._src.editing.set_inertial_parameters import INERTIAL_FIELDS, sample_inertial_fields
from mjxutils._src.editing.variations import Variation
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
    """Returns a batch of randomized models, and the `in_axes` to map over it with `jax.vmap`.

    Each model is consistent, as if it came from `edit_model`. Only the randomized fields and the
    fields derived from them get a batch axis. The random values of one field do not depend on
    which other fields are randomized.

    Inertias are corrected to satisfy the triangle inequality. A position or velocity servo's gain
    and its matching bias change together, so that the servo still settles at its target.

    Args:
        m: An unbatched `mjx.Model` of either back end.
        key: One random key, or `n` keys, one for each model.
        n: The number of models. It must be static.
        inertia_follows_mass: Whether each body's inertia is scaled by the same factor as its mass.
        **variations: One keyword for each field, named as for `edit_model`. A value is a `Scale`,
            a `Shift` or a `Resample`, or a list of them that are applied in order. The keyword
            `inertial_parameters` takes one `Shift`, which
            [deforms bodies](../dynamics.md#inertial-parameters).

    Returns:
        The batched model, and its `in_axes`: a model with 0 in the batched fields and None in the
            others. This is the pair that the randomization functions of Brax and MuJoCo
            Playground return.

    Raises:
        ValueError: If a field or an element cannot be edited, if a range reaches values that are
            not physical, or if a variation would change nothing.

    Warns:
        MjxutilsWarning: If a variation of geoms' friction, `solref`, `solimp` or margin changes no
            contact, for example because the floor has a higher priority.

    Example:
        >>> def randomize(key):
        ...     return mxu.randomize_model(m, key, 8, dof_damping=mxu.Scale(0.5, 1.5))
        >>> models, in_axes = randomize(jax.random.key(0))
        >>> models.dof_damping.shape == (8, m.nv)
        True
        >>> in_axes.dof_damping, in_axes.body_mass
        (0, None)
    """
    check_count("n", n, least=1)

    def sample(key: jax.Array) -> dict[str, jax.Array]:
        return sample_model_fields(m, key, inertia_follows_mass=inertia_follows_mass, **variations)

    fields = jax.vmap(sample)(_key_per_model(key, n))
    in_axes = jax.tree.map(lambda _: None, m).tree_replace(dict.fromkeys(fields, 0))
    return m.tree_replace(fields), in_axes


def sample_model_fields(
    m: mjx.Model,
    key: jax.Array,
    *,
    inertia_follows_mass: bool = False,
    **variations: Variation | Sequence[Variation],
) -> dict[str, jax.Array]:
    """Draws one random model, and returns only the fields in which it differs from `m`.

    An environment can keep them in its state, step with `m.tree_replace(fields)`, and draw again
    at each reset. They are the fields that `randomize_model` gives a model with the same key.

    Args:
        m: An unbatched `mjx.Model`. Always pass the nominal model, or the variations compound.
        key: One random key.
        inertia_follows_mass: Whether each body's inertia is scaled by the same factor as its mass.
        **variations: As for `randomize_model`.

    Returns:
        The randomized fields and those that are derived from them, by their paths in the model.

    Raises:
        ValueError: In the same cases as `randomize_model`.

    Example:
        >>> fields = mxu.sample_model_fields(m, jax.random.key(0), gravity=mxu.Scale(0.9, 1.1))
        >>> list(fields), m.tree_replace(fields).opt.gravity.shape
        (['opt.gravity'], (3,))
    """
    warp.check_jax_or_warp_model(m)
    check_unbatched(m)
    key = _typed_key(key)
    check_shape("key", key.shape, ())
    deformation = variations.pop("inertial_parameters", None)
    samplers = _make_samplers(m, variations)
    fields: dict[str, jax.Array] = {}
    if deformation is not None:
        if varied_twice := samplers.keys() & INERTIAL_FIELDS:
            field = min(varied_twice)
            raise ValueError(f"inertial_parameters varies {field} too: give only one of the two")
        fields = sample_inertial_fields(m, _field_key(key, "inertial_parameters"), deformation)
        inertia_follows_mass = False  # it already does
    elif not any(samplers.values()):
        raise ValueError("nothing to randomize: give a field, such as body_mass=Scale(0.9, 1.1)")
    for field in sorted(samplers):
        # A servo's gain may already have changed along with its bias.
        values = fields.get(field, jnp.asarray(read_field(m, field)))
        field_key = _field_key(key, field)
        for i, sampler in enumerate(samplers[field]):
            values = sampler.randomize(jax.random.fold_in(field_key, i), values)
        fields[field] = normalize_field(m, field, values)
        fields |= _matching_servo_field(m, field, fields)
    fields |= _consistent_inertia(m, fields, inertia_follows_mass)
    return {mjx_private.field_path(m, x): y for x, y in with_derived_fields(m, fields).items()}


def _make_samplers(
    m: mjx.Model, variations: dict[str, Variation | Sequence[Variation]]
) -> dict[str, list[FieldSampler]]:
    """Resolves and checks the variations of each field."""
    samplers: dict[str, list[FieldSampler]] = {}
    for field, given in with_full_field_names(variations).items():
        if warp.is_warp(m) and field in warp.UNBATCHED_FIELDS:
            raise ValueError(f"on Warp all environments share {field}, so it cannot be randomized")
        field_variations = given if isinstance(given, Sequence) else [given]
        samplers[field] = [make_sampler(m, field, variation) for variation in field_variations]
    for field, field_samplers in samplers.items():
        check_extremes(m, field, field_samplers)
        if field in CONTACT_FIELDS:
            check_contact_variations(m, field, field_samplers)
    return samplers


def _field_key(key: jax.Array, field: str) -> jax.Array:
    """The key depends on the field's name, and so not on the other fields."""
    return jax.random.fold_in(key, np.uint32(zlib.crc32(field.encode())))


def _typed_key(key: jax.Array) -> jax.Array:
    is_typed = jnp.issubdtype(jnp.result_type(key), jax.dtypes.prng_key)
    return key if is_typed else jax.random.wrap_key_data(key)


def _key_per_model(key: jax.Array, n: int) -> jax.Array:
    """Returns `n` typed keys from one key or `n` keys, typed or raw."""
    key = _typed_key(key)
    if not key.shape:
        return jax.random.split(key, n)
    check_shape("key", key.shape, (n,))
    return key


def _consistent_inertia(
    m: mjx.Model, fields: dict[str, jax.Array], inertia_follows_mass: bool
) -> dict[str, jax.Array]:
    """Returns the `body_inertia` that goes with the randomized fields, if it has to change."""
    inertia = fields.get("body_inertia")
    if inertia is not None:
        inertia = _enforce_triangle_inequality(inertia)
    if inertia_follows_mass and "body_mass" in fields:
        has_mass = m.body_mass > 0
        ratio = jnp.where(has_mass, fields["body_mass"] / jnp.where(has_mass, m.body_mass, 1), 1)
        inertia = ratio[:, None] * (m.body_inertia if inertia is None else inertia)
    return {} if inertia is None else {"body_inertia": inertia}


def _enforce_triangle_inequality(inertia: jax.Array) -> jax.Array:
    """Corrects principal moments `(nbody, 3)` of which one exceeds the sum of the other two.

    Each principal moment is the sum of two second moments of mass, as in `Ixx = ∫y² dm + ∫z² dm`.
    The inequality holds exactly if no second moment is negative, so those are clipped at zero.
    """
    second_moments = 0.5 * inertia.sum(axis=1, keepdims=True) - inertia
    clipped = jnp.maximum(second_moments, 0)
    is_physical = (second_moments >= 0).all(axis=1, keepdims=True)
    return jnp.where(is_physical, inertia, clipped.sum(axis=1, keepdims=True) - clipped)


def _matching_servo_field(
    m: mjx.Model, field: str, fields: dict[str, jax.Array]
) -> dict[str, jax.Array]:
    """Returns the servo biases that go with new gains, or the gains that go with new biases."""
    if field not in ("actuator_gainprm", "actuator_biasprm"):
        return {}
    may_be_servo = is_one_of(m.actuator_biastype, mujoco.mjtBias.mjBIAS_AFFINE)
    may_be_servo &= is_one_of(m.actuator_gaintype, mujoco.mjtGain.mjGAIN_FIXED)
    if not may_be_servo.any():
        return {}

    # A position servo's bias is (0, -gain, -kv), and a velocity servo's is (0, 0, -gain).
    gain = m.actuator_gainprm[:, :1]
    bias = m.actuator_biasprm
    gain_column = jnp.where(bias[:, 1:2] == 0, 2, 1)
    is_gain_column = np.arange(bias.shape[1])[None, :] == gain_column
    mirrors_gain = may_be_servo[:, None] & is_gain_column & (bias == -gain) & (gain != 0)

    if field == "actuator_gainprm":
        new_gain = fields[field][:, :1]
        new_bias = jnp.where(mirrors_gain, -new_gain, fields.get("actuator_biasprm", bias))
        return {"actuator_biasprm": new_bias}
    is_servo = mirrors_gain.any(axis=1)
    gain_from_bias = -jnp.where(mirrors_gain, fields[field], 0).sum(axis=1)
    new_gain = jnp.where(is_servo, gain_from_bias, gain[:, 0])
    return {"actuator_gainprm": m.actuator_gainprm.at[:, 0].set(new_gain)}
