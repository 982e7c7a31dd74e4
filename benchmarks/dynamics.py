"""Inverse dynamics against Pinocchio, and the cost of randomising a model."""

import os
from collections.abc import Iterator

import jax
import numpy as np
import pinocchio as pin
from common import BATCH, GO1, MODELS, ROBOTS, Section, load, race_alone, robots_at_hand
from mujoco import mjx
from scipy.spatial.transform import Rotation

import mjxutils as mxu
from mjxutils.cli import bench, timing
from mjxutils.cli.robots import draw_states
from mjxutils.mjcf.sources import read_model


def against_pinocchio(name: str) -> list[bench.Result]:
    """Pinocchio on all cores, with its states converted and its output allocated beforehand."""
    with jax.enable_x64():
        (mj_model, m, _), _ = load(name)
        qpos, qvel = draw_states(mj_model, BATCH)
        qacc = draw_states(mj_model, BATCH, seed=1)[1]
        ours = timing.compile_batched(
            lambda *x: mxu.compute_inverse_dynamics(m, *x), qpos, qvel, qacc
        )

        # Its free joint has the quaternion's scalar last, and linear terms in the body's axes.
        q, v, a, is_free = qpos.copy(), qvel.copy(), qacc.copy(), m.nq > m.nv
        if is_free:
            base = Rotation.from_quat(qpos[:, 3:7], scalar_first=True)
            q[:, 3:7], v[:, :3] = base.as_quat(), base.inv().apply(qvel[:, :3])
            a[:, :3] = base.inv().apply(qacc[:, :3]) - np.cross(v[:, 3:6], v[:, :3])
        model, threads = pin.buildModelFromMJCF(str(MODELS / ROBOTS[name][0])), os.cpu_count()
        pool, forces = pin.ModelPool(model, threads), np.zeros_like(v)

        def theirs():
            pin.rneaInParallel(threads, pool, q.T, v.T, a.T, forces.T)
            return forces

        def to_ours(forces):
            return np.hstack([base.apply(forces[:, :3]), forces[:, 3:]]) if is_free else forces

        return [bench.duel("inverse dynamics", ours, timing.Contender(theirs), BATCH, to_ours)]


def randomization() -> list[bench.Result]:
    m = mjx.put_model(read_model(GO1))
    underived = {
        "geom_friction": mxu.Resample(0.4, 1.2, shared=True),
        "actuator_gainprm": mxu.Scale(0.9, 1.1),
    }
    derived = {
        "body_mass": mxu.Scale(0.8, 1.2),
        "body_ipos": mxu.Shift(-0.05, 0.05, names="trunk"),
        "dof_armature": mxu.Scale(1, 1.05),
    }

    def compile_job(**variations):
        def randomize(key):
            models, in_axes = mxu.randomize_model(
                m, key, BATCH, inertia_follows_mass=True, **variations
            )
            axes = jax.tree.leaves(in_axes, is_leaf=lambda x: x is None)
            return [x for x, axis in zip(jax.tree.leaves(models), axes, strict=True) if axis == 0]

        return timing.compile_batched(randomize, jax.random.key(0), in_axes=None)

    return race_alone(
        {
            "friction and gains": compile_job(**underived),
            "also masses, centre and armature": compile_job(**underived, **derived),
        }
    )


def sections() -> Iterator[Section]:
    for name in robots_at_hand():
        yield Section(name, against_pinocchio(name), "Pinocchio", "float64")
    if GO1.is_file():
        yield Section("randomize_model on Go1", randomization())
