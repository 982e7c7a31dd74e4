"""The analytical derivatives of rigid-body dynamics, and the Coriolis matrix.

An entry of these matrices is a product of a few spatial vectors of two degrees of freedom, of which
one is above the other. The formulas are those of Singh, Russell and Wensing (2022), who extend
Carpentier and Mansard (2018), and of Echeandia and Wensing (2021).
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.batching.batch_last import batch_last
from mjxutils._src.batching.chunks import in_chunks
from mjxutils._src.dynamics.armature import armature_matrix, reject_spatial_armature
from mjxutils._src.dynamics.forward_dynamics import compute_forward_dynamics, solve_mass_matrix
from mjxutils._src.dynamics.inertias import Inertia
from mjxutils._src.dynamics.spatial import (
    Motion,
    compute_motion,
    cross_force,
    cross_motion,
    group_masks,
    momentum,
)
from mjxutils._src.kinematics.links import read_configuration
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import masked_sums, materialize, matmul
from mjxutils._src.math.vectors import Vec
from mjxutils._src.model.inputs import read_array
from mjxutils._src.model.tree import dof_mask
from mjxutils.types import ForwardDynamicsDerivatives, InverseDynamicsDerivatives, Model, Values

# A chunk of a batch is the power of two that gives a matrix more than this many entries.
_CHUNK_ENTRIES = 200_000


def compute_inverse_dynamics_derivatives(
    m: Model,
    qpos: Values,
    qvel: Values,
    qacc: Values,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> InverseDynamicsDerivatives[jax.Array]:
    """Returns the Jacobians of `compute_inverse_dynamics`, by the analytical algorithm.

    The one by `qpos` is for a step in its tangent space, as `integrate_pos` takes it. Matches
    Pinocchio's `computeRNEADerivatives`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        qvel: The joint velocities, `(nv,)`.
        qacc: The joint accelerations, `(nv,)`.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        The derivatives of the joint forces by `qpos`, `qvel` and `qacc`, each `(nv, nv)`. The last
        is the mass matrix.

    Example:
        >>> zeros = jnp.zeros(m.nv)
        >>> derivatives = jax.jit(lambda *x: mxu.compute_inverse_dynamics_derivatives(m, *x))
        >>> by_qpos, by_qvel, by_qacc = derivatives(m.qpos0, zeros, zeros)
        >>> by_qpos.shape, bool(by_qvel.any())
        ((27, 27), False)
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    dtype = state.qpos.dtype
    qvel = read_array("qvel", qvel, (m.nv,), dtype)
    qacc = read_array("qacc", qacc, (m.nv,), dtype)
    if not m.nv:
        return InverseDynamicsDerivatives(*jnp.zeros((3, 0, 0), dtype))

    def factors() -> list[_Factors]:
        motion = compute_motion(m, state, qvel, qacc)
        subtrees = _Subtrees.of(m, motion)
        axes = motion.axes
        # The axes' first and second rates if they moved with the joint's parent.
        rates = materialize(cross_motion(motion.parent_velocities, axes))
        second_rates = vectors.add(
            cross_motion(motion.parent_accelerations, axes),
            cross_motion(motion.parent_velocities, rates),
        )
        turned_wrench = cross_force(axes, subtrees.wrench)
        by_qpos = subtrees.factors(axes, rates, materialize(second_rates))
        momenta = by_qpos.rows[:6]
        return [
            by_qpos._replace(columns=vectors.add(by_qpos.columns, turned_wrench)),
            subtrees.factors(axes, axes, materialize(vectors.add(rates, motion.axis_rates))),
            _Factors(axes, momenta, axes, momenta),
        ]

    def matrices() -> InverseDynamicsDerivatives[jax.Array]:
        by_qpos, by_qvel, rigid = _assemble(m, factors)
        results = by_qpos, by_qvel, rigid + armature_matrix(m, dtype)
        return InverseDynamicsDerivatives(*(reject_spatial_armature(m, x) for x in results))

    return in_chunks(matrices, 1 << max(_CHUNK_ENTRIES // m.nv**2, 1).bit_length())


def compute_forward_dynamics_derivatives(
    m: Model,
    qpos: Values,
    qvel: Values,
    qfrc: Values,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> ForwardDynamicsDerivatives[jax.Array]:
    """Returns the Jacobians of `compute_forward_dynamics`, without held frames.

    They are `-M⁻¹` times those of inverse dynamics at the resulting acceleration. Matches
    Pinocchio's `computeABADerivatives`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        qvel: The joint velocities, `(nv,)`.
        qfrc: The joint forces, `(nv,)`.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        The derivatives of `qacc` by a tangent step of `qpos`, by `qvel` and by `qfrc`, each
        `(nv, nv)`. The last is the inverse of the mass matrix.

    Example:
        >>> zeros = jnp.zeros(m.nv)
        >>> derivatives = jax.jit(lambda *x: mxu.compute_forward_dynamics_derivatives(m, *x))
        >>> derivatives(m.qpos0, zeros, zeros).qfrc.shape
        (27, 27)
    """
    mocap = {"mocap_pos": mocap_pos, "mocap_quat": mocap_quat}
    qacc = compute_forward_dynamics(m, qpos, qvel, qfrc, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    by_qpos, by_qvel, _ = compute_inverse_dynamics_derivatives(m, qpos, qvel, qacc, **mocap)
    inverse = solve_mass_matrix(m, qpos, jnp.eye(m.nv, dtype=qacc.dtype), **mocap)
    return ForwardDynamicsDerivatives(-matmul(inverse, by_qpos), -matmul(inverse, by_qvel), inverse)


def compute_coriolis_matrix(
    m: Model,
    qpos: Values,
    qvel: Values,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """Returns the matrix `C` for which `C @ qvel` are the Coriolis and centrifugal forces.

    It is the one that belongs to the Christoffel symbols, so `dM/dt - 2 C` is skew-symmetric.
    Matches Pinocchio's `computeCoriolisMatrix`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        qvel: The joint velocities, `(nv,)`.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        `C`, `(nv, nv)`.

    Example:
        >>> jax.jit(lambda q: mxu.compute_coriolis_matrix(m, q, jnp.ones(m.nv)))(m.qpos0).shape
        (27, 27)
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    qvel = read_array("qvel", qvel, (m.nv,), state.qpos.dtype)
    if not m.nv:
        return jnp.zeros((0, 0), qvel.dtype)

    def factors() -> list[_Factors]:
        motion = compute_motion(m, state, qvel, jnp.zeros_like(qvel))
        halves = vectors.scale(0.5, motion.axes)
        return [_Subtrees.of(m, motion).factors(motion.axes, halves, motion.axis_rates)]

    return reject_spatial_armature(m, _assemble(m, factors)[0])


class _Factors(NamedTuple):
    """The vectors of each degree of freedom whose products are the entries of a matrix.

    Entry `(i, j)` is `axes[i] · columns[j]` if `i` is above `j`. Otherwise, if they are on one path
    from the root, it is `rows[i] · inputs[j]`.
    """

    axes: Vec
    rows: Vec
    inputs: Vec
    columns: Vec


class _Subtrees(NamedTuple):
    """For each degree of freedom, sums over the bodies that it moves.

    Attributes:
        inertia: Their inertia.
        tensor_rate: The rate of its rotational part, in an inertia that has only that part.
        momentum: Their momentum.
        wrench: The wrench that their motion needs.
    """

    inertia: Inertia
    tensor_rate: Inertia
    momentum: Vec
    wrench: Vec

    @classmethod
    def of(cls, m: Model, motion: Motion) -> "_Subtrees":
        inertias, velocities = motion.inertias, motion.velocities
        momenta = materialize(momentum(inertias, velocities))
        wrenches = vectors.add(
            momentum(inertias, motion.accelerations), cross_force(velocities, momenta)
        )
        parts = inertias, inertias.tensor_rate(velocities[:3], velocities[3:]), momenta, wrenches
        leaves, structure = jax.tree.flatten(materialize(parts))
        sums = masked_sums(dof_mask(m)[motion.bodies].T, tuple(leaves))
        inertia, tensor_rate, *rest = jax.tree.unflatten(structure, sums)
        return cls(inertia, Inertia(0.0, vectors.ZERO, tensor_rate), *rest)

    def factors(self, axes: Vec, velocities: Vec, accelerations: Vec) -> _Factors:
        """For the matrix whose columns are the joint forces of `I acceleration + 2 B velocity`.

        `B` is the bodies' Coriolis matrix. It acts only on the angular part of a velocity.
        """
        angular, linear = self.momentum[:3], self.momentum[3:]
        spin = velocities[:3]
        coriolis = (
            *vectors.sub(self.tensor_rate.tensor_times(spin), vectors.cross(angular, spin)),
            *vectors.scale(2, vectors.cross(spin, linear)),
        )
        transposed = vectors.add(
            vectors.add(self.tensor_rate.tensor_times(axes[:3]), vectors.cross(angular, axes[:3])),
            vectors.scale(2, vectors.cross(linear, axes[3:])),
        )
        return _Factors(
            axes=axes,
            rows=(*momentum(self.inertia, axes), *transposed),
            inputs=(*accelerations, *spin),
            columns=vectors.add(momentum(self.inertia, accelerations), coriolis),
        )


def _assemble(m: Model, factors: Callable[[], Sequence[_Factors]]) -> list[jax.Array]:
    """Computes only the entries that can be non-zero, and spreads them into dense matrices."""
    is_above, is_in_group = group_masks(m)
    lower, upper = np.nonzero(is_above | is_in_group), np.nonzero(is_above.T)

    def products(first: Vec, second: Vec, at: tuple[np.ndarray, ...]) -> jax.Array:
        return materialize(
            vectors.dot(tuple(x[at[0]] for x in first), tuple(x[at[1]] for x in second))
        )

    def entries() -> list[jax.Array]:
        return [
            jnp.concatenate(
                [products(rows, inputs, lower), products(axes, columns, upper), 0 * axes[0][:1]]
            )
            for axes, rows, inputs, columns in materialize(factors())
        ]

    rows, columns = np.concatenate([lower, upper], axis=1)
    places = np.full((m.nv, m.nv), len(rows))
    places[rows, columns] = np.arange(len(rows))
    return [x[places] for x in batch_last(entries)]
