"""`jit(vmap(scan(step)))` with random controls, beside `mjx.step` and the C engine."""

import contextlib
import copy
import functools
import os
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import chex
import jax
import jax.numpy as jnp
import mujoco
import mujoco.rollout
import numpy as np
from common import GO1, MODELS, ROBOTS, Section, is_available
from mujoco import mjx

import mjxutils as mxu
from mjxutils.cli import bench, report, timing
from mjxutils.cli.robots import HUMANOID

BATCH = 1024
STEPS = 20
CONTROL_NOISE = 0.2
PANDA = MODELS / "panda/panda_cube.xml"
G1 = ROBOTS["G1"][0]

# Contact amplifies rounding, and a solver that is cut short takes other branches. So what is
# checked is the error of the median environment, over its whole trajectory.
TOLERANCE = 1e-3


class Job(NamedTuple):
    """A model and what is kept of each step. C is a peer only where its contacts are MJX's."""

    name: str
    mj_model: mujoco.MjModel
    kept: Literal["states", "sensors", "data"] = "states"
    against_c: bool = False
    solver: str = "auto"
    steps: int = STEPS


def load(path: os.PathLike, **options: int) -> mujoco.MjModel:
    mj_model = mujoco.MjModel.from_xml_path(str(path))
    for name, value in options.items():
        setattr(mj_model.opt, name, value)
    return mj_model


def go1_on_a_height_field() -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_file(str(GO1))
    heights = np.random.default_rng(0).uniform(size=64 * 64)
    spec.add_hfield(name="bumps", size=[4, 4, 0.03, 0.1], nrow=64, ncol=64, userdata=heights)
    floor = spec.geom("floor")
    floor.type, floor.hfieldname, floor.pos = mujoco.mjtGeom.mjGEOM_HFIELD, "bumps", [0, 0, -0.03]
    return spec.compile()


def ten_g1s() -> mujoco.MjModel:
    """They stand in a row, and each has contacts with its own floor and with itself.

    The solver may converge, since otherwise one of the ten always ends elsewhere than the peer's.
    """
    spec = mujoco.MjSpec.from_file(str(G1))
    for i in range(1, 10):
        frame = spec.worldbody.add_frame(pos=[0, 2 * i, 0])
        spec.attach(mujoco.MjSpec.from_file(str(G1)), prefix=f"{i}/", frame=frame)
    for key in list(spec.keys):
        spec.delete(key)
    spec.option.iterations, spec.option.ls_iterations = 10, 20
    return spec.compile()


def settled(mj_model: mujoco.MjModel) -> mujoco.MjData:
    """The model a moment after its home pose, if it has one."""
    mj_data = mujoco.MjData(mj_model)
    home = mujoco.mj_name2id(mj_model, mujoco.mjtObj.mjOBJ_KEY, "home")
    if home >= 0:
        mujoco.mj_resetDataKeyframe(mj_model, mj_data, home)
    mujoco.mj_step(mj_model, mj_data, 30)
    return mj_data


