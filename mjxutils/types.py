"""The argument and result types of the JAX functions and their reference implementations.

Results are named tuples, so they can be unpacked and are pytrees. They hold JAX arrays, or NumPy
arrays if they come from `mjxutils.reference`. In a shape, `...` stands for leading axes, such as
the one that a sequence of frame names adds.
"""

import enum
from collections.abc import Mapping, Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar, get_args

import jax
import mujoco
import numpy as np
from jax.typing import ArrayLike
from mujoco import mjx

# Arguments.

Model: TypeAlias = mjx.Model | mujoco.MjModel
"""A model for MJX or for MuJoCo's C engine."""

Array: TypeAlias = jax.Array | np.ndarray
"""A JAX array or a NumPy array."""

ArrayT = TypeVar("ArrayT", jax.Array, np.ndarray)
"""The kind of array that a result holds, as in `Pose[jax.Array]`."""

Values: TypeAlias = ArrayLike | Sequence[Any]
"""Anything that converts to an array, nested lists included."""

PyTree: TypeAlias = Any
"""Arrays and numbers in any nest of containers that JAX knows. The caller chooses its structure."""

Index: TypeAlias = int | np.integer | jax.Array
"""One integer index, which may be traced."""

Element: TypeAlias = str | int | np.integer | jax.Array
"""One element of a model, such as a body or a joint, by name or by id."""

Elements: TypeAlias = Element | Sequence[Element] | np.ndarray
"""One element of a model, or a sequence of them.

A shell pattern, such as `"*_calf_joint"`, stands for the sequence of the elements that it matches,
in the model's order. An exact name wins over a pattern.
"""

Pairs: TypeAlias = Sequence[Element] | Sequence[Sequence[Element]] | np.ndarray | jax.Array
"""Pairs of geoms by name or by id, `(n, 2)`, or one pair, `(2,)`."""

FrameType: TypeAlias = Literal["body", "geom", "site", "inertial", "camera"]
"""What a frame's name refers to. `"inertial"` is a body's center of mass and principal axes."""

SUPPORTED_FRAMES: tuple[FrameType, ...] = get_args(FrameType)
"""The values that `frame_type` takes."""

Ref: TypeAlias = Literal["local_world_aligned", "local", "world"]
"""The point and axes of a velocity, Jacobian or wrench, as in Pinocchio's `ReferenceFrame`.

`"local_world_aligned"` is the frame's origin with the world's axes, `"local"` is the frame's origin
with its own axes, and `"world"` is the world's origin with the world's axes.
"""

SUPPORTED_REFS: tuple[Ref, ...] = get_args(Ref)
"""The values that `ref` takes."""

Solver: TypeAlias = Literal["auto", "mjx"]
"""Whose constraint solver a step uses: ours wherever it applies, or always MJX's."""

SUPPORTED_SOLVERS: tuple[Solver, ...] = get_args(Solver)
"""The values that `solver` takes."""

Precontact: TypeAlias = Mapping[tuple[Element, Element], float | jax.Array]
"""Pairs of geoms, each with the distance within which it gets a surrogate derivative."""

SetType: TypeAlias = Literal["geom", "body", "subtree"]
"""How a name selects geoms: one geom, a body's geoms, or those of a body and its descendants."""

TaskPart: TypeAlias = Literal["both", "linear", "angular"]
"""Which rows of a frame's Jacobian make up a task."""

Difference: TypeAlias = Literal["central", "forward"]
"""A finite-difference scheme."""

Spline: TypeAlias = Literal["linear", "cubic"]
"""How to interpolate between knots."""

Interp: TypeAlias = Literal["zoh", "linear", "cubic"]
"""How to interpolate a delayed command, as MJCF's `interp`. `"zoh"` is a zero-order hold."""


# Kinematics.


class Pose(NamedTuple, Generic[ArrayT]):
    """The position and orientation of a frame.

    Attributes:
        pos: The position, `(..., 3)`, in meters.
        quat: The orientation as a unit quaternion, `(..., 4)`, in the order `wxyz`.
    """

    pos: ArrayT
    quat: ArrayT


class Velocity(NamedTuple, Generic[ArrayT]):
    """The velocity of a frame. The linear part comes first, the reverse of MuJoCo's order.

    Attributes:
        linear: The linear velocity, `(..., 3)`, in m/s.
        angular: The angular velocity, `(..., 3)`, in rad/s.
    """

    linear: ArrayT
    angular: ArrayT


