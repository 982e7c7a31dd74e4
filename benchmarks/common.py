"""What the benchmarks share: the robots, the batch, and a table of results."""

import os
import pathlib
from collections.abc import Iterator
from typing import NamedTuple

from mjxutils.cli import bench, report, timing
from mjxutils.cli.robots import Robot, put_robot
from mjxutils.mjcf.sources import read_model

MODELS = pathlib.Path(
    os.environ.get("MJXUTILS_MODELS", pathlib.Path(__file__).parents[2] / "shared" / "models")
)
ROBOTS = {"iiwa": ("iiwa14/iiwa14.xml", "attachment_site"), "G1": ("g1/g1.xml", "right_palm")}
GO1 = MODELS / "go1/go1.xml"
BATCH = 4096


class Section(NamedTuple):
    """One table of the report."""

    title: str
    results: list[bench.Result]
    peer: str = "peer"
    precision: str = "float32"
    tolerance: float | None = None  # where the peer is less exact than the precision


def robots_at_hand() -> Iterator[str]:
    for name, (path, _) in ROBOTS.items():
        if (MODELS / path).is_file():
            yield name
        else:
            report.progress(f"Skipping {name}: no {MODELS / path}. Set MJXUTILS_MODELS.")


def load(name: str) -> tuple[Robot, int]:
    """A robot, and the id of the site to measure."""
    path, site = ROBOTS[name]
    mj_model = read_model(MODELS / path)
    return put_robot(mj_model), mj_model.site(site).id


def race_alone(contenders: dict[str, timing.Contender]) -> list[bench.Result]:
    timings = timing.race(list(contenders.values()), BATCH)
    return [bench.Result(job, ours) for job, ours in zip(contenders, timings, strict=True)]
