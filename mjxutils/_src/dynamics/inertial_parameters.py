"""The ten inertial parameters of each body, in which its dynamics are linear.

They are `[m, m cx, m cy, m cz, Ixx, Ixy, Iyy, Ixz, Iyz, Izz]`, as in Pinocchio: the mass, the mass
times its center, and the inertia about the body's origin, all in the body's frame.
"""

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.batching.batch_last import batch_last
from mjxutils._src.dynamics.inertias import Inertia, body_inertias
from mjxutils._src.dynamics.spatial import compute_motion
from mjxutils._src.kinematics.links import read_configuration
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize, with_trailing_shape
from mjxutils._src.math.vectors import PoseTuple, Vec
from mjxutils._src.model.inputs import read_array
from mjxutils._src.model.tree import dof_mask
from mjxutils._src.validation import check_model, check_physical
from mjxutils.types import Model, Values


def to_parameters(inertia: Inertia) -> jax.Array:
    xx, yy, zz, xy, xz, yz = inertia.tensor
    return vectors.stack((inertia.mass, *inertia.first_moment, xx, xy, yy, xz, yz, zz))


def from_parameters(parameters: jax.Array) -> Inertia:
    mass, x, y, z, xx, xy, yy, xz, yz, zz = vectors.split(parameters)
    return Inertia(mass, (x, y, z), (xx, yy, zz, xy, xz, yz))


def get_inertial_parameters(m: Model) -> jax.Array:
    """Returns each body's ten inertial parameters. Matches Pinocchio's `toDynamicParameters`.

    They are `[m, m cx, m cy, m cz, Ixx, Ixy, Iyy, Ixz, Iyz, Izz]`: the mass, the mass times its
    center, and the inertia about the body's origin, all in the body's frame.

    Args:
        m: An `mjx.Model` or an `MjModel`.

    Returns:
        The parameters, `(nbody, 10)`, in kg, kg m and kg m².

    Example:
        >>> round(float(mxu.get_inertial_parameters(m)[:, 0].sum()), 1)  # the total mass
        40.8
    """
    check_model(m)
    origin = vectors.origin(jnp.result_type(m.body_mass))
    return to_parameters(body_inertias(m, np.arange(m.nbody), origin).about_origin())


