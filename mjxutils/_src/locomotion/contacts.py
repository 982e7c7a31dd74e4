"""Reads contacts and actuator power from the `Data` that `forward` or `step` returned.

A set of geoms is given by a name, or a sequence of names, and by a type: `"geom"`, `"body"`, or
`"subtree"` for a body with its descendants.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private, warp
from mjxutils._src.compat.constant_folding import as_table
from mjxutils._src.kinematics import jacobians
from mjxutils._src.kinematics.from_data import get_frame_pose
from mjxutils._src.locomotion.contact_checks import warn_if_never_touching, warn_if_unconverged
from mjxutils._src.locomotion.contact_list import ContactList, read_contacts
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import as_floats, matmul, to_rank
from mjxutils._src.math.vectors import PoseTuple, Vec
from mjxutils._src.model.inputs import check_data, read_array
from mjxutils._src.model.names import describe
from mjxutils._src.model.selections import contact_sides
from mjxutils._src.validation import check_shape
from mjxutils.types import (
    AirTime,
    CenterOfPressure,
    Elements,
    FrameType,
    Ref,
    SetType,
    Values,
    Wrench,
)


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
    """Returns whether a set of geoms has an active contact with another set.

    A contact is active when it is within its margin, whether or not it pushes.

    Args:
        m: An `mjx.Model` of either back end.
        d: The data after `forward` or `step`.
        name: The name or id of a geom or body, or a sequence of them.
        set_type: What `name` refers to: `"geom"`, `"body"`, or `"subtree"` for a body with its
            descendants.
        other_name: The other set. By default, everything else.
        other_type: What `other_name` refers to. By default, the same as `set_type`.
        each: Whether to give a result for each name, instead of one for them all.

    Returns:
        One boolean, or with `each`, one for each name.

    Raises:
        ValueError: If a set has no geom.

    Warns:
        MjxutilsWarning: If no geom of one set can collide with one of the other.

    Example:
        Lower the humanoid until its feet are in the floor.

        >>> low = d.replace(qpos=d.qpos.at[2].add(-0.01))
        >>> @jax.jit
        ... def touching(d):
        ...     d = mjx.collision(m, mxu.refresh_kinematics(m, d))
        ...     bodies = ["foot_left", "foot_right", "head"]
        ...     return mxu.is_touching(m, d, bodies, "body", "floor", "geom", each=True)
        >>> touching(low).tolist()
        [True, True, False]
    """
    signs = _select_contacts(m, d, name, set_type, other_name, other_type, each).signs
    return jnp.any(signs != 0, axis=-1)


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
    """Returns the net contact force and torque on a set of geoms from another set.

    It sums `mj_contactForce` over their contacts, so the force on a standing foot points up. After
    `mxu.step` or `mxu.forward`, its derivatives are right too.

    Args:
        m: An `mjx.Model` of either back end.
        d: The data after `forward` or `step`.
        name: The name or id of a geom or body, or a sequence of them. The first one's frame is the
            set's frame. With `each`, every name has its own.
        set_type: What `name` refers to: `"geom"`, `"body"`, or `"subtree"` for a body with its
            descendants.
        other_name: The other set. By default, everything else.
        other_type: What `other_name` refers to. By default, the same as `set_type`.
        each: Whether to give a result for each name, instead of one for them all.
        ref: The axes, and the point that the torque is about. `"local_world_aligned"` has the
            world's axes and the origin of the set's frame, `"local"` has that frame's axes and
            origin, and `"world"` has the world's axes and origin.

    Returns:
        The force in N and the torque in N m. Each is `(3,)`, or `(n, 3)` with `each` and `n` names.

    Warns:
        MjxutilsWarning: If no geom of one set can collide with one of the other, or if the model
            has too few solver iterations for its forces to be right.

    Example:
        The floor carries the weight of a 2 kg ball.

        >>> ball = mujoco.MjModel.from_xml_string('''<mujoco><worldbody>
        ...   <geom name="floor" type="plane" size="1 1 1"/>
        ...   <body name="ball" pos="0.5 0.25 0.1"><freejoint/><geom size="0.1" mass="2"/></body>
        ... </worldbody></mujoco>''')
        >>> data = mujoco.MjData(ball)
        >>> mujoco.mj_step(ball, data, nstep=500)
        >>> m, d = mjx.put_model(ball), mjx.put_data(ball, data)
        >>> read = jax.jit(lambda d: mxu.get_contact_wrench(m, d, "ball", "body", "floor", "geom"))
        >>> round(float(read(d).force[2]), 2)
        19.62
    """
    contact, frame, signs = _select_contacts(m, d, name, set_type, other_name, other_type, each)
    warn_if_unconverged(m)
    # The rows of a contact's frame are its axes, so this turns both halves to world axes.
    wrenches = matmul(contact.forces.reshape(-1, 2, 3), contact.frame)

    def for_each_set(values: jax.Array) -> Vec:
        """Splits `(ncon, 3)` into components that broadcast against `signs`."""
        return tuple(to_rank(x, signs.ndim) for x in vectors.split(values))

    def total(vec: Vec) -> jax.Array:
        """Sums over the set's contacts, and turns the sum to the axes of `ref`."""
        summed = tuple((signs * x).sum(axis=-1) for x in vec)
        return vectors.stack(jacobians.in_axes_of(frame, ref, summed))

    forces = for_each_set(wrenches[:, 0])
    origin = jacobians.measured_at(frame, ref)
    origin = tuple(to_rank(jnp.expand_dims(x, -1), signs.ndim) for x in origin)
    lever_arms = vectors.sub(for_each_set(contact.pos), origin)
    torques = vectors.add(for_each_set(wrenches[:, 1]), vectors.cross(lever_arms, forces))
    return Wrench(total(forces), total(torques))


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
    """Returns the center of pressure of the contacts between two sets of geoms.

    It is the mean of the contacts' positions, weighted by their normal forces.

    Args:
        m: An `mjx.Model` of either back end.
        d: The data after `forward` or `step`.
        name: The name or id of a geom or body, or a sequence of them.
        set_type: What `name` refers to: `"geom"`, `"body"`, or `"subtree"` for a body with its
            descendants.
        other_name: The other set. By default, everything else.
        other_type: What `other_name` refers to. By default, the same as `set_type`.
        each: Whether to give a result for each name, instead of one for them all.

    Returns:
        `pos`, the center of pressure in the world, `(3,)`, and `load`, the sum of the normal forces
        in N. Where `load` is zero, `pos` is the origin of the first geom or body that is named.
        With `each`, both have a leading axis for the names.

    Warns:
        MjxutilsWarning: If no geom of one set can collide with one of the other, or if the model
            has too few solver iterations for its forces to be right.

    Example:
        A 2 kg ball rests on the floor.

        >>> ball = mujoco.MjModel.from_xml_string('''<mujoco><worldbody>
        ...   <geom name="floor" type="plane" size="1 1 1"/>
        ...   <body name="ball" pos="0.5 0.25 0.1"><freejoint/><geom size="0.1" mass="2"/></body>
        ... </worldbody></mujoco>''')
        >>> data = mujoco.MjData(ball)
        >>> mujoco.mj_step(ball, data, nstep=500)
        >>> m, d = mjx.put_model(ball), mjx.put_data(ball, data)
        >>> pos, load = jax.jit(lambda d: mxu.get_center_of_pressure(m, d, "ball", "body"))(d)
        >>> print(pos[:2].round(2), round(float(load), 2))
        [0.5  0.25] 19.62
    """
    contact, frame, signs = _select_contacts(m, d, name, set_type, other_name, other_type, each)
    warn_if_unconverged(m)
    normal_forces = jnp.abs(signs) * to_rank(contact.forces[:, 0], signs.ndim)
    total = normal_forces.sum(axis=-1, keepdims=True)
    weights = normal_forces / jnp.where(total > 0, total, 1)
    center = matmul(weights, contact.pos)
    return CenterOfPressure(jnp.where(total > 0, center, vectors.stack(frame.pos)), total[..., 0])


