"""Argument checks, shared by the JAX functions and their reference implementations.

Each check raises while tracing, with the cause and, where there is one, the fix. Shapes are always
checked. Values are checked only if they are concrete, since a traced value cannot be read.
"""

from collections.abc import Callable, Collection, Mapping
from typing import TypeAlias, get_args

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from jax.typing import ArrayLike, DTypeLike
from mujoco import mjx

from mjxutils.types import (
    SUPPORTED_SOLVERS,
    Index,
    Model,
    NormType,
    PyTree,
    Spline,
    Values,
)

Shape: TypeAlias = tuple[int, ...]

# Masks over the kinematic tree grow as the square of the number of bodies.
MAX_BODIES = 5000
MAX_DEPTH = 1000
# MuJoCo's parser rejects elements that are nested 500 deep.
MAX_DEPTH_IN_XML = 450
# float32 cannot tell many more knots apart.
MAX_KNOTS = 10_000_000

_USE_VMAP = "; for a batch, use jax.vmap"


def is_concrete(*values: PyTree) -> bool:
    """Returns whether the values can be read now, because none of them is traced."""
    return not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))


# Models.


def check_model(m: object) -> None:
    """Checks that `m` is an `mjx.Model` or an `MjModel` of a size that we support."""
    if not isinstance(m, mjx.Model | mujoco.MjModel):
        raise TypeError(f"m must be an mjx.Model or a mujoco.MjModel, not {type(m).__name__}")
    check_size(m)


def check_size(m: Model, *, as_xml: bool = False) -> None:
    """Checks the number of bodies and the tree's depth, whose limit is lower for writing MJCF."""
    if m.nbody > MAX_BODIES:
        raise ValueError(f"the model has {m.nbody} bodies, and the limit is {MAX_BODIES}")
    max_depth = MAX_DEPTH_IN_XML if as_xml else MAX_DEPTH
    if m.nbody <= max_depth:
        return
    depths = [0]
    for parent in m.body_parentid[1:].tolist():
        depths.append(depths[parent] + 1)
    if max(depths) > max_depth:
        where = " in MJCF" if as_xml else ""
        raise ValueError(
            f"the tree is {max(depths)} bodies deep, and the limit is {max_depth}{where}"
        )


# Types and values.


def check_real(name: str, values: PyTree) -> None:
    """Rejects complex numbers, strings and objects.

    Left to itself, JAX would drop an imaginary part, and take a string for the name of a dtype.
    """
    for leaf in jax.tree.leaves(values):
        if isinstance(leaf, str | bytes):
            raise TypeError(f"{name} must be real numbers, not {leaf!r}")
        dtype = getattr(leaf, "dtype", None)
        # NumPy's codes for complex numbers, text, bytes and objects.
        if getattr(dtype, "kind", None) in ("c", "U", "S", "O"):
            raise TypeError(f"{name} must be real numbers, not {dtype}")
        if isinstance(leaf, complex):
            raise TypeError(f"{name} must be real numbers, not complex")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Checks that an option is one of the allowed strings."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_step_options(solver: object, precontact: object = None) -> None:
    """Checks the choice of solver, and the form of `precontact`."""
    check_choice("solver", solver, SUPPORTED_SOLVERS)
    if precontact is None:
        return
    if not isinstance(precontact, Mapping) or not all(
        isinstance(x, tuple) and len(x) == 2 for x in precontact
    ):
        raise TypeError(
            'precontact must map pairs of geoms to distances, such as {("finger", "puck"): 0.2}, '
            f"not {precontact!r}"
        )
    for pair, distance in precontact.items():
        name = f"the distance of {pair} in precontact"
        check_real(name, distance)
        check_shape(name, np.shape(distance), ())
        check_values(name, distance, "positive and finite", lambda x: (x > 0) & np.isfinite(x))


def check_count(name: str, count: object, least: int = 0) -> None:
    """Checks an integer that decides a shape or a loop's length, and so cannot be traced."""
    if not is_concrete(count):
        raise TypeError(f"{name} cannot be traced: close over it, or make it a static argument")
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < least:
        raise ValueError(f"{name} must be an integer from {least} up, not {count!r}")


