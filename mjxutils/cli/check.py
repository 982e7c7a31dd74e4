"""`mjxutils check`: the JAX functions beside their NumPy twins, on one robot and this device."""

import fnmatch
import operator
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from mujoco import mjx

import mjxutils
from mjxutils.cli import report
from mjxutils.cli.cases import CASES
from mjxutils.cli.robots import Robot
from mjxutils.cli.samples import NeedsDataError, Sample, draw_inputs

STATES = 8


class Outcome(NamedTuple):
    """A function's worst error, or None and the reason why it was not compared."""

    name: str
    error: float | None
    reason: str = ""


def _stack(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def draw_batch(robot: Robot) -> tuple[list[dict[str, Any]], Any]:
    """The twins' inputs, and the same as one batch for JAX."""
    inputs = [draw_inputs(robot.mj_model, seed) for seed in range(STATES)]

    def put_data(d: Any) -> mjx.Data | None:
        return mjx.put_data(robot.mj_model, d, impl="jax") if robot.model else None

    return inputs, jax.device_put(_stack([{**x, "data": put_data(x["data"])} for x in inputs]))


def twin_results(robot: Robot, name: str, inputs: list[dict[str, Any]]) -> Any:
    twin = operator.attrgetter(name)(mjxutils.reference)
    return _stack([CASES[name](twin, Sample(robot.mj_model, **x)) for x in inputs])


def batched(robot: Robot, name: str) -> Any:
    function, model = operator.attrgetter(name)(mjxutils), robot.model or robot.mj_model
    return jax.jit(jax.vmap(lambda x: CASES[name](function, Sample(model, **x))))


def compare(robot: Robot, names: Iterable[str] = CASES) -> Iterator[Outcome]:
    """Runs each function under `jit` and `vmap`, and its twin on each state in turn."""
    inputs, batch = draw_batch(robot)

    def compare_one(name: str) -> Outcome:
        expected = twin_results(robot, name, inputs)
        if not any(leaf.size for leaf in jax.tree.leaves(expected)):
            return Outcome(name, None, "the model has nothing for it")
        try:
            actual = batched(robot, name)(batch)
        except NeedsDataError:
            return Outcome(name, None, "MJX refuses the model")
        return Outcome(name, report.relative_error(actual, expected))

    return map(compare_one, names)


def run(robot: Robot, pattern: str = "*") -> int:
    """Prints each row as it is done, and returns the exit status."""
    if not (names := fnmatch.filter(CASES, pattern)):
        raise ValueError(f"no function matches {pattern!r}")
    tolerance, width = report.TOLERANCES[report.precision()], max(map(len, CASES))
    device = report.environment()["device"]
    print(f"{STATES} random states, {report.precision()} on {device}, tolerance {tolerance:.0e}")
    if robot.refusal:
        print(report.one_line(robot.refusal))
    print(f"\n{'function':{width}}    error")

    counts = {"ok": 0, "FAILED": 0, "skipped": 0}
    for name, error, reason in compare(robot, names):
        verdict = "skipped" if error is None else "ok" if error <= tolerance else "FAILED"
        counts[verdict] += 1
        figure, why = ("", f": {reason}") if error is None else (f"{error:.1e}", "")
        print(f"{name:{width}}  {figure:>7}  {verdict}{why}", flush=True)
    print(f"\n{counts['ok']} passed, {counts['FAILED']} failed, {counts['skipped']} skipped")
    return 1 if counts["FAILED"] else 0
