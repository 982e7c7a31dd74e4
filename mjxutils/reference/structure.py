"""Twins of the questions about a model's structure, answered by plain loops."""

from typing import SupportsInt

import mujoco
import numpy as np

from mjxutils._src.model.names import resolve, resolve_one
from mjxutils.types import Element, Elements, JointIndices


def qpos_width(joint_type: SupportsInt) -> int:
    """A joint type's number of entries in `qpos`."""
    return {"mjJNT_FREE": 7, "mjJNT_BALL": 4, "mjJNT_SLIDE": 1, "mjJNT_HINGE": 1}[_name(joint_type)]


def dof_width(joint_type: SupportsInt) -> int:
    """A joint type's number of entries in `qvel`."""
    return {"mjJNT_FREE": 6, "mjJNT_BALL": 3, "mjJNT_SLIDE": 1, "mjJNT_HINGE": 1}[_name(joint_type)]


def _name(joint_type: SupportsInt) -> str:
    return mujoco.mjtJoint(int(joint_type)).name


def get_body_children(m: mujoco.MjModel, body: Element) -> list[int]:
    """The ids of a body's direct children."""
    parent = resolve_one(m, "body", body)
    return [child for child in range(1, m.nbody) if m.body_parentid[child] == parent]


def get_body_geom_ids(m: mujoco.MjModel, body: Element) -> list[int]:
    """The ids of a body's own geoms."""
    owner = resolve_one(m, "body", body)
    return list(range(m.body_geomadr[owner], m.body_geomadr[owner] + m.body_geomnum[owner]))


def get_subtree_body_ids(m: mujoco.MjModel, body: Element) -> list[int]:
    """The ids of a body and all its descendants."""
    found = [resolve_one(m, "body", body)]
    for candidate in range(1, m.nbody):
        if m.body_parentid[candidate] in found:
            found.append(candidate)
    return found


def get_subtree_geom_ids(m: mujoco.MjModel, body: Element) -> list[int]:
    """The ids of the geoms of a body and all its descendants."""
    return [geom for each in get_subtree_body_ids(m, body) for geom in get_body_geom_ids(m, each)]


def get_joint_indices(m: mujoco.MjModel, joints: Elements) -> JointIndices:
    """The `qpos` and dof indices of joints, in the order asked."""
    qpos: list[int] = []
    dof: list[int] = []
    qpos_bounds = [*m.jnt_qposadr, m.nq]
    for joint in resolve(m, "joint", joints).ravel():
        qpos += range(qpos_bounds[joint], qpos_bounds[joint + 1])
        dof += np.flatnonzero(m.dof_jntid == joint).tolist()
    return JointIndices(np.array(qpos, int), np.array(dof, int))


def get_freejoint_dims(m: mujoco.MjModel) -> JointIndices:
    """The `qpos` and dof indices of all free joints."""
    return get_joint_indices(m, [j for j in range(m.njnt) if _name(m.jnt_type[j]) == "mjJNT_FREE"])
