"""Reference for the conversions between a free joint and three slides followed by three hinges.

They use C's Jacobian of a body that has those six joints. With its angular rows in body axes, that
Jacobian `J` maps the six joint velocities to the free joint's velocity.
"""

import functools
from collections.abc import Callable

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils.reference.rotations import euler_to_quat, quat_to_euler


@functools.cache
def _body_on_six_joints() -> mujoco.MjModel:
    slides = "".join(f'<joint type="slide" axis="{a}"/>' for a in ("1 0 0", "0 1 0", "0 0 1"))
    hinges = "".join(f'<joint axis="{a}"/>' for a in ("0 0 1", "0 1 0", "1 0 0"))
    return mujoco.MjModel.from_xml_string(
        f'<mujoco><worldbody><body>{slides}{hinges}<geom size="1"/></body></worldbody></mujoco>'
    )


@functools.partial(np.vectorize, signature="(6),(6)->(6,6),(6)")
def _jacobian_and_bias(qpos: np.ndarray, qvel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns `J`, and the bias acceleration `J̇ qvel`, at a state of the six joints."""
    m = _body_on_six_joints()
    d = mujoco.MjData(m)
    d.qpos = qpos
    d.qvel = qvel
    mujoco.mj_forward(m, d)

    def in_free_joint_axes(fill: Callable[..., None]) -> np.ndarray:
        matrix = np.zeros((6, 6))
        fill(m, d, matrix[:3], matrix[3:], d.xpos[1], 1)
        matrix[3:] = d.xmat[1].reshape(3, 3).T @ matrix[3:]
        return matrix

    return in_free_joint_axes(mujoco.mj_jac), in_free_joint_axes(mujoco.mj_jacDot) @ qvel


def _jacobian(split_qpos: ArrayLike) -> np.ndarray:
    return _jacobian_and_bias(split_qpos, np.zeros(6))[0]


def _matvec(matrix: np.ndarray, vec: ArrayLike) -> np.ndarray:
    return np.einsum("...ij,...j", matrix, np.asarray(vec, float))


def free_to_split_qpos(qpos: ArrayLike) -> np.ndarray:
    """Reference for `mxu.free_to_split_qpos`, by `quat_to_euler` with the sequence `"zyx"`."""
    pos, quat = np.split(np.asarray(qpos, float), [3], axis=-1)
    return np.concatenate([pos, quat_to_euler(quat, "zyx")], axis=-1)


def split_to_free_qpos(split_qpos: ArrayLike) -> np.ndarray:
    """Reference for `mxu.split_to_free_qpos`, by `euler_to_quat` with the sequence `"zyx"`."""
    pos, euler = np.split(np.asarray(split_qpos, float), [3], axis=-1)
    return np.concatenate([pos, euler_to_quat(euler, "zyx")], axis=-1)


def split_to_free_qvel(split_qpos: ArrayLike, split_qvel: ArrayLike) -> np.ndarray:
    """Reference for `mxu.split_to_free_qvel`: `J split_qvel`.

    `J` is `mj_jac` of a body on the six joints, with its angular rows in body axes.
    """
    return _matvec(_jacobian(split_qpos), split_qvel)


def free_to_split_qvel(split_qpos: ArrayLike, qvel: ArrayLike) -> np.ndarray:
    """Reference for `mxu.free_to_split_qvel`: `J⁻¹ qvel`.

    `J` is `mj_jac` of a body on the six joints, with its angular rows in body axes.
    """
    return _matvec(np.linalg.inv(_jacobian(split_qpos)), qvel)


def split_to_free_qacc(
    split_qpos: ArrayLike, split_qvel: ArrayLike, split_qacc: ArrayLike
) -> np.ndarray:
    """Reference for `mxu.split_to_free_qacc`: `J split_qacc + J̇ split_qvel`.

    `J` is `mj_jac` of a body on the six joints, with its angular rows in body axes.
    """
    jacobian, bias = _jacobian_and_bias(split_qpos, split_qvel)
    return _matvec(jacobian, split_qacc) + bias


def free_to_split_qacc(split_qpos: ArrayLike, split_qvel: ArrayLike, qacc: ArrayLike) -> np.ndarray:
    """Reference for `mxu.free_to_split_qacc`: `J⁻¹ (qacc - J̇ split_qvel)`.

    `J` is `mj_jac` of a body on the six joints, with its angular rows in body axes.
    """
    jacobian, bias = _jacobian_and_bias(split_qpos, split_qvel)
    return _matvec(np.linalg.inv(jacobian), qacc - bias)


def free_to_split_qfrc(split_qpos: ArrayLike, qfrc: ArrayLike) -> np.ndarray:
    """Reference for `mxu.free_to_split_qfrc`: `Jᵀ qfrc`.

    `J` is `mj_jac` of a body on the six joints, with its angular rows in body axes.
    """
    return _matvec(_jacobian(split_qpos).mT, qfrc)


def split_to_free_qfrc(split_qpos: ArrayLike, split_qfrc: ArrayLike) -> np.ndarray:
    """Reference for `mxu.split_to_free_qfrc`: `J⁻ᵀ split_qfrc`.

    `J` is `mj_jac` of a body on the six joints, with its angular rows in body axes.
    """
    return _matvec(np.linalg.inv(_jacobian(split_qpos)).mT, split_qfrc)
