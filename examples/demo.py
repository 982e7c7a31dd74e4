"""The Jacobian of a humanoid's hand at 4096 poses: checked against MuJoCo, timed against MJX."""

import jax
import mujoco
import numpy as np

import mjxutils as mxu
from mjxutils.cli.bench import against_mjx, results_table
from mjxutils.cli.robots import HUMANOID, put_robot

BATCH = 4096

mj_model = mujoco.MjModel.from_xml_path(str(HUMANOID))
hand = (mj_model.body("hand_left").id, "body")  # a frame's id and type


def random_qpos(key):
    return mxu.random_configuration(mj_model, key)


def hand_jacobian(qpos):
    return mxu.compute_frame_jacobian(mj_model, qpos, *hand)


keys = jax.random.split(jax.random.key(0), BATCH)
qposes = jax.jit(jax.vmap(random_qpos))(keys)
jacobians = jax.jit(jax.vmap(hand_jacobian))(qposes)
print(f"Jacobians of the humanoid's left hand: jacp and jacr, each {jacobians.jacp.shape}")

expected = [mxu.reference.compute_frame_jacobian(mj_model, q, *hand) for q in np.asarray(qposes)]
error = np.abs(np.stack(jacobians, axis=1) - np.array(expected)).max()
print(f"Largest difference from MuJoCo's C engine: {error:.0e}\n", flush=True)

results = against_mjx(put_robot(mj_model), hand, BATCH, ["frame Jacobian"])
print(results_table(results, "MJX"))
