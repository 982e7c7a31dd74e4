"""Inside a MuJoCo Playground environment. `make test-ecosystem` installs it."""

import functools

import jax
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from tests.oracles import assert_close

playground = pytest.importorskip("mujoco_playground")


def test_randomized_humanoids_step_and_observe_the_same():
    # This suite, unlike the others, has its models in the package and downloads nothing.
    env = playground.dm_control_suite.load("HumanoidWalk", config_overrides={"impl": "jax"})
    randomize = functools.partial(
        mxu.randomize_model, key=jax.random.key(0), n=3, body_mass=mxu.Scale(0.7, 1.3)
    )
    models, in_axes = randomize(env.mjx_model)
    batch = playground.wrapper.BraxDomainRandomizationVmapWrapper(env, randomize)
    state = jax.jit(batch.reset)(jax.numpy.stack([jax.random.key(1)] * 3))
    step = jax.jit(batch.step)
    for _ in range(3):
        state = step(state, np.full((3, env.action_size), 0.3))
    assert np.ptp(state.data.qvel, axis=0).max() > 0.01

    def both(m, d):
        theirs = env._get_obs(mjx.forward(m, d), {})[-m.nv - 6 : -m.nv]
        upward = -mxu.compute_projected_gravity(m, d.qpos)
        return (upward, mxu.compute_com_velocity(m, d.qpos, d.qvel, "torso")), (
            theirs[:3],
            theirs[3:],
        )

    assert_close(*jax.jit(jax.vmap(both, (in_axes, 0)))(models, state.data))
