"""The types that the JAX functions and their NumPy twins share."""

import enum
from collections.abc import Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar, get_args

import jax
import mujoco
import numpy as np
from mujoco import mjx

Model: TypeAlias = mjx.Model | mujoco.MjModel

Values: TypeAlias = jax.typing.ArrayLike | Sequence[Any]
"""Anything that makes an array, nested lists included."""

Index: TypeAlias = int | np.integer | jax.Array

Element: TypeAlias = str | int | np.integer | jax.Array
"""One element of a model, by name or by id."""

Elements: TypeAlias = Element | Sequence[Element] | np.ndarray
"""One element or several."""

FrameType: TypeAlias = Literal["body", "geom", "site", "inertial", "camera"]
SUPPORTED_FRAMES: tuple[FrameType, ...] = get_args(FrameType)

Ref: TypeAlias = Literal["local_world_aligned", "local", "world"]
SUPPORTED_REFS: tuple[Ref, ...] = get_args(Ref)

SetType: TypeAlias = Literal["geom", "body", "subtree"]
TaskPart: TypeAlias = Literal["both", "linear", "angular"]

Difference: TypeAlias = Literal["central", "forward"]
Spline: TypeAlias = Literal["linear", "cubic"]
Interp: TypeAlias = Literal["zoh", "linear", "cubic"]

ArrayT = TypeVar("ArrayT", jax.Array, np.ndarray)


class Pose(NamedTuple, Generic[ArrayT]):
    """A position `(..., 3)` and a unit quaternion `(..., 4)`, scalar first."""

    pos: ArrayT
    quat: ArrayT


class Velocity(NamedTuple, Generic[ArrayT]):
    """Linear (m/s) and angular (rad/s) velocity, each `(..., 3)`."""

    linear: ArrayT
    angular: ArrayT


class Acceleration(NamedTuple, Generic[ArrayT]):
    """Linear (m/s²) and angular (rad/s²) acceleration, each `(..., 3)`."""

    linear: ArrayT
    angular: ArrayT


class Jacobian(NamedTuple, Generic[ArrayT]):
    """The maps from `qvel` to linear and to angular velocity, each `(..., 3, nv)`."""

    jacp: ArrayT
    jacr: ArrayT


class AxisAngle(NamedTuple, Generic[ArrayT]):
    """A unit axis `(..., 3)` and an angle `(...)` in radians."""

    axis: ArrayT
    angle: ArrayT


class JointIndices(NamedTuple):
    """Where joints are stored: `qpos` indexes `d.qpos`, `dof` indexes `d.qvel` and its like."""

    qpos: np.ndarray
    dof: np.ndarray


class Interval(NamedTuple, Generic[ArrayT]):
    """The indices of the knots on either side of a value. They are equal where an end holds."""

    lower: ArrayT
    upper: ArrayT


class Hull(NamedTuple, Generic[ArrayT]):
    """The `count` corners of a convex hull, in `indices`, whose spare entries repeat the first."""

    indices: ArrayT
    count: ArrayT  # type: ignore[assignment]  # hides tuple.count, which is of no use here


class FootFrame(NamedTuple, Generic[ArrayT]):
    """A stance's centre `(3,)`, and its axes as a matrix's columns and as a quaternion."""

    pos: ArrayT
    mat: ArrayT
    quat: ArrayT


class NormType(enum.IntEnum):
    """The cost norms of MuJoCo MPC, by its numbers. `mjxutils.norms` has the formulas."""

    NULL = -1
    QUADRATIC = 0
    L22 = 1
    L2 = 2
    COSH = 3
    POWER_LOSS = 5
    SMOOTH_ABS_LOSS = 6
    SMOOTH_ABS2_LOSS = 7
    RECTIFY_LOSS = 8


class LinearJointProperties(NamedTuple):
    """What a slide joint sees of a rotary motor: kg, m/s and N."""

    armature: Any
    velocity_limit: Any
    effort_limit: Any


class PDGains(NamedTuple):
    """Stiffness and damping."""

    kp: Any
    kd: Any


class Command(NamedTuple):
    """What a motor is told. Those that are not None are what MJCF lists in `input`."""

    pos: Any = None
    vel: Any = None
    ff: Any = None
    voltage: Any = None


class PIDState(NamedTuple):
    """The last setpoint after the slew limit, and the integral of the position error."""

    setpoint: Any
    integral: Any


class DCMotorState(NamedTuple):
    """The controller's state, the rise over ambient (K), LuGre's deflection and the current (A)."""

    controller: PIDState
    temperature: Any
    bristle: Any
    current: Any


class DelayState(NamedTuple):
    """Past commands along a leading axis, newest first; the lag; and the steps taken so far."""

    history: Any
    lag: Any
    steps: Any


EditKind: TypeAlias = Literal["safe", "set_const", "derived", "ignored", "recompile"]


class EditRule(NamedTuple):
    """Whether a model's field may be edited, and the fields that are derived from it."""

    field: str
    kind: EditKind
    updates: tuple[str, ...]
    advice: str


Severity: TypeAlias = Literal["error", "warning"]


class Finding(NamedTuple):
    """A problem with an element of a model. `code` names its kind, for programs to filter by."""

    severity: Severity
    code: str
    element: str
    problem: str
    mend: str

    @property
    def fix(self) -> str:
        """What to do about the problem."""
        return self.mend

    def __str__(self) -> str:
        return f"{self.severity}: {self.element}: {self.problem}. {self.fix}. [{self.code}]"


class Rollout(NamedTuple):
    """What was recorded after each control, the last `Data`, and the first bad control or -1."""

    outputs: Any
    data: Any
    diverged: Any
    diverged_at: Any


class Transition(NamedTuple, Generic[ArrayT]):
    """The next state's Jacobians by the state and by the control."""

    A: ArrayT
    B: ArrayT


class ObservedTransition(NamedTuple, Generic[ArrayT]):
    """A `Transition`, and the sensors' Jacobians by the state and by the control."""

    A: ArrayT
    B: ArrayT
    C: ArrayT
    D: ArrayT


class ConstraintJacobian(NamedTuple, Generic[ArrayT]):
    """The `(nefc, nv)` Jacobian, and which of its rows are active."""

    jacobian: ArrayT
    active: ArrayT


class RGB(NamedTuple):
    """Red, green and blue, from 0 to 1."""

    r: Any
    g: Any
    b: Any


class RGBA(NamedTuple):
    """A colour and its opacity, from 0 to 1."""

    r: Any
    g: Any
    b: Any
    a: Any = 1.0


class HSV(NamedTuple):
    """Hue, in turns from red, saturation and value, from 0 to 1."""

    h: Any
    s: Any
    v: Any


class Ground(NamedTuple, Generic[ArrayT]):
    """The world z of the ground, and whether there is any."""

    height: ArrayT
    hit: ArrayT


class Wrench(NamedTuple, Generic[ArrayT]):
    """A force (N) and a torque (N m), each `(..., 3)`."""

    force: ArrayT
    torque: ArrayT


class CenterOfPressure(NamedTuple, Generic[ArrayT]):
    """A world position `(..., 3)`, and the normal force that acts there."""

    pos: ArrayT
    load: ArrayT


class AirTime(NamedTuple, Generic[ArrayT]):
    """The seconds in the air so far, and those of a flight that has just ended."""

    current: ArrayT
    landed: ArrayT


class PoseError(NamedTuple):
    """A distance (m) and an angle (rad), for each frame."""

    position: Any
    orientation: Any


class IKResult(NamedTuple):
    """A configuration, how far it leaves the frames from their targets, and if that is enough."""

    qpos: Any
    error: PoseError
    success: Any
