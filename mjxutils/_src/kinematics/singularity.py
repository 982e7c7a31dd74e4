"""Detects a frame whose Jacobian is singular in every pose, such as the tip of a planar arm."""

import numpy as np

from mjxutils._src.math import vectors
from mjxutils._src.math.vectors import ZERO, PoseTuple, Quat, Vec
from mjxutils._src.model.addresses import BALL, FREE, HINGE, SLIDE
from mjxutils._src.model.frames import frame_bodies, frame_fields, resolve_frames
from mjxutils._src.model.names import describe
from mjxutils._src.model.tree import subtree_mask
from mjxutils._src.user_warnings import warn
from mjxutils._src.validation import is_concrete
from mjxutils.types import Elements, FrameType, Model, Ref

# A rank that is missing in this many random poses is missing in all.
_POSES = 3
# Relative to the largest singular value. It is above the rounding of a model in float32.
_RANK_TOLERANCE = 1e-6


def warn_if_always_singular(
    m: Model, frame_name: Elements, frame_type: FrameType, rows: slice, ref: Ref
) -> None:
    """Warns if these rows of a frame's Jacobian never have full rank. A traced model is skipped."""
    fields = frame_fields(frame_type)
    offsets = getattr(m, fields.offset[0]) if fields.offset else np.zeros((m.nbody, 3))
    if not is_concrete(m.body_pos, m.body_quat, m.jnt_pos, m.jnt_axis, offsets):
        return
    rng = np.random.default_rng(0)
    for frame in resolve_frames(m, frame_name, frame_type).ravel():
        body = frame_bodies(m, frame_type)[frame]
        offset = None if ref == "world" else tuple(np.asarray(offsets, float)[frame])
        jacobians = [_random_jacobian(m, body, offset, rng)[rows] for _ in range(_POSES)]
        rank = np.linalg.matrix_rank(jacobians, tol=_RANK_TOLERANCE).max()
        directions = rows.stop - rows.start
        if rank < directions:
            warn(
                f"{describe(m, fields.kind, frame)} can move in only {rank} of {directions} "
                "directions in any pose, so its inertia is infinite or NaN: give damping"
            )


def _random_jacobian(
    m: Model, body: int, offset: Vec | None, rng: np.random.Generator
) -> np.ndarray:
    """Returns the Jacobian of a point on a body, or of the world's origin, in a random pose.

    It has a column for each joint above the body, and its lengths are in units of the chain's size.
    """
    body_pos, body_quat, jnt_pos, jnt_axis = (
        np.asarray(x, float) for x in (m.body_pos, m.body_quat, m.jnt_pos, m.jnt_axis)
    )
    pose = vectors.origin(np.dtype(float))
    rotations: list[tuple[Vec, Vec]] = []  # a point on each axis, and its direction
    translations: list[Vec] = []
    for ancestor in np.flatnonzero(subtree_mask(m)[:, body]):
        pose = vectors.compose(
            pose, PoseTuple(tuple(body_pos[ancestor]), tuple(body_quat[ancestor]))
        )
        for joint in np.flatnonzero(m.jnt_bodyid == ancestor):
            joint_type = int(m.jnt_type[joint])
            anchor = tuple(jnt_pos[joint])
            local_axes = np.eye(3) if joint_type in (BALL, FREE) else jnt_axis[joint, None]
            for local_axis in map(tuple, local_axes):
                axis = vectors.rotate(local_axis, pose.quat)
                if joint_type in (SLIDE, FREE):
                    translations.append(axis)
                    pose = pose._replace(
                        pos=vectors.add(pose.pos, vectors.scale(rng.normal(), axis))
                    )
                if joint_type in (HINGE, BALL, FREE):
                    rotations.append((_point_on(pose, anchor), axis))
                    turn = _turn(local_axis, rng.uniform(0, 2 * np.pi))
                    shift = vectors.sub(anchor, vectors.rotate(anchor, turn))
                    pose = vectors.compose(pose, PoseTuple(shift, turn))

    point = ZERO if offset is None else _point_on(pose, offset)
    levers = [vectors.sub(point, anchor) for anchor, _ in rotations]
    size = max(np.abs(levers).max(initial=0), 1e-6)
    columns = [(*axis, *ZERO) for axis in translations]
    for lever, (_, axis) in zip(levers, rotations, strict=True):
        columns.append((*vectors.scale(1 / size, vectors.cross(axis, lever)), *axis))
    return np.transpose(columns)


def _point_on(pose: PoseTuple, point: Vec) -> Vec:
    return vectors.add(pose.pos, vectors.rotate(point, pose.quat))


def _turn(axis: Vec, angle: float) -> Quat:
    return (np.cos(angle / 2), *vectors.scale(np.sin(angle / 2), axis))
