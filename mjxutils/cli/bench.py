"""`mjxutils bench`: our functions against plain MJX, on one robot and this device."""

import json
from collections.abc import Callable, Iterable
from typing import NamedTuple

import chex
import jax
from mujoco import mjx

from mjxutils._src.model.frames import frame_fields
from mjxutils._src.model.names import describe
from mjxutils.cli import report, timing
from mjxutils.cli.jobs import JOBS, Task
from mjxutils.cli.robots import Robot, draw_states
from mjxutils.cli.timing import Candidate, Timing
from mjxutils.types import FrameType


class Result(NamedTuple):
    """One job's timings, and the error between the two results. A peer may be absent."""

    job: str
    ours: Timing
    theirs: Timing | None = None
    error: float | None = None

    @property
    def speedup(self) -> float | None:
        return self.theirs.median_ns / self.ours.median_ns if self.theirs else None

    def as_json(self) -> dict[str, object]:
        return {
            "job": self.job,
            "mjxutils": self.ours._asdict(),
            "peer": self.theirs._asdict() if self.theirs else None,
            "speedup": self.speedup,
            "error": self.error,
        }


def compare(
    job: str,
    ours: Candidate,
    theirs: Candidate,
    batch: int,
    to_ours: Callable[[chex.ArrayTree], chex.ArrayTree] = lambda result: result,
) -> Result:
    """Times two candidates, and measures how far their results are apart."""
    error = report.relative_error(ours.call(), to_ours(theirs.call()))
    our_time, their_time = timing.measure([ours, theirs], batch)
    return Result(job, our_time, their_time, error)


def against_mjx(
    robot: Robot, frame: tuple[int, FrameType], batch: int, names: Iterable[str] = JOBS
) -> list[Result]:
    """Times each job with the model closed over. Without an MJX model, times ours alone."""
    model = robot.model or robot.mj_model
    states = draw_states(robot.mj_model, batch)
    blank = mjx.make_data(robot.mj_model, impl="jax") if robot.model else None

    def compile_side(name: str, side: str, function: Callable[[Task], chex.ArrayTree]) -> Candidate:
        def run_one(qpos: jax.Array, qvel: jax.Array) -> chex.ArrayTree:
            d = blank.replace(qpos=qpos, qvel=qvel) if blank else None
            return function(Task(model, d, qpos, qvel, frame))

        report.progress(f"compiling {name}: {side}")
        return timing.compile_batched(run_one, *states)

    results = []
    for name in names:
        job = JOBS[name]
        if robot.model:
            ours = compile_side(name, "mjxutils", job.ours)
            theirs = compile_side(name, "MJX", job.theirs)
            results.append(compare(name, ours, theirs, batch, job.to_ours))
        elif not job.needs_data:
            (alone,) = timing.measure([compile_side(name, "mjxutils", job.ours)], batch)
            results.append(Result(name, alone))
    return results


race_mjx = against_mjx  # the name that copies of the released `examples/demo.py` import


def results_table(results: Iterable[Result], peer: str) -> str:
    """The results as aligned text, without the columns that are empty."""

    def cell(value: float | None, spec: str, unit: str = "") -> str:
        return "-" if value is None else f"{value:{spec}}{unit}"

    rows = [["job", "mjxutils", peer, "ratio", "compile", f"{peer} compile", "error"]]
    for result in results:
        ours = result.ours
        theirs = result.theirs
        rows.append(
            [
                result.job,
                cell(ours.median_ns, ".0f", " ns"),
                cell(theirs.median_ns if theirs else None, ".0f", " ns"),
                cell(result.speedup, ".1f", "x"),
                cell(ours.compile_s, ".2f", " s"),
                cell(theirs.compile_s if theirs else None, ".2f", " s"),
                cell(result.error, ".0e"),
            ]
        )
    filled = [column for column in zip(*rows, strict=True) if set(column[1:]) != {"-"}]
    return report.table(list(zip(*filled, strict=True)))


def run(robot: Robot, frame: tuple[int, FrameType], batch: int, as_json: bool) -> int:
    """Prints the results, and returns the exit status: 1 if the two sides disagree."""
    if robot.rejection:
        report.progress(f"{robot.rejection}. Timing mjxutils alone.")
    results = against_mjx(robot, frame, batch)
    setting = {
        "frame": describe(robot.mj_model, frame_fields(frame[1]).kind, frame[0]),
        "batch": batch,
        "precision": report.precision(),
        **report.environment(),
    }
    if as_json:
        print(json.dumps({**setting, "results": [r.as_json() for r in results]}, indent=2))
    else:
        heading = "Time per state: {frame}, batch {batch}, {precision} on {device}, JAX {jax}"
        print(heading.format(**setting), results_table(results, "MJX"), sep="\n\n")

    tolerance = report.TOLERANCES[report.precision()]
    disagreements = [r.job for r in results if r.error is not None and r.error > tolerance]
    if disagreements:
        report.progress(f"The two disagree on {', '.join(disagreements)}: run `mjxutils check`.")
    return 1 if disagreements else 0