class Acceleration(NamedTuple, Generic[ArrayT]):
    """The acceleration of a frame. The linear part comes first, the reverse of MuJoCo's order.

    Attributes:
        linear: The linear acceleration, `(..., 3)`, in m/s².
        angular: The angular acceleration, `(..., 3)`, in rad/s².
    """

    linear: ArrayT
    angular: ArrayT


class Jacobian(NamedTuple, Generic[ArrayT]):
    """The Jacobians of a frame or a point, laid out as in `mj_jac`.

    Attributes:
        jacp: The map from `qvel` to linear velocity, `(..., 3, nv)`.
        jacr: The map from `qvel` to angular velocity, `(..., 3, nv)`.
    """

    jacp: ArrayT
    jacr: ArrayT


class AxisAngle(NamedTuple, Generic[ArrayT]):
    """A rotation as an axis and an angle.

    Attributes:
        axis: The unit axis, `(..., 3)`.
        angle: The angle, `(...)`, in radians.
    """

    axis: ArrayT
    angle: ArrayT


class JointIndices(NamedTuple):
    """Where joints are stored in the flat arrays of `Data`.

    Attributes:
        qpos: Indices into `d.qpos`.
        dof: Indices into `d.qvel`, `d.qacc` and every other array of length `nv`.
    """

    qpos: np.ndarray
    dof: np.ndarray


class PoseError(NamedTuple):
    """How far frames are from their targets. Each field is `()`, or `(n,)` for `n` frames.

    Attributes:
        position: The distance, in meters.
        orientation: The angle, in radians.
    """

    position: Array
    orientation: Array


class IKResult(NamedTuple):
    """The result of `solve_ik`. A batch of problems adds a leading axis to every array.

    Attributes:
        qpos: The solution, `(nq,)`, or the best configuration found if there is none.
        error: How far each frame is from its target at `qpos`.
        success: Whether every error is within its tolerance.
    """

    qpos: Array
    error: PoseError
    success: Array


# Dynamics.


class HeldDynamics(NamedTuple, Generic[ArrayT]):
    """The result of `compute_forward_dynamics` with frames that are `held` still.

    Attributes:
        qacc: The joint accelerations, `(nv,)`.
        force: The force (N) that the world exerts at each frame, in world axes, `(..., 3)`.
        torque: Its torque (N m) about the frame's origin, in world axes, `(..., 3)`.
    """

    qacc: ArrayT
    force: ArrayT
    torque: ArrayT


class InverseDynamicsDerivatives(NamedTuple, Generic[ArrayT]):
    """The Jacobians of the joint forces, each `(nv, nv)`.

    Attributes:
        qpos: With respect to a step of `qpos` in its tangent space.
        qvel: With respect to the velocities.
        qacc: With respect to the accelerations, which is the mass matrix.
    """

    qpos: ArrayT
    qvel: ArrayT
    qacc: ArrayT


class ForwardDynamicsDerivatives(NamedTuple, Generic[ArrayT]):
    """The Jacobians of the joint accelerations, each `(nv, nv)`.

    Attributes:
        qpos: With respect to a step of `qpos` in its tangent space.
        qvel: With respect to the velocities.
        qfrc: With respect to the joint forces, which is the inverse of the mass matrix.
    """

    qpos: ArrayT
    qvel: ArrayT
    qfrc: ArrayT


# Optimal control.


class ILQRStatus(enum.IntEnum):
    """Why `ilqr` stopped.

    Attributes:
        CONVERGED: Another iteration would save less than the tolerance.
        MAX_ITERATIONS: It made all its iterations.
        STALLED: No step lowered the cost, however short. That is usual at a contact's kink.
        DIVERGED: The first guess diverged, or its cost is not finite, so nothing was optimized.
        NOT_DIFFERENTIABLE: A cost or the step has no finite derivative on the trajectory.
    """

    CONVERGED = 0
    MAX_ITERATIONS = 1
    STALLED = 2
    DIVERGED = 3
    NOT_DIFFERENTIABLE = 4


