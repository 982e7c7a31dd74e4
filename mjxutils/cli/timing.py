"""Times functions side by side. `mjxutils bench` and the benchmarks share this."""

import contextvars
import functools
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

_ROUNDS, _LEAST_ROUNDS, _SECONDS_A_RACE = 10, 3, 30
_SECONDS_A_TURN = 0.1

SHARDED = contextvars.ContextVar("sharded", default=False)
"""Whether batches are spread over all devices."""


class Contender(NamedTuple):
    """A call that handles a whole batch, and its cost in compiling and in memory."""

    call: Callable[[], Any]
    compile_s: float | None = None
    scratch_bytes: int | None = None
    output_bytes: int | None = None


class Timing(NamedTuple):
    """Nanoseconds a state, over all calls."""

    median_ns: float
    best_ns: float
    quartiles_ns: tuple[float, float]
    compile_s: float | None
    scratch_bytes: int | None
    output_bytes: int | None


def compile_batched(function: Callable[..., Any], *args: Any, in_axes: Any = 0) -> Contender:
    """Traces, lowers and compiles `jit(vmap(function))` from cold caches.

    `in_axes=None` leaves out the `vmap`, for a function that takes a batch by itself.
    The states stay arguments and all outputs are kept, so that XLA can drop none of the work.
    """
    axes = in_axes if isinstance(in_axes, tuple) else (in_axes,) * len(args)
    args = jax.block_until_ready(tuple(map(_place, args, axes)))
    jax.jit(lambda x: x + 1)(0.0)  # starting the compiler is no contender's cost
    jax.clear_caches()
    start = time.perf_counter()
    jitted = jax.jit(function if in_axes is None else jax.vmap(function, in_axes))
    compiled = jitted.lower(*args).compile()
    compile_s = time.perf_counter() - start
    memory = compiled.memory_analysis()
    sizes = (memory.temp_size_in_bytes, memory.output_size_in_bytes) if memory else (None, None)
    return Contender(functools.partial(jitted, *args), compile_s, *sizes)


def _place(arg: Any, axis: int | None) -> Any:
    if axis is None or not SHARDED.get() or len(jax.tree.leaves(arg)[0]) % jax.device_count():
        return jax.device_put(arg)
    mesh = jax.sharding.Mesh(jax.devices(), "batch")
    return jax.device_put(arg, jax.sharding.NamedSharding(mesh, jax.P("batch")))


def race(contenders: Sequence[Contender], batch: int | Sequence[float]) -> list[Timing]:
    """Lets the contenders take turns, so that a change in the machine's load hits them all.

    `batch` is the number of states that a call handles, or that for each contender.
    """
    samples: list[list[float]] = [[] for _ in contenders]
    end = time.perf_counter() + _SECONDS_A_RACE
    for done in range(_ROUNDS):
        if done >= _LEAST_ROUNDS and time.perf_counter() > end:
            break
        for contender, times in zip(contenders, samples, strict=True):
            times += _take_turn(contender, is_first=not done)
    counts = [batch] * len(contenders) if isinstance(batch, int) else batch
    timings = []
    for contender, times, count in zip(contenders, samples, counts, strict=True):
        best, low, median, high = (np.percentile(times, [0, 25, 50, 75]) * 1e9 / count).tolist()
        timings.append(Timing(median, best, (low, high), *contender[1:]))
    return timings


def _take_turn(contender: Contender, is_first: bool) -> list[float]:
    """The first call of a turn warms the caches, unless it is so long that they do not matter."""

    def timed_call() -> float:
        start = time.perf_counter()
        jax.block_until_ready(contender.call())
        return time.perf_counter() - start

    if (first := timed_call()) > 1 and not is_first:
        return [first]
    times = [timed_call()]
    while sum(times) < _SECONDS_A_TURN:
        times.append(timed_call())
    return times
