"""Finds the frames that a caller names, and places them on their bodies."""

from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math import vectors
from mjxutils._src.math.vectors import PoseTuple
from mjxutils._src.model.frames import frame_bodies, frame_fields, is_rigid, resolve_frames
from mjxutils._src.model.inputs import parameter
from mjxutils.types import Elements, FrameType, Model

T = TypeVar("T")


class Frames(NamedTuple):
    """One frame or several. The ids and bodies are NumPy arrays unless they are traced."""

    frame_type: FrameType
    ids: jax.Array | np.ndarray
    bodies: jax.Array | np.ndarray
    is_valid: jax.Array | None = None  # for traced ids, which cannot be checked while tracing

    def lookup(self, table: np.ndarray) -> jax.Array | np.ndarray:
        """The rows of a static table by body that belong to these frames."""
        return table[self.bodies] if self.is_valid is None else jnp.asarray(table)[self.bodies]

    def nan_if_invalid(self, result: T) -> T:
        """Puts NaN in the results of traced ids that name no frame."""
        is_valid = self.is_valid
        if is_valid is None:
            return result
        return jax.tree.map(lambda x: jnp.where(is_valid, x.T, jnp.nan).T, result)


def concrete_frames(m: Model, frame_name: Elements, frame_type: FrameType) -> Frames:
    """Resolves names or ids that are known while tracing."""
    ids = resolve_frames(m, frame_name, frame_type)
    return Frames(frame_type, ids, np.asarray(frame_bodies(m, frame_type)[ids]))


def concrete_or_traced_frames(m: Model, frame_name: Elements, frame_type: FrameType) -> Frames:
    """Like `concrete_frames`, and also accepts traced ids."""
    if not isinstance(frame_name, jax.core.Tracer):
        return concrete_frames(m, frame_name, frame_type)
    if not jnp.issubdtype(frame_name.dtype, jnp.integer) or frame_name.ndim > 1:
        raise TypeError(f"traced ids must be an integer or a row of them, not {frame_name.aval}")
    bodies = frame_bodies(m, frame_type)
    if not bodies.size:
        raise ValueError(f"the model has no {frame_type}")
    ids = jnp.clip(frame_name, 0, bodies.size - 1)
    is_valid = (ids == frame_name) & jnp.asarray(is_rigid(m, frame_type))[ids]
    return Frames(frame_type, ids, jnp.asarray(bodies)[ids], is_valid)


def place_on_bodies(m: Model, frames: Frames, bodies: PoseTuple) -> PoseTuple:
    """The frames' poses, given those of their bodies."""
    fields = frame_fields(frames.frame_type).offset
    if fields is None:
        return bodies
    tables = [parameter(m, field, bodies.pos[0].dtype) for field in fields]
    if frames.is_valid is not None:
        tables = [jnp.asarray(table) for table in tables]
    pos, quat = (vectors.split(table[frames.ids]) for table in tables)
    return vectors.compose(bodies, PoseTuple(pos, vectors.normalize(quat)))
