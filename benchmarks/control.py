"""Forward dynamics and its neighbors against Pinocchio, and iLQR against the same on C."""

import os
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import scipy.linalg
from common import (
    BATCH,
    GO1,
    ROBOTS,
    SAMPLE,
    Section,
    available_robots,
    import_peer,
    is_available,
    load,
)
from dynamics import PinocchioStates
from gradients import Standing

import mjxutils as mxu
from mjxutils._src.control.ilqr import STEP_SIZES
from mjxutils.cli import bench, report, timing
from mjxutils.cli.robots import draw_states

STEPS = 100
ITERATIONS = 4
EFFORT = 0.3


def against_pinocchio(name: str) -> Iterator[bench.Result]:
    pin = import_peer("pinocchio", "pin")
    if not pin or name == "humanoid":
        return
    (mj_model, m, _), _ = load(name)
    qpos, qvel = draw_states(mj_model, BATCH)
    qacc = draw_states(mj_model, BATCH, seed=1)[1]
    states = PinocchioStates(qpos, qvel, qacc)
    model = pin.buildModelFromMJCF(str(ROBOTS[name][0]))

    qfrc = np.array(jax.vmap(lambda *x: mxu.compute_inverse_dynamics(m, *x))(qpos, qvel, qacc))
    ours = timing.compile_batched(lambda *x: mxu.compute_forward_dynamics(m, *x), qpos, qvel, qfrc)
    pool = pin.ModelPool(model, os.cpu_count())
    forces, accelerations = states.to_its_axes(qfrc), np.zeros_like(qacc)

    def aba() -> np.ndarray:
        pin.abaInParallel(os.cpu_count(), pool, states.q.T, states.v.T, forces.T, accelerations.T)
        return accelerations

    error = max(report.relative_error(ours.call(), qacc), report.relative_error(aba(), states.a))
    times = timing.measure([ours, timing.Candidate(aba)], BATCH)
    yield bench.Result(f"{name}, forward dynamics", *times, error)

    ours = timing.compile_batched(
        lambda *x: mxu.compute_inverse_dynamics_derivatives(m, *x), qpos, qvel, qacc
    )
    data = model.createData()
    matrices = np.zeros((3, SAMPLE, m.nv, m.nv))

    def derivatives() -> np.ndarray:
        for i in range(SAMPLE):
            found = pin.computeRNEADerivatives(model, data, states.q[i], states.v[i], states.a[i])
            matrices[0, i], matrices[1, i], matrices[2, i] = found
        return matrices

    # The two describe a free joint differently, so only the other joints' entries are compared.
    joints = np.s_[:, :SAMPLE, 6 * (m.nq > m.nv) :, 6 * (m.nq > m.nv) :]
    error = report.relative_error(np.array(ours.call())[joints][:2], derivatives()[joints][:2])
    times = timing.measure([ours, timing.Candidate(derivatives)], [BATCH, SAMPLE])
    yield bench.Result(f"{name}, derivatives of inverse dynamics", *times, error)


