import mujoco
import numpy as np
import pytest

import mjxutils as mxu
from mjxutils import reference
from tests.oracles import assert_close


@pytest.mark.parametrize("frame_type", mxu.SUPPORTED_FRAMES)
def test_tables_describe_one_frame(zoo, frame_type):
    m = zoo.mj_model
    d = zoo.mj_data
    index = 1
    mat = getattr(d, reference.FRAME_TO_XMAT_ATTR[frame_type])[index].reshape(3, 3)
    pos, quat = mxu.compute_frame_pose(m, d.qpos, index, frame_type)
    assert_close(getattr(d, reference.FRAME_TO_POS_ATTR[frame_type])[index], pos)
    assert_close(mat, mxu.rotations.quat_to_mat(quat))

    local = np.zeros(6)
    jacp, jacr = np.zeros((2, 3, m.nv))
    mujoco.mj_objectVelocity(m, d, reference.FRAME_TO_ENUM[frame_type], index, local, 1)
    reference.FRAME_TO_JAC_FUNC[frame_type](m, d, jacp, jacr, index)
    assert_close((jacr @ d.qvel, jacp @ d.qvel), (mat @ local[:3], mat @ local[3:]))
