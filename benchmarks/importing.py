"""What `import mjxutils` adds to importing MJX, which it includes."""

import functools
import subprocess
import sys
from collections.abc import Iterator

from common import Section

from mjxutils.cli import bench, timing


def sections() -> Iterator[Section]:
    statements = ["import mujoco.mjx", "import mjxutils"]
    candidates = [
        timing.Candidate(functools.partial(subprocess.check_output, [sys.executable, "-c", code]))
        for code in statements
    ]
    timings = timing.measure(candidates, 1)
    results = [bench.Result(f"`{code}`", x) for code, x in zip(statements, timings, strict=True)]
    yield Section("Starting Python", results, precision="", unit="process")