def in_jax(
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

    def simulate(d: mjx.Data, controls: jax.Array) -> tuple[list[jax.Array], mjx.Data | None]:
        end, recorded = jax.lax.scan(advance, d, controls)
        return recorded, end if job.kept == "data" else None

    if controls.ndim == 2:
        return timing.compile_batched(simulate, d, controls, in_axes=None)
    batched = jax.tree.map(lambda x: jnp.broadcast_to(x, (len(controls), *x.shape)), d)
    return timing.compile_batched(simulate, batched, controls)


@contextlib.contextmanager
def in_c(job: Job, start: mujoco.MjData, controls: np.ndarray) -> Iterator[timing.Candidate]:
    """`mujoco.rollout` on all cores, into arrays that it already has."""
    mj_model = copy.copy(job.mj_model)
    mj_model.opt.disableflags |= (job.kept == "states") * int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
    threads = os.cpu_count() if controls.ndim == 3 else 0
    workers = [mujoco.MjData(mj_model) for _ in range(max(threads, 1))]
    arguments = (mj_model, workers, np.r_[0, start.qpos, start.qvel], controls)
    with mujoco.rollout.Rollout(nthread=threads) as engine:
        run = functools.partial(engine.rollout, *arguments, initial_warmstart=start.qacc_warmstart)
        states, readings = run()

        def call() -> tuple[list[np.ndarray], None]:
            run(state=states, sensordata=readings)
            return [states[..., 1:]] + [readings] * (job.kept != "states"), None

        yield timing.Candidate(call)


def typical_error(ours: chex.ArrayTree, theirs: chex.ArrayTree) -> float:
    """The median, over the environments, of the worst error in what each recorded."""
    sides = [[np.reshape(x, (-1, *x.shape[-2:])) for x in side[0]] for side in (ours, theirs)]
    by_environment = [zip(*side, strict=True) for side in sides]
    return float(np.median(list(map(report.relative_error, *by_environment))))


def compare(job: Job, batch: int | None) -> list[bench.Result]:
    """Returns the result against MJX, and then perhaps that against C."""
    start = settled(job.mj_model)
    leading = (job.steps,) if batch is None else (batch, job.steps)
    shape = (*leading, job.mj_model.nu)
    controls = start.ctrl + CONTROL_NOISE * np.random.default_rng(0).normal(size=shape)
    steps_to_time = (functools.partial(mxu.step, solver=job.solver), mjx.step)
    ours, *peers = (in_jax(job, step, start, controls) for step in steps_to_time)
    with contextlib.ExitStack() as stack:
        if job.against_c:
            peers.append(stack.enter_context(in_c(job, start, controls)))
        our_time, *times = timing.measure([ours, *peers], (batch or 1) * job.steps)
        errors = [typical_error(ours.call(), peer.call()) for peer in peers]
    return [bench.Result(job.name, our_time, *pair) for pair in zip(times, errors, strict=True)]


def tables(title: str, jobs: list[Job], batch: int | None = BATCH) -> Iterator[Section]:
    results = [compare(job, batch) for job in jobs]
    for i, peer in enumerate(("MJX", "mujoco.rollout")):
        rows = [row[i] for row in results if len(row) > i]
        yield Section(f"{title}, against {peer}", rows, peer, tolerance=TOLERANCE, unit="step")


def headline_sections() -> Iterator[Section]:
    """Go1, or without it the humanoid that comes with MJX."""
    name, path = ("Go1", GO1) if is_available("Go1", GO1) else ("Humanoid", HUMANOID)
    yield from tables(f"Batch {BATCH}", [Job(name, load(path), against_c=path == GO1)])


def sections() -> Iterator[Section]:
    jobs = []
    alone = []
    if is_available("Go1", GO1):
        go1 = Job("Go1", load(GO1), against_c=True)
        converged = load(GO1, iterations=10, ls_iterations=20)
        jobs += [
            go1,
            go1._replace(name="With its sensors", kept="sensors"),
            Job("With all of `Data`", go1.mj_model, "data"),
            Job("With 10 and 20 iterations", converged, against_c=True),
            Job("On a height field", go1_on_a_height_field()),
            Job('With `solver="mjx"`', go1.mj_model, solver="mjx"),
        ]
        alone.append(go1)
    if is_available("G1", G1):
        jobs.append(Job("G1", load(G1), against_c=True))
        # From the 14th step on, MJX drops a corner of a foot that C and we keep.
        name = "Ten G1s in one model, with 10 and 20 iterations"
        alone.append(Job(name, ten_g1s(), against_c=True, steps=10))
    if is_available("Panda", PANDA):
        jobs.append(Job("Panda with a cube", load(PANDA)))
    jobs.append(Job("MJX's humanoid", load(HUMANOID)))
    yield from tables(f"Batch {BATCH}", jobs)
    yield from tables("One environment", alone, batch=None)
