"""Each kind of job from one state to 65536, in both precisions, beside its fastest peer."""

from collections.abc import Iterator

import dynamics
import jax
import kinematics
import numerics
import tasks
from common import Section, load, robots_at_hand

from mjxutils.cli import bench

BATCHES = (1, 64, 4096, 65536)


def sections() -> Iterator[Section]:
    name = next(robots_at_hand())
    jobs = [
        (
            f"{name}, frame position",
            "MJX",
            lambda n: bench.race_mjx(*load(name), n, ["frame position"]),
        ),
        (
            f"{name}, frame Jacobian",
            "mujoco.batch",
            lambda n: kinematics.against_mujoco_batch(name, n),
        ),
        ("iiwa, inverse dynamics", "Pinocchio", lambda n: dynamics.against_pinocchio("iiwa", n)),
        ("iiwa, inverse kinematics", "mink", lambda n: tasks.inverse_kinematics(n, ["a batch"])),
        ("Height scan", "mujoco.batch", tasks.height_scan),
        ("Cubic spline", "interpax", numerics.one_clip),
        (f"{name}, differences", "twin", lambda n: numerics.differences(name, n)),
        ("DC motors", "twin", numerics.dc_motors),
    ]
    for precision in ("float32", "float64"):
        for title, peer, job in jobs:
            if title.startswith("iiwa") and name != "iiwa":
                continue
            with jax.enable_x64(precision == "float64"):
                results = [x._replace(job=f"batch {n}") for n in BATCHES for x in job(n)]
            if results:
                # A difference loses half its digits.
                tolerance = (
                    {"float32": 1e-3, "float64": 1e-8}[precision]
                    if "differences" in title
                    else None
                )
                yield Section(title, results, peer, precision, tolerance)
