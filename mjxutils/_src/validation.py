"""Refusals of bad arguments, shared by the JAX functions and their twins."""

from collections.abc import Callable, Collection
from typing import Any, get_args

import jax
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils.types import NormType, Spline

# Masks over the tree grow as the square of the bodies, and float32 cannot tell more knots apart.
MAX_BODIES, MAX_LEVELS, MAX_KNOTS = 5000, 1000, 10_000_000
MAX_LEVELS_IN_XML = 450  # MuJoCo's parser refuses elements that are 500 deep


def is_concrete(*values: Any) -> bool:
    """Whether the values can be looked at now, rather than being traced."""
    return not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))


def check_model(m: Any) -> None:
    if not isinstance(m, mjx.Model | mujoco.MjModel):
        raise TypeError(f"m must be an mjx.Model or a mujoco.MjModel, not {type(m).__name__}")
    check_size(m)


def check_size(m: Any, *, as_xml: bool = False) -> None:
    if m.nbody > MAX_BODIES:
        raise ValueError(f"the model has {m.nbody} bodies, and the limit is {MAX_BODIES}")
    most, where = (MAX_LEVELS_IN_XML, " in MJCF") if as_xml else (MAX_LEVELS, "")
    if m.nbody > most:
        levels = [0]
        for parent in m.body_parentid[1:].tolist():
            levels.append(levels[parent] + 1)
        if max(levels) > most:
            raise ValueError(
                f"the tree is {max(levels)} bodies deep, and the limit is {most}{where}"
            )


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_shape(name: str, shape: tuple[int, ...], expected: tuple[int, ...]) -> None:
    if shape == expected:
        return
    batched = len(shape) > len(expected) and shape[len(shape) - len(expected) :] == expected
    mend = "; for a batch, use jax.vmap" if batched else ""
    raise ValueError(f"{name} has shape {shape}, expected {expected}{mend}")


def check_pairing(
    name: str, shape: tuple[int, ...], other_name: str, other_shape: tuple[int, ...]
) -> tuple[int, ...]:
    """Checks that two selections are alike or that one is single; returns the result's shape."""
    if len(shape) > 1:
        raise ValueError(f"{name} have the leading axes {shape}, and may have one; use jax.vmap")
    if shape and other_shape and shape != other_shape:
        raise ValueError(
            f"{name} of shape {shape} do not pair with {other_name} of shape {other_shape}"
        )
    return shape or other_shape


def check_destinations(mocaps: tuple[int, ...], frames: tuple[int, ...]) -> None:
    if check_pairing("mocap bodies", mocaps, "frames", frames) != mocaps:
        raise ValueError(f"one mocap body cannot go to a sequence of {frames[0]} frames")


def check_duration(dt: Any) -> None:
    if dt == 0:
        raise ValueError("dt is zero, so no velocity leads from qpos1 to qpos2")


def check_entries(what: str, shape: tuple[int, ...], count: int, fills: bool = True) -> None:
    """Checks a value for `count` entries; if it `fills`, one number may stand for them all."""
    if shape or not fills:
        check_shape(f"the value for {what}", shape, (count,))


def check_count(name: str, count: Any, least: int = 0) -> None:
    """Checks an integer that decides a shape or a program, and so cannot be traced."""
    if not is_concrete(count):
        raise TypeError(f"{name} cannot be traced: close over it, or make it a static argument")
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < least:
        raise ValueError(f"{name} must be an integer from {least} up, not {count!r}")


def check_values(name: str, values: Any, rule: str, holds: Callable[[np.ndarray], Any]) -> None:
    """Names the first value that breaks a rule. Traced values pass, as nobody can see them."""
    check_real(name, values)
    if is_concrete(values):
        array = np.asarray(values, float)
        if (broken := array[~holds(array)]).size:
            raise ValueError(f"{name} must be {rule}, not {broken[0]:g}")


def check_positive(**named: Any) -> None:
    for name, values in named.items():
        check_values(name, values, "positive", lambda x: x > 0)


def check_not_negative(**named: Any) -> None:
    for name, values in named.items():
        check_values(name, values, "zero or more", lambda x: x >= 0)


