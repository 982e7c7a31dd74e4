"""Actuators that cannot move their joint, or cannot hold it."""

from collections.abc import Iterator

import mujoco
import numpy as np

from mjxutils._src.model.addresses import HINGE, SLIDE
from mjxutils._src.model.element_types import (
    JOINT_TRANSMISSIONS,
    SITE_TRANSMISSION,
    TENDON_TRANSMISSION,
    is_disabled,
    is_one_of,
)
from mjxutils.mjcf.doctor.patient import Patient, error, warning
from mjxutils.types import Finding

_POSES = 64
_STRENGTHEN = "Raise the gear, ctrlrange or forcerange"
_LARGEST_SAG = {HINGE: 0.5, SLIDE: 0.1}  # radians and metres


def _is_linear(m: mujoco.MjModel) -> np.ndarray:
    """For each actuator, whether its steady force is `gain * ctrl` plus an affine bias."""
    dyn, bias = mujoco.mjtDyn, mujoco.mjtBias
    return (
        is_one_of(m.actuator_gaintype, mujoco.mjtGain.mjGAIN_FIXED)
        & is_one_of(m.actuator_biastype, bias.mjBIAS_NONE, bias.mjBIAS_AFFINE)
        & is_one_of(m.actuator_dyntype, dyn.mjDYN_NONE, dyn.mjDYN_FILTER, dyn.mjDYN_FILTEREXACT)
        & (m.actuator_plugin < 0)
    )


def _bias(m: mujoco.MjModel) -> np.ndarray:
    return (
        m.actuator_biasprm[:, :3]
        * is_one_of(m.actuator_biastype, mujoco.mjtBias.mjBIAS_AFFINE)[:, None]
    )


def powerless(p: Patient) -> Iterator[Finding]:
    m = p.m
    if m.nactuator and is_disabled(m, "actuation"):
        yield warning("actuator-off", "the model", "the flag actuation is disabled", "Enable it")
    gears, targets = m.actuator_gear[m.actuator_outadr], m.actuator_trnid[:, 0]
    on_site = m.actuator_trntype == SITE_TRANSMISSION
    scalars = np.flatnonzero(np.isin(m.jnt_type, (HINGE, SLIDE)))
    on_scalar = np.isin(m.actuator_trntype, JOINT_TRANSMISSIONS) & np.isin(targets, scalars)
    pushes = np.where(on_scalar, gears[:, 0] != 0, gears.any(axis=1))
    is_adhesive = is_one_of(m.actuator_trntype, mujoco.mjtTrn.mjTRN_BODY)
    has_no_reference = on_site & (m.actuator_trnid[:, 1] < 0)
    bias, has_no_gain = _bias(m), _is_linear(m) & (m.actuator_gainprm[:, 0] == 0)
    faults = {
        ("its gear is zero on every axis that can move", "Set its gear"): ~pushes & ~is_adhesive,
        ("its gain is zero, so the control does nothing", "Set kp, kv or gainprm"): has_no_gain
        & ~bias.any(axis=1),
        ("no joint moves its site", "Put the site on a moving body"): has_no_reference
        & np.isin(targets, np.flatnonzero(~p.moves[m.site_bodyid])),
        ("a servo on a site has no position to measure", "Give it a refsite"): has_no_reference
        & (bias[:, 1] != 0),
    }
    for i in np.flatnonzero(has_no_gain & bias.any(axis=1)):
        problem = "its gain is zero, so it is a passive spring or damper"
        yield warning("actuator-off", p.name("actuator", i), problem, "Set kp or gainprm")
    for (problem, mend), applies in faults.items():
        for i in np.flatnonzero(applies):
            yield error("actuator-powerless", p.name("actuator", i), problem, mend)


def stuck(p: Patient) -> Iterator[Finding]:
    m = p.m
    sizes = np.linalg.norm(m.actuator_gear[m.actuator_outadr], axis=1)
    on_joint, is_linear = np.isin(m.actuator_trntype, JOINT_TRANSMISSIONS), _is_linear(m)
    for kind, is_on, frictions in (
        ("joint", on_joint, m.dof_frictionloss[m.jnt_dofadr]),
        ("tendon", m.actuator_trntype == TENDON_TRANSMISSION, m.tendon_frictionloss),
    ):
        for target in np.flatnonzero(frictions):
            drives = np.flatnonzero(is_on & (m.actuator_trnid[:, 0] == target) & (sizes > 0))
            strength = sum(sizes[i] * np.abs(_force_range(m, i)).max() for i in drives)
            if kind == "joint" and m.jnt_actfrclimited[target]:
                strength = min(strength, np.abs(m.jnt_actfrcrange[target]).max())
            if is_linear[drives].all() and 0 < strength <= frictions[target]:
                problem = f"its actuators give {strength:.3g}, and friction {frictions[target]:.3g}"
                yield error("cannot-move", p.name(kind, target), problem, _STRENGTHEN)


