"""A humanoid shifts its weight toward one foot, under whole-body control.

The controller asks for an acceleration of the center of mass, and finds joint torques that give it
while both feet stay still. MuJoCo's C engine then simulates those torques, with real contacts.
"""

import pathlib

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

import mjxutils as mxu

jax.config.update("jax_enable_x64", True)

FEET = ["foot_left", "foot_right"]
STIFFNESS = 100  # 1/s²
DAMPING = 20  # 1/s
SHIFT = np.array([0, 0.06, -0.02])  # m

path = pathlib.Path(mjx.__file__).parent / "test_data/humanoid/humanoid.xml"
m = mujoco.MjModel.from_xml_path(str(path))
m.opt.iterations = m.opt.ls_iterations = 50
mass = m.body("torso").subtreemass[0]

# The humanoid starts with bent knees, and with its center of mass between its feet.
feet = mxu.compute_frame_pose(m, m.qpos0, FEET, "body")
com = np.array([*feet.pos.mean(axis=0)[:2] + np.array([0.03, 0]), 0.8])
bent = mxu.custom_configuration_vector(m, None, {"knee_*": -0.5})
stance = mxu.solve_ik(m, bent, FEET, "body", *feet, com=com, posture=m.qpos0, restarts=0).qpos


@jax.jit
def control(qpos, qvel, time):
    """Returns the torques of the hinges, and the force that each foot should get."""
    goal, goal_rate, goal_acceleration = (
        mxu.b_spline(time, [0.5, 2], [com, com + SHIFT], degree=5, at_rest=2, derivative=order)
        for order in range(3)
    )
    centroidal = mxu.compute_centroidal_matrix(m, qpos, "torso")
    momentum = centroidal @ qvel
    acceleration = goal_acceleration + STIFFNESS * (goal - mxu.compute_com(m, qpos, "torso"))
    acceleration += DAMPING * (goal_rate - momentum[:3] / mass)
    wanted_rate = jnp.concatenate([mass * acceleration, -DAMPING * momentum[3:]])
    drift = mxu.compute_centroidal_drift(m, qpos, qvel, "torso")
    posture = STIFFNESS * mxu.differentiate_pos(m, qpos, stance, 1) - DAMPING * qvel
    passive = mxu.compute_passive_forces(m, qpos, qvel)

    def respond(torques):
        qfrc = passive.at[6:].add(torques)
        return mxu.compute_forward_dynamics(m, qpos, qvel, qfrc, held=FEET, frame_type="body")

    def errors(torques):
        qacc, force, torque = respond(torques)
        momentum_error = centroidal @ qacc + drift - wanted_rate
        # Small wrenches, apart from the weight, keep the feet from slipping and tipping.
        wrenches = jnp.concatenate([0.1 * force[:, :2], 0.3 * torque], axis=None)
        return jnp.concatenate([momentum_error, 0.3 * (qacc - posture), wrenches])

    # The errors are linear in the torques, so one least-squares solve minimizes them.
    zero = jnp.zeros(m.nv - 6)
    torques = jnp.linalg.lstsq(jax.jacfwd(errors)(zero), -errors(zero))[0]
    return torques, respond(torques).force


d = mujoco.MjData(m)
d.qpos = stance
while d.time < 3:
    d.qfrc_applied[6:], planned = control(d.qpos, d.qvel, d.time)
    mujoco.mj_step(m, d)

moved = d.body("torso").subtree_com - com
loads = [mxu.reference.get_contact_wrench(m, d, foot, "body").force[2] for foot in FEET]
print(f"The center of mass moved by {np.round(1000 * moved)} mm.")
print(
    f"The feet carry {np.round(loads)} N, and the controller expected {np.round(planned[:, 2])} N."
)
assert np.linalg.norm(moved - SHIFT) < 0.01
assert loads[0] > 2 * loads[1]
