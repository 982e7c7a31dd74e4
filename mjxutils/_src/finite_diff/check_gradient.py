"""Compares forward-mode and reverse-mode derivatives with finite differences."""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.compat.shard_map import jvp
from mjxutils._src.finite_diff.differences import read_epsilon
from mjxutils._src.finite_diff.perturbations import (
    evaluate_perturbed,
    exact_step,
    flatten,
    magnitude,
    map_in_batches,
)
from mjxutils._src.finite_diff.step_selection import (
    VERDICTS,
    Verdict,
    estimate_derivatives,
    judge,
)
from mjxutils._src.validation import check_positive, is_concrete
from mjxutils.types import PyTree

_NUM_STEP_SIZES = 14


@dataclasses.dataclass(frozen=True)
class GradientReport:
    """What `check_gradient` found at the worst entry of the Jacobian.

    A report is true if its verdict is `"ok"`, so it can be asserted. `str` gives a summary.

    Attributes:
        verdict: `"ok"`, `"wrong"`, `"kink"` or `"noise"`. `check_gradient` explains them.
        entry: The derivative's name, such as `d f.pos[2] / d x['qpos'][3]`.
        forward: Its value in forward mode, or None if JAX rejects the function in that mode.
        reverse: Its value in reverse mode, or None if JAX rejects the function in that mode.
        differences: Its value by finite differences.
        uncertainty: How far `differences` may be from the truth.
        left: The one-sided derivative from below. At a kink it differs from `right`.
        right: The one-sided derivative from above.
        refusal: JAX's error message for the mode that it rejects, or the empty string.

    Example:
        >>> report = mxu.check_gradient(jnp.abs, 0.0)
        >>> bool(report), report.verdict, round(report.left, 2), round(report.right, 2)
        (False, 'kink', -1.0, 1.0)
    """

    verdict: Verdict
    entry: str
    forward: float | None
    reverse: float | None
    differences: float
    uncertainty: float
    left: float
    right: float
    refusal: str = ""

    def __bool__(self) -> bool:
        return self.verdict == "ok"

    def __str__(self) -> str:
        explanations = {
            "ok": "all derivatives agree with differences",
            "noise": "differences are too uncertain to tell; try float64, or set epsilon",
            "kink": f"no derivative here: {self.left:.6g} from below, {self.right:.6g} from above",
            "wrong": "a derivative disagrees with differences",
        }
        forward = "unsupported" if self.forward is None else f"{self.forward:.9g}"
        reverse = "unsupported" if self.reverse is None else f"{self.reverse:.9g}"
        differences = f"differences {self.differences:.9g} +- {self.uncertainty:.1g}"
        worst = f"worst entry {self.entry}: forward {forward}, reverse {reverse}, {differences}"
        return f"{self.verdict}: {explanations[self.verdict]}\n{worst}\n{self.refusal}".rstrip()


def check_gradient(
    func: Callable[[PyTree], PyTree],
    x: PyTree,
    *,
    epsilon: PyTree | None = None,
    tolerance: float | None = None,
    batch_size: int | None = None,
) -> GradientReport:
    """Checks a function's Jacobian, in forward and reverse mode, against finite differences.

    The differences are taken at 14 step sizes that span several decades, so `func` is evaluated 28
    times for each entry of `x`. The verdict is one of:

    - `"ok"`: both modes agree with the differences within `tolerance`.
    - `"wrong"`: the differences clearly give another value, or a mode gives NaN.
    - `"kink"`: the function has a kink, a jump or the edge of its domain at `x`.
    - `"noise"`: rounding errors hide the answer.

    This function compiles `func` itself and needs concrete values, so call it outside `jit`.

    Args:
        func: A function of `x` that returns an array or a pytree.
        x: The point, as an array or a pytree.
        epsilon: The middle step size: one number, or a pytree like `x`. By default it follows the
            precision, and grows with entries above 1.
        tolerance: The error that is allowed, relative to the larger of 1 and the largest
            derivative. By default it is 1e-6 in float64 and 1e-3 in float32. A smaller error is
            still wrong if it stands clear of the noise and is large for its own entry.
        batch_size: The most evaluations of `func` to hold in memory at once. By default, all.

    Returns:
        A report on the worst entry of the Jacobian, which is true if the verdict is `"ok"`.

    Raises:
        TypeError: If `x` is traced.
        ValueError: If `func(x)` is not finite, or JAX can differentiate it in neither mode.

    Example:
        >>> mxu.check_gradient(jnp.sin, 1.0).verdict
        'ok'
        >>> report = mxu.check_gradient(lambda x: x * jax.lax.stop_gradient(x), 3.0)
        >>> report.verdict, report.reverse, round(report.differences, 2)
        ('wrong', 3.0, 6.0)
    """
    flat, layout = flatten(x)
    if not is_concrete(flat):
        raise TypeError("check_gradient needs the values of x: call it outside jit, vmap and grad")
    jitted = jax.jit(lambda point: func(layout.unflatten(point)))
    outputs = jitted(flat)

    def flat_func(point: jax.Array) -> jax.Array:
        return flatten(jitted(point), "the result of func")[0]

    value = np.asarray(flat_func(flat))
    not_finite = np.flatnonzero(~np.isfinite(value))
    if not_finite.size:
        name = _entry_name("f", outputs, int(not_finite[0]))
        raise ValueError(f"{name} is not finite at x, so it has no derivative to check")
    eps = float(max(jnp.finfo(flat.dtype).eps, jnp.finfo(value.dtype).eps))
    if tolerance is None:
        is_double_precision = eps < 1e-10
        tolerance = 1e-6 if is_double_precision else 1e-3
    check_positive(tolerance=tolerance)

    middle_step = None if epsilon is None else read_epsilon(epsilon, x, flat, layout)
    steps = _step_sizes(flat, middle_step, eps)
    below, above = _evaluate_both_sides(flat_func, flat, steps, batch_size)
    estimate = estimate_derivatives(
        below, value.astype(float), above, np.asarray(steps, float)[..., None], eps
    )
    jacobians, jax_error = _autodiff_jacobians(flat_func, flat, value, batch_size)
    verdicts, errors = judge(np.stack(list(jacobians.values())), estimate, tolerance)

    # Of the entries with the worst verdict, report the one with the largest error.
    ranking = np.lexsort((errors.ravel(), verdicts.ravel()))
    worst = np.unravel_index(ranking[-1], errors.shape)
    input_name = _entry_name("x", x, int(worst[0]))
    output_name = _entry_name("f", outputs, int(worst[1]))
    by_mode = {mode: float(jacobian[worst]) for mode, jacobian in jacobians.items()}
    return GradientReport(
        verdict=VERDICTS[verdicts[worst]],
        entry=f"d {output_name} / d {input_name}",
        forward=by_mode.get("forward"),
        reverse=by_mode.get("reverse"),
        differences=float(estimate.derivative[worst]),
        uncertainty=float(estimate.uncertainty[worst]),
        left=float(estimate.left[worst]),
        right=float(estimate.right[worst]),
        refusal=jax_error,
    )


