"""Turns a spec's position servos into torque motors, so that their control law can be our own."""

from typing import NamedTuple

import mujoco
import numpy as np

from mjxutils._src.model.addresses import ctrl_indices
from mjxutils._src.model.element_types import is_one_of
from mjxutils._src.model.names import describe, resolve_distinct
from mjxutils.types import Elements


class Servos(NamedTuple):
    """The position servos that `servos_to_motors` replaced. Each field has a row for each.

    A servo's force was `kp * (target - length) - kd * velocity`. For a hinge or a slide, the length
    and the velocity are those of the joint times the actuator's `gear`.

    Attributes:
        ids: The actuators' ids.
        kp: The proportional gains.
        kd: The derivative gains, those from a `dampratio` included.
        target_range: The limits to which targets were clamped, `(n, 2)`. Infinite if none.
        effort_limit: The largest magnitude in each force range. Infinite if there is none.
    """

    ids: np.ndarray
    kp: np.ndarray
    kd: np.ndarray
    target_range: np.ndarray
    effort_limit: np.ndarray


def servos_to_motors(spec: mujoco.MjSpec, actuators: Elements | None = None) -> Servos:
    """Turns position servos into torque motors, and returns their gains.

    With the gains, the functions of `mxu.motors` can give the same servos a delay, a torque-speed
    curve or random gains. Each actuator keeps its name, id, gear and force range. Its `ctrl` is
    then a force, so each keyframe's target is replaced by the force that it caused.

    Args:
        spec: The spec to edit. It must compile.
        actuators: The names, ids or patterns of the servos. By default, every position servo:
            a `<position>`, or a `<general>` with the same law.

    Returns:
        The servos' ids, gains and limits, in the order given.

    Raises:
        ValueError: If there is no position servo, if a named actuator is not one, or if one has a
            time constant. The spec is then left as it was.

    Example:
        >>> spec = mujoco.MjSpec.from_string('''<mujoco><worldbody>
        ...   <body><joint name="knee"/><geom size="0.1"/></body></worldbody>
        ...   <actuator><position joint="knee" kp="40" kv="2"/></actuator></mujoco>''')
        >>> servos = mxu.mjcf.servos_to_motors(spec)
        >>> servos.kp.tolist(), servos.kd.tolist(), float(spec.compile().actuator_gainprm[0, 0])
        ([40.0], [2.0], 1.0)
    """
    m = spec.compile()
    ids = _select_servos(m, actuators)
    ctrls = ctrl_indices(m, ids)
    d = mujoco.MjData(m)
    for key in spec.keys:
        mujoco.mj_resetDataKeyframe(m, d, key.id)
        mujoco.mj_forward(m, d)
        d.ctrl[ctrls] = [d.actuator(i).force.item() for i in ids]
        key.ctrl = d.ctrl
    for i in ids:
        actuator = spec.actuators[i]
        actuator.set_to_motor()
        actuator.biasprm = np.zeros_like(actuator.biasprm)
        actuator.inheritrange = 0
        actuator.ctrllimited = bool(m.actuator_forcelimited[i])
        actuator.ctrlrange = m.actuator_forcerange[i]

    kp, kd = 0 - m.actuator_biasprm[ids, 1:3].T  # unlike negation, this never gives -0.0
    unlimited = [-np.inf, np.inf]
    targets = np.where(m.actuator_ctrllimited[ctrls, None], m.actuator_ctrlrange[ctrls], unlimited)
    forces = np.where(m.actuator_forcelimited[ids, None], m.actuator_forcerange[ids], unlimited)
    return Servos(ids, kp, kd, targets, np.abs(forces).max(axis=1))


def _select_servos(m: mujoco.MjModel, actuators: Elements | None) -> np.ndarray:
    gain = m.actuator_gainprm[:, 0]
    is_servo = (
        is_one_of(m.actuator_gaintype, mujoco.mjtGain.mjGAIN_FIXED)
        & is_one_of(m.actuator_biastype, mujoco.mjtBias.mjBIAS_AFFINE)
        & ~is_one_of(m.actuator_dyntype, mujoco.mjtDyn.mjDYN_INTEGRATOR)  # an <intvelocity>
        & (m.actuator_biasprm[:, 0] == 0)
        & (m.actuator_biasprm[:, 1] == -gain)
        & (gain > 0)
    )
    if actuators is None:
        ids = np.flatnonzero(is_servo)
    else:
        ids = resolve_distinct(m, "actuator", actuators).ravel()
    if not ids.size:
        raise ValueError("there is no position servo to replace")
    for i in ids.tolist():
        if not is_servo[i]:
            raise ValueError(f"{describe(m, 'actuator', i)} is not a position servo")
        if m.actuator_actnum[i]:
            raise ValueError(
                f"{describe(m, 'actuator', i)} filters its target, which a torque motor would "
                "lose: remove its timeconst, or leave it out"
            )
    return ids
