"""What the benchmarks share: the robots, the peers, and a table of results."""

import importlib
import importlib.metadata
import os
import pathlib
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

import chex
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
BARKOUR = HUMANOID.parents[1] / "barkour_v0/assets/barkour_v0_mjx.xml"

BATCH = 4096
SAMPLE = 64  # the states that a peer gets if it takes one at a time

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


def is_available(name: str, path: pathlib.Path) -> bool:
    """Whether a robot's file exists. If not, the report lists it as skipped."""
    if not path.is_file():
        skipped.add(f"{name}, which is not under MJXUTILS_MODELS")
    return path.is_file()


def available_robots() -> list[str]:
    """The real robots, from small to large. Without any, the humanoid that comes with MJX."""
    return [name for name in ("iiwa", "G1") if is_available(name, ROBOTS[name][0])] or ["humanoid"]


def import_peer(module: str, package: str | None = None) -> ModuleType | None:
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


def time_alone(candidates: dict[str, timing.Candidate], batch: int = BATCH) -> list[bench.Result]:
    """Times jobs that have no peer."""
    return [bench.Result(job, *timing.measure([one], batch)) for job, one in candidates.items()]


def against_a_sample(
    job: str, ours: timing.Candidate, theirs: timing.Candidate, batch: int
) -> bench.Result:
    """For a peer whose speed does not depend on the batch. It gets the first `SAMPLE` states."""
    error = report.relative_error(jax.tree.map(lambda x: x[:SAMPLE], ours.call()), theirs.call())
    return bench.Result(job, *timing.measure([ours, theirs], [batch, min(batch, SAMPLE)]), error)


def in_a_loop(function: Callable[..., chex.ArrayTree], *args: np.ndarray) -> timing.Candidate:
    """Calls a function of one state on each of the first `SAMPLE` states."""

    def loop() -> chex.ArrayTree:
        results = map(function, *(x[:SAMPLE] for x in args))
        return jax.tree.map(lambda *leaves: np.stack(leaves), *results)

    return timing.Candidate(loop)
