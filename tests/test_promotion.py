"""Our functions trace where implicit rank and dtype promotion are errors.

Those that call MJX's stages, which are not strict, are in `step/test_promotion.py`.
"""

import jax
import pytest

from tests.calls import NAMES, valid_call, with_traced_floats

THROUGH_MJX = {"step", "forward", "rollout", "linearize", "transition_fd", "solver_residual"}


@pytest.mark.parametrize("name", [name for name in NAMES if name not in THROUGH_MJX])
def test_traces_under_strict_promotion(name):
    call, arguments = with_traced_floats(*valid_call(name))
    with (
        jax.enable_x64(False),
        jax.numpy_rank_promotion("raise"),
        jax.numpy_dtype_promotion("strict"),
    ):
        assert jax.eval_shape(call, *arguments)
