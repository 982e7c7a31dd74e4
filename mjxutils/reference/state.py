"""The state as one vector, by MuJoCo's C engine."""

import copy

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils.reference.arrays import check_data, read_array
from mjxutils.reference.manifold import differentiate_pos, integrate_pos

_State = mujoco.mjtState
_PARTS = int(_State.mjSTATE_QPOS) | int(_State.mjSTATE_QVEL) | int(_State.mjSTATE_ACT)


def _read(m: mujoco.MjModel, name: str, state: ArrayLike) -> np.ndarray:
    return read_array(name, state, (mujoco.mj_stateSize(m, _PARTS),))


def get_state(m: mujoco.MjModel, d: mujoco.MjData) -> np.ndarray:
    """`mj_getState` of `qpos`, `qvel` and `act`."""
    check_data(m, d)
    state = np.empty(mujoco.mj_stateSize(m, _PARTS))
    mujoco.mj_getState(m, d, state, _PARTS)
    return state


def set_state(m: mujoco.MjModel, d: mujoco.MjData, state: ArrayLike) -> mujoco.MjData:
    """A copy of `d` after `mj_setState`."""
    check_data(m, d)
    d = copy.copy(d)
    mujoco.mj_setState(m, d, _read(m, "state", state), _PARTS)
    return d


def state_add(m: mujoco.MjModel, state: ArrayLike, delta: ArrayLike) -> np.ndarray:
    """`mj_integratePos` for the position, and a sum for the rest."""
    qpos, rest = np.split(_read(m, "state", state), [m.nq])
    moved, changed = np.split(read_array("delta", delta, (2 * m.nv + m.na,)), [m.nv])
    return np.append(integrate_pos(m, qpos, moved, 1), rest + changed)


def state_difference(m: mujoco.MjModel, state1: ArrayLike, state2: ArrayLike) -> np.ndarray:
    """`mj_differentiatePos` for the position, and a difference for the rest."""
    start, end = _read(m, "state1", state1), _read(m, "state2", state2)
    return np.append(
        differentiate_pos(m, start[: m.nq], end[: m.nq], 1), end[m.nq :] - start[m.nq :]
    )
