"""The five types of frame, and the fields of a model that describe each."""

from typing import NamedTuple

import mujoco
import numpy as np

from mjxutils._src.model.names import describe, resolve, resolve_distinct
from mjxutils._src.model.tree import dof_mask
from mjxutils._src.validation import check_choice, check_not_negative, is_concrete
from mjxutils.types import Elements, FrameType, Model, TaskPart, Values


class FrameFields(NamedTuple):
    """Where a model describes one type of frame.

    Attributes:
        kind: The kind of element whose names and ids the frames have.
        bodyid: The field with each frame's body, or None if the frame's id is the body's.
        offset: The fields with the position and quaternion on that body, or None for no offset.
    """

    kind: str
    bodyid: str | None = None
    offset: tuple[str, str] | None = None


_FIELDS = {
    "body": FrameFields("body"),
    "geom": FrameFields("geom", "geom_bodyid", ("geom_pos", "geom_quat")),
    "site": FrameFields("site", "site_bodyid", ("site_pos", "site_quat")),
    "inertial": FrameFields("body", None, ("body_ipos", "body_iquat")),
    "camera": FrameFields("camera", "cam_bodyid", ("cam_pos", "cam_quat")),
}

# The rows of a Jacobian that has `jacp` stacked on `jacr`.
_TASK_ROWS = {"both": slice(0, 6), "linear": slice(0, 3), "angular": slice(3, 6)}


def frame_fields(frame_type: FrameType) -> FrameFields:
    """Checks a frame type, and returns the fields that describe it."""
    check_choice("frame_type", frame_type, _FIELDS)
    return _FIELDS[frame_type]


def frame_bodies(m: Model, frame_type: FrameType) -> np.ndarray:
    """Returns the id of the body that each frame of a type is attached to."""
    field = frame_fields(frame_type).bodyid
    return getattr(m, field) if field else np.arange(m.nbody)


def is_rigid(m: Model, frame_type: FrameType) -> np.ndarray:
    """Returns whether each frame of a type is fixed to its body. Only cameras may not be."""
    if frame_type == "camera":
        return m.cam_mode == int(mujoco.mjtCamLight.mjCAMLIGHT_FIXED)
    return np.ones(len(frame_bodies(m, frame_type)), bool)


def resolve_frames(m: Model, frame_name: Elements, frame_type: FrameType) -> np.ndarray:
    """Returns the ids of frames, and rejects cameras that are not fixed to their bodies."""
    ids = resolve(m, frame_fields(frame_type).kind, frame_name)
    tracking = ids[~is_rigid(m, frame_type)[ids]]
    if tracking.size:
        raise ValueError(
            f"{describe(m, 'camera', tracking[0])} tracks or targets a body, so it is no rigid "
            'frame: give it mode="fixed", or use a site'
        )
    return ids


def resolve_mocaps(m: Model, bodies: Elements) -> np.ndarray:
    """Returns the indices of mocap bodies in `mocap_pos`, and rejects other bodies."""
    ids = resolve_distinct(m, "body", bodies)
    not_mocap = ids[m.body_mocapid[ids] < 0]
    if not_mocap.size:
        body = describe(m, "body", not_mocap[0])
        raise ValueError(f'{body} is not a mocap body: declare it with mocap="true"')
    return m.body_mocapid[ids]


def is_undamped(damping: Values) -> bool:
    """Returns whether a damping is known to be zero."""
    return is_concrete(damping) and not np.any(np.asarray(damping))


def part_rows(part: TaskPart) -> slice:
    """Returns the rows of a `(6, nv)` Jacobian that make up `part`. The linear ones are first."""
    check_choice("part", part, _TASK_ROWS)
    return _TASK_ROWS[part]


def task_rows(
    m: Model, frame_name: Elements, frame_type: FrameType, part: TaskPart, damping: Values
) -> slice:
    """Returns the rows of a `(6, nv)` Jacobian that make up `part` of an operational-space task.

    Without damping, it rejects a frame that has fewer degrees of freedom than the task has rows.
    """
    rows = part_rows(part)
    check_not_negative(damping=damping)
    row_count = rows.stop - rows.start
    ids = resolve_frames(m, frame_name, frame_type).ravel()
    bodies = frame_bodies(m, frame_type)[ids]
    dof_counts = dof_mask(m)[bodies].sum(axis=1)
    if is_undamped(damping) and (dof_counts < row_count).any():
        frame = describe(m, frame_fields(frame_type).kind, ids[dof_counts.argmin()])
        raise ValueError(
            f"{frame} has {dof_counts.min()} degrees of freedom for {row_count} directions, so its "
            "inertia is infinite: choose a part, or give damping"
        )
    return rows
