"""The types that the JAX functions and their NumPy twins share."""

from collections.abc import Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar, get_args

import jax
import mujoco
import numpy as np
from mujoco import mjx

Model: TypeAlias = mjx.Model | mujoco.MjModel

Values: TypeAlias = jax.typing.ArrayLike | Sequence[Any]
"""Anything that makes an array, nested lists included."""

Element: TypeAlias = str | int | np.integer | jax.Array
"""One element of a model, by name or by id."""

Elements: TypeAlias = Element | Sequence[Element] | np.ndarray
"""One element or several."""

FrameType: TypeAlias = Literal["body", "geom", "site", "inertial", "camera"]
SUPPORTED_FRAMES: tuple[FrameType, ...] = get_args(FrameType)

Ref: TypeAlias = Literal["local_world_aligned", "local", "world"]
SUPPORTED_REFS: tuple[Ref, ...] = get_args(Ref)

ArrayT = TypeVar("ArrayT", jax.Array, np.ndarray)


class Pose(NamedTuple, Generic[ArrayT]):
    """A position `(..., 3)` and a unit quaternion `(..., 4)`, scalar first."""

    pos: ArrayT
    quat: ArrayT


class Velocity(NamedTuple, Generic[ArrayT]):
    """Linear (m/s) and angular (rad/s) velocity, each `(..., 3)`."""

    linear: ArrayT
    angular: ArrayT


class Acceleration(NamedTuple, Generic[ArrayT]):
    """Linear (m/s²) and angular (rad/s²) acceleration, each `(..., 3)`."""

    linear: ArrayT
    angular: ArrayT


class Jacobian(NamedTuple, Generic[ArrayT]):
    """The maps from `qvel` to linear and to angular velocity, each `(..., 3, nv)`."""

    jacp: ArrayT
    jacr: ArrayT


class AxisAngle(NamedTuple, Generic[ArrayT]):
    """A unit axis `(..., 3)` and an angle `(...)` in radians."""

    axis: ArrayT
    angle: ArrayT


class JointIndices(NamedTuple):
    """Where joints are stored: `qpos` indexes `d.qpos`, `dof` indexes `d.qvel` and its like."""

    qpos: np.ndarray
    dof: np.ndarray
