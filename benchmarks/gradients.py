"""Rollouts, their gradients and linearization, on a Go1 that stands and on a small hopper."""

import os
from collections.abc import Callable, Iterator

import jax
import jax.numpy as jnp
import mujoco
import mujoco.rollout
import numpy as np
from common import GO1, MODELS, SAMPLE, Section, against_a_sample, is_available, time_alone
from mujoco import mjx

import mjxutils as mxu
from mjxutils.cli import bench, report, timing
from mjxutils.mjcf.sources import read_model

PLANAR_HOPPER = MODELS / "dm_hopper/hopper.xml"
STATE = ("qpos", "qvel", "ctrl", "qacc_warmstart")
STEPS = 50
LONG_STEPS = 2000
CHECKPOINT = 45
DIFFERENCES = 1e-5  # how near a derivative must be to C's central differences

# Small enough for a batch of 65536. Its foot presses into the floor.
HOPPER = """<mujoco><option timestep=".005" tolerance="1e-12"/>
<worldbody><geom type="plane" size="1 1 1"/>
  <body pos="0 0 .448"><joint type="slide" axis="1 0 0"/><joint type="slide"/><joint axis="0 1 0"/>
    <geom size=".1" contype="0" conaffinity="0"/>
    <body><joint name="hip" axis="0 1 0" damping=".1"/><joint name="leg" type="slide" damping="5"/>
      <geom size=".05" pos="0 0 -.4"/></body></body></worldbody>
<actuator><motor joint="hip"/><motor joint="leg" gear="10"/></actuator></mujoco>"""


class Standing:
    """The robot after it has settled, with a solver of at most `iterations` iterations."""

    def __init__(self, iterations: int = 100, ls_iterations: int = 50) -> None:
        self.mj_model = read_model(GO1)
        self.mj_model.opt.iterations = 100
        self.mj_model.opt.ls_iterations = 50
        self.mj_model.opt.tolerance = 1e-12
        self.mj_data = mujoco.MjData(self.mj_model)
        mujoco.mj_resetDataKeyframe(self.mj_model, self.mj_data, self.mj_model.key("home").id)
        mujoco.mj_step(self.mj_model, self.mj_data, 250)
        self.m = mjx.put_model(self.mj_model).tree_replace(
            {"opt.iterations": iterations, "opt.ls_iterations": ls_iterations}
        )
        self.start = {field: jnp.array(getattr(self.mj_data, field)) for field in STATE}
        self.blank = mjx.make_data(self.mj_model)

    def controls(self, *shape: int) -> np.ndarray:
        phases = np.random.default_rng(0).uniform(0, 7, (*shape[:-1], 1, self.m.nu))
        return self.mj_data.ctrl + 0.05 * np.sin(np.arange(shape[-1])[:, None] / 10 + phases)

    def ours(self, start: dict, controls: jax.Array, **options: object) -> jax.Array:
        return mxu.rollout(self.m, self.blank.replace(**start), controls, **options).outputs

    def theirs(self, start: dict, controls: jax.Array) -> jax.Array:
        def advance(d: mjx.Data, ctrl: jax.Array) -> tuple[mjx.Data, jax.Array]:
            d = mjx.step(self.m, d.replace(ctrl=ctrl))
            return d, jnp.concatenate([d.qpos, d.qvel])

        return jax.lax.scan(advance, self.blank.replace(**start), controls)[1]

    def true_gradient(self, controls: np.ndarray) -> np.ndarray:
        def in_c(flat: np.ndarray) -> float:
            run = mxu.reference.rollout(self.mj_model, self.mj_data, flat.reshape(controls.shape))
            return cost(run.outputs)

        return mxu.reference.finite_difference_gradient(in_c, controls.ravel()).reshape(
            controls.shape
        )


def cost(states: jax.Array | np.ndarray) -> jax.Array | float:
    return (states**2).sum()


def gradient(simulate: Callable[..., jax.Array], **options: object) -> Callable[..., jax.Array]:
    return jax.grad(lambda start, controls: cost(simulate(start, controls, **options)), 1)


def against_mjx(batch: int) -> Iterator[Section]:
    """Times are for one rollout. MJX has a gradient only with one iteration, and it is wrong."""
    go1 = Standing()
    one_iteration = Standing(iterations=1)
    controls = go1.controls(batch, STEPS) if batch > 1 else go1.controls(STEPS)
    first = 0 if batch > 1 else ...
    candidates = [
        timing.compile_batched(job, go1.start, controls, in_axes=(None, 0) if batch > 1 else None)
        for job in (go1.ours, go1.theirs, gradient(go1.ours), gradient(one_iteration.theirs))
    ]
    ours, theirs, our_gradient, their_gradient = timing.measure(candidates, batch)
    error = report.relative_error(candidates[0].call(), candidates[1].call())
    title = f"{STEPS} steps of Go1, batch {batch}"
    yield Section(
        title, [bench.Result("values", ours, theirs, error)], "MJX", "float64", unit="rollout"
    )
    error = report.relative_error(candidates[2].call()[first], go1.true_gradient(controls[first]))
    results = [bench.Result("gradient", our_gradient, their_gradient, error)]
    yield Section(
        f"Gradient of {title}", results, "MJX, 1 iteration", "float64", DIFFERENCES, "rollout"
    )


