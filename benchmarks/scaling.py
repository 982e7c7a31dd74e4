"""Each kind of job from one state to 65536, beside its fastest peer."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import dynamics
import gradients
import jax
import kinematics
import numerics
import tasks
from common import Section, available_robots, load

from mjxutils.cli import bench

BATCHES = (1, 64, 1024, 65536)  # the other suites measure 4096


class Series(NamedTuple):
    """A job to run at each batch size."""

    title: str
    peer: str
    run: Callable[[int], list[bench.Result]]
    precision: str = "float32"
    tolerance: float | None = None


def all_series(name: str) -> Iterator[Series]:
    def position(batch: int) -> list[bench.Result]:
        return bench.against_mjx(*load(name), batch, ["frame position"])

    jacobian = functools.partial(kinematics.against_mujoco_batch, name)
    yield Series(f"{name}, frame position", "MJX", position)
    yield Series(f"{name}, frame Jacobian", "mujoco.batch", jacobian, "float64")
    if name == "iiwa":
        forces = functools.partial(dynamics.against_pinocchio, name)
        solutions = functools.partial(tasks.inverse_kinematics, ways=["a batch"])
        yield Series("iiwa, inverse dynamics", "Pinocchio", forces, "float64")
        yield Series("iiwa, inverse kinematics", "mink", solutions)
    yield Series("Height scan", "mujoco.batch", tasks.height_scan)
    yield Series("Cubic spline", "interpax", numerics.one_clip)
    # The peer's finite differences have half the digits.
    hopper = gradients.against_differences
    yield Series("Hopper, gradient of 5 steps", "mujoco.rollout", hopper, "float64", 1e-8)


def sections() -> Iterator[Section]:
    for title, peer, run, precision, tolerance in all_series(available_robots()[0]):
        results = []
        with jax.enable_x64(precision == "float64"):
            for batch in BATCHES:
                results += [result._replace(job=f"batch {batch}") for result in run(batch)]
        yield Section(title, results, peer, precision, tolerance)
