"""Finds the nearest points of convex cores, whether they are apart or overlap. No derivatives.

GJK settles the pairs that are apart. The others are gathered, and EPA finds the way to part them.
GJK then runs on the parted cores, which gives the nearest points and refines the direction.
Under `vmap` the pairs of all environments are pooled, so EPA costs only as much as overlaps occur.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.collision import epa, gjk
from mjxutils._src.collision.gjk import ConvexPairs, Hulls, Simplex
from mjxutils._src.compat.shard_map import while_loop
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.search import rows
from mjxutils._src.math.vectors import Vec

T = TypeVar("T")

# How many pairs a CPU takes at once. A loop runs as long as its slowest pair needs.
_GJK_CHUNK = 1024
_EPA_CHUNK = 64

# How far overlapping cores are parted, relative to their size.
_PARTED_GAP = 0.02
# By the bits of a float, how often at most the direction is refined.
_MAX_REFINEMENTS = {32: 6, 64: 100}
# Where the overlap is about the same all around, each refinement turns the direction only a little.
# So these multiples of that turn are tried too.
_STRIDES = (0, 2, 8, 32, 128, 512)


def search(pairs: ConvexPairs, hulls: Hulls) -> Simplex:
    """Returns each pair's nearest points. The distance is signed."""
    shape = jnp.shape(pairs.pos[0])
    return _pooled(jax.tree.map(lambda x: jnp.broadcast_to(x, shape), pairs), hulls)


@jax.custom_batching.custom_vmap
def _pooled(pairs: ConvexPairs, hulls: Hulls) -> Simplex:
    return _search(pairs, hulls)


@_pooled.def_vmap
def _pool(size: int, is_batched: list, pairs: ConvexPairs, hulls: Hulls) -> tuple[Simplex, Simplex]:
    """Puts each pair's environments side by side, since they need about as many iterations."""

    def merge(x: jax.Array, has_axis: bool) -> jax.Array:
        return x.T.ravel() if has_axis else jnp.repeat(x, size)

    found = _pooled(jax.tree.map(merge, pairs, is_batched[0]), hulls)
    return jax.tree.map(lambda x: x.reshape(-1, size).T, found), jax.tree.map(lambda _: True, found)


@jax.jit  # so that calls outside jit do not compile the loops again
def _search(pairs: ConvexPairs, hulls: Hulls) -> Simplex:
    def apart(pairs: ConvexPairs) -> Simplex:
        return gjk.nearest_simplex(pairs, hulls, vectors.normalize(pairs.pos))

    found = _map_chunks(apart, pairs, _GJK_CHUNK)
    # Between cores that almost touch, GJK's normal is mostly rounding error.
    overlaps = found.distance <= jnp.finfo(found.distance.dtype).eps ** 0.5 * pairs.size
    return _update_marked(lambda x, y: _overlapping(x, hulls, y.normal), pairs, found, overlaps)


class _Refinement(NamedTuple):
    guess: Vec  # the direction in which the cores were parted
    simplex: Simplex
    is_active: jax.Array
    rounds: jax.Array


def _overlapping(pairs: ConvexPairs, hulls: Hulls, guess: Vec) -> Simplex:
    precision = jnp.finfo(guess[0].dtype)
    gap = _PARTED_GAP * pairs.size

    def refine(state: _Refinement) -> _Refinement:
        guess, depth = _least_overlap_ahead(pairs, hulls, state.guess, state.simplex.normal)
        shift = vectors.scale(depth + gap, guess)
        parted = pairs._replace(pos=vectors.add(pairs.pos, shift))
        new = gjk.nearest_simplex(parted, hulls, guess)
        is_nearer = gap - new.distance > 16 * precision.eps * pairs.size
        new = new._replace(distance=new.distance - vectors.dot(shift, new.normal))
        simplex = vectors.where(state.is_active, new, state.simplex)
        return _Refinement(guess, simplex, state.is_active & is_nearer, state.rounds + 1)

    normal = epa.least_overlap(pairs, hulls, guess)
    start = gjk.start(pairs, hulls, normal).simplex._replace(normal=normal)
    return while_loop(
        lambda state: state.is_active.any() & (state.rounds < _MAX_REFINEMENTS[precision.bits]),
        refine,
        _Refinement(normal, start, jnp.ones_like(gap, bool), jnp.int32(0)),
    ).simplex


def _least_overlap_ahead(
    pairs: ConvexPairs, hulls: Hulls, before: Vec, after: Vec
) -> tuple[Vec, jax.Array]:
    """Continues a refinement's last turn. Returns the best direction, and the overlap along it."""
    strides = np.array(_STRIDES, after[0].dtype)[:, None]
    turned = (x[None] + strides * (x - y)[None] for x, y in zip(after, before, strict=True))
    directions = materialize(vectors.normalize(tuple(turned)))
    support = jax.tree.map(lambda x: x[None], pairs).support(directions, hulls)
    depths = vectors.dot(directions, support.point)
    best = jnp.argmin(depths, axis=0)[None]
    return jax.tree.map(lambda x: jnp.take_along_axis(x, best, axis=0)[0], (directions, depths))


def _chunk_length(count: int, on_cpu: int) -> int:
    """Other devices want long arrays, but their memory has to hold the polytopes."""
    return min(count, on_cpu if jax.default_backend() == "cpu" else 256 * on_cpu)


def _map_chunks(function: Callable[[ConvexPairs], T], pairs: ConvexPairs, on_cpu: int) -> T:
    count = len(pairs.size)
    length = _chunk_length(count, on_cpu)
    chunks = jax.tree.map(
        lambda x: jnp.pad(x, (0, -count % length), mode="edge").reshape(-1, length), pairs
    )
    return jax.tree.map(lambda x: x.ravel()[:count], jax.lax.map(function, chunks))


def _update_marked(
    function: Callable[[ConvexPairs, T], T], pairs: ConvexPairs, results: T, mask: jax.Array
) -> T:
    """Replaces the results of the marked pairs, one chunk after another."""
    length = _chunk_length(len(mask), _EPA_CHUNK)
    (marked,) = jnp.nonzero(mask, size=len(mask))
    count = mask.sum(dtype=jnp.int32)

    def update(state: tuple[jax.Array, T]) -> tuple[jax.Array, T]:
        done, results = state
        chunk = marked[jnp.minimum(done + jnp.arange(length, dtype=jnp.int32), count - 1)]
        new = function(*jax.tree.map(lambda x: rows(x, chunk), (pairs, results)))
        return done + length, jax.tree.map(lambda x, y: x.at[chunk].set(y), results, new)

    return while_loop(lambda state: state[0] < count, update, (jnp.int32(0), results))[1]
