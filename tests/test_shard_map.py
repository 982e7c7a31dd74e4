"""Our functions work under `jax.shard_map` with its default checks of what varies between devices.

Those are checks of types, so one device shows them. `test_devices.py` runs on several.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, PartitionSpec
from mujoco import mjx

import mjxutils as mxu
from tests import models
from tests.calls import NAMES, valid_call, with_traced_floats
from tests.mjcf.files import spec_of
from tests.oracles import assert_close
from tests.tiers import in_tiers

# Their sample has a tendon that wraps a geom, for which MJX has a loop that fails these checks.
STEPPING = {"step", "forward", "rollout", "linearize", "transition_fd"}


def sharded(function):
    mesh = jax.make_mesh((1,), ("envs",), (AxisType.Auto,), devices=jax.devices()[:1])
    specs = PartitionSpec("envs")
    return jax.shard_map(jax.vmap(function), mesh=mesh, in_specs=specs, out_specs=specs)


@pytest.mark.thorough
@pytest.mark.parametrize("name", [name for name in NAMES if name not in STEPPING])
def test_traces(name):
    call, arguments = with_traced_floats(*valid_call(name))
    with jax.enable_x64(False):
        # The extra argument is for the functions that take no floats.
        batch = [jnp.asarray(x)[None] for x in (jnp.zeros(1), *arguments)]
        assert jax.eval_shape(sharded(lambda _, *x: call(*x)), *batch)


def test_a_velocity_for_each_environment_at_a_shared_pose(zoo):
    def terms(qvel):
        state = zoo.mj_model, zoo.mj_data.qpos, qvel
        return mxu.compute_angular_momentum(*state), mxu.compute_bias_forces(*state)

    qvel = models.random_data(zoo.mj_model).qvel
    state = zoo.mj_model, zoo.mj_data.qpos, qvel
    expected = (
        mxu.reference.compute_angular_momentum(*state),
        mxu.reference.compute_bias_forces(*state),
    )
    assert_close([x[0] for x in jax.jit(sharded(terms))(qvel[None])], expected)


def hopper():
    mj_model = spec_of(
        """<geom type="plane" size="1 1 1"/>
        <body pos="0 0 .09"><joint name="z" type="slide" range="-1 1"/><geom size=".1"/></body>""",
        '<actuator><motor joint="z"/></actuator>',
    ).compile()
    return mjx.put_model(mj_model), mjx.make_data(mj_model)


@pytest.mark.parametrize("transform", in_tiers([jax.jit, jax.grad], quick=0, thorough=2))
def test_a_rollout_equals_that_under_vmap(transform):
    m, d = hopper()

    @transform
    def height(controls):
        return mxu.rollout(m, d, controls, substeps=2).outputs[-1, 0]

    controls = np.random.default_rng(0).normal(size=(2, 3, 1))
    assert_close(
        1e6 * jax.jit(sharded(height))(controls), 1e6 * jax.jit(jax.vmap(height))(controls)
    )


@pytest.mark.thorough
def test_a_rollouts_derivative_by_a_shared_value_names_the_fix():
    m, d = hopper()

    def gradient(qvel):
        def height(controls):
            return mxu.rollout(m, d.replace(qvel=qvel), controls).outputs[-1, 0]

        return jax.grad(height)(jnp.ones((2, 1)))

    with pytest.raises(ValueError, match=r"devices share: apply jax\.lax\.pcast"):
        jax.eval_shape(sharded(gradient), np.ones((2, 1)))
