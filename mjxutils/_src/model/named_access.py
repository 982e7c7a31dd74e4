"""Reads and writes joints, controls and sensors by name."""

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.math.arrays import as_floats
from mjxutils._src.model.addresses import ctrl_indices, get_joint_indices, sensor_indices
from mjxutils._src.model.inputs import check_data
from mjxutils._src.model.names import abridged, describe, resolve_distinct
from mjxutils._src.validation import check_entries, check_real
from mjxutils.types import Elements, Model, Values


def get_joint_qpos(m: Model, d: mjx.Data, joint_name: Elements) -> jax.Array:
    """Returns the entries of `d.qpos` that belong to joints.

    Args:
        m: The model.
        d: Its `mjx.Data`.
        joint_name: A joint's name or id, or a sequence of them.

    Returns:
        The positions as one vector, in the order of `joint_name`. A hinge (rad) or a slide (m) has
        1 entry, a ball joint has a quaternion, and a free joint has a position and a quaternion.

    Example:
        >>> mxu.get_joint_qpos(m, d, ["root", "knee_left"]).shape
        (8,)
    """
    check_data(m, d)
    return d.qpos[get_joint_indices(m, joint_name).qpos]


def get_joint_qvel(m: Model, d: mjx.Data, joint_name: Elements) -> jax.Array:
    """Returns the entries of `d.qvel` that belong to joints.

    Args:
        m: The model.
        d: Its `mjx.Data`.
        joint_name: A joint's name or id, or a sequence of them.

    Returns:
        The velocities as one vector, in the order of `joint_name`. A hinge (rad/s) or a slide (m/s)
        has 1 entry and a ball joint has 3. A free joint has 6: its linear velocity in world axes,
        then its angular velocity in the body's axes.

    Example:
        >>> mxu.get_joint_qvel(m, d, ["root", "knee_left"]).shape
        (7,)
    """
    check_data(m, d)
    return d.qvel[get_joint_indices(m, joint_name).dof]


def get_joint_qacc(m: Model, d: mjx.Data, joint_name: Elements) -> jax.Array:
    """Returns the entries of `d.qacc` that belong to joints.

    Args:
        m: The model.
        d: Its `mjx.Data`, after `forward` or `step`.
        joint_name: A joint's name or id, or a sequence of them.

    Returns:
        The accelerations as one vector, in rad/s² or m/s², laid out as in `get_joint_qvel`.

    Example:
        >>> mxu.get_joint_qacc(m, d, "knee_left").shape
        (1,)
    """
    check_data(m, d)
    return d.qacc[get_joint_indices(m, joint_name).dof]


def get_sensor_data(m: Model, d: mjx.Data, sensor_name: Elements) -> jax.Array:
    """Returns the entries of `d.sensordata` that belong to sensors.

    Args:
        m: The model.
        d: Its `mjx.Data`, after `forward` or `step`.
        sensor_name: A sensor's name or id, or a sequence of them.

    Returns:
        The readings as one vector, in the order of `sensor_name`.

    Example:
        >>> imu = mujoco.MjModel.from_xml_string('''
        ...     <mujoco>
        ...       <worldbody><site name="imu"/></worldbody>
        ...       <sensor><clock/><gyro name="gyro" site="imu"/></sensor>
        ...     </mujoco>''')
        >>> mxu.get_sensor_data(imu, mjx.make_data(imu), "gyro").shape
        (3,)
    """
    check_data(m, d)
    return d.sensordata[sensor_indices(m, sensor_name)]


def set_joint_qpos(m: Model, d: mjx.Data, joint_name: Elements, value: Values) -> mjx.Data:
    """Returns a copy of `d` with the positions of joints set.

    The frames in `Data` do not move until `refresh_kinematics` or `forward` runs.

    Args:
        m: The model.
        d: Its `mjx.Data`.
        joint_name: A joint's name or id, or a sequence of distinct ones.
        value: The positions, laid out as in `get_joint_qpos`. If the joints are all hinges and
            slides, one number sets them all.

    Returns:
        `d` with a new `qpos`.

    Example:
        >>> bent = mxu.set_joint_qpos(m, d, "knee_left", -0.5)
        >>> mxu.get_joint_qpos(m, bent, "knee_left").tolist()
        [-0.5]
    """
    check_data(m, d)
    return d.replace(qpos=write_joint_positions(m, d.qpos, joint_name, value))


def set_joint_qvel(m: Model, d: mjx.Data, joint_name: Elements, value: Values) -> mjx.Data:
    """Returns a copy of `d` with the velocities of joints set.

    Args:
        m: The model.
        d: Its `mjx.Data`.
        joint_name: A joint's name or id, or a sequence of distinct ones.
        value: The velocities, laid out as in `get_joint_qvel`, or one number for all the entries.

    Returns:
        `d` with a new `qvel`.

    Example:
        >>> moving = mxu.set_joint_qvel(m, d, "knee_left", 2.0)
        >>> mxu.get_joint_qvel(m, moving, "knee_left").tolist()
        [2.0]
    """
    check_data(m, d)
    indices = get_joint_indices(m, resolve_distinct(m, "joint", joint_name)).dof
    return d.replace(qvel=_write(d.qvel, indices, value, f"the qvel of {joint_name!r}"))


def set_actuator_ctrl(m: Model, d: mjx.Data, actuator_name: Elements, value: Values) -> mjx.Data:
    """Returns a copy of `d` with the controls of actuators set.

    Args:
        m: The model.
        d: Its `mjx.Data`.
        actuator_name: An actuator's name or id, or a sequence of distinct ones.
        value: An entry for each input of the actuators, in the order of `actuator_name`, or one
            number for them all. It is not clamped to `ctrlrange`.

    Returns:
        `d` with a new `ctrl`.

    Example:
        >>> float(mxu.set_actuator_ctrl(m, d, "knee_left", 0.5).ctrl.max())
        0.5
    """
    check_data(m, d)
    indices = ctrl_indices(m, resolve_distinct(m, "actuator", actuator_name))
    return d.replace(ctrl=_write(d.ctrl, indices, value, f"the ctrl of {actuator_name!r}"))


def write_joint_positions(m: Model, qpos: jax.Array, joints: Elements, value: Values) -> jax.Array:
    """Returns a copy of `qpos` with the positions of joints set."""
    ids = resolve_distinct(m, "joint", joints)
    indices = get_joint_indices(m, ids).qpos
    # Filling a quaternion with one number is never what the caller meant.
    has_quaternion = indices.size > ids.size
    what = f"the qpos of {abridged([describe(m, 'joint', i) for i in ids.ravel()], 4)}"
    return _write(qpos, indices, value, what, allow_scalar=not has_quaternion)


def _write(
    array: jax.Array, indices: np.ndarray, value: Values, what: str, allow_scalar: bool = True
) -> jax.Array:
    """Returns a copy of `array` with `value` at `indices`. Errors call those entries `what`."""
    # Users put NumPy arrays and integers into Data.
    (array,) = as_floats(array)
    check_real("value", value)
    entries = jnp.asarray(value, array.dtype)
    check_entries(what, entries.shape, indices.size, allow_scalar)
    return array.at[indices].set(entries)
