"""Randomised pendulums spread over all devices, and the mean gradient of their cost.

On one host, just run it. On several, start one process on each with the same address and count:

    python examples/sharding.py --coordinator HOST:PORT --processes 2 --process-id 0
"""

import argparse
import json

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec
from mujoco import mjx

import mjxutils as mxu

PENDULUM = """<mujoco><option timestep=".01"/>
  <worldbody><body><joint name="hinge" axis="0 1 0" range="-30 30"/>
    <geom size=".05" pos=".3 0 0"/></body></worldbody>
  <actuator><motor joint="hinge"/></actuator>
</mujoco>"""
ENVIRONMENTS, STEPS = 16, 40
BY_ENVIRONMENT, SHARED = PartitionSpec("environments"), PartitionSpec()


def gradients_on(mesh):
    """A function from shared controls and a seed for each environment to a gradient for each."""
    mj_model = mujoco.MjModel.from_xml_string(PENDULUM)
    device = jax.local_devices()[0]  # MJX would take the first of all hosts
    m, d = mjx.put_model(mj_model, device), mjx.make_data(mj_model, device)

    def cost(controls, m):
        return jnp.mean(mxu.rollout(m, d, controls).outputs[:, 0] ** 2)

    def on_one_device(controls, seeds):
        keys = jax.vmap(jax.random.key)(seeds)
        models, in_axes = mxu.randomize_model(m, keys, len(seeds), body_mass=mxu.Scale(0.5, 2))
        return jax.vmap(jax.grad(cost), (None, in_axes))(controls, models)

    # Under plain jit, all devices would agree on when the solver's loop ends, at every iteration.
    # MJX's loops do not declare what varies between devices, so that check is off.
    specs = {"in_specs": (SHARED, BY_ENVIRONMENT), "out_specs": BY_ENVIRONMENT}
    return jax.jit(jax.shard_map(on_one_device, mesh=mesh, check_vma=False, **specs))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--coordinator", help="HOST:PORT of process 0")
    parser.add_argument("--processes", type=int)
    parser.add_argument("--process-id", type=int)
    args = parser.parse_args()
    if args.coordinator:
        jax.distributed.initialize(
            args.coordinator,
            args.processes,
            args.process_id,
            coordinator_bind_address=args.coordinator,  # or it listens on every interface
            cluster_detection_method="deactivate",
        )

    mesh = jax.make_mesh((jax.device_count(),), ("environments",), (AxisType.Auto,))
    count = ENVIRONMENTS + -ENVIRONMENTS % jax.device_count()  # as many on each device
    seeds = jax.device_put(np.arange(count), NamedSharding(mesh, BY_ENVIRONMENT))
    controls = np.zeros((STEPS, 1))
    batched = gradients_on(mesh).lower(controls, seeds).compile()
    average = jax.jit(lambda x: x.mean(axis=0), out_shardings=NamedSharding(mesh, SHARED))
    gradient = average(batched(controls, seeds))  # the only communication

    collectives = ("all-reduce", "all-gather", "all-to-all", "collective-permute", "reduce-scatter")
    record = {
        "devices": jax.device_count(),
        "collectives_in_rollouts": [name for name in collectives if name in batched.as_text()],
        "gradient": np.ravel(gradient).tolist(),
    }
    print(json.dumps(record))


if __name__ == "__main__":
    main()
