"""What the benchmarks share: the robots, the peers, and a table of results."""

import importlib
import importlib.metadata
import os
import pathlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from mjxutils._src.model.frames import resolve_frames
from mjxutils.cli import bench, report, timing
from mjxutils.cli.robots import HUMANOID, Robot, put_robot
from mjxutils.mjcf.sources import read_model

MODELS = pathlib.Path(
    os.environ.get("MJXUTILS_MODELS", pathlib.Path(__file__).parents[2] / "shared" / "models")
)
ROBOTS = {
    "iiwa": (MODELS / "iiwa14/iiwa14.xml", "attachment_site", "site"),
    "G1": (MODELS / "g1/g1.xml", "right_palm", "site"),
    "humanoid": (HUMANOID, "hand_right", "body"),
}
GO1 = MODELS / "go1/go1.xml"
BATCH, SAMPLE = 4096, 64

used_peers: dict[str, str] = {}
skipped: set[str] = set()


class Section(NamedTuple):
    """One table of the report. Its times are for one `unit`."""

    title: str
    results: list[bench.Result]
    peer: str = ""
    precision: str = "float32"
    tolerance: float | None = None  # where the peer is less exact than the precision
    unit: str = "state"


def is_at_hand(name: str, path: pathlib.Path) -> bool:
    if not path.is_file():
        skipped.add(f"{name}, which is not under MJXUTILS_MODELS")
    return path.is_file()


def robots_at_hand() -> Iterator[str]:
    return (name for name, (path, *_) in ROBOTS.items() if is_at_hand(name, path))


def peer(module: str, package: str | None = None) -> Any:
    """The module, or None if it is not installed."""
    try:
        with warnings.catch_warnings(action="ignore"):
            imported = importlib.import_module(module)
    except ImportError:
        skipped.add(f"{module}, which is not installed")
        return None
    used_peers[module] = importlib.metadata.version(package or module)
    return imported


def load(name: str) -> tuple[Robot, tuple[int, str]]:
    """A robot in the present precision, and the frame to measure."""
    path, frame, frame_type = ROBOTS[name]
    mj_model = read_model(path)
    return put_robot(mj_model), (int(resolve_frames(mj_model, frame, frame_type)), frame_type)


def race_alone(contenders: dict[str, timing.Contender], batch: int = BATCH) -> list[bench.Result]:
    timings = timing.race(list(contenders.values()), batch)
    return [bench.Result(job, ours) for job, ours in zip(contenders, timings, strict=True)]


def against_a_sample(
    job: str, ours: timing.Contender, theirs: timing.Contender, batch: int
) -> bench.Result:
    """The peer's pace does not depend on the batch, so it gets the first `SAMPLE` states."""
    error = report.relative_error(jax.tree.map(lambda x: x[:SAMPLE], ours.call()), theirs.call())
    return bench.Result(job, *timing.race([ours, theirs], [batch, min(batch, SAMPLE)]), error)


def against_a_loop(
    job: str, ours: timing.Contender, one: Callable[..., Any], *args: Any
) -> bench.Result:
    """The peer takes one state at a time."""

    def loop() -> Any:
        return jax.tree.map(lambda *x: np.stack(x), *map(one, *(x[:SAMPLE] for x in args)))

    return against_a_sample(job, ours, timing.Contender(loop), len(args[0]))
