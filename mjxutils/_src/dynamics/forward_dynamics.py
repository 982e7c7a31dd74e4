"""Forward dynamics, free or with frames held still, and solves with the mass matrix."""

from collections.abc import Callable
from typing import overload

import jax
import jax.numpy as jnp
import jax.scipy.linalg

from mjxutils._src.batching.batch_last import batch_last
from mjxutils._src.batching.chunks import in_chunks
from mjxutils._src.dynamics import tree_matrix
from mjxutils._src.dynamics.armature import armature_matrix, reject_spatial_armature
from mjxutils._src.dynamics.mass_matrix import axes_and_momenta, mass_matrix
from mjxutils._src.dynamics.rnea import rnea
from mjxutils._src.kinematics.frames import Frames, concrete_frames
from mjxutils._src.kinematics.from_qpos import jacobian_at, value_and_rate
from mjxutils._src.kinematics.links import Configuration, read_configuration
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize, matmul
from mjxutils._src.model.frames import part_rows
from mjxutils._src.model.inputs import parameter, read_array, shape_of
from mjxutils.types import Elements, FrameType, HeldDynamics, Model, TaskPart, Values


@overload
def compute_forward_dynamics(
    m: Model,
    qpos: Values,
    qvel: Values,
    qfrc: Values,
    *,
    held: None = None,
    frame_type: FrameType = "site",
    part: TaskPart = "both",
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array: ...


@overload
def compute_forward_dynamics(
    m: Model,
    qpos: Values,
    qvel: Values,
    qfrc: Values,
    *,
    held: Elements,
    frame_type: FrameType = "site",
    part: TaskPart = "both",
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> HeldDynamics[jax.Array]: ...


def compute_forward_dynamics(
    m: Model,
    qpos: Values,
    qvel: Values,
    qfrc: Values,
    *,
    held: Elements | None = None,
    frame_type: FrameType = "site",
    part: TaskPart = "both",
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array | HeldDynamics[jax.Array]:
    """Returns the acceleration that joint forces cause: the inverse of `compute_inverse_dynamics`.

    It solves `M qacc + c = qfrc + Jᵀ wrench`, where the wrenches keep the `held` frames from
    accelerating. Where holds are redundant, it takes the least wrenches that do so. There are no
    passive forces, contacts or limits. Matches Pinocchio's `aba`, and its `forwardDynamics`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        qvel: The joint velocities, `(nv,)`.
        qfrc: The joint forces, `(nv,)`.
        held: A frame that the world holds, such as a foot on the ground, or a sequence of them.
        frame_type: `"body"`, `"inertial"`, `"geom"`, `"site"` or `"camera"`.
        part: What is held: `"linear"` for a point, `"angular"`, or `"both"` for a flat foot.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        `qacc`, `(nv,)`. With `held`, `HeldDynamics(qacc, force, torque)`.

    Example:
        The humanoid falls, or hangs from its torso.

        >>> zeros = jnp.zeros(m.nv)
        >>> qacc = jax.jit(lambda q: mxu.compute_forward_dynamics(m, q, zeros, zeros))(m.qpos0)
        >>> round(float(qacc[2]), 2)
        -9.81
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    dtype = state.qpos.dtype
    qvel = read_array("qvel", qvel, (m.nv,), dtype)
    qfrc = read_array("qfrc", qfrc, (m.nv,), dtype)
    rows = part_rows(part)

    def net_force() -> jax.Array:
        return qfrc - rnea(m, state, parameter(m, "body_mass", dtype), qvel)

    if held is None:
        qacc = in_chunks(lambda: batch_last(lambda: _factor(m, state)(net_force())))
        return reject_spatial_armature(m, qacc)
    frames = concrete_frames(m, held, frame_type)
    if not frames.ids.size:
        raise ValueError("held names no frame: leave it out, and the result is qacc alone")
    result = _with_held_frames(m, state, qvel, net_force(), frames, rows)
    return HeldDynamics(*(reject_spatial_armature(m, x) for x in result))


def _with_held_frames(
    m: Model, state: Configuration, qvel: jax.Array, force: jax.Array, frames: Frames, rows: slice
) -> tuple[jax.Array, ...]:
    def held_jacobian(state: Configuration) -> jax.Array:
        both = jnp.concatenate(jacobian_at(m, state, frames, "local_world_aligned"), axis=-2)
        return both[..., rows, :].reshape(frames.ids.size * (rows.stop - rows.start), m.nv)

    jacobian, rate = value_and_rate(m, state, qvel, held_jacobian)
    solutions = batch_last(lambda: jax.vmap(_factor(m, state))(jnp.vstack([force, jacobian])))
    free, responses = solutions[0], solutions[1:]
    mobility = matmul(jacobian, responses.T)
    acceleration = matmul(jacobian, free) + matmul(rate, qvel)

    # The redundant directions are found from the Jacobian, which unequal masses do not blur.
    # Adding them to the mobility makes it invertible, and keeps the wrenches out of them.
    independent = matmul(jacobian, jnp.linalg.pinv(jacobian))
    redundant = jnp.eye(len(jacobian), dtype=qvel.dtype) - independent
    size = jax.lax.stop_gradient(jnp.trace(mobility) / len(mobility))
    system = mobility + jnp.where(size > 0, size, 1) * redundant
    wrenches = -jnp.linalg.solve(system, matmul(independent, acceleration))

    by_frame = jnp.zeros((*frames.ids.shape, 6), qvel.dtype)
    by_frame = by_frame.at[..., rows].set(wrenches.reshape(*frames.ids.shape, -1))
    return free + matmul(wrenches, responses), by_frame[..., :3], by_frame[..., 3:]


def solve_mass_matrix(
    m: Model,
    qpos: Values,
    rhs: Values,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """Returns `M⁻¹ rhs`, by a factorization that follows the kinematic tree. Matches `mj_solveM`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        rhs: A vector, `(nv,)`, or a matrix of columns, `(nv, k)`.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        The solution, of the shape of `rhs`.

    Example:
        >>> jax.jit(lambda rhs: mxu.solve_mass_matrix(m, m.qpos0, rhs))(jnp.ones((m.nv, 2))).shape
        (27, 2)
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    rhs = read_array("rhs", rhs, (m.nv, *shape_of(rhs)[1:2]), state.qpos.dtype)

    def solve() -> jax.Array:
        solve_one = _factor(m, state)
        return solve_one(rhs) if rhs.ndim == 1 else jax.vmap(solve_one, 1, 1)(rhs)

    return reject_spatial_armature(m, batch_last(solve))


def _factor(m: Model, state: Configuration) -> Callable[[jax.Array], jax.Array]:
    """Factors the mass matrix, and returns a function that solves with it."""
    if not m.nv:
        return lambda vector: vector
    tree = tree_matrix.make_tree(m.dof_parentid)
    if len(tree.levels) > tree_matrix.MAX_DEPTH:
        dense = jax.scipy.linalg.cho_factor(mass_matrix(m, state))
        return lambda vector: jax.scipy.linalg.cho_solve(dense, vector)

    columns = materialize(tuple(axes_and_momenta(m, state)))
    axes = tuple(x[tree.columns] for x in columns[:6])
    rigid = vectors.dot(axes, tuple(x[:, None] for x in columns[6:]))
    packed = rigid + tree_matrix.pack(tree, armature_matrix(m, state.qpos.dtype))
    factors = tree_matrix.factor(tree, packed)
    return lambda vector: tree_matrix.solve(tree, factors, vector)