def compute_inertial_regressor(
    m: Model,
    qpos: Values,
    qvel: Values,
    qacc: Values,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """Returns the array that maps the inertial parameters to the rigid bodies' joint forces.

    `jnp.tensordot(regressor, get_inertial_parameters(m))` is `compute_inverse_dynamics` without its
    armature (Atkeson, An and Hollerbach, 1986). Matches Pinocchio's `computeJointTorqueRegressor`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        qvel: The joint velocities, `(nv,)`.
        qacc: The joint accelerations, `(nv,)`.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        The regressor, `(nv, nbody, 10)`.

    Example:
        >>> zeros = jnp.zeros(m.nv)
        >>> regressor = jax.jit(mxu.compute_inertial_regressor)(m, m.qpos0, zeros, zeros)
        >>> round(float(jnp.tensordot(regressor, mxu.get_inertial_parameters(m))[2]))  # the weight
        401
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    dtype = state.qpos.dtype
    qvel = read_array("qvel", qvel, (m.nv,), dtype)
    qacc = read_array("qacc", qacc, (m.nv,), dtype)
    if not m.nv:
        return jnp.zeros((0, m.nbody, 10), dtype)
    bodies, dofs = np.nonzero(dof_mask(m))

    def entries() -> jax.Array:
        """The ten numbers for each pair of a body and a degree of freedom that moves it."""
        motion = compute_motion(m, state, qvel, qacc)
        omega, velocity = _in_body_frame(motion.poses, motion.velocities)
        alpha, acceleration = _in_body_frame(motion.poses, motion.accelerations)
        acceleration = vectors.add(acceleration, vectors.cross(omega, velocity))
        own = materialize((motion.poses, omega, alpha, acceleration))
        rows = np.searchsorted(motion.bodies, bodies)
        poses, omega, alpha, acceleration = jax.tree.map(lambda x: x[rows], own)
        turn, slide = materialize(_in_body_frame(poses, tuple(x[dofs] for x in motion.axes)))

        # The work of Newton's and Euler's equations along the axis, term by term.
        by_moment = vectors.add(
            vectors.add(vectors.cross(slide, alpha), vectors.cross(acceleration, turn)),
            vectors.cross(omega, vectors.cross(omega, slide)),
        )
        by_tensor = vectors.add(_outer(turn, alpha), _outer(vectors.cross(turn, omega), omega))
        terms = to_parameters(Inertia(vectors.dot(slide, acceleration), by_moment, by_tensor))
        return jnp.pad(terms, ((0, 1), (0, 0)))

    places = np.full((m.nv, m.nbody), len(dofs))
    places[dofs, bodies] = np.arange(len(dofs))
    return batch_last(entries)[places]


def _in_body_frame(poses: PoseTuple, motion: Vec) -> tuple[Vec, Vec]:
    """Returns a spatial vector's angular and linear part, at a body's origin and in its axes."""
    inverse = vectors.conjugate(poses.quat)
    linear = vectors.add(motion[3:], vectors.cross(motion[:3], poses.pos))
    return vectors.rotate(motion[:3], inverse), vectors.rotate(linear, inverse)


def _outer(a: Vec, b: Vec) -> Vec:
    """Returns the factor on each entry of a symmetric tensor in `a · tensor b`."""
    off_diagonal = (a[i] * b[j] + a[j] * b[i] for i, j in ((0, 1), (0, 2), (1, 2)))
    return *vectors.product(a, b), *off_diagonal


def inertial_parameters_from_log_cholesky(coordinates: Values) -> jax.Array:
    """Returns the inertial parameters of ten log-Cholesky coordinates. Any values are a real body.

    The coordinates are `[alpha, d1, d2, d3, s12, s23, s13, t1, t2, t3]` (Rucker and Wensing, 2022).
    They take a unit mass with unit spread, stretch it by `exp(d)`, shear it by `s`, move it to `t`,
    and multiply its density by `exp(2 alpha)`. Matches Pinocchio's `LogCholeskyParameters`.

    Args:
        coordinates: The coordinates, `(..., 10)`.

    Returns:
        The parameters, `(..., 10)`, in the order of `get_inertial_parameters`.

    Example:
        >>> mxu.inertial_parameters_from_log_cholesky(jnp.zeros(10)).astype(int).tolist()
        [1, 0, 0, 0, 2, 0, 2, 0, 0, 2]
    """
    alpha, d1, d2, d3, s12, s23, s13, *center = vectors.split(
        with_trailing_shape("coordinates", coordinates, 10)
    )
    mass = jnp.exp(2 * alpha)
    x, y, z = (jnp.exp(d1), s12, s13), (0, jnp.exp(d2), s23), (0, 0, jnp.exp(d3))
    xx, yy, zz, xy, xz, yz = (
        mass * vectors.dot(a, b) for a, b in ((x, x), (y, y), (z, z), (x, y), (x, z), (y, z))
    )
    centered = Inertia(mass, vectors.ZERO, (yy + zz, xx + zz, xx + yy, -xy, -xz, -yz))
    return to_parameters(centered.shifted(tuple(center)))


def inertial_parameters_to_log_cholesky(parameters: Values) -> jax.Array:
    """Returns the log-Cholesky coordinates of inertial parameters.

    A body that is flat, or a point, gets a thickness at the level of rounding. A body without mass
    gets an `alpha` of minus infinity.

    Args:
        parameters: The parameters, `(..., 10)`, in the order of `get_inertial_parameters`.

    Returns:
        The coordinates, `(..., 10)`.

    Example:
        >>> mxu.inertial_parameters_to_log_cholesky([1, 0, 0, 0, 2, 0, 2, 0, 0, 2]).any().item()
        False
    """
    check_physical(parameters)
    mass, center, (xx, yy, zz, xy, xz, yz) = about_center(
        with_trailing_shape("parameters", parameters, 10)
    )
    per_mass = 1 / jnp.where(mass > 0, mass, 1)
    half_trace = per_mass * (xx + yy + zz) / 2
    least = jnp.finfo(mass.dtype).eps * half_trace + jnp.finfo(mass.dtype).tiny ** 0.5

    def root(square: jax.Array) -> jax.Array:
        return jnp.sqrt(jnp.where(square > least, square, least))

    # The Cholesky factor of the mass's covariance, from its last row up.
    z = root(half_trace - per_mass * zz)
    s13, s23 = -per_mass * xz / z, -per_mass * yz / z
    y = root(half_trace - per_mass * yy - s23**2)
    s12 = (-per_mass * xy - s13 * s23) / y
    x = root(half_trace - per_mass * xx - s12**2 - s13**2)
    alpha = jnp.where(mass == 0, -jnp.inf, -jnp.log(per_mass) / 2)
    return vectors.stack((alpha, *map(jnp.log, (x, y, z)), s12, s23, s13, *center))


def about_center(parameters: jax.Array) -> tuple[jax.Array, Vec, Vec]:
    """Returns the mass, its center, and the tensor about that center."""
    inertia = from_parameters(parameters)
    center = vectors.scale(1 / jnp.where(inertia.mass > 0, inertia.mass, 1), inertia.first_moment)
    return inertia.mass, center, inertia.shifted(vectors.scale(-1, center)).tensor
