"""Derivative rules that JAX must not forget inside a scan."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mjxutils._src.math.arrays import with_derivative_of
from tests.oracles import assert_close

MODES = jax.jacfwd, jax.jacrev


@pytest.mark.parametrize(("outer", "inner"), list(itertools.product(MODES, MODES)))
def test_second_order_through_a_scan(outer, inner):
    def square(x, _):
        return with_derivative_of(jax.lax.stop_gradient(x * x), x * x), None

    def eighth_power(x):
        return jax.lax.scan(square, x, length=3)[0]

    x = np.array([0.5, 1.5])
    assert_close(jax.jit(jax.vmap(outer(inner(eighth_power))))(jnp.array(x)), 56 * x**6)
