"""`in_chunks` changes no value and no derivative."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mjxutils._src.batching.chunks import in_chunks
from tests.oracles import assert_close


@pytest.mark.parametrize("batch", [3, 9])
def test_values_and_derivatives_with_shared_and_integer_inputs(batch):
    rng = np.random.default_rng(0)
    xs, shared = rng.normal(size=(batch, 3)), rng.normal(size=3)
    indices = rng.integers(3, size=batch)

    def results(call):
        def one(x, index, shared):
            return call(lambda: jnp.sin(x * shared) * shared[index])

        batched = jax.vmap(one, (0, 0, None))

        def total(shared):
            return batched(xs, indices, shared).sum()

        return jax.jit(
            lambda x: (batched(xs, indices, x), jax.grad(total)(x), jax.hessian(total)(x))
        )

    assert_close(results(lambda f: in_chunks(f, 4))(shared), results(lambda f: f())(shared))


def test_an_empty_batch():
    """It has no index, since JAX 0.8 crashes on the gradient of indexing in an empty batch."""

    def batched(shared):
        return jax.vmap(lambda x: in_chunks(lambda: jnp.sin(x * shared), 4))(np.zeros((0, 3)))

    assert jax.jit(batched)(np.ones(3)).shape == (0, 3)
    assert_close(jax.jit(jax.grad(lambda x: batched(x).sum()))(np.ones(3)), np.zeros(3))
