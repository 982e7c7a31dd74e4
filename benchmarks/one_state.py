"""The time of one call with one state, for the README's rows that no other suite has it for."""

from collections.abc import Iterator

import jax
from common import Section, available_robots, load

from mjxutils.cli import bench


def alone(name: str, job: str) -> bench.Result:
    robot, frame = load(name)
    (result,) = bench.against_mjx(robot._replace(model=None), frame, 1, [job])
    return result._replace(job=f"{name}, {job}")


def sections() -> Iterator[Section]:
    robots = available_robots()
    results = [alone(name, "frame Jacobian") for name in robots]
    yield Section("One state", [*results, alone(robots[-1], "bias forces")])
    with jax.enable_x64():
        yield Section("One state", [alone(robots[-1], "frame Jacobian")], precision="float64")