def check_fraction(**named: Any) -> None:
    for name, values in named.items():
        check_values(name, values, "from 0 to 1", lambda x: (x >= 0) & (x <= 1))


def check_knots(name: str, knots: Any, dtype: Any = float) -> None:
    """Checks knots as the caller gave them, for use in the precision `dtype`."""
    if np.ndim(knots) != 1:
        raise ValueError(
            f"{name} has shape {np.shape(knots)}, expected (n,); for a batch, use jax.vmap"
        )
    if not len(knots):
        raise ValueError(f"{name} has no knots")
    if len(knots) > MAX_KNOTS:
        raise ValueError(f"{name} has {len(knots)} knots, and the limit is {MAX_KNOTS}")
    if not is_concrete(knots):
        return
    check_values(name, knots, "finite", np.isfinite)
    exact = np.asarray(knots, float)
    gaps = np.diff(exact)
    if (falls := np.flatnonzero(gaps < 0)).size:
        i = falls[0]
        raise ValueError(
            f"{name} must be sorted, but {exact[i + 1]} at index {i + 1} follows {exact[i]}"
        )
    if (merged := np.flatnonzero((gaps > 0) & (np.diff(exact.astype(dtype)) == 0))).size:
        i = merged[0]
        raise ValueError(
            f"{name} has knots {exact[i]} and {exact[i + 1]}, which {np.dtype(dtype)} cannot tell "
            "apart: subtract the first knot, or compute in float64"
        )


def check_rows(name: str, shape: tuple[int, ...], count: int) -> None:
    if shape[:1] != (count,):
        raise ValueError(f"{name} has shape {shape}, expected ({count}, ...): a row for each knot")


def check_qpos_spline(
    shape: tuple[int, ...], expected: tuple[int, int], method: Any, derivative: Any
) -> None:
    """Checks the arguments of `interpolate_qpos`."""
    check_shape("qposes", shape, expected)
    check_choice("method", method, get_args(Spline))
    if not is_concrete(derivative) or derivative not in (0, 1, 2):
        raise ValueError(
            f"derivative must be 0 for qpos, 1 for qvel or 2 for qacc, not {derivative!r}"
        )


def check_scalar(value: Any) -> Any:
    """Passes on the result of a function whose gradient is wanted."""
    leaves = jax.tree.leaves(value)
    if len(leaves) != 1 or np.ndim(leaves[0]):
        raise ValueError(
            f"func must return one number, not shapes {jax.tree.map(np.shape, value)}: "
            "use finite_difference_jacobian"
        )
    return leaves[0]


def check_points(name: str, shape: tuple[int, ...], width: int) -> None:
    if len(shape) != 2 or shape[1] != width:
        mend = "; for a batch, use jax.vmap" if len(shape) > 2 else ""
        raise ValueError(f"{name} has shape {shape}, expected (n, {width}){mend}")


