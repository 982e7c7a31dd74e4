"""Programs that were written against a release keep working.

`released_api.txt` lists the released names, signatures and flags. It is edited by hand, and only
to add the lines of a new release. No script writes it.
"""

import argparse
import enum
import hashlib
import inspect
import operator
import pathlib
import re

import pytest

import mjxutils as mxu
from mjxutils.cli.main import build_parser

LINES = pathlib.Path(__file__).with_name("released_api.txt").read_text().splitlines()
FIRST_RELEASE_LINES = 389
FIRST_RELEASE_SHA256 = "e0fa0c703c56bbacf300a3bfc70ac8812d930c0c7deacf8fb0489d257cd3436f"

RELEASED_TYPES = """
Model Values Index Element Elements FrameType SUPPORTED_FRAMES Ref SUPPORTED_REFS SetType TaskPart
Difference Spline Interp ArrayT Pose Velocity Acceleration Jacobian AxisAngle JointIndices Interval
Hull FootFrame NormType LinearJointProperties PDGains Command PIDState DCMotorState DelayState
EditKind EditRule Severity Finding Rollout Transition ObservedTransition ConstraintJacobian RGB RGBA
HSV Ground Wrench CenterOfPressure AirTime PoseError IKResult
"""


def parameters(member):
    """A signature's parameters in the file's form, without annotations."""
    signature = inspect.signature(member)
    return [
        parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()
    ]


def signature_text(parameters):
    # An enum's member is written as `NormType.L2`.
    return re.sub(r"<(\w+\.\w+): .*?>", r"\1", str(inspect.Signature(parameters)))


def assert_signature_holds(member, released):
    """A function may gain options. A named tuple may not grow, since callers unpack it."""
    current = parameters(member)
    if not (inspect.isclass(member) and issubclass(member, tuple)):
        names = set(re.findall(r"[(,] ?\*{0,2}(\w+)", released))
        current = [x for x in current if x.name in names or not is_added_option(x)]
    assert signature_text(current) == released


def is_added_option(parameter):
    return parameter.kind == parameter.KEYWORD_ONLY and parameter.default is not parameter.empty


def assert_flags_hold(command, flags):
    actions = build_parser()._actions
    (commands,) = (x.choices for x in actions if isinstance(x, argparse._SubParsersAction))
    current = {flag for action in commands[command]._actions for flag in action.option_strings}
    assert set(flags) <= current


def assert_line_holds(line):
    if line.startswith("mjxutils "):
        _, command, *flags = line.split()
        assert_flags_hold(command, flags)
        return
    name, rest = re.fullmatch(r"([\w.]+)(.*)", line).groups()
    *path, last = name.split(".")
    namespace = operator.attrgetter(".".join(path))(mxu) if path else mxu
    assert last in namespace.__all__
    member = getattr(namespace, last)
    if rest.startswith("("):
        assert_signature_holds(member, rest)
    elif rest:
        assert issubclass(member, enum.Enum)
        assert set(rest.removeprefix(": ").split(", ")) <= {f"{x.name}={x.value!r}" for x in member}


@pytest.mark.parametrize("line", LINES, ids=lambda line: re.split(r"[(:]| -", line)[0])
def test_released_line_holds(line):
    assert_line_holds(line)


@pytest.mark.parametrize(
    "line",
    [
        "rotations.gone(quat)",
        "rotations.quat_mul(left, right)",
        "rotations.quat_mul(a)",
        "rotations.quat_to_euler(quat, seq='zyx')",
        "norms.norm(x, norm_type, *, p=None, q=None, r=None)",
        "GradientReport(verdict, entry, forward, reverse, differences, uncertainty, left, right)",
        "norms.NormType: L2=3",
        "mjxutils check --gone",
    ],
)
def test_a_broken_promise_is_noticed(line):
    with pytest.raises(AssertionError):
        assert_line_holds(line)


def test_a_new_option_is_no_break():
    assert_line_holds("norms.norm(x, norm_type, *, p=None)")


def test_the_released_lines_are_unchanged():
    text = "\n".join(LINES[:FIRST_RELEASE_LINES])
    assert hashlib.sha256(text.encode()).hexdigest() == FIRST_RELEASE_SHA256


def test_the_module_of_types_keeps_its_names():
    assert [name for name in RELEASED_TYPES.split() if not hasattr(mxu.types, name)] == []


def test_what_the_released_demo_imports_is_kept():
    from mjxutils.cli.bench import race_mjx, results_table
    from mjxutils.cli.robots import HUMANOID, put_robot

    assert all(map(callable, (race_mjx, results_table, put_robot)))
    assert HUMANOID.exists()
