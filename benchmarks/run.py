"""Measures the figures of docs/performance.md. Run it on a quiet machine: `make bench`."""

import argparse
import json
import pathlib
import sys

import dynamics
import gradients
import kinematics
import numerics
import tasks
from common import BATCH

from mjxutils.cli import bench, report

SUITES = {
    "kinematics": kinematics.sections,
    "dynamics": dynamics.sections,
    "gradients": gradients.sections,
    "tasks": tasks.sections,
    "numerics": numerics.sections,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SUITES, help="run one suite")
    parser.add_argument("--json", type=pathlib.Path, help="also write the results to this file")
    args = parser.parse_args()

    record = {**report.environment(), "batch": BATCH}
    print(", ".join(f"{key} {value}" for key, value in record.items()))
    disagree = False
    for suite in [args.only] if args.only else SUITES:
        for title, results, peer, precision, tolerance in SUITES[suite]():
            print(f"\n{title}, {precision}\n{bench.results_table(results, peer)}", flush=True)
            record[f"{title}, against {peer}, {precision}"] = [r.as_json() for r in results]
            tolerance = tolerance or report.TOLERANCES[precision]
            disagree |= any((r.error or 0) > tolerance for r in results)
    if args.json:
        args.json.write_text(json.dumps(record, indent=2) + "\n")
    return int(disagree)


if __name__ == "__main__":
    sys.exit(main())
