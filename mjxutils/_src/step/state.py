"""The state `[qpos, qvel, act]` as one vector, and steps in its tangent space."""

import jax
import jax.numpy as jnp
from mujoco import mjx

from mjxutils._src.kinematics.manifold import differentiate_pos, integrate_pos
from mjxutils._src.model.inputs import check_data, read_array, read_floats
from mjxutils._src.validation import check_model
from mjxutils.types import Model, Values


def get_state(m: Model, d: mjx.Data) -> jax.Array:
    """`[qpos, qvel, act]`, of length `nq + nv + na`. Time and mocap poses are left out."""
    check_data(m, d)
    return jnp.concatenate([d.qpos, d.qvel, d.act])


def set_state(m: Model, d: mjx.Data, state: Values) -> mjx.Data:
    """Returns `d` with the state of `get_state`. Nothing is normalised or recomputed."""
    check_data(m, d)
    state = read_array("state", state, (m.nq + m.nv + m.na,), d.qpos.dtype)
    qpos, qvel, act = jnp.split(state, [m.nq, m.nq + m.nv])
    return d.replace(qpos=qpos, qvel=qvel, act=act)


def state_add(m: Model, state: Values, delta: Values) -> jax.Array:
    """The state after a step `delta`, of length `2 nv + na`, as in `mjd_transitionFD`."""
    check_model(m)
    state = read_floats("state", state, (m.nq + m.nv + m.na,))
    delta = read_array("delta", delta, (2 * m.nv + m.na,), state.dtype)
    qpos = integrate_pos(m, state[: m.nq], delta[: m.nv], 1)
    return jnp.concatenate([qpos, state[m.nq :] + delta[m.nv :]])


def state_difference(m: Model, state1: Values, state2: Values) -> jax.Array:
    """The step from `state1` to `state2`, which `state_add` takes. Rotations go the short way.

    >>> state, delta = mxu.get_state(m, d), jnp.full(2 * m.nv + m.na, 0.1)
    >>> step = mxu.state_difference(m, state, mxu.state_add(m, state, delta))
    >>> bool(jnp.allclose(step, delta, atol=1e-6))
    True
    """
    check_model(m)
    start = read_floats("state1", state1, (m.nq + m.nv + m.na,))
    end = read_array("state2", state2, start.shape, start.dtype)
    moved = differentiate_pos(m, start[: m.nq], end[: m.nq], 1)
    return jnp.concatenate([moved, (end - start)[m.nq :]])
