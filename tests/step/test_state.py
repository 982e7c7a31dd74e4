import jax
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from tests.editing.editable_model import rig
from tests.models import random_data
from tests.oracles import assert_close


@pytest.fixture(scope="module")
def mj_model():
    return rig(linked=False)


def test_the_state_is_laid_out_as_in_c(mj_model):
    mj_data = random_data(mj_model)
    part = mujoco.mjtState
    mj_data.act = [0.1, 0.2]
    wanted = part.mjSTATE_QPOS | part.mjSTATE_QVEL | part.mjSTATE_ACT
    state = np.zeros(mujoco.mj_stateSize(mj_model, wanted))
    mujoco.mj_getState(mj_model, mj_data, state, wanted)
    d = mxu.set_state(mj_model, mjx.make_data(mj_model), state)
    assert_close((d.qpos, d.qvel, d.act), (mj_data.qpos, mj_data.qvel, mj_data.act), 0)
    assert_close(mxu.get_state(mj_model, d), state, 0)


def test_difference_undoes_add_with_unit_derivative_at_rest(mj_model):
    state = mxu.reference.get_state(mj_model, random_data(mj_model))
    zero = np.zeros(2 * mj_model.nv + mj_model.na)

    def there_and_back(delta):
        return mxu.state_difference(mj_model, state, mxu.state_add(mj_model, state, delta))

    assert_close(jax.jit(jax.jacrev(there_and_back))(zero), np.eye(zero.size))
    with pytest.raises(ValueError, match="delta"):
        mxu.state_add(mj_model, state, state)
