"""A pattern stands for the list of its matches, and an exact name wins over a pattern."""

import jax
import pytest
from mujoco import mjx

import mjxutils as mxu
from tests.mjcf.files import forward, spec_of
from tests.oracles import assert_close

LEGS = "".join(
    f"""<body name="{side}_thigh" pos="0 {i} 0"><joint name="{side}_hip"/><geom size=".1"/>
      <body name="{side}_calf" pos="1 0 0"><joint name="{side}_knee"/><geom size=".1"/></body>
    </body>"""
    for i, side in enumerate(["right", "left"])
)


@pytest.fixture(scope="module")
def mj_model():
    odd = '<body name="tail[1]"/><body name="tail1" pos="0 0 1"/>'
    return spec_of(LEGS + odd).compile()


def test_matches_come_in_the_models_order_and_in_place(mj_model, lib):
    def positions(names):
        return lib.compute_frame_pose(mj_model, [0.1, 0.2, 0.3, 0.4], names, "body").pos

    assert_close(positions("*_calf"), positions(["right_calf", "left_calf"]))
    assert_close(positions(["left_*", 1]), positions(["left_thigh", "left_calf", 1]))
    assert positions("l*calf").shape == (1, 3)
    assert positions("*").shape == (mj_model.nbody - 1, 3)  # not the world
    assert positions("tail[1]").tolist() == [0, 0, 0]


def test_reading_and_writing_joints(mj_model):
    d = mxu.set_joint_qpos(mj_model, mjx.put_data(mj_model, forward(mj_model)), "*_knee", [1, 2])
    assert d.qpos.tolist() == [0, 1, 0, 2]
    assert mxu.get_joint_qpos(mj_model, d, "left_*").tolist() == [0, 2]


def test_an_exact_key_wins_in_either_order(mj_model, lib):
    for values in ({"left_hip": 2, "*_hip": 1}, {"*_hip": 1, "left_hip": 2}):
        assert lib.custom_configuration_vector(mj_model, values).tolist() == [1, 0, 2, 0]
        m = mjx.put_model(mj_model) if lib is mxu else mj_model
        assert lib.edit_model(m, dof_damping=values).dof_damping.tolist() == [1, 0, 2, 0]


def test_errors(mj_model):
    with pytest.raises(ValueError, match=r"no joint matches '\*_ankle': the nearest"):
        mxu.get_joint_indices(mj_model, "*_ankle")
    with pytest.raises(ValueError, match=r"one body, not the pattern '\*_calf'"):
        mxu.get_body_children(mj_model, "*_calf")
    with pytest.raises(ValueError, match="'left_hip' is given more than once"):
        mxu.custom_configuration_vector(mj_model, {"left_*": 1, "*_hip": 2})
    with pytest.raises(ValueError, match="frame_name"):
        jax.eval_shape(
            lambda: mxu.height_scan(mj_model, mjx.make_data(mj_model), "*_calf", "body", [0], [0])
        )
