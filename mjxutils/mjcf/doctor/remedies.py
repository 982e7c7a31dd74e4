"""Finds changes that make a model stable, by trying them on copies of it.

A change is offered only if the changed model is stable and has no new finding. Each kind of change
is a series of candidates, from the mildest to the strongest.
"""

import copy
import functools
import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from mjxutils._src.audit.rules import AT_A_STABLE_TIMESTEP
from mjxutils._src.compat import model_fields
from mjxutils._src.model.addresses import FREE
from mjxutils.mjcf.doctor import actuators
from mjxutils.mjcf.doctor.context import Context
from mjxutils.mjcf.doctor.simulation import STEPS, Instability, find_instability, simulate_undriven
from mjxutils.types import Finding

_DIVISORS = (2, 4, 10, 30, 100, 1000, 10_000)  # of gains and stiffnesses
_ARMATURE_FACTORS = (0.1, 1, 10, 100, 1000, 10_000)  # of the joint's inertia
_TIMESTEP_DIVISORS = tuple(2**power for power in range(1, 11))
_MAX_STEPS = 32 * STEPS
_CONVERGED_SOLVER = {"iterations": 100, "ls_iterations": 50}

_UNTRIED_INTEGRATORS = re.compile(rf"(\w+(?: or \w+)?){AT_A_STABLE_TIMESTEP}")


class _Candidate(NamedTuple):
    advice: str
    model: mujoco.MjModel


def stabilizing_changes(context: Context, instability: Instability) -> list[str]:
    """Returns the mildest change of each kind that removes an instability, as advice."""
    m = context.m
    joint = m.dof_jntid[instability.dof]
    # A change might only delay an explosion, so a trial lasts twice as long as that took. Chatter,
    # and an explosion under random controls, get the whole time of the first simulation.
    steps = 2 * instability.steps if instability.kind == "explodes" else STEPS
    first_that_works = functools.partial(
        _first_that_works,
        context,
        duration=steps * m.opt.timestep,
        strict=instability.kind == "explodes when driven",
    )
    options = first_that_works(_implicit_integrator(m), _more_iterations(m), _shorter_timesteps(m))
    options = options or first_that_works(_implicit_and_shorter(m))
    edits = first_that_works(
        _passive_damping(m),
        _more_armature(m, joint),
        _lower_gains(m, joint),
        _softer_springs(m, joint),
    )
    return [f"set {' or '.join(options)} in <option>", *edits] if options else edits


def with_tried_integrators(context: Context, findings: list[Finding]) -> list[Finding]:
    """Completes the audit's advice to change the integrator with a timestep that is stable."""

    @functools.cache
    def tried(names: str) -> str:
        advice = _first_that_works(context, _other_integrators(context.m, names.split(" or ")))
        if advice:
            return f"{advice[0]}, which was stable here"
        return f"{names} with care: here that was unstable, or brought another finding"

    def complete(fix: str) -> str:
        return _UNTRIED_INTEGRATORS.sub(lambda match: tried(match[1]), fix)

    return [finding._replace(mend=complete(finding.fix)) for finding in findings]


def _first_that_works(
    context: Context, *series: Iterable[_Candidate], duration: float = 0, strict: bool = False
) -> list[str]:
    """Returns the advice of the first candidate in each series that works for `duration` s."""
    known_codes = _side_effects(context)

    def works(m: mujoco.MjModel) -> bool:
        steps = round(duration / m.opt.timestep)
        if steps > _MAX_STEPS:
            return False
        changed = context.with_model(m)
        try:
            return (
                find_instability(changed, m) is None  # as the doctor's next run will simulate
                and not _stalls(context, m)
                and _side_effects(changed) <= known_codes
                and find_instability(context, m, min_steps=steps, strict=strict) is None
            )
        except mujoco.FatalError:
            return False

    advice = []
    for candidates in series:
        for candidate in candidates:
            if works(candidate.model):
                advice.append(candidate.advice)
                break
    return advice


def _stalls(context: Context, m: mujoco.MjModel) -> bool:
    """Whether RK4 only seems stable, because force limits make its stages cancel."""
    if m.opt.integrator != mujoco.mjtIntegrator.mjINT_RK4:
        return False
    unlimited = copy.copy(m)
    unlimited.actuator_forcelimited = False
    unlimited.jnt_actfrclimited = False
    unlimited.tendon_actfrclimited = False
    return simulate_undriven(context, unlimited, STEPS) is not None


def _side_effects(context: Context) -> set[str]:
    """Returns the codes of those findings that a change of options or gains can bring."""
    findings = (
        *context.audit,
        *actuators.check_against_friction(context),
        *actuators.check_against_gravity(context),
    )
    return {finding.code for finding in findings}


# Changes of <option>.


def _with_options(m: mujoco.MjModel, **options: float) -> mujoco.MjModel:
    variant = copy.copy(m)
    for option, value in options.items():
        setattr(variant.opt, option, value)
    return variant