def update_air_time(air_time: Values, touching: Values, dt: Values) -> AirTime[jax.Array]:
    """Advances the count of how long each foot has been off the ground.

    Args:
        air_time: Each foot's time in the air, in seconds. Start from zeros, and then pass the
            `current` of the previous call.
        touching: Whether each foot is on the ground now, with the shape of `air_time`.
        dt: The time since the previous call, in seconds.

    Returns:
        `current`, the time in the air so far, and `landed`, which is the duration of a flight that
        has just ended and otherwise zero.

    Example:
        >>> current, landed = mxu.update_air_time([0.25, 0.25], [False, True], 0.25)
        >>> current.tolist(), landed.tolist()
        ([0.5, 0.0], [0.0, 0.25])
    """
    (so_far,) = as_floats(air_time)
    touching = jnp.asarray(touching, bool)
    check_shape("touching", touching.shape, so_far.shape)
    if_in_air = so_far + read_array("dt", dt, (), so_far.dtype)
    return AirTime(current=jnp.where(touching, 0, if_in_air), landed=jnp.where(touching, so_far, 0))


def get_actuator_power(m: mjx.Model, d: mjx.Data) -> jax.Array:
    """Returns each actuator's mechanical power: `actuator_force * actuator_velocity`.

    Args:
        m: An `mjx.Model`.
        d: The data after `forward` or `step`.

    Returns:
        The power in watts, `(nu,)`. It is negative while an actuator brakes.

    Example:
        >>> power = mxu.get_actuator_power(m, d)
        >>> power.shape, float(jnp.abs(power).sum())  # an energy cost, which is zero at rest
        ((21,), 0.0)
    """
    mjx_private.check_mjx_model(m)
    check_data(m, d)
    return d.actuator_force * mjx_private.field(d, "actuator_velocity")


