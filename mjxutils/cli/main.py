"""Parses the command line, and turns bad input into one line."""

import argparse
import io
import os
import pathlib
import sys
from collections.abc import Callable, Sequence
from typing import Any

import jax
import mujoco

from mjxutils._src.model.names import resolve_one
from mjxutils.cli import bench, check, report, tools
from mjxutils.cli.jobs import deepest_frame
from mjxutils.cli.robots import HUMANOID, put_robot
from mjxutils.mjcf.portable.converting import TARGETS
from mjxutils.mjcf.sources import collected_warnings, read_model
from mjxutils.types import FrameType

_BAD_INPUT, _INTERRUPTED, _READER_LEFT = 2, 130, 141
_ANY_FILE = "an MJCF, URDF or MJB file"
_OPTIONAL_FILE = f"{_ANY_FILE} (default: the humanoid that comes with MJX)"
_FLAGS = {"--json": "print the report as JSON", "--x64": "compute in float64"}


def _batch_size(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mjxutils", description="The MuJoCo utilities that MJX lacks."
    )
    commands = parser.add_subparsers(dest="command", required=True)

    def add(
        run: Callable[[argparse.Namespace], int], summary: str, *flags: str, model: str = _ANY_FILE
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(run.__name__.strip("_"), help=summary, description=summary)
        command.set_defaults(run=run, x64=False)
        optional: Any = {"nargs": "?", "default": HUMANOID} if model == _OPTIONAL_FILE else {}
        command.add_argument("model", metavar="MODEL", type=pathlib.Path, help=model, **optional)
        for flag in flags:
            command.add_argument(flag, action="store_true", help=_FLAGS[flag])
        return command

    def add_output(command: argparse.ArgumentParser, required: bool = False) -> None:
        text = "the file to write" + ("" if required else " (default: standard output)")
        command.add_argument("-o", "--output", type=pathlib.Path, required=required, help=text)

    add(tools.inspect, "list the bodies, joints, actuators, sensors and collisions", "--json")

    doctor = add(tools.doctor, "say what is wrong with a model, where, and the mend", "--json")
    doctor.add_argument("--keyframe", help="the start pose (default: home, the first, or qpos0)")

    reduce = add(tools.reduce, "keep only the bodies, joints and inertials")
    add_output(reduce)
    reduce.add_argument(
        "--keep-site", metavar="NAME", action="append", default=[], help="may be repeated"
    )

    portable = add(
        tools.portable, "write one plain MJCF file", "--json", model="an MJCF or URDF file"
    )
    add_output(portable)
    portable.add_argument(
        "--target", choices=TARGETS, default="mujoco", help="who will read it (default: mujoco)"
    )
    portable.add_argument(
        "--rename",
        nargs=2,
        metavar=("OLD", "NEW"),
        action="append",
        default=[],
        help="rename a joint or tendon; may be repeated",
    )

    export = add(tools.export, "write the posed, textured scene as a GLB file")
    add_output(export, required=True)
    export.add_argument("--keyframe", help="the pose (default: qpos0)")
    export.add_argument(
        "--groups", nargs="+", type=int, default=[0, 1, 2], help="geom groups (default: 0 1 2)"
    )
    export.add_argument(
        "--up", choices=("y", "z"), default="y", help="the file's up axis (default: y)"
    )

    checking = add(
        _check, "compare the JAX functions with their NumPy twins", "--x64", model=_OPTIONAL_FILE
    )
    checking.add_argument("--only", metavar="PATTERN", default="*", help="such as 'compute_*'")

    racing = add(
        _bench, "race the JAX functions against plain MJX", "--x64", "--json", model=_OPTIONAL_FILE
    )
    racing.add_argument(
        "--batch", type=_batch_size, default=4096, help="states a call (default: 4096)"
    )
    frame = racing.add_mutually_exclusive_group()
    frame.add_argument("--site", help="the frame to time (default: the deepest site, or body)")
    frame.add_argument("--body", help="a body's frame instead")
    return parser


def _chosen_frame(m: mujoco.MjModel, args: argparse.Namespace) -> tuple[int, FrameType]:
    if not m.nv:
        raise ValueError(f"{args.model} has no joints, so there is nothing to time")
    if args.site is not None:
        return resolve_one(m, "site", args.site), "site"
    if args.body is not None:
        return resolve_one(m, "body", args.body), "body"
    return deepest_frame(m)


def _check(args: argparse.Namespace) -> int:
    return check.run(put_robot(read_model(args.model)), args.only)


def _bench(args: argparse.Namespace) -> int:
    mj_model = read_model(args.model)
    return bench.run(put_robot(mj_model), _chosen_frame(mj_model, args), args.batch, args.json)


def _run(args: argparse.Namespace) -> int:
    with collected_warnings() as notices:
        try:
            return args.run(args)
        except BrokenPipeError:
            raise
        except (ValueError, OSError, mujoco.FatalError) as error:
            said = dict.fromkeys([*(str(notice.message) for notice in notices), str(error)])
            report.progress(f"mjxutils: {'. '.join(said)}")
            notices.clear()
            return _BAD_INPUT
        finally:
            for text in dict.fromkeys(str(notice.message) for notice in notices):
                report.progress(f"warning: {text}")


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command and returns its exit status."""
    args = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal lacks
    try:
        with jax.enable_x64(args.x64 or report.precision() == "float64"):
            return _run(args)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        return _READER_LEFT
