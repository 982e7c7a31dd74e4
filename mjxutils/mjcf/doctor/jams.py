"""Finds joints that are jammed because their body rubs on its parent.

MuJoCo skips contacts between a body and its parent, unless the parent is fixed to the world. So
the first link of an arm collides with its base, and the slightest overlap there acts as a brake.
"""

import copy
import math
from collections.abc import Iterator

import mujoco
import numpy as np

from mjxutils._src.model.addresses import FREE
from mjxutils.mjcf.doctor.context import Context, warning
from mjxutils.types import Finding

_SEPARATION_TIME = 0.2  # s; ten times the default time constant of a contact
_COASTING_TIME = 0.05  # s
_COASTING_SPEED = 0.1  # rad/s or m/s
_MAX_STEPS = 1000

_OTHER_FORCES = ("gravity", "actuation", "spring", "damper", "frictionloss", "limit", "equality")


def check_jammed_joints(context: Context) -> Iterator[Finding]:
    """Reports joints that a lasting contact with their parent brakes in both directions.

    A lid that lies on its box is not jammed: the overlap pushes it open, and the contact ends.
    """
    at_start = _contacts_with_parent(context.m, context.d)
    if not at_start:
        return
    m = _with_only_contact_forces(context.m)
    d = context.make_data(m)
    d.qvel = 0
    _simulate(m, d, _SEPARATION_TIME)
    lasting = _contacts_with_parent(m, d)
    links = sorted(at_start.keys() & lasting.keys())

    dofs = np.flatnonzero(np.isin(m.dof_bodyid, links))
    is_braked = _loses_speed(m, d, dofs, _COASTING_SPEED)
    is_braked &= _loses_speed(m, d, dofs, -_COASTING_SPEED)
    for joint in np.unique(m.dof_jntid[dofs[is_braked]]):
        geom, parent_geom = lasting[m.jnt_bodyid[joint]]
        problem = (
            f"at {context.pose_name}, {context.describe_geom(geom)} overlaps "
            f"{context.describe_geom(parent_geom)}, which belongs to its parent, and their contact "
            "brakes the joint in both directions"
        )
        fix = f"Leave a gap between the two geoms, or {context.how_to_exclude(geom, parent_geom)}"
        yield warning("jammed-joint", context.describe("joint", joint), problem, fix)


def _contacts_with_parent(m: mujoco.MjModel, d: mujoco.MjData) -> dict[int, list[int]]:
    """Maps each jointed body that touches its parent to its own geom and the parent's.

    Bodies that are welded together count as one. A free body has no parent in this sense.
    """
    is_active = (d.contact.efc_address >= 0) & (d.contact.geom >= 0).all(axis=1)
    geoms = d.contact.geom[is_active]
    geoms = np.concatenate([geoms, geoms[:, ::-1]])
    links, others = m.body_weldid[m.geom_bodyid[geoms]].T
    is_jointed = np.isin(links, m.jnt_bodyid[m.jnt_type != FREE])
    is_parent = is_jointed & (m.body_weldid[m.body_parentid[links]] == others)
    return dict(zip(links[is_parent].tolist(), geoms[is_parent].tolist(), strict=True))


def _with_only_contact_forces(m: mujoco.MjModel) -> mujoco.MjModel:
    m = copy.copy(m)
    for force in _OTHER_FORCES:
        m.opt.disableflags |= int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{force.upper()}"))
    return m


def _loses_speed(m: mujoco.MjModel, d: mujoco.MjData, dofs: np.ndarray, speed: float) -> np.ndarray:
    """Whether each degree of freedom soon loses half of a speed that it is given."""
    d = copy.copy(d)
    d.qvel = 0
    d.qvel[dofs] = speed
    _simulate(m, d, _COASTING_TIME)
    return d.qvel[dofs] / speed < 0.5


def _simulate(m: mujoco.MjModel, d: mujoco.MjData, duration: float) -> None:
    mujoco.mj_step(m, d, min(math.ceil(duration / m.opt.timestep), _MAX_STEPS))