class _SelectedContacts(NamedTuple):
    """The active contacts between a set of geoms and another.

    Attributes:
        contacts: All contacts.
        frame: The pose of the geom or body that stands for the set.
        signs: For each contact, +1 if the set has its second geom, -1 if it has its first, and 0 if
            the contact does not count. The shape is `(ncon,)`, or `(n, ncon)` for `n` sets.
    """

    contacts: ContactList
    frame: PoseTuple
    signs: jax.Array


def _select_contacts(
    m: mjx.Model,
    d: mjx.Data,
    name: Elements,
    set_type: SetType,
    other_name: Elements | None,
    other_type: SetType | None,
    each: bool,
) -> _SelectedContacts:
    warp.check_jax_or_warp_model(m)
    check_data(m, d)
    kind: FrameType = "geom" if set_type == "geom" else "body"
    ids, own_geoms, other_geoms = contact_sides(m, name, set_type, other_name, other_type, each)
    other = "another geom" if other_name is None else f"{other_type or set_type} {other_name!r}"
    labels = [describe(m, kind, i) for i in ids] if ids.ndim else [f"{set_type} {name!r}"]
    warn_if_never_touching(m, labels, other, np.atleast_2d(own_geoms), np.atleast_2d(other_geoms))
    in_own = as_table(own_geoms)
    in_other = as_table(other_geoms)

    contact = read_contacts(m, d)
    first, second = contact.geom.T
    own_is_first = in_own[..., first] & in_other[..., second]
    own_is_second = in_own[..., second] & in_other[..., first]
    signs = jnp.where(own_is_second, 1, jnp.where(own_is_first, -1, 0)).astype(d.qpos.dtype)

    pos, quat = get_frame_pose(m, d, ids, kind)
    frame = PoseTuple(vectors.split(pos), vectors.split(quat))
    return _SelectedContacts(contact, frame, jnp.where(contact.is_active, signs, 0))