def check_values(
    name: str, values: Values, rule: str, holds: Callable[[np.ndarray], np.ndarray]
) -> None:
    """Reports the first value for which `holds` is false. `rule` completes "name must be ..."."""
    check_real(name, values)
    if not is_concrete(values):
        return
    array = np.asarray(values, float)
    invalid = array[~holds(array)]
    if invalid.size:
        raise ValueError(f"{name} must be {rule}, not {invalid[0]:g}")


def check_positive(**named: Values) -> None:
    """Checks that every entry of each keyword argument is above zero."""
    for name, values in named.items():
        check_values(name, values, "positive", lambda x: x > 0)


def check_not_negative(**named: Values) -> None:
    """Checks that every entry of each keyword argument is zero or more."""
    for name, values in named.items():
        check_values(name, values, "zero or more", lambda x: x >= 0)


def check_fraction(**named: Values) -> None:
    """Checks that every entry of each keyword argument is in [0, 1]."""
    for name, values in named.items():
        check_values(name, values, "from 0 to 1", lambda x: (x >= 0) & (x <= 1))


# Shapes.


def check_shape(name: str, shape: Shape, expected: Shape) -> None:
    """Checks a shape, and suggests `vmap` if all that is wrong is extra leading axes."""
    if shape == expected:
        return
    extra_axes = len(shape) - len(expected)
    is_batch = extra_axes > 0 and shape[extra_axes:] == expected
    fix = _USE_VMAP if is_batch else ""
    raise ValueError(f"{name} has shape {shape}, expected {expected}{fix}")


def check_one_axis(**named: Values) -> None:
    """Checks that each keyword argument has shape `(n,)`."""
    for name, values in named.items():
        if np.ndim(values) != 1:
            raise ValueError(f"{name} has shape {np.shape(values)}, expected (n,)")


def check_points(name: str, shape: Shape, width: int) -> None:
    """Checks for shape `(n, width)`."""
    if len(shape) != 2 or shape[1] != width:
        fix = _USE_VMAP if len(shape) > 2 else ""
        raise ValueError(f"{name} has shape {shape}, expected (n, {width}){fix}")


def check_matrix(name: str, shape: Shape) -> None:
    """Checks for exactly two axes."""
    if len(shape) != 2:
        fix = _USE_VMAP if len(shape) > 2 else ""
        raise ValueError(f"{name} has shape {shape}, expected two axes{fix}")


def check_square(name: str, shape: Shape) -> None:
    """Checks for shape `(n, n)`."""
    check_matrix(name, shape)
    check_shape(name, shape, (shape[0], shape[0]))


def check_entries(what: str, shape: Shape, count: int, allow_scalar: bool = True) -> None:
    """Checks a value that is written to `count` entries, all of which a scalar may fill."""
    if shape or not allow_scalar:
        check_shape(f"the value for {what}", shape, (count,))


# Kinematics.


def check_pairing(name: str, shape: Shape, other_name: str, other_shape: Shape) -> Shape:
    """Checks that two selections have one length, or that one is a single element.

    Returns the shape of the pairs: `()` or `(n,)`.
    """
    if len(shape) > 1:
        raise ValueError(f"{name} have the leading axes {shape}, and may have one; use jax.vmap")
    if shape and other_shape and shape != other_shape:
        raise ValueError(
            f"{name} of shape {shape} do not pair with {other_name} of shape {other_shape}"
        )
    return shape or other_shape


def check_destinations(mocaps: Shape, frames: Shape) -> None:
    """Checks that each mocap body is sent to exactly one frame."""
    if check_pairing("mocap bodies", mocaps, "frames", frames) != mocaps:
        raise ValueError(f"one mocap body cannot go to a sequence of {frames[0]} frames")


def check_duration(dt: Values) -> None:
    """Checks the concrete timestep of `differentiate_pos`."""
    if dt == 0:
        raise ValueError("dt is zero, so no velocity leads from qpos1 to qpos2")


# Splines.


