"""Reads and writes joints, controls and sensors by name.

Each takes one name or id, or a sequence of them, and the entries are joined in the order asked.
"""

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.math.arrays import as_floats
from mjxutils._src.model.addresses import ctrl_indices, get_joint_indices, sensor_indices
from mjxutils._src.model.inputs import check_data
from mjxutils._src.model.names import resolve_distinct
from mjxutils._src.validation import check_entries, check_real
from mjxutils.types import Elements, Model, Values


def get_joint_qpos(m: Model, d: mjx.Data, joint_name: Elements) -> jax.Array:
    """A joint's position: 1 entry for a hinge or slide, 4 for a ball, 7 for a free joint.

    >>> mxu.get_joint_qpos(m, d, ["root", "knee_left"]).shape
    (8,)
    """
    check_data(m, d)
    return d.qpos[get_joint_indices(m, joint_name).qpos]


def get_joint_qvel(m: Model, d: mjx.Data, joint_name: Elements) -> jax.Array:
    """A joint's velocity: 1 entry for a hinge or slide, 3 for a ball, 6 for a free joint.

    A free joint's is linear in world axes, then angular in the body's axes.
    """
    check_data(m, d)
    return d.qvel[get_joint_indices(m, joint_name).dof]


def get_joint_qacc(m: Model, d: mjx.Data, joint_name: Elements) -> jax.Array:
    """A joint's acceleration, laid out as its velocity is. Needs `mjx.forward`."""
    check_data(m, d)
    return d.qacc[get_joint_indices(m, joint_name).dof]


def get_sensor_data(m: Model, d: mjx.Data, sensor_name: Elements) -> jax.Array:
    """A sensor's entries of `sensordata`. Needs `mjx.forward`."""
    check_data(m, d)
    return d.sensordata[sensor_indices(m, sensor_name)]


def set_joint_qpos(m: Model, d: mjx.Data, joint_name: Elements, value: Values) -> mjx.Data:
    """Returns `d` with a joint's position set. One number serves for any hinges and slides.

    Frames do not follow until `refresh_kinematics` or `mjx.forward` runs.

    >>> bent = mxu.set_joint_qpos(m, d, "knee_left", -0.5)
    >>> mxu.get_joint_qpos(m, bent, "knee_left").tolist()
    [-0.5]
    """
    check_data(m, d)
    return d.replace(qpos=write_joint_positions(m, d.qpos, joint_name, value))


def set_joint_qvel(m: Model, d: mjx.Data, joint_name: Elements, value: Values) -> mjx.Data:
    """Returns `d` with a joint's velocity set. One number fills all the entries."""
    check_data(m, d)
    indices = get_joint_indices(m, resolve_distinct(m, "joint", joint_name)).dof
    return d.replace(qvel=_write(d.qvel, indices, value, f"the qvel of {joint_name!r}"))


def set_actuator_ctrl(m: Model, d: mjx.Data, actuator_name: Elements, value: Values) -> mjx.Data:
    """Returns `d` with an actuator's control set, unclamped. One number fills all the entries."""
    check_data(m, d)
    indices = ctrl_indices(m, resolve_distinct(m, "actuator", actuator_name))
    return d.replace(ctrl=_write(d.ctrl, indices, value, f"the ctrl of {actuator_name!r}"))


def write_joint_positions(m: Model, qpos: jax.Array, joints: Elements, value: Values) -> jax.Array:
    ids = resolve_distinct(m, "joint", joints)
    indices = get_joint_indices(m, ids).qpos
    # Filling a quaternion with one number is never what was meant.
    return _write(qpos, indices, value, f"the qpos of {joints!r}", fills=indices.size == ids.size)


def _write(
    array: jax.Array, indices: np.ndarray, value: Values, what: str, fills: bool = True
) -> jax.Array:
    (array,) = as_floats(array)  # users put NumPy arrays and integers into Data
    check_real("value", value)
    entries = jnp.asarray(value, array.dtype)
    check_entries(what, entries.shape, indices.size, fills)
    return array.at[indices].set(entries)
