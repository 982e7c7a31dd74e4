"""Each link's pose in its parent link, prepared for all links at once before a tree scan.

A link's frame sits at its joint's anchor and has its body's axes. So a joint turns about its
link's origin, and `jnt_pos` folds into the constant offsets between links.
"""

import operator
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.kinematics.schedule import NONE, Schedule
from mjxutils._src.math import vectors
from mjxutils._src.math.static_indexing import Block, take
from mjxutils._src.math.vectors import IDENTITY, ZERO, Part, PoseTuple, Quat, Vec
from mjxutils._src.model.addresses import BALL, FREE, HINGE, SLIDE
from mjxutils._src.model.inputs import parameter, read_array, read_qpos
from mjxutils.types import Model, Values


class Configuration(NamedTuple):
    """Everything that places a model's bodies. A mocap pose of `None` is the one in the model."""

    qpos: jax.Array
    mocap_pos: jax.Array | None
    mocap_quat: jax.Array | None


def read_configuration(
    m: Model, qpos: Values, mocap_pos: Values | None, mocap_quat: Values | None
) -> Configuration:
    """Checks a caller's `qpos` and mocap poses, and gives them all the precision of `qpos`."""
    qpos = read_qpos(m, qpos)

    def read_mocap(name: str, values: Values | None, width: int) -> jax.Array | None:
        return None if values is None else read_array(name, values, (m.nmocap, width), qpos.dtype)

    return Configuration(
        qpos, read_mocap("mocap_pos", mocap_pos, 3), read_mocap("mocap_quat", mocap_quat, 4)
    )


class Links(NamedTuple):
    """Links in their parents' frames.

    A hinge at the angle θ has the orientation `cos(θ/2) quat + sin(θ/2) half_turn`. In this form
    only `cos` and `sin` depend on its state, so `vmap` batches two numbers and not four.
    """

    pos: Vec
    axis: Vec  # the joint's
    quat: Quat  # the orientation with a hinge at zero
    half_turn: Quat  # the orientation with a hinge at 180°
    cos: Part
    sin: Part
    anchor: Vec | None  # the link's origin in its body, or None if known to be zero

    def pose_in_parent(self) -> PoseTuple:
        quat = vectors.add(
            vectors.scale(self.cos, self.quat), vectors.scale(self.sin, self.half_turn)
        )
        return PoseTuple(self.pos, quat)

    def body_pose(self, link: PoseTuple) -> PoseTuple:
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


def pick(array: jax.Array | np.ndarray, ids: np.ndarray, mask: np.ndarray, default: Vec) -> Vec:
    """Reads one vector for each id where the mask holds, and gives the default elsewhere.

    The vector is a row of a table such as `body_pos`. Of a flat array such as `qpos`, it is the
    `len(default)` entries that start at the id.
    """
    if not mask.any():
        return tuple(x if np.ndim(x) else np.full(ids.shape, x, array.dtype) for x in default)
    ids = np.where(mask, ids, ids[mask][0])
    if array.ndim > 1:
        return vectors.select(mask, vectors.split(array[ids]), default)
    # Under vmap, XLA gathers into the layout that the scan reads, and would copy a slice twice.
    read = take if ids.size == 1 else operator.getitem
    return vectors.select(mask, tuple(read(array, ids + i) for i in range(len(default))), default)


def _anchors(m: Model, joints: np.ndarray, dtype: np.dtype) -> Vec:
    """Where links' origins are in their bodies."""
    has_anchor = ~np.isin(joint_types(m, joints), (NONE, FREE))
    return pick(parameter(m, "jnt_pos", dtype), joints, has_anchor, ZERO)


def prepare_links(m: Model, state: Configuration, schedule: Schedule, span: slice) -> Links:
    """Returns a span of the schedule's links. Joint types that it lacks cost nothing."""
    qpos = state.qpos
    dtype = qpos.dtype
    bodies = schedule.body[span]
    joints = schedule.joint[span]
    types = joint_types(m, joints)
    address = _lookup(m.jnt_qposadr, joints)

    def displacement(joint_type: int) -> Part:
        """How far the joints of a type are from `qpos0`. It is zero for the other links."""
        (reference,) = pick(parameter(m, "qpos0", dtype), address, types == joint_type, (0.0,))
        (position,) = pick(qpos, address, types == joint_type, (0.0,))
        return position - reference

    # The constant offset from the parent's anchor to this link's.
    starts_body = schedule.starts_body[span]
    pos = pick(parameter(m, "body_pos", dtype), bodies, starts_body, ZERO)
    quat = vectors.normalize(pick(parameter(m, "body_quat", dtype), bodies, starts_body, IDENTITY))
    anchor = _anchors(m, joints, dtype)
    pos = vectors.add(pos, vectors.rotate(anchor, quat))
    pos = vectors.sub(pos, _anchors(m, schedule.parent_joint[span], dtype))

    local_axis = pick(parameter(m, "jnt_axis", dtype), joints, joints != NONE, ZERO)
    axis = vectors.rotate(local_axis, quat)
    half_turn = vectors.multiply(quat, (0.0, *local_axis))

    pos = vectors.add(pos, vectors.scale(displacement(SLIDE), axis))
    quat = vectors.multiply(quat, vectors.normalize(pick(qpos, address, types == BALL, IDENTITY)))

    # Free and mocap bodies are children of the world, and their poses are given outright.
    is_free = types == FREE
    mocap = m.body_mocapid[bodies]
    is_mocap = mocap != NONE
    pos = pick(qpos, address, is_free, pos)
    quat = pick(qpos, address + 3, is_free, quat)
    if state.mocap_pos is not None:
        pos = pick(state.mocap_pos, mocap, is_mocap, pos)
    if state.mocap_quat is not None:
        quat = pick(state.mocap_quat, mocap, is_mocap, quat)
    quat = vectors.select(is_free | is_mocap, vectors.normalize(quat), quat)
    pos = vectors.select(schedule.keeps_offset[span], pos, (np.zeros(bodies.shape, dtype),) * 3)

    half_angle = 0.5 * displacement(HINGE)
    xp = jnp if (types == HINGE).any() else np
    links = Links(
        pos=pos,
        axis=axis,
        quat=quat,
        half_turn=half_turn,
        cos=xp.cos(half_angle),
        sin=xp.sin(half_angle),
        anchor=None if vectors.is_zero(anchor) else anchor,
    )
    chex.assert_shape(jax.tree.leaves(links), bodies.shape)
    return links


def blocks_by_dof(m: Model, joints: np.ndarray, columns: dict[int, list[Vec]]) -> list[Block]:
    """Turns results by link into blocks for `join`, labeled by degree of freedom.

    `columns` has, for each type of joint, one vector for each of its degrees of freedom. They are
    computed for every link as if it had that type, and this keeps those of the links that do.
    """
    types = joint_types(m, joints)
    blocks = []
    for joint_type, vecs in columns.items():
        rows = np.flatnonzero(types == joint_type)
        if rows.size:
            dofs = m.jnt_dofadr[joints[rows], None] + np.arange(len(vecs))
            components = zip(*vecs, strict=True)
            blocks.append((dofs.ravel(), tuple(_interleave(each, rows) for each in components)))
    return blocks


def _interleave(values: Vec, rows: np.ndarray) -> Part:
    picked = tuple(take(jnp.atleast_1d(x), rows) for x in values)
    return picked[0] if len(picked) == 1 else vectors.stack(picked).ravel()
