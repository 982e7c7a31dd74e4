"""Contacts and actuators' work, as `forward` or `step` left them in `Data`.

A set of geoms is given by a name, or a sequence of them, and a type: `"geom"`, `"body"`, or
`"subtree"` for a body with its descendants.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.kinematics import jacobians
from mjxutils._src.kinematics.from_data import get_frame_pose
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import as_floats, matmul
from mjxutils._src.math.vectors import PoseTuple
from mjxutils._src.model.inputs import check_data, read_array
from mjxutils._src.model.selections import contact_sides
from mjxutils._src.validation import check_shape
from mjxutils.types import AirTime, CenterOfPressure, Elements, Ref, SetType, Values, Wrench


class _Between(NamedTuple):
    """The frame that stands for a set; and +1 for each contact that has it second, -1 if first."""

    frame: PoseTuple
    signs: jax.Array


def _between(
    m: mjx.Model, d: mjx.Data, name: Elements, set_type: SetType, *others: Any
) -> _Between:
    mjx_private.check_jax_model(m)
    check_data(m, d)
    ids, own, other = contact_sides(m, name, set_type, *others)
    contact = mjx_private.field(d, "contact")
    (own_1, own_2), (other_1, other_2) = (
        [jnp.asarray(mask)[..., geoms] for geoms in contact.geom.T] for mask in (own, other)
    )
    signs = (own_2 & other_1).astype(d.qpos.dtype) - (own_1 & other_2)
    is_active = (contact.dist < contact.includemargin) & (contact.geom[:, 0] >= 0)
    pose = get_frame_pose(m, d, ids, "geom" if set_type == "geom" else "body")
    return _Between(PoseTuple(*map(vectors.split, pose)), jnp.where(is_active, signs, 0))


def _forces(m: mjx.Model, d: mjx.Data) -> jax.Array:
    """`mj_contactForce` of all contacts: `(ncon, 6)`, in their frames, on their second geoms."""
    contact, efc_force = mjx_private.field(d, "contact"), mjx_private.field(d, "efc_force")
    is_pyramid = m.opt.cone == mjx.ConeType.PYRAMIDAL
    counts = np.maximum(2 * (contact.dim - 1), 1) if is_pyramid else contact.dim
    offsets = np.arange(10 if is_pyramid else 6)
    exists = (offsets < counts[:, None]) & (contact.efc_address[:, None] >= 0)
    rows = jnp.append(efc_force, 0)[np.where(exists, contact.efc_address[:, None] + offsets, -1)]
    if not is_pyramid:
        return rows
    sideways = (rows[:, ::2] - rows[:, 1::2]) * contact.friction * exists[:, 1::2]
    return jnp.column_stack([rows.sum(axis=1), sideways])


def is_touching(
    m: mjx.Model,
    d: mjx.Data,
    name: Elements,
    set_type: SetType,
    other_name: Elements | None = None,
    other_type: SetType | None = None,
    *,
    each: bool = False,
) -> jax.Array:
    """Whether a set has an active contact with another: one within the margin, pushing or not.

    Args:
        name, set_type: the set: geoms, bodies or subtrees.
        other_name, other_type: the other set, by default everything else. Its type is by default
            that of the first.
        each: give a result for each name, along a leading axis, and not one for them all.
    """
    return jnp.any(_between(m, d, name, set_type, other_name, other_type, each).signs, axis=-1)


def get_contact_wrench(
    m: mjx.Model,
    d: mjx.Data,
    name: Elements,
    set_type: SetType,
    other_name: Elements | None = None,
    other_type: SetType | None = None,
    *,
    each: bool = False,
    ref: Ref = "local_world_aligned",
) -> Wrench[jax.Array]:
    """The net `(force, torque)` on a set from the other, so upward on a foot that stands.

    The torque is about the origin of the first geom or body that is named. `ref="local"` gives
    both in that frame's axes, and `ref="world"` takes the torque about the world's origin. The
    other arguments are those of `is_touching`. After `mxu.step` it has the right derivatives.
    """
    frame, signs = _between(m, d, name, set_type, other_name, other_type, each)
    contact = mjx_private.field(d, "contact")
    forces, twists = (
        vectors.split(x)
        for x in matmul(_forces(m, d).reshape(-1, 2, 3), contact.frame).swapaxes(0, 1)
    )
    point = tuple(jnp.expand_dims(x, -1) for x in jacobians.measured_at(frame, ref))
    torques = vectors.add(
        twists, vectors.cross(vectors.sub(vectors.split(contact.pos), point), forces)
    )
    totals = (tuple((signs * x).sum(axis=-1) for x in half) for half in (forces, torques))
    return Wrench(*(vectors.stack(jacobians.in_axes_of(frame, ref, total)) for total in totals))


def get_center_of_pressure(
    m: mjx.Model,
    d: mjx.Data,
    name: Elements,
    set_type: SetType,
    other_name: Elements | None = None,
    other_type: SetType | None = None,
    *,
    each: bool = False,
) -> CenterOfPressure[jax.Array]:
    """`(pos, load)`: the mean of the contacts' world positions by normal force, and its sum.

    Without load, `pos` is the origin of the first geom or body that is named. The arguments are
    those of `is_touching`.
    """
    frame, signs = _between(m, d, name, set_type, other_name, other_type, each)
    loads = jnp.abs(signs) * _forces(m, d)[:, 0]
    total = loads.sum(axis=-1, keepdims=True)
    mean = matmul(loads / jnp.where(total > 0, total, 1), mjx_private.field(d, "contact").pos)
    return CenterOfPressure(jnp.where(total > 0, mean, vectors.stack(frame.pos)), total[..., 0])


def update_air_time(air_time: Values, touching: Values, dt: Values) -> AirTime[jax.Array]:
    """Counts how long feet have been off the ground. Start from zeros, and pass `current` back.

    `landed` is the length of a flight that has just ended, and otherwise zero.

    >>> current, landed = mxu.update_air_time([0.25, 0.25], [False, True], 0.25)
    >>> current.tolist(), landed.tolist()
    ([0.5, 0.0], [0.0, 0.25])
    """
    (so_far,), touching = as_floats(air_time), jnp.asarray(touching, bool)
    check_shape("touching", touching.shape, so_far.shape)
    longer = so_far + read_array("dt", dt, (), so_far.dtype)
    return AirTime(jnp.where(touching, 0, longer), jnp.where(touching, so_far, 0))


def get_actuator_power(m: mjx.Model, d: mjx.Data) -> jax.Array:
    """`(nu,)`: each actuator's force times its velocity, in watts. It is negative in braking."""
    mjx_private.check_mjx_model(m)
    check_data(m, d)
    return d.actuator_force * mjx_private.field(d, "actuator_velocity")