class ILQRResult(NamedTuple):
    """The result of `ilqr`.

    Attributes:
        controls: The best controls, `(steps, nu)`.
        states: The states that they lead to, from the start on, `(steps + 1, nq + nv + na)`.
        gains: The feedback gains, `(steps, nu, 2 nv + na)`. In a state `x` at step `t`, apply
            `controls[t] + gains[t] @ state_difference(m, states[t], x)`.
        costs: The cost of the guess, and that after each iteration, `(iterations + 1,)`. After the
            last iteration it repeats, so `costs[-1]` is the result's.
        status: An `ILQRStatus`, as an integer.
    """

    controls: jax.Array
    states: jax.Array
    gains: jax.Array
    costs: jax.Array
    status: jax.Array


# Simulation.


class Rollout(NamedTuple):
    """The result of `rollout`.

    Attributes:
        outputs: What `observe` returned after each control step, stacked along a leading axis.
        data: The final `Data`. After a divergence, it is the last good one.
        diverged: Whether the state or the acceleration became NaN or exceeded 1e10.
        diverged_at: The index of the control step that diverged, or -1.
    """

    outputs: PyTree
    data: mjx.Data | mujoco.MjData
    diverged: ArrayLike
    diverged_at: ArrayLike


class CarriedRollout(NamedTuple):
    """The result of `rollout` with a `carry`.

    Attributes:
        outputs: As in `Rollout`.
        data: As in `Rollout`.
        diverged: As in `Rollout`.
        diverged_at: As in `Rollout`.
        carry: The final value of the caller's state. After a divergence, it is the last good one.
    """

    outputs: PyTree
    data: mjx.Data | mujoco.MjData
    diverged: ArrayLike
    diverged_at: ArrayLike
    carry: PyTree


class Transition(NamedTuple, Generic[ArrayT]):
    """The linearization of one step, `dx_next = A @ dx + B @ du`, as in `mjd_transitionFD`.

    A change of state `dx` has `nx = 2 nv + na` entries: see `state_difference`.

    Attributes:
        A: The Jacobian of the next state with respect to the state, `(nx, nx)`.
        B: The Jacobian of the next state with respect to the control, `(nx, nu)`.
    """

    A: ArrayT
    B: ArrayT


class ObservedTransition(NamedTuple, Generic[ArrayT]):
    """A `Transition` with the linearization of the sensors, `dy = C @ dx + D @ du`.

    Attributes:
        A: The Jacobian of the next state with respect to the state, `(nx, nx)`.
        B: The Jacobian of the next state with respect to the control, `(nx, nu)`.
        C: The Jacobian of `sensordata` with respect to the state, `(nsensordata, nx)`.
        D: The Jacobian of `sensordata` with respect to the control, `(nsensordata, nu)`.
    """

    A: ArrayT
    B: ArrayT
    C: ArrayT
    D: ArrayT


class ConstraintJacobian(NamedTuple, Generic[ArrayT]):
    """The constraint Jacobian, with a row for every constraint that could act.

    Attributes:
        jacobian: The map from `qvel` to the constraints' velocities, `(nefc, nv)`.
        active: Which rows are active, `(nefc,)`. The others are zero.
    """

    jacobian: ArrayT
    active: ArrayT


# Rays and distances.


class RayHits(NamedTuple, Generic[ArrayT]):
    """Where rays first meet a surface, as in `mj_ray`.

    Attributes:
        distance: The distance in units of the ray's direction, `(...)`, or -1 for a miss.
        geom_id: The geom that was hit, `(...)`, or -1.
        normal: The unit normal that points out of that geom, in world axes, `(..., 3)`, or zeros.
    """

    distance: ArrayT
    geom_id: ArrayT
    normal: ArrayT


class GeomDistances(NamedTuple, Generic[ArrayT]):
    """How far apart pairs of geoms are, as in `mj_geomDistance`.

    Attributes:
        distance: The signed distance (m), `(...)`, which is negative where they overlap.
        fromto: The first geom's nearest point, then the second one's, in the world, `(..., 6)`.
        normal: The unit vector along which moving the second geom adds most to the distance,
            `(..., 3)`. The second point is the first plus `distance * normal`.
    """

    distance: ArrayT
    fromto: ArrayT
    normal: ArrayT


# Locomotion.


