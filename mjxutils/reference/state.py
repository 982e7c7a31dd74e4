"""Reference for the state vector `[qpos, qvel, act]`, by the C engine, and for `reset_where`."""

import copy

import jax
import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils.reference.c_interface import check_data, read_array
from mjxutils.reference.manifold import differentiate_pos, integrate_pos
from mjxutils.types import PyTree

_State = mujoco.mjtState
_STATE_FIELDS = int(_State.mjSTATE_QPOS) | int(_State.mjSTATE_QVEL) | int(_State.mjSTATE_ACT)


def _read_state(m: mujoco.MjModel, name: str, state: ArrayLike) -> np.ndarray:
    return read_array(name, state, (mujoco.mj_stateSize(m, _STATE_FIELDS),))


def get_state(m: mujoco.MjModel, d: mujoco.MjData) -> np.ndarray:
    """Reference for `mxu.get_state`, by `mj_getState`."""
    check_data(m, d)
    state = np.empty(mujoco.mj_stateSize(m, _STATE_FIELDS))
    mujoco.mj_getState(m, d, state, _STATE_FIELDS)
    return state


def set_state(m: mujoco.MjModel, d: mujoco.MjData, state: ArrayLike) -> mujoco.MjData:
    """Reference for `mxu.set_state`: a copy of `d` after `mj_setState`."""
    check_data(m, d)
    d = copy.copy(d)
    mujoco.mj_setState(m, d, _read_state(m, "state", state), _STATE_FIELDS)
    return d


def state_add(m: mujoco.MjModel, state: ArrayLike, delta: ArrayLike) -> np.ndarray:
    """Reference for `mxu.state_add`: `mj_integratePos` for `qpos`, and a sum for the rest."""
    qpos, rest = np.split(_read_state(m, "state", state), [m.nq])
    position_delta, rest_delta = np.split(read_array("delta", delta, (2 * m.nv + m.na,)), [m.nv])
    return np.append(integrate_pos(m, qpos, position_delta, 1), rest + rest_delta)


def state_difference(m: mujoco.MjModel, state1: ArrayLike, state2: ArrayLike) -> np.ndarray:
    """Reference for `mxu.state_difference`.

    It uses `mj_differentiatePos` for `qpos`, and a plain difference for `qvel` and `act`.
    """
    start_qpos, start_rest = np.split(_read_state(m, "state1", state1), [m.nq])
    end_qpos, end_rest = np.split(_read_state(m, "state2", state2), [m.nq])
    return np.append(differentiate_pos(m, start_qpos, end_qpos, 1), end_rest - start_rest)


def reset_where(done: ArrayLike, fresh: PyTree, state: PyTree) -> PyTree:
    """Reference for `mxu.reset_where`: assigns the `done` rows of `fresh` to a copy of `state`."""
    flags = np.asarray(done, bool)

    def choose(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        result = np.array(old)
        result[flags] = np.broadcast_to(new, result.shape)[flags]
        return result

    return jax.tree.map(choose, state, fresh)
