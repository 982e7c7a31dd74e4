"""Measures the figures of docs/performance.md. Run it on a quiet machine: `make bench`."""

import argparse
import importlib
import json
import pathlib
import re
import sys

import common

from mjxutils.cli import bench, report, timing

SUITES = (
    "kinematics",
    "one_state",
    "dynamics",
    "tasks",
    "rays",
    "distances",
    "numerics",
    "stepping",
    "gradients",
    "control",
    "environment",
    "scaling",
    "importing",
)


def processor() -> str:
    info = pathlib.Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return found[1] if found else ""


def run_suite(suite: str) -> tuple[dict[str, object], list[str]]:
    """Prints a suite's tables. Returns its record, and the rows that differ from their peers."""
    common.used_peers.clear()
    common.skipped.clear()
    sections = []
    disagreements = []
    for section in importlib.import_module(suite).sections():
        if not section.results:
            continue
        heading = ", ".join(filter(None, [section.title, section.precision, f"per {section.unit}"]))
        print(f"\n{heading}\n{bench.results_table(section.results, section.peer)}", flush=True)
        tolerance = section.tolerance or report.TOLERANCES.get(section.precision, 0)
        for result in section.results:
            if (result.error or 0) > tolerance:
                disagreements.append(f"{section.title}, {result.job}")
            if any(x and x.spread > timing.MAX_SPREAD for x in (result.ours, result.theirs)):
                print(f"Noisy at every attempt: {result.job}. Run again with --only {suite}")
        sections.append(section._asdict() | {"results": [x.as_json() for x in section.results]})
    for what in sorted(common.skipped):
        print(f"Skipped {what}")
    setting = {**report.environment(), "processor": processor(), "sharded": timing.SHARDED.get()}
    record = {
        "environment": setting | common.used_peers,
        "skipped": sorted(common.skipped),
        "sections": sections,
    }
    return record, disagreements


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=(*SUITES, "quick"), default=SUITES, help="these suites"
    )
    parser.add_argument("--json", type=pathlib.Path, help="replace their results in this file")
    parser.add_argument("--shard", action="store_true", help="spread batches over all devices")
    args = parser.parse_args()

    report.hide_mjx_deprecations()
    timing.SHARDED.set(args.shard)
    print(", ".join(f"{key} {value}" for key, value in report.environment().items()))
    record = json.loads(args.json.read_text()) if args.json and args.json.exists() else {}
    has_failed = False
    for suite in args.only:
        record[suite], disagreements = run_suite(suite)
        if args.json:
            args.json.write_text(json.dumps(record, indent=1) + "\n")
        for row in disagreements:
            report.progress(f"The result differs from the peer's: {row}")
            has_failed = True
    return 1 if has_failed else 0


if __name__ == "__main__":
    sys.exit(main())
