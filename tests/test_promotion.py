"""Our functions trace where implicit rank and dtype promotion are errors.

Those that call MJX's stages, which are not strict, are in `step/test_promotion.py`.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mjxutils as mxu
from mjxutils import colors, motors, rotations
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


def ones(*shape):
    return np.ones(shape, np.float32)


def dcmotor_step(pos, vel):
    friction = motors.LuGre(stiffness=1e3, coulomb=0.1, static=0.2, stribeck=0.1)
    motor = motors.DCMotor(resistance=2, motorconst=0.1, lugre=friction)
    state = motors.dcmotor_init(jnp.zeros_like(vel))
    _, state = motors.dcmotor_step(motor, state, motors.Command(voltage=1), pos, vel, 0.01)
    return state.bristle


@pytest.mark.parametrize(
    ("function", "arguments", "shape"),
    [
        (rotations.rotate, (ones(5, 2, 3), ones(2, 4)), (5, 2, 3)),
        (rotations.quat_mul, (ones(2, 4), ones(5, 2, 4)), (5, 2, 4)),
        (rotations.slerp, (ones(2, 4), ones(5, 1, 4), ones(3, 1, 1)), (3, 5, 2, 4)),
        (rotations.axis_angle_to_quat, (ones(2, 3), ones(5, 2)), (5, 2, 4)),
        (colors.adjust_saturation, (ones(5, 1, 4), np.array([1, 2], np.int32)), (5, 2, 4)),
        (mxu.reflected_inertia, (ones(2, 3), np.ones(3, np.int32)), (2, 3)),
        (dcmotor_step, (ones(2, 3), ones(3)), (3,)),  # a state keeps its shape, as a scan needs
    ],
)
def test_batches_of_different_ranks_broadcast(function, arguments, shape):
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        assert jax.eval_shape(function, *arguments).shape == shape


def test_batches_that_do_not_broadcast_are_named():
    with pytest.raises(ValueError, match=r"a has \(2, 3\), b has \(\), t has \(2,\)"):
        rotations.slerp(ones(2, 3, 4), ones(4), ones(2))
