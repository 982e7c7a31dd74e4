"""Short simulations in the C engine that show whether a model explodes or chatters."""

import itertools
import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import mujoco
import numpy as np

from mjxutils.mjcf.doctor.context import Context

STEPS = 1000

# Factoring the mass matrix takes time in the cube of the tree's depth, so a chain of more than
# about 400 joints gets fewer steps.
_MAX_OPERATIONS = 2e10
_MIN_STEPS = 50

# Speeds, in m/s or rad/s.
_PERTURBATION = 1e-3
_CHATTER_AMPLITUDE = 0.05
_EXPLOSION_SPEED = 1e4

# Chatter is an acceleration that reverses in this fraction of the steps, in each of the windows.
_CHATTER_REVERSAL_RATE = 0.3
_CHATTER_WINDOWS = 4
_CHATTER_STEPS = STEPS // 2

# For how many steps a random control is held, in turn: from noise to steps that reach the limits.
_HOLDS = (1,) * 100 + (10,) * 20 + (100,) * 2

_DIVERGENCE_WARNINGS = (
    int(mujoco.mjtWarning.mjWARN_BADQVEL),
    int(mujoco.mjtWarning.mjWARN_BADQACC),
)


class Instability(NamedTuple):
    """How a simulation went wrong, in which degree of freedom, and after how many steps."""

    kind: Literal["explodes", "chatters", "explodes when driven"]
    dof: int
    steps: int


def find_instability(
    context: Context, m: mujoco.MjModel, *, min_steps: int = 0, strict: bool = False
) -> Instability | None:
    """Simulates with the controls of the start pose, and then with random ones.

    Args:
        context: Gives the start pose, and the timestep at which the controls change.
        m: The model, or an edited copy of it.
        min_steps: Makes each simulation last at least this long.
        strict: Whether turning by a radian in one step counts as an explosion under random
            controls. Such a model is close to one, but a motor can truly spin a rotor that fast.
    """
    operations_per_step = np.square(m.M_rownnz, dtype=float).sum()
    steps = int(np.clip(_MAX_OPERATIONS / max(operations_per_step, 1), _MIN_STEPS, STEPS))
    steps = max(steps, min_steps)
    undriven = simulate_undriven(context, m, steps)
    if undriven is not None and undriven.kind == "explodes":
        return undriven
    return _simulate_driven(context, m, steps, strict) or undriven


def _perturbed_start(context: Context, m: mujoco.MjModel) -> mujoco.MjData:
    d = context.make_data(m)
    # Without a perturbation, the model could rest in an unstable equilibrium.
    d.qvel += _PERTURBATION * np.random.default_rng(0).normal(size=m.nv)
    return d


def simulate_undriven(context: Context, m: mujoco.MjModel, steps: int) -> Instability | None:
    """Simulates with the controls of the start pose."""
    d = _perturbed_start(context, m)
    recent_velocities = np.zeros((_CHATTER_STEPS, m.nv))
    chatter = None
    for step in range(1, steps + 1):
        dof = _step_and_find_explosion(m, d, _EXPLOSION_SPEED)
        if dof is not None:
            return Instability("explodes", dof, step)
        recent_velocities[(step - 1) % _CHATTER_STEPS] = d.qvel
        if step % STEPS == 0 and chatter is None:
            amplitudes = _chatter_amplitudes(recent_velocities)
            if amplitudes.max(initial=0) > _CHATTER_AMPLITUDE:
                chatter = Instability("chatters", int(amplitudes.argmax()), step)
    return chatter


def _simulate_driven(
    context: Context, m: mujoco.MjModel, steps: int, strict: bool
) -> Instability | None:
    """Drives every control that has a range. Nothing says how large the others may be."""
    has_range = m.actuator_ctrllimited.astype(bool) & np.isfinite(m.actuator_ctrlrange).all(axis=1)
    controls = np.flatnonzero(has_range)
    if not controls.size:
        return None
    d = _perturbed_start(context, m)
    decimation = round(context.m.opt.timestep / m.opt.timestep)
    signal = _random_controls(m.actuator_ctrlrange[controls], decimation)
    for step in range(1, steps + 1):
        d.ctrl[controls] = next(signal)
        dof = _step_and_find_explosion(m, d, 1 / m.opt.timestep if strict else math.inf)
        if dof is not None:
            return Instability("explodes when driven", dof, step)
    return None


def _random_controls(ranges: np.ndarray, decimation: int) -> Iterator[np.ndarray]:
    """Yields controls of which half are at a bound, as those of an untrained policy are."""
    low, high = ranges.T
    rng = np.random.default_rng(0)
    while True:
        for hold in _HOLDS:
            fractions = rng.uniform(-0.5, 1.5, len(low)).clip(0, 1)
            yield from itertools.repeat(low + fractions * (high - low), hold * decimation)


def _step_and_find_explosion(m: mujoco.MjModel, d: mujoco.MjData, max_speed: float) -> int | None:
    """Takes one step, and returns the degree of freedom that explodes, if one does."""
    try:
        mujoco.mj_step(m, d)
    except mujoco.FatalError:  # at a huge speed, the solver can fail before MuJoCo's own check
        if np.abs(d.qvel).max() < _EXPLOSION_SPEED:
            raise
        max_speed = 0
    counts = d.warning.number
    for warning in _DIVERGENCE_WARNINGS:
        if counts[warning]:
            return int(d.warning.lastinfo[warning])
    speeds = np.abs(d.qvel)
    return None if speeds.max(initial=0) < max_speed else int(speeds.argmax())  # NaN explodes too


def _chatter_amplitudes(velocities: np.ndarray) -> np.ndarray:
    """Returns each degree of freedom's typical change of speed in a step, or 0 without chatter.

    A force limit turns an explosion into a speed that oscillates every few steps. An impact looks
    the same but does not last, so the oscillation has to show in every window of time.
    """
    windows = velocities.reshape(_CHATTER_WINDOWS, len(velocities) // _CHATTER_WINDOWS, -1)
    changes = np.diff(windows, axis=1)
    reversal_rate = np.mean(changes[:, 1:] * changes[:, :-1] < 0, axis=1)
    oscillates = (reversal_rate > _CHATTER_REVERSAL_RATE).all(axis=0)
    amplitudes = np.zeros(len(oscillates))
    amplitudes[oscillates] = np.median(np.abs(changes[..., oscillates]), axis=1).min(axis=0)
    return amplitudes
