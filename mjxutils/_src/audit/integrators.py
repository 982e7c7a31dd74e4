"""Where MJX's integrators treat velocity-dependent forces differently from the C engine's.

Several differences have one cause. C keeps the sparsity pattern of the mass matrix, which has no
entry between degrees of freedom on different branches of the tree. A tendon or an actuator can
couple two branches. C drops those terms of an armature, and integrates such a damper explicitly.
MJX's dense matrices keep everything.
"""

from collections.abc import Iterator

import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.audit.rules import AT_A_STABLE_TIMESTEP, USE_EXPLICIT, Rule
from mjxutils._src.model.addresses import FREE
from mjxutils._src.model.branches import actuators_across_branches, spans_branches
from mjxutils._src.model.element_types import (
    JOINT_TRANSMISSIONS,
    SITE_TRANSMISSION,
    TENDON_TRANSMISSION,
    is_disabled,
    is_one_of,
)

_CHANGE_INTEGRATOR = f"Use {USE_EXPLICIT}"


def integrator_rules(m: mujoco.MjModel) -> Iterator[Rule]:
    """Yields the rules about the Euler and implicitfast integrators, and tendons' armature."""
    is_euler = m.opt.integrator == mujoco.mjtIntegrator.mjINT_EULER
    is_implicit = m.opt.integrator == mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    tendon_couples = _tendons_across_branches(m)

    only_damper_is_off = is_disabled(m, "damper") and not is_disabled(m, "eulerdamp")
    yield Rule(
        "disabled-damper",
        "model",
        is_euler and only_damper_is_off and m.dof_damping.any(),
        "MJX's Euler step still uses joint damping when the damper flag is disabled",
        "Disable eulerdamp too",
    )
    yield Rule(
        "tendon-armature",
        "tendon",
        tendon_couples & (m.tendon_armature != 0) & (not mjx.is_sparse(m)),
        "its armature couples branches of the tree in MJX's dense mass matrix, but not in C's",
        'Set jacobian="sparse"',
    )
    yield Rule(
        "implicit-free-body",
        "body",
        _gyroscopic_free_bodies(m) & is_implicit,
        "C integrates its gyroscopic forces implicitly and MJX explicitly, which can add energy",
        f"If it spins fast, use RK4{AT_A_STABLE_TIMESTEP}",
    )
    yield Rule(
        "implicit-tendon",
        "tendon",
        tendon_couples & (m.tendon_damping != 0) & is_implicit,
        "under implicitfast, its damping couples branches of the tree in MJX, but not in C",
        _CHANGE_INTEGRATOR,
    )
    yield Rule(
        "implicit-muscle",
        "actuator",
        is_one_of(m.actuator_gaintype, mujoco.mjtGain.mjGAIN_MUSCLE) & is_implicit,
        "MJX's implicitfast leaves out how a muscle's force falls with speed",
        _CHANGE_INTEGRATOR,
    )

    # In an affine gain or bias, the third parameter multiplies the velocity.
    has_affine_gain = is_one_of(m.actuator_gaintype, mujoco.mjtGain.mjGAIN_AFFINE)
    has_affine_bias = is_one_of(m.actuator_biastype, mujoco.mjtBias.mjBIAS_AFFINE)
    velocity_in_gain = has_affine_gain & (m.actuator_gainprm[:, 2] != 0)
    velocity_in_bias = has_affine_bias & (m.actuator_biasprm[:, 2] != 0)
    is_damper = (velocity_in_gain | velocity_in_bias) & is_implicit
    yield Rule(
        "implicit-actuator",
        "actuator",
        is_damper.any() and is_damper & actuators_across_branches(m, tendon_couples),
        "under implicitfast, its velocity gain couples branches of the tree in MJX, but not in C",
        _CHANGE_INTEGRATOR,
    )

    has_ctrl_limit = np.isin(m.actuator_ctrladr, np.flatnonzero(m.actuator_ctrllimited))
    ctrl_saturates = velocity_in_gain & has_ctrl_limit & (m.actuator_actnum == 0)
    saturates = is_damper & (_has_force_limit(m) | ctrl_saturates)
    # A passive damper can replace the kv of a position servo. A velocity servo's is its gain too.
    is_position_servo = ~velocity_in_gain & (m.actuator_biasprm[:, 1] != 0)
    can_be_passive = is_position_servo & (m.actuator_trntype != SITE_TRANSMISSION)
    yield Rule(
        "implicit-saturation",
        "actuator",
        saturates & can_be_passive,
        "while it saturates, MJX's implicitfast damps the joint as if it did not",
        "Move its kv, multiplied by the square of the gear, into the damping of its joint or "
        f"tendon, where no force limit caps it, or use {USE_EXPLICIT}",
    )
    yield Rule(
        "implicit-saturation",
        "actuator",
        saturates & ~can_be_passive,
        "while its force or control saturates, MJX's implicitfast damps as if it did not",
        _CHANGE_INTEGRATOR,
    )


def _tendons_across_branches(m: mujoco.MjModel) -> np.ndarray:
    """For each tendon, whether its Jacobian spans more than one branch."""
    if not m.ntendon:  # spares a large model the `(nv, nv)` mask of branches
        return np.zeros(0, bool)
    dofs = np.zeros((m.ntendon, m.nv), bool)
    for tendon, (start, count) in enumerate(zip(m.ten_J_rowadr, m.ten_J_rownnz, strict=True)):
        dofs[tendon, m.ten_J_colind[start : start + count]] = True
    return spans_branches(m, dofs)


def _has_force_limit(m: mujoco.MjModel) -> np.ndarray:
    """For each actuator, whether its own force, or that on its joint or tendon, is limited."""
    target = m.actuator_trnid[:, 0]
    is_on_joint = np.isin(m.actuator_trntype, JOINT_TRANSMISSIONS)
    is_on_tendon = m.actuator_trntype == TENDON_TRANSMISSION
    by_joint = is_on_joint & np.isin(target, np.flatnonzero(m.jnt_actfrclimited))
    by_tendon = is_on_tendon & np.isin(target, np.flatnonzero(m.tendon_actfrclimited))
    return m.actuator_forcelimited | by_joint | by_tendon


def _gyroscopic_free_bodies(m: mujoco.MjModel) -> np.ndarray:
    """For each body, whether it is free, has no joints below it, and has gyroscopic forces.

    There are none if the inertia is the same about every axis, as for a uniform sphere or cube.
    """
    is_free = np.isin(np.arange(m.nbody), m.jnt_bodyid[m.jnt_type == FREE])
    # A free body is the root of its tree.
    joints_in_subtree = np.bincount(m.body_rootid[m.jnt_bodyid], minlength=m.nbody)
    masses_in_subtree = np.bincount(m.body_rootid[m.body_mass > 0], minlength=m.nbody)
    has_equal_moments = np.isclose(m.body_inertia, m.body_inertia[:, :1], rtol=1e-12, atol=0)
    is_centered = ~m.body_ipos.any(axis=1)
    is_isotropic = has_equal_moments.all(axis=1) & is_centered & (masses_in_subtree == 1)
    return is_free & (joints_in_subtree == 1) & ~is_isotropic
