"""Rollouts: a sequence of steps, with a guard against divergence and optional checkpointing."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import mujoco
from mujoco import mjx

from mjxutils._src.batching.reset_where import reset_where
from mjxutils._src.compat import warp
from mjxutils._src.compat.shard_map import scan
from mjxutils._src.model.inputs import read_array
from mjxutils._src.step.inputs import check_step_inputs
from mjxutils._src.step.nan_guard import with_nan_guard
from mjxutils._src.step.state import get_state
from mjxutils._src.step.step import step
from mjxutils._src.validation import check_controls, check_count, check_real
from mjxutils.types import CarriedRollout, Precontact, PyTree, Rollout, Solver

Carry = TypeVar("Carry")


class _State(NamedTuple):
    """What passes from one step to the next: the simulation's data, and the caller's own state."""

    data: mjx.Data
    carry: PyTree


def rollout(
    m: mjx.Model,
    d: mjx.Data,
    controls: PyTree,
    *,
    substeps: int = 1,
    policy: Callable[..., PyTree] | None = None,
    controller: Callable[..., PyTree] | None = None,
    observe: Callable[..., PyTree] | None = None,
    carry: PyTree = None,
    checkpoint: int | None = None,
    solver: Solver = "auto",
    precontact: Precontact | None = None,
) -> Rollout | CarriedRollout:
    """Simulates a sequence of control steps with `step`, and records an observation after each.

    An environment diverges when its state or acceleration is NaN or beyond 1e10, as in the C
    engine. It then stays at its last good state, and all its derivatives are zero, so that it
    cannot spoil a gradient that it shares with other environments.

    Args:
        m: An `mjx.Model`. On the Warp back end, a rollout has only values.
        d: The initial data of one environment. For a batch, use `jax.vmap`.
        controls: The `ctrl` of each control step, `(steps, nu)`. With a `policy` or a
            `controller`, their inputs instead: any pytree whose leaves have `steps` rows.
        substeps: The decimation: the number of physics steps for which each control is held.
        policy: A function `policy(d, inputs)` that returns `ctrl`, `(nu,)`, from the present data
            and this control step's entry of `controls`. It runs once in each control step.
        controller: A function `controller(d, command)` that returns `ctrl`. It runs before every
            physics step, as a motor's own loop does. The command is what the policy returned,
            which may then be any pytree, or without a policy the entry of `controls`.
        observe: A function `observe(d)` that returns any pytree to record. By default, the state
            of `get_state`.
        carry: The initial value of a state of your own, such as a delay line: any pytree. Each of
            the three functions then gets its present value as a last argument, and `policy` and
            `controller` return `(result, carry)`.
        checkpoint: A number `k` of control steps, for gradient checkpointing (Chen et al., 2016).
            By default a gradient stores a few states' worth of memory for every step. With `k`, it
            stores them only for every `k`th control step and for `k` control steps at a time, and
            simulates twice. A `k` near `√steps` takes the least memory.
        solver: As in `step`.
        precontact: As in `step`.

    Returns:
        `outputs`, the observations stacked along a leading axis; `data`, the final data;
        `diverged`; and `diverged_at`, the index of the control step that diverged, or -1. With a
        `carry`, its final value comes last.

    Example:
        Push a 1 kg slider for a second, let it coast, and then stop it.

        >>> slider = mujoco.MjModel.from_xml_string('''<mujoco><option timestep="0.25"/><worldbody>
        ...   <body><joint name="x" type="slide" axis="1 0 0"/><geom size="0.1" mass="1"/></body>
        ... </worldbody><actuator><motor joint="x"/></actuator></mujoco>''')
        >>> m, d = mjx.put_model(slider), mjx.make_data(slider)
        >>> @jax.jit
        ... def simulate(controls):
        ...     return mxu.rollout(m, d, controls, substeps=4, observe=lambda d: d.qvel[0])
        >>> run = simulate(jnp.array([[1.0], [0.0], [-1.0]]))
        >>> run.outputs.tolist(), bool(run.diverged)
        ([1.0, 1.0, 0.0], False)
    """
    check_step_inputs(m, d)
    check_count("substeps", substeps, least=1)
    are_controls_ctrl = policy is None and controller is None
    if are_controls_ctrl:
        check_real("controls", controls)
        controls = jnp.asarray(controls, d.ctrl.dtype)
    length = check_controls(controls, m.nu if are_controls_ctrl else None)
    if checkpoint is not None:
        check_count("checkpoint", checkpoint, least=1)
    ctrl_name = "the policy's control" if controller is None else "the controller's control"

    def physics_step(command: PyTree, state: _State, _: None = None) -> tuple[_State, None]:
        ctrl, (d, carry) = _call("controller", controller, command, state)
        d = d.replace(ctrl=read_array(ctrl_name, ctrl, (m.nu,), d.ctrl.dtype))
        return _State(step(m, d, solver=solver, precontact=precontact), carry), None

    def control_step(
        so_far: tuple[_State, jax.Array], inputs: PyTree
    ) -> tuple[tuple[_State, jax.Array], tuple[PyTree, jax.Array]]:
        previous, is_healthy = so_far
        command, state = _call("policy", policy, inputs, previous)
        if substeps == 1:  # Around an inner scan, a gradient stores its index tables at every step.
            state, _ = physics_step(command, state)
        else:
            state, _ = scan(functools.partial(physics_step, command), state, length=substeps)

        # A comparison with NaN is false, so this catches NaN too.
        motion = jnp.concatenate([get_state(m, state.data), state.data.qacc])
        is_healthy &= jnp.all(jnp.abs(motion) <= mujoco.mjMAXVAL)
        state = reset_where(~is_healthy, previous, state)
        if observe is None:
            observation = get_state(m, state.data)
        else:
            observation = observe(state.data) if carry is None else observe(*state)
        return (state, is_healthy), (observation, is_healthy)

    def run() -> tuple[Rollout | CarriedRollout, jax.Array]:
        start = (_State(d, carry), jnp.array(True))
        (end, is_healthy), (outputs, was_healthy) = _checkpointed_scan(
            control_step, start, controls, length, checkpoint
        )
        diverged_at = jnp.where(is_healthy, -1, jnp.count_nonzero(was_healthy))
        result = Rollout(outputs, end.data, ~is_healthy, diverged_at)
        return result if carry is None else CarriedRollout(*result, end.carry), is_healthy

    return run()[0] if warp.is_warp(m) else with_nan_guard(run)


def _call(
    name: str, function: Callable[..., PyTree] | None, inputs: PyTree, state: _State
) -> tuple[PyTree, _State]:
    """Calls the policy or the controller. One that is not given passes its inputs on."""
    if function is None:
        return inputs, state
    if state.carry is None:
        return function(state.data, inputs), state
    returned = function(state.data, inputs, state.carry)
    if type(returned) is not tuple or len(returned) != 2:
        raise TypeError(f"with a carry, the {name} must return a pair (result, carry)")
    result, carry = returned
    before, after = (jax.tree.map(jnp.shape, x) for x in (state.carry, carry))
    if before != after:
        raise ValueError(f"the {name} got a carry of shape {before}, and returned one of {after}")
    return result, state._replace(carry=carry)


def _checkpointed_scan(
    body: Callable[[Carry, PyTree], tuple[Carry, PyTree]],
    start: Carry,
    inputs: PyTree,
    length: int,
    chunk_size: int | None,
) -> tuple[Carry, PyTree]:
    """Like `jax.lax.scan`, but its gradient recomputes `chunk_size` iterations at a time."""
    if chunk_size is None or chunk_size >= length:
        return scan(body, start, inputs)

    # The last chunk is padded, since a shorter one would be a second program to compile.
    chunk_count = math.ceil(length / chunk_size)
    padded_length = chunk_count * chunk_size
    indices = jnp.arange(padded_length).reshape(chunk_count, chunk_size)
    is_real = indices < length

    def into_chunks(leaf: jax.Array) -> jax.Array:
        return jnp.asarray(leaf)[jnp.where(is_real, indices, 0)]

    def out_of_chunks(leaf: jax.Array) -> jax.Array:
        return leaf.reshape(padded_length, *leaf.shape[2:])[:length]

    def padded_body(carry: Carry, item: tuple[PyTree, jax.Array]) -> tuple[Carry, PyTree]:
        step_inputs, is_real_step = item
        # Padding repeats the first iteration, since one that went past the end might give NaN.
        new_carry, outputs = body(reset_where(~is_real_step, start, carry), step_inputs)
        return reset_where(~is_real_step, carry, new_carry), outputs

    def scan_chunk(carry: Carry, chunk: tuple[PyTree, jax.Array]) -> tuple[Carry, PyTree]:
        return scan(padded_body, carry, chunk)

    chunks = (jax.tree.map(into_chunks, inputs), is_real)
    end, outputs = scan(jax.checkpoint(scan_chunk, prevent_cse=False), start, chunks)
    return end, jax.tree.map(out_of_chunks, outputs)
