"""An optimal control problem: how its trajectories are simulated, and approximated for iLQR."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from mujoco import mjx

from mjxutils._src.compat.shard_map import scan
from mjxutils._src.control.riccati import Quadratic, Stage
from mjxutils._src.step.linearize import linearize
from mjxutils._src.step.rollout import rollout
from mjxutils._src.step.state import get_state, set_state, state_add, state_difference
from mjxutils._src.step.step import step


class Trajectory(NamedTuple):
    """The controls of each control step, and what the simulation had before it and at the end.

    Attributes:
        controls: `(steps, nu)`.
        states: `(steps + 1, nq + nv + na)`.
        warm_starts: The solver's `qacc_warmstart`, `(steps + 1, nv)`.
        cost: It is infinite if the simulation diverged or a cost is not finite.
    """

    controls: jax.Array
    states: jax.Array
    warm_starts: jax.Array
    cost: jax.Array


@dataclasses.dataclass(frozen=True)
class ControlProblem:
    m: mjx.Model
    d: mjx.Data
    running_cost: Callable[[jax.Array, jax.Array, jax.Array], jax.Array]
    final_cost: Callable[[jax.Array], jax.Array]
    low: jax.Array
    high: jax.Array
    substeps: int

    def simulate(self, controls: jax.Array, gains: jax.Array, states: jax.Array) -> Trajectory:
        """Applies controls, with feedback toward some states."""
        m = self.m

        def policy(d: mjx.Data, inputs: tuple[jax.Array, ...]) -> jax.Array:
            ctrl, gain, state = inputs
            feedback = gain @ state_difference(m, state, get_state(m, d))
            return jnp.clip(ctrl + feedback, self.low, self.high)

        def observe(d: mjx.Data) -> tuple[jax.Array, ...]:
            return d.ctrl, get_state(m, d), d.qacc_warmstart

        inputs = controls, gains, states[:-1]
        run = rollout(m, self.d, inputs, substeps=self.substeps, policy=policy, observe=observe)
        applied, *later = run.outputs
        states, warm_starts = map(jnp.vstack, zip(observe(self.d)[1:], later, strict=True))
        costs = jax.vmap(self.running_cost)(states[:-1], applied, jnp.arange(len(applied)))
        cost = costs.sum() + self.final_cost(states[-1])
        is_valid = jnp.isfinite(cost) & jnp.logical_not(run.diverged)
        return Trajectory(applied, states, warm_starts, jnp.where(is_valid, cost, jnp.inf))

    def approximate(self, trajectory: Trajectory) -> tuple[Stage, Quadratic]:
        """Returns the stages about a trajectory, and the final cost."""
        m = self.m
        controls, states, warm_starts, _ = trajectory
        nx = 2 * m.nv + m.na

        def stage(state: jax.Array, ctrl: jax.Array, warm_start: jax.Array, t: jax.Array) -> Stage:
            def cost(change: jax.Array) -> jax.Array:
                return self.running_cost(state_add(m, state, change[:nx]), ctrl + change[nx:], t)

            d = set_state(m, self.d, state).replace(ctrl=ctrl, qacc_warmstart=warm_start)
            quadratic = _about_zero(cost, nx + m.nu, state)
            return Stage(self._linearize(d), quadratic, self.low - ctrl, self.high - ctrl)

        stages = jax.vmap(stage)(states[:-1], controls, warm_starts[:-1], jnp.arange(len(controls)))
        end = states[-1]
        return stages, _about_zero(lambda x: self.final_cost(state_add(m, end, x)), nx, end)

    def _linearize(self, d: mjx.Data) -> jax.Array:
        """Returns `[A, B]` of a whole control step."""
        if self.substeps == 1:
            return jnp.hstack(linearize(self.m, d))

        def advance(carry: tuple[mjx.Data, jax.Array], _: None) -> tuple[tuple, None]:
            d, so_far = carry
            a, b = linearize(self.m, d)
            return (step(self.m, d), (a @ so_far).at[:, len(a) :].add(b)), None

        nx = 2 * self.m.nv + self.m.na
        unchanged = jnp.eye(nx, nx + self.m.nu, dtype=d.qpos.dtype)
        (_, dynamics), _ = scan(advance, (d, unchanged), length=self.substeps)
        return dynamics


def _about_zero(cost: Callable[[jax.Array], jax.Array], size: int, like: jax.Array) -> Quadratic:
    def gradient(x: jax.Array) -> tuple[jax.Array, jax.Array]:
        return (jax.grad(cost)(x),) * 2

    hessian, slope = jax.jacfwd(gradient, has_aux=True)(jnp.zeros_like(like, shape=size))
    return Quadratic(slope, hessian)
