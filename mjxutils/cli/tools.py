"""The commands that read a model file, and report on it or convert it."""

import argparse
import json
import os
import pathlib
import sys
from typing import Any

import mujoco

from mjxutils import mjcf
from mjxutils._src.model.names import abridged
from mjxutils.cli import inspection, report
from mjxutils.mjcf.sources import read_model, write_whole

_ASSET_SUFFIXES = (".stl", ".obj", ".msh", ".dae", ".skn", ".png", ".ktx", ".bin")


def _print_json(record: Any) -> None:
    print(json.dumps(record, indent=2))


def _check_output(args: argparse.Namespace) -> None:
    """Refuses the model itself, and the files that it includes or takes assets from."""
    if args.output is None or not args.output.exists():
        return
    inputs = [args.model]
    if args.model.suffix.lower() in (".xml", ".mjcf"):
        inputs += mujoco.mju_getXMLDependencies(os.path.abspath(args.model))
    if any(os.path.exists(path) and args.output.samefile(path) for path in inputs):
        raise ValueError(f"{args.output} is an input: choose another output")
    # MuJoCo lists no dependencies for URDF, and misplaces the assets of included files.
    if args.output.resolve().suffix.lower() in _ASSET_SUFFIXES:
        raise ValueError(f"{args.output} is an asset, and may be an input: choose another output")


def _deliver(xml: str, args: argparse.Namespace) -> None:
    _check_output(args)
    if args.output is None:
        sys.stdout.buffer.write(xml.encode())
    else:
        write_whole(args.output, xml.encode())


def inspect(args: argparse.Namespace) -> int:
    model = inspection.describe_model(read_model(args.model))
    if args.json:
        _print_json(model)
    else:
        print(*inspection.as_lines(model), sep="\n")
    return 0


def doctor(args: argparse.Namespace) -> int:
    findings = mjcf.diagnose(args.model, keyframe=args.keyframe)
    errors = sum(finding.severity == "error" for finding in findings)
    counts = {"errors": errors, "warnings": len(findings) - errors}
    if args.json:
        _print_json({**counts, "findings": [finding._asdict() for finding in findings]})
    else:
        print(*map(report.one_line, findings), sep="\n", end="\n\n" if findings else "")
        print("errors: {errors}, warnings: {warnings}".format(**counts))
    return 1 if errors else 0


def reduce(args: argparse.Namespace) -> int:
    _deliver(mjcf.reduced_xml(args.model, keep_sites=args.keep_site), args)
    return 0


def portable(args: argparse.Namespace) -> int:
    if args.json and args.output is None:
        raise ValueError("--json needs --output, since both would go to standard output")
    names = dict(args.rename)
    if len(names) < len(args.rename):
        raise ValueError("--rename was given the same old name twice")
    directory: pathlib.Path | None = args.output and args.output.absolute().parent
    if directory and not directory.is_dir():
        raise ValueError(f"cannot write {args.output}: there is no folder {directory}")
    result = mjcf.portable_xml(args.model, target=args.target, directory=directory, rename=names)
    _deliver(result.xml, args)

    sections = {"changes": result.changes, "unsupported": result.unsupported}
    if args.json:
        _print_json({key: [note._asdict() for note in notes] for key, notes in sections.items()})
        return 0
    for label, notes in zip(("changed", "may be ignored"), sections.values(), strict=True):
        for what, elements in notes:
            listed = f": {abridged(elements, 3)}" if elements else ""
            line = report.one_line(f"{label}: {what}{listed}")
            print(line, file=sys.stdout if args.output else sys.stderr)
    return 0


def export(args: argparse.Namespace) -> int:
    m = read_model(args.model)
    _check_output(args)
    mjcf.export_glb(m, args.output, keyframe=args.keyframe, groups=args.groups, up=args.up)
    return 0