def check_knots(name: str, knots: Values, dtype: DTypeLike = float) -> None:
    """Checks that knots are finite and sorted, and that rounding to `dtype` merges none."""
    shape = np.shape(knots)
    if len(shape) != 1:
        fix = _USE_VMAP if shape else ""
        raise ValueError(f"{name} has shape {shape}, expected (n,){fix}")
    (count,) = shape
    if count == 0:
        raise ValueError(f"{name} has no knots")
    if count > MAX_KNOTS:
        raise ValueError(f"{name} has {count} knots, and the limit is {MAX_KNOTS}")
    if not is_concrete(knots):
        return

    check_values(name, knots, "finite", np.isfinite)
    exact = np.asarray(knots, float)
    gaps = np.diff(exact)
    unsorted = np.flatnonzero(gaps < 0)
    if unsorted.size:
        i = unsorted[0]
        raise ValueError(
            f"{name} must be sorted, but {exact[i + 1]} at index {i + 1} follows {exact[i]}"
        )
    rounded_gaps = np.diff(exact.astype(dtype))
    merged = np.flatnonzero((gaps > 0) & (rounded_gaps == 0))
    if merged.size:
        i = merged[0]
        raise ValueError(
            f"{name} has knots {exact[i]} and {exact[i + 1]}, which {np.dtype(dtype)} cannot tell "
            "apart: subtract the first knot, or compute in float64"
        )


def check_rows(name: str, shape: Shape, count: int) -> None:
    """Checks that a spline's values have a row for each of `count` knots."""
    if shape[:1] != (count,):
        raise ValueError(f"{name} has shape {shape}, expected ({count}, ...): a row for each knot")


def check_b_spline(xs: Values, shape: Shape, degree: int, derivative: int, at_rest: int) -> int:
    """Checks a B-spline whose control points have `shape`, and returns its number of knots."""
    check_count("degree", degree)
    check_count("derivative", derivative)
    check_count("at_rest", at_rest)
    if at_rest and at_rest >= degree:
        raise ValueError(f"at_rest is {at_rest}, so the degree must be {at_rest + 1} or more")
    least = max(degree + 1 - 2 * at_rest, 1)
    if not shape or shape[0] < least:
        raise ValueError(
            f"ys has shape {shape}, and this spline needs {least} control points or more"
        )
    count = shape[0] + 2 * at_rest - degree + 1
    given = len(jax.tree.leaves(xs)) if isinstance(xs, list | tuple) else np.size(xs)
    if given not in (2, count):
        raise ValueError(f"xs has {given} knots: give [start, end], or {count} for these ys")
    if is_concrete(xs):
        check_knots("xs", xs)
        check_values("the steps between the knots xs", np.diff(xs), "positive", lambda x: x > 0)
    return count


def check_qpos_spline(
    shape: Shape, expected: tuple[int, int], method: object, derivative: object
) -> None:
    """Checks the arguments of `interpolate_qpos`."""
    check_shape("qposes", shape, expected)
    check_choice("method", method, get_args(Spline))
    if not is_concrete(derivative) or derivative not in (0, 1, 2):
        raise ValueError(
            f"derivative must be 0 for qpos, 1 for qvel or 2 for qacc, not {derivative!r}"
        )


# Blocks and band matrices.


def check_block(matrix: Shape, block: Shape, row: Index, col: Index) -> None:
    """Checks that a block fits in a matrix at `[row, col]`. A traced index is taken as zero."""
    check_matrix("matrix", matrix)
    check_matrix("block", block)
    for axis, name, index in ((0, "row", row), (1, "column", col)):
        if np.ndim(index) or not np.issubdtype(jnp.result_type(index), np.integer):
            raise TypeError(f"a block's {name} must be one integer, not {index!r}")
        start = index if is_concrete(index) else 0
        if not 0 <= start <= matrix[axis] - block[axis]:
            raise ValueError(f"a block of shape {block} at {name} {start} does not fit in {matrix}")


def check_band_block(band: Shape, block: Shape, row_skip: object) -> None:
    """Checks the arguments of `set_block_in_band`."""
    check_matrix("band", band)
    check_square("block", block)
    check_count("row_skip", row_skip)
    if block[0] > band[1]:
        raise ValueError(f"a block of shape {block} is wider than the band, of shape {band}")


# Cost norms.

