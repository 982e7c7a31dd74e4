"""Each kind of job from one state to 65536, in both precisions, beside its fastest peer."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import dynamics
import gradients
import jax
import kinematics
import numerics
import tasks
from common import Section, load, robots_at_hand

from mjxutils.cli import bench

BATCHES = (1, 64, 4096, 65536)


class Sweep(NamedTuple):
    """`run` takes the batch."""

    title: str
    peer: str
    run: Callable[[int], list[bench.Result]]
    takes_differences: bool = False


def sweeps(name: str) -> Iterator[Sweep]:
    def position(batch: int) -> list[bench.Result]:
        return bench.race_mjx(*load(name), batch, ["frame position"])

    jacobian = functools.partial(kinematics.against_mujoco_batch, name)
    yield Sweep(f"{name}, frame position", "MJX", position)
    yield Sweep(f"{name}, frame Jacobian", "mujoco.batch", jacobian)
    if name == "iiwa":
        forces = functools.partial(dynamics.against_pinocchio, name)
        solutions = functools.partial(tasks.inverse_kinematics, ways=["a batch"])
        yield Sweep("iiwa, inverse dynamics", "Pinocchio", forces)
        yield Sweep("iiwa, inverse kinematics", "mink", solutions)
    yield Sweep("Height scan", "mujoco.batch", tasks.height_scan)
    yield Sweep("Cubic spline", "interpax", numerics.one_clip)
    yield Sweep(f"{name}, differences", "twin", functools.partial(numerics.differences, name), True)
    yield Sweep("DC motors", "twin", numerics.dc_motors)
    yield Sweep(
        "Hopper, gradient of 5 steps", "mujoco.rollout", gradients.against_differences, True
    )


def sections() -> Iterator[Section]:
    # A difference loses half its digits.
    for precision, loose in {"float32": 1e-3, "float64": 1e-8}.items():
        for title, peer, run, takes_differences in sweeps(next(robots_at_hand())):
            with jax.enable_x64(precision == "float64"):
                results = [x._replace(job=f"batch {n}") for n in BATCHES for x in run(n)]
            if results:
                yield Section(title, results, peer, precision, loose if takes_differences else None)