class Ground(NamedTuple, Generic[ArrayT]):
    """The ground under some points.

    Attributes:
        height: The world z of the ground under each point, in meters.
        hit: Whether there is any ground under the point. If not, `height` is `if_missed`.
    """

    height: ArrayT
    hit: ArrayT


class Terrain(NamedTuple):
    """A grid of heights, centered on the origin.

    Attributes:
        heights: The height of each vertex in meters, `(nrow, ncol)`. Columns run along x and rows
            along y.
        spacing: The distance between neighboring vertices, in meters.
        spawn_points: Points on level ground to start a robot at: `(3,)` for one tile, and
            `(levels, kinds, 3)` for a curriculum.
    """

    heights: jax.Array
    spacing: float | jax.Array
    spawn_points: jax.Array


class Wrench(NamedTuple, Generic[ArrayT]):
    """A force and a torque.

    Attributes:
        force: The force, `(..., 3)`, in newtons.
        torque: The torque, `(..., 3)`, in N m.
    """

    force: ArrayT
    torque: ArrayT


class CenterOfPressure(NamedTuple, Generic[ArrayT]):
    """Where the normal forces of some contacts act on average.

    Attributes:
        pos: The position in the world, `(..., 3)`, in meters.
        load: The sum of the normal forces, `(...)`, in newtons.
    """

    pos: ArrayT
    load: ArrayT


class AirTime(NamedTuple, Generic[ArrayT]):
    """How long each foot has been off the ground.

    Attributes:
        current: The seconds since the foot left the ground, or zero while it touches.
        landed: The seconds of the flight that ended in this step, or zero if none did.
    """

    current: ArrayT
    landed: ArrayT


class Hull(NamedTuple, Generic[ArrayT]):
    """The convex hull of `n` points in a plane, in arrays of fixed shape.

    Attributes:
        indices: The vertices as indices into the points, `(n,)`, counterclockwise. The entries
            after the first `count` repeat the first vertex.
        count: The number of vertices.
    """

    indices: ArrayT
    count: ArrayT  # type: ignore[assignment]  # hides tuple.count, which is of no use here


class FootFrame(NamedTuple, Generic[ArrayT]):
    """The frame of the plane through a robot's feet.

    Attributes:
        pos: The mean position of the feet, `(3,)`.
        mat: The rotation matrix, `(3, 3)`, whose columns are the axes. z is the plane's normal.
        quat: The same rotation as a quaternion, `(4,)`.
    """

    pos: ArrayT
    mat: ArrayT
    quat: ArrayT


# Motors.


class LinearJointProperties(NamedTuple):
    """The parameters of a slide joint that a rotary motor drives.

    Attributes:
        armature: The reflected inertia, in kilograms.
        velocity_limit: The highest speed, in m/s.
        effort_limit: The highest force, in newtons.
    """

    armature: ArrayLike
    velocity_limit: ArrayLike
    effort_limit: ArrayLike


class PDGains(NamedTuple):
    """The gains of a PD controller.

    Attributes:
        kp: The stiffness, in N m/rad for a hinge or N/m for a slide.
        kd: The damping, in N m s/rad for a hinge or N s/m for a slide.
    """

    kp: ArrayLike
    kd: ArrayLike


class Command(NamedTuple):
    """The inputs of a motor. The fields that are not None are those that MJCF lists in `input`.

    Each is one number, or has an entry for each motor.

    Attributes:
        pos: The position setpoint, in radians or meters.
        vel: The velocity setpoint, in rad/s or m/s.
        ff: The feedforward torque, in N m, or force, in newtons.
        voltage: A voltage to add to the controller's. Only `dcmotor_step` takes it.
    """

    pos: Values | None = None
    vel: Values | None = None
    ff: Values | None = None
    voltage: Values | None = None


class PIDState(NamedTuple):
    """The state of PID controllers, with an entry for each motor.

    Attributes:
        setpoint: The last setpoint, after the slew-rate limit.
        integral: The integral of the position error, in rad s or m s.
    """

    setpoint: Array
    integral: Array


class DCMotorState(NamedTuple):
    """The state of DC motors, with an entry for each motor.

    Attributes:
        controller: The state of the PID controller.
        temperature: The winding's temperature above the ambient one, in kelvins.
        bristle: The bristle deflection of the LuGre friction model, in radians. A float32 motor
            without that friction keeps the rounding error of `temperature` here.
        current: The current in the winding, in amperes.
    """

    controller: PIDState
    temperature: Array
    bristle: Array
    current: Array


