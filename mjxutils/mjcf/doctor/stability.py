"""Reports a model that explodes or chatters, with fixes that have been tried on it."""

import copy
from collections.abc import Iterator

import mujoco

from mjxutils._src.compat import model_fields
from mjxutils.mjcf.doctor.context import Context, error, warning
from mjxutils.mjcf.doctor.remedies import stabilizing_changes
from mjxutils.mjcf.doctor.simulation import Instability, find_instability
from mjxutils.types import Finding

_NOTHING_WORKED = (
    "No change of an option, gain, stiffness or armature was stable here. Correct any negative "
    "damping and any huge speed in the keyframe"
)


def check_stability(context: Context) -> Iterator[Finding]:
    """Reports an explosion or chatter, with the changes after which there was none."""
    m = context.m
    instability = find_instability(context, m) if m.nv > 0 else None
    if instability is None:
        return

    changes = ", or ".join(stabilizing_changes(context, instability))
    fix = f"These were stable here: {changes}" if changes else _NOTHING_WORKED
    cause = f": {_cause(context, instability)}" if changes else ""
    joint = context.describe("joint", m.dof_jntid[instability.dof])
    start = f"starting from {context.pose_name}"
    explodes = f"it explodes in step {instability.steps}{cause}"
    if instability.kind == "explodes":
        yield error("unstable", joint, f"{start}, {explodes}", fix)
    elif instability.kind == "explodes when driven":
        problem = f"{start} with random controls within their ranges, {explodes}"
        yield error("unstable-when-driven", joint, problem, fix)
    else:
        problem = f"{start}, its speed oscillates every few steps{cause}"
        yield warning("chatter", joint, problem, fix)


def _cause(context: Context, instability: Instability) -> str:
    if instability.kind == "explodes when driven":
        return "its actuators move it too fast for the timestep"
    passive = copy.copy(context.m)
    passive.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
    if model_fields.count_actuators(context.m) > 0 and find_instability(context, passive) is None:
        return "its actuators are too stiff for the timestep"
    return "its springs or contacts are too stiff for the timestep"
