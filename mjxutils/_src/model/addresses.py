"""Where joints, controls and sensors are stored in the flat arrays of `Data`."""

from typing import NamedTuple, SupportsInt

import mujoco
import numpy as np

from mjxutils._src.compat import mjx_private
from mjxutils._src.model.names import resolve
from mjxutils._src.validation import check_model
from mjxutils.types import Elements, JointIndices, Model

# Plain integers, because MuJoCo's enums do not reliably compare equal to NumPy's integers.
FREE = int(mujoco.mjtJoint.mjJNT_FREE)
BALL = int(mujoco.mjtJoint.mjJNT_BALL)
SLIDE = int(mujoco.mjtJoint.mjJNT_SLIDE)
HINGE = int(mujoco.mjtJoint.mjJNT_HINGE)

_QPOS_WIDTHS = {FREE: 7, BALL: 4, SLIDE: 1, HINGE: 1}
_DOF_WIDTHS = {FREE: 6, BALL: 3, SLIDE: 1, HINGE: 1}


def qpos_width(joint_type: SupportsInt) -> int:
    """Returns the number of entries that a type of joint has in `qpos`.

    Args:
        joint_type: A member of `mujoco.mjtJoint`, or an entry of `m.jnt_type`.

    Returns:
        7 for a free joint, 4 for a ball joint, and 1 for a hinge or a slide.

    Example:
        >>> mxu.qpos_width(mujoco.mjtJoint.mjJNT_FREE)
        7
    """
    return _QPOS_WIDTHS[_read_joint_type(joint_type)]


def dof_width(joint_type: SupportsInt) -> int:
    """Returns the number of degrees of freedom of a type of joint: its entries in `qvel`.

    Args:
        joint_type: A member of `mujoco.mjtJoint`, or an entry of `m.jnt_type`.

    Returns:
        6 for a free joint, 3 for a ball joint, and 1 for a hinge or a slide.

    Example:
        >>> mxu.dof_width(mujoco.mjtJoint.mjJNT_BALL)
        3
    """
    return _DOF_WIDTHS[_read_joint_type(joint_type)]


def _read_joint_type(joint_type: SupportsInt) -> int:
    if isinstance(joint_type, str) or int(joint_type) not in _QPOS_WIDTHS:
        raise ValueError(f"joint_type must be a value of mujoco.mjtJoint, not {joint_type!r}")
    return int(joint_type)


def get_joint_indices(m: Model, joints: Elements) -> JointIndices:
    """Returns the indices of joints in `qpos` and in `qvel`.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        joints: A joint's name or id, or a sequence of them.

    Returns:
        `(qpos, dof)`: two NumPy arrays with all the joints' indices, in the order of `joints`.

    Example:
        >>> mxu.get_joint_indices(m, ["knee_left", "knee_right"])
        JointIndices(qpos=array([19, 13]), dof=array([18, 12]))
    """
    ids = resolve(m, "joint", joints).ravel()
    types = m.jnt_type[ids]
    return JointIndices(
        _join_ranges(m.jnt_qposadr[ids], [qpos_width(joint_type) for joint_type in types]),
        _join_ranges(m.jnt_dofadr[ids], [dof_width(joint_type) for joint_type in types]),
    )


def get_freejoint_dims(m: Model) -> JointIndices:
    """Returns the indices of all free joints in `qpos` and in `qvel`.

    Args:
        m: An `mjx.Model` or an `MjModel`.

    Returns:
        `(qpos, dof)`: two NumPy arrays, with 7 and 6 indices for each free joint.

    Example:
        >>> mxu.get_freejoint_dims(m).dof.tolist()
        [0, 1, 2, 3, 4, 5]
    """
    check_model(m)
    return get_joint_indices(m, np.flatnonzero(m.jnt_type == FREE))


def ctrl_indices(m: Model, actuators: Elements) -> np.ndarray:
    """Returns the indices of actuators' inputs in `ctrl`. An actuator may have any number."""
    ids = resolve(m, "actuator", actuators).ravel()
    starts, widths = mjx_private.actuator_ctrl_spans(m)
    return _join_ranges(starts[ids], widths[ids])


def sensor_indices(m: Model, sensors: Elements) -> np.ndarray:
    """Returns the indices of sensors' readings in `sensordata`."""
    ids = resolve(m, "sensor", sensors).ravel()
    return _join_ranges(m.sensor_adr[ids], m.sensor_dim[ids])


def _join_ranges(starts: np.ndarray, widths: np.ndarray | list[int]) -> np.ndarray:
    indices: list[int] = []
    for start, width in zip(starts, widths, strict=True):
        indices.extend(range(start, start + width))
    return np.array(indices, int)


class Coordinates(NamedTuple):
    """The indices of `qpos` and `qvel`, split into Euclidean coordinates and quaternions.

    Attributes:
        plain_qpos: `(n,)`, in `qpos`: hinges, slides and the positions of free joints.
        plain_dof: `(n,)`, in `qvel`: their velocities.
        quat_qpos: `(k, 4)`, in `qpos`: ball joints and the orientations of free joints.
        quat_dof: `(k, 3)`, in `qvel`: their angular velocities.
    """

    plain_qpos: np.ndarray
    plain_dof: np.ndarray
    quat_qpos: np.ndarray
    quat_dof: np.ndarray


def coordinates(m: Model) -> Coordinates:
    """Splits a model's coordinates into Euclidean ones and quaternions."""
    joints = np.flatnonzero(np.isin(m.jnt_type, (FREE, BALL)))
    # A free joint's rotation comes after its three translations.
    offset = np.where(m.jnt_type[joints] == FREE, 3, 0)
    quat_qpos = (m.jnt_qposadr[joints] + offset)[:, None] + np.arange(4)
    quat_dof = (m.jnt_dofadr[joints] + offset)[:, None] + np.arange(3)
    plain_qpos = np.setdiff1d(np.arange(m.nq), quat_qpos)
    plain_dof = np.setdiff1d(np.arange(m.nv), quat_dof)
    return Coordinates(plain_qpos, plain_dof, quat_qpos, quat_dof)