def linearize_along_a_trajectory(
    name: str, mj_model: mujoco.MjModel, mj_data: mujoco.MjData, count: int = 64
) -> bench.Result:
    """The controls take a random walk. C takes central differences on one core, state by state."""
    rng = np.random.default_rng(0)
    states = []
    for _ in range(count):
        mj_data.ctrl += 0.02 * rng.normal(size=mj_model.nu)
        mujoco.mj_step(mj_model, mj_data, 5)
        states.append({field: getattr(mj_data, field).copy() for field in STATE})
    m, blank = mjx.put_model(mj_model), mjx.make_data(mj_model)
    stacked = jax.tree.map(lambda *rows: np.stack(rows), *states)
    ours = timing.compile_batched(lambda state: mxu.linearize(m, blank.replace(**state)), stacked)
    expected = jax.tree.map(np.array, ours.call())

    def in_c() -> mxu.Transition:
        for state, a, b in zip(states, *expected, strict=True):
            for field, value in state.items():
                setattr(mj_data, field, value)
            mujoco.mjd_transitionFD(mj_model, mj_data, 1e-7, True, a, b, None, None)
        return expected

    return bench.compare(name, ours, timing.Candidate(in_c), count)


def along_trajectories() -> Iterator[bench.Result]:
    go1 = Standing()
    yield linearize_along_a_trajectory("Go1", go1.mj_model, go1.mj_data)
    if is_available("The planar hopper", PLANAR_HOPPER):
        mj_model = read_model(PLANAR_HOPPER)
        yield linearize_along_a_trajectory("Planar hopper", mj_model, mujoco.MjData(mj_model))


def against_transition_fd() -> list[bench.Result]:
    """C takes central differences on one core, into arrays that it already has."""
    go1 = Standing()
    expected = mxu.reference.linearize(go1.mj_model, go1.mj_data)

    def in_c() -> mxu.Transition:
        mujoco.mjd_transitionFD(go1.mj_model, go1.mj_data, 1e-6, True, *expected, None, None)
        return expected

    def compile_job(job: Callable[..., mxu.Transition]) -> timing.Candidate:
        return timing.compile_batched(
            lambda start: job(go1.m, go1.blank.replace(**start)), go1.start, in_axes=None
        )

    ours = {job.__name__: compile_job(job) for job in (mxu.linearize, mxu.transition_fd)}
    *timings, theirs = timing.measure([*ours.values(), timing.Candidate(in_c)], 1)
    return [
        bench.Result(job, time, theirs, report.relative_error(candidate.call(), expected))
        for (job, candidate), time in zip(ours.items(), timings, strict=True)
    ]


def against_differences(batch: int, steps: int = 5, epsilon: float = 1e-6) -> list[bench.Result]:
    """C simulates the perturbed controls of a sample of the batch, in one call on all cores."""
    mj_model = mujoco.MjModel.from_xml_string(HOPPER)
    m = mjx.put_model(mj_model)
    d = mjx.make_data(mj_model)
    controls = np.random.default_rng(0).uniform(-1, 1, (batch, steps, m.nu))
    ours = timing.compile_batched(jax.grad(lambda u: cost(mxu.rollout(m, d, u).outputs)), controls)

    sample = controls[:SAMPLE]
    threads = os.cpu_count()
    perturbations = epsilon * np.eye(steps * m.nu).reshape(-1, 1, steps, m.nu)
    perturbed = np.stack([sample + perturbations, sample - perturbations])
    start = np.r_[0, mj_model.qpos0, np.zeros(m.nv)]
    datas = [mujoco.MjData(mj_model) for _ in range(threads)]
    with mujoco.rollout.Rollout(nthread=threads) as engine:

        def in_c() -> np.ndarray:
            states, _ = engine.rollout(mj_model, datas, start, perturbed.reshape(-1, steps, m.nu))
            up, down = (states[..., 1:] ** 2).sum(axis=(1, 2)).reshape(perturbed.shape[:3])
            return (up - down).T.reshape(sample.shape) / (2 * epsilon)

        return [against_a_sample("hopper", ours, timing.Candidate(in_c), batch)]


def long_horizon() -> list[bench.Result]:
    go1 = Standing()
    without, checkpointed = (
        timing.compile_batched(
            gradient(go1.ours, checkpoint=checkpoint),
            go1.start,
            go1.controls(LONG_STEPS),
            in_axes=None,
        )
        for checkpoint in (None, CHECKPOINT)
    )
    result = bench.compare(f"`checkpoint={CHECKPOINT}`", checkpointed, without, 1)
    return [bench.Result("no checkpoint", result.theirs), result._replace(theirs=None)]


def sections() -> Iterator[Section]:
    if not is_available("Go1", GO1):
        return
    with jax.enable_x64():
        for batch in (1, 256):
            yield from against_mjx(batch)
        title = "Linearizing 64 states of a trajectory"
        yield Section(title, list(along_trajectories()), "mjd_transitionFD", "float64", DIFFERENCES)
        title = "Linearizing one state of Go1"
        yield Section(title, against_transition_fd(), "mjd_transitionFD", "float64", DIFFERENCES)
        title = f"Gradient of {LONG_STEPS} steps of Go1"
        yield Section(title, long_horizon(), precision="float64", unit="rollout")
    go1 = Standing(10, 20)
    job = gradient(go1.ours)
    single = timing.compile_batched(job, go1.start, go1.controls(STEPS), in_axes=None)
    batched = timing.compile_batched(job, go1.start, go1.controls(256, STEPS), in_axes=(None, 0))
    results = time_alone({"batch 1": single}, 1) + time_alone({"batch 256": batched}, 256)
    yield Section(f"Gradient of {STEPS} steps of Go1", results, unit="rollout")
