"""One whole step of `examples/quadruped.py`, against the same environment on `mjx.step`."""

import pathlib
import sys
from collections.abc import Iterator

import jax
import jax.numpy as jnp
from common import Section, import_peer
from mujoco import mjx

from mjxutils.cli import bench, timing

BATCH = 1024
WARM_UP_STEPS = 25  # so that the robots have landed, and move


def sections() -> Iterator[Section]:
    if not import_peer("mujoco_playground", "playground"):
        return
    sys.path.append(str(pathlib.Path(__file__).parents[1] / "examples"))
    from quadruped import Quadruped

    class OnMjx(Quadruped):
        def simulate(self, m, d, target, motor_loop, delay):
            def substep(carry, _):
                d, delay = carry
                torque, delay = motor_loop(d, target, delay)
                return (mjx.step(m, d.replace(ctrl=torque)), delay), None

            (d, delay), _ = jax.lax.scan(substep, (d, delay), length=self.n_substeps)
            return d, delay, ~jnp.isfinite(d.qpos).all()

    class WithoutPhysics(Quadruped):
        def simulate(self, m, d, target, motor_loop, delay):
            return d, delay, jnp.array(False)

    env = Quadruped()
    keys = jax.random.split(jax.random.key(0), BATCH)
    actions = jax.random.uniform(keys[0], (WARM_UP_STEPS + 1, BATCH, 12), minval=-1, maxval=1)
    state = jax.jit(jax.vmap(env.reset))(keys)
    ours = timing.compile_batched(env.step, state, actions[-1])
    step = ours.call.func
    for action in actions[:-1]:
        state = step(state, action)
    ours = ours._replace(call=lambda: step(state, actions[-1]))

    # MJX keeps other contacts with a height field, so the two are not compared.
    candidates = {
        "the whole step": ours,
        "all but the physics": timing.compile_batched(WithoutPhysics().step, state, actions[-1]),
        "drawing a new episode": timing.compile_batched(env.reset, keys),
    }
    theirs = timing.compile_batched(OnMjx().step, state, actions[-1])
    *times, on_mjx = timing.measure([*candidates.values(), theirs], BATCH)
    results = list(map(bench.Result, candidates, times, [on_mjx, None, None]))
    yield Section("The quadruped environment", results, "mjx.step", unit="control step")
