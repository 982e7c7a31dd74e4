"""`solve_ik`: checks the arguments, runs the search, and gives the solution its derivatives."""

import dataclasses
import functools
from collections.abc import Hashable

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.ik.implicit_derivative import with_implicit_derivative
from mjxutils._src.ik.levenberg_marquardt import Options, approach_posture, search
from mjxutils._src.ik.problem import Problem, Targets, vmap_last
from mjxutils._src.kinematics.configurations import random_configuration
from mjxutils._src.kinematics.frames import Frames, concrete_frames
from mjxutils._src.kinematics.links import read_configuration
from mjxutils._src.math.arrays import as_floats, stop_gradient
from mjxutils._src.math.quaternions import normalize_quat
from mjxutils._src.model.addresses import FREE, get_joint_indices
from mjxutils._src.model.fingerprint import kinematic_fingerprint
from mjxutils._src.model.selections import ik_joints
from mjxutils._src.validation import (
    check_count,
    check_ik_shapes,
    check_model,
    check_not_negative,
    check_positive,
    is_concrete,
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
    """Returns a configuration that puts frames at their target poses.

    It minimizes the sum of the frames' squared, weighted position and orientation errors within
    the joints' limits, by the Levenberg-Marquardt method with random restarts. Contacts and
    equalities are not considered.

    `qpos`, the targets and `posture` may have a leading batch axis, which is faster than `vmap`.
    Derivatives with respect to the targets, the posture and the model come from the implicit
    function theorem. Where the solution is not unique and there is no posture, they are those of
    the smallest motion that keeps it a solution.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: Where the search starts, `(nq,)`. It sets the precision.
        frame_name: A name or an id, or a sequence of them.
        frame_type: `"body"`, `"inertial"`, `"geom"`, `"site"` or `"camera"`.
        pos: The target position (m), `(3,)`, or a row for each frame.
        quat: The target orientation, `(4,)`, or a row for each frame. Give `pos`, `quat` or both.
        position_weight: One number, or one for each frame. Zero leaves a target out. Other values
            matter when not all targets can be met.
        orientation_weight: The same for the orientations.
        joints: The joints that may move. By default, all.
        limits: Whether to keep the joints within their ranges.
        posture: A `qpos`. Among the solutions around the one found, the nearest to it is returned.
        restarts: How often to start again from a random configuration when the search stalls.
            In a control loop give 0, so that the robot does not jump.
        key: The JAX random key for the restarts. By default, a fixed one.
        iterations: The most steps in one attempt.
        position_tolerance: The distance (m) within which a position counts as reached.
        orientation_tolerance: The angle (rad) within which an orientation counts as reached.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        `IKResult(qpos, error, success)`. `error` has each frame's distance and angle from its
        target. If no solution was found, `qpos` is the best configuration and `success` is False.

    Example:
        >>> solve = jax.jit(lambda pos: mxu.solve_ik(m, m.qpos0, "hand_left", "body", pos))
        >>> bool(solve(jnp.array([0.3, 0.3, 1.2])).success)
        True
    """
    check_model(m)
    check_count("restarts", restarts)
    check_count("iterations", iterations, least=1)
    check_not_negative(position_weight=position_weight, orientation_weight=orientation_weight)
    check_positive(
        position_tolerance=position_tolerance, orientation_tolerance=orientation_tolerance
    )
    frames = concrete_frames(m, frame_name, frame_type)
    movable = ik_joints(m, frame_name, frame_type, joints, posture is not None)

    (start,) = as_floats(qpos)
    dtype = start.dtype
    given = [None if x is None else _read(x, dtype) for x in (start, pos, quat, posture)]
    weights = PoseError(_read(position_weight, dtype), _read(orientation_weight, dtype))
    batch_shape, shapes = check_ik_shapes(m.nq, frames.ids.shape, given, weights)
    starts, targets = _with_batch_last(given, batch_shape or (1,), shapes)
    state = read_configuration(m, starts[:, 0], mocap_pos, mocap_quat)
    tolerance = PoseError(
        *(jnp.asarray(x, dtype) for x in (position_tolerance, orientation_tolerance))
    )

    solve = _compiled_solve if is_concrete(m) else _solve
    result = solve(
        _Setup(m, frames, movable, bool(limits), iterations, restarts),
        starts,
        targets,
        _normalize_weights(weights, targets),
        tolerance,
        (state.mocap_pos, state.mocap_quat),
        jax.random.key(0) if key is None else key,
    )
    return result if batch_shape else jax.tree.map(lambda x: x[0], result)


@dataclasses.dataclass(frozen=True, eq=False)
class _Setup:
    """What decides the solver's program. It is compared by value, as `jit` needs."""

    m: Model
    frames: Frames
    joints: np.ndarray
    limits: bool
    iterations: int
    restarts: int

    @functools.cached_property
    def _key(self) -> Hashable:
        frames = (self.frames.frame_type, self.frames.ids.shape, self.frames.ids.tobytes())
        options = (self.joints.tobytes(), self.limits, self.iterations, self.restarts)
        return kinematic_fingerprint(self.m), frames, options

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Setup) and self._key == other._key


