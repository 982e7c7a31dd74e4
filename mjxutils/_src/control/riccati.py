"""The backward pass of iLQR: a Riccati recursion with limits on the controls.

It follows Tassa, Mansard and Todorov (2014). Products need full precision, which the caller sets.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np

from mjxutils._src.compat.shard_map import scan, while_loop

_MAX_QP_ITERATIONS = 20
_QP_STEP_SIZES = 0.5 ** np.arange(12)


class Quadratic(NamedTuple):
    """A cost to second order."""

    gradient: jax.Array
    hessian: jax.Array


class Stage(NamedTuple):
    """One control step, about the present trajectory. Its variables are `[dx, du]`.

    Attributes:
        dynamics: `[A, B]`.
        cost: The running cost.
        low: The least `du` that the limits allow.
        high: The greatest.
    """

    dynamics: jax.Array
    cost: Quadratic
    low: jax.Array
    high: jax.Array


class Policy(NamedTuple):
    """`du = feedforward + gains @ dx` at each control step.

    Attributes:
        feedforward: `(steps, nu)`.
        gains: `(steps, nu, nx)`.
        saving: By how much the cost should fall. It is NaN if the problem was not convex.
    """

    feedforward: jax.Array
    gains: jax.Array
    saving: jax.Array


def backward_pass(stages: Stage, final: Quadratic, regularization: jax.Array) -> Policy:
    """Returns the policy that is optimal for the stages, with a penalty on `du`."""
    nx = len(final.gradient)

    def step_back(value: Quadratic, stage: Stage) -> tuple[Quadratic, Policy]:
        gradient = stage.cost.gradient + value.gradient @ stage.dynamics
        hessian = stage.cost.hessian + stage.dynamics.T @ value.hessian @ stage.dynamics
        qx, qu = gradient[:nx], gradient[nx:]
        qxx, qux, quu = hessian[:nx, :nx], hessian[nx:, :nx], hessian[nx:, nx:]
        damped = quu + regularization * jnp.eye(len(qu), dtype=qu.dtype)

        step, is_free = solve_box_qp(Quadratic(qu, damped), stage.low, stage.high)
        gains = -_solve_free(damped, is_free, qux)
        remainder = qu + quu @ step
        earlier = qxx + gains.T @ (quu @ gains + qux) + qux.T @ gains
        value = Quadratic(qx + remainder @ gains + step @ qux, (earlier + earlier.T) / 2)
        return value, Policy(step, gains, -step @ (qu + remainder) / 2)

    _, (feedforward, gains, savings) = scan(step_back, final, stages, reverse=True)
    is_finite = jnp.isfinite(gains).all()
    return Policy(feedforward, gains, jnp.where(is_finite, savings.sum(), jnp.nan))


def solve_box_qp(cost: Quadratic, low: jax.Array, high: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Minimizes a quadratic within bounds, by the projected Newton method (Bertsekas, 1982).

    Returns:
        The minimum, and a mask of its entries that no bound holds.
    """
    sizes = _QP_STEP_SIZES[:, None].astype(low.dtype)

    def free_at(x: jax.Array) -> tuple[jax.Array, jax.Array]:
        gradient = cost.gradient + cost.hessian @ x
        is_off_low = (x > low) | (gradient <= 0)
        is_off_high = (x < high) | (gradient >= 0)
        return is_off_low & is_off_high & (low < high), gradient

    def iterate(state: tuple) -> tuple:
        x, _, count = state
        is_free, gradient = free_at(x)
        newton = x - _solve_free(cost.hessian, is_free, gradient[:, None])[:, 0]
        tried = jnp.clip(x[None] + sizes * (newton - x)[None], low[None], high[None])
        moves = tried - x[None]
        best = tried[
            jnp.argmin(jnp.sum(moves * (gradient[None] + moves @ cost.hessian / 2), axis=1))
        ]
        is_inside = ((low <= newton) & (newton <= high)).all()
        x = jnp.where(is_inside, newton, best)
        is_done = (is_inside & (free_at(x)[0] == is_free).all()) | jnp.isnan(newton).any()
        return x, is_done, count + 1

    x, *_ = while_loop(
        lambda state: ~state[1] & (state[2] < _MAX_QP_ITERATIONS),
        iterate,
        (jnp.clip(0, low, high), jnp.array(False), jnp.int32(0)),
    )
    return x, free_at(x)[0]


def _solve_free(hessian: jax.Array, is_free: jax.Array, columns: jax.Array) -> jax.Array:
    """Solves for the free entries, with zero for the others. Without convexity, it gives NaN."""
    identity = jnp.eye(len(hessian), dtype=hessian.dtype)
    factor = jnp.linalg.cholesky(jnp.where(is_free[:, None] & is_free[None], hessian, identity))
    return jax.scipy.linalg.cho_solve((factor, True), jnp.where(is_free[:, None], columns, 0))
