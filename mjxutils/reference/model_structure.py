"""Reference for the queries about a model's body tree and joint addresses, by plain loops."""

from typing import SupportsInt

import mujoco
import numpy as np

from mjxutils._src.model.names import resolve, resolve_one
from mjxutils.types import Element, Elements, JointIndices

_QPOS_WIDTHS = {"mjJNT_FREE": 7, "mjJNT_BALL": 4, "mjJNT_SLIDE": 1, "mjJNT_HINGE": 1}
_DOF_WIDTHS = {"mjJNT_FREE": 6, "mjJNT_BALL": 3, "mjJNT_SLIDE": 1, "mjJNT_HINGE": 1}


def qpos_width(joint_type: SupportsInt) -> int:
    """Reference for `mxu.qpos_width`: a table, keyed by the name of the joint's type."""
    return _QPOS_WIDTHS[_type_name(joint_type)]


def dof_width(joint_type: SupportsInt) -> int:
    """Reference for `mxu.dof_width`: a table, keyed by the name of the joint's type."""
    return _DOF_WIDTHS[_type_name(joint_type)]


def _type_name(joint_type: SupportsInt) -> str:
    return mujoco.mjtJoint(int(joint_type)).name


def get_body_children(m: mujoco.MjModel, body: Element) -> list[int]:
    """Reference for `mxu.get_body_children`: searches `body_parentid`."""
    parent = resolve_one(m, "body", body)
    return [child for child in range(1, m.nbody) if m.body_parentid[child] == parent]


def get_body_geom_ids(m: mujoco.MjModel, body: Element) -> list[int]:
    """Reference for `mxu.get_body_geom_ids`: reads `body_geomadr` and `body_geomnum`."""
    owner = resolve_one(m, "body", body)
    return list(range(m.body_geomadr[owner], m.body_geomadr[owner] + m.body_geomnum[owner]))


def get_subtree_body_ids(m: mujoco.MjModel, body: Element) -> list[int]:
    """Reference for `mxu.get_subtree_body_ids`: adds each body whose parent it has found."""
    found = [resolve_one(m, "body", body)]
    for candidate in range(1, m.nbody):
        if m.body_parentid[candidate] in found:
            found.append(candidate)
    return found


def get_subtree_geom_ids(m: mujoco.MjModel, body: Element) -> list[int]:
    """Reference for `mxu.get_subtree_geom_ids`: lists the geoms of each body in the subtree."""
    return [geom for each in get_subtree_body_ids(m, body) for geom in get_body_geom_ids(m, each)]


def get_joint_indices(m: mujoco.MjModel, joints: Elements) -> JointIndices:
    """Reference for `mxu.get_joint_indices`: reads `jnt_qposadr` and `dof_jntid`."""
    qpos: list[int] = []
    dof: list[int] = []
    qpos_bounds = [*m.jnt_qposadr, m.nq]
    for joint in resolve(m, "joint", joints).ravel():
        qpos += range(qpos_bounds[joint], qpos_bounds[joint + 1])
        dof += np.flatnonzero(m.dof_jntid == joint).tolist()
    return JointIndices(np.array(qpos, int), np.array(dof, int))


def get_freejoint_dims(m: mujoco.MjModel) -> JointIndices:
    """Reference for `mxu.get_freejoint_dims`: `get_joint_indices` of all free joints."""
    return get_joint_indices(
        m, [j for j in range(m.njnt) if _type_name(m.jnt_type[j]) == "mjJNT_FREE"]
    )
