"""The forces of a model's springs, dampers and gravity compensation, from the state alone."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from mjxutils._src.compat import engine, model_fields
from mjxutils._src.dynamics.armature import from_actuators
from mjxutils._src.dynamics.rnea import rnea
from mjxutils._src.kinematics.frames import concrete_frames
from mjxutils._src.kinematics.from_qpos import place_frames
from mjxutils._src.kinematics.links import Configuration, read_configuration
from mjxutils._src.kinematics.manifold import differentiate_pos, integrate_pos
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import clamp, direction_and_length, polynomial
from mjxutils._src.model.addresses import HINGE, SLIDE
from mjxutils._src.model.element_types import (
    JOINT_TRANSMISSIONS,
    TENDON_TRANSMISSION,
    WRAPPED_GEOMS,
    is_disabled,
    is_spatial,
    tendons_with,
)
from mjxutils._src.model.inputs import parameter, read_array
from mjxutils._src.model.names import describe
from mjxutils._src.model.tendon_paths import NO_PULLEY, tendon_path
from mjxutils._src.validation import is_concrete
from mjxutils.types import Array, Model, Values


def compute_passive_forces(
    m: Model,
    qpos: Values,
    qvel: Values,
    *,
    mocap_pos: Values | None = None,
    mocap_quat: Values | None = None,
) -> jax.Array:
    """Returns the joint forces of springs, dampers and gravity compensation.

    Subtract them from `compute_inverse_dynamics` for what the actuators must supply. Matches
    `qfrc_passive` without the forces of a fluid, flexes and plugins. So it leaves out the gravity
    compensation of joints with `actuatorgravcomp`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        qpos: The configuration, `(nq,)`.
        qvel: The joint velocities, `(nv,)`.
        mocap_pos: The mocap bodies' positions, `(nmocap, 3)`. By default, those in the model.
        mocap_quat: Their orientations, `(nmocap, 4)`. By default, those in the model.

    Returns:
        The forces (N) and torques (N m), `(nv,)`.

    Raises:
        NotImplementedError: If a spring can yield, or a tendon with a spring or a damper is a
            cable or wraps around a geom. A traced model gives NaN for such a tendon instead.

    Example:
        >>> forces = jax.jit(lambda v: mxu.compute_passive_forces(m, m.qpos0, v))(jnp.ones(m.nv))
        >>> bool((forces[6:] < 0).all())  # every hinge is damped
        True
    """
    state = read_configuration(m, qpos, mocap_pos, mocap_quat)
    dtype = state.qpos.dtype
    qvel = read_array("qvel", qvel, (m.nv,), dtype)
    if is_disabled(m, "spring") and is_disabled(m, "damper"):
        return jnp.zeros_like(qvel)
    if model_fields.has_yielding_springs(m):
        raise NotImplementedError(
            "a spring with springyield has a state of its own: use mj_forward"
        )

    forces = _joint_springs(m, state.qpos) + _dampers(m, "dof", qvel) + _tendons(m, state, qvel)
    gravcomp = parameter(m, "body_gravcomp", dtype)
    if not is_concrete(gravcomp) or gravcomp.any():
        lift = rnea(m, state, parameter(m, "body_mass", dtype) * gravcomp)
        forces += jnp.where(m.jnt_actgravcomp[m.dof_jntid].astype(bool), 0, lift)
    return forces


def _coefficients(m: Model, field: str, dtype: np.dtype) -> tuple[Array, ...]:
    """Returns the coefficients of a stiffness or a damping, from the linear one up."""
    terms = [parameter(m, field, dtype)]
    if model_fields.HAS_POLYNOMIAL_FORCES:
        terms += vectors.split(parameter(m, f"{field}poly", dtype))
    if "damping" in field and isinstance(m, mujoco.MjModel):
        read = model_fields.actuator_damping
        if field == "dof_damping":
            geared = from_actuators(m, read, JOINT_TRANSMISSIONS, m.njnt)[:, m.dof_jntid]
        else:
            geared = from_actuators(m, read, TENDON_TRANSMISSION, m.ntendon)
        terms = [x + y.astype(dtype) for x, y in zip(terms, geared, strict=True)]
    is_off = is_disabled(m, "damper" if "damping" in field else "spring")
    return tuple(np.zeros(x.shape, dtype) if is_off else x for x in terms)


def _dampers(m: Model, kind: str, velocity: jax.Array) -> jax.Array:
    coefficients = _coefficients(m, f"{kind}_damping", velocity.dtype)
    return -velocity * polynomial(coefficients, jnp.abs(velocity))


def _joint_springs(m: Model, qpos: jax.Array) -> jax.Array:
    """The springs of ball and free joints depend on the length of a rotation or a translation."""
    stretch = differentiate_pos(m, parameter(m, "qpos_spring", qpos.dtype), qpos, 1)
    first = m.jnt_dofadr[m.dof_jntid]
    triples = (np.arange(m.nv) - (np.arange(m.nv) - first) % 3)[:, None] + np.arange(3)
    _, lengths = direction_and_length(stretch[np.minimum(triples, m.nv - 1)])
    size = jnp.where(np.isin(m.jnt_type[m.dof_jntid], (HINGE, SLIDE)), stretch, lengths)
    coefficients = tuple(x[m.dof_jntid] for x in _coefficients(m, "jnt_stiffness", qpos.dtype))
    return -stretch * polynomial(coefficients, size)


def _tendons(m: Model, state: Configuration, qvel: jax.Array) -> jax.Array:
    dtype = qvel.dtype
    stiffness = _coefficients(m, "tendon_stiffness", dtype)
    acts = sum(x != 0 for x in (*stiffness, *_coefficients(m, "tendon_damping", dtype))) > 0
    if not m.ntendon or (is_concrete(acts) and not np.any(acts)):
        return jnp.zeros_like(qvel)
    low, high = parameter(m, "tendon_lengthspring", dtype).T
    is_cable = engine.HAS_CABLES & is_spatial(m) & (low == 0) & (high > 0)
    is_unsupported = acts & (tendons_with(m, *WRAPPED_GEOMS) | is_cable)
    if is_concrete(is_unsupported) and is_unsupported.any():
        raise NotImplementedError(
            f"{describe(m, 'tendon', int(is_unsupported.argmax()))} is a cable or wraps around a "
            "geom, so this function cannot add its spring or damper: use mxu.forward"
        )

    def lengths_after(step: jax.Array) -> jax.Array:
        return _tendon_lengths(m, state._replace(qpos=integrate_pos(m, state.qpos, step, 1)))

    lengths, rates = jax.linearize(lengths_after, 0 * qvel)
    stretch = lengths - jnp.where(low < high, clamp(lengths, low, high), low)
    tension = -stretch * polynomial(stiffness, stretch) + _dampers(m, "tendon", rates(qvel))
    (forces,) = jax.linear_transpose(rates, qvel)(tension)
    return jnp.where(is_unsupported.any(), jnp.nan, forces)


def _tendon_lengths(m: Model, state: Configuration) -> jax.Array:
    """Returns the length of every tendon, as if it wrapped around nothing."""
    paths = [tendon_path(m, tendon) for tendon in range(m.ntendon)]
    joints, coefficients, sites, pulleys = map(np.concatenate, zip(*paths, strict=True))
    factors = parameter(m, "wrap_prm", state.qpos.dtype)
    pieces = factors[coefficients] * state.qpos[m.jnt_qposadr[joints]]
    if sites.size:
        _, ends = place_frames(m, state, concrete_frames(m, sites.ravel(), "site"))
        _, straight = direction_and_length(vectors.stack(tuple(x[1::2] - x[::2] for x in ends.pos)))
        pieces = jnp.append(pieces, straight / jnp.where(pulleys == NO_PULLEY, 1, factors[pulleys]))
    counts = [len(path.joints) for path in paths] + [len(path.sites) for path in paths]
    return jax.ops.segment_sum(pieces, np.repeat(np.tile(range(m.ntendon), 2), counts), m.ntendon)
