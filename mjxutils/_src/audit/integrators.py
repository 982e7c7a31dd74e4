"""Where MJX's integrators treat forces that depend on velocity differently from C's."""

from collections.abc import Iterator

import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.audit.rules import Rule
from mjxutils._src.model.addresses import FREE
from mjxutils._src.model.element_types import (
    JOINT_TRANSMISSIONS,
    SITE_TRANSMISSION,
    TENDON_TRANSMISSION,
    is_disabled,
    is_one_of,
)
from mjxutils._src.model.tree import dof_mask, subtree_mask

_USE_EULER = "Use the Euler or RK4 integrator"


def _spans_branches(m: mujoco.MjModel, dofs: np.ndarray) -> bool:
    """Whether some two of these have no entry in C's mass matrix, whose pattern C's solves keep."""
    chain = dof_mask(m)[m.dof_bodyid]
    return not (chain | chain.T)[np.ix_(dofs, dofs)].all()


def _branching_tendons(m: mujoco.MjModel) -> np.ndarray:
    rows = zip(m.ten_J_rowadr, m.ten_J_rownnz, strict=True)
    return np.array([_spans_branches(m, m.ten_J_colind[i : i + n]) for i, n in rows], bool)


def _branching_actuators(m: mujoco.MjModel, tendons: np.ndarray) -> np.ndarray:
    target, reference = m.actuator_trnid.T
    found = (m.actuator_trntype == TENDON_TRANSMISSION) & np.isin(target, np.flatnonzero(tendons))
    for i in np.flatnonzero((m.actuator_trntype == SITE_TRANSMISSION) & (reference >= 0)):
        one, other = dof_mask(m)[m.site_bodyid[m.actuator_trnid[i]]]
        found[i] = _spans_branches(m, np.flatnonzero(one ^ other))
    return found


def _lone_free_bodies(m: mujoco.MjModel) -> np.ndarray:
    """Free bodies without jointed descendants, unless they are uniform spheres or cubes."""
    below = subtree_mask(m)
    is_free = np.isin(np.arange(m.nbody), m.jnt_bodyid[m.jnt_type == FREE])
    is_round = np.isclose(m.body_inertia, m.body_inertia[:, :1], rtol=1e-12, atol=0).all(axis=1)
    is_round &= ~m.body_ipos.any(axis=1) & (below @ (m.body_mass > 0).astype(int) == 1)
    return is_free & (below @ m.body_jntnum == 1) & ~is_round


def integration(m: mujoco.MjModel) -> Iterator[Rule]:
    is_euler = m.opt.integrator == mujoco.mjtIntegrator.mjINT_EULER
    is_implicit = m.opt.integrator == mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    tendons = _branching_tendons(m)
    yield Rule(
        "disabled-damper",
        "model",
        is_euler
        and is_disabled(m, "damper")
        and not is_disabled(m, "eulerdamp")
        and m.dof_damping.any(),
        "MJX's Euler step still uses joint damping when the damper flag is disabled",
        "Disable eulerdamp too",
    )
    yield Rule(
        "tendon-armature",
        "tendon",
        tendons & (m.tendon_armature != 0) & (not mjx.is_sparse(m)),
        "its armature couples branches in MJX's dense mass matrix, and not in C's",
        'Set jacobian="sparse"',
    )
    yield Rule(
        "implicit-free-body",
        "body",
        _lone_free_bodies(m) & is_implicit,
        "C integrates its gyroscopic forces implicitly and MJX explicitly, which can add energy",
        "Use RK4 if it spins fast",
    )
    yield Rule(
        "implicit-tendon",
        "tendon",
        tendons & (m.tendon_damping != 0) & is_implicit,
        "under implicitfast its damping couples branches in MJX, and not in C",
        _USE_EULER,
    )

    is_muscle = is_one_of(m.actuator_gaintype, mujoco.mjtGain.mjGAIN_MUSCLE)
    in_gain = is_one_of(m.actuator_gaintype, mujoco.mjtGain.mjGAIN_AFFINE) & (
        m.actuator_gainprm[:, 2] != 0
    )
    in_bias = is_one_of(m.actuator_biastype, mujoco.mjtBias.mjBIAS_AFFINE) & (
        m.actuator_biasprm[:, 2] != 0
    )
    in_gain, in_bias, is_muscle = (x & is_implicit for x in (in_gain, in_bias, is_muscle))
    yield Rule(
        "implicit-muscle",
        "actuator",
        is_muscle,
        "MJX's implicitfast leaves out how a muscle's force falls with speed",
        _USE_EULER,
    )
    yield Rule(
        "implicit-actuator",
        "actuator",
        (in_gain | in_bias) & _branching_actuators(m, tendons),
        "under implicitfast its velocity gain couples branches in MJX, and not in C",
        _USE_EULER,
    )
    target = m.actuator_trnid[:, 0]
    is_clamped = m.actuator_forcelimited.copy()
    for transmissions, limited in (
        (JOINT_TRANSMISSIONS, m.jnt_actfrclimited),
        (TENDON_TRANSMISSION, m.tendon_actfrclimited),
    ):
        is_clamped |= np.isin(m.actuator_trntype, transmissions) & np.isin(
            target, np.flatnonzero(limited)
        )
    has_clamped_ctrl = np.isin(m.actuator_ctrladr, np.flatnonzero(m.actuator_ctrllimited))
    yield Rule(
        "implicit-saturation",
        "actuator",
        (in_gain | in_bias) & is_clamped | in_gain & has_clamped_ctrl & (m.actuator_actnum == 0),
        "while it saturates, MJX's implicitfast damps the joint as if it did not",
        f"{_USE_EULER}, or move its kv into the joint's damping",
    )