def _step_sizes(x: jax.Array, middle_step: jax.Array | None, eps: float) -> jax.Array:
    """Returns a geometric sequence of steps for each entry of `x`, as `(sizes, inputs)`."""
    relative_steps = np.geomspace(eps ** (2 / 3), eps ** (1 / 8), _NUM_STEP_SIZES)
    if middle_step is None:
        scale = np.maximum(magnitude(x), 1)
    else:
        scale = np.asarray(middle_step) / relative_steps[_NUM_STEP_SIZES // 2]
    return exact_step(x, jnp.asarray(relative_steps[:, None] * scale, x.dtype))


def _evaluate_both_sides(
    function: Callable[[jax.Array], jax.Array],
    x: jax.Array,
    steps: jax.Array,
    batch_size: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Returns `f(x - h)` and `f(x + h)` in float64, each `(sizes, inputs, outputs)`."""
    entries = np.tile(np.arange(x.size), 2 * len(steps))
    amounts = jnp.concatenate([-steps, steps]).ravel()

    @jax.jit
    def evaluate(x: jax.Array) -> jax.Array:
        return evaluate_perturbed(function, x, [(entries, amounts)], batch_size)

    below, above = np.asarray(evaluate(x), float).reshape(2, *steps.shape, -1)
    return below, above


def _autodiff_jacobians(
    function: Callable[[jax.Array], jax.Array],
    x: jax.Array,
    value: np.ndarray,
    batch_size: int | None,
) -> tuple[dict[str, np.ndarray], str]:
    """Returns the Jacobian in each mode that works, and JAX's error for a mode that does not.

    The Jacobians are transposed, `(inputs, outputs)`, as the finite differences are.
    """

    def forward(x: jax.Array) -> jax.Array:
        def column(i: jax.Array) -> jax.Array:
            return jvp(function, (x,), (jax.nn.one_hot(i, x.size, dtype=x.dtype),))[1]

        return map_in_batches(column, np.arange(x.size), batch_size)

    def reverse(x: jax.Array) -> jax.Array:
        _, pull_back = jax.vjp(function, x)

        def row(i: jax.Array) -> jax.Array:
            return pull_back(jax.nn.one_hot(i, value.size, dtype=value.dtype))[0]

        return map_in_batches(row, np.arange(value.size), batch_size).T

    jacobians = {}
    errors = []
    for mode, jacobian in (("forward", forward), ("reverse", reverse)):
        try:
            jacobians[mode] = np.asarray(jax.jit(jacobian)(x), float)
        except (TypeError, ValueError, NotImplementedError) as error:
            first_line = str(error).partition("\n")[0] or type(error).__name__
            errors.append(f"{mode} mode: {first_line}")
    message = " ".join(errors)
    if not jacobians:
        raise ValueError(f"JAX cannot differentiate func. {message}")
    return jacobians, message


def _entry_name(root: str, tree: PyTree, entry: int) -> str:
    """Returns a name such as `x['qpos'][3]` for an entry of the flattened pytree."""
    for path, leaf in jax.tree.leaves_with_path(tree):
        if entry < np.size(leaf):
            index = [int(i) for i in np.unravel_index(entry, np.shape(leaf))]
            return f"{root}{jax.tree_util.keystr(path)}{index or ''}"
        entry -= np.size(leaf)
    raise IndexError(entry)
