"""The impedance and reference acceleration of constraints, with finite derivatives in every row.

This is MuJoCo's soft constraint model (Todorov, 2014). MJX evaluates both halves of the impedance
curve and both formats of `solref` in every row. Far from a contact, or in an inactive equality,
the unused branch is NaN, and reverse mode lets that into the gradient. Here every unused branch
gets a harmless input.
"""

import jax
import jax.numpy as jnp
import mujoco
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.model.element_types import is_disabled


def make_constraint(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Replaces `mjx.make_constraint`."""
    rows = mjx_private.constraint_rows(m, d)
    if rows is None:
        return d
    dmin, dmax, width, midpoint, power = rows.solimp.T
    dmin = jnp.clip(dmin, mujoco.mjMINIMP, mujoco.mjMAXIMP)
    dmax = jnp.clip(dmax, mujoco.mjMINIMP, mujoco.mjMAXIMP)
    midpoint = jnp.clip(midpoint, mujoco.mjMINIMP, mujoco.mjMAXIMP)
    width = jnp.maximum(width, mujoco.mjMINVAL)

    fraction = _impedance_curve(rows.squared_violation, width, midpoint, power)
    impedance = jnp.where(dmin > dmax, dmax, dmin + fraction * (dmax - dmin))
    stiffness, damping = _stiffness_and_damping(m, rows.solref, dmax)
    regularizer = jnp.maximum(rows.invweight * (1 - impedance) / impedance, mujoco.mjMINVAL)
    return mjx_private.with_fields(
        d,
        efc_J=rows.jacobian,
        efc_D=1 / regularizer,
        efc_aref=-damping * (rows.jacobian @ d.qvel) - stiffness * impedance * rows.pos,
        efc_pos=rows.pos + rows.margin,
        efc_margin=rows.margin,
        efc_frictionloss=rows.frictionloss,
    )


def _impedance_curve(
    squared_violation: jax.Array, width: jax.Array, midpoint: jax.Array, power: jax.Array
) -> jax.Array:
    """Returns the sigmoid of `solimp`, which rises from 0 at no violation to 1 at `width`.

    It takes the square of the violation, because that is smooth at zero and a norm is not.
    """
    power = jnp.where(power < 1, 1, power)
    is_zero = squared_violation == 0
    is_beyond = squared_violation >= width * width
    is_between = ~(is_zero | is_beyond)
    width = jnp.where(is_beyond, 1, width)
    x = jnp.where(is_between, jnp.sqrt(jnp.where(is_between, squared_violation, 1)) / width, 0.5)

    # The curve is two power functions, which start from its ends and meet at the midpoint.
    is_lower_half = x < midpoint
    half_width = jnp.where(is_lower_half, midpoint, 1 - midpoint)
    from_end = half_width * (jnp.where(is_lower_half, x, 1 - x) / half_width) ** power
    between = jnp.where(is_lower_half, from_end, 1 - from_end)

    # This is zero where it is used, but has the second derivative of the default power of 2.
    parabola = squared_violation / jnp.square(jnp.maximum(width, 1e-9)) / midpoint
    at_zero = jnp.where(power == 2, parabola, 0)
    return jnp.where(is_between, between, jnp.where(is_beyond, 1, at_zero))


def _stiffness_and_damping(
    m: mjx.Model, solref: jax.Array, dmax: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Reads `solref`: `(timeconst, dampratio)`, or in its direct format `-(stiffness, damping)`."""
    first, second = solref.T
    is_stiffness_direct = first <= 0
    is_damping_direct = second <= 0
    is_direct = is_stiffness_direct & is_damping_direct

    timeconst = first if is_disabled(m, "refsafe") else jnp.maximum(first, 2 * m.opt.timestep)
    timeconst = jnp.where(is_direct, 1, timeconst)
    dampratio = jnp.where(is_direct, 1, second)
    stiffness = jnp.where(is_stiffness_direct, -first, 1 / jnp.square(timeconst * dampratio))
    damping = jnp.where(is_damping_direct, -second, 2 / timeconst)
    return stiffness / (dmax * dmax), damping / dmax
