"""Measures the figures of docs/performance.md. Run it on a quiet machine: `make bench`."""

import argparse
import importlib
import json
import pathlib
import re
import sys
from typing import Any

import common

from mjxutils.cli import bench, report, timing

SUITES = ("kinematics", "dynamics", "tasks", "numerics", "gradients", "scaling", "importing")


def processor() -> str:
    info = pathlib.Path("/proc/cpuinfo")
    return re.search(r"model name\s*: (.*)|$", info.read_text() if info.exists() else "")[1] or ""


def run_suite(suite: str) -> tuple[dict[str, Any], bool]:
    """Its record, and whether all results agree with the peers'."""
    common.used_peers.clear()
    common.skipped.clear()
    sections, agree = [], True
    for section in importlib.import_module(suite).sections():
        table = bench.results_table(section.results, section.peer)
        heading = ", ".join(filter(None, [section.title, section.precision, f"a {section.unit}"]))
        print(f"\n{heading}\n{table}", flush=True)
        tolerance = section.tolerance or report.TOLERANCES.get(section.precision, 0)
        agree &= all((result.error or 0) <= tolerance for result in section.results)
        sections.append(section._asdict() | {"results": [x.as_json() for x in section.results]})
    for what in sorted(common.skipped):
        print(f"Skipped {what}")
    setting = {**report.environment(), "processor": processor(), "sharded": timing.SHARDED.get()}
    record = {"environment": setting | common.used_peers, "skipped": sorted(common.skipped)}
    return record | {"sections": sections}, agree


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SUITES, default=SUITES, help="these suites")
    parser.add_argument("--json", type=pathlib.Path, help="replace their results in this file")
    parser.add_argument("--shard", action="store_true", help="spread batches over all devices")
    args = parser.parse_args()

    timing.SHARDED.set(args.shard)
    record = json.loads(args.json.read_text()) if args.json and args.json.exists() else {}
    disputed = []
    for suite in args.only:
        record[suite], agree = run_suite(suite)
        disputed += [] if agree else [suite]
        if args.json:
            args.json.write_text(json.dumps(record, indent=1) + "\n")
    if disputed:
        report.progress(f"Results differ from the peers' in: {', '.join(disputed)}")
    return 1 if disputed else 0


if __name__ == "__main__":
    sys.exit(main())