def _with_integrator(m: mujoco.MjModel, name: str) -> mujoco.MjModel:
    return _with_options(m, integrator=getattr(mujoco.mjtIntegrator, f"mjINT_{name.upper()}"))


def _implicit_integrator(m: mujoco.MjModel) -> Iterator[_Candidate]:
    yield _Candidate('integrator="implicitfast"', _with_integrator(m, "implicitfast"))


def _more_iterations(m: mujoco.MjModel) -> Iterator[_Candidate]:
    if m.opt.iterations < _CONVERGED_SOLVER["iterations"]:
        advice = " ".join(f'{option}="{value}"' for option, value in _CONVERGED_SOLVER.items())
        yield _Candidate(advice, _with_options(m, **_CONVERGED_SOLVER))


def _shorter_timesteps(m: mujoco.MjModel) -> Iterator[_Candidate]:
    for divisor in _TIMESTEP_DIVISORS:
        timestep = f"{m.opt.timestep / divisor:.3g}"
        yield _Candidate(f'timestep="{timestep}"', _with_options(m, timestep=float(timestep)))


def _implicit_and_shorter(m: mujoco.MjModel) -> Iterator[_Candidate]:
    if m.opt.integrator != mujoco.mjtIntegrator.mjINT_IMPLICITFAST:
        (implicit,) = _implicit_integrator(m)
        for shorter in _shorter_timesteps(implicit.model):
            yield _Candidate(f"{implicit.advice} {shorter.advice}", shorter.model)


def _other_integrators(m: mujoco.MjModel, names: list[str]) -> Iterator[_Candidate]:
    for name in names:
        variant = _with_integrator(m, name)
        yield _Candidate(name, variant)
        for shorter in _shorter_timesteps(variant):
            yield _Candidate(f"{name} with {shorter.advice}", shorter.model)


# Changes of joints and actuators: first on the joint that went wrong, and then everywhere.


def _passive_damping(m: mujoco.MjModel) -> Iterator[_Candidate]:
    """Euler integrates a joint's damping implicitly, but not a servo's."""
    _, position_term, velocity_term = actuators.affine_bias(m).T
    is_on_joint = actuators.is_on_scalar_joint(m)
    servos = np.flatnonzero(is_on_joint & (position_term != 0) & (velocity_term < 0))
    if servos.size:
        variant = copy.copy(m)
        dofs = m.jnt_dofadr[m.actuator_trnid[servos, 0]]
        gears = model_fields.actuator_gears(m)[servos, 0]
        np.add.at(variant.dof_damping, dofs, -velocity_term[servos] * gears**2)
        variant.actuator_biasprm[servos, 2] = 0
        advice = "move the kv of each position servo into its joint's damping (times gear²)"
        yield _Candidate(advice, variant)


def _more_armature(m: mujoco.MjModel, joint: int) -> Iterator[_Candidate]:
    if m.jnt_type[joint] == FREE:  # where armature would stand for nothing real
        return
    inertia = 10 ** math.ceil(math.log10(max(m.dof_M0[m.jnt_dofadr[joint]], mujoco.mjMINVAL)))
    for where, dofs in (
        ("this joint", m.dof_jntid == joint),
        ("every joint that is not free", m.jnt_type[m.dof_jntid] != FREE),
    ):
        for factor in _ARMATURE_FACTORS:
            variant = copy.copy(m)
            variant.dof_armature[dofs] += factor * inertia
            mujoco.mj_setConst(variant, mujoco.MjData(variant))
            yield _Candidate(f"add an armature of {factor * inertia:g} to {where}", variant)


def _lower_gains(m: mujoco.MjModel, joint: int) -> Iterator[_Candidate]:
    is_linear = actuators.is_linear(m)
    drives_joint = actuators.is_on_joint(m) & (m.actuator_trnid[:, 0] == joint)
    for which, chosen in (
        ("this joint's actuators", is_linear & drives_joint),
        ("all motors and servos", is_linear),
    ):
        for divisor in _DIVISORS if chosen.any() else ():
            variant = copy.copy(m)
            variant.actuator_gainprm[chosen] /= divisor
            variant.actuator_biasprm[chosen] /= divisor
            advice = (
                f"divide the gains (a servo's kp and kv, a motor's gear) of {which} by {divisor}"
            )
            yield _Candidate(advice, variant)


def _softer_springs(m: mujoco.MjModel, joint: int) -> Iterator[_Candidate]:
    for which, joints, tendons in (
        ("this joint", np.arange(m.njnt) == joint, np.zeros(m.ntendon, bool)),
        ("all joints and tendons", np.ones(m.njnt, bool), np.ones(m.ntendon, bool)),
    ):
        has_springs = m.jnt_stiffness[joints].any() or m.tendon_stiffness[tendons].any()
        for divisor in _DIVISORS if has_springs else ():
            variant = copy.copy(m)
            variant.jnt_stiffness[joints] /= divisor
            variant.tendon_stiffness[tendons] /= divisor
            yield _Candidate(f"divide the stiffness of {which} by {divisor}", variant)
