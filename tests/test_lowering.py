"""Every JAX function lowers for CUDA and TPU, with nothing in it that would be slow or inexact."""

import re

import jax
import pytest

from tests.calls import NAMES, valid_call, with_traced_floats

# These call stages of MJX, whose constants have JAX's default precision.
THROUGH_MJX = {"step", "forward", "rollout", "linearize", "transition_fd"}
THROUGH_MJX |= {"set_const", "edit_model", "randomize_model"}


@pytest.mark.parametrize("name", NAMES)
def test_lowers(name):
    call, arguments = with_traced_floats(*valid_call(name))
    # With float64 on, since without it there could be none.
    with jax.enable_x64(name not in THROUGH_MJX):
        text = jax.export.export(jax.jit(call), platforms=["cuda", "tpu"])(*arguments).mlir_module()
    assert not re.findall(r"custom_call @\w*callback|stablehlo\.(?:send|recv|infeed|outfeed)", text)
    assert not re.findall(r".*tensor<[\dx]+f64>.*", text)[:1]
    products = re.findall(r"stablehlo\.(?:dot_general|convolution).*f32>.*", text)
    assert [line for line in products if "HIGHEST, HIGHEST" not in line] == []
