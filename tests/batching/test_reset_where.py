"""`reset_where` takes each array of a state from the right side."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mjxutils as mxu


def test_data_and_keys_in_a_batch_and_under_vmap(zoo):
    def state(seed):
        return zoo.d.replace(qvel=seed * zoo.d.qvel), jax.random.key(seed), {"steps": seed}

    done = np.array([False, True, False])
    old = jax.vmap(state)(jnp.arange(1, 4))
    fresh = jax.vmap(state)(jnp.arange(7, 10))
    results = {
        (1, 8, 3): [mxu.reset_where(done, fresh, old), jax.vmap(mxu.reset_where)(done, fresh, old)],
        (1, 5, 3): [mxu.reset_where(done, state(5), old)],
    }
    for seeds, states in results.items():
        expected = jax.vmap(state)(jnp.array(seeds))
        for result in states:
            assert jax.tree.all(jax.tree.map(lambda a, b: (a == b).all(), result, expected))


def test_a_state_without_the_batch_axis_is_named():
    with pytest.raises(ValueError, match=r"state\['x'\] has shape \(5,\).*jax.vmap"):
        mxu.reset_where([True, False], {"x": np.zeros(5)}, {"x": np.ones(5)})
