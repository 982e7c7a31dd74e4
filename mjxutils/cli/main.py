"""The `mjxutils` command: parses the arguments, and reports bad input in one line."""

import argparse
import io
import os
import pathlib
import sys
from collections.abc import Callable, Sequence

import jax
import mujoco

from mjxutils._src.compat.versions import VersionError
from mjxutils._src.model.names import resolve_one
from mjxutils.cli import bench, check, file_commands, report
from mjxutils.cli.jobs import deepest_frame
from mjxutils.cli.robots import HUMANOID, put_robot
from mjxutils.mjcf.collected_warnings import collected_warnings, distinct_messages
from mjxutils.mjcf.portable.portable_xml import TARGETS
from mjxutils.mjcf.sources import encoding_errors, read_model
from mjxutils.types import FrameType

_EXIT_BAD_INPUT = 2
_EXIT_INTERRUPTED = 130  # as a shell reports SIGINT
_EXIT_BROKEN_PIPE = 141  # as a shell reports SIGPIPE

_ANY_MODEL_FILE = "an MJCF, URDF or MJB file"


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command, by default the one in `sys.argv`, and returns its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A model's names may have characters that the terminal cannot show.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run_and_report_errors(argv)
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    except BrokenPipeError:
        return _EXIT_BROKEN_PIPE
    except OSError:  # standard error cannot be written either
        return _EXIT_BAD_INPUT
    finally:
        _discard_unwritable_output()


def _run_and_report_errors(argv: Sequence[str] | None) -> int:
    with collected_warnings() as caught:
        try:
            return _run(argv)
        except BrokenPipeError:  # an OSError, but not bad input
            raise
        except (ValueError, OSError, VersionError, mujoco.FatalError) as error:
            # MuJoCo often gives the cause of an error in a warning just before it.
            messages = dict.fromkeys([_describe(error).rstrip(), *distinct_messages(caught)])
            report.progress(f"mjxutils: {'. '.join(messages)}")
            caught.clear()
            return _EXIT_BAD_INPUT
        finally:
            for message in distinct_messages(caught):
                report.progress(f"warning: {message}")


def _run(argv: Sequence[str] | None) -> int:
    report.hide_mjx_deprecations()
    try:
        args = build_parser().parse_args(argv)
        is_x64 = args.x64 or report.precision() == "float64"
        with jax.enable_x64(is_x64), encoding_errors(args.model):
            return args.run(args)
    finally:
        print(end="", flush=True)  # a closed pipe or a full disk may show only now


def _describe(error: Exception) -> str:
    if not isinstance(error, OSError) or error.strerror is None:
        return str(error)
    if error.filename is None:  # only the standard streams have no name
        return f"cannot write to standard output: {error.strerror}"
    return f"cannot read {error.filename}: {error.strerror}"


