"""The softness of MJX's constraint rows, with derivatives that are finite in every row.

MJX evaluates both halves of the impedance curve and both formats of `solref` everywhere. Far from
a contact, or in an inactive equality, the unused one is NaN, and reverse mode lets that through.
"""

import jax
import jax.numpy as jnp
import mujoco
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.model.element_types import is_disabled


def make_constraint(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """`mjx.make_constraint`."""
    rows = mjx_private.constraint_rows(m, d)
    if rows is None:
        return d
    least, most, width, middle, power = rows.solimp.T
    least, most, middle = (
        jnp.clip(x, mujoco.mjMINIMP, mujoco.mjMAXIMP) for x in (least, most, middle)
    )
    rise = _sigmoid(rows.squared_gap, jnp.maximum(width, mujoco.mjMINVAL), middle, power)
    impedance = jnp.where(least > most, most, least + rise * (most - least))
    stiffness, damping = _spring(m, rows.solref, most)
    softness = jnp.maximum(rows.invweight * (1 - impedance) / impedance, mujoco.mjMINVAL)
    return mjx_private.with_fields(
        d,
        efc_J=rows.jacobian,
        efc_D=1 / softness,
        efc_aref=-damping * (rows.jacobian @ d.qvel) - stiffness * impedance * rows.pos,
        efc_pos=rows.pos + rows.margin,
        efc_margin=rows.margin,
        efc_frictionloss=rows.frictionloss,
    )


def _sigmoid(
    squared: jax.Array, width: jax.Array, middle: jax.Array, power: jax.Array
) -> jax.Array:
    """From 0 at no gap to 1 at `width`. It takes the gap's square, which is smooth at zero."""
    power = jnp.where(power < 1, 1, power)
    is_zero, is_beyond = squared == 0, squared >= width * width
    is_between = ~(is_zero | is_beyond)
    width = jnp.where(is_beyond, 1, width)
    x = jnp.where(is_between, jnp.sqrt(jnp.where(is_between, squared, 1)) / width, 0.5)

    is_low = x < middle
    knee = jnp.where(is_low, middle, 1 - middle)
    curve = knee * (jnp.where(is_low, x, 1 - x) / knee) ** power
    parabola = jnp.where(power == 2, squared / jnp.square(jnp.maximum(width, 1e-9)) / middle, 0)
    return jnp.where(
        is_between, jnp.where(is_low, curve, 1 - curve), jnp.where(is_beyond, 1, parabola)
    )


def _spring(m: mjx.Model, solref: jax.Array, most: jax.Array) -> tuple[jax.Array, jax.Array]:
    first, second = solref.T
    time = first if is_disabled(m, "refsafe") else jnp.maximum(first, 2 * m.opt.timestep)
    is_direct = solref.T <= 0
    time, ratio = jnp.where(is_direct.all(axis=0), 1, jnp.stack([time, second]))
    stiffness = jnp.where(is_direct[0], -first, 1 / jnp.square(time * ratio)) / (most * most)
    return stiffness, jnp.where(is_direct[1], -second, 2 / time) / most