def check_matrix(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        mend = "; for a batch, use jax.vmap" if len(shape) > 2 else ""
        raise ValueError(f"{name} has shape {shape}, expected two axes{mend}")


def check_square(name: str, shape: tuple[int, ...]) -> None:
    check_matrix(name, shape)
    check_shape(name, shape, (shape[0], shape[0]))


def check_block(matrix: tuple[int, ...], block: tuple[int, ...], row: Any, col: Any) -> None:
    """Checks that a block fits in a matrix, as far as its place is known."""
    check_matrix("matrix", matrix)
    check_matrix("block", block)
    for axis, (name, start) in enumerate((("row", row), ("column", col))):
        if np.ndim(start) or not np.issubdtype(jax.numpy.result_type(start), np.integer):
            raise TypeError(f"a block's {name} must be one integer, not {start!r}")
        first = start if is_concrete(start) else 0
        if not 0 <= first <= matrix[axis] - block[axis]:
            raise ValueError(f"a block of shape {block} at {name} {first} does not fit in {matrix}")


def check_band_block(band: tuple[int, ...], block: tuple[int, ...], row_skip: Any) -> None:
    check_matrix("band", band)
    check_square("block", block)
    check_count("row_skip", row_skip)
    if block[0] > band[1]:
        raise ValueError(f"a block of shape {block} is wider than the band, of shape {band}")


_NORM_PARAMETERS: dict[NormType, dict[str, Callable[..., None]]] = {
    NormType.NULL: {},
    NormType.QUADRATIC: {},
    NormType.L22: {"p": check_not_negative, "q": check_positive},
    NormType.L2: {"p": check_not_negative},
    NormType.COSH: {"p": check_positive},
    NormType.POWER_LOSS: {"p": check_positive},
    NormType.SMOOTH_ABS_LOSS: {"p": check_not_negative},
    NormType.SMOOTH_ABS2_LOSS: {"p": check_not_negative, "q": check_positive},
    NormType.RECTIFY_LOSS: {"p": lambda p: None},
}


def check_norm(norm_type: Any, p: Any, q: Any) -> NormType:
    """Checks that a norm has its parameters and no others."""
    if not is_concrete(norm_type):
        raise TypeError("norm_type cannot be traced: close over it, or make it a static argument")
    if norm_type not in list(NormType):
        names = ", ".join(each.name for each in NormType)
        raise ValueError(f"norm_type must be a NormType, one of {names}, not {norm_type!r}")
    norm_type = NormType(int(norm_type))
    rules = _NORM_PARAMETERS[norm_type]
    given = {name: value for name, value in (("p", p), ("q", q)) if value is not None}
    if given.keys() != rules.keys():
        wanted, got = (" and ".join(names) or "no parameter" for names in (rules, given))
        raise ValueError(f"{norm_type.name} takes {wanted}, but was given {got}")
    for name, value in given.items():
        rules[name](**{name: value})
    return norm_type


def check_controls(controls: Any, width: int | None) -> int:
    """The number of rows: of `width` controls, or else of any pytree."""
    shapes = [np.shape(leaf) for leaf in jax.tree.leaves(controls)]
    if width is not None and shapes[0][1:] != (width,):
        mend = "; for a batch, use jax.vmap" if len(shapes[0]) > 2 else ""
        raise ValueError(f"controls has shape {shapes[0]}, expected (steps, {width}){mend}")
    lengths = {shape[0] if shape else 0 for shape in shapes}
    if len(lengths) != 1 or 0 in lengths:
        raise ValueError(
            f"controls must be arrays with one row for each step, and at least one, not of shapes "
            f"{shapes}. For a policy that needs no input, pass jnp.arange(steps)"
        )
    return lengths.pop()


def check_one_axis(**named: Any) -> None:
    for name, values in named.items():
        if np.ndim(values) != 1:
            raise ValueError(f"{name} has shape {np.shape(values)}, expected (n,)")


def check_ik_shapes(
    nq: int, frames: tuple[int, ...], given: list[Any], weights: Any
) -> tuple[tuple[int, ...], list[tuple[int, ...]]]:
    """The batch's shape, and that of `qpos`, `pos`, `quat` and `posture` in one problem."""
    if given[1] is None and given[2] is None:
        raise ValueError("there is no target: give pos, quat or both")
    for name, weight in zip(weights._fields, weights, strict=True):
        check_shape(f"{name}_weight", weight.shape or frames, frames)
    shapes, batches = [(nq,), (*frames, 3), (*frames, 4), (nq,)], {}
    for name, values, shape in zip(("qpos", "pos", "quat", "posture"), given, shapes, strict=True):
        if values is not None and values.shape[1:] == shape:
            batches[name] = len(values)
        elif values is not None:
            check_shape(name, values.shape, shape)
    if len(set(batches.values())) > 1 or 0 in batches.values():
        raise ValueError(f"the batches must have one size, from 1 up, and have {batches}")
    return tuple(set(batches.values())), shapes


def check_real(name: str, values: Any) -> None:
    """JAX would drop an imaginary part, and take a string for the name of a type."""
    for leaf in jax.tree.leaves(values):
        is_text = isinstance(leaf, str | bytes)
        if (
            is_text
            or isinstance(leaf, complex)
            or getattr(getattr(leaf, "dtype", 0), "kind", "f") in "cUSO"
        ):
            found = repr(leaf) if is_text else getattr(leaf, "dtype", "complex")
            raise TypeError(f"{name} must be real numbers, not {found}")