def _solve(
    setup: _Setup,
    starts: jax.Array,
    targets: Targets,
    weights: PoseError,
    tolerance: PoseError,
    mocap: tuple[jax.Array | None, jax.Array | None],
    key: jax.Array,
) -> IKResult:
    m = setup.m
    problem = Problem(m, setup.frames, setup.joints, weights, setup.limits, mocap)
    chord = 4 * jnp.sin(jnp.minimum(tolerance.orientation, np.pi) / 4)
    keys = jax.random.split(key, setup.restarts + 1)
    seeds = jax.vmap(lambda key: random_configuration(stop_gradient(m), key))(keys)
    options = Options(
        tolerance=PoseError(tolerance.position, chord),
        iterations=setup.iterations,
        seeds=seeds.astype(starts.dtype),
        is_seeded=_qpos_mask(m, setup.joints[m.jnt_type[setup.joints] != FREE]),
    )
    return _solve_batch(problem, options, starts, targets)


# Outside jit, this keeps the solver's loops from being compiled again at each call.
_compiled_solve = jax.jit(_solve, static_argnums=0, inline=True)


def _read(values: Values, dtype: np.dtype) -> jax.Array:
    (array,) = as_floats(values)
    return array.astype(dtype)


def _with_batch_last(
    given: list[jax.Array | None], batch_shape: tuple[int, ...], shapes: list[tuple[int, ...]]
) -> tuple[jax.Array, Targets]:
    """Lays out the starts and targets so that each number of all problems is one contiguous row."""

    def lay_out(values: jax.Array | None, shape: tuple[int, ...]) -> jax.Array | None:
        if values is None:
            return None
        return jnp.moveaxis(jnp.broadcast_to(values, (*batch_shape, *shape)), 0, -1)

    start, pos, quat, posture = given
    if quat is not None:
        quat = normalize_quat(quat)
    starts, pos, quat, posture = map(lay_out, (start, pos, quat, posture), shapes)
    assert starts is not None
    return starts, Targets(pos=pos, quat=quat, posture=posture)


def _normalize_weights(weights: PoseError, targets: Targets) -> PoseError:
    """Scales the weights so that the largest in use is one, as the damping assumes."""
    pairs = zip(weights, (targets.pos, targets.quat), strict=True)
    in_use = [weight.max() for weight, target in pairs if target is not None]
    largest = stop_gradient(jnp.stack(in_use).max())
    return PoseError(*(weight / jnp.where(largest > 0, largest, 1) for weight in weights))


def _qpos_mask(m: Model, joints: np.ndarray) -> np.ndarray:
    return np.isin(np.arange(m.nq), get_joint_indices(m, joints).qpos)


def _solve_batch(
    problem: Problem, options: Options, starts: jax.Array, targets: Targets
) -> IKResult:
    """The inputs have the batch last, and the result has it first."""
    # No derivative passes through the search.
    constant = dataclasses.replace(
        problem,
        m=stop_gradient(problem.m),
        weights=stop_gradient(problem.weights),
        mocap=stop_gradient(problem.mocap),
    )
    feasible_starts = vmap_last(constant.clip_to_limits)(stop_gradient(starts))
    solutions = search(constant, options, feasible_starts, stop_gradient(targets))
    is_movable = _qpos_mask(problem.m, problem.joints)

    def finish(start: jax.Array, qpos: jax.Array, targets: Targets) -> IKResult:
        if targets.posture is not None:
            qpos = approach_posture(constant, options, qpos, stop_gradient(targets))
        residual = constant.residual(qpos, stop_gradient(targets))
        success = residual.is_within(options.tolerance)
        distance, chord = residual.frame_errors
        error = PoseError(distance, 4 * jnp.arcsin(chord / 4))
        # The joints that may not move are parameters of the problem, with derivatives of their own.
        qpos = jnp.where(is_movable, qpos, start)
        return IKResult(with_implicit_derivative(problem, qpos, targets, success), error, success)

    return jax.vmap(finish, in_axes=-1)(starts, solutions, targets)
