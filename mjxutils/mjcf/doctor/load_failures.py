"""Explains why a model does not compile."""

from collections.abc import Iterator

import mujoco

from mjxutils.mjcf.assets import Asset, find_missing, with_placeholders
from mjxutils.mjcf.doctor.context import error
from mjxutils.mjcf.sources import SHELL_INERTIA_FIX, PackageDirs, Source, read_spec, read_urdf_text
from mjxutils.mjcf.urdf.packages import MISSING_PACKAGE_FIX
from mjxutils.types import Finding

# The fix for each compiler error that contains the key.
FIX_BY_MESSAGE = {
    "no decoder found": "Convert the mesh to STL or OBJ",
    "mass and inertia of moving bodies": "Give the body a geom or an <inertial>",
    "size parameter is not positive in hfield": (
        "Its size is (half x, half y, top height, base thickness), and all must be above zero"
    ),
    "range[0] should be smaller": 'Give it a range, lower bound first, or drop limited="true"',
    "but not `limited`": 'Add limited="true", or remove autolimits="false"',
    "top-level default class": "Nest the class inside an unnamed <default>",
    "unknown default class": "Define the class in <default>, or correct its name",
    "at most one of 'fullinertia'": "Remove the orientation, which fullinertia includes",
    "A + B >= C": 'Correct the inertia, or set balanceinertia="true" in <compiler>',
    "of builtin texture": "Give a built-in texture a width and a height",
    "mesh volume is too small": 'Set inertia="shell" on the mesh',
    "coplanar vertices": "Collide with a thin box in place of the flat mesh",
}


def as_clause(message: object) -> str:
    """Puts one of MuJoCo's messages on one line, without its prefix and its final period."""
    return " ".join(str(message).removeprefix("Error: ").split()).rstrip(".")


def explain_load_failure(
    path: Source, failure: Exception, package_dirs: PackageDirs
) -> Iterator[Finding]:
    """Yields every missing file and outdated `shellinertia`, then the first error that remains."""
    try:
        spec = read_spec(path, package_dirs, urdf_visuals=False)
    except ValueError:
        yield _compile_error(failure)
        return
    missing = find_missing(spec)
    is_urdf = not isinstance(path, mujoco.MjSpec) and read_urdf_text(path) is not None
    for asset, tried_path in sorted(missing.items()):
        yield _missing_asset(spec, asset, tried_path, is_urdf)

    repaired = with_placeholders(spec, missing)
    outdated = _move_shell_inertia_to_meshes(repaired)
    yield from outdated
    if not missing and not outdated:
        yield _compile_error(failure)
        return
    try:
        repaired.compile()
    except ValueError as remaining_failure:
        yield _compile_error(remaining_failure)


def _missing_asset(spec: mujoco.MjSpec, asset: Asset, tried_path: str, is_urdf: bool) -> Finding:
    element = f"{asset.kind} {asset.element(spec).name or asset.file!r}"
    if asset.file.startswith("package://") and is_urdf:
        fix = MISSING_PACKAGE_FIX
    elif is_urdf:
        fix = 'Correct its filename, or add <mujoco><compiler meshdir="..."/></mujoco> to <robot>'
    elif "://" in asset.file:
        fix = 'Set strippath="true" and meshdir in <compiler>'
    else:
        fix = "Correct its file, or meshdir and texturedir in <compiler>"
    return error("missing-asset", element, f"there is no file {tried_path}", fix)


def _move_shell_inertia_to_meshes(spec: mujoco.MjSpec) -> list[Finding]:
    """Repairs the mesh geoms that have `shellinertia`, and returns a finding for each.

    MuJoCo's own errors do not name the attribute. If the mesh is flat, they blame its volume.
    """
    findings = []
    for position, geom in enumerate(spec.geoms):
        is_shell = geom.typeinertia == mujoco.mjtGeomInertia.mjINERTIA_SHELL
        mesh = spec.mesh(geom.meshname) if geom.type == mujoco.mjtGeom.mjGEOM_MESH else None
        if not is_shell or mesh is None:
            continue
        geom.typeinertia = mujoco.mjtGeomInertia.mjINERTIA_VOLUME
        mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
        element = f"geom {geom.name or position!r}"
        if geom.parent.name:
            element += f" of body {geom.parent.name!r}"
        problem = f"it has shellinertia, which MuJoCo no longer accepts with a mesh ({mesh.name!r})"
        findings.append(error("compile", element, problem, SHELL_INERTIA_FIX))
    return findings


def _compile_error(failure: Exception) -> Finding:
    problem = as_clause(failure.__cause__ or failure)  # MuJoCo's own message, without the path
    fixes = [fix for message, fix in FIX_BY_MESSAGE.items() if message in problem]
    fix = fixes[0] if fixes else "Correct the element that the message names"
    return error("compile", "the model", problem, fix)
