"""Reference for the errors that inverse kinematics removes, as the C engine measures them."""

import copy
from typing import NamedTuple

import mujoco
import numpy as np

from mjxutils._src.model.ik_arguments import Arrays, Weights
from mjxutils._src.model.ik_structure import WORLD, Names, Structure
from mjxutils.reference import rotations
from mjxutils.reference.distances import get_geom_distances
from mjxutils.reference.kinematics_from_data import get_frame_pose
from mjxutils.types import FrameType, Pose


class Errors(NamedTuple):
    """The errors of a configuration, without weights. Those of the targets are vectors."""

    position: np.ndarray
    orientation: np.ndarray
    direction: np.ndarray
    com: np.ndarray
    equalities: np.ndarray  # C's `efc_pos`
    intrusions: np.ndarray  # by how much each pair is closer than its clearance


def with_only_equalities(m: mujoco.MjModel) -> mujoco.MjModel:
    """Returns a copy of the model whose constraint rows are all those of equalities."""
    bits = mujoco.mjtDisableBit
    m = copy.copy(m)
    m.opt.disableflags = bits.mjDSBL_CONTACT | bits.mjDSBL_LIMIT | bits.mjDSBL_FRICTIONLOSS
    return m


def measure_errors(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    names: Names,
    structure: Structure,
    goal: Arrays,
    weights: Weights,
) -> Errors:
    """Returns the errors at `d.qpos`. `m` comes from `with_only_equalities`."""
    d.eq_active = np.isin(np.arange(m.neq), structure.equalities)
    mujoco.mj_fwdPosition(m, d)
    pose = get_frame_pose(m, d, structure.frames, names.frame_type)
    if names.relative_to is not None:
        base = _reference_poses(m, d, structure.references, names.relative_type or names.frame_type)
        goal = _in_world(goal, base)
    position, orientation, direction = np.zeros((3, *pose.pos.shape))
    if goal.pos is not None:
        position = goal.pos - pose.pos
    if goal.quat is not None:
        turn = rotations.quat_mul(goal.quat, rotations.quat_inv(pose.quat))
        orientation = rotations.quat_log(turn)
    if goal.direction is not None:
        direction = _unit(goal.direction) - rotations.rotate(_unit(weights.axis), pose.quat)

    com = np.zeros(3) if goal.com is None else goal.com - d.subtree_com[structure.com_body]
    intrusions = np.zeros(0)
    if structure.pairs.size:
        clearance = np.broadcast_to(weights.clearance, structure.is_pair_kept.shape)
        distances = get_geom_distances(m, d, structure.pairs).distance
        intrusions = clearance[structure.is_pair_kept] - distances
    # The size is fixed at six rows for each, because C drops a row that no joint can change.
    equalities = np.zeros(6 * len(structure.equalities))
    equalities[: d.nefc] = d.efc_pos
    return Errors(position, orientation, direction, com, equalities, intrusions)


def _reference_poses(
    m: mujoco.MjModel, d: mujoco.MjData, references: np.ndarray, frame_type: FrameType
) -> Pose[np.ndarray]:
    poses = Pose(np.zeros((*references.shape, 3)), np.zeros((*references.shape, 4)))
    for i in np.ndindex(references.shape):
        frame = (0, "body") if references[i] == WORLD else (references[i], frame_type)
        poses.pos[i], poses.quat[i] = get_frame_pose(m, d, *frame)
    return poses


def _in_world(goal: Arrays, base: Pose[np.ndarray]) -> Arrays:
    if goal.pos is not None:
        goal = goal._replace(pos=base.pos + rotations.rotate(goal.pos, base.quat))
    if goal.quat is not None:
        goal = goal._replace(quat=rotations.quat_mul(base.quat, goal.quat))
    if goal.direction is not None:
        goal = goal._replace(direction=rotations.rotate(goal.direction, base.quat))
    return goal


def _unit(vec: np.ndarray) -> np.ndarray:
    return vec / np.linalg.norm(vec, axis=-1, keepdims=True)
