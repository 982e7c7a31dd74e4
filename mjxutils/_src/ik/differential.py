"""`solve_differential_ik`: one step of inverse kinematics, as a velocity for a control loop."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.batching.batch_last import batch_last
from mjxutils._src.ik.arguments import Setup, read_request
from mjxutils._src.ik.least_squares import BoundedLeastSquares, min_damping
from mjxutils._src.ik.problem import Goal, Settings
from mjxutils._src.math.arrays import clamp, direction_and_length
from mjxutils._src.math.static_indexing import take
from mjxutils._src.model.addresses import FREE
from mjxutils._src.model.ik_arguments import Arrays, Weights
from mjxutils._src.model.ik_structure import Names
from mjxutils._src.model.inputs import read_array
from mjxutils._src.validation import (
    check_fraction,
    check_not_negative,
    check_positive,
    is_concrete,
)
from mjxutils.types import Element, Elements, FrameType, Model, Pairs, Values

# How many of the pairs in `avoid` a step minds: those with the least room.
_CLEARANCE_ROWS = 12

# A step may use up this share of the room between two geoms. Its motion is not quite straight.
_APPROACH = 0.5

# The step aims for twice this distance (m) more than the clearance.
_CLEARANCE_TOLERANCE = 1e-4


def solve_differential_ik(
    m: Model,
    qpos: Values,
    frame_name: Elements | None,
    frame_type: FrameType,
    pos: Values | None = None,
    quat: Values | None = None,
    *,
    dt: Values,
    max_velocity: Values = np.inf,
    gain: Values = 1.0,
    direction: Values | None = None,
    axis: Values = (0.0, 0.0, 1.0),
    relative_to: Element | Sequence[Element | None] | None = None,
    relative_type: FrameType | None = None,
    com: Values | None = None,
    com_body: Element | None = None,
    position_weight: Values = 1.0,
    orientation_weight: Values = 1.0,
    direction_weight: Values = 1.0,
    com_weight: Values = 1.0,
    joints: Elements | None = None,
    limits: bool = True,
    equalities: bool | Elements = True,
    avoid: Pairs | None = None,
    clearance: Values = 0.0,
    posture: Values | None = None,
    posture_rate: Values = 1.0,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """Returns the joint velocities that bring frames closest to their targets in `dt` seconds.

    It solves one quadratic program: damped least squares on the targets' linearized errors, within
    the joints' ranges and speeds, the equalities and the clearance. Call it once in each cycle of a
    control loop, and apply its result with `integrate_pos`. It does the job of mink's `solve_ik`.
    It is a local method: an obstacle or a limit that is in the way can stop it.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The present configuration, `(nq,)`. It and the targets may have a leading batch axis.
        frame_name: A name or an id, or a sequence of them. None if `com` is the only target.
        frame_type: `"body"`, `"inertial"`, `"geom"`, `"site"` or `"camera"`.
        pos: As in `solve_ik`, like the other arguments that the two share.
        quat: The target orientations.
        dt: The duration of the cycle (s).
        max_velocity: The greatest speed (rad/s or m/s) of each degree of freedom, `(nv,)`. One
            number applies to all but those of free joints.
        gain: The share of the targets' errors to remove in this step, from 0 to 1.
        direction: Where each frame's `axis` should point.
        axis: That axis in the frame.
        relative_to: The frames in which the targets are given.
        relative_type: Their type.
        com: The target of the center of mass.
        com_body: The root of its subtree.
        position_weight: The weights of the positions.
        orientation_weight: Those of the orientations.
        direction_weight: Those of the directions.
        com_weight: Those of the center of mass's x, y and z.
        joints: The joints that may move.
        limits: Whether to keep the joints within their ranges.
        equalities: Whether to hold the model's equalities, or which.
        avoid: Pairs of geoms to keep apart.
        clearance: Their least distance (m).
        posture: A `qpos` to move toward with the freedom that the targets leave.
        posture_rate: How fast (1/s) the distance from it decays.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        `qvel`, `(nv,)`. It is zero for the joints that may not move.

    Example:
        >>> goal = jnp.array([0.3, 0.3, 1.2])
        >>> step = jax.jit(
        ...     lambda qpos: mxu.solve_differential_ik(
        ...         m, qpos, "hand_left", "body", goal, dt=0.01, max_velocity=2, joints="*_left"
        ...     )
        ... )
        >>> round(float(jnp.abs(step(m.qpos0)).max()), 3)
        2.0
    """
    check_positive(dt=dt)
    check_fraction(gain=gain)
    check_not_negative(max_velocity=max_velocity, posture_rate=posture_rate)
    setup, settings, qposes, goal, is_batch = read_request(
        m,
        Names(
            frame_name, frame_type, relative_to, relative_type, com_body, joints, equalities, avoid
        ),
        Arrays(qpos, pos, quat, direction, com, posture),
        Weights(position_weight, orientation_weight, direction_weight, com_weight, axis, clearance),
        limits=limits,
        tolerances=(_CLEARANCE_TOLERANCE, _CLEARANCE_TOLERANCE),
        mocap=(mocap_pos, mocap_quat),
        clearance_rows=_CLEARANCE_ROWS,
    )
    dtype = qposes.dtype
    duration, share, rate = (
        read_array(name, x, (), dtype)
        for name, x in {"dt": dt, "gain": gain, "posture_rate": posture_rate}.items()
    )
    speeds = jnp.asarray(max_velocity, dtype)
    if not speeds.ndim:
        speeds = jnp.where(m.jnt_type[m.dof_jntid] == FREE, jnp.inf, speeds)
    speeds = read_array("max_velocity", speeds, (m.nv,), dtype)
    is_limited = jnp.isfinite(speeds)  # infinity times `dt` would spoil the derivative by `dt`
    longest = jnp.where(is_limited, jnp.where(is_limited, speeds, 0) * duration, jnp.inf)

    solve = _compiled_steps if is_concrete(m) else _steps
    steps = solve(setup, settings, qposes, goal, longest, share, jnp.minimum(rate * duration, 1))
    return (steps if is_batch else steps[0]) / duration


def _steps(
    setup: Setup,
    settings: Settings,
    qposes: jax.Array,
    goals: Goal,
    longest: jax.Array,
    gain: jax.Array,
    posture_gain: jax.Array,
) -> jax.Array:
    problem = setup.problem(settings)
    longest = take(longest, problem.dofs)

    def step(qpos: jax.Array, goal: Goal) -> jax.Array:
        residual = problem.residual(qpos, goal)
        error, is_hard = residual.error, residual.is_constraint
        has_room = residual.is_one_sided & (error < 0)
        error *= jnp.where(is_hard, jnp.where(has_room, _APPROACH, jnp.ones_like(gain)), gain)

        # A target that is out of reach bends the cost in proportion to its error. With less damping
        # than that, a stretched arm would shake.
        _, miss = direction_and_length(jnp.where(is_hard, 0, residual.importance * error))
        least = min_damping(qpos.dtype)
        damping = jnp.where(is_hard, least / 10, least + miss / residual.importance)
        pull = jnp.zeros_like(longest)
        if goal.posture is not None:
            pull = posture_gain * problem.step_toward(qpos, goal.posture)
        # A joint that is outside its range returns to it as fast as it may.
        low, high = (clamp(x, -longest, longest) for x in problem.room(qpos))
        program = BoundedLeastSquares(
            residual.jacobian, error, damping, residual.is_one_sided, pull, low, high
        )
        return problem.to_qvel(program.solve())

    return jax.vmap(lambda qpos, goal: batch_last(lambda: step(qpos, goal)))(qposes, goals)


# Outside jit, this keeps the solver's loop from being compiled again at each call.
_compiled_steps = jax.jit(_steps, static_argnums=0, inline=True)
