import jax
import mujoco
import numpy as np
import pytest

import mjxutils as mxu
from tests import models
from tests.oracles import assert_close


def test_checked_values(lib):
    assert_close(lib.reflected_inertia([2, 3], 10), [200, 300])
    assert_close(lib.reflected_inertia_two_stage((2, 3, 5), (1, 4, 10)), 2 * 1600 + 3 * 100 + 5)
    assert_close(lib.rpm_to_rad([1, 60]), [np.pi / 30, 2 * np.pi])
    for ratio in (0.01, -0.01):
        assert_close(lib.reflect_rotary_to_linear(2e-4, 300, 0.5, ratio), (2, 3, 50))
    assert_close(lib.pd_gains(2, 10, 0.5), (200, 20))


def test_gains_are_those_of_mujocos_dampratio():
    kp, kd = mxu.pd_gains(0.3, 20, 0.7)
    m = models.from_xml(f"""
    <mujoco>
      <worldbody><body><joint name="j" type="slide"/><geom size="1" mass=".3"/></body></worldbody>
      <actuator><position joint="j" kp="{kp}" dampratio=".7"/></actuator>
    </mujoco>""")
    assert_close(kd, -m.actuator_biasprm[0, 2])


def test_numbers_stay_numbers_and_tracers_have_derivatives():
    joint = mujoco.MjSpec().worldbody.add_body().add_joint(armature=mxu.reflected_inertia(1e-5, 3))
    assert joint.armature == 1e-5 * 9
    assert jax.grad(lambda n: mxu.reflected_inertia_two_stage([1, 1, 1], [1, n, 2]))(3.0) == 24


@pytest.mark.parametrize(
    ("function", "args", "message"),
    [
        (mxu.reflected_inertia, (-1, 2), "rotor_inertia must be zero or more"),
        (mxu.reflected_inertia_two_stage, ((1, 1, 1), (2, 3, 4)), "must be 1, not 2"),
        (mxu.reflected_inertia_two_stage, ((1, 1, 1), (3, 4)), "gear_ratio must have three"),
        (mxu.reflect_rotary_to_linear, (1, 1, 1, 0), "transmission_ratio must be non-zero"),
        (mxu.pd_gains, (1, np.nan), "natural_frequency must be zero or more, not nan"),
    ],
)
def test_bad_input_raises(function, args, message):
    with pytest.raises(ValueError, match=message):
        function(*args)
