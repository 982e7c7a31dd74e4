"""Simulates briefly, to see whether the model explodes or chatters, and what cures it."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import mujoco
import numpy as np

from mjxutils.mjcf.doctor.patient import Patient, error, warning
from mjxutils.types import Finding

_STEPS, _SPELLS = 1000, 4
_NUDGE, _VISIBLE, _RUNAWAY = 1e-3, 0.05, 1e4  # speeds
_IMPLICIT = mujoco.mjtIntegrator.mjINT_IMPLICITFAST


class _Trouble(NamedTuple):
    explodes: bool
    dof: Any
    step: int


def _simulate(p: Patient, m: mujoco.MjModel, steps: int = _STEPS) -> _Trouble | None:
    d = p.start(m)
    d.qvel += _NUDGE * np.random.default_rng(0).normal(size=m.nv)  # rest can be an equilibrium
    speeds = np.zeros((steps, m.nv))
    for step in range(steps):
        mujoco.mj_step(m, d)
        speeds[step] = d.qvel
        bad = d.warning[mujoco.mjtWarning.mjWARN_BADQACC]
        if bad.number or not np.all(np.abs(d.qvel) < _RUNAWAY):
            return _Trouble(True, bad.lastinfo if bad.number else np.abs(d.qvel).argmax(), step)
    # A force limit turns an explosion into a speed that swings to and fro every few steps.
    # So does an impact, but not in every spell of the second half.
    changes = np.diff(speeds[steps // 2 :].reshape(_SPELLS, -1, m.nv), axis=1)
    reversals = np.mean(changes[:, 1:] * changes[:, :-1] < 0, axis=1)
    swing = np.min(np.median(np.abs(changes), axis=1) * (reversals > 0.3), axis=0)
    return _Trouble(False, swing.argmax(), steps) if swing.max() > _VISIBLE else None


def unstable(p: Patient) -> Iterator[Finding]:
    if not p.m.nv or not (trouble := _simulate(p, p.m)):
        return

    def is_cured_by(steps: int = _STEPS, **options: float) -> bool:
        m = copy.copy(p.m)
        for option, value in options.items():
            setattr(m.opt, option, value)
        return _simulate(p, m, steps) is None

    opt, cures = p.m.opt, []
    if is_cured_by(integrator=_IMPLICIT):
        cures.append('integrator="implicitfast"')
    if opt.iterations < 100 and is_cured_by(iterations=100, ls_iterations=50):
        cures.append('iterations="100" ls_iterations="50"')
    for factor in (2, 4, 8, 16, 32):
        if is_cured_by(_STEPS * 2, timestep=opt.timestep / factor):
            cures.append(f'timestep="{opt.timestep / factor:g}"')
            break
    unpowered = opt.disableflags | int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
    by_gains = p.m.nactuator > 0 and is_cured_by(disableflags=unpowered)
    mend = f"Lower the {'gains' if by_gains else 'stiffness'}, or add armature"
    if cures:
        mend += f", or set {' or '.join(cures)} in <option>, which was stable here"

    element = p.name("joint", p.m.dof_jntid[trouble.dof])
    cause = (
        f"its {'actuators are' if by_gains else 'springs or contacts are'} too stiff for the step"
    )
    if trouble.explodes:
        problem = f"from {p.pose} it explodes in step {trouble.step + 1}: {cause}"
        yield error("unstable", element, problem, mend)
    else:
        problem = f"from {p.pose} its speed swings to and fro every few steps: {cause}"
        yield warning("chatter", element, problem, mend)