class Crouch:
    """Go1 lowers its trunk and turns it. The cost is quadratic in `state_difference`."""

    def __init__(self) -> None:
        self.go1 = go1 = Standing()
        self.start = mxu.reference.get_state(go1.mj_model, go1.mj_data)
        shift = np.r_[0.02, 0, -0.04, 0, 0, 0.1, np.zeros(30)]
        self.goal = mxu.reference.state_add(go1.mj_model, self.start, shift)
        self.weights = np.r_[np.full(3, 300), np.full(3, 30), np.zeros(12), np.full(18, 0.01)]
        self.rest = go1.mj_data.ctrl.copy()
        self.guess = np.tile(self.rest, (STEPS, 1))

    def ours(self, start: dict, guess: jax.Array) -> mxu.ILQRResult:
        def miss(state: jax.Array) -> jax.Array:
            return self.weights @ mxu.state_difference(self.go1.m, self.goal, state) ** 2

        def running(state: jax.Array, ctrl: jax.Array, _: jax.Array) -> jax.Array:
            return miss(state) + EFFORT * jnp.sum((ctrl - self.rest) ** 2)

        d = self.go1.blank.replace(**start)
        return mxu.ilqr(self.go1.m, d, guess, running, miss, iterations=ITERATIONS, tolerance=0)

    def difference(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        m = self.go1.mj_model
        change = np.r_[np.zeros(m.nv), (second - first)[m.nq :]]
        mujoco.mj_differentiatePos(m, change[: m.nv], 1, first[: m.nq], second[: m.nq])
        return change

    def in_c(self) -> np.ndarray:
        """Returns the history of the cost. It needs no limits and no regularization."""
        m, nx = self.go1.mj_model, len(self.weights)
        policy = np.zeros((STEPS, m.nu)), np.zeros((STEPS, m.nu, nx))
        controls, states = self.guess, np.tile(self.start, (STEPS + 1, 1))
        costs = []
        for iteration in range(ITERATIONS + 1):
            sizes = STEP_SIZES if iteration else STEP_SIZES[:1]
            runs = [self.simulate(controls + x * policy[0], policy[1], states) for x in sizes]
            cost, controls, states, warm_starts = min(runs, key=lambda run: run[0])
            costs.append(cost)
            if iteration < ITERATIONS:
                policy = self.backward_pass(controls, states, warm_starts)
        return np.array(costs)

    def simulate(self, controls: np.ndarray, gains: np.ndarray, planned: np.ndarray) -> tuple:
        m, d = self.go1.mj_model, self.go1.mj_data
        d.qpos, d.qvel = np.split(self.start, [m.nq])
        d.qacc_warmstart = self.go1.start["qacc_warmstart"]
        states, warm_starts, applied = [self.start], [], []
        for ctrl, gain, state in zip(controls, gains, planned, strict=False):
            applied.append(ctrl + gain @ self.difference(state, states[-1]))
            warm_starts.append(d.qacc_warmstart.copy())
            d.ctrl = applied[-1]
            mujoco.mj_step(m, d)
            states.append(np.concatenate([d.qpos, d.qvel]))
        misses = np.array([self.difference(self.goal, state) for state in states])
        cost = np.sum(misses**2 @ self.weights) + EFFORT * np.sum((applied - self.rest) ** 2)
        return cost, np.array(applied), np.array(states), warm_starts

    def backward_pass(self, controls: np.ndarray, states: np.ndarray, warm_starts: list) -> tuple:
        m, d, nx = self.go1.mj_model, self.go1.mj_data, len(self.weights)
        a, b = np.zeros((nx, nx)), np.zeros((nx, m.nu))
        steps, gains = np.zeros((STEPS, m.nu)), np.zeros((STEPS, m.nu, nx))
        vx, vxx = self.weights * self.difference(self.goal, states[-1]), np.diag(self.weights)
        for t in reversed(range(STEPS)):
            d.qpos, d.qvel = np.split(states[t], [m.nq])
            d.ctrl, d.qacc_warmstart = controls[t], warm_starts[t]
            mujoco.mjd_transitionFD(m, d, 1e-6, False, a, b, None, None)
            qu, qux = EFFORT * (controls[t] - self.rest) + vx @ b, b.T @ vxx @ a
            quu = scipy.linalg.cho_factor(EFFORT * np.eye(m.nu) + b.T @ vxx @ b)
            steps[t], gains[t] = (-scipy.linalg.cho_solve(quu, x) for x in (qu, qux))
            vx = self.weights * self.difference(self.goal, states[t]) + vx @ a + qu @ gains[t]
            vxx = np.diag(self.weights) + a.T @ vxx @ a + qux.T @ gains[t]
        return steps, gains


def ilqr_iteration() -> bench.Result:
    crouch = Crouch()
    ours = timing.compile_batched(crouch.ours, crouch.go1.start, crouch.guess, in_axes=None)
    plan, expected = ours.call(), crouch.in_c()
    assert plan.status == mxu.ILQRStatus.MAX_ITERATIONS, "it must make every iteration"
    times = timing.measure([ours, timing.Candidate(crouch.in_c)], ITERATIONS)
    return bench.Result("Go1", *times, report.relative_error(np.array(plan.costs), expected))


def sections() -> Iterator[Section]:
    with jax.enable_x64():
        results = [result for name in available_robots() for result in against_pinocchio(name)]
        yield Section("Terms for MPC", results, "Pinocchio", "float64")
        if is_available("Go1", GO1):
            title = f"iLQR over {STEPS} steps"
            yield Section(title, [ilqr_iteration()], "C engine", "float64", 1e-2, "iteration")
