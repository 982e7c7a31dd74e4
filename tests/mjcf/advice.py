"""Follows a finding's advice on a model, as its reader would."""

import re
from typing import NamedTuple

import mujoco

from mjxutils import mjcf
from mjxutils._src.model.addresses import FREE


class Case(NamedTuple):
    """A model that has a finding, and a way to follow each alternative of its fix.

    A key of `remedies` is a regular expression that the fix must match. Its value is a tuple of
    texts to replace in the model, each followed by its replacement, or a function of the model's
    spec and of the match.
    """

    code: str
    xml: str
    remedies: dict


def edited(xml, *edits):
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in xml
        xml = xml.replace(old, new, 1)
    return xml


def diagnose_text(folder, xml):
    (folder / "model.xml").write_text(xml)
    return mjcf.diagnose(folder / "model.xml")


def follow_each_alternative(folder, case, fix):
    """Yields each remedy's pattern, and the findings after it has been applied."""
    for alternative in fix.split(", or "):
        assert any(re.search(pattern, alternative) for pattern in case.remedies), alternative
    for pattern, remedy in case.remedies.items():
        match = re.search(pattern, fix)
        assert match, fix
        if callable(remedy):
            spec = mujoco.MjSpec.from_string(case.xml)
            remedy(spec, match)
            yield pattern, mjcf.diagnose(spec)
        else:
            yield pattern, diagnose_text(folder, edited(case.xml, *remedy))


def _use_integrator(spec, match):
    spec.option.integrator = getattr(mujoco.mjtIntegrator, f"mjINT_{match[1].upper()}")
    spec.option.timestep = float(match[2] or spec.option.timestep)


def _set_timestep(spec, match):
    spec.option.timestep = float(match[1])


def _use_implicitfast_and_set_timestep(spec, match):
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    _set_timestep(spec, match)


def _joints(spec, match):
    """In the tests' models, the joint that goes wrong is named j."""
    is_local = "this joint" in match[0]
    return [x for x in spec.joints if (x.name == "j" if is_local else int(x.type) != FREE)]


def _add_armature(spec, match):
    for joint in _joints(spec, match):
        joint.armature += float(match[1])


def _divide_gains(spec, match):
    for actuator in spec.actuators:
        if actuator.target == "j" or "this joint" not in match[0]:
            if actuator.biasprm.any():
                actuator.gainprm /= float(match[1])
                actuator.biasprm /= float(match[1])
            else:
                actuator.gear /= float(match[1])


def _divide_stiffness(spec, match):
    for element in _joints(spec, match) + ([] if "this joint" in match[0] else spec.tendons):
        element.stiffness /= float(match[1])


def _move_kv(spec, match):
    for actuator in spec.actuators:
        target = spec.joint(actuator.target) or spec.tendon(actuator.target)
        target.damping[0] -= actuator.biasprm[2] * actuator.gear[0] ** 2
        actuator.biasprm[2] = 0


# The advice that the doctor gives with numbers that it has tried.
INTEGRATOR = {r'(\w+)(?: with timestep="(.+)")?, which was stable': _use_integrator}
TIMESTEP = {r'timestep="(.+?)" in <option>': _set_timestep}
BOTH_OPTIONS = {r'"implicitfast" timestep="(.+?)"': _use_implicitfast_and_set_timestep}
ARMATURE = {r"add an armature of (\S+) to \w+ joint": _add_armature}
GAINS = {r"divide the gains \(.*?\) of .*? by (\d+)": _divide_gains}
STIFFNESS = {r"divide the stiffness of .*? by (\d+)": _divide_stiffness}
PASSIVE_KV = {r"[Mm]ove (the|its) kv": _move_kv}
