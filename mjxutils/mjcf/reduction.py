"""Reduces a model to what kinematics and dynamics need, without its geometry."""

from collections.abc import Sequence

import mujoco
import numpy as np

from mjxutils._src.compat import versions
from mjxutils._src.model.names import resolve_distinct
from mjxutils._src.user_warnings import warn
from mjxutils._src.validation import check_size
from mjxutils.mjcf.assets import Asset, file_assets, find_missing, with_placeholders
from mjxutils.mjcf.lost_physics import lost_in_rebuilding, lost_with_geoms
from mjxutils.mjcf.rebuild import INERTIAL_FIELDS, rebuild
from mjxutils.mjcf.sources import (
    PackageDirs,
    Source,
    encoding_errors,
    is_binary,
    load_errors,
    read_model,
    read_spec,
)
from mjxutils.mjcf.strip_geometry import strip_geometry
from mjxutils.mjcf.urdf.packages import MISSING_PACKAGE_FIX
from mjxutils.mjcf.xml_text import as_plain_text

_OTHER_PLACEHOLDER_SIZE = 0.13  # m; any size but the default would do


def load_without_meshes(path: Source, *, package_dirs: PackageDirs = ()) -> mujoco.MjModel:
    """Loads a model without any geoms, meshes or textures, but with the same bodies and masses.

    Sites, actuators, tendons, sensors and keyframes stay, unless they refer to a geom. A warning
    names any passive force that goes with the geoms. Asset files need not exist, unless a body
    takes its mass from one.

    Args:
        path: An MJCF or URDF file, or an `MjSpec`, which is not changed. An MJB file gives the
            smaller model of `reduced_spec`.
        package_dirs: More folders in which to find a URDF's packages, as for `load_urdf`.

    Returns:
        The compiled model.

    Raises:
        ValueError: If the model does not load, or if a mesh that gives a body its mass is missing.

    Example:
        >>> spec = mujoco.MjSpec.from_string(
        ...     '<mujoco><asset><mesh name="shell" file="absent.stl"/></asset><worldbody><body>'
        ...     '<joint/><inertial pos="0 0 0" mass="2" diaginertia="1 1 1"/>'
        ...     '<geom type="mesh" mesh="shell"/></body></worldbody></mujoco>'
        ... )
        >>> model = mxu.mjcf.load_without_meshes(spec)
        >>> model.ngeom, model.body_mass.tolist()
        (0, [0.0, 2.0])
    """
    versions.require("reducing a model")
    if is_binary(path):
        return reduced_spec(path).compile()
    spec = read_spec(path, package_dirs, urdf_visuals=False)
    with load_errors(path):
        spec = _without_unneeded_files(spec)
        m = spec.compile()
        for message in lost_with_geoms(m):
            warn(message)
        strip_geometry(spec, m)
        return spec.compile()


def reduced_spec(
    path: Source,
    *,
    keep_sites: str | Sequence[str] = (),
    keep_couplings: bool = False,
    package_dirs: PackageDirs = (),
) -> mujoco.MjSpec:
    """Returns a new spec with a model's bodies, joints and passive physics, and no geometry.

    It keeps mass that came from geoms, the joints' limits, springs, damping, friction loss and
    armature, fixed tendons that have any of those, fluid forces, and the options that these depend
    on. Actuators go, but their armature and damping are added to their joints and tendons. A
    warning names any other force that is lost, apart from contacts. Asset files need not exist,
    unless a body takes its mass from one.

    Args:
        path: An MJCF, URDF or MJB file, or an `MjSpec`, which is not changed.
        keep_sites: The names of the sites to keep, such as end effectors.
        keep_couplings: Whether to keep equalities, such as closed loops and mimic joints, and
            spatial tendons that act without an actuator. Their sites are then kept too.
        package_dirs: More folders in which to find a URDF's packages, as for `load_urdf`.

    Returns:
        The reduced spec, whose bodies and joints have the same ids as in the original.

    Raises:
        ValueError: If the model does not load, if a site does not exist, or if a mesh that gives a
            body its mass is missing.

    Example:
        >>> spec = mujoco.MjSpec.from_string(
        ...     '<mujoco><worldbody><body><joint/><geom size="1" mass="2"/>'
        ...     '<site name="tip"/><site name="imu"/></body></worldbody></mujoco>'
        ... )
        >>> model = mxu.mjcf.reduced_spec(spec, keep_sites=["tip"]).compile()
        >>> model.ngeom, model.nsite, model.body_mass.tolist()
        (0, 1, [0.0, 2.0])
    """
    versions.require("reducing a model")
    if is_binary(path):
        m = read_model(path)
    else:
        original = read_spec(path, package_dirs, urdf_visuals=False)
        with load_errors(path):
            m = _without_unneeded_files(original).compile()
    with encoding_errors(path):
        site_ids = resolve_distinct(m, "site", keep_sites).ravel()
        spec = rebuild(m, site_ids, keep_couplings=keep_couplings)
        for message in lost_in_rebuilding(m, keep_couplings=keep_couplings):
            warn(message)
    return spec


