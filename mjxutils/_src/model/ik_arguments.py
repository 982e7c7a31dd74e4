"""The arrays that inverse kinematics takes, and their checks, which its reference shares."""

from typing import Any, NamedTuple

import jax
import numpy as np

from mjxutils._src.model.ik_structure import Names, Structure
from mjxutils._src.validation import (
    Shape,
    check_not_negative,
    check_real,
    check_shape,
    check_values,
    is_concrete,
)
from mjxutils.types import Model


class Arrays(NamedTuple):
    """The arguments that may have a leading batch axis. Those that were not given are None."""

    qpos: Any
    pos: Any
    quat: Any
    direction: Any
    com: Any
    posture: Any


class Weights(NamedTuple):
    """The weights, and the other numbers that all problems of a batch share."""

    position: Any
    orientation: Any
    direction: Any
    com: Any
    axis: Any
    clearance: Any


def check_ik_arrays(
    m: Model, names: Names, structure: Structure, arrays: Arrays, weights: Weights
) -> tuple[Shape, list[Shape]]:
    """Returns the batch's shape, `()` or `(size,)`, and the shape of each array in one problem."""
    frames = structure.frames.shape
    has_frame_target = any(x is not None for x in (arrays.pos, arrays.quat, arrays.direction))
    if not has_frame_target and arrays.com is None:
        raise ValueError("there is no target: give pos, quat, direction or com")
    if has_frame_target and not structure.frames.size:
        raise ValueError("pos, quat and direction are the targets of frames: name those")
    if names.com_body is not None and arrays.com is None:
        raise ValueError("com_body has no effect without com")
    _check_weights(structure, weights)
    _check_directions(axis=weights.axis, direction=arrays.direction)

    shapes = Arrays((m.nq,), (*frames, 3), (*frames, 4), (*frames, 3), (3,), (m.nq,))
    batch_sizes = {}
    for name, values, shape in zip(Arrays._fields, arrays, shapes, strict=True):
        if values is None:
            continue
        given = _shape(name, values)
        if given[1:] == shape:
            batch_sizes[name] = given[0]
        else:
            check_shape(name, given, shape)
    distinct_sizes = set(batch_sizes.values())
    if len(distinct_sizes) > 1 or 0 in distinct_sizes:
        raise ValueError(f"the batches must have one size, from 1 up, and have {batch_sizes}")
    return tuple(distinct_sizes), list(shapes)


def _check_weights(structure: Structure, weights: Weights) -> None:
    frames = structure.frames.shape
    for name, values, shape in (
        ("position_weight", weights.position, frames),
        ("orientation_weight", weights.orientation, frames),
        ("direction_weight", weights.direction, frames),
        ("com_weight", weights.com, (3,)),
    ):
        if _shape(name, values):
            check_shape(name, _shape(name, values), shape)
        check_not_negative(**{name: values})
    if _shape("axis", weights.axis) != (3,):
        check_shape("axis", _shape("axis", weights.axis), (*frames, 3))

    clearance = weights.clearance
    if not structure.pairs.size and (not is_concrete(clearance) or np.any(clearance)):
        raise ValueError("clearance has no effect without avoid: give the pairs of geoms")
    if _shape("clearance", clearance):
        check_shape("clearance", _shape("clearance", clearance), structure.is_pair_kept.shape)
    check_values("clearance", clearance, "finite", np.isfinite)


def _check_directions(**named: Any) -> None:
    for name, values in named.items():
        if values is not None and is_concrete(values) and not np.any(values, axis=-1).all():
            raise ValueError(f"{name} is zero, so it points nowhere")


def _shape(name: str, values: Any) -> Shape:
    """The shape of an array, or of nested lists that may hold traced numbers."""
    check_real(name, values)
    return np.shape(jax.tree.map(lambda x: np.empty(np.shape(x), bool), values))