class DelayState(NamedTuple):
    """The state of a delay line.

    Attributes:
        history: Past commands, newest first: the command's pytree with a leading axis `nsample`.
        lag: The delay in physics steps: one number, or one for each motor.
        steps: The number of calls of `delay_step` so far.
    """

    history: PyTree
    lag: Array
    steps: Array


# Editing and inspecting models.

EditKind: TypeAlias = Literal["safe", "set_const", "derived", "ignored", "recompile"]
"""What editing a field of a model involves: see `EditRule`."""


class EditRule(NamedTuple):
    """Whether a field of an `mjx.Model` may be edited, and what must be recomputed afterward.

    Attributes:
        field: The field's full name, such as `"body_mass"` or `"opt.gravity"`.
        kind: `"safe"` if nothing is derived from the field, `"set_const"` if other fields are,
            `"derived"` if it is itself computed from others, `"ignored"` if MJX never reads it, and
            `"recompile"` if it is part of the model's structure. The first two may be edited.
        updates: The fields that are derived from this one.
        advice: What to do, as a sentence.
    """

    field: str
    kind: EditKind
    updates: tuple[str, ...]
    advice: str


Severity: TypeAlias = Literal["error", "warning"]
"""How serious a `Finding` is."""


class Finding(NamedTuple):
    """A problem with an element of a model. `str` gives it as one line.

    Attributes:
        severity: `"error"` or `"warning"`.
        code: A stable name for this kind of problem, for programs to filter by.
        element: The element or option that has the problem, such as `geom 'foot'`.
        problem: What is wrong.
        fix: What to do about it.
        mend: The older name of `fix`. The constructor and `_replace` take this one.
    """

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


# Numerics.


class Interval(NamedTuple, Generic[ArrayT]):
    """The knots on either side of a value. Outside the knots, both are the nearer end.

    Attributes:
        lower: The index of the last knot that is not above the value.
        upper: The index of the next knot.
    """

    lower: ArrayT
    upper: ArrayT


class NormType(enum.IntEnum):
    """The cost norms of MuJoCo MPC, with the numbers that it gives them.

    In the formulas, `r` is the length of the vector `x`, and sums run over its entries.

    Attributes:
        NULL: `x[0]`.
        QUADRATIC: `r² / 2`.
        L22: `(r^q + p^q)^(1/q) - p`.
        L2: `√(r² + p²) - p`.
        COSH: `Σ p² (cosh(x / p) - 1)`.
        POWER_LOSS: `Σ |x|^p`.
        SMOOTH_ABS_LOSS: `Σ (√(x² + p²) - p)`.
        SMOOTH_ABS2_LOSS: `Σ ((|x|^q + p^q)^(1/q) - p)`.
        RECTIFY_LOSS: `Σ p log(1 + exp(x / p))`, or `Σ max(x, 0)` if `p <= 0`.
    """

    NULL = -1
    QUADRATIC = 0
    L22 = 1
    L2 = 2
    COSH = 3
    POWER_LOSS = 5
    SMOOTH_ABS_LOSS = 6
    SMOOTH_ABS2_LOSS = 7
    RECTIFY_LOSS = 8


class RGB(NamedTuple):
    """A color, with each channel from 0 to 1.

    Attributes:
        r: Red.
        g: Green.
        b: Blue.
    """

    r: ArrayLike
    g: ArrayLike
    b: ArrayLike


class RGBA(NamedTuple):
    """A color and its opacity, with each channel from 0 to 1.

    Attributes:
        r: Red.
        g: Green.
        b: Blue.
        a: Alpha: 0 is transparent and 1 is opaque.
    """

    r: ArrayLike
    g: ArrayLike
    b: ArrayLike
    a: ArrayLike = 1.0


class HSV(NamedTuple):
    """A color as hue, saturation and value, each from 0 to 1.

    Attributes:
        h: The hue, as a fraction of a full turn: 0 is red, 1/3 green and 2/3 blue.
        s: The saturation: 0 is gray.
        v: The value, which is the largest of red, green and blue.
    """

    h: ArrayLike
    s: ArrayLike
    v: ArrayLike