def weak(p: Patient) -> Iterator[Finding]:
    m = p.m
    on_joint, is_linear = np.isin(m.actuator_trntype, JOINT_TRANSMISSIONS), _is_linear(m)
    loads, bias, gears = _gravity_loads(p), _bias(m), m.actuator_gear[m.actuator_outadr, 0]
    for joint in np.flatnonzero(np.isin(m.jnt_type, (HINGE, SLIDE))):
        drives = np.flatnonzero(on_joint & (m.actuator_trnid[:, 0] == joint) & (gears != 0))
        if not drives.size or not is_linear[drives].all():
            continue
        limits = np.sort([gears[i] * _force_range(m, i) for i in drives]).sum(axis=0)
        if m.jnt_actfrclimited[joint]:
            limits = limits.clip(*m.jnt_actfrcrange[joint])
        dof, element = m.jnt_dofadr[joint], p.name("joint", joint)
        friction = m.dof_frictionloss[dof]
        unit, length = ("N m", "rad") if m.jnt_type[joint] == HINGE else ("N", "m")
        shortfall = np.maximum(limits[0] - loads[:, dof], loads[:, dof] - limits[1]) - friction
        stiffness = m.jnt_stiffness[joint] - bias[drives, 1] @ gears[drives] ** 2
        heaviest = np.abs(loads[:, dof]).max()
        if shortfall.max() > 1e-6 and not m.jnt_stiffness[joint]:
            needed = loads[shortfall.argmax(), dof]
            problem = (
                f"with nothing else to carry the weight one pose needs {needed:.3g} {unit}, and "
                f"its actuators give {limits[0]:.3g} to {limits[1]:.3g}"
            )
            yield warning("cannot-hold", element, problem, _STRENGTHEN)
        elif (
            bias[drives, 1].any()
            and heaviest - friction > stiffness * _LARGEST_SAG[m.jnt_type[joint]] > 0
        ):
            problem = (
                f"its servo is so soft that it sags by up to {heaviest / stiffness:.2g} {length}"
            )
            yield warning("servo-sags", element, problem, "Raise kp, or add gravcomp to the bodies")


def _force_range(m: mujoco.MjModel, i: np.integer) -> np.ndarray:
    """A servo's force grows with its error, so its control's range is no bound."""
    control, limits = m.actuator_ctrladr[i], np.array([-np.inf, np.inf])
    if m.actuator_ctrllimited[control] and not _bias(m)[i].any() and m.actuator_gainprm[i, 0]:
        limits = np.sort(m.actuator_gainprm[i, 0] * m.actuator_ctrlrange[control])
    return limits.clip(*m.actuator_forcerange[i]) if m.actuator_forcelimited[i] else limits


def _gravity_loads(p: Patient) -> np.ndarray:
    """The forces that hold the start pose, and poses with the driven joints anywhere in range."""
    m, d, rng = p.m, p.start(), np.random.default_rng(0)
    driven = m.actuator_trnid[np.isin(m.actuator_trntype, JOINT_TRANSMISSIONS), 0]
    joints = [j for j in np.unique(driven) if m.jnt_type[j] in (HINGE, SLIDE)]
    is_limited = m.jnt_limited[joints].astype(bool) & np.isfinite(m.jnt_range[joints]).all(axis=1)
    low, high = np.where(is_limited[:, None], m.jnt_range[joints], [-np.pi, np.pi]).T
    d.qvel, loads = 0, []
    for _ in range(_POSES):
        mujoco.mj_fwdKinematics(m, d)
        mujoco.mj_fwdVelocity(m, d)
        loads.append(d.qfrc_bias - d.qfrc_gravcomp)
        d.qpos[m.jnt_qposadr[joints]] = rng.uniform(low, high)
    return np.array(loads)
