"""Writes inertial parameters into a model, and draws random ones that are physically valid."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.dynamics.inertial_parameters import (
    about_center,
    get_inertial_parameters,
    inertial_parameters_from_log_cholesky,
    inertial_parameters_to_log_cholesky,
)
from mjxutils._src.editing.edit_model import edit_model
from mjxutils._src.editing.sampling import FieldSampler, selected_columns
from mjxutils._src.editing.value_checks import check_unlocked
from mjxutils._src.editing.variations import Shift
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import matmul
from mjxutils._src.math.rotation_conversions import mat_to_quat
from mjxutils._src.model.inputs import read_array
from mjxutils._src.model.names import resolve_distinct
from mjxutils._src.model.tree import moving_bodies
from mjxutils._src.validation import check_model, check_physical
from mjxutils.types import Elements, Values

INERTIAL_FIELDS = ("body_mass", "body_ipos", "body_iquat", "body_inertia")

# By the bits of a float: the gap between equal principal moments, relative to the largest.
_GAPS = {32: 1e-4, 64: 2e-10}


def set_inertial_parameters(
    m: mjx.Model, parameters: Values, body: Elements | None = None
) -> mjx.Model:
    """Returns a model in which bodies have the given inertial parameters, as `edit_model` would.

    MuJoCo stores principal moments and axes, which have no derivative where two moments are equal.
    So equal moments are moved apart by 2e-10 of their size in float64, and by 1e-4 in float32.
    The derivatives of the dynamics then keep five digits there, or two in float32. A body without
    mass has no center and no inertia, and only its mass has a derivative.

    Args:
        m: An unbatched `mjx.Model`.
        parameters: Ten for each body, in the order of `get_inertial_parameters`.
        body: A name or an id, or a sequence of them. By default all bodies, `(nbody, 10)`, of which
            the world's row is ignored.

    Returns:
        The model with new `body_mass`, `body_ipos`, `body_iquat` and `body_inertia`, and the fields
        that are derived from them.

    Raises:
        ValueError: If concrete parameters are not those of a real body, or a body is
            ["simple"](../editing.md), so that `make_editable` has to unlock it first.

    Example:
        >>> heavier = 2 * mxu.get_inertial_parameters(m)[1]
        >>> edited = jax.jit(lambda x: mxu.set_inertial_parameters(m, x, "torso"))(heavier)
        >>> round(float(edited.body_mass[1] / m.body_mass[1]), 3)
        2.0
    """
    check_model(m)
    ids = np.arange(m.nbody) if body is None else resolve_distinct(m, "body", body)
    table = read_array("parameters", parameters, (*ids.shape, 10), m.body_mass.dtype)
    check_physical(parameters)
    fields = _to_fields(table.reshape(-1, 10))
    rows = {int(i): row for row, i in enumerate(ids.ravel()) if i or body is not None}
    changes = {name: {i: values[row] for i, row in rows.items()} for name, values in fields.items()}
    return edit_model(m, **changes)


def _to_fields(parameters: jax.Array) -> dict[str, jax.Array]:
    mass, center, (xx, yy, zz, xy, xz, yz) = about_center(parameters)
    tensors = vectors.stack((xx, xy, xz, xy, yy, yz, xz, yz, zz)).reshape(-1, 3, 3)

    # A moment that is lost in the parameters' rounding, as a point's is, is raised to that level.
    moments, axes = jnp.linalg.eigh(jax.lax.stop_gradient(tensors))
    precision = jnp.finfo(mass.dtype)
    about_origin = jax.lax.stop_gradient(jnp.abs(parameters[:, 4:]).max(axis=1))
    least = jnp.maximum(precision.eps * about_origin, mujoco.mjMINVAL)
    small, middle, large = (jnp.maximum(x, least) for x in vectors.split(moments))
    # Gaps of at most half the smallest moment keep the triangle inequality.
    gap = jnp.clip(small / 2, 8 * precision.eps * large, _GAPS[precision.bits] * large)
    middle = jnp.maximum(middle, small + gap)
    added = vectors.stack((small, middle, jnp.maximum(large, middle + gap))) - moments
    moments, axes = jnp.linalg.eigh(tensors + matmul(axes * added[:, None], axes.mT))

    z, y = vectors.split(axes[..., 0]), vectors.split(axes[..., 1])
    quats = mat_to_quat(jnp.stack([vectors.stack(x) for x in (vectors.cross(y, z), y, z)], axis=-1))
    moments = jnp.where(mass[:, None] > 0, moments[:, ::-1], 0)
    return dict(zip(INERTIAL_FIELDS, (mass, vectors.stack(center), quats, moments), strict=True))


def sample_inertial_fields(m: mjx.Model, key: jax.Array, shift: object) -> dict[str, jax.Array]:
    """Deforms bodies by random log-Cholesky coordinates, in units of each body's own size."""
    if not isinstance(shift, Shift):
        raise TypeError(f"inertial_parameters needs a Shift, not {shift!r}")
    ids = moving_bodies(m) if shift.names is None else resolve_distinct(m, "body", shift.names)
    ids = ids.ravel()
    for field in INERTIAL_FIELDS:
        check_unlocked(m, field, np.isin(np.arange(m.nbody), ids))
    columns = selected_columns("inertial_parameters", shift, 10)
    sampler = FieldSampler(shift, np.arange(len(ids)), columns, (len(ids), 10))
    nominal = inertial_parameters_to_log_cholesky(get_inertial_parameters(m)[ids])
    drawn = _compose(nominal, sampler.randomize(key, jnp.zeros_like(nominal)))
    fields = _to_fields(inertial_parameters_from_log_cholesky(drawn))
    return {name: jnp.asarray(getattr(m, name)).at[ids].set(x) for name, x in fields.items()}


def _compose(outer: jax.Array, inner: jax.Array) -> jax.Array:
    """Returns the coordinates of the product of two triangular factors."""

    def factor(coordinates: jax.Array) -> jax.Array:
        _, d1, d2, d3, s12, s23, s13, t1, t2, t3 = vectors.split(coordinates)
        x, y, z = jnp.exp(d1), jnp.exp(d2), jnp.exp(d3)
        zero = jnp.zeros_like(x)
        rows = x, s12, s13, t1, zero, y, s23, t2, zero, zero, z, t3, zero, zero, zero, zero + 1
        return vectors.stack(rows).reshape(-1, 4, 4)

    product = matmul(factor(outer), factor(inner))
    return jnp.hstack([(outer + inner)[:, :4], product[:, [0, 1, 0, 0, 1, 2], [1, 2, 2, 3, 3, 3]]])
