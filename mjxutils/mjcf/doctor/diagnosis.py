"""`diagnose`: loads a model as far as it goes, and runs every rule on it."""

from collections.abc import Iterator

import mujoco

from mjxutils._src.audit.audit_model import audit_model
from mjxutils._src.validation import check_size
from mjxutils.mjcf.assets import find_missing, with_stand_ins
from mjxutils.mjcf.doctor import contacts, drives, limits, sizes, stability
from mjxutils.mjcf.doctor.patient import Patient, error, warning
from mjxutils.mjcf.sources import (
    Source,
    collected_warnings,
    existing_file,
    is_binary,
    read_model,
    read_spec,
)
from mjxutils.types import Finding

_RULES = (
    *(
        limits.units,
        limits.setpoints,
        limits.switched_off,
        limits.start_pose,
        drives.powerless,
        drives.stuck,
        drives.weak,
    ),
    *(contacts.floor, contacts.penetration, contacts.feet),
    *(sizes.inertias, sizes.meshes, sizes.height_fields, stability.unstable),
)
_FULL = [int(mujoco.mjtWarning.mjWARN_CONTACTFULL), int(mujoco.mjtWarning.mjWARN_CNSTRFULL)]
_MENDS = {
    "no decoder found": "Convert the mesh to STL or OBJ",
    "mass and inertia of moving bodies": "Give the body a geom or an <inertial>",
    "size parameter is not positive in hfield": (
        "Its size is (half x, half y, top height, base thickness), all above zero"
    ),
    "range[0] should be smaller": 'Give it a range, lower bound first, or drop limited="true"',
    "but not `limited`": 'Add limited="true", or remove autolimits="false"',
    "top-level default class": "Nest the class inside an unnamed <default>",
    "unknown default class": "Define the class in <default>, or correct its name",
    "fullinertia and inertial orientation": "Remove the orientation: fullinertia holds it",
    "A + B >= C": 'Correct the inertia, or set balanceinertia="true" in <compiler>',
    "texture width must be positive": "Give a built-in texture a width and a height",
}


def diagnose(path: Source, *, keyframe: str | None = None) -> list[Finding]:
    """What is wrong with a model, where, and the mend. Errors come first.

    An error means that it will not load or simulate as written, in C or in MJX. A warning is true,
    but may be meant. It starts from `keyframe`, by default `home`, the first one, or else `qpos0`.
    """
    if not isinstance(path, mujoco.MjSpec):
        existing_file(path)
    with collected_warnings() as notices:
        try:
            spec = None if is_binary(path) else read_spec(path)
            m = spec.compile() if spec else read_model(path)
        except (ValueError, mujoco.FatalError) as failure:
            return list(_why_not(path, failure))
        findings = [
            warning("compiler", "the model", _sentence(text), "Follow MuJoCo's advice")
            for text in dict.fromkeys(str(notice.message) for notice in notices)
        ]
        check_size(m)
        patient = Patient(m, spec, keyframe)
        if absurd := list(sizes.absurd_numbers(patient)):
            return absurd
        for rule in _RULES:
            try:
                findings += rule(patient)
                if patient.d.warning.number[_FULL].any():
                    raise mujoco.FatalError("its contacts and constraints do not fit in memory")
            except mujoco.FatalError as failure:
                mend = "If it is out of memory, raise `memory` in <size>"
                findings.append(error("engine", "the model", _sentence(failure), mend))
                break
    return sorted(findings + audit_model(m), key=lambda finding: finding.severity != "error")


def _sentence(text: object) -> str:
    return " ".join(str(text).removeprefix("Error: ").split()).rstrip(".")


def _why_not(path: Source, failure: Exception) -> Iterator[Finding]:
    """Every missing file, and then the first other error."""
    try:
        spec = read_spec(path)
    except ValueError:
        spec = None
    if spec is not None and (missing := find_missing(spec)):
        for asset, tried in sorted(missing.items()):
            element = f"{asset.kind} {asset.element(spec).name or asset.file!r}"
            mend = "Correct its file, or meshdir and texturedir in <compiler>"
            if "://" in asset.file:
                mend = 'Set strippath="true" and meshdir in <compiler>'
            yield error("missing-asset", element, f"there is no file {tried}", mend)
        try:
            with_stand_ins(spec, missing).compile()
        except ValueError as other:
            failure = other
        else:
            return
    problem = _sentence(failure.__cause__ or failure)
    mend = next((mend for text, mend in _MENDS.items() if text in problem), "Correct what it names")
    yield error("compile", "the model", problem, mend)
