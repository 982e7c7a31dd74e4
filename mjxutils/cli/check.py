"""`mjxutils check`: compares each JAX function with its NumPy reference implementation."""

import collections
import fnmatch
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import chex
import jax
import numpy as np
from mujoco import mjx

import mjxutils
from mjxutils._src.compat.versions import VersionError
from mjxutils.cli import report
from mjxutils.cli.cases import CASES
from mjxutils.cli.errors import measure_error
from mjxutils.cli.robots import Robot
from mjxutils.cli.samples import Inputs, NeedsDataError, Sample, draw_inputs

STATES = 8

T = TypeVar("T")


class Outcome(NamedTuple):
    """A function's worst error, or None and the reason why it was not compared."""

    name: str
    error: float | None
    reason: str = ""


def _stack(trees: Sequence[T]) -> T:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def draw_batch(robot: Robot) -> tuple[list[Sample], Inputs]:
    """Random samples for the reference implementations, and the same as one batch for JAX."""
    samples = []
    rows = []
    for seed in range(STATES):
        inputs = draw_inputs(robot.mj_model, seed)
        samples.append(Sample(robot.mj_model, **inputs))
        data = mjx.put_data(robot.mj_model, inputs["data"], impl="jax") if robot.model else None
        rows.append({**inputs, "data": data})
    return samples, jax.device_put(_stack(rows))


def reference_results(name: str, samples: list[Sample]) -> chex.ArrayTree:
    """Runs a reference implementation on each sample in turn."""
    function = operator.attrgetter(name)(mjxutils.reference)
    return _stack([CASES[name](function, sample) for sample in samples])


def batched(robot: Robot, name: str) -> Callable[[Inputs], chex.ArrayTree]:
    """A function's case, under `jit` and `vmap`."""
    function = operator.attrgetter(name)(mjxutils)
    model = robot.model or robot.mj_model
    return jax.jit(jax.vmap(lambda inputs: CASES[name](function, Sample(model, **inputs))))


def compare(robot: Robot, names: Iterable[str] = CASES) -> Iterator[Outcome]:
    """Compares the named functions one by one, as the caller asks for their outcomes."""
    samples, batch = draw_batch(robot)
    for name in names:
        try:
            expected = reference_results(name, samples)
        except VersionError as error:
            requirement, _, _ = str(error).partition(", but")  # without the advice to upgrade
            yield Outcome(name, None, requirement)
            continue
        if not any(leaf.size for leaf in jax.tree.leaves(expected)):
            yield Outcome(name, None, "the model has nothing for it")
            continue
        try:
            actual = batched(robot, name)(batch)
        except NeedsDataError:
            yield Outcome(name, None, "MJX rejects the model")
        else:
            yield Outcome(name, measure_error(name, samples, actual, expected))


def run(robot: Robot, pattern: str = "*") -> int:
    """Prints each function's row as it is done, and returns the exit status."""
    names = fnmatch.filter(CASES, pattern)
    if not names:
        raise ValueError(f"no function matches {pattern!r}")
    tolerance = report.TOLERANCES[report.precision()]
    width = max(map(len, CASES))
    device = report.environment()["device"]
    print(f"{STATES} random states, {report.precision()} on {device}, tolerance {tolerance:.0e}")
    if robot.rejection:
        print(report.one_line(robot.rejection))
    print(f"\n{'function':{width}}    error")

    counts: collections.Counter[str] = collections.Counter()
    for name, error, reason in compare(robot, names):
        if error is None:
            verdict = "skipped"
            print(f"{name:{width}}  {'':7}  {verdict}: {reason}", flush=True)
        else:
            verdict = "ok" if error <= tolerance else "FAILED"
            print(f"{name:{width}}  {error:7.1e}  {verdict}", flush=True)
        counts[verdict] += 1
    print(f"\n{counts['ok']} passed, {counts['FAILED']} failed, {counts['skipped']} skipped")
    return 1 if counts["FAILED"] else 0
