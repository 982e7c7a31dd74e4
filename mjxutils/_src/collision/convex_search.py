"""Finds the nearest points of convex cores, whether they are apart or overlap. No derivatives.

GJK settles the pairs that are apart. The others are gathered, and EPA finds the way to part them.
GJK then runs on the parted cores, which gives the nearest points and refines the direction.
Under `vmap` the pairs of all environments are pooled, so EPA costs only as much as overlaps occur.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.collision import epa, gjk
from mjxutils._src.collision.gjk import ConvexPairs, Hulls, Simplex
from mjxutils._src.collision.work_queue import Search
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.vectors import Vec

# How many pairs a CPU searches at once, and how many iterations it makes before it takes new ones.
_GJK_SLOTS = 4112
_GJK_ITERATIONS = 3
_EPA_SLOTS = 112
_EPA_ITERATIONS = 4

# EPA has a slot for one pair in so many, since few overlap and an idle slot costs as much.
_RARITY = 16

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
    total = len(pairs.size)
    apart = Search(
        start=lambda pairs: gjk.start(pairs, hulls, vectors.normalize(pairs.pos)),
        advance=lambda pairs, state: gjk.iterate(pairs, hulls, state),
        result=lambda state: state.simplex,
        iterations=_GJK_ITERATIONS,
    )
    zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(apart.start, pairs).simplex)
    found = apart.run(pairs, zeros, None, jnp.int32(total), _slot_count(total, _GJK_SLOTS))

    # Between cores that almost touch, GJK's normal is mostly rounding error.
    overlaps = found.distance <= jnp.finfo(found.distance.dtype).eps ** 0.5 * pairs.size
    queue = jnp.nonzero(overlaps, size=total)[0].astype(jnp.int32)
    count = overlaps.sum(dtype=jnp.int32)
    slots = _slot_count(total // _RARITY + 1, _EPA_SLOTS)
    parting = Search(
        start=lambda item: epa.start(item[0], hulls, item[1]),
        advance=lambda item, state: epa.expand(item[0], hulls, state),
        result=lambda state: state.normal,
        iterations=_EPA_ITERATIONS,
    )
    normals = parting.run((pairs, found.normal), found.normal, queue, count, slots)

    refining = Search(
        start=lambda item: _start_refinement(item[0], hulls, item[1]),
        advance=lambda item, state: _refine(item[0], hulls, state),
        result=lambda state: state.simplex,
        iterations=1,
    )
    return refining.run((pairs, normals), found, queue, count, 2 * slots)


def _slot_count(item_count: int, on_cpu: int) -> int:
    """Other devices want long arrays, but their memory has to hold the polytopes."""
    return min(item_count, on_cpu if jax.default_backend() == "cpu" else 256 * on_cpu)


class _Refinement(NamedTuple):
    guess: Vec  # the direction in which the cores were parted
    simplex: Simplex
    is_active: jax.Array
    rounds: jax.Array


def _start_refinement(pairs: ConvexPairs, hulls: Hulls, normal: Vec) -> _Refinement:
    simplex = jax.tree.map(jnp.zeros_like, jax.eval_shape(gjk.start, pairs, hulls, normal).simplex)
    rounds = jnp.zeros_like(pairs.size, jnp.int32)
    return _Refinement(normal, simplex._replace(normal=normal), rounds == 0, rounds)


def _refine(pairs: ConvexPairs, hulls: Hulls, state: _Refinement) -> _Refinement:
    """Parts the cores along the normal, and finds a better normal between them."""
    precision = jnp.finfo(pairs.size.dtype)
    gap = _PARTED_GAP * pairs.size
    guess, depth = _least_overlap_ahead(pairs, hulls, state.guess, state.simplex.normal)
    shift = vectors.scale(depth + gap, guess)
    new = gjk.nearest_simplex(pairs._replace(pos=vectors.add(pairs.pos, shift)), hulls, guess)
    is_active = state.is_active & (gap - new.distance > 16 * precision.eps * pairs.size)
    is_active &= state.rounds + 1 < _MAX_REFINEMENTS[precision.bits]
    new = new._replace(distance=new.distance - vectors.dot(shift, new.normal))
    return _Refinement(guess, new, is_active, state.rounds + 1)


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
