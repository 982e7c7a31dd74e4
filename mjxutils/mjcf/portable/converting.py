"""`portable_xml`: resolves, adapts and checks."""

import os
from collections.abc import Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

import mujoco

from mjxutils._src.validation import check_choice, check_size
from mjxutils.mjcf.portable import resolving
from mjxutils.mjcf.portable.comparing import differing_fields
from mjxutils.mjcf.portable.document import Note
from mjxutils.mjcf.portable.isaac import adapt_for_isaac
from mjxutils.mjcf.portable.renaming import rename_joints_and_tendons
from mjxutils.mjcf.portable.zeno import adapt_for_zeno, outside_zeno
from mjxutils.mjcf.sources import PathLike, Source, loading, read_spec

TARGETS = ("mujoco", "isaac", "zeno")


class PortableModel(NamedTuple):
    """The MJCF, what was changed, and what was kept although the target may ignore it."""

    xml: str
    changes: list[Note]
    unsupported: list[Note]


def portable_xml(
    path: Source,
    *,
    target: str = "mujoco",
    directory: PathLike | None = None,
    rename: Mapping[str, str] | None = None,
) -> PortableModel:
    """The model as one file without includes, classes or frames, adapted to the `target`.

    Asset paths work from `directory`, where you will write the file; without one they are
    absolute. `rename` gives joints and tendons new names. The result is compiled, and refused if
    its physical parameters are not the original's.
    """
    check_choice("target", target, TARGETS)
    spec = read_spec(path)
    with loading(path):
        model = spec.compile()
    check_size(model, as_xml=True)
    resolving.locate_files(spec, model)
    try:
        document = resolving.without_classes(spec, model)
    except mujoco.FatalError as error:
        raise ValueError(f"one MJCF file cannot hold this model: {error}") from error
    resolving.dissolve_frames(document, document.root)
    resolving.name_actuator_types(document)
    rename_joints_and_tendons(document, rename or {})

    outside: dict[str, list[Element]] = {}
    if target == "isaac":
        adapt_for_isaac(document)
    elif target == "zeno":
        adapt_for_zeno(document, spec.assets)
    resolving.relocate_files(document, directory)
    if target == "zeno":
        for what, element in outside_zeno(document.root):
            outside.setdefault(what, []).append(element)

    xml = document.to_xml()
    written = mujoco.MjSpec.from_string(xml, assets=spec.assets)
    written.modelfiledir = os.path.join(os.path.realpath(directory or "."), "")
    if changed := differing_fields(model, written.compile()):
        raise ValueError(f"one MJCF file cannot hold this model: {', '.join(changed)} would change")
    return PortableModel(xml, document.notes(document.changes), document.notes(outside))
