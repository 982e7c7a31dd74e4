"""Times functions side by side. `mjxutils bench` and the benchmarks share this."""

import functools
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax

_ROUNDS = 10
_SECONDS_A_TURN = 0.1
_LEAST_CALLS_A_TURN = 3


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
    compile_s: float | None
    scratch_bytes: int | None
    output_bytes: int | None


def compile_batched(function: Callable[..., Any], *args: Any, in_axes: Any = 0) -> Contender:
    """Traces, lowers and compiles `jit(vmap(function))` from cold caches.

    `in_axes=None` leaves out the `vmap`, for a function that takes a batch by itself.
    The states stay arguments and all outputs are kept, so that XLA can drop none of the work.
    """
    args = jax.block_until_ready(jax.device_put(args))
    jax.jit(lambda x: x + 1)(0.0)  # starting the compiler is no contender's cost
    jax.clear_caches()
    start = time.perf_counter()
    jitted = jax.jit(function if in_axes is None else jax.vmap(function, in_axes))
    compiled = jitted.lower(*args).compile()
    compile_s = time.perf_counter() - start
    memory = compiled.memory_analysis()
    sizes = (memory.temp_size_in_bytes, memory.output_size_in_bytes) if memory else (None, None)
    return Contender(functools.partial(jitted, *args), compile_s, *sizes)


def race(contenders: Sequence[Contender], batch: int) -> list[Timing]:
    """Lets the contenders take turns, so that a change in the machine's load hits them all."""
    samples: list[list[float]] = [[] for _ in contenders]
    for _ in range(_ROUNDS):
        for contender, times in zip(contenders, samples, strict=True):
            times += _take_turn(contender)
    to_ns = 1e9 / batch
    return [
        Timing(statistics.median(times) * to_ns, min(times) * to_ns, *contender[1:])
        for contender, times in zip(contenders, samples, strict=True)
    ]


def _take_turn(contender: Contender) -> list[float]:
    jax.block_until_ready(contender.call())
    times: list[float] = []
    end = time.perf_counter() + _SECONDS_A_TURN
    while len(times) < _LEAST_CALLS_A_TURN or time.perf_counter() < end:
        start = time.perf_counter()
        jax.block_until_ready(contender.call())
        times.append(time.perf_counter() - start)
    return times
