"""What the commands print: errors between results, tables, progress and the machine."""

import importlib.metadata
import os
import platform
import sys
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

TOLERANCES = {"float32": 1e-4, "float64": 1e-9}


def precision() -> str:
    """The name of JAX's default floating type."""
    return jax.dtypes.canonicalize_dtype(float).name


def relative_error(actual: Any, expected: Any) -> float:
    """The worst error of two pytrees' arrays, each relative to its largest entry or to 1.

    It is infinite if the shapes differ or an entry is not a number.
    """
    worst = 0.0
    for got, want in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        got, want = np.asarray(got, float), np.asarray(want, float)
        if got.shape != want.shape or not np.isfinite(got - want).all():
            return np.inf
        worst = max(worst, np.abs(got - want).max(initial=0) / np.abs(want).max(initial=1))
    return float(worst)


def one_line(text: object) -> str:
    """Text that may come from a user's file, with no line breaks or terminal controls."""
    words = " ".join(str(text).split())
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in words)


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


def environment() -> dict[str, Any]:
    """The versions and hardware that a measurement depends on."""
    packages = ("mjxutils", "jax", "mujoco", "mujoco-mjx")
    return {
        "device": jax.devices()[0].device_kind,
        "devices": jax.device_count(),
        "cpu_cores": os.cpu_count(),
        "python": platform.python_version(),
        **{package: importlib.metadata.version(package) for package in packages},
    }
