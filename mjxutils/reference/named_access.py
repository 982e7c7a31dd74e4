"""Reads and writes `MjData` by name, through MuJoCo's named views such as `d.joint(name)`."""

import copy
from collections.abc import Mapping

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.model.names import resolve, resolve_distinct, resolve_keys, resolve_one
from mjxutils._src.validation import check_entries
from mjxutils.reference.c_interface import check_data
from mjxutils.types import Element, Elements


def _views(d: mujoco.MjData, kind: str, ids: np.ndarray, field: str) -> list[np.ndarray]:
    """Returns a writable view of `field` for each element."""
    return [getattr(getattr(d, kind)(int(i)), field) for i in ids.ravel()]


def _get(m: mujoco.MjModel, d: mujoco.MjData, kind: str, names: Elements, field: str) -> np.ndarray:
    check_data(m, d)
    views = _views(d, kind, resolve(m, kind, names), field)
    return np.concatenate([np.zeros(0), *views])  # The empty array allows an empty list of names.


def _set(
    m: mujoco.MjModel, d: mujoco.MjData, kind: str, names: Elements, field: str, value: ArrayLike
) -> mujoco.MjData:
    check_data(m, d)
    d = copy.copy(d)
    views = _views(d, kind, resolve_distinct(m, kind, names), field)
    count = sum(view.size for view in views)
    # A scalar cannot fill the position of a ball or free joint, which holds a quaternion.
    allow_scalar = field != "qpos" or count == len(views)
    check_entries(f"the {field} of {names!r}", np.shape(value), count, allow_scalar)
    remaining = np.broadcast_to(value, count)
    for view in views:
        view[:], remaining = np.split(remaining, [view.size])
    return d


def get_joint_qpos(m: mujoco.MjModel, d: mujoco.MjData, joint_name: Elements) -> np.ndarray:
    """Reference for `mxu.get_joint_qpos`: reads `d.joint(name).qpos`."""
    return _get(m, d, "joint", joint_name, "qpos")


def get_joint_qvel(m: mujoco.MjModel, d: mujoco.MjData, joint_name: Elements) -> np.ndarray:
    """Reference for `mxu.get_joint_qvel`: reads `d.joint(name).qvel`."""
    return _get(m, d, "joint", joint_name, "qvel")


def get_joint_qacc(m: mujoco.MjModel, d: mujoco.MjData, joint_name: Elements) -> np.ndarray:
    """Reference for `mxu.get_joint_qacc`: reads `d.joint(name).qacc`."""
    return _get(m, d, "joint", joint_name, "qacc")


def get_sensor_data(m: mujoco.MjModel, d: mujoco.MjData, sensor_name: Elements) -> np.ndarray:
    """Reference for `mxu.get_sensor_data`: reads `d.sensor(name).data`."""
    return _get(m, d, "sensor", sensor_name, "data")


def set_joint_qpos(
    m: mujoco.MjModel, d: mujoco.MjData, joint_name: Elements, value: ArrayLike
) -> mujoco.MjData:
    """Reference for `mxu.set_joint_qpos`: writes `joint(name).qpos` in a copy of `d`."""
    return _set(m, d, "joint", joint_name, "qpos", value)


def set_joint_qvel(
    m: mujoco.MjModel, d: mujoco.MjData, joint_name: Elements, value: ArrayLike
) -> mujoco.MjData:
    """Reference for `mxu.set_joint_qvel`: writes `joint(name).qvel` in a copy of `d`."""
    return _set(m, d, "joint", joint_name, "qvel", value)


def set_actuator_ctrl(
    m: mujoco.MjModel, d: mujoco.MjData, actuator_name: Elements, value: ArrayLike
) -> mujoco.MjData:
    """Reference for `mxu.set_actuator_ctrl`: writes `actuator(name).ctrl` in a copy of `d`."""
    return _set(m, d, "actuator", actuator_name, "ctrl", value)


def custom_configuration_vector(
    m: mujoco.MjModel,
    key_name: Element | Mapping[str, ArrayLike] | None = None,
    joints: Mapping[str, ArrayLike] | None = None,
    **named: ArrayLike,
) -> np.ndarray:
    """Reference for `mxu.custom_configuration_vector`.

    It resets an `MjData` with `mj_resetDataKeyframe`, and then sets the joints one at a time.
    """
    d = mujoco.MjData(m)
    values = [*(joints or {}).items(), *named.items()]
    if isinstance(key_name, Mapping):
        values += key_name.items()
    elif key_name is not None:
        mujoco.mj_resetDataKeyframe(m, d, resolve_one(m, "keyframe", key_name))
    for ids, value in resolve_keys(m, "joint", values):
        d = set_joint_qpos(m, d, ids, value)
    return d.qpos.copy()
