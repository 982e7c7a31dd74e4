"""The commands that report on a model file or convert it. Each returns its exit status."""

import argparse
import json
import os
import sys
from collections.abc import Mapping

from mjxutils import mjcf
from mjxutils._src.model.names import abridged
from mjxutils.cli import inspection, report
from mjxutils.mjcf.atomic_write import write_atomically
from mjxutils.mjcf.sources import input_files, read_model
from mjxutils.types import Finding

# Formats of meshes and images, besides those that Pillow knows.
_ASSET_SUFFIXES = (
    *(".stl", ".obj", ".mtl", ".msh", ".dae", ".ply", ".fbx", ".gltf", ".glb", ".skn", ".bin"),
    *(".ktx", ".ktx2", ".exr", ".hdr", ".svg", ".heic"),
)
_MAX_LISTED_ELEMENTS = 3


def inspect(args: argparse.Namespace) -> int:
    """`mjxutils inspect`: prints what a model has."""
    summary = inspection.summarize(read_model(args.model, args.package_dirs))
    if args.json:
        _print_json(summary)
    else:
        print("\n".join(inspection.format_summary(summary)))
    return 0


def doctor(args: argparse.Namespace) -> int:
    """`mjxutils doctor`: prints the findings of `diagnose`, and fails if one is an error."""
    findings = mjcf.diagnose(args.model, keyframe=args.keyframe, package_dirs=args.package_dirs)
    severities = [finding.severity for finding in findings]
    num_errors = severities.count("error")
    num_warnings = severities.count("warning")
    if args.json:
        records = [_finding_record(finding) for finding in findings]
        _print_json({"errors": num_errors, "warnings": num_warnings, "findings": records})
    else:
        for finding in findings:
            print(report.one_line(finding))
        if findings:
            print()
        print(f"errors: {num_errors}, warnings: {num_warnings}")
    return 1 if num_errors else 0


def _finding_record(finding: Finding) -> dict[str, str]:
    """Returns a finding for JSON, where `mend` and `fix` are two keys for the same text."""
    return {**finding._asdict(), "fix": finding.fix}


def reduce(args: argparse.Namespace) -> int:
    """`mjxutils reduce`: writes the result of `reduced_xml`."""
    xml = mjcf.reduced_xml(
        args.model,
        keep_sites=args.keep_site,
        keep_couplings=args.keep_couplings,
        package_dirs=args.package_dirs,
    )
    _write_xml(xml, args)
    return 0


def portable(args: argparse.Namespace) -> int:
    """`mjxutils portable`: writes the result of `portable_xml`, and reports what changed."""
    if args.json and args.output is None:
        raise ValueError("--json needs --output, since both would go to standard output")
    new_names = dict(args.rename)
    if len(new_names) < len(args.rename):
        raise ValueError("--rename was given the same old name twice")
    directory = None
    if args.output is not None:
        directory = args.output.absolute().parent
        if not directory.is_dir():
            raise ValueError(f"cannot write {args.output}: there is no folder {directory}")

    xml, changes, unsupported = mjcf.portable_xml(
        args.model,
        target=args.target,
        directory=directory,
        rename=new_names,
        package_dirs=args.package_dirs,
    )
    _write_xml(xml, args)

    if args.json:
        _print_json(
            {
                "changes": [note._asdict() for note in changes],
                "unsupported": [note._asdict() for note in unsupported],
            }
        )
        return 0
    # Without an output file, standard output holds the XML.
    stream = sys.stderr if args.output is None else sys.stdout
    for note in changes:
        print(_format_note("changed", note), file=stream)
    for note in unsupported:
        print(_format_note("may be ignored", note), file=stream)
    return 0


def _format_note(label: str, note: mjcf.Note) -> str:
    line = f"{label}: {note.what}"
    if note.elements:
        line += f": {abridged(note.elements, _MAX_LISTED_ELEMENTS)}"
    return report.one_line(line)


def export(args: argparse.Namespace) -> int:
    """`mjxutils export`: writes a GLB file with `export_glb`."""
    m = read_model(args.model, args.package_dirs)
    _check_output_is_no_input(args)
    mjcf.export_glb(m, args.output, keyframe=args.keyframe, groups=args.groups, up=args.up)
    return 0


def _print_json(record: Mapping[str, object]) -> None:
    print(json.dumps(record, indent=2))


def _write_xml(xml: str, args: argparse.Namespace) -> None:
    if args.output is None:
        if sys.stdout is None:
            raise ValueError("standard output is closed: give a file with --output")
        sys.stdout.buffer.write(xml.encode())  # UTF-8, whatever the terminal's encoding
    else:
        _check_output_is_no_input(args)
        write_atomically(args.output, xml.encode())


def _check_output_is_no_input(args: argparse.Namespace) -> None:
    """Raises if the output would overwrite the model, a file that it includes, or an asset."""
    if not args.output.exists():
        return
    from PIL import Image

    inputs = input_files(args.model, args.package_dirs)
    if any(os.path.exists(path) and args.output.samefile(path) for path in inputs):
        raise ValueError(f"{args.output} is an input: choose another output")
    # MuJoCo lists wrong paths for the assets of included files. So no existing mesh or image is
    # overwritten, whether or not it is on that list, except that `export` replaces a GLB file.
    protected = {*_ASSET_SUFFIXES, *Image.registered_extensions()}
    if args.command == "export":
        protected.remove(".glb")
    if args.output.resolve().suffix.lower() in protected:
        raise ValueError(
            f"{args.output} is a mesh or an image, and may be an input: choose another output"
        )