# The parameters of each norm, and the check of each. None allows any value.
_NORM_PARAMETERS: dict[NormType, dict[str, Callable[..., None] | None]] = {
    NormType.NULL: {},
    NormType.QUADRATIC: {},
    NormType.L22: {"p": check_not_negative, "q": check_positive},
    NormType.L2: {"p": check_not_negative},
    NormType.COSH: {"p": check_positive},
    NormType.POWER_LOSS: {"p": check_positive},
    NormType.SMOOTH_ABS_LOSS: {"p": check_not_negative},
    NormType.SMOOTH_ABS2_LOSS: {"p": check_not_negative, "q": check_positive},
    NormType.RECTIFY_LOSS: {"p": None},
}


def check_norm(norm_type: NormType | int, p: Values | None, q: Values | None) -> NormType:
    """Checks that a norm is given its own parameters and no others, and returns it as an enum."""
    if not is_concrete(norm_type):
        raise TypeError("norm_type cannot be traced: close over it, or make it a static argument")
    if norm_type not in list(NormType):
        names = ", ".join(each.name for each in NormType)
        raise ValueError(f"norm_type must be a NormType, one of {names}, not {norm_type!r}")
    norm_type = NormType(int(norm_type))
    checks = _NORM_PARAMETERS[norm_type]
    given = {name: value for name, value in (("p", p), ("q", q)) if value is not None}
    if given.keys() != checks.keys():
        expected = " and ".join(checks) or "no parameter"
        found = " and ".join(given) or "no parameter"
        raise ValueError(f"{norm_type.name} takes {expected}, but was given {found}")
    for name, value in given.items():
        check = checks[name]
        if check is not None:
            check(**{name: value})
    return norm_type


# Finite differences and rollouts.


def check_scalar(value: PyTree) -> ArrayLike:
    """Returns the one number in the result of a function whose gradient is wanted."""
    leaves = jax.tree.leaves(value)
    if len(leaves) != 1 or np.ndim(leaves[0]):
        raise ValueError(
            f"func must return one number, not shapes {jax.tree.map(np.shape, value)}: "
            "use finite_difference_jacobian"
        )
    return leaves[0]


def check_controls(controls: PyTree, width: int | None) -> int:
    """Checks a rollout's controls and returns the number of control steps.

    They are `(steps, width)`. If `width` is None, they are a policy's inputs: any pytree whose
    leaves share a leading axis.
    """
    shapes = [np.shape(leaf) for leaf in jax.tree.leaves(controls)]
    if width is not None and shapes[0][1:] != (width,):
        fix = _USE_VMAP if len(shapes[0]) > 2 else ""
        raise ValueError(f"controls has shape {shapes[0]}, expected (steps, {width}){fix}")
    lengths = {shape[0] if shape else 0 for shape in shapes}
    if len(lengths) != 1 or 0 in lengths:
        raise ValueError(
            f"controls must be arrays with one row for each step, and at least one, not of shapes "
            f"{shapes}. For a policy that needs no input, pass jnp.arange(steps)"
        )
    return lengths.pop()


# Inertial parameters.


def check_physical(parameters: Values) -> None:
    """Checks that concrete inertial parameters are those of real bodies, up to rounding."""
    check_real("parameters", parameters)
    if not is_concrete(parameters) or np.shape(parameters)[-1:] != (10,):
        return
    check_values("parameters", parameters, "finite", np.isfinite)
    for row in np.reshape(np.asarray(parameters, float), (-1, 10)):
        mass = row[0]
        first_moment = row[1:4]
        inertia = row[[[4, 5, 7], [5, 6, 8], [7, 8, 9]]]
        # The second moment of mass, `∫ r rᵀ dm`, about the origin and then the center of mass.
        second_moment = np.trace(inertia) / 2 * np.eye(3) - inertia
        second_moment -= np.outer(first_moment, first_moment) / (mass or 1)
        if mass < 0 or np.linalg.eigvalsh(second_moment)[0] < -1e-5 * abs(np.trace(inertia)):
            raise ValueError(
                f"no real body has the inertial parameters {row.tolist()}: the mass cannot be "
                "negative, and the principal moments must satisfy the triangle inequality. Fit "
                "log-Cholesky coordinates instead"
            )
