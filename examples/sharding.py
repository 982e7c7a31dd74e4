"""Simulates randomized pendulums on all devices, and averages the gradients of their cost.

On one host, just run it. On several, start one process on each with the same address and count:

    python examples/sharding.py --coordinator HOST:PORT --processes 2 --process-id 0
"""

import argparse
import json
import math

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
ENVIRONMENTS = 16
STEPS = 40
BY_ENVIRONMENT = PartitionSpec("environments")
SHARED = PartitionSpec()


def gradients_on(mesh):
    """Returns a function that maps shared controls and a batch of seeds to a batch of gradients."""
    mj_model = mujoco.MjModel.from_xml_string(PENDULUM)
    device = jax.local_devices()[0]  # MJX's default is the first device of the first host
    m = mjx.put_model(mj_model, device)
    d = mjx.make_data(mj_model, device)

    def cost(controls, m):
        return jnp.mean(mxu.rollout(m, d, controls).outputs[:, 0] ** 2)

    def on_one_device(controls, seeds):
        keys = jax.vmap(jax.random.key)(seeds)
        models, in_axes = mxu.randomize_model(m, keys, len(seeds), body_mass=mxu.Scale(0.5, 2))
        controls = jax.lax.pcast(controls, "environments", to="varying")  # one gradient for each
        return jax.vmap(jax.grad(cost), (None, in_axes))(controls, models)

    # Under plain jit, the devices would communicate at every solver iteration to agree on whether
    # to stop.
    specs = {"in_specs": (SHARED, BY_ENVIRONMENT), "out_specs": BY_ENVIRONMENT}
    return jax.jit(jax.shard_map(on_one_device, mesh=mesh, **specs))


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
            coordinator_bind_address=args.coordinator,  # the default is every interface
            cluster_detection_method="deactivate",
        )

    mesh = jax.make_mesh((jax.device_count(),), ("environments",), (AxisType.Auto,))
    per_device = math.ceil(ENVIRONMENTS / jax.device_count())
    count = per_device * jax.device_count()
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
