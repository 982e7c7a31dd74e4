"""Between a free joint and six scalar joints, by C's Jacobians of a body on the six."""

import functools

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
def _rates(pose: np.ndarray, rate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The matrix from split to free velocities, and the acceleration that the rates alone give."""
    m = _body_on_six_joints()
    d = mujoco.MjData(m)
    d.qpos, d.qvel = pose, rate
    mujoco.mj_forward(m, d)
    both = np.zeros((2, 6, 6))
    for jacobian, fill in zip(both, (mujoco.mj_jac, mujoco.mj_jacDot), strict=True):
        fill(m, d, jacobian[:3], jacobian[3:], d.xpos[1], 1)
        jacobian[3:] = d.xmat[1].reshape(3, 3).T @ jacobian[3:]
    return both[0], both[1] @ rate


def _matrix(pose: ArrayLike) -> np.ndarray:
    return _rates(pose, np.zeros(6))[0]


def _times(matrix: np.ndarray, vec: ArrayLike) -> np.ndarray:
    return np.einsum("...ij,...j", matrix, np.asarray(vec, float))


def free_to_split_qpos(qpos: ArrayLike) -> np.ndarray:
    pos, quat = np.split(np.asarray(qpos, float), [3], axis=-1)
    return np.concatenate([pos, quat_to_euler(quat, "zyx")], axis=-1)


def split_to_free_qpos(split_qpos: ArrayLike) -> np.ndarray:
    pos, euler = np.split(np.asarray(split_qpos, float), [3], axis=-1)
    return np.concatenate([pos, euler_to_quat(euler, "zyx")], axis=-1)


def split_to_free_qvel(split_qpos: ArrayLike, split_qvel: ArrayLike) -> np.ndarray:
    return _times(_matrix(split_qpos), split_qvel)


def free_to_split_qvel(split_qpos: ArrayLike, qvel: ArrayLike) -> np.ndarray:
    return _times(np.linalg.inv(_matrix(split_qpos)), qvel)


def split_to_free_qacc(
    split_qpos: ArrayLike, split_qvel: ArrayLike, split_qacc: ArrayLike
) -> np.ndarray:
    matrix, drift = _rates(split_qpos, split_qvel)
    return _times(matrix, split_qacc) + drift


def free_to_split_qacc(split_qpos: ArrayLike, split_qvel: ArrayLike, qacc: ArrayLike) -> np.ndarray:
    matrix, drift = _rates(split_qpos, split_qvel)
    return _times(np.linalg.inv(matrix), qacc - drift)


def free_to_split_qfrc(split_qpos: ArrayLike, qfrc: ArrayLike) -> np.ndarray:
    return _times(_matrix(split_qpos).mT, qfrc)


def split_to_free_qfrc(split_qpos: ArrayLike, split_qfrc: ArrayLike) -> np.ndarray:
    return _times(np.linalg.inv(_matrix(split_qpos)).mT, split_qfrc)
