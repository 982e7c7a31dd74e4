"""Simulates briefly to see whether a model explodes or chatters, and which options prevent that."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from mjxutils.mjcf.doctor.context import Context, error, warning
from mjxutils.types import Finding

_STEPS = 1000

# Speeds, in m/s or rad/s.
_PERTURBATION = 1e-3
_CHATTER_AMPLITUDE = 0.05
_EXPLOSION_SPEED = 1e4

# Chatter is an acceleration that reverses in this fraction of the steps, in each of the windows.
_CHATTER_REVERSAL_RATE = 0.3
_CHATTER_WINDOWS = 4


class _Instability(NamedTuple):
    explodes: bool  # or else it chatters
    dof: int
    step: int


def check_stability(context: Context) -> Iterator[Finding]:
    """Reports an explosion or chatter, with the options under which there was none."""
    m = context.m
    if m.nv == 0:
        return
    instability = _simulate(context, m, _STEPS)
    if instability is None:
        return

    options = _stabilizing_options(context)
    no_actuation = m.opt.disableflags | int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
    if m.nactuator > 0 and _is_stable_with(context, disableflags=no_actuation):
        cause = "its actuators are too stiff for the time step"
        fix = "Lower the gains, or add armature"
    else:
        cause = "its springs or contacts are too stiff for the time step"
        fix = "Lower the stiffness, or add armature"
    if options:
        fix += f", or set {' or '.join(options)} in <option>, which was stable here"

    joint = context.describe("joint", m.dof_jntid[instability.dof])
    start = f"starting from {context.pose_name}"
    if instability.explodes:
        problem = f"{start}, it explodes in step {instability.step + 1}: {cause}"
        yield error("unstable", joint, problem, fix)
    else:
        problem = f"{start}, its speed oscillates every few steps: {cause}"
        yield warning("chatter", joint, problem, fix)


def _stabilizing_options(context: Context) -> list[str]:
    """Returns the attributes of `<option>` that each make the model stable."""
    opt = context.m.opt
    options = []
    if _is_stable_with(context, integrator=mujoco.mjtIntegrator.mjINT_IMPLICITFAST):
        options.append('integrator="implicitfast"')
    if opt.iterations < 100 and _is_stable_with(context, iterations=100, ls_iterations=50):
        options.append('iterations="100" ls_iterations="50"')
    for divisor in (2, 4, 8, 16, 32):
        timestep = opt.timestep / divisor
        if _is_stable_with(context, 2 * _STEPS, timestep=timestep):
            options.append(f'timestep="{timestep:g}"')
            break
    return options


def _is_stable_with(context: Context, steps: int = _STEPS, **options: float) -> bool:
    variant = copy.copy(context.m)
    for option, value in options.items():
        setattr(variant.opt, option, value)
    return _simulate(context, variant, steps) is None


def _simulate(context: Context, m: mujoco.MjModel, steps: int) -> _Instability | None:
    d = context.make_data(m)
    # Without a perturbation, the model could rest in an unstable equilibrium.
    d.qvel += _PERTURBATION * np.random.default_rng(0).normal(size=m.nv)
    velocities = np.zeros((steps, m.nv))
    for step in range(steps):
        mujoco.mj_step(m, d)
        velocities[step] = d.qvel
        bad_qacc = d.warning[mujoco.mjtWarning.mjWARN_BADQACC]
        if bad_qacc.number:
            return _Instability(explodes=True, dof=bad_qacc.lastinfo, step=step)
        if not np.all(np.abs(d.qvel) < _EXPLOSION_SPEED):  # also true for NaN
            return _Instability(explodes=True, dof=int(np.abs(d.qvel).argmax()), step=step)

    amplitudes = _chatter_amplitudes(velocities[steps // 2 :])
    if amplitudes.max() > _CHATTER_AMPLITUDE:
        return _Instability(explodes=False, dof=int(amplitudes.argmax()), step=steps)
    return None


def _chatter_amplitudes(velocities: np.ndarray) -> np.ndarray:
    """Returns each degree of freedom's typical change of speed in a step, or 0 without chatter.

    A force limit turns an explosion into a speed that oscillates every few steps. An impact looks
    the same but does not last, so the oscillation has to show in every window of time.
    """
    windows = velocities.reshape(_CHATTER_WINDOWS, -1, velocities.shape[1])
    changes = np.diff(windows, axis=1)
    reversal_rate = np.mean(changes[:, 1:] * changes[:, :-1] < 0, axis=1)
    typical_change = np.median(np.abs(changes), axis=1)
    return np.where(reversal_rate > _CHATTER_REVERSAL_RATE, typical_change, 0).min(axis=0)
