"""Times functions side by side. `mjxutils bench` and the benchmarks share this."""

import contextvars
import functools
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import chex
import jax
import numpy as np

MAX_SPREAD = 0.2
"""A timing whose `spread` is larger than this is noisy, and is measured again."""

_MAX_ATTEMPTS = 4

# Candidates take turns. Slow ones get fewer rounds, so that a measurement ends in about this time.
_MAX_ROUNDS = 10
_MIN_ROUNDS = 3
_SECONDS_PER_MEASUREMENT = 30
_SECONDS_PER_TURN = 0.1

SHARDED = contextvars.ContextVar("sharded", default=False)
"""Whether batches are spread over all devices."""


class Candidate(NamedTuple):
    """A call that handles a whole batch, and its cost in compile time and in memory."""

    call: Callable[[], Any]
    compile_s: float | None = None
    scratch_bytes: int | None = None
    output_bytes: int | None = None


class Timing(NamedTuple):
    """Nanoseconds for each state, over all calls of a candidate."""

    median_ns: float
    best_ns: float
    quartiles_ns: tuple[float, float]
    compile_s: float | None
    scratch_bytes: int | None
    output_bytes: int | None

    @property
    def spread(self) -> float:
        """Half the distance between the quartiles, relative to the median."""
        low, high = self.quartiles_ns
        return (high - low) / (2 * self.median_ns)


def compile_batched(
    function: Callable[..., chex.ArrayTree],
    *args: chex.ArrayTree,
    in_axes: int | tuple[int | None, ...] | None = 0,
) -> Candidate:
    """Traces, lowers and compiles `jit(vmap(function))` from cold caches.

    `in_axes=None` leaves out the `vmap`, for a function that takes a batch by itself.
    The states stay arguments and all outputs are kept, so that XLA can drop none of the work.
    """
    axes = in_axes if isinstance(in_axes, tuple) else (in_axes,) * len(args)
    args = jax.block_until_ready(tuple(map(_put_on_devices, args, axes)))
    jax.jit(lambda x: x + 1)(0.0)  # so that no candidate pays for starting the compiler
    jax.clear_caches()
    start = time.perf_counter()
    jitted = jax.jit(function if in_axes is None else jax.vmap(function, in_axes))
    compiled = jitted.lower(*args).compile()
    compile_s = time.perf_counter() - start

    call = functools.partial(jitted, *args)
    memory = compiled.memory_analysis()
    if not memory:
        return Candidate(call, compile_s)
    return Candidate(call, compile_s, memory.temp_size_in_bytes, memory.output_size_in_bytes)


def _put_on_devices(arg: chex.ArrayTree, batch_axis: int | None) -> chex.ArrayTree:
    if batch_axis is None or not SHARDED.get():
        return jax.device_put(arg)
    if len(jax.tree.leaves(arg)[0]) % jax.device_count():  # the batch does not divide evenly
        return jax.device_put(arg)
    mesh = jax.sharding.Mesh(jax.devices(), "batch")
    return jax.device_put(arg, jax.sharding.NamedSharding(mesh, jax.P("batch")))


def measure(candidates: Sequence[Candidate], batch: int | Sequence[float]) -> list[Timing]:
    """Times candidates in turns, so that a change in the machine's load hits them all.

    `batch` is the number of states that a call handles, or that number for each candidate. If any
    timing is noisy, all are measured again. The steadiest attempt counts, whatever its speed.
    """
    counts = [batch] * len(candidates) if isinstance(batch, int) else batch

    def worst_spread(timings: list[Timing]) -> float:
        return max(timing.spread for timing in timings)

    attempts = []
    for _ in range(_MAX_ATTEMPTS):
        attempts.append(_measure_once(candidates, counts))
        if worst_spread(attempts[-1]) <= MAX_SPREAD:
            break
    return min(attempts, key=worst_spread)


def _measure_once(candidates: Sequence[Candidate], counts: Sequence[float]) -> list[Timing]:
    seconds: list[list[float]] = [[] for _ in candidates]
    deadline = time.perf_counter() + _SECONDS_PER_MEASUREMENT
    for rounds_done in range(_MAX_ROUNDS):
        if rounds_done >= _MIN_ROUNDS and time.perf_counter() > deadline:
            break
        for candidate, own in zip(candidates, seconds, strict=True):
            own += _take_turn(candidate, is_first_turn=rounds_done == 0)

    timings = []
    for candidate, own, count in zip(candidates, seconds, counts, strict=True):
        best, low, median, high = (np.percentile(own, [0, 25, 50, 75]) * 1e9 / count).tolist()
        timings.append(Timing(median, best, (low, high), *candidate[1:]))
    return timings


def _take_turn(candidate: Candidate, is_first_turn: bool) -> list[float]:
    """The first call of a turn warms the caches, unless it is so long that they do not matter."""

    def timed_call() -> float:
        start = time.perf_counter()
        jax.block_until_ready(candidate.call())
        return time.perf_counter() - start

    warm_up = timed_call()
    if warm_up > 1 and not is_first_turn:
        return [warm_up]
    seconds = [timed_call()]
    while sum(seconds) < _SECONDS_PER_TURN:
        seconds.append(timed_call())
    return seconds
