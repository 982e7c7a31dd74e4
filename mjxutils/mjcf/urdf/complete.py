"""Completes the spec that MuJoCo parsed from a URDF file."""

import pathlib
from collections.abc import Sequence

import mujoco

from mjxutils._src.compat import versions
from mjxutils.mjcf.urdf import text as urdf_text
from mjxutils.mjcf.urdf.fixed_links import keep_fixed_links
from mjxutils.mjcf.urdf.packages import resolve_uris
from mjxutils.mjcf.urdf.visuals import add_visuals, remove_visuals


def complete_urdf(
    spec: mujoco.MjSpec,
    text: bytes,
    file: pathlib.Path,
    package_dirs: Sequence[pathlib.Path],
    *,
    visuals: bool,
) -> None:
    """Resolves URIs, and keeps visuals and fixed links unless the file says not to. In place."""
    versions.require("reading URDF")
    is_discard_given = urdf_text.sets_compiler_option(text, "discardvisual")
    wants_visuals = not (is_discard_given and spec.compiler.discardvisual)
    remove_visuals(spec)

    paths = {}
    if not spec.strippath:  # with `strippath`, all meshes come from `meshdir`
        paths = resolve_uris(urdf_text.filenames(text, "mesh"), file, package_dirs)
    for mesh in spec.meshes:
        mesh.file = paths.get(mesh.file, mesh.file)

    if visuals and wants_visuals:
        add_visuals(spec, text, paths)
    if not urdf_text.sets_compiler_option(text, "fusestatic"):
        keep_fixed_links(spec)
