"""The state `[qpos, qvel, act]` as one vector, and differences of states in its tangent space."""

import jax
import jax.numpy as jnp
from mujoco import mjx

from mjxutils._src.kinematics.manifold import differentiate_pos, integrate_pos
from mjxutils._src.model.inputs import check_data, read_array, read_floats
from mjxutils._src.validation import check_model
from mjxutils.types import Model, Values


def get_state(m: Model, d: mjx.Data) -> jax.Array:
    """Returns the state `[qpos, qvel, act]` as one vector. Time and mocap poses are left out.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        d: The data of one environment.

    Returns:
        The state, `(nq + nv + na,)`.

    Example:
        >>> mxu.get_state(m, d).shape
        (55,)
    """
    check_data(m, d)
    return jnp.concatenate([d.qpos, d.qvel, d.act])


def set_state(m: Model, d: mjx.Data, state: Values) -> mjx.Data:
    """Returns `d` with a new state. Quaternions are not normalized, and nothing is recomputed.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        d: The data of one environment.
        state: `[qpos, qvel, act]`, `(nq + nv + na,)`, as `get_state` returns it.

    Returns:
        A copy of `d` with the new `qpos`, `qvel` and `act`.

    Example:
        >>> raised = mxu.get_state(m, d).at[2].set(2.0)
        >>> float(mxu.set_state(m, d, raised).qpos[2])
        2.0
    """
    check_data(m, d)
    state = read_array("state", state, (m.nq + m.nv + m.na,), d.qpos.dtype)
    qpos, qvel, act = jnp.split(state, [m.nq, m.nq + m.nv])
    return d.replace(qpos=qpos, qvel=qvel, act=act)


def state_add(m: Model, state: Values, delta: Values) -> jax.Array:
    """Returns a state that is moved by a vector in its tangent space, as in `mjd_transitionFD`.

    Positions move as by `mj_integratePos` for one second. Velocities and activations are added.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        state: `[qpos, qvel, act]`, `(nq + nv + na,)`.
        delta: The changes of position, velocity and activation, `(2 nv + na,)`.

    Returns:
        The new state, `(nq + nv + na,)`.

    Example:
        Turn the humanoid by half a revolution about z, and read its base's quaternion.

        >>> delta = jnp.zeros(2 * m.nv + m.na).at[5].set(jnp.pi)
        >>> turned = jax.jit(mxu.state_add)(m, mxu.get_state(m, d), delta)
        >>> np.allclose(turned[3:7], [0, 0, 0, 1], atol=1e-6)
        True
    """
    check_model(m)
    state = read_floats("state", state, (m.nq + m.nv + m.na,))
    delta = read_array("delta", delta, (2 * m.nv + m.na,), state.dtype)
    qpos = integrate_pos(m, state[: m.nq], delta[: m.nv], 1)
    return jnp.concatenate([qpos, state[m.nq :] + delta[m.nv :]])


def state_difference(m: Model, state1: Values, state2: Values) -> jax.Array:
    """Returns the tangent vector from `state1` to `state2`: the inverse of `state_add`.

    Positions are subtracted as by `mj_differentiatePos`, so rotations go the short way around.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        state1: The state to start from, `(nq + nv + na,)`.
        state2: The state to arrive at, `(nq + nv + na,)`.

    Returns:
        The `delta`, `(2 nv + na,)`, for which `state_add(m, state1, delta)` is `state2`.

    Example:
        >>> state = mxu.get_state(m, d)
        >>> delta = jax.jit(mxu.state_difference)(m, state, state.at[0].add(0.5))
        >>> delta.shape, float(delta[0])
        ((54,), 0.5)
    """
    check_model(m)
    start = read_floats("state1", state1, (m.nq + m.nv + m.na,))
    end = read_array("state2", state2, start.shape, start.dtype)
    displacement = differentiate_pos(m, start[: m.nq], end[: m.nq], 1)
    return jnp.concatenate([displacement, (end - start)[m.nq :]])
