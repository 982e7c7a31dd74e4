"""The three conventions, against the library that defines them."""

import jax
import numpy as np
import pinocchio as pin
import pytest

import mjxutils as mxu
from tests.oracles import assert_close
from tests.pinocchio_models import se3, to_pinocchio
from tests.tiers import in_tiers

REFS = {"local_world_aligned": pin.LOCAL_WORLD_ALIGNED, "local": pin.LOCAL, "world": pin.WORLD}


@pytest.mark.parametrize("ref", in_tiers(list(REFS), thorough=2))
def test_conventions(zoo, ref):
    mj_data = zoo.mj_data
    site = zoo.mj_model.site("grip").id
    model, q, bodies = to_pinocchio(zoo.mj_model, mj_data)
    parent, pose = bodies[zoo.mj_model.site_bodyid[site]]
    pose = pose * se3(zoo.mj_model.site_pos[site], zoo.mj_model.site_quat[site])
    frame = model.addFrame(pin.Frame("site", parent, pose, pin.OP_FRAME))

    # Pinocchio's free joint has its linear velocity in the body's axes: v = basis @ qvel.
    basis = np.eye(model.nv)
    basis_dot = np.zeros((model.nv, model.nv))
    basis[:3, :3] = mj_data.body("base").xmat.reshape(3, 3).T
    basis_dot[:3, :3] = -pin.skew(mj_data.qvel[3:6]) @ basis[:3, :3]
    v = basis @ mj_data.qvel
    a = basis @ mj_data.qacc + basis_dot @ mj_data.qvel

    data = model.createData()
    at = (frame, REFS[ref])
    pin.computeJointJacobiansTimeVariation(model, data, q, v)
    pin.forwardKinematics(model, data, q, v, a)
    pin.updateFramePlacements(model, data)
    jacobian = pin.getFrameJacobian(model, data, *at)
    expected = [
        pin.getFrameVelocity(model, data, *at).vector,
        jacobian @ basis,
        pin.getFrameJacobianTimeVariation(model, data, *at) @ basis + jacobian @ basis_dot,
        pin.getFrameClassicalAcceleration(model, data, *at).vector,
    ]

    def read(library, m, d):
        names = "velocity", "jacobian", "jacobian_dot", "acceleration"
        return [getattr(library, f"get_frame_{n}")(m, d, site, "site", ref=ref) for n in names]

    def from_qpos(qpos, qvel):
        return [
            mxu.compute_frame_velocity(zoo.m, qpos, qvel, site, "site", ref=ref),
            mxu.compute_frame_jacobian(zoo.m, qpos, site, "site", ref=ref),
            mxu.compute_frame_jacobian_dot(zoo.m, qpos, qvel, site, "site", ref=ref),
        ]

    for results in (
        read(mxu.reference, zoo.mj_model, mj_data),
        jax.jit(lambda d: read(mxu, zoo.m, d))(zoo.d),
        jax.jit(from_qpos)(zoo.d.qpos, zoo.d.qvel),
    ):
        assert_close([np.concatenate(halves) for halves in results], expected[: len(results)])
