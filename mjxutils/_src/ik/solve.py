"""`solve_ik`: reads the problem, runs the search, and gives the solution its derivatives."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.ik.least_squares import multipliers, times, transposed_times
from mjxutils._src.ik.levenberg_marquardt import (
    Effort,
    is_solved,
    least_damping,
    prefer_posture,
    search,
)
from mjxutils._src.ik.problem import Goal, Reach, for_each
from mjxutils._src.kinematics.configurations import random_configuration
from mjxutils._src.kinematics.frames import Frames, known_frames
from mjxutils._src.kinematics.links import read_configuration
from mjxutils._src.math.arrays import as_floats, stop_gradient
from mjxutils._src.math.quaternions import normalize_quat
from mjxutils._src.model.addresses import FREE, get_joint_indices
from mjxutils._src.model.selections import ik_joints
from mjxutils._src.validation import (
    check_count,
    check_ik_shapes,
    check_model,
    check_not_negative,
    check_positive,
)
from mjxutils.types import Elements, FrameType, IKResult, Model, PoseError, Values


def solve_ik(
    m: Model,
    qpos: Values,
    frame_name: Elements,
    frame_type: FrameType,
    pos: Values | None = None,
    quat: Values | None = None,
    *,
    position_weight: Values = 1.0,
    orientation_weight: Values = 1.0,
    joints: Elements | None = None,
    limits: bool = True,
    posture: Values | None = None,
    restarts: int = 16,
    key: jax.Array | None = None,
    iterations: int = 40,
    position_tolerance: float = 1e-4,
    orientation_tolerance: float = 1e-3,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> IKResult:
    """`(qpos, error, success)`: a configuration that puts frames at their targets.

    If there is none, it is the best that was found, and `success` is False. `error` has each
    frame's distance and angle from its target. Contacts and equalities are not considered.

    Args:
        qpos: where the search starts. It sets the precision.
        pos, quat: the targets, `(3,)` and `(4,)`, or a row for each frame. Give one or both.
        position_weight, orientation_weight: one number, or one for each frame. Zero leaves a
            target out, and the others matter when not all can be met.
        joints: those that may move; by default all.
        limits: whether to keep them within their ranges.
        posture: a `qpos`. Among the solutions around the one found, take the nearest to it.
        restarts: how often to start again from a random configuration, drawn with `key`, when the
            search stalls. In a control loop give 0, so that the robot does not jump.
        iterations: the most steps in one attempt.

    `qpos`, the targets and `posture` may have a leading batch axis, which is faster than `vmap`.
    Derivatives by the targets, the posture and the model are implicit. Where the solution is not
    unique and there is no posture, they are those of the smallest motion that keeps it a solution.

    >>> result = mxu.solve_ik(m, m.qpos0, "hand_left", "body", pos=[0.3, 0.3, 1.2])
    >>> bool(result.success)
    True
    """
    check_model(m)
    check_count("restarts", restarts)
    check_count("iterations", iterations, least=1)
    check_not_negative(position_weight=position_weight, orientation_weight=orientation_weight)
    check_positive(
        position_tolerance=position_tolerance, orientation_tolerance=orientation_tolerance
    )
    frames = known_frames(m, frame_name, frame_type)
    movable = ik_joints(m, frame_name, frame_type, joints, posture is not None)
    weights = PoseError(position_weight, orientation_weight)
    is_batch, starts, goals, weights = _read_problems(
        m, frames, qpos, Goal(pos, quat, posture), weights
    )
    mocap = read_configuration(m, starts[..., 0], mocap_pos, mocap_quat)[1:]
    reach = Reach(m, frames, movable, weights, limits, mocap)

    angle = jnp.minimum(jnp.asarray(orientation_tolerance, starts.dtype), np.pi)
    tolerance = PoseError(position_tolerance, 4 * jnp.sin(angle / 4))  # as a chord
    keys = jax.random.split(jax.random.key(0) if key is None else key, restarts + 1)
    seeds = jax.vmap(lambda key: random_configuration(stop_gradient(m), key))(keys).astype(
        starts.dtype
    )
    is_seeded = _in_qpos(m, movable[m.jnt_type[movable] != FREE])
    result = _solve(reach, Effort(tolerance, iterations, seeds, is_seeded), starts, goals)
    return result if is_batch else jax.tree.map(lambda x: x[0], result)


def _read_problems(
    m: Model, frames: Frames, qpos: Values, goal: Goal, weights: PoseError
) -> tuple[bool, jax.Array, Goal, PoseError]:
    """Whether a batch was given, its starts and goals, and weights of which the largest is 1."""
    (start,) = as_floats(qpos)

    def read(values: Any) -> Any:
        return None if values is None else as_floats(values)[0].astype(start.dtype)

    goal, weights = Goal(*map(read, goal)), PoseError(*map(read, weights))
    batch, shapes = check_ik_shapes(m.nq, frames.ids.shape, [start, *goal], weights)
    if goal.quat is not None:
        goal = goal._replace(quat=normalize_quat(goal.quat))
    in_use = [x.max() for x, target in zip(weights, goal[:2], strict=True) if target is not None]
    largest = stop_gradient(jnp.stack(in_use).max())
    weights = PoseError(*(x / jnp.where(largest > 0, largest, 1) for x in weights))

    # The batch goes last, where each number of all problems is one contiguous row.
    def spread(values: Any, shape: tuple[int, ...]) -> Any:
        full = (*(batch or (1,)), *shape)
        return None if values is None else jnp.moveaxis(jnp.broadcast_to(values, full), 0, -1)

    return bool(batch), spread(start, shapes[0]), Goal(*map(spread, goal, shapes[1:])), weights


def _in_qpos(m: Model, joints: np.ndarray) -> np.ndarray:
    return np.isin(np.arange(m.nq), get_joint_indices(m, joints).qpos)


def _solve(reach: Reach, effort: Effort, starts: Any, goals: Goal) -> IKResult:
    fixed = dataclasses.replace(
        reach,
        m=stop_gradient(reach.m),
        weights=stop_gradient(reach.weights),
        mocap=stop_gradient(reach.mocap),
    )
    solutions = search(
        fixed, effort, for_each(fixed.within_limits)(stop_gradient(starts)), stop_gradient(goals)
    )
    is_solved_for = _in_qpos(reach.m, reach.joints)

    def conclude(start: jax.Array, qpos: jax.Array, goal: Goal) -> IKResult:
        if goal.posture is not None:
            qpos = prefer_posture(fixed, effort, qpos, stop_gradient(goal))
        residual = fixed.residual(qpos, stop_gradient(goal))
        success, (distance, chord) = is_solved(residual, effort.tolerance), residual.misses
        error = PoseError(distance, 4 * jnp.arcsin(chord / 4))
        qpos = jnp.where(is_solved_for, qpos, start)  # the other joints are parameters
        return IKResult(_with_derivatives(reach, qpos, goal, success), error, success)

    return jax.vmap(conclude, -1)(starts, solutions, goals)


def _with_derivatives(
    reach: Reach, solution: jax.Array, goal: Goal, success: jax.Array
) -> jax.Array:
    """A solution is the nearest to the posture with no error, and a failure has the least error.

    With multipliers `y`, both satisfy `Jᵀ y + a (posture - qpos) = 0` and `error = b y`, where
    `(a, b)` is `(1, 0)` for the one and `(0, 1)` for the other. A small number stands for the zero.
    """
    error, jacobian = stop_gradient(reach.residual(solution, goal)[:2])
    # Relative to each row, so that a finger's derivatives are as good as an arm's.
    squares = jnp.sum(jacobian**2, axis=1)
    small = least_damping(solution.dtype) / 10 * (squares + squares.mean() / 10 + 1e-12)
    a, b = jnp.where(success, 1, small.mean()), jnp.where(success, small, 1)
    posture = solution if goal.posture is None else jnp.where(success, goal.posture, solution)
    is_free = reach.is_free(solution, 1) & reach.is_free(solution, -1)
    n = len(reach.dofs)

    def conditions(unknowns: jax.Array) -> jax.Array:
        step, y = unknowns[:n], unknowns[n:]
        qpos = reach.moved(solution, step)
        error, jacobian, *_ = reach.residual(qpos, goal)
        balance = transposed_times(jacobian, y) + a * reach.toward(qpos, posture)
        return jnp.concatenate([jnp.where(is_free, balance, step), error - b * y])

    def known_root(*_: Any) -> jax.Array:
        movable = jnp.where(is_free, jacobian, 0)
        y = multipliers(movable, -times(movable, reach.toward(solution, posture)), small)
        return jnp.concatenate([jnp.zeros_like(y, shape=n), jnp.where(success, y, error)])

    def solve_linear(linear: Any, right: jax.Array) -> jax.Array:
        return jnp.linalg.solve(jax.jacfwd(linear)(jnp.zeros_like(right)), right)

    start = jnp.zeros_like(error, shape=n + len(error))
    root = jax.lax.custom_root(conditions, start, known_root, solve_linear)
    return reach.moved(solution, root[:n])
