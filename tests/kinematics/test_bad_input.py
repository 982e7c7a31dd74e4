"""Bad input raises while tracing, with its cause."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mjxutils as mxu

GRIP = "grip", "site"


def twice(tree):
    return jax.tree.map(lambda x: jnp.stack([x, x]), tree)


# Each is given the library, its model and its data. The reference must reject these too.
SHARED = {
    "no site is named 'grop'.*'grip'": lambda f, m, d: f.get_frame_pose(m, d, "grop", "site"),
    "frame_type must be one of 'body'": lambda f, m, d: f.get_frame_pose(m, d, "grip", "xbody"),
    "ref must be one of.*not 'LOCAL'": lambda f, m, d: f.get_frame_velocity(
        m, d, *GRIP, ref="LOCAL"
    ),
    "ref must be.*not 'body'": lambda f, m, d: f.compute_frame_jacobian(
        m, d.qpos, [1], "site", ref="body"
    ),
    "camera 'chase' tracks": lambda f, m, d: f.compute_frame_pose(m, d.qpos, [1, 0], "camera"),
    "body id -1 is out of range": lambda f, m, d: f.get_point_jacobian(m, d, [0, 0, 0], -1),
    r"qpos has shape \(13,\), expected \(15,\)(?!;)": lambda f, m, d: f.compute_com(m, d.qvel),
    r"qvel has shape \(15,\), expected \(13,\)": lambda f, m, d: f.integrate_pos(
        m, d.qpos, d.qpos, 1
    ),
    r"\(2, 15\).*use jax.vmap": lambda f, m, d: f.compute_body_poses(m, twice(d.qpos)),
    r"mocap_pos has shape \(3,\), expected \(1, 3\)": lambda f, m, d: f.compute_com(
        m, d.qpos, mocap_pos=[0, 0, 0]
    ),
    "body 'tip' is not a mocap body": lambda f, m, d: f.move_mocap_to_frame(m, d, "tip", *GRIP),
    "do not pair": lambda f, m, d: f.get_relative_pose(m, d, [1, 2], "body", [1, 2, 3], "body"),
    r"'wrist' has shape \(\), expected \(4,\)": lambda f, m, d: f.set_joint_qpos(m, d, "wrist", 1),
    r"shape \(4,\), expected \(3,\)": lambda f, m, d: f.set_joint_qvel(m, d, "wrist", np.ones(4)),
    "'lift' is given more than once": lambda f, m, d: f.set_actuator_ctrl(
        m, d, ["lift", 0], [1, 2]
    ),
    "'wag' is given more than once": lambda f, m, d: f.custom_configuration_vector(
        m, {"wag": 1}, wag=2
    ),
    "dt is zero": lambda f, m, d: f.differentiate_pos(m, d.qpos, d.qpos, 0),
    "cannot go to a sequence": lambda f, m, d: f.move_mocap_to_frame(
        m, d, "handle", [0, 1], "site"
    ),
    r"leading axes \(2, 4\)": lambda f, m, d: f.get_point_jacobian(m, d, np.ones((2, 4, 3)), 1),
    "no keyframe is named 'home'": lambda f, m, d: f.custom_configuration_vector(m, "home"),
    "no sensor is named 'flet'": lambda f, m, d: f.get_sensor_data(m, d, "flet"),
}

ONLY_JAX = {
    "d.qpos has shape.*use jax.vmap": lambda z: mxu.get_frame_pose(z.m, twice(z.d), *GRIP),
    "m.body_pos has shape.*use jax.vmap": lambda z: mxu.compute_com(twice(z.m), z.d.qpos),
    "must be an mjx.Data, not MjData": lambda z: mxu.get_frame_pose(z.m, z.mj_data, *GRIP),
    "qpos must be an array, not Data": lambda z: mxu.compute_frame_pose(z.m, z.d, *GRIP),
    "m must be an mjx.Model": lambda z: mxu.get_frame_pose(z.d, z.m, *GRIP),
    r"mocap_pos has shape \(3,\)": lambda z: mxu.refresh_kinematics(
        z.m, z.d.replace(mocap_pos=jnp.ones(3))
    ),
    "d.qvel has shape.*use jax.vmap": lambda z: mxu.refresh_kinematics(
        z.m, z.d.replace(qvel=twice(z.d.qvel))
    ),
    "qvel must be an array": lambda z: mxu.integrate_pos(z.m, z.d.qpos, z.mj_data, 1),
    "a reference implementation takes mujoco.MjModel": lambda z: mxu.reference.qvel_to_qdot_matrix(
        z.m, z.d.qpos
    ),
    "known while tracing": lambda z: jax.jit(lambda i: mxu.compute_com(z.m, z.d.qpos, i))(1),
    "traced ids must be an integer": lambda z: jax.jit(
        lambda i: mxu.get_frame_pose(z.m, z.d, i, "body")
    )(1.0),
    "a reference implementation takes mujoco.MjData": lambda z: mxu.reference.get_frame_pose(
        z.mj_model, z.d, *GRIP
    ),
}


@pytest.mark.parametrize("message", SHARED)
def test_both_libraries_raise(zoo, message):
    with pytest.raises(ValueError, match=message):
        jax.eval_shape(lambda d: SHARED[message](mxu, zoo.m, d), zoo.d)
    with pytest.raises(ValueError, match=message):
        SHARED[message](mxu.reference, zoo.mj_model, zoo.mj_data)


@pytest.mark.parametrize("message", ONLY_JAX)
def test_misuse_of_jax(zoo, message):
    with pytest.raises((TypeError, ValueError), match=message):
        jax.eval_shape(lambda: ONLY_JAX[message](zoo))
