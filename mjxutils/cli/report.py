"""What the commands print: errors between results, tables, progress and the hardware."""

import importlib.metadata
import os
import platform
import sys
import warnings
from collections.abc import Sequence

import chex
import jax
import numpy as np
from numpy.typing import ArrayLike

TOLERANCES = {"float32": 1e-4, "float64": 1e-9}


def precision() -> str:
    """The name of JAX's default floating type."""
    return jax.dtypes.canonicalize_dtype(float).name


def relative_error(actual: chex.ArrayTree, expected: chex.ArrayTree) -> float:
    """The worst error of two pytrees' arrays, each relative to its largest entry or to 1.

    It is infinite if the shapes differ or an entry is not a number.
    """
    worst = 0.0
    for got, want in zip(_float_leaves(actual), _float_leaves(expected), strict=True):
        if not _comparable(got, want):
            return np.inf
        worst = max(worst, np.abs(got - want).max(initial=0) / np.abs(want).max(initial=1))
    return float(worst)


def diagonal_error(actual: ArrayLike, expected: ArrayLike) -> float:
    """The worst error of inertia matrices `(..., n, n)`, each entry relative to its diagonal.

    Entry `(i, j)` is divided by `sqrt(M[i, i] M[j, j])`, which bounds it. A fingertip's inertia is
    then held to as many digits as the wrist's. Where that scale is zero, the error is absolute.
    It is infinite if the shapes differ or an entry is not a number.
    """
    got = np.asarray(actual, float)
    want = np.asarray(expected, float)
    if not _comparable(got, want):
        return np.inf
    root = np.sqrt(np.abs(np.diagonal(want, axis1=-2, axis2=-1)))
    scale = root[..., :, None] * root[..., None, :]
    return float((np.abs(got - want) / np.where(scale > 0, scale, 1)).max(initial=0))


def _float_leaves(tree: chex.ArrayTree) -> list[np.ndarray]:
    return [np.asarray(leaf, float) for leaf in jax.tree.leaves(tree)]


def _comparable(got: np.ndarray, want: np.ndarray) -> bool:
    return got.shape == want.shape and bool(np.isfinite(got - want).all())


def one_line(text: object) -> str:
    """Text that may come from a user's file, with no line breaks or terminal controls."""
    words = " ".join(str(text).split())
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in words)


def hide_mjx_deprecations() -> None:
    """NumPy warns about MJX's own code, which would read as a problem with the user's model."""
    warnings.filterwarnings("ignore", category=FutureWarning, module=r"mujoco\.mjx")


def progress(text: object) -> None:
    """Says what is going on, on standard error, so that standard output holds results alone."""
    print(one_line(text), file=sys.stderr, flush=True)


def table(rows: Sequence[Sequence[str]]) -> str:
    """Aligns the first column to the left and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for label, *cells in rows
    )


def environment() -> dict[str, str | int | None]:
    """The versions and hardware that a measurement depends on."""
    packages = ("mjxutils", "jax", "mujoco", "mujoco-mjx")
    return {
        "device": jax.devices()[0].device_kind,
        "devices": jax.device_count(),
        "cpu_cores": os.cpu_count(),
        "python": platform.python_version(),
        **{package: importlib.metadata.version(package) for package in packages},
    }
