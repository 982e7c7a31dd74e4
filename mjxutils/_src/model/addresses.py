"""Where joints, controls and sensors are stored in the flat arrays of `Data`."""

from typing import NamedTuple, SupportsInt

import mujoco
import numpy as np

from mjxutils._src.compat import mjx_private
from mjxutils._src.model.names import resolve
from mjxutils._src.validation import check_model
from mjxutils.types import Elements, JointIndices, Model

# Plain integers: MuJoCo's enums do not reliably equal NumPy's integers.
FREE = int(mujoco.mjtJoint.mjJNT_FREE)
BALL = int(mujoco.mjtJoint.mjJNT_BALL)
SLIDE = int(mujoco.mjtJoint.mjJNT_SLIDE)
HINGE = int(mujoco.mjtJoint.mjJNT_HINGE)

_WIDTHS = {FREE: (7, 6), BALL: (4, 3), SLIDE: (1, 1), HINGE: (1, 1)}


def _widths(joint_type: SupportsInt) -> tuple[int, int]:
    if isinstance(joint_type, str) or int(joint_type) not in _WIDTHS:
        raise ValueError(f"joint_type must be a value of mujoco.mjtJoint, not {joint_type!r}")
    return _WIDTHS[int(joint_type)]


def qpos_width(joint_type: SupportsInt) -> int:
    """A joint type's number of entries in `qpos`: 7 if free, 4 for a ball, else 1."""
    return _widths(joint_type)[0]


def dof_width(joint_type: SupportsInt) -> int:
    """A joint type's number of entries in `qvel`: 6 if free, 3 for a ball, else 1."""
    return _widths(joint_type)[1]


def _spans(starts: np.ndarray, widths: np.ndarray | list[int]) -> np.ndarray:
    spans = zip(starts, widths, strict=True)
    return np.array([start + i for start, width in spans for i in range(width)], int)


def get_joint_indices(m: Model, joints: Elements) -> JointIndices:
    """The `qpos` and dof indices of one joint or several, joined in the order asked.

    >>> mxu.get_joint_indices(m, ["knee_left", "knee_right"])
    JointIndices(qpos=array([19, 13]), dof=array([18, 12]))
    """
    ids = resolve(m, "joint", joints).ravel()
    types = m.jnt_type[ids]
    return JointIndices(
        _spans(m.jnt_qposadr[ids], [qpos_width(joint_type) for joint_type in types]),
        _spans(m.jnt_dofadr[ids], [dof_width(joint_type) for joint_type in types]),
    )


def get_freejoint_dims(m: Model) -> JointIndices:
    """The `qpos` and dof indices of all free joints."""
    check_model(m)
    return get_joint_indices(m, np.flatnonzero(m.jnt_type == FREE))


def ctrl_indices(m: Model, actuators: Elements) -> np.ndarray:
    """The indices in `ctrl` of actuators' inputs, of which each may have any number."""
    ids = resolve(m, "actuator", actuators).ravel()
    starts, widths = mjx_private.actuator_ctrl_spans(m)
    return _spans(starts[ids], widths[ids])


def sensor_indices(m: Model, sensors: Elements) -> np.ndarray:
    """The indices in `sensordata` of sensors' readings."""
    ids = resolve(m, "sensor", sensors).ravel()
    return _spans(m.sensor_adr[ids], m.sensor_dim[ids])


class Coordinates(NamedTuple):
    """The entries of `qpos` and `qvel`, sorted into those that add and those that rotate."""

    plain_qpos: np.ndarray  # (n,): hinges, slides and free joints' positions
    plain_dof: np.ndarray  # (n,)
    quat_qpos: np.ndarray  # (k, 4): ball joints and free joints' orientations
    quat_dof: np.ndarray  # (k, 3)


def coordinates(m: Model) -> Coordinates:
    joints = np.flatnonzero(np.isin(m.jnt_type, (FREE, BALL)))
    skipped = 3 * (m.jnt_type[joints] == FREE)
    quat_qpos = (m.jnt_qposadr[joints] + skipped)[:, None] + np.arange(4)
    quat_dof = (m.jnt_dofadr[joints] + skipped)[:, None] + np.arange(3)
    plain_qpos = np.setdiff1d(np.arange(m.nq), quat_qpos)
    return Coordinates(plain_qpos, np.setdiff1d(np.arange(m.nv), quat_dof), quat_qpos, quat_dof)
