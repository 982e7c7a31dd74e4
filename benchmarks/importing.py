"""What `import mjxutils` adds to importing MJX, which it includes."""

import functools
import subprocess
import sys
from collections.abc import Iterator

from common import Section

from mjxutils.cli import bench, timing


def sections() -> Iterator[Section]:
    def importing(module: str) -> timing.Contender:
        command = [sys.executable, "-c", f"import {module}"]
        return timing.Contender(functools.partial(subprocess.check_output, command))

    timings = timing.race([importing("mjxutils"), importing("mujoco.mjx")], 1)
    results = [bench.Result("with the import", *timings)]
    yield Section("Starting Python", results, "MJX alone", precision="", unit="process")
