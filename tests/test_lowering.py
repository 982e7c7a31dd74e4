"""Every JAX function lowers for CUDA and TPU, with nothing in it that would be slow or inexact."""

import re

import jax
import jax.numpy as jnp
import pytest
from mujoco import mjx

import mjxutils as mxu
from tests.audit.audit_cases import BOX, LYING, resting
from tests.calls import NAMES, valid_call, with_traced_floats
from tests.control.test_ilqr import SLIDERS
from tests.models import from_xml
from tests.step import derivative_cases as cases
from tests.tiers import in_tiers

# These call stages of MJX, whose constants have JAX's default precision.
THROUGH_MJX = {"step", "forward", "rollout", "linearize", "transition_fd"}
THROUGH_MJX |= {"set_const", "edit_model", "randomize_model", "sample_model_fields"}
THROUGH_MJX |= {"set_inertial_parameters"}


@pytest.mark.parametrize("name", NAMES)
def test_lowers(name):
    call, arguments = with_traced_floats(*valid_call(name))
    # With float64 on, since without it there could be none.
    with jax.enable_x64(name not in THROUGH_MJX):
        text = jax.export.export(jax.jit(call), platforms=["cuda", "tpu"])(*arguments).mlir_module()
    assert_fast_and_exact(text)


# JAX traces a derivative rule after the step's own setting of the precision has ended.
WITH_DERIVATIVE_RULES = {
    "rangefinder, springs and servos": cases.ZERO_ROTATION,
    "cylinders": cases.CYLINDERS,
    "contacts, limits and sensors": cases.cart('cone="elliptic"'),
    "capsule on a box": resting(LYING, BOX, option='integrator="implicitfast"'),
    "tendons": cases.CORDS,
}


@pytest.mark.parametrize("xml", in_tiers(WITH_DERIVATIVE_RULES, quick=0, thorough=2))
def test_the_gradient_of_a_step_lowers(xml):
    def outputs(qpos):
        after = mxu.step(m, d.replace(qpos=qpos))
        return after.qpos.sum() + after.sensordata.sum()

    mj_model = from_xml(xml)
    with jax.enable_x64(False):
        m, d = mjx.put_model(mj_model), mjx.make_data(mj_model)
        export = jax.export.export(jax.jit(jax.grad(outputs)), platforms=["cuda", "tpu"])
        assert_fast_and_exact(export(d.qpos).mlir_module())


@pytest.mark.thorough
def test_ilqr_lowers():
    with jax.enable_x64(False):
        m, d = mjx.put_model(SLIDERS), mjx.make_data(SLIDERS)
        solve = jax.jit(lambda guess: mxu.ilqr(m, d, guess, lambda x, u, t: x @ x + u @ u))
        export = jax.export.export(solve, platforms=["cuda", "tpu"])
        assert_fast_and_exact(export(jnp.zeros((3, m.nu))).mlir_module())


def assert_fast_and_exact(text):
    assert not re.findall(r"custom_call @\w*callback|stablehlo\.(?:send|recv|infeed|outfeed)", text)
    assert not re.findall(r".*tensor<[\dx]+f64>.*", text)[:1]
    products = re.findall(r"stablehlo\.(?:dot_general|convolution).*f32>.*", text)
    assert [line for line in products if "HIGHEST, HIGHEST" not in line] == []
