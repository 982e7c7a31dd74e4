"""Each link's pose in its parent link, prepared for all links at once before the sweep.

A link's frame sits at its joint's anchor and has its body's axes. So a joint turns about its
link's origin, and `jnt_pos` folds into the constant offsets between links.
"""

import operator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.kinematics.schedule import NONE, Schedule
from mjxutils._src.math import vectors
from mjxutils._src.math.static_indexing import take
from mjxutils._src.math.vectors import IDENTITY, ZERO, Part, PoseTuple, Quat, Vec
from mjxutils._src.model.addresses import BALL, FREE, HINGE, SLIDE
from mjxutils._src.model.inputs import parameter, read_array, read_qpos
from mjxutils.types import Model, Values


class Configuration(NamedTuple):
    """All that places a model's bodies. A mocap pose of `None` is the one in the model."""

    qpos: jax.Array
    mocap_pos: jax.Array | None
    mocap_quat: jax.Array | None


def read_configuration(
    m: Model, qpos: Values, mocap_pos: Values | None, mocap_quat: Values | None
) -> Configuration:
    qpos = read_qpos(m, qpos)

    def read_mocap(name: str, values: Values | None, width: int) -> jax.Array | None:
        return None if values is None else read_array(name, values, (m.nmocap, width), qpos.dtype)

    return Configuration(
        qpos, read_mocap("mocap_pos", mocap_pos, 3), read_mocap("mocap_quat", mocap_quat, 4)
    )


class Links(NamedTuple):
    """Links in their parents' frames. A link's orientation is `cos * rest + sin * half_turn`.

    For hinges only `cos` and `sin` depend on the state, so only they are batched by `vmap`.
    """

    pos: Vec
    axis: Vec
    rest: Quat
    half_turn: Quat
    cos: Part
    sin: Part
    anchor: Vec | None  # the link's origin in its body, or None if known to be zero

    def placement(self) -> PoseTuple:
        quat = vectors.add(
            vectors.scale(self.cos, self.rest), vectors.scale(self.sin, self.half_turn)
        )
        return PoseTuple(self.pos, quat)

    def body_placement(self, link: PoseTuple) -> PoseTuple:
        """The pose of the link's body, as far as the joints up to this one have moved it."""
        if self.anchor is None:
            return link
        return PoseTuple(vectors.sub(link.pos, vectors.rotate(self.anchor, link.quat)), link.quat)


def joint_types(m: Model, joints: np.ndarray) -> np.ndarray:
    """The joints' types, and NONE where there is no joint."""
    return _lookup(m.jnt_type, joints)


def _lookup(table: np.ndarray, ids: np.ndarray) -> np.ndarray:
    found = np.full(ids.shape, NONE)
    found[ids != NONE] = table[ids[ids != NONE]]
    return found


def pick(array: Any, ids: np.ndarray, mask: np.ndarray, default: Vec) -> Vec:
    """Rows of a table, or runs of a flat array, where the mask holds; elsewhere the default."""
    if not mask.any():
        return tuple(x if np.ndim(x) else np.full(ids.shape, x, array.dtype) for x in default)
    ids = np.where(mask, ids, ids[mask][0])
    if array.ndim == 1:
        # Under vmap XLA gathers into the layout that the scan reads; a slice it would copy twice.
        read = take if ids.size == 1 else operator.getitem
        return vectors.select(
            mask, tuple(read(array, ids + i) for i in range(len(default))), default
        )
    return vectors.select(mask, vectors.split(array[ids]), default)


def _anchors(m: Model, joints: np.ndarray, dtype: np.dtype) -> Vec:
    """Where links' origins are in their bodies."""
    anchored = ~np.isin(joint_types(m, joints), (NONE, FREE))
    return pick(parameter(m, "jnt_pos", dtype), joints, anchored, ZERO)


def prepare_links(m: Model, state: Configuration, schedule: Schedule, span: slice) -> Links:
    """Returns a span of the schedule's links. Joint types that it lacks cost nothing."""
    qpos, dtype = state.qpos, state.qpos.dtype
    bodies, joints, starts = schedule.body[span], schedule.joint[span], schedule.starts_body[span]
    types, address = joint_types(m, joints), _lookup(m.jnt_qposadr, joints)
    free, ball, slide, hinge = (types == joint_type for joint_type in (FREE, BALL, SLIDE, HINGE))

    pos = pick(parameter(m, "body_pos", dtype), bodies, starts, ZERO)
    quat = vectors.normalize(pick(parameter(m, "body_quat", dtype), bodies, starts, IDENTITY))
    anchor = _anchors(m, joints, dtype)
    pos = vectors.add(pos, vectors.rotate(anchor, quat))
    pos = vectors.sub(pos, _anchors(m, schedule.parent_joint[span], dtype))

    local_axis = pick(parameter(m, "jnt_axis", dtype), joints, joints != NONE, ZERO)
    axis, half_turn = vectors.rotate(local_axis, quat), vectors.multiply(quat, (0.0, *local_axis))

    def displacement(mask: np.ndarray) -> Part:
        (reference,) = pick(parameter(m, "qpos0", dtype), address, mask, (0.0,))
        return pick(qpos, address, mask, (0.0,))[0] - reference

    pos = vectors.add(pos, vectors.scale(displacement(slide), axis))
    quat = vectors.multiply(quat, vectors.normalize(pick(qpos, address, ball, IDENTITY)))

    # Free and mocap bodies are children of the world, and their poses are given outright.
    mocap = m.body_mocapid[bodies]
    pos, quat = pick(qpos, address, free, pos), pick(qpos, address + 3, free, quat)
    if state.mocap_pos is not None:
        pos = pick(state.mocap_pos, mocap, mocap != NONE, pos)
    if state.mocap_quat is not None:
        quat = pick(state.mocap_quat, mocap, mocap != NONE, quat)
    quat = vectors.select(free | (mocap != NONE), vectors.normalize(quat), quat)

    half = 0.5 * displacement(hinge)
    xp = jnp if hinge.any() else np
    return Links(
        pos,
        axis,
        quat,
        half_turn,
        xp.cos(half),
        xp.sin(half),
        None if vectors.is_zero(anchor) else anchor,
    )


def blocks_by_dof(
    m: Model, joints: np.ndarray, columns: dict[int, list[Vec]]
) -> list[tuple[np.ndarray, Vec]]:
    """Blocks for `join`, from the columns that links would have as each type of joint."""
    types, blocks = joint_types(m, joints), []
    for joint_type, own in columns.items():
        if (rows := np.flatnonzero(types == joint_type)).size:
            dofs = m.jnt_dofadr[joints[rows], None] + np.arange(len(own))
            components = zip(*own, strict=True)
            blocks.append((dofs.ravel(), tuple(_interleave(each, rows) for each in components)))
    return blocks


def _interleave(values: Vec, rows: np.ndarray) -> Part:
    picked = tuple(take(jnp.atleast_1d(x), rows) for x in values)
    return picked[0] if len(picked) == 1 else vectors.stack(picked).ravel()
