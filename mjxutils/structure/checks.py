"""Refusals of bad arguments, shared by the JAX functions and their twins."""

from collections.abc import Collection
from typing import Any

import mujoco
from mujoco import mjx


def check_model(m: Any) -> None:
    if not isinstance(m, mjx.Model | mujoco.MjModel):
        raise TypeError(f"m must be an mjx.Model or a mujoco.MjModel, not {type(m).__name__}")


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
