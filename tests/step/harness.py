"""Models in both engines, each with one compiled program that many tests share."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

import mjxutils as mxu
from tests.oracles import flat

_STATE = ("qpos", "qvel", "act", "ctrl", "mocap_pos", "mocap_quat", "qacc_warmstart")


def put_state(mj_model, mj_data):
    return mjx.make_data(mj_model).replace(**{f: jnp.array(getattr(mj_data, f)) for f in _STATE})


def data_at(mj_model, *, warm=False, **state):
    """`warm` starts the solver at its solution, as along any rollout."""
    mj_data = mujoco.MjData(mj_model)
    for field, value in state.items():
        setattr(mj_data, field, value)
    if warm:
        mj_data.qacc_warmstart = mxu.reference.forward(mj_model, mj_data).qacc
    return mj_data


class Compiled(NamedTuple):
    mj_model: mujoco.MjModel
    m: mjx.Model
    program: Callable

    def jacobians(self, mj_data):
        """`[[A, B], [C, D]]` by each mode."""
        return self.program(put_state(self.mj_model, mj_data))


def by_linearize(m, d):
    transition = mxu.linearize(m, d, sensors=True)
    return jnp.block([[transition.A, transition.B], [transition.C, transition.D]])


def by_reverse_mode(m, d):
    def outputs(perturbation):
        state, readings = perturbed_step(mxu, m, d, perturbation)
        moved = mxu.state_difference(m, jax.lax.stop_gradient(state), state)
        return flat([moved, readings], jnp)

    return jax.jacrev(outputs)(jnp.zeros(2 * m.nv + m.na + m.nu))


@functools.cache
def compiled(xml, modes=(by_linearize, by_reverse_mode)):
    mj_model = mujoco.MjModel.from_xml_string(xml)
    m = mjx.put_model(mj_model)
    return Compiled(mj_model, m, jax.jit(lambda d: [mode(m, d) for mode in modes]))


def perturbed_step(lib, m, d, perturbation):
    nx = 2 * m.nv + m.na
    moved = lib.set_state(m, d, lib.state_add(m, lib.get_state(m, d), perturbation[:nx]))
    after = lib.step(m, lib.set_actuator_ctrl(m, moved, range(m.nu), d.ctrl + perturbation[nx:]))
    return lib.get_state(m, after), after.sensordata


def jacobian_in_c(mj_model, mj_data):
    """`[[A, B], [C, D]]` from `mjd_transitionFD`. That rejects RK4, which is done by hand."""
    if mj_model.opt.integrator != mujoco.mjtIntegrator.mjINT_RK4:
        a, b, c, d = mxu.reference.transition_fd(mj_model, mj_data, sensors=True, epsilon=1e-7)
        return np.block([[a, b], [c, d]])
    columns = []
    for perturbation in 1e-7 * np.eye(2 * mj_model.nv + mj_model.na + mj_model.nu):
        down, up = (
            perturbed_step(mxu.reference, mj_model, mj_data, x)
            for x in (-perturbation, perturbation)
        )
        moved = mxu.reference.state_difference(mj_model, down[0], up[0])
        columns.append(flat([moved, up[1] - down[1]]) / 2e-7)
    return np.transpose(columns)
