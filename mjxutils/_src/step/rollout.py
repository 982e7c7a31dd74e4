"""Many steps, each environment on its own."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
from mujoco import mjx

from mjxutils._src.model.inputs import read_array
from mjxutils._src.step.inputs import check_step_inputs
from mjxutils._src.step.integrators import step
from mjxutils._src.step.nan_guard import quarantined
from mjxutils._src.step.state import get_state
from mjxutils._src.validation import check_controls, check_count, check_real
from mjxutils.types import Rollout


def rollout(
    m: mjx.Model,
    d: mjx.Data,
    controls: Any,
    *,
    substeps: int = 1,
    policy: Callable[[mjx.Data, Any], jax.Array] | None = None,
    observe: Callable[[mjx.Data], Any] | None = None,
    checkpoint: int | None = None,
) -> Rollout:
    """Steps through the rows of `controls`, holding each for `substeps` steps.

    After each row it records `observe(d)`, by default `get_state`. With a `policy`, `controls` is
    any pytree of rows, and `policy(d, row)` gives the control.

    A gradient stores a few states' worth for each step. With `checkpoint=k` it stores them only
    for every `k`th row and for `k` rows at a time, and simulates twice.

    An environment diverges when its state or acceleration is NaN or beyond 1e10, as in C. It then
    stays at its last good state, and all its derivatives are zero, so that it cannot spoil a
    gradient that it shares with others.
    """
    check_step_inputs(m, d)
    check_count("substeps", substeps, least=1)
    if policy is None:
        check_real("controls", controls)
        controls = jnp.asarray(controls, d.ctrl.dtype)
    length = check_controls(controls, m.nu if policy is None else None)
    if checkpoint is not None:
        check_count("checkpoint", checkpoint, least=1)

    def advance(carry: tuple[mjx.Data, jax.Array], row: Any) -> tuple[Any, Any]:
        last, is_healthy = carry
        ctrl = row if policy is None else policy(last, row)
        d = last.replace(ctrl=read_array("the policy's control", ctrl, (m.nu,), last.ctrl.dtype))
        d, _ = jax.lax.scan(lambda d, _: (step(m, d), None), d, length=substeps)
        motion = jnp.concatenate([get_state(m, d), d.qacc])
        is_healthy &= jnp.all(jnp.abs(motion) <= mujoco.mjMAXVAL)
        d = jax.tree.map(lambda new, old: jnp.where(is_healthy, new, old), d, last)
        return (d, is_healthy), (get_state(m, d) if observe is None else observe(d), is_healthy)

    def run() -> tuple[Rollout, jax.Array]:
        start = d, jnp.array(True)
        (end, is_healthy), (outputs, good) = _scan(advance, start, controls, length, checkpoint)
        return Rollout(outputs, end, ~is_healthy, jnp.where(is_healthy, -1, good.sum())), is_healthy

    return quarantined(run)


def _scan(body: Any, start: Any, rows: Any, length: int, chunk: int | None) -> tuple[Any, Any]:
    """`lax.scan`, whose gradient works through `chunk` rows at a time."""
    if chunk is None or chunk >= length:
        return jax.lax.scan(body, start, rows)
    chunks = -(-length // chunk)
    places = jnp.arange(chunks * chunk).reshape(chunks, chunk)
    is_real = places < length

    # Padded, since a shorter last chunk would be a second program to compile.
    def split(x: jax.Array) -> jax.Array:
        return x[jnp.where(is_real, places, 0)]

    def unless_padding(carry: Any, row: Any) -> tuple[Any, Any]:
        def pick(real: Any, padding: Any) -> Any:
            return jax.tree.map(lambda a, b: jnp.where(row[1], a, b), real, padding)

        # Padding repeats the first step, since one past the end might give NaN.
        new, outputs = body(pick(carry, start), row[0])
        return pick(new, carry), outputs

    inner = jax.checkpoint(lambda *x: jax.lax.scan(unless_padding, *x), prevent_cse=False)
    end, outputs = jax.lax.scan(
        inner, start, (jax.tree.map(split, jax.tree.map(jnp.asarray, rows)), is_real)
    )
    return end, jax.tree.map(lambda y: y.reshape(chunks * chunk, *y.shape[2:])[:length], outputs)
