"""`mjxutils bench`: our functions against plain MJX, on one robot and this device."""

import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from mujoco import mjx

from mjxutils._src.model.frames import frame_fields
from mjxutils._src.model.names import describe
from mjxutils.cli import report, timing
from mjxutils.cli.jobs import JOBS, Task
from mjxutils.cli.robots import Robot, draw_states
from mjxutils.cli.timing import Contender, Timing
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

    def as_json(self) -> dict[str, Any]:
        return {
            "job": self.job,
            "mjxutils": self.ours._asdict(),
            "peer": self.theirs._asdict() if self.theirs else None,
            "speedup": self.speedup,
            "error": self.error,
        }


def duel(
    job: str,
    ours: Contender,
    theirs: Contender,
    batch: int,
    to_ours: Callable[[Any], Any] = lambda result: result,
) -> Result:
    """Checks that two contenders agree, and times them."""
    error = report.relative_error(ours.call(), to_ours(theirs.call()))
    our_time, their_time = timing.race([ours, theirs], batch)
    return Result(job, our_time, their_time, error)


def race_mjx(
    robot: Robot, frame: tuple[int, FrameType], batch: int, names: Iterable[str] = JOBS
) -> list[Result]:
    """Races each job with the model closed over. Without an MJX model, times ours alone."""
    model, states = robot.model or robot.mj_model, draw_states(robot.mj_model, batch)
    blank = mjx.make_data(robot.mj_model, impl="jax") if robot.model else None

    def compile_side(name: str, side: str, way: Callable[[Task], Any]) -> Contender:
        def run_one(qpos: Any, qvel: Any) -> Any:
            d = blank.replace(qpos=qpos, qvel=qvel) if blank else None
            return way(Task(model, d, qpos, qvel, frame))

        report.progress(f"compiling {name}: {side}")
        return timing.compile_batched(run_one, *states)

    results = []
    for name in names:
        job = JOBS[name]
        if robot.model:
            sides = compile_side(name, "mjxutils", job.ours), compile_side(name, "MJX", job.theirs)
            results.append(duel(name, *sides, batch, job.to_ours))
        elif not job.needs_data:
            (alone,) = timing.race([compile_side(name, "mjxutils", job.ours)], batch)
            results.append(Result(name, alone))
    return results


def results_table(results: Iterable[Result], peer: str) -> str:
    def cell(value: float | None, spec: str, unit: str = "") -> str:
        return "-" if value is None else f"{value:{spec}}{unit}"

    rows = [["job", "mjxutils", peer, "ratio", "compile", f"{peer} compile", "error"]]
    for result in results:
        ours, theirs = result.ours, result.theirs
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
    if robot.refusal:
        report.progress(f"{robot.refusal}. Timing mjxutils alone.")
    results = race_mjx(robot, frame, batch)
    setting = {
        "frame": describe(robot.mj_model, frame_fields(frame[1]).kind, frame[0]),
        "batch": batch,
        "precision": report.precision(),
        **report.environment(),
    }
    if as_json:
        print(json.dumps({**setting, "results": [r.as_json() for r in results]}, indent=2))
    else:
        heading = "Median time a state: {frame}, batch {batch}, {precision} on {device}, JAX {jax}"
        print(heading.format(**setting), results_table(results, "MJX"), sep="\n\n")

    tolerance = report.TOLERANCES[report.precision()]
    disputed = [r.job for r in results if r.error is not None and r.error > tolerance]
    if disputed:
        report.progress(f"The two disagree on {', '.join(disputed)}: run `mjxutils check`.")
    return 1 if disputed else 0