def _discard_unwritable_output() -> None:
    """Python flushes both streams at exit, and would report the same failure in its own words."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def build_parser() -> argparse.ArgumentParser:
    """Returns the parser of all the commands. Each one stores its function as `run`."""
    parser = argparse.ArgumentParser(
        prog="mjxutils", description="The MuJoCo utilities that MJX lacks."
    )
    subparsers = parser.add_subparsers(dest="command", required=True)

    def add_command(
        name: str, run: Callable[[argparse.Namespace], int], summary: str
    ) -> argparse.ArgumentParser:
        command = subparsers.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=run, x64=False)
        return command

    summary = "list the bodies, joints, actuators, sensors and collisions"
    command = add_command("inspect", file_commands.inspect, summary)
    _add_model(command)
    _add_json(command)

    summary = "find mistakes in a model, and say how to fix them"
    command = add_command("doctor", file_commands.doctor, summary)
    _add_model(command)
    _add_json(command)
    command.add_argument("--keyframe", help="the start pose (default: home, the first, or qpos0)")

    summary = "remove the geometry, actuators and sensors, and keep the dynamics"
    command = add_command("reduce", file_commands.reduce, summary)
    _add_model(command)
    _add_output(command)
    command.add_argument(
        "--keep-site",
        metavar="NAME",
        action="append",
        default=[],
        help="a site to keep; may be repeated",
    )
    command.add_argument(
        "--keep-couplings",
        action="store_true",
        help="also keep equalities and passive spatial tendons, with their sites",
    )

    summary = "write one plain MJCF file that other simulators can import"
    _add_portable_arguments(add_command("portable", file_commands.portable, summary))

    summary = "write the posed, textured scene as a GLB file"
    _add_export_arguments(add_command("export", file_commands.export, summary))

    summary = "compare the JAX functions with their NumPy reference implementations"
    _add_check_arguments(add_command("check", _check, summary))

    _add_bench_arguments(add_command("bench", _bench, "time the JAX functions against plain MJX"))
    return parser


def _add_portable_arguments(command: argparse.ArgumentParser) -> None:
    _add_model(command, "an MJCF or URDF file")
    _add_json(command)
    _add_output(command)
    command.add_argument(
        "--target",
        choices=TARGETS,
        default="mujoco",
        help="the simulator that will read the file (default: mujoco)",
    )
    command.add_argument(
        "--rename",
        nargs=2,
        metavar=("OLD", "NEW"),
        action="append",
        default=[],
        help="rename a joint or tendon; may be repeated",
    )


def _add_export_arguments(command: argparse.ArgumentParser) -> None:
    _add_model(command)
    _add_output(command, required=True)
    command.add_argument("--keyframe", help="the pose (default: qpos0)")
    command.add_argument(
        "--groups", nargs="+", type=int, default=[0, 1, 2], help="geom groups (default: 0 1 2)"
    )
    command.add_argument(
        "--up", choices=("y", "z"), default="y", help="the file's up axis (default: y)"
    )


def _add_check_arguments(command: argparse.ArgumentParser) -> None:
    _add_optional_model(command)
    _add_x64(command)
    command.add_argument(
        "--only",
        metavar="PATTERN",
        default="*",
        help="check only the functions whose names match, such as 'compute_*'",
    )


def _add_bench_arguments(command: argparse.ArgumentParser) -> None:
    _add_optional_model(command)
    _add_x64(command)
    _add_json(command)
    command.add_argument(
        "--batch",
        type=_batch_size,
        default=4096,
        help="the number of states in each call (default: 4096)",
    )
    frame = command.add_mutually_exclusive_group()
    frame.add_argument("--site", help="the frame to time (default: the deepest site, or body)")
    frame.add_argument("--body", help="time a body's frame instead")


def _add_model(command: argparse.ArgumentParser, formats: str = _ANY_MODEL_FILE) -> None:
    command.add_argument("model", metavar="MODEL", type=pathlib.Path, help=formats)
    _add_package_dirs(command)


def _add_optional_model(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "model",
        metavar="MODEL",
        type=pathlib.Path,
        nargs="?",
        default=HUMANOID,
        help=f"{_ANY_MODEL_FILE} (default: the humanoid that comes with MJX)",
    )
    _add_package_dirs(command)


def _add_package_dirs(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--package-dir",
        dest="package_dirs",
        metavar="DIR",
        type=pathlib.Path,
        action="append",
        default=[],
        help="a package, or a folder of packages, for a URDF's package:// paths; may be repeated",
    )


def _add_output(command: argparse.ArgumentParser, *, required: bool = False) -> None:
    text = "the file to write" if required else "the file to write (default: standard output)"
    command.add_argument("-o", "--output", type=pathlib.Path, required=required, help=text)


def _add_json(command: argparse.ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print the report as JSON")


def _add_x64(command: argparse.ArgumentParser) -> None:
    command.add_argument("--x64", action="store_true", help="compute in float64")


def _batch_size(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)


def _check(args: argparse.Namespace) -> int:
    return check.run(put_robot(read_model(args.model, args.package_dirs)), args.only)


def _bench(args: argparse.Namespace) -> int:
    mj_model = read_model(args.model, args.package_dirs)
    return bench.run(put_robot(mj_model), _frame_to_time(mj_model, args), args.batch, args.json)


def _frame_to_time(m: mujoco.MjModel, args: argparse.Namespace) -> tuple[int, FrameType]:
    if m.nv == 0:
        raise ValueError(f"{args.model} has no joints, so there is nothing to time")
    if args.site is not None:
        return resolve_one(m, "site", args.site), "site"
    if args.body is not None:
        return resolve_one(m, "body", args.body), "body"
    return deepest_frame(m)
