"""The five types of frame, and where a model keeps each."""

from typing import Any, NamedTuple

import mujoco
import numpy as np

from mjxutils._src.model.names import describe, resolve, resolve_distinct
from mjxutils._src.model.tree import dof_mask
from mjxutils._src.validation import check_choice, check_not_negative, is_concrete
from mjxutils.types import Elements, FrameType, Model, TaskPart


class FrameFields(NamedTuple):
    """What names a type of frame, and the model's fields for its pose on its body."""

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


def frame_fields(frame_type: FrameType) -> FrameFields:
    check_choice("frame_type", frame_type, _FIELDS)
    return _FIELDS[frame_type]


def frame_bodies(m: Model, frame_type: FrameType) -> np.ndarray:
    """The body of each frame of a type."""
    field = frame_fields(frame_type).bodyid
    return getattr(m, field) if field else np.arange(m.nbody)


def is_rigid(m: Model, frame_type: FrameType) -> np.ndarray:
    """Whether each frame of a type is fixed to its body, as all but tracking cameras are."""
    if frame_type == "camera":
        return m.cam_mode == int(mujoco.mjtCamLight.mjCAMLIGHT_FIXED)
    return np.ones(len(frame_bodies(m, frame_type)), bool)


def resolve_frames(m: Model, frame_name: Elements, frame_type: FrameType) -> np.ndarray:
    """Returns the ids of frames that are fixed to their bodies, and refuses the others."""
    ids = resolve(m, frame_fields(frame_type).kind, frame_name)
    tracking = ids[~is_rigid(m, frame_type)[ids]]
    if tracking.size:
        raise ValueError(
            f"{describe(m, 'camera', tracking[0])} tracks or targets a body, so it is no rigid "
            'frame: give it mode="fixed", or use a site'
        )
    return ids


def resolve_mocaps(m: Model, bodies: Elements) -> np.ndarray:
    """Returns the rows of `mocap_pos` that belong to bodies."""
    ids = resolve_distinct(m, "body", bodies)
    ordinary = ids[m.body_mocapid[ids] < 0]
    if ordinary.size:
        body = describe(m, "body", ordinary[0])
        raise ValueError(f'{body} is not a mocap body: declare it with mocap="true"')
    return m.body_mocapid[ids]


def task_rows(
    m: Model, frame_name: Elements, frame_type: FrameType, part: TaskPart, damping: Any
) -> slice:
    """The rows of a stacked Jacobian that make up `part`, if enough joints move every frame."""
    rows = {"both": slice(0, 6), "linear": slice(0, 3), "angular": slice(3, 6)}
    check_choice("part", part, rows)
    check_not_negative(damping=damping)
    ids = resolve_frames(m, frame_name, frame_type).ravel()
    freedoms, needed = (
        dof_mask(m)[frame_bodies(m, frame_type)[ids]].sum(axis=1),
        3 + 3 * (part == "both"),
    )
    if is_concrete(damping) and not np.any(np.asarray(damping)) and (freedoms < needed).any():
        frame = describe(m, frame_fields(frame_type).kind, ids[freedoms.argmin()])
        raise ValueError(
            f"{frame} has {freedoms.min()} degrees of freedom for {needed} directions, so its "
            "inertia is infinite: choose a part, or give damping"
        )
    return rows[part]