def reduced_xml(
    path: Source,
    *,
    keep_sites: str | Sequence[str] = (),
    keep_couplings: bool = False,
    package_dirs: PackageDirs = (),
) -> str:
    """Returns the model of `reduced_spec` as MJCF that refers to no other file.

    Numbers are written in full precision. The command `mjxutils reduce` does the same.

    Args:
        path: An MJCF, URDF or MJB file, or an `MjSpec`, which is not changed.
        keep_sites: The names of the sites to keep, such as end effectors.
        keep_couplings: Whether to keep equalities, such as closed loops and mimic joints, and
            spatial tendons that act without an actuator. Their sites are then kept too.
        package_dirs: More folders in which to find a URDF's packages, as for `load_urdf`.

    Returns:
        The MJCF text.

    Raises:
        ValueError: As `reduced_spec` does, or if the tree is too deep for MuJoCo's XML parser.

    Example:
        >>> spec = mujoco.MjSpec.from_string(
        ...     '<mujoco><worldbody><body><joint/><geom size="1"/></body></worldbody></mujoco>'
        ... )
        >>> xml = mxu.mjcf.reduced_xml(spec)
        >>> "<inertial" in xml, "<geom" in xml
        (True, False)
    """
    spec = reduced_spec(
        path, keep_sites=keep_sites, keep_couplings=keep_couplings, package_dirs=package_dirs
    )
    check_size(spec.compile(), as_xml=True)
    return as_plain_text(spec.to_xml())


def _without_unneeded_files(spec: mujoco.MjSpec) -> mujoco.MjSpec:
    """Returns a copy with placeholders for asset files, and the same masses and inertias.

    If no mesh gives a body its mass, every file is replaced. Otherwise only the missing ones are.
    """
    assets = file_assets(spec)
    meshes = [asset for asset in assets if asset.kind == "mesh"]
    if not _affects_inertia(spec, meshes, replaced=assets):
        return with_placeholders(spec, assets)

    missing = find_missing(spec)
    needed_paths = [
        path
        for asset, path in missing.items()
        if asset.kind == "mesh" and _affects_inertia(spec, [asset], replaced=list(missing))
    ]
    if needed_paths:
        fix = MISSING_PACKAGE_FIX if needed_paths[0].startswith("package:") else "Supply the file"
        raise ValueError(
            f"a body takes its mass from {', '.join(dict.fromkeys(needed_paths))}, which is "
            f"missing. {fix}, or give the body an <inertial>"
        )
    return with_placeholders(spec, missing)


def _affects_inertia(
    spec: mujoco.MjSpec, meshes: Sequence[Asset], *, replaced: Sequence[Asset]
) -> bool:
    """Whether any body's inertial changes when the placeholders of these meshes change size."""
    original = with_placeholders(spec, replaced)
    resized = with_placeholders(original, meshes, size=_OTHER_PLACEHOLDER_SIZE)
    return not np.array_equal(_inertials(original.compile()), _inertials(resized.compile()))


def _inertials(m: mujoco.MjModel) -> np.ndarray:
    return np.concatenate([getattr(m, f"body_{field}").ravel() for field in INERTIAL_FIELDS])
