"""`batch_last` changes no result, under any transformation. `jax.vmap` alone is the oracle."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mjxutils._src.batching import chunks
from mjxutils._src.batching.batch_last import batch_last
from mjxutils._src.math.arrays import with_derivative_of
from tests.oracles import assert_close

rng = np.random.default_rng(0)
ROWS = np.array([4, 0, 4])
TABLE = rng.normal(size=(29, 3))


def count_down(x):
    """Takes another number of iterations in each environment."""
    return jax.lax.while_loop(lambda s: s[0].sum() > 1, lambda s: (s[0] / 2, s[1] + 1), (x * x, 0))


# Between them they use every rule, and some primitives that have none. `x` is (29, 3), `y` is (3,).
PROGRAMS = {
    "arithmetic": lambda x, y: jnp.where(x > 0, jnp.sin(x) * y, jax.lax.clamp(-0.5, x, 0.5)),
    "rearranging": lambda x, y: jnp.tile(jnp.vstack([x[::-2], y]).T.reshape(-1, 2), (2, 3)),
    "stacking": lambda x, y: jnp.stack([*jnp.unstack(x, axis=1), jnp.full(29, y[1])], axis=1),
    "sums": lambda x, y: (x.sum(), (x * y).sum(axis=0), x[:0].sum(), x.max(axis=1), y.argmin()),
    "products": lambda x, y: (x @ y, x.T @ x, TABLE.T @ x, x.T @ TABLE, jnp.outer(y, y) @ TABLE.T),
    "contractions": lambda x, y: (jnp.einsum("ij,ij->j", x, x * y), jnp.tensordot(x, x, 2)),
    "gathers": lambda x, y: (x[ROWS], x[:, [2, 0]], x[y.argmax()], jnp.sort(x * y, axis=0)),
    "scatters": lambda x, y: (x.at[ROWS].add(y), x.at[y.argmax()].set(1.0)),
    "loops": lambda x, y: (count_down(y), jax.lax.scan(lambda c, r: (c * r, c), y, x)),
    "branches": lambda x, y: jax.lax.cond(y[0] > 0, jnp.cos, jnp.negative, x),
    "linear algebra": lambda x, y: jnp.linalg.solve(x.T @ x, y),
    "unchanged and constant": lambda x, y: (x, y, 2 * y, 1.5, jnp.ones(2)),
}


def everything(x, y):
    return {name: program(x, y) for name, program in PROGRAMS.items()}


def smooth(x, y):
    """One number that depends on both inputs, and one that depends on `y` alone."""
    names = ("arithmetic", "rearranging", "products", "gathers", "scatters", "linear algebra")
    parts = jax.tree.leaves([PROGRAMS[name](x, y) for name in names])
    return sum(jnp.sin(part).sum() for part in parts), jnp.prod(y)


def with_batch_last(function):
    return lambda *args: batch_last(lambda: function(*args))


def assert_same(transform, function, *shapes):
    args = [rng.normal(size=shape) for shape in shapes]
    ours, theirs = (jax.jit(transform(f))(*args) for f in (with_batch_last(function), function))
    assert_close(ours, theirs)


@pytest.mark.parametrize(
    ("in_axes", "shapes"),
    [
        ((0, 0), [(5, 29, 3), (5, 3)]),
        ((1, None), [(29, 5, 3), (3,)]),
        ((None, 0), [(29, 3), (5, 3)]),
    ],
)
def test_every_rule(in_axes, shapes):
    assert_same(lambda f: jax.vmap(f, in_axes), everything, *shapes)


def test_nested_batches():
    def nested(f):
        return jax.vmap(jax.vmap(f, (0, None)), (None, 0))

    assert_same(nested, everything, (2, 29, 3), (4, 3))


def total(f):
    return lambda *args: sum(x.sum() for x in f(*args))


def shared_y(f):
    return jax.vmap(f, (0, None), (0, None))


DERIVATIVES = {
    "gradient of each": lambda f: jax.vmap(jax.grad(total(f), (0, 1)), (0, None)),
    "gradient of the batch, with a shared output": lambda f: jax.grad(total(shared_y(f)), (0, 1)),
    "forward mode of the batch": lambda f: jax.jacfwd(shared_y(f), 1),
    "reverse over reverse": lambda f: jax.jacrev(jax.grad(total(shared_y(f)), 1), 1),
}


@pytest.mark.parametrize("transform", DERIVATIVES.values(), ids=DERIVATIVES)
def test_derivatives(transform):
    assert_same(transform, smooth, (2, 29, 3), (3,))


@pytest.mark.parametrize("size", [0, 1, 128, 4099])
def test_batches_that_are_padded_or_cut_into_chunks(size):
    is_rearranged = chunks.plan_chunks(size, 1) != (1, size)
    assert is_rearranged == (size > 1)
    assert_same(jax.vmap, lambda y: (count_down(y), y @ y), (size, 3))


def test_unread_outputs_are_not_computed():
    def first_only(y):
        return batch_last(lambda: (jnp.sin(y), jnp.tanh(y)))[0].sum()

    text = jax.jit(jax.vmap(jax.grad(first_only))).lower(np.ones((4, 3))).as_text()
    assert "cosine" in text
    assert "tanh" not in text


def test_the_batch_is_last():
    text = jax.jit(jax.vmap(with_batch_last(jnp.sin))).lower(np.ones((5, 3))).as_text()
    assert re.search(r"sine %\d+ : tensor<3x5xf64>", text)


def test_products_whose_axes_are_equally_long():
    """Shapes then cannot show that two axes were mixed up. A sum of 16 goes in stages of 2."""

    def products(x, y):
        specs = ("grc,gr->gc", "grc,cr->gc", "grc,gr->cg", "grc,cr->cg")
        return [jnp.einsum(spec, x, y) for spec in specs], jnp.einsum("grc,crg->gc", x, x)

    assert_same(jax.vmap, products, (2, 2, 16, 2), (2, 2, 16))


def test_a_batch_that_only_a_derivative_rule_reads():
    def surrogate(x, y):
        return (with_derivative_of(y, x * y),)

    assert_same(lambda f: jax.grad(total(jax.vmap(f, (0, None))), 1), surrogate, (4, 3), (3,))
