"""Compares both modes of differentiation with differences, and reports the worst entry."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.finite_diff.differences import read_epsilon
from mjxutils._src.finite_diff.perturbations import (
    exact_step,
    flatten,
    magnitude,
    map_in_batches,
    probe,
)
from mjxutils._src.finite_diff.step_selection import VERDICTS, Verdict, judge, read_slopes
from mjxutils._src.validation import check_positive, is_concrete

_RUNGS = 14


@dataclasses.dataclass(frozen=True)
class GradientReport:
    """What `check_gradient` found at the worst entry. It is true if the verdict is `"ok"`."""

    verdict: Verdict
    entry: str
    """The derivative's name, such as `d f.pos[2] / d x['qpos'][3]`."""
    forward: float | None
    """Forward mode's value, or None if JAX refuses the function in that mode."""
    reverse: float | None
    differences: float
    uncertainty: float
    """How far `differences` may be from the truth."""
    left: float
    """The slope on one side. With `right`, it shows a kink."""
    right: float
    refusal: str = ""
    """What JAX said of the mode that it refuses."""

    def __bool__(self) -> bool:
        return self.verdict == "ok"

    def __str__(self) -> str:
        finding = {
            "ok": "all derivatives agree with differences",
            "noise": "differences are too uncertain to tell; try float64, or set epsilon",
            "kink": f"no derivative here: the slope goes from {self.left:.6g} to {self.right:.6g}",
            "wrong": "a derivative disagrees with differences",
        }[self.verdict]
        forward, reverse = (
            "refused" if x is None else f"{x:.9g}" for x in (self.forward, self.reverse)
        )
        values = f"differences {self.differences:.9g} +- {self.uncertainty:.1g}"
        worst = f"worst entry {self.entry}: forward {forward}, reverse {reverse}, {values}"
        return f"{self.verdict}: {finding}\n{worst}\n{self.refusal}".rstrip()


def check_gradient(
    func: Callable[[Any], Any],
    x: Any,
    *,
    epsilon: Any = None,
    tolerance: float | None = None,
    batch_size: int | None = None,
) -> GradientReport:
    """Checks the Jacobian of `func` at `x`, in forward and reverse mode, against differences.

    Both may be pytrees. The report names the worst entry, and its verdict is one of:

    - `"ok"`: all agree within `tolerance`, by default 1e-6 in float64 and 1e-3 in float32.
    - `"wrong"`: the differences are sure of another value, or a mode gives NaN.
    - `"kink"`: the function has a corner, a jump or the edge of its domain here.
    - `"noise"`: rounding hides the answer.

    It takes 28 values for each entry of `x`, at steps over several decades; `epsilon` sets the
    middle one. It compiles `func` itself and needs the values, so call it outside `jit`.

    >>> mxu.check_gradient(jnp.sin, 1.0).verdict, mxu.check_gradient(jnp.abs, 0.0).verdict
    ('ok', 'kink')
    >>> report = mxu.check_gradient(lambda x: x * jax.lax.stop_gradient(x), 3.0)
    >>> report.verdict, report.reverse, round(report.differences, 2)
    ('wrong', 3.0, 6.0)
    """
    flat, layout = flatten(x)
    if not is_concrete(flat):
        raise TypeError("check_gradient needs the values of x: call it outside jit, vmap and grad")
    jitted = jax.jit(lambda point: func(layout.unflatten(point)))
    outputs = jitted(flat)

    def function(point: jax.Array) -> jax.Array:
        return flatten(jitted(point), "the result of func")[0]

    value = np.asarray(function(flat))
    if not np.isfinite(value).all():
        name = _entry_name("f", outputs, int(np.argmin(np.isfinite(value))))
        raise ValueError(f"{name} is not finite at x, so it has no derivative to check")
    eps = float(max(jnp.finfo(flat.dtype).eps, jnp.finfo(value.dtype).eps))
    if tolerance is None:
        tolerance = 1e-6 if eps < 1e-10 else 1e-3
    check_positive(tolerance=tolerance)

    rungs = np.geomspace(eps ** (2 / 3), eps ** (1 / 8), _RUNGS)
    if epsilon is None:
        size = np.maximum(magnitude(flat), 1)
    else:
        size = np.asarray(read_epsilon(epsilon, x, flat, layout)) / rungs[_RUNGS // 2]
    steps = exact_step(flat, jnp.asarray(rungs[:, None] * size, flat.dtype))
    move = np.tile(np.arange(flat.size), 2 * _RUNGS), jnp.concatenate([-steps, steps]).ravel()
    values = jax.jit(lambda point: probe(function, point, [move], batch_size))(flat)
    below, above = np.asarray(values, float).reshape(2, *steps.shape, value.size)
    slopes = read_slopes(
        below, value.astype(float), above, np.asarray(steps, float)[..., None], eps
    )
    modes, refusal = _differentiate(function, flat, value, batch_size)

    verdicts, errors = judge(np.stack(list(modes.values())), slopes, tolerance)
    worst = np.unravel_index(np.lexsort((errors.ravel(), verdicts.ravel()))[-1], errors.shape)
    forward, reverse = (
        float(modes[m][worst]) if m in modes else None for m in ("forward", "reverse")
    )
    entry = f"d {_entry_name('f', outputs, worst[1])} / d {_entry_name('x', x, worst[0])}"
    level, uncertainty, left, right = (float(each[worst]) for each in slopes[:4])
    return GradientReport(
        VERDICTS[verdicts[worst]], entry, forward, reverse, level, uncertainty, left, right, refusal
    )


def _differentiate(
    function: Callable[[jax.Array], jax.Array],
    x: jax.Array,
    value: np.ndarray,
    batch_size: int | None,
) -> tuple[dict[str, np.ndarray], str]:
    """The `(inputs, outputs)` Jacobian in each mode that JAX allows, and why not in the other."""

    def forward(x: jax.Array) -> jax.Array:
        def column(i: jax.Array) -> jax.Array:
            return jax.jvp(function, (x,), (jax.nn.one_hot(i, x.size, dtype=x.dtype),))[1]

        return map_in_batches(column, np.arange(x.size), batch_size)

    def reverse(x: jax.Array) -> jax.Array:
        _, pull_back = jax.vjp(function, x)

        def row(i: jax.Array) -> jax.Array:
            return pull_back(jax.nn.one_hot(i, value.size, dtype=value.dtype))[0]

        return map_in_batches(row, np.arange(value.size), batch_size).T

    modes, refusals = {}, []
    for mode in (forward, reverse):
        try:
            modes[mode.__name__] = np.asarray(jax.jit(mode)(x), float)
        except (TypeError, ValueError, NotImplementedError) as error:
            refusals.append(f"{mode.__name__} mode: {str(error).splitlines()[0]}")
    if not modes:
        raise ValueError(f"JAX cannot differentiate func. {' '.join(refusals)}")
    return modes, "".join(refusals)


def _entry_name(root: str, tree: Any, entry: Any) -> str:
    for path, leaf in jax.tree.leaves_with_path(tree):
        if entry < np.size(leaf):
            index = [int(i) for i in np.unravel_index(entry, np.shape(leaf))]
            return f"{root}{jax.tree_util.keystr(path)}{index or ''}"
        entry -= np.size(leaf)
    raise IndexError(entry)
