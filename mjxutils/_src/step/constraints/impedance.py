"""The impedance and reference acceleration of constraints, with finite derivatives in every row.

`solimp` and `solref` each have branches of which a row uses one. An unused branch that is NaN would
reach the gradient in reverse mode, so every unused branch gets a harmless input.
"""

import jax
import jax.numpy as jnp
import mujoco
from mujoco import mjx

from mjxutils._src.math.arrays import materialize
from mjxutils._src.model.element_types import is_disabled
from mjxutils._src.step.constraints.jacobians import Jacobian
from mjxutils._src.step.constraints.rows import Law, Rows


def soft_rows(
    m: mjx.Model,
    qvel: jax.Array,
    jacobian: Jacobian,
    law: Law,
    *,
    pos: jax.Array,
    invweight: jax.Array,
    solref: jax.Array,
    solimp: jax.Array,
    is_active: jax.Array | bool = True,
    margin: jax.Array | float = 0.0,
    violation: jax.Array | None = None,
    softness: jax.Array | float = 1.0,
) -> Rows:
    """Makes the rows of `n` constraints, each of which has `k` rows that share one impedance.

    Arrays may have 1 in place of `k`.

    Args:
        m: The model.
        qvel: The joint velocities.
        jacobian: The Jacobian of the `n k` rows, which is zero in those that are not active.
        law: Which forces they can exert.
        pos: Their positions less their margins, `(n, k)`.
        invweight: Estimates of their inverse inertias, `(n, k)`.
        solref: The parameters of their reference accelerations, `(n, k, 2)`.
        solimp: The parameters of the impedances, `(n, 5)`.
        is_active: Whether each constraint acts, `(n, 1)`.
        margin: The distance within which it does, `(n, 1)`.
        violation: The vectors, `(n, j)`, on whose lengths the impedances depend. By default, `pos`.
        softness: Factors of the regularizers, `(n, k)`. They apply after its lower bound, since an
            elliptic cone relies on their ratios.
    """
    velocity = jacobian.times(qvel).reshape(len(pos), -1)
    squared_violation = jnp.square(pos if violation is None else violation).sum(axis=1)
    impedance, dmax = _impedance(solimp, squared_violation)
    impedance = materialize(impedance)[:, None]
    stiffness, damping = _stiffness_and_damping(m, solref, dmax[:, None])
    weight = 1 / (softness * jnp.maximum(invweight * (1 - impedance) / impedance, mujoco.mjMINVAL))
    pos = jnp.where(is_active, pos, 0)
    aref = -damping * velocity - stiffness * impedance * pos

    def by_row(values: jax.Array | float) -> jax.Array:
        return jnp.broadcast_to(jnp.asarray(values, velocity.dtype), velocity.shape).ravel()

    weight, aref = materialize(by_row(weight)), materialize(by_row(aref))
    return Rows(jacobian, law, weight, aref, by_row(pos), by_row(margin))


def _impedance(solimp: jax.Array, squared_violation: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Returns the impedance, and its value for a large violation."""
    dmin, dmax, width, midpoint, power = solimp.T
    dmin = jnp.clip(dmin, mujoco.mjMINIMP, mujoco.mjMAXIMP)
    dmax = jnp.clip(dmax, mujoco.mjMINIMP, mujoco.mjMAXIMP)
    midpoint = jnp.clip(midpoint, mujoco.mjMINIMP, mujoco.mjMAXIMP)
    is_flat = width <= mujoco.mjMINVAL
    fraction = _impedance_curve(squared_violation, jnp.where(is_flat, 1, width), midpoint, power)
    return dmin + jnp.where(is_flat, 0.5, fraction) * (dmax - dmin), dmax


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
    base = jnp.where(is_lower_half, x, 1 - x) / half_width
    from_end = half_width * jnp.exp(power * jnp.log(base))  # XLA does not vectorize a power.
    between = jnp.where(is_lower_half, from_end, 1 - from_end)

    # This is zero where it is used, but has the second derivative of the default power of 2.
    parabola = squared_violation / jnp.square(jnp.maximum(width, 1e-9)) / midpoint
    at_zero = jnp.where(power == 2, parabola, 0)
    return jnp.where(is_between, between, jnp.where(is_beyond, 1, at_zero))


def _stiffness_and_damping(
    m: mjx.Model, solref: jax.Array, dmax: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Reads `solref`: `(timeconst, dampratio)`, or in its direct format `-(stiffness, damping)`."""
    first, second = solref[..., 0], solref[..., 1]
    is_stiffness_direct = first <= 0
    is_damping_direct = second <= 0
    is_direct = is_stiffness_direct & is_damping_direct

    timeconst = first if is_disabled(m, "refsafe") else jnp.maximum(first, 2 * m.opt.timestep)
    timeconst = jnp.where(is_direct, 1, timeconst)
    dampratio = jnp.where(is_direct, 1, second)
    stiffness = jnp.where(is_stiffness_direct, -first, 1 / jnp.square(timeconst * dampratio))
    damping = jnp.where(is_damping_direct, -second, 2 / timeconst)
    return stiffness / (dmax * dmax), damping / dmax
