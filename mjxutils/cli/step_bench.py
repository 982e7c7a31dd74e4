"""Times `jit(vmap(scan(step)))` with random controls, beside `mjx.step` and the C engine."""

import contextlib
import copy
import functools
import os
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import mujoco.rollout
import numpy as np
from mujoco import mjx

import mjxutils as mxu
from mjxutils.cli import bench, report, timing
from mjxutils.types import Solver

CONTROL_NOISE = 0.2

# Contact amplifies rounding, and a solver that is cut short takes other branches. So what is
# checked is the error of the median environment, over its whole trajectory.
TOLERANCE = 1e-3


class Job(NamedTuple):
    """A model and what is kept of each step. C is a peer only where its trajectory is close.

    With `has_own_contacts` our contacts differ from MJX's, so the result is checked against that
    of MJX's solver on our contacts.
    """

    name: str
    mj_model: mujoco.MjModel
    kept: Literal["states", "sensors", "data"] = "states"
    against_c: bool = False
    solver: Solver = "auto"
    steps: int = 20
    has_own_contacts: bool = False


def _settled(mj_model: mujoco.MjModel) -> mujoco.MjData:
    """The model a moment after its home pose, if it has one."""
    mj_data = mujoco.MjData(mj_model)
    home = mujoco.mj_name2id(mj_model, mujoco.mjtObj.mjOBJ_KEY, "home")
    if home >= 0:
        mujoco.mj_resetDataKeyframe(mj_model, mj_data, home)
    mujoco.mj_step(mj_model, mj_data, 30)
    return mj_data


def _in_jax(
    job: Job, step: Callable[..., mjx.Data], start: mujoco.MjData, controls: np.ndarray
) -> timing.Candidate:
    """Every environment has all of its own `Data` as an argument."""
    m = mjx.put_model(job.mj_model)
    state = {name: jnp.array(getattr(start, name)) for name in ("qpos", "qvel", "qacc_warmstart")}
    d = mjx.make_data(job.mj_model).replace(**state)

    def advance(d: mjx.Data, ctrl: jax.Array) -> tuple[mjx.Data, list[jax.Array]]:
        d = step(m, d.replace(ctrl=ctrl))
        sensors = [] if job.kept == "states" else [d.sensordata]
        return d, [jnp.concatenate([d.qpos, d.qvel]), *sensors]

    def simulate(d: mjx.Data, controls: jax.Array) -> tuple[Any, Any]:
        end, recorded = jax.lax.scan(advance, d, controls)
        return recorded, end if job.kept == "data" else None

    if controls.ndim == 2:
        return timing.compile_batched(simulate, d, controls, in_axes=None)
    batched = jax.tree.map(lambda x: jnp.broadcast_to(x, (len(controls), *x.shape)), d)
    return timing.compile_batched(simulate, batched, controls)


@contextlib.contextmanager
def _in_c(job: Job, start: mujoco.MjData, controls: np.ndarray) -> Iterator[timing.Candidate]:
    """`mujoco.rollout` on all cores, into arrays that it already has."""
    mj_model = copy.copy(job.mj_model)
    mj_model.opt.disableflags |= (job.kept == "states") * int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
    threads = (os.cpu_count() or 1) if controls.ndim == 3 else 0
    workers = [mujoco.MjData(mj_model) for _ in range(max(threads, 1))]
    arguments = (mj_model, workers, np.r_[0, start.qpos, start.qvel], controls)
    with mujoco.rollout.Rollout(nthread=threads) as engine:
        run = functools.partial(engine.rollout, *arguments, initial_warmstart=start.qacc_warmstart)
        states, readings = run()

        def call() -> tuple[list[np.ndarray], None]:
            run(state=states, sensordata=readings)
            return [states[..., 1:]] + [readings] * (job.kept != "states"), None

        yield timing.Candidate(call)


def _typical_error(ours: Any, theirs: Any) -> float:
    """The median, over the environments, of the worst error in what each recorded."""
    sides = [[np.reshape(x, (-1, *x.shape[-2:])) for x in side[0]] for side in (ours, theirs)]
    by_environment = [zip(*side, strict=True) for side in sides]
    return float(np.median(list(map(report.relative_error, *by_environment))))


def compare(job: Job, batch: int | None) -> list[bench.Result]:
    """Returns the result against MJX, and then perhaps that against C."""
    start = _settled(job.mj_model)
    leading = (job.steps,) if batch is None else (batch, job.steps)
    shape = (*leading, job.mj_model.nu)
    controls = start.ctrl + CONTROL_NOISE * np.random.default_rng(0).normal(size=shape)
    report.progress(f"compiling {job.name}: mjxutils and MJX")
    steps_to_time = (functools.partial(mxu.step, solver=job.solver), mjx.step)
    ours, *peers = (_in_jax(job, step, start, controls) for step in steps_to_time)
    with contextlib.ExitStack() as stack:
        if job.against_c:
            peers.append(stack.enter_context(_in_c(job, start, controls)))
        our_time, *times = timing.measure([ours, *peers], (batch or 1) * job.steps)
        if job.has_own_contacts:
            peers[0] = _in_jax(job, functools.partial(mxu.step, solver="mjx"), start, controls)
        errors = [_typical_error(ours.call(), peer.call()) for peer in peers]
    return [bench.Result(job.name, our_time, *pair) for pair in zip(times, errors, strict=True)]
