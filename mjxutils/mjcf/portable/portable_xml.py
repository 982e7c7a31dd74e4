"""`portable_xml`: flattens a model, adapts it to its target, and checks the result."""

import os
from collections.abc import Mapping
from typing import NamedTuple

import mujoco

from mjxutils._src.compat import versions
from mjxutils._src.validation import check_choice, check_size
from mjxutils.mjcf.portable import asset_paths, flatten
from mjxutils.mjcf.portable.compare_models import differing_fields
from mjxutils.mjcf.portable.document import Note
from mjxutils.mjcf.portable.isaac import adapt_for_isaac
from mjxutils.mjcf.portable.rename import rename_joints_and_tendons
from mjxutils.mjcf.portable.zeno import adapt_for_zeno, unsupported_by_zeno
from mjxutils.mjcf.sources import PackageDirs, PathLike, Source, load_errors, read_spec

TARGETS = ("mujoco", "isaac", "zeno")


class PortableModel(NamedTuple):
    """The result of `portable_xml`.

    Attributes:
        xml: The MJCF text.
        changes: What was rewritten.
        unsupported: What was kept although the target may ignore it. Only the target `"zeno"`
            fills this list.

    Example:
        >>> xml, changes, unsupported = mxu.mjcf.portable_xml(mujoco.MjSpec())
        >>> xml.startswith("<mujoco"), unsupported
        (True, [])
    """

    xml: str
    changes: list[Note]
    unsupported: list[Note]


def portable_xml(
    path: Source,
    *,
    target: str = "mujoco",
    directory: PathLike | None = None,
    rename: Mapping[str, str] | None = None,
    package_dirs: PackageDirs = (),
) -> PortableModel:
    """Rewrites a model as one MJCF file without includes, default classes or frames.

    Other simulators read only part of MJCF, and may ignore inherited values or have other
    defaults. The result spells those values out, with angles in radians and orientations as
    quaternions. It is then compiled and compared with the original. The command
    `mjxutils portable` does the same.

    Args:
        path: An MJCF or URDF file, or an `MjSpec`, which is not changed.
        target: The simulator that will read the file. `"mujoco"` only flattens the model.
            `"isaac"` also names every geom and mesh, and writes out limits and mesh scales.
            `"zeno"` also writes out types, axes, masses, friction and control ranges.
        directory: The folder into which you will write the file. Asset paths are made relative to
            it. By default they are absolute.
        rename: New names for joints and tendons, by their old names. References are updated too.
        package_dirs: More folders in which to find a URDF's packages, as for `load_urdf`.

    Returns:
        The MJCF text, a list of the changes, and a list of what the target may ignore.

    Raises:
        ValueError: If the model does not load, if a renaming is not possible, or if one file
            cannot describe the model with the same physical parameters.

    Example:
        >>> spec = mujoco.MjSpec.from_string(
        ...     '<mujoco><default><joint damping="2"/></default><worldbody><body>'
        ...     '<joint name="j1"/><geom size="1"/></body></worldbody></mujoco>'
        ... )
        >>> xml = mxu.mjcf.portable_xml(spec, rename={"j1": "elbow"}).xml
        >>> [line.strip() for line in xml.splitlines() if "<joint" in line]
        ['<joint name="elbow" damping="2" />']
    """
    versions.require("portable_xml")
    check_choice("target", target, TARGETS)
    spec = read_spec(path, package_dirs)
    with load_errors(path):
        model = spec.compile()
    check_size(model, as_xml=True)

    with load_errors(path, "convert"):  # text that is not valid shows only now
        asset_paths.make_absolute(spec, model)
        try:
            document = flatten.write_without_classes(spec, model)
        except mujoco.FatalError as error:
            raise ValueError(f"one MJCF file cannot hold this model: {error}") from error
    flatten.remove_frames(document, document.root)
    flatten.use_actuator_shortcuts(document)
    rename_joints_and_tendons(document, rename or {})

    if target == "isaac":
        adapt_for_isaac(document)
    elif target == "zeno":
        adapt_for_zeno(document, spec.assets)
    asset_paths.make_relative(document, directory)
    unsupported = unsupported_by_zeno(document) if target == "zeno" else {}

    xml = document.to_xml()
    _check_same_physics(model, xml, spec.assets, directory)
    return PortableModel(xml, document.to_notes(document.changes), document.to_notes(unsupported))


def _check_same_physics(
    original: mujoco.MjModel, xml: str, assets: dict[str, bytes], directory: PathLike | None
) -> None:
    spec = mujoco.MjSpec.from_string(xml, assets=assets)
    spec.modelfiledir = os.path.join(os.path.realpath(directory or "."), "")
    changed = differing_fields(original, spec.compile())
    if changed:
        raise ValueError(f"one MJCF file cannot hold this model: {', '.join(changed)} would change")
