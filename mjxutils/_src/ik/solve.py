"""`solve_ik`: checks the arguments, runs the search, and gives the solution its derivatives."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.batching.batch_last import batch_last
from mjxutils._src.ik.arguments import Setup, read_request
from mjxutils._src.ik.implicit_derivative import with_implicit_derivative
from mjxutils._src.ik.inequalities import BallLimits
from mjxutils._src.ik.levenberg_marquardt import Options, search
from mjxutils._src.ik.posture import approach_posture
from mjxutils._src.ik.problem import Goal, Problem, Settings
from mjxutils._src.ik.targets import FrameTask
from mjxutils._src.kinematics.configurations import random_configuration
from mjxutils._src.math.arrays import stop_gradient
from mjxutils._src.model.addresses import FREE, get_joint_indices
from mjxutils._src.model.ik_arguments import Arrays, Weights
from mjxutils._src.model.ik_structure import Names, periodic_hinges
from mjxutils._src.validation import check_count, check_positive, is_concrete
from mjxutils.types import Element, Elements, FrameType, IKResult, Model, Pairs, PoseError, Values

# How many of the pairs in `avoid` a step pushes apart at once.
_CLEARANCE_ROWS = 4


def solve_ik(
    m: Model,
    qpos: Values,
    frame_name: Elements | None,
    frame_type: FrameType,
    pos: Values | None = None,
    quat: Values | None = None,
    *,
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
    restarts: int = 16,
    key: jax.Array | None = None,
    iterations: int = 40,
    position_tolerance: float = 1e-4,
    orientation_tolerance: float = 1e-3,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> IKResult:
    """Returns a configuration that puts frames at their target poses.

    It minimizes the sum of the targets' squared, weighted errors, by the Levenberg-Marquardt method
    with random restarts. It keeps the joints within their limits, the model's loops closed, and the
    geoms in `avoid` apart. A hinge without limits ends within half a turn of its start.

    `qpos`, the targets and `posture` may have a leading batch axis, which is faster than `vmap`.
    Derivatives with respect to the targets, the posture and the model come from the implicit
    function theorem. Where the solution is not unique and there is no posture, they are those of
    the smallest motion that keeps it a solution.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: Where the search starts, `(nq,)`. It sets the precision.
        frame_name: A name or an id, or a sequence of them. None if `com` is the only target.
        frame_type: `"body"`, `"inertial"`, `"geom"`, `"site"` or `"camera"`.
        pos: The target position (m), `(3,)`, or a row for each frame.
        quat: The target orientation, `(4,)`, or a row for each frame.
        direction: Where the frame's `axis` should point, `(3,)`, or a row for each frame.
        axis: That axis in the frame, `(3,)`, or a row for each frame. By default, z.
        relative_to: The frame in which `pos`, `quat` and `direction` are given, or one for each
            frame. It may move too. None is the world.
        relative_type: Its type. By default, `frame_type`.
        com: The target of the center of mass, in the world, `(3,)`.
        com_body: The root of its subtree. By default, that of the first frame's whole robot.
        position_weight: One number, or one for each frame. Zero leaves a target out. Other values
            matter when not all targets can be met.
        orientation_weight: The same for the orientations.
        direction_weight: The same for the directions.
        com_weight: One number, or one for each of x, y and z.
        joints: The joints that may move. By default, all of the robot's.
        limits: Whether to keep the joints within their ranges.
        equalities: Whether to hold the model's active connect, weld, joint and tendon equalities,
            apart from those with a mocap body. Or the names of the equalities to hold.
        avoid: Pairs of geoms to keep apart, `(n, 2)`, as `get_geom_pairs` returns them.
        clearance: Their least distance (m): one number, or one for each pair.
        posture: A `qpos`. Among the solutions around the one found, the nearest to it is returned.
        restarts: How often to start again from a random configuration when the search stalls.
            In a control loop give 0, so that the robot does not jump.
        key: The JAX random key for the restarts. By default, a fixed one.
        iterations: The most steps in one attempt.
        position_tolerance: The distance (m) within which a position counts as reached, and a loop
            as closed.
        orientation_tolerance: The angle (rad) within which an orientation counts as reached.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        `IKResult(qpos, error, success)`. `error` has each frame's distance and angle from its
        target. `success` also counts the center of mass, the equalities and the clearance. If no
        solution was found, `qpos` is the best configuration.

    Example:
        >>> solve = jax.jit(lambda pos: mxu.solve_ik(m, m.qpos0, "hand_left", "body", pos))
        >>> bool(solve(jnp.array([0.3, 0.3, 1.2])).success)
        True
    """
    check_count("restarts", restarts)
    check_count("iterations", iterations, least=1)
    check_positive(
        position_tolerance=position_tolerance, orientation_tolerance=orientation_tolerance
    )
    setup, settings, starts, goal, is_batch = read_request(
        m,
        Names(
            frame_name, frame_type, relative_to, relative_type, com_body, joints, equalities, avoid
        ),
        Arrays(qpos, pos, quat, direction, com, posture),
        Weights(position_weight, orientation_weight, direction_weight, com_weight, axis, clearance),
        limits=limits,
        tolerances=(position_tolerance, orientation_tolerance),
        mocap=(mocap_pos, mocap_quat),
        clearance_rows=_CLEARANCE_ROWS,
    )
    solve = _compiled_solve if is_concrete(m) else _solve
    key = jax.random.key(0) if key is None else key
    result = solve(setup, iterations, restarts, settings, starts, goal, key)
    return result if is_batch else jax.tree.map(lambda x: x[0], result)


def _solve(
    setup: Setup,
    iterations: int,
    restarts: int,
    settings: Settings,
    starts: jax.Array,
    goal: Goal,
    key: jax.Array,
) -> IKResult:
    m, structure = setup.m, setup.structure
    problem = setup.problem(settings)
    constant = problem.without_derivatives()  # no derivative passes through the search

    keys = jax.random.split(key, restarts + 1)
    seeds = jax.vmap(lambda key: random_configuration(constant.m, key))(keys)
    seeded = np.intersect1d(structure.joints, m.dof_jntid[structure.moves_target])
    is_seeded = _qpos_mask(m, seeded[m.jnt_type[seeded] != FREE])
    options = Options(iterations, seeds.astype(starts.dtype), is_seeded)
    batch = stop_gradient((jax.vmap(constant.clip_to_limits)(starts), goal))
    solutions = search(constant, options, *jax.tree.map(lambda x: jnp.moveaxis(x, 0, -1), batch))

    def finish(start: jax.Array, qpos: jax.Array, goal: Goal) -> IKResult:
        fixed_goal = stop_gradient(goal)
        if goal.posture is not None:
            qpos = batch_last(lambda: approach_posture(constant, iterations, qpos, fixed_goal))
        error, success = batch_last(
            lambda: _judge(constant, _clip_balls(constant, qpos), fixed_goal)
        )
        error = jax.tree.map(lambda x: jnp.broadcast_to(x, structure.frames.size), error)
        # The joints that may not move are parameters of the problem, with derivatives of their own.
        qpos = jnp.where(_qpos_mask(m, structure.joints), qpos, start)
        qpos = _clip_balls(problem, with_implicit_derivative(problem, qpos, goal, success))

        hinges = np.setdiff1d(periodic_hinges(m, structure), problem.limited_joints)
        turns = jnp.where(_qpos_mask(m, hinges), jnp.round((qpos - start) / (2 * np.pi)), 0)
        qpos -= 2 * np.pi * stop_gradient(turns)
        return IKResult(
            qpos, jax.tree.map(lambda x: x.reshape(structure.frames.shape), error), success
        )

    return jax.vmap(finish)(starts, solutions.T, goal)


# Outside jit, this keeps the solver's loops from being compiled again at each call.
_compiled_solve = jax.jit(_solve, static_argnums=(0, 1, 2), inline=True)


def _qpos_mask(m: Model, joints: np.ndarray) -> np.ndarray:
    return np.isin(np.arange(m.nq), get_joint_indices(m, joints).qpos)


def _clip_balls(problem: Problem, qpos: jax.Array) -> jax.Array:
    for task in problem.settings.tasks:
        if isinstance(task, BallLimits):
            qpos = task.clip(problem.m, qpos)
    return qpos


def _judge(problem: Problem, qpos: jax.Array, goal: Goal) -> tuple[PoseError, jax.Array]:
    """Returns each frame's distance and angle from its targets, and whether all tasks are met."""
    blocks = problem.evaluate(qpos, goal)
    distance = chord = jnp.zeros((), qpos.dtype)
    for task, rows in blocks:
        if isinstance(task, FrameTask) and rows.is_length:
            distance = rows.miss()
        elif isinstance(task, FrameTask):
            chord = jnp.maximum(chord, rows.miss())
    return PoseError(distance, 4 * jnp.arcsin(chord / 4)), problem.join(blocks).is_met
