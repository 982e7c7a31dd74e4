"""Inverse dynamics against Pinocchio, and the cost of randomizing a model."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import jax
import numpy as np
from common import (
    BATCH,
    GO1,
    ROBOTS,
    Section,
    available_robots,
    import_peer,
    is_available,
    load,
    time_alone,
)
from mujoco import mjx
from scipy.spatial.transform import Rotation

import mjxutils as mxu
from mjxutils.cli import bench, timing
from mjxutils.cli.robots import draw_states
from mjxutils.mjcf.sources import read_model


class PinocchioStates:
    """Its free joint has the quaternion's scalar last, and linear terms in the body's axes."""

    def __init__(self, qpos: np.ndarray, qvel: np.ndarray, qacc: np.ndarray) -> None:
        is_free = qpos.shape != qvel.shape
        self.base = Rotation.from_quat(qpos[:, 3:7], scalar_first=True) if is_free else None
        self.q, self.v, self.a = qpos.copy(), self.to_its_axes(qvel), self.to_its_axes(qacc)
        if is_free:
            self.q[:, 3:7] = self.base.as_quat()
            self.a[:, :3] -= np.cross(self.v[:, 3:6], self.v[:, :3])

    def to_its_axes(self, rows: np.ndarray) -> np.ndarray:
        return self.to_our_axes(rows, inverse=True)

    def to_our_axes(self, rows: np.ndarray, inverse: bool = False) -> np.ndarray:
        if self.base is None:
            return rows
        return np.hstack([self.base.apply(rows[:, :3], inverse), rows[:, 3:]])


def against_pinocchio(name: str, batch: int = BATCH) -> list[bench.Result]:
    """Pinocchio on all cores, with its states converted and its output allocated beforehand."""
    pin = import_peer("pinocchio", "pin")
    if not pin or name == "humanoid":  # Pinocchio does not read the humanoid's file
        return []
    (mj_model, m, _), _ = load(name)
    qpos, qvel = draw_states(mj_model, batch)
    qacc = draw_states(mj_model, batch, seed=1)[1]
    ours = timing.compile_batched(lambda *x: mxu.compute_inverse_dynamics(m, *x), qpos, qvel, qacc)

    states = PinocchioStates(qpos, qvel, qacc)
    threads = min(batch, os.cpu_count())
    pool = pin.ModelPool(pin.buildModelFromMJCF(str(ROBOTS[name][0])), threads)
    forces = np.zeros_like(qvel)

    def theirs():
        pin.rneaInParallel(threads, pool, states.q.T, states.v.T, states.a.T, forces.T)
        return forces

    return [bench.compare(name, ours, timing.Candidate(theirs), batch, states.to_our_axes)]


def small_batches_synchronously() -> list[bench.Result]:
    """On the caller's thread. JAX reads this setting as it starts, so it needs a new process."""
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    with jax.enable_x64():
        return [x._replace(job=f"batch {n}") for n in (1, 64) for x in against_pinocchio("iiwa", n)]


def randomization() -> list[bench.Result]:
    m = mjx.put_model(read_model(GO1))
    plain = {
        "geom_friction": mxu.Resample(0.4, 1.2, shared=True),
        "actuator_gainprm": mxu.Scale(0.9, 1.1),
    }
    with_derived_fields = {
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

    return time_alone(
        {
            "friction and gains": compile_job(**plain),
            "also masses, center and armature": compile_job(**plain, **with_derived_fields),
        }
    )


def sections() -> Iterator[Section]:
    with jax.enable_x64():
        results = [result for name in available_robots() for result in against_pinocchio(name)]
    yield Section("Inverse dynamics", results, "Pinocchio", "float64")
    if any(result.job == "iiwa" for result in results):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            results = process.submit(small_batches_synchronously).result()
        yield Section("iiwa, inverse dynamics, synchronous", results, "Pinocchio", "float64")
    if is_available("Go1", GO1):
        yield Section("randomize_model on Go1", randomization(), unit="model")
