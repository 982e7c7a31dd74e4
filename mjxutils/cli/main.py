"""Parses the command line, and turns bad input into one line."""

import argparse
import os
import pathlib
import sys
from collections.abc import Sequence

import jax
import mujoco

from mjxutils.cli import bench, check, report
from mjxutils.cli.jobs import deepest_frame
from mjxutils.cli.robots import HUMANOID, load_model, put_robot
from mjxutils.structure.names import resolve_one
from mjxutils.types import FrameType

_BAD_INPUT, _INTERRUPTED, _READER_LEFT = 2, 130, 141


def _batch_size(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mjxutils", description="The MuJoCo utilities that MJX lacks."
    )
    commands = parser.add_subparsers(dest="command", required=True)

    def add_command(name: str, summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.add_argument(
            "model",
            metavar="MODEL",
            nargs="?",
            type=pathlib.Path,
            default=HUMANOID,
            help="an MJCF, URDF or MJB file (default: the humanoid that comes with MJX)",
        )
        command.add_argument("--x64", action="store_true", help="compute in float64")
        return command

    add_command("check", "compare the JAX functions with their NumPy twins")
    racing = add_command("bench", "race the JAX functions against plain MJX")
    racing.add_argument(
        "--batch", type=_batch_size, default=4096, help="states a call (default: 4096)"
    )
    racing.add_argument("--json", action="store_true", help="print JSON instead of a table")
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


def _run(args: argparse.Namespace) -> int:
    try:
        mj_model = load_model(args.model)
        frame = _chosen_frame(mj_model, args) if args.command == "bench" else None
    except (ValueError, OSError) as error:
        report.progress(f"mjxutils: {error}")
        return _BAD_INPUT
    robot = put_robot(mj_model)
    return check.run(robot) if frame is None else bench.run(robot, frame, args.batch, args.json)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command and returns its exit status."""
    args = _parser().parse_args(argv)
    try:
        with jax.enable_x64(args.x64 or report.precision() == "float64"):
            return _run(args)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        return _READER_LEFT
