"""The README's rows alone, for a first look at any device: `make bench-quick`."""

from collections.abc import Iterator

import jax
import kinematics
import stepping
import tasks
from common import BATCH, Section, available_robots, load, skipped

from mjxutils.cli import bench


def sections() -> Iterator[Section]:
    yield from stepping.headline_sections()
    *smaller, largest = available_robots()
    for name in smaller:
        yield Section(name, bench.against_mjx(*load(name), BATCH, ["frame Jacobian"]), "MJX")
    jobs = ["frame Jacobian", "bias forces"]
    yield Section(largest, bench.against_mjx(*load(largest), BATCH, jobs), "MJX")
    if jax.default_backend() == "tpu":
        skipped.add("float64, which a TPU lacks")
    else:
        yield kinematics.jacobians_in_float64([largest])
    yield from tasks.sections(ways=["a batch"])
