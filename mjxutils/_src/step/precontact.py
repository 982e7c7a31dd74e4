"""A surrogate derivative between geoms that are near each other but do not touch.

The true derivative is zero there, so an optimizer never finds an object that it does not already
touch. The surrogate is the derivative of a weak, critically damped spring along the line between
the geoms, which is at rest at their present distance. So it exerts no force and changes no value.
Paulus et al. (2025) take the derivative of a wide, soft contact to the same end.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.math.arrays import stop_gradient, with_derivative_of
from mjxutils._src.model.element_types import is_shape, shape_name
from mjxutils._src.model.names import describe, resolve_one
from mjxutils._src.step.collision import candidate_pairs
from mjxutils._src.step.constraints.contacts import contact_jacobian, inverse_masses
from mjxutils.types import Precontact

# The spring's time constant in seconds. It is integrated explicitly, so it also lasts some steps.
_TIME_CONSTANT = 0.1
_MIN_STEPS = 10


class NearPair(NamedTuple):
    """Two geoms, the distance within which they get the surrogate, and their contact slots."""

    geoms: np.ndarray
    distance: jax.Array | float
    slots: np.ndarray


def read_precontact(m: mjx.Model, precontact: Precontact | None) -> list[NearPair]:
    """Finds the slots of each pair. Raises for a pair on which the surrogate would do nothing."""
    if precontact is None:
        return []
    candidates = [np.sort(pairs, axis=1) for pairs in candidate_pairs(m)]
    near_pairs = []
    for names, distance in precontact.items():
        geoms = np.sort([resolve_one(m, "geom", name) for name in names])
        pair = " and ".join(describe(m, "geom", geom) for geom in geoms)
        slots = np.flatnonzero([(pairs == geoms).all(axis=1).any() for pairs in candidates])
        if not slots.size:
            raise ValueError(
                f"precontact names {pair}, which never collide. Check their contype and "
                "conaffinity, or add a <pair>"
            )
        types = m.geom_type[geoms]
        is_exact_on_box = (
            is_shape(types, "box").any() and is_shape(types, "plane sphere capsule").any()
        )
        if is_shape(types, "box mesh hfield").any() and not is_exact_on_box:
            raise ValueError(
                f"precontact names {pair}, but a {' and a '.join(map(shape_name, types))} have no "
                "distance until they touch. Against a box, use a sphere or a capsule"
            )
        near_pairs.append(NearPair(geoms, distance, slots))
    return near_pairs


def with_precontact(
    m: mjx.Model, d: mjx.Data, force: jax.Array, near_pairs: list[NearPair]
) -> jax.Array:
    """Returns a joint force as it is, and adds the derivatives of the springs to its own."""
    if not near_pairs:
        return force
    return with_derivative_of(force, sum((_spring_force(m, d, x) for x in near_pairs), force))


def _spring_force(m: mjx.Model, d: mjx.Data, near: NearPair) -> jax.Array:
    """Returns a force that is zero, and whose derivative fades to zero at `near.distance`."""
    contact = jax.tree.map(lambda x: x[near.slots], mjx_private.field(d, "contact"))
    gap = contact.dist - contact.includemargin
    is_this_pair = (jnp.sort(contact.geom, axis=1) == near.geoms[None]).all(axis=1)
    is_near = is_this_pair & (gap >= 0) & (contact.dist < near.distance)
    fade = jnp.where(is_near, jnp.square(1 - contact.dist / near.distance), 0)

    pairs = [near.geoms[None]] * len(gap)
    normals = contact.frame[:, :1]
    jacobian = contact_jacobian(m, d, pairs, contact.geom, contact.pos, normals, is_near[:, None])
    mass = 1 / jnp.maximum(inverse_masses(m, contact.geom), jnp.finfo(gap.dtype).eps)
    rate = 1 / jnp.maximum(_TIME_CONSTANT, _MIN_STEPS * m.opt.timestep)
    jacobian, weight, rate = stop_gradient((jacobian, fade * mass, rate))

    pull = rate * (rate * gap + 2 * jacobian.times(d.qvel))
    return jacobian.transpose_times(weight * (stop_gradient(pull) - pull))
